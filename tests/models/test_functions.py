"""Built-in and special functions, with their derivatives, against SciPy."""

import numpy as np
import pytest
from model_support import TYPES, assert_status, fit
from numpy.testing import assert_allclose
from scipy import special

POSITIVE = np.geomspace(1e-4, 1e4, 400)
SIGNED = np.r_[-POSITIVE[::2], POSITIVE[::2]]
MODERATE = np.linspace(-30, 30, 400)
BETWEEN_POLES = np.r_[POSITIVE[::2], -np.arange(200) // 10 + np.linspace(0.05, 0.95, 200)]
SHARES = special.expit(np.linspace(-12, 12, 400))


def ratio(x):
    return special.i1e(x) / special.i0e(x)


def log_i0(x):
    series = np.log1p(sum((x / 2) ** (2 * k) / special.factorial(k) ** 2 for k in range(1, 12)))
    return np.where(abs(x) < 1, series, np.log(special.i0e(x)) + abs(x))


# Points, value, slope, and the size below which errors count as absolute.
FUNCTIONS = {
    "logit": (SHARES, special.logit, lambda p: 1 / (p * (1 - p)), 1),
    "inv_logit": (MODERATE, special.expit, lambda x: special.expit(x) * special.expit(-x), 0),
    "log1p_exp": (MODERATE, lambda x: np.logaddexp(0, x), special.expit, 0),
    "lgamma": (POSITIVE, special.gammaln, special.digamma, 1),
    "digamma": (BETWEEN_POLES, special.digamma, lambda x: special.zeta(2, x), 1),
    "trigamma": (POSITIVE, lambda x: special.zeta(2, x), lambda x: -2 * special.zeta(3, x), 0),
    "bessel_i0_scaled": (
        SIGNED,
        special.i0e,
        lambda x: special.i1e(x) - np.sign(x) * special.i0e(x),
        0,
    ),
    "bessel_i1_scaled": (
        SIGNED,
        special.i1e,
        lambda x: special.i0e(x) - special.i1e(x) * (1 / x + np.sign(x)),
        0,
    ),
    "bessel_ratio": (SIGNED, ratio, lambda x: 1 - ratio(x) / x - ratio(x) ** 2, 0),
    "log_bessel_i0": (SIGNED, log_i0, ratio, 1),
    "erf": (MODERATE / 8, special.erf, lambda x: 2 / np.sqrt(np.pi) * np.exp(-x * x), 0),
    "erfc": (MODERATE / 8, special.erfc, lambda x: -2 / np.sqrt(np.pi) * np.exp(-x * x), 0),
    "expm1": (SIGNED / 400, np.expm1, np.exp, 0),
    "log1p": (POSITIVE, np.log1p, lambda x: 1 / (1 + x), 0),
}


@pytest.mark.parametrize(("precision", "within"), [("single", 4e-6), ("double", 2e-14)])
def test_values_and_slopes(modelc, precision, within):
    """The estimate t is x with a standard error of 1, so that of f(t) is the size of its slope."""
    lines = [f"data x[{len(FUNCTIONS)}]", f"param t[k in {len(FUNCTIONS)}] start x[k]"]
    lines += ["x[k] ~ normal(t[k], 1)"]
    lines += [f"output {name} = {name}(t[{k}])" for k, name in enumerate(FUNCTIONS)]
    x = np.stack([points for points, *_ in FUNCTIONS.values()], axis=1).astype(TYPES[precision])
    results = fit(modelc, "\n".join(lines), "--precision", precision, x=x)
    assert_status(results)
    for points, (name, (_, value, slope, floor)) in zip(
        x.T.astype(float), FUNCTIONS.items(), strict=True
    ):
        assert_allclose(results[name], value(points), within, within * floor, err_msg=name)
        slopes = abs(slope(points))
        assert_allclose(results[f"{name}_se"], slopes, 10 * within, 10 * within, err_msg=name)


@pytest.mark.parametrize("precision", TYPES)
def test_functions_at_their_limits(modelc, precision):
    cases = {
        "inv_logit(1000 * one)": 1,
        "inv_logit(-1000 * one)": 0,
        "log1p_exp(1000 * one)": 1000,
        "logit(0 * one)": -np.inf,
        "xlogy(0 * one, 0)": 0,
        "bessel_i0_scaled(0 * one)": 1,
        "bessel_i1_scaled(0 * one)": 0,
        "bessel_i0_scaled(1e30 * one)": special.i0e(1e30),
        "bessel_ratio(1e30 * one)": 1,
        "log_bessel_i0(1e30 * one)": 1e30,
        "digamma(1e30 * one)": np.log(1e30),
        "lgamma(-2.5 * one)": special.gammaln(-2.5),
        "(0 * one)^(0 * one)": 1,
        "(0 * a)^(a / 2)": 0,
        "(-2 * a)^(3 * a)": -8,
        "(-2 * a)^(a / 2)": np.nan,
        "mod(-7 * one, 3)": 2,
        "mod(7 * one, -3)": -2,
        "mod(floor(-7 * one), 3)": 2,
        "round(2.5 * one)": 3,
        "round(-2.5 * one)": -3,
        "ceil(-0.5 * one)": 0,
        "1.0 * floor(1e30 * one)": 1e30,
        "sign(0 * one)": 0,
        "atan2(0 * one, -1)": np.pi,
        "max(sqrt(-one), 1)": np.nan,
        "min(1, sqrt(-one))": np.nan,
        "logsumexp([1000 * one, 1000])": 1000 + np.log(2),
        "logsumexp([-inf * one, -inf])": -np.inf,
    }
    model = f"data one\nparam a start 1\nminimize (a - 1)^2\noutput found = [{', '.join(cases)}]"
    found = fit(modelc, model, "--precision", precision, one=[1.0, 1.0])["found"][0]
    expected = pytest.approx(cases, rel=2e-6, abs=0, nan_ok=True)
    assert dict(zip(cases, found, strict=True)) == expected
