"""Listing the standard models, choosing their noise, and what they refuse."""

import numpy as np
import pytest
from model_support import (
    IS_LONG,
    LONG,
    assert_drawn_from,
    assert_status,
    fit,
    minimum,
    run,
    sample,
    saved,
    simulate,
)
from numpy.testing import assert_allclose
from scipy import special, stats
from standard_cases import CASES, TE, TWO, shells
from standard_signals import dispersed, restricted


def test_list_shows_every_model_with_a_case(modelc):
    sections = dict(part.split(":\n", 1) for part in modelc.run("list").stdout.split("\n\n"))
    names = {line.split()[0] for line in sections["Models"].splitlines()}
    assert {name for name in names if name.split("/")[0] not in ("fmri", "spatial")} == set(CASES)
    assert "rician " in sections["Noise, for --noise"]
    assert "gamma(x > 0 | shape > 0, rate > 0)" in sections["Distributions"]
    assert "poisson_divisor" not in sections["Functions, beside the language's own"]


def test_list_prints_a_model_that_can_be_saved(modelc):
    text = modelc.run("list", "dmri/noddi").stdout
    assert "#   data b[n]  # b-values, in s/mm²." in text
    assert "# Parameters, for --fix and --start: s0 ndi odi free_water axis.theta" in text
    for name in CASES:
        modelc.write("mine.model", modelc.run("list", name).stdout)
        modelc.run("check", "mine.model", "--noise", "rician")


def test_list_finds_definitions_and_words(modelc):
    assert modelc.run("list", "log1p_exp").stdout.endswith("  derivative(x) = inv_logit(x)\n}\n")
    assert "dce/tofts" in modelc.run("list", "contrast").stdout
    assert "nothing standard matches `zebra`" in modelc.refusal("list", "zebra")


def test_noise_that_cannot_be_had(modelc, examples):
    assert "offset_normal, poisson" in modelc.refusal("check", "dmri/tensor", "--noise", "rice")
    message = modelc.refusal("check", examples / "kinetics.model", "--noise", "rician")
    assert "has no choice of noise" in message


LOG_DENSITIES = {
    "rician": lambda y, signal, sigma: stats.rice.logpdf(y, signal / sigma, scale=sigma),
    "offset_normal": lambda y, signal, sigma: stats.norm.logpdf(y, np.hypot(signal, sigma), sigma),
    "student": lambda y, signal, sigma: stats.t.logpdf(y, 4, signal, sigma),
    "poisson": lambda y, signal, _: special.xlogy(y, signal) - signal - special.gammaln(y + 1),
}


@pytest.mark.thinned
@pytest.mark.parametrize(
    ("noise", "is_known"),
    [("rician", False), ("offset_normal", True), ("poisson", False)]
    + [pytest.param(*case, marks=LONG) for case in [("rician", True), ("student", False)]],
)
def test_noises_match_scipy(modelc, noise, is_known):
    sigmas, generator = np.array([30.0, 50.0]), np.random.default_rng(0)
    parts = generator.standard_normal((2, 2, len(TE))) * sigmas[:, None]
    y = np.hypot(900 * np.exp(-TE * 15) + parts[0], parts[1])
    options = ["--fix", saved("sigma", sigmas)] if is_known else []
    results = fit(modelc, "use relaxometry/t2", "--noise", noise, *options, y=y, TE=TE)
    assert_status(results)
    for k, sigma in enumerate(sigmas):

        def cost(p, k=k, sigma=sigma):
            return -LOG_DENSITIES[noise](y[k], p[0] * np.exp(-TE * p[1]), [*p, sigma][2]).sum()

        best = minimum(cost, [900, 15] if is_known or noise == "poisson" else [900, 15, sigma])
        assert_allclose([results["s0"][k], results["r2"][k]], best[:2], rtol=1e-5)
        assert_allclose(results["loglik"][k], -cost(best), rtol=1e-9)


def test_simulation_takes_its_size_from_the_protocol_and_its_noise_from_the_option(modelc):
    options = ["--noise", "rician", "--problems", 2000]
    options += ["--fix", "s0=100", "--fix", "r2=15", "--fix", "sigma=20"]
    y = simulate(modelc, "use relaxometry/t2", *options, TE=TE)["y"]
    for echo in (0, 10, 31):
        assert_drawn_from(y[:, echo], stats.rice(5 * np.exp(-15 * TE[echo]), scale=20))


@pytest.mark.parametrize(
    ("name", "wrong", "factor", "words"),
    [
        ("dmri/noddi", "b", 1e6, "look like s/m²"),
        ("dmri/ivim", "b", 1e-3, "look like ms/µm²"),
        ("dmri/ball_stick", "g", 0.9, "length 1"),
        ("dmri/verdict", "Delta", 1e3, "must be in s, and these look like ms"),
        ("dmri/activeax", "delta", 1e-3, "delta must be in s"),
        ("relaxometry/t2", "TE", 1e3, "must be in s, and these look like ms"),
        ("relaxometry/t1_inversion", "TI", 1e3, "must be in s, and these look like ms"),
        ("relaxometry/t1_vfa", "flip", np.pi / 180, "look like radians"),
        ("relaxometry/t1_vfa", "TR", 1e3, "looks like ms"),
        ("relaxometry/t1_vfa", "b1", 100, "not a percentage"),
        ("dce/tofts", "t", 1 / 60, "look like minutes"),
        ("microscopy/lifetime", "t", 1e-9, "must be in ns"),
        ("curves/dose_response", "x", -1, "look like logarithms"),
    ],
)
def test_implausible_units_are_named(modelc, name, wrong, factor, words):
    inputs = CASES[name].inputs | {"y": CASES[name].draw(2, 0)[2]}
    inputs[wrong] = inputs[wrong] * factor
    assert words in modelc.refusal("fit", name, *(saved(*pair) for pair in inputs.items()))


def test_units_are_named_when_each_group_has_its_own(modelc):
    rows = [
        f"{roi},{te},{900 - 5 * te}"
        for roi in "ab"
        for te in range(10, 70 if roi == "a" else 60, 10)
    ]
    table = modelc.write("echoes.csv", "\n".join(["roi,TE,y", *rows]))
    done = modelc.run("fit", "relaxometry/t2", table, "--by", "roi", status=3)
    assert "TE must be in s, and these look like ms" in done.stderr


def test_dispersed_sticks_match_direct_integration(modelc):
    model = """
        use dmri/dispersion
        data b[n]
        data g[n, 3]
        data a1
        data a2
        output watson[i] = watson_sticks(b[i], g[i, 0], 0.002, a1, watson_terms(0.002 * max(b)))
        output bingham[i] = bingham_sticks(b[i], g[i, 1], g[i, 2], 0.002, a1, a2)
        output aligned = watson_alignment(a1)
        output spread = bingham_spread(a1, a2)
    """
    scheme = shells((1, 0), (20, 300), (20, 3000), (20, 15000))
    scheme["g"][:3] = np.eye(3)
    a1, a2 = np.array([[0, 0.01, 1, 4, 16, 63.7, 63.7], [0, 30, 1, 0, 60, 1, 63.7]])[..., None]
    results = run(modelc, "eval", model, (), scheme | {"a1": a1[:, 0], "a2": a2[:, 0]})
    frames = np.tile(np.eye(3), (len(a1), 1, 1))
    watson, aligned = dispersed(scheme["b"], scheme["g"], frames, a1, a1, 0.002)
    bingham, spread = dispersed(scheme["b"], scheme["g"], frames, a1, a2, 0.002)
    print(abs(results["watson"] - watson).max(), abs(results["bingham"] - bingham).max())
    assert_allclose(results["watson"], watson, atol=1e-5)
    assert_allclose(results["bingham"], bingham, atol=1e-5)
    assert_allclose(
        [results["aligned"], results["spread"]], [aligned[:, 0], spread[:, 1]], atol=3e-5
    )


def test_components(modelc):
    model = """
        use dmri/acquisition
        use dmri/pulses
        part free = Ball(b, 0.001)
        part still = Dot(b)
        part line = Stick(b, g, 0.002, 1, 1)
        part cigar = Zeppelin(b, g, 0.002, 1, 1)
        part general = Tensor(b, g, [0.001, 0.001, 0.001, 0, 0, 0])
        part axon = Cylinder(b, g, separation, duration, 0.002, 3, 1, 1)
        part cell = Sphere(b, separation, duration, 0.002, 3)
        output signals[i] = [free.signal[i], still.signal[i], line.signal[i], cigar.signal[i],
                             general.signal[i], axon.signal[i], cell.signal[i]]
        output long_pulses = [cylinder_diffusivity(1, 0.002, 3, 1),
                              sphere_diffusivity(1, 0.002, 3, 1)]
    """
    values = {
        "free.d": 0.001,
        "cigar.d_across": 5e-4,
        "general.d": "9e-4,8e-4,7e-4,1e-4,2e-4,-1e-4",
    }
    values |= {"axon.radius": 4, "cell.radius": 15}
    for name in ("line", "cigar", "axon"):
        values |= {f"{name}.axis.theta": 0.5, f"{name}.axis.phi": 2}
    options = [part for pair in values.items() for part in ("--fix", "{}={}".format(*pair))]
    b, g = TWO["b"], TWO["g"]
    results = run(modelc, "eval", model, ("Delta=0.03", "delta=0.01", *options), TWO | {"y": b})
    squares = (g @ [np.sin(0.5) * np.cos(2), np.sin(0.5) * np.sin(2), np.cos(0.5)]) ** 2
    tensor = np.array([[9, 1, 2], [1, 8, -1], [2, -1, 7]]) * 1e-4
    across = [0, 5e-4, restricted(4, 0.002, 0.03, 0.01, 2)]
    line, cigar, axon = (0.002 * squares + d * (1 - squares) for d in across)
    general, cell = np.sum(g @ tensor * g, axis=1), restricted(15, 0.002, 0.03, 0.01, 3)
    expected = np.exp([-b * d for d in (0.001, 0, line, cigar, general, axon, cell)])
    assert_allclose(np.squeeze(results["signals"]).T, expected, atol=2e-5)
    # Neuman's limits, in which the attenuation is a multiple of the radius to the fourth.
    limits = np.array([7 / 48, 16 / 175]) * 1e-12 / 0.002 / (3 - 1 / 3)
    assert_allclose(np.squeeze(results["long_pulses"]), limits, rtol=1e-3)


@pytest.mark.parametrize("name", CASES if IS_LONG else ["relaxometry/t1_inversion"])
def test_missing_values_do_not_mislead_the_start(modelc, name):
    case = CASES[name]
    truth, y, _ = case.draw(20, 0)
    y.reshape(20, -1)[np.arange(20), np.arange(20) * 7 % y[0].size] = np.nan
    results = fit(modelc, f"use {name}", y=y, **case.inputs)
    for quantity, (low, high) in case.ranges.items():
        found = results[quantity] if quantity in results else results["c"][:, int(quantity[1])]
        assert_allclose(found, getattr(truth, quantity)[:, 0], atol=2e-3 * (high - low))


@LONG
def test_kurtosis_matches_dipy(modelc, shared_data):
    pytest.importorskip("cvxpy")
    dki = pytest.importorskip("dipy.reconst.dki")
    from dipy.core.gradients import gradient_table
    from dipy.io.image import load_nifti_data

    stem = shared_data / "dmri/ntu_dsi"
    b, g = np.loadtxt(f"{stem}.bval"), np.loadtxt(f"{stem}.bvec").T
    y = load_nifti_data(f"{stem}.nii.gz")[load_nifti_data(f"{stem}_mask.nii.gz") > 0][::20]
    y, g, b = y[:, b < 2500].astype(float), g[b < 2500], b[b < 2500]
    results = fit(modelc, "use dmri/kurtosis", y=y, b=b, g=g)
    theirs = dki.DiffusionKurtosisModel(gradient_table(b, bvecs=g), fit_method="NLS").fit(y)
    unclipped = {"min_kurtosis": -1e3, "max_kurtosis": 1e3}
    expected = {name: getattr(theirs, name)(**unclipped) for name in ("mk", "ak", "rk")}
    expected |= {name: getattr(theirs, name) for name in ("fa", "md", "ad", "rd")}
    for name, values in expected.items():
        errors = np.nan_to_num(abs(values / results[name] - 1), nan=1)
        print(name, np.quantile(errors, [0.5, 0.9]))
        assert np.quantile(errors, 0.9) < 2e-3, name


@LONG
def test_relevance_prior_shrinks_only_a_stick_that_is_absent(modelc):
    b, g = TWO["b"], TWO["g"]
    second = np.array([[0.0], [0.25]])
    along = np.exp(-b * 0.0015 * (g @ [[0.6, 0], [0, 1], [0.8, 0]]).T ** 2)
    y = 1000 * (0.5 * along[0] + second * along[1] + (0.5 - second) * np.exp(-b * 0.0015))
    y += np.random.default_rng(0).normal(0, 30, y.shape)
    flat, sparse = (
        sample(modelc, "use dmri/ball_2sticks", f"relevance={relevance}", y=y, **TWO)
        for relevance in (0, 0.9)
    )
    print(flat["status"], sparse["status"], flat["fraction2_q50"], sparse["fraction2_q50"])
    assert sparse["fraction2_q50"][0] < flat["fraction2_q50"][0] / 5
    assert_allclose([flat["fraction2_mean"][1], sparse["fraction2_mean"][1]], 0.25, atol=0.04)
