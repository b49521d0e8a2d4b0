"""Puts the library that is built beside this folder, if there is one, into the package."""

import shutil
from pathlib import Path

from setuptools import Distribution, setup
from setuptools.command.build_py import build_py

BUILT = Path(__file__).resolve().parent.parent / "build" / ".libs" / "libmodelc.so.0"


class BuildWithLibrary(build_py):
    def run(self) -> None:
        super().run()
        if not self.editable_mode:
            shutil.copy(BUILT, Path(self.build_lib) / "modelc")


class ForThisPlatform(Distribution):
    def has_ext_modules(self) -> bool:
        return True


if BUILT.exists():
    setup(cmdclass={"build_py": BuildWithLibrary}, distclass=ForThisPlatform)
else:
    setup()
