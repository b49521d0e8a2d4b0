"""The batches and files of `modelc simulate`, and their way back into `fit` and `sample`."""

from pathlib import Path

import numpy as np
import pytest
from cli_support import (
    BETAS,
    LINE,
    MASK,
    X,
    assert_mentions,
    contents,
    lines_of,
    load_result,
    read_record,
    save,
    save_image,
)
from numpy.testing import assert_allclose, assert_array_equal


def simulate(modelc, *arguments, **options):
    command = ("simulate", LINE, "x=0,1,2,3", "--seed", 1, "-o", "sim/", "--force")
    return modelc.run(*command, *arguments, **options)


def assert_lines(beta):
    assert_allclose(load_result("sim", "beta"), beta, rtol=1e-6, strict=True)
    assert_allclose(load_result("sim", "y"), lines_of(beta), atol=0.1)


@pytest.mark.thinned
@pytest.mark.parametrize(("count", "batch"), [((), ()), (("--problems", 12), (12,))])
def test_the_folder_is_data_for_fit_and_sample(modelc, count, batch):
    assert_mentions(simulate(modelc, *count).stderr, "drawn", "--seed 1")
    truth = np.load("sim/beta.npy")
    assert truth.shape == (*batch, 2)
    assert_lines(truth)
    assert_array_equal(np.load("sim/x.npy"), X, strict=True)
    for command, name in ("fit", "beta"), ("sample", "beta_mean"):
        modelc.run(command, LINE, "sim/", "-o", command)
        assert sorted(read_record(command)["batch"]["bindings"]) == ["x", "y"]
        assert_allclose(np.load(f"{command}/{name}.npy"), truth, atol=0.1, strict=True)


def test_sizes_and_lone_observations_come_back(modelc):
    text = "data y[n]\nparam z[groups] ~ normal(0, 1)\ny[i] ~ normal(sum(j: z[j]), 1)\n"
    model = modelc.write("m.model", text)
    modelc.run("simulate", model, "n=1", "groups=3", "--problems", 5, "-o", "sim/")
    assert sorted(read_record("sim")["files"]) == ["groups.npy", "status.npy", "y.npy", "z.npy"]
    modelc.run("fit", model, "sim/", "-o", "out/")
    assert_allclose(np.load("out/z.npy"), np.tile(np.load("sim/y.npy") / 4, 3), atol=1e-6)


def test_seeds_repeat_whatever_the_chunk(modelc):
    command = ("simulate", LINE, "x=0,1,2,3", "--problems", 12, "-o")
    modelc.run(*command, "first/")
    modelc.run(*command, "again/", "--seed", read_record("first")["seed"], "--chunk", 5)
    modelc.run(*command, "other/")
    first, again, other = (np.load(f"{run}/y.npy") for run in ("first", "again", "other"))
    assert_array_equal(first, again)
    assert np.all(first != other)


def test_fixed_parameters_give_the_batch(modelc):
    simulate(modelc, "--fix", "beta=" + save("beta.npy", BETAS), "--problems", 12)
    assert_lines(BETAS)
    message = modelc.refusal("simulate", LINE, "x=1", "--fix", "beta=beta.npy", "--problems", 5)
    assert_mentions(message, "--problems is 5", "beta.npy", "2×3×2")


@pytest.mark.parametrize("results", ["r.csv", "r.json", "out/"])
@pytest.mark.parametrize("command", ["fit", "sample"])
def test_earlier_results_fix_the_parameters_and_give_the_batch(modelc, command, results):
    save("y.npy", lines_of(BETAS))
    modelc.run(command, LINE, "x=0,1,2,3", "y=y.npy", "-o", results)
    simulate(modelc, "--from", results)
    beta = np.load("sim/beta.npy")
    assert_allclose(beta, BETAS, atol=0.01, strict=True)
    assert_lines(beta)


def test_one_earlier_problem_serves_many(modelc):
    modelc.write("r.csv", "beta[0],beta[1]\n1,2\n")
    simulate(modelc, "--from", "r.csv", "--problems", 12)
    assert_lines(np.tile([1.0, 2], (12, 1)))
    assert len(np.unique(np.load("sim/y.npy"))) == 48


def test_saved_draws_give_a_problem_each(modelc):
    command = ("sample", LINE, "x=0,1,2,3", "y=1,3,5,7", "--seed", 1, "--save-draws")
    modelc.run(*command, "draws/")
    modelc.run(*command, "draws.csv")
    beta = np.load("draws/beta.npy")
    simulate(modelc, "--from", "draws/")
    assert_lines(beta)
    simulate(modelc, "--from", "draws.csv")
    assert_lines(beta.reshape(-1, 2))


def test_a_mean_cannot_fix_a_whole_number(modelc, examples):
    modelc.write("r.csv", "tanks_mean\n301.5\n")
    message = modelc.refusal("simulate", examples / "tanks.model", "n=4", "--from", "r.csv")
    assert_mentions(message, "mean of `tanks`", "saved draws")


def test_positions_with_gaps_give_no_batch(modelc):
    modelc.write("r.csv", "problem,beta[0],beta[1]\n0,1,2\n7,3,4\n")
    assert "whole batch" in modelc.refusal("simulate", LINE, "x=1", "--from", "r.csv")


def test_a_mask_gives_the_batch_and_changes_no_number(modelc):
    simulate(modelc, "--problems", 12)
    whole = np.load("sim/y.npy").reshape(2, 3, 2, 4)
    simulate(modelc, "--mask", save_image("m.nii", MASK.astype("u1")))
    assert Path("sim/y.nii.gz").exists()
    assert_array_equal(load_result("sim", "y"), np.where(MASK[..., None], whole, np.nan))
    modelc.run("fit", LINE, "sim/", "--mask", "m.nii", "-o", "out/")
    assert_allclose(load_result("out", "beta"), load_result("sim", "beta"), atol=0.1)


def test_groups_take_earlier_parameters_by_label(modelc):
    modelc.write("t.csv", "g,x\n" + "".join(f"p,{x}\nq,{x + 5}\n" for x in X))
    modelc.write("r.csv", "g,beta[0],beta[1]\nq,3,4\np,1,2\n")
    modelc.run("simulate", LINE, "t.csv", "--by", "g", "--from", "r.csv", "-o", "sim/")
    assert_array_equal(np.load("sim/x.npy"), [X, X + 5])
    assert_allclose(np.load("sim/y.npy"), [1 + 2 * X, 3 + 4 * (X + 5)], atol=0.1)
    assert Path("sim/groups.csv").read_text() == "g\np\nq\n"


def test_given_observations_are_kept_with_a_warning(modelc):
    assert "none are drawn" in simulate(modelc, "y=1,3,5,7", "--quiet").stderr
    assert_array_equal(np.load("sim/y.npy"), [1, 3, 5, 7])


def test_missing_inputs_and_replaced_ones_are_refused(modelc):
    assert "nothing gives the data `x`" in modelc.refusal("simulate", LINE, "n=4")
    simulate(modelc)
    before = contents("sim")
    message = modelc.refusal("simulate", LINE, "x=sim/x.npy", "-o", "sim/", "--force")
    assert "input sim/x.npy" in message
    assert contents("sim") == before
