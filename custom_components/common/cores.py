"""Using no more threads than there are cores free.

Torch's threads wait for one another after every operation. If one shares its core with another process, all run many
times slower than a single thread would.
"""

import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any

import joblib
import psutil
import torch
from ignite.engine import Engine, Events

_LARGE_FRAME_VOXELS = 2**22
_SHORTEST_WATCH_S = 0.25


class _Cores:
    """Those that the affinity, a container's quota and Slurm allow, and the time that other processes spend on them."""

    def __init__(self) -> None:
        self.allowed = min(joblib.cpu_count(), int(os.environ.get("SLURM_CPUS_PER_TASK") or joblib.cpu_count()))
        self.own = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(psutil.cpu_count())
        self.since_s, self.others_s, self.busy = time.monotonic(), self._others_s(), 0

    def free(self) -> int:
        if (watched_s := time.monotonic() - self.since_s) >= _SHORTEST_WATCH_S:
            others_s = self._others_s()
            self.busy = round((others_s - self.others_s) / watched_s)
            self.since_s, self.others_s = self.since_s + watched_s, others_s
        return min(self.allowed, len(self.own) - self.busy)

    def _others_s(self) -> float:
        times = [one for core, one in enumerate(psutil.cpu_times(percpu=True)) if core in self.own]
        return sum(one.user + one.system + getattr(one, "nice", 0) for one in times) - time.process_time()


_cores = _Cores()


@contextmanager
def on_free_cores(workers: int = 1) -> Iterator[Callable[[], None]]:
    """Lower torch's threads to one worker's share of the free cores. Gives a function that looks at them again."""
    before = torch.get_num_threads()

    def follow() -> None:
        if (threads := max(min(before, _cores.free() // workers), 1)) != torch.get_num_threads():
            torch.set_num_threads(threads)

    try:
        follow()
        yield follow
    finally:
        if before != torch.get_num_threads():
            torch.set_num_threads(before)


def run_on_free_cores(engine: Engine) -> None:
    """Run a trainer, whose hours may see other work come and go."""
    with on_free_cores() as follow, engine.add_event_handler(Events.ITERATION_STARTED, follow):
        engine.run()


@contextmanager
def side_by_side(workers: int) -> Iterator[Callable[..., Iterator[Any]]]:
    """Give a ``map`` that runs on up to ``workers`` threads, each with its share of torch's.

    Much of a case or a frame uses one core, and would leave the others idle.
    """
    before = torch.get_num_threads()
    workers = max(min(workers, before, _cores.allowed), 1)

    def on_its_share(function: Callable, item: Any) -> Any:
        with on_free_cores(workers):
            return function(item)

    if workers == 1:
        # A lone worker stays in this thread: a second OpenMP team would make both sleep between operations.
        yield lambda function, items: map(partial(on_its_share, function), items)
        return
    pool = ThreadPoolExecutor(workers, initializer=torch.set_num_threads, initargs=(before // workers,))
    try:
        yield lambda function, items: _map_in_order(pool, workers, partial(on_its_share, function), items)
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(before)


def frames_side_by_side(count: int, voxels: int) -> AbstractContextManager[Callable[..., Iterator[Any]]]:
    """Take a cine's frames two at a time, unless they are so large that the second one's memory counts."""
    return side_by_side(min(count, 2) if voxels <= _LARGE_FRAME_VOXELS else 1)


def _map_in_order(pool: ThreadPoolExecutor, workers: int, function: Callable, items: Iterable[Any]) -> Iterator[Any]:
    """Keep few results waiting: behind one slow item, ``pool.map`` would hold all the later ones."""
    waiting: deque[Future] = deque()
    for item in items:
        waiting.append(pool.submit(function, item))
        if len(waiting) > workers + 1:
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()
