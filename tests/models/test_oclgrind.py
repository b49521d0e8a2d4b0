"""Each kind of kernel on Oclgrind, a simulated GPU that finds races, stray accesses and divergent
barriers. It interprets, so the cases are tiny."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import slice_cases as cases
from model_support import LINE, LONG, arguments, noise, read_folder

pytestmark = pytest.mark.skipif(not shutil.which("oclgrind"), reason="Oclgrind is not installed")

OPTIMISERS = ["lm", "powell", "nelder-mead", "subplex", "lbfgs"]
SAMPLERS = ["metropolis", "random-walk", "adaptive-random-walk", "scam", "adaptive-metropolis"]
SAMPLERS += ["adaptive-independence", "t-walk", "gibbs", "nuts", "hmc"]
FEW_STEPS = ("--max-iterations", 6)
FEW_DRAWS = ("--chains", 2, "--warmup", 8, "--draws", 5, "--launch-length", 7, "--seed", 1)
SHALLOW = ("--max-depth", 2)

X = np.arange(6.0)
LINES = {"x": X, "y": 1 + 2 * X + 0.3 * noise(2, 6)}
# The Gibbs sampler draws `a` and `b` exactly, and walks for `sigma`.
LINE_WITH_PRIORS = """
    data x[n]
    data y[n]
    param a ~ normal(0, 5)
    param b ~ normal(0, 5)
    param sigma ~ lognormal(0, 1)
    y[i] ~ normal(a + b * x[i], sigma)
    output rise = b * x[n - 1]
"""


@pytest.fixture
def checked(modelc, program_path):
    """Runs a command, and gives its results. Oclgrind reports in a log, not by its exit status."""

    def run(command, text, *options, env=None, **arrays):
        modelc.path = "oclgrind"
        checks = ["--data-races", "--uniform-writes", "--check-api", "--log", "log"]
        given = [command, *arguments(text, arrays), *options, "--device", 0, "-o", "out/"]
        done = modelc.run(*checks, program_path, *given, env=env, status=None)
        assert Path("log").read_text()[:3000] == ""
        assert done.returncode in (0, 3), done.stderr
        assert "Oclgrind" in Path("out/run.json").read_text()
        return read_folder("out")

    return run


def test_no_method_is_left_out(modelc):
    message = modelc.refusal("fit", *arguments(LINE, LINES), "--method", "?", status=2)
    assert re.search(r"one of auto, (.*), not", message)[1].split(", ") == OPTIMISERS + SAMPLERS


@pytest.mark.parametrize("method", OPTIMISERS)
def test_an_optimiser(checked, method):
    results = checked("fit", LINE, "--method", method, *FEW_STEPS, "--team", 4, **LINES)
    assert np.isfinite(results["b"]).all()


def test_starts_constraints_and_errors_from_the_hessian(checked):
    options = ("--starts", 2, "--errors", "hessian", "--covariance", "--team", 2)
    results = checked("fit", LINE + "    require a + b < 2\n", *options, **LINES)
    np.testing.assert_allclose(results["a"] + results["b"], 2, atol=1e-3)


def test_matrices_in_scratch_memory(checked):
    text = "data X[n, p]\ndata y[n]\nparam w[p]\ny[i] ~ normal(sum(j: X[i, j] * w[j]), 1)"
    design = noise(30, 24)
    results = checked("fit", text, "--team", 1, X=design, y=design @ np.ones(24))
    np.testing.assert_allclose(results["w"], 1, atol=1e-3)


@pytest.mark.parametrize(
    ("make", "options"),
    [
        (cases.dense_rows, ("--covariance",)),
        (cases.games, ()),
        pytest.param(cases.on_bounds, ("--starts", 2), marks=LONG),
        pytest.param(cases.mixed_rows, ("--method", "lbfgs"), marks=LONG),
        pytest.param(cases.by_hand, (), marks=LONG),
        pytest.param(cases.nearly_singular, (), marks=LONG),
    ],
)
def test_a_fit_in_slices(checked, make, options):
    case = make(18, 27)
    results = checked("fit", case.text, *options, "--team", 2, **case.data)
    sds = np.sqrt(np.diag(case.covariance))
    np.testing.assert_allclose(results["w"], case.estimate, atol=1e-4, rtol=1e-4)
    np.testing.assert_allclose(results["w_se"], sds, rtol=1e-4)


@pytest.mark.parametrize(
    ("make", "mass"),
    [(cases.mixed_rows, "dense"), pytest.param(cases.centred, "diagonal", marks=LONG)],
)
def test_nuts_in_slices(checked, make, mass):
    """Slices change only the rounding, which a short run does not yet show."""
    case = make(18, 9)
    options = (*FEW_DRAWS, *SHALLOW, "--mass", mass, "--force")
    sliced, whole = (
        checked("sample", case.text, *options, "--team", team, **case.data) for team in (2, 1)
    )
    np.testing.assert_allclose(sliced["w_mean"], whole["w_mean"], atol=1e-4)


@pytest.mark.parametrize("method", SAMPLERS)
def test_a_sampler(checked, method):
    options = ("--method", method, *FEW_DRAWS, *SHALLOW * (method in ("nuts", "hmc")))
    extras = ("--waic", "--covariance", "--best", "--multivariate-ess") * (method == "metropolis")
    results = checked("sample", LINE_WITH_PRIORS, *options, *extras, "--team", 2, **LINES)
    assert np.isfinite(results["rise_mean"]).all()


@pytest.mark.parametrize("flow", ["never", "groups"])
def test_a_simulation(checked, flow):
    options = ("--problems", 3, "--seed", 1)
    results = checked("simulate", LINE_WITH_PRIORS, *options, env={"MODELC_FLOW": flow}, x=X)
    assert np.isfinite(results["y"]).all()


def test_an_evaluation(checked):
    held = ("--fix", "a=1", "--fix", "b=2", "--fix", "sigma=1")
    results = checked("eval", LINE_WITH_PRIORS, *held, "--team", 2, **LINES)
    np.testing.assert_allclose(results["rise"], 10)


def test_reductions_and_scans_as_a_flow(checked):
    text = """
        data A[rows, cols]
        fn add(p, q) = p + q
        fn later(p, q) = if q > 1 then q else p
        output total = sum(A)
        output columns[c] = sum(r: A[r, c])
        output marks[r] = reduce(later, 0, c: A[r, c])
        output running = exclusive_scan(add, 0, i in rows * cols: A[floor(i / cols), mod(i, cols)])
    """
    a = noise(131, 37)
    results = checked("eval", text, env={"MODELC_FLOW": "groups"}, A=a)
    wanted = {"total": a.sum(), "columns": a.sum(axis=0), "running": a.cumsum() - a.ravel()}
    for name, values in wanted.items():
        np.testing.assert_allclose(results[name], values, atol=1e-9)


def test_a_spread_chain(checked):
    text = """
        data y[n]
        param reach in (0.3, 1.5)
        param z[n] ~ normal(0, 1)
        let base[i in n] = exp(-min(i, n - i) / reach)
        output f = circulant_sqrt(base, z)
        y[i] ~ normal(f[i], 1)
    """
    results = checked("sample", text, *FEW_DRAWS, *SHALLOW, y=noise(16))
    assert np.isfinite(results["f_mean"]).all()
