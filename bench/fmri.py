"""fmri/glm_ar1 on a simulated brain, as a whole command. It also runs alone."""

import argparse
import gzip
import struct
import tempfile
from pathlib import Path

import numpy as np
from commands import Program

GRIDS = {"gpu": (100, 100, 20), "cpu": (25, 20, 4)}
VOLUMES, REGRESSORS = 300, 10
SWEEPS = ["--chains", "1", "--warmup", "100", "--draws", "900"]
MAPS = ["--only", "beta_mean,rho_mean,variance_mean,exceeds_mean"]


def nifti_header(shape: tuple[int, ...]) -> bytes:
    """Of a NIfTI-1 image of int16, with unit voxels."""
    header = bytearray(352)
    struct.pack_into("<i", header, 0, 348)
    struct.pack_into("<8h", header, 40, len(shape), *shape, *[1] * (7 - len(shape)))
    struct.pack_into("<2h", header, 70, 4, 16)
    struct.pack_into("<9f", header, 76, *[1.0] * 8, len(header))
    header[344:348] = b"n+1\0"
    return bytes(header)


def write_brain(folder: Path, grid: tuple[int, ...]) -> None:
    """Signals of 10,000 with noise of sd 10 and autocorrelation 0.3, and blocks of 8 conditions."""
    rng, t, voxels = np.random.default_rng(0), np.arange(VOLUMES), int(np.prod(grid))
    design = np.c_[[t // 6 % 10 == k for k in range(REGRESSORS - 2)] + [t / VOLUMES, t >= 0]].T
    beta = 5 * rng.standard_normal((REGRESSORS, voxels), np.float32)
    beta[-1] += 10_000
    signal = 10 * rng.standard_normal((VOLUMES, voxels), np.float32)
    for volume in t[1:]:
        signal[volume] += 0.3 * signal[volume - 1]
    signal += design.astype(np.float32) @ beta
    image = nifti_header((*grid, VOLUMES)) + np.rint(signal).astype("<i2").tobytes()
    (folder / "bold.nii").write_bytes(image)
    (folder / "bold.nii.gz").write_bytes(gzip.compress(image, 1))
    np.save(folder / "design.npy", design)
    np.save(folder / "contrasts.npy", np.eye(REGRESSORS)[:3] - np.eye(REGRESSORS)[1:4])


def measure(path: Path, device: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        program = Program(path, device, Path(folder))
        write_brain(program.folder, GRIDS[device])
        common = ["fmri/glm_ar1", "X=design.npy", "contrasts=contrasts.npy", "--method", "gibbs"]
        common += [*SWEEPS, *MAPS, "-o", "maps/", "--force"]
        print(f"fmri/glm_ar1 on {np.prod(GRIDS[device]):,} voxels, 1,000 sweeps:", flush=True)
        for name, kernel in [("nii", "building"), ("nii", "built"), ("nii.gz", "built")]:
            seconds, megabytes = program.run(*common, f"y=bold.{name}")
            print(f"  .{name}, kernel {kernel}: {seconds:.2f} s, in {megabytes:.0f} MB", flush=True)
        statuses = gzip.decompress((program.folder / "maps/status.nii.gz").read_bytes())[352:]
        print(f"  {statuses.count(1) / len(statuses):.2%} are ok")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=GRIDS)
    parser.add_argument("--program", type=Path, default=Path(__file__).parent / "../build/modelc")
    options = parser.parse_args()
    measure(options.program.resolve(), options.device)
