"""Chains that are spread over the device, against posteriors that quadrature gives."""

import numpy as np
import pytest
from model_support import LONG, SEED, arguments, assert_status, noise, run, sample
from numpy.testing import assert_allclose
from scipy import stats

SHAPE = (27, 20)
FIELD = """
    data y[rows, cols]
    param reach in (0.3, 1.5)
    param z[rows, cols] ~ normal(0, 1)
    fn lag(i, n) = min(i, n - i)
    let base[i in rows, j in cols] = exp(-(lag(i, rows) + lag(j, cols)) / reach)
    output f = circulant_sqrt(base, z)
    output is_high[i, j] = f[i, j] > 0.5
    y[i, j] ~ normal(f[i, j], 1.5)
"""
EFFECTS = """
    data count[n]
    data group[n] : int
    data y[m]
    param mu ~ normal(0, 1)
    param effect[12] ~ gamma(4, 4)
    param x[m] ~ normal(0, 1)
    count[i] ~ poisson(effect[group[i]] * exp(mu))
    y[j] ~ normal(x[j], 0.5)
"""


def eigenvalues(reach):
    rows, cols = (np.minimum(np.arange(n), n - np.arange(n)) for n in SHAPE)
    return np.fft.fft2(np.exp(-(rows[:, None] + cols) / reach)).real


def field_data(seed=0):
    field = np.fft.ifft2(np.sqrt(eigenvalues(0.8)) * np.fft.fft2(noise(*SHAPE, seed=seed))).real
    return field + 1.5 * noise(*SHAPE, seed=seed + 100)


def field_posterior(y):
    """Given the reach, each wave of the field is normal and independent of the others."""
    reaches, waves = np.linspace(0.3, 1.5, 401)[1::2], np.fft.fft2(y)
    prior = np.stack([eigenvalues(reach) for reach in reaches])
    total = prior + 1.5**2
    log_weights = -(np.log(total) + np.abs(waves) ** 2 / y.size / total).sum(axis=(1, 2)) / 2
    weights = np.exp(log_weights - log_weights.max())
    means = np.fft.ifft2(prior / total * waves).real
    sds = np.sqrt((prior * 1.5**2 / total).mean(axis=(1, 2), keepdims=True))

    def average(values):
        return np.tensordot(weights / weights.sum(), values, 1)

    return {
        "reach_mean": average(reaches),
        "reach_sd": np.sqrt(average(reaches**2) - average(reaches) ** 2),
        "f_mean": average(means),
        "f_sd": np.sqrt(average(means**2 + sds**2) - average(means) ** 2),
        "is_high_mean": average(stats.norm.sf(0.5, means, sds)),
    }


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def assert_field(results, y):
    wanted = field_posterior(y)
    error = wanted["reach_sd"] / np.sqrt(results["reach_ess"])
    assert abs(results["reach_mean"] - wanted["reach_mean"]) < 5 * error
    assert abs(results["reach_sd"] - wanted["reach_sd"]) < 5 * error
    assert rms((results["f_mean"] - wanted["f_mean"]) / wanted["f_sd"]) < 0.04
    assert abs(np.mean(results["f_sd"] / wanted["f_sd"]) - 1) < 0.01
    assert rms(results["is_high_mean"] - wanted["is_high_mean"]) < 0.02


SHORT = ("--chains", 2, "--warmup", 250, "--draws", 600)


@pytest.mark.parametrize(
    ("options", "settings"),
    [
        (("--precision", "single"), {}),
        pytest.param(("--method", "hmc"), {}, marks=LONG),
        pytest.param(("--team", 4), {"MODELC_FLOW": "groups"}, marks=LONG),
        pytest.param((), {"MODELC_TEAM_GROUPS": "2", "POCL_MAX_PTHREAD_COUNT": "4"}, marks=LONG),
    ],
)
@pytest.mark.sanitized
def test_a_field_and_its_reach(modelc, monkeypatch, options, settings):
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    y = field_data()
    results = sample(modelc, FIELD, *SHORT, *options, y=y)
    assert_status(results)
    assert_field(results, y)
    draws = results["draws"]["f"].astype(float)
    assert_allclose(results["f_mean"], draws.mean(axis=(0, 1)), atol=1e-5)
    assert_allclose(results["f_sd"], draws.std(axis=(0, 1), ddof=1), rtol=1e-4)
    within, between = draws.var(axis=1, ddof=1).mean(axis=0), draws.mean(axis=1).var(axis=0, ddof=1)
    assert_allclose(results["f_rhat"], np.sqrt(599 / 600 + between / within), rtol=1e-4)
    reach, z = (results["draws"][name][1, -1] for name in ("reach", "z"))
    product = np.fft.ifft2(np.sqrt(eigenvalues(reach)) * np.fft.fft2(z)).real
    assert_allclose(draws[1, -1], product, atol=1e-4)
    likelihood = stats.norm.logpdf(y, draws, 1.5).sum(axis=(2, 3))
    assert_allclose(results["draws"]["log_likelihood"], likelihood, rtol=1e-5)


@LONG
def test_a_batch_of_fields_with_a_bad_one(modelc):
    y = np.stack([field_data(1), np.full(SHAPE, np.nan), field_data(2)])
    results = sample(modelc, FIELD, *SHORT, y=y)
    assert_status(results, ["ok", "bad_data", "ok"])
    assert np.isnan(results["f_mean"][1]).all()
    assert np.isnan(results["draws"]["f"][1]).all()
    for k in 0, 2:
        assert_field({name: each[k] for name, each in results.items() if name != "draws"}, y[k])


def effects_data(length):
    rng = np.random.default_rng(1)
    group = np.r_[np.arange(12), rng.integers(12, size=18)]
    count = rng.poisson(2 * rng.gamma(4, 1 / 4, 12)[group])
    return {"count": count, "group": group, "y": np.sqrt(1.25) * noise(length)}


@LONG
def test_gamma_effects_among_many_parameters(modelc):
    data = effects_data(5200)
    results = run(modelc, "sample", EFFECTS, (*SHORT[:-1], 1500, "--seed", SEED), data)
    assert_status(results)
    mu = np.linspace(-1, 2.5, 700)
    shape = 4 + np.bincount(data["group"], data["count"])
    rate = 4 + np.exp(mu)[:, None] * np.bincount(data["group"])
    log_weights = -(mu**2) / 2 + mu * data["count"].sum() - np.log(rate) @ shape
    weights = np.exp(log_weights - log_weights.max())
    for name, means, variances in ("mu", mu, 0), ("effect", shape / rate, shape / rate**2):
        mean = weights @ means / weights.sum()
        sd = np.sqrt(weights @ (means**2 + variances) / weights.sum() - mean**2)
        error = sd / np.sqrt(results[f"{name}_ess"])
        assert np.all(abs(results[f"{name}_mean"] - mean) < 5 * error)
        assert np.all(abs(results[f"{name}_sd"] - sd) < 6 * error)
    assert rms(results["x_mean"] - 0.8 * data["y"]) < 0.02
    assert abs(results["x_sd"].mean() / np.sqrt(0.2) - 1) < 0.005


@LONG
def test_single_precision_keeps_its_energy_over_a_million_parameters(modelc):
    """Such short steps hardly change the energy, where a float sum would round by 0.1."""
    text = "param x[1000000] ~ normal(0, 1) start 1.01\noutput spread = mean(i: x[i]^2)"
    options = "--method hmc --mass given --step-size 0.005 --path-length 0.1 --precision single"
    options += " --warmup 0 --draws 20 --chains 1 --only spread,acceptance --seed 1"
    assert run(modelc, "sample", text, options.split(), {})["acceptance"] > 0.995


@pytest.mark.parametrize(
    ("command", "extra", "options", "complaint"),
    [
        ("fit", "", (), "but not fitted"),
        ("sample", "", ("--method", "gibbs"), "no sampler but nuts and hmc"),
        ("sample", "", ("--waic",), "no WAIC"),
        ("sample", "param k : int ~ discrete_uniform(1, 3)", (), "a whole number"),
        (
            "sample",
            "let s[t in 100] = if t == 0 then 0 else s[t-1] + z[floor(t / 20), mod(t, 20)]\n"
            "target += -s[99]^2",
            (),
            "a recurrence",
        ),
    ],
)
def test_what_a_spread_model_cannot_do(modelc, command, extra, options, complaint):
    given = arguments(FIELD + extra, {"y": field_data()})
    assert complaint in modelc.refusal(command, *given, *options)


def test_a_start_without_a_root_is_refused(modelc):
    text = FIELD.replace("exp(-(lag(i, rows) + lag(j, cols)) / reach)", "lag(i, rows) < 3 * reach")
    assert "not positive definite" in modelc.refusal(
        "sample", *arguments(text, {"y": field_data()})
    )
