"""Cross-fitting: hold out each fold, and delete rows from the rest while watching it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats
from sklearn.base import BaseEstimator
from sklearn.model_selection import check_cv

from .._checks import Floats, Labels, Rows, Splits, TableLike, as_rows, take
from .._seeding import reseeded
from .deletion import Deletions, deletions
from .deletion.refitting import gap, predict
from .groups import as_groups, effective_count, why_too_unequal
from .influence import Influence, influence_of
from .near_ties import can_tie
from .results import Estimate, mean_of, reach_up, reaching, share_of, without_interval
from .running import as_sample, is_regression, run_all, seeds_from


class Split(NamedTuple):
    """Rows to train on, and labelled points to watch."""

    X: TableLike
    y: Labels
    X_eval: TableLike
    y_eval: Labels


class Removals(NamedTuple):
    """Which rows or groups a study leaves out, and how."""

    n_rows: int | None  # None for all
    method: str

    def among(self, n: int, rng: np.random.Generator) -> Rows:
        """Choose among n rows or groups."""
        if self.n_rows is None or self.n_rows >= n:
            return np.arange(n)
        return np.sort(rng.choice(n, self.n_rows, replace=False))


def study(
    estimator: BaseEstimator,
    split: Split,
    removals: Removals,
    rng: np.random.Generator,
    groups: Rows | None = None,
) -> tuple[Deletions, Influence]:
    """Fit with a new seed, and leave out rows or groups while watching the labelled points."""
    X, y, _ = as_sample(split.X, split.y, None, is_regression(estimator))
    units = as_groups(groups, len(y))
    own_seed, seed = rng.integers(2**31 - 1, size=2).tolist()
    gone = removals.among(len(units), rng)
    estimator = reseeded(estimator, own_seed)
    sets = units.sets(gone)
    without = deletions(estimator, X, y, sets, groups=units.shared, method=removals.method)
    other_seed = seeds_from(seed, 2)[1]
    found = influence_of(without, as_rows(split.X_eval), np.asarray(split.y_eval), other_seed, gone)
    return without, found


def _losses(found: Influence, regression: bool) -> dict[str, Floats]:
    """Give the values, one for each removal, whose means are the figures of those names."""
    assert found.loss_change is not None
    with_row = gap(found.predictions, found.labels, regression) ** 2
    without_row = gap(found.loo_predictions, found.labels, regression) ** 2
    return {
        "loo_error": without_row,
        "pointwise": abs(with_row - without_row),
        "hypothesis": found.loss_change,
    }


def study_figures(found: Influence, regression: bool = False) -> dict[str, float]:
    """Give the errors and stabilities of one study."""
    assert found.risk is not None and found.seed_loss_change is not None
    losses = _losses(found, regression)
    return {
        "risk": found.risk,
        "training_error": found.training_error,
        "loo_error": found.loo_error,
        "optimism": found.risk - found.training_error,
        "pointwise": losses["pointwise"].mean(),
        "hypothesis": losses["hypothesis"].mean(),
        "seed_noise": found.seed_loss_change,
    }


def splits_of(
    cv: Splits, X: TableLike, y: Labels, groups: ArrayLike | None, classifier: bool
) -> list[tuple[Rows, Rows]]:
    """Ask a scikit-learn splitter for its training and held-out rows, and check them."""
    codes = None if groups is None else as_groups(groups, len(y)).codes
    positions = np.arange(len(y))
    found = check_cv(cv, y, classifier=classifier).split(X, y, codes)
    splits = [(positions[train], positions[test]) for train, test in found]
    if not splits or any(len(train) < 2 or not len(test) for train, test in splits):
        raise ValueError("cv must give splits that train on two rows or more, and hold out one.")
    for number, (train, test) in enumerate(splits):
        if np.intersect1d(train, test).size:
            raise ValueError(f"Split {number} of cv trains on rows that it also holds out.")
        if codes is not None and np.intersect1d(codes[train], codes[test]).size:
            raise ValueError(
                f"Split {number} of cv puts one group on both sides. Use a splitter that keeps "
                "groups whole, such as GroupKFold, or leave cv out."
            )
        if classifier and (lacking := set(y.tolist()) - set(y[train].tolist())):
            raise ValueError(
                f"Split {number} of cv leaves class {min(lacking)!r} out of its training rows. "
                "Shuffle or stratify the splits, or merge the rare classes."
            )
    return splits


@dataclass(frozen=True, eq=False)
class CrossFit:
    """What one set of fits says about held-out rows, and about deletions from the others."""

    folds: pd.DataFrame  # `study_figures`, and counts: `removals`, `training` and `held_out`
    held_out: list[Rows]  # by fold
    losses: dict[str, Floats]  # the single losses behind each figure, from all the folds
    codes: Rows  # the group of each row of the table
    regression: bool
    can_tie: bool  # whether the learner may pick a winner among rivals

    @property
    def overlap(self) -> float:
        """The held-out rows to each training row."""
        return self.folds["held_out"].sum() / self.folds["training"].sum()

    @property
    def why_no_intervals(self) -> str | None:
        """Say why, if the figures rest on too few rows or groups for any interval to hold."""
        errors = self.losses["risk"]
        if self.regression and errors.any():
            n_rows = len(np.unique(np.hstack(self.held_out)))
            effective = n_rows * errors.mean() ** 2 / np.mean(errors**2)  # n/3 for normal errors
            if effective < np.clip(n_rows / 6, 10, 50):
                return f"the squared error rests on about {effective:.0f} of the {n_rows:,} rows"
        return why_too_unequal(self.codes)

    def _share(self, name: str, mean: float, half: float, trials: float) -> Estimate:
        """Bound a classifier's figure, at least as widely as a binomial count of `trials` would."""
        high = mean + half
        if name in ("pointwise", "hypothesis") and mean:  # They are skewed by rare near ties.
            high = mean * math.exp(half / mean)
        counted = share_of(mean * trials, trials)
        low = np.clip(mean - half, 0, counted.low)
        return Estimate(mean, low, np.clip(high, counted.high, 1))

    def _loss(self, name: str, mean: float, half: float, trials: float) -> Estimate:
        """Bound a regressor's figure, at least as widely as `trials` single losses would."""
        if not mean:
            return Estimate(0, 0, 0)
        losses = self.losses[name]
        counted = stats.t.ppf(0.975, trials - 1) * losses.std() / math.sqrt(trials)
        if name == "hypothesis":  # Each row is both removed and watched.
            counted *= 2
        half = np.maximum(half, counted)
        high = reach_up(mean, half, losses.max(), min(len(losses), len(self.codes)))
        return Estimate(mean, mean * math.exp(-half / mean), high)

    def _figure(self, name: str, trials: float) -> Estimate:
        """Average a figure over the folds. It rests on no more than `trials` rows or groups."""
        values = self.folds[name]
        weights = self.folds["held_out"] if name == "risk" else None
        mean = float(np.average(values, weights=weights))
        half = mean_of(values, overlap=self.overlap).high - values.mean()
        if self.regression:
            return self._loss(name, mean, half, trials)
        # A row counts as half a trial, since it also steers the fits that judge the other rows.
        return self._share(name, mean, half, trials / 2)

    def estimates(self) -> dict[str, Estimate]:
        """Average over the folds. A group is at most one trial, however many folds see it."""
        judges = effective_count(self.codes[np.unique(np.hstack(self.held_out))])
        removed = min(effective_count(self.codes), self.folds["removals"].sum())
        risk = self._figure("risk", judges)
        # A removal changes the loss only where one of the two fits errs, so each tells us more.
        changeable = 1 if self.regression else np.fmin(2 * risk.high, 1)
        most = np.inf if self.regression else 1
        found = {
            "risk": risk,
            "pointwise": self._figure("pointwise", removed),
            "hypothesis": self._figure("hypothesis", removed / changeable),
            "loo_error": self._figure("loo_error", removed),
            "seed_noise": mean_of(self.folds["seed_noise"], most=most, overlap=self.overlap),
        }
        if self.can_tie:
            # This sample may have a clear winner where others have near ties. Those are tipped by
            # about one removal in √n, which changes the loss only where one of the two fits errs.
            unseen = 2 * risk.high / math.sqrt(effective_count(self.codes))
            found["hypothesis"] = reaching(found["hypothesis"], min(unseen, most))
            # The row that tips a tie is one on which the rivals differ.
            found["pointwise"] = reaching(found["pointwise"], min(2 * unseen, most))
        return without_interval(found) if self.why_no_intervals else found


class _Fold(NamedTuple):
    figures: dict[str, float]
    losses: dict[str, Floats]


def _one_fold(
    estimator: BaseEstimator,
    X: TableLike,
    y: Labels,
    codes: Rows | None,
    removals: Removals,
    fold: tuple[tuple[Rows, Rows], int],
) -> _Fold:
    """Make a `study` of one split."""
    (train, test), seed = fold
    regression = is_regression(estimator)
    points = take(X, test)
    split = Split(take(X, train), y[train], points, y[test])
    groups = None if codes is None else codes[train]
    without, found = study(estimator, split, removals, np.random.default_rng(seed), groups)
    figures = study_figures(found, regression)
    figures |= {"removals": len(found.index), "training": len(train), "held_out": len(test)}
    losses = _losses(found, regression)
    losses["risk"] = gap(predict(without.model, points), y[test], regression) ** 2
    return _Fold(figures, losses)


def cross_fit(
    estimator: BaseEstimator,
    X: TableLike,
    y: Labels,
    splits: Sequence[tuple[Rows, Rows]],
    seeds: Sequence[int],
    *,
    groups: ArrayLike | None = None,
    n_rows: int | None = None,
    method: str = "auto",
    n_jobs: int | None = None,
    progress: bool = False,
) -> CrossFit:
    """Make a `study` of each split of checked data, with its own seed."""
    codes = as_groups(groups, len(y)).codes
    removals = Removals(n_rows, method)
    grouping = None if groups is None else codes
    work = partial(_one_fold, estimator, X, y, grouping, removals)
    found = run_all(work, list(zip(splits, seeds, strict=True)), "folds", n_jobs, progress)
    return CrossFit(
        folds=pd.DataFrame([fold.figures for fold in found]),
        held_out=[test for _, test in splits],
        losses={name: np.hstack([fold.losses[name] for fold in found]) for name in found[0].losses},
        codes=codes,
        regression=is_regression(estimator),
        can_tie=can_tie(estimator),
    )
