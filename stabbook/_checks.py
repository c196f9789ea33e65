"""Checking a user's table, labels and weights, and the arrays that they become."""

import warnings
from collections.abc import Iterable
from contextvars import ContextVar
from numbers import Integral, Number
from typing import Any, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import sparray, spmatrix
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

Floats = NDArray[np.float64]
Ints = NDArray[np.int32]
Flags = NDArray[np.bool_]
Keys = NDArray[np.uint64]
Rows = NDArray[np.intp]  # positions in a table
Labels = NDArray[Any]  # a target for each row: labels of any one type, or numbers
Sets: TypeAlias = Rows | list[Rows]  # rows to remove: one at a time, or an array at a time
# Folds: their number, a scikit-learn splitter, or the training and held-out rows of each.
Splits: TypeAlias = int | BaseCrossValidator | Iterable[tuple[Rows, Rows]]
Seed: TypeAlias = int | np.random.Generator | np.random.RandomState | None
# Rows in any form that an estimator takes: any library's frame, an array, a sparse matrix, texts.
TableLike: TypeAlias = pd.DataFrame | NDArray[Any] | spmatrix

# Off while a measure or an ensemble refits, so that a fit's warnings come once.
fit_warnings = ContextVar("fit_warnings", default=True)
fit_progress = ContextVar("fit_progress", default=True)  # likewise, for a long fit's bar


def _other_frame(X: TableLike) -> Any:
    """Wrap a data frame that is not pandas', such as polars' or Arrow's. Else give None."""
    if isinstance(X, np.ndarray | pd.DataFrame):
        return None
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError("X is a lazy frame, which has no rows yet. Call its collect() first.")
    return frame if isinstance(frame, nw.DataFrame) else None


def as_pandas(X: TableLike) -> Any:
    """Make any library's data frame a pandas one. Anything else is left as it is."""
    if (frame := _other_frame(X)) is None:
        return X
    # Column by column, because to_pandas() needs pyarrow.
    kinds: dict[str, pd.CategoricalDtype] = {}
    for name, kind in frame.schema.items():
        if kind == nw.Categorical:
            kinds[name] = pd.CategoricalDtype()
        elif kind == nw.Enum:
            kinds[name] = pd.CategoricalDtype(list(kind.categories), ordered=True)
    return pd.DataFrame({name: frame[name].to_numpy() for name in frame.columns}).astype(kinds)


def as_rows(X: TableLike, name: str = "X", least: int = 1) -> Any:
    """Give any input a `shape` and rows to `take`. Its contents are for the estimator to judge."""
    if isinstance(X, spmatrix | sparray):
        X = X.tocsr()
    elif not isinstance(X, pd.DataFrame | pd.Series) and _other_frame(X) is None:
        try:
            array = np.asarray(X)
        except ValueError:  # The rows differ in length, as lists of words do.
            array = np.fromiter(X, object)
        # NumPy turns the numbers and NaN in a list into text if there is text beside them.
        X = np.array(X, object) if array is not X and array.dtype.kind == "U" else array
    if not X.shape or X.shape[0] < least:
        raise ValueError(f"{name} needs at least {least} row(s); got shape {X.shape}.")
    return X


def take(X: TableLike, rows: Rows | Flags | slice | list[int]) -> Any:
    """Select rows by positions, a mask or a slice. A frame, Series or sparse matrix stays one."""
    if isinstance(X, pd.DataFrame | pd.Series):
        return X.iloc[rows]
    if (frame := _other_frame(X)) is not None:
        return frame[np.arange(len(frame))[rows]].to_native()
    return as_rows(X, least=0)[rows]


def index_of(X: TableLike) -> pd.Index:
    """Give a pandas table's own index, and positions for anything else."""
    if isinstance(X, pd.DataFrame | pd.Series):
        return X.index
    return pd.RangeIndex(as_rows(X, least=0).shape[0])


def as_dense(X: TableLike) -> Floats:
    """Give any table of numbers, sparse or not, as an array of doubles."""
    return np.asarray(X.toarray() if isinstance(X, spmatrix | sparray) else X, dtype=np.float64)


def as_table(X: TableLike, estimator: BaseEstimator | None = None) -> Any:
    """Give a data frame as pandas', and anything else as a matrix of floats or booleans."""
    X = as_pandas(X)
    if isinstance(X, pd.DataFrame):
        if X.empty:
            raise ValueError(f"X is empty: it has {X.shape[0]} rows and {X.shape[1]} columns.")
        if X.columns.has_duplicates:
            raise ValueError(f"X has two columns named {X.columns[X.columns.duplicated()][0]!r}.")
        if any(dtype.kind == "c" for dtype in X.dtypes):
            raise ValueError("Complex data not supported.")
        return X
    if type(X) is np.ndarray and X.dtype == np.float64 and X.ndim == 2 and X.size:
        return X
    try:
        kept = [np.float64, np.float32, np.float16, np.bool_]
        return check_array(X, dtype=kept, ensure_all_finite=False, estimator=estimator)
    except ValueError as error:
        if "could not convert string" not in str(error):
            raise
        raise ValueError(f"X holds text ({error}). Pass categories in a DataFrame.") from error


def names_of(X: TableLike) -> list[str]:
    """Give a pandas frame's column names, as text. Names that only count 0, 1, 2 are no names."""
    if not isinstance(X, pd.DataFrame):
        return []
    names = X.columns.tolist()
    return [] if names == list(range(len(names))) else [str(name) for name in names]


def check_numbered_columns(expected: Iterable[object], X: TableLike) -> None:
    """Refuse the expected columns in another order, if scikit-learn would ignore their names."""
    if not isinstance(X, pd.DataFrame) or X.columns.inferred_type == "string":
        return
    known = [str(name) for name in expected]
    names = [str(name) for name in X.columns]
    if names != known and sorted(names) == sorted(known):
        raise ValueError(
            "The columns must be in the same order as at the fit, which began with "
            f"{', '.join(known[:5])}. This table begins with {', '.join(names[:5])}."
        )


def check_columns(estimator: BaseEstimator, X: TableLike, *, reset: bool) -> None:
    """Record the number and names of the columns, or check them against the record."""
    names = names_of(X)
    if len(set(names)) < len(names):
        raise ValueError("Two of X's columns have the same name, once it is written as text.")
    # scikit-learn's own check takes longer than fitting a small tree, so the plain cases skip it.
    if names or type(X) is np.ndarray:
        if reset:
            estimator.n_features_in_ = X.shape[1]
        if reset and names:
            estimator.feature_names_in_ = np.array(names, object)
        known = list(getattr(estimator, "feature_names_in_", ()))
        if known == names and estimator.n_features_in_ == X.shape[1]:
            return
    if not reset:
        positions = range(estimator.n_features_in_)
        check_numbered_columns(getattr(estimator, "feature_names_in_", positions), X)
    named = pd.DataFrame(columns=names) if names else X
    validate_data(estimator, named, reset=reset, skip_check_array=True)


def check_same_order(X: TableLike, **others: object) -> None:
    """Refuse a Series that has X's index in another order, since rows are paired by position."""
    if not isinstance(X, pd.DataFrame | pd.Series):
        return
    for name, other in others.items():
        if not isinstance(other, pd.DataFrame | pd.Series) or other.index.equals(X.index):
            continue
        if len(other) == len(X) and set(other.index) == set(X.index):
            raise ValueError(
                f"{name} has the index of X in another order, so it is unclear which rows belong "
                f"together. Pass {name}.loc[X.index] to pair them by index, or {name}.to_numpy() "
                "to pair them by position."
            )


def as_targets(y: ArrayLike | None, n_rows: int) -> NDArray[Any]:
    """Check that there is one target for each row, and that none is missing."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    if isinstance(y, list | tuple) and len({isinstance(value, str) for value in y}) > 1:
        y = np.array(y, dtype=object)  # NumPy would turn NaN or 1 among text into text.
    targets = np.asarray(y)
    if targets.ndim != 1:
        targets = column_or_1d(targets, warn=True)
    if len(targets) != n_rows:
        raise ValueError(f"X has {n_rows} rows, but y has {len(targets)} values.")
    if (missing := pd.isna(targets)).any():
        raise ValueError(
            f"Input y contains NaN: the label at position {missing.argmax()} is missing."
        )
    if targets.dtype.kind == "f" and np.isinf(targets).any():
        raise ValueError(f"Input y contains infinity at position {np.isinf(targets).argmax()}.")
    numbers = "integer", "boolean", "floating"
    if targets.dtype == object and pd.api.types.infer_dtype(targets) in numbers:
        return np.array(targets.tolist())
    return targets


def encode_labels(y: NDArray[Any]) -> tuple[NDArray[Any], Ints]:
    """Give the sorted classes, and each label's position among them."""
    codes, seen = pd.factorize(y)
    seen = np.asarray(seen, dtype=y.dtype)
    is_text = {isinstance(label, str) for label in seen}
    if len(is_text) > 1:
        raise ValueError("y mixes text with other values. Use labels of one type.")
    odd_numbers = y.dtype.kind in "cO" and any(isinstance(label, Number) for label in seen)
    if odd_numbers or (y.dtype.kind == "f" and (seen % 1).any()):
        check_classification_targets(y)  # It refuses them, and speaks of regression.
    try:
        classes, rank = np.unique(seen, return_inverse=True)
    except TypeError as error:
        raise ValueError(f"The labels in y cannot be sorted ({error}). Use text.") from error
    return classes, rank.astype(np.int32)[codes]


def warn_of_many_classes(classes: NDArray[Any], n_rows: int) -> None:
    """Warn of a numeric target with more than 20 classes, and more than 2√n."""
    many = len(classes) > max(20, 2 * n_rows**0.5)
    if many and classes.dtype.kind in "iuf" and fit_warnings.get():
        warnings.warn(
            f"y has {len(classes):,} distinct numbers in {n_rows:,} rows, and each is taken as a "
            "class. If y is a quantity, use a regressor, or cut it into a few classes.",
            stacklevel=3,
        )


class Classifier(ClassifierMixin):
    """A classifier that can score every kind of label that it can fit."""

    predict: Any

    def score(self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Give the weighted share of the rows whose label is predicted."""
        check_same_order(X, y=y, sample_weight=sample_weight)
        predicted = self.predict(X)
        y = as_targets(y, len(predicted))
        if y.dtype == predicted.dtype == object:  # scikit-learn knows no objects but text.
            y, predicted = np.split(encode_labels(np.concatenate([y, predicted]))[1], 2)
        return float(accuracy_score(y, predicted, sample_weight=sample_weight))


def as_weights(sample_weight: ArrayLike | None, n_rows: int) -> Floats:
    """Check that there is one finite, non-negative weight for each row."""
    if sample_weight is None:
        return np.ones(n_rows)
    weights = np.array(np.asarray(sample_weight), dtype=np.float64)
    if weights.shape != (n_rows,):
        raise ValueError(f"X has {n_rows} rows, but sample_weight has shape {weights.shape}.")
    if not (np.isfinite(weights).all() and (weights >= 0).all()):
        raise ValueError("sample_weight must be finite and not negative.")
    if not weights.any():
        raise ValueError("Every sample_weight is zero; at least one weight must be above zero.")
    if weights.max() > 1e100 or weights[weights > 0].min() < 1e-100:
        raise ValueError("A sample_weight must be zero or between 1e-100 and 1e100. Rescale them.")
    return weights


def check_flag(name: str, value: object) -> bool:
    """Check that an argument is True or False."""
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False; got {value!r}.")
    return bool(value)


def check_count(name: str, value: object, least: int = 1) -> int:
    """Check that an argument is a whole number, and not too small."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}; got {value!r}.")
    return int(value)
