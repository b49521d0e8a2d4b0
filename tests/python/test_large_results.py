"""Results of megabytes a problem, which come back by a way of their own."""

import numpy as np

from modelc import Model

SUMS = """
data k[n]: int
fn add(a, b) = a + b
output first = k[0]
output running = scan(add, 0, i: k[i])
output halves[i] = k[i] / 2
"""


def test_each_problem_gets_its_own():
    k = np.random.default_rng(1).integers(-(2**31), 2**31, (3, 2_100_001), np.int32)
    results = Model(SUMS).eval(k=k)
    np.testing.assert_array_equal(results["first"], k[:, 0])
    np.testing.assert_array_equal(results["running"], k.cumsum(axis=1))
    np.testing.assert_array_equal(results["halves"], k / 2)
