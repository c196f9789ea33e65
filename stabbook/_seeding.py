"""Copying any estimator for many refits, under seeds that the caller controls."""

import inspect
from collections.abc import Callable, Hashable
from functools import cache
from numbers import Integral
from typing import cast

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import PredefinedSplit
from sklearn.utils import get_tags

from ._checks import Seed

Settings = dict[str, object]  # what `get_params` gives, with nested estimators' settings too


def as_seed(random_state: object) -> int:
    """Return the whole number behind a `random_state`; None and generators give a fresh one."""
    if isinstance(random_state, Integral) and int(random_state) >= 0:
        return int(random_state)
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(2**31 - 1))
    raise ValueError(
        f"random_state must be a whole number from 0, a generator or None; got {random_state!r}."
    )


def parts_of(estimator: BaseEstimator, settings: Settings) -> dict[str, BaseEstimator]:
    """List an estimator and those among its settings, by name. Its own name is empty."""
    inner = {key: value for key, value in settings.items() if hasattr(value, "fit")}
    return {"": estimator} | inner


def _own_name(key: str) -> str:
    """Strip the prefix from the name of a nested setting."""
    return key.rpartition("__")[2]


def _is_splitter(value: object) -> bool:
    return hasattr(value, "get_n_splits")


def _check_refittable(estimator: BaseEstimator, settings: Settings) -> None:
    """Refuse an estimator whose fit to some of the rows would not be a fit to just those rows."""
    for key, part in [("The estimator", estimator), *settings.items()]:
        if isinstance(part, FrozenEstimator):
            raise ValueError(
                f"{key} is a frozen {type(part.estimator).__name__}, which is never refitted, so "
                "it would remember the rows that are held out or removed. Pass it unfrozen or, if "
                "it was fitted to other rows, apply it to the table beforehand."
            )
        if _own_name(key) == "cv" and isinstance(part, str):
            raise ValueError(f"{key} is {part!r}, so some part is never refitted. Use a splitter.")
        if _own_name(key) == "cv" and isinstance(part, list | tuple | PredefinedSplit):
            raise ValueError(
                f"{key} names rows by position, and a refit has other rows. Use a splitter."
            )
    if hasattr(estimator, "__sklearn_tags__") and get_tags(estimator).input_tags.pairwise:
        raise ValueError(
            "The estimator takes a precomputed kernel or distances, whose columns are rows too, so "
            "rows cannot be removed or resampled. Pass the features, and the kernel or metric."
        )


@cache
def _takes_a_seed(kind: type) -> bool:
    """Say whether a class's constructor has a `random_state`."""
    return "random_state" in inspect.signature(kind).parameters


def _seeds(estimator: BaseEstimator, settings: Settings) -> dict[str, Seed]:
    """Find every seed, whatever it is called. Those called `random_state` come first."""
    found: dict[str, Seed] = {}
    for key, value in sorted(settings.items()):
        if _own_name(key) == "random_state":
            found[key] = value  # type: ignore[assignment]
    for key, value in sorted(settings.items()):
        is_alias = key.rpartition("_")[2] == "seed" and not isinstance(value, bool)
        if is_alias and (value is None or isinstance(value, int | np.integer)):
            found[key] = None if value is None else int(value)
    # Some libraries list only the settings that the user gave.
    for name, part in parts_of(estimator, settings).items():
        prefix = f"{name}__" if name else ""
        has_one = any(key == prefix + _own_name(key) for key in found)
        if not has_one and _takes_a_seed(cast(Hashable, type(part))):
            found[prefix + "random_state"] = None
    return found


def _shuffling_splitters(settings: Settings) -> list[object]:
    """Find the inner splitters that draw at random. They have no `get_params` to show a seed."""
    splitters = [value for _, value in sorted(settings.items()) if _is_splitter(value)]
    return [s for s in splitters if hasattr(s, "random_state") and getattr(s, "shuffle", True)]


def is_random(estimator: BaseEstimator) -> bool:
    """Say whether any part of an estimator has a seed."""
    settings = estimator.get_params()
    return bool(_seeds(estimator, settings) or _shuffling_splitters(settings))


def draws_follow_rows(estimator: BaseEstimator) -> bool:
    """Say whether every random part is one of ours, whose draws survive the removal of a row."""
    settings = estimator.get_params()
    owners = [
        settings.get(key.rpartition("__")[0], estimator) for key in _seeds(estimator, settings)
    ]
    ours = all(type(owner).__module__.startswith("stabbook.") for owner in owners)
    return ours and not _shuffling_splitters(settings)


def _copy_with_seeds(
    estimator: BaseEstimator, seed_of: Callable[[int, Seed], int]
) -> BaseEstimator:
    """Copy an estimator for many fits to one table, which it must therefore not overwrite."""
    estimator = clone(estimator)
    settings = estimator.get_params()
    _check_refittable(estimator, settings)
    seeds = _seeds(estimator, settings)
    changes: Settings = {key: seed_of(k, own) for k, (key, own) in enumerate(seeds.items())}
    for k, splitter in enumerate(_shuffling_splitters(settings), len(seeds)):
        vars(splitter)["random_state"] = seed_of(k, vars(splitter)["random_state"])
    for key, value in settings.items():
        if value is False and _own_name(key) in ("copy", "copy_X"):
            changes[key] = True
    estimator.set_params(**changes)
    return estimator


def reseeded(estimator: BaseEstimator, seed: int) -> BaseEstimator:
    """Copy an estimator, and give every random part of it a seed that follows from this one."""
    return _copy_with_seeds(estimator, lambda k, _: (seed + 1_000_003 * k) % 2**32)


def pinned(estimator: BaseEstimator, seed: int) -> BaseEstimator:
    """Copy an estimator, and fix the seeds that it leaves open, so that all its fits share them."""
    return _copy_with_seeds(estimator, lambda _, own: seed % 2**32 if own is None else as_seed(own))
