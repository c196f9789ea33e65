"""`audit`: check the input, judge each learner, and gather the evidence."""

import math
from collections.abc import Hashable, Mapping
from numbers import Real

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.dummy import DummyClassifier, DummyRegressor

from .._checks import Seed, Splits, TableLike, as_pandas, index_of
from .._fitting import fit_copy, unwrap
from .._seeding import as_seed, pinned
from ..findings.decisions import check_threshold
from ..measures.groups import as_groups, why_too_unequal
from ..measures.running import as_sample, is_regression
from ..measures.tradeoff import check_accuracy_loss
from ..trees.structure import has_plain_rules
from .alternatives import Alternatives
from .copies import copies_in
from .features import usable_columns
from .findings import Audit
from .folds import Study
from .names import BAGGED, BUILT_IN, LINEAR, OPTIMAL, STABLE, YOURS
from .quiet import each_warning_once
from .removals import influential_rows, remembers, same_tree, stabilities
from .scores import UNKNOWN, calibration_of, differences, estimates_frame, figures_of, gain
from .suspects import find_suspects
from .tables.columns import ID_NAME
from .target import Target, target_of

N_FOLDS = 10
MIN_ROWS = 20
MIN_GROUPS = 6
_SCORES = "accuracy", "balanced_accuracy", "brier", "r2"


def audit(
    estimator: BaseEstimator,
    X: TableLike,
    y: ArrayLike,
    *,
    max_accuracy_loss: float = 0.02,
    threshold: float | None = None,
    label: Hashable = None,
    alternatives: Mapping[str, BaseEstimator] | None = None,
    groups: ArrayLike | None = None,
    cv: Splits | None = None,
    lines: pd.Series | None = None,
    effort: float = 1.0,
    n_jobs: int | None = None,
    progress: bool = True,
    random_state: Seed = 0,
) -> Audit:
    """Ask whether a model is stable, which rows matter, and what to do next.

    The model is judged on ten folds of the whole table, beside its alternatives: itself with more
    regularisation, a linear model, bagged trees and, if it is a tree, other trees. The loss is the
    Brier score if it has probabilities, its error rate if not, and a regressor's squared error.
    The `Audit` that is returned shows itself in a notebook. Its `action` is the advice in a word or
    two, and `recommended` is the estimator to fit.

    Parameters
    ----------
    estimator : classifier, regressor or pipeline
        It is copied, and left as it is.
    X, y : the data
        At least 20 rows; for a classifier, in 2 to 100 classes.
    max_accuracy_loss : float
        The most score that an alternative may give up; 0.02 is two points.
    threshold : float, optional
        With two classes, the risk above which you act. Every decision is then counted there.
    label : optional
        The class whose probability is the risk. The default is the rare one.
    alternatives : dict, optional
        More estimators to judge, by name. They get `X` as it is.
    groups : array, optional
        Each row's group, such as its patient. Whole groups are then removed and held out.
        Without it, exact copies of a row are kept together if chance cannot explain them.
    cv : int, scikit-learn splitter, or list of (train, test), optional
        The folds. Use ``TimeSeriesSplit()`` for rows in time order.
    lines : Series, optional
        A `Table`'s `lines`. The answers then name rows by their lines in the file.
    effort : float
        Multiplies the number of refits, and never changes their size. With ``math.inf``, every
        row's influence is measured, whatever that costs.
    n_jobs, progress, random_state
        As for `influence`.

    Examples
    --------
    >>> import stabbook as sb
    >>> X, y = sb.datasets.Twonorm().sample(200, random_state=0)
    >>> found = sb.audit(sb.GreedyTreeClassifier(), X, y, effort=0.1)
    >>> found.action, found.recommended[-1]
    ('use', LogisticRegression(...))
    """
    check_accuracy_loss(max_accuracy_loss)
    if not isinstance(effort, Real) or not effort > 0:
        raise ValueError(f"effort must be a number above 0; got {effort!r}.")
    X, y, _ = as_sample(X, y, None, is_regression(estimator), groups)
    if len(y) < MIN_ROWS:
        raise ValueError(f"An audit needs at least {MIN_ROWS} rows; the table has {len(y)}.")
    if lines is not None and not (isinstance(lines, pd.Series) and lines.index.equals(index_of(X))):
        raise ValueError("lines must be a Series with the index of X, as a Table's `lines` is.")
    target = target_of(estimator, y, threshold, label)
    seed = as_seed(random_state) % 2**32
    given = _checked_alternatives(alternatives or {}, target, seed)

    copies = copies_in(X, y) if groups is None else None
    units = copies or as_groups(groups, len(y), index_of(X))
    if len(units) < MIN_GROUPS:
        raise ValueError(f"An audit needs at least {MIN_GROUPS} groups; there are {len(units)}.")
    cv = N_FOLDS if cv is None else cv
    study = Study(X, y, units, groups is not None, target, cv, effort, seed, n_jobs, progress)
    return _measure(pinned(estimator, seed), study, given, float(max_accuracy_loss), lines)


def _checked_alternatives(
    given: Mapping[str, BaseEstimator], target: Target, seed: int
) -> dict[str, BaseEstimator]:
    """Check the user's alternatives and their names, and fix their seeds."""
    if not isinstance(given, Mapping):
        raise TypeError('alternatives must be a dict of estimators by name, as {"forest": ...}.')
    for name, estimator in given.items():
        if not isinstance(name, str) or name in BUILT_IN:
            raise ValueError(f"An alternative needs a name of its own, in text; got {name!r}.")
        if is_regression(estimator) != target.regression:
            raise ValueError(f"Of your model and {name!r}, only one is a regressor.")
        check_threshold(estimator, target.threshold)
    return {name: pinned(estimator, seed) for name, estimator in given.items()}


def _as_on_the_table(estimator: BaseEstimator, model: BaseEstimator) -> BaseEstimator:
    """Make a booster stop early on a fold if it does on the table, whose size decides that."""
    _, last, prefix = unwrap(model)
    if not hasattr(last, "do_early_stopping_"):
        return estimator
    return clone(estimator).set_params(**{prefix + "early_stopping": last.do_early_stopping_})


def _repeating_ids(X: TableLike) -> list[str]:
    """Name the columns, and the index, that look like an ID which repeats."""
    if not isinstance(X, pd.DataFrame):
        return []
    names = []
    for name, column in [*X.items(), (X.index.name, X.index)]:
        if ID_NAME.fullmatch(str(name)) and 10 <= column.nunique() < pd.notna(column).sum():
            names.append(str(name))
    return names


def _measure(
    estimator: BaseEstimator,
    study: Study,
    given: Mapping[str, BaseEstimator],
    max_accuracy_loss: float,
    lines: pd.Series | None,
) -> Audit:
    """Take every measure of the user's model, and then judge each alternative."""
    X = study.X
    target = study.target
    trees = {}
    with each_warning_once(shown=True):
        model = fit_copy(estimator, X, study.y, groups=study.groups.shared, warn=True)
        yours = _as_on_the_table(estimator, model)
        own = study.hold_out(YOURS, yours, X, n_resamples=study.count(2, 1, 20))
        own_stabilities = stabilities(yours, study)
        rows = None if remembers(model, own, study) else influential_rows(yours, study)
        if has_plain_rules(model) and target.threshold is None:  # A leaf's label is cut at 50%.
            trees[YOURS] = same_tree(yours, X, study, refits=50)

    columns, notes = usable_columns(model, X)
    if reason := why_too_unequal(study.groups.codes):
        notes.append(f"The intervals are wide, because {reason}.")
    estimators = {YOURS: estimator}
    held = {YOURS: own}
    for name, make in Alternatives(estimator, study, columns).makers(given).items():
        try:
            with each_warning_once(shown=name in given):
                if (learner := make()) is None:
                    continue
                judged = study.hold_out(name, learner.estimator, learner.X)
                if trees and name in (STABLE, OPTIMAL):
                    trees[name] = same_tree(learner.estimator, learner.X, study, refits=15)
            estimators[name] = learner.ready
            held[name] = judged
        except Exception as error:
            cause = " ".join(str(error).split())[:200].rstrip(".")
            notes.append(f"The {name} is left out. It failed with {type(error).__name__}: {cause}.")

    figures = {name: figures_of(one, target) for name, one in held.items()}
    figures[YOURS] |= own_stabilities
    guesser = DummyRegressor() if target.regression else DummyClassifier()
    guessing = study.hold_out("guessing", guesser, np.zeros((len(study.y), 1)))
    guessed = figures_of(guessing, target)
    informed = [
        name
        for name, one in held.items()
        if figures[name].get("auc", UNKNOWN).low > 0.5 or gain(one.rows, guessing.rows).low > 0
    ]
    gaps = {name: differences(held[name].rows, own.rows, target) for name in list(held)[1:]}
    judges = [held[name] for name in (YOURS, LINEAR, BAGGED) if name in held]
    private = ["group", "mistake", *own.rows.filter(like="_once")]

    def under_index(table: pd.DataFrame) -> pd.DataFrame:
        return table.assign(position=table.index).set_axis(index_of(X)[table.index])

    return Audit(
        estimators=estimators,
        figures=estimates_frame(figures),
        baseline={name: figure for name, figure in guessed.items() if name in _SCORES},
        differences=estimates_frame(gaps),
        informed=informed,
        loss=target.loss,
        max_accuracy_loss=max_accuracy_loss,
        threshold=target.threshold,
        label=target.label,
        predictions=under_index(own.rows.sort_index().drop(columns=private)),
        calibration=calibration_of(own, target),
        rows=rows,
        suspects=under_index(find_suspects(judges, target)),
        trees=trees,
        classes=target.counts,
        sizes={
            "table": len(study.y),
            "columns": math.prod(X.shape[1:]),
            "groups": len(study.groups) if study.grouped else 0,
            "copies": 0 if study.grouped else len(study.y) - len(study.groups),
            "folds": len(study.folds),
            "training": min(len(train) for train, _ in study.folds),
            "judged": len(own.rows),
        },
        left_out=notes,
        repeating_ids=[] if study.groups.shared is not None else _repeating_ids(as_pandas(X)),
        lines=lines,
    )
