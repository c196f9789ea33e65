"""`export_sql` against `predict`, in SQLite and DuckDB. tests/databases adds the other engines."""

import json
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.tree import DecisionTreeClassifier

import naive
import stabbook as sb

pytestmark = pytest.mark.filterwarnings("ignore::stabbook.SingleLeafWarning")
Greedy = sb.GreedyTreeClassifier

DOUBLE = {"postgres": "DOUBLE PRECISION", None: "DOUBLE"}
SINGLE = {"postgres": "REAL", None: "FLOAT"}  # SQLite has only doubles.
TEXT = {"spark": "STRING", None: "TEXT"}
TYPE_OF_KIND = {"f": DOUBLE, "i": "BIGINT", "b": "BOOLEAN"}
LENIENT_TEXT = {
    "sqlite": "TEXT COLLATE NOCASE",
    "duckdb": "TEXT COLLATE NOCASE.NOACCENT",
    "postgres": "TEXT COLLATE lenient",
    "mysql": "TEXT CHARACTER SET latin1",
    "spark": "STRING COLLATE UNICODE_CI_AI",
}
ENUM = {"sqlite": "TEXT", "postgres": "grade", "spark": "STRING", None: "ENUM('hi', 'lo', 'mid')"}


@dataclass
class Database:
    """An open database with a schema s. Rows go in through the driver, without sqlglot."""

    dialect: str
    cursor: object
    marker: str = "?"

    def store(self, X, **types):
        """Make X the table s.t. A column's type is its SQL name, or a name for each dialect."""
        quote = "`" if self.dialect in ("mysql", "spark") else '"'
        declared = ["position_in_frame BIGINT"]
        columns = [range(len(X))]
        for name, column in X.items():
            kind = types.get(name) or TYPE_OF_KIND.get(column.dtype.kind, TEXT)
            if isinstance(kind, dict):
                kind = kind.get(self.dialect) or kind[None]
            declared.append(f"{quote}{str(name).replace(quote, 2 * quote)}{quote} {kind}")
            columns.append([self.storable(value, column.dtype) for value in column.tolist()])
        self.cursor.execute("DROP TABLE IF EXISTS s.t")
        self.cursor.execute(f"CREATE TABLE s.t ({', '.join(declared)})")
        markers = ", ".join([self.marker] * len(columns))
        self.cursor.executemany(f"INSERT INTO s.t VALUES ({markers})", list(zip(*columns)))

    def storable(self, value, dtype):
        """NaN in a column of floats stays NaN where the database has it. Other gaps are NULL."""
        if isinstance(value, Decimal) and self.dialect == "sqlite":
            return float(value)
        if isinstance(value, float) and dtype.kind == "f" and self.dialect != "mysql":
            return value
        return None if pd.isna(value) else value

    def run(self, tree, **options):
        expression = sb.export_sql(tree, dialect=self.dialect, **options)
        self.cursor.execute(f"SELECT {expression} AS answer FROM s.t ORDER BY position_in_frame")
        return [answer for (answer,) in self.cursor.fetchall()]

    def check(self, trees, X, **types):
        self.store(X, **types)
        for tree in trees:
            assert self.run(tree) == tree.predict(X).tolist()


@pytest.fixture(params=["sqlite", "duckdb"])
def database(request):
    if request.param == "sqlite":
        connection = sqlite3.connect(":memory:")
        connection.execute("ATTACH ':memory:' AS s")
    else:
        connection = pytest.importorskip("duckdb").connect()
        connection.execute("CREATE SCHEMA s")
    with closing(connection):
        yield Database(request.param, connection.cursor())


def every_value(X, learner=Greedy, **settings):
    """Fit a tree whose label changes from each row to the next."""
    return learner(**settings).fit(X, np.arange(len(X)) % 3)


def cut_at(cuts):
    """Fit a tree that asks about every one of these thresholds of x, and about no other."""
    cuts = np.unique(cuts)
    return every_value(pd.DataFrame({"x": [*cuts, 1e308]}), thresholds=[cuts])


def without_types(tree, folder):
    """Pass a tree through a file of version 3, which does not record the columns' types."""
    path = folder / "old.json"
    sb.save_tree(tree, path)
    document = json.loads(path.read_text()) | {"version": 3}
    del document["class_weights"]
    for column in document["columns"]:
        del column["dtype"]
    path.write_text(json.dumps(document))
    return sb.load_tree(path)


def with_neighbours(values):
    return np.r_[values, np.nextafter(values, np.inf), np.nextafter(values, -np.inf)]


def probes(tree, X, rng):
    """Mix the rows' values with gaps, unseen categories, thresholds and their neighbours."""
    columns = {}
    for j, (name, column) in enumerate(X.items()):
        if column.dtype.kind in "fiu":
            cuts = tree.tree_.threshold[tree.tree_.feature == j]
            near = with_neighbours(cuts[np.isfinite(cuts)])
            columns[name] = rng.choice([*column[:5], *near, np.nan], 100)
        else:
            columns[name] = rng.choice([*column.dropna().unique(), "unseen", None], 100)
    return pd.DataFrame(columns)


class TestInADatabase:
    """The cases that every engine runs."""

    @pytest.mark.parametrize("seed", range(12))
    def test_any_tree(self, database, seed):
        estimator, X, y, weights = naive.awkward_case(seed, most_rows=120)
        X = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X).add_prefix("x")
        tree = estimator.fit(X, y, weights)
        database.check([tree], probes(tree, X, np.random.default_rng(seed)))

    def test_doubles_beside_a_threshold(self, database):
        rng = np.random.default_rng(0)
        cuts = [*np.arange(-10, 11) / 10, *rng.normal(size=30), 1e-300, 1e-7, 3e10, 1e22, 1e300]
        cuts += [123456791.5, 123456792, 100 + 1 / 128, 100 + 3 / 128]
        database.check([cut_at(cuts)], pd.DataFrame({"x": with_neighbours(cuts)}))

    @pytest.mark.parametrize("stored_as", [SINGLE, DOUBLE], ids=["4 bytes", "8 bytes"])
    def test_singles_beside_a_threshold(self, database, stored_as, tmp_path):
        rng = np.random.default_rng(0)
        tenths = np.arange(10) / 10
        cuts = np.r_[with_neighbours(tenths), -tenths, 100 * rng.normal(size=30), 123456.7]
        cuts = np.unique(np.r_[cuts, 123456791, 3e10, 1.1e20])
        X = pd.DataFrame({"x": np.unique(with_neighbours(np.float32(cuts)))})
        trees = [every_value(X, thresholds=[cuts]), every_value(X, DecisionTreeClassifier)]
        trees += [cut_at(cuts), cut_at(tenths)]
        trees.append(every_value(pd.DataFrame({"x": np.float16(tenths)}), thresholds=[tenths]))
        database.check(trees, X, x=stored_as)
        for tree in trees:
            assert tree.predict(X).tolist() == tree.predict(X.astype(float)).tolist()
        if database.dialect != "sqlite":
            older = [without_types(cut_at(each), tmp_path) for each in (cuts, tenths)]
            database.check(older, X if stored_as is SINGLE else X.astype(float), x=stored_as)

    @pytest.mark.parametrize("stored_as", [SINGLE, DOUBLE], ids=["4 bytes", "8 bytes"])
    def test_a_single_that_equals_a_round_threshold_answers_yes(self, database, stored_as):
        X = pd.DataFrame({"x": np.arange(-20, 21) / 10})
        tree = every_value(X, thresholds=[X["x"]])
        database.store(X.astype("float32"), x=stored_as)
        assert database.run(tree) == [k % 3 for k in range(len(X))]

    @pytest.mark.parametrize("stored_as", [SINGLE, DOUBLE], ids=["4 bytes", "8 bytes"])
    @pytest.mark.parametrize("cuts", [[0.4, 0.7], [2.4, 2.7]], ids=["shares", "others"])
    def test_an_older_tree_goes_by_the_stored_type(self, database, stored_as, cuts, tmp_path):
        tree = without_types(cut_at(cuts), tmp_path)
        X = pd.DataFrame({"x": np.float32([0, *cuts, 9])})
        assert tree.predict(X).tolist() == [0, 0, 1, 2]
        assert tree.predict(X.astype(float)).tolist() != [0, 0, 1, 2]
        database.store(X, x=stored_as)
        if database.dialect == "sqlite":
            doubtful = np.isin(X["x"], np.float32([0.4, 2.4, 2.7]))
            assert database.run(tree) == np.where(doubtful, None, [0, 0, 1, 2]).tolist()
            assert "single precision" in sb.export_sql(tree, dialect="sqlite")
        else:
            as_stored = X if stored_as is SINGLE else X.astype(float)
            assert database.run(tree) == tree.predict(as_stored).tolist()
        updated = sb.update_tree(tree, X, [0, 0, 1, 2], margin=np.inf).tree
        assert database.run(updated) == [0, 0, 1, 2]

    @pytest.mark.parametrize("fitted_on", ["float16", "float32", "float64"])
    @pytest.mark.parametrize("as_array", [False, True])
    def test_short_floats_that_are_stored_as_doubles(self, database, fitted_on, as_array, tmp_path):
        tenths = np.arange(10) / 10
        short = tenths.astype("float16" if fitted_on == "float16" else "float32")
        X = pd.DataFrame({"x0": short.astype(fitted_on)})
        table = X.to_numpy() if as_array else X
        tree = every_value(table, thresholds=[tenths])
        sb.save_tree(tree, tmp_path / "tree.json")
        updated = sb.update_tree(tree, table.astype(float), np.arange(10) % 3).tree
        database.store(X)
        for one in (tree, sb.load_tree(tmp_path / "tree.json"), updated):
            assert database.run(one) == one.predict(table).tolist()
            assert database.run(one) == one.predict(table.astype(float)).tolist()

    def test_doubles_that_scikit_learn_rounds(self, database):
        X, y = sb.datasets.load_breast_cancer_original()
        tree = DecisionTreeClassifier(random_state=0).fit(X / 7, y)
        database.check([tree], probes(tree, X / 7, np.random.default_rng(0)))

    @pytest.mark.parametrize("stored_as", ["BIGINT", "DECIMAL(38, 0)"])
    def test_integers(self, database, stored_as):
        cuts = [-1.5, 0, 0.5, 2, 2.5, 2**24 + 1, 123456791, 1_700_000_110.5, 3e10, 2**53, 1.7e18]
        centres = [int(value) for value in (*cuts, *np.float32(cuts))]
        X = pd.DataFrame({"x": np.add.outer(centres, [-129, -1, 0, 1, 2, 128, 129]).ravel()})
        database.check([cut_at(cuts), cut_at([0.5])], X, x=stored_as)

    @pytest.mark.parametrize("stored_as", ["DECIMAL(9, 2)", "DECIMAL(38, 20)"])
    def test_decimals(self, database, stored_as):
        X = pd.DataFrame({"x": [Decimal(k) / 100 for k in range(-40, 240, 7)]})
        cuts = with_neighbours(X["x"].to_numpy(float))
        database.check([cut_at(cuts), every_value(X)], X, x=stored_as)

    def test_categories_of_64_bits(self, database):
        codes = [-(2**63) + 1, 0, 2**53, 2**53 + 1, 2**63 - 3, 2**63 - 2]
        X = pd.DataFrame({"x": pd.Categorical(codes)})
        ordered = every_value(X.astype(pd.CategoricalDtype(codes, True)), ordered=True)
        database.check([every_value(X), ordered], X, x="BIGINT")
        database.check([every_value(X)], pd.DataFrame({"x": [2**53 + 2, 2**63 - 1, *codes]}))

    @pytest.mark.parametrize("stored_as", [TEXT, LENIENT_TEXT], ids=["default", "lenient"])
    def test_text_that_nearly_agrees(self, database, stored_as):
        texts = ["Peña", "Pena", "pena", "Pena ", "PEÑA", "", " ", "NaN", "1", "01", "true"]
        X = pd.DataFrame({"x": texts})
        ordered = every_value(X.astype(pd.CategoricalDtype(texts, True)), ordered=True)
        database.check([every_value(X), ordered], X, x=stored_as)
        unseen = pd.DataFrame({"x": [*texts, "peña", "Peña  ", "other", None]})
        database.check([every_value(X)], unseen, x=stored_as)

    @pytest.mark.parametrize("stored_as", [TEXT, ENUM, "CHAR(3)"], ids=["text", "enum", "char"])
    def test_ordered_categories(self, database, stored_as):
        X = pd.DataFrame({"x": pd.Categorical.from_codes([0, 1, 2, -1], ["lo", "mid", "hi"], True)})
        labellings = [0, 0, 1, 0], [0, 0, 1, 1], [0, 0, 0, 1], [0, 1, 2, 3]
        trees = [Greedy(ordered=True).fit(X, y) for y in labellings]
        database.check(trees, X, x=stored_as)

    @pytest.mark.parametrize(("levels", "unknown"), [(["lo", "hi"], "LO"), ([2.5, 1.5], 2.0)])
    def test_an_unknown_level_gives_null(self, database, levels, unknown):
        X = pd.DataFrame({"x": pd.Categorical([*levels, None], levels, ordered=True)})
        tree = every_value(X, ordered=True)
        database.store(pd.DataFrame({"x": [*levels, np.nan, unknown]}))
        assert database.run(tree) == [0, 1, 2, None]

    def test_booleans(self, database):
        X = pd.DataFrame({"x": pd.array([False, True, None], "boolean")})
        trees = [every_value(X, thresholds=grid) for grid in ("midpoints", "lattice", 4, 7)]
        trees.append(every_value(X.astype(float), DecisionTreeClassifier))
        trees.append(every_value(X.astype(object)))
        trees.append(every_value(X.astype("category")))
        trees.append(every_value(X.astype(pd.CategoricalDtype([True, False], True)), ordered=True))
        database.check(trees, X)

    @pytest.mark.parametrize("values", [[0.25, 0.75], [10.0, 20.0]])
    def test_null_and_nan(self, database, values):
        X = pd.DataFrame({"x": [*values, np.nan]})
        labellings = [0, 1, 0], [0, 1, 1], [0, 0, 1]
        trees = [Greedy().fit(T, y) for T in (X, X.astype("category")) for y in labellings]
        database.check(trees, X)
        database.check(trees, X.astype("Float64"))

    def test_odd_names_and_text(self, database):
        odd = [
            "a \"b\" `c` [d] 'e' \\",
            "a.b",
            "select",
            "two\nlines",
            "Łomża 名",
            "%s ? :x",
            "true",
        ]
        texts = [*odd, "'); DROP TABLE t; --", "\\'", "😀", "\r\t\\n", "$$", "{x}"]
        X = pd.DataFrame(np.eye(len(odd)) * 5, columns=odd)
        database.check([every_value(X), Greedy().fit(X, X["a.b"] > 0)], X)
        X = pd.DataFrame({"x": texts})
        database.check([Greedy().fit(X, texts[::-1])], X)

    def test_text_that_spark_would_replace(self, database):
        X = pd.DataFrame({"x": ["${x}", "${y}", ""]})
        tree = Greedy().fit(X, X["x"])
        if database.dialect == "spark":
            with pytest.raises(ValueError, match="variable"):
                database.run(tree)
        else:
            database.check([tree], X)

    def test_every_kind_of_label_and_a_single_leaf(self, database):
        X = pd.DataFrame({"x": [1, 2]})
        labellings = [True, False], [-3, 2**62 + 1], [1.0, 2.0], np.float32([1, 2]), ["a", "a"]
        database.check([Greedy().fit(X, y) for y in labellings], X)

    def test_a_table_and_its_schema(self, database):
        X = pd.DataFrame({"x": [1, 2]})
        database.store(X)
        for table in ("t", "s.t"):
            assert database.run(every_value(X), table=table) == [0, 1]

    @pytest.mark.parametrize("table", [None, "t"])
    @pytest.mark.parametrize("values", [[1, 2], ["a", "b"]])
    def test_a_missing_column_is_an_error(self, database, values, table):
        database.store(pd.DataFrame({"b_score": values}))
        with pytest.raises(Exception, match="(?is)column.*b score"):
            database.run(every_value(pd.DataFrame({"b score": values})), table=table)

    def test_text_in_place_of_a_number_gets_no_label(self, database):
        database.store(pd.DataFrame({"x": ["unknown", ""]}))
        tree = cut_at([2.5])
        if database.dialect in ("sqlite", "mysql"):
            assert database.run(tree) == [None, None]
        else:
            with pytest.raises(Exception, match="(?i)cast|operator does not exist"):
                database.run(tree)

    def test_a_label_gives_its_probability(self, database):
        X, y = sb.datasets.load_penguins()
        database.store(X)
        ours = Greedy(max_depth=3), sb.StableTreeClassifier()
        fits = [(tree, X) for tree in (*ours, sb.OptimalTreeClassifier())]
        fits.append((DecisionTreeClassifier(max_depth=3), X.select_dtypes("number")))
        for tree, columns in fits:
            expected = tree.fit(columns, y).predict_proba(columns)[:, 1]
            found = database.run(tree, label=tree.classes_[1])
            assert [float(share) for share in found] == expected.tolist()

    def test_a_loaded_tree(self, database, tmp_path):
        X, y = sb.datasets.load_penguins()
        paths = sorted((Path(__file__).parent / "data").glob("penguins-version-[12].json"))
        assert len(paths) == 2
        sb.save_tree(Greedy().fit(X, y), tmp_path / "tree.json")
        database.check(map(sb.load_tree, [*paths, tmp_path / "tree.json"]), X)

    def test_a_loaded_tree_that_asks_only_if_text_is_missing(self, database, tmp_path):
        X = pd.DataFrame({"x": ["a", "b", "c", None]})
        sb.save_tree(Greedy().fit(X, X["x"].isna()), tmp_path / "tree.json")
        database.check([sb.load_tree(tmp_path / "tree.json")], X)


@pytest.mark.parametrize("learner", [Greedy, DecisionTreeClassifier])
def test_class_weights_do_not_inflate_a_risk(learner):
    X = pd.DataFrame({"fast": np.arange(4000) % 2})
    tree = learner(class_weight="balanced").fit(X, np.arange(4000) % 50 == 1)
    with closing(sqlite3.connect(":memory:")) as connection:
        X[:2].to_sql("t", connection)
        risk = sb.export_sql(tree, dialect="sqlite", label=True)
        found = connection.execute(f"SELECT {risk} FROM t").fetchall()
    assert np.ravel(found) == pytest.approx([0, 0.04])


def test_sqlite_reads_every_threshold_of_a_deep_tree_exactly():
    cuts = np.unique(np.random.default_rng(0).uniform(0, 100, 20_000).round(6))
    X = pd.DataFrame({"x": cuts[:1200]})
    tree = Greedy().fit(X, np.arange(1200) % 2)
    assert tree.get_depth() > 1000
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("ATTACH ':memory:' AS s")
        near = with_neighbours(tree.tree_.threshold[tree.tree_.feature == 0])
        Database("sqlite", connection.cursor()).check([tree], pd.DataFrame({"x": near}))


def test_a_share_is_compared_as_it_is_and_not_through_its_text():
    tree = Greedy().fit([[0.25], [0.75]], ["no", "yes"])
    assert '"x0" <= 0.5 THEN' in sb.export_sql(tree, dialect="postgres")


def test_what_cannot_be_exported_is_named():
    tree = Greedy().fit([[0], [1]], ["no", "yes"])
    for dialect in (None, "bigquery", "tsql"):
        with pytest.raises(ValueError, match="sqlite, duckdb, postgres, mysql, spark"):
            sb.export_sql(tree, dialect=dialect)
    with pytest.raises(ValueError, match=r"\['no', 'yes'\]; got 1"):
        sb.export_sql(tree, dialect="sqlite", label=1)
    with pytest.raises(ValueError, match=r"cannot hold Interval.* to text"):
        sb.export_sql(every_value(pd.DataFrame({"x": pd.cut([0, 9], 2)})), dialect="sqlite")
    with pytest.raises(ValueError, match="null character"):
        sb.export_sql(Greedy().fit([[0], [1]], ["a\0b", "c"]), dialect="sqlite")
    with pytest.raises(ValueError, match="mixes text"):
        sb.export_sql(every_value(pd.DataFrame({"x": pd.Categorical([1, "a"])})), dialect="mysql")
    for table in ("a.b.c.d", "a."):
        with pytest.raises(ValueError, match="one to three names"):
            sb.export_sql(tree, dialect="sqlite", table=table)
    with pytest.raises(NotFittedError):
        sb.export_sql(Greedy(), dialect="sqlite")
