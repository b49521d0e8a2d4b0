"""Runs a batch, on an earlier call's job where that would compile to the same kernels."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _options
from ._batch import Batch
from ._device import Device, Watch
from ._library import DTYPES, Array, Error, Memory, call, ffi, lib, listed, text, word
from ._results import STATUS_NAMES, Quantity, Report, Results


def _describe(result: Any) -> Quantity:
    return Quantity(
        text(result.name),
        text(result.subject),
        word("modelc_result_kind", result.kind),
        DTYPES[result.type],
        tuple(result.shape[0 : result.rank]),
        tuple(text(axis) for axis in result.axes[0 : result.rank]),
    )


def _room(quantity: Quantity, batch: tuple[int, ...], out: Mapping[str, Array]) -> Array:
    shape = (*batch, *quantity.shape)
    array = out.get(quantity.name)
    if array is None:
        return np.empty(shape, quantity.dtype)
    if array.shape != shape or array.dtype != quantity.dtype or not array.flags.carray:
        raise Error(
            f"`out` must have `{quantity.name}` as a writable, contiguous array of "
            f"{quantity.dtype}, of shape {shape}"
        )
    return array


class Job:
    """Use it only on its device's thread."""

    def __init__(
        self, kind: str, model: Any, device: Device, batch: Any, options: Mapping[str, Any]
    ) -> None:
        memory, borrowed = Memory(), (model, device._handle)
        create = getattr(lib, f"modelc_{kind}_create")
        created = call(create, *borrowed, batch, _options.to_c(memory, kind, options))
        # The destructor holds on to what the job borrows.
        self._handle = ffi.gc(created, lambda job, _=borrowed: lib.modelc_job_free(job))
        results = map(_describe, listed(lib.modelc_job_results, created))
        self._quantities = {quantity.name: quantity for quantity in results}
        self._build_seconds = 0.0

    def rebind(self, batch: Any) -> bool:
        return bool(lib.modelc_job_rebind(self._handle, batch))

    def run(self, batch: Batch, seed: int, out: Mapping[str, Array], watch: Watch) -> Results:
        memory, shape = Memory(), batch.shape or ()
        arrays = {name: _room(each, shape, out) for name, each in self._quantities.items()}
        picked, written = batch.picked, arrays
        if picked is not None:
            count = (int(picked.sum()),)
            written = {name: _room(each, count, {}) for name, each in self._quantities.items()}
        addresses = memory.new("void *[]", [memory.address(array) for array in written.values()])
        lib.modelc_job_reseed(self._handle, seed)
        lib.modelc_job_control(self._handle, watch.control(memory))
        call(lib.modelc_job_run, self._handle, memory.new("modelc_destination *", [addresses]))
        if picked is not None:
            for name, array in arrays.items():
                array.fill(np.nan if array.dtype.kind == "f" else 0)
                array[picked] = written[name]
        report = self._report(seed)
        return Results(arrays, self._quantities, shape, batch.groups, batch.levels, report)

    def _report(self, seed: int) -> Report:
        report = lib.modelc_job_describe(self._handle)
        built_before, self._build_seconds = self._build_seconds, report.build_seconds
        return Report(
            word("modelc_method", report.method) if report.method else None,
            word("modelc_precision", report.precision),
            seed if report.is_random else None,
            {name: n for name, n in zip(STATUS_NAMES, report.status_counts, strict=True) if n},
            report.redone,
            report.build_seconds - built_before,
            report.run_seconds,
            report.kernel_seconds,
            report.chain_seconds,
        )
