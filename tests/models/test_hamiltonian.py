"""NUTS and HMC against exact posteriors, and their diagnostics and options.

test_samplers.py runs them on bounds, whole numbers and wraps, beside the other samplers.
"""

import numpy as np
import pytest
from model_support import (
    IS_LONG,
    arguments,
    assert_mean,
    assert_shares,
    assert_status,
    noise,
    sample,
    simulate,
)
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

# PoCL takes 20 s to build a team's barriers.
TEAM = ("--team", 4) if IS_LONG else ()
REGRESSION = """
    data X[n, p]
    data y[n]
    param beta[p]
    param sigma > 0
    jacobian += -log(sigma)
    y[i] ~ normal(sum(j: X[i, j] * beta[j]), sigma)
"""
GROUPS = """
    data group[n] : int
    data y[n]
    data groups : int
    param mu ~ normal(0, 100)
    param a[groups] ~ normal(mu, 2)
    y[i] ~ normal(a[group[i]], 1)
"""
STANDARD = """
    data sd[p]
    data copy
    param x[k in p] ~ normal(0, sd[k]) step sd[k]
"""


def assert_uniform(places, what=""):
    """The last axis is a chain, and the others are independent."""
    places = places.reshape(-1, places.shape[-1])
    assert_mean(places.mean(axis=1), 1 / 2, what)
    assert_mean(((places - 0.5) ** 2).mean(axis=1), 1 / 12, what)


@pytest.mark.thinned
@pytest.mark.parametrize(("method", "columns"), [("nuts", 3), ("hmc", 3), ("nuts", 19)])
def test_correlated_regressions_at_any_scale(modelc, method, columns):
    n = 45
    design = (noise(n, columns) + 30) * np.geomspace(1e-3, 1e3, columns)
    y = noise(6, n, seed=1) * np.geomspace(1e-6, 1e6, 6)[:, None]
    results = sample(modelc, REGRESSION, "--method", method, X=design, y=y)
    assert_status(results)
    inverse, freedom = np.linalg.pinv(design), n - columns
    centre = y @ inverse.T
    squares = ((y - centre @ design.T) ** 2).sum(axis=1)[:, None, None]
    draws = results["draws"]
    errors = np.sqrt(squares[..., None] / freedom * (inverse**2).sum(axis=1))
    places = stats.t(freedom).cdf((draws["beta"] - centre[:, None, None]) / errors)
    for column in 0, -1:
        assert_uniform(places[..., column], column)
    assert_uniform(stats.chi2(freedom).cdf(squares / draws["sigma"] ** 2))
    # With a diagonal mass matrix, these would take hundreds.
    assert (results["mean_steps"] < 40).all()


def group_posterior(group, y, groups):
    """The means and sds of mu, then of each a."""
    counts, sums = (np.bincount(group, w, groups) for w in (None, y))
    weights = counts / (1 + 4 * counts)
    variance = 1 / (weights.sum() + 1e-4)
    mu = variance * (sums / (1 + 4 * counts)).sum()
    given_mu = 1 / (counts + 1 / 4)
    sds = np.sqrt(np.r_[variance, given_mu + (given_mu / 4) ** 2 * variance])
    return np.r_[mu, given_mu * (sums + mu / 4)], sds


@pytest.mark.parametrize(
    ("groups", "n", "options"),
    [(2000, 3001, ()), (17, 201, ("--mass", "dense", *TEAM))],
    ids=str,
)
def test_parameters_picked_by_data(modelc, groups, n, options):
    group = np.random.default_rng(0).integers(0, groups, n)
    y = 50 + 2 * noise(groups)[group] + noise(n, seed=1)
    y[7] = np.nan
    given = f"groups={groups}", "--method", "nuts", "--warmup", 300, "--draws", 500, *options
    results = sample(modelc, GROUPS, *given, group=group, y=y)
    assert_status(results)
    means, sds = group_posterior(np.delete(group, 7), np.delete(y, 7), groups)
    assert_allclose((np.r_[results["mu_mean"], results["a_mean"]] - means) / sds, 0, atol=0.25)
    assert_allclose(np.r_[results["mu_sd"], results["a_sd"]], sds, rtol=0.2)


@pytest.mark.thinned
@pytest.mark.parametrize("method", ["nuts", "hmc"])
def test_calibration_on_a_hierarchy(modelc, method):
    """The truth's rank among the draws is uniform (Talts and others, 2018)."""
    model = """
        data x[n]
        data hits[n] : int
        param base ~ normal(0, 1)
        param spread ~ gamma(4, 5)
        param z[n] ~ normal(0, 1)
        param slope ~ normal(base, 0.5)
        hits[i] ~ binomial(12, inv_logit(base + slope * x[i] + spread * z[i]))
    """
    x = np.linspace(-1, 1, 5)
    truth = simulate(modelc, model, "--problems", 1000, x=x)
    options = "--method", method, "--chains", 1, "--warmup", 150, "--draws", 9, "--thin", 8
    draws = sample(modelc, model, *options, x=x, hits=truth["hits"])["draws"]
    for name in "base", "spread", "slope":
        ranks = (draws[name][:, 0] < truth[name][:, None]).sum(axis=1)
        assert_shares(np.bincount(ranks, minlength=10), np.ones(10), name)


def test_a_funnel_is_flagged_for_its_divergences(modelc):
    model = """
        data y[J]
        param mu ~ normal(0, 5)
        param tau > 0 ~ cauchy(0, 5)
        param theta[J] ~ normal(mu, tau)
        y[j] ~ normal(theta[j], 20)
    """
    results = sample(modelc, model, "--draws", 4000, y=10 * noise(8, 8))
    assert_status(results, "not_mixed")
    draws = results["draws"]
    assert_array_equal(results["divergences"], draws["diverging"].sum(axis=(1, 2)))
    assert (results["divergences"] > 0.0025 * 16000).all()
    assert np.median(draws["tau"][draws["diverging"] == 1]) < np.median(draws["tau"]) / 2


def test_diagnostics_follow_their_definitions(modelc):
    given = {"sd": np.geomspace(0.01, 100, 6), "copy": np.zeros(8)}
    results = sample(modelc, STANDARD, "--method", "nuts", "--mass", "given", **given)
    draws, energy = results["draws"], results["draws"]["hamiltonian"]
    assert_status(results)
    assert_uniform(stats.gamma(6).cdf(energy))
    fractions = (np.diff(energy) ** 2).sum(axis=2) / energy.shape[2] / energy.var(axis=2)
    assert_allclose(results["bfmi"], fractions.min(axis=1))
    assert_allclose(results["mean_depth"], draws["tree_depth"].mean(axis=(1, 2)))
    assert_allclose(results["acceptance"], 0.85, atol=0.04)
    assert_array_equal([results["divergences"], results["max_depth_hits"]], 0)

    # The given mass makes every coordinate standard, so a short path turns through its length.
    options = "--mass", "given", "--warmup", 0, "--step-size", 0.01
    plain = sample(modelc, STANDARD, *options, "--path-length", 0.5, **given)
    assert_allclose(plain["step_size"], 0.01)
    assert_allclose(plain["mean_steps"], 50, rtol=0.03)
    z = plain["draws"]["x"] / given["sd"]
    memory = (z[:, :, 1:] * z[:, :, :-1]).mean() / (z**2).mean()
    assert_allclose(memory, (np.sin(0.75) - np.sin(0.25)) / 0.5, atol=0.01)

    shallow = sample(modelc, STANDARD, *options, "--max-depth", 3, **given)
    assert (shallow["max_depth_hits"] > 3800).all()
    assert shallow["draws"]["tree_depth"].max() == 3


def test_the_edge_of_the_support_is_no_divergence(modelc):
    model = """
        data copy
        param a ~ normal(0, 1)
        param b ~ normal(0, 1)
        param flat
        require a <= b
        require abs(flat - 5) <= 1
    """
    results = sample(modelc, model, "--method", "nuts", copy=np.zeros(8))
    assert_status(results)
    draws = results["draws"]
    assert_uniform(stats.norm.cdf(draws["b"]) ** 2)
    assert_uniform((draws["flat"] - 4) / 2)


MIXED = """
    data y[n]
    param level ~ normal(0, 1e7) start mean(y)
    param sigma > 0 ~ lognormal(0, 1)
    param count : int ~ poisson(3)
    param angle
    wrap angle = mod(angle, 2 * pi)
    target += 3 * cos(angle) + log(max(y) + 50 + cos(angle))
    y[i] ~ normal(level, sigma)
"""


def test_problems_are_independent_of_each_other_and_of_launches(modelc):
    y = noise(5, 20).astype(np.float32)
    y[1], y[2], y[3] = np.inf, y[2] - 80, y[3] + 2e6
    options = "--method", "nuts", "--warmup", 200, "--draws", 400
    whole = sample(modelc, MIXED, *options, y=y)
    assert_status(whole, ["ok", "bad_data", "bad_start", "ok", "ok"])
    assert np.isnan(whole["draws"]["level"][1:3]).all()
    # Only double precision can tell these draws apart.
    assert_allclose(whole["level_sd"][3], y[3].astype(float).std(ddof=1) / 20**0.5, rtol=0.2)
    pieces = sample(modelc, MIXED, *options, "--chunk", 2, "--launch-length", 7, y=y)
    for name, draws in whole["draws"].items():
        assert_array_equal(pieces["draws"][name], draws, name)
    single = sample(modelc, MIXED, *options, "--precision", "single", y=y)
    assert single["status"][3] == "not_mixed"


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("--method scam --mass dense", 2, "--mass applies only to --method nuts, hmc"),
        ("--method nuts --path-length 1", 2, "--path-length applies only to --method hmc"),
        ("--method metropolis --max-depth 3", 1, "are options of nuts and hmc"),
        ("--step-size 0", 2, "--step-size takes a positive number, not `0`"),
        ("--step-size 0,5", 2, "--step-size takes a positive number, not `0,5`"),
        ("--step-size inf", 1, "must be between 2e-38 and 3e38"),
        ("--target-acceptance 95", 1, "must be between 0 and 1"),
        ("--max-depth 21", 1, "depth can be at most 20"),
        ("--mass dense", 1, "a dense mass matrix can have at most 500 parameters"),
        ("--covariance", 1, "can have at most 500 parameters"),
        ("--method metropolis", 1, "takes at most 500 free parameters"),
        ("--waic", 1, "WAIC needs observations"),
    ],
)
def test_refusals(modelc, options, status, message):
    given = arguments("param x[501] ~ normal(0, 1)", {})
    assert message in modelc.refusal("sample", *given, *options.split(), status=status)


def test_chains_start_apart_unless_a_start_is_given(modelc):
    model = """
        param free ~ normal(0, 1)
        param shares[2] : simplex
        param given ~ normal(0, 1) start 3
    """
    options = "--warmup", 0, "--step-size", 1e-9, "--max-depth", 1, "--draws", 4, "--chains", 50
    draws = sample(modelc, model, *options)["draws"]
    assert draws["free"][:, 0].std() > 0.3
    assert draws["shares"][:, 0, 0].std() > 0.05
    assert_allclose(draws["given"], 3, atol=1e-6)


def test_a_narrow_prior_keeps_chains_from_far_aliases(modelc):
    model = """
        data t[n]
        data y[n]
        param period > 0 ~ lognormal(0, 0.005)
        y[i] ~ normal(sin(2 * pi * t[i] / period), 0.05)
    """
    t = np.random.default_rng(0).uniform(0, 8, (100, 30))
    y = np.sin(2 * np.pi * t) + 0.05 * noise(*t.shape)
    results = sample(modelc, model, "--method", "nuts", "--warmup", 200, "--draws", 200, t=t, y=y)
    assert_allclose(results["period_mean"], 1, atol=0.005)
