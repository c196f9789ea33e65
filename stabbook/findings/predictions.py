"""One prediction at a time: which rows made it, and how far another sample would move it."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from .._checks import Flags, Floats, Labels, Seed, TableLike, check_count, index_of
from .._fitting import fit_copy, fit_rows
from .._seeding import is_random, pinned, reseeded
from ..measures.deletion import Deletions, deletions
from ..measures.deletion.logistic import threads_for
from ..measures.deletion.refitting import Approximation, predict
from ..measures.groups import Groups, as_groups
from ..measures.noise import is_noiseless, noise_floor
from ..measures.results import Result, largest, ranking_title
from ..measures.running import as_points, as_sample, is_regression, run_all, seeds_from
from .decisions import check_threshold, class_counts, event_of

_OTHER_SEEDS = 5
_POINTS_SHOWN = 5
MOST_CELLS = 500_000_000  # in a table of refits × points, which then takes 4 GB


def _check_table_size(n_refits: int, n_points: int, cure: str) -> None:
    """Refuse, before any refit, a result that would be too large to hold."""
    if n_refits * n_points > MOST_CELLS:
        gigabytes = n_refits * n_points * 8e-9
        raise ValueError(
            f"{n_refits:,} refits × {n_points:,} points would take {gigabytes:,.0f} GB, and the "
            f"limit is {MOST_CELLS * 8e-9:.0f} GB. Ask about fewer points, or {cure}."
        )


def bootstrap_fit(
    estimator: BaseEstimator, X: TableLike, y: Labels, groups: Groups, seed: int
) -> Any:
    """Draw as many groups (or rows) as there are, with replacement, and fit again."""
    rows = groups.rows(np.random.default_rng(seed).integers(len(groups), size=len(groups)))
    return fit_rows(estimator, X, y, rows, groups=groups.shared)


def _watched(model: BaseEstimator, X_eval: TableLike, label: Hashable) -> tuple[Any, str]:
    """Give the class whose probability is followed at each point, and say what is followed."""
    if is_regression(model):
        if label is not None:
            raise ValueError("label names a class, and a regressor has none.")
        return None, "prediction"
    classes = model.classes_.tolist()
    kind = "probability" if hasattr(model, "predict_proba") else "vote (0 or 1)"
    if label is None and len(classes) != 2:
        return predict(model, X_eval), f"{kind} of the predicted class"
    if label is not None and (np.asarray(label).ndim or label not in classes):
        raise ValueError(f"label is {label!r}, but the classes are {classes}.")
    place = 1 if label is None else classes.index(label)
    return model.classes_[np.full(X_eval.shape[0], place)], f"{kind} of {classes[place]!r}"


@dataclass(frozen=True, repr=False, eq=False)
class PredictionInfluence(Result):
    """What `prediction_influence` found.

    Attributes
    ----------
    changes : array of shape (rows removed, points)
        ``f(x) - f⁻ⁱ(x)``. It is positive where the row raises the prediction.
    original : array
        f(x), from all the rows.
    index, points : Index
        The removed rows or groups, and the points.
    label : array or None
        At each point, the class whose probability is f.
    quantity : str
        What f is, in words.
    noise_floor : array
        At each point, how large a change can be by chance, as in `Influence`.
    approximation : object or None
        As in `Influence`.
    """

    changes: Floats
    original: Floats
    index: pd.Index
    points: pd.Index
    label: Any
    quantity: str
    noise_floor: Floats
    approximation: Approximation | None = None

    def to_frame(self) -> pd.DataFrame:
        """Tabulate the changes, with a column for each point."""
        return pd.DataFrame(self.changes, self.index, self.points)

    def _shown(self) -> tuple[str, pd.DataFrame]:
        shown = self.to_frame().iloc[:, :_POINTS_SHOWN]
        floor = self.noise_floor[:_POINTS_SHOWN]
        sizes = shown.abs().to_numpy()
        top = largest(np.where(sizes > floor, sizes, 0).max(axis=1), 0, self.original)
        about = f" on the {self.quantity}"
        if len(self.points) > _POINTS_SHOWN:
            about += f" at the first {_POINTS_SHOWN} of {len(self.points):,} points"
        title = ranking_title(len(top), f"{len(shown):,} removals", floor, about)
        if self.approximation:
            title += f". {self.approximation}"
        return title, shown.iloc[top].add_prefix("change at ")


def _noise_floor(without: Deletions, X_eval: TableLike, label: Hashable, seed: int) -> Floats:
    """Give each point's floor. None is below the table's mean, since ten fits can agree by luck."""
    if is_noiseless(without):
        return np.zeros(X_eval.shape[0])
    model = without.model
    tables = X_eval, without.X
    classes = [_watched(model, table, label)[0] for table in tables]

    def watch(fit: BaseEstimator) -> Floats:
        return np.hstack([predict(fit, *watched) for watched in zip(tables, classes)])

    before = watch(model)
    n_changes = len(without.sets) * min(X_eval.shape[0], _POINTS_SHOWN)
    floors = noise_floor(without, lambda refit: before - watch(refit), n_changes, seed)
    at_points, at_rows = np.split(floors, [X_eval.shape[0]])
    return np.maximum(at_points, at_rows.mean())


def prediction_influence(
    estimator: BaseEstimator,
    X: TableLike,
    y: ArrayLike,
    X_eval: TableLike,
    *,
    rows: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    label: Hashable = None,
    sample_weight: ArrayLike | None = None,
    method: str = "auto",
    n_jobs: int | None = None,
    progress: bool = True,
    random_state: Seed = 0,
) -> PredictionInfluence:
    """Find which training rows drive each of some predictions: ``f(x) - f⁻ⁱ(x)``, with its sign.

    For a classifier f is a probability; one without `predict_proba` gives 0 or 1.

    Parameters
    ----------
    X_eval : the points to predict
        The result has 8 bytes for each removal and point, and more than 4 GB is refused.
    label : optional
        The class whose probability is f. The default is the second of two classes, and otherwise
        the class that the model on all rows predicts at each point.
    estimator, X, y, rows, groups, sample_weight, method, n_jobs, progress, random_state
        As for `influence`.

    Examples
    --------
    >>> import stabbook as sb
    >>> from sklearn.dummy import DummyRegressor
    >>> found = sb.prediction_influence(DummyRegressor(), [[0], [1], [2]], [0, 0, 6], [[1]])
    >>> found.changes.tolist()
    [[-1.0], [-1.0], [2.0]]
    """
    X, y, weights = as_sample(X, y, sample_weight, is_regression(estimator), groups)
    units = as_groups(groups, len(y), index_of(X))
    X_eval = as_points(X_eval, X)
    chosen = units.holding(rows)
    own_seed, other_seed = seeds_from(random_state, 2)
    estimator = pinned(estimator, own_seed)

    _check_table_size(len(chosen), X_eval.shape[0], "fewer `rows`; `influence` keeps no table")
    without = deletions(
        estimator,
        X,
        y,
        units.sets(chosen),
        weights=weights,
        groups=units.shared,
        method=method,
        n_jobs=n_jobs,
        progress=progress,
        warn=True,
    )
    with threads_for(method, X):
        classes, quantity = _watched(without.model, X_eval, label)
        original = predict(without.model, X_eval, classes)
        changes = original - without.predictions(X_eval, classes)
        return PredictionInfluence(
            changes=changes,
            original=original,
            index=units.names[chosen],
            points=index_of(X_eval),
            label=classes,
            quantity=quantity,
            noise_floor=_noise_floor(without, X_eval, label, other_seed),
            approximation=without.approximation(),
        )


@dataclass(frozen=True, repr=False, eq=False)
class PredictionStability(Result):
    """What `prediction_stability` found. Arrays have an entry for each point.

    Attributes
    ----------
    original : array
        The prediction from all the rows.
    low, high : array
        The middle 95% of the refitted predictions. This range shows instability. It is not a
        confidence interval for the true value: a model can be steady and wrong.
    mean_shift : array
        The mean absolute difference between a refitted prediction and the original.
    flip_rate : array or None
        For a classifier, the share of refits that decide otherwise: at `threshold`, if it is given.
    predictions : array of shape (n_resamples, points)
    seed_noise : float
        The mean shift over all points for new seeds, with no resampling.
    threshold : float or None
    points, label, quantity
        As in `PredictionInfluence`.
    """

    original: Floats
    low: Floats
    high: Floats
    mean_shift: Floats
    flip_rate: Floats | None
    predictions: Floats
    seed_noise: float
    threshold: float | None
    points: pd.Index
    label: Any
    quantity: str

    def to_frame(self) -> pd.DataFrame:
        """Tabulate the points, under their own index."""
        names = ["original", "low", "high", "mean_shift", "flip_rate"]
        columns = {name: getattr(self, name) for name in names}
        return pd.DataFrame({k: v for k, v in columns.items() if v is not None}, self.points)

    def _shown(self) -> tuple[str, pd.DataFrame]:
        title = (
            f"Resampling moves the {self.quantity} by {self.mean_shift.mean():.3g} on average, and "
            f"a new seed by {self.seed_noise:.3g}. "
        )
        if self.flip_rate is not None:
            what = "predicted classes"
            if self.threshold is not None:
                what = f"decisions at a threshold of {self.threshold:g}"
            title += f"It flips {self.flip_rate.mean():.1%} of the {what}. "
        title += (
            "Below are the least steady points. Their ranges show instability, and are not "
            "confidence intervals"
        )
        return title, self.to_frame().iloc[largest(self.mean_shift, 0, self.original)]


def prediction_stability(
    estimator: BaseEstimator,
    X: TableLike,
    y: ArrayLike,
    X_eval: TableLike | None = None,
    *,
    n_resamples: int = 200,
    groups: ArrayLike | None = None,
    threshold: float | None = None,
    label: Hashable = None,
    n_jobs: int | None = None,
    progress: bool = True,
    random_state: Seed = 0,
) -> PredictionStability:
    """Refit on bootstrap samples, and see how far each prediction moves (Riley and Collins).

    A point's mean shift is ``(1/B) Σ |f_b(x) - f(x)|``. The range of the ``f_b(x)`` shows
    instability, and is not a confidence interval for the true risk or value. All the fits share
    the estimator's seed. `stabbook.plots.prediction_stability` draws the result.

    Parameters
    ----------
    X_eval : optional
        The points to predict. The default is `X`.
    n_resamples : int
    groups : array, optional
        Each row's group. Whole groups are then resampled.
    threshold : float, optional
        The risk above which you act, for two classes. Flips are then counted there. The risk is
        the probability of `label`, which with a threshold is by default the rarer class.
    estimator, X, y, label, n_jobs, progress, random_state
        As for `prediction_influence`.

    Examples
    --------
    >>> import stabbook as sb
    >>> from sklearn.linear_model import LinearRegression
    >>> X, y = sb.datasets.NoisySine().sample(100, random_state=0)
    >>> found = sb.prediction_stability(LinearRegression(), X, y, [[0.5], [3]], n_resamples=50)
    >>> bool(found.mean_shift[1] > 5 * found.mean_shift[0])
    True
    """
    X, y, _ = as_sample(X, y, None, is_regression(estimator), groups)
    units = as_groups(groups, len(y))
    X_eval = X if X_eval is None else as_points(X_eval, X)
    count = check_count("n_resamples", n_resamples, 2)
    _check_table_size(count, X_eval.shape[0], "use fewer resamples")
    check_threshold(estimator, threshold)
    if threshold is not None:
        counts = class_counts(y)
        label = counts.index[event_of(counts, label, threshold)]

    own_seed, *seeds = seeds_from(random_state, 1 + _OTHER_SEEDS + count)
    estimator = pinned(estimator, own_seed)
    model = fit_copy(estimator, X, y, groups=units.shared, warn=True, progress=progress)
    classes, quantity = _watched(model, X_eval, label)

    def read(fit: BaseEstimator) -> tuple[Floats, Labels]:
        """Give a fit's predictions, and its decisions."""
        values = predict(fit, X_eval, classes)
        if threshold is not None:
            return values, values > threshold
        return values, values if classes is None else predict(fit, X_eval)

    original, decided = read(model)

    def resampled(seed: int) -> tuple[Floats, Flags]:
        values, decisions = read(bootstrap_fit(estimator, X, y, units, seed))
        return values, decisions != decided

    found = run_all(resampled, seeds[_OTHER_SEEDS:], "fits", n_jobs, progress)
    table, flips = (np.array(part) for part in zip(*found))
    seed_noise = 0.0
    for seed in seeds[:_OTHER_SEEDS] if is_random(estimator) else ():
        other = fit_copy(reseeded(estimator, seed), X, y, groups=units.shared)
        seed_noise += np.abs(predict(other, X_eval, classes) - original).mean() / _OTHER_SEEDS
    low, high = np.quantile(table, [0.025, 0.975], axis=0)
    return PredictionStability(
        original=original,
        low=low,
        high=high,
        mean_shift=np.abs(table - original).mean(axis=0),
        flip_rate=None if classes is None else flips.mean(axis=0),
        predictions=table,
        seed_noise=float(seed_noise),
        threshold=threshold,
        points=index_of(X_eval),
        label=classes,
        quantity=quantity,
    )
