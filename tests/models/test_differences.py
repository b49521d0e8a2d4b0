"""Hessians through linked functions that declare no derivatives."""

import numpy as np
import pytest
from model_support import LONG, TIMES, TYPES, assert_status, fit, noise, stacked
from numpy.testing import assert_allclose

LINKED = "real fading(real t, real height, real rate) { return height * exp(-rate * t); }\n"
MODEL = """
    extern fn fading(t, height, rate)
    data t[n]
    data y[n]
    data least
    param height start 50
    param rate > least start 1
    param sigma > 0
    y[i] ~ normal(fading(t[i], height, rate), sigma)
"""


@pytest.mark.parametrize("precision", ["double", pytest.param("single", marks=LONG)])
def test_errors_and_their_own_error(modelc, precision):
    y = (100 * np.exp(-0.7 * TIMES) + np.c_[[20, 1, 1e-2, 5]] * noise(4, 37)).astype(
        TYPES[precision]
    )
    options = "--link", modelc.write("fading.cl", LINKED), "--errors", "hessian"
    least = np.array([0, 0, 0, 0.9], y.dtype)
    results = fit(modelc, MODEL, *options, t=TIMES, y=y, least=least)
    assert_status(results, ["ok", "ok", "ok", "at_bound"])
    assert (results["hessian_error"] <= (1e-3 if precision == "single" else 1e-7)).all()
    errors = stacked(results, ["height", "rate"], "_se")
    for k, (height, rate, sigma) in enumerate(stacked(results, ["height", "rate", "sigma"])):
        fade = np.exp(-float(rate) * TIMES)
        slopes, left = np.array([fade, -height * TIMES * fade]), y[k] - height * fade
        bends = np.array([[0 * fade, -TIMES * fade], [-TIMES * fade, height * TIMES**2 * fade]])
        hessian = (slopes @ slopes.T - bends @ left)[: 2 - k // 3, : 2 - k // 3]
        expected = [*(sigma * np.sqrt(np.diag(np.linalg.inv(hessian)))), np.nan][:2]
        allowed = 2 * results["hessian_error"][k] + 8 * np.finfo(y.dtype).eps
        assert_allclose(errors[k], expected, rtol=allowed)
