"""A run's results as arrays, a data frame or ArviZ data."""

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ._library import Array, Error, lib, text

if TYPE_CHECKING:
    import pandas as pd

STATUS_NAMES = tuple(text(lib.modelc_status_name(k)) for k in range(lib.MODELC_STATUS_COUNT))
"""The word for each code in the result `status`."""


class StatusWarning(UserWarning):
    """Some problems are neither `ok` nor `at_bound`."""


@dataclass(frozen=True)
class Report:
    """What was decided for a run, and what it did."""

    method: str | None
    precision: str
    seed: int | None
    status_counts: dict[str, int]
    redone: int
    build_seconds: float
    run_seconds: float
    kernel_seconds: float
    chain_seconds: float


@dataclass(frozen=True)
class Quantity:
    name: str
    subject: str
    kind: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    axes: tuple[str, ...]


@dataclass(repr=False, eq=False)
class Results(Mapping[str, Array]):
    """Arrays by name. Each has the batch's axes, and then its own."""

    _arrays: dict[str, Array]
    _quantities: dict[str, Quantity]
    shape: tuple[int, ...]
    """Of the batch."""
    groups: "pd.Index[Any] | None"
    """Each problem's label, if the problems came from a frame."""
    levels: dict[str, Array]
    """For each size that counts labels, the labels in order."""
    report: Report

    def __getitem__(self, name: str) -> Array:
        return self._arrays[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays)

    def __len__(self) -> int:
        return len(self._arrays)

    def __repr__(self) -> str:
        counts = ", ".join(f"{count} {name}" for name, count in self.report.status_counts.items())
        return f"<modelc.Results of shape {self.shape} ({counts}): {', '.join(self)}>"

    def _columns(self, quantity: Quantity) -> list[str]:
        if not quantity.shape:
            return [quantity.name]
        axes = zip(quantity.axes, quantity.shape, strict=True)
        labels = [self.levels.get(axis, range(length)) for axis, length in axes]
        suffix = quantity.name.removeprefix(quantity.subject)
        places = (",".join(map(str, place)) for place in itertools.product(*labels))
        return [f"{quantity.subject}[{place}]{suffix}" for place in places]

    def to_frame(self) -> "pd.DataFrame":
        """A row for each problem and a column for each number, as in a CSV file, without draws."""
        import pandas as pd

        count = math.prod(self.shape)
        columns: dict[str, Any] = {}
        for name, quantity in self._quantities.items():
            if quantity.kind != "draws":
                rows = self[name].reshape(count, math.prod(quantity.shape))
                columns.update(zip(self._columns(quantity), rows.T, strict=True))
        columns["status"] = pd.Categorical.from_codes(columns["status"], pd.Index(STATUS_NAMES))
        index = self.groups
        if index is None and len(self.shape) > 1:
            names = [f"problem[{axis}]" for axis in range(len(self.shape))]
            index = pd.MultiIndex.from_product([range(n) for n in self.shape], names=names)
        return pd.DataFrame(columns, index)

    def _batch_axes(self) -> tuple[list[str], dict[str, Any]]:
        if len(self.shape) != 1:
            return [f"problem_{axis}" for axis in range(len(self.shape))], {}
        if self.groups is None:
            return ["problem"], {}
        if self.groups.nlevels > 1:
            return ["problem"], {"problem": [",".join(map(str, label)) for label in self.groups]}
        return ["problem"], {"problem": self.groups.to_numpy()}

    def to_arviz(self) -> Any:
        """The draws of `save_draws=True`, in ArviZ's groups `posterior` and `sample_stats`."""
        import arviz
        import xarray as xr

        batch_axes, labels = self._batch_axes()
        groups: dict[str, dict[str, Any]] = {"posterior": {}, "sample_stats": {}}
        for name, quantity in self._quantities.items():
            if quantity.kind != "draws":
                continue
            axes = ["chain", "draw"]
            for place, axis in enumerate(quantity.axes[2:]):
                # In xarray, an axis has a name that no array and no other axis of its array has.
                is_free = axis and axis not in (*axes, *batch_axes, *self)
                axes.append(axis if is_free else f"{name}_dim_{place}")
                if axis in self.levels:
                    labels[axes[-1]] = self.levels[axis]
            draws = xr.DataArray(self[name], dims=[*batch_axes, *axes])
            draws = draws.assign_coords(
                {a: labels.get(str(a), range(n)) for a, n in draws.sizes.items()}
            )
            group = "sample_stats" if name in ("log_likelihood", "log_prior") else "posterior"
            groups[group][name] = draws.transpose("chain", "draw", ...)
        if not any(groups.values()):
            raise Error("these results have no draws; sample with save_draws=True")
        datasets = {name: xr.Dataset(arrays) for name, arrays in groups.items()}
        if arviz.__version__.startswith("0."):
            return arviz.InferenceData(**datasets)
        return xr.DataTree.from_dict(datasets)
