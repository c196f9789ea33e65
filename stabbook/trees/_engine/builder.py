"""The builder: a stack of nodes to grow, worked off in compiled code.

The same loop grows one tree, many bags from one presort, and the variants of leave-one-out. It
hands control back to Python now and then, for more room, a progress bar and Ctrl-C. If no rows
are left out, `out` is None, and numba does not compile the code for them.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._checks import Rows
from ..._kernels import kernel, scramble, small_step, step
from . import records
from .candidates import adopt, list_rules
from .criteria import majority, reach
from .leave_one_out import leave_each_out
from .randomised_split import pick
from .records import LEAF, NO_CHILD, NOBODY, TIE, Data, LeftOut, Order, Record, Splitter, Workspace
from .routing import goes_left

_PAUSED, _NEEDS_NODES, _NEEDS_TASKS, _NEEDS_ORDERS, _NEEDS_SHORTLIST = range(5)
_WORK_BETWEEN_PAUSES = 20_000_000  # values visited: about a tenth of a second


@small_step
def _copy_rows(data: Data, work: Workspace, task: Record) -> None:
    """Give a task its own copy of its rows, less any that it drops, in the free space."""
    copies = data.copies[task.bag]
    drop = task.drop
    kept = np.uint64(0)
    for order in work.orders:
        target = order[task.free :]
        kept = np.uint64(0)
        for row in order[task.start : task.end]:
            target[kept] = row
            kept += np.uint64((copies[row] > 0.0) & (row != drop))
    task.start = task.free
    task.end = task.free + np.int64(kept)
    task.copies_rows = False
    task.free = task.end


@step
def _partition(data: Data, work: Workspace, task: Record, n_orders: int) -> np.int64:
    """Put the left child's rows first in each sort order, still sorted. Return how many."""
    node = work.nodes[task.node]
    spare = work.spare
    side = work.goes_left
    values = data.columns[node.feature]
    n_left = np.uint64(0)
    for row in work.orders[0, task.start : task.end]:
        side[row] = goes_left(node, values[row])
    for j in range(n_orders):
        order = work.orders[j, task.start : task.end]
        n_left = n_right = np.uint64(0)
        for row in order:  # Write to both sides and advance one: there is no branch to mispredict.
            order[n_left] = spare[n_right] = row
            left = np.uint64(side[row])
            n_left += left
            n_right += np.uint64(1) - left
        for i in range(n_right):
            order[n_left + np.uint64(i)] = spare[i]
    return np.int64(n_left)


@small_step
def _decide(
    data: Data, splitter: Splitter, work: Workspace, out: LeftOut | None, task: Record
) -> int:
    """Give the node its counts and its rule. Return the length of shortlist that this took."""
    node = work.nodes[task.node]
    total = work.counts[task.node]
    weights = data.weights[task.bag]
    copies = data.copies[task.bag]
    for k in range(len(total)):
        total[k] = 0.0
    size = weight = heaviest = 0.0
    for row in work.orders[0, task.start : task.end]:
        total[data.labels[row]] += weights[row]
        size += copies[row]
        if out is not None and out.variant[row] == task.variant:
            heaviest = max(heaviest, weights[row])
    if heaviest == 0.0:
        task.variant = NOBODY
    n = n_present = 0
    for count in total:
        weight += count
        n_present += count > 0.0
    node.size = size
    node.label = majority(total, weight)
    node.feature = LEAF
    node.threshold = LEAF
    node.left = node.right = NO_CHILD
    node.first_variant = node.n_variants = 0
    node.categorical = node.missing_left = False

    if n_present > 1 and size >= splitter.min_split and task.depth < splitter.max_depth:
        margin = 0.0
        if splitter.noise_scale > 0.0:
            margin = math.inf
        elif heaviest > 0.0:
            margin = reach(splitter.criterion, heaviest, weight) + 4.0 * TIE * weight
        n = list_rules(data, splitter, work, task, weight, margin)
    if n > len(work.shortlist):
        return n
    if n:
        for r in range(n):
            work.scores[r] = work.shortlist[r].score
            work.noises[r] = work.shortlist[r].noise
        rule = work.shortlist[pick(work.scores, work.noises, n, splitter.noise_scale, weight)]
        adopt(node, rule, rule.left_size, rule.missing_size, size)
    task.decided = True
    if out is not None and heaviest > 0.0:
        leave_each_out(data, splitter, work, out, task, n, weight)
    return n


@kernel
def _build(
    data: Data, splitter: Splitter, work: Workspace, out: LeftOut | None, budget: int
) -> int:
    """Grow nodes until the stack is empty, the budget is spent or room runs out. Say which."""
    progress = work.progress[0]
    while progress.tasks and budget > 0:
        task = work.tasks[progress.tasks - 1]
        n_rows = task.end - task.start
        room = 3 if out is None or task.variant == NOBODY else n_rows + 3
        if progress.nodes + room > len(work.nodes):
            progress.wanted = progress.nodes + room
            return _NEEDS_NODES
        if progress.tasks + room > len(work.tasks):
            progress.wanted = progress.tasks + room
            return _NEEDS_TASKS
        if task.copies_rows:
            progress.wanted = task.free + n_rows
            if progress.wanted > work.orders.shape[1]:
                return _NEEDS_ORDERS
            _copy_rows(data, work, task)
        if not task.decided:
            budget -= n_rows * len(data.order_of) + work.histogram.size
            progress.wanted = _decide(data, splitter, work, out, task)
            if not task.decided:
                return _NEEDS_SHORTLIST
            budget -= 10 * progress.wanted
            continue  # Its variants, if any, go first: they need the rows before they are parted.
        node = work.nodes[task.node]
        if node.feature == LEAF:
            progress.tasks -= 1
            continue
        task.depth += 1
        n_orders = len(work.orders) if task.depth < splitter.max_depth else 1
        middle = task.start + _partition(data, work, task, n_orders)
        node.left = progress.nodes
        node.right = progress.nodes + 1
        task.decided = False
        work.tasks[progress.tasks] = task
        left = work.tasks[progress.tasks]
        right = task
        left.node = node.left
        left.end = middle
        left.path = scramble(task.path ^ np.uint64(1))
        right.node = node.right
        right.start = middle
        right.path = scramble(task.path ^ np.uint64(2))
        progress.nodes += 2
        progress.tasks += 1
    return _PAUSED


def _shortlist_arrays(length: int, n_classes: int) -> dict[str, Any]:
    """Make the workspace's arrays that have an entry for each shortlisted rule."""
    return {
        "shortlist": np.empty(length, records.CANDIDATE),
        "shortlist_left": np.empty((length, n_classes)),
        "contenders": np.empty(length, np.int32),
        "scores": np.empty(length),
        "noises": np.empty(length),
    }


def _lengthened(array: NDArray[Any], length: int) -> Any:
    """Copy an array into a longer one."""
    longer = np.zeros((length, *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer


def new_workspace(data: Data, order: Order, n_classes: int, path: int, depth: int = 0) -> Workspace:
    """Make room for growth, with a root for each bag. The roots are the first nodes."""
    n_bags, n_rows = data.weights.shape
    copy = n_bags > 1 or not data.copies.all()
    orders = np.empty((len(order), n_rows * (1 + copy)), np.uint32)
    orders[:, :n_rows] = order
    spare = 2 + min(n_rows, 1024)  # for a root's children, and a variant without each row
    tasks = np.zeros(n_bags + 2 * spare, records.TASK)
    for bag, task in enumerate(reversed(range(n_bags))):
        tasks[task] = (path, 0, n_rows, n_rows, bag, depth, bag, bag, -1, copy, False)
    room = n_bags * (1 + min(n_rows // 4, 1024)) + 4 * spare
    return Workspace(
        progress=np.array([(n_bags, n_bags, 0, 0)], records.PROGRESS),
        tasks=tasks,
        nodes=np.zeros(room, records.NODE),
        counts=np.zeros((room, n_classes)),
        orders=orders,
        spare=np.empty(n_rows, np.uint32),
        goes_left=np.empty(n_rows, np.uint8),
        signed=np.empty(n_rows),
        histogram=np.empty((len(data.cuts), n_classes + 1)),
        column_best=np.empty(len(data.order_of)),
        sums=np.empty((4, n_classes)),
        **_shortlist_arrays(1024 + 2 * len(data.cuts), n_classes),
    )


def left_out(data: Data, rows: Rows, roots: Rows | int, n_classes: int) -> LeftOut:
    """Mark rows to be left out in turn, each from the tree of its root."""
    n_rows = len(data.labels)
    variant = np.full(n_rows, records.NEVER_OUT, np.int32)
    variant[rows] = roots
    kind: Any = data.labels
    if not (data.copies == 1).all() or np.ptp(data.weights):
        for column in (data.weights[0], data.copies[0]):
            code = np.unique(column, return_inverse=True)[1]
            kind = np.unique(code * np.int64(n_rows + n_classes) + kind, return_inverse=True)[1]
    return LeftOut(
        variant=variant,
        counted=np.zeros(n_rows, bool),
        kind=kind.astype(np.int32),
        first_of_kind=np.full(n_rows + n_classes, -1, np.int32),
        next_of_kind=np.empty(n_rows, np.int32),
        rows_of_class=np.empty(n_classes, np.int32),
    )


def grow(
    data: Data,
    splitter: Splitter,
    work: Workspace,
    out: LeftOut | None = None,
    report: Callable[[int], Any] | None = None,
) -> Workspace:
    """Work off the stack. `report` hears how many more of the marked rows are settled."""
    reported = 0
    while work.progress["tasks"][0]:
        need = _build(data, splitter, work, out, _WORK_BETWEEN_PAUSES)
        _, _, settled, wanted = work.progress[0].tolist()
        if need == _NEEDS_NODES:
            nodes, counts = (_lengthened(a, 2 * wanted) for a in (work.nodes, work.counts))
            work = work._replace(nodes=nodes, counts=counts)
        elif need == _NEEDS_TASKS:
            work = work._replace(tasks=_lengthened(work.tasks, 2 * wanted))
        elif need == _NEEDS_ORDERS:
            orders = np.empty((len(work.orders), wanted + wanted // 2), np.uint32)
            orders[:, : work.orders.shape[1]] = work.orders
            work = work._replace(orders=orders)
        elif need == _NEEDS_SHORTLIST:
            work = work._replace(**_shortlist_arrays(2 * wanted, work.counts.shape[1]))
        if report:
            report(settled - reported)
            reported = settled
    n_nodes = work.progress["nodes"][0]
    return work._replace(nodes=work.nodes[:n_nodes].copy(), counts=work.counts[:n_nodes].copy())


def root_candidates(data: Data, splitter: Splitter, work: Workspace) -> tuple[Any, Any]:
    """List every allowed rule of the root, with its score and its left class weights."""
    splitter = splitter._replace(noise_scale=1.0, max_depth=2**31, min_split=0.0)
    while _build(data, splitter, work, None, 1) == _NEEDS_SHORTLIST:
        wanted = work.progress["wanted"][0]
        work = work._replace(**_shortlist_arrays(wanted, work.counts.shape[1]))
    assert work.tasks["decided"][0], "Only then does `wanted` count the rules."
    n = work.progress["wanted"][0]
    return work.shortlist[:n], work.shortlist_left[:n]
