"""NPY files, batch axes and masks."""

import io
from pathlib import Path

import numpy as np
import pytest
from cli_support import MATRIX, MEAN, assert_means, assert_mentions, column, counts, save, words
from numpy.testing import assert_allclose


@pytest.mark.parametrize("kind", ["u1", "i1", "<i2", ">i2", ">u4", "<i8", "<f4", ">f4", ">f8", "?"])
def test_types_and_byte_orders(modelc, kind):
    y = (counts(5, 4) - (50 if kind[-2:-1] in ("i", "f") else 1)).astype(kind)
    modelc.run("fit", MEAN, "y=" + save("y.npy", y), "-o", "out/")
    assert_means("out", y.astype(float))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("kind", ["<f2", ">f2", "<g", ">g"])
def test_half_and_extended_precision(modelc, kind, order):
    halves = np.arange(65536, dtype="u2").view("f2")
    halves = np.where(np.isfinite(halves), halves, np.nan)[:65532].reshape(-1, 2, 3)
    save("y.npy", np.array(halves, kind, order=order))
    modelc.run("fit", MATRIX, "y=y.npy", "--only", "copy", "--precision", "double", "-o", "out/")
    whole = np.isfinite(halves).all(axis=(1, 2))
    assert np.array_equal(np.load("out/copy.npy")[whole], halves[whole])
    assert np.isnan(np.load("out/copy.npy")[np.isnan(halves)]).all()


@pytest.mark.parametrize("version", [(2, 0), (3, 0)])
def test_later_versions(modelc, version):
    with open("y.npy", "wb") as file:
        np.lib.format.write_array(file, counts(5, 4), version)
    modelc.run("fit", MEAN, "y=y.npy", "-o", "out/")
    assert_means("out", counts(5, 4))


@pytest.mark.parametrize("seed", range(12))
def test_any_order_shape_and_mask(modelc, seed):
    random = np.random.default_rng(seed)
    batch = [(70_001,), (9, 130), (5, 1, 7)][seed % 3]
    y = counts(*batch, 2, 3, seed=seed)
    mask = random.random(batch) < random.choice([0.003, 0.5, 0.98])
    mask.flat[3] = True
    save("y.npy", np.array(y, order="CF"[seed % 2]))
    save("m.npy", np.array(mask, order=random.choice(["C", "F"])))
    masking = ("--mask", "m.npy") if seed < 8 else ()
    modelc.run(
        "fit", MATRIX, "y=y.npy", *masking, "--chunk", random.integers(99, 9999), "-o", "out/"
    )
    expected = np.where(mask[..., None, None], y, np.nan) if masking else y
    assert np.array_equal(np.load("out/copy.npy"), expected, equal_nan=True)


def test_1001_problems_in_chunks_of_7(modelc):
    save("y.npy", np.arange(1001.0)[:, None] + [-1, 1, -2, 2])
    rows = modelc.fit(MEAN, "y=y.npy", "--chunk", 7)
    assert words(rows, "problem") == [str(k) for k in range(1001)]
    assert_allclose(column(rows, "mu"), np.arange(1001), atol=1e-6)
    assert rows == modelc.fit(MEAN, "y=y.npy")


def test_a_lone_column_is_one_problem(modelc):
    modelc.run("fit", MEAN, "y=" + save("y.npy", counts(4, 1)), "-o", "out/")
    assert_means("out", counts(4))


def test_masked_out_rows_of_a_table(modelc):
    save("y.npy", counts(2, 2, 4))
    rows = modelc.fit(MEAN, "y=y.npy", "--mask", save("m.npy", [[0, -0.5], [np.nan, 2]]))
    assert [row["problem[0]"] + row["problem[1]"] for row in rows] == ["00", "01", "10", "11"]
    assert words(rows, "status") == ["not_run", "ok"] * 2
    assert (rows[2]["mu"], rows[2]["iterations"]) == ("NaN", "0")


def test_a_column_gives_each_problem_a_scalar(modelc):
    save("y.npy", counts(3, 4))
    rows = modelc.fit(MEAN, "y=y.npy", modelc.write("t.csv", "shift\n1\n2\n3\n"))
    assert_allclose(column(rows, "mu"), counts(3, 4).mean(axis=1) - [1, 2, 3])


@pytest.mark.parametrize(
    ("arguments", "other", "causes"),
    [
        ("shift=z.npy", np.ones((3, 2)), ["y.npy has 2×3", "z.npy has 3×2"]),
        ("--mask z.npy", np.ones(6), ["z.npy has the shape 6", "y.npy has 2×3"]),
        ("--mask z.npy", np.zeros((2, 3)), ["z.npy", "no problems"]),
        ("shift=z.npy", np.ones(0), ["z.npy", "empty"]),
    ],
)
def test_batches_must_agree(modelc, arguments, other, causes):
    save("y.npy", counts(2, 3, 4))
    save("z.npy", other)
    assert_mentions(modelc.refusal("fit", MEAN, "y=y.npy", *arguments.split()), *causes)


def test_too_few_axes(modelc):
    message = modelc.refusal("fit", MATRIX, "y=" + save("y.npy", counts(6)))
    assert_mentions(message, "y[rows, cols]", "y.npy has the shape 6")


def npy_bytes(values):
    file = io.BytesIO()
    np.save(file, values)
    return file.getvalue()


GOOD = npy_bytes(counts(5, 4))
BAD_FILES = {
    "not an NPY": b"1,2,3\n",
    "ends early": GOOD[:-1],
    "more than one": GOOD + GOOD,
    "4611686018427387909×4": GOOD.replace(b"(5, 4), }" + b" " * 18, b"(%d, 4), }" % (2**62 + 5)),
    "cannot be read": GOOD.replace(b"shape", b"shope"),
    "<c16": npy_bytes(np.ones(4, complex)),
    "<U1": npy_bytes(np.array(["a"])),
    "record array": npy_bytes(np.ones(4, [("a", "f8")])),
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_bad_files(modelc, cause):
    Path("y.npy").write_bytes(BAD_FILES[cause])
    assert_mentions(modelc.refusal("fit", MEAN, "y=y.npy"), "y.npy", cause)
