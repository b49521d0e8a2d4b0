"""Error functions, Bessel functions, the incomplete gamma function and Legendre polynomials, with
their slopes, against mpmath."""

import mpmath as mp
import nibabel
import numpy as np
import pytest
from library_support import COUNT, Probe, rounded
from model_support import STATUSES, TYPES, fit
from numpy.testing import assert_allclose
from scipy import special


def spread(low, high, seed=0):
    return np.r_[low, high, np.random.default_rng(seed).uniform(low, high, COUNT - 2)]


def decades(low, high, seed=0):
    return np.exp(spread(np.log(low), np.log(high), seed))


def mixed(*parts):
    """Each part gives an equal share of the points."""
    return np.choose(np.arange(COUNT) % len(parts), parts)


def exact(function, *arguments):
    with mp.workdps(50):
        return np.array([function(*map(mp.mpf, at)) for at in zip(*arguments, strict=True)], float)


def dawson(x):
    return mp.sqrt(mp.pi) / 2 * mp.exp(-x * x) * mp.erfi(x)


def erfcx(x):
    return mp.exp(x * x) * mp.erfc(x)


def log_cdf(x):
    return mp.log(mp.ncdf(x)) if x < 0 else mp.log1p(-mp.ncdf(-x))


def quantile(p):
    z = mp.mpf(special.ndtri(float(p)))
    return z - (mp.ncdf(z) - p) / mp.npdf(z)


def wave(x):
    return np.minimum(1, 1 / np.sqrt(abs(x)))


def functions_of_one(precision):
    """Points, the function, its slope, and for each a size below which errors count as absolute."""
    edge, least = (9, 1e-36) if precision == "single" else (26, 1e-300)
    wide = mixed(spread(-8, 8), decades(1e-8, 1e8), -decades(1e-8, 1e8))
    waves = mixed(spread(-8, 8), spread(0, 50), decades(1e-8, 1e8))
    normal = mixed(spread(-4, 4), spread(-1.4 * edge, 1.4 * edge))
    chances = mixed(spread(1e-3, 0.999), decades(least, 0.1), 1 - decades(2e-7, 0.1))
    return {
        "dawson": (wide, dawson, lambda x: 1 - 2 * x * dawson(x), 0, lambda x: 0.5 / (1 + x * x)),
        "erfi": (spread(-edge, edge), mp.erfi, lambda x: mp.exp(x * x) * 2 / mp.sqrt(mp.pi), 0, 0),
        "erfcx": (
            mixed(spread(-edge, 8), spread(-2, 2), decades(1e-8, 1e8)),
            erfcx,
            lambda x: 2 * x * erfcx(x) - 2 / mp.sqrt(mp.pi),
            0,
            0,
        ),
        "normal_pdf": (normal, mp.npdf, lambda x: -x * mp.npdf(x), 0, 0),
        "normal_cdf": (normal, mp.ncdf, mp.npdf, 0, 0),
        "normal_log_cdf": (
            mixed(normal, normal, -decades(1, 1e8)),
            log_cdf,
            lambda x: mp.npdf(x) / mp.ncdf(x),
            0,
            0,
        ),
        "normal_quantile": (chances, quantile, lambda p: 1 / mp.npdf(quantile(p)), 0, 0),
        "bessel_j0": (waves, mp.j0, lambda x: -mp.j1(x), wave, wave),
        "bessel_j1": (
            waves,
            mp.j1,
            lambda x: mp.besselj(1, x, derivative=1),
            lambda x: np.minimum(abs(x) / 2, wave(x)),
            wave,
        ),
    }


def at_least(values, floor, x):
    return np.maximum(abs(values), floor(x) if floor else 0)


@pytest.mark.parametrize("precision", TYPES)
def test_functions_of_one_argument(modelc, precision):
    probe, expected = Probe(precision), {}
    for name, (points, function, slope, floor, slope_floor) in functions_of_one(precision).items():
        x = rounded(points, precision)
        values, slopes = exact(function, x), exact(slope, x)
        direction = rounded(1 / at_least(slopes, slope_floor, x), precision)
        probe.input(f"{name}_x", x, direction)
        probe.output(name, f"{name}({name}_x[i])", slopes * direction)
        expected[name] = values, 5, 6, at_least(values, floor, x)
    x, degree = rounded(spread(-1, 1), precision), np.arange(COUNT) % 21
    direction = rounded(1 / (1 + degree * (degree + 1) / 2), precision)
    probe.input("x", x, direction)
    slopes = exact(lambda n, x: mp.diff(lambda u: mp.legendre(n, u), x), degree * 1.0, x)
    probe.output("legendre", "legendre(mod(i, 21), x[i])", slopes * direction)
    expected["legendre"] = exact(mp.legendre, degree * 1.0, x), 24, 16, 1
    results = probe.run(modelc)
    for name, limits in expected.items():
        probe.assert_close(results, name, *limits)


def tail(a, x, is_upper):
    return mp.gammainc(a, *((x, mp.inf) if is_upper else (0, x)), regularized=True)


def tail_and_slopes(a, x, is_upper):
    density = mp.exp((a - 1) * mp.log(x) - x - mp.loggamma(a))
    here, step = tail(a, x, is_upper), a * mp.mpf(1e-22)
    return here, (tail(a + step, x, is_upper) - here) / step, -density if is_upper else density


@pytest.mark.thinned
@pytest.mark.parametrize("precision", TYPES)
def test_incomplete_gamma_and_its_inverse(modelc, precision):
    """A tail T is exp(log T), so its errors are counted in units of 1 + |log T|. Even points move
    the shape, and odd ones the other argument."""
    a = rounded(mixed(decades(1e-3, 1e3), decades(0.1, 30), np.ceil(spread(0.5, 12))), precision)
    chance = np.where(np.arange(COUNT) % 5, spread(0.01, 0.99, 1), decades(1e-25, 0.01, 1))
    moves_shape = np.arange(COUNT) % 2 == 0
    probe, expected = Probe(precision), {}

    def add(name, other, values, by_a, by_other, size):
        growth = np.where(moves_shape, by_a, by_other)
        direction = rounded(1 / (abs(growth) * size / abs(values)), precision)
        probe.input(f"{name}_a", a, direction * moves_shape)
        probe.input(f"{name}_x", other, direction * ~moves_shape)
        probe.output(name, f"{name}({name}_a[i], {name}_x[i])", growth * direction)
        expected[name] = values, 6, 32, size

    for name, is_upper in ("gamma_p", False), ("gamma_q", True):
        invert = special.gammainccinv if is_upper else special.gammaincinv
        x = rounded(np.maximum(invert(a, chance), 1e-9), precision)
        values, by_a, by_x = exact(lambda a, x, u=is_upper: tail_and_slopes(a, x, u), a, x).T
        depth = 1 - np.log(np.minimum(values, abs(by_x) * x / np.minimum(a, 1)))
        add(name, x, values, by_a, by_x, values * np.maximum(depth, 1))
        # Rounding the tail moves its root a little, which one step of Newton's method finds.
        p = rounded(values, precision)

        def root_and_slopes(a, x, p, is_upper=is_upper):
            for _ in range(2):
                here, by_a, by_x = tail_and_slopes(a, x, is_upper)
                x -= (here - p) / by_x
            return x, -by_a / by_x, 1 / by_x

        root, by_a, by_p = exact(root_and_slopes, a, x, p).T
        add(f"{name}_inverse", p, root, by_a, by_p, root * np.maximum(depth, 1 / a))
    results = probe.run(modelc)
    for name, limits in expected.items():
        probe.assert_close(results, name, *limits)


@pytest.mark.parametrize("precision", TYPES)
def test_limits_and_arguments_that_are_not_allowed(modelc, precision):
    cases = {
        "dawson": [(0, 0), (np.inf, 0), (1e30, 5e-31), (1e-30, 1e-30)],
        "erfi": [(0, 0), (-np.inf, -np.inf), (50, np.inf)],
        "erfcx": [(0, 1), (np.inf, 0), (-np.inf, np.inf), (1e30, 1e-30 / np.sqrt(np.pi))],
        "normal_cdf": [(0, 0.5), (np.inf, 1), (-np.inf, 0)],
        "normal_log_cdf": [(np.inf, 0), (-np.inf, -np.inf)],
        "normal_quantile": [(0, -np.inf), (0.5, 0), (1, np.inf), (-0.1, np.nan), (1.1, np.nan)],
        "bessel_j0": [(0, 1), (np.inf, 0)],
        "bessel_j1": [(0, 0), (-np.inf, 0)],
        "jinc": [(0, 0.5), (-7, special.j1(7) / 7)],
        "legendre": [(0, 5, 1), (3, 2, 17), (9, -1, -1), (-1, 0, np.nan), (1.5, 0, np.nan)],
        "gamma_p": [(2, 0, 0), (2, np.inf, 1), (2, 1e30, 1), (0, 1, np.nan), (1, -1, np.nan)],
        "gamma_q": [(2, 0, 1), (2, 1e30, 0), (1e5, 1e5, special.gammaincc(1e5, 1e5))],
        "gamma_p_inverse": [(2, 0, 0), (2, 1, np.inf), (1e-4, 0.5, 0), (2, 1.5, np.nan)],
        "gamma_q_inverse": [
            (2, 1, 0),
            (1e5, 0.3, special.gammainccinv(1e5, 0.3)),
            (-1, 0.5, np.nan),
        ],
    }
    lines, arrays, expected = ["param a", "minimize a^2"], {}, {}
    for name, rows in cases.items():
        table = np.array([*rows, [np.nan] * len(rows[0])])
        arrays[f"{name}_x"], expected[name] = [table, table], table[:, -1]
        given = ", ".join(f"{name}_x[i, {k}]" for k in range(table.shape[1] - 1))
        lines += [f"data {name}_x{list(table.shape)}", f"output {name}[i] = {name}({given})"]
    results = fit(modelc, "\n".join(lines), "--precision", precision, **arrays)
    for name, values in expected.items():
        assert results[name][0] == pytest.approx(values, rel=1e-5, abs=0, nan_ok=True), name


@pytest.mark.parametrize(("precision", "within"), [("single", 1e-4), ("double", 1e-9)])
def test_the_watson_example_inverts_a_map(modelc, examples, precision, within):
    k = np.r_[np.geomspace(1e-3, 1, 198), np.linspace(1, 63.9, 800)]
    tau = np.r_[special.hyp1f1(1.5, 2.5, k) / special.hyp1f1(0.5, 1.5, k) / 3, 0.2, 1]
    image = nibabel.Nifti1Image(tau.reshape(10, 10, 10).astype(TYPES[precision]), np.eye(4))
    nibabel.save(image, "tau.nii.gz")
    options = "--precision", precision, "-o", "watson/"
    modelc.run("fit", examples / "watson.model", "tau=tau.nii.gz", *options)
    found, status = (
        nibabel.load(f"watson/{n}.nii.gz").get_fdata().ravel() for n in ("k", "status")
    )
    assert_allclose(found, np.r_[k, 0, 64], rtol=within, atol=within)
    assert [STATUSES.split()[int(code)] for code in status] == ["ok"] * 998 + ["at_bound"] * 2
