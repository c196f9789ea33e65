"""Updating a fitted tree on new data, changing only what the data object to."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone

from .._checks import TableLike, check_same_order, index_of
from ..trees._engine.records import NO_CHILD, TIE
from ..trees.estimators import TreeClassifier
from ..trees.optimal import OptimalTreeClassifier
from ..trees.structure import Tree
from ..trees.training import TrainingSet
from .alignment import aligned_table, as_ours, copy_columns, joint_training, recoded
from .changes import Changes, explain
from .regrowing import grafted, new_branches


@dataclass(frozen=True, eq=False, repr=False)
class Update:
    """The result of `update_tree`: the new `tree`, its `changes` and the rows `relabelled`."""

    tree: TreeClassifier
    changes: Changes
    relabelled: pd.DataFrame = field(default_factory=pd.DataFrame)

    def to_frame(self) -> pd.DataFrame:
        """Tabulate the changes, one to a row."""
        return self.changes.to_frame()

    def __repr__(self) -> str:
        return repr(self.changes)


def update_tree(
    tree: BaseEstimator,
    X: TableLike,
    y: ArrayLike,
    *,
    margin: float = 0.3,
    sample_weight: ArrayLike | None = None,
) -> Update:
    """Update a fitted tree on new data, keeping whatever the data do not clearly object to.

    From the root down, each node faces a challenger: the rule that its learner would now choose
    there. That is the best rule for a greedy tree, and the seed's draw for a stable one. With
    ``n`` rows in `X`, the challenger wins only if::

        score(challenger) - score(node) > margin · √n

    and then the learner regrows the branch below it. A leaf scores as a rule that parts nothing.
    A leaf that stays a leaf changes its label only if another class leads by more than the same
    amount. So updating a tree on its own training data changes nothing.

    An optimal tree is challenged whole. It stands unless the new optimum costs less by more than
    ``margin · √n``. The changes are then the highest nodes that differ, each with the whole gain.

    The result depends on the tree's history, not on `X` and `y` alone. `predict` gives a leaf's
    kept label, and `predict_proba` its class shares in the new rows, so the two can disagree.
    A leaf that no new row reaches keeps the shares that it had.

    Parameters
    ----------
    tree : fitted tree
        Ours or scikit-learn's. It is left as it is. Its settings govern what is regrown; a
        scikit-learn tree with one that ours lack, such as `ccp_alpha`, is refused.
    X, y
        All the rows that the tree should now answer to, not only those that have arrived since.
        Named columns may come in any order. New classes and categories are taken in.
    margin : float
        0 lets any gain win, much as refitting does. Infinity only refreshes the counts.
    sample_weight : array, optional
        As for `fit`. With sample or class weights, ``√n`` becomes ``√(Σ weight²)``, where a
        sample weight above 1 counts as that many rows, rounded up, that share it.

    Returns
    -------
    Update
        `tree` is a new fitted classifier; scikit-learn's becomes a `GreedyTreeClassifier`.
        `changes` prints as a list, is empty if all is kept, and has `to_frame()`. Each change has

        - `path` and `where`: the node, as turns such as "LR" and in words;
        - `kind`: "rule" for a replaced rule, "split" for a leaf that became a rule, or "label";
        - `old` and `new`: the rule or label, as text;
        - `rows` and `relabelled`: the rows of `X` in the node, and those with a new prediction;
        - `gain` and `margin`: the two sides of the inequality above.

        `changes.outvoted` lists, and the report names, each leaf whose kept label is not its
        majority, with its `path`, `where`, `label`, `majority`, `rows` and the majority's `share`.

        `changes.rates` lists each kept leaf in which a rate moved by ten points, or by three
        standard errors: its `path`, `where`, `rows`, and a `label` with its `old` and `new` rate.
        Every share and rate is that among the leaf's rows, whatever the class weights.

        `relabelled` has the `old` and `new` prediction of each row of `X` whose prediction changed,
        under the index of `X`.

    Examples
    --------
    >>> import stabbook as sb
    >>> tree = sb.GreedyTreeClassifier(max_depth=1).fit([[0], [2], [4], [6]], [0, 0, 1, 1])
    >>> sb.update_tree(tree, [[0], [1], [4], [6]], [0, 0, 1, 1]).changes
    No change: every rule and every label is kept.
    >>> update = sb.update_tree(tree, [[2], [4], [6], [8], [9]], [0, 0, 0, 1, 1])
    >>> update.changes
    At the root:
      was  x0 ≤ 3
      now  x0 ≤ 7
      gain 2 against a margin of 0.6708; new prediction for 2 of 5 rows
    >>> update.tree.predict([[5]]).tolist(), tree.predict([[5]]).tolist()
    ([0], [1])
    """
    if isinstance(margin, bool) or not isinstance(margin, Real) or not float(margin) >= 0:
        raise ValueError(f"margin must be a number, 0 or more; got {margin!r}.")
    tree = as_ours(tree)
    settled = tree._settled()
    updated = clone(tree).set_params(**settled)
    if "random_state" in settled:
        updated.seed_ = settled["random_state"]
    check_same_order(X, y=y, sample_weight=sample_weight)
    index = index_of(X)
    X = aligned_table(tree, X)
    training = joint_training(updated._parameters(), tree.tree_, X, y, sample_weight)
    old = recoded(tree.tree_, training)

    weights = training.weights
    revise = _regrown
    if isinstance(updated, OptimalTreeClassifier):
        weights = weights * (training.copies.sum() / weights.sum())  # Its cost counts in rows.
        revise = _challenged

    # Chance moves a sum over rows by about the root of their squared weights, copy by copy.
    allowed = float(margin) * math.sqrt((weights**2 / training.copies).sum())
    new, gains = revise(updated, old, training, allowed)
    # The randomised tree's _adopt would merge away a kept rule whose leaves have come to agree.
    TreeClassifier._adopt(updated, _refreshed(new, training), training)
    copy_columns(tree, updated)
    changes = explain(old, updated.tree_, training, gains, allowed)
    return Update(updated, changes, _relabelled(old, updated.tree_, X.set_axis(index)))


# What an update makes of a tree, and what was gained at the path of each change.
Revision = tuple[Tree, Mapping[str, float]]


def _regrown(learner: Any, old: Tree, training: TrainingSet, allowed: float) -> Revision:
    """Regrow a greedy or randomised tree from each node that is beaten by more than is allowed."""
    grafts = list(new_branches(old, training, allowed, learner._tidied))
    gains = {graft.path: graft.gain for graft in grafts}
    return grafted(old, grafts, training), gains


def _challenged(learner: Any, old: Tree, training: TrainingSet, allowed: float) -> Revision:
    """Challenge an optimal tree whole, with the new optimum."""
    best = learner._grow(training)
    gain = learner._cost(old, training) - learner._cost(best, training)
    is_beaten = gain > allowed + TIE * training.copies.sum()
    return best if is_beaten else old, defaultdict(lambda: gain)


def _relabelled(old: Tree, new: Tree, X: pd.DataFrame) -> pd.DataFrame:
    """Tabulate the rows on which two trees in one coding predict differently."""
    values = new.columns.encode(X)
    before = old.nodes["label"][old.apply(values)]
    after = new.nodes["label"][new.apply(values)]
    table = pd.DataFrame({"old": new.classes[before], "new": new.classes[after]}, X.index)
    return table[before != after]


def _refreshed(old: Tree, training: TrainingSet) -> Tree:
    """Count the new rows into the nodes. Leaves keep their labels; empty ones, their counts too."""
    values = training.by_column.T
    sizes = old.recounted(values, training.labels, training.copies, np.ones(len(old.classes)))
    tree = training.counted_into(old)
    inner = tree.nodes["left"] != NO_CHILD
    tree.nodes["size"] = sizes.weighted_n_node_samples
    tree.nodes["label"][inner] = tree.counts[inner].argmax(axis=1)
    empty = ~inner & (tree.nodes["size"] == 0)
    tree.counts[empty] = old.counts[empty]
    return tree
