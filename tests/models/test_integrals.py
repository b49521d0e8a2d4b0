"""Quadrature and differential equations, with their slopes, against closed forms and SciPy."""

import json

import numpy as np
import pytest
from library_support import Probe, rounded
from model_support import (
    IS_LONG,
    LONG,
    TYPES,
    assert_fit,
    assert_status,
    fit,
    hessian,
    jacobian,
    minimum,
    noise,
    sample,
)
from numpy.testing import assert_allclose
from scipy import integrate, interpolate, linalg, special, stats

# The integrand of x and c, the limits, and the integral's value and slope at c.
INTEGRALS = {
    "smooth": (
        "exp(c * x^2)",
        "0, 1",
        lambda c: special.hyp1f1(0.5, 1.5, c),
        lambda c: special.hyp1f1(1.5, 2.5, c) / 3,
    ),
    "backwards": (
        "1 / (1 + x^2)",
        "9 * c, 0",
        lambda c: -np.arctan(9 * c),
        lambda c: -9 / (1 + 81 * c**2),
    ),
    "waves": (
        "1 + cos(20 * c * x)",
        "0, 1",
        lambda c: 1 + np.sin(20 * c) / (20 * c),
        lambda c: (np.cos(20 * c) - np.sin(20 * c) / (20 * c)) / c,
    ),
    "kink": (
        "c * abs(x - held(c))",
        "0, 4",
        lambda c: c * (c**2 - 4 * c + 8),
        lambda c: c**2 - 4 * c + 8,
    ),
    "jump": ("if x < c then c else 0", "0, 4", lambda c: c**2, lambda c: c),
    "pole": ("1 / sqrt(x)", "0, c", lambda c: 2 * np.sqrt(c), lambda c: 1 / np.sqrt(c)),
    "tail": ("x^2 * exp(-c * x)", "0, inf", lambda c: 2 / c**3, lambda c: -6 / c**4),
    "line": (
        "exp(-c * x^2)",
        "-inf, inf",
        lambda c: np.sqrt(np.pi / c),
        lambda c: -np.sqrt(np.pi / c) / (2 * c),
    ),
}


@pytest.mark.parametrize("precision", TYPES)
def test_quadrature(modelc, precision):
    c = rounded(np.random.default_rng(0).uniform(0.3, 3.7, 64), precision)
    probe = Probe(precision)
    probe.input("c", c, 1)
    for name, (integrand, limits, _, slope) in INTEGRALS.items():
        probe.lines.append(
            f"fn {name}(c) {{\nfn f(x) = {integrand}\nreturn integrate(f, {limits})\n}}"
        )
        probe.output(name, f"{name}(c[i])", slope(c))
    probe.lines += ["fn power(x) = 24 * x^23", "fn reciprocal(x) = 1 / x"]
    probe.output("fixed", "gauss_legendre(power, 0, c[i], 12)", 24 * c**23)
    probe.lines += ["output divergent = integrate(reciprocal, 0, c[0])"]
    probe.lines += ["output undefined = integrate(sqrt, -1, c[0])"]
    results = probe.run(modelc)
    for name, (_, _, value, slope) in INTEGRALS.items():
        probe.assert_close(results, name, value(c), 40, 80, None, abs(slope(c)) + abs(value(c)))
    probe.assert_close(results, "fixed", c**24, 40, 40, None, 24 * c**23 + 1e-6)
    assert np.isnan([results["divergent"], results["undefined"]]).all()


EQUATIONS = """
    fn spring(t, y) = [y[1], -k^2 * y[0]]
    fn chain(t, y) = [-k * y[0], k * y[0] - y[1]]
    fn switched(t, y) = [if t > 1002.3 then k else 0]
    fn explosion(t, y) = [y[0]^2]
    fn stiff(t, y) = [-1e7 * (y[0] - cos(t))]
    let swing = ode(spring, [1, 0], 0, times)
    let decay = ode(chain, [1e-9, 0], 0, later)
    let clock[i] = 1000 + held(later[i])
    let ramp = ode(switched, [0], 1000, clock)
    output exploded = ode(explosion, [k], 0, [0.1, 1, 2])
    output long_gone = ode(chain, [1, 0], 0, [3000])
    output too_stiff = ode(stiff, [k], 0, [1])
"""


@pytest.mark.parametrize(("precision", "within"), [("single", 2e-5), ("double", 2e-8)])
def test_equations_with_closed_forms(modelc, precision, within):
    """Times may repeat, go backwards and move with parameters."""
    times, later, k = np.array([0, 0.5, 3, 3, 8, -2]), np.arange(1.0, 21), 1.5
    probe = Probe(precision)
    probe.input("k", k, 1)
    probe.input("times", times, 1)
    probe.data("later", later)
    probe.lines.append(EQUATIONS)
    second = (np.exp(-later) - np.exp(-k * later)) / (k - 1)
    ramp = np.maximum(later - 2.3, 0)
    probe.output("swung", "swing[i, 0]", -np.sin(k * times) * (times + k))
    probe.output(
        "decayed", "1e9 * decay[i, 1]", k * later * np.exp(-k * later) / (k - 1) - second / (k - 1)
    )
    probe.output("ramped", "ramp[i, 0]", ramp)
    results = probe.run(modelc)
    units = within / np.finfo(TYPES[precision]).eps
    probe.assert_close(results, "swung", np.cos(k * times), units, units, 1, 10)
    probe.assert_close(results, "decayed", k * second, units, units, None, 10 * second)
    probe.assert_close(results, "ramped", k * ramp, units, units, 10, 10)
    assert_allclose(results["exploded"][:, 0], [k / (1 - 0.1 * k), np.nan, np.nan], within)
    assert_allclose(results["long_gone"], 0, atol=1e-12)
    assert np.isnan(results["too_stiff"]).all()


@LONG
def test_many_equations_that_all_interact(modelc):
    model = """
        data A[m, m]
        data y[m]
        param speed start 1
        fn rate(t, z) {
          let change[j in m] = speed * sum(l: A[j, l] * z[l])
          return change
        }
        let first[j in m] = if j == 0 then 1 else 0
        let z = ode(rate, first, 0, [1, 2])
        y[j] ~ normal(z[1, j], 1)
    """
    matrix = noise(20, 20) / 5
    end = linalg.expm(2 * 1.25 * matrix)[:, 0]
    results = fit(modelc, model, A=matrix, y=end)
    assert_status(results)
    expected = 1.25, 1 / np.linalg.norm(2 * matrix @ end)
    assert_allclose([results["speed"].item(), results["speed_se"].item()], expected, 1e-6)


def test_lynx_and_hare(modelc, examples, shared_data):
    folder = shared_data / "posteriors" / "hudson_lynx_hare-lotka_volterra"
    data, reference = (
        json.loads((folder / f"{name}.json").read_text(encoding="utf-8"))
        for name in ("data", "reference")
    )
    inputs = {name: np.array(data[name], float) for name in ("ts", "y_init", "y")}
    model = (examples / "lotka_volterra.model").read_text(encoding="utf-8")

    def joined(results, suffix=""):
        return np.concatenate(
            [results[name + suffix].ravel() for name in ("theta", "z_init", "sigma")]
        )

    def cost(p):
        def rate(_, z):
            return (p[0] - p[1] * z[1]) * z[0], (p[3] * z[0] - p[2]) * z[1]

        path = integrate.odeint(
            rate, p[4:6], np.r_[0, inputs["ts"]], tfirst=True, rtol=1e-12, atol=1e-12
        )
        total = stats.lognorm.logpdf(
            np.r_[[inputs["y_init"]], inputs["y"]], p[6:], scale=path
        ).sum()
        total += stats.norm.logpdf(p[:4], [1, 0.05] * 2, [0.5, 0.05] * 2).sum()
        return -total - stats.lognorm.logpdf(p[4:], 1, scale=[10, 10, 1 / np.e, 1 / np.e]).sum()

    mean, sd = (
        np.array([p[key] for p in reference["parameters"].values()]) for key in ("mean", "sd")
    )
    fitted = fit(modelc, model, **inputs)
    assert_status(fitted)
    assert_allclose(jacobian(cost, joined(fitted)) * sd, 0, atol=1e-4)
    assert_allclose((joined(fitted) - mean) / sd, 0, atol=1)
    if not IS_LONG:
        return
    drawn = sample(modelc, model, "--precision", "single", "--draws", 2000, **inputs)
    assert_status(drawn)
    assert_allclose((joined(drawn, "_mean") - mean) / sd, 0, atol=0.25)
    assert_allclose(joined(drawn, "_sd"), sd, rtol=0.2)


def test_second_derivatives_and_a_dirichlet_prior(modelc):
    model = """
        param a ~ normal(1, 0.3)
        param shares[3] : simplex ~ dirichlet([3, 4, 6])
        fn bell(x) = exp(-a * x^2)
        fn rate(t, y) = [-a * y[0]^2]
        target += integrate(bell, 0, a) + ode(rate, [a], 0, [2 * a])[0, 0]
        target += spline_1d([0, 1, a^2, 1], a + 0.5) + convolve_exponential([0, 2], [1, 1], a)[1]
    """

    def cost(point):
        (a,) = point
        total = np.sqrt(np.pi / a) / 2 * special.erf(a**1.5) + a / (1 + 2 * a**3)
        total += interpolate.CubicSpline(range(4), [0, 1, a**2, 1], bc_type="natural")(a + 0.5)
        return ((a - 1) / 0.3) ** 2 / 2 - total + np.expm1(-2 * a) / a

    results = fit(modelc, model, "--precision", "double")
    assert_status(results)
    best = minimum(cost, [1.0])
    assert_fit(results, ["a"], (best, np.linalg.inv(hessian(cost, best))))
    assert_allclose(results["shares"].ravel(), [0.2, 0.3, 0.5], 1e-6)
