"""What expressions, names and building blocks mean."""

import numpy as np
import pytest
from model_support import (
    assert_estimates,
    assert_fit,
    assert_status,
    fit,
    hessian,
    least_squares,
    minimum,
    noise,
    stacked,
)
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats


@pytest.mark.parametrize("copies", [(), (2,)], ids=["shared", "per_problem"])
def test_expressions(modelc, copies):
    v, m = np.array([3, -1, 4, 1.5, -5, 9]), np.arange(6.0).reshape(2, 3) ** 2
    cases = {
        "-v[0]^2": -9,
        "2^v[0]^2": 512,
        "2**-v[0] * 4": 0.5,
        "v[0] - 1 - 1": 1,
        "12 / v[0] / 2": 2,
        "7 / 2 + 1 / n": 3.5 + 1 / 6,
        ".5e1 + 1. + 2E-1": 6.2,
        "−v[0] × 2": -6,
        "not v[0] > 5 and v[1] > 0 or v[2] ≥ 4": 1,
        "if v[0] < 0 then 1 else if v[1] < 0 then 2 else 3 + 4": 2,
        "(v[0] > 0) + (v[2] != 0)": 2,
        "min(v[0], v[1], 2) + max(v[0], 7, v[5])": 8,
        "v[n - 1] + v[floor(v[3])] + v[mod(-2, n)]": 3,
        "v[argmin(v)] * argmax(v)": -25,
        "argmax(i: v[i] where v[i] < 4)": 0,
        "argmax(M)": 5,
        "prod(v)": v.prod(),
        "logsumexp(v)": special.logsumexp(v),
        "mean(i: v[i] where v[i] > 0)": v[v > 0].mean(),
        "sum(i: v[i] > 0)": 4,
        "sum(i: v[i] where v[i] > 99) + prod(i in 0: v[i])": 1,
        "mean(i: v[i] where v[i] > 99)": np.nan,
        "max(i: v[i] where v[i] > 99)": -np.inf,
        "sum(i: sum(j in i: v[i] * v[j]))": np.tril(np.outer(v, v), -1).sum(),
        "sum(i: v[i] - v[i - 1] where i > 0)": 6,
        "sum(i in n: if i + 1 < n and v[i + 1] > 0 then 1 else 0)": 3,
        "sum(r, c: M[r, c] * c)": m.sum(axis=0) @ [0, 1, 2],
        "sum(M[1]) + M[0][2]": 54,
        "dot(M[0], M[1])": m[0] @ m[1],
        "max(r: min(c: M[r, c]))": 9,
        "[[1, 2], [3, v[0]]][1, 1]": 3,
        "(if v[0] > 0 then M[0] else M[1])[2]": 4,
        "polynomial(v[0], [1, 2, 3])": 34,
        "polynomial(2, v)": np.polyval(v[::-1], 2),
        "low + 10 * high": 29,
        "running[4]": v[:5].sum(),
        "scale * offsets[2]": 7.5,
        "prod(k in 25: k + 1)": special.factorial(25),
        "602214076 * 1000000000000000": 6.02214076e23,
        "sum(k in 2000: k^7)": float(sum(k**7 for k in range(2000))),
        "floor(v[0] * 1e9) * 1000": 3e12,
        "machine_epsilon": 2.0**-52,
    }
    lines = [f"output e{k} = {text}" for k, text in enumerate(cases)]
    model = """
data v[n]
data M[rows, cols]
data scale = 2.5
data offsets[3] = [1, 2, 3]
param a
minimize a^2
fn dot(x[m], y[m]) = sum(k: x[k] * y[k])
fn ordered(x, y) = if x < y then (x, y) else (y, x)
let (low, high) = ordered(v[0], v[1])
let running[i in n] = sum(k in i + 1: v[k])
output transposed[c, r] = M[r, c]
"""
    arrays = {"v": np.tile(v, (*copies, 1)), "M": np.tile(m, (*copies, 1, 1))}
    results = fit(modelc, model + "\n".join(lines), **arrays)
    found = {text: results[f"e{k}"].flat[0] for k, text in enumerate(cases)}
    assert found == pytest.approx(cases, rel=1e-12, abs=0, nan_ok=True)
    assert_array_equal(results["transposed"].reshape(-1, 3, 2)[0], m.T)


def test_names_that_mean_something_elsewhere(modelc):
    words = """start step output data param let target use fn where in half local kernel float4 real
        x problem P FREE NAN exp normal sum beta σ μ₀ λ_max größe 速度 _ __global pi"""
    names = words.split()
    lines = ["data y[int]"]
    for k, name in enumerate(names):
        lines += [f"param {name} start 1", f"y[{k}] ~ normal({name}, exp(0))"]
    y = np.arange(len(names)) + [[0.0], [5]]
    results = fit(modelc, "\n".join(lines), y=y)
    assert_status(results)
    assert_allclose(stacked(results, names), y, atol=1e-9)


def test_lines_continue(modelc):
    model = (
        "\ufeffdata y[n]  # Values.\r\n\r\n"
        "param a start (1 +\r\n 2)\r\n"
        "let b = a *  # A comment between.\r\n\r\n\t2\r\n"
        "let c = if n > 1\r\n  then b\r\n  else 0\r\n"
        "y[i] ~ normal(\r\nc,\r\n1\r\n)"
    )
    assert_allclose(fit(modelc, model, y=[[2, 4.0]])["a"], 1.5)


def test_used_files_and_hidden_definitions(modelc):
    modelc.write("parts/shapes.model", 'use "units.model"\nfn area(r) = exp(r) * unit\n')
    modelc.write("parts/units.model", "let unit = 3\nfn exp(x) = x^2\n")
    model = """
        use "parts/shapes.model"
        use "parts/units.model"
        data y[n]
        param r > 0
        y[i] ~ normal(area(r), 1)
        output chance = inv_logit(r)
    """
    results = fit(modelc, model, y=[[11, 13.0]])
    assert_allclose(stacked(results, ["r", "chance"]), [[2, special.expit(2)]])


def test_standard_model_with_another_output(modelc):
    g = noise(30, 3)
    g /= np.linalg.norm(g, axis=1, keepdims=True)
    b = np.r_[0, 5, np.linspace(500, 2000, 28)]
    tensor = np.array([[17, 2, 1], [2, 5, -1], [1, -1, 3]]) * 1e-4
    y = 900 * np.exp(-b * np.einsum("ij,jk,ik->i", g, tensor, g))
    results = fit(modelc, "use dmri/tensor\noutput trace = 3 * md", y=[y, y], b=b, g=g)
    values = np.linalg.eigvalsh(tensor)
    expected = [900, 2e-4, 1e-4, -1e-4, 25e-4, np.sqrt(1.5 * values.var() / np.mean(values**2))]
    assert_status(results)
    assert_allclose(stacked(results, ["s0", "dxy", "dxz", "dyz", "trace", "fa"])[0], expected)


def test_declared_derivative_replaces_the_bodys(modelc):
    model = """
        fn coarse_cube(x, times) {
          return times * round(1e9 * x^3) / 1e9
          derivative(x) = 3 * times * x^2
        }
        data y[2]
        param a
        param b
        y[0] ~ normal(coarse_cube(a, b), 1)
        y[1] ~ normal(b, 1)
    """
    results = fit(modelc, model, y=[[24, 3.0]])
    slopes = np.array([[36, 8], [0, 1]])
    assert_fit(results, "ab", ([2, 3], np.linalg.inv(slopes.T @ slopes)), 0)


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_hessian_mixes_declared_and_automatic_derivatives(modelc, order):
    model = f"""
        fn wave(x, times) {{
          return exp(times) * sin(x)
          derivative(x) = exp(times) * cos(x)
        }}
        param {order[0]} ~ normal(0, 1)
        param {order[1]} ~ normal(0, 1)
        target += wave(a, b) / 4
    """

    def cost(p):
        return p @ p / 2 - np.exp(p[1]) * np.sin(p[0]) / 4

    best = minimum(cost, [0.2, 0.1])
    assert_fit(fit(modelc, model), "ab", (best, np.linalg.inv(hessian(cost, best))))


def test_branch_not_taken_leaks_no_nan(modelc):
    model = """
        data x[n]
        data y[n]
        param a start 1.1
        param b
        param sigma > 0
        y[i] ~ normal(if x[i] > a then b * sqrt(x[i] - a)^3 else log(1 + a - x[i]), sigma)
    """
    x = np.linspace(0, 4, 30)

    def curve(a, b):
        return np.where(x > a, b * abs(x - a) ** 1.5, np.log1p(abs(a - x)))

    y = curve(1.45, 2) + 0.01 * noise(30)
    results = fit(modelc, model, x=x, y=[y, y])
    assert_fit(results, "ab", least_squares(lambda p: curve(*p) - y, [1.45, 2]), 0)


@pytest.mark.parametrize("field", ["", "information(scale) = 4 / scale^2"])
def test_own_distribution(modelc, field):
    model = f"""
        distribution rayleigh(x > 0 | scale > 0) {{
          log_density = log(x) - 2 * log(scale) - x^2 / (2 * scale^2)
          draw = scale * sqrt(-2 * log(random_uniform()))
          {field}
        }}
        data y[n]
        param s > 0
        y[i] ~ rayleigh(s)
    """
    y = stats.rayleigh(scale=30).rvs((2, 20), random_state=0)
    y[1, 4] = 0
    results = fit(modelc, model, y=y)
    best = np.sqrt(np.mean(y[0] ** 2) / 2)
    assert_status(results, ["ok", "bad_data"])
    assert_fit(results, "s", ([best], [[best**2 / 80]]), 0)
    assert_allclose(results["loglik"][0], stats.rayleigh(scale=best).logpdf(y[0]).sum())


def test_function_of_a_row(modelc):
    model = """
        fn along(g[3], theta, phi) {
          let u = [sin(theta) * cos(phi), sin(theta) * sin(phi), cos(theta)]
          return sum(k: g[k] * u[k])
        }
        data g[n, 3]
        data y[n]
        param theta
        param phi
        y[i] ~ normal(along(g[i], theta, phi), 0.1)
    """
    g, direction = noise(20, 3), [np.sin(0.8) * np.cos(0.3), np.sin(0.8) * np.sin(0.3), np.cos(0.8)]
    results = fit(modelc, model, g=g, y=[g @ direction] * 2)
    assert_allclose(stacked(results, ["theta", "phi"])[0], [0.8, 0.3])


def test_eight_schools(modelc):
    model = """
        data y[J]
        data sigma[J]
        param mu ~ normal(0, 5)
        param tau > 0 ~ cauchy(0, 5)
        param z[J] ~ normal(0, 1)
        output theta[j] = mu + tau * z[j]
        y[j] ~ normal(theta[j], sigma[j])
    """
    y, sigma = 4 + 9 * noise(8), np.linspace(2, 5, 8)
    results = fit(modelc, model, y=y, sigma=sigma)

    def cost(p):  # With each z at its optimum.
        spread = np.sum((y - p[0]) ** 2 / (sigma**2 + p[1] ** 2)) / 2
        return spread + p[0] ** 2 / 50 + np.log1p(p[1] ** 2 / 25)

    mu, tau = minimum(cost, [4, 9])
    assert_status(results)
    assert_allclose(stacked(results, ["mu", "tau"]).ravel(), [mu, tau], rtol=1e-4)
    theta = mu + (y - mu) * tau**2 / (sigma**2 + tau**2)
    assert_allclose(results["theta"].ravel(), theta, rtol=1e-4)


def test_regression_with_autoregressive_noise(modelc):
    model = """
        data y[n]
        data X[n, p]
        param beta[p] ~ normal(0, 100 * max(y))
        param rho in (-1, 1) ~ normal(0.5, 0.3)
        param variance ~ inverse_gamma(0.01, 0.01)
        let fitted[t] = sum(j: X[t, j] * beta[j])
        y[t] ~ normal(fitted[t] + rho * (y[t-1] - fitted[t-1]), sqrt(variance)) where t >= 1
        output first_wins = beta[0] > beta[1]
    """
    design = np.c_[noise(80, 2), np.ones(80)]
    y = design @ [3, 1, 500] + np.convolve(noise(80, seed=1), 0.4 ** np.arange(9))[:80]
    results = fit(modelc, model, y=[y, y], X=design)

    def cost(p):
        left = y - design @ p[:3]
        prior = stats.norm.logpdf(p[:3], 0, 100 * y.max()).sum() + stats.norm.logpdf(p[3], 0.5, 0.3)
        prior += stats.invgamma.logpdf(p[4], 0.01, scale=0.01)
        return -prior - stats.norm.logpdf(left[1:], p[3] * left[:-1], np.sqrt(p[4])).sum()

    assert_status(results)
    found = [*results["beta"][0], results["rho"][0], results["variance"][0]]
    assert_allclose(found, minimum(cost, [3, 1, 500, 0.4, 1]), rtol=1e-5)
    assert_array_equal(results["first_wins"], 1)


@pytest.mark.parametrize(("size", "given"), [(2, []), (20, ["dims=20"])])
def test_rosenbrock(modelc, size, given):
    model = """
        data dims : int = 2
        param x[dims] start 3
        minimize sum(i in dims - 1: 100 * (x[i+1] - x[i]^2)^2 + (1 - x[i])^2)
    """
    results = fit(modelc, model, *given)
    assert_status(results)
    assert_allclose(results["x"].ravel(), np.ones(size))


def test_matrix_of_parameters_with_bounds_for_each(modelc):
    model = """
        data Y[n, rows, cols]
        data cap[cols]
        param A[r in rows, c in cols] < cap[c] + r ~ normal(0, 1)
        Y[i, r, c] ~ normal(A[r, c], 1)
    """
    values, cap = 2 + noise(2, 3, 2, 3), np.array([9, 9, -5.0])
    results = fit(modelc, model, Y=values, cap=cap)
    assert_status(results, "at_bound")
    assert_array_equal(results["A"][0, :, 2], [-5, -4])
    reference = values[0, :, :, :2].sum(axis=0).ravel() / 4, np.eye(4) / 4
    assert_estimates(results["A"][0, :, :2], results["A_se"][0, :, :2], reference)


def test_whole_numbers_never_wrap_around(modelc):
    model = "data k : int\nparam a\nminimize a^2\noutput square = k * k + 1"
    assert_allclose(fit(modelc, model, k=[10**6, 10**12])["square"], [1e12 + 1, np.nan])
