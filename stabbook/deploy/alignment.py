"""Putting an old tree and a new table in the same terms: learner, columns, classes, categories."""

import math
from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from .._checks import Floats, Ints, TableLike, as_table, check_columns
from ..trees.encoding import Columns, dtypes_of
from ..trees.estimators import GreedyTreeClassifier, TreeClassifier
from ..trees.short_floats import SHORT_FLOATS, as_written
from ..trees.structure import Tree, tree_of
from ..trees.training import Parameters, TrainingSet

# scikit-learn's settings that our engine lacks, each with the value that turns it off.
_LACKING: dict[str, Any] = {
    "splitter": "best",
    "max_features": None,
    "max_leaf_nodes": None,
    "min_impurity_decrease": 0.0,
    "ccp_alpha": 0.0,
    "monotonic_cst": None,
}


def exact_tree(estimator: BaseEstimator) -> Tree:
    """Give a `Tree` that predicts as the estimator does, though it works in double precision."""
    tree = tree_of(estimator)
    if tree is not estimator.tree_:  # Find the largest values that scikit-learn rounds to the left.
        cuts = (tree.feature >= 0) & np.isfinite(tree.threshold)
        below = tree.threshold[cuts].astype(np.float32)
        below = np.where(below > tree.threshold[cuts], np.nextafter(below, -math.inf), below)
        edge = (below.astype(np.float64) + np.nextafter(below, math.inf)) / 2
        inside = edge.astype(np.float32) == below
        tree.nodes["threshold"][cuts] = np.where(inside, edge, np.nextafter(edge, -math.inf))
    return tree


def ambiguous_values(tree: Tree, j: int) -> Floats:
    """List the numbers that a column's rules send one way as singles, and the other as doubles.

    Only a tree that does not record the column's type has any.
    """
    if tree.columns.dtype_of(j):
        return np.empty(0)
    cuts = tree.threshold[tree.feature == j]
    with np.errstate(over="ignore"):
        singles = cuts.astype(np.float32)
    doubles = singles.astype(np.float64)
    return np.unique(doubles[(doubles <= cuts) != (as_written(singles) <= cuts)])


def as_ours(estimator: BaseEstimator) -> TreeClassifier:
    """Give our tree as it is, and scikit-learn's as a greedy tree that predicts the same."""
    tree = exact_tree(estimator)
    if isinstance(estimator, TreeClassifier):
        return estimator
    for name, off in _LACKING.items():
        if not np.array_equal(value := getattr(estimator, name), off):
            raise ValueError(
                f"This tree has {name}={value!r}, which stabbook could not honour when it regrows "
                f"a branch. To go on without it, call set_params({name}={off!r}) on the fitted "
                "tree, and limit growth with max_depth or min_samples_leaf."
            )

    def count(value: float, least: int) -> Any:  # A share of the rows becomes the count it meant.
        rows = tree.nodes["size"][0]
        return value if isinstance(value, Integral) else max(least, math.ceil(value * rows))

    ours = GreedyTreeClassifier(
        criterion="entropy" if estimator.criterion == "log_loss" else estimator.criterion,
        max_depth=estimator.max_depth,
        min_samples_split=count(estimator.min_samples_split, 2),
        min_samples_leaf=count(estimator.min_samples_leaf, 1),
        class_weight=estimator.class_weight,
        min_weight_fraction_leaf=estimator.min_weight_fraction_leaf,
    )
    ours.tree_ = tree
    ours.classes_ = tree.classes
    ours.n_classes_ = len(tree.classes)
    copy_columns(estimator, ours)
    return ours


def copy_columns(source: BaseEstimator, target: BaseEstimator) -> None:
    target.n_features_in_ = source.n_features_in_
    if hasattr(source, "feature_names_in_"):
        target.feature_names_in_ = source.feature_names_in_.copy()


def aligned_table(tree: TreeClassifier, X: TableLike) -> pd.DataFrame:
    """Give the new table the order of the tree's columns."""
    X = as_table(X)
    columns = tree.tree_.columns
    if isinstance(X, pd.DataFrame) and hasattr(tree, "feature_names_in_"):
        X = X.set_axis([str(name) for name in X.columns], axis=1)
        if lacking := [name for name in columns.names if name not in X.columns]:
            raise ValueError(f"X lacks the column {lacking[0]!r}, which the tree was fitted with.")
        if extra := X.columns.difference(columns.names, sort=False).tolist():
            raise ValueError(
                f"X has a column {extra[0]!r}, which the tree was not fitted with. Drop it, or "
                "fit a new tree."
            )
        X = X[list(columns.names)]
    check_columns(tree, X, reset=False)
    return pd.DataFrame(X)


def _extended(levels: tuple[Any, ...], dtype: object) -> tuple[Any, ...]:
    """Take a new column's levels in place of the old ones, if they hold those in their order."""
    if not levels or not isinstance(dtype, pd.CategoricalDtype) or not dtype.ordered:
        return levels
    new = tuple(dtype.categories.tolist())
    return new if tuple(level for level in new if level in levels) == levels else levels


def _check_kind(what: str, old: Sequence[object], new: Sequence[object]) -> None:
    """Refuse values that were text and are now numbers, or the other way round."""
    was, now = ({isinstance(v, str) for v in values} for values in (old, new))
    if was and now and not was & now:
        raise ValueError(
            f"{what} held values such as {old[0]!r} when the tree was fitted, but now holds "
            f"{new[0]!r}. Convert them to the same type."
        )


def _joint_dtypes(tree: Tree, X: pd.DataFrame) -> tuple[str | None, ...]:
    """Record the new table's types, unless a kept rule would then read one of its values anew."""
    dtypes = list(dtypes_of(X))
    for j, now in enumerate(dtypes):
        was = tree.columns.dtype_of(j)
        is_narrower = was == "float64" and now in SHORT_FLOATS
        is_ambiguous = now == "float64" and X.iloc[:, j].isin(ambiguous_values(tree, j)).any()
        if was in SHORT_FLOATS or now is None or is_narrower or is_ambiguous:
            dtypes[j] = was
    return tuple(dtypes)


def _joint_columns(tree: Tree, X: pd.DataFrame, ordered: bool) -> Columns:
    """Give the old columns, each of the kind that it had, with the new table's categories too."""
    old = tree.columns
    categories = list(old.categories)
    levels = [_extended(old.levels_of(j), dtype) for j, dtype in enumerate(X.dtypes)]
    for j, was in enumerate(old.categories):
        if was == (None,):  # The tree knows nothing of this column, so the new table decides.
            new = Columns.of(X.iloc[:, [j]].set_axis([old.names[j]], axis=1), ordered)
            categories[j] = new.categories[0]
            levels[j] = new.levels_of(0)
        elif was:
            now = X.iloc[:, j].dropna().unique().tolist()
            _check_kind(f"Column {old.names[j]!r}", was, now)
            categories[j] = tuple(sorted(dict.fromkeys([*was, *now]), key=str))
    dtypes = _joint_dtypes(tree, X)
    return Columns(old.names, tuple(categories), tuple(levels) if any(levels) else (), dtypes)


def joint_training(
    params: Parameters, old: Tree, X: pd.DataFrame, y: ArrayLike, weights: ArrayLike | None
) -> TrainingSet:
    """Encode the new rows, with room for the old tree's classes and categories too."""
    columns = _joint_columns(old, X, params.ordered)
    training = TrainingSet.of(replace(params, class_weight=None), X, y, weights, columns)
    _check_kind("y", old.classes.tolist(), training.classes.tolist())
    classes = old.classes.copy()
    if not set(training.classes.tolist()) <= set(classes.tolist()):
        classes = np.union1d(classes, training.classes)
    joint = replace(
        training,
        params=replace(training.params, class_weight=params.class_weight),
        classes=classes,
        labels=_positions(training.classes, classes)[training.labels],
        class_weights=np.ones(len(classes)),
    )
    return joint.with_rules([])


def _positions(some: np.ndarray, classes: np.ndarray) -> Ints:
    """Give the place of each of some labels among the classes."""
    return np.array([classes.tolist().index(label) for label in some.tolist()], dtype=np.int32)


def recoded(tree: Tree, training: TrainingSet) -> Tree:
    """Copy a tree, in the new rows' numbering of classes, categories and levels."""
    nodes = tree.nodes.copy()
    places = _positions(tree.classes, training.classes)
    nodes["label"] = places[nodes["label"]]
    counts = np.zeros((len(nodes), len(training.classes)))
    counts[:, places] = tree.counts
    for node in np.flatnonzero(nodes["categorical"]):
        j = nodes["feature"][node]
        category = tree.columns.categories[j][int(nodes["threshold"][node])]
        nodes["threshold"][node] = training.columns.categories[j].index(category)
    for node in np.flatnonzero((nodes["feature"] >= 0) & np.isfinite(nodes["threshold"])):
        j = nodes["feature"][node]
        if levels := tree.columns.levels_of(j):
            level = levels[int(nodes["threshold"][node])]
            nodes["threshold"][node] = training.columns.levels[j].index(level)
    weights = None
    if tree.class_weights is not None:
        weights = np.ones(len(training.classes))
        weights[places] = tree.class_weights
    return Tree(nodes, counts, training.classes, training.columns, tree.had_missing, weights)
