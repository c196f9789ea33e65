"""A refit knows only its own rows: nothing leaks inside it, and a failure names its cause."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import GradientBoostingClassifier, HistGradientBoostingClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import (
    LassoCV,
    LinearRegression,
    LogisticRegression,
    RidgeCV,
    SGDClassifier,
)
from sklearn.model_selection import GridSearchCV, GroupKFold, ShuffleSplit, TimeSeriesSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler, TargetEncoder

import stabbook as sb
from stabbook._fitting import fit_rows

RNG = np.random.default_rng(0)
X = RNG.normal(size=(120, 2))
y = (X[:, 0] + 1.2 * RNG.normal(size=120) > 0) * 1
BOOTSTRAP = RNG.integers(120, size=120)
GROUPS = np.arange(120) % 30
IDS = np.c_[np.arange(120), GROUPS]


class Spy(ClassifierMixin, BaseEstimator):
    """Fails if it is scored on an id, in one column, that it was fitted to."""

    def __init__(self, column=0):
        self.column = column

    def fit(self, X, y):
        self.seen_ = set(X[:, self.column])
        self.classes_ = np.unique(y)
        self.coef_ = np.ones((1, 2))
        return self

    def predict(self, X):
        return np.full(len(X), self.classes_[0])

    def score(self, X, y):
        assert not self.seen_ & set(X[:, self.column])
        return 0.0


def spying(column, cv=3):
    return GridSearchCV(Spy(), {"column": [column]}, cv=cv, error_score="raise")


@pytest.mark.parametrize("cv", [3, ShuffleSplit(2, test_size=0.3), TimeSeriesSplit(2)])
def test_an_inner_search_never_tests_a_row_on_its_copy(cv):
    sb.prediction_stability(spying(0, cv), IDS, y, n_resamples=3)
    sb.BaggedClassifier(make_pipeline(spying(0, cv)), 3).fit(IDS, y)
    with pytest.raises(AssertionError):
        spying(0, cv).fit(IDS[BOOTSTRAP], y[BOOTSTRAP])


def test_copies_stay_together_in_a_bag_of_a_resample():
    sb.prediction_stability(sb.BaggedClassifier(spying(0), 2), IDS, y, n_resamples=2)


WITH_GROUPS = [
    lambda m: sb.influence(m, IDS, y, IDS, groups=GROUPS, rows=[0]),
    lambda m: sb.prediction_influence(m, IDS, y, IDS, groups=GROUPS, rows=[0]),
    lambda m: sb.prediction_stability(m, IDS, y, groups=GROUPS, n_resamples=2),
    lambda m: sb.estimate_stability(m, IDS, y, groups=GROUPS, n_folds=2, n_rows=1),
    lambda m: sb.replicability(m, IDS, y, groups=GROUPS, n_splits=2),
]


@pytest.mark.parametrize("cv", [3, GroupKFold(3)])
@pytest.mark.parametrize("measure", WITH_GROUPS)
def test_an_inner_search_never_tests_a_row_on_its_group(measure, cv):
    measure(spying(1, cv))


def test_a_search_in_a_bootstrap_sample_does_not_pick_the_overfitted_tree():
    search = GridSearchCV(sb.GreedyTreeClassifier(), {"max_depth": [1, None]}, cv=3)
    samples = RNG.integers(120, size=(10, 120))
    ours = [fit_rows(search, X, y, rows).best_params_["max_depth"] for rows in samples]
    leaky = [search.fit(X[rows], y[rows]).best_params_["max_depth"] for rows in samples]
    assert ours.count(1) >= 7 and leaky.count(None) >= 7


@pytest.mark.parametrize("model", [RidgeCV([1e-6, 1e4]), LassoCV(alphas=[1e-3, 10], tol=0.1)])
def test_a_model_with_a_search_of_its_own_finds_no_signal_in_resampled_noise(model):
    noise = np.random.default_rng(1).normal(size=(120, 151))
    assert fit_rows(model, noise[:, 1:], noise[:, 0], BOOTSTRAP).alpha_ >= 10


def test_a_target_encoder_does_not_give_a_row_its_copys_label():
    ids = pd.DataFrame({"id": np.arange(120).astype(str)})
    model = fit_rows(make_pipeline(TargetEncoder(), LogisticRegression()), ids, y, BOOTSTRAP)
    assert abs(model[-1].coef_[0, 0]) < 1


def test_early_stopping_is_not_fooled_by_copies():
    booster = HistGradientBoostingClassifier(
        early_stopping=True, validation_fraction=0.3, min_samples_leaf=2, random_state=0
    )
    rows = np.tile(np.arange(120), 4)
    noise = np.random.default_rng(2).integers(2, size=120)
    assert (
        fit_rows(booster, X, noise, rows).n_iter_ < 25 < booster.fit(X[rows], noise[rows]).n_iter_
    )


class WatchedBooster(HistGradientBoostingClassifier):
    """Fails unless it is told when to stop by groups, in column 1, that it is not fitted to."""

    def fit(self, X, y, sample_weight=None, X_val=None, y_val=None, sample_weight_val=None):
        assert len(X_val) and not set(X[:, 1]) & set(X_val[:, 1])
        held_out = {"X_val": X_val, "y_val": y_val, "sample_weight_val": sample_weight_val}
        return super().fit(X, y, sample_weight, **held_out)


@pytest.mark.parametrize("measure", WITH_GROUPS)
def test_early_stopping_holds_out_whole_groups(measure):
    measure(make_pipeline(StandardScaler(), WatchedBooster(max_iter=2, early_stopping=True)))


def test_a_booster_finds_no_signal_in_the_labels_of_groups():
    rng = np.random.default_rng(3)
    groups = np.arange(10_200) % 200
    table = rng.normal(size=(200, 3))[groups]
    labels = rng.integers(2, size=200)[groups]
    booster = HistGradientBoostingClassifier(max_iter=40, random_state=0)
    ours = fit_rows(booster, table, labels, np.arange(10_200), groups=groups)
    assert ours.n_iter_ < 25 < booster.fit(table, labels).n_iter_


@pytest.mark.parametrize(
    ("model", "groups", "advice"),
    [
        (GradientBoostingClassifier(n_iter_no_change=3), GROUPS, "n_iter_no_change=None"),
        (SGDClassifier(early_stopping=True), GROUPS, "early_stopping=False"),
        (CalibratedClassifierCV(SGDClassifier(early_stopping=True)), None, "early_stopping=False"),
    ],
)
def test_early_stopping_that_cannot_be_steered_is_refused(model, groups, advice):
    with pytest.raises(ValueError, match=f"holds out random rows.* Set {advice}"):
        sb.prediction_stability(model, X, y, groups=groups, n_resamples=2)


def test_folds_inside_folds_are_refused_where_there_are_copies():
    nested = GridSearchCV(CalibratedClassifierCV(GaussianNB(), cv=2), {"ensemble": [True]}, cv=2)
    with pytest.raises(ValueError, match="both sides of those folds"):
        sb.prediction_stability(nested, X, y, n_resamples=2)


def test_a_frozen_step_is_refused():
    model = make_pipeline(FrozenEstimator(SelectKBest(k=1).fit(X, y)), GaussianNB())
    with pytest.raises(ValueError, match="frozen SelectKBest.* apply it to the table beforehand"):
        sb.estimate_stability(model, X, y)


def test_a_resample_that_lacks_a_category_is_named_as_the_cause():
    table = pd.DataFrame({"ward": ["rare", *"ab" * 30]})
    model = make_pipeline(OneHotEncoder(), LogisticRegression())
    with pytest.raises(ValueError, match="Resampling.*handle_unknown"):
        sb.prediction_stability(model, table, y[:61], n_resamples=20)


def test_a_resample_with_too_little_of_a_class_is_named_as_the_cause():
    model = CalibratedClassifierCV(GaussianNB(), cv=3)
    with pytest.raises(ValueError, match="fits all the rows, but failed once they were resampled"):
        sb.influence(model, X, np.arange(120) < 3)


def test_an_estimator_that_fits_no_rows_at_all_is_not_excused():
    with pytest.raises(ValueError, match="^Input X contains NaN"):
        sb.estimate_stability(GaussianNB(), X * np.nan, y)


def test_least_squares_that_loses_a_column_to_its_units_is_refused():
    wide = X * [1, 1e8]
    with pytest.raises(ValueError, match="differ so greatly in scale"):
        sb.influence(LinearRegression(), wide, X[:, 0])
    scaled = sb.influence(
        make_pipeline(StandardScaler(), LinearRegression()), wide, X[:, 0], rows=[0]
    )
    redundant = sb.influence(LinearRegression(), X[:, [0, 1, 1]], X[:, 0], rows=[0])
    assert scaled.training_error + redundant.training_error < 1e-20
