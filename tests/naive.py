"""Slow, obvious twins of everything that the package does fast, and awkward data to try them on.

A tree here is a label, or a tuple (rule, left, right). A rule is (column, threshold, category,
missing_left). Nothing is presorted, binned, shortlisted or shared.
"""

import math
from collections import Counter
from fractions import Fraction
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from sklearn.base import clone

from stabbook import GreedyTreeClassifier, StableTreeClassifier
from stabbook._kernels import text_key
from stabbook.trees import reference

MASK = 2**64 - 1


def mix(key):
    key = (key + 0x9E3779B97F4A7C15) & MASK
    key = ((key ^ (key >> 30)) * 0xBF58476D1CE4E5B9) & MASK
    key = ((key ^ (key >> 27)) * 0x94D049BB133111EB) & MASK
    return key ^ (key >> 31)


def exponential(key):
    return -math.log(((key >> 12) + 0.5) / 2**52)


def restored(value):
    if not math.isfinite(value) or value.is_integer():
        return value
    decimal = float(f"{value:.6g}")
    return decimal if float(np.float32(decimal)) == value else value


def half_spread(values):
    def spread(ordered):
        cut = (len(ordered) - 1) // 20
        return ordered[-1 - cut] / 2 - ordered[cut] / 2

    return spread(sorted(values)) or spread(sorted(set(values)))


def lattice(values):
    """`values` has a row repeated as often as it counts."""
    half = half_spread(values)
    if not half:
        return []
    steps = [d * Fraction(10) ** p for p in range(-12, 12) for d in (1, 5)]
    step = max(s for s in steps if float(s) <= half / 6)

    def top(value):
        near = math.ceil(Fraction(value) / step)
        return min(float(k * step) for k in (near - 1, near) if float(k * step) >= value)

    return sorted({top(value) for value in values})[:-1]


def thresholds(kind, j, values):
    if kind == "midpoints":
        distinct = sorted(set(values))
        return [a / 2 + b / 2 for a, b in zip(distinct, distinct[1:])]
    if not isinstance(kind, str | int):
        return sorted(kind[j])
    if len(set(values)) < 2:
        return []
    if kind == "lattice":
        return lattice(values)
    shares = [k / (kind + 1) for k in range(1, kind + 1)]
    return [min(values) * (1 - s) + max(values) * s for s in shares]


def goes_left(rule, row):
    name, threshold, category, missing_left = rule
    if pd.isna(row[name]):
        return missing_left
    if category is not None:
        return row[name] == category
    return threshold == math.inf or row[name] <= threshold


def entropy(sides):
    shares = np.concatenate([counts / counts.sum() for counts in sides])
    counts = np.concatenate(sides)
    return counts.sum() * math.exp(counts @ np.log(shares) / counts.sum())


def score(criterion, sides):
    """Each side maps the labels that it has to their weights."""
    scorer = {"accuracy": reference.accuracy, "gini": reference.gini, "entropy": entropy}[criterion]
    return scorer([np.array(list(side.values())) for side in sides])


def grow(estimator, X, y, sample_weight=None):
    """Grow the tree that `estimator` describes, on a DataFrame.

    The scores and the choice are `reference`'s. This adds weights, categories, missing values and
    the other stopping rules.
    """
    p = {"epsilon": 0, "random_state": 0} | estimator.get_params()
    weights = np.ones(len(X)) if sample_weight is None else sample_weight
    rows = [
        row | {"y": label, "w": w, "n": math.ceil(w)}
        for row, label, w in zip(X.to_dict("records"), y, weights)
        if w > 0
    ]

    def tally(rows):
        counts = Counter()
        for row in rows:
            counts[row["y"]] += row["w"]
        return counts

    def size(rows):
        return sum(row["n"] for row in rows)

    totals, factors = tally(rows), p["class_weight"] or {}
    if factors == "balanced":
        factors = {label: totals.total() / len(totals) / w for label, w in totals.items()}
    for row in rows:
        row["w"] *= factors.get(row["y"], 1)
    everyone = rows

    def rules(node_rows):
        for j, name in enumerate(X):
            source = node_rows if p["thresholds"] == "midpoints" else everyone
            values = [r[name] for r in source if not pd.isna(r[name]) for _ in range(r["n"])]
            missing = any(pd.isna(row[name]) for row in everyone)
            if X[name].dtype.kind != "f":
                yield from ((name, None, category, False) for category in sorted(set(values)))
            else:
                for threshold in thresholds(p["thresholds"], j, values):
                    yield from (
                        (name, threshold, None, left) for left in (False, True)[: 1 + missing]
                    )
            if missing:
                yield name, math.inf, None, False

    n_rules = len(list(rules(rows)))

    def noise(path, rule):
        name, threshold, category, missing_left = rule
        if category is None:
            own = int(np.float64(threshold + 0.0).view(np.uint64))
        else:
            own = text_key(category)
        return -math.log(exponential(mix(mix(mix(path ^ text_key(name)) ^ own) + missing_left)))

    def split(rule, rows):
        return [[row for row in rows if goes_left(rule, row) == side] for side in (True, False)]

    def node(rows, depth, path):
        counts = tally(rows)
        scores = {}
        if len(counts) > 1 and depth != p["max_depth"] and size(rows) >= p["min_samples_split"]:
            for rule in rules(rows):
                sides = split(rule, rows)
                lighter = min(tally(side).total() for side in sides) / tally(everyone).total()
                heavy_enough = lighter + 1e-12 >= p["min_weight_fraction_leaf"]
                if heavy_enough and min(map(size, sides)) >= p["min_samples_leaf"]:
                    scores[rule] = score(p["criterion"], [tally(side) for side in sides])
        if not scores:
            labels = sorted(counts)
            return labels[reference.first_best([counts[label] for label in labels])]
        s, G = list(scores.values()), [noise(path, rule) for rule in scores]
        at = (
            reference.lottery(s, G, p["epsilon"], n_rules)
            if p["epsilon"]
            else reference.first_best(s)
        )
        rule = list(scores)[at]
        left, right = split(rule, rows)
        if rule[2] is None and not any(pd.isna(row[rule[0]]) for row in rows):
            rule = (*rule[:3], size(left) > size(right))
        return rule, node(left, depth + 1, mix(path ^ 1)), node(right, depth + 1, mix(path ^ 2))

    return node(rows, 0, mix(p["random_state"]))


def round_thresholds(values):
    """Map the optimal tree's thresholds to their fineness. For up to 8 columns."""
    half, distinct = half_spread(values), sorted(set(values))
    steps = [d * Fraction(10) ** p for p in range(-6, 6) for d in (1, 2, 5)]
    found = {}
    for low, high in zip(distinct, distinct[1:]):
        between = [
            (max(math.log2(half / step), 0), float(k * step))
            for step in steps
            if half / 16 <= float(step) < 10 * half
            for k in range(math.floor(low / step) - 1, math.ceil(low / step) + 2)
            if low <= float(k * step) < high
        ]
        if between:
            found[min(between)[1]] = min(between)[0] * (len(distinct) > 2)
    return found


def every_tree(estimator, X, y, sample_weight=None, cheapest=False):
    """List (cost, tree) for all the trees on offer to an optimal tree, or just the first best."""
    p, w = estimator.get_params(), np.ones(len(X)) if sample_weight is None else sample_weight
    X, y, w = X[w > 0], y[w > 0], w[w > 0]
    copies, factors = np.ceil(w).astype(int), p["class_weight"] or {}
    if factors == "balanced":
        factors = {label: 1 / w[y == label].sum() for label in y}
    w = w * [factors.get(label, 1) for label in y]
    w, n, fineness = w * copies.sum() / w.sum(), copies.sum(), {}
    for j, name in enumerate(X):
        values, missing = X[name].repeat(copies).dropna().tolist(), X[name].isna().any()
        if X[name].dtype.kind != "f":
            fineness |= {(name, None, category, False): 0 for category in sorted(set(values))}
        elif values:
            given = p["thresholds"] != "round"
            cuts = dict.fromkeys(thresholds(p["thresholds"], j, values) if given else (), 0)
            for cut, fine in (cuts if given else round_thresholds(values)).items():
                fineness |= {(name, cut, None, left): fine for left in (False, True)[: 1 + missing]}
        if missing:
            fineness[name, math.inf, None, False] = 0
    records = X.to_dict("records")
    yes = {r: {i for i, row in enumerate(records) if goes_left(r, row)} for r in fineness}

    @cache
    def trees(rows, depth):
        counts = {label: sum(w[i] for i in rows if y[i] == label) for label in sorted(set(y))}
        total, size = sum(counts.values()), sum(copies[i] for i in rows)
        label = next(k for k in counts if counts[k] >= max(counts.values()) - 1e-12 * total)
        brier = sum(
            c * ((k == own) - counts[k] / total) ** 2 for own, c in counts.items() for k in counts
        )
        found = [((total - counts[label] + brier) / 2, label)]
        for rule in fineness if depth else ():
            left, right = rows & yes[rule], rows - yes[rule]
            on_left = sum(copies[i] for i in left)
            if min(on_left, size - on_left) < p["min_samples_leaf"]:
                continue
            price = p["penalty"] * math.sqrt(n) * (1 + 0.75 * fineness[rule])
            if rule[2] is None and not any(pd.isna(records[i][rule[0]]) for i in rows):
                rule = (*rule[:3], 2 * on_left > size)
            for (a, below_left), (b, below_right) in product(
                trees(left, depth - 1), trees(right, depth - 1)
            ):
                found.append((price + a + b, (rule, below_left, below_right)))
        least = min(cost for cost, _ in found) + 1e-12 * n
        return [next(pair for pair in found if pair[0] <= least)] if cheapest else found

    return trees(frozenset(range(len(X))), p["max_depth"])


def nested(estimator, node=0, kept_labels=False):
    """Read a fitted tree's arrays into the form used here. A kept label need not be a majority."""
    tree = estimator.tree_
    if tree.children_left[node] < 0:
        label = tree.nodes["label"][node] if kept_labels else tree.value[node, 0].argmax()
        return estimator.classes_[label]
    j, threshold, category = tree.feature[node], tree.threshold[node], None
    if tree.categorical[node]:
        threshold, category = None, tree.columns.categories[j][int(threshold)]
    rule = tree.columns.names[j], threshold, category, tree.missing_go_to_left[node]
    sides = tree.children_left[node], tree.children_right[node]
    return rule, *(nested(estimator, side, kept_labels) for side in sides)


def predict(tree, row):
    while isinstance(tree, tuple):
        tree = tree[1] if goes_left(tree[0], row) else tree[2]
    return tree


def collapse(tree):
    if not isinstance(tree, tuple):
        return tree
    left, right = collapse(tree[1]), collapse(tree[2])
    leaves = not isinstance(left, tuple) and not isinstance(right, tuple)
    return left if leaves and left == right else (tree[0], left, right)


def n_nodes(tree):
    return 1 + n_nodes(tree[1]) + n_nodes(tree[2]) if isinstance(tree, tuple) else 1


def distance(a, b):
    """For trees grown without missing values."""
    a, b = collapse(a), collapse(b)
    inner = isinstance(a, tuple), isinstance(b, tuple)
    if all(inner) and a[0][:3] == b[0][:3]:
        return distance(a[1], b[1]) + distance(a[2], b[2])
    return 0 if not any(inner) and a == b else n_nodes(a) + n_nodes(b)


def refits(estimator, X, y, sample_weight=None):
    """Really delete each row of a DataFrame in turn."""
    for i in range(len(X)):
        keep = np.arange(len(X)) != i
        options = {} if sample_weight is None else {"sample_weight": sample_weight[keep]}
        yield clone(estimator).fit(X[keep], y[keep], **options)


def bag(row_keys, bag_key, size, bootstrap):
    """List far more arrivals than are needed, sort them, and count the first."""
    arrivals = []
    for i, row_key in enumerate(row_keys.tolist()):
        key, time = row_key ^ int(bag_key), 0.0
        for _ in range(size if bootstrap else 1):
            key = mix(key)
            time += exponential(key)
            arrivals.append((time, i))
    return np.bincount([i for _, i in sorted(arrivals)[:size]], minlength=len(row_keys))


def distance_to_clear_win(scores, j, epsilon):
    """Project onto the region where class j leads by ε/√2, with a general solver."""
    lead = {"type": "ineq", "fun": lambda w: w[j] - np.delete(w, j) - epsilon / math.sqrt(2)}
    nearest = minimize(lambda w: ((w - scores) ** 2).sum(), scores, constraints=lead, tol=1e-12)
    return math.sqrt(nearest.fun)


def awkward_table(rng, n, missing=True):
    """Draw a table with ties, repeated rows, a rare category, a constant and missing cells."""
    columns = {
        "smooth": rng.normal(size=n) * rng.choice([1, 7, 300]),
        "tied": rng.integers(0, rng.integers(2, 7), n).astype(float),
        "rounded": rng.normal(size=n).round(1),
        "sparse": np.where(rng.random(n) < 0.06, rng.integers(1, 90, n), 0).astype(float),
        "constant": np.full(n, 3.0),
        "kind": rng.choice(["a", "b", "c", "rare"], n, p=[0.4, 0.3, 0.26, 0.04]).astype(object),
    }
    X = pd.DataFrame(columns).iloc[rng.integers(0, n, n) if rng.random() < 0.3 else np.arange(n)]
    signal = X["rounded"] + X["tied"] / 3 + (X["kind"] == "b") + rng.normal(size=n) * rng.random()
    n_classes = rng.choice([2, 2, 3, 5])
    y = np.digitize(signal, np.quantile(signal, np.sort(rng.random(n_classes - 1))))
    X = X.reset_index(drop=True).iloc[:, rng.permutation(6)[: rng.integers(1, 7)]].copy()
    if missing and rng.random() < 0.5:
        X = X.mask(rng.random(X.shape) < rng.choice([0.03, 0.25]))
    return X, np.array(list("pqrst"))[y]


def awkward_case(seed, kind=None, criterion=None, most_rows=40):
    """Draw a tree's settings, with a table and weights to fit it on."""
    rng = np.random.default_rng(seed)

    def one_of(*options):
        return options[rng.integers(len(options))]

    X, y = awkward_table(rng, rng.integers(3, most_rows))
    given = [np.arange(-2, 3, 0.5) if dtype.kind == "f" else [] for dtype in X.dtypes]
    kinds = {"midpoints": "midpoints", "lattice": "lattice", "even": one_of(1, 7), "given": given}
    settings = {
        "criterion": criterion or one_of("accuracy", "gini", "entropy"),
        "thresholds": kinds[kind or one_of(*kinds)],
        "max_depth": one_of(None, None, 1, 3),
        "min_samples_split": one_of(2, 2, 6),
        "min_samples_leaf": one_of(1, 1, 3),
        "min_weight_fraction_leaf": 0.1 if seed % 11 == 10 else 0,
        "class_weight": one_of(None, None, "balanced", dict(zip("pqrst", (0.3, 1, 2.5, 0.1, 7)))),
    }
    estimator = GreedyTreeClassifier(**settings)
    if rng.random() < 0.5:
        epsilon = one_of(0, 0.01, 0.3, 2)
        estimator = StableTreeClassifier(epsilon, random_state=int(rng.integers(99)), **settings)
    whole = np.r_[1, 2, rng.integers(0, 4, len(X) - 2)].astype(float)
    return estimator, X, y, one_of(None, None, whole, whole / 10, rng.lognormal(0, 2, len(X)))


def seeds(count, checked):
    """Give a property test its seeds. `make bounds` repeats the first few with index checks."""
    return [pytest.param(k, marks=[pytest.mark.kernel] * (k < checked)) for k in range(count)]


def greedy_removals(margin, n_rows, most):
    """Remove the row that leaves the least margin, again and again, until it is not positive."""
    gone = []
    while len(gone) < most and margin(gone) > 0:
        rest = [row for row in range(n_rows) if row not in gone]
        gone.append(min(rest, key=lambda row: margin([*gone, row])))
    return gone if margin(gone) <= 0 else None
