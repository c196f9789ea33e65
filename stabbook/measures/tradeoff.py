"""The price of a steadier tree: held-out accuracy against sensitivity, as ε or a penalty grows."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from numbers import Real
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.metrics import brier_score_loss, get_scorer, get_scorer_names, roc_auc_score

from .._checks import Labels, Rows, Seed, TableLike, check_count, encode_labels, take
from .._fitting import unwrap
from .._seeding import reseeded
from ..trees.estimators import TreeClassifier
from .deletion.refitting import predict, probabilities
from .groups import Groups, as_groups
from .results import Result, side_by_side, skewed_mean
from .running import as_sample, check_classifier, run_all, seeds_from
from .sensitivity import Experiment, plan_removals

Scoring: TypeAlias = str | Callable[..., float]

_RANGES = {
    "train_accuracy": (0, 1),
    "test_accuracy": (0, 1),
    "accuracy_loss": (-1, 1),
    "train_score": (-math.inf, math.inf),
    "test_score": (-math.inf, math.inf),
    "score_loss": (-math.inf, math.inf),
    "sensitivity": (0, math.inf),
    "normalized": (0, 1),
    "identical": (0, 1),
    "nodes": (1, math.inf),
}


def check_accuracy_loss(value: object) -> None:
    """Refuse an accuracy budget that is not a share."""
    if not isinstance(value, Real) or not 0 <= float(value) < 1:
        raise ValueError(
            "max_accuracy_loss must be a share from 0 to below 1 (0.01 is one point); "
            f"got {value!r}."
        )


@dataclass(frozen=True, repr=False, eq=False)
class Tradeoff(Result):
    """What `tradeoff` found.

    Attributes
    ----------
    samples : DataFrame
        A row for each `seed` and `epsilon`: `train_accuracy`, `test_accuracy`, `accuracy_loss`
        (held-out, against ε = 0 on the same split), `sensitivity`, `normalized` and `identical`
        (as in `Sensitivity`), and `nodes`. An optimal tree has `penalty` in place of `epsilon`. A
        `scoring` that is no accuracy adds `train_score`, `test_score` and `score_loss`.
    """

    samples: pd.DataFrame

    @property
    def _setting(self) -> str:
        """The name of the parameter that was varied."""
        return "penalty" if "penalty" in self.samples else "epsilon"

    @property
    def _figures(self) -> list[str]:
        """The names of the figures that were measured."""
        return [name for name in _RANGES if name in self.samples]

    def to_frame(self) -> pd.DataFrame:
        """Tabulate, by ε, each figure's mean over seeds and its interval (`_low`, `_high`)."""
        found = {}
        for value, seeds in self.samples.groupby(self._setting):
            found[value] = {
                name: skewed_mean(seeds[name], *_RANGES[name]) for name in self._figures
            }
        return side_by_side(found, self._setting)

    def best(self, max_accuracy_loss: float = 0.01) -> float:
        """Give the ε of least normalised sensitivity among those that lose no more than this.

        The loss is the mean held-out one, so 0.01 is one point. It is `score_loss` where there is
        one. ε = 0 always qualifies.
        """
        check_accuracy_loss(max_accuracy_loss)
        means = self.samples.groupby(self._setting).mean()
        loss = means["score_loss" if "score_loss" in means else "accuracy_loss"]
        return float(means["normalized"][loss <= max_accuracy_loss + 1e-12].idxmin())

    def _shown(self) -> tuple[str, pd.DataFrame]:
        return f"Means over {self.samples['seed'].nunique()} seeds", self.to_frame()[self._figures]


def _accuracy(model: BaseEstimator, X: TableLike, y: Labels, balanced: bool) -> float:
    """Give the share of right labels; or, if `balanced`, its mean over the classes."""
    right = model.predict(X) == y
    return float(pd.Series(right).groupby(y).mean().mean() if balanced else right.mean())


def _auc(model: BaseEstimator, X: TableLike, y: Labels) -> float:
    """Average the AUC of each class against the rest."""
    classes, codes = encode_labels(y)
    if len(classes) < 2:
        raise ValueError("An AUC needs two classes in each part, but a split left only one.")
    chances = [predict(model, X, classes[np.full(len(y), k)]) for k in range(len(classes))]
    return roc_auc_score(np.eye(len(classes))[codes], np.transpose(chances))


def _brier(model: BaseEstimator, X: TableLike, y: Labels) -> float:
    """Give minus the Brier score."""
    classes, codes = encode_labels(np.concatenate([y, model.classes_]))
    chances = probabilities(model, X, classes)
    return -brier_score_loss(codes[: len(y)], chances, labels=range(len(classes)))


def _scorer(scoring: Scoring) -> Callable[..., float] | None:
    """Find what is to be scored beside accuracy, if anything."""
    ours = {"accuracy": None, "balanced_accuracy": None, "auc": _auc, "brier": _brier}
    ours |= {"roc_auc": _auc, "neg_brier_score": _brier}  # theirs refuse some kinds of label
    if callable(scoring):
        return scoring
    if not isinstance(scoring, str) or scoring not in (*ours, *get_scorer_names()):
        raise ValueError(
            'scoring must be "accuracy", "balanced_accuracy", "auc", "brier", or a scikit-learn '
            f"scorer or its name; got {scoring!r}."
        )
    return ours[scoring] if scoring in ours else get_scorer(scoring)


@dataclass(frozen=True, eq=False)
class _Study:
    """A tree, its table, and the values of one setting to try."""

    estimator: BaseEstimator
    X: TableLike
    y: Labels
    units: Groups
    setting: str
    values: list[float]
    test_size: float
    scoring: Scoring
    remove: float
    n_trials: int | None

    def split(self, seed: int) -> tuple[Rows, Rows]:
        """Hold out evenly spaced groups from an order that is shuffled within classes."""
        rng = np.random.default_rng([seed, 1])
        order = self.units.by_class(self.y, rng)
        so_far = np.floor(np.arange(len(order) + 1) * self.test_size + rng.random())
        held_out = np.diff(so_far) > 0
        return self.units.rows(order[~held_out]), self.units.rows(order[held_out])

    def one_seed(self, numbered_seed: tuple[int, int]) -> list[dict[str, float]]:
        """Try every value on one split, with one noise. The first value is the reference."""
        number, seed = numbered_seed
        training_rows, test_rows = self.split(seed)
        train = take(self.X, training_rows), self.y[training_rows]
        test = take(self.X, test_rows), self.y[test_rows]
        codes = pd.factorize(self.units.codes[training_rows])[0]
        kept = Groups(codes, pd.RangeIndex(codes.max() + 1))
        plan = plan_removals(self.remove, self.n_trials, len(kept))
        experiment = Experiment(*train, None, kept, plan)

        estimator = reseeded(self.estimator, seed)
        balanced = self.scoring == "balanced_accuracy"
        scorer = _scorer(self.scoring)
        lines: list[dict[str, float]] = []
        for value in self.values:
            estimator.set_params(**{unwrap(estimator).prefix + self.setting: value})
            trials = experiment.run(estimator, seeds_from(seed, 1)[0])
            accuracy = _accuracy(trials.model, *test, balanced)
            line = {
                "seed": number,
                self.setting: value,
                "train_accuracy": _accuracy(trials.model, *train, balanced),
                "test_accuracy": accuracy,
                "accuracy_loss": lines[0]["test_accuracy"] - accuracy if lines else 0.0,
                "sensitivity": trials.table["distance"].mean(),
                "normalized": trials.table["normalized"].mean(),
                "identical": (trials.table["distance"] == 0).mean(),
                "nodes": trials.original.size,
            }
            lines.append(line)
            if scorer:
                line["train_score"] = scorer(trials.model, *train)
                line["test_score"] = scorer(trials.model, *test)
                line["score_loss"] = lines[0]["test_score"] - line["test_score"]
        return lines


def tradeoff(
    estimator: BaseEstimator,
    X: TableLike,
    y: ArrayLike,
    *,
    epsilons: Iterable[float] = (0.01, 0.03, 0.1, 0.3, 1.0),
    penalties: Iterable[float] = (0.06, 0.12, 0.25, 0.5, 1.0),
    remove: float = 1,
    n_trials: int | None = None,
    n_seeds: int = 20,
    test_size: float = 0.3,
    scoring: Scoring = "accuracy",
    groups: ArrayLike | None = None,
    n_jobs: int | None = None,
    progress: bool = True,
    random_state: Seed = 0,
) -> Tradeoff:
    """Measure a tree's accuracy and sensitivity at several ε, or at several penalties.

    Each seed has its own stratified split and its own noise, which all the ε share. Accuracy is
    judged on the held-out rows. The intervals are over seeds, so they speak of this table and not
    of new data. ε = 0, which adds no noise, is always included as the reference.

    Parameters
    ----------
    estimator : StableTreeClassifier or OptimalTreeClassifier, or a pipeline that ends in one
    X, y : the data
    epsilons, penalties : list of float
        For the randomised tree, and for the optimal. A penalty of 0 is the second's reference.
    remove, n_trials
        As for `average_sensitivity`, on the training part.
    n_seeds : int
    test_size : float
        The share of rows held out.
    scoring : "accuracy", "balanced_accuracy", "auc", "brier", or a scikit-learn scorer or its name
        The second gives each class an equal say. The later ones are reported beside accuracy, and
        greater is better, so "brier" is minus the Brier score. With more than two classes, "auc"
        is the mean over each class against the rest.
    groups : array, optional
        Each row's group. Whole groups are then held out and removed.
    n_jobs, progress, random_state
        As for `influence`.

    Examples
    --------
    >>> import stabbook as sb
    >>> X, y = sb.datasets.load_breast_cancer_original()
    >>> found = sb.tradeoff(sb.StableTreeClassifier(), X, y, epsilons=[0.1], n_seeds=5)
    >>> found.best(max_accuracy_loss=0.05)
    0.1
    """
    check_classifier(estimator)
    last = unwrap(estimator).last
    has_penalty = isinstance(last, TreeClassifier) and "penalty" in last.get_params()
    setting = "penalty" if has_penalty else "epsilon"
    if setting not in last.get_params():
        raise TypeError(
            "tradeoff varies epsilon or an optimal tree's penalty, which "
            f"{type(last).__name__} does not have."
        )
    _scorer(scoring)
    X, y, _ = as_sample(X, y, groups=groups)
    units = as_groups(groups, len(y))
    unit = "rows" if groups is None else "groups"
    if not isinstance(test_size, Real) or not 1 <= test_size * len(units) <= len(units) - 2:
        raise ValueError(
            f"test_size must be a share that holds out one of the {len(units)} {unit} or more, "
            f"and keeps two; got {test_size!r}."
        )
    values = np.unique([0.0, *(epsilons if setting == "epsilon" else penalties)]).tolist()
    study = _Study(estimator, X, y, units, setting, values, test_size, scoring, remove, n_trials)
    seeds = list(enumerate(seeds_from(random_state, check_count("n_seeds", n_seeds))))
    found = run_all(study.one_seed, seeds, "seeds", n_jobs, progress)
    return Tradeoff(pd.DataFrame([row for rows in found for row in rows]))
