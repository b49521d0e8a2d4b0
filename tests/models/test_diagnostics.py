"""What a sampler reports of its draws, and when it does not trust them."""

import re
import shlex

import numpy as np
import pytest
from model_support import SEED, TYPES, arguments, assert_status, noise, sample
from numpy.testing import assert_allclose
from scipy import stats

MODEL = """
    data x[n]
    data y[n]
    param beta[2] ~ normal(0, 3)
    param sigma ~ gamma(2, 1)
    param nu : int ~ discrete_uniform(2, 5)
    jacobian += log(sigma)
    y[i] ~ student_t(nu, beta[0] + beta[1] * x[i], sigma)
    output rises = beta[1] > 0.5
    output constant = n
"""


# These follow Vehtari and others, "Rank-normalization, folding, and localization" (2021).
def halves(chains):
    length = chains.shape[1] // 2
    return np.r_[chains[:, :length], chains[:, -length:]]


def scores(chains):
    ranks = stats.rankdata(chains).reshape(chains.shape)
    return stats.norm.ppf((ranks - 3 / 8) / (chains.size + 1 / 4))


def variances(z):
    return z.var(axis=1, ddof=1).mean(), z.var(axis=1).mean() + z.mean(axis=1).var(ddof=1)


def rhat(chains):
    split = halves(chains)
    both = [variances(scores(v)) for v in (split, abs(split - np.median(split)))]
    return max(np.sqrt(pooled / within) for within, pooled in both if within)


def effective_size(chains):
    z = scores(halves(chains))
    within, pooled = variances(z)
    length = z.shape[1]
    products = [np.correlate(c, c, "full")[length - 1 :] for c in z - z.mean(axis=1)[:, None]]
    rho = 1 - (within - np.mean(products, axis=0) / length) / pooled
    rho[0] = 1
    pairs = rho[: (length - 1) // 2 * 2].reshape(-1, 2).sum(axis=1)
    count = np.argmax(np.r_[pairs[:-1], 0] <= 0)
    time = 2 * np.minimum.accumulate(pairs[:count]).sum() - 1 + max(rho[2 * count], 0)
    return z.size / time


def multivariate_size(chains):
    """By batch means (Vats, Flegal and Jones, 2019)."""
    _, length, count = chains.shape
    size, flat = int(np.sqrt(length)), chains.reshape(-1, count)
    means = chains[:, : length // size * size].reshape(-1, size, count).mean(axis=1)
    apart = means - flat.mean(axis=0)
    batched = size * apart.T @ apart / (len(apart) - 1)
    return len(flat) * (np.linalg.det(np.cov(flat.T)) / np.linalg.det(batched)) ** (1 / count)


@pytest.mark.parametrize(
    ("precision", "length", "within"), [("single", 400, 1e-3), ("double", 301, 1e-7)]
)
def test_summaries_are_those_of_the_saved_draws(modelc, precision, length, within):
    x = np.linspace(0, 2, 12).astype(TYPES[precision])
    y = (1 + 0.5 * x + noise(3, 12)).astype(TYPES[precision])
    options = "--precision", precision, "--draws", length, "--chains", 3
    results = sample(
        modelc, MODEL, *options, "--covariance", "--multivariate-ess", "--best", x=x, y=y
    )
    for k in range(len(y)):
        found = {name: values[k] for name, values in results.items() if name != "draws"}
        draws = {name: values[k].astype(float) for name, values in results["draws"].items()}
        beta, sigma, nu = draws["beta"], draws["sigma"], draws["nu"]
        line = beta[..., :1] + beta[..., 1:] * x
        likelihood = stats.t.logpdf(y[k], nu[..., None], line, sigma[..., None]).sum(axis=-1)
        prior = (
            stats.norm.logpdf(beta, 0, 3).sum(axis=-1) + stats.gamma.logpdf(sigma, 2) - np.log(4)
        )
        assert_allclose(draws["log_likelihood"], likelihood, rtol=within)
        assert_allclose(draws["log_prior"], prior, rtol=within)
        best = np.argmax(draws["log_likelihood"] + draws["log_prior"])
        for name, element in (
            ("beta", (0,)),
            ("beta", (1,)),
            ("sigma", ()),
            ("nu", ()),
            ("rises", ()),
        ):
            chains = draws[name][(..., *element)]
            expected = {"mean": chains.mean(), "sd": chains.std(ddof=1), "best": chains.flat[best]}
            expected |= {f"q{q:02}": np.percentile(chains, q) for q in (5, 50, 95)}
            expected |= {"rhat": rhat(chains), "ess": effective_size(chains)}
            summaries = {key: found[f"{name}_{key}"][element] for key in expected}
            assert summaries == pytest.approx(expected, rel=within, abs=within / 100), name
        joint = np.dstack([beta, sigma, nu])
        assert_allclose(found["covariance"], np.cov(joint.reshape(-1, 4).T), atol=within)
        assert_allclose(found["multivariate_ess"], multivariate_size(joint), rtol=within)
        assert (found["constant_mean"], found["constant_sd"]) == (12, 0)


def test_chains_that_cannot_be_trusted(modelc):
    model = """
        data kind
        param x start (if kind == 1 then 0.5 else 0)
        param whole : int in (0, 5)
        let shapes = [-x^2, if x == 0.5 then 0 else -inf, 0 * x, -log1p(exp(x)),
                      log1p_exp(-40 * abs(x)) - (abs(x) - 20)^2]
        target += shapes[round(kind)] - 100 * (whole - 2)^2
        output constant = kind
    """
    # Sound, with a constant output and a whole number that is certain; frozen; flat; flat on one
    # side; two modes.
    results = sample(modelc, model, "--chains", 24, kind=np.arange(5))
    assert_status(results, ["ok"] + ["not_mixed"] * 4)
    assert_allclose(results["whole_mean"], 2)


def test_double_precision_takes_over_where_single_is_too_coarse(modelc):
    model = """
        data y[n]
        param mean in (-2e6, 2e6) start max(y)
        y[i] ~ normal(mean, 0.05)
    """
    y = np.array([[1, 2, 3, 4], [1e6, 1e6, 1e6, 1e6 + 1]], np.float32)
    results = sample(modelc, model, "--method", "metropolis", y=y)
    assert_status(results)
    assert_allclose(results["mean_sd"], 0.025, rtol=0.12)
    assert_allclose(results["mean_mean"], y.mean(axis=1, dtype=float), atol=0.005, rtol=0)
    options = "--method", "metropolis", "--precision", "single"
    assert_status(sample(modelc, model, *options, y=y), "not_mixed")


def test_a_scale_far_from_its_start(modelc):
    model = """
        data y[n]
        param mean
        param sigma > 0
        y[i] ~ normal(mean, sigma)
    """
    y = np.geomspace(1e-8, 1e10, 19)[:, None] * (5 + noise(100))
    results = sample(modelc, model, "--method", "metropolis", y=y)
    assert_status(results)
    assert_allclose(results["sigma_q50"], y.std(axis=1), rtol=0.04)


@pytest.mark.thinned
@pytest.mark.parametrize("name", ["ball_stick", "gamma", "rosenbrock", "schools", "tanks"])
def test_examples_work_as_their_headers_say(modelc, examples, name):
    (modelc.folder / "examples").symlink_to(examples)
    lines = (examples / f"{name}.model").read_text(encoding="utf-8").splitlines()
    commands = [shlex.split(line)[2:] for line in lines if line.startswith("#     modelc")]
    assert commands
    for command in commands:
        # Fewer problems than the header has keep this quick.
        words = ["10" if word == "1000" else word for word in command]
        words += [] if "-o" in words else ["-o", f"{command[0]}/"]
        modelc.run(*words, *([] if command[0] == "fit" or "--seed" in words else ["--seed", SEED]))
        assert (np.load(words[words.index("-o") + 1] + "status.npy") == 1).all(), command


@pytest.mark.thinned
@pytest.mark.parametrize(
    ("model", "method", "reason"),
    [
        ("param x ~ normal(0, 1)", "gibbs", "drawn exactly"),
        ("param x ~ cauchy(0, 1)", "adaptive-independence", "so few parameters"),
        ("param x[5] ~ cauchy(0, 1)", "nuts", "so many parameters"),
        ("param x[5]\ntarget += -abs(x[k])", "adaptive-independence", "kinks"),
        ("param s ~ gamma(9, 9)\nparam x ~ cauchy(0, s)", "nuts", "depends on other parameters"),
    ],
)
def test_the_sampler_is_chosen_and_the_reason_told(modelc, model, method, reason):
    told = modelc.run("sample", *arguments(model, {}), "--draws", 4, status=3).stderr
    assert re.search(f"--method {method} --seed .*\n  chosen because .*{reason}", told)
