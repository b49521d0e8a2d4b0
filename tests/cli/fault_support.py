"""Runs of modelc with the faults of faults.c, and the runs that they are compared with."""

import json
from pathlib import Path

import numpy as np
from cli_support import MEAN, contents, read_record, save

# Many short launches, with a checkpoint after each.
OFTEN = ("--checkpoint-every", 0)
FIT = ("fit", MEAN, "y=y.npy")
SAMPLE = ("sample", MEAN, "y=y.npy", "--warmup", 100, "--chains", 2)
CHAINS = (*SAMPLE, "--draws", 200, "--seed", 5, "--chunk", 4, "--launch-length", 20)
# The command of stored/standard.unfinished, which has done five of its eight problems.
STANDARD = (
    *("fit", "curves/exponential", "x=0,1,2,3,4,5", "y=decay.npy"),
    *("-o", "standard/", "--resume"),
)

TWO_CPUS = {"POCL_DEVICES": "pthread pthread"}
# Open MPI, kept to shared memory and the loopback interface.
LOCAL_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_plm": "isolated",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    # It leaks from modules that it has unloaded by the end, so no suppression can name them.
    "OMPI_MCA_mca_base_env_list": "LSAN_OPTIONS=detect_leaks=0",
}


def save_fit_data(count=2000):
    y = np.random.default_rng(0).normal(size=(count, 4))
    y[::97] = np.nan
    save("y.npy", y)


def save_chain_data():
    """Single precision cannot settle a third of these, so their chains run again in double."""
    y = np.random.default_rng(0).normal(size=(12, 4))
    y[::3] += 1e6
    save("y.npy", y.astype(np.float32))


def make_standard_run_older():
    """As if by a version with other standard files and another method. Returns its model."""
    path = Path("standard.unfinished/checkpoint.json")
    checkpoint = json.loads(path.read_text())
    model = checkpoint["model"]
    model["text"] = model["text"].replace("log(2)", "log(4)")
    model["uses"][-1]["text"] += "# Since reworded.\n"
    checkpoint["outcome"]["method"] = "lbfgs"
    path.write_text(json.dumps(checkpoint))
    return model


def results(folder):
    """All that must not depend on how a run went."""
    outcome = read_record(folder)["outcome"]
    files = contents(folder)
    kept = {name: files[name] for name in files if not name.startswith((".chains", "run.json"))}
    assert sorted(kept) == sorted(read_record(folder)["files"])
    return kept, outcome["statuses"], outcome["redone"]


def logged(event, rank=None):
    """The detail and size of each such event in the file `log`."""
    rows = [line.split() for line in Path("log").read_text().splitlines()]
    return [
        (row[2], int(row[3])) for row in rows if row[1] == event and rank in (None, int(row[0]))
    ]


def launches(kernel):
    return sum(name == kernel for name, _ in logged("launch"))
