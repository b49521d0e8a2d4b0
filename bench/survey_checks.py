"""Judges the results of one of the survey's rows, by NumPy in double precision."""

import math

import numpy as np
from scipy.special import gammaln, xlogy
from simulated import Array
from survey_cases import STOP, Named
from survey_rows import Row

JUDGED_OBSERVATIONS = 200_000
OK = 1


def leading(array: Array, count: int, length: int) -> Array:
    return array.reshape(-1, length)[:count].astype(np.float64)


def check_fits(row: Row, data: Named, count: int, ours: Named, theirs: Named) -> str:
    mine, other = (row.case.cost(np, row.case.encode(r, count), data) for r in (ours, theirs))
    is_ok = ours["status"].ravel()[:count] == OK
    excess = (mine - other).mean() / abs(other).mean()
    return f"cost {excess:+.0e} of JAX's, {(is_ok & (mine > other + 0.01)).sum()} ok but higher"


def summaries(row: Row, ours: Named, kind: str, count: int) -> Array:
    return np.hstack([leading(ours[f"{p.name}_{kind}"], count, p.length) for p in row.case.priors])


def check_means(row: Row, count: int, ours: Named, theirs: Named) -> str:
    gaps = (summaries(row, ours, "mean", count) - theirs["means"][:count]) / theirs["sds"][:count]
    return f"means {np.sqrt(np.mean(gaps**2)):.2f} sd apart"


def draws_ratio(row: Row, ours: Named, theirs: Named) -> float:
    """modelc's effective draws over JAX's, of each problem's slowest parameter."""
    from chains import effective_draws

    draws = np.moveaxis(theirs["draws"], -1, 1)
    return float(summaries(row, ours, "ess", len(draws)).min(1).mean() / effective_draws(draws))


def check_simulation(row: Row, data: Named, count: int, ours: Named) -> str:
    case = row.case
    p, y = case.decode(np, case.encode(ours, count)), leading(ours["y"], count, observations(row))
    mean = case.mean(np, case.predict(np, p, data))
    if case.family == "weibull":  # Whether each outlives the test.
        y, mean = y >= STOP, np.exp(-((STOP / p["scale"]) ** p["shape"])) + 0 * y
    if case.family == "normal":
        variance = case.noise(p) ** 2 + 0 * y
    else:
        variance = mean if case.family == "poisson" else mean * (1 - mean)
    return f"variance {np.sum((y - mean) ** 2) / variance.sum():.2f} of the model's"


def check_densities(row: Row, data: Named, count: int, ours: Named) -> str:
    case, y = row.case, data["y"]
    expected = -case.data_cost(np, data, case.predict(np, data, data), y)
    if case.family == "normal":
        expected -= np.isfinite(y).sum(-1) * math.log(2 * math.pi) / 2
    if case.family == "poisson":
        expected += (xlogy(y, y) - y - gammaln(y + 1)).sum(-1)
    error = abs(ours["loglik"].ravel()[:count] - expected).max() / abs(expected).mean()
    return f"loglik within {error:.0e}"


def observations(row: Row) -> int:
    return math.prod(row.case.shape.values())


def verdict(row: Row, shared: Named, own: Named, ours: Named, theirs: Named) -> str:
    count = min(row.count, 2000, JUDGED_OBSERVATIONS // observations(row))
    data = {name: a.astype(float) if a.dtype.kind == "f" else a for name, a in shared.items()}
    data |= {name: a[:count].astype(float) for name, a in own.items()}
    if row.command == "fit":
        found = check_fits(row, data, count, ours, theirs)
    elif row.command == "sample":
        found = check_means(row, count, ours, theirs)
    elif row.command == "simulate":
        found = check_simulation(row, data, count, ours)
    else:
        found = check_densities(row, data, count, ours)
    return f"{np.mean(ours['status'] == OK):.1%} ok, {found}"
