"""One problem on the whole device. MODELC_TEAM_GROUPS gives small problems such teams too."""

import re
from pathlib import Path

import numpy as np
import pytest
from model_support import (
    DECAY,
    LINE,
    LONG,
    assert_estimates,
    assert_fit,
    assert_status,
    fit,
    least_squares,
    noise,
    refusal,
    regression,
    sample,
)
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

KEEP_KERNEL = ("--save-kernel", "kernel.cl")
LOGISTIC = """
    data X[n, p]
    data y[n] : int
    param beta[p]
    y[i] ~ bernoulli_logit(sum(j: X[i, j] * beta[j]))
"""


@pytest.fixture
def groups(monkeypatch):
    """Three for each team, and on a CPU more threads than it may have cores."""
    monkeypatch.setenv("MODELC_TEAM_GROUPS", "3")
    monkeypatch.setenv("POCL_MAX_PTHREAD_COUNT", "6")


def groups_in_team():
    settings = dict(re.findall(r"#define (TEAM|GROUP) (\d+)", Path("kernel.cl").read_text()))
    return int(settings["TEAM"]) // int(settings["GROUP"])


def decay_data(n, seed=0):
    t = np.linspace(0, 8, n)
    return t, 1 + 3 * np.exp(-0.7 * t) + 0.1 * noise(n, seed=seed)


def decay_reference(t, y):
    t, y = t[~np.isnan(y)], y[~np.isnan(y)]
    return least_squares(lambda x: x[2] + x[0] * np.exp(-x[1] * t) - y, [3, 0.7, 1])


def logistic_data(n, p):
    design = noise(n, p).astype(np.float32)
    chances = special.expit(design @ np.linspace(-0.5, 0.5, p))
    return design, (np.random.default_rng(1).random(n) < chances).astype(np.int8)


def logistic_reference(design, y):
    beta, design = np.zeros(design.shape[1]), design.astype(float)
    for _ in range(8):
        chances = special.expit(design @ beta)
        covariance = np.linalg.inv(design.T * (chances * (1 - chances)) @ design)
        beta = beta + covariance @ design.T @ (y - chances)
    return beta, covariance


@pytest.mark.parametrize("method", ["lm", "powell", pytest.param("nelder-mead", marks=LONG)])
def test_groups_share_out_each_problem_of_a_batch(modelc, groups, method):
    t = decay_data(1237)[0]
    y = np.stack([decay_data(1237, seed)[1] for seed in range(3)])
    y[1, ::7] = np.nan
    results = fit(modelc, DECAY, "--method", method, *KEEP_KERNEL, t=t, y=y)
    assert groups_in_team() == 3
    assert_status(results)
    assert_array_equal(results["n_obs"], (~np.isnan(y)).sum(axis=1))
    for k in range(3):
        assert_fit(results, ["height", "rate", "base"], decay_reference(t, y[k]), k, within=3e-3)
    again = fit(modelc, DECAY, "--method", method, t=t, y=y)
    assert_array_equal(again["rate"], results["rate"])


@pytest.mark.parametrize(
    ("p", "options"),
    [
        (25, ("--method", "lm")),
        (25, ("--method", "lbfgs")),
        pytest.param(18, ("--team", 32), marks=LONG),
        pytest.param(70, (), marks=LONG),
    ],
)
def test_groups_add_up_rows_and_gradients(modelc, groups, p, options):
    """With --team, a CPU's groups have as many members as a GPU's, and pass their rows in tiles."""
    design, y = logistic_data(5003, p)
    reference = logistic_reference(design[1:], y[1:])
    design[0, 3] = np.nan
    results = fit(modelc, LOGISTIC, *options, "--precision", "double", X=design, y=y)
    assert_status(results)
    assert_estimates(results["beta"], results["beta_se"], reference, 1e-3)


@LONG
def test_groups_share_out_a_sum_that_is_swept_in_reverse(modelc, groups):
    text = """
        data X[n, p]
        data y[n]
        param beta[p]
        let line[i] = sum(j: X[i, j] * beta[j])
        let centre = mean(line)
        y[i] ~ normal(line[i] - centre, 1)
    """
    design, y = noise(5003, 20) + 1, noise(5003, seed=1)
    results = fit(modelc, text, "--method", "lbfgs", "--only", "beta", X=design, y=y)
    assert_status(results)
    assert_allclose(results["beta"], regression(design - design.mean(axis=0), y)[0], atol=1e-6)


def test_groups_sum_in_extended_precision(modelc, groups):
    text = """
        data x[n]
        data y[n]
        param a
        param b
        param c
        param sigma > 0
        y[i] ~ normal(a + b * x[i] + c * x[i] * x[i], sigma)
    """
    x = np.linspace(-1, 1, 2001)
    y = 1 + x + x * x + 0.1 * noise(len(x))
    results = fit(modelc, text, x=x + 3000, y=y)
    assert_status(results)
    estimates, covariance, _ = regression(np.vander(x, 3), y)
    assert_allclose(results["c"], estimates[0], rtol=1e-5)
    assert_allclose(results["c_se"], np.sqrt(covariance[0, 0]), rtol=1e-5)


@pytest.mark.parametrize(
    "method", ["nuts", "gibbs", pytest.param("adaptive-metropolis", marks=LONG)]
)
def test_groups_share_out_each_chain(modelc, groups, method):
    x = np.linspace(-1, 1, 3001)
    y = 1 + 2 * x + noise(len(x))
    options = ("--method", method, "--chains", 2, "--draws", 2000, "--waic", *KEEP_KERNEL)
    results = sample(modelc, LINE, *options, x=x, y=y)
    assert groups_in_team() == 3
    assert_status(results)
    estimates, covariance, _ = regression(np.c_[np.ones_like(x), x], y)
    draws = np.stack([results["draws"][name].ravel() for name in "ab"], axis=-1)
    assert_estimates(draws.mean(axis=0), draws.std(axis=0), (estimates, covariance), within=0.25)
    assert_allclose(results["p_waic"], 3, atol=0.6)


@LONG
def test_groups_share_a_dense_mass(modelc, groups):
    design, y = logistic_data(5003, 35)
    options = (
        "--method",
        "nuts",
        "--mass",
        "dense",
        "--chains",
        2,
        "--warmup",
        400,
        "--draws",
        400,
    )
    results = sample(modelc, LOGISTIC, *options, X=design, y=y)
    assert_status(results)
    assert_estimates(results["beta_mean"], results["beta_sd"], logistic_reference(design, y), 0.4)


@pytest.mark.sanitized
def test_groups_that_cannot_meet_give_way_to_one(modelc, monkeypatch):
    monkeypatch.setenv("MODELC_TEAM_GROUPS", "1024")
    monkeypatch.setenv("POCL_MAX_PTHREAD_COUNT", "1")
    t, y = decay_data(1237)
    results = fit(modelc, DECAY, t=t, y=y)
    assert_status(results)
    assert_fit(results, ["height", "rate", "base"], decay_reference(t, y))


GROUPED = """
    data group[n] : level(groups)
    data X[n, p]
    data y[n]
    param alpha[groups]
    param beta[p]
    param sigma > 0
    y[i] ~ normal(alpha[group[i]] + sum(j: X[i, j] * beta[j]), sigma)
"""


def grouped_data(n, groups):
    rng = np.random.default_rng(2)
    group, design = rng.integers(groups, size=n), noise(n, 3)
    return {"group": group, "X": design, "y": group + design @ [1, 2, 3] + rng.standard_normal(n)}


@pytest.mark.sanitized
def test_large_inputs_go_to_the_kernel_with_their_labels_and_gaps(modelc):
    data = grouped_data(300_007, 7)
    data["X"][-1, 2] = data["y"][1000] = np.nan
    results = fit(modelc, GROUPED, *KEEP_KERNEL, **data)
    assert "problem->input.x" in Path("kernel.cl").read_text()
    assert_status(results)
    assert results["n_obs"] == 300_005
    design = np.c_[np.eye(7)[data["group"]], data["X"]]
    used = np.isfinite(design.sum(axis=1) + data["y"])
    assert_estimates(
        np.r_[results["alpha"], results["beta"]],
        np.r_[results["alpha_se"], results["beta_se"]],
        regression(design[used], data["y"][used]),
    )


def test_large_bad_data_are_refused_as_small_ones_are(modelc):
    text = "data y[n] : int\nparam rate > 0\ny[i] ~ poisson(rate)"
    y = np.ones(100_000)
    y[70_001] = 0.5
    assert "must hold whole numbers (at element 70001," in refusal(modelc, text, y=y)


def test_single_precision_sums_and_counts_past_a_float(modelc):
    n = 2**25 + 3
    y = np.resize(np.float32([1, 2, 4.1]), n)
    y[[5, -1]] = np.nan
    text = "data y[n]\nparam mean\nparam sigma > 0\ny[i] ~ normal(mean, sigma)"
    results = fit(modelc, text, "--precision", "single", y=y)
    assert_status(results)
    assert results["n_obs"] == n - 2
    mean, sd = np.nanmean(y, dtype=float), np.nanstd(y, dtype=float)
    assert_allclose([results["mean"], results["sigma"]], [mean, sd], rtol=1e-5)
    assert_allclose(results["mean_se"], sd / np.sqrt(n), rtol=1e-4)


def test_a_long_sum_written_by_hand_is_shared_out(modelc, groups):
    text = """
        data group[n] : level(groups)
        data y[n]
        param level[groups]
        target += sum(i: y[i] * level[group[i]] - exp(level[group[i]]))
    """
    group = np.arange(5000) % 20
    y = np.random.default_rng(0).poisson(1 + group)
    results = fit(modelc, text, "--precision", "double", group=group, y=y)
    totals = np.bincount(group, y)
    reference = np.log(totals / 250), np.diag(1 / totals)
    assert_estimates(results["level"], results["level_se"], reference)


def test_groups_share_out_integers_positions_and_long_outputs(modelc, groups):
    text = """
        data k[n] : int
        data y[n]
        param mean
        y[i] ~ normal(mean, 1)
        output total = mod(sum(k), 1000003)
        output least = mod(min(k), 1000003)
        output most = mod(max(k), 1000003)
        output highest = argmax(y)
        output lowest = argmin(k)
        output moments[power in 3] = sum(i: y[i] ^ power)
        output left[i] = y[i] - mean
    """
    k = np.random.default_rng(0).integers(-(2**45), 2**45, size=70_001)
    y = noise(len(k))
    y[[30_000, 60_000]] = 9
    results = fit(modelc, text, k=k, y=y)
    wholes = [k.sum() % 1000003, k.min() % 1000003, k.max() % 1000003, 30_000, k.argmin()]
    assert [results[name] for name in ("total", "least", "most", "highest", "lowest")] == wholes
    assert_allclose(results["moments"], [len(y), y.sum(), y @ y])
    assert_allclose(results["left"], y - y.mean(), atol=1e-7)
    assert_allclose(results["left_se"], len(y) ** -0.5)
