"""Models that are too large are refused with a message, and large ones that are allowed work."""

import numpy as np
import pytest
from model_support import fit, refusal
from numpy.testing import assert_allclose


def chain(first, step, count):
    return "\n".join([first, *(step.format(k=k + 1, j=k) for k in range(count))]) + "\n"


def nested_sums(depth):
    return "".join(f"sum(i{k} in 20: " for k in range(depth)) + "a" + ")" * depth


def doubled_parts(body, depth):
    step = "component C{k}() {{\npart p = C{j}()\npart q = C{j}()\n}}"
    return chain(f"component C0() {{\n{body}\n}}", step, depth) + f"part all = C{depth}()"


TOO_LARGE = {
    "parentheses": ("minimize " + "(" * 100000 + "a" + ")" * 100000, "too deeply nested"),
    "signs": ("minimize " + "-" * 100000 + "a", "too deeply nested"),
    "terms": ("minimize a" + " + a" * 100000, "too long"),
    "subscripts": ("minimize a" + "[0]" * 100000, "subscript"),
    "blocks": ("fn f(x) {\n" * 5000 + "}\n" * 5000, "too deeply nested"),
    "names": (chain("let v0 = a", "let v{k} = sin(v{j})", 100000), "too large"),
    "aliases": (
        chain("data v0 = 1", "let v{k} = v{j}", 100000) + "v100000 ~ normal(a, 0)",
        "outside what `normal` allows",
    ),
    "calls": (chain("fn f0(x) = x", "fn f{k}(x) = f{j}(x)", 20000) + "minimize f20000(a)", "large"),
    "inlining": (
        chain("fn f0(x) = sin(x)", "fn f{k}(x) = f{j}(x) + f{j}(2 * x + {k})", 60)
        + "minimize f60(a)",
        "too large",
    ),
    "tuples": (chain("let t0 = (a, a)", "let t{k} = (t{j}, t{j})", 60), "a tuple 1000 parts"),
    "axes": (chain("let t0 = [a, a]", "let t{k} = [t{j}, t{j}]", 60), "at most 8 axes"),
    "stencil": (
        chain(
            "let s0[i in 99] = a * i", "let s{k}[i in 99] = s{j}[i] + s{j}[mod(i * {k}, 99)]", 60
        ),
        "too large",
    ),
    "loops": (f"minimize {nested_sums(40)}", "indices can be nested"),
    "elements": ("param b[100000, 100000]", "elements"),
    "range": ("minimize sum(i in 1000000000000: a)", "elements"),
    "parameters": (
        "param b[1000000000]\nminimize sum(b) + a",
        "at most 5000 free parameters to fit",
    ),
    "results": ("minimize a^2\noutput b[i in 1000000000] = a * i", "over 1 GB"),
    "coefficients": ("let c[k in 1000000000] = k\nminimize polynomial(a, c)", "too large"),
    "parts": (doubled_parts("let v = [" + "1, " * 20000 + "1]", 30), "statements and terms"),
    "declarations": (doubled_parts("param b", 14), "declare at most 10000 parameters"),
    "text": ("# " + "x" * 5000000, "at most 4 MB"),
}


@pytest.mark.parametrize("name", TOO_LARGE)
def test_refused(modelc, name):
    text, complaint = TOO_LARGE[name]
    message = refusal(modelc, "param a\n" + text)
    assert complaint in message
    assert len(message) < 600


def test_shared_parts_are_not_written_out(modelc):
    model = "data y\nparam a\n" + chain("let v0 = a", "let v{k} = (v{j} + sin(v{j})) / 2", 100)
    value = 1.0
    for _ in range(100):
        value = (value + np.sin(value)) / 2
    results = fit(modelc, model + "y ~ normal(v100, 1e-6)", "--start", "a=0.5", y=[value] * 2)
    assert_allclose(results["a"], 1, rtol=1e-6)


def test_long_array_literal(modelc):
    values = np.sqrt(np.arange(3000))
    model = f"let v = {values.tolist()}\nparam a\nv[i] ~ normal(a, 1)"
    assert_allclose(fit(modelc, model)["a"], values.mean())
