"""Where a numeric column may be cut: on a lattice, on an even grid, or where the user says."""

from collections.abc import Callable, Mapping, Sequence
from numbers import Integral
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._checks import Floats, Rows, check_count
from .._kernels import kernel, small_step
from .encoding import Columns
from .short_floats import restored

# The lattice's steps: ... 0.1, 0.5, 1, 5, 10 ... Each divides the next, so a column whose step
# changes keeps the rules that the two lattices share.
_DIGITS = np.tile([1.0, 5.0], 608)
_POWERS = np.repeat(np.arange(-300, 308), 2)
_STEPS = np.array([float(f"{d:.0f}e{p}") for d, p in zip(_DIGITS, _POWERS, strict=True)])
_TENS = np.array([float(f"1e{p}") for p in range(308)])
_CELLS = 12  # the fewest steps across the middle 90% of a column
_MOST_EVEN = 1_000_000


# A learner's own grid: from a column's values, their copies and the table's width, to its cuts.
Grid: TypeAlias = Callable[[Floats, Floats | None, int], Floats]
# What a user may give: a grid's name, a count, or thresholds by column.
Thresholds: TypeAlias = str | int | Sequence[ArrayLike] | Mapping[str, ArrayLike]


def parse(thresholds: Thresholds | Grid, columns: Columns) -> str | Grid | int | list[Floats]:
    """Check a `thresholds` argument. Explicit ones become a sorted array for each column."""
    if callable(thresholds):
        return thresholds
    if isinstance(thresholds, str) and thresholds in ("midpoints", "lattice"):
        return thresholds
    if isinstance(thresholds, Integral):
        if check_count("thresholds", thresholds) > _MOST_EVEN:
            raise ValueError(f'thresholds must be at most {_MOST_EVEN:,}; try "midpoints".')
        return int(thresholds)
    if isinstance(thresholds, Mapping):
        by_name = {str(name): cuts for name, cuts in thresholds.items()}
        if stray := [name for name in by_name if name not in columns.names]:
            raise ValueError(f"thresholds names {stray[0]!r}, which is not a column of X.")
        thresholds = [by_name.get(name, ()) for name in columns.names]
    if isinstance(thresholds, str) or not isinstance(thresholds, Sequence | np.ndarray):
        raise ValueError(
            'thresholds must be "midpoints", "lattice", a whole number, or an array for each '
            f"column; got {thresholds!r}."
        )
    if len(thresholds) != len(columns.names):
        raise ValueError(
            f"thresholds has {len(thresholds)} entries, but X has {len(columns.names)} columns."
        )
    arrays = [np.asarray(cuts, dtype=np.float64) for cuts in thresholds]
    for j, (name, cuts) in enumerate(zip(columns.names, arrays, strict=True)):
        if cuts.ndim != 1 or not np.isfinite(cuts).all():
            raise ValueError(f"thresholds for column {name!r} must be a list of finite numbers.")
        if len(cuts) and (columns.categories[j] or columns.levels_of(j)):
            raise ValueError(f"Column {name!r} is categorical, so its thresholds must be empty.")
    return [np.unique(restored(cuts)) + 0.0 for cuts in arrays]


def even(values: Floats, count: int) -> Floats:
    """Space `count` thresholds evenly, strictly inside the range of the values."""
    if not len(values) or (low := values.min()) == (high := values.max()):
        return np.empty(0)
    share = np.arange(1, count + 1) / (count + 1)
    cuts = np.clip(low * (1 - share) + high * share, low, np.nextafter(high, low))
    return np.unique(cuts) + 0.0


@small_step
def _multiple(k: float, digit: float, power: int, ten: float) -> float:
    """Give k times the step, which is digit · 10^power."""
    # One rounding only, so that 3 steps of 0.1 are the float that prints as 0.3.
    return (k * digit / ten if power < 0 else k * digit * ten) + 0.0


@kernel
def _cell_tops(
    values: Floats, digit: float, power: int, ten: float, seen: Floats, tops: Floats
) -> int:
    """List the top of each value's cell. `seen` holds 256 recent cells, to skip most repeats."""
    n = 0
    width = _multiple(1.0, digit, power, ten)
    for value in values:
        # Beyond the lattice's precision, cut at the value.
        k = np.ceil(value / width)
        top = value
        if abs(k) < 1e14:
            cell = seen[np.int64(k) & 255]
            if cell[0] < value <= cell[1]:
                continue
            k -= _multiple(k - 1.0, digit, power, ten) >= value
            k += _multiple(k, digit, power, ten) < value
            top = cell[1] = _multiple(k, digit, power, ten)
            cell[0] = _multiple(k - 1.0, digit, power, ten)
        tops[n] = top
        n += 1
    return n


def lattice_at(values: Floats, level: int) -> Floats:
    """List the multiples of a step that close a cell with data in it, but for the last."""
    if level >= 0:
        tops = np.empty(len(values))
        power = int(_POWERS[level])
        n = _cell_tops(values, _DIGITS[level], power, _TENS[abs(power)], np.zeros((256, 2)), tops)
        values = tops[:n]
    return np.unique(values)[:-1] + 0.0


def _half_spread(ordered: Floats, copies: Floats, at: Rows | int, gone: Floats | int) -> Floats:
    """Halve the 5-95% range, once `gone` copies of the value at position `at` are removed."""
    ends = np.cumsum(copies)
    last = ends[-1] - gone - 1

    def value(rank: Floats) -> Floats:
        before = ends.searchsorted(rank, "right")
        after = ends.searchsorted(rank + gone, "right")  # Beyond the removed copies, ranks move.
        return ordered.take(np.where(before < at, before, after), mode="clip")

    tail = np.floor(last / 20)
    return value(last - tail) / 2 - value(tail) / 2


def half_spreads(
    ordered: Floats, copies: Floats, at: Rows | int = 0, gone: Floats | int = 0
) -> Floats:
    """Measure half the spread of sorted values, or of them less the rows `at`, one by one."""
    spread = _half_spread(ordered, copies, at, gone)
    if not spread.all():  # Nearly all the values are one, so measure the distinct values instead.
        distinct, rank, rows = np.unique(ordered, return_inverse=True, return_counts=True)
        lost = (rows[rank[at]] == 1) & (gone > 0)
        of_distinct = _half_spread(distinct, np.ones(len(distinct)), rank[at], lost)
        spread = np.where(spread > 0, spread, of_distinct)
    return spread


def half_spread(values: Floats, copies: Floats | None) -> float:
    """Measure half the spread of a column, which is its 5-95% range."""
    if len(values) < 2:
        return 0.0
    if copies is None:
        tail = (len(values) - 1) // 20  # Only the two values that mark the range need be in place.
        ordered = np.partition(values, tail)
        ordered[tail + 1 :].partition(-1 - tail)
        if spread := ordered[-1 - tail] / 2 - ordered[tail] / 2:
            return spread
        return float(half_spreads(np.sort(values), np.ones(len(values))))
    order = np.argsort(values)
    return float(half_spreads(values[order], copies[order]))


def _level_for(half: Floats | float) -> Rows:
    """Find the place, in `_STEPS`, of the largest step that fits a spread `_CELLS` times."""
    return _STEPS.searchsorted(np.divide(half, _CELLS / 2), "right") - 1


def lattice(values: Floats, copies: Floats | None) -> Floats:
    """Give a column its lattice: round thresholds that few rows can move."""
    return lattice_at(values, int(_level_for(half_spread(values, copies))))


def lattice_changes(values: Floats, copies: Floats) -> tuple[NDArray[np.intp], Floats]:
    """Find what removing each row does to the lattice.

    The first array marks a change of step: 0 for none, -1 if the row also leaves a cell empty,
    and otherwise one mark for each new lattice. The second has the threshold that is lost where
    the step stays and a cell is left empty, and NaN elsewhere.
    """
    order = np.argsort(values)
    ordered = values[order]
    gone = copies[order]
    now = _level_for(half_spreads(ordered, gone))
    after = _level_for(half_spreads(ordered, gone, np.arange(len(order)), gone))
    marks = np.zeros(len(order), np.intp)
    lost = np.full(len(order), np.nan)
    for level in np.unique(after):
        cuts = lattice_at(ordered, level)
        cell = np.searchsorted(cuts, ordered)
        alone = (after == level) & (np.bincount(cell)[cell] == 1)
        if level != now:
            marks[order[after == level]] = level + 2
            marks[order[alone]] = -1
        elif len(cuts):
            lost[order[alone]] = cuts.take(cell[alone], mode="clip")
    return marks, lost
