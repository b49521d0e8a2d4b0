"""Values of the standard library's functions a second, beside SciPy's and NumPy's on one core."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
from batches import median_seconds
from scipy import special
from simulated import Array

from modelc import Device, Model

LENGTH = 4096  # Values a problem.
PEER_LENGTH = 100_000


def eigenvalues(x: Array) -> Array:
    return np.linalg.eigvalsh(x[:, None, None] * np.tri(3, dtype=x.dtype) + np.diag([1, 2, 4]))


# Of x in (0, 1).
FUNCTIONS: dict[str, Callable[[Array], Array]] = {
    "dawson(8 * x)": lambda x: special.dawsn(8 * x),
    "erfi(4 * x)": lambda x: special.erfi(4 * x),
    "erfcx(8 * x - 2)": lambda x: special.erfcx(8 * x - 2),
    "normal_cdf(8 * x - 4)": lambda x: special.ndtr(8 * x - 4),
    "normal_log_cdf(8 * x - 4)": lambda x: special.log_ndtr(8 * x - 4),
    "normal_quantile(x)": special.ndtri,
    "bessel_j0(20 * x)": lambda x: special.j0(20 * x),
    "legendre(8, x)": lambda x: special.eval_legendre(8, x),
    "gamma_p(2.5, 8 * x)": lambda x: special.gammainc(2.5, 8 * x),
    "gamma_p_inverse(2.5, x)": lambda x: special.gammaincinv(2.5, x),
    "eigenvalues([[1 + x, x, x], [x, 2 + x, x], [x, x, 4 + x]])[0]": eigenvalues,
}


def time_modelc(device: Device, expression: str, count: int, precision: str) -> float:
    model = Model(
        f"data y\ny ~ uniform(0.1, 0.9)\nfn f(x) = {expression}\n"
        f"output total = sum(i in {LENGTH}: f((i + y) / {LENGTH}))"
    )
    simulate = partial(
        model.simulate, problems=count, chunk=count, precision=precision, device=device
    )
    return median_seconds(lambda: simulate().report.kernel_seconds, repeats=3)


def time_peer(function: Callable[[Array], Array]) -> float:
    x = (np.arange(PEER_LENGTH) + 0.5) / PEER_LENGTH

    def once() -> float:
        began = time.process_time()
        function(x)
        return time.process_time() - began

    return median_seconds(once, repeats=3)


def compare(device: Device, is_gpu: bool) -> None:
    count = 65536 if is_gpu else 256
    print(f"{count * LENGTH:,} values; in millions a second")
    print(f"{'function':28} {'single':>9} {'double':>9} {'scipy':>9}")
    for expression, peer in FUNCTIONS.items():
        rates = [
            count * LENGTH / time_modelc(device, expression, count, p) for p in ("single", "double")
        ]
        rates.append(PEER_LENGTH / time_peer(peer))
        print(f"{expression[:28]:28} {' '.join(f'{r / 1e6:9.1f}' for r in rates)}", flush=True)
