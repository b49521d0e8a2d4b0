"""The three simulated batches that fitters are compared on. Each has five parameters."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

MODELS = Path(__file__).parent / "models"
MOST_SIMULATED = 200_000  # A larger batch repeats them.
SCORED = 20_000


@dataclass
class Batch:
    name: str
    model: Path
    data: dict[str, Array]
    start: dict[str, Array]
    covariates: Array  # One row each, for peers.
    signal: Callable[[Array], Array]  # From rows of parameters to rows of observations.
    is_poisson: bool = False
    fixed: dict[str, Array] = field(default_factory=dict)

    def observations(self) -> Array:
        return self.data["y"].reshape(len(self.data["y"]), -1)

    def starts(self) -> Array:
        return np.column_stack(list(self.start.values()))

    def mean_cost(self, estimates: Array) -> float:
        """The Poisson deviance or the sum of squares, in double precision."""
        predicted = self.signal(estimates[:SCORED].astype(np.float64))
        measured = self.observations()[: len(predicted)].astype(np.float64)
        if not self.is_poisson:
            return float(np.square(measured - predicted).sum() / len(predicted))
        ratio = np.where(measured > 0, measured / predicted, 1)
        return float(2 * (measured * np.log(ratio) - measured + predicted).sum() / len(predicted))


def problems(
    count: int, y: Array, names: str, starts: Array, **shared: Array
) -> tuple[dict[str, Array], dict[str, Array]]:
    """The data and the starts."""
    picks = np.arange(count) % len(y)
    data = {name: array.astype(np.float32, order="C") for name, array in shared.items()}
    return (
        {**data, "y": y.astype(np.float32)[picks]},
        {name: starts[picks, k].astype(np.float32) for k, name in enumerate(names.split())},
    )


def spots(side: int, count: int, is_poisson: bool) -> Batch:
    random = np.random.default_rng(side)
    rows, columns = np.indices((side, side)).reshape(2, -1)

    def signal(parameters: Array) -> Array:
        height, x, y, width, floor = parameters.T[..., None]
        distance = np.hypot(columns - x, rows - y) / width
        return np.asarray(floor + height * np.exp(-0.5 * distance**2))

    middle = (side - 1) / 2
    lowest = [400, middle - 0.5, middle - 0.5, 0.18 * side, 8]
    highest = [600, middle + 0.5, middle + 0.5, 0.22 * side, 12]
    truth = random.uniform(lowest, highest, (min(count, MOST_SIMULATED), 5))
    counts = random.poisson(signal(truth)).reshape(-1, side, side)
    starts = truth * random.uniform(0.9, 1.1, truth.shape)
    return Batch(
        f"spots{side}",
        MODELS / ("spot_poisson.model" if is_poisson else "spot_squares.model"),
        *problems(count, counts, "amplitude x0 y0 width background", starts),
        np.array([columns, rows], np.float32),
        signal,
        is_poisson,
    )


def ball_and_stick(count: int) -> Batch:
    random = np.random.default_rng(128)
    b = np.array([0] * 8 + [1] * 60 + [2] * 60, float)
    g = random.standard_normal((len(b), 3))
    g /= np.sqrt(np.square(g).sum(axis=1, keepdims=True))

    def signal(parameters: Array) -> Array:
        s0, stick, d, theta, phi = parameters.T[..., None]
        fibre = np.hstack([np.sin(theta) * np.cos(phi), np.sin(theta) * np.sin(phi), np.cos(theta)])
        ball = np.exp(-b * d)
        return np.asarray(s0 * (ball + stick * (ball ** np.square(fibre @ g.T) - ball)))

    simulated = min(count, MOST_SIMULATED)
    truth = random.uniform([800, 0.3, 1, 0.5, 0], [1200, 0.8, 2, 2.6, 3.1], (simulated, 5))
    angles = truth[:, 3:] + random.uniform(-0.3, 0.3, (simulated, 2))
    starts = np.hstack([np.tile([1000, 0.5, 1.5], (simulated, 1)), angles])
    measured = random.normal(signal(truth), 30)
    return Batch(
        "ballstick",
        MODELS / "ball_stick.model",
        *problems(count, measured, "s0 fraction d theta phi", starts, b=b, g=g),
        np.vstack([b, g.T]).astype(np.float32),
        signal,
    )


def make(name: str, count: int) -> Batch:
    if name == "ballstick":
        return ball_and_stick(count)
    return spots(5, count, False) if name == "spots5" else spots(13, count, True)
