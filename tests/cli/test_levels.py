"""`level` data: labels in, and labels out."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from cli_support import assert_mentions, column, load_result, save, save_image, words
from numpy.testing import assert_allclose

# alpha is each level's mean of y, less its u.
GROUP_MEANS = """data county[n] : level(counties)
data u[counties]
data y[n]
param alpha[counties]
y[i] ~ normal(alpha[county[i]] + u[county[i]], 1)
"""
LABELS = ["St Louis, MN", "Aitkin", "=Zürich", "Aitkin", "", "St Louis, MN"]
Y, U = [10, 1, 7, 3, 99, 20], [5, 1, 0, 1, 8, 5]
EXPECTED = {"=Zürich": 7, "Aitkin": 1, "St Louis, MN": 10}


def write_table(name, **columns):
    with open(name, "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])
    return name


@pytest.fixture
def model(modelc):
    write_table("t.csv", county=LABELS, y=Y, u=U)
    return modelc.write("m.model", GROUP_MEANS)


def alphas(row):
    names = [name for name in row if name.startswith("alpha[") and name.endswith("]")]
    return {name[len("alpha[") : -1]: pytest.approx(float(row[name]), abs=1e-6) for name in names}


@pytest.mark.parametrize(
    "arguments",
    [
        "t.csv",
        "t.csv u=0,1,5",
        "t.csv u=by_label.csv:u",
        "d.json",
        "records.json",
        "t.csv county=labels.npy u=0,1,5",
    ],
)
def test_results_show_labels_in_sorted_order(modelc, model, arguments):
    write_table(
        "by_label.csv", County=["St Louis, MN", "Other", "=Zürich", "Aitkin"], u=[5, 9, 0, 1]
    )
    modelc.write("d.json", json.dumps({"county": LABELS, "y": Y, "u": [0, 1, 5], "counties": 3}))
    records = [{"county": c or None, "y": y, "u": u} for c, y, u in zip(LABELS, Y, U, strict=True)]
    modelc.write("records.json", json.dumps(records))
    save("labels.npy", np.array(LABELS, ">U12"))
    (row,) = modelc.fit(model, *arguments.split())
    assert list(alphas(row).items()) == list(EXPECTED.items())
    assert (row["n_obs"], float(row["alpha[=Zürich]_se"])) == ("5", pytest.approx(1))


@pytest.mark.parametrize(
    ("source", "first"),
    [
        ("c.csv:c", "007"),
        ("10,9,007,9,NA,10", "007"),
        ("10 9 007 9 NA 10", "007"),
        ("[10, 9, 007, 9, NA, 10]", "007"),
        ('[10, "9", 7, 9, null, 10]', "7"),
        ("c.npy", "7"),
    ],
)
def test_numbers_are_sorted_by_value(modelc, model, source, first):
    write_table("c.csv", c=["10", "9", "007", "9", "NA", "10"])
    save("c.npy", np.array([10, 9, 7, 9, np.nan, 10], "f4"))
    (row,) = modelc.fit(model, "t.csv", f"county={source}", "u=0,1,5")
    assert list(alphas(row).items()) == [(first, 7), ("9", 1), ("10", 10)]


def test_the_screen_and_folders_show_labels(modelc, model):
    assert "alpha[St Louis, MN]_se" in modelc.run("fit", model, "t.csv").stdout
    modelc.run("fit", model, "t.csv", "-o", "out/")
    assert_allclose(np.load("out/alpha.npy"), list(EXPECTED.values()))
    listed = Path("out/counties.labels.csv").read_text(encoding="utf-8")
    assert listed == 'counties\n\'=Zürich\nAitkin\n"St Louis, MN"\n'
    modelc.run("fit", model, "t.csv", "-o", "out/", "--force")


def test_groups_share_the_labels(modelc, model):
    write_table("g.csv", county=[*"abab", *"bba"], year=[*"1111222"], y=range(7), u=[0] * 7)
    rows = modelc.fit(model, "g.csv", "--by", "year")
    assert [alphas(row) for row in rows] == [{"a": 1, "b": 2}, {"a": 6, "b": 4.5}]


def test_variables_share_a_size(modelc):
    text = """data home[n] : level(teams)
data away[n] : level(teams)
data y[n]
param alpha[teams] ~ normal(0, 1)
y[i] ~ normal(alpha[home[i]] - alpha[away[i]], 1)
"""
    model = modelc.write("m.model", text)
    (row,) = modelc.fit(model, "home=b,c,b", "away=a,a,c", "y=1,2,4")
    design = np.array([[-1, 1, 0], [-1, 0, 1], [0, 1, -1]])
    expected = np.linalg.solve(design.T @ design + np.eye(3), design.T @ [1, 2, 4])
    assert alphas(row) == dict(zip("abc", expected, strict=True))
    write_table("t.csv", away=["1.0", "3.0"])
    message = modelc.refusal("fit", model, "home=1,2", "t.csv", "y=1,2")
    assert_mentions(message, "`1`", "`1.0`", "t.csv:away")


def test_an_atlas_gives_each_voxel_a_level(modelc):
    text = "data region : level(regions)\ndata u[regions]\ndata y\nparam mu\n"
    model = modelc.write("m.model", text + "y ~ normal(mu + u[region], 1)\n")
    atlas = np.random.default_rng(0).choice([3, 20, 100], (4, 3, 2)).astype("i2")
    modelc.run(
        "fit", model, "region=" + save_image("a.nii.gz", atlas), "u=3,20,100", "y=0", "-o", "o/"
    )
    assert_allclose(load_result("o", "mu"), -atlas, atol=1e-4)


@pytest.mark.parametrize(
    "earlier",
    [
        "--from=r.csv",
        "--from=r.json",
        "--from=r/",
        "--fix=alpha=r.csv:alpha",
        "--fix=alpha=r/alpha.npy",
    ],
)
def test_earlier_results_are_matched_by_label(modelc, model, earlier):
    modelc.run(
        "fit",
        model,
        "t.csv",
        "-o",
        "r/" if "r/" in earlier else "r.json" if "json" in earlier else "r.csv",
    )
    data = ["county=Aitkin,=Zürich,Aitkin", "u=0,0", "--seed=1"]
    modelc.run("simulate", model, *data, earlier, "-o", "sim/")
    assert_allclose(np.load("sim/alpha.npy").ravel(), [7, 1])
    write_table("new.csv", county=["Aitkin", "Anoka"], u=[0, 0])
    assert "Anoka" in modelc.refusal("simulate", model, "new.csv", earlier)


@pytest.mark.parametrize("earlier", ["r.csv", "r/"])
def test_labels_beside_other_axes(modelc, earlier):
    text = """data g[n] : level(groups)
data u[groups]
data y[n, m]
param beta[m, groups, 1]
y[i, k] ~ normal(beta[k, g[i], 0] + u[g[i]], 1)
"""
    model = modelc.write("m.model", text)
    write_table("t.csv", **{"g": ["b,1", "a]"], "u[ppm]": [1, 2], "p": [2, 4], "q": [4, 6]})
    modelc.run("fit", model, "t.csv", "y=:p,q", "-o", earlier)
    write_table("b.csv", g=["b,1"] * 2, u=[0, 0])
    modelc.run("simulate", model, "b.csv", "m=2", "--from", earlier, "-o", "sim/")
    assert_allclose(np.load("sim/beta.npy").ravel(), [1, 3])


def test_a_new_label_is_left_to_the_models_start(modelc, model):
    modelc.run("fit", model, "t.csv", "-o", "r.csv")
    modelc.run("fit", model, "t.csv", "-o", "r/")
    write_table("new.csv", county=["Aitkin", "Anoka", "Aitkin", "Anoka", "Z", "Z"], y=Y, u=[0] * 6)
    for earlier in "r.csv", "r/":
        (row,) = modelc.fit(model, "new.csv", "--from", earlier)
        assert alphas(row) == {"Aitkin": 8.5, "Anoka": 2, "Z": 59.5}


def test_a_simulation_keeps_its_labels(modelc, model):
    data = ["county=b,a,c,a,b,c", "u=0,0,0", "--fix=alpha=100,200,300", "--seed=1"]
    modelc.run("simulate", model, *data, "-o", "sim/")
    (row,) = modelc.fit(model, "sim/")
    assert [round(float(row[f"alpha[{label}]"]), -1) for label in "abc"] == [100, 200, 300]


def test_saved_draws_have_labels(modelc, model):
    arguments = [
        "sample",
        model,
        "t.csv",
        "--seed=1",
        "--draws=200",
        "--method=adaptive-metropolis",
    ]
    shown = modelc.run(*arguments, "--save-draws", "d.csv", status=None).stdout
    assert "alpha[Aitkin] " in shown
    with open("d.csv", encoding="utf-8", newline="") as file:
        assert column(list(csv.DictReader(file)), "alpha[St Louis, MN]").mean() == pytest.approx(
            10, abs=0.5
        )
    modelc.run(*arguments, "--save-draws", "d/", status=None)
    assert Path("d/counties.labels.csv").exists()


@pytest.mark.parametrize(
    ("arguments", "causes"),
    [
        ("t.csv u=:y", ["t.csv:y", "`Aitkin`", "line 5"]),
        ("t.csv u=few.csv:u", ["few.csv:u", "`=Zürich`"]),
        ("t.csv u=unnamed.csv:u", ["unnamed.csv:u", "`counties`"]),
        ("t.csv u=1,2", ["u=1,2", "counties"]),
        ("t.csv counties=4", ["counties=4", "3 labels"]),
        ("t.csv county=NA,NA", ["no labels"]),
        ("t.csv county=list.txt", ["list.txt", "header or labels"]),
        ("t.csv county=huge.npy", ["huge.npy", "too large"]),
        ("huge.json", ["huge.json", "too large"]),
        ("t.csv county=[[a,b],[a,b]]", ["county=", "quotation marks"]),
        ("t.csv county=absent.npy", ["absent.npy", "No such file"]),
    ],
)
def test_faults(modelc, model, arguments, causes):
    write_table("few.csv", county=["Aitkin", "St Louis, MN"], u=[1, 2])
    write_table("unnamed.csv", place=["c", "b", "a"], u=[1, 2, 3])
    modelc.write("list.txt", "a\nb\na\n")
    save("huge.npy", np.array([2**60, 2**60 + 1]))
    modelc.write("huge.json", json.dumps([{"county": 2**60 + k, "y": k, "u": 0} for k in (0, 1)]))
    assert_mentions(modelc.refusal("fit", model, *arguments.split()), *causes)


def test_radon_in_minnesota(modelc, model, shared_data):
    path = shared_data / "tables" / "radon_mn.csv"
    rows = modelc.fit(
        model, path, "county=:county_idx", "u=:log_uppm", "y=:log_radon", "--only=alpha"
    )
    county, _, uranium, radon = np.loadtxt(path, delimiter=",", skiprows=1).T
    assert words(rows, "status") == ["ok"]
    assert list(alphas(rows[0]).items()) == [
        (str(k), (radon - uranium)[county == k].mean()) for k in range(1, 86)
    ]


@pytest.mark.parametrize("twin", ["aitkin", "AITKIN", "Aitkin."])
def test_labels_that_nearly_agree_get_a_warning(modelc, model, twin):
    assert "warning" not in modelc.run("fit", model, "t.csv").stderr
    write_table("t.csv", county=[*LABELS[:2], twin, *LABELS[3:]], y=Y, u=U)
    assert_mentions(modelc.run("fit", model, "t.csv").stderr, "counties", "`Aitkin`", f"`{twin}`")
