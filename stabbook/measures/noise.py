"""The noise floor: how far a refit can move with no row removed.

Removing a row also moves the later rows up by one, and so deals a forest new bootstrap samples.
A change of that size says nothing about the row.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy import stats
from sklearn.base import BaseEstimator

from .._checks import Floats
from .._fitting import fit_rows
from .._seeding import draws_follow_rows, reseeded
from .deletion import Deletions
from .running import run_all, seeds_from

N_CONTROLS = 10


def is_noiseless(without: Deletions) -> bool:
    """Say whether a shortcut is in use. One serves only learners that have no such noise."""
    return type(without) is not Deletions


def noise_floor(
    without: Deletions, change: Callable[[BaseEstimator], Floats], n_changes: int, seed: int
) -> Floats:
    """Give the `change` that noise alone passes in one study of twenty, among `n_changes` of them.

    The controls are fits to all the rows in another order, with a new seed.
    """
    estimator = without.estimator

    def control(seed: int) -> Floats:
        order = np.random.default_rng(seed).permutation(len(without.y))
        learner = estimator if draws_follow_rows(estimator) else reseeded(estimator, seed)
        refit = fit_rows(learner, without.X, without.y, order, without.weights, without.groups)
        return change(refit)

    seeds = seeds_from(seed, N_CONTROLS)
    changes = np.array(run_all(control, seeds, "controls", without.n_jobs, without.progress))
    spread = changes.std(axis=0, ddof=1) * math.sqrt(1 + 1 / N_CONTROLS)
    reach = stats.t.isf(0.025 / n_changes, N_CONTROLS - 1)
    return np.abs(changes.mean(axis=0)) + reach * spread
