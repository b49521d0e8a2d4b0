"""`circulant_sqrt`, against the square root of the dense matrix."""

import numpy as np
import pytest

SHAPES = """
data a[n]
data u[n]
data b[r, c]
data v[k, r, c]
data d[k, x, y, z]
data w[x, y, z]
output line = circulant_sqrt(a, u)
output planes[j] = circulant_sqrt(b, v[j])
output volumes[j] = circulant_sqrt(d[j], w)
"""

LINE = "data base[n]\ndata z[n]\noutput f = circulant_sqrt(base, z)\n"


def symmetric_base(rng, shape):
    """The autocorrelation of noise is symmetric and positive definite."""
    return np.fft.ifftn(np.abs(np.fft.fftn(rng.normal(size=shape))) ** 2).real


def dense_product(base, z):
    cells = np.indices(base.shape).reshape(base.ndim, -1)
    lags = [(at[None] - at[:, None]) % size for at, size in zip(cells, base.shape, strict=True)]
    values, vectors = np.linalg.eigh(base[tuple(lags)])
    return (vectors * np.sqrt(values) @ vectors.T @ z.ravel()).reshape(z.shape)


def evaluate(modelc, text, *options, **arrays):
    for name, values in arrays.items():
        np.save(modelc.folder / f"{name}.npy", values)
    inputs = [f"{name}={name}.npy" for name in arrays]
    modelc.run("eval", modelc.write("m.model", text), *inputs, *options, "-o", "out/")
    return {path.stem: np.load(path) for path in (modelc.folder / "out").glob("*.npy")}


@pytest.mark.thinned
@pytest.mark.parametrize("batch", [(), (1,)], ids=["on the host", "on the device"])
def test_the_product_matches_the_dense_root(modelc, batch):
    rng = np.random.default_rng(1)
    a, b = symmetric_base(rng, 13), symmetric_base(rng, (5, 6))
    d = np.stack([symmetric_base(rng, (4, 3, 7)) for _ in range(2)])
    u, v, w = rng.normal(size=13), rng.normal(size=(2, 5, 6)), rng.normal(size=(4, 3, 7))
    arrays = {"a": a, "u": u, "b": b, "v": v, "d": d, "w": w}
    found = evaluate(modelc, SHAPES, **{k: x.reshape(batch + x.shape) for k, x in arrays.items()})
    wanted = {
        "line": dense_product(a, u),
        "planes": np.stack([dense_product(b, each) for each in v]),
        "volumes": np.stack([dense_product(each, w) for each in d]),
    }
    for name, values in wanted.items():
        np.testing.assert_allclose(found[name].reshape(values.shape), values, atol=1e-10)


@pytest.mark.parametrize(
    ("base", "complaint"), [("1,0.9,0,0.9", "not positive definite"), ("2,1,0,0", "not symmetric")]
)
def test_a_base_without_a_root_is_refused(modelc, base, complaint):
    model = modelc.write("m.model", LINE)
    assert complaint in modelc.refusal("eval", model, f"base={base}", "z=1,2,3,4")


def test_the_device_finds_a_base_without_a_root(modelc):
    np.save("base.npy", [[1, 0.9, 0, 0.9]])
    done = modelc.run("eval", modelc.write("m.model", LINE), "base=base.npy", "z=1,2,3,4", status=3)
    assert "not positive definite" in done.stderr
