"""Models with more parameters than a GPU's work-item keeps, each with an answer from NumPy. Between
them they reach every way in which a sliced team adds up a gradient or a curvature."""

from typing import NamedTuple

import numpy as np
from model_support import noise, regression
from scipy import optimize, special


class Case(NamedTuple):
    text: str
    data: dict
    estimate: np.ndarray  # Of `w`.
    covariance: np.ndarray


def logistic_mode(design, y, precision):
    w = np.zeros(design.shape[1])
    for _ in range(12):
        chances = special.expit(design @ w)
        curvature = design.T * (chances * (1 - chances)) @ design + precision * np.eye(len(w))
        w = w + np.linalg.solve(curvature, design.T @ (y - chances) - precision * w)
    return w, np.linalg.inv(curvature)


def normal_posterior(design, y):
    covariance = np.linalg.inv(design.T @ design + np.eye(design.shape[1]))
    return covariance @ design.T @ y, covariance


def dense_rows(p, n):
    text = """
        data X[n, p]
        data y[n]
        param w[p]
        param sigma > 0
        y[i] ~ normal(sum(j: X[i, j] * w[j]), sigma)
    """
    design, y = noise(n, p), noise(n, seed=1)
    reference = regression(design[1:], y[1:])[:2]
    y[0] = np.nan
    return Case(text, {"X": design, "y": y}, *reference)


def nearly_singular(p, n):
    """Its last two columns differ by so little that only extended precision tells them apart."""
    case = dense_rows(p, n)
    design, y = case.data["X"], case.data["y"]
    design[:, -1] = design[:, -2] + 1e-7 * design[:, -1]
    return Case(case.text, case.data, *regression(design[1:], y[1:])[:2])


def on_bounds(p, n):
    text = "data X[n, p]\ndata y[n]\nparam w[p] > 0\ny[i] ~ normal(sum(j: X[i, j] * w[j]), 1)"
    design, y = noise(n, p), noise(n, seed=1)
    w, covariance = optimize.nnls(design, y)[0], np.full((p, p), np.nan)
    covariance[np.ix_(w > 0, w > 0)] = np.linalg.inv(design[:, w > 0].T @ design[:, w > 0])
    return Case(text, {"X": design, "y": y}, w, covariance)


def pairs(p, n):
    """Low numbers come up often, so that neighbours add to one place."""
    first, second = (p * np.random.default_rng(0).random((2, n)) ** 3).astype(np.int32)
    return {"first": first, "second": second}, np.eye(p)[first] - np.eye(p)[second]


def games(p, n):
    text = f"""
        data first[n] : int
        data second[n] : int
        data y[n]
        param w[{p}] ~ normal(0, 1)
        y[i] ~ bernoulli_logit(w[first[i]] - w[second[i]])
    """
    data, design = pairs(p, n)
    y = 1.0 * (noise(n) > 0)
    reference = logistic_mode(design[1:], y[1:], 1)
    y[0] = np.nan
    return Case(text, data | {"y": y}, *reference)


def by_hand(p, n):
    text = """
        data X[n, p]
        data y[n]
        param w[p] ~ normal(0, 1)
        let line[i] = sum(j: X[i, j] * w[j])
        target += sum(i: y[i] * line[i] - log1p(exp(line[i])))
    """
    design, y = noise(n, p), 1.0 * (noise(n, seed=1) > 0)
    return Case(text, {"X": design, "y": y}, *logistic_mode(design, y, 1))


def mixed_rows(p, n):
    """A linear model, so its posterior is normal. Each row has dense and sparse places."""
    text = f"""
        data first[n] : int
        data second[n] : int
        data X[n, k]
        data y[n]
        param w[{p}] ~ normal(0, 1)
        y[i] ~ normal(w[first[i]] - w[second[i]] + w[0] + sum(j in k: X[i, j] * w[j]), 1)
    """
    data, design = pairs(p, n)
    columns, y = noise(n, 17), noise(n, seed=1)
    design[:, :17] += columns + np.eye(17)[0]
    reference = normal_posterior(design[1:], y[1:])
    y[0] = np.nan
    return Case(text, data | {"X": columns, "y": y}, *reference)


def centred(p, n):
    """The mean is swept in reverse."""
    text = f"""
        data first[n] : int
        data y[n]
        param w[{p}] ~ normal(0, 1)
        y[i] ~ normal(w[first[i]] - mean(w), 1)
    """
    first, y = pairs(p, n)[0]["first"], noise(n, seed=1)
    return Case(text, {"first": first, "y": y}, *normal_posterior(np.eye(p)[first] - 1 / p, y))
