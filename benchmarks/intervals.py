"""How often each measure's 95% intervals hold a truth that is known from many fresh samples."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from types import SimpleNamespace
from typing import Any, NamedTuple

import joblib
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone, is_regressor
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LinearRegression, LogisticRegression, OrthogonalMatchingPursuit
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor

import stabbook as sb
from stabbook.datasets import (
    Distribution,
    Empirical,
    NoisySine,
    Ringnorm,
    Threenorm,
    Twonorm,
    Waveform,
)

N_STUDIES = 200
STUMP = sb.GreedyTreeClassifier(max_depth=1)
STABILITIES = ["risk", "loo_error", "pointwise", "hypothesis"]
TRADED = ["test_accuracy", "accuracy_loss", "sensitivity", "normalized", "identical"]


class Case(NamedTuple):
    name: str
    truth: Callable[[], dict[str, float]]
    study: Callable[[int], Any]  # a measure's result, on the table that a seed gives


class Line(Distribution):
    """A linear target, with noise of a given kind."""

    def __init__(self, noise: str, scale: float = 1) -> None:
        self.noise = noise
        self.scale = scale

    def sample(self, n: int, random_state: Any = None) -> tuple[Any, Any]:
        rng = np.random.default_rng(random_state)
        X = rng.normal(size=(n, 3))
        return X, X.sum(axis=1) + self.scale * getattr(rng, self.noise)(size=n)


def table_of(distribution: Distribution, n: int, seed: int) -> tuple[Any, Any]:
    return distribution.sample(n, random_state=np.random.default_rng([seed, 5]))


def from_one_sample(
    name: str, learner: BaseEstimator, source: Distribution, n: int, n_rows: int | None = None
) -> Case:
    def truth() -> dict[str, float]:
        sizes = {"n_repeats": 2000, "n_rows": n_rows, "n_eval": 500}
        found = sb.simulate_stability(learner, source, int(0.9 * n), n_jobs=-1, **sizes)
        return {figure: getattr(found, figure) for figure in STABILITIES}

    def study(seed: int) -> Any:
        X, y = table_of(source, n, seed)
        return sb.estimate_stability(learner, X, y, n_rows=n_rows, random_state=seed)

    return Case(f"estimate_stability: {name}", truth, study)


def refitted(name: str, learner: BaseEstimator) -> Case:
    """A learner with no shortcut, among five equally good columns. Each fold removes ten rows."""
    return from_one_sample(f"{name}, twonorm", learner, Twonorm(5), 200, n_rows=10)


def in_groups(spread: float, n_groups: int = 60) -> Case:
    """Each group has an offset of its own, and a log-normal size."""

    def table(seed: Any, n_groups: int) -> tuple[Any, Any, Any]:
        rng = np.random.default_rng(seed)
        sizes = np.ceil(3 * rng.lognormal(sigma=spread, size=n_groups)).astype(int)
        groups = np.repeat(np.arange(n_groups), sizes)
        X = rng.normal(size=(n_groups, 2))[groups] + rng.normal(size=(len(groups), 2)) / 2
        return X, X[:, 0] + rng.normal(size=n_groups)[groups] > 0, groups

    def truth() -> dict[str, float]:
        X_new, y_new, _ = table(0, 20_000)
        samples = (table([k, 1], int(0.9 * n_groups)) for k in range(300))
        scores = [clone(STUMP).fit(X, y).score(X_new, y_new) for X, y, _ in samples]
        return {"risk": 1 - np.mean(scores)}

    def study(seed: int) -> Any:
        X, y, groups = table([seed, 2], n_groups)
        return sb.estimate_stability(STUMP, X, y, groups=groups, n_rows=1, random_state=seed)

    return Case(f"estimate_stability: stump, groups of log-normal({spread}) size", truth, study)


def repeated(name: str, measure: Callable[..., Any], figures: list[str], **many: int) -> Case:
    """A measure that averages over samples or seeds. With `many` of them it gives the truth."""

    def truth() -> dict[str, float]:
        found = measure(random_state=N_STUDIES, **many)
        return {figure: getattr(found, figure) for figure in figures}

    return Case(name, truth, lambda seed: measure(random_state=seed))


def decomposed(name: str, learner: BaseEstimator, source: Distribution, n: int) -> Case:
    measure = partial(sb.bias_variance, learner, source, n)
    figures = ["bias", "variance", "error"]
    return repeated(f"bias_variance: {name}", measure, figures, n_repeats=2000, n_eval=10_000)


def simulated(name: str, learner: BaseEstimator, source: Distribution, n: int) -> Case:
    measure = partial(sb.simulate_stability, learner, source, n, n_eval=200)
    figures = [*STABILITIES, "training_error", "optimism"]
    return repeated(f"simulate_stability: {name}", measure, figures, n_repeats=10_000)


def traded(X: Any, y: Any, **settings: Any) -> Any:
    """Give the figures of `tradeoff` at one ε."""
    found = sb.tradeoff(sb.StableTreeClassifier(max_depth=2), X, y, epsilons=[0.1], **settings)
    row = found.to_frame().loc[0.1]
    ends = {name: row[[name, f"{name}_low", f"{name}_high"]] for name in TRADED}
    return SimpleNamespace(**{name: sb.Estimate(*values) for name, values in ends.items()})


def on_one_table() -> Iterator[Case]:
    X, y = table_of(Twonorm(5), 200, seed=0)
    figures = ["value", "normalized", "identical"]
    greedy = partial(sb.average_sensitivity, sb.GreedyTreeClassifier(max_depth=2), X, y, remove=0.1)
    name = "average_sensitivity: depth 2, a tenth of the rows"
    yield repeated(name, greedy, figures, n_trials=10_000)

    def randomised(random_state: int, n_seeds: int = 20) -> Any:
        tree = sb.StableTreeClassifier(max_depth=2, random_state=random_state)
        return sb.average_sensitivity(tree, X, y, n_seeds=n_seeds, random_state=random_state)

    name = "average_sensitivity: randomised tree, 20 seeds"
    yield repeated(name, randomised, figures, n_seeds=5_000)
    yield repeated("tradeoff: depth 2, ε = 0.1", partial(traded, X, y), TRADED, n_seeds=3_000)


def fresh_pair(learner: BaseEstimator, source: Distribution, n: int, seed: int) -> dict[str, float]:
    """Fit to two really independent samples, and compare the fits on a third."""
    rng = np.random.default_rng([seed, 1])
    a, b = (clone(learner).fit(*source.sample(n, rng)) for _ in range(2))
    X, y = source.sample(500, rng)
    gaps = np.abs(a.predict(X) - b.predict(X))
    found = {"score": (a.score(X, y) + b.score(X, y)) / 2}
    found["disagreement"] = (gaps if is_regressor(learner) else gaps > 0).mean()
    if not is_regressor(learner):
        found["risk_gap"] = np.abs(a.predict_proba(X) - b.predict_proba(X)).sum(axis=1).mean() / 2
    if hasattr(a, "tree_") and not is_regressor(learner):
        found["identical"] = sb.tree_distance(a, b) == 0
        found["same_features"] = sb.tree_distance(a, b, match="feature") == 0
    return found


def replicated(name: str, learner: BaseEstimator, source: Distribution, n: int) -> Case:
    def truth() -> dict[str, float]:
        pairs = [fresh_pair(learner, source, int(0.45 * n), seed) for seed in range(1000)]
        return pd.DataFrame(pairs).mean().to_dict()

    def study(seed: int) -> Any:
        return sb.replicability(learner, *table_of(source, n, seed), random_state=seed)

    return Case(f"replicability: {name}", truth, study)


def cases() -> Iterator[Case]:
    yield from_one_sample("stump, twonorm", STUMP, Twonorm(5), 200)
    yield from_one_sample("stump, threenorm", STUMP, Threenorm(8), 500)
    yield from_one_sample("unpruned tree, waveform", sb.GreedyTreeClassifier(), Waveform(), 100)
    yield from_one_sample("5 neighbours, ringnorm", KNeighborsClassifier(), Ringnorm(3), 100)
    for noise in ("normal", "laplace", "lognormal"):
        yield from_one_sample(f"least squares, {noise} noise", LinearRegression(), Line(noise), 200)
    yield refitted("best column by F-test", make_pipeline(SelectKBest(k=1), GaussianNB()))
    yield refitted("search for a depth", GridSearchCV(STUMP, {"max_depth": [1, 2]}, cv=2))
    yield refitted("3 boosted stumps", GradientBoostingClassifier(n_estimators=3, max_depth=1))
    yield refitted("forest of 3 stumps", RandomForestClassifier(3, max_depth=1))
    yield refitted("logistic regression", LogisticRegression())
    yield refitted("majority rule", DummyClassifier())
    for name, learner in {
        "best column by matching pursuit": OrthogonalMatchingPursuit(n_nonzero_coefs=1),
        "regression stump": DecisionTreeRegressor(max_depth=1),
    }.items():
        yield from_one_sample(f"{name}, normal noise", learner, Line("normal"), 200, n_rows=10)
    yield in_groups(0.7)
    yield in_groups(1.5)
    yield decomposed("unpruned tree, sine", DecisionTreeRegressor(), NoisySine(), 50)
    yield decomposed("stump, twonorm", STUMP, Twonorm(5), 100)
    skewed = Empirical(*table_of(Line("lognormal"), 3000, seed=0))
    yield decomposed("least squares, a table with lognormal noise", LinearRegression(), skewed, 50)
    yield simulated("stump, twonorm", STUMP, Twonorm(5), 200)
    yield simulated("least squares, lognormal noise", LinearRegression(), Line("lognormal"), 20)
    yield from on_one_table()
    randomised = sb.StableTreeClassifier(0.1, max_depth=1)
    yield replicated("randomised stump, ringnorm", randomised, Ringnorm(2), 2000)
    yield replicated("optimal tree, twonorm", sb.OptimalTreeClassifier(2, 0.5), Twonorm(2), 1000)
    yield replicated("logistic regression, twonorm", LogisticRegression(), Twonorm(), 300)
    yield replicated("regression tree, sine", DecisionTreeRegressor(max_depth=3), NoisySine(), 300)
    faint = Line("lognormal", 0.2)
    yield replicated("least squares, faint lognormal noise", LinearRegression(), faint, 100)


def show_intervals() -> None:
    """Print the first table of docs/intervals.md."""
    show_misses(cases())


def show_misses(studies: Iterable[Case]) -> None:
    """Print how often each study's worst interval misses."""
    print("\n| Study | Given | Worst figure | It missed |\n|---|--:|---|--:|")
    for case in studies:
        results = joblib.Parallel(-1)(map(joblib.delayed(case.study), range(N_STUDIES)))
        missed = {}
        for figure, truth in case.truth().items():
            estimates = [getattr(result, figure) for result in results]
            missed[figure] = np.mean([truth < one.low or truth > one.high for one in estimates])
        given = np.mean([not np.isnan(one.high) for one in estimates])
        worst = max(missed, key=missed.__getitem__)
        print(f"| {case.name} | {given:.0%} | `{worst}` | {missed[worst]:.1%} |", flush=True)
