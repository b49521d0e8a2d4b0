"""modelc as it is installed: by make, as a Debian package, from a release and by pip."""

import csv
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from model_support import LONG

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
SLOPES = ["2.000 ok", "-1.000 ok", "0.600 ok"]


def run(*command, cwd=None, **variables):
    environment = {**os.environ, **{name: str(value) for name, value in variables.items()}}
    done = subprocess.run(
        list(map(str, command)), cwd=cwd, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def needs(*programs):
    absent = [name for name in programs if not shutil.which(name)]
    return pytest.mark.skipif(bool(absent), reason=f"needs {', '.join(absent)}")


def assert_fits(prefix, folder):
    """Only with files from under the prefix. The example's data were simulated with these vmax."""
    model = prefix / "share/doc/modelc/examples/kinetics.model"
    arguments = [model, model.with_suffix(".csv"), "--by", "state", "-o", "fit.csv"]
    run(prefix / "bin/modelc", "fit", *arguments, cwd=folder)
    rows = csv.DictReader((folder / "fit.csv").read_text().splitlines())
    assert [float(row["vmax"]) for row in rows] == pytest.approx([210, 160], rel=0.06)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    run("make", "-C", BUILD, "install", f"prefix={folder}")
    return folder


def test_make_install_gives_a_program_and_readable_models(prefix, tmp_path):
    assert_fits(prefix, tmp_path)
    standard = prefix / "share/modelc/stdlib/dmri/tensor.model"
    assert standard.read_text() == (ROOT / "stdlib/dmri/tensor.model").read_text()


def test_the_documented_example_runs_alone_and_on_two_threads(prefix, tmp_path):
    example = ROOT / "examples/fit_lines.c"
    shown = (ROOT / "docs/c-library.md").read_text().split("```c\n")[1].split("```")[0]
    assert all(line in example.read_text() for line in shown.splitlines())
    found = run(
        "pkg-config", "--cflags", "--libs", "modelc", PKG_CONFIG_PATH=prefix / "lib/pkgconfig"
    )
    flags = ["-std=c11", "-pedantic", "-Wall", "-Wextra", "-Werror", *found.stdout.split()]
    run("cc", example, *flags, "-o", "alone", cwd=tmp_path)
    run("cc", "-c", "-Dmain=fit_lines", example, *flags, cwd=tmp_path)
    driver = Path(__file__).with_name("two_threads.c")
    run("cc", driver, "fit_lines.o", *flags, "-pthread", "-o", "both", cwd=tmp_path)
    for program, copies in ("both", 2), ("alone", 1):
        done = run(tmp_path / program, LD_LIBRARY_PATH=prefix / "lib")
        assert (sorted(done.stdout.splitlines()), done.stderr) == (sorted(SLOPES * copies), "")


def symbols(*arguments):
    return set(run("nm", "-j", "--without-symbol-versions", *arguments).stdout.split())


def test_the_library_exports_its_header_and_cannot_print_or_exit(prefix):
    library = prefix / "lib/libmodelc.so.0"
    assert re.search(r"SONAME +libmodelc.so.0\n", run("objdump", "-p", library).stdout)
    header = (prefix / "include/modelc.h").read_text()
    declared = set(re.findall(r"^(?!typedef)\w.*\b(modelc_\w+)\(", header, re.MULTILINE))
    assert symbols("-D", "--defined-only", library) == declared
    barred = r"std(out|err)|_*v?printf(_chk)?|puts|putchar|perror|g_print.*|g_log.*|_?exit|abort|"
    barred += r"setlocale|(g_)?setenv|signal|sigaction|s?rand|g_random.*|chdir"
    used = symbols("-D", "--undefined-only", library)
    assert [name for name in used if re.fullmatch(barred, name)] == []


def test_the_only_writable_global_is_the_lock_around_finding_devices():
    table = run("objdump", "-t", BUILD / ".libs/libcore.a").stdout
    writable = r"(?:O \.(?:data|bss)(?!\.rel\.ro)|\.t(?:data|bss)|O \*COM).* (\w+)[.\d]*\n"
    assert re.findall(writable, table) == ["finding"]


@needs("groff")
def test_the_man_page_has_every_command_and_option(prefix):
    done = run("groff", "-man", "-ww", "-Tascii", "-P-cbou", prefix / "share/man/man1/modelc.1")
    assert done.stderr == ""
    for command in "fit", "sample", "emit", "devices":
        assert f"modelc {command} [OPTION" in done.stdout
        shown = run(prefix / "bin/modelc", command, "--help").stdout
        options = set(re.findall(r"(?m)^  (?:-., )?(--[a-z-]+)", shown)) - {"--help"}
        assert options <= set(re.findall(r"--[a-z-]+", done.stdout))


def test_bash_completes_commands_options_choices_and_models(prefix, tmp_path):
    script = """source "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        typed=${!#}; _modelc "$1" "${typed#=}" "${@: -2:1}"; echo "${COMPREPLY[@]}" """

    def offers(*words):
        files = prefix / "share/bash-completion/completions/modelc", prefix / "bin/modelc"
        return run("bash", "-c", script, "bash", *files, *words, cwd=tmp_path).stdout.split()

    (tmp_path / "dmri_mine.model").touch()
    assert offers("sa") == ["sample"]
    assert offers("fit", "m", "--prec") == ["--precision"]
    assert offers("fit", "m", "--precision", "") == ["auto", "single", "double"]
    assert offers("fit", "m", "--precision", "=") == ["auto", "single", "double"]
    assert offers("fit", "m", "--method", "=", "nel") == ["nelder-mead"]
    assert {"dmri/tensor", "dmri_mine.model"} <= set(offers("fit", "dmri"))
    assert offers("fit", "m", "--mask", "") == []


@needs("dpkg-shlibdeps")
def test_the_debian_package_fits(tmp_path):
    package = run(ROOT / "scripts/make-deb", BUILD).stdout.strip()
    depends = run("dpkg-deb", "--field", package, "Depends").stdout
    assert "libglib2.0" in depends and "opencl-icd" in depends and "mpi" not in depends
    run("dpkg-deb", "--extract", package, tmp_path / "root")
    assert_fits(tmp_path / "root/usr", tmp_path)
    [facts] = tmp_path.glob("root/usr/lib/*/pkgconfig/modelc.pc")
    assert "includedir=/usr/include\n" in facts.read_text()


@LONG
def test_a_release_builds_without_re2c_and_lemon(tmp_path):
    run("make", "-C", BUILD, "dist")
    version = run(BUILD / "modelc", "--version").stdout.split()[1]
    run("tar", "xf", BUILD / f"modelc-{version}.tar.gz", cwd=tmp_path)
    source, prefix = tmp_path / f"modelc-{version}", tmp_path / "prefix"
    options = ["--without-mpi", "--disable-dependency-tracking", "RE2C=false", "LEMON=false"]
    run("./configure", f"--prefix={prefix}", "CFLAGS=-O0", *options, cwd=source)
    run("make", "-j2", "install", cwd=source)
    shutil.rmtree(source)
    assert_fits(prefix, tmp_path)


def test_pip_installs_a_package_that_holds_the_library(tmp_path):
    copy, site = tmp_path / "checkout", tmp_path / "site"
    shutil.copytree(ROOT / "python", copy / "python", ignore=shutil.ignore_patterns("build"))
    (copy / "build").symlink_to(BUILD)
    options = ["--no-deps", "--no-index", "--no-build-isolation", "--target", site]
    run(sys.executable, "-m", "pip", "install", *options, copy / "python")
    shutil.rmtree(copy)
    script = f"""if True:
        import importlib.metadata, modelc, sys
        assert modelc.__file__.startswith("{site}")
        assert modelc.__version__ == importlib.metadata.version("modelc")
        model = modelc.Model("data y[n]\\nparam m\\ny[i] ~ normal(m, 1)")
        print(*model.fit(y=[[1, 2, 6], [0, 1, 2]])["m"].round(6), "pandas" in sys.modules)"""
    done = run(sys.executable, "-c", script, cwd=tmp_path, PYTHONPATH=site, MODELC_LIBRARY="")
    assert done.stdout == "3.0 1.0 False\n"
    assert (site / "modelc/py.typed").exists()
