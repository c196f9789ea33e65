"""Updating a tree: against a slow, obvious version, and in the awkward cases."""

import math
import pickle
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import naive
import stabbook as sb

pytestmark = pytest.mark.filterwarnings("ignore::stabbook.SingleLeafWarning")

nested = partial(naive.nested, kept_labels=True)


def naive_update(old, learner, X, y, enough, depth):
    if not len(y):
        return old

    def answers(rule):
        return np.array([naive.goes_left(rule, row) for row in X.to_dict("records")])

    def score(left):
        sides = [pd.Series(y[side]).value_counts().to_dict() for side in (left, ~left)]
        return naive.score(learner.criterion, [side for side in sides if side])

    is_leaf = not isinstance(old, tuple)
    left = np.ones(len(y), dtype=bool) if is_leaf else answers(old[0])
    fresh = naive.grow(clone(learner).set_params(max_depth=depth), X, y) if depth else None
    if isinstance(fresh, tuple) and score(answers(fresh[0])) - score(left) > enough:
        return fresh
    if is_leaf:
        labels, counts = np.unique(y, return_counts=True)
        return labels[counts.argmax()] if counts.max() - (y == old).sum() > enough else old
    sides = zip(old[1:], (left, ~left))
    return old[0], *(naive_update(s, learner, X[r], y[r], enough, depth - 1) for s, r in sides)


def two_periods(seed):
    """Fit any kind of tree on half of an awkward table, and give the other half."""
    estimator, X, y, weights = naive.awkward_case(seed, most_rows=120)
    weights = np.ones(len(y)) if weights is None else weights
    X = X.astype({"kind": "category"}) if "kind" in X else X
    return estimator.fit(X[::2], y[::2], weights[::2]), X[1::2], y[1::2], weights[1::2]


def table(**groups):
    """Make one column, from the values that each class takes."""
    X = pd.DataFrame({"x": [value for values in groups.values() for value in values]})
    return X, np.repeat(list(groups), [len(values) for values in groups.values()])


def stump(X, y, **settings):
    return sb.GreedyTreeClassifier(max_depth=1, **settings).fit(X, y)


@pytest.mark.parametrize("criterion", ["accuracy", "gini", "entropy"])
def test_the_update_is_the_naive_one(criterion):
    kinds = set()
    for seed in range(30):
        X, y = naive.awkward_table(np.random.default_rng(seed), 60, missing=False)
        margin = [0, 0.1, 0.3][seed % 3]
        tree = sb.GreedyTreeClassifier(criterion, max_depth=3).fit(X[:20], y[:20])
        update = sb.update_tree(tree, X[10:], y[10:], margin=margin)
        expected = naive_update(
            nested(tree), tree, X[10:], y[10:], margin * math.sqrt(50) + 1e-9, 3
        )
        assert nested(update.tree) == expected, seed
        kinds |= {change.kind for change in update.changes}
    assert kinds == {"rule", "split", "label"}


def test_unchanged_data_change_nothing_in_any_kind_of_tree():
    for seed in range(200):
        tree, X, y, weights = naive.awkward_case(seed, most_rows=120)
        update = sb.update_tree(tree.fit(X, y, weights), X, y, margin=0, sample_weight=weights)
        assert not update.changes, seed
        assert sb.tree_distance(tree, update.tree) == 0, seed
        assert np.array_equal(update.tree.apply(X), tree.apply(X)), seed
        assert np.allclose(update.tree.tree_.value, tree.tree_.value, rtol=1e-12), seed
        assert np.array_equal(update.tree.tree_.n_node_samples, tree.tree_.n_node_samples), seed


def test_the_changes_account_for_everything_and_a_second_update_finds_none():
    for seed in range(120):
        tree, X, y, weights = two_periods(seed)
        before, margin = pickle.dumps(tree), [0, 0.3][seed % 2]
        update = sb.update_tree(tree, X, y, margin=margin, sample_weight=weights)
        assert pickle.dumps(tree) == before, seed
        moved = (tree.predict(X) != update.tree.predict(X)) & (weights > 0)
        assert moved.sum() == sum(change.relabelled for change in update.changes), seed
        assert all(change.gain > change.margin for change in update.changes), seed
        shares = update.tree.predict_proba(X)
        said = shares[update.tree.predict(X)[:, None] == update.tree.classes_]
        outvoted = (said < shares.max(axis=1)) & (weights > 0)
        assert outvoted.sum() == sum(leaf.rows for leaf in update.changes.outvoted), seed
        assert update.changes or sb.tree_distance(tree, update.tree) == 0, seed
        again = sb.update_tree(update.tree, X, y, margin=margin, sample_weight=weights)
        assert not again.changes, seed


def test_a_whole_weight_is_that_many_copies_in_any_order():
    for seed in range(60):
        tree, X, y, _ = two_periods(seed)
        rng = np.random.default_rng(seed)
        copies = np.r_[1, rng.integers(0, 4, len(y) - 1)]
        rows = rng.permutation(np.repeat(np.arange(len(y)), copies))
        a = sb.update_tree(tree, X, y, sample_weight=copies).tree
        b = sb.update_tree(tree, X.iloc[rows], y[rows]).tree
        assert nested(a) == nested(b), seed
        assert np.allclose(a.predict_proba(X), b.predict_proba(X)), seed


def test_the_unit_of_class_weights_and_of_small_sample_weights_does_not_matter():
    X, y = sb.datasets.Twonorm().sample(400, random_state=0)
    plain = sb.update_tree(sb.GreedyTreeClassifier(max_depth=3).fit(X[:50], y[:50]), X, y)
    assert plain.changes
    for by_class, by_row in ((1000, 1), (1, 0.001)):
        tree = sb.GreedyTreeClassifier(max_depth=3, class_weight=dict.fromkeys(y, by_class))
        update = sb.update_tree(tree.fit(X[:50], y[:50]), X, y, sample_weight=np.full(400, by_row))
        assert nested(update.tree) == nested(plain.tree)


@pytest.mark.parametrize("thresholds", ["lattice", "midpoints"])
def test_a_stable_tree_regrows_with_its_own_seed_and_noise(thresholds):
    X, y = sb.datasets.Waveform().sample(400, random_state=0)
    rng = np.random.default_rng(5)
    tree = sb.StableTreeClassifier(0.1, thresholds=thresholds, random_state=rng).fit(X, y)
    state = rng.bit_generator.state
    moved = np.roll(X, 10, axis=1)
    update = sb.update_tree(tree, moved, y)
    assert [change.path for change in update.changes] == [""]
    assert nested(update.tree) == nested(clone(update.tree).fit(moved, y))
    assert update.tree.random_state == tree.seed_ and rng.bit_generator.state == state


def test_a_change_says_where_what_and_how_much():
    X, y = table(a=[0] * 8, b=[2] * 4, c=[4] * 4)
    tree = sb.GreedyTreeClassifier("accuracy").fit(X, y)
    update = sb.update_tree(tree, *table(a=[0] * 16, b=[2, 4, 4, 4, 4], c=[6] * 4))
    assert tree.get_n_leaves() == 3
    assert update.to_frame().to_dict("records") == [
        {"path": "R", "where": "x > 1", "kind": "rule", "old": "x ≤ 3", "new": "x ≤ 5"}
        | {"rows": 9, "relabelled": 4, "gain": 4.0, "margin": 1.5}
    ]
    assert "gain 4 against a margin of 1.5; new prediction for 4 of 9 rows" in repr(update)
    assert list(sb.update_tree(tree, X, y).changes.to_frame()) == list(update.to_frame())


def test_a_leaf_keeps_its_label_up_to_the_margin_but_reports_the_new_shares():
    tree = stump(*table(a=[0], b=[1]))
    kept = sb.update_tree(tree, *table(a=[0] * 7, b=[0] * 9), margin=0.5)  # a lead of 2 = 0.5 √16
    X = pd.DataFrame({"x": [0, 1]})
    assert not kept.changes and kept.tree.predict(X).tolist() == ["a", "b"]
    assert kept.tree.predict_proba(X).tolist() == [[7 / 16, 9 / 16], [0, 1]]
    assert kept.changes.outvoted == (("L", "x ≤ 0.5", "a", "b", 16, 9 / 16),)
    assert "predict a, though b (56.2% of the rows) outweighs it" in repr(
        pickle.loads(pickle.dumps(kept))
    )
    assert not sb.update_tree(tree, *table(a=[0] * 8, b=[0] * 8)).changes.outvoted  # a tie
    (change,) = sb.update_tree(tree, *table(a=[0] * 6, b=[0] * 10), margin=0.5).changes
    assert change[:5] == ("L", "x ≤ 0.5", "label", "predict a", "predict b")


@pytest.mark.parametrize("temperature", [0.0, 0.5])
def test_an_optimal_tree_stands_or_falls_whole(temperature):
    outcomes = set()
    for seed in range(20):
        X, y = naive.awkward_table(np.random.default_rng(seed), 80)
        tree = sb.OptimalTreeClassifier(2, 0.05, temperature, random_state=seed).fit(X[:50], y[:50])
        assert not sb.update_tree(tree, X[:50], y[:50], margin=0).changes, seed
        X, y = X[20:], y[20:]
        fresh, update = clone(tree).fit(X, y), sb.update_tree(tree, X, y)
        gain = tree.cost(X, y) - fresh.cost(X, y)
        outcomes.add(falls := gain > 0.3 * math.sqrt(60))
        assert bool(update.changes) == falls, seed
        assert nested(update.tree) == nested(fresh if falls else tree), seed
        assert all(change.gain == pytest.approx(gain) for change in update.changes), seed
        moved = (update.tree.predict(X) != tree.predict(X)).sum()
        assert moved == sum(change.relabelled for change in update.changes), seed
        light = sb.update_tree(tree, X, y, sample_weight=np.full(60, 0.01))
        assert bool(light.changes) == falls, seed
    assert outcomes == {True, False}


def test_a_kept_rule_survives_even_if_a_stable_trees_leaves_come_to_agree():
    tree = sb.StableTreeClassifier(0.01).fit(*table(a=[0] * 9, b=[1] * 9))
    update = sb.update_tree(tree, *table(b=[0, 1] * 9))
    assert [change.kind for change in update.changes] == ["label"]
    assert update.tree.get_n_leaves() == 2


def test_an_infinite_margin_only_refreshes_the_counts():
    X, y = sb.datasets.Twonorm().sample(200, random_state=0)
    tree = sb.GreedyTreeClassifier().fit(X, y)
    update = sb.update_tree(tree, -X[:150], y[:150], margin=math.inf)
    assert nested(update.tree) == nested(tree) and update.tree.tree_.n_node_samples[0] == 150


def test_classes_may_come_and_go():
    tree = stump(*table(b=[0] * 5, d=[1] * 5), class_weight={"d": 2})
    new = sb.update_tree(tree, *table(a_long_name=[0] * 5, b=[0])).tree
    X = pd.DataFrame({"x": [0, 1]})
    assert new.classes_.tolist() == ["a_long_name", "b", "d"]
    assert new.predict(X).tolist() == ["a_long_name", "d"]
    assert new.predict_proba(X).tolist() == [[5 / 6, 1 / 6, 0], [0, 0, 1]]


def test_categories_may_come_and_go():
    tree = stump(*table(p=["m"] * 4, q=["n", "o"] * 2))
    X = pd.DataFrame({"x": ["a", "m", "n"]})
    kept = sb.update_tree(tree, *table(q=["a", "n"] * 4))
    assert not kept.changes and kept.tree.predict(X).tolist() == ["q", "p", "q"]
    (change,) = sb.update_tree(tree, *table(p=["z"] * 4, q=["a", "n"] * 2)).changes
    assert (change.old, change.new) == ("x = m", "x = z")


def test_a_column_keeps_its_kind_whatever_its_new_dtype():
    X, y = table(a=[1, 3] * 4, b=[2] * 8)
    for old, new in ((X.astype("category"), X), (X, X.astype("category"))):
        tree = sb.GreedyTreeClassifier().fit(old, y)
        update = sb.update_tree(tree, new, y, margin=0)
        assert not update.changes and update.tree.predict(new).tolist() == y.tolist()
    with pytest.raises(ValueError, match="Column 'x' held values such as 1 "):
        sb.update_tree(stump(X.astype("category"), y), X.astype(str), y)


def test_missing_values_follow_the_old_rule_until_they_object():
    tree = stump(*table(a=[0] * 9, b=[1] * 7))  # They would join the larger side.
    few = sb.update_tree(tree, *table(a=[0] * 9, b=[1] * 7 + [np.nan]), margin=0.5)
    assert not few.changes and sb.tree_distance(tree, few.tree) == 0
    (change,) = sb.update_tree(tree, *table(a=[0] * 9, b=[1] * 7 + [np.nan] * 5)).changes
    assert (change.old, change.new, change.relabelled) == ("x ≤ 0.5 or missing", "x ≤ 0.5", 5)


def test_columns_are_matched_by_name():
    X, y = sb.datasets.load_penguins()
    tree = sb.StableTreeClassifier().fit(X, y)
    update = sb.update_tree(tree, X.iloc[::-1, ::-1], y[::-1], margin=0)
    assert not update.changes and list(update.tree.feature_names_in_) == list(X)
    with pytest.raises(ValueError, match="lacks the column 'sex'"):
        sb.update_tree(tree, X.drop(columns="sex"), y)
    with pytest.raises(ValueError, match="has a column 'note'"):
        sb.update_tree(tree, X.assign(note=1), y)


@pytest.mark.parametrize(
    "settings",
    [{}, {"criterion": "log_loss", "max_depth": 3}, {"min_samples_leaf": 0.05}]
    + [{"class_weight": "balanced", "min_samples_split": 0.1}, {"min_weight_fraction_leaf": 0.1}],
)
def test_scikit_learns_tree_is_taken_over_as_it_stands(settings):
    X, y = sb.datasets.load_breast_cancer_original()
    tree = DecisionTreeClassifier(random_state=0, **settings).fit(X, y)
    before = pickle.dumps(tree)
    update = sb.update_tree(tree, X, y, margin=0)
    assert isinstance(update.tree, sb.GreedyTreeClassifier) and pickle.dumps(tree) == before
    assert not update.changes and sb.tree_distance(tree, update.tree) == 0
    assert np.allclose(update.tree.predict_proba(X), tree.predict_proba(X))


def test_a_value_on_scikit_learns_threshold_stays_on_its_side():
    X, y = np.arange(0, 400, 2)[:, None] / 10, np.arange(200) % 2
    tree = DecisionTreeClassifier().fit(X, y)
    kept = sb.update_tree(tree, X, y).tree
    cuts = kept.tree_.threshold
    points = np.r_[np.arange(400) / 10, cuts, np.nextafter(cuts, np.inf)][:, None]
    assert np.array_equal(kept.predict(points), tree.predict(points))


@pytest.mark.parametrize(
    "setting",
    [{"ccp_alpha": 0.01}, {"max_leaf_nodes": 4}, {"splitter": "random"}, {"max_features": 2}]
    + [{"monotonic_cst": [1, 1]}, {"min_impurity_decrease": 0.1}],
)
def test_a_setting_that_we_lack_is_refused_until_it_is_turned_off(setting):
    X, y = sb.datasets.Twonorm(2).sample(60, random_state=0)
    tree, (name,) = DecisionTreeClassifier(random_state=0, **setting).fit(X, y), setting
    with pytest.raises(ValueError, match=rf"set_params\({name}="):
        sb.update_tree(tree, X, y)
    tree.set_params(**{name: getattr(DecisionTreeClassifier(), name)})
    assert sb.tree_distance(tree, sb.update_tree(tree, X, y, margin=math.inf).tree) == 0


def test_a_tree_deeper_than_pythons_stack():
    X, y = np.arange(1200.0)[:, None], np.arange(1200) % 2
    tree = sb.GreedyTreeClassifier().fit(X, y)
    update = sb.update_tree(tree, X, y, margin=0.01)
    assert tree.get_depth() > 1000 and update.tree.score(X, y) == 1
    assert not update.changes and update.tree.get_depth() == tree.get_depth()


def test_bad_input_is_named():
    X, y = [[0], [1]], [0, 1]
    tree = stump(X, y)
    for margin in (-1, math.nan, "wide", None):
        with pytest.raises(ValueError, match="margin must be"):
            sb.update_tree(tree, X, y, margin=margin)
    for bad_X, bad_y, message in [
        ([[0, 0], [1, 1]], y, "expecting 1 features"),
        ([[0], [math.inf]], y, "infinity"),
        (X, [0], "y has 1 values"),
        (X, ["0", "1"], "y held values such as 0"),
        (pd.DataFrame({0: []}), [], "empty"),
    ]:
        with pytest.raises(ValueError, match=message):
            sb.update_tree(tree, bad_X, bad_y)
    with pytest.raises(NotFittedError):
        sb.update_tree(sb.StableTreeClassifier(), X, y)
    with pytest.raises(TypeError, match="decision tree classifier"):
        sb.update_tree(DecisionTreeRegressor().fit(X, y), X, y)


def test_updates_keep_the_rules_and_the_accuracy():
    """A small version of the study in the chapter on keeping a tree."""
    learner, kept, lost = sb.GreedyTreeClassifier(max_depth=3), [], []
    sources = sb.datasets.Twonorm(), sb.datasets.Waveform(), sb.datasets.Ringnorm()
    for source, seed in [(source, seed) for source in sources for seed in range(6)]:
        X, y, X_test, y_test = source.split(880, 2000, seed)
        now, labels = X[80:], y[80:]
        fresh = clone(learner).fit(now, labels)
        starts = [(X[:800], y[:800]), (X[:100], y[:100]), (X[:800] + 2, y[:800])]
        olds = [clone(learner).fit(*start) for start in starts]  # turnover, growth, drift
        updates = [sb.update_tree(old, now, labels) for old in olds]
        kept.append([not updates[0].changes, sb.tree_distance(olds[0], fresh) == 0])
        trees = [update.tree for update in updates] + olds[2:]
        lost.append([fresh.score(X_test, y_test) - tree.score(X_test, y_test) for tree in trees])
    (by_update, by_refit), (*updated, frozen) = np.mean(kept, axis=0), np.mean(lost, axis=0)
    assert by_update >= 0.7 and by_refit < 0.1
    assert max(updated) < 0.015 and frozen > 0.1


def test_a_rate_that_moved_is_reported_and_so_are_the_relabelled_rows():
    X = pd.DataFrame({"old": [0.0] * 100 + [1.0] * 100}, index=np.arange(500, 700))
    tree = sb.GreedyTreeClassifier().fit(X, np.r_[np.arange(100) < 5, np.arange(100) < 90])
    update = sb.update_tree(tree, X, np.r_[np.arange(100) < 34, np.arange(100) < 88])
    assert update.changes.rates == (("L", "old ≤ 0.5", True, 0.05, 0.34, 100),)
    assert "No change" not in repr(update) and "was 5.0%, now 34.0%" in repr(update)
    assert not update.changes and update.relabelled.empty

    flipped = sb.update_tree(tree, X, np.r_[np.arange(100) < 5, np.arange(100) < 10]).relabelled
    assert flipped.index.tolist() == [*range(600, 700)]
    assert flipped["old"].all() and not flipped["new"].any()


@pytest.mark.parametrize("class_weight", ["balanced", {"dead": 30}])
@pytest.mark.parametrize("learner", [sb.GreedyTreeClassifier, DecisionTreeClassifier])
def test_reported_rates_are_among_the_rows_whatever_the_class_weights(learner, class_weight):
    X, y = table(alive=[0] * 990 + [1] * 800, dead=[0] * 10 + [1] * 200)
    tree = learner(class_weight=class_weight).fit(X, y)
    later = table(alive=[0] * 960 + [1] * 970, dead=[0] * 40 + [1] * 30)
    changes = sb.update_tree(tree, *later, margin=math.inf).changes
    rates = [(leaf.old, leaf.new) for leaf in changes.rates]
    np.testing.assert_allclose(rates, [(0.2, 0.03), (0.01, 0.04)])
    assert [leaf.share for leaf in changes.outvoted] == pytest.approx([0.04, 0.97])


def test_a_leaf_with_no_rows_has_no_rate_and_keeps_its_probabilities():
    tree = stump(*table(a=[0, 0, 1], b=[1, 1]))
    update = sb.update_tree(tree, *table(a=[0] * 4))
    assert not update.changes.rates and "b (0 rows)" in sb.export_text(update.tree)
    assert update.tree.predict_proba(pd.DataFrame({"x": [1]})).tolist() == [[1 / 3, 2 / 3]]


@pytest.mark.parametrize("records_types", [False, True])
@pytest.mark.parametrize("casts", [["float64"], ["float32"], ["float32", "float64"]])
def test_a_kept_rule_keeps_each_rows_side_however_its_numbers_are_stored(records_types, casts):
    X = pd.DataFrame({"x": [0.3, 0.4, 0.7, 2.4, 12345.63, 12345.67, 12345.69, 20000]})
    tree = sb.GreedyTreeClassifier(thresholds=[X["x"]]).fit(X, np.arange(8) % 3)
    if not records_types:
        tree.tree_ = replace(tree.tree_, columns=replace(tree.tree_.columns, dtypes=()))
    for dtype in casts:
        X = X.astype(dtype)
    updated = sb.update_tree(tree, X, tree.predict(X), margin=np.inf).tree
    assert updated.predict(X).tolist() == tree.predict(X).tolist()
