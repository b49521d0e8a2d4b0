"""Every standard distribution against SciPy: its density, its optimum and its information."""

import numpy as np
import pytest
from families import FAMILIES
from model_support import (
    LONG,
    TYPES,
    assert_fit,
    assert_status,
    fit,
    hessian,
    jacobian,
    minimum,
    stacked,
)
from numpy.testing import assert_allclose
from scipy import integrate, special

BOUNDS = {
    "normal": ["", "> 0.01"],  # Not 0, so that the scale is fitted like any other parameter.
    "lognormal": ["", "> 0"],
    "student_t": ["> 0", "", "> 0"],
    "cauchy": ["", "> 0"],
    "exponential": ["> 0"],
    "gamma": ["> 0", "> 0"],
    "inverse_gamma": ["> 0", "> 0"],
    "beta": ["> 0", "> 0"],
    "rician": ["> 0", "> 0"],
    "poisson": ["> 0"],
    "binomial": ["in (0, 1)"],
    "bernoulli": ["in (0, 1)"],
    "bernoulli_logit": [""],
    "negative_binomial": ["in (0, 1)"],
}
QUANTILES = [0.001, 0.1, 0.5, 0.8, 0.999]


def log_density(distribution, x):
    return distribution.logpmf(x) if hasattr(distribution, "pmf") else distribution.logpdf(x)


@pytest.mark.parametrize(("precision", "within"), [("single", 3e-5), ("double", 1e-9)])
def test_log_densities(modelc, precision, within):
    lines, rows, expected = ["data v[families, 4]", "param a", "minimize a^2"], [], {}
    for k, (name, (family, choices)) in enumerate(FAMILIES.items()):
        choices = np.array(choices, TYPES[precision]).astype(float)
        given = ", ".join(f"v[{k}, {1 + j}]" for j in range(choices.shape[1]))
        lines.append(f"output {name} = log_density({name}({given}), v[{k}, 0])")
        x = np.ravel([family(*choice).ppf(QUANTILES) for choice in choices])
        x = np.r_[x.astype(TYPES[precision]), -2.0]  # The last is outside most supports.
        given = np.r_[np.repeat(choices, len(QUANTILES), axis=0), choices[:1]]
        expected[name] = log_density(family(*given.T), x)
        rows.append(np.c_[x, given, np.zeros((len(x), 3 - given.shape[1]))])
    results = fit(modelc, "\n".join(lines), "--precision", precision, v=np.stack(rows, axis=1))
    for name, values in expected.items():
        assert_allclose(results[name], values, rtol=within, atol=within, err_msg=name)


@pytest.mark.parametrize("precision", TYPES)
def test_densities_at_their_edges(modelc, precision):
    cases = {
        "rician(1000, 10), 1000": -3.22151,
        "rician(3, 2), 0": -9 / 8 - 2 * np.log(2),
        "poisson(0), 0": 0,
        "poisson(0), 1": -np.inf,
        "poisson(2), 0.5": 0.5 * np.log(2) - 2 - special.gammaln(1.5),
        "poisson(1e7), 1e7": -0.5 * np.log(2e7 * np.pi),
        "binomial(5, 0), 0": 0,
        "binomial(5, 1), 5": 0,
        "binomial(5, 1), 4": -np.inf,
        "binomial(0, 0.5), 0": 0,
        "binomial(5, 0.5), 6": -np.inf,
        "binomial(5, 0.5), 1.5": -np.inf,
        "bernoulli_logit(200), 0": -200,
        "discrete_uniform(1, 4), 5": -np.inf,
        "negative_binomial(3, 1), 0": 0,
        "negative_binomial(3, 1), 1": -np.inf,
        "negative_binomial_mean(0, 2), 0": 0,
        "negative_binomial_mean(2, 1e-12), 3": 3 * np.log(2) - 2 - np.log(6),
        "exponential(3), 0": np.log(3),
        "uniform(1, 3), 3": -np.log(2),
        "normal(0, -1), 0": -np.inf,
        "gamma(2, 1), inf": -np.inf,
        "cauchy(0, 1), 1e15": -np.log(np.pi) - 30 * np.log(10),
    }
    # `one` keeps the compiler from working them out itself.
    items = ",\n".join(f"log_density({c.replace('(', '(one * ')} * one)" for c in cases)
    model = f"data one\nparam a\nminimize a^2\noutput found = [{items}]"
    found = fit(modelc, model, "--precision", precision, one=[1.0, 1.0])["found"][0]
    assert dict(zip(cases, found, strict=True)) == pytest.approx(cases, rel=2e-6, abs=1e-6)


def information(family, point):
    """The expected outer product of the score, by quadrature."""
    distribution = family(*point)

    def product(x):
        score = jacobian(lambda p: log_density(family(*p), x), point)
        return np.einsum("n,nj,nk->njk", np.exp(log_density(distribution, x)), score, score)

    if hasattr(distribution, "pmf"):
        return product(np.arange(distribution.ppf(1 - 1e-14) + 1)).sum(axis=0)
    shares = special.expit(np.linspace(-21, 21, 4001))
    x = distribution.ppf(shares)
    return integrate.simpson(product(x), x=x, axis=0)


@pytest.mark.thinned
@pytest.mark.parametrize(
    ("precision", "within"), [pytest.param("single", 2e-2, marks=LONG), ("double", 1e-4)]
)
@pytest.mark.parametrize("name", BOUNDS)
def test_fit_and_expected_information(modelc, name, precision, within):
    general, (truth, *_) = FAMILIES[name]
    known = truth[: len(truth) - len(BOUNDS[name])]

    def family(*free):
        return general(*known, *free)

    names = [f"p{k}" for k in range(len(BOUNDS[name]))]
    lines = [f"param {p} {bounds}" for p, bounds in zip(names, BOUNDS[name], strict=True)]
    lines += ["data y[n]", f"y[i] ~ {name}({', '.join([*map(str, known), *names])})"]
    y = general(*truth).rvs((2, 203), random_state=3).astype(TYPES[precision])
    results = fit(modelc, "\n".join(lines), "--precision", precision, "--covariance", y=y)
    assert_status(results)
    y = y[1].astype(float)
    best = minimum(lambda p: -log_density(family(*p), y).sum(), truth[len(known) :])
    covariance = np.linalg.inv(len(y) * information(family, best))
    assert_fit(results, names, (best, covariance), 1, within)
    assert_allclose(results["covariance"][1], covariance, atol=within * covariance.max())
    loglik = log_density(family(*best), y).sum()
    criteria = [loglik, 2 * len(best) - 2 * loglik, np.log(len(y)) * len(best) - 2 * loglik]
    assert_allclose(stacked(results, ["loglik", "aic", "bic"])[1], criteria, rtol=within / 1000)


def test_counts_at_the_ends_of_their_range(modelc):
    model = """
        data y[n]
        param p in (0, 1)
        param mean > 0
        y[i] ~ binomial(4, p)
        y[i] ~ poisson(mean)
    """
    y = np.array([[0, 0, 0], [4, 4, 4], [0, 1, 0], [0, 5, 1], [0, -1, 1], [0, 0.5, 1]])
    results = fit(modelc, model, y=y)
    assert_status(results, ["at_bound", "at_bound", "ok"] + ["bad_data"] * 3)
    assert_allclose(results["p"][:3], [0, 1, 1 / 12], rtol=1e-6)
    assert_allclose(results["mean"][:3], [0, 4, 1 / 3], rtol=1e-6)


def test_uniform_ends_at_the_largest_value_or_says_that_it_did_not(modelc):
    model = "data y[n]\nparam top > max(y)\ny[i] ~ uniform(0, top)"
    y = [[0.5, 2.5, 1], [7, 3, 4]]
    results = fit(modelc, model, y=y)
    assert_status(results, "at_bound")
    assert_allclose(results["top"], [2.5, 7])
    results = fit(modelc, model.replace("> max(y)", "start 20"), y=y)
    assert np.isnan(results["top_se"]).all()
    assert "ok" not in results["status"]


def test_fit_of_a_dispersion_uses_the_hessian(modelc):
    model = """
        data y[n] : int
        param mean > 0
        param dispersion > 0
        y[i] ~ negative_binomial_mean(mean, dispersion)
    """
    family, (truth, *_) = FAMILIES["negative_binomial_mean"]
    y = family(*truth).rvs((2, 203), random_state=3)
    results = fit(modelc, model, y=y)
    assert_status(results)

    def cost(point):
        return -family(*point).logpmf(y[1]).sum()

    best = minimum(cost, truth)
    assert_fit(results, ["mean", "dispersion"], (best, np.linalg.inv(hessian(cost, best))), 1)
