"""The options, tables and files of `modelc sample`."""

import csv
import json
import re
import resource
from pathlib import Path

import numpy as np
import pytest
from cli_support import (
    BETAS,
    LINE,
    MASK,
    SQUARE_ROOT,
    X,
    assert_mentions,
    column,
    contents,
    lines_of,
    load_result,
    read_record,
    save,
    save_image,
    words,
)
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm

ONE = (LINE, "x=0,1,2,3", "y=1,3,5,7")
SAVED = ("beta", "rise", "log_likelihood", "log_prior")
SUMMARIES = ["mean", "sd", "q05", "q50", "q95", "ess", "rhat"]
LINES = lines_of(BETAS)


def sample(modelc, *arguments, **options):
    return modelc.run("sample", *arguments, "--seed", 1, **options)


def draws_of(modelc, *arguments):
    """The draws of beta for many lines."""
    sample(modelc, LINE, "x=0,1,2,3", *arguments, "--save-draws", "draws/", "--force")
    return np.load("draws/beta.npy")


def read_rows(path):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_one_problem_prints_a_row_for_each_element(modelc):
    table, rest = sample(modelc, *ONE).stdout.split("\n\n")
    heading, *rows = map(str.split, table.splitlines())
    assert heading == ["name", *SUMMARIES]
    assert [row[0] for row in rows] == ["beta[0]", "beta[1]", "rise"]
    assert_allclose([float(row[1]) for row in rows], [1, 2, 6], atol=0.01)
    assert dict(map(str.split, rest.splitlines()))["status"] == "ok"


def test_groups_keep_their_labels(modelc):
    rows = "".join(f"{g},{x},{a + 2 * x}\n" for g, a in (("p", 1), ("q", 5)) for x in X)
    command = (LINE, modelc.write("t.csv", "g,x,y\n" + rows), "--by", "g")
    shown = [line.split() for line in sample(modelc, *command).stdout.splitlines()]
    assert [shown[0][:3], shown[4][:2]] == [["g", "name", "mean"], ["q", "beta[0]"]]
    assert float(shown[4][2]) == pytest.approx(5, abs=0.01)
    sample(modelc, *command, "-o", "r.csv", "--save-draws", "draws/")
    names = [f"{element}_{kind}" for element in ("beta[0]", "beta[1]") for kind in SUMMARIES]
    assert list(read_rows("r.csv")[0])[:15] == ["g", *names]
    assert words(read_rows("draws/groups.csv"), "g") == ["p", "q"]


def test_a_random_seed_is_told_and_repeats_the_run(modelc):
    told = modelc.run("sample", *ONE, "-o", "first/").stderr
    method, seed = re.search(r"--method (\S+) --seed (\d+)", told).groups()
    record = read_record("first")
    assert (record["seed"], record["outcome"]["method"]) == (seed, method)
    modelc.run("fit", *ONE, "--method", method, "--seed", seed, "-o", "again/")
    modelc.run("sample", *ONE, "--seed", int(seed) ^ 1 << 63, "-o", "other/")
    first, again, other = (np.load(f"{run}/beta_mean.npy") for run in ("first", "again", "other"))
    assert_array_equal(first, again)
    assert np.all(first != other)
    modelc.run("sample", *ONE, "-o", "next/")
    assert read_record("next")["seed"] != seed


def test_saved_draws_are_the_ones_that_were_summarised(modelc):
    beta = draws_of(modelc, "y=" + save("y.npy", LINES), "-o", "out/")
    assert beta.shape == (2, 3, 2, 4, 1000, 2)
    assert sorted(read_record("draws")["files"]) == sorted(f"{name}.npy" for name in SAVED)
    assert not Path("out/beta.npy").exists()
    assert_allclose(beta.mean(axis=(3, 4)), np.load("out/beta_mean.npy"), rtol=1e-6)
    assert_allclose(np.load("draws/rise.npy"), 3 * beta[..., 1], rtol=1e-6)
    assert_allclose(np.load("draws/log_prior.npy"), norm.logpdf(beta, 0, 10).sum(-1), rtol=1e-6)
    expected = norm.logpdf(LINES[..., None, None, :], lines_of(beta), 0.01).sum(-1)
    assert_allclose(np.load("draws/log_likelihood.npy"), expected, atol=1e-3)


def test_draws_do_not_depend_on_launches_formats_or_masks(modelc):
    array, image = "y=" + save("y.npy", LINES), "y=" + save_image("y.nii", LINES)
    whole = draws_of(modelc, array)
    assert_array_equal(draws_of(modelc, array, "--chunk", 5, "--launch-length", 77), whole)
    assert_array_equal(draws_of(modelc, image, "--chunk", 5), whole)
    for data, mask in (array, save("m.npy", MASK)), (image, save_image("m.nii", MASK.astype("u1"))):
        assert_array_equal(draws_of(modelc, data, "--mask", mask, "-o", "out/"), whole[MASK])
        assert_array_equal(np.load("draws/problem.npy"), np.argwhere(MASK))
        assert_array_equal(load_result("out", "status") > 0, MASK)


def test_a_table_of_draws(modelc):
    command = (*ONE, "--chains", 2, "--draws", 4, "--save-draws")
    sample(modelc, *command, "draws/", status=3)
    done = sample(modelc, *command, "draws.csv", status=3)
    assert_mentions(done.stderr, "1 not_mixed", "no problem is ok")
    rows = read_rows("draws.csv")
    assert [words(rows, name) for name in (".chain", ".iteration", ".draw")] == [
        list("11112222"),
        list("12341234"),
        list("12345678"),
    ]
    assert_array_equal(column(rows, "beta[1]"), np.load("draws/beta.npy")[..., 1].ravel())
    for name in SAVED[1:]:
        assert_array_equal(column(rows, name), np.load(f"draws/{name}.npy").ravel())


def test_thinning_and_warmup_reach_the_sampler(modelc):
    every = draws_of(modelc, "y=1,3,5,7", "--draws", 2000)
    assert_array_equal(draws_of(modelc, "y=1,3,5,7", "--thin", 2), every[:, 1::2])
    cold = draws_of(modelc, "y=1,3,5,7", "--draws", 2000, "--warmup", 0)
    assert not np.array_equal(cold, every)


def test_further_results_on_request(modelc):
    extras = ("--covariance", "--multivariate-ess", "--best")
    sample(modelc, *ONE, *extras, "-o", "out/", "--save-draws", "out/draws/")
    beta = np.load("out/draws/beta.npy").reshape(-1, 2)
    density = np.load("out/draws/log_likelihood.npy") + np.load("out/draws/log_prior.npy")
    assert_allclose(np.load("out/covariance.npy"), np.cov(beta.T), rtol=1e-3)
    assert_array_equal(np.load("out/beta_best.npy"), beta[density.argmax()])
    assert np.load("out/multivariate_ess.npy") > 100


def test_only_limits_summaries_and_draws(modelc):
    shown = sample(modelc, *ONE, "--only", "rise,beta_sd", "--save-draws", "draws/").stdout
    assert [len(line.split()) for line in shown.splitlines()[1:4]] == [2, 2, 8]
    assert Path("draws/rise.npy").exists()
    assert not Path("draws/beta.npy").exists()


@pytest.mark.parametrize("results", ["r.csv", "r.json", "out/"])
def test_a_fit_starts_from_posterior_means(modelc, results):
    model = modelc.write("m.model", "data y[n]\nparam root\ny[i] ~ normal(root, 0.1)\n")
    sample(modelc, model, "y=" + save("y.npy", [[-2.0] * 4, [2.0] * 4]), "-o", results)
    rows = modelc.fit(SQUARE_ROOT, "y=" + save("y.npy", np.full((2, 4), 9.0)), "--from", results)
    assert_allclose(column(rows, "root"), [-3, 3], rtol=1e-6)


@pytest.mark.parametrize("inner", ["draws/", "draws.csv"])
def test_draws_inside_the_results_are_replaced_with_them(modelc, inner):
    command = ("sample", *ONE, "-o", "out/")
    modelc.run(*command, "--save-draws", f"./out/{inner}")
    written = [str(path.relative_to("out")) for path in Path("out").rglob("*") if path.is_file()]
    assert sorted(written) == sorted([*read_record("out")["files"], "run.json"])
    assert "--force" in modelc.refusal(*command, "--save-draws", f"out/{inner}")
    modelc.run(*command, "--save-draws", f"out/{inner}", "--force")
    assert Path("out", inner).exists()
    modelc.run(*command, "--force")
    assert not Path("out", inner).exists()


def test_force_removes_nothing_outside_the_folder(modelc):
    kept = [modelc.write("mine.txt", "mine"), modelc.write("other/mine.txt", "mine")]
    listed = ["../mine.txt", "link/mine.txt", str(modelc.folder / "mine.txt")]
    modelc.write("out/run.json", json.dumps({"format": "modelc run", "files": listed}))
    Path("out/link").symlink_to("../other")
    sample(modelc, *ONE, "-o", "out/", "--force")
    assert all(Path(name).exists() for name in kept)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("t.csv --save-draws d.json", "FILE.csv or a folder"),
        ("t.csv --save-draws t.csv", "input t.csv"),
        ("t.csv --save-draws mine/ --force", "not earlier results"),
        ("t.csv --save-draws absent/d/", "no folder absent"),
        ("t.csv --save-draws r.csv -o ./r.csv", "of its own"),
        ("t.csv --save-draws out -o out/", "of its own"),
        ("t.csv --save-draws d/ -o d/r.csv", "of its own"),
        ("t.csv --by x --save-draws d.csv", "one problem, but there are 2"),
    ],
)
def test_a_bad_place_for_draws_is_refused_before_the_run(modelc, arguments, cause):
    modelc.write("t.csv", "x,y\n1,2\n3,4\n")
    modelc.write("mine/notes.txt", "mine")
    message = modelc.refusal("sample", LINE, *arguments.split())
    assert cause in message
    assert "Sampling" not in message


@pytest.mark.parametrize("draws", ["draws/", "out/draws/"])
def test_draws_that_cannot_be_written_leave_earlier_results(modelc, draws):
    save("y.npy", np.tile(LINES, (4, 1, 1, 1)))
    command = ("sample", LINE, "x=0,1,2,3", "y=y.npy", "-o", "out/", "--save-draws", draws)
    modelc.run(*command)
    before = contents(".")
    message = modelc.refusal(
        *command,
        "--force",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2 << 20, 2 << 20)),
    )
    assert_mentions(message, f"cannot write {draws}", "File too large")
    assert contents(".") == before
