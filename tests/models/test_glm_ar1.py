"""The standard model fmri/glm_ar1."""

import nibabel
import numpy as np
import pytest
from model_support import IS_LONG, LONG, SEED, assert_shares, assert_status, noise, run, sample
from numpy.testing import assert_allclose
from scipy import stats
from test_samplers import Tabulated, assert_follows, copies

MODEL = "use fmri/glm_ar1"


def design_of(n):
    t = np.arange(n)
    return np.c_[t // 10 % 2, t / n, np.ones(n)]


def autoregressive(innovations, rho):
    series = innovations.copy()
    for t in range(1, series.shape[-1]):
        series[..., t] += rho * series[..., t - 1]
    return series


class Mixture:
    def __init__(self, weights, means, sds):
        self.x = np.linspace((means - 7 * sds).min(), (means + 7 * sds).max(), 2001)
        self.mass = stats.norm.cdf(self.x[:, None], means, sds) @ weights

    def cdf(self, x):
        return np.interp(x, self.x, self.mass)


def exact_posterior(y, design, contrast):
    """With beta integrated out, on a grid of rho and the variance. Beta's prior counts as flat."""
    used = ~np.isnan(y[1:] + y[:-1])
    rhos, variances = np.linspace(-0.2, 0.85, 80), np.linspace(40, 220, 60)
    logs, means, sds = [], [], []
    for rho in rhos:
        rows, left = (design[1:] - rho * design[:-1])[used], (y[1:] - rho * y[:-1])[used]
        beta, (squares,), *_ = np.linalg.lstsq(rows, left)
        power = (used.sum() - len(beta)) / 2 + 1.01
        fixed = stats.norm.logpdf(rho, 0.5, 0.3) - np.linalg.slogdet(rows.T @ rows)[1] / 2
        logs.append(fixed - power * np.log(variances) - (squares / 2 + 0.01) / variances)
        means.append(np.full(len(variances), contrast @ beta))
        sds.append(np.sqrt(contrast @ np.linalg.solve(rows.T @ rows, contrast) * variances))
    weights = np.exp(logs - np.max(logs))
    weights /= weights.sum()
    return {
        "rho": Tabulated(lambda x: np.interp(x, rhos, weights.sum(1)), rhos[0], rhos[-1]),
        "variance": Tabulated(lambda x: np.interp(x, variances, weights.sum(0)), 40, 220),
        "effect": Mixture(weights.ravel(), np.ravel(means), np.ravel(sds)),
    }


@pytest.mark.thinned
@pytest.mark.parametrize("stored", [np.int16, np.float32])
def test_a_large_signal_in_single_precision(modelc, stored):
    design, contrasts = design_of(200), np.array([[1, 0, 0], [0, 0.5, 1]])
    y = np.round(design @ [2, -30, 10000] + autoregressive(10 * noise(200), 0.3))
    if stored == np.float32:
        y[[0, 17, 18, 90]] = np.nan
    options = "--method", "gibbs", "--precision", "single", "--warmup", 20, "--draws", 500
    given = {"y": copies(y).astype(stored), "X": design, "contrasts": contrasts, "threshold": 1.5}
    results = sample(modelc, MODEL, *options, **given)
    assert_status(results)
    assert (results["n_obs"] == (199 if stored == np.int16 else 193)).all()
    for k, contrast in enumerate(contrasts):
        exact = exact_posterior(y, design, contrast)
        assert_follows(results["draws"]["effect"][..., k], exact["effect"], f"effect[{k}]")
        chance = 1 - exact["effect"].cdf(1.5)
        assert_allclose(results["exceeds_mean"][:, k].mean(), chance, atol=0.015)
    for name in ("rho", "variance"):
        assert_follows(results["draws"][name], exact[name], name)


@pytest.mark.thinned
@pytest.mark.parametrize("method", ["gibbs", "nuts"])
def test_simulation_based_calibration(modelc, method):
    """A truth from the prior has a uniform rank among its posterior's draws."""
    count, kept, n = 20000 if IS_LONG else 1500, 19, 24
    rng, design = np.random.default_rng(SEED), design_of(n)
    truth = {
        "beta": rng.normal(0, 2, (count, 3)),
        "rho": stats.truncnorm(-3, 2, 0.2, 0.4).rvs(count, random_state=rng),
        "variance": stats.invgamma(4, scale=3).rvs(count, random_state=rng),
    }
    innovations = rng.normal(size=(count, n)) * np.sqrt(truth["variance"])[:, None]
    # The model conditions on the first volume, which must then say nothing of the parameters.
    fitted = truth["beta"] @ design.T
    innovations[:, 0] = rng.normal(size=count) - fitted[:, 0]
    y = (fitted + autoregressive(innovations, truth["rho"])).astype(np.float32)
    priors = ["beta_sd=2", "rho_mean=0.2", "rho_sd=0.4", "variance_shape=4", "variance_scale=3"]
    options = "--method", method, "--chains", 1, "--warmup", 150, "--draws", kept, "--thin", 8
    draws = sample(modelc, MODEL, *priors, *options, y=y, X=design)["draws"]
    for name, values in truth.items():
        ranks = (draws[name][:, 0] < values[:, None]).sum(axis=1).reshape(count, -1)
        for column in ranks.T:
            assert_shares(np.bincount(column, minlength=kept + 1), np.ones(kept + 1), name)


def test_a_signal_in_small_units(modelc):
    y = 1e-4 * (design_of(200) @ [2, -30, 100] + autoregressive(noise(200), 0.3))
    results = run(modelc, "sample", MODEL, ("--seed", SEED), {"y": y, "X": design_of(200)})
    assert_status(results)
    assert_allclose(results["variance_mean"], 1e-8, rtol=0.2)


@LONG
def test_gibbs_and_nuts_agree_on_a_brain(modelc, shared_data):
    folder = shared_data / "fmri"
    image = nibabel.load(folder / "mask.nii.gz")
    mask = image.get_fdata() > 0
    mask[mask] = np.arange(mask.sum()) % (1 if IS_LONG else 25) == 0
    nibabel.Nifti1Image(mask.astype(np.uint8), image.affine).to_filename("mask.nii.gz")
    given = f"y={folder}/run01_bold.nii.gz", f"X={folder}/run01_design.csv", "--mask", "mask.nii.gz"
    for method in ("gibbs", "nuts"):
        options = "--method", method, "--seed", SEED, "-o", f"{method}/"
        modelc.run("sample", "fmri/glm_ar1", *given, *options)

    def maps(name):
        return [nibabel.load(f"{m}/{name}.nii.gz").get_fdata()[mask] for m in ("gibbs", "nuts")]

    mixed = np.all(np.equal(maps("status"), 1), axis=0)
    assert mixed.mean() > 0.8
    for name in ("beta", "rho", "variance"):
        means, sds, sizes = (np.array(maps(f"{name}_{s}"))[:, mixed] for s in ("mean", "sd", "ess"))
        errors = np.sqrt((sds**2 / sizes).sum(axis=0))
        assert abs((means[0] - means[1]) / errors).max() < 6, name
        assert np.median(abs(sds[0] / sds[1] - 1)) < 0.03, name
    assert_allclose(*np.array(maps("exceeds_mean"))[:, mixed], atol=0.07)
