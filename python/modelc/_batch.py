"""Arrays as a batch: an input's axes beyond its declared ones count problems."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ._library import TYPE_CODES, Array, Error, Memory, ffi, lib


@dataclass(frozen=True)
class Variable:
    """Data, a size or a parameter. `axes` are as the model writes them."""

    name: str
    kind: str
    axes: tuple[str, ...]
    is_integer: bool
    is_optional: bool
    is_observed: bool
    levels: str | None
    """For `level` data, the size that counts its labels."""


@dataclass
class Input:
    variable: Variable
    value: Any
    is_start: bool = False
    is_ragged: bool = False
    rank: int | None = None
    """For one problem, if it is known rather than inferred."""


@dataclass
class Batch:
    inputs: list[Input]
    shape: tuple[int, ...] | None = None
    origin: str = ""
    """What gave the shape."""
    groups: Any = None
    """A pandas index with a label for each problem."""
    row_starts: Array | None = None
    levels: dict[str, Array] = field(default_factory=dict)
    picked: Array | None = None
    """Under a mask, whether each problem runs."""

    def include(self, shape: tuple[int, ...], origin: str) -> None:
        if self.shape is None:
            self.shape, self.origin = shape, origin
        elif self.shape != shape:
            raise Error(f"{origin} has a batch of shape {shape}, but {self.origin} {self.shape}")


def as_numbers(name: str, value: Any) -> Array:
    """The value itself if C can read it as it is, and else a copy with the same numbers."""
    try:
        if np.ma.is_masked(value):
            value = np.ma.filled(value.astype(np.result_type(value.dtype, np.float32)), np.nan)
        array = np.asarray(value)
        if array.dtype == object:
            if hasattr(value, "to_numpy"):
                array = value.astype(object).to_numpy(na_value=np.nan)
            if not any(isinstance(item, str | bytes) for item in array.flat):
                array = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise Error(f"`{name}` is not an array of numbers: {error}") from None
    dtype = array.dtype.newbyteorder("=")
    if dtype.kind == "b":
        array, dtype = array.view(np.uint8), np.dtype(np.uint8)
    elif dtype.kind == "f" and dtype not in TYPE_CODES:
        dtype = np.dtype(np.float32 if dtype.itemsize < 4 else np.float64)
    if dtype not in TYPE_CODES:
        found = "text" if dtype.kind in "OSUT" else dtype
        raise Error(f"`{name}` must hold real numbers, not {found}")
    if array.dtype == dtype and array.flags.c_contiguous and array.flags.aligned:
        return array
    return np.array(array, dtype, order="C")


def _lay_out(batch: Batch, given: Input) -> tuple[Array, int, tuple[int, ...]]:
    """The numbers, their layout and one problem's shape."""
    variable = given.variable
    array = as_numbers(variable.name, given.value)
    if given.is_ragged:
        return array, lib.MODELC_RAGGED, array.shape
    rank = len(variable.axes) if given.rank is None else given.rank
    is_lone_column = array.ndim == 2 and array.shape[1] == 1 and variable.axes != ("1",)
    if given.rank is None and rank == 1 and is_lone_column:
        array = array[:, 0]
    if array.ndim <= rank:
        return array, lib.MODELC_SHARED, array.shape
    if variable.kind == "size":
        raise Error(f"`{variable.name}` is a size, which is one number")
    batch.include(array.shape[: array.ndim - rank], f"`{variable.name}`")
    return array, lib.MODELC_PER_PROBLEM, array.shape[array.ndim - rank :]


def _pick(batch: Batch, mask: Any) -> Array:
    if batch.row_starts is not None:
        raise Error("`mask` does not go with `by`; leave those groups out of the frame")
    numbers = as_numbers("mask", mask)
    batch.include(numbers.shape, "`mask`")
    picked: Array = (numbers != 0) & ~np.isnan(numbers)
    if not picked.any():
        raise Error("`mask` picks no problem")
    return picked


def to_c(memory: Memory, batch: Batch, problems: int | None, mask: Any) -> Any:
    """Also settles the batch's shape, and which of its problems are picked."""
    laid_out = [_lay_out(batch, given) for given in batch.inputs]
    batch.picked = None if mask is None else _pick(batch, mask)
    inputs = []
    for given, (array, layout, shape) in zip(batch.inputs, laid_out, strict=True):
        if batch.picked is not None and layout == lib.MODELC_PER_PROBLEM:
            array = np.ascontiguousarray(array[batch.picked])
        inputs.append(
            {
                "name": memory.string(given.variable.name),
                "role": lib.MODELC_START if given.is_start else lib.MODELC_VALUE,
                "layout": layout,
                "type": TYPE_CODES[array.dtype],
                "rank": len(shape),
                "shape": shape,
                "values": memory.address(array),
            }
        )
    if problems is not None and (batch.shape is None or math.prod(batch.shape) != problems):
        batch.include((problems,), "`problems`")
    fields = {
        "problem_count": math.prod(batch.shape or ()),
        "inputs": memory.new("modelc_input[]", inputs),
        "input_count": len(inputs),
    }
    if batch.row_starts is not None:
        fields["row_starts"] = memory.new("size_t[]", batch.row_starts.tolist())
    if batch.picked is not None:
        positions = np.flatnonzero(batch.picked).astype(np.uintp)
        fields["positions"] = ffi.cast("size_t *", memory.address(positions))
        fields["problem_count"], fields["count_before_masking"] = len(positions), batch.picked.size
    return memory.new("modelc_batch *", fields)


def refuse_overlap(batch: Batch, out: Mapping[str, Array]) -> None:
    for name, array in out.items():
        for given in batch.inputs:
            if isinstance(given.value, np.ndarray) and np.may_share_memory(array, given.value):
                raise Error(f"`{name}` in `out` would overwrite the input `{given.variable.name}`")
