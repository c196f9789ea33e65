"""Keeping a row's copies, and its group, on one side of an estimator's own validation.

A search that tests a row against its own copy prefers the model that has memorised it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.model_selection import GroupShuffleSplit, check_cv
from sklearn.utils.metadata_routing import get_routing_for_object

from ._checks import Floats, Labels, Rows, TableLike, take
from ._seeding import parts_of


@dataclass(eq=False)
class Together:
    """A splitter that deals out whole groups, in the way that another deals out rows."""

    cv: Any
    groups: Rows  # for each row of the table that will be split
    stratified: bool
    shuffled: bool  # whether a `cv` that is only a number shuffles

    def _splits(self, y: Labels | None) -> Iterator[tuple[Rows, Rows]]:
        """Split the first rows of the groups, and send the other rows after them."""
        names, first = np.unique(self.groups, return_index=True)
        labels = None if y is None else np.asarray(y)[first]
        seed = 0 if self.shuffled else None
        splitter = check_cv(
            self.cv, labels, classifier=self.stratified, shuffle=self.shuffled, random_state=seed
        )
        wants_groups = get_routing_for_object(splitter).consumes("split", ["groups"])
        for sides in splitter.split(names, labels, names if wants_groups else None):
            train, test = (np.flatnonzero(np.isin(self.groups, names[side])) for side in sides)
            yield train, test

    def split(
        self, X: TableLike, y: Any = None, groups: None = None
    ) -> Iterator[tuple[Rows, Rows]]:
        """Give the training and held-out rows of each fold."""
        if np.shape(X)[0] != len(self.groups):
            raise ValueError(
                "A step with folds of its own is nested in one that gives it other rows, so a "
                "row's copies, or its group, could fall on both sides of those folds. Fix the "
                "inner step's settings, or move it out of the search."
            )
        return self._splits(y)

    def get_n_splits(self, X: TableLike = None, y: Any = None, groups: None = None) -> int:
        """Count the folds."""
        return len(list(self._splits(y)))


def with_whole_groups(estimator: BaseEstimator, rows: Rows, groups: Rows | None) -> BaseEstimator:
    """Prepare an estimator for some rows of a table, of which some are copies or share a group."""
    settings = estimator.get_params()
    codes = rows if groups is None else groups[rows]
    changes = {}
    for key, cv in settings.items():
        prefix, _, name = key.rpartition("__")
        if name != "cv":
            continue
        if isinstance(cv, Together):  # An ensemble is resampling what was already a resample.
            changes[key] = Together(cv.cv, cv.groups[rows], cv.stratified, cv.shuffled)
        elif groups is not None or pd.Index(rows).has_duplicates:
            # A target encoder shuffles its folds, and ridge's leave-one-out ignores their order.
            owner = settings.get(prefix, estimator)
            shuffled = hasattr(owner, "shuffle") or hasattr(owner, "store_cv_results")
            changes[key] = Together(cv, codes, is_classifier(estimator), shuffled)
    return clone(estimator).set_params(**changes) if changes else estimator


def stops_early(part: object, n_rows: int) -> bool:
    """Say whether a booster or a network holds out random rows, to learn when to stop."""
    if getattr(part, "validation_fraction", None) is None:
        return False
    setting = getattr(part, "early_stopping", getattr(part, "n_iter_no_change", None))
    return n_rows > 10_000 if setting == "auto" else bool(setting)


def check_stops_at_most_in(last: object, estimator: BaseEstimator, n_rows: int) -> None:
    """Refuse early stopping in any part but `last`, the one whose held-out rows we can choose."""
    for part in parts_of(estimator, estimator.get_params()).values():
        if part is not last and stops_early(part, n_rows):
            setting = "early_stopping=False"
            if not hasattr(part, "early_stopping"):
                setting = "n_iter_no_change=None"
            raise ValueError(
                f"{type(part).__name__} holds out random rows to learn when to stop, so a row's "
                f"copies, or its group, could fall on both sides. Set {setting}, and fix or "
                "search for its number of rounds."
            )


def fit_holding_out_groups(
    booster: BaseEstimator, X: TableLike, y: Labels, weights: Floats | None, groups: Rows
) -> None:
    """Fit a booster that takes `X_val`, so that whole groups tell it when to stop."""
    share = booster.validation_fraction
    if share >= 1:  # It is a number of rows.
        share /= len(y)
    splitter = GroupShuffleSplit(1, test_size=share, random_state=booster.random_state)
    train, held_out = next(splitter.split(y, groups=groups))
    options = {"X_val": take(X, held_out), "y_val": y[held_out]}
    if weights is not None:
        options["sample_weight"] = weights[train]
        options["sample_weight_val"] = weights[held_out]
    booster.set_params(early_stopping=True).fit(take(X, train), y[train], **options)
