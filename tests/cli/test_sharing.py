"""One batch on two devices, and on two MPI ranks of this machine."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from cli_support import STORED, assert_mentions, load_result, read_record
from fault_support import (
    CHAINS,
    FIT,
    LOCAL_MPI,
    OFTEN,
    STANDARD,
    TWO_CPUS,
    logged,
    make_standard_run_older,
    results,
    save_chain_data,
    save_fit_data,
)


def shares(folder):
    return [device["problems"] for device in read_record(folder)["devices"]]


@pytest.fixture
def two_cpus(modelc):
    rows = [line.split() for line in modelc.run("devices", env=TWO_CPUS).stdout.splitlines()]
    numbers = [row[0] for row in rows if row[1] == "cpu"]
    if len(numbers) < 2:
        pytest.skip("this needs PoCL")
    return numbers[:2]


@pytest.fixture
def mpirun(modelc):
    """Runs a command on two ranks, or with `second` another command on rank 1."""
    if not Path(f"{modelc.path}-mpi").exists() or not shutil.which("ompi_info"):
        pytest.skip("this needs a build with Open MPI")

    def run(*command, second=None, env=None, succeeds=True):
        settings = [f"{name}={value}" for name, value in (env or {}).items()]
        ranks = [
            ["-n", "1", "env", *settings, *modelc.command(*c)] for c in (command, second or command)
        ]
        done = subprocess.run(
            ["mpirun", *ranks[0], ":", *ranks[1]],
            env={**os.environ, **LOCAL_MPI},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )
        assert (done.returncode == 0) == succeeds, done.stderr
        return done

    return run


def test_two_devices(modelc, faults, two_cpus):
    save_fit_data()
    modelc.run(*FIT, "--device", two_cpus[0], "-o", "whole/", env=TWO_CPUS)
    command = (*FIT, "--device", ",".join(two_cpus), "--chunk", 3, *OFTEN, "-o", "out/", "--resume")
    killed = faults(delay=2000, launch=200, signal=9)
    modelc.run(*command, env=TWO_CPUS | killed, status=-signal.SIGKILL)
    modelc.run(*command, env=TWO_CPUS | faults(delay=5000))
    assert min(shares("out")) > 0
    assert sum(shares("out")) + read_record("out")["outcome"]["resumed"] == 2000
    assert results("out") == results("whole")
    assert "no device `99`" in modelc.refusal(*FIT, "--device", "0,99", "-o", "other/")


def test_no_device(modelc):
    save_fit_data()
    os.mkdir("none")
    hidden = {"OCL_ICD_VENDORS": str(Path("none").resolve()), "OCL_ICD_FILENAMES": ""}
    assert_mentions(modelc.refusal(*FIT, "-o", "out/", env=hidden), "install", "pocl-opencl-icd")


def test_a_plain_run_loads_no_mpi(modelc):
    libraries = subprocess.run(["ldd", modelc.path], capture_output=True, text=True, check=True)
    assert "libOpenCL" in libraries.stdout
    assert "libmpi" not in libraries.stdout


def test_several_processes_without_mpi(modelc):
    save_fit_data()
    modelc.path = Path(shutil.copy(modelc.path, "alone")).resolve()
    launched = {"SLURM_STEP_NUM_TASKS": "2"}
    assert_mentions(modelc.refusal(*FIT, env=launched), "Build modelc with MPI", "MODELC_MPI=0")
    modelc.run(*FIT, env=launched | {"MODELC_MPI": "0"})


def test_ranks_share_by_demand_and_read_their_parts(modelc, mpirun, faults):
    save_fit_data(400_000)
    modelc.run(*FIT, "-o", "whole/")
    slow_leader = faults(rank=0, delay=300_000, log="log")
    done = mpirun(*FIT, "--chunk", 4000, "-o", "out/", env=slow_leader)
    assert done.stderr.count("400000 problems") == 1
    assert results("out") == results("whole")
    assert read_record("out")["inputs"] == read_record("whole")["inputs"]
    assert 0 < shares("out")[0] < shares("out")[1]
    for rank, problems in enumerate(shares("out")):
        assert sum(size for _, size in logged("read", rank)) < problems * 32 + 50_000


@pytest.mark.thinned
@pytest.mark.parametrize("lost", [0, 1])
def test_chains_that_lose_a_rank(modelc, mpirun, faults, lost):
    save_chain_data()
    unseeded = [word for word in CHAINS if word not in ("--seed", 5)]
    command = (*unseeded, *OFTEN, "-o", "out/", "--save-draws", "out/d/", "--resume")
    mpirun(*command, env=faults(rank=lost, launch=20, signal=9, pace=50_000), succeeds=False)
    assert not Path("out").exists()
    mpirun(*command, env=faults(log="log"))
    resumed = sum(size for name, size in logged("launch") if name == "advance_chains")
    os.remove("log")
    seed = ("--seed", read_record("out")["seed"])
    whole = ("-o", "whole/", "--save-draws", "whole/d/")
    modelc.run(*unseeded, *seed, *whole, env=faults(log="log"))
    assert results("out") == results("whole")
    assert resumed < sum(size for name, size in logged("launch") if name == "advance_chains")


def test_ranks_keep_the_standard_text_that_their_run_began_with(modelc, mpirun):
    shutil.copytree(STORED, modelc.folder, dirs_exist_ok=True)
    make_standard_run_older()
    mpirun(*STANDARD, "--chunk", 1)
    halvings = load_result("standard", "half_life") * load_result("standard", "rate") / np.log(2)
    assert halvings[5:] == pytest.approx(2)


def test_errors_among_ranks(modelc, mpirun, faults):
    save_fit_data()
    command = (*FIT, "--chunk", 10, "-o", "out/")
    assert mpirun(*command, "z=1", succeeds=False).stderr.count("modelc: ") == 1
    other = mpirun(*command, second=(*command, "shift=1"), succeeds=False)
    assert "rank 1: it has another job than rank 0" in other.stderr
    failing = faults(rank=1, launch=1, pace=50_000)
    assert "rank 1: the device failed" in mpirun(*command, env=failing, succeeds=False).stderr
    assert os.listdir() == ["y.npy"]
