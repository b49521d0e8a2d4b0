"""Draws the pictures in docs/course from runs of build/modelc. It needs Graphviz's `dot`.

build/venv/bin/python scripts/course_pictures.py [NAME...]
"""

import contextlib
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray
from PIL import Image
from scipy import stats

ROOT = Path(__file__).resolve().parent.parent
COURSE = ROOT / "docs" / "course"
BLUE, PALE_BLUE, ORANGE, GREY = "#3b76af", "#c3d7ea", "#d9691e", "#555555"
NONE_OK = 3

Array = NDArray[np.float64]


def modelc(arguments: str) -> str:
    command = [str(ROOT / "build" / "modelc"), *shlex.split(arguments)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
    if done.returncode not in (0, NONE_OK):
        raise SystemExit(done.stderr)
    return done.stdout


def load(name: str) -> Array:
    return np.asarray(np.load(f"{name}.npy"), dtype=float).squeeze()


def columns(name: str) -> Array:
    return np.loadtxt(f"examples/{name}.csv", delimiter=",", skiprows=1, unpack=True)


def panels(count: int, shares_y: bool = False) -> list[Axes]:
    _, axes = plt.subplots(
        1, count, figsize=(5.5 if count == 1 else 8, 2.9), sharey=shares_y, squeeze=False
    )
    return list(axes[0])


def coin() -> None:
    modelc("sample examples/coin.model flips=20 heads=14 --seed 1 --save-draws draws/")
    (axes,), p = panels(1), np.linspace(0, 1, 200)
    axes.hist(
        load("draws/p").ravel(), 40, range=(0, 1), density=True, color=BLUE, label="4,000 draws"
    )
    axes.plot(p, stats.beta.pdf(p, 15, 7), color=ORANGE, label="exact posterior")
    axes.axhline(1, color=GREY, linestyle="--", label="prior")
    axes.set(xlabel="p", ylabel="density", xlim=(0, 1))
    axes.legend()


def line() -> None:
    modelc("fit examples/line.model examples/line.csv -o fit/")
    modelc("eval examples/line.model examples/line.csv --from fit/ -o eval/")
    (left, right), (x, y), ends = panels(2), columns("line"), np.array([0, 15])
    left.plot(ends, load("fit/intercept") + load("fit/slope") * ends, color=ORANGE, label="fit")
    left.plot(x, y, "o", color=BLUE, label="data")
    left.errorbar(15, load("fit/at_15"), 2 * load("fit/at_15_se"), color=GREY, label="at_15 ± 2 se")
    left.set(xlabel="x", ylabel="y")
    left.legend()
    right.axhline(0, color=ORANGE)
    right.plot(x, load("eval/y_residual"), "o", color=BLUE)
    right.set(xlabel="x", ylabel="residual")


def curve() -> None:
    modelc("fit examples/decay.model examples/decay.csv -o fit/")
    modelc(
        "simulate examples/decay.model t=examples/decay.csv:t --from fit/ --problems 2000 --seed 1"
        " -o repeats/"
    )
    modelc("fit examples/decay.model repeats/ -o all/")
    modelc("fit examples/decay.model repeats/ --where 't <= 2.5' -o early/")
    times = np.linspace(0, 5.5, 45)
    modelc(f"eval examples/decay.model t={','.join(map(str, times))} --from fit/ -o curve/")
    left, *others = panels(3)
    left.plot(times, load("curve/y_predicted"), color=ORANGE)
    left.plot(*columns("decay"), "o", color=BLUE)
    left.set(xlabel="t", ylabel="y", title="The fit")
    grid = np.linspace(0, 4, 200)
    for axes, run, title in zip(others, ("all", "early"), ("All times", "t ≤ 2.5"), strict=True):
        error = np.nanmedian(load(f"{run}/half_life_se"))
        axes.hist(load(f"{run}/half_life"), 50, range=(0, 4), density=True, color=BLUE)
        axes.plot(grid, stats.norm.pdf(grid, load("fit/half_life"), error), color=ORANGE)
        axes.set(xlabel="half_life in 2,000 repeats", yticks=[], title=title)


def priors() -> None:
    warmth, sprouted = columns("seeds")
    given = "examples/seeds.model warmth=-2,-1,0,1,2 --seed 1"
    modelc(f"simulate {given} prior_sd=10 --problems 1000 -o vague/")
    modelc(f"simulate {given} prior_sd=1.5 --problems 1000 -o modest/")
    modelc("sample examples/seeds.model examples/seeds.csv --seed 1 --save-draws draws/")
    curves = {
        "Prior, sd 10": load("vague/chance")[:60],
        "Prior, sd 1.5": load("modest/chance")[:60],
        "Posterior": load("draws/chance")[0, ::17],
    }
    all_axes = panels(3, shares_y=True)
    for axes, (title, chances) in zip(all_axes, curves.items(), strict=True):
        axes.plot(warmth, chances.T, color=BLUE, alpha=0.4, linewidth=0.8)
        axes.set(xlabel="warmth", title=title)
    all_axes[0].set(ylabel="chance of sprouting")
    all_axes[2].plot(warmth, sprouted / 20, "o", color=ORANGE)


def metropolis() -> None:
    all_axes = panels(3, shares_y=True)
    for k, width in enumerate((0.03, 1.2, 50)):
        modelc(
            f"sample examples/walk.model y=4.1,5.6,4.8,5.9 width={width} --method random-walk"
            f" --seed 1 --save-draws draws{k}/"
        )
        all_axes[k].plot(load(f"draws{k}/mu").T, linewidth=0.6, alpha=0.8)
        all_axes[k].set(xlabel="iteration", title=f"width = {width}")
    all_axes[0].set(ylabel="mu")


def tanks() -> None:
    modelc("sample examples/tanks.model serial=10,256,202,97 --seed 1 --save-draws draws/")
    (axes,), counts = panels(1), np.arange(1.0, 1001)
    exact = np.where(counts >= 256, counts**-4, 0)
    edges = np.arange(255.5, 1016, 15).tolist()
    axes.hist(load("draws/tanks").ravel(), edges, density=True, color=BLUE, label="4,000 draws")
    axes.plot(counts, exact / exact.sum(), color=ORANGE, label="exact posterior")
    axes.plot([10, 256, 202, 97], [0] * 4, "v", color=GREY, clip_on=False, label="serial numbers")
    axes.set(xlabel="tanks", ylabel="probability", xlim=(0, 1000))
    axes.legend()


def hierarchy() -> None:
    all_axes = panels(2, shares_y=True)
    for axes, model in zip(all_axes, ("schools_centred", "schools"), strict=True):
        modelc(f"sample examples/{model}.model examples/schools.csv --seed 6 --save-draws {model}/")
        distance = load(f"{model}/theta")[..., 0] - load(f"{model}/mu")
        tau, diverged = load(f"{model}/tau"), load(f"{model}/diverging") > 0
        axes.plot(distance.ravel(), tau.ravel(), ".", color=BLUE, markersize=2)
        axes.plot(distance[diverged], tau[diverged], "o", color=ORANGE, markersize=4)
        axes.set(xlabel="theta[0] - mu", yscale="log", xlim=(-25, 25), title=f"{model}.model")
    all_axes[0].set(ylabel="tau", ylim=(0.02, 40))


def million() -> None:
    modelc(
        "simulate examples/decay.model t=examples/decay.csv:t --fix height=100 --fix rate=0.5"
        " --fix baseline=20 --fix sigma=4 --problems 1000000 --seed 1 --only y -o many/"
    )
    modelc("fit examples/decay.model many/ --only rate,rate_se -o rates/")
    (left, right), grid = panels(2), np.linspace(-6, 6, 200)
    rate = load("rates/rate")
    left.hist(rate, 100, range=(0.2, 0.8), color=BLUE)
    left.axvline(0.5, color=ORANGE)
    left.set(xlabel="rate", ylabel="fits")
    distance = (rate - 0.5) / load("rates/rate_se")
    right.hist(distance, 100, range=(-6, 6), density=True, color=PALE_BLUE)
    right.plot(grid, stats.t.pdf(grid, 9), color=ORANGE, label="Student's t, 9")
    right.plot(grid, stats.norm.pdf(grid), "--", color=GREY, label="normal")
    right.set(xlabel="(rate - 0.5) / rate_se", ylabel="density", yscale="log", ylim=(1e-5, 1))
    right.legend(loc="lower center")


def save(draw: Callable[[], None]) -> None:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("examples").symlink_to(ROOT / "examples")
        draw()
        plt.savefig("full.png", dpi=100)
        plt.close()
        # A palette makes the file a third of the size.
        picture = Image.open("full.png").convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE)
        picture.save(COURSE / f"{draw.__name__}.png", optimize=True)


def main() -> None:
    plt.rcParams.update(
        {
            "figure.constrained_layout.use": True,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.titlesize": "medium",
            "legend.frameon": False,
        }
    )
    for draw in (coin, line, curve, priors, metropolis, tanks, hierarchy, million):
        if draw.__name__ in sys.argv[1:] or not sys.argv[1:]:
            save(draw)
    graph = modelc(f"explain {shlex.quote(str(ROOT / 'examples/schools.model'))} --format dot")
    subprocess.run(["dot", "-Tsvg", "-o", COURSE / "graph.svg"], input=graph.encode(), check=True)


if __name__ == "__main__":
    main()
