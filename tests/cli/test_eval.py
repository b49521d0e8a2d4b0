"""modelc eval: outputs, predictions and densities at given parameters."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from cli_support import assert_mentions, column, load_result, read_record, save, save_image, words
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

CURVE = """
data x[n]
data y[n]
param top in (0, 0.1) ~ normal(0.05, 0.02)
param k > 0
param sigma > 0 ~ exponential(2)
require k <= 5
y[i] ~ normal(top * x[i] / (k + x[i]), sigma)
output slope = top / k
"""
X = np.array([0.5, 1, 2, 4, 8])
Y = np.random.default_rng(0).uniform(0, 0.1, (3, 5))


def curve(top, k, x=X):
    return top[..., None] * x / (k[..., None] + x)


def log_prior(top, sigma):
    return stats.norm.logpdf(top, 0.05, 0.02) + stats.expon.logpdf(sigma, scale=0.5)


def rows_of(path):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def save_draws(*shape):
    Path("draws").mkdir()
    random = np.random.default_rng(1)
    draws = {name: random.uniform(0.01, 0.1, shape) for name in ("top", "k", "sigma")}
    for name, values in draws.items():
        save(f"draws/{name}.npy", values)
    return draws.values()


def test_groups_from_a_fit(modelc):
    """Groups differ in length, miss values, and come in another order than the estimates."""
    table = (
        "g,x,y\na,1,0.02\na,2,NA\na,NA,0.05\na,4,0.06\nb,1,0.01\nb,3,0.04\nc,1,0\nd,1,0\ne,1,0\n"
    )
    # A float32's nearest to the bound 0.1 is above it. The fit of c failed, and d is out of bounds.
    fit = (
        "g,top,k,sigma\nb,0.10000000149,2,0.3\na,0.08,1,0.2\nc,NaN,NaN,NaN\nd,0.2,1,1\ne,0.05,6,1\n"
    )
    arguments = modelc.write("m.model", CURVE), modelc.write("d.csv", table), "--by", "g"
    modelc.run("eval", *arguments, "--from", modelc.write("fit.csv", fit), "-o", "out.csv")
    rows = rows_of("out.csv")
    assert words(rows, "status") == ["ok", "ok", "bad_data", "bad_data", "ok"]
    predicted, residuals = (
        np.array([column(rows, f"{name}[{k}]") for k in range(4)]).T
        for name in ("y_predicted", "y_residual")
    )
    nan = np.nan
    assert_allclose(predicted[:2], [[0.04, 0.16 / 3, nan, 0.064], [0.1 / 3, 0.06, nan, nan]])
    assert_allclose(residuals[:2], [[-0.02, nan, nan, -0.004], [0.01 - 0.1 / 3, -0.02, nan, nan]])
    assert np.isnan(predicted[2:4]).all()
    assert_array_equal(column(rows, "n_obs")[:2], [2, 2])
    expected = np.nansum(stats.norm.logpdf(residuals[:2], 0, [[0.2], [0.3]]), axis=1)
    assert_allclose(column(rows, "loglik")[:2], expected)
    assert_allclose(
        column(rows, "log_prior"), [*log_prior([0.08, 0.1], [0.2, 0.3]), nan, nan, -np.inf]
    )
    assert_allclose(column(rows, "slope")[:2], [0.08, 0.05])


@pytest.mark.thinned
@pytest.mark.parametrize("batch, team", [((), 1), ((3,), 4)])
def test_every_saved_draw(modelc, batch, team):
    top, k, sigma = save_draws(*batch, 2, 6)
    y = Y if batch else Y[0]
    data = f"x={save('x.npy', X)}", f"y={save('y.npy', y)}"
    modelc.run(
        "eval",
        modelc.write("m.model", CURVE),
        *data,
        "--from",
        "draws",
        "--team",
        team,
        "-o",
        "out/",
    )
    residuals = y[..., None, None, :] - curve(top, k)
    assert_allclose(load_result("out", "y_predicted"), curve(top, k))
    assert_allclose(load_result("out", "y_residual"), residuals, atol=1e-15)
    assert_allclose(
        load_result("out", "loglik"), stats.norm.logpdf(residuals, 0, sigma[..., None]).sum(-1)
    )
    assert_allclose(load_result("out", "log_prior"), log_prior(top, sigma))
    assert (load_result("out", "status") == 1).all()
    assert read_record("out")["seed"] is None


def test_draws_of_a_masked_image(modelc):
    mask = np.random.default_rng(3).random((3, 2, 4)) < 0.5
    top, k, _ = save_draws(mask.sum(), 2, 6)
    save("draws/problem.npy", np.argwhere(mask))
    y = save_image("y.nii.gz", np.zeros((*mask.shape, 5)))
    arguments = "eval", modelc.write("m.model", CURVE), f"x={save('x.npy', X)}", f"y={y}"
    arguments += "--from", "draws", "--only", "slope"
    assert "add the --mask" in modelc.refusal(*arguments)
    fewer = mask & (np.arange(4) > 0)
    modelc.run(
        *arguments, "--mask", save_image("mask.nii.gz", fewer.astype(np.uint8)), "-o", "out/"
    )
    assert_allclose(load_result("out", "slope")[fewer], (top / k)[fewer[mask]])
    assert_array_equal(load_result("out", "status"), fewer)


def test_draws_follow_their_group_labels(modelc):
    top, k, _ = save_draws(3, 2, 6)
    modelc.write("draws/groups.csv", "g\nc\na\nb\n")
    table = "g,x,y\n" + "".join(f"{g},{x},0\n" for g in "abc" for x in X)
    arguments = modelc.write("m.model", CURVE), modelc.write("d.csv", table), "--by", "g"
    modelc.run("eval", *arguments, "--from", "draws", "--only", "y_predicted", "-o", "out/")
    assert_allclose(load_result("out", "y_predicted"), curve(top, k)[[1, 2, 0]])


def test_predictions_need_no_observations_or_noise(modelc):
    arguments = modelc.write("m.model", CURVE), "x=1,3", "--fix", "top=0.1", "--fix", "k=1"
    assert_mentions(modelc.refusal("eval", *arguments), "`sigma` has no value", "`log_prior`")
    done = modelc.run("eval", *arguments, "--only", "y_predicted")
    assert done.stdout.split() == [
        "y_predicted[0]",
        "0.05",
        "y_predicted[1]",
        "0.075",
        "status",
        "ok",
    ]
    assert_mentions(done.stderr, "not given")


MEANS = {
    "normal(a, 2)": lambda a: stats.norm(a, 2),
    "lognormal(a, 0.5)": lambda a: stats.lognorm(0.5, scale=np.exp(a)),
    "student_t(4, a, 2)": lambda a: stats.t(4, a, 2),
    "exponential(a)": lambda a: stats.expon(scale=1 / a),
    "gamma(a, 3)": lambda a: stats.gamma(a, scale=1 / 3),
    "inverse_gamma(1 + a, 3)": lambda a: stats.invgamma(1 + a, scale=3),
    "uniform(-1, a)": lambda a: stats.uniform(-1, a + 1),
    "beta(a, 3)": lambda a: stats.beta(a, 3),
    "rician(10 * a, 2)": lambda a: stats.rice(5 * a, scale=2),
    "poisson(a)": stats.poisson,
    "binomial(7, a)": lambda a: stats.binom(7, a),
    "bernoulli(a)": stats.bernoulli,
    "bernoulli_logit(logit(a))": stats.bernoulli,
    "discrete_uniform(2, 5)": lambda a: stats.randint(2, 6 + 0 * a),
    "negative_binomial(3, a)": lambda a: stats.nbinom(3, a),
    "negative_binomial_mean(a, 0.5)": lambda a: stats.nbinom(2, 2 / (2 + a)),
}


def test_predictions_are_means(modelc):
    lines = [f"data y{k}\ny{k} ~ {written}" for k, written in enumerate(MEANS)]
    others = """
        distribution bare(x | m) {
          log_density = -abs(x - m)
        }
        data unpredicted
        unpredicted ~ bare(a)
        data z[n]
        log(z[i]) ~ normal(a * i, 1) where i < 2
        log(z[i]) ~ normal(z[i - 1], 1) where i >= 2
        data pair[3, 2]
        pair[i] ~ multi_normal([a, i], [[1, 0], [0, 1]])
        output pair_residual = a
        data shares[2]
        shares ~ dirichlet([a, 1])
        z[0] - z[1] ~ normal(a, 1)
    """
    text = "\n".join(["param a", *lines, others])
    a = np.array([0.1, 0.5, 0.9])
    modelc.run(
        "eval",
        modelc.write("m.model", text),
        "z=1,2,3",
        "--fix",
        f"a={save('a.npy', a)}",
        "-o",
        "out/",
    )
    for k, family in enumerate(MEANS.values()):
        assert_allclose(load_result("out", f"y{k}_predicted"), family(a).mean(), rtol=1e-12)
    on_log_scale = np.stack([0 * a, a, 2 + 0 * a], axis=1)
    assert_allclose(load_result("out", "log_z_residual"), np.log([1, 2, 3]) - on_log_scale)
    assert_allclose(load_result("out", "pair_predicted")[1], [[0.5, 0], [0.5, 1], [0.5, 2]])
    assert_allclose(load_result("out", "pair_residual"), a)
    assert_allclose(load_result("out", "shares_predicted")[:, 0], a / (a + 1))
    assert_allclose(load_result("out", f"line{text.count(chr(10))}_residual"), -1 - a)
    assert not list(Path("out").glob("unpredicted*"))
    assert not Path("out/loglik.npy").exists()


def test_a_likelihood_is_minus_infinity_outside_its_support(modelc, examples):
    tanks = f"tanks={save('tanks.npy', np.array([100, 256, 400]))}"
    modelc.run("eval", examples / "tanks.model", "serial=10,256", "--fix", tanks, "-o", "out/")
    assert_allclose(load_result("out", "loglik"), [-np.inf, -2 * np.log(256), -2 * np.log(400)])
    assert (load_result("out", "status") == 1).all()


def test_whole_numbers_are_exact(modelc):
    model = modelc.write(
        "m.model",
        "data k[n] : int\ndata offset : int\ndata x\n"
        "output next[i] = k[i] + offset\noutput total = sum(k)\noutput whole = floor(x)\n"
        "output is_large = x > 1",
    )
    k = 2**55 + np.arange(10).reshape(2, 5) * 3 + 1
    offset = -(2**57) - 1
    data = (
        f"k={save('k.npy', k)}",
        f"offset={save('o.npy', np.array(offset))}",
        f"x={save('x.npy', np.float32([2.5, np.nan]))}",
    )
    arguments = "eval", model, *data, "--precision", "single"
    modelc.run(*arguments, "-o", "out/")
    assert load_result("out", "next").dtype == np.int64
    assert_array_equal(load_result("out", "next"), k + offset)
    assert_array_equal(load_result("out", "whole"), [2, 0])
    assert_array_equal(load_result("out", "is_large"), [1, np.nan])
    assert_array_equal(load_result("out", "status"), [1, 8])
    modelc.run(*arguments, "-o", "out.json")
    records = json.loads(Path("out.json").read_text(encoding="utf-8"))
    assert [record["total"] for record in records] == k.sum(axis=1).tolist()
    assert str(k[1].sum()) in modelc.run(*arguments).stdout.split()
    message = modelc.refusal("eval", model, "k=1,2", f"offset={offset}", "x=1")
    assert_mentions(message, "`offset` is too large to be exact")


@pytest.mark.parametrize("team", [1, 4])
def test_a_map_over_one_long_array(modelc, team):
    model = "data x[n]\noutput centred[i] = sin(x[i]) - mean(x)\n"
    model += "output rise[i in n - 1] = x[i + 1] - x[i]"
    x = np.random.default_rng(2).normal(size=100_003)
    modelc.run(
        "eval",
        modelc.write("m.model", model),
        f"x={save('x.npy', x)}",
        "--team",
        team,
        "-o",
        "out/",
    )
    assert_allclose(load_result("out", "centred"), np.sin(x) - x.mean(), atol=1e-14)
    assert_array_equal(load_result("out", "rise"), np.diff(x))


def test_random_outputs_follow_the_seed(modelc):
    model = modelc.write("m.model", "data m\noutput z[i in 2000] = draw(normal(m, 2))")
    arguments = "eval", model, f"m={save('m.npy', np.array([0.0, 10]))}", "--seed"
    for folder, seed, chunk in ("a", 1, 2), ("b", 1, 1), ("c", 2, 2):
        assert (
            f"--seed {seed}"
            in modelc.run(*arguments, seed, "--chunk", chunk, "-o", f"{folder}/").stderr
        )
    z = load_result("a", "z")
    assert stats.kstest((z - [[0], [10]]).ravel(), stats.norm(0, 2).cdf).pvalue > 1e-3
    assert_array_equal(z, load_result("b", "z"))
    assert (z != load_result("c", "z")).all()


def test_an_objective(modelc, examples):
    done = modelc.run("eval", examples / "rosenbrock.model", "--fix", "x=2,1")
    assert done.stdout.split() == ["objective", "901", "status", "ok"]


@pytest.mark.parametrize(
    "arguments, words",
    [
        (["--fix", "top=0.2", "--fix", "sigma=1"], "`top` is given a value outside its bounds"),
        (["--fix", "top=NaN", "--fix", "sigma=1"], "`top` is given a missing value"),
        (["--fix", "top=0.1", "--only", "y_residual"], "no result named `y_residual`"),
    ],
)
def test_refusals(modelc, arguments, words):
    model = modelc.write("m.model", CURVE)
    assert words in modelc.refusal("eval", model, "x=1,2", "--fix", "k=1", *arguments)
