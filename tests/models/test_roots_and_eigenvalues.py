"""Cubic roots and symmetric eigenproblems, with their slopes, against mpmath and NumPy."""

import mpmath as mp
import numpy as np
import pytest
from library_support import COUNT, Probe, rounded
from model_support import TYPES, assert_status, fit, hessian, minimum, noise
from numpy.testing import assert_allclose
from scipy import special
from scipy.stats import special_ortho_group


@mp.workdps(40)
def complex_roots(c):
    """NumPy's, sharpened by Newton's method."""
    c0, c1, c2, c3 = map(mp.mpf, c)
    roots = [mp.mpc(x) for x in np.roots(c[::-1])]
    for _ in range(4):
        roots = [
            x - (c0 + x * (c1 + x * (c2 + x * c3))) / (c1 + x * (2 * c2 + 3 * x * c3))
            for x in roots
        ]
    return np.array(roots, complex)


@pytest.mark.parametrize("precision", TYPES)
def test_cubic_roots(modelc, precision):
    """Errors are in units of what rounding the coefficients would do to each root."""
    rng = np.random.default_rng(0)
    sizes = rng.standard_normal((COUNT, 4)) * 10 ** (
        rng.uniform(-5, 5, (COUNT, 4)) * (rng.random((COUNT, 1)) < 0.5)
    )
    three = rounded([np.poly(row[:3])[::-1] * row[3] for row in sizes], precision)
    one = rounded(
        [np.poly([a, b + c * 1j, b - c * 1j])[::-1] * d for a, b, c, d in sizes], precision
    )
    probe, expected = Probe(precision), {}
    for name, c in ("three", three), ("one", one):
        found = np.array([complex_roots(row) for row in c])
        # Roots that nearly meet can be real or not, by a rounding.
        gaps = abs(found - np.roll(found, 1, axis=1)) / abs(found)
        c, found = c[gaps.min(axis=1) > 0.02], found[gaps.min(axis=1) > 0.02]
        roots = np.sort(np.where(found.imag == 0, found.real, np.inf))[
            :, : 3 if name == "three" else 1
        ]
        powers = roots[..., None] ** np.arange(4)
        slope = np.einsum("nrk,nk->nr", powers[..., :3], c[:, 1:] * [1, 2, 3])
        size = np.einsum("nrk,nk->nr", abs(powers), abs(c)) / abs(slope)
        direction = rounded(c * rng.choice([-1, 1], c.shape), precision)
        probe.input(f"{name}_c", c, direction)
        slopes = -np.einsum("nrk,nk->nr", powers, direction) / slope
        probe.output(name, f"cubic_roots({name}_c[i])[j]", slopes)
        expected[name] = roots, 4, 40, size, size**2 / abs(roots)
    awkward = {
        (-2, 5, -4, 1): [1, 1, 2],
        (-1, 3, -3, 1): [1, 1, 1],
        (0, 0, 0, 1): [0, 0, 0],
        (0, -4, 0, 1): [-2, 0, 2],
        (0, 0, -3, 1): [0, 0, 3],
        (-8, 0, 0, 1): [2, np.nan, np.nan],
        (0, 1, 0, 1): [0, np.nan, np.nan],
        (6, -5, 1, 0): [2, 3, np.nan],
        (0, 0, 1, 0): [0, 0, np.nan],
        (3, 2, 0, 0): [-1.5, np.nan, np.nan],
        (1, 0, 1, 0): [np.nan] * 3,
        (1, 0, 0, 0): [np.nan] * 3,
        (1, np.nan, 1, 1): [np.nan] * 3,
    }
    probe.data("special", list(awkward))
    probe.lines.append("output special_roots[i] = cubic_roots(special[i])")
    results = probe.run(modelc)
    for name, limits in expected.items():
        probe.assert_close(results, name, *limits)
    assert_allclose(results["special_roots"], list(awkward.values()), rtol=1e-6)


def matrices(spectra, precision):
    turns = special_ortho_group.rvs(3, len(spectra), random_state=1)
    turns[::7] = np.eye(3)[[2, 0, 1]]
    turned = np.einsum("nik,nk,njk->nij", turns, spectra, turns)
    return rounded(turned + turned.transpose(0, 2, 1), precision) / 2


def eigenpairs(matrix):
    """Largest first, with vectors as rows whose largest element is positive."""
    with mp.workdps(30):
        values, vectors = mp.eigsy(mp.matrix(matrix))
    vectors = np.array(vectors.T.tolist(), float)[::-1]
    sides = np.sign(vectors.max(axis=1) + vectors.min(axis=1))
    return np.array(list(values), float)[::-1], vectors * sides[:, None]


@pytest.mark.thinned
@pytest.mark.parametrize("precision", TYPES)
def test_eigenvalues_and_vectors(modelc, precision):
    rng = np.random.default_rng(0)
    scales = 10 ** rng.uniform(-12, 12, (COUNT, 1))
    near = 10 ** rng.uniform(-18, -1, (COUNT, 3)) * rng.choice([-1, 0, 1], (COUNT, 3))
    shapes = rng.permutation(np.resize([[1, 1, 1], [1, 1, 3], [-2, 1, 1], [1, 0, 0]], (COUNT, 3)))
    apart = matrices(
        (noise(COUNT, 1) + np.cumsum(rng.uniform(0.3, 1, (COUNT, 3)), 1)) * scales, precision
    )
    close = matrices(
        np.r_[np.zeros((1, 3)), np.ones((1, 3)), ((shapes + near) * scales)[2:]], precision
    )
    change = matrices(noise(COUNT, 3, seed=2), precision)[::-1]
    probe = Probe(
        precision, "fn vectors_of(A[3, 3]) {\nlet (values, vectors) = eigen(A)\nreturn vectors\n}"
    )
    norm = np.linalg.norm(apart, 2, axis=(1, 2))[:, None]
    direction = rounded(change * norm[..., None], precision)
    probe.data("norm", norm[:, 0])
    probe.input("A", apart, direction)
    values, vectors = map(np.array, zip(*map(eigenpairs, apart), strict=True))
    turned = np.einsum("nki,nij,nmj->nkm", vectors, direction, vectors)
    gaps = values[:, :, None] - values[:, None, :] + np.diag([np.inf] * 3)
    probe.output("values", "eigenvalues(A[i])[j] / norm[i]", np.einsum("nkk->nk", turned) / norm)
    probe.output("vectors", "vectors_of(A[i])[j, k]", turned / gaps @ vectors)
    # Where eigenvalues meet, only what treats them alike has a slope, as their sum of squares.
    reach = np.maximum(np.linalg.norm(close, 2, axis=(1, 2)), 1e-12)
    direction = rounded(change * reach[:, None, None], precision)
    probe.data("reach", reach)
    probe.input("B", close, direction)
    squares = 2 * np.einsum("nij,nij->n", close, direction) / reach**2
    probe.output("squares", "sum(j in 3: (eigenvalues(B[i])[j] / reach[i])^2)", squares)
    probe.lines += ["output close_values[i] = eigenvalues(B_at[i])"]
    probe.lines += ["output close_vectors[i] = vectors_of(B_at[i])"]
    results = probe.run(modelc)
    probe.assert_close(results, "values", values / norm, 4, 40, 1)
    leverage = norm[..., None] / abs(gaps).min(axis=2, keepdims=True)
    probe.assert_close(results, "vectors", vectors, 4, 20, 1 + leverage, (1 + leverage) ** 2)
    probe.assert_close(results, "squares", (close**2).sum(axis=(1, 2)) / reach**2, 20, 60, 1)
    values, vectors = (
        results["close_values"] / reach[:, None],
        results["close_vectors"].astype(float),
    )
    close, within = close / reach[:, None, None], 8 * np.finfo(TYPES[precision]).eps
    assert (np.diff(values) <= 0).all()
    assert_allclose(values, np.linalg.eigvalsh(close)[:, ::-1], rtol=0, atol=within)
    assert_allclose(vectors @ vectors.transpose(0, 2, 1) - np.eye(3), 0, atol=within)
    assert_allclose(vectors @ close, values[..., None] * vectors, rtol=0, atol=within)


def test_second_derivatives(modelc):
    """A Hessian through eigenvalues, eigenvectors, a cubic's root and the special functions."""
    model = """
        param p[3] start [0.4, 0.7, 1.2]
        let (values, vectors) = eigen([[p[0], 0, 0], [p[1], 2, 0], [0.3, p[2], p[0] * p[1] - 1]])
        let root = cubic_roots([p[0], -3, p[1], p[2]])[1]
        target += values[0] * values[2] + 3 * vectors[0, 0] * vectors[1, 2] + root
        target += dawson(p[0]) + erfcx(-p[1]) + bessel_j1(5 * p[2]) / 9 + normal_log_cdf(p[0])
        target += gamma_p(p[1], p[2]) + gamma_q_inverse(3 * p[2], p[0]) + normal_quantile(p[1])
        p[i] ~ normal([0.4, 0.7, 1.2][i], 0.1)
    """

    def cost(p):
        values, vectors = np.linalg.eigh([[p[0], 0, 0], [p[1], 2, 0], [0.3, p[2], p[0] * p[1] - 1]])
        vectors = (vectors * np.sign(vectors.max(axis=0) + vectors.min(axis=0))).T
        total = values[0] * values[2] + 3 * vectors[2, 0] * vectors[1, 2]
        total += np.sort(np.roots([p[2], p[1], -3, p[0]]))[1]
        total += special.dawsn(p[0]) + special.erfcx(-p[1]) + special.j1(5 * p[2]) / 9
        total += special.log_ndtr(p[0]) + special.gammainc(p[1], p[2]) + special.ndtri(p[1])
        total += special.gammainccinv(3 * p[2], p[0])
        return 50 * ((p - [0.4, 0.7, 1.2]) ** 2).sum() - total

    results = fit(modelc, model, "--precision", "double", "--method", "lm", "--covariance")
    assert_status(results)
    best = minimum(cost, [0.4, 0.7, 1.2])
    assert_allclose(results["p"].ravel(), best, atol=1e-6)
    assert_allclose(
        np.linalg.inv(results["covariance"]).reshape(3, 3), hessian(cost, best), atol=1e-4
    )
