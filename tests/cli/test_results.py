"""What results look like, and that they appear whole or not at all."""

import contextlib
import json
import os
import resource
import signal
import subprocess
import time
import zlib
from pathlib import Path

import numpy as np
import pytest
from cli_support import (
    MATRIX,
    MEAN,
    assert_means,
    assert_mentions,
    contents,
    counts,
    read_record,
    save,
    save_image,
)


def test_a_small_batch_prints_an_aligned_table(modelc):
    modelc.write("t.csv", "g,y\nlong name,1\nlong name,2\né,-1000\n")
    lines = modelc.run("fit", MEAN, "t.csv", "--by", "g").stdout.splitlines()
    assert len({len(line) for line in lines}) == 1
    assert [lines[0].split()[:2], lines[2].split()[:2]] == [["g", "mu"], ["é", "-1000"]]


def test_one_problem_prints_a_line_for_each_result(modelc):
    shown = dict(map(str.split, modelc.run("fit", MEAN, "y=1,2,3,4").stdout.splitlines()))
    assert (shown["mu"], shown["mu_se"], shown["status"]) == ("2.5", "0.5", "ok")


def test_a_large_batch_prints_quantiles_of_the_good_problems(modelc):
    save("y.npy", np.r_[1:1002.0, [np.nan] * 50][:, None] + np.zeros(4))
    lines = modelc.run("fit", MEAN, "y=y.npy").stdout.splitlines()
    assert lines[1].split() == ["mu", "51", "251", "501", "751", "951"]


@pytest.mark.parametrize(("kind", "bits"), [("f8", "u8"), ("f4", "u4")])
def test_numbers_read_back_exactly(modelc, kind, bits):
    random = np.random.default_rng(4)
    with np.errstate(all="ignore"):
        anything = np.frombuffer(random.bytes(6000 * int(bits[1])), kind)
        ordinary = random.normal(size=24_000) * 10.0 ** random.integers(-16, 17, 24_000)
        edges = np.r_[2.0 ** np.arange(-60, 60), 10.0 ** np.arange(-18, 18), 0.1, 0.3, 0, 1.5, 7, 9]
        edges = edges.astype(kind)
        y = np.r_[anything, ordinary.astype(kind), edges, np.nextafter(edges, -edges)]
    y = np.where(np.isfinite(y), y, 1).reshape(-1, 2, 3)
    command = ("fit", MATRIX, "y=" + save("y.npy", y), "--only", "copy", "-o")
    modelc.run(*command, "out/")
    modelc.run(*command, "r.json")
    stored = np.load("out/copy.npy").reshape(-1, 6)
    assert np.isfinite(stored).mean() > 0.5
    names = [f"copy[{r},{c}]" for r in range(2) for c in range(3)]
    for rows in modelc.fit(*command[1:-1]), json.loads(Path("r.json").read_text()):
        found = np.array([[row[name] for name in names] for row in rows], float)
        assert np.array_equal(found.astype(stored.dtype), stored, equal_nan=True)


def test_json_has_null_for_nan_and_words_for_statuses(modelc):
    save("y.npy", [[1.0, 2, 3, 4], [np.nan] * 4])
    modelc.run("fit", MEAN, "y=y.npy", "-o", "r.json")
    good, bad = json.loads(Path("r.json").read_text())
    assert (good["problem"], good["status"], good["n_obs"]) == (0, "ok", 4)
    assert (bad["problem"], bad["status"], bad["mu"]) == (1, "bad_data", None)


@pytest.mark.parametrize("masking", [(), ("--mask", "m.nii.gz")])
def test_the_record_of_a_run(modelc, masking):
    modelc.write("half.model", "fn half(x) = x / 2\n")
    text = 'use "half.model"\ndata y[n]\nparam mu\ny[i] ~ normal(half(mu), 1)\n'
    save("y.npy", counts(50, 40, 30, 4))
    save_image("m.nii.gz", np.random.default_rng(0).integers(0, 2, (50, 40, 30), "u1"))
    modelc.run(
        "fit", modelc.write("m.model", text), "y=y.npy", *masking, "--chunk=5000", "-o", "out"
    )
    record = read_record("out")
    assert (record["format_version"], record["model"]["text"]) == (1, text)
    assert "fn half(x) = x / 2\n" in [used["text"] for used in record["model"]["uses"]]
    assert record["inputs"] == [
        {"path": name, "bytes": len(content), "crc32": f"{zlib.crc32(content):08x}"}
        for name in ("y.npy", *masking[1:])
        for content in [Path(name).read_bytes()]
    ]
    assert record["options"]["chunk"] == "5000"
    assert record["device"]["name"] in modelc.run("devices").stdout
    assert record["versions"]["modelc"] in modelc.run("--version").stdout
    assert record["timings"]["total"] >= record["timings"]["run"] > 0
    assert sorted([*record["files"], "run.json"]) == sorted(contents("out"))


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ("r.xlsx", "FILE.csv"),
        ("absent/r.csv", "no folder absent"),
        ("absent/out/", "no folder absent"),
        ("mine/", "not earlier results"),
        ("mine/run.json/", "not a folder"),
        ("t.csv", "input t.csv"),
        ("link.csv", "input t.csv"),
    ],
)
def test_a_bad_output_is_refused_before_the_run(modelc, output, cause):
    modelc.write("t.csv", "y\n1\n")
    modelc.write("mine/run.json", '{"files": []}')
    os.symlink("t.csv", "link.csv")
    message = modelc.refusal("fit", MEAN, "t.csv", "-o", output, "--force")
    assert cause in message
    assert "1 problem" not in message
    assert Path("t.csv").read_text() == "y\n1\n"


def test_force_replaces_results_and_nothing_else(modelc):
    Path("out").mkdir()
    modelc.run("fit", MEAN, "y=" + save_image("y.nii", counts(1, 2, 3, 4)), "-o", "out/")
    modelc.write("out/notes.txt", "mine")
    command = ("fit", MEAN, "y=" + save("y.npy", counts(3, 4)), "-o", "out/")
    assert "--force" in modelc.refusal(*command)
    modelc.write("out/mu.npy", "also mine")
    assert "out/mu.npy" in modelc.refusal(*command, "--force")
    Path("out/mu.npy").unlink()
    modelc.run(*command, "--force")
    assert_means("out", counts(3, 4))
    assert [name for name in contents("out") if not name.endswith((".npy", ".json"))] == [
        "notes.txt"
    ]
    assert "input out/mu.npy" in modelc.refusal(*command, "--force", "--from", "out")


def test_a_kernel_never_replaces_an_input(modelc):
    modelc.write("m.model", MEAN.read_text())
    assert "input m.model" in modelc.refusal("fit", "m.model", "y=1", "--save-kernel", "m.model")


@pytest.mark.parametrize(
    ("data", "output"), [("y.npy", "r.csv"), ("y.npy", "out/"), ("y.nii", "out/")]
)
def test_a_failed_write_leaves_earlier_results(modelc, data, output):
    y = np.random.default_rng(0).normal(size=(100, 70, 50, 4))
    (save if data == "y.npy" else save_image)(data, y)
    command = ("fit", MEAN, f"y={data}", "--force", "-o", output)
    modelc.run(*command)
    before = contents("out") if output == "out/" else contents(".")
    message = modelc.refusal(
        *command, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2 << 20, 2 << 20))
    )
    assert_mentions(message, "cannot write " + output, "File too large")
    assert before == (contents("out") if output == "out/" else contents("."))


@contextlib.contextmanager
def long_run(modelc, output):
    """A run of a million launches, once it has begun to write."""
    np.lib.format.open_memmap("y.npy", "w+", float, (1_000_000, 4))
    with subprocess.Popen(
        modelc.command("fit", MEAN, "y=y.npy", "--chunk", 1, "-o", output),
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            while process.poll() is None and not any(Path().glob("*unfinished*/*.[cj]s*")):
                time.sleep(0.01)
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_to_a_table_leaves_nothing(modelc, number):
    with long_run(modelc, "r.csv") as process:
        process.send_signal(number)
        assert process.wait() == -number
    assert os.listdir() == ["y.npy"]


def test_an_input_that_shrinks_during_the_run(modelc):
    with long_run(modelc, "out/") as process:
        os.truncate("y.npy", 1000)
        assert "y.npy ends early" in process.communicate()[1]
        assert process.returncode == 1
    assert os.listdir() == ["y.npy"]
