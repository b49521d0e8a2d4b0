"""One side of one of the survey's rows, in a process of its own.

    survey_worker.py modelc|jax ROW DEVICE FOLDER

Each line of standard input asks for a call, and is answered with its seconds on the clock and of
the CPU. For a row of the command line, JAX instead reads, computes and writes once.
"""

import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "python"))

import numpy as np
from survey_cases import Named
from survey_rows import MOST_SIMULATED, Row, as_declared, long_form, padded


def load(folder: Path) -> Named:
    return {path.stem: np.load(path) for path in folder.glob("*.npy")}


def save(folder: Path, arrays: Named) -> None:
    folder.mkdir(exist_ok=True)
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array)


def modelc_call(row: Row, device: str, folder: Path) -> Callable[[], Named]:
    import modelc

    warnings.simplefilter("ignore", modelc.StatusWarning)
    data = as_declared(row, load(folder / "shared"), load(folder / "own"))
    options: Named = {"device": device, "precision": row.precision_option}
    if row.command == "eval":
        options["fix"] = {prior.name: data.pop(prior.name) for prior in row.case.priors}
    if row.command == "sample":
        options |= {"warmup": row.iterations, "draws": row.iterations, "seed": 0}
    if row.command == "simulate":
        options["problems"] = row.count
    method = partial(getattr(modelc.Model.load(row.path), row.command), **options)
    if not row.is_ragged:
        return partial(method, data)
    import pandas as pd

    return partial(method, pd.DataFrame(long_form(data)), by="lot")


def jax_call(row: Row, folder: Path) -> Callable[[], Named]:
    import jax
    import survey_jax

    jax.config.update("jax_enable_x64", row.precision == "double")
    jax.config.update("jax_default_matmul_precision", "highest")
    run = survey_jax.compiled(row.case, row.command, row.count, row.iterations)
    shared = load(folder / "shared")
    if not row.is_ragged or row.caller == "c":
        return partial(run, shared, load(folder / "own"))
    import pandas as pd

    is_file = row.caller == "cli"
    lots = dict(pd.read_csv(folder / "lots.csv")) if is_file else long_form(load(folder / "own"))
    return lambda: run(shared, padded(lots, row))


def main() -> None:
    side, row, device, folder = sys.argv[1], Row.parse(sys.argv[2]), sys.argv[3], Path(sys.argv[4])
    call = jax_call(row, folder) if side == "jax" else modelc_call(row, device, folder)
    if row.caller == "cli":
        save(folder / side, call())
        return
    results: Named = {}
    for _ in sys.stdin:
        results = {}
        clock, cpu = time.perf_counter(), time.process_time()
        results = call()
        print(time.perf_counter() - clock, time.process_time() - cpu, flush=True)
    save(folder / side, {k: np.atleast_1d(v)[:MOST_SIMULATED] for k, v in results.items()})


if __name__ == "__main__":
    main()
