"""Fits a second on arrays in memory: modelc through its library, and the peers at hand."""

import importlib
import importlib.util
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import simulated
from library import METHODS, Array, Library

GPU_COUNTS = {"spots5": 4_000_000, "spots13": 1_000_000, "ballstick": 1_000_000}
CPU_SHARE = 20
SCIPY_COUNT = 500


@dataclass
class Row:
    fitter: str
    resident: float | None
    host_to_host: float
    estimates: Array


def median_seconds(timed: Callable[[], float], repeats: int = 5) -> float:
    timed()
    return statistics.median(timed() for _ in range(repeats))


def time_modelc(library: Library, batch: simulated.Batch, method: str, everything: bool) -> Row:
    model, count = library.load(batch.model), batch.problems.count
    names = list(batch.problems.starts)
    options = {"method": METHODS[method], "only": [] if everything else names}
    results: dict[str, Array] = {}

    def whole_call() -> float:
        began = time.perf_counter()
        library.fit(model, batch.problems, results, **options)
        return time.perf_counter() - began

    def one_launch() -> float:
        report = library.fit(model, batch.problems, results, chunk=count, **options)
        return float(report.kernel_seconds)

    host_to_host = count / median_seconds(whole_call)
    return Row(
        f"modelc {method}" + (", all results" if everything else ""),
        count / median_seconds(one_launch),
        host_to_host,
        np.column_stack([results[name] for name in names]),
    )


def time_scipy(batch: simulated.Batch) -> Row:
    from scipy.optimize import leastsq

    def residuals(parameters: Array, measured: Array) -> Array:
        return np.asarray(batch.signal(parameters[None])[0] - measured)

    pairs = zip(batch.starts()[:SCIPY_COUNT].astype(float), batch.observations(), strict=False)
    began = time.perf_counter()
    estimates = np.array([leastsq(residuals, start, args=(y,))[0] for start, y in pairs])
    return Row(
        f"scipy, first {SCIPY_COUNT}", None, SCIPY_COUNT / (time.perf_counter() - began), estimates
    )


def time_peers(
    batch: simulated.Batch, is_gpu: bool, peers: Path, gpufit: str | None
) -> Iterator[Row]:
    """The folder `peers` holds a hand-written kernel and a JAX fitter, outside the project."""
    if not is_gpu and not batch.is_poisson and importlib.util.find_spec("scipy"):
        yield time_scipy(batch)
    if not (peers / "measure.py").is_file():
        return
    sys.path.append(str(peers))
    measure = importlib.import_module("measure")
    work = measure.Workload(batch.name, batch.observations(), batch.starts(), batch.covariates)
    if importlib.util.find_spec("pyopencl"):
        yield Row("hand-written kernel", *measure.ceiling(work, is_gpu))
    if importlib.util.find_spec("jax"):
        yield Row("jax", *measure.jax_lm(work))
    if gpufit and batch.name != "ballstick":
        yield Row("gpufit", *measure.gpufit(work, gpufit, is_gpu))


def rows(library: Library, batch: simulated.Batch) -> Iterator[Row]:
    yield time_modelc(library, batch, "lm", everything=False)
    yield time_modelc(library, batch, "lm", everything=True)
    if batch.name == "ballstick":
        for method in ("powell", "nelder-mead", "subplex"):
            yield time_modelc(library, batch, method, everything=False)


def compare(library: Library, is_gpu: bool, peers: Path, gpufit: str | None) -> None:
    print("Millions of fits a second")
    print(f"{'batch':10} {'fitter':24} {'resident':>10} {'host to host':>13} {'mean cost':>12}")
    for name, count in GPU_COUNTS.items():
        batch = simulated.make(name, count if is_gpu else count // CPU_SHARE)
        for row in [*rows(library, batch), *time_peers(batch, is_gpu, peers, gpufit)]:
            resident = f"{row.resident / 1e6:.4g}" if row.resident else ""
            print(
                f"{name:10} {row.fitter:24} {resident:>10} {row.host_to_host / 1e6:13.4g} "
                f"{batch.mean_cost(row.estimates):12.2f}",
                flush=True,
            )
