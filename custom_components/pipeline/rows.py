"""The cohort's rows, from its records."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Self

from custom_components.anatomy.flags import Flag
from custom_components.anatomy.views import SHORT_AXIS
from custom_components.common.errors import InputError
from custom_components.common.grouping import group_by
from custom_components.io.store.case_folder import CaseFolder
from custom_components.io.store.record import Record, Review, Values
from custom_components.io.studies.description import Details
from custom_components.io.studies.layouts import unique_names
from custom_components.measures.base import reasons
from custom_components.pipeline.analysis import Analysis
from custom_components.pipeline.recording import Recorder
from custom_components.pipeline.sides import sides_from_cines, sides_from_manifest
from custom_components.pipeline.stored_analyses import StoredAnalyses
from custom_components.reports.ranges import mark_ranges, read_ranges
from custom_components.reports.row import PARTNER, Row
from custom_components.writers.of_values import ValuesWriter

_UNKNOWN_KIND = (
    "Nothing says what kind of scan this is, so no scar was sought. If it is late enhancement, put lge in its file's "
    "name, or in the manifest's column kind."
)
_OTHER_KIND = "The mask that a reader worked on was made for another kind of scan. To segment it anew, set overwrite."
_ABSENT = "The manifest lists this case, but it is not among the inputs. Export it, or check its name."


class Cohort:
    """Rows that have met their pairs, with the columns and the classes of all their analyses."""

    def __init__(self, rows: list[Row], analyses: StoredAnalyses, ranges: list[Values] | None = None) -> None:
        self.ranges = read_ranges() if ranges is None else ranges
        self.rows, made = rows, [row.record for row in rows if row.record.mask_sha256] or [Record()]
        used = list(dict.fromkeys(map(analyses.of, made)))
        widest_first = sorted(used, key=lambda analysis: -len(analysis.columns))
        self.columns = list({column.key: column for one in widest_first for column in one.columns}.values())
        self.labels = max((one.labels for one in used), key=lambda labels: labels.num_classes)
        sides_from_manifest(rows)
        join_pairs(rows, analyses.of)
        sides_from_cines(rows)
        _mark_older_weights(rows)
        mark_ranges(rows, self.ranges, self.columns)

    @classmethod
    def stored(
        cls, recorder: Recorder, records: Mapping[str, Record], absent: Mapping[str, dict] | None = None
    ) -> Self:
        """Give the cases of an output folder, whose ``records`` must be current, and update their shared files."""
        rows = [_stored_row(recorder.folder.case(name), record) for name, record in records.items()]
        for name in sorted((absent or {}).keys() - records.keys()):
            rows.append(Row(name, Record(details=Details(**(absent or {})[name])), missing=_ABSENT))
        cohort = cls(rows, recorder.analyses, recorder.folder.state().ranges)
        for row in (row for row in rows if row.values):
            for writer in recorder.analyses.of(row.record).writers:
                if (
                    isinstance(writer, ValuesWriter)
                    and (path := recorder.folder.case(row.name).file(writer.suffix)).exists()
                ):
                    writer.update(path, row.values, row.phase)
        return cohort


def row_of(name: str, record: Record, review: Review | None = None) -> Row:
    """Give a case's own row, before it meets its pair."""
    result, details, review = record.result, record.details, review or Review()
    row = Row(name, record, failure=record.failure or result.failure)
    if row.failure:
        return row
    row.values, row.flags, row.notes = dict(result.values), list(result.flags), reasons(result.values)
    row.review = review
    if review.has_lapsed(result):
        row.lapse()
    if record.kind not in (None, details.kind or ""):
        row.flags.append(Flag(_OTHER_KIND))
    unknown = not (details.kind or details.pair or details.test_set or record.scar_sha256 or record.imported)
    if unknown and record.view == SHORT_AXIS and result.values.get("frames") == 1:
        row.notes.append(_UNKNOWN_KIND)
    return row


def _stored_row(stored: CaseFolder, record: Record) -> Row:
    if not (record.failure or (record.mask_sha256 and stored.mask_files())):
        return Row(stored.name, record, missing="Not segmented yet: its run was stopped, or is still going.")
    try:
        return row_of(stored.name, record, stored.review())
    except InputError as error:
        return Row(stored.name, record, failure=record.failure or str(error))


def join_pairs(rows: list[Row], analysis_of: Callable[[Record], Analysis]) -> None:
    """Put what two lone stacks give together on both their rows. The larger LV is end-diastole."""
    pairs = group_by((row for row in rows if row.record.details.pair), lambda row: row.record.details.pair_id)
    names = unique_names([Path(pair[0].record.details.pair or "") for pair in pairs])
    for name, pair in zip(names, pairs, strict=True):
        measured = [
            row for row in pair if row.values.get("frames") == 1 and row.values.get("_volumes_ml", {}).get("lv")
        ]
        for row in pair:
            row.pair = name
            if len(measured) != 2 and row in measured:
                row.notes.append("There is no EF, which needs exactly two measured stacks of this pair.")
        if len(measured) == 2:
            es, ed = sorted(measured, key=lambda row: row.values["_volumes_ml"]["lv"])
            _join(ed, es, analysis_of(ed.record))


def _join(ed: Row, es: Row, analysis: Analysis) -> None:
    values, flags = analysis.of_pair(ed.values, es.values, ed.record.view)
    if ed.record.bundle != es.record.bundle:
        flags.append(Flag("Different bundles made the masks of this pair. Segment both with one."))
    flagged, lapsed = {row.name: bool(row.flags) for row in (ed, es)}, ed.lapsed or es.lapsed
    for row, other, phase in ((ed, es, "ED"), (es, ed, "ES")):
        row.notes = [note for note in row.notes if note not in reasons(row.values)]
        row.values |= values
        row.notes += reasons(row.values)
        row.phase, row.partner = phase, other.name
        if flagged[other.name] and not row.flags:
            row.flags.append(
                Flag(f"This mask raised no flag, but the EF also rests on {other.name}, which did.", check=PARTNER)
            )
        if lapsed:
            row.lapse()
        row.flags += flags


def _mark_older_weights(rows: list[Row]) -> None:
    for same in group_by((row for row in rows if row.values), lambda row: row.record.bundle):
        newest = max(same, key=lambda row: row.record.made).record.weights_sha256
        for row in same:
            row.older = row.record.weights_sha256 != newest
            if row.older:
                row.notes.append("Other weights made this mask than made the table's newest.")
