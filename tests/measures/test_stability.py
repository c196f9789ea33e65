import pickle

import numpy as np
import pytest
from scipy import stats
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import stabbook as sb
from stabbook.measures.results import share_of, skewed_mean

TREE, TWONORM = sb.GreedyTreeClassifier(), sb.datasets.Twonorm()
SINE = sb.datasets.NoisySine()


def test_the_majority_rule_has_its_closed_form():
    # With 5 rows and ties going to class 0, the label flips only if three 1s lose one of them.
    expected = stats.binom.pmf(3, 5, 0.5) * 3 / 5
    found = sb.simulate_stability(
        sb.GreedyTreeClassifier(min_samples_split=9), TWONORM, 5, n_repeats=600, n_eval=5
    )
    for estimate in (found.hypothesis, found.pointwise):
        assert estimate == pytest.approx(expected, abs=0.035)
    slow = sb.simulate_stability(DummyClassifier(), TWONORM, 5, n_repeats=20, n_eval=5)
    assert slow.samples.equals(found.samples[:20])


def test_intervals_treat_the_sample_as_the_unit():
    found = sb.simulate_stability(TREE, TWONORM, 80, n_repeats=12, n_rows=30)
    by_sample = found.influences.mean(axis=1)
    low, high = stats.ttest_1samp(by_sample, 0).confidence_interval()
    assert found.influences.shape == (12, 30)
    assert (found.hypothesis, found.hypothesis.low) == pytest.approx((by_sample.mean(), low))
    assert found.hypothesis.high > high


def test_a_simulation_that_sees_no_change_does_not_claim_that_there_is_none():
    found = sb.simulate_stability(
        DummyClassifier(strategy="constant", constant=0), TWONORM, 20, n_repeats=4, n_rows=1
    )
    assert found.pointwise == 0 and found.pointwise.high > 0.3


@pytest.mark.parametrize(
    ("learner", "distribution"),
    [(sb.GreedyTreeClassifier(max_depth=1), sb.datasets.Twonorm(5)), (Ridge(), SINE)],
)
def test_one_sample_s_intervals_hold_the_truth(learner, distribution):
    """`python -m benchmarks intervals` is the large version of this."""
    truth = sb.simulate_stability(learner, distribution, 80, n_repeats=500, n_eval=200)
    tables = [distribution.sample(100, random_state=k) for k in range(60)]
    found = [sb.estimate_stability(learner, *table, n_folds=5, n_repeats=1) for table in tables]
    for name in ("risk", "loo_error", "pointwise", "hypothesis"):
        value = getattr(truth, name)
        estimates = [getattr(one, name) for one in found]
        assert np.mean([one.low <= value <= one.high for one in estimates]) >= 0.9, name
        assert np.mean(estimates) == pytest.approx(value, rel=0.3), name


def test_a_few_huge_errors_leave_no_interval():
    rng = np.random.default_rng(0)
    found = sb.estimate_stability(Ridge(), rng.normal(size=(200, 2)), rng.lognormal(size=200))
    assert found.to_frame()[["low", "high"]].isna().all(axis=None) and np.isnan(found.risk.high)
    assert "no intervals, since the squared error rests on about" in repr(found)


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_skewed_mean_allows_for_the_large_values_that_a_sample_missed(mirrored):
    rng = np.random.default_rng(0)
    samples = np.where(rng.random((500, 20)) < 0.05, 0.5, 0.01 * rng.random((500, 20)))
    samples = np.where(rng.random((500, 20)) < 0.2, 0.1, samples)
    if mirrored:
        samples = 1 - samples
    found = [skewed_mean(values, most=1) for values in samples]
    assert np.mean([one.low <= samples.mean() <= one.high for one in found]) >= 0.9


def test_the_public_interval_is_student_s_or_wilson_s():
    values, flags = [-3.0, 1, -2, 0.5], np.arange(20) < 3
    mean, share = sb.Estimate.of(values), sb.Estimate.of(flags)
    assert (mean.low, mean.high) == pytest.approx(
        stats.ttest_1samp(values, 0).confidence_interval()
    )
    assert (share, share.high) == (0.15, share_of(3, 20).high)
    with pytest.raises(ValueError, match="flat list"):
        sb.Estimate.of([values])


def test_seeing_no_change_is_not_certainty():
    X, y = np.repeat([[0.0], [1.0]], 20, axis=0), np.repeat([0, 1], 20)
    found = sb.estimate_stability(TREE, X, y)
    assert (
        found.hypothesis == found.pointwise == 0
        and min(found.hypothesis.high, found.pointwise.high) > 0
    )
    with pytest.raises(ValueError, match="too few for 10 folds"):
        sb.estimate_stability(TREE, X[:5], y[:5])


def test_a_stump_with_a_clear_winner_allows_for_the_near_ties_of_other_samples():
    stump, problem = sb.GreedyTreeClassifier(max_depth=1), sb.datasets.Threenorm(8)
    truth = sb.simulate_stability(stump, problem, 450, n_repeats=400, n_eval=200)
    found = [sb.estimate_stability(stump, *problem.sample(500, k), n_repeats=1) for k in range(12)]
    calmest = min(found, key=lambda one: one.hypothesis)
    assert calmest.hypothesis < truth.hypothesis / 4
    assert calmest.hypothesis.high > truth.hypothesis and calmest.pointwise.high > truth.pointwise


class OwnModel(LogisticRegression):
    """A user's class, which could do anything."""


@pytest.mark.parametrize(
    ("learner", "can_tie"),
    [
        (GradientBoostingClassifier(n_estimators=2, max_depth=1), True),
        (DummyClassifier(), True),
        (OwnModel(), True),
        (make_pipeline(SelectKBest(k=1), LogisticRegression()), True),
        (make_pipeline(StandardScaler(), LogisticRegression()), False),
    ],
    ids=["booster", "majority", "own", "selector", "scaler"],
)
def test_near_ties_are_allowed_for_unless_a_learner_is_known_to_have_none(learner, can_tie):
    rng = np.random.default_rng(0)
    X = rng.choice(2, size=(2000, 1), p=[0.3, 0.7])
    y = (X[:, 0] == 1) ^ (rng.random(2000) < 0.3)
    found = sb.estimate_stability(learner, X, y, n_folds=5, n_repeats=1, n_rows=120)
    assert found.hypothesis == 0
    assert (found.hypothesis.high > 2 * found.risk / np.sqrt(2000)) == can_tie


def test_an_estimate_is_a_number_that_keeps_its_interval():
    wilson = stats.binomtest(3, 20).proportion_ci(method="wilson")
    estimate = pickle.loads(pickle.dumps(share_of(3, 20)))
    assert (estimate, estimate.low, estimate.high) == pytest.approx((0.15, *wilson))
    assert f"{estimate:.0%}" == "15%"
    with pytest.raises(AttributeError):
        estimate.low = 0
