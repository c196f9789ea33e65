"""What the user's model predicts, and so the loss by which every learner is judged."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, is_regressor
from sklearn.metrics import mean_squared_error
from sklearn.utils.class_weight import compute_sample_weight

from .._checks import Floats, Labels, TableLike, encode_labels
from .._fitting import unwrap
from ..findings.decisions import check_threshold, class_counts, decisions, event_of
from ..measures.deletion.refitting import probabilities
from .names import RARE
from .tables.errors import MAX_CLASSES


class Answers(NamedTuple):
    """What a model says of some rows."""

    decisions: Labels  # labels, cut at the user's threshold if there is one; or quantities
    chances: Floats | None  # a column for each class, if the model has probabilities


@dataclass(frozen=True, eq=False)
class Target:
    """The kind of problem. A regressor has no classes."""

    counts: pd.Series  # the rows of each class, in sorted order
    classes: Labels
    loss: str  # "brier", "error", "balanced_error" or "squared_error"
    event: int | None  # of two classes, the place of the one whose probability is the risk
    threshold: float | None

    @property
    def regression(self) -> bool:
        """Whether the target is a quantity."""
        return self.counts.empty

    @property
    def label(self) -> Any:
        """The class whose probability is the risk."""
        return None if self.event is None else self.counts.index[self.event]

    @property
    def most_change(self) -> float:
        """How far a refit can move a decision or a risk. A quantity has no limit."""
        return np.inf if self.regression else 1.0

    def answers(self, model: BaseEstimator, X: TableLike) -> Answers:
        """Ask a fitted model about some rows."""
        decided = decisions(model, X, self.classes, self.event, self.threshold)
        if self.regression or not hasattr(model, "predict_proba"):
            return Answers(decided, None)
        return Answers(decided, probabilities(model, X, self.classes))

    def outcomes(self, y: Labels) -> Floats:
        """Write labels as probabilities of 0 or 1, with a column for each class."""
        return np.eye(len(self.classes))[pd.Index(self.classes).get_indexer(y)]

    def brier(self, y: Labels, chances: Floats) -> Floats:
        """Give each row's Brier score. With two classes, only one is counted, as is usual."""
        by_class = mean_squared_error(self.outcomes(y).T, chances.T, multioutput="raw_values")
        return by_class if len(self.classes) == 2 else by_class * len(self.classes)

    def mistakes(self, y: Labels, decided: Labels) -> Floats:
        """Give the cost of each decision, so that being wrong on every row would cost 1 a row."""
        if self.regression:
            return (decided - y) ** 2
        costs = np.ones(len(y))
        if self.threshold is not None:  # To act at a risk t is to price a miss at (1 - t) / t.
            costs = np.where(y == self.label, 1 - self.threshold, self.threshold)
        elif self.loss == "balanced_error":
            costs = balancing_weights(y)
        return (decided != y) * costs / costs.mean()

    def losses(self, y: Labels, answers: Answers) -> Floats:
        """Give each row's loss. A learner with no probabilities is taken to be sure."""
        decided, chances = answers
        if self.loss != "brier":
            return self.mistakes(y, decided)
        return self.brier(y, self.outcomes(decided) if chances is None else chances)


def balancing_weights(y: Labels) -> Floats:
    """Weight the rows so that each class has an equal say, and the mean weight is 1."""
    return compute_sample_weight("balanced", pd.factorize(y)[0])


def is_imbalanced(counts: pd.Series) -> bool:
    """Say whether one class has three times the rows of another that is not tiny."""
    return bool(((counts >= RARE) & (3 * counts <= counts.max())).any())


def class_weight_of(estimator: BaseEstimator) -> Any:
    """Give the `class_weight` of an estimator or of a pipeline's last step, if it has one."""
    return unwrap(estimator).last.get_params().get("class_weight")


def target_of(
    estimator: BaseEstimator, y: Labels, threshold: float | None, label: Hashable
) -> Target:
    """Check that there is something to predict, and choose the loss."""
    check_threshold(estimator, threshold)
    if is_regressor(estimator):
        if label is not None:
            raise ValueError("label names a class, and a regressor has none.")
        if not np.ptp(y):
            raise ValueError("y has the same value in every row, so there is nothing to predict.")
        return Target(pd.Series([], dtype=int), y[:0], "squared_error", None, None)

    counts = class_counts(y)
    if not 2 <= len(counts) <= MAX_CLASSES:
        raise ValueError(f"An audit needs 2 to {MAX_CLASSES} classes; y has {len(counts):,}.")
    if (counts // 3).sum() < 4:
        raise ValueError(
            f"{len(y)} rows are too few for {len(counts)} classes. Merge the small classes."
        )
    # Class weights distort probabilities on purpose. Only a threshold says that they are risks.
    has_risks = hasattr(estimator, "predict_proba") and class_weight_of(estimator) is None
    if has_risks or threshold is not None:
        loss = "brier"
    else:
        loss = "balanced_error" if is_imbalanced(counts) else "error"
    return Target(counts, encode_labels(y)[0], loss, event_of(counts, label, threshold), threshold)
