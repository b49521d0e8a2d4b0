"""Interpolation and convolution, with their slopes, against SciPy and NumPy."""

import mpmath as mp
import numpy as np
import pytest
from library_support import COUNT, Probe, rounded
from model_support import TYPES, noise, run
from scipy import interpolate, signal

DEGREES = {"linear": 1, "spline": 3}


def along_axes(table, position, degree, differentiated=None):
    """SciPy's natural spline, or its straight lines, along each axis in turn."""
    for axis, at in enumerate(position):
        last = len(table) - 1
        ends = "natural" if degree == 3 else None
        curve = interpolate.make_interp_spline(np.arange(last + 1), table, degree, bc_type=ends)
        is_slope = axis == differentiated
        table = curve(np.clip(at, 0, last), int(is_slope)) * (not is_slope or 0 <= at <= last)
    return table


@pytest.mark.thinned
@pytest.mark.parametrize("precision", TYPES)
def test_tables_on_grids(modelc, precision):
    probe, expected = Probe(precision), {}
    for shape in (9,), (2, 7), (6, 3, 5):
        rank = len(shape)
        table = rounded(noise(*shape), precision)
        points = np.random.default_rng(1).uniform(-0.1, 1.1, (COUNT, rank)) * np.subtract(shape, 1)
        points[:2] = np.zeros(rank), np.subtract(shape, 1)
        points, direction = rounded(points, precision), rounded(noise(COUNT, rank), precision)
        probe.data(f"table{rank}", table, is_shared=True)
        probe.input(f"u{rank}", points, direction)
        given = ", ".join(f"u{rank}[i, {axis}]" for axis in range(rank))
        for kind, degree in DEGREES.items():
            name = f"{kind}_{rank}d"
            slopes = [[along_axes(table, at, degree, k) for k in range(rank)] for at in points]
            probe.output(name, f"{name}(table{rank}, {given})", (slopes * direction).sum(axis=1))
            expected[name] = np.array([along_axes(table, at, degree) for at in points])
    results = probe.run(modelc)
    for name, values in expected.items():
        probe.assert_close(results, name, values, 4, 12, 3, 3)


@pytest.mark.parametrize("precision", TYPES)
def test_uneven_knots(modelc, precision):
    """Here the table is each problem's own, and moves too."""
    rng = np.random.default_rng(0)
    knots = rounded(np.cumsum(rng.uniform(0.3, 1.5, 11)), precision)
    values, change = rounded(noise(2, 11), precision)
    x = rounded(np.r_[knots, rng.uniform(-1, knots[-1] + 1, COUNT)], precision)
    inside = np.clip(x, knots[0], knots[-1])
    probe, expected = Probe(precision), {}
    probe.data("knots", knots)
    probe.input("values", values, change)
    probe.input("x", x, 1)
    for name, degree, ends in ("interpolate", 1, None), ("interpolate_spline", 3, "natural"):
        curve, moved = (
            interpolate.make_interp_spline(knots, v, degree, bc_type=ends) for v in (values, change)
        )
        slopes = curve(inside, 1) * (x == inside) + moved(inside)
        probe.output(name, f"{name}(x[i], knots, values)", slopes)
        expected[name] = curve(inside)
    probe.lines.append("output disordered = interpolate(x[0], [0, knots[2], 1, 9], [1, 2, 3, 4])")
    results = probe.run(modelc)
    for name, found in expected.items():
        probe.assert_close(results, name, found, 4, 12, 3, 3)
    assert np.isnan(results["disordered"])


@mp.workdps(100)
def decayed(times, level, rate, power):
    """The integral of level(s) (s - t)^power exp(rate (s - t)), by antiderivatives."""
    rate, total = mp.mpf(rate) + mp.mpf(1e-19), 0

    def moment(degree, s):
        terms = (mp.ff(degree, k) * s ** (degree - k) / (-rate) ** k for k in range(degree + 1))
        return mp.exp(rate * s) * mp.fsum(terms) / rate

    for k in np.flatnonzero(np.diff(times)):
        first, last = mp.mpf(times[k]) - times[-1], mp.mpf(times[k + 1]) - times[-1]
        rise = (mp.mpf(level[k + 1]) - level[k]) / (last - first)
        for degree, weight in (power, level[k] - rise * first), (power + 1, rise):
            total += weight * (moment(degree, last) - moment(degree, first))
    return float(total)


@pytest.mark.parametrize("precision", TYPES)
def test_convolutions(modelc, precision):
    def periodic(x, kernel):
        return sum(weight * np.roll(x, k) for k, weight in enumerate(kernel))

    def same(x, kernel):
        return signal.convolve(x, kernel, "same", "direct")

    cases = {
        "convolve": ((37,), (20,), lambda x, kernel: np.convolve(x, kernel)[: len(x)]),
        "convolve_periodic": ((19,), (45,), periodic),
        "convolve_centred": ((37,), (6,), same),
        "convolve_2d": ((7, 9), (3, 4), same),
    }
    probe, expected = Probe(precision), {}
    for name, (shape, kernel_shape, function) in cases.items():
        x, dx = rounded(noise(2, *shape), precision)
        kernel, dk = rounded(noise(2, *kernel_shape, seed=1), precision)
        probe.input(f"{name}_x", x, dx)
        probe.input(f"{name}_k", kernel, dk)
        at = "[i, j]" if x.ndim == 2 else "[i]"
        probe.output(
            name, f"{name}({name}_x, {name}_k){at}", function(dx, kernel) + function(x, dk)
        )
        size = function(abs(x) + abs(dx), abs(kernel) + abs(dk))
        expected[name] = function(x, kernel), 2, 2, size, size
    times = rounded(np.cumsum(np.r_[2, 0, np.geomspace(1e-5, 30, 19)]), precision)
    level, rates = (
        rounded(1 + abs(noise(21)), precision),
        rounded([0, 1e-4, 0.3, 40, -0.02], precision),
    )
    probe.data("times", times)
    probe.data("level", level)
    probe.input("rate", rates, 1)
    values, slopes = (
        np.array(
            [[decayed(times[: j + 1], level, rate, power) for j in range(21)] for rate in rates]
        )
        for power in (0, 1)
    )
    probe.output("decayed", "convolve_exponential(times, level, rate[i])[j]", slopes)
    expected["decayed"] = values, 6, 12, values + 1e-9, 1e-6 - slopes
    results = probe.run(modelc)
    for name, limits in expected.items():
        probe.assert_close(results, name, *limits)


def test_a_missing_value_is_never_taken_for_zero(modelc):
    """A summary of data skips missing values, but the sums inside the library must not."""
    cases = [
        "linear_1d([1, 2, 4], gap)",
        "spline_1d([1, 2, 4], gap)",
        "spline_1d([1, 2, gap], 0.5)",
        "spline_2d([[1, 2], [3, 5]], 0.5, gap)",
        "interpolate_spline(gap, [0, 1, 2], [1, 2, 4])",
        "convolve([1, 2, 4], [1, gap])[2]",
        "convolve_periodic([1, gap, 4], [1, 2])[2]",
        "convolve_2d([[1, 2], [gap, 5]], [[1, 2], [3, 4]])[1, 1]",
        "convolve_exponential([0, 1, 2], [gap, 1, 1], 1)[2]",
        "gauss_legendre(partly, 0, 1, 5)",
        "integrate(partly, 0, 1)",
        "ode(rate, [1], 0, [1])[0, 0]",
        "solve_lower([[1, 0], [gap, 1]], [1, 1])[1]",
        "log_determinant([[1, 0], [gap, 1]])",
        "eigenvalues([[1, 0, 0], [0, 2, 0], [gap, 0, 3]])[0]",
        "log_density(dirichlet([gap, 1]), [0.5, 0.5])",
        "log_density(dirichlet([2, 1, 1]), [0.5, 0.5, gap - 0.5])",
        "log_density(multi_normal([0, gap], [[1, 0], [0, 1]]), [0, 0])",
    ]
    lines = ["data gap", "fn partly(x) = if x < 0.5 then gap else 1", "fn rate(t, y) = [gap]"]
    lines += [f"output case{k} = {case}" for k, case in enumerate(cases)]
    results = run(modelc, "eval", "\n".join(lines), (), {"gap": [0.5, np.nan]})
    for k, case in enumerate(cases):
        assert list(np.isfinite(results[f"case{k}"])) == [True, False], case
