"""The standard distributions, as SciPy knows them."""

import numpy as np
from scipy import special, stats

# SciPy's form of each, and sets of arguments: an ordinary one first, then extremes.
FAMILIES = {
    "normal": (stats.norm, [(3, 2), (-1e4, 1e-2), (0, 1e10)]),
    "lognormal": (lambda mu, s: stats.lognorm(s, scale=np.exp(mu)), [(1, 0.5), (-20, 3), (9, 0.1)]),
    "student_t": (stats.t, [(4, 1, 2), (0.5, 0, 1), (1e6, 5, 3)]),
    "cauchy": (stats.cauchy, [(2, 3), (0, 1e-10), (1e4, 1)]),
    "exponential": (lambda rate: stats.expon(scale=1 / rate), [(2.5,), (1e-10,), (1e10,)]),
    "gamma": (lambda a, rate: stats.gamma(a, scale=1 / rate), [(3, 2), (0.2, 1e-3), (4096, 8)]),
    "inverse_gamma": (lambda a, s: stats.invgamma(a, scale=s), [(4, 3), (0.2, 1), (4096, 8)]),
    "uniform": (lambda lo, hi: stats.uniform(lo, hi - lo), [(-1, 3), (0, 1e-10), (5, 1e10)]),
    "beta": (stats.beta, [(2, 5), (0.5, 0.5), (3000, 1000)]),
    "rician": (lambda a, s: stats.rice(a / s, scale=s), [(3, 1.5), (0, 2), (1000, 10)]),
    "poisson": (stats.poisson, [(4.5,), (1e-3,), (1e4,)]),
    "binomial": (stats.binom, [(20, 0.3), (1, 0.999), (10000, 0.5)]),
    "bernoulli": (stats.bernoulli, [(0.3,), (1e-6,), (1,)]),
    "bernoulli_logit": (lambda eta: stats.bernoulli(special.expit(eta)), [(0.7,), (-30,), (0,)]),
    "discrete_uniform": (lambda lo, hi: stats.randint(lo, hi + 1), [(-1, 6), (5, 5), (0, 1e6)]),
    "negative_binomial": (stats.nbinom, [(3.5, 0.4), (0.1, 0.01), (4096, 0.75)]),
    "negative_binomial_mean": (
        lambda mean, dispersion: stats.nbinom(1 / dispersion, 1 / (1 + dispersion * mean)),
        [(6, 0.5), (0.01, 8), (1000, 2**-12)],
    ),
}
