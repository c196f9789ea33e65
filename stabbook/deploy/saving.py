"""Saving a fitted tree as JSON, and reading it back. docs/saved-trees.md gives the format."""

import json
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from .._files import write_atomically
from ..trees import thresholds as grids
from ..trees._engine.records import NO_CHILD, Record
from ..trees.estimators import TreeClassifier
from ..trees.structure import Tree
from .alignment import as_ours
from .loading import rebuild
from .schema import FORMAT, LEARNERS, VERSION, Scalar


def save_tree(tree: BaseEstimator, path: str | os.PathLike[str]) -> None:
    """Write a fitted tree as readable JSON, with all that predicting and updating need.

    The file is replaced in one step, so a failure leaves any earlier file whole. It holds the
    settings, rules and class counts, but no rows, and no category that no rule needs. The tree may
    be any that `update_tree` accepts. Its labels and categories must be text, numbers or
    booleans.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import stabbook as sb
    >>> X, y = sb.datasets.load_penguins()
    >>> tree = sb.StableTreeClassifier().fit(X, y)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     sb.save_tree(tree, pathlib.Path(folder, "penguins.json"))
    ...     again = sb.load_tree(pathlib.Path(folder, "penguins.json"))
    >>> sb.tree_distance(tree, again)
    0
    """
    tree = as_ours(tree)
    try:
        content = _as_text(_describe(tree)).encode("utf-8", "backslashreplace")
        rebuild(content)  # Never replace a good file with one that will not load.
    except ValueError as error:
        raise ValueError(f"This tree cannot be saved: {error}") from None
    write_atomically(path, content)


def load_tree(path: str | os.PathLike[str]) -> TreeClassifier:
    """Read a tree that `save_tree` wrote. Nothing in the file is run as code.

    The tree predicts exactly as the saved one did. It has no `thresholds_`. A file that is
    damaged, is not a saved tree, or is in a newer format raises a ValueError.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import stabbook as sb
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "tree.json")
    ...     sb.save_tree(sb.GreedyTreeClassifier().fit([[0], [1]], ["no", "yes"]), path)
    ...     sb.load_tree(path).predict([[0.9]]).tolist()
    ['yes']
    """
    content = Path(path).read_bytes()
    try:
        return rebuild(content)
    except ValueError as error:
        raise ValueError(f"Cannot load {os.fspath(path)}: {error}") from None


def _plain(value: object) -> Any:
    """Give a label, category or setting as JSON can hold it, or refuse it."""
    if isinstance(value, np.generic) and value.dtype.kind in "biufU":
        value = value.item()
    if type(value) not in (str, int, float, bool, type(None)) or value in (math.inf, -math.inf):
        raise ValueError(
            f"{value!r} is not text, a finite number or a boolean. Convert such labels or "
            "categories to text, as with .astype(str), before fitting."
        )
    return value


def _settings(estimator: TreeClassifier) -> dict[str, object]:
    """Give a learner's settings, as fitting settled them."""
    given = estimator.get_params() | estimator._settled()
    given.pop("n_jobs", None)
    cuts = grids.parse(estimator._parameters().thresholds, estimator.tree_.columns)
    if isinstance(cuts, list):
        given["thresholds"] = [column.tolist() for column in cuts]
    if isinstance(weights := estimator.class_weight, Mapping):  # JSON's keys can only be text.
        given["class_weight"] = [[_plain(label), _plain(w)] for label, w in weights.items()]
    return {key: v if isinstance(v, list) else _plain(v) for key, v in given.items()}


def _number(value: float) -> float:
    """Write a whole count without a decimal point."""
    return int(value) if value.is_integer() and value < 2**53 else float(value)


def _question(tree: Tree, node: Record) -> dict[str, Scalar]:
    """Give the one key that says what a rule asks."""
    j = node["feature"]
    threshold = float(node["threshold"])
    if node["categorical"]:
        return {"equals": _plain(tree.columns.categories[j][int(threshold)])}
    if threshold == math.inf:
        return {"present": True}
    if levels := tree.columns.levels_of(j):
        return {"up_to": _plain(levels[int(threshold)])}
    return {"at_most": threshold}


def _node(tree: Tree, i: int) -> dict[str, object]:
    """Describe a leaf or a rule."""
    node = tree.nodes[i]
    if node["left"] == NO_CHILD:
        return {
            "id": i,
            "label": _plain(tree.classes[node["label"]]),
            "rows": _number(node["size"]),
            "counts": [_number(count) for count in tree.counts[i]],
        }
    return {
        "id": i,
        "column": tree.columns.names[node["feature"]],
        **_question(tree, node),
        "yes": int(node["left"]),
        "no": int(node["right"]),
        "missing": "yes" if node["missing_left"] else "no",
    }


def _column(tree: Tree, j: int) -> dict[str, object]:
    """Describe a column. Its categories may be private, so name only those that rules need."""
    rules = tree.nodes[tree.feature == j]
    known = tree.columns.categories[j]
    asked = np.unique(rules["threshold"][rules["categorical"]])
    categories = [_plain(known[int(code)]) for code in asked]
    levels = tree.columns.levels_of(j)
    if known and not categories:
        categories = [type(_plain(known[0]))()]  # A blank, such as "" or 0, keeps their type.
    if levels and not len(rules):
        categories = [None]
        levels = ()
    return {
        "name": tree.columns.names[j],
        "categories": categories,
        "had_missing": bool(tree.had_missing[j]),
        "levels": [_plain(level) for level in levels],
        "dtype": tree.columns.dtype_of(j),
    }


def _describe(estimator: TreeClassifier) -> dict[str, Any]:
    """Lay a tree out as the file has it."""
    tree = estimator.tree_
    return {
        "format": FORMAT,
        "version": VERSION,
        "learner": next(name for name, kind in LEARNERS.items() if isinstance(estimator, kind)),
        "settings": _settings(estimator),
        "classes": [_plain(label) for label in tree.classes],
        "class_type": "str" if tree.classes.dtype.kind == "U" else tree.classes.dtype.name,
        "class_weights": None if tree.class_weights is None else tree.class_weights.tolist(),
        "named_columns": hasattr(estimator, "feature_names_in_"),
        "columns": [_column(tree, j) for j in range(len(tree.columns.names))],
        "nodes": [_node(tree, i) for i in range(tree.node_count)],
    }


def _as_text(document: dict[str, Any]) -> str:
    """Put each column and each node on a line of its own, so that two files compare well."""
    encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode
    lines = []
    for key, value in document.items():
        if key in ("columns", "nodes"):
            lines.append(f'  "{key}": [\n    ' + ",\n    ".join(map(encode, value)) + "\n  ]")
        else:
            lines.append(f'  "{key}": {encode(value)}')
    return "{\n" + ",\n".join(lines) + "\n}\n"
