"""Random variates a second, in single precision, with the results left on the device."""

import importlib.util
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from batches import median_seconds

from modelc import Device, Model

LENGTH = 4096  # Variates a problem.

# The distribution in modelc, and the same from `jax.random` (r), a key (k) and a shape (s).
GENERATORS: dict[str, Callable[[Any, Any, Any], Any] | None] = {
    "uniform(0, 1)": lambda r, k, s: r.uniform(k, s),
    "discrete_uniform(1, 1000)": lambda r, k, s: r.randint(k, s, 1, 1001),
    "bernoulli(0.3)": lambda r, k, s: r.bernoulli(k, 0.3, s).astype("float32"),
    "normal(0, 1)": lambda r, k, s: r.normal(k, s),
    "exponential(1)": lambda r, k, s: r.exponential(k, s),
    "lognormal(0, 1)": lambda r, k, s: r.lognormal(k, 1.0, s),
    "cauchy(0, 1)": lambda r, k, s: r.cauchy(k, s),
    "gamma(2.5, 1)": lambda r, k, s: r.gamma(k, 2.5, s),
    "gamma(0.3, 1)": lambda r, k, s: r.gamma(k, 0.3, s),
    "beta(2, 3)": lambda r, k, s: r.beta(k, 2.0, 3.0, s),
    "student_t(4, 0, 1)": lambda r, k, s: r.t(k, 4.0, s),
    "poisson(4)": lambda r, k, s: r.poisson(k, 4.0, s),
    "poisson(1000)": lambda r, k, s: r.poisson(k, 1000.0, s),
    "binomial(20, 0.2)": lambda r, k, s: r.binomial(k, 20.0, 0.2, s),
    "binomial(1000, 0.3)": lambda r, k, s: r.binomial(k, 1000.0, 0.3, s),
    "inverse_gamma(3, 1)": lambda r, k, s: 1 / r.gamma(k, 3.0, s),
    "rician(2, 1)": None,
    "negative_binomial(5, 0.3)": None,
}


def time_modelc(device: Device, distribution: str, count: int) -> float:
    model = Model(f"data y[n]\ny[i] ~ {distribution}")
    simulate = partial(
        model.simulate, n=LENGTH, problems=count, chunk=count, precision="single", device=device
    )
    return median_seconds(lambda: simulate().report.kernel_seconds, repeats=3)


def time_jax(generator: Callable[[Any, Any, Any], Any], count: int) -> float:
    import jax

    draw, key = jax.jit(lambda k: generator(jax.random, k, (count, LENGTH))), jax.random.key(1)

    def once() -> float:
        began = time.perf_counter()
        draw(key).block_until_ready()
        return time.perf_counter() - began

    return median_seconds(once, repeats=3)


def compare(device: Device, is_gpu: bool) -> None:
    count = 65536 if is_gpu else 256
    print(f"{count * LENGTH:,} variates; in billions a second")
    print(f"{'distribution':28} {'modelc':>9} {'jax':>9}")
    for distribution, generator in GENERATORS.items():
        timings = [time_modelc(device, distribution, count)]
        if generator and importlib.util.find_spec("jax"):
            timings.append(time_jax(generator, count))
        rates = " ".join(f"{count * LENGTH / seconds / 1e9:9.3g}" for seconds in timings)
        print(f"{distribution:28} {rates}", flush=True)
