"""The scorecard's rule: ``{verdict}`06: a < b; c``` judges numbers that chapter 6 glued.

``talks:`` names the appendix in the same way. Then come the claim's cases, parted by semicolons:

- ``name``, whose value is "k of n", perhaps with "(u undecided)": n cases, of which k hold;
- ``a < b``, ``a > b`` or ``a = b``, where a side is a number, a name, ``2 * name``, or
  ``name[2]`` for the third number in its value;
- ``name ~ 4.1``: our figure matches a published one, or another of ours;
- ``name within 1``: our figure is no further than that from zero.

``06 always: ...`` marks a claim about every case, and ``untested`` a claim with no cases. A value
is read as it is printed, so 4.1% is 4.1. If it has an interval, the whole of it must decide.
``{tally}`` counts the verdicts of its page.
"""

import ast
import math
import re
from collections import Counter
from functools import cache
from pathlib import Path
from typing import NamedTuple

import nbformat
from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util import logging
from sphinx.util.docutils import SphinxRole

from editions import store

LOG = logging.getLogger(__name__)
LEEWAY = 0.05  # of a published figure
WIDEST = 0.2  # half-width of an interval that can confirm a published figure, as a share of it
_CLASSES = {
    "reproduced": "yes",
    "in part": "partly",
    "not reproduced": "no",
    "inconclusive": "unsure",
    "not tested": "untested",
}


class Figure(NamedTuple):
    """A number with its interval, which has no width if none was printed."""

    value: float
    low: float
    high: float


class Cases(NamedTuple):
    """How many of a claim's cases hold, fail, or have intervals too wide to tell."""

    hold: int
    fail: int
    undecided: int


def glued(notebook: Path) -> dict[str, str]:
    """Give each number that a chapter glued, as its page prints it."""
    return _glued(notebook, notebook.stat().st_mtime_ns)


@cache
def _glued(notebook: Path, _changed: int) -> dict[str, str]:
    found = {}
    for cell in store.stored_run(nbformat.read(notebook, as_version=4)):
        for output in cell.outputs:
            scrap = output.get("metadata", {}).get("scrapbook")
            if scrap and "text/plain" in output.data:  # A figure has none.
                found[scrap.name] = ast.literal_eval(output.data[f"{scrap.mime_prefix}text/plain"])
    return found


def _numbers(text: str) -> list[float]:
    plain = text.replace("\N{MINUS SIGN}", "-")
    return [float(n.replace(",", "")) for n in re.findall(r"-?\d+(?:,\d{3})*(?:\.\d+)?", plain)]


def _figure(text: str, values: dict[str, str]) -> Figure:
    """Read one side of a case."""
    factor, _, term = text.rpartition(" * ")
    named = re.fullmatch(r"([a-z][^[]*)(?:\[(\d)\])?", term)
    printed = values[named[1]] if named else term
    numbers = [float(factor or 1) * number for number in _numbers(printed)]
    if named and named[2]:
        numbers = [numbers[int(named[2])]]
    elif re.search(r"\(.+ to .+\)", printed):
        return Figure(*numbers)
    return Figure(numbers[0], numbers[0], numbers[0])


def _one(holds: bool, fails: bool) -> Cases:
    return Cases(int(holds), int(fails), int(not holds and not fails))


def _matches(ours: Figure, published: str) -> Cases:
    """Compare with a published figure. Only a narrow interval can confirm it."""
    figure = float(published)
    rounding = 0.5 * 10 ** -len(published.partition(".")[2])
    leeway = max(LEEWAY * abs(figure), rounding) + 1e-9
    reaches = ours.low - leeway <= figure <= ours.high + leeway
    narrow = (ours.high - ours.low) / 2 <= max(WIDEST * abs(figure), rounding) + 1e-9
    return _one(holds=reaches and narrow, fails=not reaches)


def count(case: str, values: dict[str, str]) -> Cases:
    """Judge one of the cases between a role's semicolons."""
    parts = re.fullmatch(r"(.+) ([<>=~]|within) (.+)", case)
    if not parts:
        hold, tried, undecided, *_ = map(int, [*_numbers(values[case]), 0])
        return Cases(hold, tried - hold - undecided, undecided)
    left, sign, right = _figure(parts[1], values), parts[2], _figure(parts[3], values)
    if sign == "~":
        return _matches(left, values.get(parts[3], parts[3]))
    if sign == "=":
        equal = math.isclose(left.value, right.value)
        return _one(holds=equal, fails=not equal)
    if sign == "within":
        inside = -right.value <= left.low and left.high <= right.value
        return _one(holds=inside, fails=left.low > right.value or left.high < -right.value)
    if sign == ">":
        left, right = right, left
    return _one(holds=left.high < right.low, fails=left.low >= right.high)


def judge(cases: str, values: dict[str, str], always: bool = False) -> tuple[str, Cases]:
    """Give the verdict on a claim, and the count of its cases."""
    counts = [count(case.strip(), values) for case in cases.split(";")]
    total = Cases(*map(sum, zip(*counts)))
    if not total.fail:
        return "inconclusive" if total.undecided else "reproduced", total
    if always:
        return "not reproduced", total
    if total.hold:
        return "in part", total
    return "inconclusive" if total.undecided else "not reproduced", total


def _badge(word: str, text: str) -> nodes.inline:
    return nodes.inline(text, text, classes=["verdict", f"verdict-{_CLASSES[word]}"], word=word)


class Verdict(SphinxRole):
    def run(self) -> tuple[list[nodes.Node], list[nodes.system_message]]:
        if self.text == "untested":
            return [_badge("not tested", "not tested")], []
        head, _, cases = self.text.partition(":")
        try:
            (notebook,) = Path(self.env.srcdir, "chapters").glob(f"{head.split()[0]}*.ipynb")
            self.env.note_dependency(str(notebook))
            word, total = judge(cases, glued(notebook), head.endswith(" always"))
        except (KeyError, ValueError, IndexError) as error:
            LOG.warning(f"no verdict on {self.text!r}: {error!r}", location=self.get_location())
            return [], []
        if sum(total) == 1:
            return [_badge(word, word)], []
        detail = f"{total.hold:,}\N{NBSP}of\N{NBSP}{sum(total):,} hold"
        if total.undecided:
            detail += f", {total.undecided}\N{NBSP}undecided"
        return [_badge(word, word), nodes.Text(f" ({detail})")], []


class Tally(SphinxRole):
    """``{tally}`in part``` stands for the number of such verdicts, until `add_up` knows it."""

    def run(self) -> tuple[list[nodes.Node], list[nodes.system_message]]:
        return [nodes.inline(tally=self.text)], []


def add_up(app: Sphinx, doctree: nodes.document) -> None:
    spans = list(doctree.findall(nodes.inline))
    words = Counter(span["word"] for span in spans if "word" in span)
    for span in spans:
        if "tally" in span:
            span.replace_self(nodes.Text(str(words[span["tally"]])))


def setup(app: Sphinx) -> None:
    app.add_role("verdict", Verdict())
    app.add_role("tally", Tally())
    app.connect("doctree-read", add_up)
