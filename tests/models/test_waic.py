"""WAIC against its definition, computed from the saved draws."""

import numpy as np
import pytest
from model_support import IS_LONG, noise, sample
from numpy.testing import assert_allclose
from scipy import special, stats

TEAM = " --team 4" if IS_LONG else ""
MODEL = """
    data y[n]
    data count[m] : int
    param mu[2] : ordered ~ normal(0, 3)
    param share[2] : simplex
    param sigma > 0 ~ lognormal(0, 1)
    param angle
    wrap angle = mod(angle, 2 * pi)
    y[i] ~ normal(mu[mod(i, 2)], sigma) where i != 4
    count[j] ~ poisson(6 * share[1])
    target += 2 * cos(angle) + angle / 10
"""
CONJUGATE = "data y[n]\nparam mu ~ normal(0, 3)\ny[i] ~ normal(mu, 2)"


def assert_waic(results, problem, log_densities, rtol):
    """The last axis runs over the observations."""
    log_densities = log_densities.reshape(-1, log_densities.shape[-1]).astype(float)
    penalties = log_densities.var(axis=0, ddof=1)
    parts = special.logsumexp(log_densities, axis=0, b=1 / len(log_densities)) - penalties
    found = [results[name][problem] for name in ("elpd_waic", "elpd_waic_se", "p_waic")]
    expected = parts.sum(), np.sqrt(len(parts) * parts.var(ddof=1)), penalties.sum()
    assert_allclose(found, expected, rtol=rtol)


@pytest.mark.thinned
@pytest.mark.parametrize(
    ("options", "rtol"),
    [("--method nuts", 1e-9), ("--method scam --precision single" + TEAM, 1e-3)],
)
def test_over_several_kinds_of_observation(modelc, options, rtol):
    y, count = noise(3, 21) + np.arange(21) % 2, np.array([1, 4, 2])
    y[1, 9], y[2] = np.nan, np.inf
    results = sample(modelc, MODEL, "--waic", "--draws", 200, *options.split(), y=y, count=count)
    for problem in 0, 1:
        draws = {name: values[problem] for name, values in results["draws"].items()}
        used = np.flatnonzero(np.isfinite(y[problem]) & (np.arange(21) != 4))
        angle = draws["angle"][..., None]
        terms = [
            stats.norm.logpdf(
                y[problem, used], draws["mu"][..., used % 2], draws["sigma"][..., None]
            ),
            stats.poisson.logpmf(count, 6 * draws["share"][..., 1:]),
            2 * np.cos(angle) + angle / 10,
        ]
        assert_waic(results, problem, np.concatenate(terms, axis=-1), rtol)
    assert np.isnan(results["elpd_waic"][2])


def test_of_a_gibbs_sampler_with_many_draws(modelc):
    y = noise(2, 5)
    results = sample(modelc, CONJUGATE, "--waic", "--method", "gibbs", "--draws", 10000, y=y)
    every_second = results["draws"]["mu"][1, :, ::2, None]
    assert_waic(results, 1, stats.norm.logpdf(y[1], every_second, 2), 1e-9)
