"""The cohort as it is on disk now, reading again only the cases whose files have changed."""

import json
import os
from collections.abc import Mapping
from typing import Any

from custom_components.io.store.record import Record
from custom_components.pipeline.recording import Recorder
from custom_components.pipeline.rows import Cohort
from custom_components.reports.evaluation import TestSet
from custom_components.reports.page_content import cohort_content, subject_content
from custom_components.reports.plots import PLOTS
from custom_components.reports.subjects import subjects_of


class Catalogue:
    """The records of an output folder, each with the result of the files beside it."""

    def __init__(self, recorder: Recorder) -> None:
        self.recorder, self.folder = recorder, recorder.folder
        self._known: dict[str, tuple[int, Record | None]] = {}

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
        records, state = {name: one for name in self.folder.names() if (one := self.record(name))}, self.folder.state()
        cohort = Cohort.stored(self.recorder, records, state.absent)
        return cohort_content(
            cohort.rows, cohort.columns, cohort.labels, state.notes, self.evaluation(), state.group_by or "group"
        )

    def subject_of(self, name: str, latest_records: Mapping[str, Record]) -> dict[str, Any]:
        """Give the subject that a case is, or is half of. The ``latest_records`` hold its own, and may hold others."""
        details, records = latest_records[name].details, dict(latest_records)
        ids = {details.pair_id, details.patient_id} - {None}
        for other, (_, known) in list(self._known.items()):
            related = known and ids & {known.details.pair_id, known.details.patient_id}
            if other not in records and related and (latest := self.record(other)):
                records[other] = latest
        cohort = Cohort.stored(self.recorder, dict(sorted(records.items())))
        subject = next(one for one in subjects_of(cohort.rows) if any(row.name == name for row in one.rows))
        return subject_content(subject, cohort.columns)

    def evaluation(self) -> dict[str, TestSet]:
        """Read the summary of an evaluation, if the folder holds one."""
        written, file = self.folder.state().written, self.folder.path / "summary.json"
        try:
            summaries = json.loads(file.read_bytes()) if file.name in written else {}
            return {name: _test_set(name, summary, written) for name, summary in summaries.items()}
        except OSError, ValueError, AttributeError:
            return {}


def _test_set(name: str, summary: dict[str, Any], written: list[str]) -> TestSet:
    structures = [key for key, scores in summary.items() if isinstance(scores, dict) and "worst_dice" in scores]
    return TestSet(summary, structures, [file for plot in PLOTS if (file := f"{name}_{plot}.png") in written])
