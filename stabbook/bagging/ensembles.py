"""Bagging as scikit-learn estimators. The algorithm is in `plain`; these add the checks."""

import math
from collections.abc import Callable
from functools import partial
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import (
    BaseEstimator,
    MetaEstimatorMixin,
    RegressorMixin,
    is_classifier,
    is_regressor,
)
from sklearn.metrics import r2_score
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

from .. import _checks as checks
from .._checks import Flags, Floats, Keys, Seed, TableLike
from .._fitting import in_parallel
from .._seeding import as_seed
from ..trees.estimators import GreedyTreeClassifier
from ..trees.short_floats import as_written
from . import fast, plain
from .draws import bag_keys, draw, row_keys
from .inflated_argmax import inflated_argmax


class _Bagged(MetaEstimatorMixin, BaseEstimator):
    estimator: BaseEstimator | None
    n_estimators: int
    max_samples: float
    bootstrap: bool
    random_state: Seed
    n_jobs: int | None
    _default: Callable[[], Any]

    def _base(self) -> Any:
        """Give the estimator that is bagged."""
        return type(self)._default() if self.estimator is None else self.estimator

    def _bag_size(self, n_rows: int) -> int:
        """Check `max_samples`, and turn it into a count."""
        if isinstance(self.max_samples, Integral):
            size = checks.check_count("max_samples", self.max_samples)
        elif isinstance(self.max_samples, Real) and 0 < self.max_samples <= 1:
            size = max(1, math.floor(self.max_samples * n_rows + 1e-9))
        else:
            raise ValueError(
                f"max_samples must be a count, or a share in (0, 1]; got {self.max_samples!r}."
            )
        if size > n_rows and not self.bootstrap:
            raise ValueError(f"max_samples is {size}, but X has only {n_rows} rows to subsample.")
        return size

    def _draw(self, X: TableLike, ranked_by: NDArray[Any]) -> tuple[Keys, Keys]:
        """Fill `bags_`, and return the keys of the rows and of the bags."""
        checks.check_flag("bootstrap", self.bootstrap)
        n_bags = checks.check_count("n_estimators", self.n_estimators)
        rows = row_keys(X, ranked_by)
        bags = bag_keys(as_seed(self.random_state), n_bags)
        self.bags_ = draw(rows, bags, self._bag_size(len(rows)), bool(self.bootstrap))
        return rows, bags

    def _fit_members(self, X: TableLike, y: NDArray[Any], rows: Keys, bags: Keys) -> list[Any]:
        """Fit one member to each bag, on joblib's workers."""
        fit = partial(plain.fit_member, self._base(), X, y, rows)
        return list(in_parallel(lambda b: fit(*b), zip(self.bags_, bags.tolist()), self.n_jobs))

    def _checked(self, X: TableLike, *, reset: bool = False) -> Any:
        """Check a table's shape. Whether text or sparse rows will do is for the members to say."""
        if not reset:
            check_is_fitted(self, "bags_")
        X = checks.as_rows(X)
        numbers = isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind not in "OUS"
        if numbers or isinstance(X, pd.DataFrame):
            X = checks.as_table(X, self)
        if numbers and X.dtype != np.float64:
            X = as_written(X)
        if len(X.shape) == 2 and (reset or hasattr(self, "n_features_in_")):
            checks.check_columns(self, X, reset=reset)
        elif reset:
            for name in ("n_features_in_", "feature_names_in_"):
                self.__dict__.pop(name, None)
        return X

    def _out_of_bag(self, sums: Floats) -> tuple[Floats, Flags]:
        """Average over the members that did not see each row, and mark the rows that have any."""
        voters = (self.bags_ == 0).sum(axis=0)
        return (sums.T / np.where(voters, voters, np.nan)).T, voters > 0

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        base = get_tags(self._base()).input_tags
        tags.input_tags.allow_nan = base.allow_nan
        tags.input_tags.sparse = base.sparse
        return tags


class BaggedClassifier(checks.Classifier, _Bagged):
    """Fit a classifier to many resamples of the rows, and let the fits vote.

    The draws follow the rows: shuffling the table changes nothing, and deleting one row leaves
    the rest of every bag almost as it was.

    Parameters
    ----------
    estimator : classifier, optional
        Any classifier or pipeline, on any input that it takes: a data frame, a sparse matrix or
        texts. The default is an unpruned `GreedyTreeClassifier`. Each member gets a seed of its
        own. A bag with one class predicts that class.
    n_estimators : int
        The number of bags.
    max_samples : float or int
        The size of a bag: a share of the rows (rounded down), or a count.
    bootstrap : bool
        Draw with replacement. False subsamples.
    voting : {"hard", "soft"}
        Count the members' labels, or average their probabilities. A tie goes to the first class.
    random_state : int, generator or None
    n_jobs : int, optional
        Workers for fitting, as in joblib. The result does not depend on it.

    Attributes
    ----------
    estimators_ : list
    bags_ : array of shape (n_estimators, rows)
        The number of copies of each row in each bag.
    oob_decision_function_ : array of shape (rows, classes)
        Each training row's shares among the members that did not see it; NaN if all did.
    oob_score_ : float
        Accuracy of those shares, over the rows that have them; NaN if none has.

    Examples
    --------
    >>> import stabbook as sb
    >>> X, y = sb.datasets.Twonorm().sample(300, random_state=0)
    >>> bagged = sb.BaggedClassifier().fit(X, y)
    >>> bagged.oob_score_ > 0.88
    True
    """

    _default = GreedyTreeClassifier

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        n_estimators: int = 101,
        max_samples: float = 1.0,
        bootstrap: bool = True,
        voting: str = "hard",
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.max_samples = max_samples
        self.bootstrap = bootstrap
        self.voting = voting
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: TableLike, y: ArrayLike) -> Self:
        """Draw the bags and fit a member to each."""
        base = self._base()
        if not is_classifier(base):
            raise ValueError(f"{type(base).__name__} is not a classifier; try BaggedRegressor.")
        if self.voting not in ("hard", "soft"):
            raise ValueError(f'voting must be "hard" or "soft"; got {self.voting!r}.')
        if self.voting == "soft" and not hasattr(base, "predict_proba"):
            raise ValueError(f'voting="soft" needs predict_proba; {type(base).__name__} has none.')
        checks.check_same_order(X, y=y)
        X = self._checked(X, reset=True)
        y = checks.as_targets(y, X.shape[0])
        self.classes_, labels = checks.encode_labels(y)
        checks.warn_of_many_classes(self.classes_, len(y))
        rows, bags = self._draw(X, labels)
        self._forests = fast.grow(self, X, y)
        self._members = [] if self._forests else self._fit_members(X, y, rows, bags)
        self.oob_decision_function_, judged = self._out_of_bag(self._votes(X, self.bags_ == 0))
        right = self.oob_decision_function_[judged].argmax(axis=1) == labels[judged]
        self.oob_score_ = float(right.mean()) if judged.any() else math.nan
        return self

    @property
    def estimators_(self) -> list[Any]:
        """The fitted members. Trees that were grown together are separated on first use."""
        check_is_fitted(self, "bags_")
        self._members = self._members or fast.members(self)
        return self._members

    def _votes(self, X: TableLike, voters: Flags | None = None) -> Floats:
        """Add up the members' votes for each class."""
        if self._forests:
            return fast.pooled(self._forests, X, voters, self.voting == "soft")
        return plain.pooled(self._members, X, voters, self.classes_, self.voting == "soft")

    def predict_proba(self, X: TableLike) -> Floats:
        """Give each class's share of the votes, or its mean probability if voting is soft."""
        return self._votes(self._checked(X)) / len(self.bags_)

    def predict(self, X: TableLike) -> NDArray[Any]:
        """Give the class with the largest share."""
        shares = self.predict_proba(X)
        return self.classes_[shares.argmax(axis=1)]

    def predict_set(self, X: TableLike, *, epsilon: float = 0.1) -> Flags:
        """Give each row a set of labels, by the inflated argmax of Soloff, Barber and Willett.

        If two models' `predict_proba` for a row are less than `epsilon` apart (in Euclidean
        distance), their sets share a label. The set always holds the predicted label, and holds
        it alone if it leads by ``epsilon / √2``.

        Returns
        -------
        array of bool, of shape (rows, classes)
            In the order of `classes_`.
        """
        return inflated_argmax(self.predict_proba(X), epsilon)


class BaggedRegressor(RegressorMixin, _Bagged):
    """Fit a regressor to many resamples of the rows, and average the fits.

    Parameters
    ----------
    estimator : regressor, optional
        Any regressor or pipeline. The default is scikit-learn's unpruned tree.
    n_estimators, max_samples, bootstrap, random_state, n_jobs
        As for `BaggedClassifier`.

    Attributes
    ----------
    estimators_, bags_
        As for `BaggedClassifier`.
    full_estimator_ : regressor
        One fit to all the rows.
    oob_prediction_ : array
        Each training row's mean over the members that did not see it; NaN if all did.
    oob_score_ : float
        R² of those predictions, over the rows that have one; NaN if fewer than two have.

    Examples
    --------
    >>> import stabbook as sb
    >>> X, y = sb.datasets.NoisySine().sample(100, random_state=0)
    >>> bagged = sb.BaggedRegressor(n_estimators=25).fit(X, y)
    >>> bagged.predict([[0.25], [0.75]]).round().tolist()
    [1.0, -1.0]
    """

    _default = DecisionTreeRegressor

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        n_estimators: int = 101,
        max_samples: float = 1.0,
        bootstrap: bool = True,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.max_samples = max_samples
        self.bootstrap = bootstrap
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: TableLike, y: ArrayLike) -> Self:
        """Draw the bags and fit a member to each."""
        base = self._base()
        if not is_regressor(base):
            raise ValueError(f"{type(base).__name__} is not a regressor; try BaggedClassifier.")
        checks.check_same_order(X, y=y)
        X = self._checked(X, reset=True)
        y = checks.as_targets(y, X.shape[0]).astype(np.float64)
        rows, bags = self._draw(X, y)
        self.estimators_ = self._fit_members(X, y, rows, bags)
        once_each = np.ones(len(y), np.int32)
        self.full_estimator_ = plain.fit_member(base, X, y, rows, once_each, int(bags[0]))
        sums = plain.pooled(self.estimators_, X, self.bags_ == 0)
        self.oob_prediction_, judged = self._out_of_bag(sums)
        self.oob_score_ = math.nan
        if judged.sum() > 1:
            self.oob_score_ = float(r2_score(y[judged], self.oob_prediction_[judged]))
        return self

    def predict(self, X: TableLike) -> Floats:
        """Give the members' mean prediction, ``f_bag``."""
        X = self._checked(X)
        return plain.pooled(self.estimators_, X, None) / len(self.estimators_)

    def score(self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Give the R² of the predictions."""
        checks.check_same_order(X, y=y, sample_weight=sample_weight)
        return super().score(X, y, sample_weight)

    def predict_debiased(self, X: TableLike) -> Floats:
        """Give ``2 f - f_bag``: the single fit f, less the bootstrap's estimate of its bias."""
        X = self._checked(X)
        return 2 * self.full_estimator_.predict(X) - self.predict(X)
