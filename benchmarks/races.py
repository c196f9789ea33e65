"""The work that is timed beside a peer."""

from collections.abc import Callable, Iterator
from functools import partial
from io import StringIO
from typing import Any, NamedTuple

import lightgbm
import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from pystreed import STreeDClassifier
from sklearn.ensemble import BaggingClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.tree import DecisionTreeClassifier
from treefarms import TREEFARMS
from wurlitzer import pipes

import stabbook as sb

TWONORM = sb.datasets.Twonorm()


class Race(NamedTuple):
    work: str
    peer_name: str
    target: float
    ours: Callable[[], Any]
    peer: Callable[[], Any]


def refit_loop(estimator: Any, X: Any, y: Any, X_eval: Any, threads: int) -> None:
    """Leave out every row with scikit-learn. It does not even compare the results."""
    kind, settings = type(estimator), estimator.get_params(deep=False)

    def refit(row: int) -> None:
        model = kind(**settings).fit(np.delete(X, row, axis=0), np.delete(y, row))
        if X_eval is not None:
            model.predict(X_eval)

    Parallel(threads, prefer="threads")(map(delayed(refit), range(len(X))))


def bagging_loop(X: Any, y: Any, X_eval: Any, threads: int) -> None:
    """Leave out every row with scikit-learn's bagging."""
    for row in range(len(X)):
        bagged = BaggingClassifier(n_estimators=101, n_jobs=threads, random_state=0)
        bagged.fit(np.delete(X, row, axis=0), np.delete(y, row)).predict(X_eval)


def one_lightgbm_tree(X: Any, y: Any, threads: int) -> None:
    settings = {"objective": "binary", "max_depth": 5, "num_leaves": 32, "verbose": -1}
    # Naming the layout spares LightGBM a trial of both, which are about equally fast here.
    settings |= {"num_threads": threads, "force_col_wise": True}
    lightgbm.train(settings, lightgbm.Dataset(X, y), num_boost_round=1)


def satellite(n: int) -> tuple[Any, Any]:
    X, y = sb.datasets.Empirical(*sb.datasets.load_satellite()).sample(n, random_state=0)
    return X.to_numpy(dtype=float), np.unique(y, return_inverse=True)[1]


def binary_rules(n_rules: int) -> tuple[Any, Any]:
    """Answer about that many rules, at even quantiles of 20 columns, for 1,000 twonorm rows."""
    X, y = TWONORM.sample(1000, random_state=0)
    cuts = np.quantile(X, np.linspace(0, 1, round(n_rules / 20) + 2)[1:-1], axis=0).T
    return (X[:, :, None] <= cuts).reshape(len(X), -1).astype(int), y


def treefarms_count(X: Any, y: Any, within: float) -> int:
    """Count the trees of depth 3 that treefarms finds within some rows of the least cost."""
    settings = {
        "regularization": sb.OptimalTreeClassifier().penalty / len(y) ** 0.5,
        "rashomon_bound_adder": within / len(y),
        "rashomon_bound_multiplier": 0,
        "depth_budget": 4,  # It counts the leaves as a level.
    }
    peer = TREEFARMS(settings)
    with pipes(stdout=StringIO()):  # Its C++ prints the best trees.
        peer.fit(pd.DataFrame(X).add_prefix("x"), pd.Series(y))
    return int(peer.get_tree_count())


def finding_races(threads: int) -> Iterator[Race]:
    """Race the tools of chapters 16 and 17."""
    quietly: dict[str, Any] = {"n_jobs": threads, "progress": False}
    optimal = sb.OptimalTreeClassifier(n_jobs=threads)

    X, y = binary_rules(40)
    n_trees = treefarms_count(X, y, within=5)
    yield Race(
        f"the {n_trees} cheapest trees, depth 3, 1,000 rows, 40 binary rules",
        "treefarms, on one thread",
        1,
        partial(optimal.near_optimal, X, y, within=np.inf, limit=n_trees),
        partial(treefarms_count, X, y, within=5),
    )
    X, y = sb.datasets.load_vehicle()
    sensitivity = partial(sb.average_sensitivity, sb.OptimalTreeClassifier(), X, y, **quietly)
    yield Race(
        "average sensitivity of all rows, optimal tree, vehicle",
        "our refit loop",
        20,
        sensitivity,
        partial(sensitivity, method="refit"),
    )
    yield Race(
        'optimal tree with `penalty="auto"`, vehicle',
        "40 fits with a fixed penalty",
        1,
        partial(sb.OptimalTreeClassifier(penalty="auto", n_jobs=threads).fit, X, y),
        partial(repeat, partial(optimal.fit, X, y), 40),
    )
    X, y, X_eval, _ = TWONORM.split(2000, 2000, random_state=0)
    logistic = LogisticRegression()
    yield Race(
        "approximate influence of all rows, logistic regression, 2,000 rows and 2,000 points",
        "scikit-learn refit loop",
        100,
        partial(sb.influence, logistic, X, y, X_eval, method="approximate", **quietly),
        partial(refit_loop, logistic, X, y, X_eval, threads),
    )
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100_000, 20))
    y = 0.04 * X[:, 0] + rng.normal(size=len(X))  # It takes nearly 1% of the rows.
    yield Race(
        "overturning a sign, least squares, 100,000 × 20, up to 1% of the rows",
        "100 fits",
        1,
        partial(sb.overturn, LinearRegression(), X, y, coefficient=0, max_share=0.01, **quietly),
        partial(repeat, partial(LinearRegression().fit, X, y), 100),
    )


def repeat(work: Callable[[], Any], times: int) -> None:
    for _ in range(times):
        work()


def races(threads: int) -> Iterator[Race]:
    yield from learner_races(threads)
    yield from finding_races(threads)


def learner_races(threads: int) -> Iterator[Race]:
    """Race the trees, bagging and exact leave-one-out."""
    greedy, stable = sb.GreedyTreeClassifier(), sb.StableTreeClassifier(max_depth=5)
    quietly: dict[str, Any] = {"n_jobs": threads, "progress": False}

    X, y, X_eval, _ = TWONORM.split(2000, 2000, random_state=0)
    yield Race(
        "influence of all rows, unpruned tree, 2,000 rows and 2,000 points",
        "scikit-learn refit loop",
        100,
        partial(sb.influence, greedy, X, y, X_eval, **quietly),
        partial(refit_loop, DecisionTreeClassifier(random_state=0), X, y, X_eval, threads),
    )
    values = y + X[:, 0] * X[:, 1]
    for model, targets, target in [
        (LinearRegression(), values, 100),
        (Ridge(), values, 100),
        (KNeighborsClassifier(), y, 200),
        (KNeighborsRegressor(), values, 200),
    ]:
        yield Race(
            f"the same for `{type(model).__name__}`",
            "scikit-learn refit loop",
            target,
            partial(sb.influence, model, X, targets, X_eval, **quietly),
            partial(refit_loop, model, X, targets, X_eval, threads),
        )
    X, y = satellite(1000)
    yield Race(
        "average sensitivity of all rows, randomised tree, depth 5, 1,000 satellite rows",
        "scikit-learn refit loop, depth 5",
        60,
        partial(sb.average_sensitivity, stable, X, y, **quietly),
        partial(
            refit_loop, DecisionTreeClassifier(max_depth=5, random_state=0), X, y, None, threads
        ),
    )
    X, y = sb.datasets.Threenorm(10).sample(20_000, random_state=0)
    yield Race(
        "average sensitivity of all rows, unpruned tree, 20,000 × 10 threenorm",
        "our `influence`",
        0.5,
        partial(sb.average_sensitivity, greedy, X, y, **quietly),
        partial(sb.influence, greedy, X, y, **quietly),
    )
    X, y = TWONORM.sample(300, random_state=0)
    yield Race(
        "101 bagged unpruned trees, 300 × 20",
        "`BaggingClassifier`",
        12,
        partial(sb.BaggedClassifier(n_jobs=threads).fit, X, y),
        partial(BaggingClassifier(n_estimators=101, n_jobs=threads, random_state=0).fit, X, y),
    )
    X, y, X_eval, _ = TWONORM.split(300, 2000, random_state=0)
    bagged = partial(sb.influence, sb.BaggedClassifier(), X, y, X_eval, **quietly)
    yield Race(
        "influence of all rows, 101 bagged unpruned trees, 300 rows and 2,000 points",
        "our refit loop",
        20,
        bagged,
        partial(bagged, method="refit"),
    )
    yield Race(
        "the same",
        "`BaggingClassifier` refit loop",
        240,  # 20 over our refit loop, times the 12 of our fit
        bagged,
        partial(bagging_loop, X, y, X_eval, threads),
    )
    X, y = TWONORM.sample(3000, random_state=0)
    yield Race(
        "one unpruned tree, 3,000 × 20",
        "`DecisionTreeClassifier`",
        5,
        partial(greedy.fit, X, y),
        partial(DecisionTreeClassifier(random_state=0).fit, X, y),
    )
    X, y = TWONORM.sample(1_000_000, random_state=0)
    yield Race(
        "randomised tree, depth 5, 1,000,000 × 20, binning included",
        "one LightGBM tree",
        2,
        partial(stable.fit, X, y),
        partial(one_lightgbm_tree, X, y, threads),
    )
    X, y = TWONORM.sample(200_000, random_state=0)
    yield Race(
        "the same at 200,000 × 20",
        "`DecisionTreeClassifier`, depth 5",
        15,
        partial(stable.fit, X, y),
        partial(DecisionTreeClassifier(max_depth=5, random_state=0).fit, X, y),
    )
    for X, y in map(binary_rules, (100, 240, 400)):
        optimal = sb.OptimalTreeClassifier(n_jobs=threads)
        price = optimal.penalty / len(y) ** 0.5  # STreeD's is a share of the rows.
        peer = STreeDClassifier("cost-complex-accuracy", max_depth=3, cost_complexity=price)
        yield Race(
            f"optimal tree, depth 3, 1,000 rows, {X.shape[1]} binary rules",
            "STreeD, on one thread",
            2,
            partial(optimal.fit, X, y),
            partial(peer.fit, X, y),
        )
