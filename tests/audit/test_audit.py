import subprocess
import sys
import threading
import warnings

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_predict
from sklearn.naive_bayes import BernoulliNB, GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import stabbook as sb
from quick_audits import TREE, YOURS, blobs, quick
from stabbook.audit.features import usable_columns
from stabbook.audit.quiet import each_warning_once
from stabbook.audit.words import percent


@pytest.fixture(scope="module")
def penguins():
    X, y = sb.datasets.load_penguins()
    X.index = [f"bird {i}" for i in range(len(X))]
    return X, y, quick(TREE, X, y, effort=0.3, cv=10)


@pytest.fixture(scope="module")
def twonorm():
    X, y = sb.datasets.Twonorm().sample(300, random_state=0)
    return X, y, quick(sb.GreedyTreeClassifier(), X, y)


def test_audit_is_the_function_in_any_import_order_and_loads_no_drawing_library():
    code = (
        "import stabbook.audit.cli, sys; from stabbook.audit import audit; import stabbook as sb\n"
        "assert sb.audit is audit and callable(audit)\n"
        "assert not {'matplotlib', 'graphviz', 'pygraphviz'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_listed_row_changes_what_the_report_says_when_really_deleted(penguins):
    X, y, found = penguins
    before = clone(TREE).fit(X, y).predict(X)
    assert len(found.rows) >= 3
    for name, row in found.rows.iterrows():
        keep = X.index != name
        after = clone(TREE).fit(X[keep], y[keep]).predict(X)
        assert np.mean(after != before) == pytest.approx(row["global_influence"])
        assert X.index[int(row["position"])] == name


def test_the_stabilities_agree_with_estimate_stability():
    X, y = sb.datasets.Twonorm().sample(200, random_state=0)
    found = quick(TREE, X, y, cv=KFold(5))
    reference = sb.estimate_stability(TREE, X, y, cv=KFold(5))
    for name in ("pointwise", "hypothesis"):
        assert found.figures.at[name, YOURS] == pytest.approx(getattr(reference, name))


def test_a_deep_tree_is_unsteady_and_has_no_list_of_rows(twonorm):
    X, y, found = twonorm
    assert found.verdicts["bagged tree"] == "better" and found.action == "use"
    assert found.steadiness == {"predictions": "unsteady", "rules": "unsteady"}
    assert found.rows is None and "Which rows" not in f"{found}{found.to_html()}"


def test_a_single_leaf_is_called_useless():
    found = quick(DecisionTreeClassifier(ccp_alpha=1), *blobs(50, 30, apart=0.1))
    assert found.answers["stable"].startswith("It gives every row the same answer")
    assert found.steadiness["rules"] is None


def test_the_penguins_are_not_called_overconfident_and_all_of_a_tie_are_named(penguins):
    X, y, found = penguins
    assert found.figures.at["calibration_slope", YOURS] < 0.8  # A few certainties are wrong.
    assert not found.overconfident and "overconfident" not in found.to_html()
    assert found.steadiness == {"predictions": "steady", "rules": "thresholds move"}
    moved = sb.influence(TREE, X, y, X).to_frame()["global_influence"]
    tied = moved.index[moved == moved.max()]
    assert len(tied) > 1 and all(repr(name) in found.answers["rows"] for name in tied)


def test_every_alternative_is_ready_to_fit_and_trees_are_for_a_trees_owner(penguins):
    X, y, found = penguins
    trees = ["bagged tree", "stable tree", "optimal tree"]
    assert list(found.verdicts) == ["regularised model", "linear model", *trees]
    assert all(clone(model).fit(X, y).score(X, y) > 0.8 for model in found.estimators.values())
    other = quick(LogisticRegression(), *blobs(40, 40))
    assert "tree" not in f"{other}{other.to_html()}"


def test_a_large_table_costs_forty_fits_at_most_and_none_is_to_a_sample():
    sizes = []

    class Counted(BernoulliNB):
        def fit(self, X, y):
            sizes.append(len(y))
            return super().fit(X, y)

    X, y = blobs(25_000, 25_000)
    found = sb.audit(Counted(), csr_matrix(X), y)  # No alternative takes a sparse table.
    assert len(sizes) <= 40 and min(sizes) == 45_000
    assert found.sizes["judged"] == 50_000 and found.rows is None


def test_a_booster_stops_early_on_the_folds_if_it_does_on_the_table():
    stopped = []

    class Watched(HistGradientBoostingClassifier):
        def fit(self, X, y, sample_weight=None):
            super().fit(X, y, sample_weight)
            if self.max_depth is None:  # and not the regularised one
                stopped.append(self.do_early_stopping_)
            return self

    quick(Watched(max_iter=1, max_leaf_nodes=2, max_bins=4), *blobs(5_100, 5_100), cv=2)
    assert len(stopped) > 2 and all(stopped)


@pytest.mark.parametrize("cv", [None, KFold(5, shuffle=True, random_state=0)])
def test_noise_that_is_entered_twice_scores_as_noise(cv):
    X, y = blobs(150, 150, apart=0)
    found = quick(sb.GreedyTreeClassifier(), np.r_[X, X], np.r_[y, y], cv=cv)
    assert found.figures.at["accuracy", YOURS] < 0.6 and not found.informed
    assert found.answers["rows"].startswith("300 rows are exact copies")


def test_with_a_threshold_every_decision_is_counted_there():
    X, y = blobs(90, 10, apart=1)
    y = np.where(y, "died", "survived")
    folds = StratifiedKFold(5)
    found = quick(GaussianNB(), X, y, threshold=0.05, cv=folds, effort=1)
    flagged = cross_val_predict(GaussianNB(), X, y, cv=folds, method="predict_proba")[:, 0] > 0.05
    died = y == "died"
    assert found.label == "died"
    assert found.figures.at["accuracy", YOURS] == pytest.approx(np.mean(flagged == died))
    counts = f"flags {flagged.sum()} of 100 rows, and catches {flagged[died].sum()} of the 10"
    assert counts in found.answers["stable"]

    kept = np.arange(100) != found.rows.index[0]
    before = GaussianNB().fit(X, y).predict_proba(X)[:, 0] > 0.05
    after = GaussianNB().fit(X[kept], y[kept]).predict_proba(X)[:, 0] > 0.05
    assert found.rows["global_influence"].iloc[0] == pytest.approx(np.mean(before != after))
    assert found.figures.at["hypothesis", YOURS] > 0
    assert not quick(TREE, X, y, threshold=0.05).trees  # Its leaves are labelled at 50%.


def test_a_planted_row_is_named_and_the_luck_of_a_seed_is_not():
    X, y = blobs(50, 50)
    assert len(quick(CutAtTheMean(noise=0.3), X, y, effort=1).rows) <= 1
    X[7, 0] = 150
    assert quick(CutAtTheMean(noise=0.05), X, y, effort=1).rows.index[0] == 7


def test_intervals_as_labels_are_audited_with_the_learners_that_take_them():
    X, _ = blobs(40, 40)
    found = quick(TREE, X, pd.Series(pd.cut(X[:, 0], 2)))
    assert {"bagged tree", "optimal tree", "stable tree"} <= set(found.verdicts)
    assert "The linear model is left out" in found.to_html()


def test_a_regressor_is_compared_with_bagging_and_a_slip_is_found():
    X, y = sb.datasets.NoisySine().sample(150, random_state=0)
    y[7] += 8
    found = quick(DecisionTreeRegressor(min_samples_leaf=5), X, y, cv=10)
    assert "bagged tree" in found.verdicts and not found.trees
    assert found.suspects.index[0] == 7 and found.suspects["doubtful"].sum() == 1
    assert "R²" in found.to_html()


def test_repeated_subjects_draw_a_notice_and_groups_give_the_honest_accuracy():
    X, y = blobs(30, 30, apart=0.5)
    subject = np.repeat(np.arange(60), 4)
    X = X[subject] + np.random.default_rng(1).normal(0, 0.01, (240, 2))
    X, deep = pd.DataFrame(X, pd.Index(subject, name="patient_id")), sb.GreedyTreeClassifier()
    naive = quick(deep, X, y[subject])
    honest = quick(deep, X, y[subject], groups=[*map(str, subject)])
    assert naive.action == "name groups" != honest.action and "`groups=`" in naive.answers["next"]
    assert naive.figures.at["accuracy", YOURS] > 0.9 > honest.figures.at["accuracy", YOURS].high
    shallow = quick(TREE, X, y[subject], groups=[*map(str, subject)], effort=1)
    assert shallow.answers["rows"].startswith("Removing group '") and shallow.sizes["groups"] == 60
    assert "groups that move" in shallow.to_html()


def test_the_same_input_gives_the_same_findings_for_any_n_jobs():
    X, y = blobs(40, 40, apart=1)
    tree = DecisionTreeClassifier(max_depth=2, max_features=1)
    first = quick(tree, X, y).to_dict()
    with joblib.parallel_config(backend="threading"):
        assert quick(tree, X, y, n_jobs=2).to_dict() == first
    assert quick(tree, X, y, random_state=1).to_dict() != first
    assert tree.random_state is None and not hasattr(tree, "tree_")


class CutAtTheMean(ClassifierMixin, BaseEstimator):
    """Its boundary is the mean, which one far row drags, plus noise that the seed and sum set."""

    def __init__(self, noise=0.0, random_state=0):
        self.noise, self.random_state = noise, random_state

    def fit(self, X, y):
        rng = np.random.default_rng([self.random_state, int(abs(X.sum()) * 1e6)])
        self.classes_, self.cut_ = np.unique(y), X[:, 0].mean() + self.noise * rng.normal()
        return self

    def predict(self, X):
        return (X[:, 0] > self.cut_).astype(int)


@pytest.mark.parametrize("sizes", [(10, 10), (40, 40, 1), (59, 1), (60, 8, 2), (4,) * 30], ids=str)
def test_tiny_tables_rare_classes_and_many_classes(sizes):
    found = quick(TREE, *blobs(*sizes))
    assert found.classes.tolist() == list(sizes)
    assert ("fewer than 5 rows" in " ".join(found.notes)) == (min(sizes) < 5)
    assert (found.steadiness["predictions"] == "too few rows to tell") or sum(sizes) >= 50
    frame = found.to_frame().dropna()
    assert ((frame["low"] <= frame["value"]) & (frame["value"] <= frame["high"])).all()


def test_a_class_of_one_row_is_audited_with_a_model_that_needs_two_classes():
    assert "fewer than 5 rows" in " ".join(quick(LogisticRegression(), *blobs(40, 1)).notes)


def test_very_unequal_groups_are_named_as_the_cause_of_wide_intervals():
    X, y = blobs(100, 100)
    groups = np.where(np.arange(200) % 4, -1, np.arange(200))
    found = quick(LinearRegression(), X, y + X[:, 0], groups=groups)
    assert "unequal" in " ".join(found.notes) and "nan" not in str(found)
    assert quick(LogisticRegression(), X, y, groups=groups).figure("brier").high <= 1


def test_repeated_index_labels_are_told_apart_by_position():
    X, y = blobs(30, 30, apart=1)
    found = quick(TREE, pd.DataFrame(X, index=["same"] * 60), y == 1)
    assert found.rows["position"].tolist() == quick(TREE, X, y == 1).rows.index.tolist()
    assert f"position {found.rows['position'].iloc[0]}" in found.to_html()


def test_a_pipeline_that_ends_in_a_tree_and_drops_a_column():
    X, y = sb.datasets.load_penguins()
    prepare = make_column_transformer(
        (OneHotEncoder(), ["island"]), (SimpleImputer(), ["bill_length_mm", "flipper_length_mm"])
    )
    model = make_pipeline(prepare, DecisionTreeClassifier(max_depth=2))
    found = quick(model, X.assign(answer=y), y)
    assert "answer" not in repr(found.trees["stable tree"].original)


def test_columns_that_a_tree_cannot_take_are_left_out_by_name():
    X = pd.DataFrame({"when": pd.date_range("2020", periods=30), "size": range(30)})
    X = X.assign(text=[f"note {i}" for i in range(30)], mixed=[1, "a"] * 15, far=np.inf)
    columns, notes = usable_columns(GaussianNB(), X)
    assert columns == [1] and "'when', 'text', 'mixed', 'far'" in notes[0]


def test_a_model_of_free_text_is_audited_alone_and_the_report_says_why():
    y = ["good", "bad"] * 20
    X = [f"a {label} film, number {i}" for i, label in enumerate(y)]
    found = quick(make_pipeline(CountVectorizer(), MultinomialNB()), X, y)
    assert found.figures.at["accuracy", YOURS] == 1 and not found.verdicts
    assert "No tree or linear model is compared" in found.to_html()


def test_overlapping_audits_silence_no_other_thread_and_leave_the_filters_alone():
    entered, go = threading.Semaphore(0), [threading.Event(), threading.Event()]

    def hold(event):
        with each_warning_once(shown=False):
            warnings.warn("inside", stacklevel=1)
            entered.release()
            event.wait()

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        before, threads = warnings.filters[:], [threading.Thread(target=hold, args=[e]) for e in go]
        for thread in threads:
            thread.start()
            entered.acquire()
        warnings.warn("meanwhile", stacklevel=1)
        for event, thread in zip(go, threads):  # The first in is the first out.
            event.set()
            thread.join()
        assert warnings.filters == before
    assert [str(warning.message) for warning in caught] == ["meanwhile"]


def test_a_warning_of_the_estimator_is_given_once():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        quick(LogisticRegression(max_iter=1), *blobs(30, 30))
    assert sum("converge" in str(warning.message) for warning in caught) == 1


@pytest.mark.parametrize(
    ("estimator", "sizes", "options", "message"),
    [
        (TREE, (9, 9), {}, "at least 20 rows"),
        (TREE, (30,), {}, "2 to 100 classes"),
        (TREE, (3,) * 101, {}, "2 to 100 classes"),
        (TREE, (2,) * 15, {}, "too few for 15 classes"),
        (TREE, (20, 20), {"effort": 0}, "effort"),
        (TREE, (20, 20), {"max_accuracy_loss": 2}, "max_accuracy_loss"),
        (OneHotEncoder(), (20, 20), {}, "needs a classifier or a regressor"),
        (LinearRegression(), (20,), {}, "same value in every row"),
        (TREE, (20, 20), {"groups": [0, 1] * 20}, "at least 6 groups"),
        (TREE, (20, 20), {"groups": [0, 1]}, "one value for each"),
        (TREE, (20, 20), {"cv": 1}, "2 to 100 folds"),
        (TREE, (20, 20), {"threshold": 5}, "between 0 and 1"),
        (TREE, (20, 20, 20), {"threshold": 0.2}, "need two classes"),
        (TREE, (20, 20), {"label": "ill"}, r"the classes are \[0, 1"),
        (LinearRegression(), (20, 20), {"threshold": 0.2}, "predict_proba"),
        (TREE, (20, 20), {"alternatives": [TREE]}, "dict of estimators"),
        (TREE, (20, 20), {"alternatives": {"linear model": TREE}}, "a name of its own"),
        (TREE, (20, 20), {"alternatives": {"line": LinearRegression()}}, "only one is a regressor"),
    ],
)
def test_bad_input_is_refused_with_its_cause(estimator, sizes, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        quick(estimator, *blobs(*sizes), **options)


def test_a_category_of_one_row_points_to_the_encoder():
    X = pd.DataFrame({"town": ["a", "b"] * 20 + [f"rare {i}" for i in range(10)]})
    with pytest.raises(ValueError, match="handle_unknown"):
        quick(make_pipeline(OneHotEncoder(), LogisticRegression()), X, [0, 1] * 25)


def test_a_share_is_never_rounded_to_none_or_all():
    shares = [0, 1e-7, 0.0002, 0.005, 0.25, 0.9996, 1]
    assert " ".join(map(percent, shares)) == "0% 0.00001% 0.02% 0.5% 25% 99.96% 100%"


def test_awkward_columns_labels_and_settings_leave_no_alternative_out():
    X, y = blobs(40, 40)
    table = pd.DataFrame({"size": pd.array(X[:, 0].round(), "Int64"), "ward": ["a", "b"] * 40})
    table = table.astype({"ward": "category"})
    table.loc[3, "size"] = pd.NA
    cases = [
        (TREE, table, y),
        (DecisionTreeClassifier(min_samples_split=1.0), X, y),
    ]
    for case in cases:
        found = quick(*case)
        assert {"linear model", "optimal tree", "stable tree"} <= set(found.verdicts)
        assert "failed" not in " ".join(found.notes) and "Is it stable?" in found.to_html()
