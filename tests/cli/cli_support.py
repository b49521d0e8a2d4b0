"""Models with closed-form answers, and small helpers."""

import json
from pathlib import Path

import nibabel
import numpy as np
from numpy.testing import assert_allclose

MODELS = Path(__file__).resolve().parent / "models"
STORED = MODELS.with_name("stored")
MEAN = MODELS / "mean.model"
LINE = MODELS / "line.model"
MATRIX = MODELS / "matrix.model"
REGRESSION = MODELS / "regression.model"
SQUARE_ROOT = MODELS / "square_root.model"

# Rotated and left-handed, with voxels of three sizes.
AFFINE = np.array([[0, 2.0, 0, -10], [1.5, 0, 0, 20], [0, 0, 3, 5], [0, 0, 0, 1]])


def column(rows, name):
    return np.array([float(row[name]) for row in rows])


def words(rows, name):
    return [row[name] for row in rows]


def counts(*shape, seed=0):
    """Small whole numbers, which every type holds exactly."""
    return np.random.default_rng(seed).integers(1, 100, shape).astype(float)


# For the line model: a batch of coefficients, and their lines without noise.
X = np.arange(4.0)
BETAS = counts(2, 3, 2, 2) / 10
MASK = counts(2, 3, 2, seed=1) > 50


def lines_of(beta):
    return beta[..., :1] + beta[..., 1:] * X


def save(name, values):
    np.save(name, values)
    return name


def save_image(name, values, affine=AFFINE, kind=nibabel.Nifti1Image):
    nibabel.save(kind(values, affine, dtype=values.dtype), name)
    return name


def load_result(folder, name):
    image = Path(folder, f"{name}.nii.gz")
    if image.exists():
        return np.asanyarray(nibabel.load(image).dataobj)
    return np.load(Path(folder, f"{name}.npy"))


def read_record(folder):
    return json.loads(Path(folder, "run.json").read_text(encoding="utf-8"))


def contents(folder):
    files = [path for path in Path(folder).rglob("*") if path.is_file()]
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def assert_means(folder, y, mask=None):
    """Checks a folder of results of the mean model."""
    picked = np.ones(y.shape[:-1], bool) if mask is None else mask
    for name, expected in ("mu", y.mean(axis=-1)), ("moment", y @ np.arange(y.shape[-1])):
        found = load_result(folder, name)
        assert found.shape == picked.shape
        assert_allclose(found, np.where(picked, expected, np.nan), rtol=1e-5, atol=1e-5)
    assert np.array_equal(load_result(folder, "status"), picked)
    assert np.array_equal(load_result(folder, "n_obs"), picked * y.shape[-1])


def assert_mentions(message, *parts):
    for part in parts:
        assert part in message
