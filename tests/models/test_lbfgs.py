"""L-BFGS, and fits with many parameters."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from model_support import LONG, TYPES, assert_estimates, assert_status, fit, noise, regression
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, optimize

REGRESSION = """
    data X[n, p]
    data y[n]
    param beta[p]
    param sigma > 0
    y[i] ~ normal(sum(j: X[i, j] * beta[j]), sigma)
"""


@pytest.mark.parametrize(
    ("count", "precision"),
    [
        (250, "single"),
        pytest.param(250, "double", marks=LONG),
        pytest.param(1000, "double", marks=LONG),
    ],
)
def test_regression_on_columns_of_very_different_sizes(modelc, count, precision):
    if count > 500 and os.environ.get("MODELC_DEVICE") == "gpu":
        pytest.skip("only a CPU gives errors for so many")
    sizes = np.geomspace(1e-3, 1e3, count)
    design = (noise(2 * count, count) + 0.5) * sizes
    y = (design @ (1 / sizes) + noise(2, 2 * count, seed=1)).astype(TYPES[precision])
    results = fit(modelc, REGRESSION, X=design, y=y)
    assert json.loads(Path("fit/run.json").read_text())["outcome"]["method"] == "lbfgs"
    assert_status(results)
    within = 2e-2 if precision == "single" else 1e-5
    reference = regression(design / sizes, y[1].astype(float))
    assert_estimates(results["beta"][1] * sizes, results["beta_se"][1] * sizes, reference, within)


def test_two_thousand_rates_with_bounds_and_flat_directions(modelc):
    model = """
        data group[n] : int
        data y[n]
        data tied
        param rate[groups] > 0
        param gain > 0
        y[i] ~ poisson(0.5 * tied + gain * rate[group[i]])
        target += -tied * (gain - 1)^2
    """
    group = np.arange(8000) % 2000
    y = np.random.default_rng(0).poisson(np.geomspace(0.5, 300, 2000)[group]).astype(float)
    means = np.bincount(group, y) / 4
    options = "groups=2000", "--only", "rate,gain,iterations"
    results = fit(modelc, model, *options, group=group, y=y, tied=[1, 0])
    assert results["status"][0] == "at_bound"
    assert_allclose(results["rate"][0], np.maximum(means - 0.5, 0), atol=1e-3)
    assert_array_equal(results["rate"][0][means < 0.5], 0)
    # Only the product of the gain and the rates is determined.
    assert results["status"][1] == "unidentified"
    assert_allclose(results["rate"][1] * results["gain"][1], means, atol=1e-3)


@LONG
def test_chain_of_valleys(modelc):
    model = """
        data dims : int = 1000
        data first
        param x[dims] start first
        minimize sum(i in dims - 1: 100 * (x[i+1] - x[i]^2)^2 + (1 - x[i])^2)
    """
    results = fit(modelc, model, first=[3, 0.0])
    assert_status(results)
    assert_allclose(results["x"], 1, rtol=1e-7)


@LONG
def test_smoother_whose_curvature_is_ill_conditioned(modelc):
    model = """
        data y[n]
        data stiffness
        param level[n]
        y[i] ~ normal(level[i], 1)
        target += -stiffness / 2 * (level[i + 1] - level[i])^2 where i < n - 1
    """
    y, stiffness = np.cumsum(noise(1500)), np.array([1, 1e2, 1e4])
    results = fit(modelc, model, "--only", "level,iterations", y=y, stiffness=stiffness)
    assert_status(results)
    steps = np.diff(np.eye(1500), axis=0)
    for found, weight in zip(results["level"], stiffness, strict=True):
        assert_allclose(found, linalg.solve(np.eye(1500) + weight * steps.T @ steps, y), atol=1e-4)
    stopped = fit(modelc, model, "--only", "level", "--max-iterations", 3, y=y, stiffness=stiffness)
    assert_status(stopped, "max_iterations")


@LONG
@pytest.mark.parametrize("team", [1, 4])
def test_non_negative_least_squares(modelc, team):
    design = noise(90, 40) + 0.5
    y = noise(6, 40, seed=1) @ design.T + noise(6, 90, seed=2)
    model = REGRESSION.replace("beta[p]", "beta[p] > 0")
    results = fit(modelc, model, "--method", "lbfgs", "--team", team, X=design, y=y)
    best = np.array([optimize.nnls(design, row)[0] for row in y])
    assert_status(results, "at_bound")
    assert_allclose(results["beta"], best, atol=1e-6)
    assert_array_equal(np.isnan(results["beta_se"]), best == 0)


@pytest.mark.parametrize("method", ["lbfgs", pytest.param("nelder-mead", marks=LONG)])
def test_separated_logistic_regression_is_not_ok(modelc, method):
    model = "data x[n]\ndata y[n] : int\nparam a\nparam b\ny[i] ~ bernoulli_logit(a + b * x[i])"
    x = np.r_[np.linspace(-2, 2, 10), 0, 0]
    y = np.array([[*(x[:10] > 0), 0, 1], x > 0, x > 9, np.arange(12) % 3 == 0], np.int64)
    assert_status(fit(modelc, model, "--method", method, x=x, y=y), ["unidentified"] * 3 + ["ok"])
