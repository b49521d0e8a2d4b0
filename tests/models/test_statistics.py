"""Standard errors, covariances, criteria, priors, scales of noise and bounds."""

import numpy as np
import pytest
from model_support import (
    DECAY,
    LINE,
    TIMES,
    assert_estimates,
    assert_fit,
    assert_status,
    decay,
    fit,
    hessian,
    jacobian,
    least_squares,
    minimum,
    noise,
    regression,
    saved,
    stacked,
)
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, stats

NAMES = ["height", "rate", "base"]
CURVES = decay(10, 0.7, 2) + 0.5 * noise(2, 37)
X = np.linspace(-1, 3, 11)
DESIGN = np.c_[np.ones(11), X]
LINES = 1 + 2 * X + 0.3 * noise(2, 11)


def posterior(cost, start):
    best = minimum(cost, start)
    return best, np.linalg.inv(hessian(cost, best))


def test_least_squares_reports_what_r_does(modelc):
    results = fit(modelc, DECAY, "--covariance", t=TIMES, y=CURVES)
    best, covariance, sigma = reference = least_squares(lambda p: decay(*p) - CURVES[0], [9, 1, 2])
    assert_fit(results, NAMES, reference, 0)
    whole = linalg.block_diag(covariance, sigma**2 / (2 * 34))
    assert_allclose(results["covariance"][0], whole, rtol=1e-4)
    assert_allclose(results["sigma"][0], sigma)
    slope = np.log(2) / best[1] ** 2
    assert_fit(results, ["half_life"], ([np.log(2) / best[1]], [[slope**2 * covariance[1, 1]]]), 0)
    loglik = stats.norm(decay(*best), sigma * np.sqrt(34 / 37)).logpdf(CURVES[0]).sum()
    criteria = [loglik, 8 - 2 * loglik, 4 * np.log(37) - 2 * loglik, 37]
    assert_allclose(stacked(results, ["loglik", "aic", "bic", "n_obs"])[0], criteria)


def test_errors_from_the_hessian(modelc):
    results = fit(modelc, DECAY, "--errors", "hessian", t=TIMES, y=CURVES)
    best, expected, sigma = least_squares(lambda p: decay(*p) - CURVES[0], [9, 1, 2])
    observed = np.linalg.inv(hessian(lambda p: np.sum((decay(*p) - CURVES[0]) ** 2) / 2, best))
    assert abs(sigma**2 * observed[1, 1] / expected[1, 1] - 1) > 1e-3
    assert_fit(results, NAMES, (best, sigma**2 * observed), 0)


@pytest.mark.thinned
@pytest.mark.parametrize(
    ("term", "options"),
    [
        ("y[i] ~ student_t(nu, a + b * x[i], s)", ["--errors", "hessian"]),
        ("target += log_density(student_t(nu, a + b * x[i], s), y[i])", []),
        ("target += sum(i: log_density(student_t(nu, a + b * x[i], s), y[i]))", []),
    ],
)
def test_three_ways_to_the_observed_information(modelc, term, options):
    model = f"data x[n]\ndata y[n]\nparam a\nparam b\nparam s > 0\nparam nu > 0 start 5\n{term}"
    x = np.linspace(0, 1, 150)
    y = 1 + 2 * x + 0.5 * stats.t(3).rvs((2, 150), random_state=1)
    results = fit(modelc, model, *options, x=x, y=y)

    def cost(p):
        return -stats.t.logpdf(y[0], p[3], p[0] + p[1] * x, p[2]).sum()

    reference = posterior(cost, [1, 2, 0.5, 3])
    assert_status(results)
    assert_fit(results, ["a", "b", "s", "nu"], reference, 0)
    assert_allclose(results["loglik"][0], -cost(reference[0]))
    assert_array_equal(results["n_obs"], 150)


def test_priors_add_their_curvature_and_stay_out_of_loglik(modelc):
    priors = {
        "normal(1, 0.5)": stats.norm(1, 0.5),
        "lognormal(0, 0.5)": stats.lognorm(0.5),
        "student_t(3, 0, 1)": stats.t(3),
        "cauchy(1, 2)": stats.cauchy(1, 2),
        "exponential(2)": stats.expon(scale=0.5),
        "gamma(3, 2)": stats.gamma(3, scale=0.5),
        "inverse_gamma(3, 2)": stats.invgamma(3, scale=2),
        "beta(2, 3)": stats.beta(2, 3),
        "uniform(0, 1)": stats.uniform(),
        "rician(1, 0.5)": stats.rice(2, scale=0.5),
    }
    lines = ["data y[n]"]
    for k, prior in enumerate(priors):
        lines += [f"param p{k} ~ {prior}", f"y[{k}] ~ normal(p{k}, 0.2)"]
    results = fit(modelc, "\n".join(lines), y=np.repeat([[0.6], [-30]], len(priors), axis=1))
    assert_status(results, ["ok", "at_bound"])
    assert results["p4"][1] == results["p8"][1] == 0
    for k, prior in enumerate(priors.values()):
        reference = posterior(lambda p, d=prior: (p[0] - 0.6) ** 2 / 0.08 - d.logpdf(p[0]), [0.6])
        assert_fit(results, [f"p{k}"], reference, 0)
    estimates = stacked(results, [f"p{k}" for k in range(len(priors))])[0]
    assert_allclose(results["loglik"][0], stats.norm(estimates, 0.2).logpdf(0.6).sum())


def test_ridge_regression_with_more_parameters_than_observations(modelc):
    model = """
        data X[n, p]
        data y[n]
        data spread[p]
        param beta[p]
        beta[j] ~ normal(0, spread[j])
        y[i] ~ normal(sum(j: X[i, j] * beta[j]), 0.5)
    """
    design, y, spread = noise(5, 20), noise(2, 5, seed=1), np.linspace(1, 3, 20)
    results = fit(modelc, model, X=design, y=y, spread=spread)
    covariance = np.linalg.inv(4 * design.T @ design + np.diag(spread**-2))
    assert_status(results)
    reference = covariance @ design.T @ y[0] * 4, covariance
    assert_estimates(results["beta"][0], results["beta_se"][0], reference)


def test_prior_beside_an_unknown_sigma(modelc):
    results = fit(modelc, LINE.replace("param b", "param b ~ normal(1, 0.2)"), x=X, y=LINES)

    def cost(p):
        return (p[1] - 1) ** 2 / 0.08 - stats.norm.logpdf(LINES[0], DESIGN @ p[:2], p[2]).sum()

    best = minimum(cost, [1, 2, 0.3])
    variance = best[2] ** 2 * 11 / 9
    covariance = np.linalg.inv(DESIGN.T @ DESIGN / variance + np.diag([0, 25]))
    assert_status(results)
    assert_fit(results, "ab", (best[:2], covariance), 0)
    assert_allclose(results["sigma"][0], np.sqrt(variance), rtol=1e-5)


def test_weights_scale_sigma(modelc):
    model = "data w[m]\n" + LINE.replace("sigma)", "2 * sigma / sqrt(w[i]))")
    w = np.linspace(1, 9, 11)
    results = fit(modelc, model, x=X, y=LINES, w=[w, w - 1])
    assert_status(results, ["ok", "bad_data"])
    unit = 2 / np.sqrt(w)
    best, _, sigma = reference = regression(DESIGN / unit[:, None], LINES[0] / unit)
    assert_fit(results, "ab", reference, 0)
    assert_allclose(results["sigma"][0], sigma)
    loglik = stats.norm(DESIGN @ best, unit * sigma * np.sqrt(9 / 11)).logpdf(LINES[0]).sum()
    assert_allclose(results["loglik"][0], loglik)


def test_two_instruments_with_a_sigma_each(modelc):
    model = """
        data y[n]
        data z[m]
        param mu start mean(y)
        param sy > 0
        param sz > 0
        y[i] ~ normal(mu, sy)
        z[i] ~ normal(mu, sz)
    """
    y, z = 5 + 0.3 * noise(2, 12), 5 + 2 * noise(2, 30, seed=1)
    results = fit(modelc, model, y=y, z=z)

    def cost(p):
        return -stats.norm.logpdf(y[0], *p[:2]).sum() - stats.norm.logpdf(z[0], p[0], p[2]).sum()

    best = minimum(cost, [5, 0.3, 2])
    scales = best[1:] * np.sqrt([12 / 11, 30 / 29])
    assert_status(results)
    assert_fit(results, ["mu"], (best[:1], [[1 / np.sum([12, 30] / scales**2)]]), 0)
    assert_allclose(stacked(results, ["sy", "sz"])[0], scales, rtol=1e-5)
    assert_allclose(results["aic"][0], 6 + 2 * cost(best))


def test_noise_that_grows_with_the_mean(modelc):
    model = LINE.replace("sigma)", "sigma * (a + b * x[i]))")
    x = np.linspace(1, 9, 40)
    y = (1 + 2 * x) * (1 + 0.1 * noise(2, 40))
    results = fit(modelc, model, x=x, y=y)

    def moments(p):
        return np.outer([1, p[2]], p[0] + p[1] * x)

    best = minimum(lambda p: -stats.norm.logpdf(y[0], *moments(p)).sum(), [1, 2, 0.1])
    mean, spread = jacobian(moments, best) / moments(best)[1][:, None]
    covariance = np.linalg.inv(mean.T @ mean + 2 * spread.T @ spread)
    assert_fit(results, ["a", "b", "sigma"], (best, covariance), 0)


def test_sigma_that_bounds_another_parameter(modelc):
    model = "data y[n]\nparam sigma > 0\nparam mu < sigma\ny[i] ~ normal(mu, sigma)"
    y = np.array([[-2, 3, 8.0], [9, 10, 11]])
    results = fit(modelc, model, y=y)
    tied = minimum(lambda p: -stats.norm.logpdf(y[1], p[0], p[0]).sum(), [5])
    assert_status(results, ["ok", "at_bound"])
    assert_allclose(stacked(results, ["mu", "sigma"]), [[3, y[0].std()], [*tied, *tied]], rtol=1e-5)


@pytest.mark.parametrize("method", ["lm", "powell"])
def test_bounds_that_follow_other_parameters(modelc, method):
    model = """
        data y[4]
        param a
        param b > a
        param c in (a, b)
        param d < 2 * a
        y[k] ~ normal([a, b, c, d][k], 1)
    """
    y = np.array([[1, 5, 2, 0], [1, 5, 7, 0], [1, 5, 0, 0], [1, 5, 2, 4.5]])
    results = fit(modelc, model, "--method", method, "--covariance", y=y)
    assert_status(results, ["ok"] + ["at_bound"] * 3)
    expected = [y[0], [1, 6, 6, 0], [0.5, 5, 0.5, 0], [2, 5, 2, 4]]
    assert_allclose(stacked(results, "abcd"), expected, atol=1e-4)
    assert_allclose(results["covariance"][0], np.eye(4), atol=1e-4)
    assert_allclose(stacked(results, "abc", "_se")[1], [1, np.sqrt(0.5), np.nan], rtol=1e-4)


def test_bound_that_is_met_through_another_parameter(modelc):
    model = "data y[2]\nparam a\nparam b in (a, 3)\ny[0] ~ normal(a, 1)\ny[1] ~ normal(b, 1)"
    results = fit(modelc, model, y=[[1, 2], [5, 6.0]])
    assert results["status"][0] == "ok"
    assert results["status"][1] != "ok"
    assert_allclose(stacked(results, "ab"), [[1, 2], [3, 3]], atol=1e-4)


def test_fixed_parameters_for_each_problem(modelc):
    model = LINE.replace("param b", "param b < 5") + "output top = a + 3 * b"
    slopes = np.array([2, 1.5, 6, np.nan])
    y = np.r_[LINES, LINES]
    results = fit(modelc, model, "--fix", saved("b", slopes), x=X, y=y)
    assert_status(results, ["ok", "ok", "bad_data", "bad_data"])
    for problem, slope in enumerate(slopes[:2]):
        best, covariance, _ = regression(DESIGN[:, :1], y[problem] - slope * X)
        assert_fit(results, "a", (best, covariance), problem)
        assert_fit(results, ["top"], (best + 3 * slope, covariance), problem)
    assert_array_equal(results["b"][:2], slopes[:2])
    assert np.isnan(results["b_se"]).all()
    assert_allclose(results["aic"][:2], 4 - 2 * results["loglik"][:2])


def test_everything_but_sigma_fixed(modelc):
    results = fit(modelc, LINE, "--fix", "a=1", "--fix", "b=2", x=X, y=LINES)
    assert_status(results)
    assert_allclose(results["sigma"], np.sqrt(np.mean((LINES - 1 - 2 * X) ** 2, axis=1)))


def test_blank_readings_share_the_sigma(modelc):
    model = "data blank[m]\n" + LINE + "blank[i] ~ normal(0, sigma)"
    blank = 0.3 * noise(6, seed=2)
    results = fit(modelc, model, x=X, y=LINES, blank=blank)
    reference = regression(np.r_[DESIGN, np.zeros((6, 2))], np.r_[LINES[0], blank])
    assert_fit(results, "ab", reference, 0)
    assert_allclose(results["sigma"][0], reference[2])


def test_priors_centred_on_a_saddle(modelc):
    model = "data y\nparam a ~ normal(0, 1)\nparam b ~ normal(0, 1)\ny ~ normal(a * b, 1)"
    results = fit(modelc, model, y=[5.0, 10])
    assert_allclose(results["a"] * results["b"], [4, 9], rtol=1e-5)


def test_starts_choose_among_optima(modelc):
    model = """
        data guess
        param a start guess
        param b start -a
        param c in (-9, -1) start 50
        minimize (a^2 - 4)^2 + (b^2 - 9)^2 + (c^2 - 25)^2
    """
    starts = saved("a", [np.nan, np.nan, -1, 1])
    results = fit(modelc, model, "--start", starts, guess=[3, -3, 3, np.nan])
    assert_status(results)
    assert_allclose(stacked(results, "ab"), np.outer([1, -1, -1, 1], [2, -3]))
    assert_allclose(results["c"], -5)
