"""Using no more threads than there are cores free.

Torch's threads wait for one another after every operation. If one shares its core with another process, all run many
times slower than a single thread would.
"""

import os
import threading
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
_SHORTEST_WATCH_S = 0.1
_granted = threading.local()


def allowed_cores() -> int:
    """Give the cores that the affinity, a container's quota and Slurm leave to this process."""
    cores = joblib.cpu_count()
    return min(cores, int(os.environ.get("SLURM_CPUS_PER_TASK") or cores))


class _Load:
    """Watches the time that other processes spend on this one's cores."""

    def __init__(self) -> None:
        self.allowed = allowed_cores()
        self.usual_threads = min(torch.get_num_threads(), self.allowed)
        self.cores = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(psutil.cpu_count())
        self.since_s, self.others_s, self.free = time.monotonic(), self._others_s(), len(self.cores)

    def free_share(self) -> float:
        """Give the share of the usual threads that have had a core to themselves lately."""
        now_s = time.monotonic()
        if (watched_s := now_s - self.since_s) >= _SHORTEST_WATCH_S:
            others_s = self._others_s()
            self.free = len(self.cores) - round((others_s - self.others_s) / watched_s)
            self.since_s, self.others_s = now_s, others_s
        return min(self.free / self.usual_threads, 1)

    def _others_s(self) -> float:
        times = [one for core, one in enumerate(psutil.cpu_times(percpu=True)) if core in self.cores]
        return sum(one.user + one.system + getattr(one, "nice", 0) for one in times) - time.process_time()


_load = _Load()


def most_threads() -> int:
    """Give torch's number of threads, or the allowed cores if they are fewer."""
    return min(torch.get_num_threads(), _load.allowed)


@contextmanager
def sharing_cores() -> Iterator[None]:
    """Let :func:`take_free_cores` lower this thread's number of torch threads, and restore it afterwards."""
    if hasattr(_granted, "threads"):
        take_free_cores()
        yield
        return
    before, _granted.threads = torch.get_num_threads(), most_threads()
    try:
        take_free_cores()
        yield
    finally:
        del _granted.threads
        _set_threads(before)


def take_free_cores() -> None:
    """Follow the machine's load. It is cheap enough for every frame or step."""
    if hasattr(_granted, "threads"):
        _set_threads(max(int(_granted.threads * _load.free_share()), 1))


def run_on_free_cores(engine: Engine) -> None:
    """Run a trainer, following the load from step to step."""
    with sharing_cores(), engine.add_event_handler(Events.ITERATION_STARTED, take_free_cores):
        engine.run()


@contextmanager
def side_by_side(workers: int) -> Iterator[Callable[..., Iterator[Any]]]:
    """Give a ``map`` that runs on up to ``workers`` threads, each with its share of torch's.

    Much of a case or a frame uses one core, and would leave the others idle.
    """
    before, threads = torch.get_num_threads(), most_threads()
    workers = min(workers, threads)
    if workers < 2:
        # A lone worker stays in this thread: a second OpenMP team would make both sleep between operations.
        yield map
        return
    pool = ThreadPoolExecutor(workers, initializer=torch.set_num_threads, initargs=(threads // workers,))
    try:
        yield partial(_map_in_order, pool, workers)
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


def _set_threads(count: int) -> None:
    if count != torch.get_num_threads():
        torch.set_num_threads(count)
