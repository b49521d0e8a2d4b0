"""Devices, and calls on them that Ctrl-C can stop."""

import concurrent.futures
import functools
import os
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, TypeVar

from ._library import Error, Memory, call, ffi, lib, text

T = TypeVar("T")
Progress = Callable[[float], object]

POLL_SECONDS = 0.1


@dataclass(frozen=True)
class DeviceInfo:
    name: str
    platform: str
    driver: str
    is_gpu: bool
    has_double: bool
    compute_units: int
    memory_bytes: int


def _describe(info: Any) -> DeviceInfo:
    values = [getattr(info, field.name) for field in fields(DeviceInfo)]
    return DeviceInfo(*[value if isinstance(value, int) else text(value) for value in values])  # type: ignore[arg-type]


@functools.cache
def _process_with_opencl() -> int:
    return os.getpid()


def _refuse_fork() -> None:
    """A driver's threads do not survive a fork, and a call would wait for them for ever."""
    if _process_with_opencl() != os.getpid():
        raise Error('OpenCL cannot be used after a fork; start processes by "spawn"')


def _restore_drivers() -> None:
    """Khronos's loader cuts this list up where it lies, and a child would see only one driver."""
    if drivers := os.environ.get("OCL_ICD_FILENAMES"):
        os.putenv("OCL_ICD_FILENAMES", drivers)


def devices() -> list[DeviceInfo]:
    """In the order of the numbers that `Device` takes."""
    _refuse_fork()
    infos = ffi.new("modelc_device_info[]", lib.modelc_device_list(ffi.NULL, 0))
    lib.modelc_device_list(infos, len(infos))
    _restore_drivers()
    return [_describe(info) for info in infos]


class Watch:
    """What a run and the thread that waits for it share."""

    def __init__(self, reports_progress: bool) -> None:
        self.done, self.is_cancelled = 0.0, False
        self.reports_progress = reports_progress

    def control(self, memory: Memory) -> Any:
        control = memory.new("modelc_control *", {"context": memory.handle(self)})
        control.is_cancelled = _is_cancelled
        if self.reports_progress:
            control.progress = _note_progress
        return control


_is_cancelled = ffi.callback("bool(void *)", lambda watch: ffi.from_handle(watch).is_cancelled)
_note_progress = ffi.callback(
    "void(void *, double)", lambda watch, done: setattr(ffi.from_handle(watch), "done", done)
)


class Device:
    """An open device: "auto", "gpu", "cpu", or a position in `devices()`.

    It keeps the kernels that it has built, and serves calls from any thread, one at a time."""

    def __init__(self, choice: str | int = "auto") -> None:
        _refuse_fork()
        memory = Memory()
        opened = call(lib.modelc_device_open, memory.string(str(choice)))
        _restore_drivers()
        self._handle = ffi.gc(opened, lib.modelc_device_free)
        self._thread = concurrent.futures.ThreadPoolExecutor(1, "modelc")
        self.info = _describe(lib.modelc_device_describe(opened))

    def __repr__(self) -> str:
        return f"<modelc.Device {self.info.name}>"

    def _serve(self, work: Callable[[Watch], T], progress: Progress | None) -> T:
        """Works on the device's own thread, since Python sees no signal during a call to C."""
        _refuse_fork()
        watch = Watch(progress is not None)
        future = None
        try:
            future = self._thread.submit(work, watch)
            while not concurrent.futures.wait([future], POLL_SECONDS).done:
                if progress:
                    progress(watch.done)
        except BaseException:
            watch.is_cancelled = True
            if future and not future.cancel():
                concurrent.futures.wait([future])
            raise
        result = future.result()
        if progress:
            progress(watch.done)
        return result


_open_once = functools.cache(Device)


def resolve(device: Device | str | int | None) -> Device:
    if isinstance(device, Device):
        return device
    return _open_once(os.environ.get("MODELC_DEVICE") or "auto" if device is None else str(device))
