"""Inputs on which fitters tend to give a wrong answer without a word."""

import json
from pathlib import Path

import numpy as np
import pytest
from model_support import (
    DECAY,
    LINE,
    TIMES,
    TYPES,
    assert_fit,
    assert_status,
    decay,
    fit,
    least_squares,
    minimum,
    noise,
    refusal,
    regression,
    saved,
    stacked,
)
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, special, stats

BOUNDED_MEAN = """
    data y[n]
    data lowest
    data highest
    param mu in (lowest, highest)
    y[i] ~ normal(mu, 2)
"""


def outcome():
    return json.loads(Path("fit/run.json").read_text())["outcome"]


@pytest.mark.parametrize("method", ["lm", "powell"])
def test_distant_start_finds_the_peak_or_says_so(modelc, method):
    model = """
        data x[n]
        data y[n]
        param height start 1
        param centre
        param width > 0 start 1
        param sigma > 0
        y[i] ~ normal(height * exp(-(x[i] - centre)^2 / (2 * width^2)), sigma)
    """
    x = np.linspace(0, 10, 21)
    y = np.exp(-((x - 5) ** 2) / 2) + 0.01 * noise(21)
    starts = saved("centre", [5.5, 60, 30, 20, -1e6])
    results = fit(modelc, model, "--start", starts, "--method", method, x=x, y=[y] * 5)
    assert results["status"][0] == "ok"
    assert_allclose(results["centre"][results["status"] == "ok"], 5, atol=0.05)


@pytest.mark.parametrize("precision", TYPES)
def test_constant_from_tiny_and_huge_starts(modelc, precision):
    model = "data y[n]\nparam mu\nparam sigma > 0\ny[i] ~ normal(mu, sigma)"
    starts = saved("mu", np.array([0, 1e-9, 1e-30, -1e15], TYPES[precision]))
    results = fit(modelc, model, "--start", starts, y=np.full((4, 9), 7, TYPES[precision]))
    assert_status(results)
    assert_allclose(results["mu"], 7, rtol=4 * np.finfo(TYPES[precision]).eps)


@pytest.mark.parametrize("method", ["lm", "powell"])
def test_bounds_are_left_and_reached(modelc, method):
    y = np.array([0.3, 0.3, 5, -5, 5, 5])[:, None] + [-1, -2, 3, 0]
    limits = {"lowest": [0, 0, -np.inf, 0, 2, 9], "highest": [1, 1, 4, 1, 2, 8.0]}
    options = "--start", saved("mu", [0, 1, 0, 7, 0, 0.0]), "--method", method
    results = fit(modelc, BOUNDED_MEAN, *options, y=y, **limits)
    assert_status(results, ["ok", "ok", "at_bound", "at_bound", "at_bound", "bad_data"])
    assert_allclose(results["mu"][:2], 0.3, rtol=1e-5)
    assert_array_equal(results["mu"][2:], [4, 0, 2, np.nan])
    assert_allclose(results["mu_se"], [1, 1] + [np.nan] * 4)


def test_known_sigma_ignores_the_scatter(modelc):
    y = 3 + np.outer([0, 1e-3, 1, 1e3], [-1, -2, 3, 0])
    results = fit(modelc, BOUNDED_MEAN, "lowest=-1e9", "highest=1e9", y=y)
    assert_status(results)
    assert_allclose(results["mu"], 3)
    assert_allclose(results["mu_se"], 1)


def test_exact_line_with_known_sigma(modelc):
    x = np.arange(5.0)
    results = fit(modelc, LINE, "--fix", "sigma=0.5", x=x, y=3 * x)
    assert_status(results)
    assert_allclose(stacked(results, "ab").ravel(), [0, 3], atol=1e-12)
    assert_allclose(stacked(results, "ab", "_se").ravel(), np.sqrt([0.15, 0.025]))


def test_one_iteration_is_not_enough(modelc):
    model = """
        data t[n]
        data y[n]
        param amount[2] > 0
        param rate[2] > 0
        param sigma > 0
        y[i] ~ normal(sum(k: amount[k] * exp(-rate[k] * t[i])), sigma)
    """
    y = decay(5, 3, 0) + decay(2, 0.3, 0) + 0.001 * noise(37)
    results = fit(modelc, model, "--max-iterations", 1, t=TIMES, y=y)
    assert_status(results, "max_iterations")
    assert np.isnan(results["rate_se"]).all()
    results = fit(modelc, model, t=TIMES, y=y)
    assert_status(results)
    assert_allclose(np.sort(results["rate"].ravel()), [0.3, 3], rtol=0.01)


@pytest.mark.parametrize("precision", TYPES)
def test_only_a_sum_is_identified(modelc, precision):
    model = LINE.replace("a + b * x[i]", "(a + b) * x[i]") + "output total = a + b"
    x = np.linspace(0.1, 3, 12)
    y = (2 * x + 0.1 * noise(50, 12)).astype(TYPES[precision])
    results = fit(modelc, model, x=x, y=y)
    assert_status(results, "unidentified")
    assert np.isnan(stacked(results, "ab", "_se")).all()
    assert_allclose(results["total"], y @ x / (x @ x), rtol=1e-5)


def test_separated_logistic_regression_is_not_ok(modelc):
    model = "data x[n]\ndata y[n]\nparam a\nparam b\ny[i] ~ bernoulli_logit(a + b * x[i])"
    x = np.linspace(-2, 2, 20)
    results = fit(modelc, model, x=x, y=1.0 * np.array([x > 0.5, x > -9, x < 0]))
    assert not {"ok", "at_bound"} & set(results["status"])


@pytest.mark.parametrize(
    "curve", ["top * x[i]^h / (k^h + x[i]^h)", "top / (1 + (k / x[i])^h)"], ids=["ratio", "inverse"]
)
def test_hill_curve_with_a_dose_of_zero(modelc, curve):
    model = f"""
        data x[n]
        data y[n]
        param top start max(y)
        param k > 0 start mean(x)
        param h > 0
        param sigma > 0
        y[i] ~ normal({curve}, sigma)
    """
    x = np.array([0, 0.1, 0.3, 1, 3, 10, 30, 100])

    def hill(top, k, h):
        return top * x**h / (k**h + x**h)

    y = np.array([hill(10, 2, 1.7), hill(10, 2, 0.6)]) + 0.1 * noise(2, 8)
    results = fit(modelc, model, x=x, y=y)
    assert_status(results)
    for problem, row in enumerate(y):
        reference = least_squares(lambda p, row=row: hill(*p) - row, [10, 2, 1])
        assert_fit(results, ["top", "k", "h"], reference, problem)


def test_faint_poisson_spots_finish(modelc, examples):
    rows, cols = np.mgrid[:7, :7]

    def spot(amplitude, x0, y0, width, background):
        distance = (cols - x0) ** 2 + (rows - y0) ** 2
        return background + amplitude * np.exp(-distance / (2 * width**2))

    truth = [50 / (2 * np.pi), 3.2, 2.9, 1, 0.01]
    y = np.random.default_rng(1).poisson(spot(*truth), (300, 7, 7)).astype(np.uint16)
    results = fit(modelc, (examples / "spot.model").read_text(encoding="utf-8"), y=y)
    assert set(results["status"]) == {"ok", "at_bound"}
    for counts, loglik in zip(y[:20].astype(float), results["loglik"], strict=False):

        def cost(p, counts=counts):
            return np.sum(spot(*p) - special.xlogy(counts, spot(*p)) + special.gammaln(counts + 1))

        best = optimize.minimize(cost, truth, bounds=[(1e-9, None)] * 5)
        assert_allclose(-loglik, best.fun, atol=2e-3)


def test_line_on_timestamps(modelc):
    steps = np.arange(10.0)
    y = (5 + 0.25 * steps + 0.01 * noise(20, 10)).astype(np.float32)
    results = fit(modelc, LINE, x=1.7e9 + steps, y=y)
    assert_status(results)
    for problem, row in enumerate(y.astype(float)):
        estimates, covariance, _ = regression(np.c_[np.ones(10), steps], row)
        assert_fit(results, "b", (estimates[1:], covariance[1:, 1:]), problem, within=1e-2)


def test_bad_problems_leave_a_good_one_alone(modelc):
    good = (decay(100, 0.7, 10) + noise(37)).astype(np.float32)
    alone = fit(modelc, DECAY, t=TIMES, y=[good] * 4)
    y = np.array([good, 0 * good, np.nan * good, good])
    y[3, 5] = np.inf
    results = fit(modelc, DECAY, t=TIMES, y=y)
    assert_status(results, ["ok", "unidentified", "bad_data", "bad_data"])
    for name, values in results.items():
        assert values[0] == alone[name][0]


def test_any_units_give_the_same_fit(modelc):
    y = decay(100, 0.7, 10) + noise(37)
    units = 2.0 ** np.array([0, -100, -70, -30, 30, 60, 100])
    results = fit(modelc, DECAY, t=TIMES, y=np.outer(units, y).astype(np.float32))
    assert_status(results)
    estimates, covariance, sigma = least_squares(lambda p: decay(*p) - y, [100, 1, 10])
    assert_allclose(results["sigma"] / units, sigma, rtol=1e-3)
    for problem, unit in enumerate(units):
        scales = np.array([unit, 1, unit])
        reference = estimates * scales, covariance * np.outer(scales, scales)
        assert_fit(results, ["height", "rate", "base"], reference, problem, within=1e-2)


def test_what_single_precision_cannot_settle_is_redone(modelc):
    x = (np.array([[0], [30], [1000], [30000]]) + np.arange(10)).astype(np.float32)
    y = (np.arange(10) + 0.1 * noise(4, 10)).astype(np.float32)
    results = fit(modelc, LINE, x=x, y=y)
    assert_status(results)
    assert outcome()["precision"] == "single"
    assert 1 <= outcome()["redone"] <= 2
    for problem in range(4):
        reference = regression(np.c_[np.ones(10), x[problem]], y[problem].astype(float))
        assert_fit(results, "ab", reference, problem, within=1e-2)


def test_start_without_a_density(modelc):
    model = """
        data y[n]
        data floor
        param a start -1
        y[i] ~ normal(log(a) + sqrt(floor), 1)
    """
    results = fit(modelc, model, y=np.ones((2, 3)), floor=[0, -1.0])
    assert_status(results, ["ok", "bad_start"])
    assert_allclose(results["a"], [np.e, np.nan], rtol=1e-6)


def test_stationary_start_that_is_no_minimum(modelc):
    model = "data y[n]\nparam a start 0\nparam sigma > 0\ny[i] ~ normal(a^2, sigma)"
    results = fit(modelc, model, y=[[3, 4, 5.0]])
    assert results["status"][0] != "ok" or abs(results["a"][0]) == pytest.approx(2)
    results = fit(modelc, "param a start 0\nparam b start 0\nminimize a^4 - 2 * a^2 + b^2")
    assert results["status"].item() != "ok" or results["objective"].item() == pytest.approx(-1)


def test_start_on_a_bound_where_the_slope_vanishes(modelc):
    model = "data y[n]\nparam signal > 0 start 0\ny[i] ~ rician(signal, 1)"
    y = np.array([39, 40, 41.0])
    best = minimum(lambda p: -stats.rice.logpdf(y, p[0]).sum(), [40])
    assert_allclose(fit(modelc, model, y=[y, y])["signal"], best[0], rtol=1e-6)


@pytest.mark.parametrize(("unit", "named"), [(1e6, "s/m²"), (1e-3, "ms/µm²")])
def test_tensor_names_wrong_units(modelc, unit, named):
    g = noise(12, 3)
    g /= np.linalg.norm(g, axis=1, keepdims=True)
    b = unit * np.r_[0, [1000] * 11]
    message = refusal(modelc, "use dmri/tensor", y=np.ones((2, 12)), b=b, g=g)
    assert "s/mm²" in message
    assert named in message


def test_a_staircase_is_not_ok_where_only_its_slope_vanishes(modelc):
    model = """
        data y[n]
        param a ~ normal(1, 1) start 1
        y[i] ~ normal(floor(1e6 * a) / 1e6, 1)
    """
    y = [2.5, 3, 3.5]
    assert_status(fit(modelc, model, y=y), "stalled")
    by_values = fit(modelc, model, "--method", "powell", y=y)
    assert_allclose(by_values["a"], (1 + sum(y)) / 4, rtol=1e-3)
