"""Starts and times the two sides of one of the survey's rows, each with empty caches."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from survey_cases import Named
from survey_rows import MODELS, Row, as_declared, long_form
from survey_worker import load, save

WORKER = Path(__file__).resolve().with_name("survey_worker.py")
# In the order of modelc.h's constants.
TYPES = ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]
TYPES += ["float32", "float64"]
PRECISIONS = ["auto", "single", "double"]
SHARED, PER_PROBLEM, RAGGED = range(3)


class Seconds(NamedTuple):
    clock: float
    cpu: float


class Tools(NamedTuple):
    device: str
    program: Path
    library: Path
    driver: Path


class Side:
    """A whole command, which is run again each time."""

    def __init__(self, words: list[object], output: Path, tools: Tools) -> None:
        self.words, self.output = list(map(str, words)), output
        cache = str(output.with_suffix(".cache"))
        self.environment = os.environ | {
            "POCL_CACHE_DIR": cache,
            "CUDA_CACHE_PATH": cache,
            "JAX_COMPILATION_CACHE_DIR": cache,
            "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
            "JAX_PLATFORMS": "cpu" if tools.device == "cpu" else "cuda",
            "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
            "OPENBLAS_NUM_THREADS": "1",  # Its idle threads spin, which would count against JAX.
            "MODELC_LIBRARY": str(tools.library),
        }

    def run(self) -> Seconds:
        began = time.perf_counter()
        process = subprocess.Popen(self.words, env=self.environment)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in (0, 3):
            raise RuntimeError(f"{self.words[0]} failed")
        self.latest = Seconds(time.perf_counter() - began, usage.ru_utime + usage.ru_stime)
        return self.latest

    def stages(self) -> dict[str, float]:
        """Of the latest run of modelc's command line."""
        timings = json.loads((self.output / "run.json").read_text())["timings"]
        stages = {name: timings[name] for name in ("build", "read", "run", "write")}
        return {"start-up": self.latest.clock - sum(stages.values()), **stages}

    def finish(self) -> Named:
        raw = {
            p.stem: np.fromfile(p, TYPES[int(p.suffix[1:])]) for p in self.output.glob("*.[0-9]")
        }
        return load(self.output) | raw


class Caller(Side):
    """A process that stays, and makes one call each time."""

    process: subprocess.Popen[str] | None = None

    def run(self) -> Seconds:
        self.process = self.process or subprocess.Popen(
            self.words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
            env=self.environment,
        )  # fmt: skip
        assert self.process.stdin and self.process.stdout
        print(file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline().split()
        if not answer:
            raise RuntimeError(f"{self.output.name} failed")
        return Seconds(*map(float, answer))

    def finish(self) -> Named:
        if self.process:
            self.process.communicate()
        return super().finish()


def build_driver(driver: Path, library: Path) -> None:
    header = MODELS.parent.parent / "src" / "public"
    soname = driver.with_name("libmodelc.so.0")
    soname.symlink_to(library)
    words = ["cc", "-O2", f"-I{header}", MODELS / "drive.c", soname, f"-Wl,-rpath,{driver.parent}"]
    subprocess.run([*map(str, words), "-o", driver], check=True)


def command_line(row: Row, data: Named, folder: Path, tools: Tools) -> Side:
    words: list[object] = [tools.program, row.command, row.path, "--device", tools.device, "-q"]
    words += ["--precision", row.precision_option, "-o", f"{folder}/cli/", "--force"]
    if row.command == "sample":
        words += ["--warmup", row.iterations, "--draws", row.iterations, "--seed", 0]
    if row.command == "simulate":
        words += ["--problems", row.count]
    if row.is_ragged:
        import pandas as pd

        pd.DataFrame(long_form(data)).to_csv(folder / "lots.csv", index=False)
        return Side([*words, folder / "lots.csv", "--by", "lot"], folder / "cli", tools)
    save(folder / "data", data)
    fixed = {prior.name for prior in row.case.priors}
    for name in data:
        words += ["--fix"] * (name in fixed) + [f"{name}={folder}/data/{name}.npy"]
    return Side(words, folder / "cli", tools)


def c_caller(row: Row, data: Named, own: Named, folder: Path, tools: Tools) -> Side:
    (folder / "c").mkdir()
    words: list[object] = [tools.driver, row.command, row.path, tools.device]
    words += [PRECISIONS.index(row.precision_option), row.count, row.iterations, folder]
    for name, array in data.items():
        is_own = name in own and row.count > 1
        layout, shape = (PER_PROBLEM, array.shape[1:]) if is_own else (SHARED, array.shape)
        if row.is_ragged and name == "y":
            is_seen = ~np.isnan(array)
            np.append(0, is_seen.sum(1).cumsum()).tofile(folder / "row_starts.bin")
            layout, array = RAGGED, array[is_seen]
        array.tofile(folder / f"{name}.bin")
        words += [name, layout, TYPES.index(array.dtype.name), " ".join(map(str, shape))]
    return Caller(words, folder / "c", tools)


def sides(row: Row, shared: Named, own: Named, folder: Path, tools: Tools) -> tuple[Side, Side]:
    """modelc's, and then JAX's."""
    folder.mkdir()
    save(folder / "shared", shared)
    save(folder / "own", own)

    def worker(side: str) -> Side:
        words: list[object] = [sys.executable, WORKER, side, row.name, tools.device, folder]
        return (Side if row.caller == "cli" else Caller)(words, folder / side, tools)

    data = as_declared(row, shared, own)
    if row.caller == "cli":
        return command_line(row, data, folder, tools), worker("jax")
    if row.caller == "c":
        return c_caller(row, data, own, folder, tools), worker("jax")
    return worker("modelc"), worker("jax")
