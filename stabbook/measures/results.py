"""Estimates with intervals, and what all results have in common."""

from __future__ import annotations

import html
import math
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from .._checks import Floats, Labels, Rows


class Estimate(float):
    """A figure with its 95% interval. In arithmetic and formats it is the plain number `value`.

    An exact figure has ``low == high``. An interval that cannot be estimated is NaN.

    Examples
    --------
    >>> import stabbook as sb
    >>> risk = sb.Estimate(0.25, 0.2, 0.3)
    >>> 1 - risk, risk.high, risk.text(".0%")
    (0.75, 0.3, '25% (20% to 30%)')
    """

    __slots__ = ("_ends",)
    _ends: tuple[float, float]

    def __new__(cls, value: float, low: float, high: float) -> Estimate:
        """Make an estimate."""
        estimate = super().__new__(cls, value)
        estimate._ends = float(low), float(high)
        return estimate

    @classmethod
    def of(cls, values: ArrayLike) -> Estimate:
        """Average independent values: Student's interval for numbers, Wilson's for booleans.

        Examples
        --------
        >>> import stabbook as sb
        >>> print(sb.Estimate.of([4, 5, 6]), sb.Estimate.of([True, False, False, False]))
        5 (2.52 to 7.48) 0.25 (0.0456 to 0.699)
        """
        values = np.asarray(values)
        if values.ndim != 1 or not len(values):
            raise ValueError(f"Expected a flat list of values; got shape {values.shape}.")
        if values.dtype == bool:
            return share_of(values.sum(), len(values))
        return mean_of(values, least=-math.inf)

    @property
    def value(self) -> float:
        """The figure."""
        return float(self)

    @property
    def low(self) -> float:
        """The interval's lower end."""
        return self._ends[0]

    @property
    def high(self) -> float:
        """The interval's upper end."""
        return self._ends[1]

    def text(self, spec: str = ".3g") -> str:
        """Write the figure, and its interval if it has one, with one format."""
        if math.isnan(self.high):
            return f"{self.value:{spec}}"
        return f"{self.value:{spec}} ({self.low:{spec}} to {self.high:{spec}})"

    def __repr__(self) -> str:
        return f"Estimate(value={self.value:.4g}, low={self.low:.4g}, high={self.high:.4g})"

    def __str__(self) -> str:
        return self.text()

    def __reduce__(self) -> tuple[Any, ...]:
        return Estimate, (self.value, *self._ends)


def mean_of(
    values: ArrayLike, *, least: float = 0.0, most: float = math.inf, overlap: float = 0.0
) -> Estimate:
    """Average independent values, with Student's interval kept within the possible range.

    `overlap` is added to 1/n in the variance of the mean, for values that share data.
    """
    values = np.asarray(values, dtype=np.float64)
    mean = values.mean()
    n = len(values)
    if n < 2:
        return Estimate(mean, math.nan, math.nan)
    half = stats.t.ppf(0.975, n - 1) * values.std(ddof=1) * math.sqrt(1 / n + overlap)
    return Estimate(mean, max(mean - half, least), min(mean + half, most))


def share_of(count: float, n: float) -> Estimate:
    """Give a share of independent trials, with Wilson's interval."""
    z = float(stats.norm.ppf(0.975))
    centre = (count + z * z / 2) / (n + z * z)
    half = z * math.sqrt(count * (n - count) / n + z * z / 4) / (n + z * z)
    return Estimate(
        count / n, min(count / n, max(centre - half, 0)), max(count / n, min(centre + half, 1))
    )


def reach_up(mean: float, half: float, largest: float, n: float) -> float:
    """Give the upper end for the mean of n values that are mostly small, and now and then large.

    A sample that misses the large ones has a low mean and a low spread. So allow for two more as
    large as the `largest`, and take the half-width as a factor and not as an amount.
    """
    unseen = 2 * (largest - mean) / n
    with np.errstate(over="ignore"):  # Two or three values can leave no upper end at all.
        return mean * np.exp((half + unseen) / mean)


def skewed_mean(values: ArrayLike, least: float = 0.0, most: float = math.inf) -> Estimate:
    """Average independent values that may crowd against one end of their range."""
    values = np.asarray(values, dtype=np.float64)
    plain = mean_of(values, least=least)
    if least < 0 or len(values) < 2:
        return mean_of(values, least=least, most=most)
    if plain > most / 2:
        mirrored = skewed_mean(most - values, 0, most)
        return Estimate(plain, most - mirrored.high, most - mirrored.low)
    if not np.ptp(values):  # Seeing no change does not show that there is none.
        if most == 1:
            return share_of(values.sum(), len(values))
        return Estimate(plain, math.nan, math.nan)
    high = reach_up(plain, plain.high - plain, values.max(), len(values))
    return Estimate(plain, plain.low, min(high, most))


def reaching(estimate: Estimate, high: float) -> Estimate:
    """Raise an interval's upper end to `high`, if it is lower."""
    return Estimate(estimate.value, estimate.low, np.maximum(estimate.high, high))


def without_interval(estimates: Mapping[str, Estimate]) -> dict[str, Estimate]:
    """Keep some figures, and withdraw intervals that cannot be trusted."""
    return {name: Estimate(figure, math.nan, math.nan) for name, figure in estimates.items()}


def largest(values: Floats, floor: Floats | float, predictions: Labels) -> Rows:
    """Pick up to five of the largest changes that noise and rounding do not explain."""
    rounding = 1e-12 * np.abs(predictions).max() if predictions.dtype.kind == "f" else 0
    real = np.flatnonzero(values > floor + rounding)
    return real[np.argsort(-values[real], kind="stable")[:5]]


def ranking_title(n_named: int, removals: str, floor: Floats | float, about: str = "") -> str:
    """Head a list of the most influential removals, or say why there is none."""
    level = float(np.mean(floor))
    if level < 1e-9:
        if n_named:
            return f"The most influential of {removals}{about}"
        return f"None of {removals} has any influence{about}"
    noise = f"{level:.2g}, which seed noise or the rows' order can reach with no row removed"
    if n_named:
        return f"The most influential of {removals}{about}. The noise floor is {noise}"
    return f"None of {removals} has an influence{about} above the noise floor of {noise}"


def side_by_side(estimates: Mapping[Any, Mapping[str, Estimate]], name: str) -> pd.DataFrame:
    """Tabulate several sets of estimates: a row for each, with `_low` and `_high` columns."""
    table: dict[Any, dict[str, float]] = {key: {} for key in estimates}
    for key, figures in estimates.items():
        for figure, found in figures.items():
            table[key][figure] = found.value
            table[key][f"{figure}_low"] = found.low
            table[key][f"{figure}_high"] = found.high
    return pd.DataFrame.from_dict(table, orient="index").rename_axis(name)


def _digits(value: float) -> str:
    """Write a figure to three decimals, unless that would hide it."""
    return f"{value:.1e}" if 0 < abs(value) < 0.0005 else f"{value:.3f}"


class Result:
    """A frozen dataclass that shows itself as a table."""

    def to_frame(self) -> pd.DataFrame:
        """Tabulate the estimates: one row each, with columns `value`, `low` and `high`."""
        found = {field.name: getattr(self, field.name) for field in fields(self)}  # type: ignore[arg-type]
        rows = {
            name: (e.value, e.low, e.high) for name, e in found.items() if isinstance(e, Estimate)
        }
        return pd.DataFrame.from_dict(rows, orient="index", columns=["value", "low", "high"])

    def _shown(self) -> tuple[str, pd.DataFrame]:
        """Give the sentence and the table by which the result shows itself."""
        return f"{type(self).__name__}, with 95% intervals", self.to_frame()

    def __repr__(self) -> str:
        title, table = self._shown()
        return f"{title}\n{table.to_string(float_format=_digits)}" if len(table) else title

    def _repr_html_(self) -> str:
        title, table = self._shown()
        body = table.to_html(float_format=_digits, border=0) if len(table) else ""
        return f'<div class="tex2jax_ignore mathjax_ignore"><p>{html.escape(title)}</p>{body}</div>'
