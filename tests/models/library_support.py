"""Computes expressions and their slopes on the device, to check the standard library."""

import os

import numpy as np
from model_support import IS_LONG, TYPES, assert_status, fit

COUNT = 2000 if IS_LONG else 96


def slack(precision):
    """A GPU's own exponential is off by about as much as rounding its argument puts it off."""
    return {"single": 16, "double": 2}[precision] if os.environ.get("MODELC_DEVICE") == "gpu" else 1


def rounded(values, precision):
    return np.asarray(values, float).astype(TYPES[precision]).astype(float)


class Probe:
    """A model whose parameter t is 0 with a standard error of 1. Inputs move with t, so the
    standard error of `f - t * expected` is the error in f's slope, whatever its sign. A trace of
    a second parameter keeps a perfect slope from looking like a constant, which has no error."""

    def __init__(self, precision, text=""):
        self.precision = precision
        self.lines = ["param t start 0", "param u start 0", "0 ~ normal(t, 1)", "0 ~ normal(u, 1)"]
        self.lines += ["let trace = machine_epsilon^2", text]
        self.arrays = {}

    def data(self, name, values, is_shared=False):
        """Returns the subscripts of an element."""
        values = np.asarray(values, float).astype(TYPES[self.precision])
        self.arrays[name] = values if is_shared else np.stack([values, values])
        self.lines.append(f"data {name}{list(values.shape) or ''}")
        return subscripts(values)

    def input(self, name, values, direction):
        at = self.data(f"{name}_at", values)
        self.data(f"{name}_by", np.broadcast_to(direction, np.shape(values)))
        self.lines.append(f"let {name}{at} = {name}_at{at} + t * {name}_by{at}")

    def output(self, name, expression, slope):
        """The expression's indices are i, j and k, over the axes of its expected slope."""
        at = self.data(f"{name}_slope", slope)
        self.lines.append(f"output {name}{at} = ({expression}) - t * {name}_slope{at} + trace * u")

    def run(self, modelc):
        """The values by name, and the errors of their slopes by `NAME_se`."""
        results = fit(modelc, "\n".join(self.lines), "--precision", self.precision, **self.arrays)
        assert_status(results)
        return {name: values[1] for name, values in results.items() if values.ndim}

    def assert_close(self, results, name, expected, units, slope_units, size=None, slope_size=1):
        """In units of the machine epsilon. `pytest -s` prints the errors."""
        epsilon = np.finfo(TYPES[self.precision]).eps
        size = abs(expected) if size is None else size
        error = np.max(abs(results[name] - expected) / size) / epsilon
        slope_error = np.max(results[f"{name}_se"] / slope_size) / epsilon
        print(f"{name} in {self.precision}: {error:.1f}, and its slope {slope_error:.1f}")
        assert error <= units * slack(self.precision), name
        assert slope_error <= slope_units * slack(self.precision), name


def subscripts(values):
    return f"[{', '.join('ijk'[: np.ndim(values)])}]" if np.ndim(values) else ""
