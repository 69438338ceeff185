"""The cohort's rows, from its records."""

from collections.abc import Mapping
from pathlib import Path

from custom_components.anatomy.flags import Flag
from custom_components.common.errors import InputError
from custom_components.common.grouping import group_by
from custom_components.io.store.case_folder import CaseFolder
from custom_components.io.store.record import Record, Review
from custom_components.io.studies.layouts import unique_names
from custom_components.measures.base import reasons
from custom_components.pipeline.analysis import Analysis
from custom_components.pipeline.recording import Recorder
from custom_components.reports.row import Row
from custom_components.writers.of_values import ValuesWriter


def cohort_rows(recorder: Recorder, records: Mapping[str, Record]) -> list[Row]:
    """Give a row for each case that is not excluded, as its files are now."""
    folder = recorder.folder
    rows = [row_of(folder.case(name), recorder.current(name, one)) for name, one in records.items() if not one.excluded]
    join_pairs(rows, recorder.analysis)
    _mark_older_weights(rows)
    for row in rows:
        if row.pair and row.values:
            _update_files(folder.case(row.name), row, recorder.analysis)
    return rows


def row_of(stored: CaseFolder, record: Record) -> Row:
    """Give a case's own row, before it meets its pair. The record's result must be current."""
    row, has_mask = Row(stored.name, record), bool(record.mask_sha256 and stored.mask_files())
    row.failure = record.failure or (record.result.failure if has_mask else None)
    if row.failure or not has_mask:
        row.missing = not row.failure
        return row
    try:
        review = stored.review()
    except InputError as error:
        row.failure = str(error)
        return row
    row.values, row.flags = dict(record.result.values), list(record.result.flags)
    row.notes = reasons(row.values)
    row.review = review if review.mask_sha256 == record.result.mask_sha256 else Review(review.ed_frame, review.es_frame)
    return row


def join_pairs(rows: list[Row], analysis: Analysis) -> None:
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
            _join(ed, es, analysis)


def _join(ed: Row, es: Row, analysis: Analysis) -> None:
    values, flags = analysis.of_pair(ed.values, es.values, ed.record.view)
    if ed.record.bundle != es.record.bundle:
        flags.append(Flag("Different bundles made the masks of this pair. Segment both with one."))
    flagged = {row.name: bool(row.flags) for row in (ed, es)}
    for row, other, phase in ((ed, es, "ED"), (es, ed, "ES")):
        row.notes = [note for note in row.notes if note not in reasons(row.values)]
        row.values |= values
        row.notes += reasons(row.values)
        row.phase, row.partner = phase, other.name
        if flagged[other.name] and not row.flags:
            row.flags.append(Flag(f"This mask raised no flag, but the EF also rests on {other.name}, which did."))
        row.flags += flags


def _update_files(stored: CaseFolder, row: Row, analysis: Analysis) -> None:
    for writer in analysis.writers:
        if isinstance(writer, ValuesWriter) and (path := stored.file(writer.suffix)).exists():
            writer.update(path, row.values, row.phase)


def _mark_older_weights(rows: list[Row]) -> None:
    for same in group_by((row for row in rows if row.values), lambda row: row.record.bundle):
        newest = max(same, key=lambda row: row.record.made).record.weights_sha256
        for row in same:
            row.older = row.record.weights_sha256 != newest
            if row.older:
                row.notes.append("Other weights made this mask than made the table's newest.")
