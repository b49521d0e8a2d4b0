"""Samplers against exact posteriors. MODELC_TEST_COPIES asks for more chains.

Problems with the same data are independent runs, so the scatter of their chains gives the error.
"""

import os

import numpy as np
import pytest
from model_support import (
    LONG,
    TYPES,
    assert_mean,
    assert_shares,
    assert_status,
    fit,
    sample,
    simulate,
)
from numpy.testing import assert_allclose
from scipy import integrate, stats

COPIES = int(os.environ.get("MODELC_TEST_COPIES", "16"))
METHODS = {
    "random-walk": "double",
    "adaptive-random-walk": "single",
    "scam": "double",
    "adaptive-metropolis": "single",
    "adaptive-independence": "double",
    "t-walk": "single",
    "nuts": "double",
    "hmc": "single",
    "gibbs": "single",
}


def copies(values, precision="double"):
    return np.repeat(np.array([values], TYPES[precision]), COPIES, axis=0)


def assert_follows(draws, distribution, what=""):
    """Compares two moments of the draws' places in the distribution. The last axis is a chain."""
    places = distribution.cdf(draws.reshape(-1, draws.shape[-1]))
    if hasattr(distribution, "pmf"):
        step = distribution.pmf(draws.reshape(places.shape))
        places -= step * np.random.default_rng(0).random(places.shape)
    assert_mean(places.mean(axis=1), 1 / 2, what)
    assert_mean(((places - 0.5) ** 2).mean(axis=1), 1 / 12, what)


class Tabulated:
    def __init__(self, density, low, high):
        self.x = np.linspace(low, high, 4001)
        self.mass = integrate.cumulative_trapezoid(density(self.x), self.x, initial=0)

    def cdf(self, x):
        return np.interp(x, self.x, self.mass / self.mass[-1])


# Independent parts, each with a posterior in closed form.
KNOWN = """
    data y[n]
    param p ~ beta(2, 3)
    7 ~ binomial(9, p)

    param mu step 0.7
    param sigma > 0
    jacobian += -log(sigma)
    y[i] ~ normal(mu, sigma)

    param tanks : int ~ discrete_uniform(1, 30) start 12
    let serial = [3, 12, 7, 9]
    serial[i] ~ discrete_uniform(1, tanks)

    param low < 1 ~ normal(0, 1)
    param high > low ~ normal(0, 1)
    param between ~ uniform(low, high) step (high - low) / 2

    param angle
    wrap angle = mod(angle, 2 * pi)
    target += 2 * cos(angle - 0.2)

    output next = draw(binomial(5, p))
"""
Y = [1.25, 0.5, 3, 2.25, -0.5, 1.75, 2, 0.25]


@pytest.mark.thinned
@pytest.mark.parametrize(
    "options", [*METHODS, "adaptive-random-walk --scan random"], ids=lambda text: text
)
def test_known_posteriors(modelc, options):
    precision = METHODS[options.split()[0]]
    given = "--precision", precision, "--warmup", 400, "--draws", 400, "--method", *options.split()
    draws = sample(modelc, KNOWN, *given, y=copies(Y, precision))["draws"]
    n, variance, tanks = len(Y), np.var(Y, ddof=1), np.arange(12, 31)
    draws["precision"] = draws["sigma"] ** -2
    draws["share"] = (draws["between"] - draws["low"]) / (draws["high"] - draws["low"])
    expected = {
        "p": stats.beta(9, 5),
        "next": stats.betabinom(5, 9, 5),
        "mu": stats.t(n - 1, np.mean(Y), np.sqrt(variance / n)),
        "precision": stats.gamma((n - 1) / 2, scale=2 / ((n - 1) * variance)),
        "tanks": stats.rv_discrete(values=(tanks, tanks**-4.0 / np.sum(tanks**-4.0))),
        "low": Tabulated(lambda x: stats.norm.pdf(x) * stats.norm.sf(x), -8, 1),
        "high": Tabulated(lambda x: stats.norm.pdf(x) * stats.norm.cdf(np.minimum(x, 1)), -8, 8),
        "share": stats.uniform(),
        "angle": Tabulated(lambda x: np.exp(2 * np.cos(x - 0.2)), 0, 2 * np.pi),
    }
    for name, distribution in expected.items():
        assert_follows(draws[name], distribution, name)


def test_bounds_that_hold_much_mass_or_are_infinite(modelc):
    model = """
        data top
        data centre
        param p[2] ~ beta(0.1, 0.1)
        param x in (0, top) ~ normal(centre, 1)
        output log_odds = log(p[1]) - log(1 - p[1])
    """
    given = "top=inf", "--method", "metropolis", "--precision", "single"
    draws = sample(modelc, model, *given, centre=np.zeros(COPIES))["draws"]
    assert_follows(draws["x"], stats.halfnorm())
    odds = Tabulated(lambda u: np.cosh(u / 2) ** -0.2, -200, 200)
    assert_follows(draws["log_odds"], odds)


def test_counts_as_parameters(modelc):
    model = """
        data seen
        param total : int >= seen ~ poisson(3)
        param failures : int ~ negative_binomial(2, 0.5)
        param heads : int ~ binomial(5, 0.3)
        seen ~ binomial(total, 0.5)
    """
    draws = sample(modelc, model, seen=copies(2))["draws"]
    assert_follows(draws["total"], stats.poisson(1.5, loc=2))
    assert_follows(draws["failures"], stats.nbinom(2, 0.5))
    assert_follows(draws["heads"], stats.binom(5, 0.3))


def test_calibration_on_simulated_problems(modelc):
    """The truth's rank among the draws is uniform (Talts and others, 2018)."""
    model = """
        data x[n]
        data count[n] : int
        data wait[n]
        param base ~ normal(1, 0.5)
        param slope > -base / 2 ~ normal(0, 0.5)
        param shape : int in (1, 6) ~ poisson(3)
        count[i] ~ poisson(exp(base + slope * x[i]))
        wait[i] ~ gamma(shape, exp(base))
    """
    x = np.linspace(-1, 1, 4)
    truth = simulate(modelc, model, "--problems", 60 * COPIES, x=x)
    options = "--method", "metropolis", "--chains", 1, "--warmup", 300, "--draws", 9, "--thin", 20
    draws = sample(modelc, model, *options, x=x, count=truth["count"], wait=truth["wait"])["draws"]
    rng = np.random.default_rng(0)
    for name in "base", "slope", "shape":
        values = np.c_[truth[name], draws[name][:, 0]]
        values += 1e-9 * rng.random(values.shape)  # Breaks ties.
        ranks = (values[:, 1:] < values[:, :1]).sum(axis=1)
        assert_shares(np.bincount(ranks, minlength=10), np.ones(10), name)


@pytest.mark.parametrize("options", ["--method metropolis", "--mass dense"])
def test_exact_under_a_wrap_that_reflects(modelc, options):
    """These proposals are correlated, so mirroring the state would bias it."""
    model = """
        data rho
        param a
        param b
        wrap a = abs(a)
        target += -(a^2 - 2 * rho * a * b + b^2) / (2 * (1 - rho^2))
    """
    draws = sample(modelc, model, *options.split(), rho=np.full(4 * COPIES, 0.9))["draws"]
    assert_follows(draws["a"], stats.halfnorm())
    assert_follows(draws["b"], stats.skewnorm(0.9 / np.sqrt(0.19)))


ANGLES = """
    data axis[3]
    data centre
    data strength
    param psi start centre + 7
    wrap psi = mod(psi, pi)
    target += strength / 4 * cos(2 * (psi - centre))

    param theta start acos(axis[2]) + 0.02 - 2 * pi
    param phi start atan2(axis[1], axis[0]) + 0.02
    jacobian += log(abs(sin(theta)))
    wrap (theta, phi) = hemisphere(theta, phi)
    let u = [sin(theta) * cos(phi), sin(theta) * sin(phi), cos(theta)]
    output along = abs(sum(k: u[k] * axis[k]))
    target += strength / 2 * along^2
"""


def direction(theta, phi):
    return np.stack([np.sin(theta) * np.cos(phi), np.sin(theta) * np.sin(phi), np.cos(theta)], -1)


@pytest.mark.parametrize("method", ["adaptive-independence", "nuts"])
def test_spread_does_not_depend_on_the_seam(modelc, method):
    centre = np.array([1.5, 0.01, np.pi - 0.01, 0])
    theta = np.array([1, 1, np.pi - 1, 1])
    given = {"axis": direction(theta, centre), "centre": centre, "strength": np.full(4, 400)}
    results = sample_angles(modelc, given, method)
    assert_status(results)
    for name, sd in {"psi": 0.05, "theta": 0.05, "phi": 0.05 / np.sin(1)}.items():
        assert_allclose(results[f"{name}_sd"].mean(axis=0), sd, rtol=0.03, err_msg=name)
        assert ((results["draws"][name] >= 0) & (results["draws"][name] <= np.pi)).all()
    assert_allclose(np.sin(results["psi_mean"] - centre), 0, atol=0.01)
    found = direction(results["theta_mean"], results["phi_mean"])
    assert_allclose(np.cross(found, given["axis"]), 0, atol=0.01)


def sample_angles(modelc, given, method):
    arrays = {name: copies(values, "single") for name, values in given.items()}
    return sample(modelc, ANGLES, "--precision", "single", "--method", method, **arrays)


@pytest.mark.thinned
@pytest.mark.parametrize("method", ["adaptive-independence", "adaptive-random-walk", "nuts"])
def test_exact_when_angles_roam(modelc, method):
    """At a pole, and where the posterior is so wide that chains go round."""
    strength = np.array([400, 6, 1])
    given = {"axis": direction(np.array([0, 1, 2]), 0.3), "centre": [0.3] * 3, "strength": strength}
    results = sample_angles(modelc, given, method)
    draws = results["draws"]
    assert (results["psi_sd"] < np.pi / 2).all()
    for k, s in enumerate(strength):
        along = Tabulated(lambda x, s=s: np.exp(s / 2 * (x**2 - 1)), 0, 1)
        psi = Tabulated(lambda x, s=s: np.exp(s / 4 * np.cos(2 * (x - 0.3))), 0, np.pi)
        assert_follows(draws["along"][:, k], along, ("along", s))
        assert_follows(draws["psi"][:, k], psi, ("psi", s))


def test_an_optimiser_reports_wrapped_estimates(modelc):
    axis = direction(np.array([1, 1]), np.array([2, -2]))
    results = fit(modelc, ANGLES, axis=axis, centre=[-0.5, 4], strength=[400, 400])
    assert_status(results)
    assert_allclose(results["psi"], [np.pi - 0.5, 4 - np.pi], atol=1e-5)
    assert_allclose(results["theta"], [1, np.pi - 1], atol=1e-5)
    assert_allclose(results["phi"], [2, np.pi - 2], atol=1e-5)
    assert_allclose(results["psi_se"], 0.05, rtol=1e-4)


def test_fixed_values_are_wrapped_too(modelc):
    model = "param theta\nparam phi in (0, pi)\nwrap (theta, phi) = hemisphere(theta, phi)"
    results = simulate(modelc, model, "--fix", "theta=1", "--fix", "phi=4")
    assert_allclose([results["theta"], results["phi"]], [np.pi - 1, 4 - np.pi])


@LONG
def test_forty_parameters_in_teams(modelc):
    model = """
        data y[groups, n]
        param rate[groups] ~ gamma(2, 1)
        y[g, i] ~ poisson(rate[g])
    """
    y = np.random.default_rng(0).poisson(np.linspace(0.1, 20, 40), (2, 40)).T
    options = "--method", "metropolis", "--team", 4, "--warmup", 100, "--draws", 100
    draws = sample(modelc, model, *options, y=copies(y, "single")[: COPIES // 8])["draws"]
    places = stats.gamma(2 + y.sum(axis=1), scale=1 / 3).cdf(draws["rate"])
    assert_follows(np.moveaxis(places, -1, 0), stats.uniform())
