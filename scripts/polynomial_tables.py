"""Prints stdlib/polynomial_tables.model. It needs mpmath, and runs only when the tables change.

Each function of x >= 0 is smooth in some t(x) in [-1, 1], so one polynomial, or a ratio of two,
covers its whole range, and a vector of observations needs no branch.
"""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass

import mpmath as mp

Function = Callable[[mp.mpf], mp.mpf]

TOLERANCES = {"single": 1e-7, "double": 2e-16}
NODES = 96
BESSEL_SEAM = 5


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


def normal_depth(x: mp.mpf) -> mp.mpf:
    """The z whose upper tail under the normal curve is exp(-x) / 4."""
    with mp.workdps(60):
        return mp.findroot(lambda z: mp.log(4 * mp.ncdf(-z)) + x, mp.sqrt(2 * x), verify=False)


def erfcx_rest(x: mp.mpf) -> mp.mpf:
    with mp.workdps(80):
        return 1 / (mp.sqrt(mp.pi) * mp.exp(x * x) * mp.erfc(x)) - x


def dawson_rest(x: mp.mpf) -> mp.mpf:
    return 2 * mp.sqrt(x / mp.pi) * mp.exp(x) / mp.erfi(mp.sqrt(x)) - 2 * x


def bessel_wave(order: int, x: mp.mpf) -> mp.mpf:
    """P + iQ, where J(x) sqrt(pi x / 2) is P cos(w) - Q sin(w), at w = x - (2 order + 1) pi / 4."""
    with mp.workdps(60):
        hankel = mp.mpc(mp.besselj(order, x), mp.bessely(order, x))
        return hankel * mp.sqrt(mp.pi * x / 2) * mp.expj((2 * order + 1) * mp.pi / 4 - x)


@dataclass
class Table:
    name: str
    meaning: str
    function: Function
    least_tolerance: float = 0
    t_of_x: str = "1 - 8 / (x + 4)"
    x_of_t: Function = lambda t: 4 * (1 + t) / (1 - t)
    # The degrees of a ratio of polynomials, by precision. Its t is in [0, 1].
    degrees: dict[str, int] | None = None


def bessel_tables(order: int) -> list[Table]:
    square = BESSEL_SEAM**2

    def far(name: str, meaning: str, function: Function) -> Table:
        return Table(
            f"bessel_j{order}_{name}_table",
            f"{meaning} of J{order}(x), from x = {BESSEL_SEAM}",
            function,
            t_of_x=f"{2 * square} * (1 / x)^2 - 1",
            x_of_t=lambda t: mp.sqrt(2 * square / (t + 1)),
        )

    return [
        Table(
            f"bessel_j{order}_near_table",
            f"J{order}(x){' / x' * order}, up to x = {BESSEL_SEAM}",
            lambda x: mp.besselj(order, x) / x**order,
            t_of_x=f"2 / {square} * x^2 - 1",
            x_of_t=lambda t: mp.sqrt(square * (t + 1) / 2),
        ),
        far("p", "Hankel's P", lambda x: bessel_wave(order, x).real),
        far("q", "x times Hankel's Q", lambda x: x * bessel_wave(order, x).imag),
    ]


def within_one(name: str, meaning: str, function: Function) -> Table:
    return Table(name, f"{meaning}, up to x = 1", function, 0, "2 * x - 1", lambda t: (t + 1) / 2)


def from_one(name: str, meaning: str, function: Function) -> Table:
    return Table(
        name, f"{meaning}, from x = 1", function, 0, "1 - 4 / (x + 1)", lambda t: (3 + t) / (1 - t)
    )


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
    Table(
        "normal_tail_table",
        "The size of the same quantile, over sqrt(x + 9), at x from 47 to 775",
        lambda x: normal_depth(x) / mp.sqrt(x + 9),
        t_of_x="20 / sqrt(x + 9) - 12 / 7",
        x_of_t=lambda t: (140 / (7 * t + 12)) ** 2 - 9,
    ),
    Table(
        "erfcx_table",
        "(1 / (sqrt(pi) erfcx(x)) - x) (x + 1)",
        lambda x: erfcx_rest(x) * (x + 1),
        t_of_x="1 - 6 / (x + 3)",
        x_of_t=lambda t: 3 * (1 + t) / (1 - t),
    ),
    Table(
        "dawson_table",
        "sqrt(x) / dawson(sqrt(x)) - 2x",
        dawson_rest,
        t_of_x="x / (x + 128)",
        x_of_t=lambda t: 128 * t / (1 - t),
        degrees={"single": 9, "double": 19},
    ),
    *bessel_tables(0),
    *bessel_tables(1),
    from_one(
        "stirling_table",
        "x^(x - 1/2) exp(-x) / Gamma(x)",
        lambda x: mp.exp((x - 0.5) * mp.log(x) - x - mp.loggamma(x)),
    ),
    from_one("digamma_table", "(log(x) - digamma(x)) x", lambda x: (mp.log(x) - mp.digamma(x)) * x),
    within_one("log_factorial_table", "lgamma(1 + x) / x", lambda x: mp.loggamma(1 + x) / x),
    within_one(
        "atanh_table",
        "(atanh(s) - s) / s^3, at x = 4 s^2",
        lambda x: mp.hyp2f1(1, 1.5, 2.5, x / 4) / 3,
    ),
    within_one("trisection_table", "2 cos(acos(x) / 3)", lambda x: 2 * mp.cos(mp.acos(x) / 3)),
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


def ratio(table: Table, degree: int) -> dict[str, list[mp.mpf]]:
    """Least squares on top - value * bottom, weighted by the last round's bottom (Sanathanan and
    Koerner). The points crowd towards t = 0, where the function changes most."""
    with mp.workdps(120):
        points = [mp.sin(mp.pi * (k + 0.5) / (2 * NODES)) ** 4 for k in range(NODES)]
        values = [table.function(table.x_of_t(t)) for t in points]
        bottom = [mp.binomial(degree, k) * 32**k for k in range(degree + 1)]
        for _ in range(4):
            rows = []
            for t, value in zip(points, values, strict=True):
                weight = 1 / mp.fsum(c * t**k for k, c in enumerate(bottom))
                terms = [weight * t**k for k in range(degree + 1)]
                rows.append(terms + [-value * term for term in terms])
            # The bottom's first coefficient is 1, so its column is the right side.
            side = mp.matrix([-row[degree + 1] for row in rows])
            system = mp.matrix([row[: degree + 1] + row[degree + 2 :] for row in rows])
            found = list(mp.lu_solve(system, side))
            top, bottom = found[: degree + 1], [1, *found[degree + 1 :]]
        return {"_top": top, "_bottom": bottom}


def print_coefficients(name: str, coefficients: list[mp.mpf]) -> None:
    digits = 9 if name.startswith("single") else 17
    numbers = ", ".join(f"{float(c):.{digits}g}" for c in coefficients)
    print(f"  let {name} = [")
    print(textwrap.fill(numbers + "]", 100, initial_indent=" " * 4, subsequent_indent=" " * 4))


def main() -> None:
    mp.mp.dps = 30
    print("# Polynomials behind some standard functions, for x >= 0.")
    print("# Written by scripts/polynomial_tables.py.")
    for table in TABLES:
        series = [] if table.degrees else chebyshev_series(table)
        print(f"\n# {table.meaning}\nfn {table.name}(x) {{")
        print(f"  let t = {table.t_of_x}")
        results = []
        for precision, tolerance in TOLERANCES.items():
            if table.degrees:
                parts = ratio(table, table.degrees[precision])
            else:
                parts = {"": powers(series, tolerance + table.least_tolerance)}
            for suffix, coefficients in parts.items():
                print_coefficients(precision + suffix, coefficients)
            results.append(" / ".join(f"polynomial(t, {precision}{suffix})" for suffix in parts))
        print(f"  return if machine_epsilon > 1e-10 then {results[0]}")
        print(f"         else {results[1]}\n}}")


if __name__ == "__main__":
    main()
