"""`modelc explain`. Only the test of its choices of method needs a device."""

import json
import math
import re
import shutil
import subprocess

import numpy as np
import pytest
from cli_support import assert_mentions

NO_DEVICE = {"OCL_ICD_VENDORS": "/nonexistent", "OCL_ICD_FILENAMES": ""}
LINE = "data x[n]\ndata y[n]\n"
AWKWARD = r"""# 100% "odd" \input{x} & $y_1$ <b> ^ ~ ≤ é
data y_1[n]  # \end{document}
param μ
param node > 0
y_1[i] ~ normal(μ / 2, node) where y_1[i] >= 1e-5
"""


def explain(modelc, model, *arguments):
    path = modelc.write("m.model", model) if "\n" in str(model) else model
    return modelc.run("explain", path, *arguments, env=NO_DEVICE).stdout


def section(text, title):
    return re.search(rf"\n{title}\n((?: .*\n)*)", text)[1]


def prose(text, title):
    return " ".join(section(text, title).split())


def calculate(formula, **values):
    return eval(formula.replace("^", "**"), {**vars(math), **values})


def test_words_and_formulas(modelc, examples):
    text = explain(modelc, examples / "schools.model")
    assert "y is J numbers, observed." in prose(text, "Data")
    assert_mentions(
        prose(text, "Parameters and priors"),
        "tau is a number above 0. Its prior is the cauchy distribution with location = 0 and",
        "tau ~ cauchy(0, 5)",
    )
    assert "y[j] ~ normal(theta[j], sigma[j]) for each j" in prose(text, "Likelihood")
    assert "J = 8" in prose(text, "Methods")
    assert "J = " not in explain(modelc, examples / "schools.model", "sigma=1,2,3")


def random_expression(rng, depth):
    if not depth:
        return rng.choice(["a", "b", "2"])
    left, right = (random_expression(rng, rng.integers(depth)) for _ in range(2))
    form = rng.choice(["{} + {}", "{} - {}", "{} * {}", "{} / exp({})", "-{}", "{}^2", "2^sin({})"])
    return f"({form.format(left, right)})"


def test_formulas_keep_the_parentheses_that_matter(modelc):
    rng = np.random.default_rng(3)
    written = [random_expression(rng, 4) for _ in range(200)] + ["a / (b * 2)", "(a^b)^2"]
    outputs = "".join(f"output v{k} = {text}\n" for k, text in enumerate(written))
    shown = section(explain(modelc, "data a\ndata b\n" + outputs), "Outputs").splitlines()
    for text, line in zip(written, shown, strict=True):
        found = calculate(line.split(" = ")[1], a=0.7, b=1.3)
        assert found == pytest.approx(calculate(text, a=0.7, b=1.3)), text


def test_each_jacobian_is_the_slope_of_its_transform(modelc):
    model = """data top
        param a > 2
        param b < top
        param c in (-1, 4)
        param d in (a, top + 9)
        param e ~ uniform(1, top)
        param f < top ~ exponential(1)
        0 ~ normal(a + b + c + d + e + f, 1)
    """
    limits = {"a": (2, None), "b": (None, 6), "c": (-1, 4), "d": (3, 15), "e": (1, 6), "f": (0, 6)}
    lines = re.findall(r"(\w) = (.*?) +log Jacobian: (.*)", explain(modelc, model))
    assert [line[0] for line in lines] == list(limits)
    for name, value, jacobian in lines:
        at = [calculate(value, u=u, top=6, a=3) for u in (0.3 - 1e-6, 0.3 + 1e-6, -40, 40)]
        slope = abs(at[1] - at[0]) / 2e-6
        assert calculate(jacobian, u=0.3, top=6, a=3) == pytest.approx(math.log(slope), abs=1e-6)
        for limit, reached in zip(limits[name], sorted(at[2:]), strict=True):
            assert abs(reached) > 1e9 if limit is None else reached == pytest.approx(limit)


def test_stages_follow_the_data(modelc):
    model = LINE + "param a\nparam b\ny[i] ~ normal(exp(a) * log(x[i]) + b * mean(y), 1)"
    np.save("y.npy", np.ones((5, 3)))
    assert prose(explain(modelc, model, "x=1,2,3", "y=y.npy"), "What is computed when") == (
        "Once a run, for each element: log(x[i]) "
        "Once a problem: mean(y) "
        "Each time the parameters change: exp(a) b * mean(y) "
        "Each time the parameters change, for each element: exp(a) * log(x[i]) + b * mean(y)"
    )
    fixed = explain(modelc, model, "x=1,2,3", "y=y.npy", "--fix", "b=2")
    assert "Once a problem: b * mean(y)" in prose(fixed, "What is computed when")


def test_the_methods_are_those_of_a_run(modelc, examples):
    coin = (examples / "coin.model", "flips=20", "heads=14")
    methods = prose(explain(modelc, *coin), "Methods")
    run = modelc.run("sample", *coin, "--seed", 1).stderr
    method, reason, block = re.search(r"--method (\S+).*\n.* because (.*)\n +(.*)", run).groups()
    assert_mentions(methods, f"`modelc sample` uses `{method}`", reason, block)
    for size, method in [(3, "lm"), (300, "lbfgs")]:
        text = explain(modelc, examples / "rosenbrock.model", f"dims={size}")
        assert f"`modelc fit` uses `{method}` on {size} free" in prose(text, "Methods")
    assert "uses `powell`" in explain(modelc, "param a\nminimize abs(a - 1)\n")
    assert "cannot fit" in prose(explain(modelc, examples / "tanks.model"), "Methods")


@pytest.mark.parametrize(
    ("model", "found"),
    [
        ("param a\ny[i] ~ normal(a, 1)", "x is an input whose values are never used"),
        ("param a in (0, 1)\ny[i] ~ normal(x[i], 1)", "a is a parameter that is never used"),
        ("param a\nlet b = 2 * a\ny[i] ~ normal(a * x[i], 1)", "b is defined but never used"),
        ("param a\nparam b start a\ny[i] ~ normal(b * x[i], 1)", "a does not reach the likelihood"),
        ("param a > 0\ny[i] ~ normal(x[i], 1)", "improper: a has no prior"),
        ("param a\nparam b\nparam c\ny[i] ~ normal(a + b * x[i] + c, 1)", "a and c have no priors"),
        ("param a > 0\nparam b > 0\ny[i] ~ normal(a / b * x[i], 1)", "product or ratio"),
        (
            "data g[n] : level(groups)\nparam a\nparam b[groups]\n"
            "y[i] ~ normal(a + b[g[i]] + x[i], 1)",
            "only their sum matters",
        ),
        (
            "param k : int in (0, 3)\nparam s[9] in (0, 1)\nparam a\nparam b > 0\n"
            "y[i] ~ normal(a + k * x[i] + b, sum(s))",
            "a and b have no priors",
        ),
        # These are sound.
        ("param a\nparam b\njacobian += -b^2\ny[i] ~ normal(a + b + x[i], 1)", None),
        ("param a\nparam c ~ normal(0, 1)\ny[i] ~ normal(a + x[i] + c, 1)", None),
        ("param a > 0\nparam c > 0\ny[i] ~ normal(a + x[i] + c, 1)", None),
        ("param a > 1\nparam b > 1\ny[i] ~ normal(a * b * x[i], 1)", None),
        ("param a\nparam b\ny[i] ~ normal(a + b, 1)\nx[i] ~ normal(a, 1)", None),
        ("param a\nfn f(v) = a * v\ny[i] ~ normal(f(x[i]), 1)", None),
        ("param b\nparam a\nb ~ normal(a, 1)\ny[i] ~ normal(b * x[i], 1)", None),
        ("param a\nparam e ~ normal(0, 1)\ny[i] ~ normal(a * x[i], 1)\noutput next = a + e", None),
    ],
)
def test_mistakes(modelc, model, found):
    assert (found or "None found") in prose(explain(modelc, LINE + model), "Likely mistakes")


def test_a_flat_scale_needs_two_degrees_of_freedom(modelc):
    model = "data y[n]\nparam mu\nparam sigma > 0\ny[i] ~ normal(mu, sigma)"
    assert "improper: sigma" in prose(explain(modelc, model, "y=1,2"), "Likely mistakes")
    assert "None found" in explain(modelc, model, "y=1,2,4")
    assert "None found" in explain(modelc, model + "\njacobian += -log(sigma)", "y=1,2")


@pytest.mark.plain
def test_no_alarms_on_the_examples_and_the_standard_models(modelc, examples):
    standard = re.findall(r"^  (\w+/\w+)", modelc.run("list").stdout.split("\n\n")[0], re.MULTILINE)
    assert len(standard) > 30
    posteriors = (examples.parent / "tests" / "posteriors").glob("*.model")
    parts = examples.parent / "tests" / "fuzz" / "parts.model"
    for model in [parts, *examples.glob("*.model"), *posteriors, *standard]:
        assert prose(explain(modelc, model), "Likely mistakes").startswith("None found"), model
        assert graph(modelc, model)[0]


def test_latex_keeps_text_as_text(modelc):
    latex = explain(modelc, AWKWARD, "--format", "latex")
    assert_mentions(latex, r"100\% ", r"\textbackslash{}input\{x\} \& \$y\_1\$", r"\textit{y\_1}")
    assert_mentions(latex, r"\frac{\textit{\ensuremath{\mu}}}{2}", r"\ge (1 \times 10^{-5})")
    assert (latex.count(r"\end{document}"), latex.count(r"\input")) == (1, 0)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_builds(modelc):
    for model in (AWKWARD, "dmri/kurtosis", "dce/tofts"):
        modelc.write("m.tex", explain(modelc, model, "--format", "latex"))
        command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "-draftmode", "m.tex"]
        done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, check=False)
        assert done.returncode == 0, done.stdout[-1000:]


def graph(modelc, model, *arguments):
    """The nodes, edges and plates, as Graphviz reads them."""
    source = explain(modelc, model, *arguments, "--format", "dot")
    done = subprocess.run(
        ["dot", "-Tjson0"], input=source.encode(), capture_output=True, check=True
    )
    assert not done.stderr
    parsed = json.loads(done.stdout)
    things = parsed["objects"]
    names = [thing["name"] for thing in things]
    return (
        {thing["name"]: thing for thing in things if "shape" in thing},
        {(names[edge["tail"]], names[edge["head"]]) for edge in parsed.get("edges", [])},
        {t["label"]: {names[k] for k in t["nodes"]} for t in things if "nodes" in t},
    )


def test_the_graph(modelc, examples):
    nodes, edges, plates = graph(modelc, examples / "schools.model")
    assert edges == {(a, "theta") for a in ("mu", "tau", "z")} | {("theta", "y"), ("sigma", "y")}
    assert plates == {"J": {"z", "theta", "sigma", "y"}}
    assert [name for name, node in nodes.items() if node.get("style") == "filled"] == ["y"]
    assert graph(modelc, AWKWARD)[1] >= {("μ", "y_1"), ("node", "y_1")}
    assert ("sigma", "y") in graph(modelc, "dmri/ball_stick", "--noise", "rician")[1]


@pytest.mark.parametrize("ending", ["\r\n", "\r"])
def test_remarks_and_quotations_keep_to_their_lines(modelc, ending):
    lines = ["# Levels.", "data y[n]", "param a  # The mean.", "y[i] ~ normal(a, 1)"]
    model = modelc.write("m.model", ending.join(lines))
    text = explain(modelc, model)
    assert prose(text, "Data") == "y is n numbers, observed."
    assert prose(text, "Parameters and priors").endswith("The mean.")
    assert "/* line 3: param a */" in modelc.run("emit", model, "n=3").stdout


def test_errors(modelc):
    model = modelc.write("m.model", LINE + "param a\ny[i] ~ normal(a * x[i], 1)")
    assert "has 2 values" in modelc.refusal("explain", model, "x=1,2,3", "y=1,2")
    assert "latex" in modelc.refusal("explain", model, "--format", "pdf", status=2)
