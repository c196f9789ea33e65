"""The shortcut for our greedy and randomised trees, which `trees.leave_one_out` explains."""

from collections.abc import Callable
from functools import cached_property
from typing import TypeVar

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from ..._checks import Floats, Ints, Labels, Rows, TableLike, take
from ..._fitting import progress_bar
from ...trees.estimators import GreedyTreeClassifier, StableTreeClassifier
from ...trees.leave_one_out import Variants, read_without_each
from ...trees.shape import Shape
from ...trees.training import TrainingSet
from .refitting import Deletions, Effects

Reading = TypeVar("Reading")


class TreeDeletions(Deletions):
    """Grow the trees without each row as variants of one tree. `predictions` are refitted."""

    @staticmethod
    def serves(estimator: BaseEstimator) -> bool:
        if type(estimator) not in (GreedyTreeClassifier, StableTreeClassifier):
            return False
        params = estimator._parameters()
        # Each removal would move the limit on weight, or make midpoints with noise of their own.
        noisy_midpoints = params.epsilon and str(params.thresholds) == "midpoints"
        return not (params.min_weight_fraction_leaf or noisy_midpoints)

    def is_exact(self) -> bool:
        weights = self._training.weights
        return len(weights) > 1 and weights.sum() < 1e12 * weights.min()  # Or rounding tells.

    @cached_property
    def _training(self) -> TrainingSet:
        return TrainingSet.of(self.estimator._parameters(), self.X, self.y, self.weights)

    def _read(self, read: Callable[[Variants], Reading]) -> list[tuple[Rows, Reading]]:
        """Read the trees in batches. A row of weight zero is in none, and changes nothing."""
        with progress_bar(len(self.sets), "rows", self.progress) as bar:
            return read_without_each(self._training, self.rows, read, self.n_jobs, bar.update)

    def _points(self, X_eval: TableLike | None) -> tuple[Floats, Ints]:
        """Encode the points, and give the class that the tree of all the rows predicts at each."""
        model = self.model
        values = np.empty((0, model.n_features_in_)) if X_eval is None else model._encode(X_eval)
        return values, model.tree_.nodes["label"][model.tree_.apply(values)]

    def effects(self, X_eval: TableLike | None = None, y_eval: Labels | None = None) -> Effects:
        classes = self.model.classes_
        values, before = self._points(X_eval)
        truth = before
        if y_eval is not None:
            truth = pd.Index(classes).get_indexer(y_eval).astype(np.int32)

        def read(variants: Variants) -> tuple[Labels, Floats]:
            return classes[variants.own_labels()], variants.changes(values, before, truth)

        if self.weights is None:
            labels = np.empty(len(self.sets), classes.dtype)
        else:
            labels = self.model.predict(take(self.X, self.rows))
        counts = np.zeros((len(self.sets), 2))
        for at, reading in self._read(read):
            labels[at], counts[at] = reading
        if y_eval is None:
            counts[:, 1] = 0.0
        moved, loss_moved = counts.T / max(len(values), 1)
        return Effects(labels, moved, loss_moved)

    def trees(self, original: Shape, match: str) -> list[Shape]:
        known = {shape: shape for _, shape in original.walk()}
        shapes = np.full(len(self.sets), original)
        for at, found in self._read(lambda variants: variants.shapes(match, known)):
            shapes[at] = found
        return shapes.tolist()
