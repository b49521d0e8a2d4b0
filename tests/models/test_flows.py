"""Evaluations that are spread over the device, against NumPy."""

import numpy as np
import pytest
from scipy.ndimage import maximum_filter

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
    a[500, 66] = np.nan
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


SCANS = """
data x[n]
data a[n]
data k[n]: int
fn add(p, q) = p + q
fn later(p, q) = if q == 0 then p else q
fn compose(f, g) {
  let ((slope, shift), (then_slope, then_shift)) = (f, g)
  return (slope * then_slope, shift * then_slope + then_shift)
}
fn shift_of(f) {
  let (slope, shift) = f
  return shift
}
fn widen(p, q) {
  let ((low, (high, count)), (other_low, (other_high, other_count))) = (p, q)
  return (min(low, other_low), (max(high, other_high), count + other_count))
}
fn higher(p, q) {
  let ((value, at), (other, other_at)) = (p, q)
  return if other > value then q else p
}
fn smooth(p, q) = 0.9 * p + 0.1 * q
let affine = scan(compose, (1, 0), i: (a[i], a[i]^2))
let (low, (high, count)) = reduce(widen, (inf, (-inf, 0)), i: (x[i], (x[i], 1)))
output running = scan(add, 0, i: x[i])
output balance = scan(add, 100, i: k[i] where a[i] > 0)
output before = exclusive_scan(add, 0, i: k[i])
output earlier = exclusive_scan(add, 0, i: x[i])
output latest = scan(later, 0, i: x[i])
output filtered[i] = shift_of(affine[i])
output backwards[i in n] = before[n - 1 - i]
output last_mark = reduce(later, 0, i: k[i] where a[i] > 0.9)
output (peak, peak_at) = reduce(higher, (-inf, -1), i: (a[mod(k[i], n)], i))
output spread = high - low
output counted = count
output smoothed = scan(smooth, 0, i: a[i])
"""


def recurrence(slopes, shifts):
    values, state = [], 0.0
    for slope, shift in zip(slopes, shifts, strict=True):
        values.append(state := state * slope + shift)
    return values


@pytest.mark.thinned
@pytest.mark.parametrize("shape", SHAPES)
def test_operators_of_the_user(modelc, shape):
    """`balance` does not start from a neutral value, and `smooth` is not associative."""
    rng = np.random.default_rng(2)
    n = 20_011
    x, a, k = rng.normal(size=n), rng.uniform(-1, 1, n), rng.integers(-(2**45), 2**45, n)
    x[[15_000, 17_000]] = np.nan
    found = evaluate(modelc, SCANS, shape, x=x, a=a, k=k)
    wanted = {
        "running": np.cumsum(x),
        "balance": 100 + np.cumsum(k * (a > 0)),
        "before": np.cumsum(k) - k,
        "earlier": np.append(0, np.cumsum(x)[:-1]),
        "latest": x + 0 * np.cumsum(x),
        "backwards": (np.cumsum(k) - k)[::-1],
        "filtered": recurrence(a, a**2),
        "last_mark": k[a > 0.9][-1],
        "peak_at": np.argmax(a[k % n]),
        "spread": np.nanmax(x) - np.nanmin(x),
        "counted": n - 2,
        "smoothed": recurrence(np.full(n, 0.9), 0.1 * a),
    }
    compare(found, wanted)
    assert (modelc.folder / "k.cl").read_text().count("for (int round_") == 1


AXES = """
data A[l, m, n]
fn add(p, q) = p + q
fn later(p, q) = if q > 1 then q else p
let down[j, k] = scan(add, 0, i: A[i, j, k])
let across[i, k] = exclusive_scan(max, -inf, j: A[i, j, k])
output first[i in l, j in m, k in n] = down[j, k][i]
output second[i in l, j in m, k in n] = across[i, k][j]
output third[i, j] = scan(add, 0, k: A[i, j, k]^2)
output marks[i, k] = reduce(later, 0, j: A[i, j, k])
output edges[i in l, j in m, k in n] = A[i, min(j + 1, m - 1), k] - A[i, j, max(k - 1, 0)]
output weighted = sum(i, j, k: A[i, j, k] * A[0, j, k])
"""


@pytest.mark.parametrize("shape", SHAPES)
def test_scans_along_each_axis(modelc, shape):
    a = np.random.default_rng(3).normal(size=(19, 75, 37))
    found = evaluate(modelc, AXES, shape, A=a)
    last = np.where(a > 1, np.arange(75)[:, None], 0).max(axis=1, keepdims=True)
    peaks = np.maximum.accumulate(a, axis=1)
    wanted = {
        "first": a.cumsum(axis=0),
        "second": np.concatenate([np.full((19, 1, 37), -np.inf), peaks[:, :-1]], axis=1),
        "third": (a**2).cumsum(axis=2),
        "marks": np.take_along_axis(a * (a > 1), last, axis=1),
        "edges": a[:, np.minimum(np.arange(75) + 1, 74)] - a[..., np.maximum(np.arange(37) - 1, 0)],
        "weighted": (a * a[0]).sum(),
    }
    compare(found, wanted)


LARGE = """
data x[n]
fn add(p, q) = p + q
output total = sum(x)
output running = scan(add, 0, i: x[i])
"""


def test_a_large_problem_is_spread_and_its_floats_stay_accurate(modelc):
    """A plain loop in single precision would be off by a part in 10^4 or more."""
    x = np.random.default_rng(4).uniform(1, 2, 3_000_017).astype(np.float32)
    found = evaluate(modelc, LARGE, None, "--precision", "single", x=x)
    running = x.cumsum(dtype=float)
    assert found["running"].dtype == np.float32
    compare(found, {"total": running[-1], "running": running}, 2e-6)


DRAWN = """
param low ~ normal(0, 1)
param high > low ~ normal(0, 1)
data y[n]
y[i] ~ normal(low, high - low)
output centre = mean(y)
"""


def test_a_simulation_draws_the_same_numbers_however_it_is_planned(modelc):
    model, found = modelc.write("m.model", DRAWN), {}
    for plan in "never", "lanes":
        arguments = ["n=5003", "--problems=7", "--seed=1", "-o", f"{plan}/"]
        modelc.run("simulate", model, *arguments, env={"MODELC_FLOW": plan})
        found[plan] = {path.stem: np.load(path) for path in (modelc.folder / plan).glob("*.npy")}
    spread = found["lanes"]
    compare(spread, found["never"])
    np.testing.assert_allclose(spread["y"].std(axis=1), spread["high"] - spread["low"], rtol=0.05)
    np.testing.assert_allclose(spread["centre"], spread["y"].mean(axis=1))


@pytest.mark.sanitized
def test_the_examples(modelc, examples):
    paths = sorted((examples / "arrays").glob("*.model"))
    lines = [line for path in paths for line in path.read_text().splitlines()]
    text = "\n".join(line for k, line in enumerate(lines) if line != "data x[n]" or k < 3)
    rng = np.random.default_rng(5)
    x, image = rng.normal(size=4099), rng.normal(size=(53, 131))
    values = rng.integers(0, 256, x.size, np.uint8)
    found = evaluate(modelc, text, "lanes", x=x, image=image, bytes=values)
    wanted = {
        "lowest": x.min(),
        "highest": x.max(),
        "set_bits": int(np.unpackbits(values).sum()),
        "running": x.cumsum(),
        "filtered": maximum_filter(image, 3, mode="nearest"),
        "centred": x - x.mean(),
    }
    compare(found, wanted)


PRODUCTS = """
data k[n]: int
fn times(a, b) = a * b
assert k[0] > 0
output products = scan(times, 1, i: k[i])
"""


def test_each_problem_has_its_own_status(modelc):
    """The second overflows on its way to 0, and the third fails the assertion."""
    k = np.ones((4, 5001), np.int64)
    k[:, ::100] = 2
    k[1, 1000:1100], k[1, 4000], k[2, 0], k[3, 2500] = 3, 0, -1, -5
    np.save("k.npy", k)
    model = modelc.write("m.model", PRODUCTS)
    modelc.run("eval", model, "k=k.npy", "-o", "out/", env={"MODELC_FLOW": "lanes"})
    assert list(np.load("out/status.npy") == 1) == [True, False, False, True]
    np.testing.assert_array_equal(np.load("out/products.npy")[::3], k.cumprod(axis=1)[::3])


def test_a_size_can_come_from_a_scan_that_the_host_can_hold(modelc):
    text = "fn add(a, b) = a + b\nlet s = scan(add, 0, i in {}: 1)\noutput y[i in s[3]] = i"
    modelc.run("check", modelc.write("m.model", text.format(100_000)))
    assert "one size" in modelc.refusal("eval", modelc.write("m.model", text.format(1_500_000_000)))
