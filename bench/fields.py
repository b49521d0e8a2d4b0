"""A leapfrog step of spatial/meta_regression with two fields, beside JAX and JAX's FFTs.

python bench/fields.py [--device gpu] [--shrink 2]
"""

import argparse
import importlib.util
import json
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from simulated import Array

GRID, EMBEDDING, RADII = (91, 109, 91), (144, 192, 144), (35.5, 43.5, 35.5)
STUDIES, PUBLICATIONS, FOCI, FIELDS = 157, 89, 2000, 2
POWER, RHO_MIN, RHO_MAX = 1.9, 0.0035, 0.1
STEP = 1e-3  # So short that no trajectory ends early.
# JAX transforms base, white and their product, and as many again for the gradient. modelc takes two
# such transforms, and two even ones of an eighth of the size.
TRANSFORMS = 6


@dataclass
class Case:
    mask: Array
    edge: int
    embedding: tuple[int, ...]
    voxels: Array  # Of each focus.
    study: Array
    kind: Array  # Each study is of one of two, which have a field each.
    publication: Array


def make_case(shrink: int) -> Case:
    rng = np.random.default_rng(0)
    shape = [-(-length // shrink) for length in GRID]
    offsets = np.moveaxis(np.indices(shape), 0, -1) - np.array(shape) // 2
    mask = np.linalg.norm(offsets * shrink / RADII, axis=-1) <= 1
    study = np.r_[np.arange(STUDIES), rng.integers(STUDIES, size=FOCI - STUDIES)]
    voxels = np.argwhere(mask)[rng.integers(mask.sum(), size=FOCI)]
    embedding = tuple(length // shrink for length in EMBEDDING)
    kind, publication = rng.integers(FIELDS, size=STUDIES), np.arange(STUDIES) % PUBLICATIONS
    return Case(mask, 2 * shrink, embedding, voxels, study, kind, publication)


def write_inputs(case: Case, folder: Path) -> None:
    x, y, z = case.edge * case.voxels.T
    arrays = {"x": x, "y": y, "z": z, "study": case.study, "publication": case.publication}
    arrays |= {"spatial": np.eye(FIELDS)[case.kind], "embedding": np.array(case.embedding)}
    arrays |= {"brain": case.mask, "brain_affine": np.diag([case.edge] * 3 + [1])}
    folder.mkdir()
    for name, values in arrays.items():
        np.save(folder / f"{name}.npy", values)


def time_modelc(program: Path, device: str, folder: Path, steps: int, draws: int) -> list[float]:
    """The seconds in which one chain advanced, and its leapfrog steps."""
    command = [
        program,
        "sample",
        "spatial/meta_regression",
        f"{folder}/inputs/",
        "--device",
        device,
    ]
    options = f"""--precision single --method hmc --mass given --chains 1 --warmup 0 --seed 1
        --draws {draws} --step-size {STEP} --path-length {STEP * steps} --force -o {folder}/out/"""
    done = subprocess.run([*map(str, command), *options.split()], capture_output=True, check=False)
    if done.returncode not in (0, 3):
        raise RuntimeError(done.stderr.decode())
    if np.load(folder / "out" / "divergences.npy"):
        raise RuntimeError("a trajectory ended early")
    timings = json.loads((folder / "out" / "run.json").read_text())["timings"]
    print(f"  {draws} iterations of about {steps} steps: {timings}", flush=True)
    return [timings["chains"], draws * np.load(folder / "out" / "mean_steps.npy").item()]


def circulant_sqrt_for_jax(shape: tuple[int, ...], has_own_adjoint: bool) -> Any:
    """JAX's own adjoint of a real transform is a complex one, which can be slower."""
    import jax
    import jax.numpy as jnp

    def forward(values: Any) -> Any:
        return jnp.fft.rfftn(values, axes=(1, 2, 3))

    def back(waves: Any) -> Any:
        return jnp.fft.irfftn(waves, shape, axes=(1, 2, 3))

    def with_parts(base: Any, white: Any) -> Any:
        root, waves = jnp.sqrt(jnp.maximum(forward(base).real, 1e-7)), forward(white)
        return back(root * waves), (root, waves)

    def adjoint(parts: Any, weights: Any) -> Any:
        (root, waves), pull = parts, forward(weights)
        return back((pull * waves.conj()).real / (2 * root)), back(root * pull)

    def product(base: Any, white: Any) -> Any:
        return with_parts(base, white)[0]

    if not has_own_adjoint:
        return product
    wrapped: Any = jax.custom_vjp(product)
    wrapped.defvjp(with_parts, adjoint)
    return wrapped


def cost_for_jax(case: Case, has_own_adjoint: bool) -> Callable[[Any, Any], Any]:
    """With the publications' factors at 1, since Gibbs draws come between trajectories."""
    import jax
    import jax.numpy as jnp

    circulant_sqrt = circulant_sqrt_for_jax(case.embedding, has_own_adjoint)
    count = np.bincount(case.study).astype(np.float32)
    kind_of_focus = case.kind[case.study]

    def cost(position: Any, tables: Any) -> Any:
        (white, mu, log_sigma, logit_rho), (powers, inside, foci) = position, tables
        sigma, share = jnp.exp(log_sigma), jax.nn.sigmoid(logit_rho)
        rho = RHO_MIN + (RHO_MAX - RHO_MIN) * share
        standard = circulant_sqrt(jnp.exp(-rho[:, None, None, None] * powers), white)
        gather = standard.reshape(FIELDS, -1).at[:, inside]
        gathered = gather.get(
            indices_are_sorted=True, unique_indices=True, mode="promise_in_bounds"
        )
        field = mu[:, None] + sigma[:, None] * gathered
        mean_rate = jnp.exp(field).mean(axis=1)
        expected = count.mean() * mean_rate[case.kind]
        likelihood = (count * jnp.log(expected) - expected).sum()
        likelihood += (field[kind_of_focus, foci] - jnp.log(mean_rate)[kind_of_focus]).sum()
        prior = (white**2).sum() / 2 + (mu**2).sum() / 100 + (sigma**2).sum() / 36
        return prior - likelihood - (log_sigma + jnp.log(share * (1 - share))).sum()

    return cost


def seconds_of(work: Callable[[], Any]) -> float:
    import jax

    times = []
    for _ in range(3):
        began = time.perf_counter()
        jax.block_until_ready(work())
        times.append(time.perf_counter() - began)
    return min(times)


def time_jax(case: Case, has_own_adjoint: bool, steps: int) -> float:
    import jax
    import jax.numpy as jnp

    rings = (np.minimum(np.arange(m), m - np.arange(m)) * case.edge for m in case.embedding)
    powers = sum(lag**2.0 for lag in np.ix_(*rings)) ** (POWER / 2)
    inside = np.ravel_multi_index(np.nonzero(case.mask), case.embedding)
    foci = np.searchsorted(inside, np.ravel_multi_index(tuple(case.voxels.T), case.embedding))
    tables = jnp.asarray(powers, jnp.float32), jnp.asarray(inside), jnp.asarray(foci)
    slope_at = jax.grad(cost_for_jax(case, has_own_adjoint))

    def trajectory(position: Any, speed: Any, scale: Any, tables: Any) -> Any:
        def leap(_: Any, state: Any) -> Any:
            position, speed = state
            position = jax.tree.map(lambda x, v, s: x + STEP * s * v, position, speed, scale)
            slope = slope_at(position, tables)
            return position, jax.tree.map(lambda v, g, s: v - STEP * s * g, speed, slope, scale)

        return jax.lax.fori_loop(0, steps, leap, (position, speed))

    white = jax.random.normal(jax.random.key(0), (FIELDS, *case.embedding))
    start = (white, jnp.zeros(FIELDS), -jnp.ones(FIELDS), -jnp.ones(FIELDS))
    speed, scale = jax.tree.map(jnp.zeros_like, start), jax.tree.map(jnp.ones_like, start)
    built = jax.jit(trajectory)
    return seconds_of(lambda: built(start, speed, scale, tables)) / steps


def time_transforms(case: Case, steps: int) -> float:
    import jax
    import jax.numpy as jnp

    values = jax.random.normal(jax.random.key(0), (FIELDS, *case.embedding))
    forward = jax.jit(lambda array: jnp.fft.rfftn(array, axes=(1, 2, 3)))

    def repeat() -> Any:
        for _ in range(steps * TRANSFORMS - 1):
            forward(values)
        return forward(values)

    return seconds_of(repeat) / steps


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=Path(__file__).parents[1] / "build/modelc")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--shrink", type=int, default=1, help="voxels so many times as wide")
    parser.add_argument("--no-jax", action="store_true")
    options = parser.parse_args()
    case = make_case(options.shrink)
    steps, draws = (50, 10) if options.device == "gpu" else (2, 4)
    print(f"{case.mask.sum():,} voxels in a grid of {case.embedding}; ms a leapfrog step")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_inputs(case, folder / "inputs")
        # A driver may finish building a kernel at its first launch.
        runs = [(steps, 4), (steps, draws), (3 * steps, draws)]
        _, short, long = (
            time_modelc(options.program, options.device, folder, *run) for run in runs
        )
    seconds, more_steps = np.subtract(long, short)
    print(f"modelc: {1e3 * seconds / more_steps:.3f}")
    print(f"modelc, with what each iteration adds: {1e3 * long[0] / long[1]:.3f}", flush=True)
    if importlib.util.find_spec("jax") and not options.no_jax:
        for label, has_own_adjoint in ("JAX", False), ("JAX, with a hand-written adjoint", True):
            print(f"{label}: {1e3 * time_jax(case, has_own_adjoint, steps):.3f}", flush=True)
        alone = 1e3 * time_transforms(case, steps)
        print(f"JAX's {TRANSFORMS} transforms alone: {alone:.3f}; each: {alone / TRANSFORMS:.3f}")


if __name__ == "__main__":
    main()
