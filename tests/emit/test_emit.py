"""modelc emit: files that a host runs from their facts alone."""

import io
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from cli_support import assert_mentions, column, save
from model_support import IS_LONG
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

TARGETS = ["portable", "cpu", "gpu"] + ["nvidia"] * (os.environ.get("MODELC_DEVICE") == "gpu")

# Its posterior is normal: mean sum(y) / (n + 1), variance 1 / (n + 1).
CENTRE = "data y[n]\nparam mu ~ normal(0, 1)\ny[i] ~ normal(mu, 1)\n"
SLOPE = (
    "data x[n]\ndata y[n]\nparam a\nparam b\nparam sigma > 0\ny[i] ~ normal(a + b * x[i], sigma)\n"
)


def compile_c(source, program):
    subprocess.run(["cc", "-std=c11", source, "-lOpenCL", "-o", program], check=True)
    return program


@pytest.fixture(scope="session")
def host(tmp_path_factory):
    return compile_c(Path(__file__).with_name("host.c"), tmp_path_factory.mktemp("host") / "host")


def emit(modelc, *arguments):
    source = modelc.run("emit", *arguments, "--facts", "facts.json").stdout
    return source, json.loads(Path("facts.json").read_text(encoding="utf-8"))


def execute(host, source, facts, steps, checked):
    """With `checked`, under Oclgrind, which reports in its log and not by its exit status."""
    Path("program.cl").write_text(source, encoding="utf-8")
    checker = ["oclgrind", "--data-races", "--uniform-writes", "--log", "oclgrind.log"] * checked
    command = [*checker, host, "program.cl", facts["build_options"], *steps]
    environment = {**os.environ, "MODELC_DEVICE": "any"} if checked else None
    done = subprocess.run(
        command, capture_output=True, text=True, check=False, env=environment, timeout=600
    )
    assert done.returncode == 0, done.stderr
    if checked:
        assert Path("oclgrind.log").read_text(encoding="utf-8")[:3000] == ""


def argument_step(argument, count, given):
    kind, name = argument["kind"], argument["name"]
    path = f"{argument['identifier']}{given[name] if kind == 'value' else ''}.bin"
    size = argument["bytes"] + count * argument["bytes_per_problem"]
    if kind in ("result", "work"):
        Path(path).write_bytes(b"\xff" * size)
    else:
        np.array(argument["values"] if kind == "table" else given[name], argument["type"]).tofile(
            path
        )
    assert Path(path).stat().st_size == size
    return ["value" if kind == "value" else "buffer", path]


def run_kernels(host, source, facts, count, ranges=1, checked=False, **given):
    given = {"count": count, "seed": 1, "first_problem": 0, **given}
    steps = []
    for kernel in facts["kernels"]:
        local = kernel["local_size"]
        size = -(-count * kernel["items_per_problem"] // local) * local
        size = min(size, kernel["largest_global_size"] or size)
        ends = np.linspace(
            0, kernel["iterations"] or 0, ranges + 1 if kernel["iterations"] else 2, dtype=int
        )
        for first, end in zip(ends, ends[1:], strict=False):
            values = {**given, "first_iteration": first, "end_iteration": end}
            steps += ["kernel", kernel["name"]]
            for argument in facts["arguments"]:
                steps += argument_step(argument, count, values)
            steps += ["launch", f"{size},{local}"]
    execute(host, source, facts, steps, checked)
    return {
        argument["name"]: np.fromfile(f"{argument['identifier']}.bin", argument["type"]).reshape(
            count, *argument["shape"]
        )
        for argument in facts["arguments"]
        if argument["kind"] == "result"
    }


def lines_with_noise(count, x):
    random = np.random.default_rng(0)
    return random.uniform(1, 2, (count, 1)) + 3 * x + random.normal(0, 0.5, (count, len(x)))


@pytest.mark.plain
def test_the_example_host_gets_the_answers_of_fit(modelc, examples):
    wanted = "--only", "x0,x0_se,y0,y0_se"
    modelc.run(
        "emit",
        examples / "spot.model",
        "rows=7",
        "cols=7",
        "--method",
        "lm",
        *wanted,
        "-o",
        "spot.cl",
    )
    pixels = " ".join(map(str, np.load(examples / "spots.npy").ravel()))
    program = compile_c(examples / "spot_host.c", modelc.folder / "spot_host")
    done = subprocess.run(
        [program, "spot.cl"], input=pixels, capture_output=True, text=True, check=True
    )
    found = np.genfromtxt(io.StringIO(done.stdout), delimiter=",", names=True)
    fitted = modelc.fit(examples / "spot.model", f"y={examples / 'spots.npy'}")
    for name in "x0", "x0_se", "y0", "y0_se":
        assert_allclose(found[name], column(fitted, name), atol=2e-4)
    assert (found["status"] == 1).all()


def test_two_models_share_a_program(modelc, host):
    """One has shared data in the file, vectors and double precision. Both link the same code."""
    modelc.write(
        "f.cl",
        "constant float FREE = 1;\nreal less(real a) { return a - FREE; }\n"
        "real same(real a) { return less(a) + 1; }\n",
    )
    linked = "extern fn same(a)\n"
    x = np.arange(9.0)
    line, line_facts = emit(
        modelc,
        modelc.write("line.model", linked + SLOPE.replace("b * x[i]", "b * same(x[i])")),
        f"x={save('x.npy', x)}",
        "--link",
        "f.cl",
        "--prefix",
        "line",
        "--target",
        "cpu",
        "--precision",
        "double",
    )
    centre, centre_facts = emit(
        modelc,
        modelc.write("centre.model", linked + CENTRE + "output copy = same(mu)"),
        "n=9",
        "--link",
        "f.cl",
        "--prefix",
        "centre_",
        "--method",
        "nelder-mead",
    )
    program = line + centre + "typedef int real, Problem; enum { P, R, FREE, TEAM };"
    y = lines_with_noise(70, x)
    assert [argument["name"] for argument in line_facts["arguments"][:3]] == ["count", "y", "a"]
    found = run_kernels(host, program, line_facts, 70, y=y)
    assert_allclose([found["b"], found["a"]], np.polyfit(x, y.T, 1), rtol=1e-6)
    found = run_kernels(host, program, centre_facts, 70, y=y)
    assert_allclose(found["copy"], y.sum(axis=1) / 10, rtol=1e-3)
    assert (found["status"] == 1).all()


def test_large_shared_data_and_inputs_of_a_given_type(modelc, host):
    x = np.linspace(0, 10, 5000)
    y = np.round(10 * lines_with_noise(3, x) + 100).astype(np.uint16)
    arguments = f"x={save('x.npy', x)}", f"y={save('y.npy', y)}", "--prefix", "big"
    source, facts = emit(modelc, modelc.write("m.model", SLOPE), *arguments)
    types = {argument["name"]: argument["type"] for argument in facts["arguments"]}
    assert (types["y"], types["shared_reals"]) == ("uint16", "float32")
    assert facts["kernels"][0]["items_per_problem"] > 1
    found = run_kernels(host, source, facts, 3, y=y)
    assert_allclose([found["b"], found["a"]], np.polyfit(x, y.T, 1), rtol=1e-4)

    # A host in C gets the same numbers from the file itself.
    modelc.write("big.cl", source)
    reader = """
        #define big_HOST_TABLES
        #include <stdio.h>
        #include "big.cl"
        int main(void) {
            fwrite(big_shared_reals_values, sizeof big_shared_reals_values, 1, stdout);
        }
    """
    program = compile_c(modelc.write("reader.c", reader), modelc.folder / "reader")
    assert (
        subprocess.run([program], capture_output=True, check=True).stdout
        == Path("shared_reals.bin").read_bytes()
    )


@pytest.mark.plain
def test_a_sampler_in_one_launch_or_several(modelc, host):
    source, facts = emit(
        modelc, modelc.write("m.model", CENTRE), "n=3", "--method", "metropolis", "--keep-draws"
    )
    y = np.tile([[1.0, 2, 5]], (3, 1))
    found = run_kernels(host, source, facts, 3, y=y)
    assert_allclose(found["mu_mean"], 2, atol=0.06)
    assert_allclose(found["mu_sd"], 0.5, atol=0.04)
    assert_allclose(found["mu_q05"], np.quantile(found["mu"], 0.05, axis=(1, 2)), atol=1e-3)
    assert (found["status"] == 1).all()
    later = run_kernels(host, source, facts, 2, ranges=3, y=y[1:], first_problem=1)
    assert_array_equal(later["mu"], found["mu"][1:])
    assert (found["mu"][0] != found["mu"][1]).any()
    assert (run_kernels(host, source, facts, 3, y=y, seed=2**40)["mu"] != found["mu"]).any()


FUNCTIONS = """
data t[n]
data y[n]
param rate > 0 ~ gamma(2, 3) start 7
param w[3] : simplex
param psi
wrap psi = mod(psi, pi)
y[i] ~ normal(w[0] * exp(-rate * t[i]) + w[1] * cos(2 * psi), 0.5)
"""
CALLER = """
kernel void try_out(global const double *y, global double *out)
{
    my_Problem problem;
    my_open_problem(&problem, y);
    double parameters[5], x[4], wrapped[4], gradient[4];
    for (int k = 0; k < 5; k++)
        parameters[k] = out[k];
    my_encode(&problem, parameters, x);
    my_wrap(&problem, x, wrapped);
    my_decode(&problem, x, parameters);
    *out++ = my_is_usable(&problem);
    *out++ = my_log_prior(&problem, x);
    *out++ = my_log_likelihood(&problem, x);
    *out++ = my_log_jacobian(&problem, x);
    *out++ = my_log_density_gradient(&problem, x, gradient);
    for (int k = 0; k < 5; k++)
        *out++ = parameters[k];
    for (int k = 0; k < 4; k++) {
        out[k] = x[k];
        out[4 + k] = wrapped[k];
        out[8 + k] = gradient[k];
    }
    parameters[0] = NAN;
    my_encode(&problem, parameters, x);
    out[12] = x[0];
}
"""


@pytest.mark.parametrize("target", TARGETS if IS_LONG else ["cpu"])
def test_the_functions_alone(modelc, host, target):
    t, y = np.array([0, 1, 2.5, 3, 4]), np.array([1, 0.4, np.nan, 0.3, 0])
    options = "--functions", "--prefix", "my", "--precision", "double", "--target", target
    source, facts = emit(
        modelc, modelc.write("m.model", FUNCTIONS), f"t={save('t.npy', t)}", *options
    )
    assert [(place["name"], place["first"]) for place in facts["parameters"]] == [
        ("rate", 0),
        ("w", 1),
        ("psi", 4),
    ]
    assert facts["coordinates"] == 4
    assert "void my_open_problem(my_Problem *problem, global const double *y_in)" in source

    def parts(x):
        rate, first, second = np.exp(x[0]), *special.expit(x[1:3])
        mean = first * np.exp(-rate * t) + (1 - first) * second * np.cos(2 * x[3])
        jacobian = rate * first * (1 - first) ** 2 * second * (1 - second)
        return (
            stats.gamma.logpdf(rate, 2, scale=1 / 3),
            np.nansum(stats.norm.logpdf(y, mean, 0.5)),
            np.log(jacobian),
        )

    y.tofile("y.bin")
    np.pad([1.5, 0.2, 0.3, 0.5, 4], (0, 18)).tofile("out.bin")
    steps = ["kernel", "try_out", "buffer", "y.bin", "buffer", "out.bin", "launch", "1,1"]
    execute(host, source + CALLER, facts, steps, False)
    usable, densities, total, decoded, x, wrapped, gradient, start = np.split(
        np.fromfile("out.bin"), [1, 4, 5, 10, 14, 18, 22]
    )
    assert usable == 1
    assert_allclose(x, [np.log(1.5), special.logit(0.2), special.logit(0.3 / 0.8), 4])
    assert_allclose(wrapped, [*x[:3], 4 - np.pi])
    assert_allclose(decoded, [1.5, 0.2, 0.3, 0.5, 4 - np.pi])
    assert_allclose(densities, parts(x))
    assert_allclose(total, sum(parts(x)))
    differences = [
        (sum(parts(x + step)) - sum(parts(x - step))) / 2e-6 for step in 1e-6 * np.eye(4)
    ]
    assert_allclose(gradient, differences, atol=1e-7)
    assert_allclose(start, np.log(7))


def method_names(modelc):
    message = modelc.refusal("emit", "m.model", "--method", "?", status=2)
    return re.search(r"one of auto, (.*), not", message)[1].split(", ")


@pytest.mark.thinned
@pytest.mark.skipif(not shutil.which("oclgrind"), reason="Oclgrind is not installed")
@pytest.mark.parametrize(
    ("layout", "usual"),
    [
        (("--team", 1), ["nelder-mead", "scam"]),
        (("--team", 4), ["lm", "metropolis"]),
        (("--target", "cpu"), ["lm", "lbfgs", "nuts"]),  # With vectors.
    ],
)
def test_kernels_are_clean_under_oclgrind(modelc, host, layout, usual):
    x = np.arange(6.0)
    y = lines_with_noise(2, x)
    arguments = modelc.write("m.model", SLOPE), f"x={save('x.npy', x)}", *layout
    methods = method_names(modelc)
    for method in methods if IS_LONG else usual:
        samples = methods.index(method) >= methods.index("metropolis")
        short = ["--chains", 2, "--warmup", 4, "--draws", 5] if samples else ["--max-iterations", 8]
        source, facts = emit(modelc, *arguments, "--method", method, *short)
        found = run_kernels(host, source, facts, 2, checked=True, y=y)
        assert np.isfinite(found["b_mean" if samples else "b"]).all(), method
        assert (found["status"] < 7).all(), method


@pytest.mark.skipif(not shutil.which("oclgrind"), reason="Oclgrind is not installed")
def test_work_memory_is_large_enough(modelc, host):
    """Its matrices and its recurrence are both too large for private memory."""
    model = """
        data y[n]
        data z[m]
        param a[n]
        let running[t in m] = if t == 0 then z[0] else running[t - 1] + z[t]
        y[i] ~ normal(a[i] + running[250 * i], 1)
    """
    source, facts = emit(modelc, modelc.write("m.model", model), "n=24", "m=6000", "--only", "a")
    work = [argument["name"] for argument in facts["arguments"] if argument["kind"] == "work"]
    assert work == ["scratch", "sorting"]
    y, z = np.arange(48.0).reshape(2, 24), np.full((2, 6000), 1 / 64)
    found = run_kernels(host, source, facts, 2, checked=True, y=y, z=z)
    assert_allclose(found["a"], y - z.cumsum(axis=1)[:, ::250], atol=1e-3)


def code_of(source):
    return re.sub(r"/\*.*?\*/", "", source, flags=re.DOTALL)


def test_every_method_gives_a_plain_file_without_a_device(modelc):
    model = modelc.write("m.model", CENTRE)
    Path("no_drivers").mkdir()
    nowhere = {"OCL_ICD_VENDORS": "no_drivers", "MODELC_DEVICE": "gpu"}
    for choice in [["--method", name] for name in method_names(modelc)] + [["--functions"]]:
        source = modelc.run("emit", model, "n=5", *choice, env=nowhere).stdout
        assert source == modelc.run("emit", modelc.folder / model, "n=5", *choice).stdout
        code = code_of(source).replace("#ifndef HOST_TABLES", "").replace("#else\n\nstatic", "")
        assert not re.search(r"#\s*(include|if|else)|\bdouble|\basm\b|\bSECTION", code), choice
        assert "n = 5" in source
        assert "line 3: y[i] ~ normal(mu, 1)" in source
        assert ("Copyright" in source) == ("philox" in code)


def test_text_stays_text(modelc, host):
    model = modelc.write(
        "m.model",
        "# */ oops /* ??/\n# ends in *\\\n#/ more \x0c \u202e\r\n"
        "data half[n]  # */ oops\ndata count\nparam μ  # oops \\\nparam local\n"
        "half[i] ~ normal(μ, 1)\ncount ~ normal(local, 1)\noutput σ = 2 * μ\n",
    )
    source, facts = emit(modelc, model, "n=2")
    assert "oops" in source
    assert not re.search("oops|more|[^\0-\x7f]", code_of(source))
    assert not re.search("\u202e|\r|\\?\\?/", source)
    facts["arguments"][2]["name"] = "given_count"
    found = run_kernels(host, source, facts, 1, half=[1, 3], given_count=[5])
    assert_allclose([found["μ"], found["local"], found["σ"]], [[2], [5], [4]], rtol=1e-5)


@pytest.mark.parametrize(
    "arguments, status, words",
    [
        ([], 1, "give it, as in `n=3`"),
        (["n=4", "--prefix", "a b"], 1, "a prefix starts with a letter"),
        (["n=4", "--prefix", "open"], 1, "`open_fit`, which the file already has"),
        (["n=4", "-o", "m.model"], 1, "it is an input"),
        (["n=4", "-o", "a", "--facts", "./a"], 1, "a file of its own"),
        (["n=4", "--functions", "--method", "lm"], 2, "no use for --method"),
        (["n=4", "--keep-draws"], 2, "needs a sampler"),
        (["n=4", "--method", "scam", "--seed", "1"], 2, "--seed"),
    ],
)
def test_refusals(modelc, arguments, status, words):
    assert_mentions(
        modelc.refusal("emit", modelc.write("m.model", CENTRE), *arguments, status=status), words
    )


def test_too_many_arguments(modelc):
    outputs = "".join(f"output v{k} = mu + {k}\n" for k in range(70))
    message = modelc.refusal("emit", modelc.write("m.model", CENTRE + outputs), "n=4")
    assert_mentions(message, "only 128", "--only")
