"""Every standard model on simulated data, whose signals are computed by other means."""

import numpy as np
import pytest
from model_support import FALSE_ALARM, IS_LONG, SEED, read_folder, saved
from numpy.testing import assert_allclose
from scipy import stats
from standard_cases import CASES

EXACT, NOISY = 20, 4000 if IS_LONG else 300
# How far from 95% the intervals of a model that is not linear may cover, beyond chance.
LEEWAY = 0.015


def fit_standard(modelc, name, *options, **arrays):
    inputs = [saved(name, values) for name, values in arrays.items()]
    modelc.run("fit", name, *inputs, *options, "-o", "fit/", "--force")
    results = read_folder("fit")
    for suffix in ("", "_se") if name == "curves/polynomial" else ():
        results |= {f"c{k}{suffix}": column for k, column in enumerate(results[f"c{suffix}"].T)}
    return results


@pytest.mark.thinned
@pytest.mark.parametrize("precision", ["double", "single"] if IS_LONG else ["double"])
@pytest.mark.parametrize("name", CASES)
def test_exact_signals_give_the_truth_and_intervals_cover_it(modelc, name, precision):
    case = CASES[name]
    truth, clean, noisy = case.draw(EXACT + NOISY, SEED)
    y = np.concatenate([clean[:EXACT], noisy[EXACT:]])
    results = fit_standard(modelc, name, "--precision", precision, y=y, **case.inputs)
    assert np.mean(results["status"][EXACT:] == 1) > 0.98
    for direction, row in case.directions.items():
        cosines = abs(np.sum(results[direction] * truth.frame[:, row], axis=1))
        assert_allclose(cosines[:EXACT], 1, atol=1e-5, err_msg=direction)
        assert np.quantile(cosines, 0.01) > 0.95, direction
    fitted = np.round(results["aic"][-1] / 2 + results["loglik"][-1]) - 1
    reach = stats.t.ppf(0.975, y[0].size - fitted if case.sigma else np.inf)
    fewest, most = (stats.binom.ppf(tail, NOISY, 0.95 + side * LEEWAY)
                    for tail, side in [(FALSE_ALARM, -1), (1 - FALSE_ALARM, 1)])  # fmt: skip
    for quantity, (low, high) in case.ranges.items():
        error = abs(results[quantity] - getattr(truth, quantity)[:, 0])
        assert error[:EXACT].max() < 1e-3 * (high - low), quantity
        covered = np.sum((error < reach * results[f"{quantity}_se"])[EXACT:])
        print(f"{name} {quantity}: {covered / NOISY:.3f}")
        assert fewest <= covered <= most, quantity
