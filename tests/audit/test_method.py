"""The audit's parts: its folds, its search for copies, and its statements under simulation."""

import numpy as np
import pytest
from scipy.sparse import csr_matrix
from scipy.special import expit, logit, softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, roc_auc_score
from sklearn.naive_bayes import GaussianNB

import stabbook as sb
from quick_audits import TREE
from stabbook.audit.copies import copies_in
from stabbook.audit.folds import Study
from stabbook.audit.intervals import held_out_share
from stabbook.audit.scores import auc, calibration_slope, differences
from stabbook.audit.target import target_of
from stabbook.measures.groups import as_groups


def study_of(y, groups=None, seed=0):
    units = as_groups(groups, len(y))
    target = target_of(TREE, y, None, None)
    return Study(y[:, None], y, units, groups is not None, target, 10, 1, seed, None, False)


def test_every_row_is_held_out_once_and_groups_stay_whole():
    groups = np.repeat(np.arange(60), 2)
    study = study_of(groups % 2, groups)
    assert sorted(np.hstack([test for _, test in study.folds])) == list(range(120))
    for train, test in [*study.folds, *study.dealt(3, shuffle=1)]:
        assert not set(groups[train]) & set(groups[test]) and len(train) + len(test) == 120


def test_the_interval_for_accuracy_covers_where_a_binomial_one_does_not():
    rng = np.random.default_rng(0)

    def draw(n):
        y = np.repeat([0, 1], n)
        return rng.normal(size=(2 * n, 5)) + 0.6 * y[:, None], y

    world = draw(5_000)
    tree = sb.GreedyTreeClassifier(max_depth=3)
    covered = []
    for seed in range(80):
        X, y = draw(450)
        folds = study_of(y, seed=seed).folds
        right = np.hstack([tree.fit(X[a], y[a]).predict(X[b]) == y[b] for a, b in folds])
        truth = tree.fit(X, y).score(*world)
        intervals = held_out_share(right * 1.0, np.arange(900)), sb.Estimate.of(right)
        covered.append([one.low <= truth <= one.high for one in intervals])
    ours, binomial = np.mean(covered, axis=0)
    assert ours >= 0.9 and ours > binomial


@pytest.mark.parametrize("seed", range(5))
def test_the_brier_score_the_auc_and_the_calibration_slope_equal_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    chances = rng.dirichlet([2, 2, 2], 200)[rng.integers(200, size=300)]  # with ties
    outcomes = rng.multinomial(1, chances) * 1.0
    rows = np.arange(300)
    for y, shares in [(outcomes.argmax(1), chances), (rows % 2, softmax(chances[:, :2], axis=1))]:
        by_row = study_of(y).target.brier(y, shares)
        assert by_row.mean() == pytest.approx(brier_score_loss(y, shares))
    assert auc(chances, outcomes, rows) == pytest.approx(roc_auc_score(outcomes, chances))
    risks = expit(2 * logit(chances[:, 0])).clip(0.01, 0.99)
    line = LogisticRegression(C=np.inf, tol=1e-10).fit(logit(risks)[:, None], outcomes[:, 0])
    assert calibration_slope(risks, outcomes[:, 0], rows) == pytest.approx(line.coef_[0, 0], 1e-4)


def test_no_change_in_a_few_rows_proves_nothing():
    assert held_out_share(np.zeros(50), np.arange(50)).high > 0.05


def test_an_equal_learner_is_seldom_called_steadier_or_better_and_a_better_one_is():
    def clearly(seed, rival):
        X, y = sb.datasets.Twonorm(5).sample(200, random_state=seed)
        study = study_of(y, seed=seed)
        # Any four of the five columns pose the same problem.
        pair = [(rival, X[:, :4]), (sb.GreedyTreeClassifier(), X[:, 1:])]
        theirs, yours = (study.hold_out("", learner, A).rows for learner, A in pair)
        gaps = differences(theirs, yours, study.target)
        return gaps["instability"].high < 0, gaps["gain"].low > 0

    equal = np.mean([clearly(seed, sb.GreedyTreeClassifier()) for seed in range(40)], axis=0)
    better = np.mean([clearly(seed, GaussianNB()) for seed in range(5)], axis=0)
    assert equal.max() <= 0.05 and better.min() > 0.5


def test_the_interval_for_the_auc_seldom_finds_signal_in_noise():
    rng = np.random.default_rng(0)
    y = np.arange(200) < 30
    lows = []
    for seed in range(40):
        held = study_of(y, seed=seed).hold_out("", GaussianNB(), rng.normal(size=(200, 3)), 1)
        lows.append(auc(held.chances, np.eye(2)[held.rows["label"] * 1], np.arange(200)).low)
    assert np.mean(np.array(lows) > 0.5) <= 0.05


def tables_without_copies(rng):
    factors = rng.integers(4, size=(600, 3))
    dose = rng.integers(25, size=(600, 1))
    return {
        "measurements": rng.normal(size=(600, 4)),
        "a few factors": factors,
        "their dummies": np.eye(4)[factors].reshape(600, -1),
        "sparse dummies": csr_matrix(np.eye(4)[factors].reshape(600, -1)),
        "powers of one dose": dose ** np.arange(1, 5),
        "rare flags": rng.random((600, 20)) < 0.05,
        "often all zero": rng.normal(size=(600, 8)) * (rng.random((600, 1)) < 0.6),
        "ages and a flag": np.c_[rng.integers(20, 90, 600), rng.random(600) < 0.1],
    }


@pytest.mark.parametrize("seed", range(5))
def test_rows_that_agree_by_chance_are_not_copies_and_a_table_entered_twice_is(seed):
    rng = np.random.default_rng(seed)
    y = rng.random(600) < 0.3
    twice = np.tile(np.arange(600), 2)
    for name, X in tables_without_copies(rng).items():
        assert copies_in(X, y) is None, name
        if name in ("measurements", "rare flags", "often all zero", "ages and a flag"):
            assert copies_in(X[twice], y[twice]) is not None, name


def test_oversampled_rows_of_a_real_table_are_copies_and_its_own_ties_are_not():
    X, y = sb.datasets.load_breast_cancer_original()
    assert X.duplicated().sum() > 200 and copies_in(X, y.to_numpy()) is None
    X, y = sb.datasets.load_penguins()
    rows = np.r_[np.arange(344), np.random.default_rng(0).choice(60, 80)]
    found = copies_in(X.iloc[rows], y.to_numpy()[rows])
    assert len(found) == 344 and (found.codes == rows).all()
