"""Print the manual's measured tables. To pick some, name them, as in `races scale`."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any

from threadpoolctl import threadpool_limits

from .advice import show_advice
from .audit_intervals import show_audit_intervals
from .intervals import show_intervals
from .races import races
from .replication import show_replication
from .scale import JOBS, measure
from .selection import show_selection
from .updating import show_updating


def best_seconds(work: Callable[[], Any]) -> float:
    """Take the best of two to seven runs, so that it is warm. Only a run of over 20 s is alone."""
    times: list[float] = []
    while len(times) < 7 and (sum(times[1:]) < 5 and sum(times[:1]) < 20):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def show_races() -> None:
    for threads in (1, 2):
        print(f"\nOn {threads} thread(s):\n\n| Work | Peer | Ours | Peer's | Ratio | Target |")
        print("|---|---|--:|--:|--:|--:|")
        with threadpool_limits(threads):
            for race in races(threads):
                race.ours()  # Compile, if need be.
                ours, peer = best_seconds(race.ours), best_seconds(race.peer)
                print(
                    f"| {race.work} | {race.peer_name} | {ours * 1e3:,.1f} ms"
                    f" | {peer * 1e3:,.0f} ms | **{peer / ours:,.1f}×** | {race.target}× |",
                    flush=True,
                )


def show_scale() -> None:
    print("\n| Work | Rows | Time | Peak memory |\n|---|--:|--:|--:|")
    for name, (_, n, _) in JOBS.items():
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            seconds, megabytes = process.submit(measure, name).result()
        print(f"| {name} | {n:,} | {seconds:.2f} s | {megabytes:,.0f} MB |", flush=True)


def show_compile() -> None:
    with tempfile.TemporaryDirectory() as cache:
        for state in ("empty", "filled"):
            command = [sys.executable, "scripts/compile_kernels.py"]
            seconds = subprocess.check_output(command, env=os.environ | {"NUMBA_CACHE_DIR": cache})
            print(f"\nFirst use of every kernel, with the cache {state}: {float(seconds):.1f} s")


if __name__ == "__main__":
    # Scale goes first, because a child process inherits its parent's peak memory.
    parts: dict[str, Callable[[], None]] = {"scale": show_scale, "races": show_races}
    parts |= {"compile": show_compile, "advice": show_advice, "intervals": show_intervals}
    parts |= {"replication": show_replication, "selection": show_selection}
    parts |= {"updating": show_updating, "audit-intervals": show_audit_intervals}
    if unknown := set(sys.argv[1:]) - set(parts):
        sys.exit(f"There is no part called {min(unknown)!r}. Choose from {', '.join(parts)}.")
    for part, show in parts.items():
        if part in (sys.argv[1:] or parts):
            show()
