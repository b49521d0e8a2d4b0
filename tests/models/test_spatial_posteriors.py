"""The spatial models' posteriors, against independent samplers and simulated truths."""

import json

import numpy as np
import pandas as pd
from field_support import (
    distances,
    ellipsoid,
    elliptical_hyperparameters,
    embedded_field,
    hamiltonian_fields,
    run_standard,
    scatter,
)
from model_support import IS_LONG, LONG, SEED, saved
from numpy.testing import assert_allclose
from scipy import stats
from scipy.spatial.distance import cdist


def sample(modelc, name, *arguments, iterations=200, chains=2):
    options = ["--seed", SEED, "--chains", chains, "--warmup", iterations, "--draws", iterations]
    found = run_standard(modelc, "sample", f"spatial/{name}", *arguments, *options)
    assert found["divergences"] <= 0.01 * chains * iterations
    return found


def assert_recovered(found, **truths):
    for name, truth in truths.items():
        distance = (found[f"{name}_mean"] - truth) / found[f"{name}_sd"]
        assert np.all(abs(distance) < 4), (name, found[f"{name}_mean"], found[f"{name}_sd"])


def assert_calibrated(found, truth, inside, correlation):
    mean, sd = found["field_mean"][inside], found["field_sd"][inside]
    assert np.corrcoef(mean, truth[inside])[0, 1] > correlation
    assert 0.8 < np.std((mean - truth[inside]) / sd) < 1.25


@LONG
def test_the_pines_match_a_sampler_with_the_dense_covariance(modelc, shared_data):
    points = shared_data / "points"
    path, iterations = points / "finpines_lgcp.json", 2000 if IS_LONG else 150
    held = [word for name in ("mu", "sigma2", "beta") for word in ("--fix", f"{name}={path}")]
    pines = points / "finpines.csv"
    found = sample(modelc, "lgcp", pines, "window=-5,5,-8,2", *held, iterations=iterations)

    given = json.loads(path.read_text())
    counts = pd.read_csv(points / "finpines_counts_30x30.csv").sort_values(["i", "j"])["count"]
    covariance = given["sigma2"] * np.exp(-distances((30, 30), 1 / 30) / given["beta"])
    rng = np.random.default_rng(SEED)
    draws = hamiltonian_fields(rng, counts.to_numpy(), given["mu"], covariance, 16, iterations // 4)
    draws = draws.reshape(-1, 30, 30)
    sd, error = draws.std(axis=0), np.sqrt(1 / iterations)
    misses = {
        "mean": (found["field_mean"] - draws.mean(axis=0)) / sd,
        "sd": found["field_sd"] / sd - 1,
        "exceeds": found["exceeds_mean"] - np.mean(draws > np.log(126), axis=0),
    }
    for name, miss in misses.items():
        print(f"{name}: bias {miss.mean():.4f}, rms {miss.std():.4f}, worst {abs(miss).max():.4f}")
        assert abs(miss.mean()) < 0.2 * error and miss.std() < 1.5 * error, name
        assert abs(miss).max() < 7 * error, name
    assert_allclose(found["intensity_mean"].sum() / 9, np.exp(draws).mean(), rtol=error / 2)


@LONG
def test_hyperparameters_match_a_sampler_with_the_dense_covariance(modelc, shared_data):
    pines = pd.read_csv(shared_data / "points" / "finpines.csv")
    inputs = [saved("x", pines.x), saved("y", pines.y), "window=-5,5,-8,2", "grid=8"]
    found = sample(modelc, "lgcp", *inputs, iterations=3000, chains=4)

    def log_prior(point):
        mu, log_sigma2, log_beta = point
        if not 0.2 / 8 < np.exp(log_beta) < 0.2:
            return -np.inf
        squares = ((mu - np.log(126)) / 3) ** 2 + ((log_beta - np.log(0.05)) / 1.5) ** 2
        return log_sigma2 - np.exp(log_sigma2) / 4 - squares / 2

    counts = np.histogram2d(pines.x, pines.y, 8, [(-5, 5), (-8, 2)])[0]
    rng = np.random.default_rng(SEED)
    draws = elliptical_hyperparameters(rng, counts, log_prior, [4.5, -1, -2.5], 100_000)
    draws[:, 1:] = np.exp(draws[:, 1:])
    for name, values in zip(("mu", "sigma2", "beta"), draws.T, strict=True):
        print(name, found[f"{name}_mean"], values.mean(), found[f"{name}_sd"], values.std())
        assert_allclose(found[f"{name}_mean"], values.mean(), atol=0.12 * values.std())
        assert_allclose(found[f"{name}_sd"], values.std(), rtol=0.1)


@LONG
def test_a_simulated_pattern_gives_back_its_field(modelc):
    rng = np.random.default_rng(SEED)
    mu, sigma2, beta = 7.5, 1.5, 0.06
    root = np.linalg.cholesky(sigma2 * np.exp(-distances((32, 24), 1 / 32) / beta))
    field = mu + (root @ rng.standard_normal(len(root))).reshape(32, 24)
    x, y = scatter(rng, rng.poisson(np.exp(field) / field.size), [0, 400, 100, 400])
    inputs = [saved("x", x), saved("y", y), "window=0,400,100,400", "grid=32"]
    found = sample(modelc, "lgcp", *inputs, iterations=400)
    assert_recovered(found, mu=mu, sigma2=sigma2, beta=beta, scale=400 * beta)
    assert_calibrated(found, field, np.ones(field.shape, bool), 0.85)


@LONG
def test_the_pain_studies_peak_where_their_foci_cluster(modelc, shared_data):
    path = shared_data / "points" / "pain_foci.csv"
    edge = 8 if IS_LONG else 14
    mask, world = ellipsoid("brain.nii.gz", edge)
    inputs = [path, "brain=brain.nii.gz", "reach=30"]
    found = sample(modelc, "meta_regression", *inputs, iterations=300 if IS_LONG else 80)
    foci = pd.read_csv(path)[["x", "y", "z"]]
    density = np.exp(-cdist(world[mask], foci, "sqeuclidean") / (2 * (0.75 * edge) ** 2)).sum(
        axis=1
    )
    intensity = found["intensity_mean"][mask]
    assert np.corrcoef(intensity, density)[0, 1] > 0.8
    assert density[intensity.argmax()] > np.quantile(density, 0.99)
    assert found["exceeds_mean"][0][mask][intensity.argmax()] > 0.99
    assert "beta_mean" not in found
    assert_allclose(intensity.sum() * edge**3, len(foci) / 21, rtol=0.2)


@LONG
def test_simulated_studies_give_back_their_fields(modelc):
    rng = np.random.default_rng(SEED)
    mask, world = ellipsoid("brain.nii.gz", 10)
    mu, sigma, rho, beta = np.array([-0.5, 0.2]), [1.2, 0.9], [0.005, 0.01], 0.3
    effect = rng.gamma(10, 0.1, 60)
    table = pd.DataFrame({"study": range(120), "publication": np.arange(120) // 2})
    table = table.assign(verbal=rng.integers(2, size=120), age=rng.normal(size=120))
    table["visual"] = 1 - table.verbal

    def field(k):
        white = rng.standard_normal((36, 40, 36))
        standard = embedded_field(lambda d: np.exp(-rho[k] * d**1.9), 10, white)
        return mu[k] + sigma[k] * standard[tuple(map(slice, mask.shape))]

    fields = np.stack([field(0), field(1)])
    logs = (
        table[["verbal", "visual"]].to_numpy() @ fields[:, mask] + beta * table[["age"]].to_numpy()
    )
    counts = rng.poisson(30 / mask.sum() * effect[table.publication, None] * np.exp(logs))
    study, voxel = np.repeat(np.argwhere(counts), counts[counts > 0], axis=0).T
    places = world[mask][voxel] + rng.uniform(-4.9, 4.9, (len(voxel), 3))
    foci = table.iloc[study].assign(**dict(zip("xyz", places.T, strict=True)))
    foci.to_csv("foci.csv", index=False)
    inputs = ["foci.csv", "brain=brain.nii.gz", "spatial=:verbal,visual", "global=:age"]
    found = sample(modelc, "meta_regression", *inputs, iterations=300)

    shift = np.log(30 / (len(foci) / 120))  # The model's rates are relative to the mean count.
    assert_recovered(found, mu=mu + shift, sigma=sigma, rho=rho, beta=beta)
    assert_calibrated(found, fields + shift, np.broadcast_to(mask, fields.shape), 0.75)
    assert stats.pearsonr(found["effect_mean"], effect)[0] > 0.8
