"""How quick the review and the report are: ``python -m tests.benchmarks.review [SUNNYBROOK]``.

It times a cohort of 2,000 copies of a 256 x 216 x 12 x 30 cine in Chromium, against a server in a process of its own.
SUNNYBROOK holds ``dicom/SCD0000101`` and ``contours/SCD0000101``, whose base is then mended through the page.
"""

import json
import logging
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from statistics import median

import fire

from custom_components import Phantom
from custom_components.io.store.folder import OutputFolder
from custom_components.pipeline.rows import row_of
from custom_components.reports.page import write_page
from custom_components.writers.page_data import PageContours, PageImages
from tests.reports.pages import chromium, loaded, measure, show, tab
from tests.support.cases import analysis
from tests.support.files import save_nifti
from tests.support.running import ROOT, infer

CINE = Phantom(shape=(256, 216, 12), spacing_mm=(1.4, 1.4, 10), frames=30)
STUDY = "SCD0000101"
_SERVE = "import sys; from custom_components.review.server import review; review(sys.argv[1], browser=False)"
# Times are taken in the page, from the key's event to the frame after the change.
_UNTIL = """([key, selector, text]) => new Promise((resolve) => {
  const start = performance.now();
  const read = () => document.querySelector(selector)?.textContent;
  const before = read();
  document.body.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
  const isDone = () => (text ? read() !== before : read() != null);
  const look = () => (isDone() ? resolve(performance.now() - start) : requestAnimationFrame(look));
  requestAnimationFrame(look);
})"""
_PLAYED = """() => new Promise((resolve) => {
  const [times, caption] = [[], document.querySelector("#panes figcaption")];
  new MutationObserver(() => times.push(performance.now())).observe(caption, {childList: true});
  const gaps = () => times.slice(1).map((time, index) => time - times[index]);
  setTimeout(() => resolve([times.length / 3, Math.max(...gaps())]), 3000);
})"""


@contextmanager
def _server(folder):
    with subprocess.Popen([sys.executable, "-c", _SERVE, folder], stdout=subprocess.PIPE, cwd=ROOT) as process:
        try:
            yield process.stdout.readline().decode().split()[-1], Path(f"/proc/{process.pid}")
        finally:
            process.kill()


def _cpu_s(process):
    return sum(map(int, (process / "stat").read_text().split()[13:15])) / os.sysconf("SC_CLK_TCK")


def _resident_mb(process):
    return int((process / "statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def _writers_share(source, folder):
    """Segment, and give the page's two writers' share of the CPU time after a first run has warmed up."""
    spent_s, originals = [], {kind: kind.__call__ for kind in (PageImages, PageContours)}

    def timed(self, case, file):
        # Whichever writer comes first pays for the view of the heart, which a run needs anyway.
        _ = case.heart
        start_s = time.thread_time()
        originals[type(self)](self, case, file)
        spent_s.append(time.thread_time() - start_s)

    infer(source, folder)
    for kind in originals:
        kind.__call__ = timed
    start_s = time.process_time()
    infer(source, folder, overwrite=True)
    whole_s, cases = time.process_time() - start_s, len(spent_s) / 2
    for kind, original in originals.items():
        kind.__call__ = original
    return f"{1000 * sum(spent_s) / cases:.1f} ms of {1000 * whole_s / cases:.0f} ms ({sum(spent_s) / whole_s:.1%})"


def _multiply(folder, count):
    """Give the one case ``count`` names, and write their report."""
    ((name, record),) = folder.records().items()
    first, rows = folder.case(name), []
    for number in range(count):
        copy = folder.case(f"case{number:04}")
        copy.path.mkdir()
        for file in first.path.iterdir():
            os.link(file, copy.file(file.name.removeprefix(f"{name}_")))
        copy.save(own := replace(record, result=replace(record.result, revision=copy.revision())))
        rows.append(row_of(copy, own))
    start_s = time.process_time()
    write_page(folder.path / "report.html", rows, analysis().columns, analysis().labels, [], {})
    size_mb = (folder.path / "report.html").stat().st_size / 2**20
    print(f"report.html of {count} cases: {size_mb:.1f} MB, written in {time.process_time() - start_s:.2f} s of CPU")


def _time_page(page, name, address, process=None):
    show(page, address)
    listed_s = page.evaluate("new Promise(done => requestAnimationFrame(() => done(performance.now())))") / 1000
    print(f"{name}: the list opens in {listed_s:.2f} s (aim: 2)")
    session, opens_ms, memory = page.context.new_cdp_session(page), [], []
    for index in range(96):
        opens_ms.append(page.evaluate(_UNTIL, ["n" if index else "Enter", "#viewer[data-loaded]", False]))
        start_s = time.perf_counter()
        loaded(page)
        opens_ms[-1] = opens_ms[-1], opens_ms[-1] + 1000 * (time.perf_counter() - start_s)
        if index % 16 == 15:
            session.send("HeapProfiler.collectGarbage")
            heap = session.send("Runtime.getHeapUsage")
            server = f", server {_resident_mb(process):.0f} MB" if process else ""
            memory.append(
                f"after {index + 1}: page {(heap['usedSize'] + heap['backingStorageSize']) / 2**20:.0f} MB{server}"
            )
    first_s, all_s = (median(times) / 1000 for times in zip(*opens_ms, strict=True))
    print(f"{name}: a cine opens in {first_s:.2f} s (aim: 1), with every slice in {all_s:.2f} s")
    print(f"{name}: memory {'; '.join(memory)}")
    page.keyboard.press(" ")
    rate, gap_ms = page.evaluate(_PLAYED)
    print(f"{name}: it plays {rate:.0f} of 30 frames a second; the longest gap is {gap_ms:.0f} ms")
    page.keyboard.press("h")


def _time_edits(page, process):
    page.click("[aria-label='Slice 4']")
    start_s = _cpu_s(process)
    times_ms = [page.evaluate(_UNTIL, [key, "#headlines [data-key=lv_ef_pct]", True]) for key in "lz" * 5]
    cpu_ms = 1000 * (_cpu_s(process) - start_s) / len(times_ms)
    print(f"review: an edit shows its EF in {median(times_ms) / 1000:.2f} s (aim: 0.3); server CPU {cpu_ms:.0f} ms")
    # A pause starts the writing of the tables, which the next edits must not wait for.
    page.wait_for_timeout(2000)
    times_ms = [page.evaluate(_UNTIL, [key, "#headlines [data-key=lv_ef_pct]", True]) for key in "lz" * 2]
    print(f"review: while the tables are written, the slowest of 4 takes {max(times_ms) / 1000:.2f} s")


def _mend_base(page, root, folder):
    """Make the LV end in the slice where the experts' contours do, in every frame. Their files count from the base."""
    result = infer(root / "dicom" / STUDY, folder)
    numbers = [int(file.name.split("-")[2]) for file in (root / "contours" / STUDY).glob("i-contours/*")]
    base = (min(numbers) - 1) // int(result.row["frames"])
    with _server(folder) as (address, _):
        show(page, address, STUDY)
        before_pct, keys = measure(page, "lv_ef_pct"), ["a"]
        place = [cell.get_attribute("aria-pressed") for cell in page.locator("#slices button").all()].index("true")
        keys += ["l", "ArrowDown"] * (base - place) + ["Shift+L", "ArrowUp"] * (place - base) + ["Shift+L"]
        for key in keys:
            if key.lower().endswith("l"):
                with page.expect_response("**/act?*"):
                    page.keyboard.press(key)
            else:
                page.keyboard.press(key)
        page.reload()
        loaded(page)
        after_pct = measure(page, "lv_ef_pct")
    print(f"{STUDY}: LV EF {before_pct} before and {after_pct} after {len(keys)} keys: {json.dumps(keys)}")


def main(sunnybrook=None, cases=2000):
    """Print each figure."""
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as name, chromium() as browser:
        scratch, image = Path(name), CINE.image()
        save_nifti(scratch / "cine" / "one.nii.gz", image, CINE.world_from_voxel)
        for frame in range(30):
            save_nifti(scratch / "stacks" / f"v{frame}.nii.gz", image[..., frame, None], CINE.world_from_voxel)
        print("The page's files, CPU a volume:", _writers_share(scratch / "stacks", scratch / "stacks_out"))
        print("The page's files, CPU a cine:", _writers_share(scratch / "cine", scratch / "out"))
        _multiply(OutputFolder(scratch / "out"), cases)
        with tab(browser) as page:
            _time_page(page, "report", (scratch / "out" / "report.html").as_uri())
        with _server(scratch / "out") as (address, process), tab(browser) as page:
            _time_page(page, "review", address, process)
            _time_edits(page, process)
        if sunnybrook:
            with tab(browser) as page:
                _mend_base(page, Path(sunnybrook), scratch / "mended")


if __name__ == "__main__":
    fire.Fire(main)
