"""Arrays that read their earlier elements, and `reduce` and `scan`, against NumPy."""

import numpy as np
import pytest
from model_support import (
    assert_fit,
    assert_status,
    fit,
    hessian,
    jacobian,
    least_squares,
    minimum,
    noise,
    run,
)
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal, special

GARCH = """
    data y[n]
    param mu
    param a0 > 0 start 0.3
    param a1 in (0, 1) start 0.2
    param b1 in (0, 1 - a1) start 0.5
    let s[t in n] = if t == 0 then 1 else sqrt(a0 + a1 * (y[t-1] - mu)^2 + b1 * s[t-1]^2)
    y[t] ~ normal(mu, s[t])
"""
VALUES = """
    data x[n]
    data bits[n] : int
    data A[k, k]
    fn extremes(a, b) {
      let ((low, at), high) = a
      let ((other, there), top) = b
      return (if other < low then (other, there) else (low, at), max(high, top))
    }
    fn compose(f, g) {
      let (a, b) = f
      let (c, d) = g
      return (c * a, c * b + d)
    }
    fn add(a, b) = a + b
    fn either(a, b) = a or b
    fn rotate(v[2]) = [0.8 * v[0] - 0.6 * v[1], 0.6 * v[0] + 0.8 * v[1]]
    fn second(pair) {
      let (first, value) = pair
      return value
    }
    fn twice(f(v), v) = f(f(v))
    fn shifted_twice(v, by) {
      fn shift(w) = w + by
      return twice(shift, v)
    }
    output ((lowest, lowest_at), highest) = reduce(extremes, ((inf, -1), -inf),
                                                   i: ((x[i], i), x[i]))
    let maps = scan(compose, (1, 0), i: (0.5, x[i]))
    output smoothed[i] = second(maps[i])
    output before = exclusive_scan(add, 0, i: popcount(bits[i]))
    output has_risen = scan(either, 0 > 1, i: x[i] > 1)
    output along_rows[r] = scan(add, 0, c: A[r, c])
    output column_tops[c] = reduce(max, -inf, r: A[r, c])
    output positive_total = reduce(add, 0, r, c: A[r, c] where A[r, c] > 0)
    output triangle[i in n] = reduce(add, 0, j in i: x[j])
    output in_lanes = sum(i: x[i] * max(scan(add, 0, j in 20: sin(j * x[i]))))
    output parity = reduce(bit_xor, 0, i: bits[i])
    output mixed[i] = bit_or(shift_left(bit_and(bits[i], 5), 3), shift_right(bit_not(bits[i]), 2))
    output lagged[t in n] = if t < 2 then x[t] else x[t] + 0.5 * lagged[t-1] - 0.3 * lagged[t-2]
    output path[t in n] = if t == 0 then [x[0], 0] else rotate(path[t-1])
    output L[i in k, j in k] = (if j > i then 0
                                else if j == i then sqrt(A[i, i] - sum(m in j: L[i, m]^2))
                                else (A[i, j] - sum(m in j: L[i, m] * L[j, m])) / L[j, j])
    output turned = iterate(v = [1, 0]: rotate(v) until v[0] < x[0] - 9 or v[0] < 0)
    output nested = shifted_twice(twice(sin, x[0]), x[1])
"""


def expected_values(x, bits, matrix):
    angles = np.arange(len(x)) * np.arctan2(0.6, 0.8)
    counts = np.bitwise_count(bits).astype(int)
    waves = np.sin(np.outer(x, np.arange(20))).cumsum(axis=1)
    turn = 3 * np.arctan2(0.6, 0.8)
    return {
        "lowest": x.min(),
        "lowest_at": x.argmin(),
        "highest": x.max(),
        "smoothed": signal.lfilter([1], [1, -0.5], x),
        "before": counts.cumsum() - counts,
        "has_risen": np.logical_or.accumulate(x > 1),
        "along_rows": matrix.cumsum(axis=1),
        "column_tops": matrix.max(axis=0),
        "positive_total": matrix[matrix > 0].sum(),
        "triangle": x.cumsum() - x,
        "in_lanes": x @ waves.max(axis=1),
        "parity": np.bitwise_xor.reduce(bits),
        "mixed": (bits & 5) << 3 | ~bits >> 2,
        "lagged": signal.lfilter([1], [1, -0.5, 0.3], np.r_[x[0], x[1] - 0.5 * x[0], x[2:]]),
        "path": x[0] * np.c_[np.cos(angles), np.sin(angles)],
        "L": np.linalg.cholesky(matrix),
        "turned": [np.cos(turn), np.sin(turn)],
        "nested": np.sin(np.sin(x[0])) + 2 * x[1],
    }


@pytest.mark.parametrize(
    ("n", "k", "is_shared"), [(37, 6, False), (37, 6, True), (5, 3, False)], ids=str
)
def test_values_in_kernels_on_the_host_and_unrolled(modelc, n, k, is_shared):
    x, roots = noise(3, n), noise(3, k, k, seed=1)
    matrices = roots @ roots.transpose(0, 2, 1) + np.eye(k)
    bits = np.random.default_rng(2).integers(0, 2**40, (3, n))
    which = 0 if is_shared else slice(None)
    inputs = {"x": x[which], "bits": bits[which], "A": matrices[which]}
    results = run(modelc, "eval", VALUES, (), inputs)
    for problem in range(1 if is_shared else 3):
        for name, values in expected_values(x[problem], bits[problem], matrices[problem]).items():
            found = results[name] if is_shared else results[name][problem]
            assert_allclose(np.squeeze(found), values, rtol=1e-13, atol=1e-12, err_msg=name)


def volatilities(y, mu, a0, a1, b1):
    drive = np.r_[1, a0 + a1 * (y[:-1] - mu) ** 2]
    return np.sqrt(signal.lfilter([1], [1, -b1], drive))


def garch_series(n):
    y, s = np.zeros(n), 1.0
    for t, z in enumerate(noise(n, seed=4)):
        y[t] = 0.5 + s * z
        s = np.sqrt(0.3 + 0.3 * (y[t] - 0.5) ** 2 + 0.4 * s**2)
    return y


def test_garch_with_its_hessian_and_missing_values(modelc):
    n = 4000  # Its tapes outgrow private memory.
    y = np.tile(garch_series(n), (3, 1))
    y[1, -50:] = y[2, 100] = np.nan
    results = fit(modelc, GARCH, "--errors", "hessian", y=y)
    assert_status(results, ["ok", "ok", "bad_data"])
    assert_array_equal(results["n_obs"][:2], [n, n - 50])
    for problem, used in enumerate([y[0], y[0, :-50]]):

        def cost(p, used=used):
            s = volatilities(used, *p)
            return np.sum(np.log(s) + (used - p[0]) ** 2 / (2 * s**2))

        best = minimum(cost, [0.5, 0.3, 0.3, 0.4])
        reference = best, np.linalg.inv(hessian(cost, best))
        assert_fit(results, ["mu", "a0", "a1", "b1"], reference, problem)


def test_groups_of_different_lengths(modelc):
    groups = {"a": garch_series(300), "b": garch_series(500)}
    lines = [f"{label},{value}" for label, y in groups.items() for value in y]
    table = modelc.write("y.csv", "\n".join(["group,y", *lines]))
    rows = modelc.fit(modelc.write("garch.model", GARCH), table, "--by", "group")
    for row, y in zip(rows, groups.values(), strict=True):
        p = [float(row[name]) for name in ("mu", "a0", "a1", "b1")]
        s = volatilities(y, *p)
        expected = -np.sum(np.log(s * np.sqrt(2 * np.pi)) + (y - p[0]) ** 2 / (2 * s**2))
        assert row["status"] == "ok"
        assert float(row["loglik"]) == pytest.approx(expected, abs=1e-8)


def test_derivatives_where_each_round_reads_its_own_parameter(modelc):
    model = """
        data y[2, n]
        param push[n] start 0
        param keep start 0.5
        fn leak(a, b) = keep * a + b
        let level = scan(leak, 0, t: push[t])
        let total[t in n] = push[t] + (if t == 0 then 0 else total[t-1])
        y[0, t] ~ normal(level[t], 0.1)
        y[1, t] ~ normal(total[t] + reduce(leak, 0, u: push[u]), 0.1)
    """

    def predicted(p):
        level = signal.lfilter([1], [1, -p[-1]], p[:-1])
        return np.array([level, p[:-1].cumsum() + level[-1]])

    truth = np.r_[noise(20), 0.7]
    y = predicted(truth) + 0.1 * noise(2, 20, seed=1)
    best, covariance, sd = least_squares(lambda p: (y - predicted(p)).ravel(), truth)
    results = fit(modelc, model, y=y)
    assert_allclose(np.r_[results["push"].ravel(), results["keep"]], best, atol=1e-6)
    errors = np.r_[results["push_se"].ravel(), results["keep_se"]]
    assert_allclose(errors, np.sqrt(np.diag(covariance)) * 0.1 / sd, rtol=1e-5)


SHARED_WORK = """
    data x[n]
    data group[n] : int
    data y[n]
    data rows[r, m]
    param z[n] start 0
    param w[20] start 0.1
    param shares[20] : simplex
    param keep ~ beta(301, 301)
    fn leak(a, b) = keep * a + b
    let level[t in n] = z[t] + (if t < 2 then 0 else keep * level[t-1] - 0.2 * tanh(level[t-2]))
    let effect[j] = erf(w[j]) + shares[j]
    let smoothed[a in r] = scan(leak, w[a], b: rows[a, b])
    let centre = mean(level) + reduce(leak, 0, u: z[u]^2) / n
    y[i] ~ normal(level[i] - centre + effect[group[i]], 1)
    x[i] ~ normal(sum(k in i + 1: exp(-keep * k) * sin(z[i - k])), 2)
    rows[a, b] ~ normal(smoothed[a][b] / 3, 1)
    z[t] ~ normal(0, 1)
    w[j] ~ normal(0, 1)
    target += 30 * sum(j: log(shares[j]))
"""


@pytest.mark.thinned
@pytest.mark.parametrize("method", ["lm", "lbfgs"])
def test_stored_arrays_and_reverse_sweeps_reach_the_optimum(modelc, method):
    n, (x, y), rows = 90, noise(2, 90), noise(3, 25, seed=1)
    group = np.arange(n) % 20

    def cost(p):
        z, w, keep = p[:n], p[n : n + 20], p[-1]
        shares = np.r_[p[n + 20 : -1], 1 - p[n + 20 : -1].sum()]
        level = z.copy()
        for t in range(2, n):
            level[t] += keep * level[t - 1] - 0.2 * np.tanh(level[t - 2])
        centre = level.mean() + signal.lfilter([1], [1, -keep], z**2)[-1] / n
        smoothed = signal.lfilter([1], [1, -keep], rows, zi=keep * w[:3, None])[0]
        residuals = [
            y - level + centre - (special.erf(w) + shares)[group],
            (x - signal.lfilter([1], [1, -np.exp(-keep)], np.sin(z))) / 2,
            (rows - smoothed / 3).ravel(),
            p[: n + 20],
        ]
        return (
            np.sum(np.concatenate(residuals) ** 2) / 2
            - np.log(np.r_[shares, (keep - keep**2) ** 10]).sum() * 30
        )

    results = fit(modelc, SHARED_WORK, "--method", method, x=x, y=y, group=group, rows=rows)
    assert_status(results)
    found = np.r_[results["z"], results["w"], results["shares"][:-1], results["keep"]]
    assert_allclose(jacobian(cost, found), 0, atol=1e-3)
