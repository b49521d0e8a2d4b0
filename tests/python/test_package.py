"""The Python package. Tests share models and shapes, since each new kernel takes seconds."""

import gc
import os
import re
import signal
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from modelc import STATUS_NAMES, Device, Error, Model, StatusWarning, devices

pytestmark = pytest.mark.filterwarnings(
    "error::modelc.StatusWarning", r"ignore:\s*ArviZ is undergoing:FutureWarning"
)

ROOT = Path(__file__).resolve().parents[2]
LINE = """
data x[n]
data y[n]
param a
param b
param sigma > 0
y[i] ~ normal(a + b * x[i], sigma)
"""
MEANS = """
data site[n] : level(sites)
data shift[sites]
data gain
data y[n]
param mu[sites] ~ normal(0, 100)
y[i] ~ normal(gain * mu[site[i]] + shift[site[i]], 1)
"""
TWICE = "data v[n]\noutput twice[i] = 2 * v[i]"
X = np.arange(8.0)


@pytest.fixture(scope="module")
def line():
    return Model(LINE)


def lines(seed, *shape):
    random = np.random.default_rng(seed)
    return random.normal(size=(*shape, 1)) * X + random.normal(size=(*shape, len(X)))


def slopes(y, x=X):
    return np.polyfit(x, y.reshape(-1, len(x)).T, 1)[0].reshape(y.shape[:-1])


def test_a_batch_keeps_its_axes(line):
    y = lines(0, 4, 25)
    results = line.fit(x=X, y=y)
    assert_allclose(results["b"], slopes(y), rtol=1e-8)
    spread = np.square(X - X.mean()).sum()
    assert_allclose(results["b_se"], results["sigma"] / np.sqrt(spread), rtol=1e-8)
    assert results.report.status_counts == {"ok": 100}
    assert (results.report.method, results.report.precision) == ("lm", "double")
    row = results.to_frame().loc[3, 7]
    assert (row["b"], row["status"]) == (results["b"][3, 7], "ok")


def test_a_mask_leaves_problems_out_and_changes_no_other(line):
    y = lines(0, 4, 25)
    mask = np.where(y[..., 0] > 0, 2, np.where(y[..., 1] > 0, np.nan, 0))
    results = line.fit(x=X, y=y, mask=mask)
    assert_allclose(results["b"], np.where(mask == 2, slopes(y), np.nan), rtol=1e-8)
    assert_array_equal(results["status"], mask == 2)
    given = {"x": X, "fix": {"a": 0, "b": 1, "sigma": 1}, "seed": 1}
    whole = line.simulate(problems=100, **given)["y"].reshape(y.shape)
    for picked in mask == 2, np.roll(mask == 2, 1):
        assert_array_equal(line.simulate(mask=picked, **given)["y"][picked], whole[picked])
    with pytest.raises(Error, match=r"`mask` has a batch of shape \(25, 4\)"):
        line.fit(x=X, y=y, mask=mask.T)


def test_only_a_change_of_shared_data_compiles_again(line):
    first = line.fit(x=X, y=lines(1, 100))
    kept = first["b"].copy()
    gc.collect()
    y = lines(2, 100)
    again = line.fit(x=X.copy(), y=y)
    assert again.report.build_seconds < 1e-3 * again.report.run_seconds + 1e-4
    assert_array_equal(again["b"], Model(LINE).fit(x=X, y=y)["b"])
    assert_array_equal(first["b"], kept)
    x = X.copy()
    line.fit(x=x, y=y)
    x[-1] = 20
    assert_allclose(line.fit(x=x, y=y)["b"], slopes(y, x), rtol=1e-8)
    assert_allclose(line.fit(x=X, y=y[:70])["b"], slopes(y[:70]), rtol=1e-8)


def test_a_kept_job_does_not_keep_too_low_a_precision():
    model = Model("data t[n]\ndata y[n]\nparam a\ny[i] ~ normal(a + t[i] - t[0], 1)")
    t = np.tile(X / 4, (3, 1))
    y = (t + 2).astype(np.float32)
    assert model.fit(t=t, y=y).report.precision == "single"
    late = model.fit(t=t + 1e9, y=y)
    assert late.report.precision == "double"
    assert_allclose(late["a"], 2)


def test_arrays_are_read_in_place_and_results_can_be_written_in_place(line):
    y = lines(3, 40_000)
    y.flags.writeable = False
    out = line.fit(x=X, y=y)
    slope = out["b"].copy()
    out["b"][:] = np.nan
    tracemalloc.start()
    again = line.fit(x=X, y=y, out=out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < y.nbytes / 20
    assert again["b"] is out["b"]
    assert_array_equal(again["b"], slope)


def test_any_layout_or_type_gives_the_same_numbers(line):
    y = lines(4, 100).round(2)
    unaligned = np.zeros(y.nbytes + 1, np.uint8)[1:].view(np.float64).reshape(y.shape)
    unaligned[:] = y
    forms = [
        np.asfortranarray(y), np.repeat(y, 2, axis=1)[:, ::2], y[::-1].copy()[::-1], unaligned,
        y.astype(">f8"), y.astype(np.longdouble), y.astype(object), y.tolist(), pd.DataFrame(y),
    ]  # fmt: skip
    for form in forms:
        assert_allclose(line.fit(x=X, y=form)["b"], slopes(y), rtol=1e-8)
    twice = Model(TWICE)
    for v in (
        X.astype(np.float16),
        X.astype(">i2"),
        X > 3,
        X[:, None],
        pd.Series(X).astype("Int8"),
    ):
        assert_array_equal(twice.eval(v=v)["twice"], 2 * np.ravel(v).astype(float))


def test_missing_values_are_left_out(line):
    y = lines(5, 100)
    is_last = np.broadcast_to(X == 7, y.shape)
    for form in (np.ma.array(y, mask=is_last), np.where(is_last, None, y)):
        assert_allclose(line.fit(x=X, y=form)["b"], slopes(y[:, :7], X[:7]), rtol=1e-8)
    y[9] = np.nan
    with pytest.warns(StatusWarning, match="99 ok, 1 bad_data"):
        assert STATUS_NAMES[line.fit(x=X, y=y)["status"][9]] == "bad_data"


def test_groups_of_a_frame_are_those_of_the_command_line(modelc):
    random = np.random.default_rng(6)
    frame = pd.DataFrame(
        {"plate": random.choice([7, 3], 60), "well": random.choice(["b", "a"], 60)}
    )
    frame = frame.assign(x=random.normal(size=60), signal=random.normal(size=60))
    frame.index = random.permutation(60)
    frame.to_csv("wells.csv", index=False)
    modelc.fit(modelc.write("line.model", LINE), "wells.csv", "y=:signal", "--by", "plate,well")
    expected = pd.read_csv("fitted.csv", index_col=["plate", "well"])
    model = Model.load("line.model")
    for y in ("signal", frame["signal"], frame["signal"].to_numpy()):
        table = model.fit(frame, y=y, by=["plate", "well"]).to_frame()
        assert list(table.index) == list(expected.index)
        assert sorted(table.columns) == sorted(expected.columns)
        assert_allclose(table[["a", "b_se", "n_obs"]], expected[["a", "b_se", "n_obs"]], rtol=1e-9)
    for label, rows in frame.groupby(["plate", "well"]):
        assert table.loc[label, "b"] == pytest.approx(np.polyfit(rows.x, rows.signal, 1)[0])

    fix = {name: table[name].sort_values() for name in ("a", "b", "sigma")}
    at_fit = model.eval(frame, y="signal", by=["plate", "well"], fix=fix).to_frame()
    for label, rows in frame.groupby(["plate", "well"]):
        predicted = at_fit.loc[label].filter(like="y_predicted").to_numpy(float)[: len(rows)]
        assert_allclose(predicted, table.a[label] + table.b[label] * rows.x)


def test_rows_are_problems_if_no_data_has_an_axis():
    frame = pd.DataFrame({"u": [1.0, 2, 3], "note": "x"}, index=list("cab"))
    squares = Model("data u\noutput square = u^2").eval(frame).to_frame()["square"]
    assert squares.to_dict() == {"c": 1, "a": 4, "b": 9}


def test_labels_reach_frames_and_arviz_data():
    frame = pd.DataFrame({"site": ["z", "é", "a"] * 4 + [None], "gain": 2.0})
    shifts = pd.Series({"z": 10.0, "unused": 0.0, "é": 20.0, "a": 30.0})
    frame["y"] = frame.site.map(shifts) + frame.site.map({"a": 2, "z": 4, "é": 6})
    model, options = Model(MEANS), {"seed": 1, "save_draws": True, "method": "gibbs"}
    results = model.sample(frame, shift=shifts, **options)
    means = results.to_frame()[["mu[a]_mean", "mu[z]_mean", "mu[é]_mean"]]
    assert_allclose(means, [[1, 2, 3]], atol=0.03)
    import arviz  # It takes seconds.

    summary = arviz.summary(results.to_arviz(), round_to="none")
    assert summary["mean"]["mu[z]"] == pytest.approx(means["mu[z]_mean"].item())
    draws = results.to_arviz()["posterior"]["mu"]
    assert draws.dims == ("chain", "draw", "sites")
    assert float(draws.sel(sites="z").std()) == pytest.approx(1 / 4, rel=0.1)

    other = model.sample(frame, shift=shifts, **{**options, "seed": None})
    assert not np.array_equal(other["mu"], results["mu"])
    frame["shift"] = frame.site.map(shifts)
    assert_array_equal(model.sample(frame, **options)["mu"], results["mu"])
    anew = Model(MEANS).sample(frame, **{**options, "seed": other.report.seed})
    assert_array_equal(anew["mu"], other["mu"])

    with pytest.raises(Error, match="lacks 'z'"):
        model.sample(frame, shift=shifts.drop("z"))
    with pytest.raises(Error, match="`shift` has one value for each of sites"):
        model.sample(frame.assign(shift=range(13)))
    with pytest.raises(Error, match="`gain` has one value for all rows"):
        model.sample(frame.assign(gain=range(13)))
    with pytest.raises(Error, match="other labels of `sites`"):
        model.eval(frame.replace("a", "b"), fix=results)
    at_draws = model.eval(frame, fix=results, only="y_predicted")["y_predicted"]
    assert_allclose(at_draws[..., 0], 2 * results["mu"][..., 1] + 10)


def test_a_simulation_can_be_fitted(line):
    b = np.linspace(-1, 1, 100)
    drawn = line.simulate(x=X, fix={"a": 1, "b": b, "sigma": 0.5}, seed=2)
    noise = drawn["y"] - 1 - b[:, None] * X
    assert noise.std() == pytest.approx(0.5, rel=0.1)
    assert_allclose(line.fit(drawn, x=X)["b"], slopes(drawn["y"]), rtol=1e-8)


def test_threads_share_a_model_on_one_device_or_two(line):
    choice = os.environ.get("MODELC_DEVICE", "auto")
    opened = [Device(choice), Device(choice)]
    assert opened[0].info in devices()

    def is_right(seed):
        y = lines(seed, 100)
        return np.allclose(line.fit(x=X, y=y, device=opened[seed % 2])["b"], slopes(y))

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(is_right, range(40)))


Y = np.ones((3, 8))
FRAME = pd.DataFrame({"x": X, "y": X, "g": [1, 1, 1, 1, 2, 2, 2, None]})


@pytest.mark.parametrize(
    ("data", "keywords", "message"),
    [
        (None, {"x": X}, "`y`"),
        (None, {"x": X[:5], "y": Y}, "`n`"),
        (None, {"x": np.ones((2, 8)), "y": Y}, r"`y` has a batch of shape \(3,\), but `x` \(2,\)"),
        (None, {"x": X, "y": Y, "methd": "lm"}, "did you mean `method`"),
        (None, {"x": X, "y": Y, "method": "newton"}, "one of auto, lm, powell"),
        (None, {"x": X, "y": Y, "max_iterations": 0}, "whole number from 1"),
        (None, {"x": X, "y": Y, "a": 1}, "`a` is a parameter"),
        (None, {"x": X, "y": Y, "fix": {"sigam": 1}}, "did you mean `sigma`"),
        (None, {"x": X, "y": Y * 1j}, "real numbers, not complex"),
        (None, {"x": X, "y": ["1"] * 8}, "real numbers, not text"),
        (None, {"x": X, "y": [[1, 2], [3]]}, "not an array of numbers"),
        (None, {"x": X, "y": Y, "by": "g"}, "needs a data frame"),
        (None, {"x": X, "y": Y, "device": "abacus"}, "no device `abacus`"),
        (None, {"x": X, "y": Y, "out": {"a": Y[:, 0]}}, "would overwrite the input `y`"),
        (None, {"x": X, "y": Y, "out": {"a": np.ones(2)}}, r"of shape \(3,\)"),
        (Y, {}, "name an array"),
        (FRAME, {"by": "g"}, "no label in `g`"),
        (FRAME, {"y": "rate"}, "no columns named `rate`"),
        (FRAME, {"y": FRAME.y[::-1]}, "index of `y` differs"),
        (FRAME[:0], {}, "no rows"),
    ],
)
def test_mistakes_are_named(line, data, keywords, message):
    with pytest.raises(Error, match=message):
        line.fit(data, **keywords)


def test_errors_in_a_model_and_names_that_options_share():
    with pytest.raises(Error, match=r"(?s)mine.model:2.*sigam"):
        Model("param sigma\nminimize sigam^2", path="mine.model")
    assert Model.load("dmri/tensor").variables["g"].axes[1] == "3"
    model = Model(TWICE.replace("v[", "team["))
    with pytest.raises(Error, match="both an option and the model's data"):
        model.eval(team=X)
    assert_array_equal(model.eval({"team": X})["twice"], 2 * X)


ENDLESS = """
import modelc, os
model = modelc.Model("param m ~ normal(0, 1)")
options = dict(method="adaptive-random-walk", chains=1, seed=1, only="m_mean")
try:
    model.sample(thin=10**6, progress=lambda done: done and print(flush=True), **options)
except KeyboardInterrupt:
    print("stopped", abs(model.sample(thin=10, **options)["m_mean"]) < 0.2, flush=True)
if os.fork() == 0:
    try:
        model.sample(**options)
    except modelc.Error as error:
        print(error, flush=True)
    os._exit(0)
os.wait()
"""


def test_ctrl_c_stops_a_run_and_a_fork_is_refused():
    with subprocess.Popen(
        [sys.executable, "-c", ENDLESS],
        cwd=ROOT / "python",
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            assert process.stdout.readline() == "\n"
            process.send_signal(signal.SIGINT)
            printed = process.communicate(timeout=120)[0]
        finally:
            process.kill()
    assert "stopped True" in printed
    assert "after a fork" in printed


def test_the_manuals_examples_run(monkeypatch):
    monkeypatch.chdir(ROOT)
    names = {}
    for code in re.findall(r"(?s)```python\n(.*?)```", Path("docs/python.md").read_text("utf-8")):
        exec(code, names)
    assert names["results"]["rate"].mean() == pytest.approx(0.8, rel=0.01)
    vmax = names["posterior"]["posterior"]["vmax"].mean(["chain", "draw"])
    assert float(vmax.sel(problem="treated")) == pytest.approx(210, rel=0.06)
