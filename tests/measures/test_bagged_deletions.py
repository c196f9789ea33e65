import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

import naive
import stabbook as sb
from stabbook.measures.deletion import bagged, deletions
from stabbook.measures.deletion.bagged import BaggedDeletions

X, y, X_new, y_new = sb.datasets.Waveform().split(60, 100, random_state=0)


def awkward_ensemble(seed):
    tree, X, y, _ = naive.awkward_case(seed, "midpoints", most_rows=30)
    settings = {k: v for k, v in tree.get_params().items() if k not in ("epsilon", "random_state")}
    tree = sb.GreedyTreeClassifier(**settings | {"min_weight_fraction_leaf": 0})
    rng = np.random.default_rng(seed)
    sizes = [(1.0, True), (1.0, True), (0.5, False), (len(X) - 1, False), (2, True), (99, True)]
    size, voting = sizes[rng.integers(6)], ("hard", "soft")[seed % 2]
    ensemble = sb.BaggedClassifier(tree, int(rng.integers(1, 7)), *size, voting, seed)
    X_new = X.apply(lambda column: column.sample(40, replace=True, random_state=rng).to_numpy())
    numbers = X_new.select_dtypes("number").columns
    X_new[numbers] += rng.normal(size=(40, len(numbers))) * 0.3
    if len(numbers) == X.shape[1]:  # Arrays are refitted far sooner.
        X, X_new = X.to_numpy(), X_new.to_numpy()
    return ensemble, X, y, X_new, rng.choice(list("pqrst"), 40)


def assert_equals_refitting(estimator, X, y, X_new, y_new, rows=None, **options):
    fast = deletions(estimator, X, y, rows, **options)
    assert type(fast) is BaggedDeletions
    slow = deletions(estimator, X, y, rows, method="refit")
    for found, expected in zip(fast.effects(X_new, y_new), slow.effects(X_new, y_new)):
        np.testing.assert_array_equal(found, expected)
    return fast, slow


@pytest.mark.parametrize("seed", naive.seeds(40, checked=5))
def test_the_shortcut_equals_refitting(seed):
    assert_equals_refitting(*awkward_ensemble(seed))


@pytest.mark.parametrize("dtype", ["float16", "float32", "bool", "int8"])
@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame])
def test_the_shortcut_draws_the_ensembles_bags_whatever_type_holds_the_numbers(dtype, container):
    old, new = (container(rows[:, 5:9].clip(0).astype(dtype)) for rows in (X, X_new))
    assert_equals_refitting(sb.BaggedClassifier(n_estimators=5), old, y, new, y_new)


@pytest.mark.parametrize("voting", ["hard", "soft"])
@pytest.mark.parametrize("rows", [[7], [40, 3, 12], range(60)])
def test_any_rows_in_any_blocks_on_any_threads(rows, voting, monkeypatch):
    monkeypatch.setattr(bagged, "_VOTES_AT_ONCE", 10_000)
    ensemble = sb.BaggedClassifier(sb.GreedyTreeClassifier(min_samples_split=8), 5, voting=voting)
    X2, y2 = np.r_[X, X[:5]], np.r_[y, y[:3], 2, 2]
    fast, slow = assert_equals_refitting(ensemble, X2, y2, X_new, y_new, np.array(rows), n_jobs=2)
    assert np.array_equal(fast.predictions(X_new), slow.predictions(X_new))
    assert np.allclose(fast.predictions(X_new, y_new), slow.predictions(X_new, y_new), 0, 1e-12)


@pytest.mark.parametrize("voting", ["hard", "soft"])
def test_only_a_twin_with_another_label_is_refitted(voting, monkeypatch):
    X2, y2 = np.r_[X, X[:10], X[:1]], np.r_[y, y[:10], 9]
    ensemble = sb.BaggedClassifier(sb.GreedyTreeClassifier(max_depth=2), 5, voting=voting)
    expected = sb.influence(ensemble, X2, y2, method="refit").loo_predictions
    refitted, refitting = [], BaggedDeletions.refitting
    monkeypatch.setattr(
        BaggedDeletions, "refitting", lambda job, at: refitted.extend(at) or refitting(job, at)
    )
    assert np.array_equal(sb.influence(ensemble, X2, y2).loo_predictions, expected)
    assert refitted == [0]


@pytest.mark.parametrize(
    "member",
    [
        DecisionTreeClassifier(),
        sb.StableTreeClassifier(),
        sb.GreedyTreeClassifier(thresholds="lattice"),
        sb.GreedyTreeClassifier(min_weight_fraction_leaf=0.1),
        sb.GreedyTreeClassifier(class_weight={0: 1e-20, 1: 1, 2: 1}),
    ],
)
def test_other_members_are_refitted(member):
    job = deletions(sb.BaggedClassifier(member, 3), X, y)
    assert type(job) is not BaggedDeletions


def test_a_subsample_of_every_row_cannot_lose_one():
    ensemble = sb.BaggedClassifier(None, 3, 60, bootstrap=False)
    with pytest.raises(ValueError, match="only 59 rows"):
        sb.influence(ensemble, X, y)
