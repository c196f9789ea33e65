"""Pointwise and hypothesis stability: from many samples, and from one."""

from dataclasses import dataclass
from functools import partial
from numbers import Integral

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from .._checks import Floats, Rows, Seed, Splits, TableLike, check_count
from ..datasets import Distribution
from .cross_fitting import Removals, Split, cross_fit, splits_of, study, study_figures
from .groups import Groups, as_groups, check_classes_spread
from .results import Estimate, Result, mean_of, skewed_mean
from .running import as_sample, is_regression, run_all, seeds_from


@dataclass(frozen=True, repr=False, eq=False)
class SimulatedStability(Result):
    """What `simulate_stability` found, as means over training samples.

    Attributes
    ----------
    risk, training_error, loo_error : Estimate
    optimism : Estimate
        Risk less training error.
    pointwise, hypothesis : Estimate
        How far removing a row moves the loss at that row, and at a new point. For a classifier
        this is the chance that the loss changes.
    seed_noise : Estimate
        How far a new seed, with no row removed, moves the loss at a new point.
    samples : DataFrame
        The same figures for each training sample.
    influences : array of shape (n_repeats, n_rows)
        H_i for every row that was left out.
    """

    risk: Estimate
    training_error: Estimate
    loo_error: Estimate
    optimism: Estimate
    pointwise: Estimate
    hypothesis: Estimate
    seed_noise: Estimate
    samples: pd.DataFrame
    influences: Floats


@dataclass(frozen=True, repr=False, eq=False)
class EstimatedStability(Result):
    """What `estimate_stability` found.

    Attributes
    ----------
    pointwise, hypothesis, loo_error, seed_noise : Estimate
        As in `SimulatedStability`, for a training set of `n_train` rows.
    n_train : int
        The rows in the largest training set.
    folds : DataFrame
        The same figures for each fold, with its held-out error as `risk`.
    risk : Estimate
        The error on the held-out folds. It heads the table, and is not one of its rows.
    why_no_intervals : str or None
        The reason, if the intervals could not be trusted and are NaN.
    """

    pointwise: Estimate
    hypothesis: Estimate
    loo_error: Estimate
    seed_noise: Estimate
    n_train: int
    folds: pd.DataFrame
    risk: Estimate
    why_no_intervals: str | None

    def to_frame(self) -> pd.DataFrame:
        """Tabulate the figures that come from removals, and their control."""
        return super().to_frame().drop("risk")

    def _shown(self) -> tuple[str, pd.DataFrame]:
        title, table = super()._shown()
        if self.why_no_intervals:
            title = f"EstimatedStability, with no intervals, since {self.why_no_intervals}"
        title += f". Held-out error {self.risk}"
        if self.seed_noise > self.hypothesis / 2 > 0:
            ratio = self.seed_noise / self.hypothesis
            title += f". A new seed alone moves the loss {ratio:.1f} times as far as a removal does"
        return title, table


def _one_sample(
    estimator: BaseEstimator,
    distribution: Distribution,
    n_samples: int,
    n_eval: int,
    removals: Removals,
    seed: int,
) -> tuple[dict[str, float], Floats | None]:
    """Study one fresh sample. Give its figures, and its rows' global influences."""
    rng = np.random.default_rng(seed)
    split = Split(*distribution.split(n_samples, n_eval, random_state=rng))
    _, found = study(estimator, split, removals, rng)
    return study_figures(found, is_regression(estimator)), found.global_influence


def _squared_errors(samples: pd.DataFrame, plain: dict[str, Estimate]) -> dict[str, Estimate]:
    """Allow for a rare sample with a huge risk or training error, in those and in their gap."""
    risk, training = (
        skewed_mean(samples[name]) if np.ptp(samples[name]) else plain[name]
        for name in ("risk", "training_error")
    )
    optimism = Estimate(plain["optimism"], risk.low - training.high, risk.high - training.low)
    return {"risk": risk, "training_error": training, "optimism": optimism}


def simulate_stability(
    estimator: BaseEstimator,
    distribution: Distribution,
    n_samples: int,
    *,
    n_repeats: int = 100,
    n_rows: int | None = None,
    n_eval: int = 2000,
    method: str = "auto",
    n_jobs: int | None = None,
    progress: bool = True,
    random_state: Seed = 0,
) -> SimulatedStability:
    """Measure a learner's two stabilities by drawing many training samples.

    Pointwise stability is ``E|ℓ(f, z_i) - ℓ(f⁻ⁱ, z_i)|``, and hypothesis stability is
    ``E|ℓ(f, Z) - ℓ(f⁻ⁱ, Z)|`` for a new point Z. The loss ℓ is 0-1 for a classifier and squared
    for a regressor. A random learner gets a new seed with each sample, which f and f⁻ⁱ share.
    The intervals treat a sample, not a row, as the unit.

    Parameters
    ----------
    estimator : classifier, regressor or pipeline
    distribution : one of `stabbook.datasets`' distributions
    n_samples : int
        The rows in a training sample.
    n_repeats : int
        The number of training samples. Equal `random_state` gives every learner the same ones.
    n_rows : int, optional
        How many random rows of each sample to leave out, one at a time. The default is all.
    n_eval : int
        New points drawn with each sample.
    method, n_jobs, progress, random_state
        As for `influence`.

    Examples
    --------
    >>> import stabbook as sb
    >>> tree, twonorm = sb.GreedyTreeClassifier(), sb.datasets.Twonorm()
    >>> found = sb.simulate_stability(tree, twonorm, 100, n_repeats=10)
    >>> found.pointwise.low > found.hypothesis.high
    True
    """
    most = np.inf if is_regression(estimator) else 1
    n_samples = check_count("n_samples", n_samples, 2)
    n_eval = check_count("n_eval", n_eval)
    removals = Removals(None if n_rows is None else check_count("n_rows", n_rows), method)
    work = partial(_one_sample, estimator, distribution, n_samples, n_eval, removals)
    seeds = seeds_from(random_state, check_count("n_repeats", n_repeats))
    found = run_all(work, seeds, "samples", n_jobs, progress)
    samples = pd.DataFrame([figures for figures, _ in found])
    influences = np.array([each_row for _, each_row in found])

    means = {}
    for name in ("risk", "training_error", "seed_noise"):
        means[name] = mean_of(samples[name], most=most)
    means["optimism"] = mean_of(samples["optimism"], least=-most, most=most)
    for name in ("loo_error", "pointwise", "hypothesis"):
        means[name] = skewed_mean(samples[name], most=most)
    if is_regression(estimator):
        means |= _squared_errors(samples, means)
    return SimulatedStability(**means, samples=samples, influences=influences)


def _dealt(units: Groups, n_folds: int, n_repeats: int, seed: int) -> list[tuple[Rows, Rows]]:
    """Deal whole groups into folds, afresh for each repeat."""
    rng = np.random.default_rng(seed)
    n = len(units.codes)
    orders = [rng.permutation(len(units)) for _ in range(n_repeats)]
    folds = [units.rows(part) for order in orders for part in np.array_split(order, n_folds)]
    return [(np.delete(np.arange(n), held_out), held_out) for held_out in folds]


def estimate_stability(
    estimator: BaseEstimator,
    X: TableLike,
    y: ArrayLike,
    *,
    groups: ArrayLike | None = None,
    cv: Splits | None = None,
    n_folds: int = 10,
    n_repeats: int = 2,
    n_rows: int | None = None,
    method: str = "auto",
    n_jobs: int | None = None,
    progress: bool = True,
    random_state: Seed = 0,
) -> EstimatedStability:
    """Estimate a learner's two stabilities from one sample, by cross-fitting.

    Each fold is held out in turn. Rows of the rest are left out one at a time, and the held-out
    rows stand in for new points. The intervals allow for folds that share data, and for rare,
    large changes that the sample did not show. They are NaN if a few huge errors, or a few large
    groups, outweigh the rest. This is an estimate and not a certificate.

    Parameters
    ----------
    estimator : classifier, regressor or pipeline
    X, y : the sample
    groups : array, optional
        Each row's group, such as its patient. Whole groups are then held out and removed, and
        the intervals count groups.
    cv : scikit-learn splitter, or list of (train, test), optional
        Takes the place of `n_folds` and `n_repeats`. Use `TimeSeriesSplit` for rows in time
        order, and then read `risk`: `loo_error` predicts a row from later ones.
    n_folds, n_repeats : int
        The number of folds, and how often the rows are dealt into folds afresh.
    n_rows : int, optional
        How many random rows or groups to leave out in each fold. The default is all, which with
        no fast path takes ``n_repeats × (n_folds - 1) × len(X)`` fits.
    method, n_jobs, progress, random_state
        As for `influence`.

    Examples
    --------
    >>> import stabbook as sb
    >>> X, y = sb.datasets.Twonorm().sample(200, random_state=0)
    >>> found = sb.estimate_stability(sb.GreedyTreeClassifier(), X, y)
    >>> 0.02 < found.hypothesis < 0.1
    True
    """
    regression = is_regression(estimator)
    X, y, _ = as_sample(X, y, None, regression, groups)
    units = as_groups(groups, len(y))
    n_rows = None if n_rows is None else check_count("n_rows", n_rows)
    if cv is None or isinstance(cv, Integral):
        n_folds = check_count("n_folds", n_folds if cv is None else cv, 2)
        if len(units) < max(n_folds, 4):
            unit = "rows" if groups is None else "groups"
            raise ValueError(f"X has {len(units)} {unit}, too few for {n_folds} folds.")
        if groups is not None and not regression:
            check_classes_spread(y, units)
        deal, *seeds = seeds_from(random_state, 1 + check_count("n_repeats", n_repeats) * n_folds)
        splits = _dealt(units, n_folds, n_repeats, deal)
    else:
        splits = splits_of(cv, X, y, groups, not regression)
        seeds = seeds_from(random_state, len(splits))
    found = cross_fit(
        estimator,
        X,
        y,
        splits,
        seeds,
        groups=groups,
        n_rows=n_rows,
        method=method,
        n_jobs=n_jobs,
        progress=progress,
    )
    folds = found.folds.drop(columns=["optimism", "removals", "training", "held_out"])
    n_train = int(found.folds["training"].max())
    return EstimatedStability(
        **found.estimates(), n_train=n_train, folds=folds, why_no_intervals=found.why_no_intervals
    )
