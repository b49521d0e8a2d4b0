"""Observations that are missing or filtered out count as if their rows had been deleted."""

import numpy as np
import pytest
from model_support import LINE, assert_fit, assert_status, fit, noise, regression, stacked
from numpy.testing import assert_allclose, assert_array_equal

X = np.linspace(1, 5, 21)
Y = 1 + 2 * X + 0.3 * noise(21)


def without(values, *positions):
    values = values.copy()
    values[list(positions)] = np.nan
    return values


def line(x, y):
    kept = ~np.isnan(x + y)
    return regression(np.c_[np.ones(kept.sum()), x[kept]], y[kept])


def test_missing_on_either_side(modelc):
    model = LINE + "output summary = [mean(y), max(x), sum(y)]\n    output fitted[i] = a + b * x[i]"
    x = np.array([X, without(X, 20), without(X, 3, 4), X, X])
    y = np.array(
        [without(Y, 0), Y, without(Y, 4, 17), without(Y, *range(18)), without(Y, *range(19))]
    )
    results = fit(modelc, model, x=x, y=y)
    assert_status(results, ["ok"] * 4 + ["bad_data"])
    assert_array_equal(results["n_obs"], [20, 20, 18, 3, 2])
    for problem in range(4):
        assert_fit(results, "ab", line(x[problem], y[problem]), problem)
    summary = np.c_[np.nanmean(y, axis=1), np.nanmax(x, axis=1), np.nansum(y, axis=1)]
    assert_allclose(results["summary"][:4], summary[:4])
    assert_allclose(results["fitted"], results["a"][:, None] + results["b"][:, None] * x)


def test_missing_element_of_a_row_is_never_zero(modelc):
    model = """
        data parts[n, 2]
        data y[n]
        param a
        param b
        param sigma > 0
        let x[i] = sum(j: parts[i, j])
        y[i] ~ normal(a + b * x[i], sigma)
        output least = min(x)
        output centre = mean(x)
        output totals[i] = x[i]
    """
    x = without(X, 5)
    results = fit(modelc, model, parts=[np.c_[x - 0.5, np.full(21, 0.5)]] * 2, y=Y)
    assert_fit(results, "ab", line(x, Y), 0)
    assert_allclose(stacked(results, ["least", "centre"])[0], [1, np.nanmean(x)])
    assert_allclose(results["totals"][0], x)


def test_objective_that_needs_a_missing_value(modelc):
    model = "data parts[n, 2]\nparam a\nminimize sum(i: (sum(j: parts[i, j]) - a)^2)"
    results = fit(modelc, model, parts=[np.c_[X, X], np.c_[X, without(X, 2)]])
    assert_status(results, ["ok", "bad_data"])
    assert_allclose(results["a"], [6, np.nan])


def test_branch_not_taken_needs_nothing(modelc):
    model = """
        data x[n]
        data spare[n]
        data y[n]
        param a
        param b
        param sigma > 0
        y[i] ~ normal(a + b * (if x[i] > 2 then x[i] else spare[i]), sigma) where y[i] < 10.5
    """
    results = fit(modelc, model, x=without(X, 9), spare=without(X, 1, 12), y=[Y, Y])
    assert_fit(results, "ab", line(without(X, 1, 9), np.where(Y < 10.5, Y, np.nan)), 0)


def test_lags_lose_two_observations(modelc):
    model = """
        data y[n]
        param a
        param b
        param sigma > 0
        y[t] ~ normal(a + b * y[t - 1], sigma) where t >= 1
    """
    y = without(Y, 7)
    results = fit(modelc, model, y=[y, y])
    assert_array_equal(results["n_obs"], 18)
    assert_fit(results, "ab", line(y[:-1], y[1:]), 0)


@pytest.mark.parametrize("where", ["quality > 0 and x < 4.5", "quality[k] > 0 and x[k] < 4.5"])
def test_filter_reaches_every_reduction(modelc, where):
    model = """
        data x[n]
        data y[n]
        data group[n] : int
        param a
        param b
        param sigma > 0
        assert max(y) < 100, "y is too large"
        y[i] ~ normal(a + b * (x[i] - mean(x)), sigma)
        output largest = max(y)
        output means[g in 2] = mean(i: y[i] where group[i] == g)
    """
    quality, y, group = np.ones(21), Y.copy(), np.arange(21) % 2
    quality[[2, 5]], y[2], y[5] = [0, np.nan], np.inf, 1e3
    kept = (quality > 0) & (X < 4.5)
    results = fit(modelc, model, "--where", where, x=X, y=[y, y], group=group, quality=quality)
    assert_status(results)
    assert_array_equal(results["n_obs"], kept.sum())
    assert_fit(results, "ab", line(X[kept] - X[kept].mean(), y[kept]), 0)
    assert_allclose(results["largest"], y[kept].max())
    assert_allclose(results["means"][0], [y[kept & (group == g)].mean() for g in range(2)])


def test_filter_on_the_rows_of_an_objective(modelc):
    model = "data parts[n, 2]\nparam a\nminimize sum(i: (sum(j: parts[i, j]) - a)^2)"
    results = fit(modelc, model, "--where", "parts[i, 0] > 3.1", parts=[np.c_[X, X]] * 2)
    assert_allclose(results["a"], 2 * X[X > 3.1].mean())


def test_filter_on_pixels_of_each_problem(modelc):
    model = "data y[rows, cols]\nparam mu\ny[r, c] ~ poisson(mu)"
    y = np.random.default_rng(0).poisson(5, (6, 5, 7)).astype(np.uint8)
    results = fit(modelc, model, "--where", "y < 8", y=y)
    assert_array_equal(results["n_obs"], (y < 8).sum(axis=(1, 2)))
    assert_allclose(results["mu"], y.mean(axis=(1, 2), where=y < 8), rtol=1e-4)


def test_missing_subscript_leaves_its_observation_out(modelc):
    model = """
        data group[n] : int
        data y[n]
        param mu[2]
        y[i] ~ normal(mu[group[i]], 1)
        assert y[i] > 0, "y must be positive"
    """
    group = np.array([[0, 1, np.nan, 1], [0, 1, 0.5, 1], [0, 1, 1, 1]])
    results = fit(modelc, model, group=group, y=[[1, 2, 50, 4], [1, 2, 3, 4], [1, 2, -3, 4.0]])
    assert_status(results, ["ok", "bad_data", "bad_data"])
    assert_allclose(results["mu"][0], [1, 3])


@pytest.mark.parametrize(
    "term",
    [
        "y[t] ~ normal(sum(k in 2: a[k] * y[t - k - 1]), 1) where t >= 2",
        "minimize sum(t: (y[t] - sum(k in 2: a[k] * y[t - k - 1]))^2 where t >= 2)",
    ],
    ids=["likelihood", "objective"],
)
def test_filtered_lag_is_never_zero(modelc, term):
    y = Y.copy()
    y[9] = 999
    results = fit(modelc, f"data y[n]\nparam a[2]\n{term}", "--where", "y < 99", y=[y, y])
    rows = np.c_[y[1:-1], y[:-2], y[2:]]
    rows = rows[(rows < 99).all(axis=1)]
    assert_allclose(results["a"][0], regression(rows[:, :2], rows[:, 2])[0], rtol=1e-6)


def test_filter_on_pixels_in_nested_sums(modelc):
    model = "data y[rows, cols]\nparam mu\nminimize sum(r: sum(c: (y[r, c] - mu)^2))"
    y = noise(2, 5, 7)
    results = fit(modelc, model, "--where", "y < 1", y=y)
    assert_allclose(results["mu"], y.mean(axis=(1, 2), where=y < 1))
