from types import SimpleNamespace

import pytest
import torch
from ignite.engine import Engine
from threadpoolctl import threadpool_info, threadpool_limits

from custom_components.common import cores


class Machine:
    """Four cores, whose clocks run only when told to."""

    def __init__(self):
        self.now_s = self.own_s = self.busy_s = 0.0

    def run(self, own, others):
        self.now_s, self.own_s, self.busy_s = self.now_s + 1, self.own_s + own, self.busy_s + own + others


@pytest.fixture
def machine(monkeypatch):
    machine, before = Machine(), torch.get_num_threads()
    clock = SimpleNamespace(monotonic=lambda: machine.now_s, process_time=lambda: machine.own_s)
    monkeypatch.setattr(cores, "time", clock)
    monkeypatch.setattr(cores.os, "sched_getaffinity", lambda _: range(4), raising=False)
    monkeypatch.setattr(cores.joblib, "cpu_count", lambda: 4)
    monkeypatch.setattr(
        cores.psutil, "cpu_times", lambda percpu: [SimpleNamespace(user=machine.busy_s / 4, system=0)] * 4
    )
    monkeypatch.delenv("SLURM_CPUS_PER_TASK", raising=False)
    torch.set_num_threads(4)
    monkeypatch.setattr(cores, "_cores", cores._Cores())
    yield machine
    torch.set_num_threads(before)


def test_training_gives_up_the_cores_that_others_take_and_gets_them_back(machine):
    seen, loads = [], [(4, 0), (3.2, 0.8), (0.5, 3.5), (1, 0), (2, 2), (2, 2)]

    def step(engine, _):
        seen.append(torch.get_num_threads())
        machine.run(*loads[engine.state.iteration - 1])

    engine = Engine(step)
    engine.state.epoch_length = len(loads)
    cores.run_on_free_cores(engine)
    assert seen == [4, 4, 3, 1, 4, 2] and torch.get_num_threads() == 4


@pytest.mark.parametrize("limit", ["container", "slurm"])
def test_a_quota_bounds_the_threads_on_an_idle_machine(machine, monkeypatch, limit):
    if limit == "slurm":
        monkeypatch.setenv("SLURM_CPUS_PER_TASK", "2")
    else:
        monkeypatch.setattr(cores.joblib, "cpu_count", lambda: 2)
    monkeypatch.setattr(cores, "_cores", cores._Cores())
    with cores.on_free_cores():
        assert torch.get_num_threads() == 2
    assert torch.get_num_threads() == 4


def test_workers_share_the_cores_that_are_free(machine):
    machine.run(0, 2)
    with cores.side_by_side(2) as mapper:
        assert list(mapper(lambda _: torch.get_num_threads(), range(3))) == [1, 1, 1]
    assert torch.get_num_threads() == 4


@pytest.mark.parametrize("count", [2, 20], ids=["threads", "processes"])
def test_numpy_has_one_thread_while_cases_run_and_gets_its_own_back(count):
    def threads(_=None):
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(2, "blas"):
        assert list(cores.on_all_cores(threads, range(count), 2, may_fork=True)) == [{1}] * count
        assert threads() == {2}
