"""CSV and JSON as people save them: the same result, or a message that names the cause."""

import csv
import gzip
import json

import numpy as np
import pytest
from cli_support import (
    MATRIX,
    MEAN,
    REGRESSION,
    assert_means,
    assert_mentions,
    column,
    counts,
    words,
)
from numpy.testing import assert_allclose

CLEAN = "g,y\na,1\na,2.5\nb,10\na,4\nb,-20\n"
RECORDS = [{"g": g, "y": float(y)} for g, y in csv.reader(CLEAN.splitlines()[1:])]

SAME_TABLE = {
    "clean.csv": CLEAN,
    "bom_crlf.csv": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr.csv": CLEAN.replace("\n", "\r"),
    "unended.csv": CLEAN.strip(),
    "semicolons.csv": CLEAN.replace(",", ";"),
    "tabs.tsv": CLEAN.replace(",", "\t"),
    "spaces.txt": CLEAN.replace(",", "   "),
    "padded.csv": CLEAN.replace(",", " ,\t").replace("\n", " \n "),
    "quoted.csv": '"' + CLEAN.strip().replace(",", '","').replace("\n", '"\n"') + '"\n',
    "blank_rows.csv": "\n" + CLEAN.replace("\n", "\n\n,\n"),
    "trailing_commas.csv": CLEAN.replace("\n", ",\n"),
    "capitals.csv": CLEAN.replace("g,y", "G,Y"),
    "comment.csv": "# rates; 2 groups\n" + CLEAN,
    "comments_between.csv": CLEAN.replace("b,10", '# a 12" plate, cracked\n  #\nb,10') + "#end",
    "commented_header.txt": "# run 7\n#" + CLEAN.replace("a,", "a\t").replace("b,", "b\t"),
    "title.csv": "Rates, by group, 2024\nLab: 5\n" + CLEAN,
    "padded_title.csv": "Rates,,\nTemperature,25,\n,,\n" + CLEAN.replace("\n", ",note\n"),
    "title_and_gap.csv": "Saved by,A. N. Other\n\n" + CLEAN,
    "separator_hint.csv": "sep=;\n" + CLEAN.replace(",", ";"),
    "decimal_commas.csv": CLEAN.replace(",", ";").replace(".", ","),
    "decimal_commas.tsv": CLEAN.replace(",", "\t").replace(".", ","),
    "quoted_decimal_commas.csv": CLEAN.replace("2.5", '"2,500"').replace("10", '"10,0"'),
    "bars.txt": CLEAN.replace(",", " | "),
    "units.csv": CLEAN.replace("g,y", "G,Y (counts / s)"),
    "row_of_units.csv": CLEAN.replace("g,y", "g,y\n,(mV)"),
    "bracketed_units.csv": CLEAN.replace("g,y", "g,y[mV]"),
    "typeset.csv": CLEAN.replace("-", "\u2212").replace(",4", "\u00a0,4\u00a0"),
    "notes.csv": CLEAN.replace("\n", ',"two\nlines, ""quoted"""\n'),
    "missing.csv": CLEAN + "a,\na,NA\nb,nan\n",
    "exponents.csv": CLEAN.replace("2.5", "+25E-1").replace("10", ".1e2"),
    "packed.csv.gz": gzip.compress(CLEAN[:9].encode()) + gzip.compress(CLEAN[9:].encode()),
    "records.json": json.dumps(RECORDS),
}


@pytest.mark.parametrize("name", SAME_TABLE)
def test_dialects_give_one_result(modelc, name):
    rows = modelc.fit(MEAN, modelc.write(name, SAME_TABLE[name]), "--by", "g")
    assert words(rows, "g") == ["a", "b"]
    assert words(rows, "n_obs") == ["3", "2"]
    assert_allclose(column(rows, "mu"), [2.5, -5])


@pytest.mark.parametrize(
    ("text", "causes"),
    [
        ("", ["no rows"]),
        ("g,y\n", ["none below"]),
        ("g,y\na,1\na,x2\n", ["line 3", "`y`", "`x2`"]),
        ("g,y\r\n\r\na,1\r\na,0x10\r\n", ["line 4", "`0x10`"]),
        ('g,y\n"a\nb",1\na,1e999\n', ["line 4", "`1e999`"]),
        ("g;y\na;2\na;1,500\n", ["line 3", "`1,500`", "thousands"]),
        ("g;y\na;1,5\na;2.5\n", ["line 3", "both points and commas"]),
        ("g;x;y\na;1,5;1.500\n", ["line 2", "`1.500`", "thousands"]),
        ("g;y\na;1.234,5\n", ["line 2", "thousands"]),
        ("g,y\n,mV\na,1\n", ["line 2", "`g` is empty"]),
        ("g,y\nname,mV\na,1\n", ["line 2", "`mV`", "row of units"]),
        ("y,g\n1,a\n\ny,g\n2,b\n2,b\n", ["line 4", "header appears twice"]),
        ("k,g,y\nu,a,1\n#v,a,2\n", ["line 3", "comment or data"]),
        ("g,y (mV),y (V)\na,1,2\n", ["'y=t.csv:y (mV)'"]),
        ("g,y\na,1,5\n", ["line 2 has 3 cells", "line 1 has 2"]),
        ("g,y\na,1\na\n", ["line 3 has 1 cell"]),
        ("Rates,2024\ng,y\na,1\n", ["`Rates`", "line 1"]),
        ("g,y\na,1\ng,y\n", ["line 3", "header appears twice"]),
        ('g,y\n"a,1\n', ["line 2", "quotation mark"]),
        ("g,y\na,1\n,2\n", ["line 3", "`g` is empty"]),
        ("g,y,y\na,1,2\n", ["two columns named `y`"]),
        ("g,z\na,1\n", ["`y`", "`g`, `z`"]),
        ("h,y\na,1\n", ["--by", "`g`", "`h`, `y`"]),
        ("1,2\n3,4\n", ["no header"]),
        ("g,y\né,1\n".encode("latin-1"), ["line 2", "UTF-8"]),
        (CLEAN.encode("utf-16"), ["UTF-16"]),
    ],
)
def test_faults_are_named(modelc, text, causes):
    message = modelc.refusal("fit", MEAN, modelc.write("t.csv", text), "--by", "g", "-o", "r.csv")
    assert_mentions(message, "t.csv", *causes)


@pytest.mark.parametrize(
    ("rows", "doubt"),
    [
        ("A,1\n", "`a` and `A`"),
        ("b.,1\n", "`b` and `b.`"),
        ("Total,-2.5\n", "line 7"),
        ("total,1\ntotal,2\n", None),
    ],
)
def test_likely_slips_get_a_warning(modelc, rows, doubt):
    message = modelc.run("fit", MEAN, modelc.write("t.csv", CLEAN + rows), "--by", "g", "-q").stderr
    assert doubt in message if doubt else message == ""


def test_a_gap_in_a_lone_column_gets_a_warning(modelc):
    done = modelc.run("fit", MEAN, modelc.write("t.csv", "y\n1\n\n2\n3\n6\n\n"), "-q")
    assert "line 3 is empty" in done.stderr


@pytest.mark.parametrize("header", ["", "a,b,c,d", "Counts of plate 7", "Plate 7\na,b,c,d"])
def test_each_row_of_a_whole_table_is_a_problem(modelc, header):
    y = counts(3, 4)
    np.savetxt("y.csv", y, delimiter=",", header=header, comments="")
    modelc.run("fit", MEAN, "y=y.csv", "-o", "out/")
    assert_means("out", y)


@pytest.mark.parametrize("text", ["1\n2\n3\n6\n", "signal\n1\n2\n3\n6\n", "1 2 3 6\n"])
def test_a_lone_column_or_row_is_one_problem(modelc, text):
    modelc.run("fit", MEAN, "y=" + modelc.write("y.txt", text), "-o", "out/")
    assert_means("out", np.array([1, 2, 3, 6]))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0,1,2\n0.5,1.5,2\n", "could be a header"),
        (",a,b\n0,1,2\n", "row numbers"),
        ("1,2,x\n4,5,6\n", "neither all numbers nor all names"),
        ("1,2\n#NV,3\n", "line 2"),
        ("#DIV/0!,2,3\n4,5,6\n", "`#DIV/0!` is not a number"),
        ("Counts\n1,2\n3,4\n", "decimal mark or a separator"),
        ("a b\n1 0.5 0.7\n2 0.6 0.8\n", "name every column"),
        ("1,2,3\n,,\n4,5,6\n", "line 2 is empty"),
    ],
)
def test_a_doubtful_whole_table_is_refused(modelc, text, cause):
    assert cause in modelc.refusal("fit", MEAN, "y=" + modelc.write("y.csv", text))


@pytest.mark.parametrize(
    "arguments",
    ["t.csv y=:out X=:a,b", "y=t.csv:out X=:a,b", "y=t.csv:out X=X.txt", "d.json", "dir"],
)
def test_ways_to_give_a_matrix(modelc, arguments):
    x, y = counts(4, 2), counts(4, seed=1)
    np.savetxt("t.csv", np.c_[x[:, ::-1], y], delimiter=",", header="b,a,out", comments="")
    np.savetxt("X.txt", x)
    modelc.write("d.json", json.dumps({"n": 4, "y": y.tolist(), "X": x.tolist(), "note": "text"}))
    modelc.write("dir/y.json", json.dumps(y.tolist()))
    np.save("dir/X.npy", np.asfortranarray(x))
    (row,) = modelc.fit(REGRESSION, *arguments.split())
    assert_allclose([float(row["beta[0]"]), float(row["beta[1]"])], np.linalg.lstsq(x, y)[0])
    assert float(row["beta[1]_se"]) == pytest.approx(np.linalg.inv(x.T @ x)[1, 1] ** 0.5)


def test_a_key_gives_a_size_but_a_column_does_not(modelc):
    modelc.write("t.csv", "y,n\n1,7\n2,7\n3,7\n6,7\n")
    assert words(modelc.fit(MEAN, "t.csv"), "n_obs") == ["4"]
    modelc.write("d.json", '{"n": 7, "y": [1, 2, 3, 6]}')
    assert_mentions(modelc.refusal("fit", MEAN, "d.json"), "d.json:n", "7", "4")


def test_json_can_hold_missing_values(modelc):
    (row,) = modelc.fit(
        MEAN, modelc.write("d.json", '\ufeff{"I\\"": -Infinity, "y": [1, null, "NaN", NaN, 6]}')
    )
    assert (float(row["mu"]), row["n_obs"]) == (pytest.approx(3.5), "2")


@pytest.mark.parametrize(
    ("text", "causes"),
    [
        ('{"y": [1,\n 2,]}', ["line 2", "not valid JSON"]),
        ('{"y": [[1, 2], [3]]}', ["y[1]", "array of 2"]),
        ('{"y": [1, "two"]}', ["y[1]", "two"]),
        ('{"y": [1], "y": [2]}', ["duplicate"]),
        ('[{"y": 1}, {"z": 2}]', ["record 2", "`y`"]),
        ("[1, 2]", ["NAME=d.json"]),
    ],
)
def test_json_faults_are_named(modelc, text, causes):
    assert_mentions(modelc.refusal("fit", MEAN, modelc.write("d.json", text)), "d.json", *causes)


@pytest.mark.parametrize(
    ("arguments", "causes"),
    [
        ("", ["nothing gives", "`y`"]),
        ("y=absent.npy", ["absent.npy", "No such file"]),
        ("y=1,2 z=3", ["`z`", "`y`"]),
        ("y=1,2 y=3,4", ["twice"]),
        ("y=1,2 mu=3", ["--fix mu="]),
        ("y=1,2 --fix shift=3", ["not a parameter"]),
        ("y=:a", ["no table"]),
        ("y=1,2 --by g", ["no table"]),
        ("t.csv u.csv", ["t.csv:y", "u.csv:y"]),
        ("book.xlsx", ["book.xlsx", "save it as CSV"]),
    ],
)
def test_bad_bindings(modelc, arguments, causes):
    for name in "t.csv", "u.csv", "book.xlsx":
        modelc.write(name, CLEAN)
    assert_mentions(modelc.refusal("fit", MEAN, *arguments.split()), *causes)


def test_text_is_read_to_the_nearest_double(modelc):
    random = np.random.default_rng(5)
    values = random.normal(size=60_000) * 10.0 ** random.integers(-8, 12, 60_000)
    styles = random.choice(["%.0f", "%.3f", "%.9f", "%.15g", "%.16g", "%.17g", "%.25f"], 60_000)
    cells = np.array([style % value for style, value in zip(styles, values, strict=True)]).reshape(
        -1, 2, 3
    )
    expected = np.vectorize(float)(cells)
    header = ",".join(f'"y[{r},{c}]"' for r in range(2) for c in range(3))
    modelc.write("t.csv", "\n".join([header, *map(",".join, cells.reshape(-1, 6))]))
    modelc.run("fit", MATRIX, "t.csv", "-o", "out/")
    assert np.array_equal(np.load("out/copy.npy"), expected)
