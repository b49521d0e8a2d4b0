"""The Gibbs sampler: the blocks that it finds, and their draws against exact posteriors."""

import numpy as np
import pytest
from model_support import (
    IS_LONG,
    SEED,
    TYPES,
    arguments,
    assert_mean,
    assert_status,
    noise,
    read_folder,
    sample,
)
from numpy.testing import assert_array_equal
from scipy import special, stats
from test_samplers import Tabulated, assert_follows, copies

# PoCL is slow to build for teams.
TEAMS = ("--team", 4) if IS_LONG else ()


def gibbs(modelc, text, *options, length=400, **arrays):
    """The draws, and the conditional that was printed for each block."""
    given = (
        "--method",
        "gibbs",
        "--seed",
        SEED,
        "--warmup",
        length // 2,
        "--draws",
        length,
        *options,
    )
    done = modelc.run(
        "sample",
        *arguments(text, arrays),
        *given,
        "--save-draws",
        "draws/",
        "-o",
        "out/",
        "--force",
    )
    lines = done.stderr.split("--seed")[1].splitlines()[1:]
    blocks = dict(line.strip().split(": ") for line in lines if line.startswith("  "))
    assert (read_folder("out")["status"] == 1).mean() > 0.8
    return read_folder("draws"), blocks


def gamma(shape, rate):
    return stats.gamma(shape, scale=1 / rate)


def between(mean, sd, low, high):
    return stats.truncnorm((low - mean) / sd, (high - mean) / sd, mean, sd)


Y = np.array([1.25, 0.5, 3, 2.25, 0.125, 1.75, 2, 0.25])
COUNTS = np.array([3, 0, 5, 2, 1, 4, 7, 0])
WEIGHTS = np.array([1, 2, 0.5, 4, 1, 0.25, 2, 1])
GROUPS = np.array([0, 1, 1, 0, 2, 2, 2, 0])
SINGLE_ELEMENTS = """
    data y[n]
    data k[n]
    data w[n]
    data g[n] : int

    param rate[4] ~ gamma(2, 3)
    k[i] ~ poisson(rate[g[i]] * w[i])
    param speed ~ exponential(2)
    y[i] ~ exponential(speed * w[i])
    y[i] ~ gamma(3, speed / 2) where w[i] > 1
    y[i] ~ inverse_gamma(2, speed)
    param life ~ inverse_gamma(3, 2)
    y[i] ~ exponential(1 / life)
    param tau ~ gamma(1.5, 2)
    y[i] ~ normal(1, 1 / sqrt(tau * w[i]))
    param sigma > 0
    y[i] ~ lognormal(0, 2 * sigma)
    param spread[3] ~ inverse_gamma(3, 1)
    y[i] ~ normal(0, sqrt(spread[g[i]]))

    param p[3] ~ beta(2, 0.5)
    k[i] ~ binomial(9, p[g[i]])
    param q in (0, 1)
    min(k[i], 1) ~ bernoulli(q)
    k[i] ~ negative_binomial(2, q)

    let centre = [0, -300, 9, 0.3, 0.2, 2]
    let low = [-0.5, 0, -1000, 0, 1, -1]
    let high = [4, 1000, 1, 1, 1.8, 1]
    param z[j in 6] in (low[j], high[j])
    centre[j] ~ normal(z[j], 1) where j < 5
"""


@pytest.mark.thinned
@pytest.mark.parametrize("precision", TYPES)
def test_single_elements(modelc, precision):
    given = {"y": copies(Y, precision), "k": copies(COUNTS, precision), "w": WEIGHTS, "g": GROUPS}
    draws, blocks = gibbs(modelc, SINGLE_ELEMENTS, "--precision", precision, *TEAMS, **given)
    assert blocks == {
        "z": "truncated normal",
        "rate": "gamma",
        "speed": "gamma",
        "life": "inverse gamma",
        "tau": "gamma",
        "sigma": "inverse gamma in sigma^2",
        "spread": "inverse gamma",
        "p": "beta",
        "q": "beta",
    }
    n, heavy, some = len(Y), WEIGHTS > 1, (COUNTS > 0).sum()
    draws["sigma"] = draws["sigma"] ** -2
    expected = {
        "speed": gamma(
            1 + n + 3 * heavy.sum() + 2 * n, 2 + Y @ WEIGHTS + Y[heavy].sum() / 2 + (1 / Y).sum()
        ),
        "life": stats.invgamma(3 + n, scale=2 + Y.sum()),
        "tau": gamma(1.5 + n / 2, 2 + WEIGHTS @ (Y - 1) ** 2 / 2),
        "sigma": gamma((n - 1) / 2, (np.log(Y) ** 2).sum() / 8),
        "q": stats.beta(1 + some + 2 * n, 1 + n - some + COUNTS.sum()),
    }
    for name, distribution in expected.items():
        assert_follows(draws[name], distribution, name)
    for group in range(4):
        own = group == GROUPS
        total = COUNTS[own].sum()
        assert_follows(draws["rate"][..., group], gamma(2 + total, 3 + WEIGHTS[own].sum()), "rate")
        if own.any():
            spread = stats.invgamma(3 + own.sum() / 2, scale=1 + Y[own] @ Y[own] / 2)
            assert_follows(draws["spread"][..., group], spread, "spread")
            chance = stats.beta(2 + total, 0.5 + 9 * own.sum() - total)
            assert_follows(draws["p"][..., group], chance, "p")
    cuts = [(0, -0.5, 4), (-300, 0, 1000), (9, -1000, 1), (0.3, 0, 1), (0.2, 1, 1.8)]
    for k, z in enumerate([*(between(c, 1, *ends) for c, *ends in cuts), stats.uniform(-1, 2)]):
        assert_follows(draws["z"][..., k], z, f"z[{k}]")


# Each of these differs from a conjugate form in one way.
NEAR_MISSES = """
    data y[n]
    fn bent(x) = if x > 0 then x else x / 2
    distribution exponential(x >= 0 | rate > 0) {
      log_density = 2 * log(rate) - rate^2 * x
    }

    param squared > 0 ~ normal(1, 1)
    y[i] ~ normal(squared^2, 3)
    param both > 0 ~ normal(1, 1)
    y[i] ~ normal(both, both)
    param kinked ~ normal(0, 1)
    0.5 ~ normal(bent(kinked), 0.5)
    param pushed ~ normal(0, 1)
    target += sin(pushed)
    param sd ~ gamma(3, 2)
    y[i] ~ normal(1, sd)
    param shifted ~ gamma(2, 1)
    y[i] ~ poisson(shifted + 1)
    param shape ~ gamma(2, 1)
    y[i] ~ gamma(shape, 1)
    param capped < 1 ~ gamma(2, 1)
    y[i] ~ poisson(capped)
    param halved ~ beta(2, 2)
    3 ~ binomial(9, halved / 2)
    param hidden ~ gamma(2, 1)
    y[i] ~ exponential(hidden)
    param ceiling ~ normal(0, 1)
    param under < ceiling ~ normal(0, 1)
"""


def test_near_misses_get_metropolis_steps(modelc):
    draws, blocks = gibbs(modelc, NEAR_MISSES, "--thin", 4, y=copies(Y))
    normal, y = stats.norm.pdf, Y[:, None]
    prior = stats.gamma(2).pdf
    densities = {
        "squared": lambda x: normal(x, 1) * normal(y, x**2, 3).prod(0),
        "both": lambda x: normal(x, 1) * normal(y, x, x).prod(0),
        "kinked": lambda x: normal(x) * normal(0.5, np.where(x > 0, x, x / 2), 0.5),
        "pushed": lambda x: normal(x) * np.exp(np.sin(x)),
        "sd": lambda x: gamma(3, 2).pdf(x) * normal(y, 1, x).prod(0),
        "shifted": lambda x: prior(x) * ((x + 1) ** y * np.exp(-x)).prod(0),
        "shape": lambda x: prior(x) * stats.gamma.pdf(y, x).prod(0),
        "capped": lambda x: prior(x) * (x**y * np.exp(-x)).prod(0),
        "halved": lambda x: x * (1 - x) * stats.binom.pmf(3, 9, x / 2),
        "hidden": lambda x: prior(x) * (x**2 * np.exp(-(x**2) * y)).prod(0),
        "ceiling": lambda x: normal(x) * stats.norm.cdf(x),
        "under": lambda x: normal(x) * stats.norm.sf(x),
    }
    assert blocks == {", ".join(densities): "Metropolis steps"}
    for name, density in densities.items():
        low = 1e-9 if draws[name].min() > 0 else -8
        high = 1 if name in ("capped", "halved") else 8
        assert_follows(draws[name], Tabulated(density, low, high), name)


def assert_linear_posterior(draws, design, y, prior, what):
    """`design` and `y` are whitened, and `prior` is a precision. Elements are on the last axis."""
    precision = design.T @ design + prior
    mean = np.linalg.solve(precision, design.T @ y)
    white = (draws.reshape(-1, *draws.shape[-2:]) - mean) @ np.linalg.cholesky(precision)
    assert_mean(white.mean(axis=1), 0, what)
    assert_mean(white.transpose(0, 2, 1) @ white / white.shape[1], np.eye(len(mean)), what)


# The first is summed, with shared sums. The second has more coefficients than observations.
REGRESSION = """
    data y[n]
    data X[n, p]
    data w[n]
    data g[n] : int
    data few[m]
    param a
    param b[p] ~ normal(0, 2)
    param u[3] ~ normal(a / 2, 1)
    y[i] ~ normal(sum(j: X[i, j] * b[j]) + (if w[i] > 1 then a else u[g[i]]), 1 / sqrt(w[i]))

    data S[3, 3]
    data far[3]
    param v[3] ~ multi_normal(far, S)
    let doubled[j] = 2 * v[j]
    far ~ multi_normal_cholesky(doubled, S)

    param walk[20]
    walk[0] ~ normal(0, 1)
    walk[t] ~ normal(walk[t - 1], 0.5) where t >= 1
    few[i] ~ normal(sum(j in 4 * i + 3: walk[j]) - walk[19 - i], 2)
"""


@pytest.mark.parametrize(("p", "precision"), [(3, "single"), (40, "double")])
def test_joint_normals(modelc, p, precision):
    n = 800
    design, groups, weights = noise(n, p) + 0.5, np.arange(n) % 3, np.resize(WEIGHTS, n)
    y, few = (3 * noise(n, seed=1)).astype(np.float32), np.array([1, -2, 4, 3])
    given = {"y": copies(y, precision), "X": design, "w": weights, "g": groups, "few": few}
    spread, far = np.array([[2, 0.9, -0.5], [0.9, 1, 0.1], [-0.5, 0.1, 3]]), np.array([1, -2, 0.5])
    given |= {"S": spread, "far": far}
    draws, blocks = gibbs(modelc, REGRESSION, "--precision", precision, *TEAMS, length=150, **given)
    assert blocks == {"a, b, u, v, walk": "multivariate normal"}
    full = np.c_[weights > 1, design, np.eye(3)[groups] * (weights <= 1)[:, None]]
    ties = np.r_[np.eye(p + 4)[1 : p + 1] / 2, np.c_[[-0.5] * 3, np.zeros((3, p)), np.eye(3)]]
    found = np.concatenate([draws["a"][..., None], draws["b"], draws["u"]], axis=-1)
    root = np.sqrt(weights)
    assert_linear_posterior(found, full * root[:, None], y * root, ties.T @ ties, "coefficients")
    first, second = np.linalg.inv([np.linalg.cholesky(spread), np.tril(spread)])
    assert_linear_posterior(
        draws["v"], np.r_[first, 2 * second], np.r_[first, second] @ far, 0, "v"
    )
    steps = (np.eye(20) - np.eye(20, k=-1)) * np.r_[1, [2] * 19][:, None]
    rows = np.array([(np.arange(20) < 4 * i + 3) - np.eye(20)[19 - i] for i in range(4)])
    assert_linear_posterior(draws["walk"], rows / 2, few / 2, steps.T @ steps, "walk")


MIXED = """
    data y[n]
    data x[n]
    param a > 0
    param b < 0.25
    y[i] ~ normal(a + b * x[i], 1)

    param c ~ normal(0, 1)
    param d ~ normal(1, 0.5)
    y[i] ~ normal(c * d * x[i] + d, 2)

    param height ~ normal(0, 3)
    param decay > 0 ~ lognormal(0, 0.5)
    y[i] ~ normal(height * exp(-decay * x[i]), 1)

    param mu
    param sigma > 0 ~ cauchy(0, 1)
    y[i] ~ normal(mu, sigma * x[i])
"""


def test_blocks_that_depend_on_each_other(modelc):
    x = np.linspace(0.5, 2, len(Y))
    draws, blocks = gibbs(modelc, MIXED, "--thin", 3, y=copies(Y, "single"), x=x)
    assert blocks == {
        "d": "normal",
        "a, b, c, height, mu": "truncated multivariate normal",
        "decay, sigma": "Metropolis steps",
    }
    normal = stats.norm.pdf

    def fits(mean, sd):
        return np.prod([normal(y, mean(at), sd(at)) for y, at in zip(Y, x, strict=True)], axis=0)

    pairs = {
        ("a", 0, 6, "b", -4, 0.25): lambda a, b: fits(lambda x: a + b * x, lambda x: 1),
        ("c", -5, 5, "d", -2, 4): lambda c, d: (
            normal(c) * normal(d, 1, 0.5) * fits(lambda x: c * d * x + d, lambda x: 2)
        ),
        ("height", -4, 14, "decay", 0.01, 6): lambda h, k: (
            normal(h, 0, 3)
            * stats.lognorm.pdf(k, 0.5)
            * fits(lambda x: h * np.exp(-k * x), lambda x: 1)
        ),
        ("mu", -5, 7, "sigma", 0.1, 8): lambda m, s: (
            fits(lambda x: m, lambda x: s * x) / (1 + s**2)
        ),
    }
    for (first, *ends), density in pairs.items():
        grids = np.linspace(*ends[:2], 401), np.linspace(*ends[3:], 401)
        joint = density(grids[0][:, None], grids[1])
        for axis, name in enumerate((first, ends[2])):
            grid, margin = grids[axis], np.trapezoid(joint, axis=1 - axis)
            exact = Tabulated(lambda at, g=grid, m=margin: np.interp(at, g, m), grid[0], grid[-1])
            assert_follows(draws[name], exact, name)


CHANGE_POINT = """
    data k[n]
    param change : int ~ discrete_uniform(1, n - 1)
    param early ~ gamma(2, 1)
    param late ~ gamma(2, 1)
    k[t] ~ poisson(if t < change then early else late)
"""


def test_a_change_point(modelc):
    counts = np.array([4, 5, 2, 4, 3, 1, 2, 0, 1, 2, 0, 1])
    draws, blocks = gibbs(modelc, CHANGE_POINT, "--thin", 4, k=copies(counts))
    assert blocks == {"early": "gamma", "late": "gamma", "change": "Metropolis steps"}
    changes, shapes = np.arange(1, 12), 2 + np.cumsum(counts)[:-1]
    sides = (shapes, 1 + changes), (4 + counts.sum() - shapes, 13 - changes)
    chances = np.exp(sum(special.gammaln(a) - a * np.log(b) for a, b in sides))
    chances /= chances.sum()
    assert_follows(draws["change"], stats.rv_discrete(values=(changes, chances)), "change")
    early = Tabulated(lambda x: gamma(*sides[0]).pdf(x[:, None]) @ chances, 0, 12)
    assert_follows(draws["early"], early, "early")


def test_statuses_and_independence_of_problems(modelc):
    model = """
        data y[n]
        data x[n]
        param a
        param b
        param sigma > 0
        y[i] ~ normal(a + b * x[i], sigma)
    """
    x, y = np.tile(np.arange(30.0), (6, 1)), noise(6, 30)
    x[1] = 2  # The posterior is improper.
    y[2], y[3, 4] = np.nan, np.inf
    y[4] = 4e6 + y[4]  # Single precision is too coarse.
    given = {"x": x.astype(np.float32), "y": y.astype(np.float32)}
    results = sample(modelc, model, "--method", "gibbs", **given)
    assert_status(results, ["ok", "not_mixed", "bad_data", "bad_data", "ok", "ok"])
    slope = np.polyfit(x[4], given["y"][4].astype(float), 1)[0]
    assert abs(results["b_mean"][4] - slope) < 0.1 * results["b_sd"][4]
    in_chunks = sample(modelc, model, "--method", "gibbs", "--chunk", 1, **given)
    assert_array_equal(in_chunks["draws"]["a"], results["draws"]["a"])
