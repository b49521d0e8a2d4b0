"""Build time and fits a second for every standard model, and NODDI on a brain's worth of voxels.

As a program, it takes `cpu` or `gpu`, then any names of models, or `brain`.
"""

import gzip
import json
import os
import resource
import struct
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from simulated import Array
from standard_cases import CASES

DISTINCT = 250
BRAIN = (100, 100, 20)


@dataclass
class Timing:
    seconds: float
    cpu_seconds: float
    run_seconds: float  # Without reading the model and building it.


def fit(program: Path, device: str, folder: Path, *arguments: str) -> Timing:
    caches = dict.fromkeys(["POCL_CACHE_DIR", "CUDA_CACHE_PATH"], str(folder / "cache"))
    command = [str(program), "fit", *arguments, "--device", device, "-q", "-o", "maps/", "--force"]
    before, began = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run(command, cwd=folder, env=os.environ | caches, check=True)
    seconds, after = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
    record = json.loads((folder / "maps/run.json").read_text())
    return Timing(seconds, sum(after[:2]) - sum(before[:2]), record["timings"]["run"])


def save_inputs(inputs: dict[str, Array], folder: Path) -> list[str]:
    for name, values in inputs.items():
        np.save(folder / f"{name}.npy", values)
    return [f"{name}={name}.npy" for name in inputs]


def table_row(program: Path, device: str, folder: Path, name: str) -> None:
    count = 200_000 if device == "gpu" else 20_000 if name.startswith("dmri/") else 100_000
    y = CASES[name].draw(DISTINCT, 0)[2].astype(np.float32)[np.arange(count) % DISTINCT]
    inputs = save_inputs(CASES[name].inputs | {"y": y}, folder)
    cold, warm = (
        fit(program, device, folder, name, *inputs, "--precision", "single") for _ in "12"
    )
    print(
        f"| `{name}` | {y[0].size} | {cold.seconds - warm.seconds:.1f} "
        f"| {cold.cpu_seconds - warm.cpu_seconds:.1f} | {count / warm.run_seconds:,.0f} "
        f"| {count / warm.cpu_seconds:,.0f} |",
        flush=True,
    )


def save_image(values: Array, path: Path) -> None:
    """A compressed NIfTI-1 file of four axes and 16-bit integers."""
    header = bytearray(352)
    struct.pack_into("<i", header, 0, 348)
    struct.pack_into("<8h", header, 40, 4, *values.shape, 1, 1, 1)
    struct.pack_into("<2h2x9f", header, 70, 4, 16, *[1.0] * 8, len(header))
    struct.pack_into("4s", header, 344, b"n+1")
    path.write_bytes(gzip.compress(bytes(header) + values.astype("<i2").tobytes("F"), 1))


def brain(program: Path, device: str, folder: Path) -> None:
    case, voxels = CASES["dmri/noddi"], int(np.prod(BRAIN))
    clean = case.draw(DISTINCT, 0)[1][np.arange(voxels) % DISTINCT]
    noisy = clean + 30 * np.random.default_rng(0).standard_normal(clean.shape, np.float32)
    save_image(abs(noisy).reshape(*BRAIN, -1), folder / "dwi.nii.gz")
    arguments = ["dmri/noddi", "y=dwi.nii.gz", *save_inputs(case.inputs, folder)]
    cold, warm = (fit(program, device, folder, *arguments) for _ in "12")
    print(
        f"NODDI, {voxels:,} voxels of {clean.shape[1]} volumes, from compressed NIfTI to all maps: "
        f"{cold.seconds:.2f} s the first time, then {warm.seconds:.2f} s "
        f"({voxels / warm.seconds:,.0f} a second, {voxels / warm.cpu_seconds:,.0f} a CPU-second)"
    )


def measure(program: Path, device: str, names: list[str] | None = None) -> None:
    if names != ["brain"]:
        print("| Model | Values | Build, s | Build, CPU-s | Fits a second | Fits a CPU-second |")
    for name in names or [*CASES, "brain"]:
        with tempfile.TemporaryDirectory() as folder:
            if name == "brain":
                brain(program, device, Path(folder))
            else:
                table_row(program, device, Path(folder), name)


if __name__ == "__main__":
    measure(Path(__file__).resolve().parent.parent / "build/modelc", sys.argv[1], sys.argv[2:])
