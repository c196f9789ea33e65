"""The audit's one experiment: hold out each fold, and refit to resamples of the other rows."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from .._checks import Floats, Labels, Rows, Splits, TableLike, take
from .._fitting import fit_rows
from ..measures.cross_fitting import splits_of
from ..measures.deletion.refitting import gap
from ..measures.groups import Groups
from ..measures.running import run_all
from .target import Answers, Target

MOST_FOLDS = 100
LARGE = 5_000  # Past this many rows there are fewer refits, and never fewer training rows.

Fold = tuple[Rows, Rows]  # the positions to train on, and those that are held out


class HeldOut(NamedTuple):
    """What the folds say of a learner, with a line for each held-out row.

    `rows` is indexed by position. It has the row's `fold`, `group` and `label`, the `prediction`,
    its `loss` and `mistake`, and its `instability`: the share of refits that decide otherwise, or a
    regressor's mean shift. With probabilities it has their mean `risk_shift`. A risk or a quantity
    is in `original`, and its value after one resample in `resampled`. That resample alone gives
    `instability_once` and `risk_shift_once`.
    """

    rows: pd.DataFrame
    chances: Floats | None


@dataclass(frozen=True, eq=False)
class Study:
    """The user's table and settings, and the folds that every learner shares."""

    X: TableLike
    y: Labels
    groups: Groups  # Without groups, each row is its own.
    grouped: bool  # The user named the groups, and they are not just copies.
    target: Target
    cv: Splits
    effort: float
    seed: int
    n_jobs: int | None
    progress: bool

    @cached_property
    def unit(self) -> float:
        """The unit of a loss: the variance of a quantity, and otherwise 1."""
        return self.y.var() if self.target.regression else 1.0

    def count(self, usual: int, least: int, most: int) -> int:
        """Scale a number of refits by the effort, and down for a large table."""
        return int(np.clip(usual * self.effort * min(1, LARGE / len(self.y)), least, most))

    def dealt(self, n_folds: int, shuffle: int) -> list[Fold]:
        """Deal whole groups into folds, evenly within each class, or each fifth of a quantity."""
        strata = self.y
        if self.target.regression:
            strata = self.y.argsort(kind="stable").argsort() * 5 // len(self.y)
        order = self.groups.by_class(strata, np.random.default_rng([self.seed, shuffle]))
        fold = order.argsort()[self.groups.codes] % n_folds
        return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in np.unique(fold)]

    @cached_property
    def folds(self) -> list[Fold]:
        """The user's splits, or else dealt ones. No held-out row has a copy in training."""
        if isinstance(self.cv, int | np.integer):
            folds = self.dealt(max(1, int(self.cv)), shuffle=0)
        else:
            codes = self.groups.codes
            named = codes if self.grouped else None
            splits = splits_of(self.cv, self.X, self.y, named, not self.target.regression)
            folds = [(train[~np.isin(codes[train], codes[test])], test) for train, test in splits]
        if not 2 <= len(folds) <= MOST_FOLDS:
            raise ValueError(f"An audit needs 2 to {MOST_FOLDS} folds; cv gives {len(folds):,}.")
        return folds

    def answers(self, estimator: BaseEstimator, X: TableLike, fold: Fold) -> Answers:
        """Fit to a fold's training rows, and ask about the rest."""
        train, test = fold
        model = fit_rows(estimator, X, self.y, train, groups=self.groups.shared)
        return self.target.answers(model, take(X, test))

    def _one_fold(
        self, estimator: BaseEstimator, X: TableLike, n_resamples: int, number: int
    ) -> HeldOut:
        """Predict a fold with its model, and with refits to bootstrap samples of its groups."""
        train, test = self.folds[number]
        decided, chances = self.answers(estimator, X, (train, test))
        columns = {"fold": number, "prediction": decided}

        rng = np.random.default_rng([self.seed, 2, number])
        units = np.unique(self.groups.codes[train])
        resamples = [self.groups.rows(rng.choice(units, len(units))) for _ in range(n_resamples)]
        refits = [self.answers(estimator, X, (rows, test)) for rows in resamples]
        again = np.array([refit.decisions for refit in refits])
        changes = {"instability": gap(again, decided, self.target.regression) / self.unit**0.5}
        if self.target.regression:
            columns |= {"original": decided, "resampled": again[0]}
        elif chances is not None:
            again = np.array([refit.chances for refit in refits])
            # Half the total change over the classes, which with two is the change in the risk.
            changes["risk_shift"] = np.abs(again - chances).sum(axis=2) / 2
            # With more than two classes, the risk is the probability of the likeliest.
            watched = chances.argmax(axis=1) if self.target.event is None else self.target.event
            at = np.arange(len(test)), watched
            columns |= {"original": chances[at], "resampled": again[0][at]}
        for name, by_refit in changes.items():
            columns |= {name: by_refit.mean(axis=0), f"{name}_once": by_refit[0]}
        return HeldOut(pd.DataFrame(columns, test), chances)

    def hold_out(
        self, name: str, estimator: BaseEstimator, X: TableLike, n_resamples: int = 1
    ) -> HeldOut:
        """Judge a learner on each fold of `X`, which is the table in the form that it takes."""
        work = partial(self._one_fold, estimator, X, n_resamples)
        numbers = range(len(self.folds))
        parts = run_all(work, numbers, f"folds ({name})", self.n_jobs, self.progress)
        rows = pd.concat([part.rows for part in parts])
        counted = ~rows.index.duplicated()  # A splitter may hold a row out twice.
        rows = rows[counted].copy()
        known = [part.chances for part in parts if part.chances is not None]
        chances = np.vstack(known)[counted] if len(known) == len(parts) else None

        labels = self.y[rows.index]
        decided = rows["prediction"].to_numpy()
        rows["group"] = self.groups.codes[rows.index]
        rows["label"] = labels
        rows["loss"] = self.target.losses(labels, Answers(decided, chances)) / self.unit
        rows["mistake"] = self.target.mistakes(labels, decided) / self.unit
        return HeldOut(rows, chances)
