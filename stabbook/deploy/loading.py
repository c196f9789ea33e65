"""Rebuilding a tree from a saved file. The kernels trust whatever passes these checks."""

import json
import math
import reprlib
from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import Any, TypeVar

import msgspec
import numpy as np
from msgspec import UNSET

from .._checks import Floats, Labels
from ..trees import thresholds as grids
from ..trees._engine.records import LEAF, NO_CHILD, NODE, Records
from ..trees.encoding import Columns, class_weights
from ..trees.estimators import TreeClassifier
from ..trees.structure import Tree
from .schema import CLASS_TYPES, FORMAT, LEARNERS, VERSION, Document, SavedLeaf, SavedRule

Kind = TypeVar("Kind")


def _require(condition: object, complaint: str) -> None:
    """Refuse the file unless the condition holds."""
    if not condition:
        raise ValueError(complaint)


def _positions(values: Iterable[Hashable], place: str) -> dict[Any, int]:
    """Number some values, and refuse a repeated one."""
    positions: dict[Hashable, int] = {}
    for value in values:
        _require(value not in positions, f"{place} has {reprlib.repr(value)} twice.")
        positions[value] = len(positions)
    return positions


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Make a JSON object, and refuse a repeated key, of which `json` would keep the last."""
    _positions([key for key, _ in pairs], "an object")
    return dict(pairs)


def _checked(found: object, kind: type[Kind], place: str) -> Kind:
    """Check one part of the file against the schema."""
    try:
        return msgspec.convert(found, kind)
    except (msgspec.ValidationError, OverflowError) as error:
        raise ValueError(f"in {place}: {error}.") from None


def rebuild(content: bytes) -> TreeClassifier:
    """Check every part of a file, and make its tree."""
    try:
        found = json.loads(content, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"it is cut short, damaged or not JSON in UTF-8 ({error}).") from None
    if not isinstance(found, dict) or found.get("format") != FORMAT:
        raise ValueError(f'it is not a saved tree, which has "format": "{FORMAT}".')
    if type(version := found.get("version")) is int and version > VERSION:
        raise ValueError(
            f"it is in version {version} of the format, and this stabbook reads only up to "
            f"version {VERSION}. Upgrade stabbook."
        )
    document = _checked(found, Document, "the file")
    classes = _read_classes(document)
    columns = _read_columns(document)
    nodes, counts = _read_nodes(document.nodes, classes, columns)
    had_missing = np.array([column.had_missing for column in document.columns])

    estimator = _read_learner(document, classes, columns)
    tree = Tree(nodes, counts, classes, columns, had_missing)
    if (weights := document.class_weights) is None:
        estimator.tree_ = tree.weighted_by(estimator.class_weight)
    else:
        _require(len(weights) == len(classes), '"class_weights" needs a weight for each class.')
        estimator.tree_ = replace(tree, class_weights=np.array(weights))
    estimator.classes_ = classes
    estimator.n_classes_ = len(classes)
    estimator.n_features_in_ = len(columns.names)
    if document.named_columns:
        estimator.feature_names_in_ = np.array(columns.names, dtype=object)
    return estimator


def _read_classes(document: Document) -> Labels:
    """Give the labels, in the NumPy type that they had."""
    kind = document.class_type
    _require(kind in CLASS_TYPES, f'"class_type" must be one of {", ".join(CLASS_TYPES)}.')
    labels = [_checked(label, CLASS_TYPES[kind], '"classes"') for label in document.classes]
    _require(labels and labels == sorted(set(labels)), '"classes" must be sorted, each once.')
    try:
        with np.errstate(over="ignore"):
            classes = np.array(labels, dtype=kind)
    except OverflowError:
        classes = np.empty(0)
    _require(classes.tolist() == document.classes, f'"classes" do not fit the type {kind}.')
    return classes


def _read_columns(document: Document) -> Columns:
    """Give the columns' names, categories, levels and types."""
    categories = []
    levels = []
    for j, column in enumerate(document.columns):
        place = f"column {j}"
        _require(not (column.levels and column.categories), f"{place} has levels and categories.")
        null_is_alone = None not in column.categories or len(column.categories) == 1
        _require(null_is_alone, f"{place} has null among its categories.")
        categories.append(tuple(_positions(column.categories, place)))
        levels.append(tuple(_positions(column.levels, place)))
    names = tuple(_positions((column.name for column in document.columns), '"columns"'))
    dtypes = tuple(column.dtype for column in document.columns)
    return Columns(names, tuple(categories), tuple(levels) if any(levels) else (), dtypes)


def _read_learner(document: Document, classes: Labels, columns: Columns) -> TreeClassifier:
    """Make the unfitted learner, and let it check its settings."""
    _require(document.learner in LEARNERS, f'"learner" must be one of {", ".join(LEARNERS)}.')
    estimator = LEARNERS[document.learner]()
    settings = msgspec.to_builtins(document.settings)
    keys = set(estimator.get_params()) - {"n_jobs"}
    _require(set(settings) == keys, f'"settings" must have just {", ".join(sorted(keys))}.')
    _require(settings["ordered"] or not columns.levels, 'levels need "ordered": true.')
    if isinstance(pairs := settings["class_weight"], list):
        settings["class_weight"] = dict(pairs)
    if document.learner == "optimal" and settings["thresholds"] == "lattice":
        settings["thresholds"] = "round"  # It once had the other name.
    params = estimator.set_params(**settings)._parameters()
    grids.parse(params.thresholds, columns)
    class_weights(params.class_weight, classes, np.ones(len(classes)))
    if "random_state" in settings:
        estimator.seed_ = params.seed
    return estimator


def _threshold(rule: SavedRule, columns: Columns, j: int, place: str) -> float:
    """Give the number that stands for a rule's question on column j."""
    questions = rule.at_most, rule.equals, rule.up_to, rule.present
    _require(sum(one is not UNSET for one in questions) == 1, f"{place} needs just one question.")
    categories = columns.categories[j]
    levels = columns.levels_of(j)
    if rule.equals is not UNSET:
        _require(rule.equals in categories, f"{place} asks for a category its column lacks.")
        return categories.index(rule.equals)
    if rule.up_to is not UNSET:
        _require(rule.up_to in levels, f"{place} asks for a level that its column lacks.")
        return levels.index(rule.up_to)
    if rule.at_most is not UNSET:
        numeric = not categories and not levels
        _require(numeric, f"{place} has a threshold, but its column is categorical.")
        return rule.at_most
    _require(rule.present, f'"present" of {place} must be true.')
    return math.inf


def _read_nodes(
    entries: list[dict[str, Any]], classes: Labels, columns: Columns
) -> tuple[Records, Floats]:
    """Give the nodes and their class counts. They must form one tree, with the root first."""
    labels = _positions(classes.tolist(), '"classes"')
    features = _positions(columns.names, '"columns"')
    nodes = np.zeros(len(entries), NODE)
    nodes["left"] = nodes["right"] = NO_CHILD
    nodes["feature"] = nodes["threshold"] = LEAF
    counts = np.zeros((len(entries), len(classes)))
    n_parents = np.zeros(len(entries), dtype=int)

    for i in reversed(range(len(entries))):  # Children first, so that their counts can be added.
        node = nodes[i]
        place = f"node {i}"
        entry: SavedLeaf | SavedRule
        if "label" in entries[i] or "counts" in entries[i]:
            entry = _checked(entries[i], SavedLeaf, place)
        else:
            entry = _checked(entries[i], SavedRule, place)
        _require(entry.id == i, f'{place} has "id" {entry.id}; ids count up from 0.')
        if isinstance(entry, SavedLeaf):
            _require(entry.label in labels, f'the label of {place} is not among "classes".')
            _require(len(entry.counts) == len(classes), f"{place} needs a count for each class.")
            node["label"] = labels[entry.label]
            node["size"] = entry.rows
            counts[i] = entry.counts
            continue

        _require(entry.column in features, f'the column of {place} is not among "columns".')
        node["feature"] = features[entry.column]
        node["threshold"] = _threshold(entry, columns, node["feature"], place)
        node["categorical"] = entry.equals is not UNSET
        node["missing_left"] = entry.missing == "yes"
        children = [entry.yes, entry.no]
        for child in children:  # Later nodes only, which rules out a cycle.
            _require(i < child < len(entries), f"{place} leads to {child}, not to a later node.")
            n_parents[child] += 1
            _require(n_parents[child] == 1, f"{place} leads to a node that is reached twice.")
        node["left"], node["right"] = children
        node["size"] = nodes["size"][children].sum()
        counts[i] = (nodes["size"][children] > 0) @ counts[children]  # An empty leaf's are old.
        node["label"] = counts[i].argmax()

    if len(orphans := np.flatnonzero(n_parents == 0)) > 1:
        raise ValueError(f"no rule leads to node {orphans[1]}.")
    return nodes, counts
