import os
import subprocess
import sys
import time

import psutil
import pytest
import torch

from custom_components.common import cores
from tests.support.command import segment
from tests.support.files import STILL, enhanced, save_nifti
from tests.support.running import ROOT, Result

pytestmark = pytest.mark.skipif(not cores._FORKS, reason="Only Linux runs cases in processes.")


@pytest.fixture
def two_cores(monkeypatch):
    before = torch.get_num_threads()
    monkeypatch.setattr(cores._cores, "allowed", 2)
    monkeypatch.setattr(cores, "_FEWEST_ITEMS_TO_FORK", 3)
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


@pytest.mark.parametrize(("count", "workers", "forks"), [(9, None, True), (2, None, False), (9, 1, False)])
def test_many_items_run_in_processes_and_keep_their_order(two_cores, count, workers, forks):
    found = list(cores.on_all_cores(lambda item: (item, os.getpid()), range(count), workers, may_fork=True))
    assert [item for item, _ in found] == list(range(count))
    assert (os.getpid() not in {pid for _, pid in found}) == forks


def test_processes_give_the_table_of_one_worker_and_name_a_failure(tmp_path, two_cores):
    for name, image in {"p_ED": STILL.image(), "p_ES": STILL.image()[::-1], "q_lge": enhanced()[0]}.items():
        save_nifti(tmp_path / "in" / f"{name}.nii", image, STILL.world_from_voxel)
    (tmp_path / "in" / "r.nii").write_bytes((tmp_path / "in" / "p_ED.nii").read_bytes()[:9000])
    for folder, words in {"one": ("--workers", 1), "all": ()}.items():
        with pytest.raises(Exception, match="1 of 4 cases failed"):
            segment(tmp_path / "in", tmp_path / folder, "--mirrors", 0, *words)
    assert Result(tmp_path / "all").table() == Result(tmp_path / "one").table()
    assert float(Result(tmp_path / "all").rows["q_lge"]["scar_pct"]) > 0


def test_workers_end_with_a_killed_run():
    script = (
        "import os, time, torch; from custom_components.common import cores\n"
        "cores._cores.allowed = 2; torch.set_num_threads(2)\n"
        "work = lambda _: os.write(1, b'%d\\n' % os.getpid()) and time.sleep(60)\n"
        "list(cores.on_all_cores(work, range(16), 2, may_fork=True))"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, cwd=ROOT) as run:
        workers = [psutil.Process(int(run.stdout.readline())) for _ in range(2)]
        run.kill()
    deadline = time.monotonic() + 20
    while (alive := [one for one in workers if is_alive(one)]) and time.monotonic() < deadline:
        time.sleep(0.1)
    assert not alive


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
