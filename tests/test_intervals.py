"""Intervals hold the truth where that is hardest: near ties, few errors and heavy tails.

`python -m benchmarks intervals audit-intervals` is the large version of this.
"""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.naive_bayes import GaussianNB

import stabbook as sb
from benchmarks.audit_intervals import RareEvents, fresh_figures
from benchmarks.intervals import STUMP, Line, fresh_pair
from stabbook.audit.folds import Study
from stabbook.audit.scores import differences, figures_of
from stabbook.audit.target import target_of
from stabbook.measures.groups import as_groups

TWONORM = sb.datasets.Twonorm(5)
FAINT = Line("lognormal", 0.2)
LEAST_SQUARES = LinearRegression()


def coverage(estimates, truth):
    return np.mean([one.low <= truth <= one.high for one in estimates])


def truth_of(learner, source, n, n_samples=300):
    figures = [fresh_figures(learner, source, int(0.9 * n), k) for k in range(n_samples)]
    return pd.DataFrame(figures).mean()


def audited(learner, source, n, rival=None, n_resamples=1):
    """Make the audit's experiment alone, on 40 tables."""
    found = []
    for seed in range(40):
        X, y = source.sample(n, random_state=seed)
        target = target_of(learner, y, None, None)
        study = Study(X, y, as_groups(None, n), False, target, 10, 1, seed, None, False)
        yours = study.hold_out("", learner, X, n_resamples)
        figures = figures_of(yours, target)
        if rival is not None:
            gaps = differences(study.hold_out("", rival, X).rows, yours.rows, target)
            figures |= {f"{name} gap": gap for name, gap in gaps.items()}
        found.append(figures)
    return {name: [figures[name] for figures in found] for name in found[0]}


def test_more_resamples_do_not_shrink_an_audit_s_intervals_past_the_table_s_luck():
    found = audited(STUMP, TWONORM, 200, GaussianNB(), n_resamples=10)
    yours, theirs = truth_of(STUMP, TWONORM, 200), truth_of(GaussianNB(), TWONORM, 200)
    for name in ("instability", "risk_shift"):
        assert coverage(found[name], yours[name]) >= 0.9
        assert coverage(found[f"{name} gap"], theirs[name] - yours[name]) >= 0.9


def test_an_audit_that_sees_few_errors_does_not_claim_that_there_are_none():
    found = audited(LogisticRegression(), TWONORM, 60, STUMP)
    yours, theirs = truth_of(LogisticRegression(), TWONORM, 60), truth_of(STUMP, TWONORM, 60)
    assert coverage(found["auc"], yours["auc"]) >= 0.9
    assert coverage(found["brier"], yours["loss"]) >= 0.9
    assert coverage(found["instability"], yours["instability"]) >= 0.9
    assert coverage(found["gain gap"], 1 - theirs["loss"] / yours["loss"]) >= 0.9


def test_an_audit_allows_for_huge_errors():
    found = audited(LEAST_SQUARES, FAINT, 50)
    truth = truth_of(LEAST_SQUARES, FAINT, 50, n_samples=3000)
    assert coverage(found["r2"], 1 - truth["loss"] / truth["variance"]) >= 0.9
    assert coverage(found["instability"], truth["instability"] / truth["variance"] ** 0.5) >= 0.9


def test_replicability_allows_for_huge_errors():
    truth = np.mean([fresh_pair(LEAST_SQUARES, FAINT, 45, k)["score"] for k in range(200)])
    tables = [FAINT.sample(100, random_state=k) for k in range(40)]
    assert coverage([sb.replicability(LEAST_SQUARES, *t).score for t in tables], truth) >= 0.9


def test_a_simulation_allows_for_huge_errors():
    def simulate(n_repeats, seed):
        sizes = {"n_repeats": n_repeats, "n_rows": 1, "n_eval": 100, "random_state": seed}
        return sb.simulate_stability(LEAST_SQUARES, Line("lognormal"), 20, **sizes)

    noise = (np.e - 1) * np.e  # the variance of a standard log-normal
    truth = noise * (20 - 4) / 20  # Four coefficients are fitted.
    assert coverage([simulate(50, seed).training_error for seed in range(40)], truth) >= 0.9


@pytest.mark.parametrize("seed", range(5))
def test_a_wild_target_counts_in_the_interval_though_no_fit_is_judged_on_it(seed):
    X, y = Line("normal").sample(3000, random_state=0)
    y[0] = 300
    table = sb.datasets.Empirical(X, y)
    found = sb.bias_variance(LEAST_SQUARES, table, 50, n_repeats=20, n_eval=200, random_state=seed)
    assert found.bias.high > 300**2 / 3000 > found.bias.low


def test_a_near_twin_s_interval_holds_the_noise_of_the_resamples_that_it_does_not_share():
    yours, twin = LogisticRegression(), LogisticRegression(C=0.3)
    found = audited(yours, RareEvents(), 1000, twin, n_resamples=2)
    truth = truth_of(twin, RareEvents(), 1000) - truth_of(yours, RareEvents(), 1000)
    assert coverage(found["risk_shift gap"], truth["risk_shift"]) >= 0.9
