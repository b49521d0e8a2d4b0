"""Just enough of modelc.h, through ctypes, to time runs on arrays in memory."""

import ctypes as c
from dataclasses import dataclass
from functools import partialmethod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

TYPES = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"]
OPTIMISERS = ["lm", "powell", "nelder-mead", "subplex", "lbfgs"]
SAMPLERS = [
    "random-walk", "adaptive-random-walk", "scam", "adaptive-metropolis", "adaptive-independence",
    "t-walk",
]  # fmt: skip
NAMES = ["auto", *OPTIMISERS, "metropolis", *SAMPLERS, "gibbs", "nuts", "hmc"]
METHODS = {name: k for k, name in enumerate(NAMES)}
Shape = c.c_size_t * 8


def structure(**fields: Any) -> Any:
    return type("Structure", (c.Structure,), {"_fields_": list(fields.items())})


Input = structure(
    name=c.c_char_p, origin=c.c_char_p, role=c.c_int, layout=c.c_int, type=c.c_int,
    rank=c.c_size_t, shape=Shape, values=c.c_void_p, read=c.c_void_p, read_context=c.c_void_p,
    scale=c.c_double, offset=c.c_double,
)  # fmt: skip
Batch = structure(
    problem_count=c.c_size_t, count_before_masking=c.c_size_t, row_starts=c.c_void_p,
    inputs=c.POINTER(Input), input_count=c.c_size_t, positions=c.c_void_p,
)  # fmt: skip
FitOptions = structure(
    method=c.c_int, precision=c.c_int, errors=c.c_int, covariance=c.c_bool,
    max_iterations=c.c_uint, patience=c.c_uint, line_patience=c.c_uint, reset=c.c_int,
    starts=c.c_uint, only=c.POINTER(c.c_char_p), only_count=c.c_size_t, chunk=c.c_size_t,
    team=c.c_uint,
)  # fmt: skip
SampleOptions = structure(
    method=c.c_int, precision=c.c_int, seed=c.c_ulonglong, chains=c.c_uint, warmup=c.c_uint,
    skips_warmup=c.c_bool, draws=c.c_uint, thin=c.c_uint, random_scan=c.c_bool,
    covariance=c.c_bool, multivariate_ess=c.c_bool, best=c.c_bool, save_draws=c.c_bool,
    only=c.POINTER(c.c_char_p), only_count=c.c_size_t, chunk=c.c_size_t, team=c.c_uint,
    launch_length=c.c_uint, waic=c.c_bool, mass=c.c_int, max_depth=c.c_uint,
    target_acceptance=c.c_double, step_size=c.c_double, path_length=c.c_double,
)  # fmt: skip
SimulateOptions = structure(
    precision=c.c_int, seed=c.c_ulonglong, only=c.POINTER(c.c_char_p), only_count=c.c_size_t,
    chunk=c.c_size_t, team=c.c_uint,
)  # fmt: skip
Result = structure(
    name=c.c_char_p, subject=c.c_char_p, kind=c.c_int, type=c.c_int, rank=c.c_size_t,
    shape=Shape, length=c.c_size_t, axes=c.c_char_p * 8,
)  # fmt: skip
Report = structure(
    method=c.c_int, precision=c.c_int, blocks=c.c_char_p, kernel_source=c.c_char_p,
    is_random=c.c_bool, status_counts=c.c_size_t * 9, redone=c.c_size_t, build_seconds=c.c_double,
    run_seconds=c.c_double, kernel_seconds=c.c_double, chain_seconds=c.c_double,
)  # fmt: skip
Destination = structure(arrays=c.POINTER(c.c_void_p), write=c.c_void_p, write_context=c.c_void_p)


@dataclass
class Problems:
    count: int
    shared: dict[str, Array]
    data: dict[str, Array]
    starts: dict[str, Array]

    def batch(self) -> Any:
        kinds = [(self.shared, 0, 0), (self.data, 0, 1), (self.starts, 1, 1)]
        inputs = [
            Input(
                name.encode(), None, role, layout, TYPES.index(array.dtype.str[1:]),
                array.ndim - layout, Shape(*array.shape[layout:]), array.ctypes.data,
            )
            for arrays, role, layout in kinds
            for name, array in arrays.items()
        ]  # fmt: skip
        return Batch(self.count, 0, None, (Input * len(inputs))(*inputs), len(inputs))


class Library:
    """The library, with one device open."""

    def __init__(self, path: Path, device: str) -> None:
        self.c = c.CDLL(str(path))
        self.c.modelc_job_results.restype = c.POINTER(Result)
        self.c.modelc_job_describe.restype = c.POINTER(Report)
        self.c.modelc_device_describe.restype = c.c_char_p  # The name comes first.
        self.device = self.create("device_open", device.encode())
        self.device_name: str = self.c.modelc_device_describe(self.device).decode()

    def call(self, name: str, result_type: Any, *arguments: Any) -> Any:
        function, error = getattr(self.c, f"modelc_{name}"), c.c_char_p()
        function.restype = result_type
        result = function(*arguments, c.byref(error))
        if not result:
            raise RuntimeError((error.value or b"").decode())
        return result

    def create(self, name: str, *arguments: Any) -> c.c_void_p:
        return c.c_void_p(self.call(name, c.c_void_p, *arguments))

    def load(self, path: Path) -> c.c_void_p:
        return self.create("model_load", bytes(path), None)

    def compile(self, text: str) -> c.c_void_p:
        return self.create("model_compile", text.encode(), None, None)

    def run(
        self,
        job: str,
        options_type: Any,
        model: c.c_void_p,
        problems: Problems,
        results: dict[str, Array],
        **options: Any,
    ) -> Any:
        """One whole call, from binding to freeing. `results` gains the arrays that it lacks."""
        only = [name.encode() for name in options.pop("only", [])]
        chosen = options_type(only=(c.c_char_p * len(only))(*only), only_count=len(only), **options)
        fit = self.create(
            f"{job}_create", model, self.device, c.byref(problems.batch()), c.byref(chosen)
        )
        count = c.c_size_t()
        addresses = []
        for result in self.c.modelc_job_results(fit, c.byref(count))[: count.value]:
            shape = (problems.count, *result.shape[: result.rank])
            name = result.name.decode()
            if name not in results:
                results[name] = np.empty(shape, TYPES[result.type])
            addresses.append(results[name].ctypes.data)
        destination = Destination((c.c_void_p * len(addresses))(*addresses))
        self.call("job_run", c.c_bool, fit, c.byref(destination))
        report = Report.from_buffer_copy(self.c.modelc_job_describe(fit).contents)
        self.c.modelc_job_free(fit)
        return report

    fit = partialmethod(run, "fit", FitOptions)
    sample = partialmethod(run, "sample", SampleOptions)
    simulate = partialmethod(run, "simulate", SimulateOptions)
