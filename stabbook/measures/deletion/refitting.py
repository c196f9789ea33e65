"""Deleting rows the plain way, by fitting again. Each shortcut must give the same answers."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, is_regressor

from ..._checks import Floats, Labels, Rows, Sets, TableLike, take
from ..._fitting import Answer, chances_from, fit_copy, fit_rows, labels_from
from ...trees.shape import Shape, shape_of
from ..running import run_all


def gap(a: Labels, b: Labels, regression: bool) -> Floats:
    """Say how far apart predictions are: |a - b|, or 1 where labels differ. Loss is its square."""
    return np.abs(a - b) if regression else (a != b).astype(np.float64)


def predict(model: BaseEstimator, X: TableLike, label: Labels | None = None) -> Labels:
    """Predict labels or values; or, given a `label` for each point, its probability."""
    if label is None:
        return labels_from(model, X)
    if not hasattr(model, "predict_proba"):
        return (labels_from(model, X) == label).astype(np.float64)
    return (chances_from(model, X) * (model.classes_ == label[:, None])).sum(axis=1)


def probabilities(model: BaseEstimator, X: TableLike, classes: Labels) -> Floats:
    """Give a column for each of `classes`. One that the model never met has probability 0."""
    known = chances_from(model, X)
    table = np.zeros((len(known), len(classes)))
    table[:, pd.Index(classes).get_indexer(model.classes_)] = known
    return table


class Movement(NamedTuple):
    """How far the prediction moved, and how far the loss did, on average over some points."""

    of_prediction: Floats
    of_loss: Floats


def movement(before: Labels, after: Labels, truth: Labels | None, regression: bool) -> Movement:
    """Compare predictions at the same points. `after` may hold a row for each of many refits."""
    moved = gap(before, after, regression).mean(axis=-1)
    if truth is None:
        return Movement(moved, 0 * moved)
    losses = gap(before, truth, regression) ** 2 - gap(after, truth, regression) ** 2
    return Movement(moved, np.abs(losses).mean(axis=-1))


@dataclass(frozen=True)
class Approximation:
    """How far an approximation's largest changes were from real refits.

    `error` is the largest, over `n_checked` removals, of the error in the probabilities as a share
    of their real change. `held_fixed` names a pipeline's steps that were not refitted.
    """

    error: float
    n_checked: int
    held_fixed: tuple[str, ...]

    def __str__(self) -> str:
        text = (
            f"Approximate: real refits differ from its {self.n_checked} largest changes by at "
            f"most {self.error:.1%}"
        )
        if self.held_fixed:
            text += f". It holds {' and '.join(self.held_fixed)} fixed, and those refits do not"
        return text


class Effects(NamedTuple):
    """What each deletion did to the predictions. With no points to watch, the changes are zero."""

    own: Labels  # per removed row: its prediction without its set
    moved: Floats  # per set: the mean change of prediction at the points
    loss_moved: Floats  # per set: the mean absolute change of loss there


@dataclass(eq=False)
class Deletions:
    """An estimator, its data, and the sets of rows to delete, one set at a time."""

    estimator: BaseEstimator
    X: TableLike
    y: Labels
    sets: Sets
    weights: Floats | None = None
    n_jobs: int | None = None
    progress: bool = False
    warn: bool = False
    groups: Rows | None = None  # which an estimator's inner folds must keep whole

    @cached_property
    def model(self) -> Any:
        """The fit to all the rows."""
        return fit_copy(
            self.estimator,
            self.X,
            self.y,
            self.weights,
            groups=self.groups,
            warn=self.warn,
            progress=self.progress,
        )

    @cached_property
    def rows(self) -> Rows:
        """The removed rows, set after set."""
        return self.sets.ravel() if isinstance(self.sets, np.ndarray) else np.hstack(self.sets)

    @staticmethod
    def serves(estimator: BaseEstimator) -> bool:
        """Say whether this way of deleting suits an estimator's settings. It looks at no data."""
        return True

    def is_exact(self) -> bool:
        """Say whether these data allow it too."""
        return True

    def predictions(self, X_eval: TableLike, label: Labels | None = None) -> Labels:
        """Give the table of sets × points, of what `predict` says without each set."""
        return np.array(self.read_refits(lambda model, gone: predict(model, X_eval, label)))

    def effects(self, X_eval: TableLike | None = None, y_eval: Labels | None = None) -> Effects:
        """Measure each deletion in one pass, which keeps no table of sets × points."""
        X = self.X  # Workers get this, and not the whole object.
        regression = is_regressor(self.estimator)
        before = None if X_eval is None else predict(self.model, X_eval)

        def read(refit: BaseEstimator, gone: Rows) -> tuple[Labels, Movement]:
            own = predict(refit, take(X, gone))
            if before is None:
                return own, Movement(np.zeros(()), np.zeros(()))
            return own, movement(before, predict(refit, X_eval), y_eval, regression)

        own, movements = zip(*self.read_refits(read))
        moved, loss_moved = np.array(movements).T.copy()
        return Effects(np.hstack(own), moved, loss_moved)

    def trees(self, original: Shape, match: str) -> list[Shape]:
        """Give the tree without each set. `match` is as for `tree_distance`.

        `original` is the tree of all the rows. A shortcut may build on its subtrees, which
        `distance` then need not enter.
        """
        return self.read_refits(lambda refit, _: shape_of(refit, match=match))

    def approximation(self) -> Approximation | None:
        """Say how far these answers are from real refits, unless they are exact."""
        return None

    def refitting(self, at: Rows) -> Deletions:
        """Hand some of the single rows, which a shortcut cannot serve, back to plain refitting."""
        rows = self.rows[at]
        plain = Deletions(
            self.estimator, self.X, self.y, rows, self.weights, self.n_jobs, self.progress
        )
        plain.model = self.model
        return plain

    def mended(
        self, found: Effects, at: Rows, X_eval: TableLike | None, y_eval: Labels | None
    ) -> Effects:
        """Overwrite what a shortcut found for those sets with the effects of refitting."""
        if len(at):
            part = self.refitting(at).effects(X_eval, y_eval)
            found.own[at], found.moved[at], found.loss_moved[at] = part
        return found

    def read_refits(self, read: Callable[[BaseEstimator, Rows], Answer]) -> list[Answer]:
        """Refit without each set, and `read` the model, with the rows that it lacks."""
        fit = partial(
            fit_rows, self.estimator, self.X, self.y, weights=self.weights, groups=self.groups
        )
        every_row = np.arange(len(self.y))

        def work(gone: Rows) -> Answer:
            return read(fit(np.delete(every_row, gone)), np.atleast_1d(gone))

        return run_all(work, self.sets, "fits", self.n_jobs, self.progress)
