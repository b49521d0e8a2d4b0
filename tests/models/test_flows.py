"""Evaluations that are spread over the device, against NumPy."""

import numpy as np
import pytest

# `groups` gives a CPU the kernels that a GPU would get.
SHAPES = ["lanes", "groups"]


def evaluate(modelc, text, shape, *options, **arrays):
    for name, values in arrays.items():
        np.save(modelc.folder / f"{name}.npy", values)
    inputs = [f"{name}={name}.npy" for name in arrays]
    model = modelc.write("m.model", text)
    environment = {"MODELC_FLOW": shape} if shape else {}
    modelc.run(
        "eval", model, *inputs, *options, "--save-kernel", "k.cl", "-o", "out/", env=environment
    )
    assert "flow_evaluate_0" in (modelc.folder / "k.cl").read_text()
    return {path.stem: np.load(path) for path in (modelc.folder / "out").glob("*.npy")}


def compare(found, wanted, tolerance=1e-9):
    for name, values in wanted.items():
        values = np.asarray(values)
        result = found[name].reshape(values.shape)
        if values.dtype.kind == "i":
            np.testing.assert_array_equal(result, values, err_msg=name, strict=True)
        else:
            np.testing.assert_allclose(result, values, tolerance, tolerance, err_msg=name)


REDUCTIONS = """
data x[n]
data k[n]: int
data A[rows, cols]
data v[cols]
data u[rows]
output total = sum(x)
output growth = prod(i: 1 + x[i] / 1000)
output lowest = min(x)
output lowest_at = argmin(x)
output whole = sum(k)
output most = max(k)
output most_at = argmax(k)
output nowhere = argmax(i: k[i] where x[i] > 100)
output centred[i] = x[i] - mean(x)
output product_of[r] = sum(c: A[r, c] * v[c])
output transposed[c] = sum(r: A[r, c] * u[r])
output shares[r, c] = exp(A[r, c]) / sum(j: exp(A[r, j]))
"""


@pytest.mark.parametrize("shape", SHAPES)
def test_reductions_and_their_readers(modelc, shape):
    rng = np.random.default_rng(1)
    x, k = rng.normal(size=70_001), rng.integers(-(2**40), 2**40, 70_001)
    x[rng.integers(0, x.size, 50)] = np.nan
    k[[41_000, 9_000]] = k.max() + 1
    a, v, u = rng.normal(size=(1031, 67)), rng.normal(size=67), rng.normal(size=1031)
    found = evaluate(modelc, REDUCTIONS, shape, x=x, k=k, A=a, v=v, u=u)
    wanted = {
        "total": np.nansum(x),
        "growth": np.nanprod(1 + x / 1000),
        "lowest": np.nanmin(x),
        "lowest_at": np.nanargmin(x),
        "whole": k.sum(),
        "most": k.max(),
        "most_at": 9_000,
        "nowhere": -1,
        "centred": x - np.nanmean(x),
        "product_of": a @ v,
        "transposed": u @ a,
        "shares": np.exp(a) / np.exp(a).sum(axis=1, keepdims=True),
    }
    compare(found, wanted)
