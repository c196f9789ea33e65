"""Reading a single-precision 0.4 as 0.4, although it is stored as 0.4000000059604645.

Otherwise a value would fall on the wrong side of the round threshold that it seems to equal.
"""

import numpy as np
from numpy.typing import NDArray

from .._checks import Floats
from .._kernels import kernel, small_step

SHORT_FLOATS = ("float16", "float32")
_TENS = np.array([float(10**power) for power in range(23)])  # the powers that a float holds exactly


def as_written(values: NDArray[np.floating]) -> Floats:
    """Widen short floats to the decimals that they print as."""
    wide = values.astype(np.float64, order="C")
    if values.dtype.kind != "f" or values.dtype.itemsize >= 8:
        return wide
    flat = wide.reshape(-1)
    left = np.flatnonzero(np.isfinite(flat) & (flat != 0))
    fewest = np.finfo(values.dtype).precision
    for digits in range(fewest, fewest + 4):
        exact = flat[left]
        decimals = digits - 1 - np.floor(np.log10(np.abs(exact))).astype(np.intp)
        up = _TENS[decimals.clip(0, 22)]
        down = _TENS[(-decimals).clip(0, 22)]
        rounded = np.rint(exact * up / down) * down / up
        with np.errstate(over="ignore"):
            same = rounded.astype(values.dtype) == exact
        flat[left[same]] = rounded[same]
        left = left[~same]
    return wide


def restored(values: Floats) -> Floats:
    """Among doubles, turn each that is exactly the single of a short decimal back into it.

    A database or a cast may have widened it. Short is six digits, which a single always keeps.
    Whole numbers are left alone, since they may be codes or times.
    """
    flat = values.ravel("K").view()
    flat.flags.writeable = False  # as a frame's values are, so that one compiled form serves all
    if not _any_to_restore(flat):  # Most tables need no copy.
        return values
    values = values.copy("K")
    _restore(values.ravel("K"))
    return values


@small_step
def _is_suspect(value: float) -> bool:
    """Say whether a double is a single, and no multiple of 1/8: those never need restoring."""
    return (np.float32(value) == value) & (8 * value != np.floor(8 * value))


@small_step
def _decimal(value: float) -> float:
    """Round a suspect to six digits, if that gives the same single."""
    decimals = 5 - int(np.floor(np.log10(abs(value))))
    ten = _TENS[min(max(decimals, 0), 22)]
    rounded = np.rint(value * ten) / ten
    return rounded if np.float32(rounded) == value else value


@kernel
def _any_to_restore(values: Floats) -> bool:
    """Count the suspects first, in a loop that runs faster since it has no branch."""
    n_suspects = 0
    for i in range(len(values)):
        n_suspects += _is_suspect(values[i])
    if n_suspects:
        for value in values:
            if _is_suspect(value) and _decimal(value) != value:
                return True
    return False


@kernel
def _restore(values: Floats) -> None:
    """Put each short decimal in the place of its single."""
    for i, value in enumerate(values):
        if _is_suspect(value):
            values[i] = _decimal(value)
