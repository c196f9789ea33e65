"""A tree as one SQL expression. docs/sql.md explains where the databases differ."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import cast

import numpy as np
from sklearn.base import BaseEstimator
from sqlglot import Dialect, exp, parse_one

from ..trees.structure import Tree
from .alignment import ambiguous_values, exact_tree

# In these forms, ? is a column. First, its text, in which case, accents and spaces all count.
_EXACT_TEXT = {
    "sqlite": "? COLLATE BINARY",
    "duckdb": "CAST(? AS TEXT) COLLATE C",
    "postgres": "?",
    "mysql": "CAST(CAST(? AS CHAR) AS BINARY)",
    "spark": "?",
}
# In these, the other side carries the collation, which suits enums and CHAR(n) too.
_COLLATION = {"postgres": '"C"', "spark": "UTF8_BINARY"}
# These databases would compare text with a number, and raise no error.
_IS_TEXT = {"sqlite": "TYPEOF(?) = 'text'", "mysql": "CHARSET(?) <> 'binary'"}
# These can store NaN, and do not take a boolean for a number.
_IS_NAN = {
    "duckdb": "ISNAN(CAST(? AS DOUBLE))",
    "postgres": "CAST(? AS TEXT) = 'NaN'",
    "spark": "ISNAN(CAST(? AS DOUBLE))",
}
_BOOLEAN_AS_NUMBER = {
    "duckdb": "CAST(? AS DOUBLE)",
    "postgres": "CAST(REPLACE(REPLACE(CAST(? AS TEXT), 'true', '1'), 'false', '0') AS FLOAT8)",
    "spark": "CAST(? AS DOUBLE)",
}
# For trees that do not record their columns' types. SQLite has no single precision.
# MySQL has no TYPEOF, but prints a single with only six digits.
_IS_SINGLE = {
    "duckdb": "TYPEOF(?) = 'FLOAT'",
    "postgres": "CAST(PG_TYPEOF(ABS(?)) AS TEXT) = 'real'",  # ABS sees through a domain.
    "mysql": "? <> CAST(? AS CHAR)",
    "spark": "TYPEOF(?) = 'float'",
}


def export_sql(
    tree: BaseEstimator, *, dialect: str, table: str | None = None, label: object = None
) -> str:
    """Write a fitted tree as one SQL ``CASE`` expression that gives what `predict` gives.

    The tree may be ours or scikit-learn's. Labels and categories must be text, numbers or booleans.
    NULL and NaN are missing values. The first ``WHEN`` that holds decides, so their order matters.
    Text in place of a number, or an unknown level of an ordered column, gives NULL or an error.
    In SQLite, so does a float32 value on a threshold of a tree stored before version 0.4.

    Parameters
    ----------
    dialect : {"sqlite", "duckdb", "postgres", "mysql", "spark"}
        Your database. Each is tested in the real engine. ``"mysql"`` serves MariaDB too.
    table : str, optional
        A name to put before each column's, such as ``"visits"`` or ``"clinic.visits"``.
    label : optional
        Give this class's risk, instead of the predicted label. That is its column of
        `predict_proba` or, if the classes were weighted, its rate among the leaf's rows.

    Examples
    --------
    >>> import stabbook as sb
    >>> tree = sb.GreedyTreeClassifier().fit([[1], [2], [2]], ["no", "no", "yes"])
    >>> print(sb.export_sql(tree, dialect="postgres", table="t", label="yes"))
    CASE
      WHEN "t"."x0" <= 1.5 THEN 0.0
      ELSE 0.5
    END
    """
    if dialect not in _EXACT_TEXT:
        raise ValueError(f"dialect must be one of {', '.join(_EXACT_TEXT)}; got {dialect!r}.")
    qualifiers = table.split(".") if table else []
    if len(qualifiers) > 3 or "" in qualifiers:
        raise ValueError(f"table must be one to three names, joined by dots; got {table!r}.")
    rules = exact_tree(tree)
    classes = rules.classes.tolist()
    if label is None:
        rules = rules.merged()
        answers = rules.classes[rules.nodes["label"]].tolist()
    elif label in classes:
        answers = _risks(tree, rules, classes.index(label))
    else:
        raise ValueError(f"label must be one of the tree's classes, {classes}; got {label!r}.")

    sql = _laid_out(_Writer(rules, dialect, qualifiers).case(answers), dialect)
    if "\0" in sql:
        raise ValueError("SQL cannot hold the null character in a name, category or label.")
    if dialect == "spark" and "${" in sql:
        raise ValueError("Spark takes '${' for a variable. Rename the column, category or label.")
    return sql


def _risks(estimator: BaseEstimator, rules: Tree, k: int) -> list[object]:
    """Give one class's rate among the rows of each node, which class weights must not distort."""
    if rules.class_weights is None:
        raise ValueError(
            "This tree does not record what its balanced class weights came to, so its risks are "
            "unknown. Refit it with class_weight as a dict, or with one of this package's trees."
        )
    if (rules.class_weights == 1).all():
        return estimator.tree_.value[:, 0, k].tolist()
    return [None if math.isnan(rate) else rate for rate in rules.rates[:, k].tolist()]


def _laid_out(case: exp.Case, dialect: str) -> str:
    """Write the expression with one of the tree's questions on each line."""
    language = Dialect.get_or_raise(dialect)
    if dialect == "sqlite":  # It would take a missing column in double quotes for text.
        language.IDENTIFIER_START = language.IDENTIFIER_END = "`"
    write = partial(language.generate, copy=False)
    otherwise = write(case.args["default"])
    if not case.args["ifs"]:
        return otherwise
    lines = ["CASE"]
    for branch in case.args["ifs"]:
        condition = branch.this
        tests = condition.flatten(unnest=False) if isinstance(condition, exp.And) else [condition]
        questions = "\n    AND ".join(map(write, tests))
        lines.append(f"  WHEN {questions} THEN {write(branch.args['true'])}")
    return "\n".join([*lines, f"  ELSE {otherwise}", "END"])


@dataclass(frozen=True)
class _Writer:
    """Builds the sqlglot expression for one tree and one database."""

    tree: Tree
    dialect: str
    qualifiers: list[str]

    def case(self, answers: list[object]) -> exp.Case:
        """List the leaves from the left, each with its yes answers. Earlier ones took the rest."""
        branches = [exp.If(this=test, true=exp.null()) for test in self.refusals()]
        stack: list[tuple[int, exp.Condition | None]] = [(0, None)]
        while stack:
            index, path = stack.pop()
            node = self.tree.nodes[index]
            if node["feature"] < 0:
                branches.append(exp.If(this=path, true=self.literal(answers[index])))
                continue
            test = self.goes_left(node)
            stack.append((node["right"], path))
            stack.append((node["left"], exp.And(this=path, expression=test) if path else test))
        return exp.Case(ifs=branches[:-1], default=branches[-1].args["true"])

    def refusals(self) -> Iterator[exp.Condition]:
        """Test for the values that `predict` refuses, or that it answers by a type that is lost."""
        columns = self.tree.columns
        for j in np.unique(self.tree.feature[self.tree.feature >= 0]):
            if levels := columns.levels_of(j):
                yield exp.or_(self.is_among(j, levels), *self.is_missing(j)).not_()
            elif self.dialect in _IS_TEXT and not self.holds_text(j):
                yield self.column(j, _IS_TEXT[self.dialect])
            if self.dialect not in _IS_SINGLE and len(values := ambiguous_values(self.tree, j)):
                test = exp.paren(self.is_among(j, values.tolist()))
                test.add_comments(["single precision or double? An older tree does not record it"])
                yield test

    def goes_left(self, node: np.void) -> exp.Condition:
        """Write the condition under which a row goes left."""
        j = node["feature"]
        threshold = float(node["threshold"])
        test: exp.Condition
        if threshold == math.inf:
            test = exp.or_(*self.is_missing(j)).not_()
        elif node["categorical"]:
            test = self.is_among(j, [self.tree.columns.categories[j][int(threshold)]])
        elif levels := self.tree.columns.levels_of(j):
            test = self.is_among(j, levels[: int(threshold) + 1])
        else:
            test = self.is_at_most(j, threshold)
        if node["missing_left"]:
            test = exp.or_(test, *self.is_missing(j))
        return exp.paren(test) if isinstance(test, exp.Or) else test

    def is_missing(self, j: int) -> Iterator[exp.Condition]:
        """List the ways in which a column's value can be missing."""
        yield self.column(j).is_(exp.null())
        if self.dialect in _IS_NAN and not self.holds_text(j):
            yield self.column(j, _IS_NAN[self.dialect])

    def is_among(self, j: int, values: Sequence[object]) -> exp.Condition:
        """Test for some of a column's categories."""
        column = self.column(j)
        literals = [self.literal(value) for value in values]
        if self.holds_text(j):
            column = self.column(j, _EXACT_TEXT[self.dialect])
            if collation := _COLLATION.get(self.dialect):
                literals = [exp.Collate(this=text, expression=collation) for text in literals]
        if len(literals) == 1:
            return exp.EQ(this=column, expression=literals[0])
        return column.isin(*literals)

    def is_at_most(self, j: int, threshold: float) -> exp.Condition:
        """Compare a column of numbers or booleans with a threshold."""
        form = "?"
        if self.may_hold_booleans(j):
            form = _BOOLEAN_AS_NUMBER.get(self.dialect, form)
        elif abs(threshold) >= 2**53:  # `predict` rounds such integers.
            form = "CAST(? AS DOUBLE)"
        test: exp.Condition = self.column(j, form) <= self.literal(threshold)
        dtype = self.tree.columns.dtype_of(j)
        if dtype is None and form == _BOOLEAN_AS_NUMBER["postgres"]:  # That reads it as printed.
            return test
        if dtype is None and self.dialect not in _IS_SINGLE:  # `refusals` has taken such a row.
            return test

        # `predict` reads a single-precision 0.4 as 0.4, and a database as 0.4000000059604645.
        # Of each type of short float, only the value nearest to the threshold can change sides.
        shorts = ["float16", "float32"] if dtype == "float16" else ["float32"]
        with np.errstate(over="ignore"):
            nearest = np.unique([np.array(threshold, short) for short in shorts])
        for stored, read in zip(nearest.tolist(), self.tree.columns.read(nearest, j), strict=True):
            if (stored <= threshold) == (read <= threshold):
                continue
            exception: exp.Condition = self.column(j, form).eq(self.literal(stored))
            if dtype is None:
                exception = exception.and_(self.column(j, _IS_SINGLE[self.dialect]))
            test = test.or_(exception) if read <= threshold else test.and_(exception.not_())
        return test

    def may_hold_booleans(self, j: int) -> bool:
        """Go by a column's type or, where the tree does not record it, by its thresholds."""
        if dtype := self.tree.columns.dtype_of(j):
            return dtype == "bool"
        cuts = self.tree.threshold[self.tree.feature == j]
        return set(np.floor(cuts)) <= {0, math.inf}

    def holds_text(self, j: int) -> bool:
        """Say whether a column's categories or levels are text."""
        values = self.tree.columns.categories[j] + self.tree.columns.levels_of(j)
        kinds = {isinstance(value, str) for value in values}
        if len(kinds) > 1:
            raise ValueError(
                f"Column {self.tree.columns.names[j]!r} mixes text with other values, which an "
                "SQL column cannot. Convert it to text before fitting."
            )
        return True in kinds

    def column(self, j: int, form: str = "?") -> exp.Condition:
        """Put a column's quoted name, after its table's, into a form."""
        name = self.tree.columns.names[j]
        column = exp.column(name, *reversed(self.qualifiers), quoted=True)
        template = parse_one(form, self.dialect)
        filled = exp.replace_placeholders(template, *[column] * form.count("?"))
        return cast(exp.Condition, filled)

    def literal(self, value: object) -> exp.Condition:
        """Write a label, a category, a threshold or a probability."""
        if isinstance(value, np.number | np.bool_):
            value = value.item()
        if isinstance(value, bool) and self.dialect == "sqlite":  # TRUE could name a column.
            value = int(value)
        if isinstance(value, str | int | None):
            return cast(exp.Condition, exp.convert(value))
        if not isinstance(value, float) or not math.isfinite(value):
            raise ValueError(f"SQL cannot hold {value!r}. Convert it to text before fitting.")
        digits = repr(value)
        if self.dialect == "sqlite":  # It can misread a decimal nearly halfway between two floats.
            if abs(Fraction(digits) - Fraction(value)) > 0.45 * math.ulp(value):
                digits = f"{value:.17g}"
        elif self.dialect != "postgres" and "e" not in digits:
            digits += "e0"  # a double, where a decimal would be rounded to the column's type
        return exp.Literal(this=digits, is_string=False)
