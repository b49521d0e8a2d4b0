"""NUTS: whole commands, reference posteriors beside CmdStan, and a batch beside NumPyro."""

import importlib.util
import json
import os
import resource
import statistics
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from chains import effective_draws
from simulated import Array

from modelc import Device, Model

BENCH = Path(__file__).resolve().parent
POSTERIORS = BENCH.parent / "tests" / "posteriors"
SCHOOLS = ["y=28,8,-3,7,-1,1,18,12", "sigma=15,10,16,11,9,11,10,18"]
CHAINS, MANY_CHAINS = 4, 4096
ROWS, COEFFICIENTS, PRIOR_SD = 200, 10, 2.5
SCORED = 32  # The problems whose draws are judged.
SEEDS = 3


def timed(command: list[object], cache: Path) -> tuple[float, float]:
    """Seconds on the clock, and of the CPU."""
    environment = {**os.environ, "POCL_CACHE_DIR": str(cache), "CUDA_CACHE_PATH": str(cache)}
    before, began = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    done = subprocess.run(
        list(map(str, command)), env=environment, capture_output=True, check=False
    )
    if done.returncode not in (0, 3):
        raise RuntimeError(done.stderr.decode())
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter() - began, sum(after[:2]) - sum(before[:2])


def eight_schools(program: Path, device: str, folder: Path) -> None:
    model = POSTERIORS / "eight_schools.model"
    command: list[object] = [program, "sample", model, *SCHOOLS, "--device", device]
    for when in "with an empty kernel cache", "again":
        clock, cpu = timed(command, folder / "few")
        print(f"Eight schools, {when}: {clock:.2f} s ({cpu:.2f} s of the CPU)", flush=True)
    if device == "cpu":
        return
    clock, _ = timed([*command, "--chains", MANY_CHAINS, "-o", f"{folder}/many/"], folder / "cache")
    # It goes by ranks, so it is that of log tau too.
    effective = np.load(folder / "many" / "tau_ess.npy").item()
    timings = json.loads((folder / "many" / "run.json").read_text())["timings"]
    print(
        f"With {MANY_CHAINS} chains and an empty cache: {effective / clock:,.0f} effective draws "
        f"of log tau a second; {timings}",
        flush=True,
    )


def least_effective(tables: list[Path], labels: list[str]) -> float:
    """From tables of draws whose rows run through one chain after another."""
    columns = []
    for table in tables:
        names, *rows = (line for line in table.read_text().splitlines() if line[0] != "#")
        places = [names.split(",").index(label) for label in labels]
        columns.append(np.loadtxt(rows, delimiter=",", usecols=places))
    return effective_draws(np.concatenate(columns).T.reshape(1, len(labels), CHAINS, -1))


def posterior_rates(
    program: Path, model: Path, data: Path, cmdstan: Path | None, folder: Path
) -> list[float]:
    """Effective draws for each second of the CPU, of modelc and then of CmdStan."""
    reference = json.loads((data / "reference.json").read_text())["parameters"]
    parts = [label.rstrip("]").split("[") for label in reference]
    our_labels = [f"{name}[{int(at[0]) - 1}]" if at else name for name, *at in parts]
    ours, theirs = [], []
    for seed in range(SEEDS + 1):
        command: list[object] = [program, "sample", model, data / "data.json", "--device", "cpu"]
        _, cpu = timed([*command, "--seed", seed, "--save-draws", folder / "draws.csv"], folder)
        if not seed:  # That run built the kernels.
            continue
        ours.append(least_effective([folder / "draws.csv"], our_labels) / cpu)
        if cmdstan:
            command = [cmdstan / model.stem, "sample", f"num_chains={CHAINS}"]
            command += ["data", f"file={data}/data.json", "random", f"seed={seed}"]
            _, cpu = timed([*command, "output", f"file={folder}/stan.csv", "refresh=0"], folder)
            tables = sorted(folder.glob("stan_*.csv"))
            theirs.append(least_effective(tables, [".".join(part) for part in parts]) / cpu)
    return [statistics.median(rates) for rates in (ours, theirs) if rates]


def posteriors(program: Path, data: Path, cmdstan: Path | None, folder: Path) -> None:
    print(f"{'Effective draws a CPU second':30} {'modelc':>10} {'CmdStan':>10}")
    table = []
    for model in sorted(POSTERIORS.glob("*.model")):
        for found in data.glob(f"*{model.stem}*"):
            table.append(posterior_rates(program, model, found, cmdstan, folder))
            print(f"{model.stem:30}", *(f"{rate:10,.0f}" for rate in table[-1]), flush=True)
    means = np.exp(np.log(table).mean(axis=0))
    print(f"{'Geometric mean':30}", *(f"{rate:10,.0f}" for rate in means))


def regressions(count: int) -> tuple[Array, Array]:
    rng = np.random.default_rng(0)
    design = rng.standard_normal((count, ROWS, COEFFICIENTS), np.float32)
    odds = design @ (0.5 * rng.standard_normal((count, COEFFICIENTS, 1), np.float32))
    return design, (rng.logistic(size=(count, ROWS)) < odds[..., 0]).astype(np.uint8)


def time_modelc(device: Device, design: Array, y: Array, iterations: int) -> tuple[float, float]:
    """Seconds for a whole call once it is built, and effective draws a problem."""
    model = Model.load(BENCH / "models" / "logistic.model")
    sample = partial(
        model.sample, method="nuts", warmup=iterations, draws=iterations, device=device, seed=0
    )
    for _ in range(2):
        began = time.perf_counter()
        sample(X=design, y=y)
        seconds = time.perf_counter() - began
    saved = sample(X=design[:SCORED], y=y[:SCORED], save_draws=True)
    return seconds, effective_draws(np.moveaxis(saved["beta"], -1, 1))


def time_numpyro(design: Array, y: Array, iterations: int) -> tuple[float, float]:
    """The same, with every chain of every problem in one jitted loop, which gives means and sds."""
    import jax
    import jax.numpy as jnp
    from numpyro.infer.hmc import hmc

    def chain(key: Any, x: Any, hits: Any) -> Any:
        def potential(beta: Any) -> Any:
            odds = (x * beta).sum(-1)
            return (jax.nn.softplus(odds) - hits * odds).sum() + (beta**2).sum() / (2 * PRIOR_SD**2)

        def iterate(state: Any, _: None) -> Any:
            state = advance(state)
            return state, state.z

        begin, advance = hmc(potential, algo="NUTS")
        first, second = jax.random.split(key)
        start = jax.random.uniform(first, (COEFFICIENTS,), minval=-1, maxval=1)
        state = begin(start, iterations, rng_key=second)
        return jax.lax.scan(iterate, state, length=2 * iterations)[1][iterations:]

    def run(x: Any, hits: Any) -> Any:
        keys = jax.random.split(jax.random.key(1), (len(x), CHAINS))
        draws = jax.vmap(jax.vmap(chain, (0, None, None)))(keys, x, hits.astype(jnp.float32))
        return draws.mean((1, 2)), draws.std((1, 2)), draws[:SCORED]

    built = jax.jit(run).lower(design, y).compile()
    began = time.perf_counter()
    kept = [np.asarray(array) for array in built(design, y)]
    return time.perf_counter() - began, effective_draws(np.moveaxis(kept[2], -1, 1))


def compare_batches(device: Device, is_gpu: bool, iterations: int) -> None:
    design, y = regressions(10_000 if is_gpu else SCORED)
    print(f"{len(y):,} logistic regressions, {CHAINS} chains of {iterations} + {iterations}")

    def show(name: str, seconds: float, effective: float) -> None:
        rate = len(y) * effective / seconds
        print(f"{name}: {seconds:.2f} s, {rate:,.0f} effective draws a second", flush=True)

    show("modelc", *time_modelc(device, design, y, iterations))
    if importlib.util.find_spec("numpyro"):
        show("NumPyro", *time_numpyro(design, y, iterations))


def measure(program: Path, device: str, data: Path, cmdstan: Path | None) -> None:
    with tempfile.TemporaryDirectory() as folder:
        eight_schools(program, device, Path(folder))
        if device == "cpu" and (data / "posteriors").is_dir():
            posteriors(program, data / "posteriors", cmdstan, Path(folder))
