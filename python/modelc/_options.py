"""Keywords as the fields of modelc.h's structures of options."""

import functools
import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np

from ._library import Error, Memory, choices, ffi

# These are set through `only` and `warmup`.
DERIVED = {"only_count", "skips_warmup"}
LARGEST_COUNT = 2_000_000_000


@functools.cache
def option_types(job: str) -> dict[str, Any]:
    fields = ffi.typeof(f"modelc_{job}_options").fields
    return {name: field.type for name, field in fields if name not in DERIVED}


def _convert(name: str, kind: Any, value: Any) -> Any:
    """To C, zero is the default, so a zero that was asked for must not get through."""
    if kind.kind == "enum":
        words = choices(kind)
        if value in words:
            return words[value]
        wanted = "one of " + ", ".join(words)
    elif kind.cname == "_Bool":
        if isinstance(value, bool | np.bool_):
            return bool(value)
        wanted = "True or False"
    elif kind.cname == "double":
        if isinstance(value, numbers.Real) and float(value) > 0:
            return float(value)
        wanted = "a positive number"
    else:
        least = 0 if name in ("warmup", "seed") else 1
        most = 2**64 - 1 if name == "seed" else LARGEST_COUNT
        if isinstance(value, numbers.Integral) and least <= int(value) <= most:
            return int(value)
        wanted = f"a whole number from {least} to {most}"
    raise Error(f"`{name}` takes {wanted}, not {value!r}")


def checked(job: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """The fields' values. `only` becomes a tuple, so that they can key a dictionary."""
    options: dict[str, Any] = {}
    for name, value in given.items():
        if value is None:
            continue
        if name == "only":
            options[name] = ((value,) if isinstance(value, str) else tuple(value)) or ("status",)
        else:
            kind = ffi.typeof("size_t") if name == "problems" else option_types(job)[name]
            options[name] = _convert(name, kind, value)
    if options.get("warmup") == 0:
        options["skips_warmup"] = True
    return options


def to_c(memory: Memory, job: str, options: Mapping[str, Any]) -> Any:
    only = options.get("only", ())
    fields = {**options, "only": memory.strings(only), "only_count": len(only)}
    return memory.new(f"modelc_{job}_options *", fields)
