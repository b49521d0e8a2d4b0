"""NIfTI images, and the bval and bvec files that go with them."""

import gzip
import struct
from pathlib import Path

import nibabel
import numpy as np
import pytest
from cli_support import (
    AFFINE,
    MATRIX,
    MEAN,
    assert_means,
    assert_mentions,
    column,
    counts,
    load_result,
    save,
    save_image,
)
from model_support import IS_LONG
from numpy.testing import assert_allclose

VOXELS = counts(3, 2, 5, 4).astype("i2")


def patch(name, offset, layout, *values):
    content = bytearray(Path(name).read_bytes())
    struct.pack_into(layout, content, offset, *values)
    Path(name).write_bytes(content)


@pytest.mark.parametrize("name", ["y.nii", "y.nii.gz"])
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("kind", [nibabel.Nifti1Image, nibabel.Nifti2Image])
def test_results_keep_the_geometry(modelc, kind, order, name):
    image = kind(VOXELS, None, kind.header_class(endianness=order), dtype="i2")
    image.set_qform(AFFINE, "scanner")
    image.set_sform(AFFINE + 0.25 * np.eye(4, k=1), "mni")
    image.header.set_xyzt_units("mm")
    image.header.extensions.append(nibabel.nifti1.Nifti1Extension("comment", b"a note"))
    nibabel.save(image, name)
    modelc.run("fit", MEAN, f"y={name}", "-o", "out/")
    assert_means("out", VOXELS)
    result = nibabel.load("out/mu.nii.gz")
    assert type(result) is kind
    assert_allclose(result.get_qform(), AFFINE, atol=1e-6)
    assert_allclose(result.get_sform(), image.get_sform())
    assert (result.header["qform_code"], result.header["sform_code"]) == (1, 4)
    assert result.header.get_xyzt_units()[0] == "mm"


@pytest.mark.parametrize(
    ("slope", "intercept", "expected"), [(0, 3, 10), (np.nan, np.nan, 10), (0.5, 3, 8)]
)
def test_slopes(modelc, slope, intercept, expected):
    patch(save_image("y.nii", np.full((3, 2, 5, 4), 10, "i2")), 112, "=ff", slope, intercept)
    modelc.run("fit", MEAN, "y=y.nii", "-o", "out/")
    result = nibabel.load("out/mu.nii.gz")
    assert_allclose(result.dataobj.get_unscaled(), expected, rtol=1e-5)
    assert (result.dataobj.slope, result.dataobj.inter) == (1, 0)


def test_nan_stays_missing(modelc):
    y = VOXELS.astype("f4")
    y[1, 1, 2, 0] = np.nan
    modelc.run("fit", MEAN, "y=" + save_image("y.nii.gz", y), "-o", "out/")
    assert_allclose(load_result("out", "mu"), np.nanmean(y, axis=-1), rtol=1e-5)


def test_one_voxel_under_two_masks(modelc, examples):
    random = np.random.default_rng(3)
    spots = np.load(examples / "spots.npy").reshape(8, 5, 5, 7, 7)
    save_image("y.nii.gz", spots)
    masks = {"alone": np.zeros((8, 5, 5), "u1"), "among": (random.random((8, 5, 5)) < 0.5) + 0.0}
    for name, mask in masks.items():
        mask[4, 2, 1] = 1
        save_image("m.nii.gz", mask)
        modelc.run("fit", examples / "spot.model", "y=y.nii.gz", "--mask", "m.nii.gz", "-o", name)
    for name in "amplitude", "x0", "width_se", "loglik", "iterations":
        assert load_result("alone", name)[4, 2, 1] == load_result("among", name)[4, 2, 1]


@pytest.mark.parametrize("seed", range(7))
def test_large_images_under_random_masks(modelc, seed):
    random = np.random.default_rng(seed)
    shape = (*random.integers(40, 60, 2), 45)
    y, mask = (
        counts(*shape, 2, 3, seed=seed),
        random.random(shape) < [0.01, 0.5, 0.99, 0.5][seed % 4],
    )
    data = save("y.npy", y) if seed == 3 else save_image(["y.nii.gz", "y.nii"][seed > 3], y)
    picks = save("m.npy", mask) if seed == 2 else save_image("m.nii", np.where(mask, 1, np.nan))
    modelc.run("fit", MATRIX, f"y={data}", "--mask", picks, "--only", "copy", "-o", "out/")
    expected = np.where(mask[..., None, None], y, np.nan)
    assert np.array_equal(load_result("out", "copy"), expected, equal_nan=True)


@pytest.mark.parametrize("name", ["y.nii", "y.nii.gz"])
def test_many_volumes(modelc, name):
    y = counts(7, 6, 5, 70).astype("i2")
    modelc.run("fit", MEAN, "y=" + save_image(name, y), "-o", "out/")
    assert_means("out", y)


def test_a_table_says_which_voxel_each_row_is(modelc):
    rows = modelc.fit(MEAN, "y=" + save_image("y.nii", VOXELS))
    voxels = tuple(column(rows, f"problem[{axis}]").astype(int) for axis in range(3))
    assert len(set(zip(*voxels, strict=True))) == 30
    assert_allclose(column(rows, "mu"), VOXELS.mean(axis=-1)[voxels], rtol=1e-5)


@pytest.mark.parametrize("affine", [AFFINE + 0.5 * np.eye(4, k=3), AFFINE * [-1, 1, 1, 1]])
@pytest.mark.parametrize("argument", ["--mask=m.nii", "shift=m.nii"])
def test_geometry_must_agree(modelc, affine, argument):
    save_image("m.nii", np.ones((3, 2, 5), "u1"), affine)
    message = modelc.refusal("fit", MEAN, "y=" + save_image("y.nii", VOXELS), argument)
    assert_mentions(message, "y.nii", "m.nii", "geometry")


def test_one_volume_is_not_a_series(modelc):
    message = modelc.refusal("fit", MEAN, "y=" + save_image("y.nii", VOXELS[..., 0]))
    assert_mentions(message, "y[n]", "3×2×5")


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ((0, "=i", 7), "not a NIfTI"),
        ((40, "=h", 9), "9 axes"),
        ((42, "=3h", 30000, 30000, 30000), "cannot hold"),
        ((44, "=h", -2), "length -2"),
        ((42, "=3h", 30, 30, 5), "cannot hold"),
        ((48, "=h", 5), "cannot hold"),
        ((70, "=h", 32), "COMPLEX64"),
        ((108, "=f", np.nan), "voxels at byte"),
    ],
)
def test_bad_headers(modelc, change, cause, pack):
    patch(save_image("y.nii", VOXELS), *change)
    modelc.write("y.nii.gz", pack(Path("y.nii").read_bytes()))
    assert_mentions(modelc.refusal("fit", MEAN, "y=y.nii.gz", "-o", "out/"), "y.nii.gz", cause)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [(lambda b: b[:-3], "cut short"), (lambda b: b[:-8] + bytes(4) + b[-4:], "damaged")],
)
def test_bad_gzip(modelc, spoil, cause):
    modelc.write("y.nii.gz", spoil(Path(save_image("y.nii.gz", VOXELS)).read_bytes()))
    assert cause in modelc.refusal("fit", MEAN, "y=y.nii.gz")


def test_half_a_download_is_refused_by_its_header(modelc):
    y = np.random.default_rng(0).normal(size=(40, 40, 40, 8))
    packed = Path(save_image("y.nii.gz", y)).read_bytes()
    modelc.write("y.nii.gz", packed[: len(packed) * 3 // 4])
    assert "cannot hold the 40×40×40×8 numbers" in modelc.refusal("fit", MEAN, "y=y.nii.gz")


@pytest.mark.parametrize("kind", [nibabel.Nifti1Image, nibabel.Nifti2Image])
@pytest.mark.skipif(not IS_LONG, reason="reads 5 GB of a sparse file")
def test_an_image_over_4_gb(modelc, kind):
    shape = (700, 700, 640, 4)
    header = kind(VOXELS.astype("f4"), AFFINE).header
    header.set_data_shape(shape)
    header.set_data_offset(1024)
    with open("y.nii", "wb") as file:
        header.write_to(file)
    np.memmap("y.nii", "f4", "r+", 1024, shape, "F")[-1, -2, -3] = [1, 2, 3, 6]
    mask = np.zeros(shape[:3], "u1", order="F")
    mask[-1, -2, -3] = 1
    done = modelc.run("fit", MEAN, "y=y.nii", "--mask", save_image("m.nii", mask))
    row = dict(zip(*map(str.split, done.stdout.splitlines()), strict=True))
    assert (row["problem[1]"], row["mu"], row["moment"]) == ("698", "3", "26")


ECHO = """data b[n]
data g[n, 3]
param mu
b[i] ~ normal(mu, 1)
output copy[i, k] = g[i, k]
"""


@pytest.mark.parametrize("delimiter", [" ", "\t"])
@pytest.mark.parametrize("as_rows", [False, True])
def test_gradient_files(modelc, as_rows, delimiter):
    b, g = np.array([[0, 1000, 1000, 2000]]), counts(4, 3)
    stored = np.where(b.T == 0, np.nan, g)
    for name, values in ("d.bval", b), ("d.bvec", stored.T):
        np.savetxt(name, values if as_rows else values.T, "%g", delimiter, delimiter + "\r\n")
    modelc.run("fit", modelc.write("e.model", ECHO), "b=d.bval", "g=d.bvec", "-o", "out/")
    assert np.array_equal(np.load("out/copy.npy"), np.nan_to_num(stored))
    assert np.load("out/mu.npy") == pytest.approx(1000)


@pytest.mark.parametrize(
    ("b", "g", "causes"),
    [
        ("0 5", "0 nan\n0 nan\n0 nan", ["d.bvec", "direction 2", "d.bval"]),
        ("0 5", "0 1\n0 0", ["d.bvec", "three rows"]),
        ("0 5\n0 5", "0 1\n0 0\n0 0", ["d.bval", "one row"]),
        ("0 5 5 5", "0 1\n0 0\n0 0", ["d.bval", "d.bvec"]),
    ],
)
def test_bad_gradient_files(modelc, b, g, causes):
    files = "b=" + modelc.write("d.bval", b), "g=" + modelc.write("d.bvec", g)
    assert_mentions(modelc.refusal("fit", modelc.write("e.model", ECHO), *files), *causes)


def test_real_images_are_read_as_nibabel_reads_them(modelc, shared_data):
    image, mask = (shared_data / "dmri" / f"ntu_dsi{end}.nii.gz" for end in ("", "_mask"))
    modelc.run("fit", MEAN, f"y={image}", "--mask", mask, "-o", "out/")
    assert_means("out", nibabel.load(image).get_fdata(), nibabel.load(mask).get_fdata() != 0)
