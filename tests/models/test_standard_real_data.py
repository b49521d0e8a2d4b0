"""The standard models on public data, with default options."""

import json

import numpy as np
import pytest
from model_support import LONG, assert_status, fit, stacked
from numpy.testing import assert_allclose


def read_table(path):
    return np.genfromtxt(path, delimiter=",", names=True, dtype=None, encoding="utf-8")


@LONG
@pytest.mark.parametrize("name", ["ball_stick", "noddi"])
def test_default_fits_of_a_brain_are_the_best_of_many(modelc, shared_data, name):
    nibabel = pytest.importorskip("nibabel")
    stem = shared_data / "dmri/ntu_dsi"
    options = [f"y={stem}.nii.gz", f"b={stem}.bval", f"g={stem}.bvec", "--only", "loglik"]
    options += ["--mask", f"{stem}_mask.nii.gz"]
    modelc.run("fit", f"dmri/{name}", *options, "-o", "default/")
    modelc.run("fit", f"dmri/{name}", *options, "--starts", 50, "-o", "many/")
    default, many, mask = (
        nibabel.load(f"{path}.nii.gz").get_fdata()
        for path in ("default/loglik", "many/loglik", f"{stem}_mask")
    )
    share = np.mean((many - default)[mask > 0] < 0.1)
    print(name, share)
    assert share > 0.99


@pytest.mark.parametrize("name", ["body", pytest.param("brain", marks=LONG)])
def test_ivim_is_within_three_errors_of_its_truth(modelc, shared_data, name):
    truth = read_table(shared_data / f"ivim/{name}_truth.csv")
    options = [shared_data / f"ivim/{name}.csv", "y=:signal", "--by", "tissue"]
    results = fit(modelc, "use dmri/ivim", *options, "--fix", f"sigma={truth['noise'][0]}")
    assert_status(results)
    ours = ["f", "d", "d_star"]
    errors = (stacked(results, ours) - stacked(truth, ["f", "D", "Dp"])) / stacked(
        results, ours, "_se"
    )
    print(abs(errors).max())
    assert abs(errors).max() < 3


@pytest.mark.parametrize("name", ["t1_brain", pytest.param("t1_prostate", marks=LONG)])
def test_t1_matches_its_contributors(modelc, shared_data, name):
    options = [shared_data / f"relaxometry/{name}.csv", "y=:signal", "flip=:flip_deg"]
    results = fit(modelc, "use relaxometry/t1_vfa", *options, "--by", "voxel")
    reference = read_table(shared_data / f"relaxometry/{name}_reference.csv")
    assert_status(results)
    assert_allclose(stacked(results, ["r1", "s0"]), stacked(reference, ["R1", "S0"]), rtol=1e-3)


def test_spots_match_scipy(modelc, shared_data):
    model = "use microscopy/gaussian_integrated"
    results = fit(modelc, model, f"y={shared_data}/spots/spots.npy")
    reference = read_table(shared_data / "spots/spots_reference.csv")
    good = reference["well_behaved"] == 1
    # A faint spot can have several optima, and the reference need not be the best.
    is_better = results["sigma"] ** 2 * (49 - 5) < 0.99 * reference["rss"]
    print(good.sum(), is_better[good].sum())
    assert np.mean(is_better[good]) < 0.005
    good &= ~is_better
    ours = stacked(results, ["photons", "x0", "y0", "width", "background"])
    theirs = stacked(reference, ["photons", "x", "y", "sigma", "background"])
    assert set(results["status"][good]) == {"ok"}
    assert_allclose(ours[good], theirs[good], rtol=1e-3)


@LONG
@pytest.mark.parametrize(
    ("table", "name", "inputs"),
    [
        ("Puromycin", "michaelis_menten", "x=:conc y=:rate"),
        ("Theoph", "one_compartment", "x=:Time y=:conc dose=:Dose"),
        ("Orange", "logistic_growth", "x=:age y=:circumference"),
        ("Indometh", "biexponential", "x=:time y=:conc"),
        ("DNase", "dose_response", "x=:conc y=:density --fix baseline=0"),
    ],
)
def test_curves_reach_rs_optima(modelc, shared_data, table, name, inputs):
    reference = json.loads((shared_data / "tables/reference.json").read_text())[table]
    path, by = shared_data / f"tables/{table}.csv", reference["group_by"]
    for row in modelc.fit(f"curves/{name}", path, *inputs.split(), "--by", by):
        group = reference["groups"][row[by]]
        squares = float(row["sigma"]) ** 2 * (int(row["n_obs"]) - len(group["estimate"]))
        assert row["status"] == "ok"
        assert_allclose(squares, group["rss"], rtol=1e-6)
