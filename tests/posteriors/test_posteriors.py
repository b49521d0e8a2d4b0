"""posteriordb's posteriors against its reference draws, with the default sampler and options."""

import json
import re
from pathlib import Path

import pytest

MODELS = Path(__file__).parent


def summaries(modelc, model, *given):
    modelc.run("sample", MODELS / model, *given, "--seed", 1, "-o", "results.csv")
    names, values = (modelc.folder / "results.csv").read_text().splitlines()
    return dict(zip(names.split(","), values.split(","), strict=True))


def folder_of(shared_data, name):
    (folder,) = (shared_data / "posteriors").glob(f"*{name}*")
    return folder


@pytest.mark.thinned
@pytest.mark.parametrize(
    "name",
    [
        "arK",
        "earnings",
        "eight_schools",
        "garch",
        "gp_regr",
        "hmm_example",
        "kidiq",
        "lotka_volterra",
        "low_dim_gauss_mix",
        "sblrc",
    ],
)
def test_reference_posterior(modelc, shared_data, name):
    folder = folder_of(shared_data, name)
    found = summaries(modelc, f"{name}.model", folder / "data.json", "--draws", 3000)
    assert found["status"] == "ok"
    for label, expected in json.loads((folder / "reference.json").read_text())[
        "parameters"
    ].items():
        ours = re.sub(r"\d+(?=])", lambda number: str(int(number[0]) - 1), label)
        mean, sd = float(found[f"{ours}_mean"]), float(found[f"{ours}_sd"])
        assert mean == pytest.approx(expected["mean"], abs=0.1 * expected["sd"]), ours
        assert sd == pytest.approx(expected["sd"], rel=0.1), ours


def test_centred_eight_schools_is_flagged(modelc, shared_data):
    data = folder_of(shared_data, "eight_schools") / "data.json"
    options = "--seed", 1, "--draws", 3000, "--only", "divergences"
    done = modelc.run("sample", MODELS / "centred_schools.model", data, *options, status=3)
    assert "not_mixed" in done.stdout
    assert int(re.search(r"divergences +(\d+)", done.stdout)[1]) > 0.0025 * 12000


def test_radon_mixes(modelc, shared_data):
    found = summaries(modelc, "radon.model", shared_data / "tables" / "radon_mn.csv")
    assert found["status"] == "ok"
    assert float(found["spread_ess"]) > 400
