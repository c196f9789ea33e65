import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

import naive
import stabbook as sb

X, y = (part[:120] for part in sb.datasets.load_ionosphere())


def test_scikit_learn_s_tree_is_refitted_row_by_row():
    tree = DecisionTreeClassifier(max_depth=2, random_state=3)
    found = sb.average_sensitivity(tree, X[:40], y[:40])
    expected = [
        sb.tree_distance(tree.fit(X[:40], y[:40]), r) for r in naive.refits(tree, X[:40], y[:40])
    ]
    assert found.distances.tolist() == expected and found.value.low == found.value.high > 0


def test_rows_are_really_deleted():
    sizes = []

    class Spy(sb.StableTreeClassifier):
        def fit(self, X, y):
            sizes.append(len(X))
            return super().fit(X, y)

    found = sb.average_sensitivity(Spy(), X, y, remove=0.1, n_trials=30)
    assert sizes == [120] + [108] * 30
    counts = [pattern.n_trials for pattern in found.patterns]
    assert sum(counts) == 30 and counts == sorted(counts, reverse=True)
    assert sum(p.share for p in found.patterns if p.shape == found.original) == found.identical
    assert found.identical.low < found.identical < found.identical.high


def test_normalized_is_over_both_sizes():
    found = sb.average_sensitivity(sb.GreedyTreeClassifier(), [[0], [1], [2]], [0, 0, 1])
    assert found.trials.to_dict("list") == {
        "seed": [0] * 3,
        "distance": [0, 6, 4],
        "normalized": [0, 1, 1],
    }


def test_seeds_give_other_trees():
    one, three = (
        sb.average_sensitivity(sb.StableTreeClassifier(), X, y, n_seeds=k) for k in (1, 3)
    )
    by_seed = three.distances.reshape(3, 120)
    assert np.array_equal(by_seed[0], one.distances) and len(np.unique(by_seed, axis=0)) == 3


@pytest.mark.parametrize("remove", [0, -1, 1.0, 120, "a"])
def test_an_impossible_removal_is_named(remove):
    with pytest.raises(ValueError, match="remove"):
        sb.average_sensitivity(sb.GreedyTreeClassifier(), X, y, remove=remove)


def test_tradeoff_judges_on_held_out_rows():
    rng = np.random.default_rng(0)
    tree = sb.StableTreeClassifier(criterion="gini", max_depth=None)
    noise = rng.normal(size=(200, 4)), rng.integers(2, size=200)
    table = sb.tradeoff(tree, *noise, epsilons=[0.01], n_seeds=5, n_trials=3).to_frame()
    assert table.index.tolist() == [0, 0.01]
    assert (table.train_accuracy > 0.98).all() and (table.test_accuracy < 0.62).all()


def test_best_spends_the_budget_and_no_more():
    tree = make_pipeline(sb.StableTreeClassifier())
    data = sb.datasets.load_vehicle()
    found = sb.tradeoff(tree, *data, epsilons=[0.1, 3], n_seeds=6, remove=0.1, n_trials=6)
    table = found.to_frame()
    assert table.accuracy_loss[3] > 0.1 and table.normalized.is_monotonic_decreasing
    assert found.best(0.9) == 3 and found.best(table.accuracy_loss[3] - 0.01) == 0.1
    with pytest.raises(ValueError, match="one point"):
        found.best(2)
    with pytest.raises(TypeError, match="epsilon"):
        sb.tradeoff(sb.GreedyTreeClassifier(), *data)


def test_the_original_shares_its_subtrees_with_the_refits_so_that_distances_skip_them():
    X, y = sb.datasets.Twonorm(3).sample(200, random_state=0)
    found = sb.average_sensitivity(sb.GreedyTreeClassifier(), X, y)
    own = {node: node for _, node in found.original.walk() if node.rule}
    shared = [node for one in found.patterns for _, node in one.shape.walk() if node in own]
    assert len(shared) > len(own) and all(own[node] is node for node in shared)
