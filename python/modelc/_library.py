"""libmodelc, declared by the header that it carries, so that the two cannot differ."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cffi
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

SONAME = "libmodelc.so.0"


class Error(Exception):
    """A fault in the model, the data, an option or the device."""

    __module__ = "modelc"


def _library_path() -> str:
    package = Path(__file__).resolve().parent
    own = (package / SONAME, package.parent.parent / "build" / ".libs" / SONAME)
    return os.environ.get("MODELC_LIBRARY") or str(next(filter(Path.exists, own), SONAME))


def _open(path: str) -> tuple[Any, Any]:
    interface: Any = cffi.FFI()
    interface.cdef("const char *modelc_header(void);")
    try:
        library = interface.dlopen(path)
    except OSError as error:
        raise ImportError(
            f"{path} cannot be loaded. Install modelc, or set MODELC_LIBRARY. {error}"
        ) from None
    header = interface.string(library.modelc_header()).decode()
    # Of the preprocessor's lines, cffi reads only those that define numbers.
    header = re.sub(r"(?s)#ifdef __cplusplus.*?#endif", "", header)
    interface.cdef(re.sub(r"(?m)^#(?!define \w+ \d).*", "", header), override=True)
    return interface, library


ffi, lib = _open(_library_path())


def text(pointer: Any) -> str:
    return str(ffi.string(pointer).decode(errors="replace")) if pointer else ""


def choices(enumeration: Any) -> dict[str, int]:
    """MODELC_METHOD_NELDER_MEAD is "nelder-mead"."""
    numbers = enumeration.relements
    start = len(os.path.commonprefix(list(numbers)).rpartition("_")[0]) + 1
    words = {name[start:].lower().replace("_", "-"): k for name, k in numbers.items()}
    words.pop("count", None)
    return dict(sorted(words.items(), key=lambda item: item[1]))


def word(enumeration: str, number: int) -> str:
    """The reverse of `choices`, from a type's name."""
    name: str = ffi.typeof(enumeration).elements[number]
    return name[len(enumeration.removesuffix("_kind")) + 1 :].lower().replace("_", "-")


TYPE_CODES = {np.dtype(name): k for name, k in choices(ffi.typeof("modelc_type")).items()}
DTYPES = {code: dtype for dtype, code in TYPE_CODES.items()}


def call(function: Any, *arguments: Any) -> Any:
    """For functions whose last argument receives an error."""
    error = ffi.new("char **")
    result = function(*arguments, error)
    if not result:
        message = text(error[0])
        lib.modelc_error_free(error[0])
        raise Error(message)
    return result


def listed(function: Any, owner: Any) -> list[Any]:
    """For functions that return an array, and its length through their last argument."""
    count = ffi.new("size_t *")
    items = function(owner, count)
    return [items[k] for k in range(count[0])]


class Memory:
    """Keeps what C structures point to, for as long as it lives."""

    def __init__(self) -> None:
        self._kept: list[Any] = []

    def new(self, declaration: str, content: Any = None) -> Any:
        self._kept.append(ffi.new(declaration, content))
        return self._kept[-1]

    def string(self, value: str | os.PathLike[str] | None) -> Any:
        if value is None:
            return ffi.NULL
        if "\0" in os.fspath(value):
            raise Error("a text holds a NUL character")
        return self.new("char[]", os.fspath(value).encode(errors="surrogateescape"))

    def strings(self, values: Sequence[str | os.PathLike[str]]) -> Any:
        return self.new("char *[]", [self.string(value) for value in values])

    def address(self, array: Array) -> Any:
        self._kept.append(ffi.from_buffer(array))
        return self._kept[-1]

    def handle(self, value: object) -> Any:
        self._kept.append(ffi.new_handle(value))
        return self._kept[-1]
