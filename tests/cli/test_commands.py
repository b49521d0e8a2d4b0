"""Usage, exit statuses, options, and the examples."""

import re
from pathlib import Path

import numpy as np
import pytest
from cli_support import MEAN, REGRESSION, assert_mentions, column, counts, read_record, save, words
from numpy.testing import assert_allclose
from scipy.optimize import curve_fit


def test_version_and_help(modelc):
    assert re.fullmatch(r"modelc \d+\.\d+\.\d+\n", modelc.run("--version").stdout)
    assert_mentions(modelc.run("--help").stdout, "fit", "sample", "simulate", "check", "devices")


@pytest.mark.parametrize("command", ["fit", "sample", "simulate"])
def test_the_manual_has_every_option(modelc, examples, command):
    manual = (examples.parent / "docs" / "command-line.md").read_text(encoding="utf-8")
    options = set(re.findall(r"--[a-z-]+", modelc.run(command, "--help").stdout))
    assert len(options) > 10
    assert_mentions(manual, *options)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "Usage"),
        ("bake", "unknown command `bake`"),
        ("fit", "needs a model"),
        ("fit m --bogus", "--bogus"),
        ("fit m --method newton", "auto, lm, powell"),
        ("fit m --chunk 0", "whole number"),
        ("fit m --max-iterations -3", "whole number"),
        ("fit m --team 3", "power of two"),
        ("fit m --mask a --mask b", "twice"),
        ("fit m --by a,,b", "distinct names"),
        ("fit m --fix k", "NAME=SOURCE"),
        ("fit m --chains 2", "--chains applies only to --method metropolis"),
        ("fit m --method lm --patience 2", "--patience applies only to --method powell"),
        ("fit m --method metropolis --errors hessian", "only to --method lm, powell"),
        ("sample m --method lm", "auto, metropolis"),
        ("sample m --max-iterations 5", "--max-iterations"),
        ("sample m --method t-walk --scan random", "--scan applies only to"),
        ("sample m --draws 0", "from 1"),
        ("sample m --warmup -1", "from 0"),
        ("sample m --seed 18446744073709551616", "to 18446744073709551615"),
        ("sample m --problems 2", "--problems"),
        ("simulate m --start a=1", "--start"),
        ("simulate m --save-draws d/", "--save-draws"),
        ("check m data.csv", "data.csv"),
        ("devices 0", "`0`"),
    ],
)
def test_wrong_usage(modelc, arguments, cause):
    assert cause in modelc.refusal(*arguments.split(), status=2)


def test_check(modelc):
    done = modelc.run("check", MEAN, "--where", "y > 0")
    assert done.stdout + done.stderr == ""
    modelc.write("bad.model", "data y[n]\nparam mu\ny[i] ~ normal(mu, sigma)\n")
    assert_mentions(modelc.refusal("check", "bad.model"), "bad.model:3", "sigma")


def test_devices(modelc):
    heading, first, *_ = modelc.run("devices").stdout.splitlines()
    assert heading.split()[:3] == ["device", "kind", "name"]
    assert re.match(r"0 +(cpu|gpu) ", first)


def test_without_a_device_the_message_says_what_to_install(modelc):
    nothing = {"OCL_ICD_VENDORS": str(modelc.folder), "OCL_ICD_FILENAMES": ""}
    assert "pocl" in modelc.refusal("devices", env=nothing)
    assert "pocl" in modelc.refusal("fit", MEAN, "y=1,2", env=nothing)


def test_the_device_option_wins_over_the_environment(modelc):
    missing = {"MODELC_DEVICE": "99"}
    assert "99" in modelc.refusal("fit", MEAN, "y=1,2,3,6", env=missing)
    assert column(modelc.fit(MEAN, "y=1,2,3,6", "--device", 0, env=missing), "mu") == pytest.approx(
        3
    )


def test_no_good_problem_still_writes_results(modelc):
    assert words(modelc.fit(MEAN, "y=NA,NA,NA,NA", status=3), "status") == ["bad_data"]


def test_layout_and_counts_go_to_standard_error(modelc):
    save("y.npy", counts(3, 4))
    done = modelc.run("fit", MEAN, "y=y.npy")
    assert_mentions(done.stderr, "3 problems", "y[n]", "4 values a problem", "y.npy", "3 ok")
    quiet = modelc.run("fit", MEAN, "y=y.npy", "--quiet")
    assert (quiet.stdout, quiet.stderr) == (done.stdout, "")


def test_conditions_add_up_and_can_name_new_columns(modelc):
    modelc.write("t.csv", "y,good\n1,1\n2,0\n4,1\n90,1\n")
    (row,) = modelc.fit(MEAN, "t.csv", "--where", "good == 1", "--where", "y < 50")
    assert (float(row["mu"]), row["n_obs"]) == (pytest.approx(2.5), "2")


def test_solver_options_reach_the_solver(modelc):
    modelc.run(
        *("fit", MEAN, "y=1,2,3,6", "--method", "powell", "--reset", "identity", "--patience", 5),
        *("--line-patience", 20, "--precision", "single", "--only", "mu", "-o", "out/"),
        *("--save-kernel", "mean.cl"),
    )
    record = read_record("out")
    assert (record["outcome"]["method"], record["outcome"]["precision"]) == ("powell", "single")
    assert sorted(record["files"]) == ["mu.npy", "status.npy"]
    assert np.load("out/mu.npy") == pytest.approx(3, abs=0.01)
    assert "kernel" in Path("mean.cl").read_text()


def test_covariance(modelc):
    x = counts(4, 2)
    save("X.npy", x)
    modelc.run("fit", REGRESSION, "y=1,2,3,6", "X=X.npy", "--covariance", "-o", "out/")
    assert_allclose(np.load("out/covariance.npy"), np.linalg.inv(x.T @ x), rtol=1e-8)


def test_the_kinetics_example(modelc, examples):
    data = np.genfromtxt(examples / "kinetics.csv", delimiter=",", names=True, dtype=None)
    rows = modelc.fit(examples / "kinetics.model", examples / "kinetics.csv", "--by", "state")
    assert words(rows, "state") == ["treated", "untreated"]
    for row in rows:
        own = data[data["state"].astype(str) == row["state"]]
        best, covariance = curve_fit(
            lambda x, vmax, k: vmax * x / (k + x), own["conc"], own["rate"], (200, 0.1)
        )
        found = [float(row[name]) for name in ("vmax", "k", "vmax_se", "k_se")]
        assert_allclose(found, [*best, *np.sqrt(np.diag(covariance))], rtol=1e-4)


def test_the_spot_example(modelc, examples):
    rows = modelc.fit(examples / "spot.model", f"y={examples / 'spots.npy'}")
    assert words(rows, "status") == ["ok"] * 200
    assert column(rows, "width").mean() == pytest.approx(1.2, abs=0.01)
    assert column(rows, "background").mean() == pytest.approx(10, abs=0.3)
