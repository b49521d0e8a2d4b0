"""Puts labelled inputs in order: a frame's rows into groups, and labels into levels."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ._batch import Batch, Input, Variable, as_numbers
from ._library import Array, Error

Labelled = pd.Series | pd.DataFrame


def _columns(frame: pd.DataFrame, names: Any) -> Any:
    for name in names if isinstance(names, list) else [names]:
        if (count := list(frame.columns).count(name)) != 1:
            raise Error(f"the frame has {count or 'no'} columns named `{name}`")
    return frame[names]


def _names_columns(given: Input) -> bool:
    value = given.value
    is_list = isinstance(value, list) and bool(value) and isinstance(value[0], str)
    return isinstance(value, str) or (is_list and not given.variable.levels)


def _is_rows(given: Input, frame: pd.DataFrame | None) -> bool:
    if frame is None or not isinstance(given.value, Labelled):
        return False
    return given.value.index.equals(frame.index) and given.value.index.names == frame.index.names


def _as_labels(value: Any) -> Array:
    """Integers are numbered many times faster if they do not become objects."""
    dtype = getattr(value, "dtype", None)
    is_whole = isinstance(dtype, np.dtype) and dtype.kind in "iu" and dtype.isnative
    return np.asarray(value, None if is_whole else object)


def _number_levels(batch: Batch, variables: Mapping[str, Variable]) -> None:
    """Replaces labels by their places in sorted order, pooled among the data of one size."""
    for size in dict.fromkeys(given.variable.levels for given in batch.inputs):
        if not size:
            continue
        members = [given for given in batch.inputs if given.variable.levels == size]
        labels = [_as_labels(given.value) for given in members]
        if len({array.dtype for array in labels}) > 1:
            labels = [array.astype(object) for array in labels]
        pooled = pd.Series(np.concatenate([array.ravel() for array in labels])).infer_objects()
        codes, found = pd.factorize(pooled, sort=True)
        if not len(found):
            raise Error(f"`{members[0].variable.name}` has no labels: all are missing")
        batch.levels[size] = np.asarray(found)
        codes = np.where(codes < 0, np.nan, codes) if codes.min() < 0 else codes.astype(np.int32)
        parts = np.split(codes, np.cumsum([a.size for a in labels]))
        for given, array, part in zip(members, labels, parts, strict=False):
            numbers = part.reshape(array.shape)
            if isinstance(given.value, Labelled):
                given.value = type(given.value)(numbers, given.value.index)
            else:
                given.value = numbers
        stated = [given.value for given in batch.inputs if given.variable.name == size]
        if not stated:
            batch.inputs.append(Input(variables[size], len(found)))
        elif np.any(stated[0] != len(found)):
            raise Error(f"`{size}` is given as {stated[0]}, but there are {len(found)} labels")


def _constants(given: Input, keys: Array, count: int, within: str) -> Array:
    """The value that the rows of each key share. Missing ones are passed over."""
    rows = as_numbers(given.variable.name, given.value)
    grouped = pd.DataFrame(rows.reshape(len(rows), -1)).groupby(keys)
    if (grouped.nunique() > 1).any(axis=None):
        raise Error(f"`{given.variable.name}` has one value for {within}, but its column varies")
    return grouped.first().reindex(range(count)).to_numpy().reshape(count, *rows.shape[1:])


def _by_label(given: Input, labels: "pd.Index[Any]", what: str) -> Array:
    name, value = given.variable.name, given.value
    if not value.index.is_unique:
        raise Error(f"`{name}` is matched to the {what} by its index, which repeats a label")
    absent = labels[~labels.isin(value.index)]
    if len(absent) and not given.is_start:
        raise Error(f"`{name}` is matched to the {what} by its index, which lacks {absent[0]!r}")
    return as_numbers(name, value.reindex(labels))


def _gather_levels(batch: Batch, frame: pd.DataFrame | None) -> None:
    """Puts the inputs that have a value for each level in the levels' order."""
    keys = [g for g in batch.inputs if _is_rows(g, frame) and g.value.ndim == 1]
    keys = [replace(key) for key in keys]
    for given in batch.inputs:
        size = given.variable.axes[0] if given.variable.axes else ""
        if size not in batch.levels or not isinstance(given.value, Labelled):
            continue
        labels, own = batch.levels[size], [key for key in keys if key.variable.levels == size]
        if _is_rows(given, frame) and len(own) == 1:
            given.value = _constants(given, own[0].value.to_numpy(), len(labels), f"each of {size}")
        else:
            given.value = _by_label(given, pd.Index(labels), f"labels of `{size}`")
        given.rank = len(given.variable.axes)


def _group(batch: Batch, frame: pd.DataFrame, by: list[str]) -> Array:
    """Makes a problem of each label, in order of first appearance. Returns each row's."""
    labels = _columns(frame, by)
    if labels.isna().any(axis=None):
        raise Error(f"a row has no label in {' or '.join(f'`{name}`' for name in by)}")
    index: Any = pd.MultiIndex.from_frame(labels) if len(by) > 1 else pd.Index(labels[by[0]])
    keys, groups = index.factorize()
    batch.groups = groups.set_names(by)
    batch.include((len(groups),), "`by`")
    return np.asarray(keys)


def _bind_rows(batch: Batch, frame: pd.DataFrame, by: list[str]) -> None:
    columns = [given for given in batch.inputs if _is_rows(given, frame)]
    long = [given for given in columns if given.value.ndim == len(given.variable.axes)]
    if not by and not long:
        if columns:
            batch.groups = frame.index
        for given in columns:
            given.rank = len(given.variable.axes)
        return
    keys = _group(batch, frame, by) if by else np.zeros(len(frame), int)
    for given in columns:
        if given.value.ndim > len(given.variable.axes):
            count, within = (len(batch.groups), "each group") if by else (1, "all rows")
            constants = _constants(given, keys, count, within)
            given.value, given.rank = constants if by else constants[0], len(given.variable.axes)
        else:
            given.value = as_numbers(given.variable.name, given.value)
    if not by:
        return
    order = np.argsort(keys, kind="stable")
    batch.row_starts = np.concatenate([[0], np.cumsum(np.bincount(keys))])
    row_axes = {given.variable.axes[0] for given in long}
    for given in batch.inputs:
        axes, is_plain = given.variable.axes, not isinstance(given.value, Labelled)
        if is_plain and axes and axes[0] in row_axes and given.rank is None:
            rows = as_numbers(given.variable.name, given.value)
            if rows.ndim == len(axes) and len(rows) == len(frame):
                given.value, given.is_ragged = rows[order], True


def _bind_others(batch: Batch, frame: pd.DataFrame | None) -> None:
    """What still has an index is matched to the problems by it, or must agree with the rest."""
    index = frame.index if frame is not None else None
    for given in batch.inputs:
        if not isinstance(given.value, Labelled) or _is_rows(given, frame):
            continue
        if batch.groups is not None and given.value.ndim == len(given.variable.axes) + 1:
            given.value = _by_label(given, batch.groups, "problems")
            given.rank = len(given.variable.axes)
        elif index is not None and len(index) == len(given.value):
            if not index.equals(given.value.index):
                raise Error(
                    f"the index of `{given.variable.name}` differs from that of the other data; "
                    "to match by position, give an array"
                )
        elif index is None:
            index = given.value.index


def bind(
    batch: Batch, variables: Mapping[str, Variable], frame: Any, by: str | Sequence[str] | None
) -> None:
    if frame is not None:
        if not len(frame):
            raise Error("the frame has no rows")
        for given in batch.inputs:
            if _names_columns(given):
                given.value = _columns(frame, given.value)
    _number_levels(batch, variables)
    _gather_levels(batch, frame)
    if frame is not None:
        _bind_rows(batch, frame, [by] if isinstance(by, str) else list(by or ()))
    _bind_others(batch, frame)
