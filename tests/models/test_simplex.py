"""Nelder-Mead and Subplex."""

import numpy as np
import pytest
from model_support import (
    DECAY,
    TIMES,
    TYPES,
    assert_fit,
    assert_status,
    decay,
    fit,
    least_squares,
    noise,
    saved,
)
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize

METHODS = ["nelder-mead", "subplex"]


@pytest.mark.parametrize("method", METHODS)
def test_least_squares_in_single_precision(modelc, method):
    y = (decay(100, 0.7, 10) + noise(9, 37)).astype(TYPES["single"])
    options = "--method", method, "--precision", "single"
    results = fit(modelc, DECAY, *options, t=TIMES, y=y)
    assert_status(results)
    for problem, row in enumerate(y):
        reference = least_squares(lambda p, r=row: decay(*p) - r, [100, 1, 10])
        assert_fit(results, ["height", "rate", "base"], reference, problem, 2e-2)


@pytest.mark.thinned
@pytest.mark.parametrize("method", METHODS)
def test_bounds_are_reached_exactly_from_any_start(modelc, method):
    model = """
        data X[n, p]
        data y[n]
        param beta[p] > 0
        y[i] ~ normal(sum(j: X[i, j] * beta[j]), 1)
    """
    design = noise(30, 7) + 0.5
    y = (noise(40, 7, seed=1) + 1) @ design.T
    starts = saved("beta", np.repeat([0, 1e-30, 1, 1e6], 70).reshape(40, 7))
    options = "--method", method, "--start", starts
    results = fit(modelc, model, *options, X=design, y=y)
    best = np.array([optimize.nnls(design, row)[0] for row in y])
    assert_status(results, np.where((best == 0).any(axis=1), "at_bound", "ok"))
    assert_allclose(results["beta"], best, atol=1e-6)
    assert_array_equal(results["beta"] == 0, best == 0)
    assert_array_equal(np.isnan(results["beta_se"]), best == 0)
    assert_status(fit(modelc, model, *options, "--patience", 1, X=design, y=y), "max_iterations")


def test_kinks_and_steps(modelc):
    model = """
        data y[n]
        param centre start 30
        param level start 30
        minimize sum(i: abs(y[i] - centre)) + abs(level - centre) + floor(abs(level) / 10)
    """
    y = noise(20, 11)
    results = fit(modelc, model, "--method", "nelder-mead", y=y)
    assert_status(results)
    assert_allclose([results["centre"], results["level"]], [np.median(y, axis=1)] * 2, atol=1e-7)
