"""The survey's opponent: jitted JAX for one problem, mapped over the batch."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from survey_cases import STOP, Case, Named

CHAINS = 4
SCORED = 32  # The problems whose draws are judged.
MOST_UNROLLED = 8
CACHED_OBSERVATIONS = 1 << 17  # A CPU takes the batch in pieces of about so many.


def solver(matrix: Any) -> Callable[[Any], Any]:
    """By Cholesky's factor, which is written out if it is small."""
    size = len(matrix)
    if size > MOST_UNROLLED:
        return partial(jax.scipy.linalg.cho_solve, (jnp.linalg.cholesky(matrix), True))
    low: dict[tuple[int, int], Any] = {}
    for a in range(size):
        for c in range(a + 1):
            v = matrix[a, c] - sum(low[a, k] * low[c, k] for k in range(c))
            low[a, c] = jnp.sqrt(v) if a == c else v / low[c, c]

    def solve(g: Any) -> Any:
        step: list[Any] = []
        for a in range(size):
            step.append((g[a] - sum(low[a, k] * step[k] for k in range(a))) / low[a, a])
        for a in reversed(range(size)):
            step[a] = (step[a] - sum(low[k, a] * step[k] for k in range(a + 1, size))) / low[a, a]
        return jnp.stack(step)

    return solve


def weibull_terms(case: Case, x: Any, data: Named) -> tuple[Any, Any, Any]:
    """By hand. The curvature is the Hessian at the mode, and is positive everywhere."""
    p, y = case.decode(jnp, x), data["y"]
    shape, has_failed = p["shape"][0], y < STOP
    age = jnp.where(jnp.isnan(y), 0, shape * (jnp.log(y) - x[1]))
    hazard = jnp.where(jnp.isnan(y), 0, jnp.exp(age))
    failures, total, first = has_failed.sum(), hazard.sum(), (hazard * age).sum()
    g = jnp.stack([first - (has_failed * age).sum() - failures, shape * (failures - total)])
    across = -shape * first
    matrix = jnp.array([[(hazard * age**2).sum() + failures, across], [across, shape**2 * total]])
    return case.data_cost(jnp, p, x[1], y), g, matrix


def regression_terms(case: Case, x: Any, data: Named) -> tuple[Any, Any, Any]:
    p, y = case.decode(jnp, x), data["y"]
    size = len(x) - ("sigma" in p)

    def predict(head: Any) -> Any:
        return case.predict(jnp, case.decode(jnp, jnp.concatenate([head, x[size:]])), data)

    if case.weigh:
        eta, pull_back = jax.vjp(predict, x[:size])
    else:
        eta, push = jax.linearize(predict, x[:size])
        jacobian = jax.vmap(push)(jnp.eye(size))
    mean, is_seen = case.mean(jnp, eta), ~jnp.isnan(y)
    score = jnp.where(is_seen, mean - y, 0)
    if case.family == "normal":
        weights, squares = is_seen / case.noise(p) ** 2, (score / case.noise(p)) ** 2
        score = score * weights
    else:
        weights = is_seen * (mean if case.family == "poisson" else mean * (1 - mean))
    if case.weigh:
        g, matrix = pull_back(score)[0], case.weigh(jnp, weights, data)
    else:
        g, matrix = (jacobian * score).sum(-1), ((jacobian * weights)[:, None] * jacobian).sum(-1)
    if size < len(x):
        g = jnp.append(g, is_seen.sum() - squares.sum())
        matrix = jax.scipy.linalg.block_diag(matrix, is_seen.sum() + squares.sum())
    return case.data_cost(jnp, p, eta, y), g, matrix


def quadratic(case: Case, x: Any, data: Named) -> tuple[Any, Any, Any]:
    """The cost, its gradient and the information."""
    terms = weibull_terms if case.family == "weibull" else regression_terms
    cost, g, matrix = terms(case, x, data)
    prior, slope = jax.value_and_grad(case.prior_cost)(x, True)
    return cost + prior, g + slope, matrix + np.diag(case.each("sd") ** -2.0)


def mode(case: Case, data: Named) -> tuple[Any, Any, Any]:
    """Levenberg-Marquardt, with one pass over the data an iteration, to modelc's tolerance."""
    start = jnp.asarray(case.each("mean"), float)
    size, tolerance = len(start), 1e-4 if start.dtype == np.float32 else 1e-10

    def iterate(state: Any) -> Any:
        trial, best, damping, iteration, _ = state
        new = (trial, *quadratic(case, trial, data))
        slack = 4 * jnp.finfo(start.dtype).eps * abs(new[1])
        is_better = new[1] < best[1] + slack
        x, _, g, matrix = best = jax.tree.map(partial(jnp.where, is_better), new, best)
        damping = jnp.where(is_better, damping / 10, jnp.maximum(damping * 10, 1e-3))
        step = solver(matrix * (1 + damping * jnp.eye(size)))(g)
        return x - step, best, damping, iteration + 1, abs((step * g).sum()) < tolerance

    nothing = (start, jnp.array(jnp.inf, float), jnp.zeros(size), jnp.eye(size))
    first = (start, nothing, jnp.array(1e-3, float), 0, False)
    x, best, *_ = jax.lax.while_loop(lambda s: (s[3] < 40) & ~s[4], iterate, first)
    return x, best[1], best[3]


def fit(case: Case, data: Named, key: Any) -> Named:
    x, cost, matrix = mode(case, data)
    errors = jnp.sqrt(jnp.diag(solver(matrix)(jnp.eye(len(x)))))
    return case.decode(jnp, x) | {"errors": errors, "cost": cost}


def sample(case: Case, data: Named, key: Any, iterations: int) -> Named:
    """HMC about the mode, with its curvature as the mass and paths of a quarter period.

    Every chain takes the same few steps, so none waits for another, as they do in a mapped NUTS.
    """
    centre, _, matrix = mode(case, data)
    size = len(centre)
    root = jnp.linalg.cholesky(solver(matrix)(jnp.eye(size)))
    steps = math.ceil(1.6 * size**0.25) + 1

    def place(z: Any) -> Any:
        return centre + ((root * z).sum(-1) if size <= MOST_UNROLLED else root @ z)

    measure = jax.value_and_grad(lambda z: case.cost(jnp, place(z), data, is_mode=False))

    def iterate(state: Any, turn: Any) -> Any:
        (z, cost, g), longest = state
        noise = jax.random.normal(jax.random.fold_in(turn[1], turn[0]), (size + 3,))
        length = longest * (1 + 0.3 * jnp.tanh(noise[-1]))

        def leap(_: Any, at: Any) -> Any:
            (z, _, g), momentum = at
            momentum = momentum - length / 2 * g
            z = z + length * momentum
            cost, g = measure(z)
            return (z, cost, g), momentum - length / 2 * g

        end, momentum = jax.lax.fori_loop(0, steps, leap, ((z, cost, g), noise[:size]))
        rise = end[1] - cost + (momentum**2 - noise[:size] ** 2).sum() / 2
        is_accepted = rise < (noise[-3:-1] ** 2).sum() / 2  # That is an exponential variate.
        here = jax.tree.map(partial(jnp.where, is_accepted), end, (z, cost, g))
        gain = (turn[0] < iterations) / jnp.sqrt(turn[0] + 10.0)
        longest = jnp.minimum(longest * jnp.exp(gain * (is_accepted - 0.8)), np.pi / 2 / steps)
        return (here, longest), place(here[0])

    def chain(key: Any) -> Any:
        z = jax.random.normal(key, (size,))
        first = ((z, *measure(z)), jnp.array(np.pi / 2 / steps, float))
        turns = jnp.arange(2 * iterations)
        return jax.lax.scan(lambda s, turn: iterate(s, (turn, key)), first, turns)[1][iterations:]

    draws = jax.vmap(chain)(jax.random.split(key, CHAINS))
    values = jnp.concatenate(list(case.decode(jnp, draws).values()), -1)
    return {"means": values.mean((0, 1)), "sds": values.std((0, 1)), "draws": values}


def simulate(case: Case, data: Named, key: Any) -> Named:
    first, key = jax.random.split(key)
    sd, shape = case.each("sd"), (math.prod(case.shape.values()),)
    p = case.decode(jnp, case.each("mean") + sd * jax.random.normal(first, sd.shape))
    mean = case.mean(jnp, case.predict(jnp, p, data))
    if case.family == "normal":
        y = mean + case.noise(p) * jax.random.normal(key, shape)
    elif case.family == "poisson":
        y = jax.random.poisson(key, mean)
    elif case.family == "bernoulli":
        y = jax.random.bernoulli(key, mean)
    else:
        logs = mean + jnp.log(jax.random.exponential(key, shape)) / p["shape"]
        y = jnp.minimum(jnp.exp(logs), STOP)
    return p | {"y": y.astype(float)}


def evaluate(case: Case, data: Named, key: Any) -> Named:
    p = {prior.name: data[prior.name] for prior in case.priors}
    x = jnp.concatenate([jnp.log(p[q.name]) if q.is_positive else p[q.name] for q in case.priors])
    eta = case.predict(jnp, p, data)
    cost, mean = case.data_cost(jnp, p, eta, data["y"]), case.mean(jnp, eta)
    results = {"loglik": -cost, "log_prior": -case.prior_cost(x, True)}
    if case.family == "weibull":
        return results
    return results | {"y_predicted": mean, "y_residual": data["y"] - mean}


def compiled(case: Case, command: str, count: int, iterations: int) -> Callable[..., Named]:
    """A function from the shared arrays and the problems' own to results, all on the host."""
    commands: dict[str, Callable[..., Named]] = {
        "fit": fit, "sample": partial(sample, iterations=iterations), "simulate": simulate,
        "eval": evaluate,
    }  # fmt: skip
    piece = max(CACHED_OBSERVATIONS // math.prod(case.shape.values()), 1)
    while count % piece:  # A remainder would be compiled apart.
        piece -= 1

    def run(shared: Named, own: Named) -> Named:
        def one(pair: Any) -> Named:
            return commands[command](case, shared | pair[0], pair[1])

        pairs = (own, jax.random.split(jax.random.key(1), count))
        results: Named
        if count == 1:
            results = jax.tree.map(lambda v: v[None], one(jax.tree.map(lambda v: v[0], pairs)))
        elif jax.default_backend() == "cpu" and command in ("fit", "sample") and piece < count:
            results = jax.lax.map(one, pairs, batch_size=piece)
        else:
            results = jax.vmap(one)(pairs)
        return results | ({"draws": results["draws"][:SCORED]} if command == "sample" else {})

    jitted = jax.jit(run)
    return lambda shared, own: dict(jax.device_get(jitted(shared, own)))
