"""Would someone with other rows get the same model? Two fits to disjoint samples."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats
from sklearn.base import BaseEstimator, clone

from .._checks import Floats, Labels, Rows, Seed, TableLike, check_count, encode_labels, take
from .._fitting import fit_rows, unwrap
from .._seeding import pinned
from ..measures.deletion.refitting import gap, predict, probabilities
from ..measures.groups import Groups, as_groups, effective_count, why_too_unequal
from ..measures.results import (
    Estimate,
    Result,
    mean_of,
    reach_up,
    share_of,
    side_by_side,
    without_interval,
)
from ..measures.running import as_sample, is_regression, run_all, seeds_from
from ..trees.distance import tree_distance
from ..trees.optimal.estimator import OptimalTreeClassifier
from ..trees.structure import has_plain_rules
from .decisions import check_threshold, class_counts, decisions, event_of

LARGEST_SHARE = 0.45  # of the table in each sample, which leaves a tenth to judge them on
# Splits of one table share its luck. This share of the variance between them does not average out
# when the two samples fill the table. It was set by simulation: see docs/intervals.md.
SHARED_LUCK = 0.5


@dataclass(frozen=True, repr=False, eq=False)
class Replicability(Result):
    """What `replicability` found. The estimates are for the largest size.

    Attributes
    ----------
    score : Estimate
        The accuracy, or a regressor's R², on rows that neither fit saw.
    disagreement : Estimate
        The share of those rows that the two fits label differently. For a regressor, the mean gap
        between their predictions, in the target's units.
    risk_gap : Estimate or None
        The mean gap between their probabilities.
    identical, same_features : Estimate or None
        For a classification tree, how often the two are at `tree_distance` 0: rule for rule, and
        whatever their thresholds.
    learnt_nothing : float
        The share of the splits in which both fits gave one and the same answer for every row.
    size : int
        The rows, or groups, in each sample.
    unit : {"rows", "groups"}
    curve : DataFrame
        A row for each size, with each figure and its interval (`_low`, `_high`).
    splits : DataFrame
        The figures of each `split` at each `size`.
    why_no_intervals : str or None
        The reason, if the intervals could not be trusted and are NaN.
    """

    score: Estimate
    disagreement: Estimate
    risk_gap: Estimate | None
    identical: Estimate | None
    same_features: Estimate | None
    learnt_nothing: float
    size: int
    unit: str
    curve: pd.DataFrame
    splits: pd.DataFrame
    regression: bool
    why_no_intervals: str | None

    @property
    def more_rows_help(self) -> bool | None:
        """Whether disagreement is clearly lower at the largest size than at the smallest."""
        if len(self.curve) < 2:
            return None
        by_size = self.splits.pivot(index="split", columns="size", values="disagreement")
        falls = by_size.iloc[:, 0] - by_size.iloc[:, -1]
        return bool(mean_of(falls, least=-math.inf).low > 1e-12)

    def _apart(self, figure: float) -> str:
        """Put a disagreement into words."""
        return f"by {figure:.3g} on average" if self.regression else f"on {figure:.1%} of new rows"

    def _shown(self) -> tuple[str, pd.DataFrame]:
        title = f"Fits to two disjoint samples of {self.size:,} {self.unit} disagree "
        title += self._apart(self.disagreement)
        if self.identical is not None:
            title += f", and are the same tree {self.identical:.0%} of the time"
        if len(self.curve) > 1:
            smallest = self.curve["disagreement"].iloc[0]
            helps = "helped" if self.more_rows_help else "did not clearly help"
            title += f". At {self.curve.index[0]:,} they disagree {self._apart(smallest)}"
            title += f", so more {self.unit} {helps}"
        if self.learnt_nothing:
            title += (
                f". In {self.learnt_nothing:.0%} of the splits they agree only because they learnt "
                "nothing, and give every row the same answer"
            )
        if self.why_no_intervals:
            title += f". There are no intervals, since {self.why_no_intervals}"
        return title, self.to_frame()


@dataclass(frozen=True, eq=False)
class _Study:
    """An estimator, its table, and the sizes of the samples to draw from it."""

    estimator: BaseEstimator
    X: TableLike
    y: Labels
    units: Groups
    sizes: list[int]
    regression: bool
    classes: Labels
    event: int | None
    threshold: float | None

    def fit(self, estimator: BaseEstimator, chosen: Rows) -> BaseEstimator:
        """Fit to some groups."""
        rows = self.units.rows(np.sort(chosen))
        return fit_rows(estimator, self.X, self.y, rows, groups=self.units.shared)

    def compare(self, pair: list[BaseEstimator], rows: Rows) -> tuple[dict[str, float], Floats]:
        """Compare two fits on some rows. Give their figures, and each row's mean loss."""
        points = take(self.X, rows)
        ours, theirs = (
            decisions(fit, points, self.classes, self.event, self.threshold) for fit in pair
        )
        losses = [gap(predict(fit, points), self.y[rows], self.regression) ** 2 for fit in pair]
        figures = {"disagreement": gap(ours, theirs, self.regression).mean()}
        constant = len(rows) > 1 and (ours == ours[0]).all() and (theirs == theirs[0]).all()
        figures["learnt_nothing"] = float(constant and (self.regression or ours[0] == theirs[0]))
        if not self.regression and hasattr(self.estimator, "predict_proba"):
            first, second = (probabilities(fit, points, self.classes) for fit in pair)
            figures["risk_gap"] = np.abs(first - second).sum(axis=1).mean() / 2
        if all(map(has_plain_rules, pair)):
            figures["identical"] = float(tree_distance(*pair) == 0)
            figures["same_features"] = float(tree_distance(*pair, match="feature") == 0)
        unit = self.y.var() if self.regression else 1.0
        return figures, np.mean(losses, axis=0) / unit

    def one_split(self, seed: int) -> list[dict[str, float]]:
        """Shuffle the groups, and fit to a sample from each end. The middle ones judge."""
        order = np.random.default_rng(seed).permutation(len(self.units))
        judges = self.units.rows(order[self.sizes[-1] : -self.sizes[-1]])
        found = []
        for size in self.sizes:
            first = self.fit(self.estimator, order[:size])
            second = self.fit(_as_published(self.estimator, first), order[-size:])
            figures, losses = self.compare([first, second], judges)
            by_group = pd.Series(losses).groupby(self.units.codes[judges]).mean()
            spread = {"spread": by_group.var(ddof=0), "worst": by_group.max()}
            found.append({"size": size, "score": 1 - losses.mean(), **spread, **figures})
        return found


def _as_published(estimator: BaseEstimator, first: BaseEstimator) -> BaseEstimator:
    """Give the second fit any penalty that the first chose, as it is given its seed."""
    _, last, prefix = unwrap(first)
    if isinstance(last, OptimalTreeClassifier) and last.penalty == "auto":
        return clone(estimator).set_params(**{prefix + "penalty": last.penalty_})
    return estimator


def _estimates(splits: pd.DataFrame, study: _Study, size: int) -> dict[str, Estimate]:
    """Average the splits of one size, with intervals for a table other than this one."""
    overlap = SHARED_LUCK * 2 * size / len(study.units)
    most = math.inf if study.regression else 1.0

    # The score also depends on which rows the table happens to hold for judging.
    score = mean_of(splits["score"], least=-math.inf, overlap=overlap / 2)
    n_groups = effective_count(study.units.codes)
    judging = stats.t.ppf(0.975, n_groups - 1) * math.sqrt(splits["spread"].mean() / n_groups)
    half = math.hypot(score.high - score, judging)
    most_loss = min(1 - score + half, most)
    if study.regression and score < 1:  # A rare row may have a huge squared error.
        most_loss = reach_up(1 - score, half, splits["worst"].max(), n_groups)
    found = {"score": Estimate(score, 1 - most_loss, min(score + half, 1.0))}

    for name in splits.columns.intersection(["disagreement", "risk_gap"]):
        found[name] = mean_of(splits[name], most=most, overlap=overlap)
    if not study.regression:  # Seeing no disagreement does not show that there is none.
        apart = found["disagreement"]
        counted = share_of(apart * n_groups, n_groups)
        low = min(apart.low, counted.low)
        high = max(apart.high, counted.high)
        found["disagreement"] = Estimate(apart, low, high)
    trials = 1 / (1 / len(splits) + overlap)
    for name in splits.columns.intersection(["identical", "same_features"]):
        found[name] = share_of(splits[name].mean() * trials, trials)
    return without_interval(found) if why_too_unequal(study.units.codes) else found


def _checked_sizes(sizes: Iterable[int] | None, n_units: int, unit: str) -> list[int]:
    """Check the sizes of the samples, and sort them."""
    largest = int(LARGEST_SHARE * n_units)
    if largest < 2:
        raise ValueError(f"Two disjoint samples need at least 5 {unit}; there are {n_units}.")
    if sizes is None:
        return [largest]
    if not isinstance(sizes, Iterable) or not (listed := list(sizes)):
        raise ValueError(f"sizes must be a list of counts of {unit}; got {sizes!r}.")
    counts = sorted({check_count("Each of sizes", size, 2) for size in listed})
    if 2 * counts[-1] >= n_units:
        raise ValueError(
            f"Two samples of {counts[-1]:,} leave none of the {n_units:,} {unit} to judge them on. "
            f"Use sizes up to about {largest:,}."
        )
    return counts


def replicability(
    estimator: BaseEstimator,
    X: TableLike,
    y: ArrayLike,
    *,
    n_splits: int = 20,
    sizes: Iterable[int] | None = None,
    groups: ArrayLike | None = None,
    threshold: float | None = None,
    label: object = None,
    n_jobs: int | None = None,
    progress: bool = True,
    random_state: Seed = 0,
) -> Replicability:
    """Fit to two disjoint samples, with one seed, and see whether the two models agree.

    A learner A is ρ-replicable if ``P[A(S; r) = A(S'; r)] ≥ 1 - ρ``, for independent samples S and
    S' and one seed r. That is a much harder test than removing a few rows. Each split here cuts the
    table into two samples, and a rest on which their predictions are compared. The intervals are
    approximate, and allow for the splits sharing one table. `stabbook.plots.replicability` draws
    the result.

    Parameters
    ----------
    estimator : classifier, regressor or pipeline
        An optimal tree with ``penalty="auto"`` chooses on the first sample, and the second uses
        that choice.
    X, y : the data
    n_splits : int
    sizes : list of int, optional
        The rows in each sample; or the groups, if there are groups. The default is 45% of them.
        Several sizes give a `curve`, which shows whether more rows would help.
    groups : array, optional
        Each row's group. A group then goes whole to one sample.
    threshold, label : optional
        As for `audit`. Disagreement is then counted between decisions at that risk.
    n_jobs, progress, random_state
        As for `influence`.

    Examples
    --------
    >>> import stabbook as sb
    >>> X, y = sb.datasets.Twonorm(2).sample(2000, random_state=0)
    >>> sb.replicability(sb.GreedyTreeClassifier(max_depth=2), X, y).identical.value
    0.0
    """
    regression = is_regression(estimator)
    check_threshold(estimator, threshold)
    X, targets, _ = as_sample(X, y, None, regression, groups)
    if regression and not np.ptp(targets):
        raise ValueError("y has the same value in every row, so there is nothing to predict.")
    counts = class_counts(targets[:0] if regression else targets)
    units = as_groups(groups, len(targets))
    unit = "rows" if groups is None else "groups"
    own_seed, *seeds = seeds_from(random_state, 1 + check_count("n_splits", n_splits, 2))
    study = _Study(
        estimator=pinned(estimator, own_seed),
        X=X,
        y=targets,
        units=units,
        sizes=_checked_sizes(sizes, len(units), unit),
        regression=regression,
        classes=targets[:0] if regression else encode_labels(targets)[0],
        event=event_of(counts, label, threshold),
        threshold=threshold,
    )

    found = run_all(partial(_Study.one_split, study), seeds, "splits", n_jobs, progress)
    splits = pd.DataFrame([{"split": k, **one} for k, some in enumerate(found) for one in some])
    by_size = {
        size: _estimates(splits[splits["size"] == size], study, size) for size in study.sizes
    }
    largest = by_size[study.sizes[-1]]
    return Replicability(
        score=largest["score"],
        disagreement=largest["disagreement"],
        risk_gap=largest.get("risk_gap"),
        identical=largest.get("identical"),
        same_features=largest.get("same_features"),
        learnt_nothing=splits.groupby("size")["learnt_nothing"].mean().iloc[-1],
        size=study.sizes[-1],
        unit=unit,
        curve=side_by_side(by_size, "size"),
        splits=splits.drop(columns=["spread", "worst"]),
        why_no_intervals=why_too_unequal(units.codes),
        regression=regression,
    )
