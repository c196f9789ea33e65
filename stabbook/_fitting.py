"""Fitting fresh copies of any estimator, and asking them for predictions."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
import pandas as pd
import sklearn
from joblib import wrap_non_picklable_objects
from sklearn.base import BaseEstimator, ClassifierMixin, clone, is_classifier
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.metaestimators import available_if
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted, has_fit_parameter
from tqdm import tqdm

from ._checks import (
    Flags,
    Floats,
    Labels,
    Rows,
    TableLike,
    as_weights,
    fit_progress,
    fit_warnings,
    take,
)
from ._inner_folds import (
    check_stops_at_most_in,
    fit_holding_out_groups,
    stops_early,
    with_whole_groups,
)

Item = TypeVar("Item")
Answer = TypeVar("Answer")


class Unwrapped(NamedTuple):
    """A pipeline's earlier steps, its last step, and the prefix of that step's parameters."""

    before: list[Pipeline]
    last: BaseEstimator
    prefix: str


def unwrap(estimator: BaseEstimator) -> Unwrapped:
    """Open nested pipelines. Any other estimator is its own last step."""
    before = []
    prefix = ""
    while isinstance(estimator, Pipeline):
        if len(estimator) > 1:
            before.append(estimator[:-1])
        name, estimator = estimator.steps[-1]
        prefix += f"{name}__"
    return Unwrapped(before, estimator, prefix)


def final_step(
    estimator: BaseEstimator, names: Sequence[str] | None = None
) -> tuple[BaseEstimator, Sequence[str] | None]:
    """Give the end of a fitted pipeline and, unless `names` are given, those of its columns."""
    before, last, _ = unwrap(estimator)
    for steps in before if names is None else ():
        check_is_fitted(last)
        with suppress(AttributeError):  # A step that cannot name its outputs leaves them numbered.
            return last, [str(name) for name in steps.get_feature_names_out()]
    return last, names


def transformed(model: BaseEstimator, X: TableLike) -> TableLike:
    """Pass a table through all but the last step of a fitted pipeline."""
    for steps in unwrap(model).before:
        X = steps.transform(X)
    return X


def column_names(model: BaseEstimator, X: TableLike, count: int) -> list[str]:
    """Name the `count` columns that a fitted model's last step sees, as the user knows them."""
    names = [str(name) for name in getattr(X, "columns", ())]
    for steps in unwrap(model).before:
        try:
            names = [str(name) for name in steps.get_feature_names_out()]
        except AttributeError:  # A step that cannot name its outputs leaves them numbered.
            names = []
    return names if len(set(names)) == count else [f"x{j}" for j in range(count)]


class Renumbered(ClassifierMixin, BaseEstimator):
    """A classifier that is shown its labels as 0, 1, 2 and so on, with no number left out."""

    def __init__(self, estimator: BaseEstimator) -> None:
        self.estimator = estimator

    def fit(
        self, X: TableLike, y: Labels, weights: Floats | None = None, groups: Rows | None = None
    ) -> Self:
        """Fit a copy of the estimator to the labels' ranks."""
        self.classes_, ranks = np.unique(y, return_inverse=True)
        self.estimator_ = _fit(clone(self.estimator), X, ranks, weights, groups)
        return self

    def predict(self, X: TableLike) -> Labels:
        """Predict the original labels."""
        return self.classes_[np.ravel(self.estimator_.predict(X))]

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: TableLike) -> Floats:
        """Give a column for each of `classes_`."""
        return self.estimator_.predict_proba(X)[:, : len(self.classes_)]


def _can_renumber(estimator: BaseEstimator, y: Labels) -> bool:
    """Say whether a class number is missing from y, and no setting names a class by its number."""
    if not is_classifier(estimator) or np.asarray(y).dtype.kind not in "iuf":
        return False
    present = np.unique(y)
    has_gap = present[0] >= 0 and present[-1] >= len(present) and not (present % 1).any()
    settings = estimator.get_params().items()
    names_a_class = any("class" in key and isinstance(value, Mapping) for key, value in settings)
    return bool(has_gap and not names_a_class)


def _check_no_column_was_lost(model: BaseEstimator, X: TableLike) -> None:
    """Refuse a least-squares fit that took a real column for rounding, because of its units."""
    last = unwrap(model).last
    if type(last) is not LinearRegression or not hasattr(last, "rank_"):
        return
    if last.rank_ == len(last.singular_):
        return
    scaled = StandardScaler(with_mean=last.fit_intercept).fit_transform(transformed(model, X))
    if np.linalg.matrix_rank(scaled, rtol=1e-3) > last.rank_:
        raise ValueError(
            "The columns differ so greatly in scale that LinearRegression ignores the small ones. "
            "Give them comparable units, or put a StandardScaler before it in a pipeline."
        )


def _fit(
    model: BaseEstimator, X: TableLike, y: Labels, weights: Floats | None, groups: Rows | None
) -> BaseEstimator:
    """Fit a model in place. A booster that stops early holds out whole groups."""
    before, last, prefix = unwrap(model)
    if groups is not None:
        plain_steps = all(type(steps) is Pipeline for steps in before)
        steerable = plain_steps and has_fit_parameter(last, "X_val")
        check_stops_at_most_in(last if steerable else None, model, len(y))
        if stops_early(last, len(y)):
            for steps in before:  # With no memory, a slice fits the model's own steps.
                X = steps.set_params(memory=None).fit_transform(X, y)
            fit_holding_out_groups(last, X, y, weights, groups)
            return model
    if weights is None:
        return model.fit(X, y)
    if sklearn.get_config()["enable_metadata_routing"]:
        prefix = ""
    return model.fit(X, y, **{prefix + "sample_weight": weights})


def fit_copy(
    estimator: BaseEstimator,
    X: TableLike,
    y: Labels,
    weights: Floats | None = None,
    *,
    groups: Rows | None = None,
    warn: bool = False,
    progress: bool = False,
) -> BaseEstimator:
    """Fit a fresh copy. Our own learners give their warnings and bars only if asked.

    The weights go to a pipeline's last step or, under metadata routing, to whatever asks for them.
    Any inner folds, and early stopping, keep the `groups` whole.
    """
    if groups is not None:
        estimator = with_whole_groups(estimator, np.arange(len(y)), groups)
    warnings_before = fit_warnings.set(warn)
    progress_before = fit_progress.set(progress)
    try:
        model = _fit(clone(estimator), X, y, weights, groups)
    except ValueError:
        if _can_renumber(estimator, y):  # Some libraries refuse a resample that lacks a class.
            with suppress(ValueError):
                return Renumbered(estimator).fit(X, y, weights, groups)
        raise
    finally:
        fit_warnings.reset(warnings_before)
        fit_progress.reset(progress_before)
    if weights is None or weights.all():  # A row of weight 0 may rightly take a column with it.
        _check_no_column_was_lost(model, X)
    return model


def _for_classes(classifier: BaseEstimator, present: set[Any], every: set[Any]) -> BaseEstimator:
    """Adapt a classifier to a resample that lacks some classes."""
    is_tree = hasattr(unwrap(classifier).last, "get_n_leaves")
    if len(present) == 1 and not is_tree:
        return DummyClassifier()  # Many classifiers refuse a sample with one class.
    lacking = every - present
    classifier = clone(classifier)
    for key, value in classifier.get_params().items():
        if key.endswith(("class_weight", "class_weights")) and isinstance(value, Mapping):
            kept = {label: weight for label, weight in value.items() if label not in lacking}
            classifier.set_params(**{key: kept})
    return classifier


def fit_rows(
    estimator: BaseEstimator,
    X: TableLike,
    y: Labels,
    chosen: Rows | Flags,
    weights: Floats | None = None,
    groups: Rows | None = None,
) -> BaseEstimator:
    """Fit a fresh copy to some rows, which may repeat. `weights` and `groups` are the table's.

    A row's copies, and its group, stay on one side of any inner fold.
    """
    rows = np.arange(len(y))[chosen]
    learner = estimator
    if is_classifier(learner):
        present = set(pd.unique(y[rows]))
        every = set(pd.unique(y))
        if present != every:
            learner = _for_classes(learner, present, every)

    row_weights = None if weights is None else weights[rows]
    copies = np.bincount(rows)
    _, last, prefix = unwrap(learner)
    has_copies = copies.max() > 1
    if has_copies:
        check_stops_at_most_in(last, learner, len(rows))
    if has_copies and stops_early(last, len(rows)):
        # Its held-out rows cannot be chosen, so the copies become one row with more weight.
        rows = pd.unique(rows)
        row_weights = as_weights(weights, len(y))[rows] * copies[rows]
        if hasattr(last, "early_stopping"):
            learner = clone(learner).set_params(**{prefix + "early_stopping": True})
    learner = with_whole_groups(learner, rows, groups)

    row_groups = None if groups is None else groups[rows]
    try:
        return fit_copy(learner, take(X, rows), y[rows], row_weights, groups=row_groups)
    except ValueError as error:
        fit_copy(estimator, X, y, weights, groups=groups)  # If this fails too, the cause is its.
        raise ValueError(
            "The estimator fits all the rows, but failed once they were resampled or some were "
            f"removed. That can leave too little of a rare class or category. It said: {error}"
        ) from error


def _asked(method: Callable[[TableLike], Labels], X: TableLike) -> Labels:
    """Predict, and explain an encoder's complaint about a category that its fit did not meet."""
    try:
        return method(X)
    except ValueError as error:
        if "unknown categor" not in str(error):
            raise
        raise ValueError(
            "A fit was asked about a category that its rows lack. Resampling, or removing rows, "
            'leaves out a rare one, so give the encoder handle_unknown="ignore" or its full list '
            f"of categories. It said: {error}"
        ) from error


def _finite(answers: Labels, model: BaseEstimator, X: TableLike) -> Labels:
    """Refuse predictions that are NaN or infinite, which would drop out of every ranking."""
    if answers.dtype.kind != "f" or np.isfinite(answers).all():
        return answers
    first = np.argwhere(~np.isfinite(answers))[0]
    point = take(X, first[:1])
    if isinstance(point, pd.DataFrame):
        where = f"row {point.index.tolist()[0]!r}"
    else:
        where = f"the point {np.array2string(np.ravel(point), precision=4, threshold=6)}"
    raise ValueError(
        f"A fit of {type(unwrap(model).last).__name__} predicted {answers[tuple(first)]} for "
        f"{where}. Stability needs a number from every refit, at every point."
    )


def labels_from(model: BaseEstimator, X: TableLike) -> Labels:
    """Predict one label or value for each row, in whatever shape the model gives them."""
    return _finite(np.ravel(_asked(model.predict, X)), model, X)


def chances_from(model: BaseEstimator, X: TableLike) -> Floats:
    """Predict each row's probability of each of the model's classes."""
    chances = np.asarray(_asked(model.predict_proba, X), dtype=np.float64)
    return _finite(chances[:, : len(model.classes_)], model, X)


def in_parallel(
    work: Callable[[Item], Answer], items: Iterable[Item], n_jobs: int | None
) -> Iterator[Answer]:
    """Apply `work` to each item on joblib's workers. The results come in order, as they can."""
    try:
        parallel = Parallel(n_jobs, return_as="generator")
    except ValueError:  # The "multiprocessing" backend cannot stream results, or send closures.
        parallel = Parallel(n_jobs)
        # `partial` hides the wrapper from `delayed`, which would copy its closure back out.
        work = partial(wrap_non_picklable_objects(work, keep_wrapper=False))
    return parallel(map(delayed(work), items))


def progress_bar(total: int, unit: str, progress: bool) -> tqdm:
    """Make a bar that appears once work has taken two seconds, unless STABBOOK_PROGRESS is 0."""
    shown = progress and os.environ.get("STABBOOK_PROGRESS") != "0"
    # Jupyter paints stderr red, and would keep an empty red band once the bar had gone.
    file = sys.stdout if type(sys.stderr).__module__.startswith("ipykernel") else sys.stderr
    return tqdm(total=total, unit=f" {unit}", file=file, delay=2, leave=False, disable=not shown)
