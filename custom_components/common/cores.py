"""Using no more threads than there are cores free.

Torch's threads wait for one another after every operation. If one shares its core with another process, all run many
times slower than a single thread would.
"""

import ctypes
import multiprocessing
import os
import platform
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any

import joblib
import psutil
import torch
from ignite.engine import Engine, Events
from threadpoolctl import threadpool_limits

_LARGE_FRAME_VOXELS = 2**22
_SHORTEST_WATCH_S = 0.25
# A forked process starts at once, with the networks loaded. Elsewhere it would spend seconds on importing torch.
# The processes' locks need shared memory, which some containers lack.
_FORKS = sys.platform == "linux" and os.access("/dev/shm", os.W_OK)
_FEWEST_ITEMS_TO_FORK, _MOST_PROCESSES, _BYTES_A_PROCESS = 16, 16, 2**30
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _LARGEST_KEPT_BLOCK_BYTES = -1, -3, 2**25
_forked_job: Callable[[int], Any]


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
    keep_freed_memory(_BYTES_A_PROCESS)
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


def on_all_cores(function: Callable, items: Sequence[Any], workers: int | None, *, may_fork: bool) -> Iterator[Any]:
    """Map in order: a few items in threads, and many in a process for each core, since Python's threads take turns.

    Args:
        workers: the most that run side by side.
        may_fork: the results can be pickled, and the function needs no GPU and leaves nothing behind but files.
    """
    fitting = min(psutil.virtual_memory().available // _BYTES_A_PROCESS, _MOST_PROCESSES)
    processes = min(workers or fitting, torch.get_num_threads(), _cores.allowed)
    may_fork = may_fork and _FORKS and not multiprocessing.current_process().daemon
    # After each of NumPy's matrix products, its idle threads would spin on the other workers' cores.
    with threadpool_limits(1, "blas"):
        if may_fork and processes > 1 and len(items) >= _FEWEST_ITEMS_TO_FORK:
            yield from _in_processes(function, items, processes)
        else:
            with side_by_side(min(workers or 2, len(items))) as mapper:
                yield from mapper(function, items)


def keep_freed_memory(spare_bytes: int = 2**26) -> None:
    """Stop glibc from handing a network's features back to the system after each layer, as far as ``spare_bytes``.

    Getting those pages again takes up to a fifth of a run. See mallopt(3).
    """
    if platform.libc_ver()[0] == "glibc":
        for option, value in ((_M_MMAP_THRESHOLD, _LARGEST_KEPT_BLOCK_BYTES), (_M_TRIM_THRESHOLD, spare_bytes)):
            ctypes.CDLL(None).mallopt(option, value)


def shared_lock() -> AbstractContextManager:
    """Give a lock that holds among the workers of :func:`on_all_cores`."""
    return multiprocessing.get_context("fork").Lock() if _FORKS else threading.Lock()


def _in_processes(function: Callable, items: Sequence[Any], processes: int) -> Iterator[Any]:
    context = multiprocessing.get_context("fork")
    pool = ProcessPoolExecutor(processes, context, _start_process, (lambda index: function(items[index]),))
    try:
        yield from _map_in_order(pool, 2 * processes, _run_forked, range(len(items)))
    finally:
        pool.shutdown(cancel_futures=True)


def _start_process(job: Callable[[int], Any]) -> None:
    """OpenMP's threads do not survive a fork. The parent answers Ctrl+C, and a worker ends when it does."""
    global _forked_job
    _forked_job = job
    torch.set_num_threads(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if parent := multiprocessing.parent_process():
        threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _end_with(parent: Any) -> None:
    parent.join()
    os._exit(1)


def _run_forked(index: int) -> Any:
    return _forked_job(index)


def frames_side_by_side(count: int, voxels: int) -> AbstractContextManager[Callable[..., Iterator[Any]]]:
    """Take a cine's frames two at a time, unless they are so large that the second one's memory counts."""
    return side_by_side(min(count, 2) if voxels <= _LARGE_FRAME_VOXELS else 1)


def _map_in_order(pool: Executor, workers: int, function: Callable, items: Iterable[Any]) -> Iterator[Any]:
    """Keep few results waiting: behind one slow item, ``pool.map`` would hold all the later ones."""
    waiting: deque[Future] = deque()
    for item in items:
        waiting.append(pool.submit(function, item))
        if len(waiting) > workers + 1:
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()
