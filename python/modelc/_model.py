"""A model, and the four things that can be done with it."""

import os
import secrets
import warnings
from collections import deque
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from . import _batch, _device, _inputs, _options
from ._batch import Variable
from ._device import Device, Progress, Watch
from ._job import Job
from ._library import Array, Error, Memory, call, ffi, lib, listed, text
from ._results import Results, StatusWarning

if TYPE_CHECKING:
    import pandas as pd

Path: TypeAlias = str | os.PathLike[str]
Data: TypeAlias = "pd.DataFrame | Mapping[str, Any] | None"
Values: TypeAlias = Mapping[str, Any] | None
Columns: TypeAlias = str | Sequence[str] | None

KEPT_JOBS = 8
CALL_OPTIONS = {"device", "progress", "out", "problems"}


def _describe(variable: Any) -> Variable:
    return Variable(
        text(variable.name),
        ffi.typeof("modelc_variable_kind").elements[variable.kind].removeprefix("MODELC_").lower(),
        tuple(text(axis) for axis in variable.axes[0 : variable.rank]),
        variable.is_integer,
        variable.is_optional,
        variable.is_observed,
        text(variable.levels) or None,
    )


def _model_options(
    memory: Memory, where: str | None, noise: str | None, link: Path | Sequence[Path]
) -> Any:
    paths = [link] if isinstance(link, str | os.PathLike) else link
    fields = {"where": memory.string(where), "noise": memory.string(noise)}
    return memory.new(
        "modelc_model_options *",
        {**fields, "link": memory.strings(paths), "link_count": len(paths)},
    )


class Model:
    """A compiled model. Threads can share it.

    Each method takes data as keywords, or from the frame, mapping or earlier results that come
    first. Axes beyond a variable's declared ones count problems, as do the groups of `by`. `fix`
    and `start` give parameters, by name or as earlier results. Any other keyword is an option:
    `mask`, `device`, `progress`, `out`, `problems`, or one of the command line's, with `_` for `-`.
    """

    def __init__(
        self,
        text: str,
        *,
        path: Path | None = None,
        where: str | None = None,
        noise: str | None = None,
        link: Path | Sequence[Path] = (),
    ) -> None:
        """`path` names the text in messages, and `use "FILE"` looks beside it."""
        if not isinstance(text, str):
            raise Error("Model takes a model's text; Model.load takes a path")
        memory = Memory()
        options = _model_options(memory, where, noise, link)
        self._own(call(lib.modelc_model_compile, memory.string(text), memory.string(path), options))

    @classmethod
    def load(
        cls,
        name: Path,
        *,
        where: str | None = None,
        noise: str | None = None,
        link: Path | Sequence[Path] = (),
    ) -> "Model":
        """From a file, or a standard model such as "dmri/tensor"."""
        memory, model = Memory(), cls.__new__(cls)
        options = _model_options(memory, where, noise, link)
        model._own(call(lib.modelc_model_load, memory.string(name), options))
        return model

    def _own(self, handle: Any) -> None:
        self._handle = ffi.gc(handle, lib.modelc_model_free)
        self._jobs: deque[tuple[object, Job]] = deque(maxlen=KEPT_JOBS)
        described = map(_describe, listed(lib.modelc_model_variables, handle))
        self.variables: Mapping[str, Variable] = {each.name: each for each in described}

    def fit(
        self,
        data: Data = None,
        /,
        *,
        by: Columns = None,
        fix: Values = None,
        start: Values = None,
        **keywords: Any,
    ) -> Results:
        """The best estimate and standard errors for every problem."""
        return self._run("fit", data, by, fix, start, keywords)

    def sample(
        self,
        data: Data = None,
        /,
        *,
        by: Columns = None,
        fix: Values = None,
        start: Values = None,
        **keywords: Any,
    ) -> Results:
        """Posterior summaries and, with `save_draws=True`, the draws."""
        return self._run("sample", data, by, fix, start, keywords)

    def simulate(
        self, data: Data = None, /, *, by: Columns = None, fix: Values = None, **keywords: Any
    ) -> Results:
        """Draws the parameters that are not fixed, then the observed data that are not given."""
        return self._run("simulate", data, by, fix, None, keywords)

    def eval(
        self, data: Data = None, /, *, by: Columns = None, fix: Values = None, **keywords: Any
    ) -> Results:
        """Outputs, predictions and log densities at the fixed parameters."""
        return self._run("eval", data, by, fix, None, keywords)

    def _job(self, kind: str, device: Device, batch: Any, options: dict[str, Any]) -> Job:
        key = (kind, device, options)
        for kept_key, job in list(self._jobs):
            if kept_key == key and job.rebind(batch):
                return job
        job = Job(kind, self._handle, device, batch, options)
        self._jobs.appendleft((key, job))
        return job

    def _run(
        self, kind: str, data: Any, by: Columns, fix: Values, start: Values, keywords: Values
    ) -> Results:
        known = {*CALL_OPTIONS, *_options.option_types(kind)}
        if "mask" not in self.variables:
            known.add("mask")
        named, given = _inputs.split_keywords(self.variables, data, keywords or {}, known)
        device = _device.resolve(given.pop("device", None))
        progress: Progress | None = given.pop("progress", None)
        out: Mapping[str, Array] = given.pop("out", None) or {}
        mask = given.pop("mask", None)
        options = _options.checked(kind, given)
        seed = options.pop("seed") if "seed" in options else secrets.randbits(64)
        batch = _inputs.gather(self.variables, data, named, by, fix, start, kind == "eval")
        memory = Memory()
        described = _batch.to_c(memory, batch, options.pop("problems", None), mask)
        _batch.refuse_overlap(batch, out)

        def work(watch: Watch, _: Memory = memory) -> Results:
            return self._job(kind, device, described, options).run(batch, seed, out, watch)

        results = device._serve(work, progress)
        counts = results.report.status_counts
        if counts.keys() - {"ok", "at_bound"}:
            summary = ", ".join(f"{count} {name}" for name, count in counts.items())
            warnings.warn(f"{summary}; see the result `status`", StatusWarning, stacklevel=3)
        return results
