"""Means of held-out rows, with intervals that allow for groups and for shared folds."""

import math

import numpy as np
import pandas as pd
from scipy import stats

from .._checks import Floats, Rows
from ..measures.groups import effective_count
from ..measures.results import Estimate, reach_up, share_of

# The folds' models share most of their rows. That about doubles the variance of a held-out mean
# (Nadeau and Bengio's correction, for any number of folds).
OVERLAP = 2.0


def half_width(deviations: Floats, groups: Rows) -> float:
    """Give the half-width for a sum of deviations, of which those in one group move together."""
    effective = effective_count(groups)
    if effective <= 1:
        return math.nan
    variance = (np.bincount(groups, deviations) ** 2).sum() * effective / (effective - 1)
    return float(stats.t.ppf(0.975, effective - 1) * math.sqrt(OVERLAP * variance))


def held_out_mean(values: Floats | pd.Series, groups: Rows) -> Estimate:
    """Average a figure over held-out rows."""
    mean = float(np.mean(values))
    half = half_width(np.asarray(values - mean) / len(values), groups)
    return Estimate(mean, mean - half, mean + half)


def held_out_loss(losses: Floats | pd.Series, groups: Rows, most: float = math.inf) -> Estimate:
    """Average losses that are mostly small. If they have a limit, a few may yet reach it."""
    plain = held_out_mean(losses, groups)
    unseen = most if math.isfinite(most) else 0
    high = plain + unseen * share_of(0, effective_count(groups)).high
    if plain > 0:
        skewed = reach_up(plain, plain.high - plain, losses.max(), len(losses) / OVERLAP)
        high = np.maximum(high, skewed)
    return Estimate(plain, max(plain.low, 0), min(high, most))


def held_out_share(values: Floats, groups: Rows, weights: Floats | None = None) -> Estimate:
    """Average a share over held-out rows. Even a share of 0 or 1 keeps a binomial interval."""
    weights = np.ones(len(values)) if weights is None else weights
    mean = float(np.average(values, weights=weights))
    half = half_width(weights * (values - mean) / weights.sum(), groups)
    by_group = np.bincount(groups, weights)
    trials = by_group.sum() ** 2 / (by_group**2).sum()
    counted = share_of(mean * trials, trials)
    low = min(mean - half, counted.low)
    high = max(mean + half, counted.high)
    return Estimate(mean, max(low, 0.0), min(high, 1.0))


def _between_refits(values: pd.Series, once: pd.Series, folds: pd.Series) -> float:
    """Give the half-width for a figure of the refits. A refit moves a fold's rows together.

    More refits do not average out the table's own luck, so it is at least that of the first refit.
    """
    halves = []
    for by_row in (values, once):
        by_fold = by_row.groupby(folds).mean()
        mean = held_out_mean(by_fold, np.arange(len(by_fold)))
        halves.append(mean.high - mean)
    return max(halves)


def _upwards(half: float, mean: float) -> float:
    """Stretch a half-width upwards, as a factor: refits mostly move little, and at times a lot."""
    return reach_up(mean, half, largest=mean, n=1) - mean if mean else half


def refit_change(rows: pd.DataFrame, name: str, most: float) -> Estimate:
    """Average how far the refits move, which can be no more than `most`."""
    mean = held_out_loss(rows[name], rows["group"].to_numpy(), most)
    half = _between_refits(rows[name], rows[f"{name}_once"], rows["fold"])
    low = np.clip(mean - half, 0, mean.low)
    high = np.clip(mean + _upwards(half, mean), mean.high, most)
    return Estimate(mean, low, high)


def refit_difference(theirs: pd.DataFrame, yours: pd.DataFrame, name: str, most: float) -> Estimate:
    """Compare how far two learners move, when both are refitted to the same resamples."""
    values = theirs[name] - yours[name]
    mean = held_out_mean(values, yours["group"].to_numpy())
    once = theirs[f"{name}_once"] - yours[f"{name}_once"]
    half = np.maximum(mean.high - mean, _between_refits(values, once, yours["fold"]))
    # The learner that moves more may move much more.
    far = _upwards(half, max(theirs[name].mean(), yours[name].mean()))
    down, up = (far, half) if mean < 0 else (half, far)
    return Estimate(mean, max(mean - down, -most), min(mean + up, most))
