"""The problems of Moré, Garbow and Hillstrom, "Testing unconstrained optimization software" (1981),
that are formulas alone. Each runs from its standard start, and from 10 and 100 times that."""

from typing import NamedTuple

import numpy as np
import pytest
from model_support import IS_LONG, LONG, fit, hessian, jacobian, saved


class Problem(NamedTuple):
    residual: str  # Number i, from 0. So k = i + 1, and t = k / 10.
    count: int
    start: list
    minima: list  # The least comes first.


def listed(*residuals):
    choices = "".join(f"if i == {i} then {r} else " for i, r in enumerate(residuals[:-1]))
    return choices + residuals[-1]


def neighbour(offset, size):
    return f"sum(j: x[j] where j == i + ({offset}) and j < {size})"


OWN, BEFORE, AFTER = (neighbour(offset, 10) for offset in (0, -1, 1))
GRID = np.arange(1, 11) / 11
CUBE = "(x[j] + (j + 1) / 11 + 1)^3"
WEIGHTED = "sum(j: (j + 1) * (x[j] - 1))"
SINGULAR = listed(
    "x[0] + 10 * x[1]", "sqrt(5) * (x[2] - x[3])", "(x[1] - 2 * x[2])^2",
    "sqrt(10) * (x[0] - x[3])^2",
)  # fmt: skip

PROBLEMS = {
    "rosenbrock": Problem(listed("10 * (x[1] - x[0]^2)", "1 - x[0]"), 2, [-1.2, 1], [0]),
    "freudenstein_roth": Problem(
        listed(
            "-13 + x[0] + ((5 - x[1]) * x[1] - 2) * x[1]",
            "-29 + x[0] + ((x[1] + 1) * x[1] - 14) * x[1]",
        ),
        2, [0.5, -2], [0, 48.9842],
    ),
    "powell_badly_scaled": Problem(
        listed("1e4 * x[0] * x[1] - 1", "exp(-x[0]) + exp(-x[1]) - 1.0001"), 2, [0, 1], [0]
    ),
    "brown_badly_scaled": Problem(
        listed("x[0] - 1e6", "x[1] - 2e-6", "x[0] * x[1] - 2"), 3, [1, 1], [0]
    ),
    "beale": Problem(
        listed(*(f"{y} - x[0] * (1 - x[1]^{k})" for k, y in [(1, 1.5), (2, 2.25), (3, 2.625)])),
        3, [1, 1], [0],
    ),
    "jennrich_sampson": Problem(
        "2 + 2 * k - exp(k * x[0]) - exp(k * x[1])", 10, [0.3, 0.4], [124.362]
    ),
    "helical_valley": Problem(
        listed(
            "10 * (x[2] - 10 * (atan(x[1] / x[0]) / (2 * pi) + (if x[0] < 0 then 0.5 else 0)))",
            "10 * (sqrt(x[0]^2 + x[1]^2) - 1)", "x[2]",
        ),
        3, [-1, 0, 0], [0],
    ),
    "gulf": Problem(
        "exp(-abs(25 + (-50 * log(k / 100))^(2 / 3) - x[1])^x[2] / x[0]) - k / 100",
        10, [5, 2.5, 0.15], [0],
    ),
    "box": Problem(
        "exp(-t * x[0]) - exp(-t * x[1]) - x[2] * (exp(-t) - exp(-10 * t))", 10, [0, 10, 20], [0]
    ),
    "powell_singular": Problem(SINGULAR, 4, [3, -1, 0, 1], [0]),
    "wood": Problem(
        listed(
            "10 * (x[1] - x[0]^2)", "1 - x[0]", "sqrt(90) * (x[3] - x[2]^2)", "1 - x[2]",
            "sqrt(10) * (x[1] + x[3] - 2)", "(x[1] - x[3]) / sqrt(10)",
        ),
        6, [-3, -1, -3, -1], [0],
    ),
    "brown_dennis": Problem(
        "(x[0] + 2 * t * x[1] - exp(2 * t))^2 + (x[2] + x[3] * sin(2 * t) - cos(2 * t))^2",
        20, [25, 5, -5, -1], [85822.2],
    ),
    "biggs": Problem(
        "x[2] * exp(-t * x[0]) - x[3] * exp(-t * x[1]) + x[5] * exp(-t * x[4])"
        " - exp(-t) + 5 * exp(-10 * t) - 3 * exp(-4 * t)",
        13, [1, 2, 1, 1, 1, 1], [0, 5.65565e-3],
    ),
    "watson": Problem(
        "if i == 29 then x[0] else if i == 30 then x[1] - x[0]^2 - 1 else"
        " sum(j: j * x[j] * (k / 29)^(j - 1)) - sum(j: x[j] * (k / 29)^j)^2 - 1",
        31, [0] * 6, [2.28767e-3],
    ),
    "extended_rosenbrock": Problem(
        f"if mod(i, 2) == 0 then 10 * ({AFTER} - {OWN}^2) else 1 - {BEFORE}", 10, [-1.2, 1] * 5, [0]
    ),
    "extended_powell_singular": Problem(
        f"if i < 4 then ({SINGULAR}) else "
        + SINGULAR.replace("x[", "x[4 + ").replace("i ==", "i - 4 =="),
        8, [3, -1, 0, 1] * 2, [0],
    ),
    "penalty_1": Problem(
        f"if i < 4 then sqrt(1e-5) * ({OWN} - 1) else sum(j: x[j]^2) - 0.25",
        5, [1, 2, 3, 4], [2.24997e-5],
    ),
    "penalty_2": Problem(
        "if i == 0 then x[0] - 0.2 else if i == 7 then sum(j: (4 - j) * x[j]^2) - 1 else"
        f" sqrt(1e-5) * (if i < 4 then exp({OWN} / 10) + exp({BEFORE} / 10) - exp(t) - exp(i / 10)"
        f" else exp({neighbour(-3, 4)} / 10) - exp(-0.1))",
        8, [0.5] * 4, [9.37629e-6],
    ),
    "variably_dimensioned": Problem(
        f"if i < 10 then {OWN} - 1 else if i == 10 then {WEIGHTED} else {WEIGHTED}^2",
        12, list(1 - np.arange(1, 11) / 10), [0],
    ),
    "trigonometric": Problem(
        f"10 - sum(j: cos(x[j])) + k * (1 - cos({OWN})) - sin({OWN})", 10, [0.1] * 10,
        [0, 2.79506e-5],
    ),
    "brown_almost_linear": Problem(
        f"if i < 9 then {OWN} + sum(x) - 11 else prod(x) - 1", 10, [0.5] * 10, [0, 1]
    ),
    "discrete_boundary_value": Problem(
        f"2 * {OWN} - {BEFORE} - {AFTER} + ({OWN} + k / 11 + 1)^3 / 242",
        10, list(GRID * (GRID - 1)), [0],
    ),
    "discrete_integral_equation": Problem(
        f"{OWN} + ((1 - k / 11) * sum(j: (j + 1) / 11 * {CUBE} where j <= i)"
        f" + k / 11 * sum(j: (10 - j) / 11 * {CUBE} where j > i)) / 22",
        10, list(GRID * (GRID - 1)), [0],
    ),
    "broyden_tridiagonal": Problem(
        f"(3 - 2 * {OWN}) * {OWN} - {BEFORE} - 2 * {AFTER} + 1", 10, [-1] * 10, [0]
    ),
    "broyden_banded": Problem(
        f"{OWN} * (2 + 5 * {OWN}^2) + 1"
        " - sum(j: x[j] * (1 + x[j]) where j != i and j >= i - 5 and j <= i + 1)",
        10, [-1] * 10, [0],
    ),
    "linear_full_rank": Problem(f"{OWN} - sum(x) / 10 - 1", 20, [1] * 10, [10]),
    "linear_rank_1": Problem("k * sum(j: (j + 1) * x[j]) - 1", 20, [1] * 10, [380 / 82]),
    "linear_rank_1_with_zeros": Problem(
        "(if i < 19 then i else 0) * sum(j: (j + 1) * x[j] where j > 0 and j < 9) - 1",
        20, [1] * 10, [454 / 74],
    ),
    "chebyquad": Problem(
        "mean(j: "
        + listed(*(
            " + ".join(f"({c}) * (2 * x[j] - 1)^{power}" for power, c in enumerate(series) if c)
            for series in (np.polynomial.chebyshev.cheb2poly(row) for row in np.eye(9)[1:])
        ))
        + ") + (if mod(k, 2) == 0 then 1 / max(k^2 - 1, 1) else 0)",
        8, list(np.arange(1, 9) / 9), [3.51687e-3],
    ),
}  # fmt: skip

K = np.arange(1, 11)
BAND = np.tri(10, k=1) - np.tri(10, k=-6) - np.eye(10)
# These have more local minima than the paper lists, so each is checked from the residuals.
RESIDUALS = {
    "trigonometric": lambda x: 10 - np.cos(x).sum() + K * (1 - np.cos(x)) - np.sin(x),
    "brown_almost_linear": lambda x: np.r_[x[:9] + x.sum() - 11, x.prod() - 1],
    "broyden_tridiagonal": lambda x: (3 - 2 * x) * x - np.r_[0, x[:9]] - 2 * np.r_[x[1:], 0] + 1,
    "broyden_banded": lambda x: x * (2 + 5 * x**2) + 1 - BAND @ (x * (1 + x)),
}
SINGULAR_AT_MINIMUM = {
    "powell_singular", "extended_powell_singular", "linear_rank_1", "linear_rank_1_with_zeros",
}  # fmt: skip
# From the standard start, these end where the cost is flat or creep along a valley, and say so.
UNSOLVED = {
    ("gulf", "lm"),
    ("gulf", "lbfgs"),
    ("box", "powell"),
    ("box", "lbfgs"),
    ("biggs", "lbfgs"),
    ("brown_almost_linear", "subplex"),
}

METHODS = ["lm", "powell", "nelder-mead", "subplex", pytest.param("lbfgs", marks=LONG)]
QUICK = tuple(name for name, problem in PROBLEMS.items() if len(problem.start) == 2)
GROUPS = [QUICK]
if IS_LONG:
    GROUPS += [(name,) for name in PROBLEMS if name not in QUICK]


def model_of(problems):
    """Problems of one size can share a kernel."""
    cases = "".join(
        f"if kind == {kind} and i < {problem.count} then ({problem.residual}) else "
        for kind, problem in enumerate(problems)
    )
    count = max(problem.count for problem in problems)
    return f"""
        data kind : int
        param x[{len(problems[0].start)}]
        fn residual(x[n], kind, i, k, t) = {cases} 0
        minimize sum(i in {count}: residual(x, kind, i, i + 1, (i + 1) / 10)^2)
    """


def solve(modelc, names, method):
    problems = [PROBLEMS[name] for name in names]
    starts = [
        factor * np.array(p.start, float)
        if any(p.start) or factor == 1
        else [factor] * len(p.start)
        for p in problems
        for factor in (1, 10, 100)
    ]
    options = "--method", method, "--start", saved("x", starts), "--precision", "double"
    return fit(modelc, model_of(problems), *options, kind=np.repeat(np.arange(len(names)), 3))


def is_local_minimum(name, x):
    def cost(point):
        return np.sum(RESIDUALS[name](point) ** 2)

    if name not in RESIDUALS:
        return False
    slope, bend = jacobian(cost, x), hessian(cost, x)
    return np.linalg.eigvalsh(bend)[0] > 0 and slope @ np.linalg.solve(bend, slope) < 1e-8 * cost(x)


@pytest.mark.thinned
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("names", GROUPS, ids=lambda names: names[0])
def test_minima_are_found_and_nothing_else_is_ok(modelc, names, method):
    results = solve(modelc, names, method)
    statuses, values = results["status"].reshape(-1, 3), results["objective"].reshape(-1, 3)
    points = results["x"].reshape(len(names), 3, -1)
    for name, status, value, found in zip(names, statuses, values, points, strict=True):
        is_minimum = np.isclose(value[:, None], PROBLEMS[name].minima, 1e-5, 1e-18).any(axis=1)
        for k in np.flatnonzero(~is_minimum):
            is_minimum[k] = is_local_minimum(name, found[k])
        assert is_minimum[status == "ok"].all(), (name, value)
        if (name, method) in UNSOLVED:
            continue
        assert is_minimum[0], (name, value)
        assert (status[0] == "ok") == (name not in SINGULAR_AT_MINIMUM), (name, status)
