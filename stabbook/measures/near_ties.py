"""Which learners may pick a winner among rivals, so that one row can tip a near tie."""

from sklearn.base import BaseEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from .._seeding import parts_of

# One row moves these models a little, or only near itself.
_MODELS = (LinearRegression, Ridge, LogisticRegression, KNeighborsClassifier, KNeighborsRegressor)
# The steps in these modules only join, scale, encode or fill in.
_PREPARATION = (
    "sklearn.pipeline",
    "sklearn.compose",
    "sklearn.preprocessing",
    "sklearn.impute",
    "stabbook.audit.features",
)


def can_tie(estimator: BaseEstimator) -> bool:
    """Assume that a learner can, unless each of its parts is known not to."""
    kinds = map(type, parts_of(estimator, estimator.get_params()).values())
    return not all(kind in _MODELS or kind.__module__.startswith(_PREPARATION) for kind in kinds)
