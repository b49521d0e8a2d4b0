"""Matches a call's arguments to a model's variables."""

import difflib
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ._batch import Batch, Input, Variable
from ._library import Error
from ._results import Results


def _is_pandas(value: object, *classes: str) -> bool:
    """Without importing it: if nobody has, this is not one of its objects."""
    pandas = sys.modules.get("pandas")
    return bool(pandas) and isinstance(value, tuple(getattr(pandas, name) for name in classes))


def _unknown(name: str, what: str, known: Iterable[str]) -> Error:
    close = difflib.get_close_matches(str(name), list(known), 1)
    return Error(f"`{name}` is not {what}" + (f"; did you mean `{close[0]}`?" if close else ""))


def split_keywords(
    variables: Mapping[str, Variable], data: Any, keywords: Mapping[str, Any], known: Iterable[str]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Into data and options, of which `known` names all."""
    inputs, options = {}, {}
    for name, value in keywords.items():
        kind = variables[name].kind if name in variables else None
        if name in known:
            if kind == "data" and (data is None or name not in data):
                raise Error(
                    f"`{name}` is both an option and the model's data; give the data in the "
                    f'first argument, as in {{"{name}": ...}}'
                )
            options[name] = value
        elif kind == "parameter":
            raise Error(f'`{name}` is a parameter: write fix={{"{name}": ...}}, or start=')
        elif kind:
            inputs[name] = value
        else:
            raise _unknown(name, "an option, nor data or a size of the model", [*variables, *known])
    return inputs, options


def _from_results(variable: Variable, results: Results, takes_draws: bool) -> Input | None:
    name = variable.name
    has_draws = name in results and results._quantities[name].kind == "draws"
    if name not in results or (has_draws and not takes_draws):
        name = f"{name}_mean"
        if name not in results:
            return None
        if variable.is_integer:
            raise Error(f"`{variable.name}` is a whole number, which its mean is not")
    return Input(variable, results[name], rank=len(results._quantities[name].shape))


def _parameters(variables: Mapping[str, Variable], values: Any, takes_draws: bool) -> list[Input]:
    parameters = {name: each for name, each in variables.items() if each.kind == "parameter"}
    if isinstance(values, Results):
        found = [_from_results(each, values, takes_draws) for each in parameters.values()]
        if not any(found):
            raise Error("the earlier results have none of this model's parameters")
        return [given for given in found if given]
    for name in values:
        if name not in parameters:
            raise _unknown(name, "a parameter of the model", parameters)
    return [Input(parameters[name], values[name]) for name in values]


def _data(variables: Mapping[str, Variable], data: Any, named: Mapping[str, Any]) -> list[Input]:
    is_frame = _is_pandas(data, "DataFrame")
    if data is not None and not is_frame and not isinstance(data, Mapping):
        raise Error("the first argument is a frame or a mapping; name an array, as in y=array")
    inputs = []
    for name, variable in variables.items():
        if name in named:
            inputs.append(Input(variable, named[name]))
        elif data is None or name not in data or variable.kind == "parameter":
            continue
        elif isinstance(data, Results):
            if data._quantities[name].kind == "data":
                inputs.append(Input(variable, data[name], rank=len(variable.axes)))
        elif not is_frame:
            inputs.append(Input(variable, data[name]))
        elif variable.kind == "data":
            inputs.append(Input(variable, name))
    return inputs


def _require_same_labels(batch: Batch, earlier: Results) -> None:
    """Earlier results are matched by position."""
    if batch.groups is None:
        batch.groups = earlier.groups
    if earlier.groups is not None and not earlier.groups.equals(batch.groups):
        raise Error("the earlier results have other groups, or another order of them")
    for size, labels in earlier.levels.items():
        if not np.array_equal(labels, batch.levels.get(size, labels)):
            raise Error(f"the earlier results have other labels of `{size}`")


def gather(
    variables: Mapping[str, Variable],
    data: Any,
    named: Mapping[str, Any],
    by: str | Sequence[str] | None,
    fix: Any,
    start: Any,
    takes_draws: bool,
) -> Batch:
    fixed = _parameters(variables, {} if fix is None else fix, takes_draws)
    held = {given.variable.name for given in fixed}
    starts = _parameters(variables, {} if start is None else start, takes_draws=False)
    if isinstance(start, Results):
        starts = [given for given in starts if given.variable.name not in held]
    for given in starts:
        given.is_start = True
    batch = Batch([*_data(variables, data, named), *fixed, *starts])
    frame = data if _is_pandas(data, "DataFrame") else None
    if by is not None and frame is None:
        raise Error("`by` needs a data frame as the first argument")
    if frame is not None or any(
        given.variable.levels or _is_pandas(given.value, "Series", "DataFrame")
        for given in batch.inputs
    ):
        from ._frames import bind

        bind(batch, variables, frame, by)
    for earlier in (data, fix, start):
        if isinstance(earlier, Results):
            _require_same_labels(batch, earlier)
    return batch
