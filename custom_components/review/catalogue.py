"""The cohort as it is on disk now, reading again only the cases whose files have changed."""

import json
import os
from typing import Any

from custom_components.io.store.record import Record
from custom_components.pipeline.recording import Recorder
from custom_components.pipeline.rows import cohort_rows
from custom_components.reports.evaluation import TestSet
from custom_components.reports.page_content import cohort_content, subject_content
from custom_components.reports.plots import PLOTS
from custom_components.reports.subjects import subjects_of


class _Trusting(Recorder):
    """For records that are known to be current, and so spare hashing every mask of the cohort."""

    def current(self, name: str, record: Record) -> Record:
        return record


class Catalogue:
    """The records of an output folder, each with the result of the files beside it."""

    def __init__(self, recorder: Recorder) -> None:
        self.recorder, self.folder, self.analysis = recorder, recorder.folder, recorder.analysis
        self._known: dict[str, tuple[int, Record | None]] = {}

    def names(self) -> list[str]:
        """List the folders that may hold a case."""
        return sorted(entry.name for entry in os.scandir(self.folder.path) if entry.is_dir() and entry.name[0] != ".")

    def record(self, name: str) -> Record | None:
        """Give a case's current record, or None if the folder holds no case of the cohort."""
        stamp, known = self.stamp(name), self._known.get(name)
        if known is None or known[0] != stamp:
            record = self.folder.case(name).record()
            known = stamp, self.recorder.current(name, record) if record and not record.excluded else None
            self._known[name] = known
        return known[1]

    def stamp(self, name: str) -> int:
        """Give a number that changes whenever one of a case's files does."""
        try:
            with os.scandir(os.path.join(self.folder.path, name)) as entries:
                states = [(entry.name, entry.stat()) for entry in entries if entry.name[0] != "."]
        except OSError:
            return int.from_bytes(os.urandom(6))
        return hash(frozenset((file, state.st_mtime_ns, state.st_size, state.st_ino) for file, state in states))

    def content(self) -> dict[str, Any]:
        """Give the page's content."""
        records = {name: record for name in self.names() if (record := self.record(name))}
        rows = cohort_rows(_Trusting(self.folder, self.analysis), records)
        return cohort_content(rows, self.analysis.columns, self.analysis.labels, self.folder.notes(), self.evaluation())

    def subject_of(self, name: str, record: Record) -> dict[str, Any]:
        """Give the subject that a case is, or is half of, by ``record``."""
        pair_id, records = record.details.pair_id, {name: record}
        for other, (_, known) in list(self._known.items()) if pair_id else ():
            if other != name and known and known.details.pair_id == pair_id and (latest := self.record(other)):
                records[other] = latest
        subjects = subjects_of(cohort_rows(_Trusting(self.folder, self.analysis), dict(sorted(records.items()))))
        subject = next(one for one in subjects if any(row.name == name for row in one.rows))
        return subject_content(subject, self.analysis.columns)

    def evaluation(self) -> dict[str, TestSet]:
        """Read the summary of an evaluation, if the folder holds one."""
        try:
            summaries = json.loads((self.folder.path / "summary.json").read_bytes())
            return {name: self._test_set(name, summary) for name, summary in summaries.items()}
        except (OSError, ValueError, AttributeError):
            return {}

    def _test_set(self, name: str, summary: dict[str, Any]) -> TestSet:
        structures = [one.key for one in self.analysis.labels.in_table_order() if one.key in summary]
        plots = [file for plot in PLOTS if (self.folder.path / (file := f"{name}_{plot}.png")).exists()]
        return TestSet(summary, structures, plots)
