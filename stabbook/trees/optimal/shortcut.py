"""The shortcut for the optimal tree. `leave_one_out` says how it works."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from ..._checks import Floats, Labels, Rows, TableLike, take
from ...measures.deletion.refitting import Deletions, Effects, movement
from ..shape import Shape, matched, node_shapes, rules_of
from ..structure import Tree
from ..training import TrainingSet
from .leave_one_out import TreesWithout


def _trees_without(
    tree: Any, X: TableLike, y: Labels, weights: Floats | None, rows: Rows
) -> Iterator[tuple[Rows, Tree]]:
    """Yield each distinct optimal tree, with the places in `rows` whose removal leads to it.

    Those that are in no list must be refitted.
    """
    training = TrainingSet.of(tree._parameters(), X, y, weights)
    if len(training.labels) < 3 or training.weights.max() > 1e4 * training.weights.min():
        return  # Subtracting a heavy row would lose the light ones.
    place = np.full(len(y), -1)
    place[rows] = np.arange(len(rows))
    inner = np.flatnonzero(place[training.rows] >= 0)
    finder = TreesWithout(training, tree.max_depth, tree._price, tree.n_jobs)
    for own, without in finder.trees(inner):
        yield place[training.rows[own]], without


def _labels(tree: Tree, values: Floats) -> Labels:
    """Predict encoded rows."""
    return tree.classes[tree.nodes["label"][tree.apply(values)]]


class OptimalDeletions(Deletions):
    """Rescore the nearly optimal trees, and refit the rows that this leaves in doubt."""

    @staticmethod
    def serves(estimator: BaseEstimator) -> bool:
        return estimator.penalty != "auto" and not estimator.temperature

    def is_exact(self) -> bool:
        return len(self.sets) > 5  # For fewer, listing the trees costs more than refitting.

    @cached_property
    def _settled(self) -> list[tuple[Rows, Tree]]:
        """Each distinct tree, with the sets whose removal leads to it."""
        return list(_trees_without(self.model, self.X, self.y, self.weights, self.rows))

    @cached_property
    def _doubtful(self) -> Rows:
        """The sets that must be refitted."""
        doubtful = np.ones(len(self.sets), bool)
        for at, _ in self._settled:
            doubtful[at] = False
        return np.flatnonzero(doubtful)

    def _movements(self, X_eval: TableLike | None, y_eval: Labels | None) -> Floats:
        """Give how far the predictions and the losses move, for the settled sets."""
        moves = np.zeros((len(self.sets), 2))
        if X_eval is not None:
            points = self.model._encode(X_eval)
            before = _labels(self.model.tree_, points)
            for at, tree in self._settled:
                moves[at] = movement(before, _labels(tree, points), y_eval, False)
        return moves.T

    def effects(self, X_eval: TableLike | None = None, y_eval: Labels | None = None) -> Effects:
        removed = self.model._encode(take(self.X, self.rows))
        own = np.empty(len(self.sets), self.model.classes_.dtype)
        for at, tree in self._settled:
            own[at] = _labels(tree, removed[at])
        moved, loss_moved = self._movements(X_eval, y_eval)
        return self.mended(Effects(own, moved, loss_moved), self._doubtful, X_eval, y_eval)

    def trees(self, original: Shape, match: str) -> list[Shape]:
        shapes = np.full(len(self.sets), None)
        for at, tree in self._settled:
            shapes[at] = node_shapes(tree, matched(rules_of(tree), match))[0]
        if len(self._doubtful):
            shapes[self._doubtful] = self.refitting(self._doubtful).trees(original, match)
        return shapes.tolist()
