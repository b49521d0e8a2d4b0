"""One problem with many observations: fits and leapfrog steps beside JAX, and whole commands."""

import importlib.util
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from simulated import MODELS, Array

from modelc import Device, Model

CHAINS, DEPTH, GROUPS = 4, 4, 100
Quadratic = tuple[Any, Any, Any]


@dataclass
class Case:
    """`cost` and `quadratic` are the model in JAX, as functions of the coordinates and the data."""

    name: str
    model: Path
    data: dict[str, Array]
    start: Array
    cost: Callable[..., Any]
    quadratic: Callable[..., Quadratic]
    compared: tuple[str, int]  # A result whose last element is that coordinate.


def decay(n: int) -> Case:
    rng = np.random.default_rng(0)
    t = rng.uniform(0, 5, n)
    data = {"t": t, "y": 0.5 + 2 * np.exp(-0.7 * t) + 0.1 * rng.standard_normal(n)}

    def cost(x: Any, t: Any, y: Any) -> Any:
        import jax.numpy as jnp

        left = x[2] + x[0] * jnp.exp(-x[1] * t) - y
        return (left * left).sum() / 2

    def quadratic(x: Any, t: Any, y: Any) -> Quadratic:
        import jax.numpy as jnp

        fall = jnp.exp(-x[1] * t)
        left, row = x[2] + x[0] * fall - y, [fall, -x[0] * t * fall, jnp.ones_like(t)]
        matrix = jnp.array([[(a * b).sum() for a in row] for b in row])
        return (left * left).sum() / 2, jnp.array([(a * left).sum() for a in row]), matrix

    start = np.array([1.0, 1, 0])
    return Case("Decay", MODELS / "decay.model", data, start, cost, quadratic, ("base", 2))


def hits_cost(odds: Any, y: Any) -> Any:
    import jax

    return (jax.nn.softplus(odds) - y * odds).sum()


def logistic(n: int, p: int) -> Case:
    rng = np.random.default_rng(0)
    design = rng.standard_normal((n, p), np.float32)
    odds = design @ np.linspace(-0.5, 0.5, p, dtype=np.float32)
    data: dict[str, Array] = {"X": design, "y": (rng.logistic(size=n) < odds).astype(np.uint8)}

    def cost(x: Any, design: Any, y: Any) -> Any:
        return hits_cost(design @ x, y) + x @ x / 12.5

    def quadratic(x: Any, design: Any, y: Any) -> Quadratic:
        import jax

        chance = jax.nn.sigmoid(design @ x)
        matrix = (design.T * (chance * (1 - chance))) @ design + np.eye(p) / 6.25
        return cost(x, design, y), (chance - y) @ design + x / 6.25, matrix

    model = MODELS / "logistic.model"
    return Case(f"Logistic, {p}", model, data, np.zeros(p), cost, quadratic, ("beta", p - 1))


def grouped(n: int) -> Case:
    rng = np.random.default_rng(0)
    group, x = rng.integers(GROUPS, size=n, dtype=np.int32), rng.standard_normal(n)
    odds = rng.standard_normal(GROUPS)[group] + 0.5 * x
    data: dict[str, Array] = {
        "group": group,
        "x": x,
        "y": (rng.logistic(size=n) < odds).astype(np.uint8),
    }

    def prior(at: Any) -> Any:
        import jax.numpy as jnp

        alpha, (slope, centre, log_spread) = at[:GROUPS], at[GROUPS:]
        spread = jnp.exp(log_spread)
        squares = (((alpha - centre) / spread) ** 2).sum() + spread**2
        return (squares + (slope**2 + centre**2) / 25) / 2 + GROUPS * log_spread

    def cost(at: Any, group: Any, x: Any, y: Any) -> Any:
        return hits_cost(at[group] + at[GROUPS] * x, y) + prior(at)

    def quadratic(at: Any, group: Any, x: Any, y: Any) -> Quadratic:
        import jax
        import jax.numpy as jnp

        chance = jax.nn.sigmoid(at[group] + at[GROUPS] * x)
        score, weight, own = chance - y, chance * (1 - chance), np.arange(GROUPS)
        sums = jax.ops.segment_sum(jnp.stack([score, weight, weight * x], -1), group, GROUPS)
        gradient = jax.grad(prior)(at).at[own].add(sums[:, 0]).at[GROUPS].add(score @ x)
        matrix = jnp.diag(abs(jnp.diag(jax.hessian(prior)(at))) + 1)
        matrix = matrix.at[own, own].add(sums[:, 1]).at[GROUPS, GROUPS].add((weight * x) @ x)
        matrix = matrix.at[own, GROUPS].add(sums[:, 2]).at[GROUPS, own].add(sums[:, 2])
        return cost(at, group, x, y), gradient, matrix

    start, model = np.zeros(GROUPS + 3), MODELS / "grouped.model"
    return Case(f"{GROUPS} groups", model, data, start, cost, quadratic, ("slope", GROUPS))


CASES: dict[str, Callable[[int], Case]] = {
    "decay": decay,
    "logistic-10": partial(logistic, p=10),
    "logistic-50": partial(logistic, p=50),
    "grouped": grouped,
}


def best_of_two(work: Callable[[], Any]) -> tuple[float, Any]:
    """After a call that builds."""
    result, times = work(), []
    for _ in range(2):
        began = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - began)
    return min(times), result


def jax_fit(case: Case) -> tuple[float, float]:
    """Levenberg-Marquardt in one jitted loop, from the host's arrays to estimates and errors."""
    import jax
    import jax.numpy as jnp

    def solve(*data: Any) -> Any:
        def step(state: Any, damping: Any) -> Any:
            _, _, gradient, matrix = state
            return -jnp.linalg.solve(matrix + damping * jnp.diag(jnp.diag(matrix)), gradient)

        def iterate(carry: Any) -> Any:
            state, damping, count = carry
            x = state[0] + step(state, damping)
            trial = (x, *case.quadratic(x, *data))
            is_better = trial[1] <= state[1] * (1 + 1e-13)
            state = jax.tree.map(partial(jnp.where, is_better), trial, state)
            return (
                state,
                jnp.where(is_better, damping / 10, jnp.maximum(10 * damping, 1e-3)),
                count + 1,
            )

        def goes_on(carry: Any) -> Any:
            return (-carry[0][2] @ step(carry[0], 0) > 1e-6) & (carry[2] < 100)

        first = (jnp.array(case.start), *case.quadratic(jnp.array(case.start), *data))
        x, _, _, matrix = jax.lax.while_loop(goes_on, iterate, (first, 0.0, 0))[0]
        return x, jnp.sqrt(jnp.diag(jnp.linalg.inv(matrix)))

    built = jax.jit(solve)
    seconds, (x, _) = best_of_two(lambda: jax.device_get(built(*case.data.values())))
    return seconds, x[case.compared[1]]


def jax_step(case: Case, steps: int) -> float:
    """Bare leapfrog steps of all chains together, on resident data: no sampler can do with less."""
    import jax

    def run(x: Any, *data: Any) -> Any:
        def leap(state: Any, _: None) -> Any:
            cost, gradient = jax.vmap(lambda at: jax.value_and_grad(case.cost)(at, *data))(state[0])
            momentum = state[1] - 1e-9 * gradient
            return (state[0] + 1e-9 * momentum, momentum), cost

        return jax.lax.scan(leap, (x, 0 * x), length=steps)

    x = case.start + 0.01 * np.arange(CHAINS)[:, None]
    built, data = jax.jit(run), jax.device_put(list(case.data.values()))
    return best_of_two(lambda: jax.block_until_ready(built(x, *data)))[0] / steps


def our_step(case: Case, device: Device, draws: int) -> float:
    """NUTS with steps so short that every tree is full."""
    options: dict[str, Any] = {
        "warmup": 0,
        "draws": draws,
        "step_size": 1e-9,
        "max_depth": DEPTH,
        "seed": 0,
    }
    model = Model.load(case.model)
    for _ in range(2):
        results = model.sample(case.data, method="nuts", device=device, **options)
    return float(results.report.chain_seconds / (draws * results["mean_steps"]))


def compare(device: Device, case: Case, with_peer: bool) -> None:
    n = len(case.data["y"])
    draws = int(np.clip((4e8 if device.info.is_gpu else 4e6) / n / len(case.start), 4, 200))
    seconds, results = best_of_two(partial(Model.load(case.model).fit, case.data, device=device))
    line = f"{case.name:13} {n:10,}  fit {1e3 * seconds:7.1f} ms"
    line += f" ({1e3 * results.report.kernel_seconds:.1f} in {results['iterations']} iterations)"
    line += f"  step {1e3 * our_step(case, device, draws):8.3f} ms"
    if with_peer:
        import jax

        with jax.enable_x64():
            seconds, estimate = jax_fit(case)
            line += (
                f"  JAX: fit {1e3 * seconds:7.1f} ms  step {1e3 * jax_step(case, draws):8.3f} ms"
            )
        np.testing.assert_allclose(results[case.compared[0]].flat[-1], estimate, atol=1e-4)
    print(line, flush=True)


def time_commands(program: Path, device: str, case: Case) -> None:
    """The second run of each, which finds its kernel built."""
    with tempfile.TemporaryDirectory() as folder:
        sources = {"NPY": [f"{name}={name}.npy" for name in case.data]}
        for name, values in case.data.items():
            np.save(f"{folder}/{name}.npy", values)
        if all(values.ndim == 1 for values in case.data.values()):
            # Formatting is slow, so the file repeats its first rows.
            n, rows = (
                len(case.data["y"]),
                np.column_stack([v[:100_000] for v in case.data.values()]),
            )
            text = "".join(",".join(f"{value:.7g}" for value in row) + "\n" for row in rows)
            Path(folder, "data.csv").write_text(
                ",".join(case.data) + "\n" + text * (n // len(rows))
            )
            sources["CSV"] = ["data.csv"]
        for kind, inputs in sources.items():
            command = [str(program), "fit", str(case.model), *inputs, "--device", device, "-q"]
            for _ in range(2):
                began = time.perf_counter()
                subprocess.run(
                    command, cwd=folder, env=os.environ, stdout=subprocess.DEVNULL, check=True
                )
            print(f"    modelc fit from {kind}: {time.perf_counter() - began:.2f} s", flush=True)


def measure(program: Path, device: Device) -> None:
    for n in 10**5, 10**6, 10**7:
        for make in CASES.values():
            case = make(n)
            compare(device, case, bool(importlib.util.find_spec("jax")))
            time_commands(program, "gpu" if device.info.is_gpu else "cpu", case)
