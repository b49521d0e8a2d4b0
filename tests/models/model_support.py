"""Runs a model's text on arrays, and computes reference answers."""

import textwrap
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize

STATUSES = "not_run ok at_bound unidentified max_iterations stalled not_mixed bad_start bad_data"
TYPES = {"single": np.float32, "double": np.float64}

LINE = """
    data x[n]
    data y[n]
    param a
    param b
    param sigma > 0
    y[i] ~ normal(a + b * x[i], sigma)
"""
DECAY = """
    data t[n]
    data y[n]
    param height start max(y)
    param rate > 0 start 1 / mean(t)
    param base start min(y)
    param sigma > 0
    y[i] ~ normal(base + height * exp(-rate * t[i]), sigma)
    output half_life = log(2) / rate
"""
TIMES = np.linspace(0, 8, 37)


def decay(height, rate, base):
    return base + height * np.exp(-rate * TIMES)


def noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


def saved(name, values):
    """Saves an array, and returns the argument that binds it."""
    np.save(f"{name}.npy", np.asarray(values))
    return f"{name}={name}.npy"


def arguments(text, arrays):
    Path("test.model").write_text(textwrap.dedent(text).lstrip(), encoding="utf-8")
    return ["test.model", *(saved(name, values) for name, values in arrays.items())]


def fit(modelc, text, *options, **arrays):
    """The results by name, with statuses as words. Leading axes of the arrays are the batch."""
    given = arguments(text, arrays)
    done = modelc.run("fit", *given, *options, "-o", "results/", "--force", status=None)
    assert done.returncode in (0, 3), done.stderr
    results = {path.stem: np.load(path) for path in Path("results").glob("*.npy")}
    return results | {"status": np.array(STATUSES.split())[results["status"]]}


def refusal(modelc, text, *options, **arrays):
    return modelc.refusal("fit", *arguments(text, arrays), *options)


def stacked(results, names, suffix=""):
    """Scalar results side by side, on the last axis."""
    return np.stack([results[name + suffix] for name in names], axis=-1)


def assert_status(results, expected="ok"):
    found = results["status"]
    assert_array_equal(found, np.broadcast_to(expected, found.shape))


def jacobian(function, x, step=1e-4):
    """By differences of fourth order. The last axis runs over x."""
    x = np.asarray(x, float)
    columns = []
    for h in np.diag(step * np.maximum(abs(x), 0.1)):
        near, far = function(x + h) - function(x - h), function(x + 2 * h) - function(x - 2 * h)
        columns.append((8 * near - far) / (12 * h.sum()))
    return np.stack(columns, axis=-1)


def hessian(cost, x):
    return jacobian(lambda point: jacobian(cost, point, 1e-3), x, 1e-3)


def minimum(cost, start):
    """SciPy's optimum, sharpened by Newton's method."""
    x = optimize.minimize(cost, start, method="Nelder-Mead", options={"maxfev": 20000}).x
    for _ in range(4):
        x = x - np.linalg.solve(hessian(cost, x), jacobian(cost, x))
    return x


def least_squares(residuals, start):
    """The estimates, their covariance and the residuals' standard deviation, as R gives them."""
    x = optimize.least_squares(residuals, start, xtol=1e-15, ftol=1e-15, gtol=1e-15).x
    slopes, left = jacobian(residuals, x), residuals(x)
    variance = left @ left / (len(left) - len(x))
    return x, variance * np.linalg.inv(slopes.T @ slopes), np.sqrt(variance)


def regression(design, y):
    """The same for a linear model."""
    inverse = np.linalg.pinv(design)
    left = y - design @ inverse @ y
    variance = left @ left / (len(y) - design.shape[1])
    return inverse @ y, variance * inverse @ inverse.T, np.sqrt(variance)


def assert_estimates(estimates, errors, reference, within=1e-4):
    """Estimates within that many standard errors, and the errors within that share."""
    expected, deviations = reference[0], np.sqrt(np.diag(reference[1]))
    assert_allclose((np.ravel(estimates) - expected) / deviations, 0, atol=within)
    assert_allclose(np.ravel(errors), deviations, rtol=within)


def assert_fit(results, names, reference, problem=..., within=1e-4):
    estimates, errors = stacked(results, names), stacked(results, names, "_se")
    assert_estimates(estimates[problem], errors[problem], reference, within)
