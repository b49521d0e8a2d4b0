"""The best of several starts."""

import numpy as np
import pytest
from model_support import LONG, TIMES, assert_status, fit, noise, sample
from numpy.testing import assert_allclose, assert_array_equal

WAVE = """
    data t[n]
    data y[n]
    param rate > 0 start 0.5
    param sigma > 0
    y[i] ~ normal(sin(rate * t[i]), sigma)
"""
# A well for each kind of coordinate, too narrow to be felt from the first start.
WELLS = """
    data kind : int
    data at
    param angle start 0.01
    wrap angle = mod(angle, 360)
    param share in (0, 1) start 0.01
    param scale > 0 start 1e-3
    param place start 0
    fn well(d) = -2 * exp(-d^2 / 2)
    let turn = sin((angle - 0.01) * pi / 360)
    let near = [30 * turn, 30 * (share - 0.01), 3 * log(scale / 1e-3), 3 * place]
    let far = [30 * sin((angle - at) * pi / 360), 30 * (share - at), 3 * log(scale / abs(at)),
               3 * (place - at)]
    minimize sum(k in 4: if k == kind then well(near[k]) / 2 + well(far[k]) else well(near[k]))
"""


@pytest.mark.parametrize("method", ["lm", "nelder-mead", pytest.param("powell", marks=LONG)])
def test_frequencies_are_found(modelc, method):
    rates = np.linspace(0.3, 4, 25)
    y = np.sin(rates[:, None] * TIMES) + 0.1 * noise(25, 37)
    results = fit(modelc, WAVE, "--method", method, "--starts", 60, t=TIMES, y=y)
    assert_status(results)
    # Faster waves that agree at every time fit just as well.
    assert_allclose(np.sin(results["rate"][:, None] * TIMES), y, atol=0.45)
    again = fit(modelc, WAVE, "--method", method, "--starts", 60, "--chunk", 3, t=TIMES, y=y[::-1])
    for name, values in results.items():
        assert_array_equal(again[name][::-1], values)
    if method == "lm":
        first = fit(modelc, WAVE, t=TIMES, y=y)
        assert (first["sigma"] > 0.5).sum() > 15
        assert_allclose(results["rate"][:2], first["rate"][:2], rtol=1e-12)


def test_each_kind_of_coordinate_is_explored(modelc):
    kind = np.repeat(np.arange(4), 2)
    at = np.array([130, 250, 0.5, 0.93, 2e-2, 1e-4, -3, 2.5])
    results = fit(modelc, WELLS, "--starts", 256, kind=kind, at=at)
    found = np.array([results[name] for name in ("angle", "share", "scale", "place")])
    assert_allclose(found[kind, np.arange(8)], at, rtol=1e-5)
    assert_status(results)


def test_matrices_in_scratch_memory_follow_the_best_start(modelc):
    model = """
        data y[n]
        param a start 1
        param b[n] ~ normal(0, 1)
        target += -(a^2 - 1)^2 * 50 - a
        y[i] ~ normal(b[i] * (2 + a), 1)
    """
    results = fit(modelc, model, "--starts", 8, y=np.zeros(50))
    a = min(np.roots([200, 0, -200, 1]))
    assert_status(results)
    assert_allclose(results["a"], a, rtol=1e-6)
    assert_allclose(results["b_se"], 1 / np.sqrt(1 + (2 + a) ** 2), rtol=1e-6)


def test_a_model_names_its_own_starts(modelc):
    model = """
        data at
        data tries : int = 3
        starts tries
        component Peak(guess) {
          param place start guess
        }
        part first = Peak([0, 500, -700][start_number])
        param narrow start 40
        let wells = exp(-first.place^2) + 2 * exp(-(first.place - at)^2)
        maximize wells * exp(-(narrow - 40.5)^2)
    """
    at = [500.5, -700.5, 900]
    results = fit(modelc, model, at=at)
    assert_status(results)
    assert_allclose(results["first.place"], [500.5, -700.5, 0], atol=1e-6)
    results = fit(modelc, model, "--start", "first.place=900.3", at=at)
    assert_allclose(results["first.place"], at)
    assert_allclose(fit(modelc, model, "--starts", 1, at=at)["first.place"], 0, atol=1e-6)


def test_a_sampler_begins_at_the_best_mode(modelc):
    rates = np.array([0.5, 2, 3])
    y = np.sin(rates[:, None] * TIMES) + 0.1 * noise(3, 37)
    model = WAVE.replace("> 0 start 0.5", "in (0, 5) start 0.5\n    starts 40")
    results = sample(modelc, model, "--method", "metropolis", t=TIMES, y=y)
    assert_status(results)
    assert_allclose(results["rate_mean"], rates, atol=0.03)
