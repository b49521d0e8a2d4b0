"""Images that are one array of one problem, against nibabel."""

import nibabel as nib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

SHAPE = (9, 8, 10)
TURNED = np.array([[0, -2.0, 0, 30], [1.8, 0, 2.4, -20], [-2.4, 0, 1.8, 7], [0, 0, 0, 1]])

MODEL = """
use grids
data brain[nx, ny, nz]
data brain_affine[4, 4]
data series[nx, ny, nz, t]
data stack[k, nx, ny, nz]
data point[n, 3]
output doubled[i, j, l] = 2 * brain[i, j, l]
output later[i, j, l, s] = series[i, j, l, s] + s
output earlier[s, i, j, l] = stack[s, i, j, l] + s
output corner = brain[1, 2, 3] + series[4, 5, 6, 1] + stack[2, 7, 0, 1]
output matrix = brain_affine
fn voxel(p) {
  let (i, j, l) = voxel_of(brain_affine, point[p, 0], point[p, 1], point[p, 2])
  return [i, j, l]
}
output voxels[p in n] = voxel(p)
"""
INPUTS = ["brain=brain.nii.gz", "series=series.nii", "stack=stack.nii.gz", "point=point.npy"]


def save(name, values, affine=TURNED, kind=nib.Nifti1Image):
    image = kind(values, affine)
    nib.save(image, name)
    return image


@pytest.fixture
def arrays(modelc):
    rng = np.random.default_rng(1)
    brain = nib.Nifti1Image(rng.normal(size=(*SHAPE, 1)), TURNED, dtype=np.int16)  # So scaled.
    nib.save(brain, "brain.nii.gz")
    series, stack = rng.normal(size=(*SHAPE, 2)).astype(">f4"), rng.integers(99, size=(*SHAPE, 3))
    save("series.nii", series, kind=nib.Nifti2Image)
    save("stack.nii.gz", stack.astype(np.uint8))
    point = rng.uniform(-40, 40, (50, 3))
    np.save("point.npy", point)
    modelc.write("m.model", MODEL)
    return nib.load("brain.nii.gz").get_fdata()[..., 0], series, stack, point


def test_results_on_the_grid_keep_its_geometry(modelc, arrays):
    brain, series, stack, point = arrays
    modelc.run("eval", "m.model", *INPUTS, "--precision", "double", "-o", "out/")
    wanted = {"doubled": 2 * brain, "later": series + [0, 1], "earlier": stack + [0, 1, 2]}
    for name, values in wanted.items():
        image = nib.load(f"out/{name}.nii.gz")
        assert_allclose(image.get_fdata(), values, atol=1e-6)
        assert_allclose(image.affine, TURNED, atol=1e-6)
    assert_allclose(
        np.load("out/corner.npy"), brain[1, 2, 3] + series[4, 5, 6, 1] + stack[7, 0, 1, 2], 1e-6
    )
    assert_allclose(np.load("out/matrix.npy"), TURNED, atol=1e-6)
    voxels = np.round(nib.affines.apply_affine(np.linalg.inv(TURNED), point))
    assert_array_equal(np.load("out/voxels.npy"), voxels)
    modelc.run("report", "out/", "-o", "out.html")

    lines = modelc.run("eval", "m.model", *INPUTS, "--precision", "double").stdout.splitlines()
    assert len(lines) < 200
    name, shape, *figures = next(line for line in lines if line.startswith("doubled")).split()
    assert (name, shape) == ("doubled", "9×8×10")
    wanted = [2 * brain.min(), 2 * brain.mean(), 2 * brain.max(), 0]
    assert_allclose([float(figure) for figure in figures], wanted, rtol=1e-5)
    assert "-o DIR/" in lines[-1]


def test_images_in_different_places_are_refused(modelc, arrays):
    save("series.nii", arrays[1], np.diag([2, 2, 2, 1]))
    assert "differ in geometry" in modelc.refusal("eval", "m.model", *INPUTS)


def test_an_image_that_is_nowhere_gives_no_matrix(modelc, arrays):
    save("brain.nii.gz", arrays[0], None)
    assert "neither an sform nor a qform" in modelc.refusal("eval", "m.model", *INPUTS)


def test_earlier_estimates_come_back_from_their_images(modelc):
    rng = np.random.default_rng(2)
    save("y.nii", rng.normal(size=(3, 4, 2)))
    field = rng.normal(size=(3, 4, 2, 5))
    (modelc.folder / "run").mkdir()
    save("run/field.nii.gz", field)
    text = "data y[a, b, c]\nparam field[5, a, b, c]\noutput one = field[4, 2, 1, 0]\n"
    modelc.run("eval", modelc.write("m.model", text), "y=y.nii", "--from", "run/", "-o", "out/")
    assert_allclose(np.load("out/one.npy"), field[2, 1, 0, 4])


def test_a_very_wide_table_comes_with_a_hint(modelc):
    model = modelc.write("m.model", "data a\noutput b[i in 20000] = a * i\n")
    assert "-o DIR/" in modelc.run("eval", model, "a=2", "-o", "out.csv").stderr
