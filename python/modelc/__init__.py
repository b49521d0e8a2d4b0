"""Fit or sample one model for many independent problems, on a GPU or the CPU.

results = modelc.Model(text).fit(y=array)
"""

from ._batch import Variable
from ._device import Device, DeviceInfo, devices
from ._library import Error, lib, text
from ._model import Model
from ._results import STATUS_NAMES, Report, Results, StatusWarning

__version__ = text(lib.modelc_version())
__all__ = [
    "STATUS_NAMES",
    "Device",
    "DeviceInfo",
    "Error",
    "Model",
    "Report",
    "Results",
    "StatusWarning",
    "Variable",
    "devices",
]
