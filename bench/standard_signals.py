"""The standard models' harder signals, by other methods than the models use.

Parameters are columns, one row a problem, and results have one row a problem.
"""

from functools import cache
from typing import Any

import numpy as np
from scipy import interpolate, linalg
from simulated import Array


def spiral(count: int, turn: float = 0) -> Any:
    """Directions spread over a hemisphere."""
    z, angle = 1 - (np.arange(count) + 0.5) / count, np.arange(count) * 2.399963 + turn
    return np.c_[np.sqrt(1 - z**2) * np.cos(angle), np.sqrt(1 - z**2) * np.sin(angle), z]


def zeppelin(b: Array, g: Array, axis: Array, along: Any, across: Any) -> Any:
    return np.exp(-b * (across + (along - across) * (axis @ g.T) ** 2))


def astrosticks(b: Array, d: float) -> Any:
    nodes, weights = np.polynomial.legendre.leggauss(80)
    return np.exp(-np.outer(b * d, nodes**2)) @ weights / 2


def dispersed(b: Array, g: Array, frames: Array, a1: Array, a2: Array, d: float) -> Any:
    """Sticks with the density exp(-a1 n1² - a2 n2²), by direct integration over the sphere.

    A frame's rows are the axis, n1 and n2. Also gives the mean squared cosine to each gradient.
    """
    z, weights = (part[24:] for part in np.polynomial.legendre.leggauss(48))
    z, turn = (part.ravel() for part in np.meshgrid(z, np.arange(64) * np.pi / 32, indexing="ij"))
    n = np.c_[z, np.sqrt(1 - z**2) * np.cos(turn), np.sqrt(1 - z**2) * np.sin(turn)]
    density = np.repeat(weights, 64) * np.exp(-a1 * n[:, 1] ** 2 - a2 * n[:, 2] ** 2)
    density /= density.sum(axis=1, keepdims=True)
    signals, alignments = [], []
    for frame, shares in zip(frames, density, strict=True):
        squares = (n @ frame @ g.T) ** 2
        signals.append(shares @ np.exp(-b * d * squares))
        alignments.append(shares @ squares)
    return np.array(signals), np.array(alignments)


@cache
def wall_modes(dimensions: int, cells: int = 400) -> tuple[Array, Array]:
    """The rates and sizes of the decays in the autocorrelation of one coordinate, for diffusion of
    1 inside a wall of radius 1, by finite volumes along the radius."""
    edges = np.linspace(0, 1, cells + 1)
    r, volume = (edges[1:] + edges[:-1]) / 2, np.diff(edges**dimensions) / dimensions
    flow = edges[1:-1] ** (dimensions - 1) * cells
    loss = np.r_[flow, 0] + np.r_[0, flow] + (dimensions - 1) * r ** (dimensions - 3) / cells
    rates, shapes = linalg.eigh_tridiagonal(
        loss / volume, -flow / np.sqrt(volume[1:] * volume[:-1])
    )
    return rates[:30], ((r * np.sqrt(volume)) @ shapes)[:30] ** 2


def restricted(radius: Any, d: float, apart: Array, length: Array, dimensions: int) -> Any:
    """The apparent diffusivity, from the variance of the phase under two pulses."""
    area, variance = (radius / 1000) ** 2, 0
    for rate, size in zip(*wall_modes(dimensions), strict=True):
        k = rate * d / area
        within = 2 * (k * length - 1 + np.exp(-k * length))
        between = (
            np.exp(-k * (apart - length)) - 2 * np.exp(-k * apart) + np.exp(-k * (apart + length))
        )
        variance = variance + size * area * (within - between) / k**2
    return variance / (length**2 * (apart - length / 3))


def decayed(t: Array, drive: Array, rate: Array, period: float = np.inf) -> Any:
    """The integral of drive(s) exp(-rate (t - s)), by Gauss's rule between the samples."""
    nodes, weights = np.polynomial.legendre.leggauss(6)
    s = (t[:-1, None] + np.diff(t)[:, None] * (nodes + 1) / 2).ravel()
    pieces = np.interp(s, t, drive) * np.outer(np.diff(t), weights / 2).ravel()
    growth = np.cumsum(pieces * np.exp(rate * (s - t[0])), axis=1)[:, 5::6]
    growth = np.c_[np.zeros(len(rate)), growth]
    earlier = sum(np.exp(-rate * pulse * period) for pulse in range(1, 20))
    return (growth + earlier * growth[:, -1:]) * np.exp(-rate * (t - t[0]))


def spline(table: Array, *positions: Array) -> Array:
    """SciPy's natural cubic splines along each axis, on each problem's own grid of positions."""
    results = []
    for grid in zip(*positions, strict=True):
        values = table
        for axis, along in enumerate(grid):
            knots = np.arange(table.shape[axis])
            curve = interpolate.CubicSpline(knots, values, axis=axis, bc_type="natural")
            values = curve(np.clip(along, 0, knots[-1]))
        results.append(values.squeeze())
    return np.array(results)
