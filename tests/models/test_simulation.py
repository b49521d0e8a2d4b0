"""What `simulate` draws. Its refusals are among the transcripts of tests/errors."""

import numpy as np
from model_support import assert_drawn_from, assert_mean, assert_status, fit, simulate
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

NORMAL, UNIFORM = stats.norm(), stats.uniform()


def test_priors_within_their_bounds(modelc):
    model = """
        data cap
        param plain ~ gamma(2, 4)
        param tail[k in 30] > 1 + k / 30 ~ normal(0, 1)
        param capped in (-1, cap) ~ normal(0, 1)
        param flat[2] in (2, 5)
        param count : int > 2 < 7 ~ poisson(3)
        param later[2]
        later[j] ~ exponential(j + 1)

        param low ~ normal(0, 1)
        param high > low ~ normal(0, 1)
        param top ~ uniform(0, 1)
        param under ~ uniform(0, top)
        param chance ~ uniform(0, 1)
        param hit : int >= 1 ~ bernoulli(chance)
        param angle ~ normal(0.5, 1)
        wrap angle = mod(angle + 1, 3) - 1
    """
    cap = np.linspace(0, 2, 20000)
    results = simulate(modelc, model, "--precision", "single", cap=cap)
    assert_status(results)
    counts = np.arange(3, 7), stats.poisson(3).pmf(np.arange(3, 7))
    expected = {
        "plain": stats.gamma(2, scale=0.25),
        "flat": stats.uniform(2, 3),
        "count": stats.rv_discrete(values=(counts[0], counts[1] / counts[1].sum())),
        "top": UNIFORM,
        # Bounds cut the joint prior, so they also change the parameters that they read.
        "low": stats.skewnorm(-1),
        "high": stats.skewnorm(1),
        "chance": stats.beta(2, 1),
        # So does a wrap: a sampler sees the prior at canonical values alone.
        "angle": stats.truncnorm(-1.5, 1.5, loc=0.5),
    }
    for name, distribution in expected.items():
        assert_drawn_from(results[name], distribution, name)
    assert_drawn_from(stats.truncnorm.cdf(results["tail"], 1 + np.arange(30) / 30, 99), UNIFORM)
    assert_drawn_from(stats.truncnorm.cdf(results["capped"], -1, cap), UNIFORM)
    assert_drawn_from(results["later"] * [1, 2], stats.expon())
    assert_drawn_from(results["under"] / results["top"], UNIFORM)
    assert (results["high"] >= results["low"]).all()


def test_a_hierarchy_and_its_data(modelc):
    model = """
        data group[n] : int
        data y[n]
        data size[n]
        data seen[n] : int
        data kept[n] : int
        data pixel[2, 3]
        param mu ~ normal(0, 5)
        param tau > 0 ~ cauchy(0, 1)
        param effect[3] ~ normal(mu, tau)
        param sigma > 0
        kept[i] ~ binomial(seen[i], 0.25)
        y[i] ~ normal(effect[group[i]], sigma)
        log(size[i]) ~ normal(y[i] / (1 + abs(y[i])), 2)
        seen[i] ~ poisson(12)
        max(pixel[r, c], 0) ~ poisson(1 + 3 * r + c)
        output residual[i] = (y[i] - effect[group[i]]) / sigma
        output heads = sum(k in seen[0]: draw(bernoulli(0.5)))
    """
    group, sigma = np.array([0, 2, 2, 1, 0]), np.linspace(1, 3, 20000)
    np.save("sigma.npy", sigma)
    results = simulate(modelc, model, "--fix", "sigma=sigma.npy", "--team", 4, group=group)
    assert_status(results)
    mu, tau, y = results["mu"][:, None], results["tau"][:, None], results["y"]
    assert_drawn_from(mu, stats.norm(0, 5))
    assert_drawn_from(tau, stats.halfcauchy())
    assert_drawn_from((results["effect"] - mu) / tau, NORMAL)
    residual = (y - results["effect"][:, group]) / sigma[:, None]
    assert_drawn_from(residual, NORMAL)
    assert_allclose(results["residual"], residual, atol=1e-9)
    assert_drawn_from((np.log(results["size"]) - y / (1 + abs(y))) / 2, NORMAL)
    assert_drawn_from(results["kept"], stats.poisson(3))
    assert_drawn_from(results["seen"] - results["kept"], stats.poisson(9))
    assert_drawn_from(results["heads"], stats.poisson(6))
    assert_mean(results["pixel"], [[1, 2, 3], [4, 5, 6]])


def test_what_is_not_drawn_is_missing(modelc):
    model = """
        data x[n]
        data y[n]
        data z[n]
        data lone[3]
        y[i] ~ normal(x[i], 0.01) where x[i] < 5
        y[i] ~ normal(-x[i], 0.01) where x[i] > 7 or x[i] == 4
        z[i] ~ normal(2 * y[i], 0.01 * x[i])
        lone[1] ~ normal(9, 0.01)
        output average = mean(y)
    """
    results = simulate(modelc, model, x=[[1, 6, 8], [1, np.nan, 2], [1, 2, -3], [1, 2, 4]])
    # The third has a negative scale, and the last an element that two statements describe.
    assert_status(results, ["ok", "ok", "bad_data", "bad_data"])
    y = np.array([[1, np.nan, -8], [1, np.nan, 2]])
    assert_allclose(results["y"][:2], y, atol=0.1)
    assert_allclose(results["z"][:2], 2 * y, atol=0.6)
    assert_allclose(results["lone"][0], [np.nan, 9, np.nan], atol=0.1)
    assert_allclose(results["average"][:2], np.nanmean(results["y"][:2], axis=1))


def test_bounds_that_cannot_be_met_end_with_a_status(modelc):
    model = """
        data far[2]
        param a > far[0] ~ normal(0, 1)
        param b > a + far[1] ~ normal(0, 1)
    """
    results = simulate(modelc, model, far=[[0, 0], [30, -99], [0, 30]])
    assert_status(results, ["ok", "bad_data", "bad_start"])
    assert_array_equal(np.isnan(results["a"]), [False, True, True])


def test_a_fit_leaves_random_outputs_out(modelc):
    model = """
        data y[n]
        param mean
        y[i] ~ normal(mean, 1)
        output next = draw(normal(mean, 1))
        output twice = 2 * mean
    """
    results = fit(modelc, model, y=[1.0, 2, 6])
    assert "next" not in results
    assert_allclose(results["twice"], 6)
