"""Powell's method, plain objectives, large problems and teams."""

import numpy as np
import pytest
from model_support import (
    DECAY,
    LONG,
    TIMES,
    TYPES,
    assert_estimates,
    assert_fit,
    assert_status,
    decay,
    fit,
    least_squares,
    noise,
    regression,
    saved,
    stacked,
)
from numpy.testing import assert_allclose
from scipy import optimize, special

NAMES = ["height", "rate", "base"]
REGRESSION = """
    data X[n, p]
    data y[n]
    param beta[p]
    param sigma > 0
    y[i] ~ normal(sum(j: X[i, j] * beta[j]), sigma)
"""


def assert_decays(modelc, precision, *options):
    y = (decay(100, 0.7, 10) + noise(9, 37)).astype(TYPES[precision])
    y[1, 3] = np.nan
    results = fit(modelc, DECAY, *options, t=TIMES, y=y)
    assert_status(results)
    for problem, row in enumerate(y):
        reference = least_squares(lambda p, r=row: (decay(*p) - r)[~np.isnan(r)], [100, 1, 10])
        assert_fit(results, NAMES, reference, problem, 2e-2 if precision == "single" else 1e-4)
    return results


@pytest.mark.parametrize("precision", TYPES)
@pytest.mark.parametrize("reset", ["extrapolated", "identity"])
def test_powell_finds_the_least_squares_fit(modelc, reset, precision):
    assert_decays(modelc, precision, "--method", "powell", "--reset", reset)


@pytest.mark.parametrize(
    ("method", "team"),
    [("lm", 8), pytest.param("lm", 64, marks=LONG), pytest.param("powell", 4, marks=LONG)],
)
def test_teams_find_the_same_fit(modelc, method, team):
    assert_decays(modelc, "single", "--method", method, "--team", team)


def test_powell_runs_out_of_patience(modelc):
    model = "data s\nparam x start -s\nparam y start s\nminimize 1e4 * (y - x^2)^2 + (1 - x)^2"
    options = "--method", "powell", saved("s", [1.2, 3])
    assert_status(fit(modelc, model, *options, "--patience", 1), "max_iterations")
    results = fit(modelc, model, *options)
    assert_status(results)
    assert_allclose(stacked(results, "xy"), 1, rtol=1e-5)


@pytest.mark.parametrize("reset", ["extrapolated", "identity"])
def test_least_absolute_deviations_are_optimal_where_ok(modelc, reset):
    model = "data X[n, p]\ndata y[n]\nparam beta[p]\n"
    model += "minimize sum(i: abs(y[i] - sum(j: X[i, j] * beta[j])))"
    design = np.c_[np.ones(25), np.linspace(0, 4, 25), noise(25)]
    y = design @ [1, 2, 3] + noise(40, 25, seed=1) ** 3
    results = fit(modelc, model, "--reset", reset, X=design, y=y)
    # The dual linear program.
    least = [-optimize.linprog(-r, A_eq=design.T, b_eq=np.zeros(3), bounds=(-1, 1)).fun for r in y]
    is_ok = results["status"] == "ok"
    assert is_ok.mean() >= 0.9
    assert_allclose(results["objective"][is_ok], np.array(least)[is_ok], rtol=1e-5)
    assert_allclose(results["objective"], abs(y - results["beta"] @ design.T).sum(axis=1))


def test_minimax_fit_within_bounds(modelc):
    model = "data y[n]\nparam centre < 4\nminimize max(i: abs(y[i] - centre))"
    results = fit(modelc, model, y=[[-3, 1, 8.0], [3, 9, 4]])
    assert_status(results, ["ok", "at_bound"])
    assert_allclose(stacked(results, ["centre", "objective"]), [[2.5, 5.5], [4, 5]], rtol=1e-6)


def test_broken_stick(modelc):
    model = """
        data x[n]
        data y[n]
        param knot start mean(x)
        param level
        param slope
        param sigma > 0
        y[i] ~ normal(level + slope * max(x[i] - knot, 0), sigma)
    """

    def stick(knot, level, slope):
        return level + slope * np.maximum(TIMES - knot, 0)

    y = stick(3, 1, 2) + 0.1 * noise(50, 37)
    results = fit(modelc, model, x=TIMES, y=y)
    assert np.mean(results["status"] == "ok") >= 0.9
    least = [least_squares(lambda p, r=row: stick(*p) - r, [3, 1, 2])[2] for row in y]
    assert_allclose(results["sigma"], least, rtol=1e-2)


@pytest.mark.parametrize("method", ["lm", "powell"])
def test_maximum_of_a_function_that_is_no_sum_of_squares(modelc, method):
    model = """
        data w[3]
        param p[3] > 0
        maximize 7 + sum(k: w[k] * log(p[k]) - p[k])
        output total = sum(p)
    """
    w = np.array([[1, 2, 3], [1e-3, 1, 1e3]])
    results = fit(modelc, model, "--method", method, w=w)
    assert_status(results)
    assert_allclose(results["p"], w, rtol=1e-4)
    assert_allclose(results["objective"], 7 + np.sum(w * np.log(w) - w, axis=1), rtol=1e-10)
    assert set(results) == {"p", "total", "objective", "status", "iterations"}


def test_squares_with_weights_and_constants(modelc):
    model = """
        data Y[n, m]
        data w[n]
        param a[m]
        maximize 3 - sum(i: w[i] * sum(j: (Y[i, j] - a[j])^2 where j <= i)) / 2 - 0.1 * a[0]^2
    """
    values, w = noise(3, 6, 3), np.array([np.arange(1.0, 7), [1, 1, 1, 5, 5, -2], -np.ones(6)])
    results = fit(modelc, model, Y=values, w=w)
    assert results["status"].tolist()[:2] == ["ok", "ok"]
    assert results["status"][2] != "ok"  # It has no maximum.
    weights = w[:, :, None] * np.tri(6, 3)
    best = (weights * values).sum(axis=1) / (weights.sum(axis=1) + [0.2, 0, 0])
    assert_allclose(results["a"][:2], best[:2], atol=1e-6)
    losses = (weights * (values - best[:, None]) ** 2).sum(axis=(1, 2)) / 2
    assert_allclose(results["objective"][:2], (3 - losses - 0.1 * best[:, 0] ** 2)[:2])


@pytest.mark.parametrize("method", ["lm", "powell"])
def test_objective_without_a_minimum_is_not_ok(modelc, method):
    model = "data k[3]\nparam a\nminimize k[0] * a + k[1] * exp(a) + k[2] * log(1 + a^2)"
    results = fit(
        modelc, model, "--method", method, k=[[-2, 1, 0], [1, 0, 0], [0, 1, 0], [0, 0, -1]]
    )
    assert results["a"][0] == pytest.approx(np.log(2))
    assert [status == "ok" for status in results["status"]] == [True, False, False, False]


@pytest.mark.thinned
@pytest.mark.parametrize(
    ("count", "observations", "precision", "team"),
    [(30, 5000, "double", []), (30, 200, "single", ["--team", 4]), (100, 400, "double", [])],
)
def test_many_parameters(modelc, count, observations, precision, team):
    design = noise(observations, count)
    y = (design @ np.arange(count) / count + noise(2, observations, seed=1)).astype(
        TYPES[precision]
    )
    results = fit(modelc, REGRESSION, "--covariance", *team, X=design, y=y)
    assert_status(results)
    reference = regression(design, y[1].astype(float))
    within = 1e-2 if precision == "single" else 1e-5
    assert_estimates(results["beta"][1], results["beta_se"][1], reference, within)
    found = results["covariance"][1, :count, :count]
    assert_allclose(found, reference[1], atol=within * reference[1].max())


@pytest.mark.parametrize("errors", ["information", "hessian"])
def test_a_parameter_for_each_group(modelc, errors):
    model = """
        data group[n] : int
        data y[n]
        param log_rate[groups]
        y[i] ~ poisson(exp(log_rate[group[i]]))
    """
    group = np.tile(np.arange(120) % 24, (2, 1))
    group[1, 7] = 24
    y = np.random.default_rng(0).poisson(9, (2, 120)).astype(float)
    results = fit(modelc, model, "groups=24", "--errors", errors, group=group, y=y)
    assert_status(results, ["ok", "bad_data"])
    totals = np.bincount(group[0], y[0])
    reference = np.log(totals / 5), np.diag(1 / totals)
    assert_estimates(results["log_rate"][0], results["log_rate_se"][0], reference)


def test_mixture_written_by_hand(modelc):
    model = """
        data y[n]
        param mu[k in 2] start [min(y), max(y)][k]
        param share in (0, 1)
        let weight = [share, 1 - share]
        target += logsumexp(k: log(weight[k]) + log_density(normal(mu[k], 1), y[i]))
    """
    y = noise(2, 90) + 4 * (np.arange(90) >= 30)
    results = fit(modelc, model, y=y)

    def cost(p):
        return -special.logsumexp(-((y[0, :, None] - p[:2]) ** 2) / 2, 1, [p[2], 1 - p[2]]).sum()

    best = optimize.minimize(cost, [0, 4, 0.3], method="Nelder-Mead", tol=1e-10).x
    assert_status(results)
    assert_allclose([*results["mu"][0], results["share"][0]], best, atol=1e-5)
