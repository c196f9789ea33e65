"""The findings that can be overturned. Each has a margin, which is positive while it stands."""

import math
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd
from scipy.special import logit, stdtr, stdtrit
from sklearn.base import BaseEstimator, is_regressor

from ..._checks import Floats, Labels, TableLike, as_dense, encode_labels, take
from ..._fitting import fit_copy, transformed
from ...measures.deletion import Deletions
from ...measures.deletion.logistic import why_not_logistic
from ...measures.deletion.refitting import predict, probabilities
from ...trees.estimators import GreedyTreeClassifier
from ...trees.shape import Shape, shape_of
from ..weights import as_columns, weights_of
from .regression import Fit, Reading, Regression
from .search import MEANINGLESS, SMALL_TABLE, Verdict, by_harm
from .study import Study, refitted

Values = TypeVar("Values", float, Floats)


class Boundary(NamedTuple):
    """A quantity is on one `side` of a `threshold`: significantly so, if there is a `level`.

    With a side of 0, it does not differ significantly from the threshold.
    """

    threshold: float
    side: float
    level: float | None = None
    standard_error: str = "HC3"

    def margin(self, values: Values) -> Values:
        """Give how far values are from the threshold, on the claim's side."""
        return self.side * (values - self.threshold)

    @np.errstate(divide="ignore", invalid="ignore")
    def t(self, reading: Reading) -> Floats:
        """Give a quantity's distance above the threshold, in standard errors."""
        return (reading.value - self.threshold) / reading.error

    def judge(self, regression: Regression) -> Verdict:
        """Test the quantity of a regression. With a level, the figure is its p-value."""
        fit = Fit(regression)
        if self.level is None:
            ranking = partial(by_harm, fit.units, self.margin(fit.values))
            return Verdict(fit.value, self.margin(fit.value), ranking)

        def beyond_critical(reading: Reading) -> Floats:
            critical = -stdtrit(reading.freedom, self.level / 2)  # type: ignore[operator]
            t = self.t(reading)
            return self.side * t - critical if self.side else critical - np.abs(t)

        whole, without_each = fit.readings(self.standard_error)
        p_value = float(2 * stdtr(whole.freedom, -abs(self.t(whole))))
        ranking = partial(by_harm, fit.units, beyond_critical(without_each))
        return Verdict(p_value, float(beyond_critical(whole)), ranking)


@dataclass(frozen=True, eq=False)
class Claim:
    """Something that the fit to all the rows says."""

    words: str

    def judge(self, study: Study) -> Verdict:
        """Test the claim on a real fit."""
        raise NotImplementedError

    def linear(self, study: Study) -> tuple[Regression, Boundary] | None:
        """Write the claim as one about a linear model's quantity, if it is one."""
        return None


def direction_of(study: Study, name: str) -> Floats:
    """Mark the column that has this name with a 1."""
    return as_dense(weights_of(study.model, study.X)[0].index == name)


@dataclass(frozen=True, eq=False)
class Coefficient(Claim):
    """The coefficient of this `name` is on one side of a `boundary`.

    A refit's coefficient has the same meaning only if its `column` is much the same, and the rows
    that are left determine the same `contrast` among the original columns. That fails when a
    removal empties the column, or takes away a level with which it is compared.
    """

    name: str
    boundary: Boundary
    column: Floats
    contrast: Regression | None

    def linear(self, study: Study) -> tuple[Regression, Boundary] | None:
        if not study.is_linear:
            return None
        return study.regression(direction_of(study, self.name)), self.boundary

    def judge(self, study: Study) -> Verdict:
        column = as_dense(study.table @ direction_of(study, self.name))
        with np.errstate(divide="ignore", invalid="ignore"):
            likeness = np.corrcoef(column, self.column[study.rows])[0, 1]
        if np.ptp(self.column) and not likeness > 0.9:
            return MEANINGLESS
        linear = self.linear(study)
        counts = linear[0].informative() if linear else study.row_weights > 0
        if self.contrast and not self.contrast.part(study.rows[counts]).is_identified():
            return MEANINGLESS
        if linear:
            return self.boundary.judge(linear[0])

        def value(model: BaseEstimator) -> float:
            return float(weights_of(model, study.X)[0].get(self.name, math.nan))

        def margins(without: Deletions) -> Floats:
            return self.boundary.margin(refitted(without, value))

        figure = value(study.model)
        return Verdict(figure, self.boundary.margin(figure), partial(study.ranking, margins))


def predictions(model: BaseEstimator, point: TableLike, classes: Labels) -> Floats:
    """Give a regressor's one prediction at a point, or a classifier's for each class."""
    return predict(model, point) if is_regressor(model) else probabilities(model, point, classes)[0]


@dataclass(frozen=True, eq=False)
class Decision(Claim):
    """At a `point`, the prediction is on one side of a `boundary`.

    For a classifier the prediction is the probability of one of the `classes`. Among more than
    two, the claim is that this class leads the others.
    """

    point: TableLike
    boundary: Boundary
    classes: Labels
    place: int  # of that class

    def _margins(self, table: Floats) -> Floats:
        """Give the margin of each fit, from its predictions on the last axis."""
        own = table[..., self.place]
        if len(self.classes) <= 2:
            return self.boundary.margin(own)
        rival = np.delete(table, self.place, axis=-1).max(axis=-1)
        # In a tie, the first class is predicted.
        return own - rival + 1e-12 * (table.argmax(axis=-1) == self.place)

    def _margin(self, model: BaseEstimator) -> float:
        try:
            return float(self._margins(predictions(model, self.point, self.classes)))
        except ValueError:  # An encoder no longer knows one of the point's categories.
            return math.nan

    def _margins_without(self, without: Deletions) -> Floats:
        if type(without).predictions is Deletions.predictions:  # It has no shortcut.
            return refitted(without, self._margin)
        if is_regressor(without.estimator):
            return self._margins(without.predictions(self.point))
        repeated = take(self.point, np.zeros(len(self.classes), np.intp))
        return self._margins(without.predictions(repeated, self.classes))

    def linear(self, study: Study) -> tuple[Regression, Boundary] | None:
        if not study.is_linear:
            return None
        direction = as_dense(transformed(study.model, self.point))[0]
        if is_regressor(study.model):
            return study.regression(direction, 1.0), self.boundary
        sign = 1.0 if self.place else -1.0  # The model's log-odds are those of the second class.
        boundary = self.boundary._replace(threshold=logit(self.boundary.threshold))
        return study.regression(sign * direction, sign), boundary

    def judge(self, study: Study) -> Verdict:
        margin = self._margin(study.model)
        if math.isnan(margin):
            return MEANINGLESS
        figure = float(predictions(study.model, self.point, self.classes)[self.place])
        if linear := self.linear(study):
            regression, boundary = linear
            verdict = boundary.judge(regression)
            if math.isnan(verdict.margin):
                return MEANINGLESS
            return Verdict(figure, margin, verdict.ranking)
        has_step = not why_not_logistic(study.estimator) and study.penalty
        method = "approximate" if has_step else "auto"
        return Verdict(figure, margin, partial(study.ranking, self._margins_without, method))


def root_feature(shape: Shape) -> str | None:
    """Name the feature of a tree's first question, if it asks any."""
    return shape.rule.feature if shape.rule else None


def _gini_without_each(study: Study, tree: BaseEstimator, table: TableLike) -> Floats:
    """Score a tree's root without each unit: Σ count² / size, over the two sides."""
    sides = tree.decision_path(table)[:, [tree.tree_.children_left[0]]].toarray()[:, 0]
    classes, labels = encode_labels(study.y[study.rows])
    codes = study.units.codes[study.rows]
    cells = np.zeros((len(study.units), 2, len(classes)))
    np.add.at(cells, (codes, sides.astype(np.intp), labels), study.row_weights)
    counts = cells.sum(axis=0) - cells
    return ((counts**2).sum(axis=2) / counts.sum(axis=2).clip(min=1e-300)).sum(axis=1)


@dataclass(frozen=True, eq=False)
class Root(Claim):
    """A tree's first question is about this `feature`."""

    feature: str

    def _ranking(self, study: Study) -> list[int]:
        """Rank the units by the root's lead, without each, over the best other feature."""
        leads = _gini_without_each(study, study.last, study.table)
        table = pd.DataFrame(as_columns(study.table))
        others = table.drop(columns=table.columns[study.last.tree_.feature[0]]).rename(columns=str)
        if others.shape[1]:
            stump = GreedyTreeClassifier(max_depth=1)
            rival = fit_copy(stump, others, study.y[study.rows], study.row_weights)
            leads -= _gini_without_each(study, rival, others)
        units = np.unique(study.units.codes[study.rows])
        ranking = by_harm(units, leads[units])
        if len(study.y) > SMALL_TABLE:
            return ranking

        # In a small table, first come any units whose removal alone really changes the root.
        def zero_if_changed(without: Deletions) -> Floats:
            shapes = without.trees(shape_of(without.model, match="feature"), "feature")
            return np.array([math.nan if root_feature(s) == self.feature else 0.0 for s in shapes])

        return list(dict.fromkeys(study.ranking(zero_if_changed) + ranking))

    def judge(self, study: Study) -> Verdict:
        feature = root_feature(shape_of(study.model))
        margin = 1.0 if feature == self.feature else -1.0
        return Verdict(feature, margin, partial(self._ranking, study))
