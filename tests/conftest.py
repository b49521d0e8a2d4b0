"""Fixtures for every test that runs the program."""

import csv
import os
import subprocess
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
SANITIZED = os.environ.get("MODELC_SANITIZED")  # Set by scripts/sanitized.
# Their time goes into the driver's builds, which the address sanitizer slows by half or more.
FOLDERS_OF_MANY_KERNELS = ("models", "posteriors")


class Program:
    """Runs modelc in a test's own folder."""

    def __init__(self, path, folder):
        self.path = path
        self.folder = folder

    def command(self, *arguments):
        return [str(self.path), *map(str, arguments)]

    def run(self, *arguments, status=0, env=None, **options):
        """Checks the exit status, unless `status` is None. `env` adds to the environment."""
        done = subprocess.run(
            self.command(*arguments),
            cwd=self.folder,
            env={**os.environ, **(env or {})},
            capture_output=True,
            encoding="utf-8",
            timeout=600,
            check=False,
            **options,
        )
        assert status in (None, done.returncode), f"exit {done.returncode}:\n{done.stderr}"
        return done

    def fit(self, *arguments, **options):
        """The rows of `modelc fit`, as dictionaries of text."""
        self.run("fit", *arguments, "-o", "fitted.csv", **options)
        with open(self.folder / "fitted.csv", encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file))

    def refusal(self, *arguments, status=1, **options):
        """The message of a command that must fail, and leave the folder's files as they were."""
        before = sorted(self.folder.rglob("*"))
        done = self.run(*arguments, status=status, **options)
        assert done.stdout == ""
        assert sorted(self.folder.rglob("*")) == before
        return done.stderr

    def write(self, name, content):
        """Makes a file of text or bytes, and returns its name."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return name


class RehearsedProgram(Program):
    """The sanitized program first takes each job as far as the kernel's build, which PoCL is made
    to refuse. So it reads the data and compiles the model, and the plain program gives results.
    A job whose command and model have been rehearsed is not again."""

    def __init__(self, path, folder):
        super().__init__(path, folder)
        self.rehearsed = set()

    def is_new(self, command, model):
        path = self.folder / str(model)
        job = (command, path.read_bytes() if path.is_file() else model)
        is_new = job not in self.rehearsed
        self.rehearsed.add(job)
        return is_new

    def run(self, *arguments, env=None, **options):
        is_job = arguments[0] in ("fit", "sample", "simulate", "eval")
        if is_job and "--resume" not in arguments and self.is_new(*arguments[:2]):
            refusing = {**(env or {}), "POCL_EXTRA_BUILD_FLAGS": "-refused"}
            done = Program(SANITIZED, self.folder).run(*arguments, env=refusing, status=None)
            assert done.returncode in (1, 2), done.stderr
        return super().run(*arguments, env=env, **options)


def pytest_collection_modifyitems(items):
    """Each case of a `thinned` test builds kernels of its own, which is where the time goes."""
    seen = Counter()
    for item in items:
        if os.environ.get("MODELC_TEST_LONG") or not item.get_closest_marker("thinned"):
            continue
        if any(mark.args[0] for mark in item.iter_markers("skipif")):
            continue
        if seen[item.function] % 3:
            item.add_marker(pytest.mark.skip(reason="needs MODELC_TEST_LONG=1"))
        seen[item.function] += 1


@pytest.fixture(scope="session")
def program_path():
    path = Path(os.environ.get("MODELC", ROOT / "build" / "modelc")).resolve()
    assert path.is_file(), f"{path} is not built; MODELC can name another program"
    return path


@pytest.fixture
def modelc(program_path, tmp_path, monkeypatch, request):
    """The program. The test also runs in its folder, so both can use bare file names."""
    monkeypatch.chdir(tmp_path)
    if not SANITIZED:
        return Program(program_path, tmp_path)
    is_whole = os.environ.get("MODELC_TEST_LONG") or request.node.get_closest_marker("sanitized")
    if not is_whole and request.node.get_closest_marker("plain"):
        return Program(program_path, tmp_path)
    if is_whole or request.path.parent.name not in FOLDERS_OF_MANY_KERNELS:
        return Program(Path(SANITIZED), tmp_path)
    return RehearsedProgram(program_path, tmp_path)


@pytest.fixture(scope="session")
def examples():
    return ROOT / "examples"


@pytest.fixture(scope="session")
def shared_data():
    """Public data with reference answers, which are not part of the repository."""
    path = ROOT.parent / "shared" / "data"
    if not path.is_dir():
        pytest.skip("the reference data are not in ../shared/data")
    return path
