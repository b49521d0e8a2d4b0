"""Fixtures for the tests that inject faults."""

import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def faults(tmp_path_factory):
    """Gives the environment for some faults: faults(launch=3) sets FAULT_LAUNCH."""
    library = tmp_path_factory.mktemp("faults") / "faults.so"
    source = Path(__file__).with_name("faults.c")
    flags = ["-shared", "-fPIC", "-DCL_TARGET_OPENCL_VERSION=120"]
    subprocess.run(["cc", *flags, "-o", library, source, "-ldl", "-lOpenCL"], check=True)

    def environment(**chosen):
        named = {f"FAULT_{name.upper()}": str(value) for name, value in chosen.items()}
        return {"LD_PRELOAD": str(library), **named}

    return environment
