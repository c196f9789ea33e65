"""How often an audit's 95% intervals hold a truth that is known from many fresh samples."""

import warnings
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from sklearn.base import BaseEstimator, clone, is_regressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor

import stabbook as sb
from stabbook.datasets import Distribution, NoisySine, Twonorm

from .intervals import STUMP, Case, Line, show_misses, table_of

FIRST_SEED = 3_000  # The intervals were designed on seeds below this.
N_FRESH = 2_000


class RareEvents(Distribution):
    """An event in about one row of ten."""

    def sample(self, n: int, random_state: Any = None) -> tuple[Any, Any]:
        rng = np.random.default_rng(random_state)
        X = rng.normal(size=(n, 5))
        return X, (rng.random(n) < expit(0.8 * X[:, 0] + 0.5 * X[:, 1] - 2.6)) * 1


def fresh_figures(
    learner: BaseEstimator, source: Distribution, n: int, seed: int
) -> dict[str, float]:
    """Fit to a sample and to a resample of it, and judge both on fresh rows."""
    rng = np.random.default_rng([seed, 1])
    X, y = source.sample(n, rng)
    bag = rng.integers(n, size=n)
    model = clone(learner).fit(X, y)
    refit = clone(learner).fit(X[bag], y[bag])
    X, y = source.sample(N_FRESH, rng)
    said = model.predict(X)
    if is_regressor(learner):
        loss = np.mean((said - y) ** 2)
        shift = np.abs(refit.predict(X) - said).mean()
        return {"loss": loss, "instability": shift, "variance": y.var()}

    risks = model.predict_proba(X)[:, 1]
    log_odds = logit(risks.clip(0.001, 0.999))[:, None]
    return {
        "loss": np.mean((risks - (y == model.classes_[1])) ** 2),
        "accuracy": np.mean(said == y),
        "auc": roc_auc_score(y, risks),
        "calibration_slope": LogisticRegression(C=np.inf).fit(log_odds, y).coef_.item(),
        "instability": np.mean(refit.predict(X) != said),
        "risk_shift": np.abs(refit.predict_proba(X)[:, 1] - risks).mean(),
    }


def audited(
    name: str,
    learner: BaseEstimator,
    rival: BaseEstimator,
    source: Distribution,
    n: int,
    effort: float = 1,
) -> Case:
    """The figures of a learner, and its differences from a rival."""
    size = int(0.9 * n)

    def means(one: BaseEstimator) -> pd.Series:
        return pd.DataFrame([fresh_figures(one, source, size, seed) for seed in range(2000)]).mean()

    def truth() -> dict[str, float]:
        yours = means(learner)
        theirs = means(rival)
        unit = yours.get("variance", 1)
        found = yours.drop(["loss", "variance"], errors="ignore").to_dict()
        found["gain"] = 1 - theirs["loss"] / yours["loss"]
        for figure in yours.index.intersection(["instability", "risk_shift"]):
            found[figure] = yours[figure] / unit**0.5
            found[f"{figure} difference"] = (theirs[figure] - yours[figure]) / unit**0.5
        if is_regressor(learner):
            found["r2"] = 1 - yours["loss"] / unit
        else:
            found["brier"] = yours["loss"]
        sizes = {"n_repeats": 1000, "n_rows": 10, "n_eval": 500}
        known = sb.simulate_stability(learner, source, size, n_jobs=-1, **sizes)
        return {"pointwise": known.pointwise / unit, "hypothesis": known.hypothesis / unit} | found

    def study(seed: int) -> Any:
        X, y = table_of(source, n, FIRST_SEED + seed)
        with warnings.catch_warnings(action="ignore"):
            found = sb.audit(
                learner, X, y, alternatives={"rival": rival}, effort=effort, random_state=seed
            )
        gaps = found.differences["rival"]
        figures = dict(found.figures["your model"]) | dict(gaps.add_suffix(" difference"))
        return SimpleNamespace(gain=gaps["gain"], **figures)

    return Case(name, truth, study)


def cases() -> Iterator[Case]:
    bayes = GaussianNB()
    logistic = LogisticRegression()
    tree = sb.GreedyTreeClassifier(max_depth=2)
    twin = LogisticRegression(C=0.3)
    unpruned = sb.GreedyTreeClassifier()
    neighbours = KNeighborsRegressor(10)
    yield audited("stump, 2 columns of twonorm, 500 rows", STUMP, bayes, Twonorm(2), 500)
    yield audited("stump, 5 columns, 200 rows, `effort=10`", STUMP, bayes, Twonorm(5), 200, 10)
    yield audited("unpruned tree, 5 columns, 200 rows", unpruned, bayes, Twonorm(5), 200)
    yield audited("logistic regression, 5 columns, 60 rows", logistic, tree, Twonorm(5), 60)
    yield audited("logistic regression, rare events, 400 rows", logistic, twin, RareEvents(), 400)
    for noise in ("normal", "lognormal"):
        name = f"least squares, {noise} noise, 200 rows"
        yield audited(name, LinearRegression(), neighbours, Line(noise), 200)
    name = "least squares, faint lognormal noise, 50 rows"
    yield audited(name, LinearRegression(), neighbours, Line("lognormal", 0.2), 50)
    deep = DecisionTreeRegressor()
    yield audited("regression tree, sine, 100 rows", deep, neighbours, NoisySine(), 100)


def show_audit_intervals() -> None:
    """Print the second table of docs/intervals.md."""
    show_misses(cases())
