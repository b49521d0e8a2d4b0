"""Components, transforms, simplexes, ordered arrays and linked functions."""

import re
from pathlib import Path

import numpy as np
import pytest
from model_support import (
    DECAY,
    TIMES,
    arguments,
    assert_drawn_from,
    assert_fit,
    assert_mean,
    assert_status,
    decay,
    fit,
    least_squares,
    noise,
    sample,
    simulate,
)
from numpy.testing import assert_allclose
from scipy import special, stats

PARTS = """
    data t[n]
    data y[n]
    let i = 3   # A component's own names hide the model's.
    component Decay(t[m], rate0) {
      param height start 1
      param rate > 0 start rate0
      fn curve(x) = exp(-rate * x)
      let signal[i] = height * curve(t[i])
      output half_life = log(2) / rate
    }
    component Pair(t[m]) {
      part slow = Decay(t, 0.2)
      part fast = Decay(t, 3)
      let signal[i] = slow.signal[i] + fast.signal[i]
    }
    part both = Pair(t)
    param sigma > 0
    y[j] ~ normal(both.signal[j], sigma)
"""
FLAT = """
    data t[n]
    data y[n]
    param a start 1
    param b > 0 start 0.2
    output c = log(2) / b
    param d start 1
    param e > 0 start 3
    output f = log(2) / e
    param sigma > 0
    y[j] ~ normal(a * exp(-b * t[j]) + d * exp(-e * t[j]), sigma)
"""
TRANSFORMS = """
    transform decades {
      encode(x) = log10(x)
      decode(u) = 10^u
    }
    transform reciprocal {
      encode(x) = 1 / x
      decode(u) = 1 / u
    }
    transform affine(centre, spread) {
      encode(x) = (x - centre) / spread
      decode(u) = centre + spread * u
    }
"""


def operations(modelc, text, **arrays):
    modelc.run("fit", *arguments(text, arrays), "--save-kernel", "kernel.cl")
    code = re.sub(r"/\*.*?\*/", "", Path("kernel.cl").read_text(encoding="utf-8"), flags=re.S)
    return sorted(re.findall(r"\bexp\(|\bfor \(|SHARE_OUT| [-+*/] ", code))


def test_parts_have_dotted_names_and_cost_what_a_flat_model_does(modelc):
    y = decay(2, 0.3, 0) + decay(3, 2.5, 0) + 0.01 * noise(len(TIMES))
    reference = least_squares(lambda p: decay(*p[:2], 0) + decay(*p[2:], 0) - y, [2, 0.3, 3, 2.5])
    results = fit(modelc, PARTS, t=TIMES, y=y)
    names = [f"both.{part}.{name}" for part in ("slow", "fast") for name in ("height", "rate")]
    assert_fit(results, names, reference)
    assert_allclose(results["both.fast.half_life"], np.log(2) / reference[0][3])
    assert operations(modelc, PARTS, t=TIMES, y=y) == operations(modelc, FLAT, t=TIMES, y=y)


def test_a_transform_changes_no_estimate_error_or_bound(modelc):
    model = TRANSFORMS + (
        DECAY.replace("param rate > 0", "param rate in (0.01, 0.9) via reciprocal")
        .replace("param height", "param height via decades")
        .replace("param base", "param base via affine(height, 2)")
        .replace("param sigma > 0", "param sigma > 0 via decades")
    )
    y = np.array([decay(5, 0.5, 1), decay(5, 2, 1)]) + 0.05 * noise(2, len(TIMES))
    reference = least_squares(lambda p: decay(*p) - y[0], [5, 0.5, 1])
    results = fit(modelc, model, "--covariance", t=TIMES, y=y)
    assert_status(results, ["ok", "at_bound"])
    assert_fit(results, ["height", "rate", "base"], reference, 0)
    assert_allclose(results["sigma"][0], reference[2])
    assert_allclose(results["covariance"][0, :3, :3], reference[1], rtol=1e-4)
    assert results["rate"][1] == pytest.approx(0.9, rel=1e-15)


def test_fits_on_simplexes_and_in_order(modelc):
    model = """
        data counts[2, k]
        data y[4]
        param shares[2, k] : simplex
        param rising[4] : ordered
        param above[4] : ordered > 1.5
        param below[4] : ordered < 3.5
        param between[4] : ordered in (0, 9)
        counts[r, c] ~ poisson(100 * shares[r, c])
        y[i] ~ normal(rising[i], 1)
        y[i] ~ normal(above[i], 1)
        y[i] ~ normal(below[i], 1)
        y[i] ~ normal(between[i], 1)
    """
    counts = np.array([[10, 30, 60], [50, 25, 25.0]])
    results = fit(modelc, model, counts=counts, y=[[2, 2.5, 3, 3.2], [1, 3, 2, 4]])
    assert_status(results, ["ok", "at_bound"])
    assert_allclose(results["shares"][0], counts / 100, atol=1e-7)
    assert_allclose(results["shares_se"][0], np.sqrt(counts * (100 - counts) / 1e6), rtol=1e-5)
    pooled = {"rising": (1, 4), "above": (1.5, 4), "below": (1, 3.5), "between": (1, 4)}
    for name, (low, high) in pooled.items():
        assert_allclose(results[name], [[2, 2.5, 3, 3.2], [low, 2.5, 2.5, high]], atol=1e-6)
        assert_allclose(results[f"{name}_se"][0], 1, rtol=1e-6)


PRIORS = (
    TRANSFORMS
    + """
    param shares[4] : simplex
    param rising[3] : ordered ~ normal(0, 1)
    param between[3] : ordered in (2, 3)
    param below[2] : ordered < 0 ~ normal(0, 1)
    param scale ~ gamma(3, 1) via decades
    param a in (0, 1)
    param b in (0, 1)
    require a + b <= 1
"""
)


def assert_prior_moments(draws):
    """The first axis is of independent chains or draws, and the second is averaged over."""
    lowest = -1.5 / np.sqrt(np.pi)
    halves = np.array([-2, 2 - np.sqrt(8)]) / np.sqrt(np.pi)
    means = {"shares": 0.25, "rising": [lowest, 0, -lowest], "between": [2.25, 2.5, 2.75]}
    for name, mean in (means | {"below": halves, "scale": 3, "a": 1 / 3, "b": 1 / 3}).items():
        assert_mean(draws[name].mean(axis=1), mean, name)
    assert_mean((draws["shares"] ** 2).mean(axis=1), 0.1)


def test_samplers_see_the_priors_as_written(modelc):
    results = sample(modelc, PRIORS, "--method", "metropolis", "--chains", 32)
    assert_status(results)
    assert_prior_moments(
        {name: draws.reshape(32, 1000, -1) for name, draws in results["draws"].items()}
    )


def test_simulations_draw_from_the_same_priors(modelc):
    results = simulate(modelc, PRIORS, "--problems", 20000)
    assert_status(results)
    assert_prior_moments({name: values.reshape(100, 200, -1) for name, values in results.items()})
    assert_drawn_from(results["between"][:, 1], stats.beta(2, 2, loc=2))


LINKED = """\ufeff// Names that the kernels use too.
#define WIDTH 2
typedef struct Team { real x; } Problem;
typedef real Options;
enum Fit { STATUS_OK = 1, Quadratic };
constant real Output[1] = {STATUS_OK}, Workspace = 2 * Quadratic;
static Options advance(real x)
{
    Problem at = {x};
    return Output[0] * at.x * at.x / WIDTH + (Workspace - 4);
}
real bell(real x, /* in, units */ real spread)
{
    return exp(-advance(x / spread));
}
real ramp(real x) { return erf(x); }
"""


@pytest.mark.parametrize("precision", ["single", "double"])
def test_linked_functions_with_and_without_derivatives(modelc, precision):
    model = """
        extern fn bell(x, spread)
        extern fn ramp(x) {
          derivative(x) = 2 / sqrt(pi) * exp(-x^2)
        }
        data t[n]
        data y[n]
        param height start 2
        param centre start 4
        param spread > 0 start 1
        param sigma > 0
        y[i] ~ normal(height * bell(t[i] - centre, spread) + ramp(t[i] - centre), sigma)
    """

    def predicted(p):
        return p[0] * np.exp(-(((TIMES - p[1]) / p[2]) ** 2) / 2) + special.erf(TIMES - p[1])

    y = predicted([3, 3.5, 1.2]) + 0.05 * noise(len(TIMES))
    options = "--link", modelc.write("bell.cl", LINKED), "--precision", precision
    results = fit(modelc, model, *options, t=TIMES, y=y)
    assert_status(results)
    reference = least_squares(lambda p: predicted(p) - y, [3, 3.5, 1.2])
    within = 1e-2 if precision == "single" else 1e-4
    assert_fit(results, ["height", "centre", "spread"], reference, within=within)


@pytest.mark.parametrize(
    ("declared", "complaint"),
    [("bel(x, spread)", "did you mean `bell`?"), ("bell(x, y, z)", "but 2 in its linked file")],
)
def test_a_linked_function_must_match_its_declaration(modelc, declared, complaint):
    name, count = declared.split("(")[0], declared.count(",") + 1
    text = f"extern fn {declared}\noutput a = {name}({', '.join('1' * count)})\n"
    link = modelc.write("bell.cl", LINKED)
    assert complaint in modelc.refusal("check", modelc.write("a.model", text), "--link", link)
