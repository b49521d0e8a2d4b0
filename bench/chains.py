"""Metropolis on ball and stick: sweeps a second, and effective draws a second beside JAX."""

import importlib.util
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import simulated
from batches import median_seconds
from simulated import Array

from modelc import Device, Model

SAMPLERS = [
    "random-walk", "adaptive-random-walk", "scam", "adaptive-metropolis", "adaptive-independence",
    "t-walk", "nuts",
]  # fmt: skip
SIGMA = 30.0
CHAINS, WARMUP, DRAWS = 4, 1000, 1000
SCORED = 32  # The problems whose draws are judged.


def effective_draws(draws: Array) -> float:
    """Of a problem's slowest parameter. The axes are problem, parameter, chain and draw."""
    chains, length = draws.shape[2:]
    centred = draws - draws.mean(axis=(2, 3), keepdims=True, dtype=np.float64)
    power = np.abs(np.fft.rfft(centred, 2 * length)) ** 2
    covariance = np.fft.irfft(power)[..., :length].mean(axis=2)
    pairs = (covariance[..., ::2] + covariance[..., 1::2]) / covariance[..., :1]
    kept = np.minimum.accumulate(pairs, axis=-1).clip(min=0)
    return float((chains * length / (2 * kept.sum(axis=-1) - 1)).min(axis=1).mean())


def sampled(count: int) -> simulated.Batch:
    batch = simulated.ball_and_stick(count)
    batch.fixed["sigma"] = np.array(SIGMA, np.float32)
    return batch


def time_modelc(device: Device, count: int, method: str) -> tuple[float, float, float]:
    """Seconds for a whole call, seconds in which chains advanced, and effective draws a problem."""
    batch, judged = sampled(count), sampled(SCORED)
    model = Model.load(batch.model)
    sample = partial(model.sample, fix=batch.fixed, method=method, device=device, seed=0)

    def whole_call() -> float:
        began = time.perf_counter()
        sample(batch.data, start=batch.start)
        return time.perf_counter() - began

    seconds = median_seconds(whole_call, repeats=3)
    alone = sample(batch.data, start=batch.start, chunk=count).report
    saved = sample(judged.data, start=judged.start, save_draws=True)
    draws = np.stack([saved[name] for name in judged.start], axis=1)
    return seconds, alone.chain_seconds, effective_draws(draws)


def jax_sampler(batch: simulated.Batch) -> Callable[..., Any]:
    """Adaptive Metropolis within Gibbs, every chain at once. Observations are the first axis."""
    import jax
    import jax.numpy as jnp

    b, gx, gy, gz = jnp.asarray(batch.covariates)[:, :, None]

    def log_density(x: Any, y: Any) -> Any:
        s0, fraction, d, theta, phi = x
        along = jnp.sin(theta) * (gx * jnp.cos(phi) + gy * jnp.sin(phi)) + gz * jnp.cos(theta)
        mix = (1 - fraction) * jnp.exp(-b * d) + fraction * jnp.exp(-b * d * along * along)
        is_allowed = (s0 > 0) & (d > 0) & (fraction > 0) & (fraction < 1)
        return jnp.where(is_allowed, jnp.square(y - s0 * mix).sum(0) / (-2 * SIGMA**2), -jnp.inf)

    def run(y: Any, start: Any) -> Any:
        y, start = jnp.repeat(y.T, CHAINS, axis=1), jnp.repeat(start.T, CHAINS, axis=1)

        def sweep(state: Any, turn: Any) -> Any:
            x, density, widths = state
            keys = jax.random.split(jax.random.fold_in(jax.random.key(1), turn))
            steps = widths * jax.random.normal(keys[0], x.shape)
            thresholds = -jax.random.exponential(keys[1], x.shape)
            rows, accepted = list(x), []
            for k in range(len(rows)):
                trial = [*rows[:k], rows[k] + steps[k], *rows[k + 1 :]]
                new = log_density(trial, y)
                accepted.append(thresholds[k] < new - density)
                rows[k] = jnp.where(accepted[k], trial[k], rows[k])
                density = jnp.where(accepted[k], new, density)
            gain = jnp.where(turn < WARMUP, (turn + 1.0) ** -0.5, 0)
            x = jnp.stack(rows)
            return (x, density, widths * jnp.exp(gain * (jnp.stack(accepted) - 0.44))), x

        state = (start, log_density(start, y), 0.02 * jnp.abs(start) + 0.01)
        state = jax.lax.fori_loop(0, WARMUP, lambda turn, s: sweep(s, turn)[0], state)
        draws = jax.lax.scan(sweep, state, WARMUP + jnp.arange(DRAWS))[1]
        return draws.mean(0), draws.std(0), draws[..., : SCORED * CHAINS]

    sampler: Callable[..., Any] = jax.jit(run)
    return sampler


def time_jax(count: int) -> tuple[float, float, float]:
    batch = sampled(count)
    sampler = jax_sampler(batch)
    kept: list[Array] = []

    def whole_call() -> float:
        began = time.perf_counter()
        kept[:] = [np.asarray(array) for array in sampler(batch.observations(), batch.starts())]
        return time.perf_counter() - began

    seconds = median_seconds(whole_call, repeats=1)
    draws = kept[2].reshape(DRAWS, -1, SCORED, CHAINS).transpose(2, 1, 3, 0)
    return seconds, seconds, effective_draws(draws)


def compare(device: Device, is_gpu: bool) -> None:
    count = 32768 if is_gpu else 128
    print(
        f"{count} problems, {CHAINS} chains of {WARMUP} + {DRAWS} iterations; in millions a second"
    )
    print(f"{'sampler':30} {'iterations':>11} {'effective draws':>16} {'(a problem)':>12}")
    timings = {f"modelc {method}": time_modelc(device, count, method) for method in SAMPLERS}
    if importlib.util.find_spec("jax"):
        timings["jax"] = time_jax(count)
    for name, (seconds, chain_seconds, effective) in timings.items():
        iterations = count * CHAINS * (WARMUP + DRAWS) / chain_seconds
        print(
            f"{name:30} {iterations / 1e6:11.4g} {count * effective / seconds / 1e6:16.4g} "
            f"{effective:12.0f}",
            flush=True,
        )
