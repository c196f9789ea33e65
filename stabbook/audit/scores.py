"""The figures of held-out predictions, and the differences between two learners' figures."""

import math

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

from .._checks import Floats, Rows
from ..measures.groups import effective_count
from ..measures.results import Estimate, reaching, share_of
from .folds import HeldOut
from .intervals import (
    OVERLAP,
    half_width,
    held_out_loss,
    held_out_mean,
    held_out_share,
    refit_change,
    refit_difference,
)
from .target import Target, balancing_weights

UNKNOWN = Estimate(math.nan, math.nan, math.nan)
_LEAST_LOSS = 0.001  # A smaller loss leaves nothing worth gaining, so a gain is a share of this.
_SUREST = 0.001  # A probability nearer to 0 or 1 counts as this near, in a calibration slope.


def auc(chances: Floats, outcomes: Floats, groups: Rows) -> Estimate:
    """Give the mean AUC of each class against the rest, with Hanley and McNeil's variance."""
    areas = []
    variances = []
    sizes = []
    for risks, inside in zip(chances.T, outcomes.T == 1):
        if inside.all() or not inside.any():
            continue
        area = roc_auc_score(inside, risks)
        few, many = sorted([effective_count(groups[inside]), effective_count(groups[~inside])])
        among_few = (few - 1) * (area / (2 - area) - area**2)
        among_many = (many - 1) * (2 * area**2 / (1 + area) - area**2)
        areas.append(area)
        sizes.append(few)
        variances.append((area * (1 - area) + among_few + among_many) / (few * many))
    if not areas:
        return UNKNOWN
    # Each pair of rows is counted for both of its classes.
    half = 1.96 * math.sqrt(OVERLAP * np.mean(variances) * 2 / len(areas))
    area = np.mean(areas)
    # That variance vanishes at an area of 1, so the rows also count as binomial trials.
    counted = share_of(area * sum(sizes), sum(sizes))
    low = np.clip(area - half, 0, counted.low)
    return Estimate(area, low, np.clip(area + half, counted.high, 1))


def calibration_slope(risks: Floats, outcomes: Floats, groups: Rows) -> Estimate:
    """Regress outcomes on the log-odds of their risks. A slope under 1 means risks too extreme."""
    log_odds = logit(risks.clip(_SUREST, 1 - _SUREST))
    design = np.column_stack([np.ones(len(risks)), log_odds])
    weights = np.zeros(2)
    for _ in range(30):  # Newton's method, whose last step also gives each row's pull
        fitted = expit(design @ weights)
        curvature = design.T @ (design * (fitted * (1 - fitted))[:, None])
        if np.linalg.cond(curvature) > 1e10:
            break  # The risks are all equal, or part the classes perfectly.
        pulls = np.linalg.solve(curvature, (design * (outcomes - fitted)[:, None]).T)
        weights += pulls.sum(axis=1)
        if np.abs(pulls.sum(axis=1)).max() < 1e-8:
            half = half_width(pulls[1], groups)
            return Estimate(weights[1], weights[1] - half, weights[1] + half)
    return UNKNOWN


def _came(held: HeldOut, target: Target) -> Floats:
    """Give 1 where the class whose probability is in `original` was the right one, and else 0."""
    expected = held.rows["prediction"] if target.event is None else target.label
    return (held.rows["label"] == expected).to_numpy(float)


def figures_of(held: HeldOut, target: Target) -> dict[str, Estimate]:
    """Give a learner's figures. A regressor's losses are shares of the target's variance."""
    rows, chances = held
    groups = rows["group"].to_numpy()
    labels = rows["label"].to_numpy()
    figures = {"instability": refit_change(rows, "instability", target.most_change)}
    if target.regression:
        error = held_out_loss(rows["loss"], groups)
        if error:  # The noise moves the refits, so where it may be larger, they may move more.
            shift = figures["instability"]
            figures["instability"] = reaching(shift, shift * math.sqrt(error.high / error))
        return figures | {"r2": Estimate(1 - error, 1 - error.high, 1 - error.low)}

    right = (rows["prediction"] == rows["label"]).to_numpy(float)
    figures["accuracy"] = held_out_share(right, groups)
    figures["balanced_accuracy"] = held_out_share(right, groups, balancing_weights(labels))
    if chances is not None:
        risks = rows["original"].to_numpy()
        worst = 1 if len(target.classes) == 2 else 2
        figures["brier"] = held_out_loss(target.brier(labels, chances), groups, worst)
        figures["auc"] = auc(chances, target.outcomes(labels), groups)
        figures["calibration_slope"] = calibration_slope(risks, _came(held, target), groups)
        figures["risk_shift"] = refit_change(rows, "risk_shift", target.most_change)
    return figures


def gain(theirs: pd.DataFrame, yours: pd.DataFrame) -> Estimate:
    """Give the share of your loss that theirs saves."""
    groups = yours["group"].to_numpy()
    saved = held_out_mean(yours["loss"] - theirs["loss"], groups)
    own = held_out_loss(yours["loss"], groups)
    # An excess can be many times your loss, and then the doubt about that loss matters too.
    low = saved.low / max(own.low if saved.low < 0 else own, _LEAST_LOSS)
    high = saved.high / max(own.high if saved.high < 0 else own, _LEAST_LOSS)
    return Estimate(saved / max(own, _LEAST_LOSS), low, high)


def differences(theirs: pd.DataFrame, yours: pd.DataFrame, target: Target) -> dict[str, Estimate]:
    """Compare two learners' rows in pairs."""
    groups = yours["group"].to_numpy()
    found = {
        "gain": gain(theirs, yours),
        "score": held_out_mean(yours["mistake"] - theirs["mistake"], groups),
    }
    for name in ("instability", "risk_shift"):
        if name in theirs and name in yours:
            found[name] = refit_difference(theirs, yours, name, target.most_change)
    return found


def calibration_of(held: HeldOut, target: Target) -> pd.DataFrame | None:
    """Cut the held-out rows into bands of risk, and give each band's observed rate."""
    if target.loss != "brier":
        return None
    risks = held.rows["original"].to_numpy()
    came = _came(held, target)
    groups = held.rows["group"].to_numpy()
    n_bands = int(np.clip(len(risks) // 50, 3, 10))
    band = np.searchsorted(np.quantile(risks, np.arange(1, n_bands) / n_bands), risks)
    bands = []
    for k in np.unique(band):
        rate = held_out_share(came[band == k], groups[band == k])
        bands.append([risks[band == k].mean(), rate.value, rate.low, rate.high])
    return pd.DataFrame(bands, columns=["risk", "rate", "low", "high"])


def estimates_frame(columns: dict[str, dict[str, Estimate]]) -> pd.DataFrame:
    """Tabulate estimates, which pandas would otherwise turn into plain numbers."""
    names = list(dict.fromkeys(name for column in columns.values() for name in column))
    series = {
        key: pd.Series([column.get(name, UNKNOWN) for name in names], names, dtype=object)
        for key, column in columns.items()
    }
    return pd.DataFrame(series)
