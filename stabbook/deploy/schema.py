"""The keys and types of a saved tree, which msgspec checks. docs/saved-trees.md explains them."""

import sys
from typing import Annotated, Any, Literal, TypeAlias

from msgspec import UNSET, Meta, Struct, UnsetType

from ..trees.estimators import GreedyTreeClassifier, StableTreeClassifier, TreeClassifier
from ..trees.optimal.estimator import OptimalTreeClassifier

FORMAT = "stabbook-tree"
VERSION = 4
LEARNERS: dict[str, type[TreeClassifier]] = {
    "greedy": GreedyTreeClassifier,
    "stable": StableTreeClassifier,
    "optimal": OptimalTreeClassifier,
}

Finite: TypeAlias = Annotated[float, Meta(ge=-sys.float_info.max, le=sys.float_info.max)]
Scalar: TypeAlias = str | int | Finite | bool
Count: TypeAlias = Annotated[float, Meta(ge=0, le=1e200)]

CLASS_TYPES: dict[str, Any] = {
    "str": str,
    "object": str,
    "bool": bool,
    **{f"{kind}{bits}": int for kind in ("int", "uint") for bits in (8, 16, 32, 64)},
    **{f"float{bits}": float for bits in (16, 32, 64)},
}


class Part(Struct, forbid_unknown_fields=True):
    """An object in the file. It may have no key but those declared."""


class Settings(Part):
    """The parameters of all three learners. Each learner checks the values of its own."""

    max_depth: int | None
    min_samples_leaf: int
    thresholds: str | int | list[list[float]]
    class_weight: str | list[tuple[Scalar, int | float]] | None  # JSON's keys are only text.
    ordered: bool = False  # from version 3
    criterion: str | UnsetType = UNSET
    min_samples_split: int | UnsetType = UNSET
    min_weight_fraction_leaf: int | float | UnsetType = UNSET
    epsilon: int | float | UnsetType = UNSET
    penalty: int | float | UnsetType = UNSET
    temperature: int | float | UnsetType = UNSET
    random_state: int | UnsetType = UNSET


class SavedColumn(Part):
    name: str
    categories: list[Scalar | None]
    had_missing: bool
    levels: list[Scalar] = []  # from version 3
    dtype: Literal["bool", "float16", "float32", "float64"] | None = None  # from version 4


class SavedLeaf(Part):
    id: int
    label: Scalar
    rows: Count
    counts: list[Count]


class SavedRule(Part):
    """A rule. It has just one of the last four keys."""

    id: int
    column: str
    yes: int
    no: int
    missing: Literal["yes", "no"]
    at_most: Finite | UnsetType = UNSET
    equals: Scalar | UnsetType = UNSET
    up_to: Scalar | UnsetType = UNSET
    present: bool | UnsetType = UNSET


class Document(Part):
    """The whole file. A node is a `SavedLeaf` or a `SavedRule`, by the keys that it has."""

    format: str
    version: Annotated[int, Meta(ge=1)]
    learner: str
    settings: Settings
    classes: list[Scalar]
    class_type: str
    named_columns: bool
    columns: Annotated[list[SavedColumn], Meta(min_length=1)]
    nodes: Annotated[list[dict[str, Any]], Meta(min_length=1)]
    class_weights: list[Count] | None = None  # from version 4
