"""Columns as people bring them: ordered categories, single precision, odd names and indexes."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import naive
import stabbook as sb
from stabbook import plots
from stabbook.trees.short_floats import as_written, restored

TREES = [sb.GreedyTreeClassifier, sb.StableTreeClassifier, sb.OptimalTreeClassifier]
LEVELS = ["none", "school", "college", "master", "doctor", "professor"]  # not in sorted order


def schooling(seed=0, n=120):
    rng = np.random.default_rng(seed)
    codes = rng.integers(-1, 5, n)  # -1 is missing, and nobody is a professor
    X = pd.DataFrame({"age": rng.integers(20, 60, n) * 1.0})
    X["degree"] = pd.Categorical.from_codes(codes, LEVELS, ordered=True)
    return X, np.where(codes + rng.normal(0, 0.7, n) + X["age"] / 40 > 2.6, "high", "low")


@pytest.mark.parametrize("kind", TREES)
def test_one_rule_cuts_an_ordered_column_unless_the_order_is_turned_off(kind):
    X = pd.DataFrame({"grade": pd.Categorical(list("ABCDEFGHIJ") * 50, ordered=True)})
    y = X["grade"] >= "F"
    tree = kind(max_depth=1).set_params(**{"epsilon": 0} if kind is TREES[1] else {})
    assert (
        sb.export_text(tree.fit(X, y)).startswith("├─ grade ≤ E → False") and tree.score(X, y) == 1
    )
    assert "grade ≤ E" in plots.draw_tree(tree).alt
    assert sb.BaggedClassifier(tree, 3).fit(X, y).score(X, y) == 1
    assert "grade ≤" not in sb.export_text(tree.set_params(ordered=False).fit(X, y))


@pytest.mark.parametrize("kind", TREES)
@pytest.mark.parametrize("seed", range(3))
def test_levels_act_as_their_ranks_do_in_fits_and_in_the_shortcuts(kind, seed):
    X, y = schooling(seed, 60)
    ranks = X.assign(degree=X["degree"].cat.codes.replace(-1, np.nan))
    cuts = {"age": [30, 40, 50]}
    tree = kind(max_depth=2, thresholds=cuts, ordered=True)
    twin = kind(max_depth=2, thresholds=cuts | {"degree": range(5)})
    assert tree.fit(X, y).tree_.nodes.tolist() == twin.fit(ranks, y).tree_.nodes.tolist()
    for learner in (kind(max_depth=2, ordered=True), sb.BaggedClassifier(kind(ordered=True), 3)):
        fast, slow = (
            sb.influence(learner, X, y, X, rows=range(9), method=m) for m in ("auto", "refit")
        )
        assert fast.to_frame().equals(slow.to_frame())


@pytest.mark.parametrize("kind", TREES)
def test_an_ordered_tree_is_saved_loaded_and_updated(kind, tmp_path):
    X, y = schooling()
    tree = kind(max_depth=2, ordered=True).fit(X, y)
    sb.save_tree(tree, path := tmp_path / "tree.json")
    assert '"up_to": "' in path.read_text()
    again = sb.load_tree(path)
    assert sb.export_text(again) == sb.export_text(tree) and again.get_params()["ordered"]
    assert (again.predict(X.astype({"degree": object})) == tree.predict(X)).all()

    wider = X["degree"].cat.set_categories(["infant", *LEVELS], ordered=True)
    wider[0] = "infant"
    update = sb.update_tree(again, X.assign(degree=wider), y, margin=np.inf)
    assert not sb.tree_distance(update.tree, tree, match="feature") and update.relabelled.empty
    assert (update.tree.predict(X) == tree.predict(X)).all()
    with pytest.raises(ValueError, match="'infant', which is not one of the levels"):
        tree.predict(X.assign(degree=wider))
    path.write_text(path.read_text().replace('"up_to": "', '"up_to": "x'))
    with pytest.raises(ValueError, match="level that its column lacks"):
        sb.load_tree(path)


def test_the_audit_s_trees_keep_the_order_and_so_does_a_polars_enum():
    X, y = schooling()
    found = sb.audit(sb.GreedyTreeClassifier(max_depth=1, ordered=True), X, y, effort=0.05)
    assert found.estimators["optimal tree"].ordered and found.estimators["stable tree"].ordered
    assert found.estimators["bagged tree"].estimator.ordered
    frame = pl.DataFrame({"degree": LEVELS * 2}, schema={"degree": pl.Enum(LEVELS)})
    tree = sb.GreedyTreeClassifier(ordered=True).fit(frame, [0, 0, 0, 1, 1, 1] * 2)
    assert "degree ≤ college" in sb.export_text(tree)


def test_a_short_float_is_widened_to_what_it_prints_as():
    rng = np.random.default_rng(0)
    values = rng.normal(size=3000) * 10.0 ** rng.integers(-9, 12, 3000)
    values = np.r_[values, values.round(2), 0, np.nan].astype(np.float32)
    assert np.array_equal(as_written(values), values.astype(str).astype(float), equal_nan=True)
    extreme = np.array([1e-45, 3.4028235e38, 1e-30], np.float32)
    assert (as_written(extreme).astype(np.float32) == extreme).all()


@pytest.mark.kernel
@pytest.mark.parametrize("seed", range(3))
def test_only_the_single_of_a_short_decimal_is_restored(seed):
    rng = np.random.default_rng(seed)
    exact = rng.normal(size=1000) * 10.0 ** rng.integers(-12, 12, 1000)
    short = [float(f"{value:.{rng.integers(1, 8)}g}") for value in exact]
    values = np.r_[exact, short, np.arange(500) / 128, 0, np.nan, np.inf, 1e300, 1e-40]
    values = np.r_[values, np.float32(values[:-2])].reshape(-1, 2)
    expected = np.vectorize(naive.restored)(values)
    assert (expected != values).sum() > 300
    for layout in (values.copy(), np.asfortranarray(values), values.repeat(2, axis=1)[:, ::2]):
        np.testing.assert_array_equal(restored(layout), expected)
        np.testing.assert_array_equal(layout, values)


def test_a_table_with_nothing_to_restore_is_not_copied():
    values = np.array([0.4, 2.5, np.nan, np.float32(np.pi)])
    assert restored(values) is values


@pytest.mark.parametrize("value", [1_700_009_984, 30_000_001_024, 1234567.25, 100 + 1 / 128])
def test_a_time_or_a_sum_of_money_that_happens_to_be_a_single_keeps_its_place(value):
    X = np.array([[value - 0.001], [value], [value + 0.001]])
    assert sb.GreedyTreeClassifier().fit(X, [0, 1, 2]).predict(X).tolist() == [0, 1, 2]


@pytest.mark.parametrize("kind", TREES)
@pytest.mark.parametrize("widened_to", [float, object])
def test_widened_singles_give_the_tree_and_the_predictions_of_double(kind, widened_to):
    X = pd.DataFrame({"dose": np.tile(np.arange(11) / 10, 20)})
    widened = X.astype("float32").astype(float).astype(widened_to)
    y = X["dose"] > 0.4
    thresholds = "round" if kind is sb.OptimalTreeClassifier else "lattice"
    double = kind(thresholds=thresholds).fit(X, y)
    again = kind(thresholds=thresholds).fit(widened, y)
    assert "dose ≤ 0.4" in sb.export_text(double)
    assert sb.export_text(again) == sb.export_text(double)
    for tree in (double, again):
        assert (tree.predict(widened) == y).all()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_threshold_in_single_precision_is_read_as_the_values_are(dtype):
    X = np.array([[0.7], [0.8]], dtype)
    tree = sb.GreedyTreeClassifier(thresholds=[np.float32([0.7])]).fit(X, [0, 1])
    assert tree.predict(X).tolist() == [0, 1]


@pytest.mark.parametrize("kind", TREES)
@pytest.mark.parametrize("dtype", ["float32", "Float32", "float16", np.float32])
def test_single_precision_gives_the_tree_and_the_predictions_of_double(kind, dtype):
    X = pd.DataFrame({"dose": np.tile(np.arange(11) / 10, 20)})
    X = X.to_numpy() if dtype is np.float32 else X
    y = np.ravel(X) > 0.4
    thresholds = "round" if kind is sb.OptimalTreeClassifier else "lattice"
    double = kind(thresholds=thresholds).fit(X, y)
    single = kind(thresholds=thresholds).fit(X.astype(dtype), y)
    assert sb.export_text(single) == sb.export_text(double)
    assert (double.predict(X.astype(dtype)) == double.predict(X)).all()


@pytest.mark.parametrize("kind", [*TREES, sb.BaggedClassifier, sb.BaggedRegressor])
@pytest.mark.parametrize("names", [[2021, 2022, 2023], [0, 1, 2], [2, 0, 1], [1.5, 0.5, 7]])
def test_columns_in_another_order_are_refused_whatever_their_names(kind, names):
    X = pd.DataFrame(np.random.default_rng(0).integers(2, size=(60, 3)), columns=names)
    learner = kind()
    assert learner.fit(X, X[names[0]]).score(X, X[names[0]]) > 0.99
    with pytest.raises(ValueError, match="same order"):
        learner.predict(X.iloc[:, [1, 2, 0]])


def test_numbers_as_names_are_drawn_saved_and_matched_by_an_update(tmp_path):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3)), columns=[2021, 2022, 2023])
    y = X[2021] > 0
    tree = sb.GreedyTreeClassifier(thresholds={2021: [0]}).fit(X, y)
    assert "If 2021 ≤ 0 then" in plots.draw_tree(tree).alt
    sb.save_tree(tree, tmp_path / "tree.json")
    loaded = sb.load_tree(tmp_path / "tree.json")
    update = sb.update_tree(loaded, X.iloc[:, ::-1], y, margin=0)
    assert not update.changes and update.tree.score(X, y) == loaded.score(X, y) == 1
    with pytest.raises(ValueError, match="same order"):
        loaded.predict(X.iloc[:, ::-1])
    with pytest.raises(ValueError, match="2024"):
        loaded.predict(X.rename(columns={2021: 2024}))
    with pytest.raises(ValueError, match="same name"):
        sb.GreedyTreeClassifier().fit(X.set_axis([1, "1", 2], axis=1), y)


def test_an_index_in_another_order_is_refused():
    X, y = sb.datasets.make_seedlings(30, random_state=0)
    tree = sb.GreedyTreeClassifier(max_depth=1).fit(X, y)
    numbers = pd.Series(np.arange(30.0) % 10)[::-1]
    calls = [
        lambda: tree.fit(X, y[::-1]),
        lambda: tree.fit(X, y, numbers),
        lambda: tree.score(X, y[::-1]),
        lambda: sb.update_tree(tree, X, y[::-1]),
        lambda: sb.BaggedRegressor(n_estimators=2).fit(X, numbers),
        lambda: sb.influence(tree, X, y[::-1]),
        lambda: sb.influence(tree, X, y, X, y[::-1]),
        lambda: sb.average_sensitivity(tree, X, y, groups=numbers),
    ]
    for call in calls:
        with pytest.raises(ValueError, match="index of X in another order"):
            call()
