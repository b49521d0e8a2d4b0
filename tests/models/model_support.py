"""Runs a model's text on arrays, and computes reference answers."""

import os
import textwrap
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, stats

STATUSES = "not_run ok at_bound unidentified max_iterations stalled not_mixed bad_start bad_data"
TYPES = {"single": np.float32, "double": np.float64}
# Any seed must do. Each statistical comparison fails by chance this often, and a test makes at most
# a few hundred.
SEED = int(os.environ.get("MODELC_TEST_SEED", "1"))
FALSE_ALARM = 2e-7
IS_LONG = bool(os.environ.get("MODELC_TEST_LONG"))
LONG = pytest.mark.skipif(not IS_LONG, reason="needs MODELC_TEST_LONG=1")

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


def read_folder(path):
    return {file.stem: np.load(file) for file in Path(path).glob("*.npy")}


def run(modelc, command, text, options, arrays):
    """The results by name, with statuses as words. Leading axes of the arrays are the batch."""
    given = arguments(text, arrays)
    done = modelc.run(command, *given, *options, "-o", f"{command}/", "--force", status=None)
    assert done.returncode in (0, 3), done.stderr
    results = read_folder(command)
    return results | {"status": np.array(STATUSES.split())[results["status"]]}


def fit(modelc, text, *options, **arrays):
    return run(modelc, "fit", text, options, arrays)


def simulate(modelc, text, *options, **arrays):
    return run(modelc, "simulate", text, ("--seed", SEED, *options), arrays)


def sample(modelc, text, *options, **arrays):
    """The draws are under "draws", with the batch's axes, then chain and draw."""
    options = ("--seed", SEED + 1, "--save-draws", "sample/draws/", *options)
    return run(modelc, "sample", text, options, arrays) | {"draws": read_folder("sample/draws")}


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
    left = y - design @ (inverse @ y)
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


def assert_shares(counts, chances, what=""):
    """Pearson's test. Cells that expect few are pooled with the likeliest one."""
    expected = np.sum(counts) * np.asarray(chances) / np.sum(chances)
    cells = np.where(expected < 20, np.argmax(expected), np.arange(len(expected)))
    counts, expected = (np.bincount(cells, v)[np.unique(cells)] for v in (counts, expected))
    assert len(counts) > 1, what
    assert stats.chisquare(counts, expected).pvalue > FALSE_ALARM, (what, counts, expected.round())


def assert_drawn_from(values, distribution, what="", limits=(-np.inf, np.inf)):
    """For independent values, in cells that get finer in the tails and end within `limits`."""
    values = np.ravel(values)
    low, high = distribution.support()
    assert ((values >= low) & (values <= high)).all(), what
    tail = np.geomspace(50 / len(values), 0.02, 5)
    edges = distribution.ppf(np.r_[tail, np.linspace(0.05, 0.95, 19), 1 - tail])
    edges = np.unique(np.clip(edges, *limits).astype(values.dtype))
    # A value stands for all that round to it.
    reach = edges.astype(float) + np.spacing(abs(edges)) / 2
    counts = np.bincount(np.searchsorted(edges, values), minlength=len(edges) + 1)
    assert_shares(counts, np.diff(np.r_[0, distribution.cdf(reach), 1]), what)


def assert_mean(values, expected, what=""):
    """Student's test, for values that are independent along the first axis, and roughly normal."""
    values = np.asarray(values, float)
    chances = stats.ttest_1samp(values - expected, 0).pvalue
    assert np.all(chances > FALSE_ALARM), (what, values.mean(axis=0), expected)
