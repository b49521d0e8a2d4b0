"""Fits a second on arrays in memory: modelc through its Python package, and the peers at hand."""

import importlib
import importlib.util
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import simulated
from simulated import Array

from modelc import Device, Model

GPU_COUNTS = {"spots5": 4_000_000, "spots13": 1_000_000, "ballstick": 1_000_000}
CPU_SHARE = 20
SCIPY_COUNT = 500
FEW, CALLS = 100, 300


@dataclass
class Row:
    fitter: str
    resident: float | None
    host_to_host: float
    estimates: Array


def median_seconds(timed: Callable[[], float], repeats: int = 5) -> float:
    timed()
    return statistics.median(timed() for _ in range(repeats))


def time_modelc(
    device: Device, batch: simulated.Batch, method: str, everything: bool, reuses: bool = True
) -> Row:
    names, count = list(batch.start), len(batch.data["y"])
    only = None if everything else names
    model = Model.load(batch.model)
    fit = partial(model.fit, batch.data, start=batch.start, method=method, only=only, device=device)
    results = fit()

    def whole_call() -> float:
        began = time.perf_counter()
        fit(out=results if reuses else None)
        return time.perf_counter() - began

    host_to_host = count / median_seconds(whole_call)
    return Row(
        f"modelc {method}" + ", all results" * everything + ", new arrays" * (not reuses),
        count / median_seconds(lambda: fit(out=results, chunk=count).report.kernel_seconds),
        host_to_host,
        np.column_stack([results[name] for name in names]),
    )


def repeated_calls(device: Device) -> None:
    print(f"Milliseconds for a repeated call on {FEW} new problems, with all results")
    print(f"{'batch':10} {'median':>8} {'least':>8} {'of the CPU':>11}")
    for name in GPU_COUNTS:
        batch = simulated.make(name, FEW * CALLS)
        model, clock, cpu = Model.load(batch.model), [], []
        for first in range(0, FEW * CALLS, FEW):
            y = batch.data["y"][first : first + FEW]
            start = {name: array[first : first + FEW] for name, array in batch.start.items()}
            began, began_on_cpu = time.perf_counter(), time.process_time()
            model.fit(batch.data, y=y, start=start, device=device)
            clock.append(1e3 * (time.perf_counter() - began))
            cpu.append(1e3 * (time.process_time() - began_on_cpu))
        print(
            f"{name:10} {statistics.median(clock):8.2f} {min(clock):8.2f} "
            f"{statistics.median(cpu):11.2f}",
            flush=True,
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


def rows(device: Device, batch: simulated.Batch) -> Iterator[Row]:
    yield time_modelc(device, batch, "lm", everything=False)
    yield time_modelc(device, batch, "lm", everything=False, reuses=False)
    yield time_modelc(device, batch, "lm", everything=True)
    if batch.name == "ballstick":
        for method in ("powell", "nelder-mead", "subplex"):
            yield time_modelc(device, batch, method, everything=False)


def compare(device: Device, is_gpu: bool, peers: Path, gpufit: str | None) -> None:
    print("Millions of fits a second")
    print(f"{'batch':10} {'fitter':24} {'resident':>10} {'host to host':>13} {'mean cost':>12}")
    for name, count in GPU_COUNTS.items():
        batch = simulated.make(name, count if is_gpu else count // CPU_SHARE)
        for row in [*rows(device, batch), *time_peers(batch, is_gpu, peers, gpufit)]:
            resident = f"{row.resident / 1e6:.4g}" if row.resident else ""
            print(
                f"{name:10} {row.fitter:24} {resident:>10} {row.host_to_host / 1e6:13.4g} "
                f"{batch.mean_cost(row.estimates):12.2f}",
                flush=True,
            )
