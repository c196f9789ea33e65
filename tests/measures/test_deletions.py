"""Each shortcut against really deleting the rows, and the seam's own promises."""

import tracemalloc
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import naive
import stabbook as sb
from stabbook.measures.deletion import Deletions, deletions, refitting
from stabbook.trees.shape import shape_of


def check_against_refits(estimator, X, y, X_eval, y_eval, weights, rng):
    """Say whether most of the rows needed no refit."""
    rows, numeric = rng.permutation(len(y))[: len(y) - 2], y.dtype.kind == "f"
    fast = deletions(estimator, X, y, rows, weights=weights)
    refits = list(naive.refits(estimator, X, y, weights))
    refits, before = [refits[i] for i in rows], fast.model.predict(X_eval)
    after = np.array([refit.predict(X_eval) for refit in refits])
    own = [refit.predict(X[[i]])[0] for i, refit in zip(rows, refits)]
    with mock.patch.object(refitting, "fit_rows", wraps=refitting.fit_rows) as refit_calls:
        found = fast.effects(X_eval, y_eval)
    if numeric:
        moved, losses = after - before, (after - y_eval) ** 2 - (before - y_eval) ** 2
        np.testing.assert_allclose(fast.predictions(X_eval), after, rtol=1e-7, atol=1e-8)
        np.testing.assert_allclose(found.own, own, rtol=1e-7, atol=1e-8)
    else:
        moved, losses = after != before, (after == y_eval) != (before == y_eval)
        assert np.array_equal(fast.predictions(X_eval), after) and found.own.tolist() == own
        chances = [r.predict_proba(X_eval)[:, r.classes_ == y[0]].sum(axis=1) for r in refits]
        np.testing.assert_allclose(fast.predictions(X_eval, y[[0] * len(X_eval)]), chances)
    np.testing.assert_allclose(found.moved, np.abs(moved).mean(axis=1), rtol=1e-6, atol=1e-8)
    np.testing.assert_allclose(found.loss_moved, np.abs(losses).mean(axis=1), rtol=1e-6, atol=1e-8)
    return refit_calls.call_count < len(rows) / 2


def linear_case(seed):
    rng = np.random.default_rng(seed)
    n, d = rng.integers(10, 16), rng.choice([1, 3, 5, 20], p=[0.1, 0.4, 0.4, 0.1])
    X = rng.normal(size=(n + 6, d)).round(rng.choice([0, 8])) * 10.0 ** rng.integers(-1, 3, d)
    X[:n, 0] = [X[:n, 0], X[:n, -1] * 2, np.arange(n) == 3, np.full(n, 0.1)][seed % 4]
    X[1], y = X[2], rng.normal(size=n + 6)
    weights = rng.choice([0, 0.5, 1, 7], n, p=[0.1, 0.3, 0.3, 0.3]) if seed % 3 == 0 else None
    options = {"fit_intercept": seed % 5 > 0}
    ridge = Ridge(10.0 ** rng.integers(-3, 3), solver=rng.choice(["auto", "svd"]), **options)
    estimator = ridge if rng.random() < 0.4 else LinearRegression(**options)
    return estimator, X[:n], y[:n], X[n:], y[n:], weights, rng


def neighbour_case(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(22, 2)).round(rng.choice([0, 1, 8, 8])) + 100 * (seed % 5 == 0)
    y = rng.choice(["a", "b", "c"], 22, p=[0.5, 0.4, 0.1]) if seed % 3 else rng.normal(size=22)
    X[1] = X[2] = X[-1]
    y[1] = y[2] if seed % 2 else y[1]
    kind = KNeighborsClassifier if seed % 3 else KNeighborsRegressor
    search = rng.choice(["brute", "kd_tree"])
    estimator = kind(rng.integers(1, 5), algorithm=search, leaf_size=2, p=rng.integers(1, 3))
    return estimator, X[:16], y[:16], X[16:], y[16:], None, rng


@pytest.mark.parametrize(("case", "count"), [(linear_case, 40), (neighbour_case, 16)])
def test_shortcuts_equal_refitting_with_ties_duplicates_and_dependent_columns(case, count):
    if case is neighbour_case:
        pytest.importorskip("sklearn", "1.9")  # Its older brute search can crash on text labels.
    assert np.mean([check_against_refits(*case(seed)) for seed in range(count)]) > 0.3


X, y = sb.datasets.Twonorm(3).sample(60, random_state=0)


@pytest.mark.parametrize(
    "estimator",
    [
        Ridge(solver="sag"),
        Ridge(positive=True),
        KNeighborsClassifier(weights="distance"),
        KNeighborsClassifier(59),
        make_pipeline(StandardScaler(), Ridge()),
        sb.GreedyTreeClassifier(min_weight_fraction_leaf=1e-4),
        type("Subclass", (sb.GreedyTreeClassifier,), {})(),
    ],
)
def test_a_setting_that_no_shortcut_serves_is_refitted(estimator):
    found = deletions(estimator, X, y)
    assert type(found) is Deletions


@pytest.mark.parametrize("estimator", [sb.GreedyTreeClassifier(), Ridge(), KNeighborsRegressor()])
def test_a_pipeline_of_one_step_keeps_the_shortcut(estimator):
    wrapped = make_pipeline(estimator)
    assert type(deletions(wrapped, X, y)) is type(deletions(estimator, X, y)) is not Deletions
    fast, slow = (sb.influence(wrapped, X, y, X + 1, method=m) for m in ("auto", "refit"))
    assert np.allclose(fast.global_influence, slow.global_influence)


@pytest.mark.parametrize(
    "tree", [sb.GreedyTreeClassifier(), sb.OptimalTreeClassifier(penalty=0.05)]
)
def test_a_shortcut_gives_the_refitted_trees(tree):
    table = pd.DataFrame(X)
    ways = [deletions(tree, table, y, method=method) for method in ("auto", "refit")]
    fast, slow = (way.trees(shape_of(way.model), "rule") for way in ways)
    assert len(set(fast)) > 1 and fast == slow


@pytest.mark.parametrize("estimator", [Ridge(), KNeighborsRegressor()])
def test_influence_keeps_no_table_of_rows_by_points(estimator):
    X, target = np.random.default_rng(0).normal(size=(2, 3000, 2))
    tracemalloc.start()
    sb.influence(estimator, X, target[:, 0], X + 1, target[:, 1])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3000 * 3000 * 8 / 10
