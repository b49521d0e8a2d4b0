"""Teams that keep vectors in slices. Only a GPU has them; test_oclgrind.py has small cases."""

import os

import numpy as np
import pytest
import slice_cases as cases
from model_support import assert_estimates, assert_mean, assert_status, fit, sample
from numpy.testing import assert_allclose, assert_array_equal

pytestmark = pytest.mark.skipif(os.environ.get("MODELC_DEVICE") != "gpu", reason="needs a GPU")

# A warp, several, and several work-groups.
SHAPES = [(19, 77), (70, 1500), (40, 50_001)]
FITS = [cases.dense_rows, cases.games, cases.by_hand, cases.mixed_rows, cases.nearly_singular]


@pytest.mark.parametrize(("p", "n"), SHAPES)
@pytest.mark.parametrize("make", FITS)
def test_a_fit(modelc, make, p, n):
    case = make(p, n)
    results = fit(modelc, case.text, "--covariance", **case.data)
    assert_status(results)
    assert_estimates(results["w"], results["w_se"], case[2:])
    sds = np.sqrt(np.diag(case.covariance))
    assert_allclose(
        (results["covariance"][:p, :p] - case.covariance) / sds / sds[:, None], 0, atol=1e-4
    )


@pytest.mark.parametrize("options", [("--method", "lbfgs"), ("--starts", 3)])
@pytest.mark.parametrize("make", [cases.on_bounds, cases.games, cases.centred])
def test_other_searches(modelc, make, options):
    case = make(45, 300)
    results = fit(modelc, case.text, *options, **case.data)
    assert_status(results, "at_bound" if make is cases.on_bounds else "ok")
    assert_allclose(results["w"], case.estimate, atol=1e-4)
    assert_allclose(results["w_se"], np.sqrt(np.diag(case.covariance)), rtol=1e-4)


@pytest.mark.parametrize("p", [300, 700, 1500])
def test_many_more_parameters(modelc, p):
    case = cases.games(p, 5000)
    results = fit(modelc, case.text, **case.data)
    assert_status(results)
    assert_allclose(results["w"], case.estimate, atol=1e-3)


@pytest.mark.parametrize("make", [cases.dense_rows, cases.games])
def test_neighbours_and_chunks_change_nothing(modelc, make):
    case = make(35, 200)
    y = np.tile(case.data["y"].astype(np.float32), (5000, 1))
    y[1::2] = np.nan
    results = fit(modelc, case.text, "--chunk", 999, **case.data | {"y": y})
    assert_array_equal(results["w"][::2], np.broadcast_to(results["w"][0], (2500, 35)))
    assert_estimates(results["w"][0], results["w_se"][0], case[2:], 1e-2)


@pytest.mark.parametrize(
    ("make", "p", "n"),
    [*((cases.mixed_rows, *shape) for shape in SHAPES), (cases.centred, 40, 300)],
)
def test_nuts(modelc, make, p, n):
    case = make(p, n)
    options = ("--method", "nuts", "--chains", 24, "--warmup", 300, "--draws", 300)
    results = sample(modelc, case.text, *options, **case.data)
    assert_status(results)
    white = (results["draws"]["w"] - case.estimate) @ np.linalg.cholesky(
        np.linalg.inv(case.covariance)
    )
    assert_mean(white.mean(axis=1), 0)
    assert_mean((white**2).mean(axis=1), 1)
    again = sample(modelc, case.text, *options, "--launch-length", 70, **case.data)
    assert_array_equal(again["draws"]["w"], results["draws"]["w"])
