"""Runs that are stopped, by faults from outside the program, and then resumed or extended."""

import itertools
import json
import os
import random
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from cli_support import (
    MEAN,
    MODELS,
    assert_means,
    assert_mentions,
    contents,
    read_record,
    save,
    save_image,
)
from fault_support import (
    CHAINS,
    FIT,
    OFTEN,
    SAMPLE,
    launches,
    logged,
    results,
    save_chain_data,
    save_fit_data,
)
from model_support import IS_LONG, LONG

KILL = int(signal.SIGKILL)


@pytest.fixture
def stop(modelc, faults):
    """Runs a command until a signal comes at some launch."""

    def run(*command, launch, by=KILL):
        return modelc.run(
            *command,
            env=faults(launch=launch, signal=int(by), delay=1000),
            status=-by,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    return run


def read_checkpoint(folder="out"):
    return json.loads(Path(f"{folder}.unfinished/checkpoint.json").read_text())


@pytest.mark.parametrize("data", ["y.npy", "y.nii"])
def test_fits_killed_at_random_launches(modelc, stop, data):
    y = np.random.default_rng(1).normal(size=(20, 10, 12, 4))
    mask = y[..., 0] > -1
    keep = save if data == "y.npy" else save_image
    keep(data, y)
    masked = ("--mask", keep("mask" + data[1:], mask.astype(np.uint8)))
    command = ("fit", MEAN, f"y={data}", *masked)
    modelc.run(*command, "-o", "whole/")
    chance = random.Random(2)
    for by in KILL, signal.SIGINT, KILL, KILL:
        chunk = ("--chunk", chance.randint(3, 7))
        stop(
            *command, *OFTEN, *chunk, "-o", "out/", "--resume", launch=chance.randint(20, 50), by=by
        )
        assert not Path("out").exists()
    modelc.run(*command, "-o", "out/", "--resume")
    assert results("out") == results("whole")
    assert_means("out", y, mask)
    record = read_record("out")
    assert 0 < record["outcome"]["resumed"] == mask.sum() - record["devices"][0]["problems"]
    assert record["inputs"] == read_record("whole")["inputs"]
    assert not list(Path().glob("*unfinished"))


@pytest.mark.thinned
@pytest.mark.parametrize("draws", ["{}/draws/", "{}-draws/"])
def test_chains_killed_at_random_launches(modelc, stop, faults, draws):
    save_chain_data()
    whole = ("-o", "whole/", "--save-draws", draws.format("whole"))
    modelc.run(*CHAINS, *whole, env=faults(log="log"))
    assert read_record("whole")["outcome"]["redone"] == 4
    total, chance = launches("advance_chains"), random.Random(len(draws))
    command = (*CHAINS, *OFTEN, "-o", "out/", "--save-draws", draws.format("out"), "--resume")
    for _ in range(5):
        stop(*command, launch=chance.randint(8, 16))
    os.remove("log")
    modelc.run(*command, env=faults(log="log"))
    assert launches("advance_chains") < total - 20
    assert results("out") == results("whole")
    assert contents(draws.format("out"))["mu.npy"] == contents(draws.format("whole"))["mu.npy"]


def test_kills_at_random_times(modelc, faults):
    """These also strike in mid-write, and an image's draws are written out of order."""
    y = np.random.default_rng(0).normal(size=(4, 3, 4, 4))
    command = ("sample", MEAN, f"y={save_image('y.nii', y.astype(np.float32))}", *CHAINS[3:])
    modelc.run(*command, "-o", "whole/", "--save-draws", "whole/draws/")
    command = (*command, *OFTEN, "-o", "out/", "--save-draws", "out/draws/", "--resume")
    chance, environment = random.Random(3), {**os.environ, **faults(delay=3000, log="log")}
    for _ in range(40 if IS_LONG else 6):
        Path("log").write_text("")
        with subprocess.Popen(modelc.command(*command, "-q"), env=environment) as process:
            while process.poll() is None and "launch" not in Path("log").read_text():
                time.sleep(0.002)
            time.sleep(chance.uniform(0, 0.06))
            process.kill()
    modelc.run(*command)
    assert results("out") == results("whole")


@pytest.mark.plain
@pytest.mark.parametrize("replaces", [False, True])
def test_a_kill_at_every_step_of_making_and_moving_files(modelc, faults, replaces):
    save_fit_data(20)
    modelc.run(*FIT, "--only", "mu", "-o", "whole/")
    modelc.run(*FIT, "shift=1", "--only", "mu,mu_se", "-o", "old/")
    command = (*FIT, "--only", "mu", "-o", "out/", "--force")
    for step in itertools.count(1):
        shutil.rmtree("out", ignore_errors=True)
        if replaces:
            shutil.copytree("old", "out")
        if modelc.run(*command, env=faults(file_step=step), status=None).returncode == 0:
            break
        if Path("out/run.json").exists():
            files = {name: Path("out", name).read_bytes() for name in read_record("out")["files"]}
            assert files in (results("old")[0], results("whole")[0])
        else:
            assert replaces or not Path("out").exists()
        modelc.run(*command, "--resume")
        assert results("out") == results("whole")
    assert step > 6


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_the_chains_and_the_random_seed(modelc, stop, faults, number):
    save_chain_data()
    command = (*SAMPLE, "--draws", 200, "--chunk", 12, "--launch-length", 2)
    first = stop(*command, "-o", "out/", "--save-draws", "out/d/", launch=100, by=number)
    assert_mentions(first.stderr, "interrupted", "out.unfinished", "--resume")
    checkpoint = read_checkpoint()
    assert (checkpoint["format"], checkpoint["format_version"]) == ("modelc checkpoint", 1)
    assert f"--seed {checkpoint['seed']}\n" in first.stderr
    modelc.run(*command, "-o", "out/", "--save-draws", "out/d/", "--resume", env=faults(log="log"))
    assert launches("advance_chains") <= 300 - 99
    modelc.run(*command, "--seed", checkpoint["seed"], "-o", "whole/", "--save-draws", "whole/d/")
    assert results("out") == results("whole")


def test_a_simulation_after_ctrl_c(modelc, stop, examples):
    command = ("simulate", examples / "tanks.model", "n=4", "--problems", 1000)
    stop(*command, "--chunk", 2, "-o", "out/", launch=80, by=signal.SIGINT)
    modelc.run(*command, "-o", "out/", "--resume")
    assert read_record("out")["outcome"]["resumed"] >= 100
    modelc.run(*command, "--seed", read_record("out")["seed"], "-o", "whole/")
    assert results("out") == results("whole")


@pytest.mark.parametrize("data", ["y.npy", "y.nii"])
def test_a_full_disk(modelc, faults, data):
    (save if data == "y.npy" else save_image)(
        data, np.random.default_rng(0).normal(size=(100, 70, 50, 4))
    )
    command = ("fit", MEAN, f"y={data}", "--chunk", 1000)
    modelc.run(*command, "-o", "whole/")
    # The first map's room in the checkpoint is under this limit, but not the second's.
    limit = (2 << 20, 2 << 20) if data == "y.npy" else (5 << 20, 5 << 20)
    only = ("--only", "mu,moment") if data == "y.nii" else ()
    if only:
        modelc.run(*command, *only, "-o", "whole/", "--force")
    failed = modelc.run(
        *(*command, *only, *OFTEN, "-o", "out/"),
        env=faults(delay=1000),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit),
        status=1,
    )
    assert_mentions(failed.stderr, "cannot write", "File too large")
    assert not Path("out").exists()
    modelc.run(*command, *only, "-o", "out/", "--resume")
    assert results("out") == results("whole")


def test_a_failed_launch(modelc, faults):
    save_fit_data()
    modelc.run(*FIT, "-o", "whole/")
    command, failing = (*FIT, "--chunk", 10, "-o", "out/"), faults(launch=100, delay=1000)
    message = modelc.refusal(*command, env=failing)
    assert_mentions(message, "the device failed", "clEnqueueNDRangeKernel", "-5")
    assert "--resume" in modelc.run(*command, *OFTEN, env=failing, status=1).stderr
    modelc.run(*command, "--resume")
    assert read_record("out")["outcome"]["resumed"] > 500
    assert results("out") == results("whole")


@pytest.mark.parametrize("limit", [{"memory": 1_000_000}, {"memory": 270_000}, {"grid": 3000}])
def test_too_little_memory_shrinks_the_chunk(modelc, faults, limit):
    save_fit_data(20_000)
    modelc.run(*FIT, "-o", "whole/")
    modelc.run(*FIT, "--chunk", 20_000, "-o", "out/", env=faults(log="log", **limit))
    assert logged("refusal")
    assert results("out") == results("whole")


def test_too_little_memory_for_one_problem(modelc, faults):
    save_fit_data()
    message = modelc.refusal(*FIT, "-o", "out/", env=faults(memory=50_000))
    assert "too little memory free for even one problem" in message


def test_what_resume_refuses(modelc, stop):
    save_fit_data()
    model = modelc.write("m.model", MEAN.read_text())
    command = ("fit", model, "y=y.npy", "-o", "out/")
    stop(*command, "--chunk", 1, launch=100, by=signal.SIGINT)
    kept = contents("out.unfinished")
    assert_mentions(modelc.refusal(*command), "unfinished run", "--resume", "--force")
    for change, cause in [
        (("--max-iterations", 7), "--max-iterations is not given in that run, but `7` in this one"),
        (("shift=1",), "the list of data"),
        (("--max-iterations", 7, "--force"), "cannot resume out.unfinished"),
    ]:
        assert cause in modelc.refusal(*command, "--resume", *change)
    for name, cause in ("y.npy", "input y.npy has changed"), (model, "model m.model has changed"):
        before = Path(name).read_bytes()
        modelc.write(name, before[:-1] + b" ")
        assert cause in modelc.refusal(*command, "--resume")
        modelc.write(name, before)
    assert "-o DIR/" in modelc.refusal(*FIT, "-o", "r.csv", "--resume", status=2)
    assert contents("out.unfinished") == kept

    checkpoint = read_checkpoint()
    for change, cause in [
        ({"format_version": 2}, "version 1"),
        ({"layout": ["mu, of 4 bytes"]}, "`mu, of 4 bytes` in that run, but `mu, of 8 bytes`"),
    ]:
        modelc.write("out.unfinished/checkpoint.json", json.dumps(checkpoint | change))
        assert cause in modelc.refusal(*command, "--resume")
    modelc.write("out.unfinished/checkpoint.json", json.dumps(checkpoint))
    os.truncate("out.unfinished/.parts/mu.npy", 130)
    assert "damaged" in modelc.refusal(*command, "--resume")

    modelc.run(*command, "--force")
    finished = contents("out")
    assert "finished already" in modelc.run(*command, "--resume").stderr
    assert "cannot resume out/" in modelc.refusal(*command, "--resume", "shift=1")
    assert contents("out") == finished


def test_a_large_input_is_known_by_its_time_stamp(modelc, stop):
    y = np.lib.format.open_memmap("y.npy", "w+", float, (8_000_000, 4))
    stop(*FIT, "--chunk", 10, "-o", "out/", launch=5)
    before = os.stat("y.npy")
    y[-1] = 1
    y.flush()
    os.utime("y.npy", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "input y.npy has changed" in modelc.refusal(*FIT, "-o", "out/", "--resume")


def test_other_things_in_the_way(modelc, faults):
    save_fit_data()
    modelc.write("out.unfinished/thesis.tex", "mine")
    assert "out.unfinished is in the way" in modelc.refusal(*FIT, "-o", "out/", "--force")
    command = modelc.command(*FIT, "--chunk", 1, "-o", "busy/", "-q")
    with subprocess.Popen(command, env={**os.environ, **faults(delay=100_000)}) as process:
        try:
            while process.poll() is None and not Path("busy.unfinished/checkpoint.json").exists():
                time.sleep(0.01)
            assert "another run is writing busy" in modelc.refusal(*FIT, "-o", "busy/", "--resume")
        finally:
            process.kill()


def test_two_runs_with_one_place_for_draws(modelc, stop):
    save_chain_data()
    command = (*CHAINS, *OFTEN, "--save-draws", "draws/")
    stop(*command, "-o", "first/", launch=95, by=signal.SIGINT)
    assert read_checkpoint("first")["progress"]["done"] > 0
    assert "draws of another unfinished run" in modelc.refusal(*command, "-o", "second/")
    stop(*command, "-o", "second/", "--force", launch=95, by=signal.SIGINT)
    assert "damaged" in modelc.refusal(*command, "-o", "first/", "--resume")


def test_damaged_chains_run_again(modelc, stop):
    save_chain_data()
    modelc.run(*CHAINS, "-o", "whole/", "--save-draws", "whole/d/")
    command = (*CHAINS, *OFTEN, "-o", "out/", "--save-draws", "out/d/")
    stop(*command, launch=25)
    snapshots = sorted(Path("out.unfinished/.parts/.chains").glob("*-0"))
    assert len(snapshots) == 2
    os.truncate(snapshots[0], 1000)
    whole = snapshots[1].read_bytes()
    snapshots[1].write_bytes(whole[:500] + bytes(len(whole) - 600) + whole[-100:])
    modelc.run(*command, "--resume")
    assert results("out") == results("whole")


@pytest.mark.skipif(not IS_LONG, reason="many kernels to build")
@pytest.mark.parametrize(
    ("method", "size", "team"),
    [
        *(
            (method, 3, 1)
            for method in ("adaptive-random-walk", "scam", "t-walk", "gibbs", "nuts", "hmc")
        ),
        # These keep matrices in scratch memory, which a team interleaves as a GPU does.
        *((method, 70, 4) for method in ("adaptive-metropolis", "gibbs", "nuts")),
    ],
)
def test_every_sampler_goes_on_where_it_stopped(modelc, stop, faults, method, size, team):
    save("y.npy", np.random.default_rng(0).normal(size=(3, size)))
    command = (
        *("sample", MODELS / "hierarchy_of_means.model", "y=y.npy"),
        *("--method", method, "--team", team),
        *("--chains", 2, "--warmup", 150, "--thin", 2, "--seed", 1, "--best"),
    )
    modelc.run(*command, "--draws", 90, "-o", "whole/", "--save-draws", "whole/d/", status=None)
    command = (*command, "-o", "out/", "--save-draws", "out/d/", "--resume", "--keep-chains")
    for _ in range(3):
        stop(*command, "--draws", 60, *OFTEN, "--launch-length", 7, launch=11)
    for draws in 60, 90:
        modelc.run(*command, "--draws", draws, env=faults(log="log"), status=None)
    assert launches("begin") == 0
    assert results("out") == results("whole")


def test_more_draws(modelc, stop, faults):
    save_chain_data()

    def command(folder, draws):
        small = ("--chunk", 4, "--launch-length", 20)
        return (*SAMPLE, *small, "--draws", draws, "-o", folder, "--save-draws", f"{folder}/d/")

    modelc.run(*command("out", 200), "--keep-chains")
    shutil.copytree("out", "plain", ignore=shutil.ignore_patterns(".chains"))
    modelc.run(*command("whole", 301), "--seed", read_record("out")["seed"])
    assert not Path("whole/.chains").exists()
    short = contents("out")
    stop(*command("out", 301), *OFTEN, "--resume", launch=9)
    assert contents("out").items() >= short.items()
    modelc.run(*command("out", 301), "--resume", env=faults(log="log"))
    assert launches("begin") == 0
    assert results("out") == results("whole")
    assert "can only grow" in modelc.refusal(*command("out", 200), "--resume")

    shutil.rmtree("out")
    os.rename("plain", "out")
    assert "from the seed" in modelc.run(*command("out", 301), "--resume").stderr
    assert results("out") == results("whole")


@LONG
def test_a_field_goes_on_where_it_stopped(modelc, stop):
    y = np.random.default_rng(0).poisson(2, size=(2, 300))
    command = (
        *("sample", MODELS / "counts_on_a_field.model", f"y={save('y.npy', y)}"),
        *("--chains", 2, "--warmup", 20, "--max-depth", 3, "--seed", 1),
    )
    modelc.run(*command, "--draws", 30, "-o", "whole/", status=None)
    command = (*command, "-o", "out/", "--resume", "--keep-chains")
    for _ in range(3):
        stop(*command, "--draws", 20, *OFTEN, "--launch-length", 3, launch=1500)
    assert list(Path("out.unfinished").rglob("0-1-0-0"))
    for draws in 20, 30:
        modelc.run(*command, "--draws", draws, status=None)
    assert results("out") == results("whole")
