"""Whole commands on large files, and on a tenth of each, to show how time and memory grow."""

import argparse
import struct
import tempfile
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import simulated
from commands import EXAMPLES, Program

SPOTS = 100_000_000
GROUPS, GROUP_ROWS = 1_000_000, 25
VOXELS, DIRECTIONS, REPEATS = (145, 174, 145), 18, 16
SPOT_STARTS = {"amplitude": 500, "x0": 2, "y0": 2, "width": 1, "background": 10}


def show(title: str, program: Program, *arguments: object) -> float:
    seconds, megabytes = program.run(*arguments)
    cpu = program.cpu_seconds
    print(f"{title}: {seconds:.2f} s ({cpu:.1f} s of CPU), in {megabytes:.0f} MB", flush=True)
    return seconds


def spots(program: Program, share: float) -> None:
    count = round(SPOTS * share)
    batch = simulated.make("spots5", min(count, simulated.MOST_SIMULATED))
    pixels = batch.data["y"].astype("<u2")
    with open(program.folder / "spots.npy", "wb") as file:
        header = {"descr": "<u2", "fortran_order": False, "shape": (count, 5, 5)}
        np.lib.format.write_array_header_1_0(file, header)
        for _ in range(count // len(pixels)):
            pixels.tofile(file)
    starts = [f"--start={name}={value}" for name, value in SPOT_STARTS.items()]
    arguments = [batch.model, "y=spots.npy", *starts, "--only=x0,y0", "-o", "spots/", "--force"]
    show(f"{count:,} spots from NPY", program, *arguments)
    (program.folder / "spots.npy").unlink()


def digits(values: np.ndarray, places: int, decimals: int, ending: str) -> np.ndarray:
    """Cells of one width, as rows of bytes."""
    whole = np.rint(values * 10**decimals).astype(np.uint32)
    text = [whole // 10**k % 10 + ord("0") for k in reversed(range(places))]
    if decimals:
        text.insert(places - decimals, np.full_like(whole, ord(".")))
    return np.column_stack([*text, np.full_like(whole, ord(ending))]).astype(np.uint8)


def groups(program: Program, share: float) -> None:
    count, random = round(GROUPS * share), np.random.default_rng(1)
    labels = digits(random.permutation(count), 7, 0, ",")
    top, half = random.uniform(150, 250, count), random.uniform(0.05, 0.2, count)
    rows = np.empty((GROUP_ROWS, count, 23), np.uint8)
    for k, conc in enumerate(np.geomspace(0.02, 1.1, GROUP_ROWS)):
        rate = random.normal(top * conc / (half + conc), 2).clip(0)
        rows[k] = np.hstack(
            [labels, digits(np.full(count, conc), 5, 4, ","), digits(rate, 6, 3, "\n")]
        )
    shuffled = rows.reshape(-1, rows.shape[-1])[random.permutation(count * GROUP_ROWS)]
    for order, stored in ("together", rows.swapaxes(0, 1)), ("shuffled", shuffled):
        (program.folder / "rates.csv").write_bytes(b"state,conc,rate\n" + stored.tobytes())
        arguments = [EXAMPLES / "kinetics.model", "rates.csv", "--by=state", "-o", "fits.csv"]
        show(f"{count:,} groups from CSV to CSV, rows {order}", program, *arguments)
    (program.folder / "rates.csv").unlink()


def nifti_header(shape: tuple[int, ...], code: int, bits: int) -> bytes:
    header = bytearray(352)
    struct.pack_into("<i", header, 0, 348)
    struct.pack_into("<8h", header, 40, len(shape), *shape, *[1] * (7 - len(shape)))
    struct.pack_into("<3h9f", header, 70, code, bits, 0, *[1.0] * 8, len(header))
    header[344:347] = b"n+1"
    return bytes(header)


def deflate(block: bytes) -> bytes:
    """A piece of a deflate stream that depends on no other."""
    packer = zlib.compressobj(1, wbits=-15)
    return packer.compress(block) + packer.flush(zlib.Z_FULL_FLUSH)


def write_brain(folder: Path, brain: np.ndarray) -> bytes:
    """Float32, 0 outside the brain, in one gzip member. Returns the deflated part that repeats."""
    random, inside = np.random.default_rng(2), int(brain.sum())
    g, fibres = random.standard_normal((DIRECTIONS, 3)), random.standard_normal((inside, 3))
    g, fibres = (v / np.linalg.norm(v, axis=1, keepdims=True) for v in (g, fibres))
    b = np.array([0] + [1000] * (DIRECTIONS - 1))
    np.savetxt(folder / "dwi.bval", np.tile(b, REPEATS)[None])
    np.savetxt(folder / "dwi.bvec", np.tile(g.T, REPEATS))

    def make_volume(k: int) -> tuple[bytes, bytes]:
        signal = 1000 * np.exp(-b[k] * (4e-4 + 1e-3 * np.square((fibres * g[k]).sum(axis=1))))
        volume = np.zeros(brain.shape, "<f4")
        volume[brain] = np.random.default_rng(k).normal(signal, 20)
        return volume.tobytes(), deflate(volume.tobytes())

    header = nifti_header((*brain.shape[::-1], DIRECTIONS * REPEATS), 16, 32)
    with ThreadPoolExecutor() as pool, open(folder / "dwi.nii.gz", "wb") as file:
        plain, packed = map(b"".join, zip(*pool.map(make_volume, range(DIRECTIONS)), strict=True))
        file.write(b"\x1f\x8b\x08" + bytes(7) + deflate(header))
        checksum = zlib.crc32(header)
        for _ in range(REPEATS):
            written = pool.submit(file.write, packed)
            checksum = zlib.crc32(plain, checksum)
            written.result()
        size = len(header) + REPEATS * len(plain)
        file.write(b"\x03\x00" + struct.pack("<II", checksum, size % 2**32))
    return packed


def image(program: Program, share: float) -> None:
    shape = (*VOXELS[:2], round(VOXELS[2] * share))
    z, y, x = np.meshgrid(*(np.linspace(-1, 1, n) for n in shape[::-1]), indexing="ij", sparse=True)
    brain = x**2 + y**2 + z**2 < 0.6
    packed = write_brain(program.folder, brain)
    lone = np.zeros_like(brain)
    lone.flat[brain.argmax()] = True
    for name, mask in ("brain.nii", brain), ("lone.nii", lone):
        (program.folder / name).write_bytes(nifti_header(shape, 2, 8) + mask.tobytes())

    began = time.perf_counter()
    zlib.decompressobj(-15).decompress(packed)
    by_zlib = (time.perf_counter() - began) * REPEATS
    fit = ["dmri/tensor", "y=dwi.nii.gz", "b=dwi.bval", "g=dwi.bvec", "--mask"]
    title = f"{'×'.join(map(str, shape))}×{DIRECTIONS * REPEATS} image"
    reading = show(f"{title}, read for one voxel", program, *fit, "lone.nii")
    whole = show(
        f"{title}, {brain.sum():,} tensors", program, *fit, "brain.nii", "-o", "maps/", "--force"
    )
    print(f"  {whole / reading:.2f} times the reading; zlib alone needs {by_zlib:.1f} s")
    (program.folder / "dwi.nii.gz").unlink()


JOBS = {"spots": spots, "groups": groups, "image": image}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=["cpu", "gpu"])
    parser.add_argument("--only", choices=JOBS, action="append")
    parser.add_argument("--share", type=float, action="append", help="of the full size; 0.1 and 1")
    parser.add_argument("--program", type=Path, default=EXAMPLES.parent / "build/modelc")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        program = Program(options.program.resolve(), options.device, Path(folder))
        for name in options.only or JOBS:
            print("To build the kernel:")
            JOBS[name](program, 0.02)
            print("Measured:")
            for share in options.share or [0.1, 1]:
                JOBS[name](program, share)


if __name__ == "__main__":
    main()
