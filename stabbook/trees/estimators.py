"""The greedy tree and the randomised tree, as scikit-learn classifiers."""

import math
import warnings
from dataclasses import KW_ONLY, dataclass, replace
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .. import _checks as checks
from .._checks import Classifier, Floats, Seed, TableLike, check_count, fit_warnings
from .._seeding import as_seed
from ._engine.records import CRITERIA, Records
from .encoding import ClassWeight
from .export import importances, paths_to
from .shape import rules_of
from .structure import Tree
from .thresholds import Thresholds
from .training import Parameters, TrainingSet


class SingleLeafWarning(UserWarning):
    """A tree predicts one label for every row, though it was given several classes."""


class TreeClassifier(Classifier, BaseEstimator):
    """What the trees share: everything but how a rule is picked."""

    criterion: str
    max_depth: int | None
    min_samples_split: int
    min_samples_leaf: int
    thresholds: Thresholds
    class_weight: ClassWeight
    min_weight_fraction_leaf: float
    ordered: bool

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({"ordered": False} | state)  # The oldest pickles knew no order.
        if "tree_" in state and "class_weights" not in vars(self.tree_):  # nor these weights
            self.tree_: Tree = self.tree_.weighted_by(self.class_weight)

    def _parameters(self) -> Parameters:
        """Check the settings."""
        if self.criterion not in CRITERIA:
            raise ValueError(f"criterion must be one of {CRITERIA}; got {self.criterion!r}.")
        share = self.min_weight_fraction_leaf
        if not isinstance(share, Real) or not 0 <= float(share) <= 0.5:
            raise ValueError(f"min_weight_fraction_leaf must be from 0 to 0.5; got {share!r}.")
        depth = None if self.max_depth is None else check_count("max_depth", self.max_depth)
        split = check_count("min_samples_split", self.min_samples_split, 2)
        leaf = check_count("min_samples_leaf", self.min_samples_leaf)
        return Parameters(
            max_depth=depth,
            min_samples_leaf=leaf,
            thresholds=self.thresholds,
            class_weight=self.class_weight,
            criterion=self.criterion,
            min_samples_split=split,
            min_weight_fraction_leaf=float(share),
            ordered=checks.check_flag("ordered", self.ordered),
        )

    def fit(self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Grow the tree on an array or DataFrame, and labels of any one type.

        NaN is a missing value. A DataFrame's text and category columns are categorical.
        A whole-number weight means that many copies of the row, zero included. For
        `min_samples_split` and `min_samples_leaf`, any other weight is rounded up.
        """
        X = checks.as_table(X, self)
        checks.check_same_order(X, y=y, sample_weight=sample_weight)
        training = TrainingSet.of(self._parameters(), X, y, sample_weight)
        checks.warn_of_many_classes(training.classes, len(training.labels))
        tree = self._grow(training)
        checks.check_columns(self, X, reset=True)
        return self._adopt(tree, training)

    def _grow(self, training: TrainingSet) -> Tree:
        """Grow the tree, and give its nodes their class weights."""
        tree = training.grow()
        return tree if training.data.counted else training.counted_into(tree)

    def _adopt(self, tree: Tree, training: TrainingSet) -> Self:
        """Set the fitted attributes."""
        self.tree_ = tree
        self.classes_ = tree.classes
        self.n_classes_ = len(tree.classes)
        self.thresholds_: Any = "midpoints"
        if training.params.thresholds != "midpoints":
            self.thresholds_ = list(training.cuts)
            for j, known in enumerate(tree.columns.categories):
                if known or tree.columns.levels_of(j):
                    self.thresholds_[j] = np.empty(0)
        return self

    def _settled(self) -> dict[str, object]:
        """Give the settings that fitting settled, such as a drawn seed."""
        return {}

    def _tidied(self, tree: Tree) -> Tree:
        """Give a freshly grown tree, or branch, as the learner keeps it."""
        return tree

    def _encode(self, X: TableLike) -> Floats:
        """Check a table against the fit, and give it as the tree reads it."""
        check_is_fitted(self, "tree_")
        X = checks.as_table(X, self)
        checks.check_columns(self, X, reset=False)
        return self.tree_.columns.encode(X)

    def apply(self, X: TableLike) -> NDArray[np.intp]:
        """Give the leaf that each row falls in, as its number in `tree_`."""
        values = self._encode(X)
        return self.tree_.apply(values).astype(np.intp)

    def predict(self, X: TableLike) -> NDArray[Any]:
        """Give the label of each row's leaf. An unseen category equals no rule's category."""
        leaves = self.apply(X)
        return self.classes_[self.tree_.nodes["label"][leaves]]

    def predict_proba(self, X: TableLike) -> Floats:
        """Give the weighted class shares of each row's leaf, in the order of `classes_`."""
        leaves = self.apply(X)
        return self.tree_.value[leaves, 0]

    def decision_path(self, X: TableLike) -> Any:
        """Mark the nodes that each row passes through, in a sparse matrix of rows × nodes."""
        leaves = self.apply(X)
        return paths_to(self.tree_, leaves)

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the fall in Gini impurity, or in entropy under that criterion."""
        check_is_fitted(self, "tree_")
        return importances(self.tree_, getattr(self, "criterion", None) == "entropy")

    def get_depth(self) -> int:
        """Give the number of rules on the longest path."""
        check_is_fitted(self)
        return self.tree_.max_depth

    def get_n_leaves(self) -> int:
        """Give the number of leaves."""
        check_is_fitted(self)
        return self.tree_.n_leaves

    def rule_probabilities(
        self, X: TableLike, y: ArrayLike, *, sample_weight: ArrayLike | None = None
    ) -> pd.DataFrame:
        """List the rules that the root could take, with their scores and exact probabilities.

        The estimator need not be fitted, and is not changed. The data are as for `fit`. The table
        has a row for each allowed rule, in tie order: `rule` (as text), `feature`, `threshold`,
        `category`, `score` and `probability`.

        Examples
        --------
        >>> import stabbook as sb
        >>> tree = sb.StableTreeClassifier(epsilon=1.0, thresholds=[[0.5, 1.5]])
        >>> table = tree.rule_probabilities([[0], [1], [2]], [0, 0, 1])
        >>> table[["rule", "score", "probability"]].round(3)
               rule  score  probability
        0  x0 ≤ 0.5    2.0        0.386
        1  x0 ≤ 1.5    3.0        0.614
        """
        training = TrainingSet.of(self._parameters(), X, y, sample_weight)
        candidates, _ = training.candidates()
        scores = candidates["score"]
        chance = np.zeros(len(candidates))
        if len(scores) and training.splitter.noise_scale:
            chance = np.exp((scores / scores.max() - 1) / training.splitter.noise_scale)
        elif len(scores):
            chance[np.isclose(scores, scores.max(), rtol=1e-12, atol=0).argmax()] = 1.0
        chance /= chance.sum() or 1.0
        return rule_table(training, candidates).assign(score=scores, probability=chance)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def rule_table(training: TrainingSet, candidates: Records) -> pd.DataFrame:
    """Tabulate rules: `rule` (as text), `feature`, `threshold` and `category`."""
    rules = [rule for rule in rules_of(training.as_tree(candidates)) if rule]
    return pd.DataFrame(
        {
            "rule": [str(rule) for rule in rules],
            "feature": [rule.feature for rule in rules],
            "threshold": np.array([rule.threshold for rule in rules], dtype=float),
            "category": [rule.category if rule.level is None else rule.level for rule in rules],
        }
    )


@dataclass(eq=False, repr=False)
class GreedyTreeClassifier(TreeClassifier):
    """A decision tree that takes the best rule at every node, as CART does.

    Ties go to the lowest column, then the lowest threshold. Row order never matters.

    Parameters
    ----------
    criterion : {"gini", "entropy", "accuracy"}
        How a rule is scored. Each score is a weight of rows that the rule gets right:
        "accuracy" adds the two sides' majorities, "gini" adds ``Σ count² / size`` over the
        sides, and "entropy" is ``size · exp(-H)`` for the entropy H that is left.
    max_depth : int or None
        The most rules on a path. 1 gives a stump.
    min_samples_split, min_samples_leaf : int
        The fewest rows in a node that is split, and on each side of a rule.
    thresholds : "midpoints", "lattice", int, or an array for each column
        Where a numeric column may be cut: halfway between neighbouring values in the node; at
        round numbers that few rows can move; at that many evenly spaced points inside the
        column's range; or at the given ones (a list, or a dict by column name).
    class_weight : None, "balanced" or dict
        Multiplies the weight of each class's rows.
    min_weight_fraction_leaf : float
        The least share of the total weight on each side of a rule. Without it, a deep tree gives
        even the lightest rows leaves of their own.
    ordered : bool
        Cut an ordered category at a level, as in ``grade ≤ E``. Every level that its dtype declares
        is on offer, and a value that is not one of them is an error. False ignores the order.

    Attributes
    ----------
    tree_ : object
        The nodes, with scikit-learn's arrays `children_left`, `children_right`, `feature`,
        `threshold` and `value`. Rows with ``x <= threshold`` go left.
    classes_ : array
    thresholds_ : list of arrays, or "midpoints"
        The thresholds that were on offer. They can be passed back as `thresholds`.

    Examples
    --------
    >>> import stabbook as sb
    >>> tree = sb.GreedyTreeClassifier().fit([[0], [1], [2], [3]], ["no", "no", "yes", "yes"])
    >>> tree.predict([[1.4], [1.6]]).tolist()
    ['no', 'yes']
    """

    criterion: str = "gini"
    max_depth: int | None = None
    min_samples_split: int = 2
    min_samples_leaf: int = 1
    thresholds: Thresholds = "midpoints"
    class_weight: ClassWeight = None
    _: KW_ONLY
    min_weight_fraction_leaf: float = 0.0
    ordered: bool = True


@dataclass(eq=False, repr=False)
class StableTreeClassifier(TreeClassifier):
    """Hara and Yoshida's randomised tree, which seldom changes when a few rows do.

    Each node draws its rule ω with probability proportional to ``exp(λ · score(ω))``, where
    ``λ = 2 ln|Ω| / (ε · best score)`` and Ω is the whole rule set. The noise of the draw belongs
    to the seed, the node's place and the rule, so two fits with one seed share it. The tree is
    stable for a fixed seed; another seed gives another tree. Sibling leaves of one label are
    merged. The other parameters and the attributes are as for `GreedyTreeClassifier`. With a rare
    class, use ``class_weight="balanced"``.

    Parameters
    ----------
    epsilon : float
        The share of the best score that a node may give up, on average. 0 is greedy.
    random_state : int, generator or None
        The seed. Keep it from one fit to the next. The one that was used is in `seed_`.

    Examples
    --------
    >>> import stabbook as sb
    >>> X, y = sb.datasets.load_breast_cancer_original()
    >>> tree = sb.StableTreeClassifier().fit(X, y)
    >>> sb.tree_distance(tree, sb.StableTreeClassifier().fit(X[1:], y[1:]))
    0
    """

    epsilon: float = 0.3
    criterion: str = "accuracy"
    max_depth: int | None = 3
    min_samples_split: int = 2
    min_samples_leaf: int = 1
    thresholds: Thresholds = "lattice"
    class_weight: ClassWeight = None
    random_state: Seed = 0
    _: KW_ONLY
    min_weight_fraction_leaf: float = 0.0
    ordered: bool = True

    def _parameters(self) -> Parameters:
        params = super()._parameters()
        if not isinstance(self.epsilon, Real) or not 0 <= float(self.epsilon) < math.inf:
            raise ValueError(f"epsilon must be finite and not negative; got {self.epsilon!r}.")
        return replace(params, epsilon=float(self.epsilon), seed=as_seed(self.random_state))

    def _settled(self) -> dict[str, object]:
        return {"random_state": self.seed_}

    def _tidied(self, tree: Tree) -> Tree:
        return tree.merged()

    def _adopt(self, tree: Tree, training: TrainingSet) -> Self:
        self.seed_ = training.params.seed
        super()._adopt(self._tidied(tree), training)
        if self.tree_.node_count == 1 and self.n_classes_ > 1 and fit_warnings.get():
            warnings.warn(
                "The stable tree is a single leaf, so it predicts one class for every row. If a "
                'class is rare, try class_weight="balanced"; otherwise try a smaller epsilon.',
                SingleLeafWarning,
                stacklevel=3,
            )
        return self
