"""What checkpoints cost a run, and what a follower's chunks cost MPI's rank 0."""

import json
import resource
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path

import numpy as np

# So cheap to fit that the moving of its results is all that shows.
MODEL = "data y[n]\nparam mu\ny[i] ~ normal(mu, 1)\noutput curve[i] = mu + y[i]\n"
FAULTS = Path(__file__).resolve().parent.parent / "tests/cli/faults.c"
REPEATS = 3
NEVER = 10**9


def cpu_seconds(command: list[object], folder: Path) -> float:
    shutil.rmtree(folder / "out", ignore_errors=True)
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(list(map(str, command)), cwd=folder, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def checkpoints(name: str, command: list[object], folder: Path) -> None:
    cpu_seconds(command, folder)
    runs = [
        [cpu_seconds([*command, "--checkpoint-every", every], folder) for every in (NEVER, 1)]
        for _ in range(REPEATS)
    ]
    never, often = (statistics.median(column) for column in zip(*runs, strict=True))
    print(f"{name}: {never:.2f} CPU seconds, and {often:.2f} with a checkpoint every second")


def serve(command: list[object], folder: Path) -> tuple[float, int, float]:
    """Rank 0's CPU seconds while rank 1 does nearly all the work; the latter's problems; and the
    bytes of all results."""
    shutil.rmtree(folder / "out", ignore_errors=True)
    slowed = ["env", f"LD_PRELOAD={folder}/faults.so", "FAULT_DELAY=300000"]
    leader = ["-n", 1, "time", "-f%U %S", "-oseconds", *slowed, *command]
    launch = map(str, ["mpirun", *leader, ":", "-n", 1, *command])
    subprocess.run(list(launch), cwd=folder, stdin=subprocess.DEVNULL, check=True)
    record = json.loads((folder / "out/run.json").read_text())
    written = sum((folder / "out" / name).stat().st_size for name in record["files"])
    seconds = sum(map(float, (folder / "seconds").read_text().split()))
    return seconds, record["devices"][1]["problems"], written


def ranks(fit: list[object], folder: Path) -> None:
    flags = ["-shared", "-fPIC", "-DCL_TARGET_OPENCL_VERSION=120", "-ofaults.so"]
    subprocess.run(["cc", *flags, FAULTS, "-ldl", "-lOpenCL"], cwd=folder, check=True)
    idle = statistics.median(serve([*fit, "y=chains.npy"], folder)[0] for _ in range(REPEATS))
    small = [serve([*fit, "y=few.npy", "--chunk", 1], folder) for _ in range(REPEATS)]
    each = statistics.median((seconds - idle) / problems for seconds, problems, _ in small)
    large = [serve([*fit, "y=many.npy"], folder) for _ in range(REPEATS)]
    rate = statistics.median(size / (seconds - idle) for seconds, _, size in large)
    print(f"rank 0: {each * 1e6:.0f} microseconds a chunk, and {rate / 1e9:.2f} GB/s of results")


def measure(program: Path, device: str) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, random = Path(name), np.random.default_rng(0)
        (folder / "m.model").write_text(MODEL)
        for data, count in ("many", 8_000_000), ("few", 10_000), ("chains", 16):
            np.save(folder / data, random.standard_normal((count, 4), np.float32))
        common = ["m.model", "-o", "out/", "-q", "--device", device]
        fit: list[object] = [program, "fit", *common]
        checkpoints("8 million cheap fits", [*fit, "y=many.npy"], folder)
        chains = [program, "sample", *common, "y=chains.npy", "--draws", 4000, "--thin", 100]
        checkpoints("16 problems' chains", chains, folder)
        if Path(f"{program}-mpi").exists():
            ranks(fit, folder)
