"""A CPU's vectors with a problem in each lane. MODELC_LANES gives small batches such lanes too."""

import os
import re
from pathlib import Path

import numpy as np
import pytest
from model_support import (
    assert_fit,
    assert_status,
    fit,
    jacobian,
    least_squares,
    minimum,
    noise,
    run,
    simulate,
)
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal, stats

pytestmark = pytest.mark.skipif(os.environ.get("MODELC_DEVICE") == "gpu", reason="only a CPU's")

COUNT = 21  # It fills no whole number of vectors.
KERNEL = ("--device", "cpu", "--save-kernel", "k.cl")
TIMES = np.linspace(0.5, 12, 13)
GROWTH = """
    data t[n]
    data y[n]
    param rate > 0 start 1
    param limit > 0 start max(y)
    fn slope(time, s) = [rate * s[0] * (1 - s[0] / limit)]
    let size = ode(slope, [5], 0, t)
"""
COUNTS = GROWTH + "y[i] ~ poisson(size[i, 0])"
RATES, LIMITS = np.geomspace(0.4, 2, COUNT), np.linspace(300, 100, COUNT)


def growth(rate, limit):
    rate, limit = np.asarray(rate)[..., None], np.asarray(limit)[..., None]
    return limit / (1 + (limit / 5 - 1) * np.exp(-rate * TIMES))


def went_abreast():
    return re.search(r"#define ABREAST (4|8|16)\n", Path("k.cl").read_text()) is not None


def given(**values):
    for name, array in values.items():
        np.save(f"{name}.npy", array)
    return [word for name in values for word in ("--fix", f"{name}={name}.npy")]


def assert_same(results, others, problems=slice(None)):
    for name, values in results.items():
        assert_array_equal(values[problems], others[name][problems], name)


@pytest.fixture(autouse=True)
def _forced(monkeypatch):
    monkeypatch.setenv("MODELC_LANES", "problems")


def test_an_ode_whatever_its_neighbours(modelc):
    y = np.random.default_rng(0).poisson(growth(RATES, LIMITS)).astype(float)
    y[3, 4] = np.nan

    def evaluate(rates, *options):
        options = (*given(rate=rates, limit=LIMITS), "--precision", "single", *KERNEL, *options)
        return run(modelc, "eval", COUNTS, options, {"t": TIMES, "y": y})

    results, expected = evaluate(RATES), growth(RATES, LIMITS)
    assert went_abreast()
    assert_status(results)
    assert_allclose(results["y_predicted"], expected, rtol=1e-5)
    assert_allclose(results["loglik"], np.nansum(stats.poisson.logpmf(y, expected), 1), rtol=1e-5)

    spoilt = RATES.copy()
    spoilt[[2, 9, 20]] = np.nan, 1e30, -1
    others = evaluate(spoilt, "--chunk", 5)
    assert_same(results, others, spoilt == RATES)
    assert list(others["status"][[2, 20]]) == ["bad_data"] * 2
    assert not np.isfinite(others["y_predicted"][[2, 9, 20]]).any()


def test_subscripts_and_loops_that_differ_by_problem(modelc):
    text = """
        data x[n]
        data order[n]: int
        data kept
        let level[t in n] = x[t] + (if t > 1 then kept * level[t - 2] else 0)
        output picked[i] = level[order[i]] + x[order[i]]
        output later[i] = order[i] + argmax(j: x[j])
        output head = sum(j in min(order[0], 99) + 1: x[j])
        output squares = sum(j: x[j]^2)
        output root = iterate(r = 1.0: (r + kept / r) / 2 until abs(r * r - kept) < 1e-6)
    """
    x, kept = noise(COUNT, 5000).astype(np.float32), np.linspace(0.1, 0.9, COUNT)
    order = np.random.default_rng(1).integers(5000, size=x.shape)
    arrays = {"x": x, "order": order, "kept": kept}
    results = run(modelc, "eval", text, ("--precision", "single", *KERNEL), arrays)
    assert went_abreast()
    level = [signal.lfilter([1], [1, 0, -k], row) for k, row in zip(kept, x, strict=True)]
    assert_allclose(results["picked"], np.take_along_axis(level + x, order, 1), atol=1e-5)
    assert_array_equal(results["later"], order + x.argmax(1)[:, None])
    assert_allclose(
        results["head"], x.cumsum(1, float)[range(COUNT), order[:, 0].clip(0, 99)], atol=1e-5
    )
    assert_allclose(results["squares"], (x.astype(float) ** 2).sum(1), rtol=3e-7)
    assert_allclose(results["root"], np.sqrt(kept), atol=1e-5)


def test_a_seed_draws_the_same_in_either_layout(modelc, monkeypatch):
    text = """
        data y[n]
        data counts[n]
        param low ~ normal(0, 1)
        param high > low ~ normal(1, 1)
        param spread[n] ~ normal(0, 1)
        param top > max(i in n: spread[mod(7 * i, n)]) ~ normal(2, 1)
        param means[n] ~ gamma(2, 0.2)
        y[i] ~ normal(low + high * means[n - 1 - i], 1)
        counts[i] ~ poisson(means[i])
        output picked = means[floor(min(counts[0], n - 1))]
    """
    options = ("n=19", "--problems", COUNT, "--precision", "double", *KERNEL)
    results = simulate(modelc, text, *options)
    assert went_abreast()
    assert_same(results, simulate(modelc, text, *options, "--chunk", 5))
    monkeypatch.setenv("MODELC_LANES", "observations")
    usual = simulate(modelc, text, *options)
    assert not went_abreast()
    assert_status(results)
    for name in ("low", "high", "spread", "top", "means", "y", "counts", "picked"):
        assert_allclose(results[name], usual[name], atol=1e-11, err_msg=name)


def test_fits_of_counts_whatever_their_neighbours(modelc):
    y = np.random.default_rng(0).poisson(growth(RATES, LIMITS)).astype(np.float32)
    results = fit(modelc, COUNTS, "--precision", "single", *KERNEL, t=TIMES, y=y)
    assert went_abreast()
    assert_status(results)
    for k in (0, 11, 20):
        x = minimum(
            lambda x, k=k: -stats.poisson.logpmf(y[k], growth(*x)).sum(), [RATES[k], LIMITS[k]]
        )
        slopes = jacobian(lambda x: growth(*x), x)
        covariance = np.linalg.inv(slopes.T / growth(*x) @ slopes)
        assert_fit(results, ["rate", "limit"], (x, covariance), k, within=1e-2)

    y[2], y[9, 3], y[12] = np.nan, -1, 1e30
    others = fit(modelc, COUNTS, "--precision", "single", *KERNEL, "--chunk", 5, t=TIMES, y=y)
    assert_same(results, others, ~np.isin(range(COUNT), [2, 9, 12]))
    assert list(others["status"][[2, 9]]) == ["bad_data"] * 2


def test_least_squares_of_a_large_batch_go_abreast_unasked(modelc, monkeypatch):
    monkeypatch.delenv("MODELC_LANES")
    text = GROWTH + "param sigma > 0\ny[i] ~ normal(size[i, 0], sigma)"
    y = np.tile(growth(RATES, LIMITS), (50, 1)) + noise(50 * COUNT, len(TIMES))
    results = fit(modelc, text, *KERNEL, t=TIMES, y=y)
    assert went_abreast()
    assert_status(results)
    for k in (0, 11, -1):
        reference = least_squares(lambda x, k=k: growth(*x) - y[k], [RATES[k], LIMITS[k]])
        assert_fit(results, ["rate", "limit"], reference, k)
        assert_allclose(results["sigma"][k], reference[2], rtol=1e-6)
