"""Splitting a learner's error into noise, bias and variance."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import stats
from sklearn.base import BaseEstimator

from .._checks import (
    Flags,
    Floats,
    Labels,
    Rows,
    Seed,
    TableLike,
    as_rows,
    check_count,
    encode_labels,
    take,
)
from .._fitting import fit_copy, labels_from
from .._seeding import reseeded
from ..datasets import Distribution, Empirical
from .results import Estimate, Result, reach_up, reaching
from .running import as_sample, is_regression, run_all, seeds_from

_PARTS = ("noise", "bias", "variance", "error")
_RESAMPLES = 100


@runtime_checkable
class KnownRegression(Protocol):
    """A distribution that knows its best prediction and its noise."""

    noise_variance: float

    def regression(self, X: ArrayLike) -> Floats: ...


@runtime_checkable
class KnownProbabilities(Protocol):
    """A distribution that knows the probability of each class at each point."""

    classes: Labels

    def probabilities(self, X: ArrayLike) -> Floats: ...


def _squared(optimal: Floats, noise: float, predictions: Floats, shares: Floats) -> dict[str, Any]:
    """Split squared loss at each point. The `shares` weigh the fits, and at each point sum to 1."""
    main = (shares * predictions).sum(axis=0)
    return {
        "noise": np.full(len(optimal), noise),
        "bias": (main - optimal) ** 2,
        "variance": (shares * (predictions - main) ** 2).sum(axis=0),
        "error": noise + (shares * (predictions - optimal) ** 2).sum(axis=0),
        "main": main,
        "optimal": optimal,
    }


def _zero_one(classes: Labels, truth: Floats, chose: Flags, shares: Floats) -> dict[str, Any]:
    """Split 0-1 loss, given the true probabilities and where each fit chose each class."""
    votes = (chose * shares).sum(axis=1).T.round(12)  # Rounding must not decide a tie.
    main = votes.argmax(axis=1)
    best = truth.max(axis=1)
    main_right = truth[np.arange(len(main)), main]
    right = (votes * truth).sum(axis=1)
    return {
        "noise": 1 - best,
        "bias": best - main_right,
        "variance": main_right - right,
        "error": 1 - right,
        "main": classes[main],
        "optimal": classes[truth.argmax(axis=1)],
        "zero_one_variance": 1 - votes.max(axis=1),
    }


@dataclass(frozen=True, repr=False, eq=False)
class BiasVariance(Result):
    """What `bias_variance` found. Overall and at each point, noise + bias + variance = error.

    Attributes
    ----------
    noise, bias, variance, error : Estimate
        Means over the evaluation points. Under squared loss, `bias` is the squared bias.
    points : DataFrame
        The same four at each point, with the `main` prediction (the mean, or the commonest label)
        and the `optimal` one. Under 0-1 loss, `zero_one_variance` is the share of fits that
        differ from the main prediction.
    X_eval : array
    predictions : array of shape (n_repeats, points)
    noise_known : bool
        False for an `Empirical` distribution, whose `bias` holds its noise too.
    """

    noise: Estimate
    bias: Estimate
    variance: Estimate
    error: Estimate
    points: pd.DataFrame
    X_eval: Any
    predictions: NDArray[Any]
    noise_known: bool = True

    def _shown(self) -> tuple[str, pd.DataFrame]:
        title, table = super()._shown()
        if not self.noise_known:
            title += ". In a table of real rows noise cannot be told from bias, so bias holds both"
        return title, table


class _Points(NamedTuple):
    """Where the fits are judged, and the truth there."""

    X: TableLike
    judged: Flags  # for each fit and point: whether that point is new to that fit
    truth: Floats  # the best prediction, or each class's probability
    classes: Labels | None = None
    noise_variance: float = 0.0
    unseen: float = 0.0  # what two more of the wildest target that was passed over would add


def _new_points(distribution: Distribution, X: TableLike, n_fits: int, regression: bool) -> _Points:
    """Ask a distribution for its truth at some points."""
    judged = np.ones((n_fits, X.shape[0]), bool)
    if regression and isinstance(distribution, KnownRegression):
        return _Points(X, judged, distribution.regression(X), None, distribution.noise_variance)
    if not regression and isinstance(distribution, KnownProbabilities):
        return _Points(X, judged, distribution.probabilities(X), distribution.classes)
    truth = "regression function" if regression else "class probabilities"
    raise ValueError(f"{type(distribution).__name__} has no known {truth}.")


def _table_points(
    table: Empirical, rows: Rows, n_samples: int, seeds: list[int], regression: bool
) -> _Points:
    """Judge each fit on those of some rows that its sample lacks. A row's target is its truth."""
    n_rows = len(table.y)
    if len(seeds) * (n_rows - n_samples) < 3 * n_rows:
        raise ValueError(
            f"Samples of {n_samples:,} of the {n_rows:,} rows leave each row out of too few of the "
            f"{len(seeds)} fits to judge them on it. Lower n_samples, or raise n_repeats."
        )
    samples = [table._shuffle(n_samples, seed)[:n_samples] for seed in seeds]
    judged = np.array([~np.isin(rows, sample) for sample in samples])
    enough = judged.sum(axis=0) >= 2
    rows = rows[enough]
    X, y, _ = as_sample(table.X, table.y, regression=regression)
    if regression:
        passed_over = np.delete(y, np.intersect1d(rows, samples))
        unseen = 2 * np.max((passed_over - np.median(y)) ** 2, initial=0) / n_rows
        return _Points(take(X, rows), judged[:, enough], y[rows], unseen=unseen)
    classes, codes = encode_labels(y)
    return _Points(take(X, rows), judged[:, enough], np.eye(len(classes))[codes[rows]], classes)


def _with_intervals(
    split: Callable[[Floats], dict[str, Any]], judged: Flags, drawn: bool, rng: np.random.Generator
) -> dict[str, Estimate]:
    """Average each part over the points, and resample the fits and any `drawn` points."""
    n_fits, n_points = judged.shape

    def means(fit_counts: Floats, point_counts: Floats) -> Floats:
        weights = judged * fit_counts[:, None]
        totals = weights.sum(axis=0)
        parts = split(weights / np.maximum(totals, 1))
        return np.average([parts[name] for name in _PARTS], 1, point_counts * (totals > 0))

    def resampled(n: int) -> Floats:
        return np.bincount(rng.integers(n, size=n), minlength=n).astype(np.float64)

    found = means(np.ones(n_fits), np.ones(n_points))
    replicas = []
    for _ in range(_RESAMPLES):
        point_counts = resampled(n_points) if drawn else np.ones(n_points)
        replicas.append(means(resampled(n_fits), point_counts))
    # Too few fits move variance into bias. The replicas show by how much, so reach back that far.
    corrected = 2 * found - np.mean(replicas, axis=0)
    half = stats.t.ppf(0.975, n_fits - 1) * np.std(replicas, axis=0, ddof=1)
    lows = np.minimum(found, corrected) - half
    highs = np.maximum(found, corrected) + half
    lows = np.where(np.min(replicas, axis=0) < 0, lows, lows.clip(0))
    return dict(zip(_PARTS, map(Estimate, found, lows, highs)))


def _with_long_tails(
    overall: dict[str, Estimate],
    by_point: pd.DataFrame,
    predictions: Floats,
    drawn: bool,
    unseen: float,
) -> dict[str, Estimate]:
    """Raise the upper ends of squared losses, since a rare fit or point may have a huge one."""
    by_fit = ((predictions - by_point["main"].to_numpy()) ** 2).mean(axis=1)
    unseen_fits = 2 * (by_fit.max() - by_fit.mean()) / len(by_fit)
    raised = dict(overall)
    for name in ("bias", "variance", "error"):
        if part := overall[name]:
            half = part.high - part + (0 if name == "bias" else unseen_fits)
            largest = by_point[name].max() if drawn else part
            raised[name] = reaching(part, reach_up(part, half, largest, len(by_point)) + unseen)
    return raised


def bias_variance(
    estimator: BaseEstimator,
    distribution: Distribution,
    n_samples: int,
    *,
    loss: str | None = None,
    n_repeats: int = 100,
    X_eval: TableLike | None = None,
    n_eval: int = 1000,
    n_jobs: int | None = None,
    progress: bool = True,
    random_state: Seed = 0,
) -> BiasVariance:
    """Fit a learner to many training samples, and split its expected error in three.

    Noise is the loss of the optimal prediction. Bias is what the main prediction (the mean fit,
    or the commonest label) loses beyond that, and variance is what a single fit loses beyond the
    main one. Under squared loss these are ``σ²``, ``(E f - f*)²`` and ``E(f - E f)²``. Under 0-1
    loss variance can be negative, where the main prediction is wrong.

    The main prediction comes from `n_repeats` fits, so about ``1/n_repeats`` of the variance is
    counted as bias, which the intervals allow for. They resample the fits, and the points too if
    those were drawn.

    Parameters
    ----------
    estimator : regressor or classifier
    distribution : one of `stabbook.datasets`' distributions
        On an `Empirical` table, each fit is judged only on rows that its sample lacks.
    n_samples : int
        The rows in a training sample.
    loss : {"squared", "zero_one"}, optional
        It follows from the estimator: squared for a regressor, and 0-1 for a classifier.
    n_repeats : int
        The number of training samples.
    X_eval : array, optional
        Where to evaluate. The default is `n_eval` points from the distribution, or all the rows of
        a smaller table.
    n_eval : int
    n_jobs, progress, random_state
        As for `influence`.

    Examples
    --------
    >>> import stabbook as sb
    >>> from sklearn.linear_model import LinearRegression
    >>> found = sb.bias_variance(LinearRegression(), sb.datasets.NoisySine(), 100, n_repeats=20)
    >>> found.bias > 10 * found.variance
    True
    """
    regression = is_regression(estimator)
    if loss not in (None, "squared" if regression else "zero_one"):
        raise ValueError(
            f'loss must be "zero_one" for a classifier, or "squared" for a regressor; got {loss!r}.'
        )
    check_count("n_samples", n_samples)
    check_count("n_eval", n_eval)
    first, *seeds = seeds_from(random_state, 1 + check_count("n_repeats", n_repeats, 2))
    rng = np.random.default_rng(first)
    drawn = X_eval is None
    if isinstance(distribution, Empirical):
        if not drawn:
            raise ValueError("A table is judged on its own held-out rows, so leave X_eval out.")
        rows = rng.permutation(len(distribution.y))[:n_eval]
        points = _table_points(distribution, rows, n_samples, seeds, regression)
    else:
        if drawn:
            X_eval, _ = distribution.sample(n_eval, random_state=rng)
        points = _new_points(distribution, as_rows(X_eval, "X_eval"), n_repeats, regression)

    def fit_and_predict(seed: int) -> Labels:
        sample = distribution.sample(n_samples, random_state=seed)
        return labels_from(fit_copy(reseeded(estimator, seed), *sample), points.X)

    predictions = np.array(run_all(fit_and_predict, seeds, "samples", n_jobs, progress))
    if points.classes is None:
        split = partial(_squared, points.truth, points.noise_variance, predictions)
    else:
        chose = predictions == points.classes[:, None, None]
        split = partial(_zero_one, points.classes, points.truth, chose)

    overall = _with_intervals(split, points.judged, drawn, rng)
    by_point = pd.DataFrame(split(points.judged / points.judged.sum(axis=0)))
    if regression:
        overall = _with_long_tails(overall, by_point, predictions, drawn, points.unseen)
    noise_known = not isinstance(distribution, Empirical)
    if not noise_known:
        overall["noise"] = Estimate(0, np.nan, np.nan)
    return BiasVariance(
        **overall,
        points=by_point,
        X_eval=points.X,
        predictions=predictions,
        noise_known=noise_known,
    )
