"""Turning a table's categories, and the weights of its classes, into numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._checks import Floats, TableLike, names_of
from .short_floats import SHORT_FLOATS, as_written, restored

_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}
ClassWeight: TypeAlias = str | Mapping[Any, float] | None
UNSEEN = -1.0  # the code of a category that training did not meet; it equals no rule's category


@dataclass(frozen=True)
class Columns:
    """The columns that a tree was fitted on.

    A numeric column has no categories. Nor has an ordered one: it has `levels`, lowest first, and
    the engine sees their positions as numbers. `dtypes` says how each column's numbers were stored.
    Trees from before format 4, and scikit-learn's, do not record that.
    """

    names: tuple[str, ...]
    categories: tuple[tuple[Any, ...], ...]
    levels: tuple[tuple[Any, ...], ...] = ()  # empty if no column is ordered
    dtypes: tuple[str | None, ...] = ()  # empty if none is known

    def levels_of(self, j: int) -> tuple[Any, ...]:
        """Give a column's levels, or none if it is not ordered."""
        return self.levels[j] if self.levels else ()

    def dtype_of(self, j: int) -> str | None:
        """Give "bool", "float16", "float32", "float64" for any other numbers, or None."""
        return self.dtypes[j] if self.dtypes else None

    @classmethod
    def numeric(cls, n_columns: int, names: Sequence[str] | None = None) -> Self:
        """Describe numeric columns, called x0, x1, ... unless they have names."""
        names = [f"x{j}" for j in range(n_columns)] if names is None else names
        return cls(tuple(names), ((),) * n_columns)

    @classmethod
    def of(cls, X: TableLike, ordered: bool = False) -> Self:
        """Describe a table that `as_table` returned. Text and category columns are categorical."""
        if not isinstance(X, pd.DataFrame):
            return replace(cls.numeric(X.shape[1]), dtypes=dtypes_of(X))
        names = cls.numeric(X.shape[1], names_of(X) or None).names
        categories = []
        levels = []
        for j, dtype in enumerate(X.dtypes):
            keeps_order = ordered and getattr(dtype, "ordered", False)
            levels.append(tuple(dtype.categories.tolist()) if keeps_order else ())
            is_number = dtype.kind in "fiub" or levels[j]
            categories.append(() if is_number else _categories(X.iloc[:, j], names[j]))
        return cls(names, tuple(categories), tuple(levels) if any(levels) else (), dtypes_of(X))

    def encode(self, X: TableLike) -> Floats:
        """Give a table as floats: categories as their positions, missing values as NaN."""
        if not self._is_plain(X):
            columns = [column for _, column in pd.DataFrame(X).items()]
            values = np.array([self._column(column, j) for j, column in enumerate(columns)]).T
        else:
            values = _doubles(X)
            if any(self.dtypes):
                values = restored(values)
        if np.isinf(values).any():
            row, j = np.argwhere(np.isinf(values))[0]
            raise ValueError(
                f"X holds infinity in column {self.names[j]!r}, at position {row}. "
                "Replace it with a number, or with NaN for a missing value."
            )
        return values

    def _is_plain(self, X: TableLike) -> bool:
        """Say whether every column is read alike, so that the table can be encoded in one go."""
        dtypes = set(map(_dtype_name, X.dtypes if isinstance(X, pd.DataFrame) else [X.dtype]))
        if any(self.dtypes):
            dtypes.update(self.dtypes)
        return dtypes <= {"bool", "float64"} and not any(self.categories) and not self.levels

    def _ranks(self, column: pd.Series, j: int) -> Floats:
        """Give the position of each value among an ordered column's levels."""
        codes, seen = _distinct(column, self.names[j])
        rank = {level: code for code, level in enumerate(self.levels[j])}
        if unknown := [value for value in seen if value not in rank]:
            raise ValueError(
                f"Column {self.names[j]!r} holds {unknown[0]!r}, which is not one of the levels "
                "that the tree was fitted with, so its place in their order is unknown."
            )
        return np.array([*(rank[value] for value in seen), np.nan])[codes]

    def _column(self, column: pd.Series, j: int) -> Floats:
        """Encode one column, and refuse one whose kind has changed since the fit."""
        if self.levels_of(j):
            return self._ranks(column, j)
        known = self.categories[j]
        dtype = _dtype_name(column.dtype)
        if not known and dtype:
            precision = dtype if dtype in SHORT_FLOATS else "float64"
            return self.read(column.to_numpy(precision, na_value=np.nan), j)
        codes, seen = _distinct(column, self.names[j])
        numbers = pd.api.types.infer_dtype(seen) in _NUMBERS
        text = known and all(isinstance(category, str) for category in known)
        if seen and (numbers if text else not (known or numbers)):
            then = "text" if known else "numbers"
            now = max(seen, key=lambda v: not isinstance(v, Real))
            raise ValueError(
                f"Column {self.names[j]!r} held {then} when the tree was fitted, "
                f"but now holds {now!r}."
            )
        if known:
            position = {category: code for code, category in enumerate(known)}
            return np.array([*(position.get(value, UNSEEN) for value in seen), np.nan])[codes]
        return self.read(np.array([*seen, np.nan], np.float64), j)[codes]

    def read(self, values: NDArray[np.floating], j: int) -> Floats:
        """Give a column's numbers as the rules compare them.

        A single and the double that equals it are read alike, since SQLite cannot tell them apart.
        Only half precision, and a tree that does not record its types, go by the values' type.
        """
        dtype = self.dtype_of(j)
        if dtype is None or values.dtype == np.float16 or values.dtype.name == dtype == "float32":
            return as_written(values)
        doubles = values.astype(np.float64, copy=False)
        if dtype not in SHORT_FLOATS:
            return restored(doubles)
        with np.errstate(over="ignore"):
            short = doubles.astype(dtype)
        return np.where(short == doubles, as_written(short), restored(doubles))


def _doubles(X: TableLike) -> Floats:
    """Give a table of numbers as doubles, without a copy if that can be."""
    if isinstance(X, pd.DataFrame):
        return X.to_numpy(dtype=np.float64, na_value=np.nan)
    return np.asarray(X, np.float64)


def _dtype_name(dtype: np.dtype[Any]) -> str | None:
    """Say how a column stores its numbers, or None if its type is not one of numbers."""
    if dtype.kind == "b":
        return "bool"
    if dtype.kind == "f" and getattr(dtype, "itemsize", 8) < 8:
        return f"float{8 * dtype.itemsize}"
    return "float64" if dtype.kind in "fiu" else None


def dtypes_of(X: TableLike) -> tuple[str | None, ...]:
    """Say how each of a table's columns stores its numbers, though they be Python objects."""
    if not isinstance(X, pd.DataFrame):
        return (_dtype_name(X.dtype),) * X.shape[1]
    names = [_dtype_name(dtype) for dtype in X.dtypes]
    for j, dtype in enumerate(X.dtypes):
        if names[j] is None and not isinstance(dtype, pd.CategoricalDtype):
            kind = pd.api.types.infer_dtype(X.iloc[:, j])
            if kind in _NUMBERS - {"empty"}:
                names[j] = "bool" if kind == "boolean" else "float64"
    return tuple(names)


def _distinct(column: pd.Series, name: str) -> tuple[Any, list[Any]]:
    """List a column's values, and give each row's position among them; -1 if it is missing."""
    try:
        codes, seen = pd.factorize(column.array)
    except TypeError as error:
        raise ValueError(f"Column {name!r} must hold numbers or text ({error}).") from error
    return codes, seen.tolist()


def _categories(column: pd.Series, name: str) -> tuple[Any, ...]:
    """List a column's categories in a fixed order. A column of numbers has none."""
    seen = _distinct(column, name)[1]
    if not seen:
        return (None,)  # No rule will use this column, so whatever it holds later is let through.
    if not isinstance(column.dtype, pd.CategoricalDtype):
        kind = pd.api.types.infer_dtype(seen)
        if kind in _NUMBERS:
            return ()
        if kind != "string":
            raise ValueError(
                f"Column {name!r} holds {kind} values. A column must be all numbers, all text, "
                "or of the category type."
            )
    return tuple(sorted(seen, key=str))


def class_weights(class_weight: ClassWeight, classes: NDArray[Any], totals: NDArray[Any]) -> Floats:
    """Give each class its weight. `totals` holds the classes' summed sample weights."""
    if class_weight is None:
        return np.ones(len(classes))
    if isinstance(class_weight, str) and class_weight == "balanced":
        return totals.sum() / (np.count_nonzero(totals) * np.where(totals > 0, totals, np.inf))
    if not isinstance(class_weight, Mapping):
        raise ValueError(f'class_weight must be None, "balanced" or a dict; got {class_weight!r}.')
    labels = classes.tolist()
    # A class may be absent from a subsample. A stray key beside an unweighted class is a slip.
    stray = [label for label in class_weight if label not in labels]
    if stray and any(label not in class_weight for label in labels):
        raise ValueError(f"class_weight names {stray[0]!r}, but the classes are {labels}.")
    for label, weight in class_weight.items():
        if not isinstance(weight, Real) or not 1e-30 <= float(weight) <= 1e30:
            raise ValueError(
                f"class_weight for {label!r} must be between 1e-30 and 1e30; got {weight!r}."
            )
    return np.array([class_weight.get(label, 1.0) for label in labels], dtype=np.float64)
