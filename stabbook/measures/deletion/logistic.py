"""An approximation for logistic regression: one factorisation, and one Newton step a row.

With H the Hessian of the penalised loss, and g and B the gradient and Hessian of the removed rows,
the coefficients move by about ``(H - B)⁻¹ g``. For one row and two classes, Woodbury's identity
makes that ``H⁻¹ x (p - y) / (1 - h)``, where ``h = p (1 - p) xᵀ H⁻¹ x`` is the row's leverage.
"""

import math
import warnings
from contextlib import AbstractContextManager, nullcontext
from functools import cache, cached_property

import numpy as np
from scipy.linalg import helmert
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression
from threadpoolctl import ThreadpoolController

from ..._checks import Floats, Labels, Rows, TableLike, as_dense, take
from ..._fitting import fit_rows, transformed, unwrap
from ..._logistic import c_of, converged, has_lasso
from .refitting import Approximation, Deletions, Effects, probabilities

N_CHECKED = 3  # of the largest changes, against real refits
_AT_ONCE = 2**16  # removals × points, so that they stay in the cache
_FEW_CELLS = 1_000_000
_thread_pools = cache(ThreadpoolController)


class SeparableError(ValueError):
    """A logistic regression has no finite best coefficients."""


def why_not_logistic(estimator: BaseEstimator) -> str | None:
    """Say what keeps an estimator from the approximation, if anything does."""
    last = unwrap(estimator).last
    if type(last) is not LogisticRegression:
        return f"it needs LogisticRegression, and got {type(last).__name__}"
    if has_lasso(last):
        return "a lasso penalty has corners, which a Newton step cannot see"
    if last.solver == "liblinear":
        return 'solver="liblinear" penalises the intercept'
    if isinstance(last.class_weight, str):
        return "balanced class weights change with each removal, so give them as a dict"
    return None


def threads_for(method: str, X: TableLike) -> AbstractContextManager[object]:
    """Approximate a small table on one thread, since waking more takes longer than its work."""
    if method == "approximate" and math.prod(X.shape) < _FEW_CELLS:
        return _thread_pools().limit(limits=1)
    return nullcontext()


def _ridge(logistic: LogisticRegression) -> float:
    """Give the weight of the penalty ½‖w‖², beside a loss that is summed over the rows."""
    return 1 / c_of(logistic)


def _quiet_fit(
    estimator: BaseEstimator, X: TableLike, y: Labels, rows: Rows, weights: Floats | None
) -> BaseEstimator:
    """Fit to the last digit. A solver that rounding stops short of that has nothing to warn of."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return fit_rows(converged(estimator), X, y, rows, weights)


class LogisticDeletions(Deletions):
    """Take one Newton step from the fit to all the rows."""

    def _design(self, X: TableLike) -> Floats:
        """Give the columns that the last step sees, and a last one for any intercept."""
        columns = as_dense(transformed(self.model, X))
        has_intercept = unwrap(self.model).last.fit_intercept
        return np.c_[columns, np.ones(len(columns))] if has_intercept else columns

    def _coefficients(self, model: BaseEstimator) -> Floats:
        """Give a fit's coefficients, with a row for each of the `contrasts`."""
        last = unwrap(model).last
        table = np.c_[last.coef_, last.intercept_] if last.fit_intercept else last.coef_
        return table if len(table) == 1 else self.contrasts.T @ table

    @cached_property
    def contrasts(self) -> Floats:
        """The ways in which the classes' scores can move: all but together. Classes × ways."""
        n_classes = len(self.model.classes_)
        return np.array([[0.0], [1.0]]) if n_classes == 2 else helmert(n_classes).T

    @cached_property
    def _exact(self) -> BaseEstimator:
        """The fit to all the rows, solved to the last digit. The steps start from it."""
        return _quiet_fit(self.estimator, self.X, self.y, np.arange(len(self.y)), self.weights)

    @cached_property
    def steps(self) -> Floats:
        """How the coefficients move without each set: sets × contrasts × columns."""
        last = unwrap(self.model).last
        design = self._design(self.X)
        weights = np.ones(len(design)) if self.weights is None else self.weights
        if last.class_weight:
            weights = weights * [last.class_weight.get(label, 1.0) for label in self.y.tolist()]
        ridge = np.full(design.shape[1], _ridge(last))
        ridge[last.coef_.shape[1] :] = 0.0

        # In whitened coordinates the Hessian is near 1, unless the classes are separable.
        gram = design.T @ (weights[:, None] * design) + np.diag(ridge)
        scales = np.sqrt(gram.diagonal()).clip(min=1e-150)
        sizes, axes = np.linalg.eigh(gram / np.outer(scales, scales))
        real = sizes > 1e-13 * sizes[-1]
        basis = axes[:, real] / np.sqrt(sizes[real]) / scales[:, None]
        Z = design @ basis

        Q = self.contrasts
        p = softmax(design @ self._coefficients(self._exact).T @ Q.T, axis=1)
        residuals = weights[:, None] * (p - (self.y[:, None] == last.classes_)) @ Q
        means = p @ Q
        curvature = np.einsum("nk,ka,kb->nab", p, Q, Q) - means[:, :, None] * means[:, None, :]
        curvature *= weights[:, None, None]
        hessian = _hessian(Z, curvature) + np.kron(np.eye(Q.shape[1]), basis.T * ridge @ basis)
        if np.linalg.eigvalsh(hessian)[0] < (1e-14 if _ridge(last) else 1e-7):
            raise SeparableError(
                "The classes are separable, or nearly so, and the coefficients have no finite best "
                'value to step from. Add a stronger penalty, or use method="refit".'
            )

        if len(self.rows) == len(self.sets):
            own = Z[self.rows], curvature[self.rows], residuals[self.rows]
            return _row_steps(np.linalg.inv(hessian).astype(np.float64), *own) @ basis.T
        steps = []
        for rows in self.sets:
            gradient = (residuals[rows].T @ Z[rows]).ravel()
            remaining = hessian - _hessian(Z[rows], curvature[rows])
            steps.append(np.linalg.lstsq(remaining, gradient)[0].reshape(-1, Z.shape[1]))
        return np.array(steps) @ basis.T

    def _scores(self, design: Floats, at: slice | Rows) -> Floats:
        """Give the points' scores without some of the sets: sets × contrasts × points."""
        moved = self._coefficients(self.model) + self.steps[at]
        return (moved.reshape(-1, moved.shape[2]) @ design.T).reshape(*moved.shape[:2], -1)

    def _chances(self, scores: Floats) -> Floats:
        """Turn scores into probabilities, with the classes on the middle axis."""
        if scores.shape[1] == 1:
            second = expit(scores)
            return np.hstack([1 - second, second])
        return softmax(self.contrasts @ scores, axis=1)

    def _places(self, scores: Floats) -> Rows:
        """Turn scores into the place of the likeliest class."""
        if scores.shape[1] == 1:
            return (scores[:, 0] > 0).view(np.int8)  # type: ignore[return-value]
        return (self.contrasts @ scores).argmax(axis=1)

    def _blocks(self, n_points: int) -> list[slice]:
        """Cut the sets into runs whose scores fit in the cache."""
        size = 1 + _AT_ONCE // n_points
        return [slice(start, start + size) for start in range(0, len(self.sets), size)]

    def predictions(self, X_eval: TableLike, label: Labels | None = None) -> Floats:
        design = self._design(X_eval)
        places = np.searchsorted(self.model.classes_, np.asarray(label))
        table = np.empty((len(self.sets), len(design)))
        for at in self._blocks(len(design)):
            scores = self._scores(design, at)
            if scores.shape[1] == 1:
                table[at] = expit(scores[:, 0] * (2 * places - 1))
            else:
                table[at] = self._chances(scores)[:, places, np.arange(len(design))]
        return table

    def effects(self, X_eval: TableLike | None = None, y_eval: Labels | None = None) -> Effects:
        classes = self.model.classes_
        set_of = np.repeat(np.arange(len(self.sets)), [np.size(rows) for rows in self.sets])
        moved = self._coefficients(self.model) + self.steps[set_of]
        own_scores = moved @ self._design(take(self.X, self.rows))[:, :, None]
        labels = classes[self._places(own_scores)[:, 0]]
        found = Effects(labels, np.zeros(len(self.sets)), np.zeros(len(self.sets)))
        if X_eval is None:
            return found
        design = self._design(X_eval)
        before = self._places((self._coefficients(self.model) @ design.T)[None])
        for at in self._blocks(len(design)):
            after = self._places(self._scores(design, at))
            removals, points = np.nonzero(after != before)
            found.moved[at] = np.bincount(removals, minlength=len(after)) / len(design)
            if y_eval is not None:
                was_right = classes[before[0, points]] == y_eval[points]
                is_right = classes[after[removals, points]] == y_eval[points]
                found.loss_moved[at] = np.bincount(removals, was_right | is_right, len(after))
        return found._replace(loss_moved=found.loss_moved / len(design))

    def approximation(self) -> Approximation:
        """Refit without the sets that move the training rows' scores most, and compare."""
        design = self._design(self.X)
        classes = self.model.classes_
        squares = ((self.steps @ (design.T @ design)) * self.steps).sum(axis=(1, 2))
        largest = np.argsort(-squares, kind="stable")[:N_CHECKED]
        start = self._coefficients(self._exact)
        before = self._chances((start @ design.T)[None])[0].T
        errors = [0.0]
        for k in largest[squares[largest] > 0]:
            kept = np.delete(np.arange(len(self.y)), self.sets[k])
            if len(np.unique(self.y[kept])) < 2:
                errors.append(math.inf)
                continue
            refit = _quiet_fit(self.estimator, self.X, self.y, kept, self.weights)
            real = probabilities(refit, self.X, classes)
            ours = self._chances(((start + self.steps[k]) @ design.T)[None])[0].T
            errors.append(np.abs(ours - real).sum() / (np.abs(real - before).sum() + 1e-12))
        steps = [step for part in unwrap(self.model).before for _, step in part.steps]
        held = tuple(type(step).__name__ for step in steps if hasattr(step, "fit"))
        return Approximation(float(max(errors)), len(largest), held)


def _hessian(Z: Floats, curvature: Floats) -> Floats:
    """Add up the rows' Hessians, each the Kronecker product of its curvature and z zᵀ."""
    ways = range(curvature.shape[1])
    return np.block([[Z.T @ (curvature[:, a, b, None] * Z) for b in ways] for a in ways])


def _row_steps(inverse: Floats, Z: Floats, curvature: Floats, residuals: Floats) -> Floats:
    """Solve for each row's step by Woodbury's identity, which needs no new factorisation."""
    n_ways = curvature.shape[1]
    width = Z.shape[1]
    blocks = inverse.reshape(n_ways, width, n_ways, width)
    steps = np.empty((len(Z), n_ways, width))
    size = 1 + 2**22 // (n_ways**2 * width)
    for at in (slice(start, start + size) for start in range(0, len(Z), size)):
        pulls = np.tensordot(Z[at], blocks, axes=(1, 3))  # rows × ways × columns × ways
        leverages = curvature[at] @ np.einsum("nc,nacb->nab", Z[at], pulls)
        # A row that alone fixes a direction has leverage 1. The small ridge keeps its step finite.
        remaining = (1 + 1e-10) * np.eye(n_ways) - leverages
        amounts = np.linalg.solve(remaining, residuals[at, :, None])
        steps[at] = (pulls @ amounts[:, None])[..., 0]
    return steps
