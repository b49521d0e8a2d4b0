"""Prints stdlib/polynomial_tables.model. It needs mpmath, and runs only when the tables change.

Each function of x >= 0 is smooth in some t(x) in [-1, 1], so one polynomial covers the whole range,
and a vector of observations needs no branch.
"""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass

import mpmath as mp

Function = Callable[[mp.mpf], mp.mpf]

TOLERANCES = {"single": 1e-7, "double": 2e-16}
NODES = 96


def scaled_bessel(order: int, x: mp.mpf) -> mp.mpf:
    return mp.besseli(order, x) * mp.exp(-x)


def deficit(x: mp.mpf) -> mp.mpf:
    return 1 - mp.besseli(1, x) / mp.besseli(0, x)


def rician_loss(x: mp.mpf) -> mp.mpf:
    """1 - sigma^2 information(signal), where x = (signal / sigma)^2."""
    signal = mp.sqrt(x)

    def integrand(y: mp.mpf) -> mp.mpf:
        density = y * mp.exp(-((y - signal) ** 2) / 2) * scaled_bessel(0, y * signal)
        return density * (y * (1 - deficit(y * signal)) - signal) ** 2

    edges = sorted({max(signal + step, 0) for step in (-13, -6, -2, 2, 6, 13)})
    return 1 - mp.quad(integrand, edges, method="gauss-legendre", maxdegree=4)


def normal_spread(x: mp.mpf) -> mp.mpf:
    """The normal quantile of u, over 2u - 1, where x = -log(4u(1 - u))."""
    with mp.workdps(60):
        centred = mp.sqrt(-mp.expm1(-x))
        return mp.sqrt(2) * mp.erfinv(centred) / centred


@dataclass
class Table:
    name: str
    meaning: str
    function: Function
    least_tolerance: float = 0
    t_of_x: str = "1 - 8 / (x + 4)"
    x_of_t: Function = lambda t: 4 * (1 + t) / (1 - t)


TABLES = [
    Table(
        "bessel_i0_table",
        "exp(-x) I0(x) sqrt(x + 1)",
        lambda x: scaled_bessel(0, x) * mp.sqrt(x + 1),
    ),
    Table(
        "bessel_i1_table",
        "exp(-x) I1(x) (x + 1)^1.5 / x",
        lambda x: scaled_bessel(1, x) * (x + 1) ** 1.5 / x,
    ),
    Table("bessel_deficit_table", "(1 - I1(x) / I0(x)) (x + 1)", lambda x: deficit(x) * (x + 1)),
    Table(
        "rician_loss_table",
        "(1 - information(signal) sigma^2) (x + 1), at x = (signal / sigma)^2",
        lambda x: rician_loss(x) * (x + 1),
        1e-11,
    ),
    Table(
        "normal_spread_table",
        "The normal quantile of u, over (2u - 1) sqrt(x + 9), at x = -log(4u(1 - u)) up to 47",
        lambda x: normal_spread(x) / mp.sqrt(x + 9),
        t_of_x="10 / sqrt(x + 9) - 7 / 3",
        x_of_t=lambda t: (30 / (3 * t + 7)) ** 2 - 9,
    ),
]


def chebyshev_series(table: Table) -> list[mp.mpf]:
    angles = [mp.pi * (k + 0.5) / NODES for k in range(NODES)]
    values = [table.function(table.x_of_t(mp.cos(angle))) for angle in angles]
    return [
        mp.fsum(v * mp.cos(n * a) for v, a in zip(values, angles, strict=True))
        * (2 if n else 1)
        / NODES
        for n in range(NODES)
    ]


def powers(series: list[mp.mpf], tolerance: float) -> list[mp.mpf]:
    """The series, cut where its tail is below the tolerance, as coefficients of t^0, t^1, ..."""
    count = next(n for n in range(NODES) if mp.fsum(map(abs, series[n:])) < tolerance / 2)
    total = [mp.mpf(0)] * count
    previous, current = [0, 1], [1]  # T(-1) is T(1).
    for weight in series[:count]:
        for power, coefficient in enumerate(current):
            total[power] += weight * coefficient
        previous += [0] * (len(current) + 1 - len(previous))
        previous, current = (
            current,
            [2 * a - b for a, b in zip([0, *current], previous, strict=True)],
        )
    return total


def main() -> None:
    mp.mp.dps = 30
    print("# Polynomials behind some standard functions, for x >= 0.")
    print("# Written by scripts/polynomial_tables.py.")
    for table in TABLES:
        series = chebyshev_series(table)
        print(f"\n# {table.meaning}\nfn {table.name}(x) {{")
        print(f"  let t = {table.t_of_x}")
        for precision, tolerance in TOLERANCES.items():
            digits = 9 if precision == "single" else 17
            coefficients = powers(series, tolerance + table.least_tolerance)
            numbers = ", ".join(f"{float(c):.{digits}g}" for c in coefficients)
            print(f"  let {precision} = [")
            print(
                textwrap.fill(numbers + "]", 100, initial_indent=" " * 4, subsequent_indent=" " * 4)
            )
        print("  return if machine_epsilon > 1e-10 then polynomial(t, single)")
        print("         else polynomial(t, double)\n}")


if __name__ == "__main__":
    main()
