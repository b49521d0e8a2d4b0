"""Where one feature of the language meets another."""

import numpy as np
from model_support import arguments, assert_status, fit, refusal, run, sample, saved
from numpy.testing import assert_allclose, assert_array_equal


def test_operators_that_choose_skip_what_is_missing_or_filtered(modelc):
    model = """
        data x[n]
        fn either(a, b) = a or b
        fn bigger(a, b) = if a > b then a else b
        output has_large = reduce(either, 1 < 0, i: x[i] > 4)
        output top = reduce(bigger, -inf, i: x[i] where i != 3)
        output tops = scan(bigger, -inf, i: x[i])
    """
    x = [[0, 3, np.nan, 5, 1, 9], [2, 1, 0, 3, np.nan, 9]]
    results = run(modelc, "eval", model, ("--where", "keep > 0"), {"x": x, "keep": [1] * 5 + [0]})
    assert_array_equal(results["has_large"], [1, 0])
    assert_array_equal(results["top"], [3, 2])
    assert_array_equal(results["tops"], np.maximum.accumulate(x, axis=1))


def test_a_filter_follows_sizes_into_parts_and_not_their_spelling(modelc):
    model = """
        component Alongside(t[m]) {
          data y[m]
          output top = max(y)
        }
        component Apart() {
          data y[n]
          output total = sum(y)
        }
        data t[n]
        part a = Alongside(t)
        part b = Apart()
        part c = Apart()
    """
    arrays = {"t": [1, 2, 3], "a.y": [1, 2, 30], "b.y": [1, 2, 3, 40], "c.y": [5, 6, 7]}
    results = run(modelc, "eval", model, ("--where", "t < 3"), arrays)
    assert [results[name] for name in ("a.top", "b.total", "c.total")] == [2, 46, 18]


def test_a_whole_recurrence_does_not_wrap_around(modelc):
    model = """
        let f[k in 100] = if k < 2 then k else f[k - 1] + f[k - 2]
        param a
        minimize (a - f[99])^2
    """
    assert "out of range" in refusal(modelc, model)


def test_transforms_with_bounds_beyond_their_reach_or_filtered_arguments(modelc):
    model = """
        transform decades {
          encode(x) = log10(x)
          decode(u) = 10^u
        }
        transform root {
          encode(x) = x^2
          decode(u) = sqrt(u)
        }
        transform around(centre) {
          encode(x) = x - centre
          decode(u) = centre + u
        }
        data y[n]
        param theta[j in n] ~ normal(4, 1) via around(y[j])
        y[j] ~ normal(theta[j], 1)
        param a ~ normal(-1, 1)
        param b > a ~ gamma(3, 1) via decades
        param c > -4 ~ normal(2, 1) via root
    """
    results = fit(modelc, model, "--where", "y < 9", y=[1, 2, 10])
    assert_status(results)
    assert_allclose(results["theta"], [2.5, 3, 4], rtol=1e-5)
    assert_allclose([results[name] for name in "abc"], [-1, 2, 2], rtol=1e-5)


def test_linked_files_that_repeat_or_only_declare(modelc):
    model = arguments("extern fn f(x)\noutput a = f(2)\n", {})
    header = modelc.write("header.cl", "real f(real x);\n")
    assert "define no function `f`" in modelc.refusal("check", *model, "--link", header)
    body = modelc.write("body.cl", "real f(real x) { return x * x; }\n")
    links = "--link", header, "--link", body, "--link", body
    assert run(modelc, "eval", "extern fn f(x)\noutput a = f(2)\n", links, {})["a"] == 4


def test_an_estimate_on_a_requirement_can_be_evaluated(modelc):
    model = "param a ~ normal(0, 1)\nrequire a^2 <= 9\n"
    results = run(modelc, "eval", model, ("--fix", saved("a", [3 + 1e-11, 3 + 1e-6])), {})
    assert_allclose(results["log_prior"], [-4.5 - np.log(2 * np.pi) / 2, -np.inf])


def test_a_fit_of_priors_alone_has_no_bic(modelc):
    results = fit(modelc, "param a ~ normal(0, 1)\n")
    assert (results["n_obs"], results["loglik"], results["aic"]) == (0, 0, 2)
    assert not np.signbit(results["loglik"])
    assert np.isnan(results["bic"])


def test_sampling_above_bounds_that_a_transform_sends_to_infinity(modelc):
    model = """
        transform decades {
          encode(x) = log10(x)
          decode(u) = 10^u
        }
        data shared[J]
        data own
        param a[j in J] > shared[j] ~ exponential(1) via decades
        param b > own ~ exponential(1) via decades
    """
    shared, own = np.array([0.0, 2]), np.array([0.0, 0, 3])
    results = sample(modelc, model, "--draws", 4000, shared=shared, own=own)
    assert_status(results)
    # An exponential has no memory.
    assert_allclose(results["a_mean"] - shared, 1, atol=0.1)
    assert_allclose(results["b_mean"] - own, 1, atol=0.1)
