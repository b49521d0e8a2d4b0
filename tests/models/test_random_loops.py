"""Random nests of sums, scans, recurrences and gathers, each written in the language and in Python.

MODELC_TEST_SEED picks other ones.
"""

import itertools
import math
import random

import numpy as np
import pytest
from model_support import SEED, assert_status, fit, jacobian, noise
from numpy.testing import assert_allclose

N = 19  # Too long to be unrolled.
HEADER = f"""
    data x[{N}]
    data w[{N}]
    data g[{N}] : int
    param z[{N}]
    param a
    x[i] ~ normal(z[i], 1)
    0.5 ~ normal(a, 1)
    fn leak(s, v) = a * s + v
"""


def recurrence(length, element):
    values = []
    for t in range(length):
        values.append(element(t) + (0.5 * math.sin(values[t // 2]) if t else 0))
    return values


class Writer:
    """Each method gives the two texts of one number."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.names = (f"k{number}" for number in itertools.count())
        self.lines = []

    def subscript(self, indices, length):
        if not indices:
            return (str(self.random.randrange(length)),) * 2
        i, j = self.random.choice(indices), self.random.choice(indices)
        forms = [(i, i), (i, i), (f"g[{i}]",) * 2, (f"{i} + 2 * {j}",) * 2]
        ours, python = self.random.choice(forms)
        return f"mod({ours}, {length})", f"({python}) % {length}"

    def leaf(self, indices):
        name = self.random.choice("zzxw")
        return tuple(f"{name}[{at}]" for at in self.subscript(indices, N))

    def array(self, indices, depth):
        """A function of the outer indices makes it, so that it can be a `let`."""
        name, index, length = next(self.names), next(self.names), self.random.choice([3, N])
        outer = [i for i in indices if self.random.random() < 0.4]
        ours, python = self.number([*outer, index], depth - 1)
        at = self.subscript(indices, length)
        if self.random.random() < 0.5:
            body = f"let v = scan(leak, 0, {index} in {length}: {ours})"
            python = f"accumulate([{python} for {index} in range({length})])"
        else:
            earlier = f"(if {index} > 0 then sin(v[floor({index} / 2)]) / 2 else 0)"
            body = f"let v[{index} in {length}] = {ours} + {earlier}"
            python = f"recurrence({length}, lambda {index}: {python})"
        self.lines.append(f"fn {name}({', '.join(outer)}) {{\n{body}\nreturn v\n}}")
        return f"{name}({', '.join(outer)})[{at[0]}]", f"{python}[{at[1]}]"

    def number(self, indices, depth):
        kind = self.random.choice(["sum", "array", "array", "reduce"]) if depth else "leaf"
        if kind == "leaf":
            inner = self.leaf(indices)
        elif kind == "array":
            inner = self.array(indices, depth)
        else:
            index, length = next(self.names), self.random.choice([3, N, N])
            if indices and self.random.random() < 0.3:
                length = f"{self.random.choice(indices)} + 1"
            ours, python = self.number([*indices, index], depth - 1)
            ours, python = (
                f"{index} in {length}: {ours}",
                f"[{python} for {index} in range({length})]",
            )
            inner = (f"sum({ours}) / 5", f"sum({python}) / 5")
            if kind == "reduce":
                inner = (f"reduce(leak, 0, {ours})", f"accumulate({python})[-1]")
        form = self.random.choice(["erf({}) * {}", "tanh({} + a) + {}", "{} * erf({})"])
        return tuple(form.format(*pair) for pair in zip(inner, self.leaf(indices), strict=True))


def in_python(text, data):
    code = compile(text, "model", "eval")

    def value(p):
        def accumulate(values):
            return list(itertools.accumulate(values, lambda s, v: p[-1] * s + v))

        names = {"z": p[:-1].tolist(), "a": float(p[-1]), "erf": math.erf, "tanh": math.tanh}
        return eval(code, data | names | {"accumulate": accumulate, "recurrence": recurrence})

    return value


@pytest.mark.thinned
@pytest.mark.parametrize("method", ["lm", "lbfgs"])
def test_random_nests_have_the_right_values_and_gradients(modelc, method):
    writer = Writer(f"{SEED} {method}")
    nests = [writer.number(["i"], 2) for _ in range(3)]
    terms = [f"w[i] ~ normal({ours} + 0 * z[i], 4)" for ours, _ in nests]
    data = {"x": noise(N), "w": noise(N, seed=1), "g": np.arange(N) * 7 % 5}
    model = "\n".join([HEADER.replace("\n    ", "\n"), *writer.lines, *terms])
    options = "--method", method, "--only", "z,a,loglik"
    results = fit(modelc, model, *options, **(data | {"x": data["x"][None]}))
    assert_status(results)
    lists = {name: values.tolist() for name, values in data.items()}
    means = in_python(f"[[{', '.join(python for _, python in nests)}] for i in range({N})]", lists)

    def cost(p):
        residuals = (data["w"][:, None] - means(p)) / 4
        return (np.sum(residuals**2) + np.sum((p - np.r_[data["x"], 0.5]) ** 2)) / 2

    found = np.r_[results["z"][0], results["a"]]
    constant = (4 * N + 1) * np.log(2 * np.pi) / 2 + 3 * N * np.log(4)
    assert_allclose(results["loglik"], -cost(found) - constant, rtol=1e-10)
    assert_allclose(jacobian(cost, found), 0, atol=1e-4)
