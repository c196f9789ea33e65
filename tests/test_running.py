"""Studies on several workers, their progress bars, and the compiler's manners."""

import io
import os
import shutil
import subprocess
import sys
from contextlib import redirect_stderr
from functools import partial
from pathlib import Path

import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster
from sklearn.tree import DecisionTreeClassifier
from tqdm import tqdm

import stabbook as sb
from stabbook import _fitting

TWONORM = sb.datasets.Twonorm(5)
X, y = TWONORM.sample(600, random_state=0)


def study(n_jobs):
    random, stable = DecisionTreeClassifier(max_features=2), sb.StableTreeClassifier()
    bagged, jobs = sb.BaggedClassifier(n_estimators=5), {"n_jobs": n_jobs}
    tables = [
        sb.simulate_stability(bagged, TWONORM, 40, n_repeats=4, n_rows=3, **jobs).samples,
        sb.estimate_stability(stable, X, y, n_folds=2, **jobs).folds,
        sb.influence(random, X, y, X, rows=range(6), **jobs).to_frame(),
        sb.influence(stable, X, y, X, **jobs).to_frame(),
        sb.average_sensitivity(stable, X, y, n_seeds=2, **jobs).trials,
        sb.tradeoff(stable, X, y, epsilons=[0.3], n_seeds=2, **jobs).samples,
        sb.bias_variance(random, TWONORM, 40, loss="zero_one", n_repeats=4, **jobs).points,
    ]
    return np.concatenate([table.to_numpy(dtype=float).ravel() for table in tables])


def test_one_core_two_cores_and_a_dask_cluster_agree():
    expected = study(1)
    assert np.array_equal(study(2), expected)
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, Client(cluster) as client, joblib.parallel_config(backend="dask"):
        assert np.array_equal(study(-1), expected)
        assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > 0


@pytest.mark.parametrize("method", ["auto", "refit"])
def test_the_bar_counts_every_row(method, monkeypatch, capsys):
    monkeypatch.delenv("STABBOOK_PROGRESS")
    monkeypatch.setattr(_fitting, "tqdm", lambda **k: tqdm(**k | {"delay": 0, "leave": True}))
    work = partial(sb.influence, sb.GreedyTreeClassifier(), X[:200], y[:200], method=method)
    work()
    assert "200/200" in capsys.readouterr().err
    work(progress=False)
    assert not capsys.readouterr().err


def test_in_jupyter_the_bar_stays_off_stderr(monkeypatch, capsys):
    stderr = type("OutStream", (io.StringIO,), {"__module__": "ipykernel.iostream"})()
    monkeypatch.delenv("STABBOOK_PROGRESS")
    monkeypatch.setattr(_fitting, "tqdm", lambda **k: tqdm(**k | {"delay": 0}))
    with redirect_stderr(stderr):
        _fitting.progress_bar(7, "rows", True).close()
    assert "0/7" in capsys.readouterr().out
    assert not stderr.getvalue()


@pytest.mark.parametrize("home_is_writable", [True, False])
def test_a_read_only_install_compiles_late_and_caches_where_it_can(tmp_path, home_is_writable):
    package = tmp_path / "stabbook"
    shutil.copytree(Path(sb.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    # A file in the way blocks a folder even for root, whom permissions do not stop.
    for folder in [package / "trees", package / "trees" / "_engine", package / "bagging"]:
        (folder / "__pycache__").touch()
    if not home_is_writable:
        (tmp_path / "home").touch()
    script = """
import os, numpy as np
from numba.core import event
with event.install_recorder("numba:compile") as compiled:
    import stabbook
    from stabbook.bagging import draws
    assert not compiled.buffer and os.getcwd() in stabbook.__file__
    assert draws.draw(draws.bag_keys(0, 3), draws.bag_keys(1, 2), 3, True).sum() == 6
print(bool(compiled.buffer))
"""
    home = str(tmp_path / "home")
    env = {k: v for k, v in os.environ.items() if not k.startswith("NUMBA_")}
    run = partial(
        subprocess.check_output,
        [sys.executable, "-c", script],
        cwd=tmp_path,
        text=True,
        env=env | {"HOME": home, "XDG_CACHE_HOME": home},
    )
    assert run() == "True\n"
    if home_is_writable:
        assert run() == "False\n"
