"""How much a tree's structure changes when rows are removed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator

from .._checks import Floats, Labels, Seed, TableLike, check_count, index_of
from .._seeding import pinned, reseeded
from ..trees.distance import distance
from ..trees.shape import Shape, check_match, shape_of
from .deletion import deletions
from .groups import Groups, as_groups
from .results import Estimate, Result, skewed_mean
from .running import as_sample, check_classifier, run_all, seeds_from


class Pattern(NamedTuple):
    """A tree that refitting gave, and in what number and share of the trials."""

    shape: Shape
    n_trials: int
    share: float


def patterns_of(shapes: Sequence[Shape]) -> list[Pattern]:
    """Tally the trees of some trials, most frequent first."""
    return [Pattern(shape, k, k / len(shapes)) for shape, k in Counter(shapes).most_common()]


@dataclass(frozen=True, repr=False, eq=False)
class Sensitivity(Result):
    """What `average_sensitivity` found.

    The intervals are over seeds if there are several, and otherwise over trials. With one seed
    and every row removed in turn, the figures are exact.

    Attributes
    ----------
    value : Estimate
        The mean `tree_distance` from the tree on all rows to a refitted one.
    normalized : Estimate
        The mean of that distance over the two trees' total size, from 0 to 1.
    identical : Estimate
        The share of refits at distance 0.
    distances : array
        One for each trial, seed after seed.
    trials : DataFrame
        The same with their `seed` (numbered from 0) and `normalized` distance. If single rows
        or groups were removed, the index is theirs.
    original : shape
        The first seed's tree on all rows. Print it, or pass it to `stabbook.plots.draw_tree`.
    patterns : list of (shape, n_trials, share)
        The distinct refitted trees of the first seed, most frequent first.
    """

    value: Estimate
    normalized: Estimate
    identical: Estimate
    distances: NDArray[np.int64]
    trials: pd.DataFrame
    original: Shape
    patterns: list[Pattern]


class Trials(NamedTuple):
    """What the removals did to one seed's tree."""

    table: pd.DataFrame
    model: BaseEstimator | None
    original: Shape
    patterns: list[Pattern]


class Plan(NamedTuple):
    """How many rows or groups go in each trial, and how many trials there are."""

    per_trial: int
    n_trials: int


def plan_removals(remove: float, n_trials: int | None, n_rows: int) -> Plan:
    """Check a user's `remove` and `n_trials`, and turn them into counts."""
    if isinstance(remove, Integral):
        count = check_count("remove", remove)
    elif isinstance(remove, Real) and 0 < float(remove) < 1:
        count = max(1, round(float(remove) * n_rows))
    else:
        raise ValueError(f"remove must be a count, or a share between 0 and 1; got {remove!r}.")
    if count >= n_rows:
        raise ValueError(f"remove={remove!r} would leave none of the {n_rows} rows or groups.")
    if n_trials is None:
        return Plan(count, n_rows if count == 1 else 100)
    return Plan(count, check_count("n_trials", n_trials))


@dataclass(frozen=True, eq=False)
class Experiment:
    """A checked training set, and the removals to try on it."""

    X: TableLike
    y: Labels
    weights: Floats | None
    units: Groups
    plan: Plan
    match: str = "rule"
    method: str = "auto"

    def run(
        self,
        estimator: BaseEstimator,
        seed: int,
        n_jobs: int | None = 1,
        progress: bool = False,
        warn: bool = False,
    ) -> Trials:
        """Fit a tree whose own seed is fixed, and its refits. This `seed` chooses the rows."""
        rng = np.random.default_rng(seed)
        n = len(self.units)
        per_trial, n_trials = self.plan
        if per_trial == 1:
            gone = np.sort(rng.choice(n, min(n_trials, n), replace=False))
            sets = self.units.sets(gone)
            index = self.units.names[gone]
        else:
            sets = [
                self.units.rows(rng.choice(n, per_trial, replace=False)) for _ in range(n_trials)
            ]
            index = None
        without = deletions(
            estimator,
            self.X,
            self.y,
            sets,
            weights=self.weights,
            groups=self.units.shared,
            method=self.method,
            n_jobs=n_jobs,
            progress=progress,
            warn=warn,
        )
        original = shape_of(without.model, match=self.match)
        shapes = without.trees(original, self.match)
        apart = {shape: distance(original, shape) for shape in set(shapes)}
        distances = np.array([apart[shape] for shape in shapes])
        normalized = distances / [original.size + shape.size for shape in shapes]
        table = pd.DataFrame({"seed": 0, "distance": distances, "normalized": normalized}, index)
        return Trials(table, without.model, original, patterns_of(shapes))

    def run_seed(self, estimator: BaseEstimator, numbered_seed: tuple[int, int]) -> Trials:
        """Run one of several seeds. Only number 0 keeps the tree's own noise, and its patterns."""
        number, seed = numbered_seed
        if number == 0:
            return self.run(pinned(estimator, seed), seed)
        trials = self.run(reseeded(estimator, seed), seed)
        return Trials(trials.table.assign(seed=number), None, trials.original, [])


def average_sensitivity(
    estimator: BaseEstimator,
    X: TableLike,
    y: ArrayLike,
    *,
    remove: float = 1,
    n_trials: int | None = None,
    n_seeds: int = 1,
    match: str = "rule",
    groups: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    method: str = "auto",
    n_jobs: int | None = None,
    progress: bool = True,
    random_state: Seed = 0,
) -> Sensitivity:
    """Delete rows, refit a tree, and measure how far it moves: ``(1/n) Σ d(T, T⁻ⁱ)``.

    The rows are really gone, so thresholds that depend on the data move too. A tree and its
    refits share one seed.

    Parameters
    ----------
    estimator : tree classifier
        Ours or scikit-learn's, or a pipeline that ends in one.
    X, y : the training set
    remove : int or float
        How many rows go in each trial: a count, or a share.
    n_trials : int, optional
        Random trials for each seed. The default is each row in order if ``remove=1``, else 100.
    n_seeds : int
        Average over this many seeds of the tree. The first is the estimator's own.
    match : {"rule", "feature"}
        As for `tree_distance`.
    groups : array, optional
        Each row's group. Whole groups then go, and `remove` counts groups.
    sample_weight, method, n_jobs, progress, random_state
        As for `influence`. The fast path serves removals of one row.

    Examples
    --------
    >>> import stabbook as sb
    >>> X, y = [[0], [1], [2], [5]], [0, 0, 1, 1]
    >>> found = sb.average_sensitivity(sb.GreedyTreeClassifier(), X, y)
    >>> found.distances.tolist(), found.identical.value
    ([0, 6, 6, 0], 0.5)
    """
    check_classifier(estimator)
    check_match(match)
    X, labels, weights = as_sample(X, y, sample_weight, groups=groups)
    units = as_groups(groups, len(labels), index_of(X))
    plan = plan_removals(remove, n_trials, len(units))
    every_row = plan.per_trial == 1 and plan.n_trials >= len(units)
    seeds = seeds_from(random_state, check_count("n_seeds", n_seeds))
    experiment = Experiment(X, labels, weights, units, plan, match, method)
    if n_seeds == 1:  # Then it is the refits that are shared among the workers.
        [seed] = seeds
        found = [experiment.run(pinned(estimator, seed), seed, n_jobs, progress, warn=True)]
    else:
        work = partial(experiment.run_seed, estimator)
        found = run_all(work, list(enumerate(seeds)), "seeds", n_jobs, progress)
    trials = pd.concat([one.table for one in found])

    def average(values: pd.Series, most: float = np.inf) -> Estimate:
        if n_seeds > 1:
            return skewed_mean(values.to_numpy().reshape(n_seeds, -1).mean(axis=1), most=most)
        if every_row:
            exact = values.mean()
            return Estimate(exact, exact, exact)
        return Estimate.of(values) if values.dtype == bool else skewed_mean(values, most=most)

    return Sensitivity(
        value=average(trials["distance"]),
        normalized=average(trials["normalized"], 1),
        identical=average(trials["distance"] == 0, 1),
        distances=trials["distance"].to_numpy(),
        trials=trials,
        original=found[0].original,
        patterns=found[0].patterns,
    )
