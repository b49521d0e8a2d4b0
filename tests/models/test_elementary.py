"""The kernels' own exponential, logarithms and power, against NumPy's in extended precision."""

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


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_exponential_and_logarithms_of_vectors(dtype):
    text = """
    data x[n]
    output lone = exp(x[0])
    output of_exp[i] = exp(x[i])
    output of_log[i] = log(x[i])
    output of_log1p[i] = log1p(x[i])
    """
    random, limits = np.random.default_rng(0), np.finfo(dtype)
    reach = np.log(limits.max)
    sizes = np.exp(random.uniform(-0.9 * reach, reach, 16000)) * random.choice([-1, 1], 16000)
    x = np.r_[sizes, random.uniform(-1, 3, 16000), random.uniform(-1.1, 1.1, 16000) * reach]
    x[:8] = 0, 1, -1, np.inf, -np.inf, np.nan, limits.max, reach - 1e-4
    x = x.astype(dtype).reshape(16, -1).T
    precision = "single" if dtype == np.float32 else "double"
    device = modelc.Device(os.environ.get("MODELC_DEVICE", "auto"))
    if device.info.is_gpu:
        pytest.skip("a GPU calls its driver's functions")
    results = modelc.Model(text).eval(x=x, precision=precision, device=device)
    found = {np.exp: results["of_exp"], np.log: results["of_log"], np.log1p: results["of_log1p"]}
    for function, values in [*found.items(), (np.exp, results["lone"][:, None])]:
        with np.errstate(all="ignore"):
            exact = function(x[:, : values.shape[1]].astype(np.longdouble))
            rounded = exact.astype(dtype)
        is_plain = np.isfinite(rounded) & (abs(rounded) >= 2 * limits.tiny)
        np.testing.assert_allclose(values[~is_plain], rounded[~is_plain], 0, 2 * limits.tiny)
        assert (abs(values[is_plain] - exact[is_plain]) < np.spacing(abs(rounded[is_plain]))).all()
