"""Cholesky's factor, linear systems, and distributions of vectors, against NumPy and SciPy."""

import numpy as np
import pytest
from library_support import Probe, rounded
from model_support import assert_drawn_from, assert_status, fit, noise, simulate
from numpy.testing import assert_allclose
from scipy import linalg, special, stats


def covariances(count, size, precision, seed=0):
    roots = noise(count, size, 3 * size, seed=seed)
    return rounded(roots @ roots.transpose(0, 2, 1) / (3 * size), precision)


@pytest.mark.thinned
@pytest.mark.parametrize(("precision", "size"), [("single", 3), ("double", 6)])
def test_factors_solutions_and_densities(modelc, precision, size):
    matrices, change = covariances(5, size, precision), covariances(5, size, precision, 1)
    x, dx = rounded(noise(2, 5, size, seed=2), precision)
    alpha = rounded(np.geomspace(0.5, 40, 5 * size).reshape(5, size), precision)
    shares = np.random.default_rng(3).multinomial(1024 - size, alpha / alpha.sum(1)[:, None]) + 1
    shares = shares / 1024
    probe = Probe(precision, f"let zero[j in {size}] = 0")
    probe.input("A", matrices, change)
    probe.input("x", x, dx)
    probe.input("alpha", alpha, dx)
    probe.data("shares", shares)

    lower, inverse = np.linalg.cholesky(matrices), np.linalg.inv(matrices)
    whitened = np.linalg.inv(lower) @ change @ np.linalg.inv(lower).transpose(0, 2, 1)
    solved = np.matvec(inverse, x)
    trace, pushed = np.einsum("nij,nji->n", inverse, change), np.matvec(change, solved)
    density = [stats.multivariate_normal(cov=c).logpdf(v) for c, v in zip(matrices, x, strict=True)]
    score = np.log(shares) - special.digamma(alpha) + special.digamma(alpha.sum(1))[:, None]
    cases = {
        "cholesky(A[i])[j, k]": (lower, lower @ (np.tril(whitened) - np.eye(size) * whitened / 2)),
        "solve_symmetric(A[i], x[i])[j]": (solved, np.matvec(inverse, dx - pushed)),
        "inverse_symmetric(A[i])[j, k]": (inverse, -inverse @ change @ inverse),
        "log_determinant(A[i])": (np.linalg.slogdet(matrices)[1], trace),
        "log_density(multi_normal(zero, A[i]), x[i])": (
            density,
            np.vecdot(solved, pushed / 2 - dx) - trace / 2,
        ),
        "log_density(multi_normal_cholesky(x[i], cholesky(A[i])), zero)": (
            density,
            np.vecdot(solved, pushed / 2 - dx) - trace / 2,
        ),
        "log_density(dirichlet(alpha[i]), shares[i])": (
            [stats.dirichlet(a).logpdf(v) for a, v in zip(alpha, shares, strict=True)],
            np.vecdot(score, dx),
        ),
    }
    for number, (expression, (_, slopes)) in enumerate(cases.items()):
        probe.output(f"case{number}", expression, slopes)
    probe.lines.append("""output refused = [
        log_density(multi_normal([0, 0], [[1, 0], [2, 1 + t]]), [0, 0]),
        log_density(dirichlet([1, 2]), [0.5, 0.6 + t]), log_density(dirichlet([1, 1]), [-1, 2 + t]),
        log_density(dirichlet([t, 2]), [0.5, 0.5])]""")
    results = probe.run(modelc)
    for number, (values, slopes) in enumerate(cases.values()):
        sizes = np.max(np.abs(values)), np.max(abs(slopes))
        probe.assert_close(results, f"case{number}", values, 200, 200, *sizes)
    assert (results["refused"] == -np.inf).all()


def test_fit_of_a_mean_and_covariance(modelc):
    model = """
        data y[n, 2]
        param centre[2]
        param variance[2] > 0
        param shared start 0
        y[i] ~ multi_normal(centre, [[variance[0], shared], [shared, variance[1]]])
    """
    y = noise(2, 60, 2) @ [[1, 0.8], [0, 2]] + [3, -1]
    y[0, 7, 1] = np.nan
    results = fit(modelc, model, y=y)
    assert_status(results)
    assert_allclose(results["centre"][0], np.delete(y[0], 7, axis=0).mean(axis=0), 1e-6)
    covariance = np.cov(y[1].T, bias=True)
    assert_allclose(results["centre"][1], y[1].mean(axis=0), 1e-6)
    assert_allclose(results["centre_se"][1], np.sqrt(np.diag(covariance) / 60), 1e-5)
    assert_allclose(
        [*results["variance"][1], results["shared"][1]], covariance.flat[[0, 3, 1]], 1e-6
    )
    loglik = stats.multivariate_normal(y[1].mean(axis=0), covariance).logpdf(y[1]).sum()
    assert_allclose(results["loglik"][1], loglik)


def test_draws(modelc):
    model = """
        data covariance[3, 3]
        data y[2, 3]
        param shares[3] : simplex ~ dirichlet([0.3, 2, 5])
        y[i] ~ multi_normal([1, 2, 3], covariance)
        output sparse = draw(dirichlet([0.001, 0.003]))
    """
    covariance = covariances(1, 3, "double")[0]
    results = simulate(modelc, model, "--problems", 20000, covariance=covariance)
    assert_status(results)
    white = ((results["y"] - [1, 2, 3]) @ linalg.inv(linalg.sqrtm(covariance))).reshape(-1, 6)
    for direction in *np.eye(6), np.ones(6) / np.sqrt(6):
        assert_drawn_from(white @ direction, stats.norm())
    assert_drawn_from((white**2).sum(axis=1), stats.chi2(6))
    shares = results["shares"]
    assert_allclose([shares.sum(axis=1), results["sparse"].sum(axis=1)], 1, 1e-6)
    assert_drawn_from(shares[:, 0], stats.beta(0.3, 7))
    assert_drawn_from(shares[:, 1] / shares[:, 1:].sum(axis=1), stats.beta(2, 5))
    assert_drawn_from(
        1.0 * (results["sparse"][:, 0] > 0.5), stats.bernoulli(stats.beta(0.001, 0.003).sf(0.5))
    )
