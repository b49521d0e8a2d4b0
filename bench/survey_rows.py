"""The survey's combinations, and the files that hold each one's inputs."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from survey_cases import CASES, Case, Named, simulated

MODELS = Path(__file__).resolve().parent / "survey"
MOST_SIMULATED = 10_000  # A larger batch repeats them.
K, M = 1000, 1_000_000


@dataclass(frozen=True)
class Row:
    model: str
    command: str
    count: int
    caller: str  # cli, c or python.
    precision: str

    @classmethod
    def parse(cls, name: str) -> "Row":
        model, command, count, caller, precision = name.split("-")
        return cls(model, command, int(count), caller, precision)

    @property
    def name(self) -> str:
        return f"{self.model}-{self.command}-{self.count}-{self.caller}-{self.precision}"

    @property
    def case(self) -> Case:
        return CASES[self.model]

    @property
    def path(self) -> Path:
        return MODELS / f"{self.model}.model"

    @property
    def iterations(self) -> int:
        """Of a sampler's warm-up, and again of its draws."""
        return 1000 if self.count == 1 and self.model != "claims" else 200

    @property
    def is_ragged(self) -> bool:
        return self.model == "bearings" and self.command != "simulate"

    @property
    def precision_option(self) -> str:
        """Fits and samplers are left to follow their data's type, and to redo what they must."""
        return "auto" if self.command in ("fit", "sample") else self.precision


def rows(text: str) -> list[Row]:
    return [Row.parse(name) for name in text.split()]


ROWS = {
    "cpu": rows(f"""
        arrhenius-fit-1-cli-double       arrhenius-fit-{M}-c-single
        arrhenius-fit-{M}-cli-double     arrhenius-sample-{K}-python-single
        arrhenius-simulate-{M}-python-single  arrhenius-eval-{M}-c-double
        bearings-fit-{100 * K}-c-single  bearings-fit-{100 * K}-python-double
        bearings-fit-{100 * K}-cli-double  bearings-sample-{K}-c-double
        bearings-simulate-{M}-c-single
        outbreak-fit-{10 * K}-python-single  outbreak-sample-1-c-double
        outbreak-simulate-{10 * K}-cli-double  outbreak-eval-{100 * K}-python-single
        production-fit-{10 * K}-python-single  production-sample-1-cli-double
        production-eval-{100 * K}-python-single  production-simulate-{100 * K}-c-double
        runoff-fit-{K}-c-double          runoff-sample-1-python-single
        runoff-eval-{100 * K}-c-single   runoff-simulate-{100 * K}-python-single
        orbit-fit-{10 * K}-c-single      orbit-sample-1-python-double
        orbit-eval-{100 * K}-cli-double
        tides-fit-{K}-python-single      tides-sample-1-c-single
        tides-simulate-{10 * K}-python-double
        claims-fit-1-python-double       claims-fit-1-cli-single
        claims-sample-1-python-single    claims-eval-100-c-single
        exam-fit-{K}-python-single       exam-sample-1-python-double
        exam-simulate-{10 * K}-c-single
        ratings-fit-1-c-double           ratings-sample-1-python-single
        ratings-eval-{K}-python-double
    """),
    "gpu": rows(f"""
        arrhenius-fit-{M}-c-single       bearings-fit-{M}-c-double
        production-fit-{M}-python-single  orbit-fit-{M}-python-single
        outbreak-fit-{M}-c-single        runoff-fit-{10 * K}-python-double
        tides-fit-{100 * K}-python-single
        claims-fit-1-python-double       exam-fit-{K}-python-single
        ratings-fit-1-c-double           production-eval-{M}-python-single
        runoff-simulate-{100 * K}-c-single  outbreak-simulate-{M}-python-double
        ratings-eval-{K}-c-double
        arrhenius-sample-{100 * K}-python-single  production-sample-{K}-c-single
        tides-sample-{K}-python-single   claims-sample-1-python-single
        exam-sample-1-c-double           orbit-sample-{K}-python-double
        arrhenius-fit-{M}-cli-double
        orbit-eval-{100 * K}-cli-single  bearings-simulate-{M}-python-single
        ratings-sample-1-python-single   orbit-fit-1-cli-double
    """),
}


def inputs(row: Row) -> tuple[Named, Named]:
    """The shared arrays, and those with a row for each problem."""
    case, dtype = row.case, np.float32 if row.precision == "single" else np.float64
    data, truth = simulated(case, min(row.count, MOST_SIMULATED))
    arrays = data | (truth if row.command == "eval" else {})
    arrays = {name: a.astype(dtype) if a.dtype.kind == "f" else a for name, a in arrays.items()}
    if row.command == "simulate":
        del arrays["y"]
    own = {*case.own, "y", *truth}
    return (
        {name: a for name, a in arrays.items() if name not in own},
        {name: np.resize(a, (row.count, a.shape[1])) for name, a in arrays.items() if name in own},
    )


def as_declared(row: Row, shared: Named, own: Named) -> Named:
    """In the model's shapes, with any sizes that no data show. One problem has no batch's axis."""
    case, batch = row.case, (row.count,) if row.count > 1 else ()
    shapes: Named = {p.name: (p.length,) if p.length > 1 else () for p in case.priors}
    shapes |= {"y": tuple(case.shape.values())}
    arrays = {name: a.reshape(batch + shapes.get(name, (-1,))) for name, a in own.items()}
    sizes = {} if shared or own else {name: np.array(n) for name, n in case.shape.items()}
    return shared | arrays | sizes


def long_form(y: Named) -> Named:
    """Ragged groups as the columns of a table."""
    is_seen = ~np.isnan(y["y"])
    return {"lot": np.nonzero(is_seen)[0], "y": y["y"][is_seen]}


def padded(lots: Named, row: Row) -> Named:
    """The reverse of `long_form`, for rows that are together."""
    import pandas as pd

    codes = pd.factorize(lots["lot"])[0]
    values, counts = np.asarray(lots["y"]), np.bincount(codes)
    y = np.full((len(counts), math.prod(row.case.shape.values())), np.nan, values.dtype)
    y[np.arange(y.shape[1]) < counts[:, None]] = values
    return {"y": y}
