"""How much each training row moves a model."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator

from .._checks import (
    Floats,
    Labels,
    Rows,
    Seed,
    Sets,
    TableLike,
    as_targets,
    check_same_order,
    index_of,
    take,
)
from .._fitting import fit_copy
from .._seeding import is_random, pinned, reseeded
from .deletion import Deletions, deletions
from .deletion.logistic import threads_for
from .deletion.refitting import Approximation, gap, movement, predict
from .groups import as_groups
from .noise import is_noiseless, noise_floor
from .results import Result, largest, ranking_title
from .running import as_points, as_sample, is_regression, seeds_from


@dataclass(frozen=True, repr=False, eq=False)
class Influence(Result):
    """What `influence` found. Arrays have one entry for each row, or group, that was left out.

    Attributes
    ----------
    index : Index
        The rows, by the table's own index (by position for an array); or the groups.
    labels, predictions, loo_predictions : array
        Each row's target, and its prediction with and without it in the training set. With
        groups there is still an entry for each row, in the table's order.
    local_influence : array
        h_i: how far apart those two predictions are. For a group, the mean over its rows.
    global_influence, loss_change : array or None
        H_i, the mean change of prediction on `X_eval`, and the mean absolute change of loss.
        With two classes they are equal.
    training_error, loo_error : float
        The mean loss on all the rows, and on those left out; weighted if the rows are.
    risk : float or None
        The mean loss on `X_eval`.
    seed_noise, seed_loss_change : float or None
        As `global_influence` and `loss_change`, for a new seed with no row removed.
    noise_floor : array
        How large `global_influence`, or without `X_eval` the local one, can be by chance. Ten fits
        to all the rows, in other orders and with new seeds, set it. The printed result names no
        row below it. It is 0 for this package's learners, whose random draws follow the rows.
    sizes : array or None
        The rows in each group, if there are groups.
    approximation : object or None
        With ``method="approximate"``: the `error` of the largest changes against real refits, and
        the steps `held_fixed`.
    """

    index: pd.Index
    labels: NDArray[Any]
    predictions: NDArray[Any]
    loo_predictions: NDArray[Any]
    local_influence: Floats
    global_influence: Floats | None
    loss_change: Floats | None
    training_error: float
    loo_error: float
    risk: float | None
    seed_noise: float | None
    seed_loss_change: float | None
    noise_floor: Floats
    sizes: Rows | None = None
    approximation: Approximation | None = None

    def to_frame(self) -> pd.DataFrame:
        """Tabulate the rows or groups, under their own index."""
        rows = dict(
            label=self.labels, prediction=self.predictions, loo_prediction=self.loo_predictions
        )
        columns = (rows if self.sizes is None else {"rows": self.sizes}) | {
            "local_influence": self.local_influence,
            "global_influence": self.global_influence,
            "loss_change": self.loss_change,
        }
        return pd.DataFrame({k: v for k, v in columns.items() if v is not None}, index=self.index)

    def _shown(self) -> tuple[str, pd.DataFrame]:
        by = self.local_influence if self.global_influence is None else self.global_influence
        top = largest(by, self.noise_floor, self.predictions)
        unit = "rows" if self.sizes is None else "groups"
        title = ranking_title(len(top), f"{len(by):,} {unit}", self.noise_floor)
        errors = f"{self.training_error:.3f}, leave-one-out error {self.loo_error:.3f}"
        caveat = f". {self.approximation}" if self.approximation else ""
        return f"{title}. Training error {errors}{caveat}", self.to_frame().iloc[top]


def influence(
    estimator: BaseEstimator,
    X: TableLike,
    y: ArrayLike,
    X_eval: TableLike | None = None,
    y_eval: ArrayLike | None = None,
    *,
    rows: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    method: str = "auto",
    n_jobs: int | None = None,
    progress: bool = True,
    random_state: Seed = 0,
) -> Influence:
    """Leave out each training row in turn, and see what a model then predicts.

    With f fitted to all rows and f⁻ⁱ to all but row i, a classifier's local influence is
    ``h_i = 1[f(x_i) ≠ f⁻ⁱ(x_i)]``, its global influence is ``H_i = P[f(X) ≠ f⁻ⁱ(X)]``, and its
    loss is 0-1. A regressor's are ``|f(x_i) - f⁻ⁱ(x_i)|`` and ``E|f(X) - f⁻ⁱ(X)|``, and its loss
    is squared. All the fits share the estimator's seed. A logistic, Poisson or lasso regression is
    fitted until it has converged, whatever its `tol`, so that a change is the row's.

    Parameters
    ----------
    estimator : classifier, regressor or pipeline
        It is copied, and left as it is.
    X, y : the training set, in any form that the estimator takes
    X_eval, y_eval : optional
        Points on which to measure H_i, and their targets for the change in loss.
    rows : list of positions, or a mask, optional
        The rows to leave out. The default is all.
    groups : array, optional
        Each row's group, such as its patient. A row then leaves with its whole group.
    sample_weight : array, optional
        Passed to `fit`. A row leaves with its whole weight.
    method : {"auto", "refit", "approximate"}
        "auto" gives the same result as refitting, and is much faster for this package's trees,
        least squares, ridge and nearest neighbours. "approximate" takes one Newton step for each
        row of a `LogisticRegression`, and checks its largest changes against real refits.
    n_jobs : int, optional
        Workers, as in joblib. The result does not depend on it.
    progress : bool
        Show a bar during long work.
    random_state : int
        Seeds an estimator that has no seed, and the fits behind `seed_noise` and `noise_floor`.

    Examples
    --------
    >>> import stabbook as sb
    >>> X, y = [[0], [1], [2], [5]], [0, 0, 1, 1]
    >>> found = sb.influence(sb.GreedyTreeClassifier(), X, y, X_eval=[[0.5], [1.2], [2.5], [4]])
    >>> found.local_influence.tolist(), found.global_influence.tolist()
    ([0.0, 0.0, 1.0, 0.0], [0.0, 0.25, 0.25, 0.0])
    """
    X, targets, weights = as_sample(X, y, sample_weight, is_regression(estimator), groups)
    check_same_order(X_eval, y_eval=y_eval)
    units = as_groups(groups, len(targets), index_of(X))
    chosen = units.holding(rows)
    truth = None
    if X_eval is not None:
        X_eval = as_points(X_eval, X)
    if y_eval is not None:
        if X_eval is None:
            raise ValueError("y_eval was given without X_eval.")
        truth = as_targets(y_eval, X_eval.shape[0])
        if is_regression(estimator):
            truth = truth.astype(float)
        if (targets.dtype.kind in "iufb") != (truth.dtype.kind in "iufb"):
            raise ValueError("One of y and y_eval holds numbers and the other does not.")

    own_seed, other_seed = seeds_from(random_state, 2)
    without = deletions(
        pinned(estimator, own_seed),
        X,
        targets,
        units.sets(chosen),
        weights=weights,
        groups=units.shared,
        method=method,
        n_jobs=n_jobs,
        progress=progress,
        warn=True,
    )
    with threads_for(method, X):
        found = influence_of(without, X_eval, truth, other_seed, units.names[chosen])
        floor = _noise_floor(without, X_eval, other_seed)
        return replace(found, noise_floor=floor, approximation=without.approximation())


def _by_set(values: Floats, sets: Sets) -> Floats:
    """Average the values of the removed rows within each set."""
    if isinstance(sets, np.ndarray):
        return values
    sizes = np.array([len(rows) for rows in sets])
    return np.add.reduceat(values, np.cumsum(sizes) - sizes) / sizes


def _noise_floor(without: Deletions, X_eval: TableLike | None, seed: int) -> Floats:
    """Give each removal's floor: for its global influence, or with no points for its local one."""
    n_sets = len(without.sets)
    if is_noiseless(without):
        return np.zeros(n_sets)
    regression = is_regression(without.estimator)
    points = take(without.X, without.rows) if X_eval is None else X_eval
    before = predict(without.model, points)

    def change(refit: BaseEstimator) -> Floats:
        gaps = gap(before, predict(refit, points), regression)
        return _by_set(gaps, without.sets) if X_eval is None else np.full(n_sets, gaps.mean())

    return noise_floor(without, change, n_sets, seed)


def _mean_loss(predictions: Labels, truth: Labels, weights: Floats, regression: bool) -> float:
    """Give the weighted mean loss, or NaN if no row has weight."""
    if not weights.any():
        return math.nan
    return float(np.average(gap(predictions, truth, regression) ** 2, weights=weights))


def influence_of(
    without: Deletions, X_eval: TableLike | None, y_eval: Labels | None, seed: int, index: pd.Index
) -> Influence:
    """Sum up some deletions, and refit once with another `seed` as their control."""
    y = without.y
    rows = without.rows
    regression = is_regression(without.estimator)
    found = without.effects(X_eval, y_eval)
    fitted = predict(without.model, without.X)
    local = _by_set(gap(fitted[rows], found.own, regression), without.sets)
    sizes = None
    order = np.arange(len(rows))
    if len(rows) > len(without.sets):  # There are groups.
        sizes = np.array([len(group) for group in without.sets])
        order = np.argsort(rows)

    risk = None
    seed_noise = seed_loss_change = 0.0
    if X_eval is not None:
        before = predict(without.model, X_eval)
        if y_eval is not None:
            risk = _mean_loss(before, y_eval, np.ones(len(y_eval)), regression)
        if is_random(without.estimator):
            estimator = reseeded(without.estimator, seed)
            other = fit_copy(estimator, without.X, y, without.weights, groups=without.groups)
            noise = movement(before, predict(other, X_eval), y_eval, regression)
            seed_noise = float(noise.of_prediction)
            seed_loss_change = float(noise.of_loss)

    weights = np.ones(len(y)) if without.weights is None else without.weights
    return Influence(
        index=index,
        labels=y[rows][order],
        predictions=fitted[rows][order],
        loo_predictions=found.own[order],
        local_influence=local,
        global_influence=None if X_eval is None else found.moved,
        loss_change=None if y_eval is None else found.loss_moved,
        training_error=_mean_loss(fitted, y, weights, regression),
        loo_error=_mean_loss(found.own, y[rows], weights[rows], regression),
        risk=risk,
        seed_noise=None if X_eval is None else seed_noise,
        seed_loss_change=None if y_eval is None else seed_loss_change,
        noise_floor=np.zeros(len(local)),
        sizes=sizes,
    )
