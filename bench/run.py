"""Times modelc beside the peers that are at hand. docs/performance.md gives the method."""

import argparse
import os
import sys
import warnings
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "python"))

import batches
import chains
import commands
import fmri
import functions
import hamiltonian
import long_runs
import one_fit
import standard_models
import variates

import modelc

ROOT = Path(__file__).resolve().parent.parent
PARTS = [
    "batches",
    "calls",
    "chains",
    "nuts",
    "logistic",
    "fmri",
    "variates",
    "functions",
    "one-fit",
    "long-runs",
    "commands",
    "models",
]


def main() -> None:
    sys.dont_write_bytecode = True
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # JAX shares the GPU with modelc.
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=["cpu", "gpu"])
    parser.add_argument("--only", choices=PARTS, action="append")
    parser.add_argument("--program", type=Path, default=ROOT / "build/modelc")
    parser.add_argument(
        "--shared", type=Path, default=ROOT.parent / "shared", help="peers and data"
    )
    parser.add_argument("--gpufit", help="a shared library of Gpufit, or for cpu, of Cpufit")
    parser.add_argument(
        "--cmdstan", type=Path, help="a folder of CmdStan programs, named as in tests/posteriors"
    )
    parser.add_argument(
        "--iterations", type=int, default=1000, help="of logistic's warm-up, and again of its draws"
    )
    options = parser.parse_args()
    parts, shared = options.only or PARTS, options.shared.resolve()
    device, is_gpu = modelc.Device(options.device), options.device == "gpu"
    warnings.simplefilter("ignore", modelc.StatusWarning)
    print(device.info.name)
    if "batches" in parts:
        batches.compare(device, is_gpu, shared / "yardstick", options.gpufit)
    if "calls" in parts:
        batches.repeated_calls(device)
    if "chains" in parts:
        chains.compare(device, is_gpu)
    if "nuts" in parts:
        program = options.program.resolve()
        hamiltonian.measure(program, options.device, shared / "data", options.cmdstan)
    if "logistic" in parts:
        hamiltonian.compare_batches(device, is_gpu, options.iterations)
    if "variates" in parts:
        variates.compare(device, is_gpu)
    if "functions" in parts:
        functions.compare(device, is_gpu)
    if "one-fit" in parts:
        one_fit.measure(options.program.resolve(), device)
    if "long-runs" in parts:
        long_runs.measure(options.program.resolve(), options.device)
    if "fmri" in parts:
        fmri.measure(options.program.resolve(), options.device)
    if "commands" in parts:
        commands.measure(options.program.resolve(), options.device, shared / "data")
    if "models" in parts:
        standard_models.measure(options.program.resolve(), options.device)


if __name__ == "__main__":
    main()
