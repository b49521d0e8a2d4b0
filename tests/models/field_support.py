"""Fields, point patterns and their posteriors in NumPy, mostly with dense covariances."""

from pathlib import Path

import nibabel as nib
import numpy as np
from model_support import read_folder
from scipy import special
from scipy.spatial.distance import cdist


def matern(distance, scale, smoothness):
    r = np.maximum(np.sqrt(2 * smoothness) * distance / scale, 1e-30)
    return 2 * (r / 2) ** smoothness * special.kv(smoothness, r) / special.gamma(smoothness)


def distances(shape, spacing):
    """Between all cells of a grid, in row-major order."""
    cells = np.indices(shape).reshape(len(shape), -1).T * spacing
    return cdist(cells, cells)


def embedded_field(correlation, spacing, white):
    lags = np.meshgrid(*(np.minimum(np.arange(m), m - np.arange(m)) for m in white.shape),
                       indexing="ij")  # fmt: skip
    base = correlation(np.linalg.norm(np.stack(lags, axis=-1) * spacing, axis=-1))
    return np.fft.ifftn(np.sqrt(np.fft.fftn(base).real.clip(0)) * np.fft.fftn(white)).real


def run_standard(modelc, command, *arguments):
    """The results by name. Images have their fourth axis first again."""
    done = modelc.run(command, *arguments, "-o", "out/", "--force", status=None)
    assert done.returncode in (0, 3), done.stderr
    results = read_folder("out")
    for path in Path("out").glob("*.nii.gz"):
        values = nib.load(path).get_fdata()
        results[path.name.split(".")[0]] = (
            np.moveaxis(values, -1, 0) if values.ndim == 4 else values
        )
    return results


def scatter(rng, counts, window):
    """So many points in each cell, anywhere in it."""
    cells = np.repeat(np.indices(counts.shape).reshape(2, -1).T, counts.ravel(), axis=0)
    low, high = np.reshape(window, (2, 2)).T
    return (low + (cells + rng.random(cells.shape)) / counts.shape * (high - low)).T


def hamiltonian_fields(rng, counts, mean, covariance, chains, draws):
    """Draws of f, where counts ~ Poisson(exp(f) / cells), by plain HMC: [draw, chain, cell]."""
    root, counts = np.linalg.cholesky(covariance).astype(np.float32), counts.ravel()

    def visit(white):
        field = mean + white.astype(np.float32) @ root.T
        rate = np.exp(field) / counts.size
        cost = np.sum(white**2 / 2 + rate - counts * field, axis=1)
        return field, cost, white + (rate - counts).astype(np.float32) @ root

    white, kept = rng.standard_normal((chains, counts.size)), []
    for _ in range(draws + 30):
        field, cost, slope = visit(white)
        step, speed, moved = rng.uniform(0.08, 0.16), rng.standard_normal(white.shape), white
        energy = cost + np.sum(speed**2, axis=1) / 2
        for _ in range(12):
            speed = speed - step / 2 * slope
            moved = moved + step * speed
            _, cost, slope = visit(moved)
            speed = speed - step / 2 * slope
        is_taken = np.log(rng.random(chains)) < energy - cost - np.sum(speed**2, axis=1) / 2
        white = np.where(is_taken[:, None], moved, white)
        kept.append(field)
    return np.array(kept[30:])


def elliptical_hyperparameters(rng, counts, log_prior, start, draws):
    """Draws of (mu, log sigma2, log beta) for an exponential correlation on the unit square.

    Elliptical slices move the whitened field, and a random walk moves the three.
    """
    apart, cells = distances(counts.shape, 1 / max(counts.shape)), counts.size

    def root_at(point):
        return np.exp(point[1] / 2) * np.linalg.cholesky(np.exp(-apart / np.exp(point[2])))

    def log_likelihood(field):
        return counts.ravel() @ field - np.exp(field).sum() / cells

    point, white, kept = np.array(start), np.zeros(cells), []
    root = root_at(point)
    for _ in range(draws):
        for _ in range(5):
            level = log_likelihood(point[0] + root @ white) + np.log(rng.random())
            other, angle = rng.standard_normal(cells), rng.uniform(0, 2 * np.pi)
            ends = [angle - 2 * np.pi, angle]
            while True:
                moved = white * np.cos(angle) + other * np.sin(angle)
                if log_likelihood(point[0] + root @ moved) > level:
                    break
                ends[int(angle > 0)] = angle
                angle = rng.uniform(*ends)
            white = moved
        tried = point + rng.normal(0, [0.12, 0.25, 0.4])
        if np.isfinite(log_prior(tried)):
            new_root = root_at(tried)
            gain = log_prior(tried) + log_likelihood(tried[0] + new_root @ white)
            gain -= log_prior(point) + log_likelihood(point[0] + root @ white)
            point, root = (tried, new_root) if np.log(rng.random()) < gain else (point, root)
        kept.append(point)
    return np.array(kept[draws // 10 :])


def ellipsoid(name, edge, radii=(70, 88, 72), centre=(0, -18, 10)):
    """Saves a mask about where a brain is in MNI space, with x running leftwards."""
    half = np.ceil(np.divide(radii, edge)).astype(int)
    affine = np.diag([-edge, edge, edge, 1.0])
    affine[:3, 3] = centre - affine[:3, :3] @ half
    world = nib.affines.apply_affine(affine, np.stack(np.indices(2 * half + 1), axis=-1))
    mask = np.linalg.norm((world - centre) / radii, axis=-1) <= 1
    nib.save(nib.Nifti1Image(mask.astype(np.uint8), affine), name)
    return mask, world
