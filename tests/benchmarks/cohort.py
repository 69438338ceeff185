"""Table 1, the reference ranges and the report's time: ``python -m tests.benchmarks.cohort ACDC_FOLDER``.

It measures the experts' masks, so no network runs. An ``--output`` folder keeps the results for the next run.
"""

import csv
import logging
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import fire
import numpy as np
from scipy import stats

from custom_components import read_ranges
from custom_components.cli.main import run
from tests.support.running import Result


def expected(samples, summary):
    """Give each sample's statistics and the p value, by the textbook's formulas."""
    everyone, freedom = np.concatenate(samples), len(samples) - 1
    if summary == "mean ± SD":
        cells = [(statistics.mean(own), statistics.stdev(own)) for own in (everyone, *samples)]
        within = sum(((own - own.mean()) ** 2).sum() for own in samples) / (len(everyone) - len(samples))
        between = sum(len(own) * (own.mean() - everyone.mean()) ** 2 for own in samples) / freedom
        return cells, stats.f.sf(between / within, freedom, len(everyone) - len(samples))
    quartiles = [statistics.quantiles(own, method="inclusive") for own in (everyone, *samples)]
    ranks = stats.rankdata(everyone)
    by_sample = np.split(ranks, np.cumsum([len(own) for own in samples])[:-1])
    between = sum(len(own) * (own.mean() - ranks.mean()) ** 2 for own in by_sample)
    return [(median, low, high) for low, median, high in quartiles], stats.chi2.sf(between / ranks.var(ddof=1), freedom)


def check_table1(result):
    """Compare every cell with a calculation from ``subjects.csv``, to the last digit shown."""
    subjects, count, wrong = result.table("subjects.csv"), 0, []
    groups = sorted({row["group"] for row in subjects})
    with (result.folder / "table1.csv").open(encoding="utf-8-sig") as file:
        lines = [line for line in csv.DictReader(file) if line["column"]]
    for line in lines:
        key = line["column"]
        samples = [
            np.array([float(row[key]) for row in subjects if row["group"] == one and row[key]]) for one in groups
        ]
        cells, p = expected(samples, line["summary"])
        for group, numbers in zip(("All", *groups), cells, strict=True):
            shown = re.findall(r"-?\d+\.\d+", line[group].replace("\N{MINUS SIGN}", "-"))
            for text, number in zip(shown, numbers, strict=True):
                if abs(float(text) - number) > 0.5001 * 10 ** -len(text.partition(".")[2]):
                    wrong.append(f"{key}, {group}: {text} for {number:.3f}")
        count += sum(map(len, cells)) + 1
        if line["p"] != ("<0.001" if p < 0.001 else f"{p:.3f}"):
            wrong.append(f"{key}, p: {line['p']} for {p:.4f}")
    print(f"Table 1 of {len(subjects)} patients: {len(wrong)} of {count} numbers differ", *wrong[:8], sep="\n  ")


def check_ranges(result, ranges):
    """ACDC gives no sex or age, so its normal hearts are tried in each range of a measure."""
    normal = [row for row in result.table("subjects.csv") if row["group"] == "NOR"]
    for key in dict.fromkeys(one["column"] for one in ranges):
        own = [one for one in ranges if one["column"] == key]
        inside = [sum(one["low"] <= float(row[key]) <= one["high"] for row in normal) for one in own]
        print(
            f"{key}: {np.mean(inside):.1f} of {len(normal)} normal hearts inside, from {min(inside)} to {max(inside)}"
        )


def time_report(source, folder):
    """The whole command, with its imports."""
    start, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, "-m", "custom_components", "report", source, folder], check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu_s = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    print(f"{time.perf_counter() - start:.1f} s, and {cpu_s:.1f} s of CPU")


def main(acdc, output=None, ranges="healthy_hearts"):
    """The report is timed on 200 patients, for which each of the 100 is measured twice."""
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(output or scratch)
        run(["measure", acdc, str(root / "once"), "--images", acdc])
        check_table1(result := Result(root / "once"))
        check_ranges(result, read_ranges(ranges))
        for copy in "ab":
            for file in Path(acdc).resolve().glob("patient*/*"):
                if not (link := root / "links" / f"{copy}{file.parent.name}" / file.name).exists():
                    link.parent.mkdir(parents=True, exist_ok=True)
                    link.symlink_to(file)
        run(["measure", str(root / "links"), str(root / "twice"), "--images", str(root / "links")])
        time_report(root / "twice", root / "sent")


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    fire.Fire(main)
