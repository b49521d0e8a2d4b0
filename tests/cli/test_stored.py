"""Folders that an earlier modelc wrote, in version 1 of their formats. Every later one must open
them, so mend the program if these fail, and never write the folders again."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from cli_support import STORED, assert_mentions, load_result, read_record
from fault_support import STANDARD, make_standard_run_older, results
from numpy.testing import assert_allclose, assert_array_equal

LINE = ("line.model", "x=0,1,2,3", "y=y.npy")
SAMPLE = ("sample", *LINE, "--only", "slope", "--chains", 2, "--draws", 200, "--warmup", 200)
X = np.arange(4.0)
SLOPES, INTERCEPTS = np.polyfit(X, np.load(STORED / "y.npy").T, 1)
SLOPE_SD = 0.5 / np.sqrt(5)
RATES = np.linspace(0.2, 0.9, 8)


@pytest.fixture(autouse=True)
def copy_of_stored(modelc):
    shutil.copytree(STORED, modelc.folder, dirs_exist_ok=True)


def test_results_give_parameters_and_a_report(modelc):
    modelc.run("eval", *LINE, "--from", "finished/", "--only", "y_predicted", "-o", "out/")
    assert_allclose(load_result("out", "y_predicted"), INTERCEPTS[:, None] + SLOPES[:, None] * X)
    done = modelc.run("report", "finished/", "-o", "page.html")
    assert "warning" not in done.stderr
    assert "A line with noise of a known size." in Path("page.html").read_text(encoding="utf-8")


def test_results_are_known_to_be_finished(modelc):
    command = ("fit", *LINE, "--only", "intercept,slope,slope_se", "-o", "finished/", "--resume")
    assert "finished already" in modelc.run(*command).stderr


@pytest.mark.parametrize("change", [{}, {"device": {"name": "other"}}, {"versions": {}}])
def test_a_stopped_run_is_finished_by_any_version_on_any_device(modelc, change):
    checkpoint = Path("stopped.unfinished/checkpoint.json")
    checkpoint.write_text(json.dumps(json.loads(checkpoint.read_text()) | change))
    saved = Path("stopped.unfinished/.parts/slope_mean.npy").read_bytes()
    done = modelc.run(*SAMPLE, "-o", "stopped/", "--resume")
    assert not change or "may round or draw differently" in done.stderr
    assert read_record("stopped")["outcome"]["resumed"] == 8
    means = load_result("stopped", "slope_mean")
    assert_array_equal(means[:8], np.frombuffer(saved, offset=128, count=8))
    assert_allclose(means, SLOPES, atol=0.3 * SLOPE_SD)
    assert_allclose(load_result("stopped", "slope_sd"), SLOPE_SD, rtol=0.25)
    assert_array_equal(load_result("stopped", "status"), 1)


def test_kept_chains_give_more_draws_or_run_again(modelc):
    modelc.run(*SAMPLE, "-o", "short/", "--resume")
    modelc.run(*SAMPLE, "--method", "gibbs", "--seed", 1, "-o", "whole/")
    assert results("short") == results("whole")


def test_a_stopped_run_of_a_standard_model_is_finished_with_all_its_results(modelc):
    assert "--noise is not given in that run" in modelc.refusal(*STANDARD, "--noise", "student")
    modelc.run(*STANDARD)
    assert read_record("standard")["outcome"]["resumed"] == 5
    assert_allclose(load_result("standard", "rate"), RATES, atol=0.01)
    assert_allclose(load_result("standard", "half_life"), np.log(2) / RATES, rtol=0.02)


def test_a_run_keeps_the_standard_text_and_the_method_that_it_began_with(modelc):
    model = make_standard_run_older()
    changed = ("curves/exponential.model has changed", "noise/normal.model has changed")
    assert_mentions(modelc.run(*STANDARD).stderr, *changed)
    record = read_record("standard")
    assert (record["model"], record["outcome"]["method"]) == (model, "lbfgs")
    assert_allclose(load_result("standard", "half_life")[5:], np.log(4) / RATES[5:], rtol=0.02)

    assert_mentions(modelc.run(*STANDARD).stderr, "finished already", *changed)
    assert "has changed" not in modelc.run("report", "standard/", "-o", "page.html").stderr
    assert "Data and model" in Path("page.html").read_text(encoding="utf-8")

    assert "has changed" not in modelc.run(*STANDARD, "--force").stderr
    assert_allclose(load_result("standard", "half_life"), np.log(2) / RATES, rtol=0.02)
