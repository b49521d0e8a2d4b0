"""Maps, reductions and scans of one large array: kernels beside JAX, and whole calls and commands.

The memory's bandwidth is the best that any copy or sum reaches, by either program.
"""

import argparse
import importlib.util
import math
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from modelc import Device, Model

EXAMPLES = Path(__file__).resolve().parent.parent / "examples" / "arrays"
RUNS = 5
ADD = "data x[n]\nfn add(a, b) = a + b\n"
MATRIX = "data A[rows, cols]\nfn add(a, b) = a + b\n"
LATER = "data x[n]\nfn later(a, b) = if b == 0 then a else b\n"
AFFINE = """
data x[n]
fn compose(f, g) {
  let ((a, b), (c, d)) = (f, g)
  return (a * c, b * c + d)
}
fn shift(f) {
  let (a, b) = f
  return b
}
let maps = scan(compose, (1, 0), i: (0.9, x[i]))
output y[i] = shift(maps[i])
"""


@dataclass
class Case:
    name: str
    text: str
    inputs: str
    passes: int  # Over the largest input, reading or writing.
    peer: Callable[..., Any]  # Of `jax`, then the inputs.


def example(name: str) -> str:
    return (EXAMPLES / f"{name}.model").read_text(encoding="utf-8")


def jax_filter(jax: Any, image: Any) -> Any:
    return jax.lax.reduce_window(image, -np.inf, jax.lax.max, (3, 3), (1, 1), "SAME")


def jax_bits(jax: Any, values: Any) -> Any:
    return jax.numpy.array([bin(k).count("1") for k in range(256)])[values].sum()


def jax_affine(jax: Any, x: Any) -> Any:
    pairs = (jax.numpy.full_like(x, 0.9), x)
    return jax.lax.associative_scan(lambda f, g: (f[0] * g[0], f[1] * g[0] + g[1]), pairs)[1]


def jax_later(jax: Any, x: Any) -> Any:
    return x[jax.numpy.where(x != 0, jax.numpy.arange(len(x)), 0).max()]


CASES = [
    Case("double", "data x[n]\noutput y[i] = 2 * x[i]", "x", 2, lambda _, x: 2 * x),
    Case("sum", "data x[n]\noutput y = sum(x)", "x", 1, lambda _, x: x.sum()),
    Case("range", example("range"), "x", 1, lambda _, x: (x.min(), x.max())),
    Case("argmax", "data x[n]\noutput y = argmax(x)", "x", 1, lambda _, x: x.argmax()),
    Case("last", LATER + "output y = reduce(later, 0, i: x[i])", "x", 1, jax_later),
    Case("set_bits", example("set_bits"), "bytes", 1, jax_bits),
    Case("running_sum", example("running_sum"), "x", 2, lambda _, x: x.cumsum()),
    Case("affine_scan", AFFINE, "x", 2, jax_affine),
    Case("row_scan", MATRIX + "output y[r] = scan(add, 0, c: A[r, c])", "A", 2,
         lambda _, a: a.cumsum(axis=1)),
    Case("column_scan", MATRIX + "let down[c] = scan(add, 0, r: A[r, c])\n"
         "output y[r in rows, c in cols] = down[c][r]", "A", 2, lambda _, a: a.cumsum(axis=0)),
    Case("maximum_filter", example("maximum_filter"), "image", 2, jax_filter),
    Case("centre", example("centre"), "x", 3, lambda _, x: x - x.mean()),
    Case("Av", MATRIX + "data v[cols]\noutput y[r] = sum(c: A[r, c] * v[c])", "A v", 1,
         lambda _, a, v: a @ v),
    Case("vA", MATRIX + "data v[rows]\noutput y[c] = sum(r: A[r, c] * v[r])", "A v", 1,
         lambda _, a, v: v @ a),
    Case("tall_Xb", "data X[n, k]\ndata b[k]\noutput y[i] = sum(j: X[i, j] * b[j])", "X b", 1,
         lambda _, x, b: x @ b),
    Case("tall_uX", "data X[n, k]\ndata u[n]\noutput y[j] = sum(i: X[i, j] * u[i])", "X u", 1,
         lambda _, x, u: u @ x),
]  # fmt: skip


def make_inputs(count: int, dtype: str) -> dict[str, Any]:
    side, columns, random = math.isqrt(count), 20, np.random.default_rng(1)
    x = random.random(side * side, np.dtype(dtype))
    tall = x[: len(x) // columns * columns].reshape(-1, columns)
    return {
        "x": x,
        "A": x.reshape(side, side),
        "image": x.reshape(side, side),
        "v": x[:side],
        "X": tall,
        "b": x[:columns],
        "u": x[: len(tall)],
        "bytes": random.integers(0, 256, len(x), np.uint8),
    }


def jax_seconds(case: Case, arrays: list[Any]) -> float:
    """Calls are queued ten at a time, so that waiting for the device does not count."""
    if not importlib.util.find_spec("jax"):
        return math.nan
    import jax

    jax.config.update("jax_enable_x64", arrays[0].dtype == np.float64)
    function, resident = jax.jit(lambda *given: case.peer(jax, *given)), jax.device_put(arrays)
    queued, times = 1 if jax.default_backend() == "cpu" else 10, []
    for _ in range(RUNS + 1):
        began = time.perf_counter()
        for _ in range(queued):
            result = function(*resident)
        jax.block_until_ready(result)
        times.append((time.perf_counter() - began) / queued)
    return statistics.median(times[1:])


def kernels(cases: list[Case], inputs: dict[str, Any], device: Device, options: Any) -> None:
    rows = []
    for case in cases:
        given = {name: inputs[name] for name in case.inputs.split()}
        model, results, reports = Model(case.text), None, []
        for _ in range(RUNS + 1):
            results = model.eval(given, device=device, precision=options.precision, out=results)
            reports.append(results.report)
        own = statistics.median(report.kernel_seconds for report in reports[1:])
        call = statistics.median(report.run_seconds for report in reports[1:])
        peer = math.nan if options.alone else jax_seconds(case, list(given.values()))
        rows.append((case, case.passes * next(iter(given.values())).nbytes, own, peer, call))
    plain = [(size, own, peer) for case, size, own, peer, _ in rows if case in CASES[:2]]
    best = max((size / np.nanmin([own, peer]) for size, own, peer in plain), default=math.nan)
    print(f"Bandwidth: {best / 1e9:.0f} GB/s")
    print(f"{'':15} {'ms':>9} {'GB/s':>6} {'share':>6} {'JAX ms':>9} {'call ms':>8}")
    for case, size, own, peer, call in rows:
        print(
            f"{case.name:15} {own * 1e3:9.3f} {size / own / 1e9:6.0f} {size / own / best:6.0%} "
            f"{peer * 1e3:9.3f} {call * 1e3:8.0f}"
        )


def commands(x: Any, options: Any) -> None:
    """Beside `cat`, which only reads the input and writes as many bytes."""
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder) / "x.npy", x)

        def seconds(command: str) -> float:
            times = []
            for _ in range(4):
                subprocess.run("rm -rf out copy", shell=True, cwd=folder, check=True)
                began = time.perf_counter()
                subprocess.run(command, shell=True, cwd=folder, check=True)
                times.append(time.perf_counter() - began)
            return statistics.median(times[1:])

        start = f"{options.program} eval -q --device {options.device} -o out/ {EXAMPLES}"
        print(f"A tiny command: {seconds(f'{start}/range.model x=1,2,3'):.2f} s")
        for name in "range", "running_sum":
            for precision in "single", "double":
                taken = seconds(f"{start}/{name}.model x=x.npy --precision {precision}")
                print(f"{name}, {precision}: {taken:.2f} s")
        print(f"Reading the input: {seconds('cat x.npy > /dev/null'):.2f} s")
        copying = seconds("dd if=x.npy of=copy bs=4M status=none conv=fsync")
        print(f"Copying it to disk: {copying:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=["cpu", "gpu"])
    parser.add_argument("--count", type=float, default=1e8)
    parser.add_argument("--type", choices=["float32", "float64"], default="float32")
    parser.add_argument("--precision", choices=["single", "double"], default="single")
    parser.add_argument("--only", help="names of cases, or `commands`, with commas")
    parser.add_argument("--alone", action="store_true", help="without JAX")
    parser.add_argument("--program", type=Path, default=EXAMPLES.parents[1] / "build/modelc")
    options = parser.parse_args()
    os.environ["JAX_PLATFORMS"] = "cpu" if options.device == "cpu" else "cuda"
    names = options.only.split(",") if options.only else ["commands", *(c.name for c in CASES)]
    inputs = make_inputs(int(options.count), options.type)
    if "commands" in names:
        commands(inputs["x"], options)
    cases = [case for case in CASES if case.name in names]
    if cases:
        kernels(cases, inputs, Device(options.device), options)


if __name__ == "__main__":
    main()
