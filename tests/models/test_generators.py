"""Every standard generator against its exact distribution. MODELC_TEST_DRAWS asks for more."""

import os

import numpy as np
import pytest
from families import FAMILIES
from model_support import (
    LONG,
    TYPES,
    assert_drawn_from,
    assert_mean,
    assert_shares,
    assert_status,
    simulate,
)
from numpy.testing import assert_array_equal
from scipy import stats

DRAWS = int(os.environ.get("MODELC_TEST_DRAWS", "40000"))
NAN, INF = np.nan, np.inf
# Both sides of each switch between algorithms, and extremes.
ARGUMENTS = {
    "normal": [(3, 2), (0, 1e10)],
    "lognormal": [(1, 0.5), (-20, 3)],
    "student_t": [(4, 1, 2), (0.5, 0, 1), (1.99, 0, 1), (2, 0, 1), (1e6, 5, 3)],
    "cauchy": [(2, 3), (0, 1e-10)],
    "exponential": [(2.5,), (1e-10,)],
    "gamma": [(0.001, 1), (0.05, 1), (0.999, 2), (1, 2), (1.001, 2), (7, 1e-3), (1e6, 8)],
    "inverse_gamma": [(4, 3), (0.2, 1)],
    "uniform": [(-1, 3), (0, 1e-10)],
    "beta": [(2, 5), (0.5, 0.5), (0.001, 0.002), (0.01, 3), (3, 0.3), (1, 1), (3000, 1000)],
    "rician": [(3, 1.5), (0, 2), (100, 10)],
    "poisson": [(0.01,), (1,), (9.99,), (10,), (13.6,), (300,), (1e6,), (1e9,)],
    "binomial": [
        *[(1, 0.7), (19, 0.5), (20, 0.5), (20, 0.51), (100, 0.099), (100, 0.101), (100, 0.85)],
        *[(1e9, 5e-9), (1e9, 2e-8), (1e6, 0.9), (4e9, 0.25), (2e9, 0.5)],
    ],
    "bernoulli": [(0.3,), (0.005,)],
    "bernoulli_logit": [(0.7,), (-4,)],
    "discrete_uniform": [(1, 6), (-1, 0), (1, 1024), (0, 1024), (-5e6, 5e6), (1, 3 * 2**34)],
    "negative_binomial": [(3.5, 0.4), (0.1, 0.01), (10, 0.5), (4096, 0.75)],
    "negative_binomial_mean": [(6, 0.5), (0.1, 8), (1e5, 1e-4)],
}
CERTAIN = {
    "poisson": ((0,), 0),
    "binomial": ((7, 1), 7),
    "bernoulli": ((1,), 1),
    "discrete_uniform": ((-4, -4), -4),
    "negative_binomial": ((3, 1), 0),
    "negative_binomial_mean": ((0, 1), 0),
}
INVALID = {
    "normal": [(0, 0), (0, -1), (INF, 1), (0, INF)],
    "lognormal": [(0, -1)],
    "student_t": [(0, 0, 1), (INF, 0, 1), (3, 0, -1)],
    "cauchy": [(0, 0)],
    "exponential": [(0,), (INF,)],
    "gamma": [(0, 1), (-1, 1), (INF, 1), (1, 0)],
    "inverse_gamma": [(-0.5, 1)],
    "uniform": [(1, 1), (2, 1), (0, INF)],
    "beta": [(0, 1), (1, -1)],
    "rician": [(-1, 1), (1, 0)],
    "poisson": [(-1,), (INF,)],
    "binomial": [(-1, 0.5), (2.5, 0.5), (50, 1.1), (50, -0.1)],
    "bernoulli": [(1.5,)],
    "discrete_uniform": [(2, 1), (0.5, 3), (0, 1e18)],
    "negative_binomial": [(0, 0.5), (3, 0), (3, 1.5)],
    "negative_binomial_mean": [(-1, 1), (1, 0)],
}
NAMES = list(ARGUMENTS)
LENGTH = 500


def draw(modelc, precision, cases, repeats):
    """A batch of cases by repeats, from one kernel. Other families keep their first arguments."""
    lines = ["data v[families, 3]"]
    given = np.zeros((len(cases), repeats, len(NAMES), 3), TYPES[precision])
    for k, name in enumerate(NAMES):
        count = len(ARGUMENTS[name][0])
        listed = ", ".join(f"v[{k}, {j}]" for j in range(count))
        lines.append(f"output {name}[i in {LENGTH}] = draw({name}({listed}))")
        for row, case in zip(given, cases, strict=True):
            row[:, k, :count] = case.get(name, ARGUMENTS[name][0])
    return simulate(modelc, "\n".join(lines), "--precision", precision, "--team", 1, v=given)


@pytest.mark.parametrize("precision", ["single", pytest.param("double", marks=LONG)])
def test_goodness_of_fit(modelc, precision):
    most = max(map(len, ARGUMENTS.values()))
    cases = [{name: sets[k] for name, sets in ARGUMENTS.items() if sets[k:]} for k in range(most)]
    results = draw(modelc, precision, cases, DRAWS // LENGTH)
    assert_status(results)
    for k, case in enumerate(cases):
        for name, given in case.items():
            exact = FAMILIES[name][0](*np.array(given, TYPES[precision]).astype(float))
            # Draws stay inside an open support, so they cannot follow it to its very ends.
            limits = {"gamma": (1e-28, INF), "beta": (1e-28, 1 - 1e-5)}.get(name, (-INF, INF))
            assert_drawn_from(results[name][k], exact, (name, given), limits)
    for name in "poisson", "discrete_uniform":
        assert_array_equal(results[name], results[name].round())
    if precision == "double":  # The last digits of large counts are random too.
        for name, k in ("poisson", 7), ("binomial", 10), ("discrete_uniform", 5):
            digits = results[name][k].ravel().astype(np.int64) % 64
            assert_shares(np.bincount(digits, minlength=64), np.ones(64), name)


@pytest.mark.thinned
@pytest.mark.parametrize("precision", TYPES)
def test_certain_and_invalid_arguments(modelc, precision):
    invalid = [{name: given} for name, sets in INVALID.items() for given in sets]
    invalid += [{name: (NAN, *sets[0][1:])} for name, sets in ARGUMENTS.items()]
    certain = {name: given for name, (given, _) in CERTAIN.items()}
    results = draw(modelc, precision, [*invalid, certain], 1)
    assert_array_equal(results["status"][:, 0], ["bad_data"] * len(invalid) + ["ok"])
    for name in NAMES:
        spoilt = np.array([name in case for case in invalid] + [False])
        assert np.isnan(results[name][spoilt]).all(), name
        assert np.isfinite(results[name][~spoilt]).all(), name
    for name, (_, value) in CERTAIN.items():
        assert_array_equal(results[name][-1], value, name)


@pytest.mark.parametrize("precision", TYPES)
def test_draws_are_independent(modelc, precision):
    model = """
        data y[2, 3]
        param a[3] ~ uniform(0, 1)
        y[r, c] ~ uniform(0, 1)
        fn twice() = [random_uniform(), random_uniform()]
        output b = twice()
        output c[j in 2, k in 2] = random_uniform()
        output d = 1 - exp(-draw(gamma(1, 1)))
        output e[j in 2] = 1 - exp(-sum(k in 2: draw(gamma(0.5, 1))))
        output (f, g, rounds) = iterate((u, v, k) = (0.0, 0.0, 0):
          (random_uniform(), u, k + 1) until k == 2)
        let once = random_uniform()
        output same[k in 2] = once
    """
    count = 20000
    results = simulate(modelc, model, "--precision", precision, "--problems", count)
    assert_array_equal(results["same"][:, 0], results["same"][:, 1])
    columns = [results[name].reshape(count, -1) for name in "yabcdefg"]
    columns = np.hstack([*columns, results["same"][:, :1]])
    for column in columns.T:
        assert_drawn_from(column, stats.uniform())
    # Each row holds two neighbouring problems.
    centred = columns.reshape(count // 2, -1) - 0.5
    first, second = np.triu_indices(centred.shape[1], 1)
    assert_mean(centred[:, first] * centred[:, second], 0)
