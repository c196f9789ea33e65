"""Large jobs. Each runs in a process of its own, so that its peak memory can be read."""

import resource
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import stabbook as sb

TWONORM = sb.datasets.Twonorm()
OPTIMAL = sb.OptimalTreeClassifier()
STABLE = sb.StableTreeClassifier(max_depth=5)


def with_points(n: int) -> tuple[Any, ...]:
    return TWONORM.split(n, n)[:3]


def jittered_satellite(n: int) -> tuple[Any, ...]:
    """The table has 6,435 rows, so draw with replacement and move each value by -1, 0 or 1."""
    X, y = (part.to_numpy() for part in sb.datasets.load_satellite())
    rng = np.random.default_rng(0)
    rows = rng.integers(len(X), size=n)
    return X[rows] + rng.integers(-1, 2, size=(n, X.shape[1])), y[rows]


def hundred_classes(n: int) -> tuple[Any, ...]:
    """Labels that are pure noise give the largest trees."""
    rng = np.random.default_rng(0)
    return rng.normal(size=(n, 10)), rng.integers(100, size=n).astype(str)


def influence_at(depth: int | None) -> Callable[..., Any]:
    return lambda *data: sb.influence(sb.GreedyTreeClassifier(max_depth=depth), *data)


JOBS: dict[str, tuple[Callable[[int], tuple[Any, ...]], int, Callable[..., Any]]] = {
    "influence of all rows, depth 8, as many points": (with_points, 100_000, influence_at(8)),
    "influence of all rows, unpruned, as many points": (with_points, 20_000, influence_at(None)),
    "average sensitivity, randomised tree, depth 5, jittered satellite": (
        jittered_satellite,
        10_000,
        lambda *data: sb.average_sensitivity(STABLE, *data),
    ),
    "101 bagged unpruned trees": (TWONORM.sample, 3_000, sb.BaggedClassifier().fit),
    "the same on 10 columns with 100 classes, and predicting them": (
        hundred_classes,
        20_000,
        lambda X, y: sb.BaggedClassifier().fit(X, y).predict(X),
    ),
    "one unpruned tree": (TWONORM.sample, 30_000, sb.GreedyTreeClassifier().fit),
    "optimal tree, 30 columns": (sb.datasets.Twonorm(30).sample, 100_000, OPTIMAL.fit),
    "the same, 2,000 columns, coarsened": (sb.datasets.Twonorm(2000).sample, 500, OPTIMAL.fit),
    "randomised tree, depth 5": (TWONORM.sample, 2_000_000, STABLE.fit),
    "the same": (TWONORM.sample, 10_000_000, STABLE.fit),
}


def measure(name: str) -> tuple[float, float]:
    """Give a job's seconds once warm, and the process's peak megabytes, data included."""
    make, n, work = JOBS[name]
    work(*make(200))
    data, start = make(n), time.perf_counter()
    work(*data)
    seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, peak / (2**20 if sys.platform == "darwin" else 2**10)
