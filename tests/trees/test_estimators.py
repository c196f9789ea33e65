"""The trees as scikit-learn estimators: conventions, tables, and bad input."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import stabbook as sb

Greedy, Stable = sb.GreedyTreeClassifier, sb.StableTreeClassifier
X = pd.DataFrame({"size": [1.0, 2.0, 3.0, 4.0], "colour": ["red", "blue", "red", "green"]})
y = ["no", "yes", "no", "yes"]


@pytest.mark.filterwarnings("ignore::stabbook.SingleLeafWarning")
@parametrize_with_checks([Greedy(), Stable(), sb.OptimalTreeClassifier()])
def test_scikit_learn_s_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_categories_are_matched_by_value(dtype):
    tree = Greedy().fit(X.astype({"colour": dtype}), y)
    new = pd.DataFrame({"size": [1.0] * 4, "colour": ["green", "red", "unseen", None]})
    assert tree.predict(new).tolist() == ["yes", "no", "yes", "yes"]


def test_nullable_and_boolean_columns_are_numbers():
    table = pd.DataFrame({"a": pd.array([1, None, 3, None]), "b": [True, True, False, False]})
    tree = Greedy().fit(table, y)
    assert tree.tree_.threshold[0] == np.inf and tree.predict(table).tolist() == y


def test_a_column_with_no_values_may_have_some_later():
    tree = Greedy().fit(X.assign(colour=None), y)
    assert tree.predict(X).tolist() == y


@pytest.mark.parametrize("labels", [[True, False] * 2, [-5, 9] * 2, pd.Categorical(y), pd.array(y)])
def test_labels_keep_their_type(labels):
    assert Greedy().fit(X, labels).predict(X).tolist() == list(labels)


@pytest.mark.parametrize("thresholds", ["lattice", 20, "midpoints"])
def test_fitted_thresholds_give_the_same_tree(thresholds):
    X, y = sb.datasets.load_penguins()
    tree = Stable(thresholds=thresholds).fit(X, y)
    again = Stable(thresholds=tree.thresholds_).fit(X, y)
    assert sb.tree_distance(tree, pickle.loads(pickle.dumps(again))) == 0


def test_lattices_nest_and_print_short():
    values = np.random.default_rng(0).random((3000, 1))
    fine, coarse = (
        Greedy(thresholds="lattice").fit(values * s, values[:, 0] > 0.5) for s in (1, 2)
    )
    assert fine.thresholds_[0].tolist() == [round(0.05 * k, 2) for k in range(1, 20)]
    assert coarse.thresholds_[0].tolist() == [round(0.1 * k, 1) for k in range(1, 20)]


def test_a_single_leaf_warns_and_class_weight_mends_it():
    rng = np.random.default_rng(0)
    rare = rng.random(1000) < 0.1
    values = rng.uniform(size=(1000, 1)) + 0.3 * rare[:, None] * (rng.random((1000, 1)) < 0.8)
    values = values.clip(max=1).round(1)
    values[:200][~rare[:200]] = 1.0
    with pytest.warns(sb.SingleLeafWarning, match="class_weight"):
        Stable().fit(values, rare)
    assert Stable(class_weight="balanced").fit(values, rare).get_n_leaves() > 1


@pytest.mark.parametrize(
    ("tree", "data", "message"),
    [
        (Greedy(), (X[:0], []), "empty"),
        (Greedy(), (np.empty((0, 2)), []), "0 sample"),
        (
            Greedy(),
            (X.assign(size=[1, np.inf, 3, 4]), y),
            "infinity in column 'size', at position 1",
        ),
        (Greedy(), (X, y[:3]), "4 rows, but y has 3"),
        (Greedy(), (X, ["a", None, "b", "a"]), "position 1 is missing"),
        (Greedy(), (X, ["a", "b", np.nan, "a"]), "position 2 is missing"),
        (Greedy(), (X, ["a", 1, "b", "a"]), "mixes text"),
        (Greedy(), (X, [0.5, 1.5, 2.5, 0.1]), "continuous"),
        (Greedy(), (X.to_numpy(), y), "categories in a DataFrame"),
        (Greedy(), (X.assign(size=[1, "?", 3, 4]), y), "'size' holds mixed"),
        (Greedy(), (X.assign(size=pd.date_range("2020", periods=4)), y), "'size' holds datetime"),
        (Greedy(), (X.set_axis(["a", "a"], axis=1), y), "two columns named 'a'"),
        (Greedy(), (X, y, [1, -1, 1, 1]), "not negative"),
        (Greedy(), (X, y, [1, 1]), "sample_weight has shape"),
        (Stable(epsilon=-0.1), (X, y), "epsilon must be finite and not negative"),
        (Stable(epsilon=np.nan), (X, y), "epsilon"),
        (Stable(random_state="a"), (X, y), "random_state"),
        (Greedy(criterion="mse"), (X, y), "criterion"),
        (Greedy(max_depth=0), (X, y), "max_depth"),
        (Greedy(min_samples_leaf=0.1), (X, y), "min_samples_leaf"),
        (Greedy(thresholds="grid"), (X, y), "thresholds must be"),
        (Greedy(thresholds=[[1.0]]), (X, y), "1 entries, but X has 2"),
        (Greedy(thresholds=[[np.nan], []]), (X, y), "finite"),
        (Greedy(thresholds={"sise": [1]}), (X, y), "'sise'"),
        (Greedy(thresholds={"colour": [1]}), (X, y), "categorical"),
        (Greedy(class_weight={"Yes": 2}), (X, y), "names 'Yes'"),
        (Greedy(class_weight={"yes": -2}), (X, y), "class_weight for 'yes'"),
    ],
)
def test_bad_input_to_fit_names_its_cause(tree, data, message):
    with pytest.raises(ValueError, match=message):
        tree.fit(*data)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (X[["colour", "size"]], "same order"),
        (X[["size"]], "colour"),
        (X.assign(size=["1", "2", "3", "4"]), "'size' held numbers"),
        (X.assign(colour=[0, 1, 0, 2]), "'colour' held text"),
        (X.assign(size=-np.inf), "infinity"),
    ],
)
def test_bad_input_to_predict_names_its_cause(table, message):
    with pytest.raises(ValueError, match=message):
        Greedy().fit(X, y).predict(table)


def test_a_failed_fit_leaves_the_old_tree():
    tree = Greedy().fit(X, y)
    with pytest.raises(ValueError, match="infinity"):
        tree.fit([[np.inf]], [0])
    assert tree.predict(X).tolist() == y


@pytest.mark.filterwarnings("ignore::stabbook.SingleLeafWarning")
@pytest.mark.parametrize("n_rows", [1, 2, 3])
def test_the_smallest_tables_have_a_rule_for_each_gap_and_no_more(n_rows):
    table = np.arange(n_rows)[:, None]
    labels = np.arange(n_rows) % 2
    rules = Stable(thresholds="midpoints").rule_probabilities(table, labels)
    assert rules["threshold"].tolist() == [0.5, 1.5][: n_rows - 1]
    assert sb.OptimalTreeClassifier(penalty=0).fit(table, labels).score(table, labels) == 1
