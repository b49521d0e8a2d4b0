"""Standard input, wide tables, typed arrays, pasted models, and the odd corners of text tables."""

import gzip
import os
from pathlib import Path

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
    read_record,
    save,
    words,
)
from numpy.testing import assert_allclose


def mean_of(modelc, *arguments, **options):
    (row,) = modelc.fit(MEAN, *arguments, **options)
    return float(row["mu"])


def test_decimal_commas_with_a_byte_order_mark_and_crlf(modelc):
    modelc.write("t.csv", "\ufeffa;b\r\n1,5;2,25\r\n")
    modelc.run("fit", MATRIX, "y=t.csv", "-o", "out/")
    assert np.load("out/copy.npy").tolist() == [[1.5, 2.25]]


@pytest.mark.parametrize(
    "text",
    [
        "y\n1,5\n2\n5,5\n",
        "Plate 7\n\ny\n1,5\n2\n5,5\n",
        "x;y\n0,5;1,500\n1;4,500\n",
        "x y\n0,5 1,5\n1 4,5\n",
        "x [s]  y (counts / s)\n0 1\n1 5\n",
        "# x y\n0 1\n#0 9\n1 5\n",
        "#,y\n1,1\n2,5\n",
        "id,y\n#1,1\n#2,5\n",
        'note,y\n"first\r\n# not a comment",1\nx # y,5\n',
        "y,Shift (mm)\n4,1\n",
        "y,SHIFT\n4,1\n",
    ],
)
def test_tables_whose_mean_is_3(modelc, text):
    assert mean_of(modelc, modelc.write("t.csv", text)) == pytest.approx(3)


def test_comments_across_the_readers_blocks(modelc):
    random = np.random.default_rng(1)
    y = counts(150_000)
    notes = ["", "# " + 'x", ' * 5 + "\r\n", "  #\n", "#1,2\r"]
    lines = [f"{value:g},#\r\n{notes[random.integers(4)]}" for value in y]
    assert mean_of(modelc, modelc.write("t.csv", "y,note\n" + "".join(lines))) == pytest.approx(
        y.mean(), rel=1e-9
    )


def test_a_total_is_not_an_observation(modelc):
    message = modelc.refusal("fit", MEAN, modelc.write("t.csv", "id,y\na,1\nb,2\nTotal,3\n"))
    assert_mentions(message, "t.csv, line 4", "total")


def test_labels_keep_their_spelling_and_stay_text(modelc):
    modelc.write("t.csv", "Sample ID,y\n007,1\n7,2\n=1+1,3\ne\u0301,3\n\u00e9,5\n#4,6\n")
    rows = modelc.fit(MEAN, "t.csv", "--by", "sample_id")
    assert words(rows, "sample_id") == ["007", "7", "'=1+1", "\u00e9", "#4"]
    assert_allclose(column(rows, "mu"), [1, 2, 3, 4, 6])


def test_a_protocol_is_read_by_column(modelc):
    table = counts(4, 4)
    np.savetxt("p.prtcl", table, delimiter="\t", header="gx,Delta,delta,b", comments="#")
    (row,) = modelc.fit(REGRESSION, "y=p.prtcl:b", "X=:delta,Delta")
    expected = np.linalg.lstsq(table[:, [2, 1]], table[:, 3])[0]
    assert_allclose([float(row["beta[0]"]), float(row["beta[1]"])], expected)


def test_real_protocols(modelc, shared_data):
    for path in (shared_data / "dmri" / "protocols").glob("*.prtcl"):
        assert mean_of(modelc, f"y={path}:delta") == pytest.approx(np.loadtxt(path)[:, 4].mean())


@pytest.mark.parametrize(
    ("arguments", "content"),
    [
        ("-", b"y\n1\n5\n"),
        ("/dev/stdin", b"y\n1\n5\n"),
        ("y=-", gzip.compress(b"1 5\n")),
        ("y=-:a shift=-:b", b"a;b\n2;1\n6;1\n"),
        ("-", b'{"y": [1, 5]}'),
        ("y=-", None),
    ],
)
def test_standard_input(modelc, arguments, content):
    content = content or Path(save("y.npy", [1.0, 5.0])).read_bytes()
    reader, writer = os.pipe()
    with open(writer, "wb") as pipe:
        pipe.write(content)
    with open(reader, "rb") as pipe:
        modelc.run("fit", MEAN, *arguments.split(), "-o", "out/", stdin=pipe)
    assert np.load("out/mu.npy") == pytest.approx(3)
    assert [entry["bytes"] for entry in read_record("out")["inputs"]] == [len(content)]


def test_results_do_not_replace_standard_input(modelc):
    with open(modelc.write("t.csv", "y\n1\n5\n"), "rb") as file:
        assert "input" in modelc.refusal("fit", MEAN, "-", "-o", "t.csv", stdin=file)


@pytest.mark.parametrize("typed", ["-1,2,8", "-1, 2, 8", "-1 2  8", "[-1, 2, 8]", "\u22121,2,8,NA"])
def test_typed_arrays(modelc, typed):
    assert mean_of(modelc, f"y={typed}") == pytest.approx(3)


def test_a_typed_matrix_is_a_batch(modelc):
    modelc.run("fit", MEAN, "y=[[1, 2, 3, 4], [5, 6, 7, 8]]", "-o", "out/")
    assert_means("out", np.arange(1.0, 9).reshape(2, 4))


WIDE = "Plate 7\ntime;007;A 1;=B;\n1;2;3;-1;\n2;4;6;-2;\n3;6;;-3;\n4;8;;-4;\n"


def test_each_column_of_a_wide_table_is_a_problem(modelc):
    rows = modelc.fit(REGRESSION, modelc.write("w.csv", WIDE), "y=:*", "X=:time")
    assert words(rows, "column") == ["007", "A 1", "'=B"]
    assert words(rows, "n_obs") == ["4", "2", "4"]
    assert_allclose(column(rows, "beta[0]"), [2, 3, -1])


def test_other_tables_are_matched_to_a_wide_one_by_label(modelc):
    modelc.write("w.csv", "a,b\n1,10\n3,30\n")
    modelc.write("long.csv", "column,shift\nb,2\na,1\n")
    modelc.write("wide.csv", "b,a\n2,1\n")
    for other in "long.csv", "shift=wide.csv:*":
        assert_allclose(column(modelc.fit(MEAN, "y=w.csv:*", other), "mu"), [1, 18])


@pytest.mark.plain
def test_a_very_wide_table(modelc):
    y = counts(200_000, 4)
    header = ",".join(f"well{k}" for k in range(len(y)))
    np.savetxt("w.csv", y.T, "%g", ",", header=header, comments="")
    modelc.run("fit", MEAN, "y=w.csv:*", "-o", "out/")
    assert_means("out", y)


@pytest.mark.parametrize(
    ("text", "more", "cause"),
    [
        ("1,2\n3,4\n", "", "no header"),
        (",a\n0,4\n1,5\n", "", "column 1 has no name"),
        ("a,a\n3,4\n", "", "two columns named `a`"),
        ("a,note\n3,fine\n", "", "`fine` is not a number"),
        ("shift\n3\n", "", "no column left"),
        ("a,b\n3,4\n", "--by=a", "--by"),
    ],
)
def test_faults_of_a_wide_table(modelc, text, more, cause):
    assert cause in modelc.refusal("fit", MEAN, modelc.write("w.csv", text), "y=:*", *more.split())


def test_a_model_pasted_from_a_paper(modelc):
    text = MEAN.read_text(encoding="utf-8").replace("mu + shift", "mu\u00a0\u2212 \u2013shift")
    text += "assert n > 0, \u201cit\u2019s empty\u201d\n"
    modelc.write("m.model", "\ufeff" + text.replace("\n", "\r\n\t").replace("~", "\u223c"))
    (row,) = modelc.fit("m.model", "y=2,6", "shift=1")
    assert float(row["mu"]) == pytest.approx(3)
