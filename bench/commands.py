"""Whole commands, files included: a small fit, a brain's tensors, and a batch that streams."""

import importlib.util
import os
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import simulated

EXAMPLES = Path(__file__).resolve().parent.parent / "examples"
VOXELS = 500_000
DIPY_VOXELS = 20_000
LARGEST_B = 1600
STREAMED_SPOTS = 20_000_000


@dataclass
class Program:
    path: Path
    device: str
    folder: Path
    cpu_seconds: float = 0  # Of the latest run.

    def run(self, *arguments: object, cache: str = "cache") -> tuple[float, float]:
        """Seconds, and the most megabytes resident, which GNU time measures."""
        kernels = str(self.folder / cache)
        command = [
            "time",
            "-f%M %U %S",
            "-opeak",
            self.path,
            "fit",
            *arguments,
            "--device",
            self.device,
        ]
        environment = {**os.environ, "POCL_CACHE_DIR": kernels, "CUDA_CACHE_PATH": kernels}
        began = time.perf_counter()
        subprocess.run(
            list(map(str, command)),
            cwd=self.folder,
            env=environment,
            check=True,
            capture_output=True,
        )
        seconds = time.perf_counter() - began
        kilobytes, user, system = map(float, (self.folder / "peak").read_text().split())
        self.cpu_seconds = user + system
        return seconds, kilobytes / 1024

    def repeat(self, *arguments: object) -> tuple[float, float]:
        """The medians of three runs after one that builds the kernel."""
        seconds, megabytes = zip(*[self.run(*arguments) for _ in range(4)][1:], strict=True)
        return statistics.median(seconds), statistics.median(megabytes)


def small_fit(program: Program) -> None:
    arguments = [EXAMPLES / "kinetics.model", EXAMPLES / "kinetics.csv", "--by", "state"]
    first = statistics.median(program.run(*arguments, cache=f"empty{k}")[0] for k in range(3))
    again, megabytes = program.repeat(*arguments)
    print(f"A small fit: {first:.2f} s the first time, then {again:.3f} s, in {megabytes:.0f} MB")


def streamed_spots(program: Program) -> None:
    spots = simulated.make("spots5", simulated.MOST_SIMULATED).data["y"]
    stored = np.lib.format.open_memmap(
        program.folder / "spots.npy", "w+", np.float32, (STREAMED_SPOTS, 5, 5)
    )
    stored.reshape(-1, *spots.shape)[:] = spots
    stored.flush()
    seconds, megabytes = program.repeat(
        EXAMPLES / "spot.model", "y=spots.npy", "--only", "x0,y0", "-o", "spots/", "--force"
    )
    print(
        f"{STREAMED_SPOTS:,} Poisson spots from {stored.nbytes / 1e9:.0f} GB of NPY: "
        f"{seconds:.1f} s, in {megabytes:.0f} MB"
    )


def dipy_rate(signals: np.ndarray, stem: Path) -> float:
    from dipy.core.gradients import gradient_table
    from dipy.reconst.dti import TensorModel

    b, g = np.loadtxt(stem.with_suffix(".bval")), np.loadtxt(stem.with_suffix(".bvec")).T
    kept = b <= LARGEST_B
    model = TensorModel(gradient_table(b[kept], bvecs=g[kept]), fit_method="NLLS")
    began = time.perf_counter()
    model.fit(signals[:DIPY_VOXELS, kept])
    return DIPY_VOXELS / (time.perf_counter() - began)


def tensors(program: Program, data: Path) -> None:
    stem = data / "dmri" / "ntu_dsi"
    if not stem.with_suffix(".bval").is_file() or not importlib.util.find_spec("nibabel"):
        print(f"Tensors: skipped, for want of nibabel or of {stem}.*")
        return
    from nibabel.nifti1 import Nifti1Image

    image = Nifti1Image.from_filename(f"{stem}.nii.gz")
    mask = Nifti1Image.from_filename(f"{stem}_mask.nii.gz").get_fdata() > 0
    signals = np.asarray(image.dataobj)[mask]
    signals = signals[np.arange(VOXELS) % len(signals)]
    tiled = Nifti1Image(signals.reshape(100, 100, 50, -1, order="F"), image.affine)
    for name in ("dwi.nii.gz", "dwi.nii"):
        tiled.to_filename(program.folder / name)
        seconds, megabytes = program.repeat(
            "dmri/tensor", f"y={name}", f"b={stem}.bval", f"g={stem}.bvec",
            "--where", f"b <= {LARGEST_B}", "-o", "maps/", "--force",
        )  # fmt: skip
        print(
            f"Tensors from {name}, all maps written: {VOXELS / seconds:,.0f} voxels a second, "
            f"in {megabytes:.0f} MB"
        )
    if importlib.util.find_spec("dipy"):
        print(f"Tensors by DIPY, without files: {dipy_rate(signals, stem):,.0f} voxels a second")


def measure(path: Path, device: str, data: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        program = Program(path, device, Path(folder))
        small_fit(program)
        tensors(program, data)
        streamed_spots(program)
