"""Times ten models of different fields beside hand-written JAX. docs/performance.md has the method.

A row is named MODEL-COMMAND-PROBLEMS-CALLER-PRECISION, such as tides-fit-1000-python-single.
"""

import argparse
import shutil
import tempfile
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path

from survey_checks import draws_ratio, verdict
from survey_rows import ROWS, Row, inputs
from survey_sides import Seconds, Side, Tools, build_driver, sides

ROOT = Path(__file__).resolve().parent.parent
REPEATS, ENOUGH_SECONDS, LONGEST_WAIT = 5, 1.0, 40


def repeated(side: Side) -> Seconds:
    """The least of a few runs, since other programs only ever add time."""
    runs = [side.run()]
    while len(runs) < REPEATS and sum(run.clock for run in runs) < ENOUGH_SECONDS:
        runs.append(side.run())
    return Seconds(*map(min, zip(*runs, strict=True)))


class Trial:
    """A row whose first runs are under way."""

    def __init__(self, row: Row, folder: Path, tools: Tools, pool: ThreadPoolExecutor) -> None:
        self.row, self.folder, self.inputs = row, folder / row.name, inputs(row)
        self.sides = sides(row, *self.inputs, self.folder, tools)
        self.firsts: list[Future[Seconds]] = [pool.submit(side.run) for side in self.sides]

    def conclude(self) -> str:
        row, firsts = self.row, [first.result() for first in self.firsts]
        stages = [self.sides[0].stages()] if row.caller == "cli" else []
        ours, theirs = map(repeated, self.sides)
        stages += [self.sides[0].stages()] if stages else []
        results = [side.finish() for side in self.sides]
        shutil.rmtree(self.folder)
        worth = draws_ratio(row, *results) if row.command == "sample" else 1
        line = f"{row.name:42}" + "".join(f" {first.clock:6.2f}" for first in firsts)
        for mine, other in zip(ours, theirs, strict=True):
            line += f" | {mine:7.4f} {other:7.4f} {worth * other / mine:6.2f}"
        line += f" | {verdict(row, *self.inputs, *results)}"
        line += f", {worth:.2f} of the effective draws" if row.command == "sample" else ""
        for when, seconds in zip(("first", "again"), stages, strict=False):
            line += f"\n    {when}: " + ", ".join(f"{k} {v:.3f}" for k, v in seconds.items())
        return line


def chosen(device: str, patterns: list[str]) -> list[Row]:
    """A whole name need not be in the list. Else a row's name has all of a pattern's words."""
    rows = [] if patterns else ROWS[device]
    for pattern in patterns:
        words = pattern.split("-")
        found = [row for row in ROWS[device] if set(words) <= set(row.name.split("-"))]
        rows += found or [Row.parse(pattern)]
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=["cpu", "gpu"])
    parser.add_argument("patterns", nargs="*", help="such as tides, sample or orbit-fit")
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--jobs", type=int, default=1, help="first runs that go side by side")
    options = parser.parse_intermixed_args()
    rows, build = chosen(options.device, options.patterns), options.build.resolve()
    print(f"{'Seconds':42} {'first':13} | {'again, on the clock':22} | again, of the CPU")
    print(f"{'':42} modelc    JAX" + " |  modelc     JAX   gain" * 2, flush=True)
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor(options.jobs) as pool:
        folder, together = Path(name), max(options.jobs // 2, 1)
        library = (build / ".libs" / "libmodelc.so").resolve()
        tools = Tools(options.device, build / "modelc", library, folder / "drive")
        build_driver(tools.driver, library)
        for first in range(0, len(rows), together):
            trials = [Trial(row, folder, tools, pool) for row in rows[first : first + together]]
            # Nothing should run beside the repeats, but one slow row must not hold up the rest.
            wait([run for trial in trials for run in trial.firsts], LONGEST_WAIT)
            for trial in sorted(trials, key=lambda t: not all(run.done() for run in t.firsts)):
                try:
                    print(trial.conclude(), flush=True)
                except (RuntimeError, BrokenPipeError) as error:
                    print(f"{trial.row.name:42} {error}", flush=True)


if __name__ == "__main__":
    main()
