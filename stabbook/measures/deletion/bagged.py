"""The shortcut for our bagged greedy trees.

A bag is the first m arrivals (see `bagging.draws`). Without row i it is the first m arrivals that
are not i: the first m + k, less the k that are i's. Rows with the same k share those m + k, so a
few leave-one-out passes over each bag serve all the rows.
"""

from collections.abc import Iterator, Mapping
from functools import cached_property, partial, reduce
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from ..._checks import Flags, Floats, Ints, Keys, Labels, Rows, TableLike, as_table
from ..._fitting import progress_bar
from ..._kernels import in_threads, n_threads
from ..._seeding import as_seed
from ...bagging.draws import bag_keys, content_keys, draw, row_keys
from ...bagging.ensembles import BaggedClassifier
from ...trees.forest import Forest, LeftOutVotes
from .refitting import Deletions, Effects, movement

_VOTES_AT_ONCE = 8_000_000  # rows × points × classes, which bounds the memory


def _longer_bags(keys: Keys, bag: Keys, size: int, again: bool, rows: Rows) -> tuple[Ints, Rows]:
    """Find, for each row, the first arrivals among which just `size` are of other rows."""
    bags: list[Ints] = []
    bag_of = np.empty(len(rows), np.intp)
    waiting = np.arange(len(rows))
    k = 0
    while len(waiting):
        counts = draw(keys, bag, size + k, again)[0]
        if (found := counts[rows[waiting]] == k).any():
            bag_of[waiting[found]] = len(bags)
            waiting = waiting[~found]
            bags.append(counts)
        k = int(counts[rows[waiting]].min(initial=2**30))
    return np.array(bags), bag_of


class Copies(NamedTuple):
    """How the removed rows stand among rows with the same features."""

    last: Rows  # per set: the last copy of its row, whose key is the one that goes
    fast: Rows  # the distinct sets that the shortcut serves
    slow: Rows  # those that must be refitted
    source: Rows  # per set: the one of those that has its answer


class Block(NamedTuple):
    """The votes without each of some sets."""

    at: Rows
    votes: Floats  # (sets, points + 1, classes). The last point is the removed row itself.
    close: Flags  # per set: is some tie so fine that rounding decides it?


class BaggedDeletions(Deletions):
    """Add up, bag by bag, how each row's removal changes the votes."""

    @staticmethod
    def serves(estimator: BaseEstimator) -> bool:
        return type(estimator) is BaggedClassifier and Forest.can_grow(estimator._base())

    def is_exact(self) -> bool:
        if self.weights is not None:
            return False
        wanted = self.model._base().class_weight
        weights = [1, *wanted.values()] if isinstance(wanted, Mapping) else [1]
        return self.model.bags_[0].sum() * max(weights) < 1e8 * min(weights)  # Or rounding tells.

    def effects(self, X_eval: TableLike | None = None, y_eval: Labels | None = None) -> Effects:
        classes = self.model.classes_
        n = len(self.sets)
        before = None if X_eval is None else self.model.predict_proba(X_eval).argmax(axis=1)
        truth = None if y_eval is None else pd.Index(classes).get_indexer(y_eval)
        found = Effects(np.empty(n, classes.dtype), np.zeros(n), np.zeros(n))
        slow = self._copies.slow
        for at, votes, close in self._votes(X_eval):
            after = votes.argmax(axis=2)
            slow = np.r_[slow, at[close]]
            found.own[at] = classes[after[:, -1]]
            if before is not None:
                moves = movement(before, after[:, :-1], truth, False)
                found.moved[at], found.loss_moved[at] = moves
        found = self.mended(found, slow, X_eval, y_eval)
        source = self._copies.source
        return Effects(found.own[source], found.moved[source], found.loss_moved[source])

    def predictions(self, X_eval: TableLike, label: Labels | None = None) -> Labels:
        classes = self.model.classes_
        kind = classes.dtype if label is None else float
        table = np.empty((len(self.sets), X_eval.shape[0]), kind)
        slow = self._copies.slow
        for at, votes, close in self._votes(X_eval):
            if label is None:
                table[at] = classes[votes[:, :-1].argmax(axis=2)]
                slow = np.r_[slow, at[close]]
            else:
                asked = votes[:, :-1] * (label[:, None] == classes)
                table[at] = asked.sum(axis=2) / self.model.n_estimators
        if len(slow):
            table[slow] = self.refitting(slow).predictions(X_eval, label)
        return table[self._copies.source]

    def _encoded(self, X: TableLike) -> Floats:
        """Give a table as the trees read it."""
        return self.model._forests[0].pool.columns.encode(self._checked(X))

    def _checked(self, X: TableLike) -> TableLike:
        """Give a table as the ensemble reads it, since the bags follow its exact values."""
        return as_table(self.model._checked(X))

    @cached_property
    def _copies(self) -> Copies:
        """Sort out the rows that have the same features.

        Rows with equal features are keyed by their rank, so the key that goes is the last one's.
        If that row has another label, a key changes hands, and only a refit can follow.
        """
        keys = content_keys(self._checked(self.X))
        values = self._encoded(self.X).view(np.uint64)
        order = np.lexsort((self.y, keys))
        a = order[:-1]
        b = order[1:]
        tied = np.r_[keys[a] == keys[b], False]
        same = tied & np.r_[(self.y[a] == self.y[b]) & (values[a] == values[b]).all(axis=1), False]
        ends = np.flatnonzero(~same)
        last = ends[np.searchsorted(ends, np.argsort(order)[self.rows])]
        distinct, at, copy_of = np.unique(last, return_index=True, return_inverse=True)
        relabelled = tied[distinct]
        return Copies(
            last=order[last], fast=at[~relabelled], slow=at[relabelled], source=at[copy_of]
        )

    def _votes(self, X_eval: TableLike | None) -> Iterator[Block]:
        """Count the votes, for as many sets at a time as the memory allows."""
        model = self.model
        X = self._checked(self.X)
        fast = self._copies.fast
        points = np.empty((0, X.shape[1]))
        if X_eval is not None:
            points = self._encoded(X_eval)
        trees = LeftOutVotes(model._base(), X, self.y, points, model.voting == "soft")
        keys = row_keys(X, self.y)
        size = model._bag_size(len(X) - 1)
        bags = bag_keys(as_seed(model.random_state), model.n_estimators)[:, None]
        parts = np.array_split(bags, min(n_threads(self.n_jobs), len(bags)))
        n_classes = len(model.classes_)
        step = max(1, _VOTES_AT_ONCE // (len(parts) * n_classes * (len(points) + 1)))
        # Counting waits on memory, so hard votes are kept in small integers.
        kind = np.int16 if model.voting == "hard" and len(bags) < 2**15 else np.float64

        def count(rows: Rows, part: Keys) -> Floats:
            votes = np.zeros((len(rows), len(points) + 1, n_classes), kind)
            for bag in part:
                trees.add(*_longer_bags(keys, bag, size, bool(model.bootstrap), rows), rows, votes)
                bar.update()
            return votes

        blocks = [fast[start : start + step] for start in range(0, len(fast), step)]
        with progress_bar(len(bags) * len(blocks), "bags", self.progress) as bar:
            for at in blocks:
                count_part = partial(count, self._copies.last[at])
                votes = reduce(np.add, in_threads(count_part, parts, self.n_jobs))
                close = np.zeros(len(at), bool)
                if not trees.whole:
                    near = votes >= votes.max(axis=2, keepdims=True) - 1e-7 * len(bags)
                    close = (near.sum(axis=2) > 1).any(axis=1)
                yield Block(at, votes, close)
