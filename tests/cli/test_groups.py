"""--by, and starts and fixed values that are matched to problems."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from cli_support import (
    MEAN,
    REGRESSION,
    SQUARE_ROOT,
    assert_mentions,
    column,
    counts,
    load_result,
    save,
    save_image,
    words,
)
from numpy.testing import assert_allclose


def write_rows(name, rows):
    with open(name, "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    return name


def test_groups_of_six_four_and_one_rows_with_a_missing_value(modelc):
    x, y = counts(11, 2), counts(11, seed=1)
    labels = np.array(list("aaaaaabbbbc"))
    table = [["g", "u", "v", "y"], *zip(labels, *x.T, y, strict=True)]
    write_rows("deleted.csv", table[:3] + table[4:])
    write_rows("missing.csv", [*table[:3], (*table[3][:3], "NA"), *table[4:]])
    rows, deleted = (
        modelc.fit(REGRESSION, name, "X=:u,v", "--by", "g")
        for name in ("missing.csv", "deleted.csv")
    )
    assert words(rows, "status") == ["ok", "ok", "bad_data"]
    assert words(rows[:2], "n_obs") == ["5", "4"]
    for name in "beta[0]", "beta[1]_se", "loglik", "bic":
        assert_allclose(column(rows, name), column(deleted, name), rtol=1e-10)
    used = (labels == "a") & (np.arange(11) != 2)
    assert float(rows[0]["beta[1]"]) == pytest.approx(np.linalg.lstsq(x[used], y[used])[0][1])


@pytest.mark.parametrize("seed", range(3))
def test_shuffled_ragged_groups_of_two_columns(modelc, seed):
    random = np.random.default_rng(seed)
    keys = [(f"s{a}", str(b)) for a, b in random.integers(0, 12, (1500, 2))]
    y = random.normal(size=1500)
    write_rows(
        "t.csv", [["run", "y", "site"], *((b, v, a) for (a, b), v in zip(keys, y, strict=True))]
    )
    groups = {}
    for key, value in zip(keys, y, strict=True):
        groups.setdefault(key, []).append(value)
    picked = random.random(len(groups)) < 0.7
    rows = modelc.fit(MEAN, "t.csv", "--by", "site,run", "--mask", save("m.npy", picked))
    assert list(rows[0])[:2] == ["site", "run"]
    assert [(row["site"], row["run"]) for row in rows] == list(groups)
    moments = [np.arange(len(values)) @ values for values in groups.values()]
    assert_allclose(column(rows, "moment"), np.where(picked, moments, np.nan), atol=1e-9)


def test_a_scalar_takes_its_groups_value(modelc):
    modelc.write("t.csv", "g,y,shift\na,1,10\nb,5,20\na,3,10\n")
    assert_allclose(column(modelc.fit(MEAN, "t.csv", "--by", "g"), "mu"), [-8, -15])
    assert_mentions(modelc.refusal("fit", MEAN, "t.csv"), "t.csv:shift", "line 3", "--by")
    modelc.write("t.csv", "g,y,shift\na,1,10\nb,5,20\n\na,3,11\n")
    assert_mentions(modelc.refusal("fit", MEAN, "t.csv", "--by", "g"), "`a`", "line 5", "11", "10")


def test_a_second_table_is_matched_by_label(modelc):
    modelc.write("t.csv", "g,y\na,1\nb,5\na,3\n")
    command = (MEAN, "t.csv", "s.csv", "--by", "g")
    modelc.write("s.csv", "g,shift\nc,30\nb,20\na,10\n")
    assert_allclose(column(modelc.fit(*command), "mu"), [-8, -15])
    modelc.write("s.csv", "g,shift\nb,20\n")
    assert_mentions(modelc.refusal("fit", *command), "t.csv", "s.csv", "`a`")
    modelc.write("s.csv", "shift\n20\n10\n")
    assert_mentions(modelc.refusal("fit", *command), "s.csv", "`g`")


LABELS = [
    "007",
    "7",
    "1.0",
    "-20",
    "NA",
    "Zoë 東",
    'a,"b"',
    " pad",
    "#1",
    "=1+1",
    "'=1+1",
    "-x",
    "@a",
]


def write_labelled(name, labels):
    with open(name, "w", encoding="utf-8", newline="") as file:
        rows = [("g", "y"), *((label, 4) for label in labels), (labels[0], 4)]
        csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
    return name


def test_labels_keep_their_spelling_and_never_become_formulas(modelc):
    write_labelled("t.csv", LABELS)
    guarded = LABELS[:9] + ["'" + label for label in LABELS[9:]]
    assert words(modelc.fit(MEAN, "t.csv", "--by", "g"), "g") == guarded
    modelc.run("fit", MEAN, "t.csv", "--by", "g", "-o", "r.json")
    assert words(json.loads(Path("r.json").read_bytes()), "g") == LABELS
    modelc.run("fit", MEAN, "t.csv", "--by", "g", "-o", "out/")
    with open("out/groups.csv", encoding="utf-8", newline="") as file:
        assert words(csv.DictReader(file), "g") == guarded


@pytest.mark.parametrize("output", [(), ("-o", "r.csv"), ("-o", "out/")])
def test_a_group_column_cannot_share_a_results_name(modelc, output):
    modelc.write("t.csv", "Status,y\na,1\na,2\nb,3\n")
    message = modelc.refusal("fit", MEAN, "t.csv", "--by", "Status", *output)
    assert_mentions(message, "`Status`", "`status`")


@pytest.mark.parametrize("results", ["r.csv", "r.json", "out/"])
def test_earlier_results_are_matched_by_label(modelc, results):
    signs = np.random.default_rng(1).choice([-1.0, 1.0], len(LABELS))
    signs[9:11] = -1, 1
    first = (write_labelled("t.csv", LABELS), "--start", "root=" + save("signs.npy", signs))
    modelc.run("fit", SQUARE_ROOT, *first, "--by", "g", "-o", results)
    second = (SQUARE_ROOT, write_labelled("u.csv", ["new", *LABELS[::-1]]), "--by", "g")
    roots = column(modelc.fit(*second, "--from", results), "root")
    assert_allclose(roots, [2, *2 * signs[::-1]], rtol=1e-5)


@pytest.mark.parametrize("results", ["r.csv", "out/"])
@pytest.mark.parametrize("name", ["y.npy", "y.nii"])
def test_earlier_results_are_matched_by_position(modelc, name, results):
    (save if name == "y.npy" else save_image)(name, np.full((2, 3, 5, 4), 4.0))
    signs = np.random.default_rng(2).choice([-1.0, 1.0], (2, 3, 5))
    start = "root=" + save("signs.npy", signs)
    modelc.run("fit", SQUARE_ROOT, f"y={name}", "--start", start, "-o", results)
    modelc.run("fit", SQUARE_ROOT, f"y={name}", "--from", results, "-o", "again/")
    assert_allclose(load_result("again", "root"), 2 * signs, rtol=1e-5)
    other = "y=" + save("other.npy", np.ones((3, 2, 5, 4)))
    assert "3×2×5" in modelc.refusal("fit", SQUARE_ROOT, other, "--from", results)


def test_start_and_fix_win_over_earlier_results(modelc):
    command = (SQUARE_ROOT, "y=4,4,4,4", "--from", modelc.write("r.csv", "root\n-1\n"))
    assert column(modelc.fit(*command), "root") == pytest.approx(-2, rel=1e-5)
    assert column(modelc.fit(*command, "--start", "root=3"), "root") == pytest.approx(2, rel=1e-5)
    assert column(modelc.fit(*command, "--fix", "root=3"), "root") == 3


def test_unrelated_results_are_refused(modelc):
    modelc.write("r.csv", "other\n1\n")
    assert "none of" in modelc.refusal("fit", MEAN, "y=1,2", "--from", "r.csv")
    modelc.write("r.csv", "g,mu\na,1\nb,2\n")
    assert "r.csv" in modelc.refusal("fit", MEAN, "y=1,2", "--from", "r.csv")


def test_json_numbers_too_long_to_tell_apart_are_not_one_group(modelc):
    modelc.write("t.json", json.dumps([{"id": 2**60 + k, "y": k} for k in (0, 1)]))
    assert_mentions(modelc.refusal("fit", MEAN, "t.json", "--by", "id"), "too large", "as text")
