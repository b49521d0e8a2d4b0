"""`require` in fits."""

import numpy as np
import pytest
from model_support import LONG, TYPES, assert_status, fit, noise, regression, saved, stacked
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize

OTHERS = ["powell", "nelder-mead", "subplex", "lbfgs"]
ONLY_LM_IN_CI = ["lm", *(pytest.param(method, marks=LONG) for method in OTHERS)]
PLANE = """
    data X[n, 3]
    data y[n]
    data most
    data least
    param a
    param b
    param c
    require a + b <= most
    require a + b >= least
    y[i] ~ normal(a * X[i, 0] + b * X[i, 1] + c * X[i, 2], 0.5)
    output total = a + b
"""


@pytest.mark.thinned
@pytest.mark.parametrize(
    ("method", "precision"),
    [
        ("lm", "single"),
        ("lm", "double"),
        ("nelder-mead", "double"),
        *(pytest.param(method, "double", marks=LONG) for method in ("powell", "subplex", "lbfgs")),
    ],
)
def test_regression_under_a_limit_on_a_sum(modelc, method, precision):
    design = noise(20, 3) + 1
    y = (design @ [1, 2, 3] + 0.5 * noise(20, seed=1)).astype(TYPES[precision])
    # Slack, active, active from far outside, an equality, active at zero, and impossible.
    most, least = np.array([[9, 2, 2, 1, 0, 1], [-9, -9, -np.inf, 1, -9, 2.0]], y.dtype)
    start = saved("a", np.array([0, 0, 1e4, 0, 0, 0], y.dtype))
    options = "--method", method, "--start", start, "--precision", precision
    results = fit(modelc, PLANE, *options, X=design, y=y, most=most, least=least)
    assert_status(results, ["ok", *["at_bound"] * 4, "bad_start"])
    close = 1e-3 if precision == "single" else 1e-6
    found, errors = stacked(results, "abc"), stacked(results, "abc", "_se")
    assert_allclose(found[0], regression(design, y)[0], atol=close)
    assert_allclose(errors[0], 0.5 * np.sqrt(np.diag(np.linalg.inv(design.T @ design))), rtol=close)
    reduced = np.c_[design[:, 0] - design[:, 1], design[:, 2]]
    for k in range(1, 5):
        (a, c), _, _ = regression(reduced, y - most[k] * design[:, 1])
        assert_allclose(found[k], [a, most[k] - a, c], atol=close)
        loglik = -2 * np.sum((y - design @ found[k]) ** 2) - 20 * np.log(0.5 * np.sqrt(2 * np.pi))
        assert_allclose(results["loglik"][k], loglik, rtol=close)
    assert_allclose(results["total"][1:5], most[1:5], atol=100 * np.finfo(y.dtype).eps)
    assert (results["total"] <= most)[[1, 2, 4]].all()
    assert np.isnan([*errors[1:, :2].T, results["total_se"][1:]]).all()
    along = 0.5 * np.sqrt(np.linalg.inv(reduced.T @ reduced)[1, 1])
    assert_allclose(errors[1:5, 2], along, rtol=10 * close)
    assert np.isnan(found[5]).all()


@pytest.mark.parametrize("method", ONLY_LM_IN_CI)
def test_objectives_that_only_a_constraint_bounds(modelc, method):
    model = """
        data radius
        data size
        data cube
        param x
        param y > -0.9 * radius
        require x^2 + y^2 <= radius^2
        minimize size * (x + (1 - cube) * y + cube * (x^3 / radius^2 + y^2))
    """
    radius, size, cube = np.array([[1, 1e-4, 1e5, 2, 1], [1, 1e8, 1e-6, 1, 1], [0, 0, 0, 0, 1.0]])
    starts = "--start", saved("x", [0, 1e-4, 1, 300, -2.0]), "--start", "y=0"
    results = fit(modelc, model, "--method", method, *starts, radius=radius, size=size, cube=cube)
    assert_status(results, "at_bound")
    expected = [[-np.sqrt(0.5)] * 2] * 4 + [[-1, 0]]
    assert_allclose(stacked(results, "xy") / radius[:, None], expected, atol=1e-6)
    assert (results["x"] ** 2 + results["y"] ** 2 <= radius**2).all()


@pytest.mark.parametrize("method", ["lm", pytest.param("lbfgs", marks=LONG)])
def test_isotonic_regression(modelc, method):
    model = """
        data y[n]
        param mu[n] > 0
        require mu[i] <= mu[i + 1] where i < n - 1
        y[i] ~ normal(mu[i], 1)
    """
    y = np.linspace(-1, 6, 24) + noise(20, 24)
    results = fit(modelc, model, "--method", method, y=y)
    best = np.maximum([optimize.isotonic_regression(row).x for row in y], 0)
    assert_status(results, "at_bound")
    assert_allclose(results["mu"], best, atol=1e-6)
    assert (np.diff(results["mu"]) >= 0).all()
    is_tied = np.diff(best, prepend=0) == 0
    is_tied[:, :-1] |= is_tied[:, 1:]
    assert_array_equal(np.isnan(results["mu_se"]), is_tied)
    assert_allclose(results["mu_se"][~is_tied], 1)


def test_lasso_has_a_kinked_constraint(modelc):
    model = """
        data y[n]
        param beta[n]
        require sum(j: abs(beta[j])) <= 2
        y[i] ~ normal(beta[i], 1)
    """
    y = 2 * noise(20, 4)
    results = fit(modelc, model, y=y)
    cuts = np.max((np.cumsum(-np.sort(-abs(y)), axis=1) - 2) / np.arange(1, 5), axis=1).clip(0)
    assert_status(results, np.where(cuts > 0, "at_bound", "ok"))
    assert_allclose(results["beta"], np.sign(y) * (abs(y) - cuts[:, None]).clip(0), atol=1e-4)
    assert (abs(results["beta"]).sum(axis=1) <= 2).all()


def test_the_best_start_is_a_feasible_one(modelc):
    model = """
        data at
        param x start 0.5
        starts 8
        require x^2 >= 4
        minimize (x - at)^2
    """
    results = fit(modelc, model, at=[-0.5, 0.5, -3])
    assert_status(results, ["at_bound", "at_bound", "ok"])
    assert_allclose(results["x"], [-2, 2, -3], rtol=1e-12)
    assert_allclose(results["objective"], [2.25, 2.25, 0], atol=1e-12)


@LONG
def test_problem_71_of_hock_and_schittkowski(modelc):
    model = """
        param x[4] in (1, 5) start 2
        require prod(x) >= 25
        require sum(j: x[j]^2) <= 40 and sum(j: x[j]^2) >= 40
        minimize x[0] * x[3] * (x[0] + x[1] + x[2]) + x[2]
    """
    results = fit(modelc, model)
    assert_status(results, "at_bound")
    assert_allclose(results["x"], [1, 4.7429996, 3.8211500, 1.3794083], rtol=1e-7)


def test_line_above_groups_of_different_lengths(modelc):
    model = """
        data x[n]
        data y[n]
        param a
        param b
        require a + b * x[i] >= y[i]
        y[i] ~ normal(a + b * x[i], 1)
    """
    groups = [2 * np.arange(count) + noise(count, seed=count) for count in (5, 6, 9)]
    rows = "".join(f"{g},{x},{v}\n" for g, y in enumerate(groups) for x, v in enumerate(y))
    table = modelc.write("lines.csv", "group,x,y\n" + rows)
    results = modelc.fit(modelc.write("line.model", model), table, "--by", "group")
    for row, y in zip(results, groups, strict=True):

        def gaps(p, y=y):
            return p[0] + p[1] * np.arange(len(y)) - y

        above = {"type": "ineq", "fun": gaps}
        best = optimize.minimize(lambda p: gaps(p) @ gaps(p), [0, 0], constraints=above, tol=1e-13)
        assert row["status"] == "at_bound"
        assert_allclose([float(row["a"]), float(row["b"])], best.x, atol=1e-5)
