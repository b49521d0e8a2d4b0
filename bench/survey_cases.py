"""The survey's ten models again, for NumPy and JAX alike, and their simulated data.

Observations are the last axis. Every parameter also has a last axis, of length 1 for a scalar.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from simulated import Array

Named = dict[str, Any]
STOP = 1.5  # Of the bearings' test.
PUPILS, QUESTIONS, PLAYERS = 60, 20, 200
DEGREES_AN_HOUR = [28.984, 30.0, 28.440, 15.041, 13.943, 57.968, 86.952, 13.399]


@dataclass(frozen=True)
class Prior:
    """Normal in the parameter's coordinate, which for a positive one is its logarithm."""

    name: str
    mean: float
    sd: float
    is_positive: bool = False
    length: int = 1


@dataclass(frozen=True)
class Case:
    priors: list[Prior]
    family: str  # normal, poisson (of a log mean), bernoulli (of log odds) or weibull.
    predict: Callable[[Any, Named, Named], Any]
    design: Callable[[np.random.Generator, int], Named]
    shape: dict[str, int]  # Of one problem's observations.
    own: tuple[str, ...] = ()  # The covariates that differ by problem.
    sd: float | None = None  # Of normal noise, unless the last parameter is `sigma`.
    missing: float = 0
    # For a linear predictor: J'WJ from the weights, without forming J for each problem.
    weigh: Callable[[Any, Any, Named], Any] | None = None

    def each(self, field: str) -> Array:
        """A field of the priors, for each coordinate."""
        values = [getattr(prior, field) for prior in self.priors]
        return np.repeat(values, [prior.length for prior in self.priors])

    def split(self, x: Any) -> Named:
        ends = np.cumsum([prior.length for prior in self.priors]).tolist()
        return {
            p.name: x[..., end - p.length : end] for p, end in zip(self.priors, ends, strict=True)
        }

    def decode(self, xp: Any, x: Any) -> Named:
        parts = self.split(x)
        return parts | {p.name: xp.exp(parts[p.name]) for p in self.priors if p.is_positive}

    def encode(self, values: Named, count: int) -> Array:
        parts = [np.reshape(values[p.name], (-1, p.length))[:count] for p in self.priors]
        x = np.hstack(parts).astype(np.float64)
        return np.log(x, out=x, where=self.each("is_positive"))

    def noise(self, p: Named) -> Any:
        return self.sd or p["sigma"]

    def mean(self, xp: Any, eta: Any) -> Any:
        if self.family == "bernoulli":
            return 1 / (1 + xp.exp(-eta))
        return xp.exp(eta) if self.family == "poisson" else eta

    def data_cost(self, xp: Any, p: Named, eta: Any, y: Any) -> Any:
        """Minus the log likelihood, without its constants."""
        is_seen = ~xp.isnan(y)
        y = xp.where(is_seen, y, 1)
        if self.family == "normal":
            terms = ((y - eta) / self.noise(p)) ** 2 / 2 + xp.log(self.noise(p))
        elif self.family == "poisson":
            terms = xp.exp(eta) - y - y * (eta - xp.log(xp.maximum(y, 1)))
        elif self.family == "bernoulli":
            terms = xp.logaddexp(0, eta) - y * eta
        else:
            age = p["shape"] * (xp.log(y) - eta)
            terms = xp.exp(age) - (y < STOP) * (xp.log(p["shape"]) - xp.log(y) + age)
        return xp.where(is_seen, terms, 0).sum(-1)

    def prior_cost(self, x: Any, is_mode: bool) -> Any:
        """A mode is that of the parameters as written, so it has no Jacobian."""
        mean, sd, is_positive = (
            self.each(field).astype(x.dtype) for field in ("mean", "sd", "is_positive")
        )
        return (((x - mean) / sd) ** 2 / 2 + is_mode * is_positive * x).sum(-1)

    def cost(self, xp: Any, x: Any, data: Named, is_mode: bool = True) -> Any:
        p = self.decode(xp, x)
        eta = self.predict(xp, p, data)
        return self.data_cost(xp, p, eta, data["y"]) + self.prior_cost(x, is_mode)


def history(xp: Any, step: Callable[[Any, Any], Any], state: Any, inputs: Any) -> Any:
    """The last of the states after each input. A state is a tuple of scalars."""
    if xp is np:
        kept = []
        for each in inputs:
            state = step(state, each)
            kept.append(state[-1])
        return np.concatenate(kept, axis=-1)
    import jax

    def advance(state: Any, each: Any) -> Any:
        state = step(state, each)
        return state, state[-1][0]

    return jax.lax.scan(advance, state, inputs)[1]


def held(xp: Any, x: Any) -> Any:
    if xp is np:
        return x
    import jax

    return jax.lax.stop_gradient(x)


def arrhenius(xp: Any, p: Named, d: Named) -> Any:
    return p["rate"] * xp.exp(p["energy"] * ((1 / 300 - 1 / d["temperature"]) / 0.008314))


def production(xp: Any, p: Named, d: Named) -> Any:
    share, rho = 1 / (1 + xp.exp(-p["bias"])), p["rho"]
    capital, labour = (xp.exp(-rho * xp.log(d[name])) for name in ("capital", "labour"))
    return p["level"] - p["returns"] / rho * xp.log(share * capital + (1 - share) * labour)


def orbit(xp: Any, p: Named, d: Named) -> Any:
    e, w = 1 / (1 + xp.exp(-p["stretch"])), p["periastron"]
    angle = mean_anomaly = 2 * np.pi * d["day"] / p["period"] + p["phase"]
    for _ in range(3 if angle.dtype == np.float32 else 4):
        angle = held(xp, angle)  # The last step alone gives the derivative.
        angle = angle - (angle - e * xp.sin(angle) - mean_anomaly) / (1 - e * xp.cos(angle))
    along = xp.cos(w) * (xp.cos(angle) - e) - xp.sin(w) * xp.sqrt(1 - e * e) * xp.sin(angle)
    return p["drift"] + p["amplitude"] * (along / (1 - e * xp.cos(angle)) + e * xp.cos(w))


def outbreak(xp: Any, p: Named, d: Named) -> Any:
    """Runge and Kutta's classic rule, with about the error of `ode` in each precision."""
    parts = 2 if p["seed"].dtype == np.float32 else 10

    def rates(s: Any, i: Any) -> Any:
        return -p["contact"] * s * i, (p["contact"] * s - p["recovery"]) * i

    def step(state: Any, h: Any) -> Any:
        s, i = state
        a = rates(s, i)
        b = rates(s + h / 2 * a[0], i + h / 2 * a[1])
        c = rates(s + h / 2 * b[0], i + h / 2 * b[1])
        e = rates(s + h * c[0], i + h * c[1])
        return tuple(v + h / 6 * (a[k] + 2 * (b[k] + c[k]) + e[k]) for k, v in enumerate(state))

    steps = xp.repeat(xp.diff(d["day"], prepend=0) / parts, parts)
    sick = history(xp, step, (1 - p["seed"], p["seed"]), steps)
    return xp.log(2000 * sick[..., parts - 1 :: parts])


def runoff(xp: Any, p: Named, d: Named) -> Any:
    kept = xp.exp(-1 / p["memory"])
    store = history(xp, lambda s, rain: (s[0] * kept + rain,), (xp.ones_like(kept),), d["rain"])
    return p["base"] + p["gain"] * xp.exp(p["power"] * xp.log(store))


def tide_basis(xp: Any, d: Named) -> Any:
    angles = d["speed"][:, None] * d["hour"]
    return xp.concatenate([xp.ones_like(angles[:1]), xp.cos(angles), xp.sin(angles)])


def tides(xp: Any, p: Named, d: Named) -> Any:
    return xp.concatenate([p["datum"], p["in_phase"], p["quadrature"]], -1) @ tide_basis(xp, d)


def weigh_tides(xp: Any, weights: Any, d: Named) -> Any:
    basis = tide_basis(xp, d)
    return (basis[:, None] * basis) @ weights


def exam(xp: Any, p: Named, d: Named) -> Any:
    odds = p["ability"][..., None] - p["difficulty"][..., None, :]
    return odds.reshape(*odds.shape[:-2], -1)


def weigh_exam(xp: Any, weights: Any, d: Named) -> Any:
    w = weights.reshape(PUPILS, QUESTIONS)
    return xp.block([[xp.diag(w.sum(1)), -w], [-w.T, xp.diag(w.sum(0))]])


def weigh_games(xp: Any, weights: Any, d: Named) -> Any:
    pairs = xp.zeros((PLAYERS, PLAYERS), weights.dtype).at[d["white"], d["black"]].add(weights)
    return xp.diag((pairs + pairs.T).sum(0)) - pairs - pairs.T


def games(random: np.random.Generator, count: int) -> Named:
    white = random.integers(PLAYERS, size=10_000, dtype=np.int32)
    others = random.integers(1, PLAYERS, len(white), np.int32)
    return {"white": white, "black": (white + others) % PLAYERS}


def positive(name: str, mean: float, sd: float) -> Prior:
    return Prior(name, mean, sd, is_positive=True)


CASES = {
    "arrhenius": Case(
        [positive("rate", 0, 0.4), Prior("energy", 50, 10)],
        "normal", arrhenius, lambda r, count: {"temperature": np.array([290.0, 300, 310])},
        {"n": 3}, sd=0.05,
    ),
    "bearings": Case(
        [positive("shape", 0.7, 0.3), positive("scale", 0, 0.4)],
        "weibull", lambda xp, p, d: xp.log(p["scale"]), lambda r, count: {}, {"n": 20},
    ),
    "outbreak": Case(
        [positive("contact", -0.7, 0.1), positive("recovery", -1.9, 0.15),
         positive("seed", -5, 0.3)],
        "poisson", outbreak, lambda r, count: {"day": np.arange(1.0, 31)}, {"n": 30},
    ),
    "production": Case(
        [Prior("level", 0, 0.5), Prior("bias", 0, 0.5), positive("rho", -0.5, 0.3),
         Prior("returns", 1, 0.1), positive("sigma", -2.5, 0.3)],
        "normal", production,
        lambda r, count: {name: r.lognormal(0, 1, (count, 24)) for name in ("capital", "labour")},
        {"n": 24}, own=("capital", "labour"), missing=0.1,
    ),
    "runoff": Case(
        [positive("memory", 2, 0.3), positive("gain", -1, 0.3), Prior("power", 1.3, 0.1),
         Prior("base", 1, 0.3), positive("sigma", -1.5, 0.3)],
        "normal", runoff, lambda r, count: {"rain": r.gamma(0.3, 2, 365)}, {"n": 365}, missing=0.1,
    ),
    "orbit": Case(
        [positive("amplitude", 3, 0.3), positive("period", 3.4, 0.01), Prior("phase", 0, 0.3),
         Prior("stretch", -1.2, 0.4), Prior("periastron", 1, 0.3), Prior("drift", 0, 5)],
        "normal", orbit, lambda r, count: {"day": r.uniform(-60, 60, (count, 40))},
        {"n": 40}, own=("day",), sd=2,
    ),
    "tides": Case(
        [Prior("datum", 0, 1), Prior("in_phase", 0, 0.5, length=8),
         Prior("quadrature", 0, 0.5, length=8), positive("sigma", -2, 0.3)],
        "normal", tides,
        lambda r, count: {"hour": np.arange(720.0), "speed": np.radians(DEGREES_AN_HOUR)},
        {"n": 720}, missing=0.15, weigh=weigh_tides,
    ),
    "claims": Case(
        [Prior("beta", 0, 0.2, length=20)],
        "poisson", lambda xp, p, d: xp.log(d["years"]) + p["beta"] @ d["X"].T,
        lambda r, count: {"years": r.uniform(0.1, 1, 100_000), "X": r.normal(size=(100_000, 20))},
        {"n": 100_000}, weigh=lambda xp, w, d: (d["X"].T * w) @ d["X"],
    ),
    "exam": Case(
        [Prior("ability", 0, 1, length=PUPILS), Prior("difficulty", 0, 1, length=QUESTIONS)],
        "bernoulli", exam, lambda r, count: {}, {"pupils": PUPILS, "questions": QUESTIONS},
        missing=0.2, weigh=weigh_exam,
    ),
    "ratings": Case(
        [Prior("skill", 0, 1, length=PLAYERS)],
        "bernoulli", lambda xp, p, d: p["skill"][..., d["white"]] - p["skill"][..., d["black"]],
        games, {"n": 10_000}, weigh=weigh_games,
    ),
}  # fmt: skip


def simulated(case: Case, count: int) -> tuple[Named, Named]:
    """Data and the true parameters. A shorter lot of bearings is padded with NaN."""
    random = np.random.default_rng(10)
    data = case.design(random, count)
    p = case.decode(
        np, random.normal(case.each("mean"), case.each("sd"), (count, len(case.each("sd"))))
    )
    mean = case.mean(np, case.predict(np, p, data))
    if case.family == "normal":
        y = random.normal(mean, case.noise(p))
    elif case.family == "poisson":
        y = random.poisson(mean).astype(float)
    elif case.family == "bernoulli":
        y = random.binomial(1, mean).astype(float)
    else:
        n = case.shape["n"]
        y = np.minimum(p["scale"] * random.weibull(p["shape"], (count, n)), STOP)
        y[np.arange(n) >= random.integers(3, n + 1, (count, 1))] = np.nan
    y[random.random(y.shape) < case.missing] = np.nan
    return data | {"y": y}, p
