"""`iterate`: its values, its derivatives, and what ends it."""

import numpy as np
import pytest
from model_support import (
    TYPES,
    assert_drawn_from,
    assert_fit,
    assert_status,
    fit,
    hessian,
    jacobian,
    minimum,
    noise,
    simulate,
)
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

LOOPS = """
    fn root(v) = iterate(s = max(v, 1): (s + v / s) / 2 until s^2 - v <= 4 * machine_epsilon * v)
    fn collatz(start) {
      let (last, steps) = iterate((m, k) = (start, 0):
        (if mod(m, 2) == 0 then floor(m / 2) else 3 * m + 1, k + 1) until m == 1)
      return steps
    }
    fn gcd(first, second) {
      let (a, zero) = iterate((a, b) = (first, second): (b, mod(a, b)) until b == 0)
      return a
    }
"""
STATEMENTS = """
    output roots@[i] = root(x@[i])
    output root_sum@ = sum(i: root(x@[i]))
    output steps@ = sum(i: collatz(m@[i]))
    output divisors@[i] = gcd(m@[i], 36)
    output nested@ = sum(i: iterate(s = x@[i] + 2: root(s) until s < 1.5))
    output first_large@ = iterate(k = 0: k + 1 until m@[k] > 30)
    output (halved@, (count@, is_odd@)) = iterate((s, (k, odd)) = (m@[2], (0, 1 < 0)):
      (s / 2, (k + 1, not odd)) until s < 1)
    output summing@ = iterate(s = 0: s + sum(i: x@[i] where x@[i] > s / 50) until s > 300)
    output at_once@ = iterate(s = x@[0]: 0 / 0 until s > 0)
"""


def repeat(state, step, is_done):
    while not is_done(state):
        state = step(state)
    return state


def collatz(m):
    return 0 if m == 1 else 1 + collatz(3 * m + 1 if m % 2 else m // 2)


def expected_values(x, m):
    count = int(np.log2(m[2])) + 1
    return {
        "roots": np.sqrt(x),
        "root_sum": np.sqrt(x).sum(),
        "steps": sum(map(collatz, m)),
        "divisors": np.gcd(m, 36),
        "nested": sum(repeat(v + 2, np.sqrt, lambda s: s < 1.5) for v in x),
        "first_large": np.argmax(m > 30),
        "halved": m[2] / 2**count,
        "count": count,
        "is_odd": count % 2,
        "summing": repeat(0, lambda s: s + x[x > s / 50].sum(), lambda s: s > 300),
        "at_once": x[0],
    }


@pytest.mark.parametrize("precision", TYPES)
def test_values_for_each_problem_and_from_shared_data(modelc, precision):
    model = LOOPS + "param a\nminimize (a - 1)^2\n"
    for suffix in "", "_shared":
        model += f"data x@[n]\ndata m@[n] : int\n{STATEMENTS}".replace("@", suffix)
    rng = np.random.default_rng(0)
    x, m = rng.uniform(0.01, 9, (3, 37)).astype(TYPES[precision]), rng.integers(1, 60, (3, 37))
    results = fit(modelc, model, "--precision", precision, x=x, m=m, x_shared=x[2], m_shared=m[2])
    within = 20 * np.finfo(x.dtype).eps
    for k in range(3):
        for name, value in expected_values(x[k].astype(float), m[k]).items():
            assert_allclose(results[name][k], value, rtol=within, err_msg=name)
    for name in expected_values(x[2], m[2]):
        assert_allclose(results[f"{name}_shared"][0], results[name][2], rtol=within, err_msg=name)


def test_a_loop_that_cannot_end_gives_nan(modelc):
    model = """
        data goal[n]
        data y[3]
        param a
        minimize (a - 1)^2
        fn count_to(goal) = iterate(k = 0: k + 1 until k >= goal)
        output counted[i] = count_to(goal[i])
        output total = sum(i: count_to(goal[i]))
        output guarded = sum(i: if goal[i] <= 10000 then count_to(goal[i]) else 0)
        output found = iterate(k = 0: k + 1 until y[k] > 5)
    """
    goal = [[0, 3, 10000], [10001, 2, np.inf], [1, np.nan, 4]]
    results = fit(modelc, model, goal=goal, y=[[1, 7, np.nan], [1, 2, 3], [1, np.nan, 9]])
    assert_array_equal(results["counted"], [[0, 3, 10000], [np.nan, 2, np.nan], [1, np.nan, 4]])
    assert_array_equal(results["total"], [10003, np.nan, 5])
    assert_array_equal(results["guarded"], [10003, 2, 5])
    assert_array_equal(results["found"], [1, np.nan, np.nan])


LAMBERT = """
    data t[n]
    data y[n]
    param scale[2] > 0
    param rate > 0
    fn lambert(z) = iterate(w = log1p(z): w - (w - z * exp(-w)) / (w + 1)
                            until abs(w - z * exp(-w)) <= 8 * machine_epsilon * w)
    y[i] ~ normal(scale[0] * lambert(scale[1] * exp(-rate * t[i])), 0.01)
    output last = lambert(lambert(sum(scale) * rate))
"""


@pytest.mark.parametrize(("precision", "within"), [("single", 2e-2), ("double", 1e-4)])
def test_two_derivatives_of_a_newton_root(modelc, precision, within):
    t = np.linspace(0, 9, 41)

    def curve(p):
        return p[0] * special.lambertw(p[1] * np.exp(-p[2] * t)).real

    y = (curve([2, 9, 0.7]) + 0.01 * noise(2, 41)).astype(TYPES[precision])
    y[1, 5] = np.nan
    options = "--precision", precision, "--errors", "hessian"
    results = fit(modelc, LAMBERT, *options, t=t, y=y)
    assert_status(results)
    assert_array_equal(results["n_obs"], [41, 40])

    def cost(p):
        return np.nansum((y[1] - curve(p)) ** 2) / 2e-4

    def last(p):
        return special.lambertw(special.lambertw((p[0] + p[1]) * p[2])).real

    best = minimum(cost, [2, 9, 0.7])
    covariance = np.linalg.inv(hessian(cost, best))
    for suffix in "", "_se":
        results |= {f"s{k}{suffix}": results["scale" + suffix][:, k] for k in range(2)}
    assert_fit(results, ["s0", "s1", "rate"], (best, covariance), 1, within)
    slope = jacobian(last, best)
    assert_fit(results, ["last"], (last(best), [[slope @ covariance @ slope]]), 1, within)


def test_bisection_with_a_declared_derivative(modelc):
    model = """
        data y[n]
        param a > 0
        fn root(v) {
          let (low, high) = iterate((l, h) = (0, 100):
            if ((l + h) / 2)^2 > v then (l, (l + h) / 2) else ((l + h) / 2, h) until h - l < 1e-12)
          return low
          derivative(v) = 0.5 / root(v)
        }
        y[i] ~ normal(root(a), 1)
    """
    assert_fit(fit(modelc, model, y=[4.0, 5, 6]), ["a"], ([25], [[100 / 3]]))


def test_a_users_rejection_sampler(modelc):
    model = """
        distribution semicircle(x in (-radius, radius) | radius > 0) {
          log_density = log(radius^2 - x^2) / 2 - log(pi / 2 * radius^2)
          let (u, v) = iterate((a, b) = (1, 1): (2 * random_uniform() - 1, random_uniform())
                               until a^2 + b^2 < 1)
          draw = radius * u
        }
        data y[n]
        y[i] ~ semicircle(3)
        output total = sum(k in 40: draw(semicircle(1)) > 0.3)
        output attempts = iterate(k = 1: k + 1 until draw(gamma(2, 1)) > 3)
    """
    results = simulate(modelc, model, "n=5", "--problems", 20000)
    assert_status(results)
    assert_drawn_from(results["y"], stats.semicircular(scale=3))
    assert_drawn_from(results["total"], stats.binom(40, stats.semicircular.sf(0.3)))
    assert_drawn_from(results["attempts"], stats.geom(stats.gamma(2).sf(3)))
