"""Public data with certified or independent answers, fitted with default options."""

import json
import re

import numpy as np
import pytest
from model_support import LONG, assert_estimates, assert_status, fit, saved, stacked
from numpy.testing import assert_allclose

NIST = """Misra1a Chwirut2 Lanczos3 Gauss1 DanWood Kirby2 Hahn1 Nelson MGH17 Lanczos1 Misra1c ENSO
    MGH09 Thurber BoxBOD Rat42 MGH10 Eckerle4"""

# What someone who had looked at a plot would write.
STARTS = {
    "Puromycin": {"Vm": "max(rate)", "K": "mean(conc)"},
    "Theoph": {"lKe": -2.5, "lKa": 0.5, "lCl": -3},
    "DNase": {"Asym": "max(density)", "xmid": 0, "scal": 1},
    "Orange": {"Asym": "max(circumference)", "xmid": "mean(age)", "scal": 300},
    "Indometh": {"A1": 2, "lrc1": 0.5, "A2": 0.5, "lrc2": -1},
}


def read_table(path):
    return np.genfromtxt(path, delimiter=",", names=True, dtype=None, encoding="utf-8")


def formula_model(formula, columns, starts):
    used = [name for name in columns if re.search(rf"\b{name}\b", formula)]
    left, right = re.sub(rf"\b({'|'.join(used)})\b", r"\1[i]", formula).split("=")
    lines = [f"data {name}[n]" for name in used]
    lines += [f"param {name} start {start}" for name, start in starts.items()]
    return "\n".join([*lines, "param sigma > 0", f"{left}~ normal({right}, sigma)"])


def assert_matches_r(row, reference):
    names = list(reference["estimate"])
    assert row["status"] == "ok"
    assert_estimates(
        [float(row[name]) for name in names],
        [float(row[f"{name}_se"]) for name in names],
        (list(reference["estimate"].values()), np.diag(list(reference["std_error"].values())) ** 2),
        within=1e-3,
    )


@pytest.mark.parametrize("name", NIST.split())
def test_nist_from_both_starts(modelc, shared_data, name):
    problem = json.loads((shared_data / "nist/certified.json").read_text())[name]
    table = read_table(shared_data / f"nist/{name}.csv")
    names = problem["parameters"]
    starts = zip(names, problem["start1"], problem["start2"], strict=True)
    options = [part for b, *both in starts for part in ("--start", saved(b, both))]
    columns = {column: table[column].astype(float) for column in table.dtype.names}
    columns["y"] = [columns["y"]] * 2
    model = formula_model(problem["formula"], columns, dict.fromkeys(names, 0))
    results = fit(modelc, model, *options, **columns)
    assert_status(results)
    assert_allclose(stacked(results, names), [problem["certified_values"]] * 2, rtol=1e-6)
    if name != "Lanczos1":  # Its residuals are the rounding of its data.
        deviations = [problem["certified_standard_deviations"]] * 2
        assert_allclose(stacked(results, names, "_se"), deviations, rtol=1e-4)
        assert_allclose(results["sigma"], problem["residual_standard_deviation"], rtol=1e-6)


@pytest.mark.parametrize("name", STARTS)
def test_grouped_tables_match_r(modelc, shared_data, name):
    reference = json.loads((shared_data / "tables/reference.json").read_text())[name]
    path = shared_data / f"tables/{name}.csv"
    model = formula_model(reference["formula"], read_table(path).dtype.names, STARTS[name])
    rows = modelc.fit(modelc.write("r.model", model), path, "--by", reference["group_by"])
    assert len(rows) == len(reference["groups"])
    for row in rows:
        assert_matches_r(row, reference["groups"][row[reference["group_by"]]])


def test_table_with_missing_values_matches_r(modelc, shared_data):
    reference = json.loads((shared_data / "tables/reference.json").read_text())["airquality"]
    formula = reference["formula"].replace("Solar.R", "Solar")
    starts = dict.fromkeys(reference["estimate"], 0)
    model = formula_model(formula, ["Ozone", "Solar", "Wind", "Temp"], starts)
    path = shared_data / "tables/airquality.csv"
    (row,) = modelc.fit(modelc.write("r.model", model), path, "Solar=:Solar.R")
    assert_matches_r(row, reference)
    assert int(row["n_obs"]) == reference["complete_rows"]


@pytest.mark.parametrize(("name", "suffix"), [("ntu_dsi", ".nii.gz"), ("small_64D", ".nii")])
def test_tensor_matches_dipy(modelc, shared_data, name, suffix):
    nibabel = pytest.importorskip("nibabel")
    stem = shared_data / "dmri" / name
    options = [f"y={stem}{suffix}", f"b={stem}.bval", f"g={stem}.bvec", "--where", "b <= 1600"]
    if name == "ntu_dsi":
        options += ["--mask", f"{stem}_mask.nii.gz"]
    modelc.run("fit", "dmri/tensor", *options, "-o", "maps/")
    fa, md, status = (nibabel.load(f"maps/{m}.nii.gz").get_fdata() for m in ("fa", "md", "status"))
    true_fa, true_md = (nibabel.load(f"{stem}_ref_{m}.nii.gz").get_fdata() for m in ("FA", "MD"))
    fitted = status != 0
    assert fitted[true_md != 0].all()
    assert np.mean(status[fitted] == 1) > 0.99
    assert np.quantile(abs(fa - true_fa)[fitted], 0.95) < 0.005
    assert np.mean((abs(md - true_md) < 0.005 * true_md)[fitted]) > 0.95


@pytest.mark.parametrize("name", ["t1_brain", "t1_prostate"])
def test_relaxometry_matches_its_contributors(modelc, shared_data, name):
    model = """
        data flip_deg[n]
        data signal[n]
        data TR
        param R1 > 0 start 1
        param S0 > 0 start 10 * max(signal)
        param sigma > 0
        let a[i] = flip_deg[i] * pi / 180
        let E = exp(-TR * R1)
        signal[i] ~ normal(S0 * sin(a[i]) * (1 - E) / (1 - E * cos(a[i])), sigma)
    """
    results = fit(modelc, model, shared_data / f"relaxometry/{name}.csv", "--by", "voxel")
    reference = read_table(shared_data / f"relaxometry/{name}_reference.csv")
    assert_status(results)
    assert_allclose(stacked(results, ["R1", "S0"]), stacked(reference, ["R1", "S0"]), rtol=1e-3)


@LONG
def test_spots_match_scipy(modelc, shared_data):
    model = """
        data pixels[rows, cols]
        param photons start sum(pixels) - rows * cols * min(pixels)
        param x start (cols - 1) / 2
        param y start (rows - 1) / 2
        param sigma > 0 start 1
        param background start min(pixels)
        param noise > 0
        fn share(d) = (erf((d + 0.5) / (sqrt(2) * sigma)) - erf((d - 0.5) / (sqrt(2) * sigma))) / 2
        pixels[r, c] ~ normal(background + photons * share(c - x) * share(r - y), noise)
    """
    results = fit(modelc, model, f"pixels={shared_data}/spots/spots.npy")
    reference = read_table(shared_data / "spots/spots_reference.csv")
    good = reference["well_behaved"] == 1
    # A faint spot can have several optima, and the reference need not be the best.
    is_better = results["noise"] ** 2 * (49 - 5) < 0.99 * reference["rss"]
    assert np.mean(is_better[good]) < 0.005
    good &= ~is_better
    names = ["photons", "x", "y", "sigma", "background"]
    assert set(results["status"][good]) == {"ok"}
    assert_allclose(stacked(results, names)[good], stacked(reference, names)[good], rtol=1e-3)
