"""Runs what the manual and the examples' comments show.

- A line that runs `modelc` or `sed`, in a plain or `bash` block, is run after the page's earlier
  ones, and so is the course's Python. It must exit with 0, or as its comment says:
  `# Exit status 3`.
- A `text` block holds lines that the block of commands before it prints.
- A `model` block must compile. In the course, it must be an example without its comments.
- Links, and the scripts that commands name, must exist.

Commands that build, install or measure are left to scripts/check, tests/package and bench/.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from cli_support import save_image
from fault_support import LOCAL_MPI, TWO_CPUS
from field_support import ellipsoid
from model_support import LONG

ROOT = Path(__file__).resolve().parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
EXAMPLES = sorted(ROOT.glob("examples/*.model"))
# The others need kernels that no quick page shares.
QUICK = ("README.md", "docs/course/", "docs/command-line.md", "docs/emit.md", "docs/explain.md")
COMMAND = re.compile(r"((mpirun|srun) .*)?(build/)?modelc |sed ")
NUMBER = re.compile(r"(?<![\w\[])-?\d+\.?\d*(?:e[-+]\d+)?")


def name_of(path):
    return path.relative_to(ROOT).as_posix()


def blocks_of(path):
    """Each block's language and text. An example's commands are indented in its comments."""
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".model":
        return [("", "\n".join(re.findall(r"^#     (.*)", text, re.MULTILINE)))]
    return re.findall(r"^```(\w*)\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def commands_in(language, text):
    lines = text.replace("\\\n", " ").splitlines() if language in ("", "bash") else []
    return [line for line in lines if COMMAND.match(line)]


def with_commands(paths):
    return [
        pytest.param(path, id=name_of(path), marks=() if name_of(path).startswith(QUICK) else LONG)
        for path in paths
        if any(commands_in(*block) for block in blocks_of(path))
    ]


def make_up_files(modelc):
    """The files that the manual names and the project does not ship."""
    rng = np.random.default_rng(1)
    b = np.repeat([0, 1000, 2000], [3, 20, 20])
    g = rng.normal(size=(len(b), 3))
    g /= np.linalg.norm(g, axis=1, keepdims=True)
    signal = 1000 * (0.5 * np.exp(-b * 0.0017 * g[:, 0] ** 2) + 0.5 * np.exp(-b * 0.0009))
    np.savetxt("dwi.bval", b[None])
    np.savetxt("dwi.bvec", g.T)
    save_image("dwi.nii.gz", rng.normal(signal, 10, (2, 2, 2, len(b))).astype(np.float32))
    save_image("mask.nii.gz", np.arange(8, dtype=np.uint8).reshape(2, 2, 2))
    design = np.column_stack([np.ones(80), np.arange(80) // 10 % 2])
    np.savetxt("design.csv", design, delimiter=",")
    modelc.write("contrasts.csv", "0,1\n0,-1\n")
    save_image("bold.nii.gz", rng.normal(design @ [100, 3], 1, (2, 2, 2, 80)).astype(np.float32))
    modelc.write("big.model", "data y[n]\nparam mu\nparam sigma > 0\ny[i] ~ normal(mu, sigma)\n")
    save_image("tau.nii.gz", rng.uniform(0.4, 0.9, (2, 2, 2)).astype(np.float32))
    shutil.copy("examples/spots.npy", "spots.npy")
    rows = [
        f"{compound},{dose},{100 / (1 + dose / half) + rng.normal():.1f}\n"
        for compound, half in [("A", 3), ("B", 10)]
        for dose in 2.0 ** np.arange(-2, 8)
    ]
    modelc.write("plate.csv", "compound,dose,response\n" + "".join(rows))
    ellipsoid("brain.nii.gz", 20, radii=(50, 50, 50), centre=(0, 0, 0))
    foci = [
        f"{k % 8},{x:.0f},{y:.0f},{z:.0f}\n"
        for k, (x, y, z) in enumerate(rng.normal(0, 15, (60, 3)))
    ]
    modelc.write("foci.csv", "study,x,y,z\n" + "".join(foci))
    np.save("y.npy", rng.normal(size=(16, 20)))


@pytest.fixture
def shell(modelc):
    """Runs a command as if in the repository, and returns what it printed."""
    shutil.copytree(ROOT / "examples", "examples")
    make_up_files(modelc)
    # Slurm would start the command on other machines.
    modelc.write("build/srun", '#!/bin/bash\nwhile [[ $1 == -* ]]; do shift; done\nexec "$@"\n')
    Path("build/srun").chmod(0o755)
    Path("build/modelc").symlink_to(modelc.path)
    path = f"{modelc.folder / 'build'}:{os.environ['PATH']}"

    def run(command):
        devices = TWO_CPUS if "--device 0,1" in command else {}
        done = subprocess.run(
            ["bash", "-o", "pipefail", "-c", command],
            env={**os.environ, **LOCAL_MPI, **devices, "PATH": path},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=600,
            check=False,
        )
        stated = re.search(r"# Exit status (\d)", command)
        # On another device, chains that the manual shows as not mixed can pass by luck.
        assert done.returncode in (0, stated and int(stated[1])), f"{command}\n{done.stderr}"
        return done.stdout + done.stderr

    return run


def is_same_line(shown, printed, is_random):
    """Random numbers differ by device, so then only the words must agree."""
    if is_random and "not_mixed" in shown:
        printed = re.sub(r"\bok\b", "not_mixed", printed)
    if NUMBER.sub("#", shown).split() != NUMBER.sub("#", printed).split():
        return False
    wanted, found = ([float(number) for number in NUMBER.findall(s)] for s in (shown, printed))
    return is_random or found == pytest.approx(wanted, rel=1e-3)


@pytest.mark.plain
@pytest.mark.parametrize("page", with_commands(PAGES + EXAMPLES))
def test_commands_run_and_print_what_is_shown(shell, page):
    printed, is_random = [], False
    for language, text in blocks_of(page):
        if commands := commands_in(language, text):
            printed = "".join(map(shell, commands)).splitlines()
            is_random |= "--seed" in text
        elif language == "python" and page.parent.name == "course":
            printed = shell(shlex.join([sys.executable, "-c", text])).splitlines()
        elif language == "text":
            for shown in filter(None, text.splitlines()):
                assert any(is_same_line(shown, line, is_random) for line in printed), shown


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text(encoding="utf-8"))
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def without_comments(text):
    return re.sub(r"(?m)^#.*\n", "", text)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_models_compile_and_files_exist(modelc, page):
    examples = [without_comments(path.read_text(encoding="utf-8")) for path in EXAMPLES]
    for language, text in blocks_of(page):
        if language == "model":
            assert modelc.run("check", modelc.write("shown.model", text)).stderr == ""
            assert page.parent.name != "course" or text in examples
        elif not language:
            for script in re.findall(r"(?<![\w/])(?:scripts|bench)/[\w.-]+", text):
                assert (ROOT / script).exists(), script
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"))
    for target, anchor in re.findall(r"\]\(([^):#]*)(?:#([^)]*))?\)", prose):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        assert not anchor or anchor in anchors_of(linked), f"{target}#{anchor}"


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    for page in ROOT.glob("docs/*.md"):
        assert f"]({name_of(page)}) |" in readme
