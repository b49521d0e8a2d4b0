"""A simulated experiment for each standard model, for the benchmarks and the tests."""

from collections.abc import Callable
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy import special, stats
from scipy.spatial.transform import Rotation
from simulated import Array
from standard_signals import astrosticks, decayed, dispersed, restricted, spiral, spline, zeppelin


@dataclass
class Case:
    inputs: dict[str, Any]
    ranges: dict[str, tuple[float, float]]  # The truth is uniform in these, by the result's name.
    signal: Callable[[Any], Any]  # Of the truth in columns, and a random `frame` for each problem.
    sigma: float | None  # None for Poisson noise.
    directions: dict[str, int] = field(default_factory=dict)  # Results that are rows of the frame.
    camera: bool = False

    def draw(self, count: int, seed: int) -> tuple[Any, Array, Array]:
        """The truth, the signals, and the signals with noise."""
        generator = np.random.default_rng(seed)
        truth = SimpleNamespace(
            **{name: generator.uniform(*ends, (count, 1)) for name, ends in self.ranges.items()},
            frame=Rotation.from_quat(generator.standard_normal((count, 4))).as_matrix(),
        )
        clean = self.signal(truth)
        if self.sigma:
            return truth, clean, generator.normal(clean, self.sigma)
        counts = generator.poisson(clean).astype(float)
        if not self.camera:
            return truth, clean, counts
        offset, gain, variance = (self.inputs[name] for name in ("offset", "gain", "variance"))
        noisy = generator.normal(offset + gain * counts, np.sqrt(variance))
        return truth, offset + gain * clean, noisy


# Diffusion MRI


def shells(*rows: tuple[float, ...]) -> dict[str, Array]:
    """Each row holds a number of directions, b, and perhaps Delta and delta."""
    table = np.repeat([row[1:] for row in rows], [int(row[0]) for row in rows], axis=0)
    g = np.concatenate([spiral(int(row[0]), k) * (row[1] > 0) for k, row in enumerate(rows)])
    return dict(zip(["b", "Delta", "delta"], table.T.astype(float), strict=False), g=g)


TWO = shells((13, 0), (30, 1000), (60, 2000))
HIGH = shells(*[(n, b, 0.042, 0.0317) for n, b in [(6, 0), (18, 1000), (30, 3000), (60, 6000)]])
TIMED = shells(
    (12, 0, 0.02, 0.01),
    (30, 1900, 0.012, 0.005),
    (30, 3000, 0.04, 0.007),
    (30, 9000, 0.025, 0.012),
    (30, 800, 0.02, 0.01),
)
TUMOUR = shells(
    (5, 0, 0.0238, 0.0039),
    (3, 90, 0.0238, 0.0039),
    (3, 500, 0.0313, 0.0114),
    (3, 1500, 0.0438, 0.0239),
    (3, 2000, 0.0343, 0.0144),
    (3, 3000, 0.0388, 0.0189),
)
PERFUSION = np.array([0, 5, 10, 20, 30, 50, 75, 100, 150, 250, 400, 550, 700, 850, 1000.0])
S0 = {"s0": (800, 1200)}


def fibre(p: Any, scheme: dict[str, Array], along: Any, across: Any, row: int = 0) -> Any:
    return zeppelin(scheme["b"], scheme["g"], p.frame[:, row], along, across)


def tensor(p: Any) -> Any:
    """With a second eigenvalue 0.0001 above rd, and a third as far below."""
    values = np.c_[p.ad, p.rd + 1e-4, p.rd - 1e-4]
    return np.einsum("pk,pki->pi", values, (p.frame @ TWO["g"].T) ** 2)


def kurtosis(p: Any) -> Any:
    """The same kurtosis in all directions."""
    return p.s0 * np.exp(-TWO["b"] * tensor(p) + (TWO["b"] * tensor(p)) ** 2 * p.mk / 6)


def sticks(p: Any, *fractions: Array) -> Any:
    parts = sum(share * fibre(p, TWO, p.d, 0, row) for row, share in enumerate(fractions))
    return p.s0 * (parts + (1 - sum(fractions)) * np.exp(-TWO["b"] * p.d))


def noddi(p: Any, primary: Array, secondary: Array, scheme: dict[str, Array] = TWO) -> Any:
    b, (a1, a2) = scheme["b"], 1 / np.tan(np.pi / 2 * np.array([primary, secondary]))
    inside, aligned = dispersed(b, scheme["g"], p.frame, a1, a2, 0.0017)
    across = 0.0017 * (1 - p.ndi)
    tissue = p.ndi * inside + (1 - p.ndi) * np.exp(-b * (across + (0.0017 - across) * aligned))
    return p.s0 * ((1 - p.free_water) * tissue + p.free_water * np.exp(-b * 0.003))


def charmed(p: Any) -> Any:
    axons = sum(
        share * fibre(p, HIGH, p.d_along, restricted(radius, 1e-3, HIGH["Delta"], HIGH["delta"], 2))
        for radius, share in [(0.5, 0.3), (1.5, 0.4), (2.5, 0.2), (3.5, 0.1)]
    )
    return p.s0 * (p.restricted * axons + (1 - p.restricted) * fibre(p, HIGH, 0.0015, 0.0007))


def activeax(p: Any) -> Any:
    across = restricted(p.diameter / 2, 0.0017, TIMED["Delta"], TIMED["delta"], 2)
    moving = p.density * fibre(p, TIMED, 0.0017, across)
    moving += (1 - p.density) * fibre(p, TIMED, 0.0017, 0.0017 * (1 - p.density))
    tissue = p.stationary + (1 - p.stationary) * moving
    return p.s0 * ((1 - p.free_water) * tissue + p.free_water * np.exp(-TIMED["b"] * 0.003))


def verdict(p: Any) -> Any:
    b = TUMOUR["b"]
    cells = np.exp(-b * restricted(p.radius, 0.002, TUMOUR["Delta"], TUMOUR["delta"], 3))
    between = (1 - p.f_cells - p.f_vessels) * np.exp(-b * 0.002)
    return p.s0 * (p.f_cells * cells + p.f_vessels * astrosticks(b, 0.008) + between)


TENSOR = S0 | {"ad": (0.0012, 0.0016), "rd": (0.0003, 0.0006)}
STICKS = S0 | {"d": (0.001, 0.002)}
NEURITES = S0 | {"ndi": (0.3, 0.7), "free_water": (0.1, 0.3)}
MAIN = {"direction": 0}
DIFFUSION = {
    "tensor": Case(TWO, TENSOR, lambda p: p.s0 * np.exp(-TWO["b"] * tensor(p)), 20, MAIN),
    "kurtosis": Case(TWO, TENSOR | {"mk": (0.4, 0.9)}, kurtosis, 5, MAIN),
    "ball_stick": Case(
        TWO, STICKS | {"fraction": (0.2, 0.8)}, lambda p: sticks(p, p.fraction), 20, MAIN
    ),
    "ball_2sticks": Case(
        TWO,
        STICKS | {"fraction1": (0.35, 0.5), "fraction2": (0.15, 0.3)},
        lambda p: sticks(p, p.fraction1, p.fraction2),
        15,
        {"direction1": 0, "direction2": 1},
    ),
    "ball_3sticks": Case(
        TWO,
        STICKS | {"fraction1": (0.35, 0.4), "fraction2": (0.22, 0.28), "fraction3": (0.1, 0.15)},
        lambda p: sticks(p, p.fraction1, p.fraction2, p.fraction3),
        5,
        {"direction1": 0, "direction2": 1, "direction3": 2},
    ),
    "noddi": Case(TWO, NEURITES | {"odi": (0.04, 0.5)}, lambda p: noddi(p, p.odi, p.odi), 20, MAIN),
    "noddi_bingham": Case(
        TWO,
        NEURITES | {"odi_primary": (0.2, 0.35), "odi_secondary": (0.04, 0.1)},
        lambda p: noddi(p, p.odi_primary, p.odi_secondary),
        10,
        MAIN | {"fan": 1},
    ),
    "charmed": Case(
        HIGH, S0 | {"restricted": (0.2, 0.6), "d_along": (0.001, 0.0018)}, charmed, 5, MAIN
    ),
    "activeax": Case(
        TIMED,
        S0
        | {
            "density": (0.5, 0.7),
            "diameter": (6, 12),
            "stationary": (0.05, 0.15),
            "free_water": (0.1, 0.2),
        },
        activeax,
        5,
        MAIN,
    ),
    "verdict": Case(
        TUMOUR, S0 | {"f_cells": (0.3, 0.6), "f_vessels": (0.1, 0.2), "radius": (6, 11)}, verdict, 1
    ),
    "ivim": Case(
        {"b": PERFUSION},
        S0 | {"f": (0.1, 0.4), "d": (0.0006, 0.002), "d_star": (0.015, 0.1)},
        lambda p: (
            p.s0 * (p.f * np.exp(-PERFUSION * p.d_star) + (1 - p.f) * np.exp(-PERFUSION * p.d))
        ),
        2,
    ),
}

# Relaxometry and contrast agents

TE = np.arange(1, 33) * 0.01
TI = np.array([0.05, 2.4, 0.1, 0.2, 0.4, 0.6, 0.9, 1.3, 1.8, 3.5, 5])
FLIP = np.array([2, 4, 6, 9, 13, 18, 25, 32.0])
SECONDS = np.arange(80) * 4.0
SINCE = np.maximum(SECONDS - 20, 0)
PLASMA = 6 * (SINCE / 10) ** 2 * np.exp(-SINCE / 5) + (1 - np.exp(-SINCE / 15)) * np.exp(
    -SINCE / 400
)


def spoiled(p: Any) -> Any:
    """The steady state that pulse after pulse reaches."""
    angle, left, z = np.radians(0.9 * FLIP), np.exp(-0.015 / p.t1), 1
    for _ in range(3000):
        z = 1 + (z * np.cos(angle) - 1) * left
    return p.s0 * z * np.sin(angle)


def tofts(p: Any) -> Any:
    return p.ktrans / 60 * decayed(SECONDS, PLASMA, p.ktrans / p.ve / 60)


LEAK = {"ktrans": (0.05, 0.6), "ve": (0.15, 0.6)}
RELAXATION = {
    "relaxometry/t2": Case(
        {"TE": TE}, S0 | {"t2": (0.03, 0.3)}, lambda p: p.s0 * np.exp(-TE / p.t2), 15
    ),
    "relaxometry/t2_star": Case(
        {"TE": TE[:8] / 2},
        S0 | {"t2_star": (0.01, 0.06)},
        lambda p: p.s0 * np.exp(-TE[:8] / 2 / p.t2_star),
        15,
    ),
    "relaxometry/t2_two_pools": Case(
        {"TE": TE},
        S0 | {"fraction": (0.15, 0.5), "t2_short": (0.012, 0.025), "t2_long": (0.08, 0.15)},
        lambda p: (
            p.s0
            * (p.fraction * np.exp(-TE / p.t2_short) + (1 - p.fraction) * np.exp(-TE / p.t2_long))
        ),
        1,
    ),
    "relaxometry/t1_vfa": Case(
        {"flip": FLIP, "TR": 0.015, "b1": 0.9}, S0 | {"t1": (0.3, 2.5)}, spoiled, 1
    ),
    "relaxometry/t1_inversion": Case(
        {"TI": TI, "is_magnitude": 1},
        S0 | {"t1": (0.2, 2.5), "inversion": (1.7, 2)},
        lambda p: abs(p.s0 * (1 - p.inversion * np.exp(-TI / p.t1))),
        10,
    ),
    "dce/tofts": Case({"t": SECONDS, "plasma": PLASMA}, LEAK, tofts, 0.01),
    "dce/extended_tofts": Case(
        {"t": SECONDS, "plasma": PLASMA},
        LEAK | {"vp": (0.02, 0.1)},
        lambda p: tofts(p) + p.vp * PLASMA,
        0.01,
    ),
}

# Microscopy

SIDE = 11
PIXELS = np.arange(SIDE)
ROWS, COLS = np.indices((SIDE, SIDE)).reshape(2, -1)
FINE = np.linspace(-8, 8, 33)
DEPTHS = np.linspace(-1, 1, 15)[:, None, None]
ASTIGMATIC = np.exp(
    -(FINE**2) / (2 + 4 * (DEPTHS - 0.6) ** 2) - FINE[:, None] ** 2 / (2 + 4 * (DEPTHS + 0.6) ** 2)
)
NANOSECONDS = np.arange(128) * 12.5 / 128
RESPONSE = np.exp(-(((NANOSECONDS - 1.5) / 0.2) ** 2))


def spot(p: Any, shape: Array) -> Any:
    size = p.photons if hasattr(p, "photons") else p.amplitude
    return (p.background + size * shape.reshape(len(shape), -1)).reshape(-1, SIDE, SIDE)


def elliptic(p: Any, along: Array, across: Array, angle: Any = 0) -> Any:
    turned = (COLS - p.x0 + 1j * (ROWS - p.y0)) * np.exp(-1j * angle)
    return spot(p, np.exp(-((turned.real / along) ** 2 + (turned.imag / across) ** 2) / 2))


def integrated(p: Any) -> Any:
    edges = np.arange(SIDE + 1) - 0.5
    down, across = (np.diff(stats.norm.cdf(edges, centre, p.width)) for centre in (p.y0, p.x0))
    return spot(p, down[:, :, None] * across[:, None, :])


def cauchy(p: Any) -> Any:
    across, down = (COLS - p.x0) / p.width_x, (ROWS - p.y0) / p.width_y
    return spot(p, np.pi**2 * stats.cauchy.pdf(across) * stats.cauchy.pdf(down))


def in_table(centre: Array) -> Any:
    return 16 + 2 * (PIXELS - centre)


def arrivals(lifetime: Array) -> Any:
    return decayed(NANOSECONDS, RESPONSE / RESPONSE.sum(), 1 / lifetime, 12.5) / lifetime


LINE = {"amplitude": (200, 400), "x0": (3.5, 6.5), "background": (10, 30)}
SPOT = LINE | {"y0": (3.5, 6.5)}
TOTAL = {"photons": (1500, 3000), "width": (0.9, 1.6)} | {
    name: SPOT[name] for name in ("x0", "y0", "background")
}
WIDTHS = {"width_x": (0.9, 2), "width_y": (0.9, 2)}
CAMERA = {
    name: np.random.default_rng(k).uniform(*ends, (SIDE, SIDE))
    for k, (name, ends) in enumerate(
        [("offset", (95, 105)), ("gain", (1.8, 2.4)), ("variance", (4, 80))]
    )
}
PULSES = {"t": NANOSECONDS, "irf": RESPONSE, "period": 12.5}
MICROSCOPY = {
    "gaussian_1d": Case(
        {},
        LINE | {"width": (0.9, 1.6)},
        lambda p: p.background + p.amplitude * np.exp(-(((PIXELS - p.x0) / p.width) ** 2) / 2),
        5,
    ),
    "gaussian": Case({}, SPOT | {"width": (0.9, 2)}, lambda p: elliptic(p, p.width, p.width), 10),
    "gaussian_elliptic": Case({}, SPOT | WIDTHS, lambda p: elliptic(p, p.width_x, p.width_y), 10),
    "gaussian_rotated": Case(
        {},
        SPOT | {"major": (1.6, 2.2), "minor": (0.8, 1.2), "angle": (-1.3, 1.3)},
        lambda p: elliptic(p, p.major, p.minor, p.angle),
        10,
    ),
    "gaussian_integrated": Case({}, TOTAL, integrated, 10),
    "gaussian_scmos": Case(CAMERA, TOTAL, integrated, None, camera=True),
    "cauchy_elliptic": Case({}, SPOT | WIDTHS, cauchy, 10),
    "spline_1d": Case(
        {"psf": ASTIGMATIC[3, 16], "zoom": 2},
        LINE,
        lambda p: p.background + p.amplitude * spline(ASTIGMATIC[3, 16], in_table(p.x0)),
        10,
    ),
    "spline_2d": Case(
        {"psf": ASTIGMATIC[3], "zoom": 2},
        SPOT,
        lambda p: spot(p, spline(ASTIGMATIC[3], in_table(p.y0), in_table(p.x0))),
        10,
    ),
    "spline_3d": Case(
        {"psf": ASTIGMATIC, "zoom": 2},
        SPOT | {"z0": (2, 12)},
        lambda p: spot(p, spline(ASTIGMATIC, p.z0, in_table(p.y0), in_table(p.x0))),
        10,
    ),
    "lifetime": Case(
        PULSES,
        {"photons": (5000, 20000), "lifetime": (0.5, 4), "background": (5, 20)},
        lambda p: p.background + p.photons * arrivals(p.lifetime),
        None,
    ),
    "two_lifetimes": Case(
        PULSES,
        {
            "photons": (5e5, 1e6),
            "fraction": (0.3, 0.7),
            "short": (0.3, 0.6),
            "long": (1.8, 2.5),
            "background": (100, 200),
        },
        lambda p: (
            p.background
            + p.photons * (p.fraction * arrivals(p.short) + (1 - p.fraction) * arrivals(p.long))
        ),
        None,
    ),
}

# Curves

X = np.linspace(0, 10, 41)
WAVES = np.linspace(1500, 1700, 101)
DOSES = np.repeat(np.r_[0, np.geomspace(1e-10, 1e-5, 11)], 2)
HOURS = np.array([0, 0.25, 0.5, 1, 1.5, 2, 3, 4, 6, 9, 12, 18, 24])


def peak(p: Any, eta: Any) -> Any:
    """From densities of unit area, scaled to a height of 1."""
    shapes = stats.cauchy(p.centre, p.fwhm / 2), stats.norm(p.centre, p.fwhm / 2.3548200450309493)
    lorentzian, gaussian = (shape.pdf(WAVES) / shape.pdf(p.centre) for shape in shapes)
    return p.baseline + p.height * (eta * lorentzian + (1 - eta) * gaussian)


def oral(p: Any) -> Any:
    rise_and_fall = np.exp(-p.ke * HOURS) - np.exp(-p.ka * HOURS)
    return 300 * p.ka / (p.volume * (p.ka - p.ke)) * rise_and_fall


PEAK: dict[str, tuple[float, float]] = {
    "height": (2, 5),
    "centre": (1540, 1660),
    "fwhm": (8, 50),
    "baseline": (-1, 10),
}
CURVES = {
    "line": Case(
        {"x": X}, {"intercept": (-5, 5), "slope": (-2, 2)}, lambda p: p.intercept + p.slope * X, 1
    ),
    "polynomial": Case(
        {"x": X, "degree": 3},
        {f"c{k}": (-1, 1) for k in range(4)},
        lambda p: p.c0 + p.c1 * X + p.c2 * X**2 + p.c3 * X**3,
        1,
    ),
    "exponential": Case(
        {"x": X},
        {"amplitude": (5, 20), "rate": (-0.3, 2)},
        lambda p: p.amplitude * np.exp(-p.rate * X),
        0.2,
    ),
    "exponential_plateau": Case(
        {"x": X},
        {"plateau": (-5, 50), "amplitude": (-20, -5), "rate": (0.2, 2)},
        lambda p: p.plateau + p.amplitude * np.exp(-p.rate * X),
        0.2,
    ),
    "biexponential": Case(
        {"x": X},
        {"slow": (3, 10), "slow_rate": (0.1, 0.4), "fast": (3, 10), "fast_rate": (1.5, 4)},
        lambda p: p.slow * np.exp(-p.slow_rate * X) + p.fast * np.exp(-p.fast_rate * X),
        0.03,
    ),
    "michaelis_menten": Case(
        {"x": X}, {"vmax": (50, 200), "km": (0.3, 5)}, lambda p: p.vmax * X / (p.km + X), 2
    ),
    "dose_response": Case(
        {"x": DOSES},
        {"baseline": (80, 100), "plateau": (0, 20), "log10_ec50": (-8.5, -6.5), "hill": (0.7, 2)},
        lambda p: p.plateau + (p.baseline - p.plateau) / (1 + (DOSES / 10**p.log10_ec50) ** p.hill),
        1,
    ),
    "logistic_growth": Case(
        {"x": X},
        {"capacity": (50, 200), "midpoint": (3, 7), "rate": (0.6, 3)},
        lambda p: p.capacity * special.expit(p.rate * (X - p.midpoint)),
        2,
    ),
    "one_compartment": Case(
        {"x": HOURS, "dose": 300},
        {"ke": (0.05, 0.2), "ka": (0.7, 3), "volume": (20, 50)},
        oral,
        0.1,
    ),
    "gaussian": Case({"x": WAVES}, PEAK, lambda p: peak(p, 0), 0.2),
    "lorentzian": Case({"x": WAVES}, PEAK | {"height": (-5, -2)}, lambda p: peak(p, 1), 0.2),
    "pseudo_voigt": Case({"x": WAVES}, PEAK | {"eta": (0.3, 0.7)}, lambda p: peak(p, p.eta), 0.03),
}

CASES = {
    folder + name: case
    for folder, cases in [
        ("dmri/", DIFFUSION),
        ("", RELAXATION),
        ("microscopy/", MICROSCOPY),
        ("curves/", CURVES),
    ]
    for name, case in cases.items()
}
