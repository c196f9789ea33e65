"""An estimator, its training set, and the rows of that set which are left."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, is_classifier
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.utils.class_weight import compute_sample_weight

from ..._checks import Floats, Labels, Rows, TableLike, as_dense, encode_labels, take
from ..._fitting import fit_rows, transformed, unwrap
from ..._logistic import c_of
from ...measures.deletion import Deletions, deletions
from ...measures.deletion.logistic import why_not_logistic
from ...measures.groups import Groups, as_groups
from ..weights import chosen_model, last_step
from .regression import Regression
from .search import by_harm

MOST_REFITTED = 5_000  # units, for a model that is refitted without each at every step
MOST_COLUMNS = 2_000  # for the formulas of a linear model


@dataclass(frozen=True, eq=False)
class Study:
    """A fit to some `rows` of a training set. `X`, `y`, `weights` and `units` have all the rows."""

    estimator: BaseEstimator
    X: TableLike
    y: Labels
    weights: Floats | None
    units: Groups
    rows: Rows
    n_jobs: int | None
    progress: bool

    def without(self, gone: list[int]) -> Self:
        """Take some units away."""
        return replace(self, rows=np.flatnonzero(~np.isin(self.units.codes, gone)))

    @cached_property
    def model(self) -> BaseEstimator:
        """The estimator, really fitted to the rows."""
        return fit_rows(self.estimator, self.X, self.y, self.rows, self.weights, self.units.shared)

    @property
    def last(self) -> BaseEstimator:
        """That model's last step."""
        return last_step(self.model)

    @cached_property
    def table(self) -> TableLike:
        """The rows, as the last step sees them."""
        return transformed(chosen_model(self.model), take(self.X, self.rows))

    @property
    def row_weights(self) -> Floats:
        """What each of the rows counts for, with its class's weight."""
        weights = np.ones(len(self.rows)) if self.weights is None else self.weights[self.rows]
        if class_weight := getattr(self.last, "class_weight", None):
            return weights * compute_sample_weight(class_weight, self.y[self.rows])
        return weights

    @property
    def penalty(self) -> float:
        """The strength of the last step's penalty, or 1 if that is not known."""
        if type(self.last) is LogisticRegression:
            return 1 / c_of(self.last)
        return getattr(self.last, "alpha", float(type(self.last) is not LinearRegression))

    @property
    def is_linear(self) -> bool:
        """Whether the model ends in least squares, ridge or logistic regression of two classes."""
        last = unwrap(self.model).last
        if type(last) in (LinearRegression, Ridge):
            is_plain = not last.positive and not np.ndim(self.penalty)
        else:
            is_plain = not why_not_logistic(last) and len(last.classes_) == 2
        return is_plain and last.coef_.size <= MOST_COLUMNS

    def regression(self, direction: Floats, constant: float = 0.0) -> Regression:
        """Set out the last step as a regression, with the quantity that a claim is about."""
        targets = self.y[self.rows]
        log_odds = None
        if self.is_linear and is_classifier(self.last):
            targets = encode_labels(targets)[1]
            log_odds = as_dense(self.last.decision_function(self.table))
        return Regression(
            as_dense(self.table),
            targets,
            self.row_weights,
            self.units.codes[self.rows],
            log_odds,
            self.penalty,
            getattr(self.last, "fit_intercept", True),
            direction,
            constant,
        )

    def ranking(self, margins: Callable[[Deletions], Floats], method: str = "auto") -> list[int]:
        """Rank the units that are left by the `margins` that their deletions leave."""
        left = as_groups(self.units.codes[self.rows], len(self.rows))
        without = deletions(
            self.estimator,
            take(self.X, self.rows),
            self.y[self.rows],
            left.sets(np.arange(len(left))),
            weights=None if self.weights is None else self.weights[self.rows],
            groups=left.shared,
            method=method,
            n_jobs=self.n_jobs,
            progress=self.progress,
            model=self.model,
        )
        return by_harm(left.names.to_numpy(), margins(without))


def refitted(without: Deletions, figure: Callable[[BaseEstimator], float]) -> Floats:
    """Refit without each unit, and read a figure. Refuse a job that would take hours."""
    if len(without.sets) > MOST_REFITTED:
        raise ValueError(
            f"At every step, this model would be refitted without each of {len(without.sets):,} "
            f"rows or groups, and the limit is {MOST_REFITTED:,}. Pass groups or fewer rows, or "
            "use least squares, ridge or logistic regression, which need no such refits."
        )
    return np.array(without.read_refits(lambda model, _: figure(model)))
