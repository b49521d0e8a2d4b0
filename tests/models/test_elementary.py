"""The kernels' own logarithm and power, against NumPy's in extended precision."""

import os

import numpy as np
import pytest

import modelc

TEXT = """
data x
data base[n]
data exponent[n]
output logarithm = log(x)
output power[i] = base[i]^exponent[i]
"""


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_accuracy_and_edges(dtype):
    random, limits = np.random.default_rng(0), np.finfo(dtype)
    edges = [0, 1, -1, 2, -2, 0.5, 10, np.inf, -np.inf, limits.max, limits.tiny]
    reach = np.log(limits.max) * random.choice([1, 0.1, 0.01, 1e-4], (4000, 1))
    base = np.exp(0.98 * reach * random.uniform(-1, 1, (4000, len(edges)))).astype(dtype)
    exponent = (random.normal(size=base.shape) * random.choice([1, 30], base.shape)).astype(dtype)
    base[: len(edges)], exponent[: len(edges)] = np.c_[edges], edges
    x = base[:, 0].copy()
    precision = "single" if dtype == np.float32 else "double"
    device = modelc.Device(os.environ.get("MODELC_DEVICE", "auto"))
    results = modelc.Model(TEXT).eval(
        x=x, base=base, exponent=exponent, precision=precision, device=device
    )
    with np.errstate(all="ignore"):
        logarithm = np.log(x.astype(np.longdouble)).astype(dtype)
        power = (base.astype(np.longdouble) ** exponent).astype(dtype)
    # A GPU calls its driver's functions, which OpenCL allows these errors.
    log_error, power_error = limits.eps * np.array((3, 16) if device.info.is_gpu else (2, 8))
    np.testing.assert_allclose(results["logarithm"], logarithm, rtol=log_error)
    np.testing.assert_allclose(results["power"], power, rtol=power_error, atol=2 * limits.tiny)
    assert results["power"][6, 3] == 100
