"""What is said and written about a whole output folder."""

import csv
import logging
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ignite.engine import Events

from custom_components.common.errors import InputError
from custom_components.common.settings import as_typed
from custom_components.io.files import writing
from custom_components.io.store.origin import Origin
from custom_components.io.studies.cases import Survey
from custom_components.pipeline.recording import Recorder
from custom_components.pipeline.rows import cohort_rows
from custom_components.reports.colours import write_colour_files
from custom_components.reports.evaluation import write_evaluation
from custom_components.reports.page import write_page
from custom_components.reports.row import CHECK, FAILED, MISSING, OK, Row
from custom_components.reports.subjects import subjects_of
from custom_components.reports.tables import subject_table, write_groups, write_results, write_subjects

logger = logging.getLogger(__name__)
_LINES_LOGGED = 20


def write_cohort(recorder: Recorder, group_by: str | None = None) -> list[Row]:
    """Derive the tables and the page from what the output folder holds now.

    Args:
        group_by: the column of ``subjects.csv`` to summarise by. Without one, that of the last summary, or ``group``.
    """
    folder, analysis = recorder.folder, recorder.analysis
    with folder.cohort_lock():
        records = folder.records()
        rows, notes = cohort_rows(recorder, records), folder.notes()
        write_results(folder.path / "results.csv", rows, analysis.columns)
        subjects, groups = subjects_of(rows), folder.path / "groups.csv"
        write_subjects(folder.path / "subjects.csv", subjects, analysis.columns)
        group_by = _grouping(subject_table(subjects, analysis.columns)[1], group_by, _first_heading(groups), "group")
        if group_by:
            write_groups(groups, subjects, analysis.columns, group_by)
        else:
            with writing(groups):
                groups.unlink(missing_ok=True)
        write_colour_files(folder.path, analysis.labels)
        evaluation = write_evaluation(folder.path, rows, analysis.labels)
        write_page(folder.path / "report.html", rows, analysis.columns, analysis.labels, notes, evaluation)
    for name, one in evaluation.items():
        each = ", ".join(f"{key.upper()} {one.summary[key]['dice']:.3f}" for key in one.structures)
        logger.info("%s: mean Dice %.4f (%s)", name, one.summary["mean_dice"], each)
    return rows


def _grouping(keys: Sequence[str], *wishes: str | None) -> str | None:
    """A manifest's column may be known by its own name, or as the tables lead it."""
    names = (name for wish in wishes if wish for name in (f"manifest_{wish}", wish, wish.removeprefix("manifest_")))
    spelled = {key.casefold(): key for key in keys}
    return next((spelled[name.casefold()] for name in names if name.casefold() in spelled), None)


def _first_heading(table: Path) -> str | None:
    if not table.is_file():
        return None
    with table.open(encoding="utf-8", errors="replace", newline="") as file:
        return next(iter(next(csv.reader(file), [])), None)


def check_grouping(details: Iterable[Mapping[str, Any]], group_by: str | None) -> None:
    """Refuse a ``group_by`` that is no column of any of the cases, given as a search's items or as ``Details``."""
    keys = dict.fromkeys(["status", "kind", "bundle", "review", "mask"])
    for one in details:
        keys |= dict.fromkeys([*(["group"] if one.get("group") else []), *one.get("columns", ())])
    if group_by and not _grouping(list(keys), group_by):
        raise InputError(f"The setting group_by is {group_by!r}; the columns to group by are {', '.join(keys)}.")


class CohortReport:
    """Write the tables and the page when an evaluator finishes, then raise if any of its cases failed.

    They hold every case in the folder, whichever run or shard made it.

    Args:
        notes: what the search left out, and what it took each series for.
        group_by: see :func:`write_cohort`.
    """

    def __init__(self, recorder: Recorder, notes: Sequence[str] = (), group_by: object = None) -> None:
        self.recorder, self.notes = recorder, list(notes)
        self.group_by = None if group_by is None else as_typed(group_by, "group_by")

    def attach(self, engine: Any) -> None:
        """Report on the evaluator's folder."""
        engine.add_event_handler(Events.STARTED, self._start)
        engine.add_event_handler(Events.COMPLETED, self._finish)

    def _start(self) -> None:
        if self.group_by:
            check_grouping((vars(one.details) for one in self.recorder.folder.records().values()), self.group_by)
        self.recorder.folder.save_notes(self.notes)
        log_notes(self.notes)

    def _finish(self, engine: Any) -> None:
        log_outcome(write_cohort(self.recorder, self.group_by), [engine.pipeline.origin], self.recorder.folder.path)
        raise_failures(engine.state.failures, engine.state.cases)


def log_notes(notes: Sequence[str]) -> None:
    """Show the first of the search's notes."""
    for line in notes[:_LINES_LOGGED]:
        logger.info("%s", line)
    if len(notes) > _LINES_LOGGED:
        logger.info("The report has %d more such lines.", len(notes) - _LINES_LOGGED)


def log_outcome(rows: Sequence[Row], origins: Sequence[Origin], folder: Path) -> None:
    """Count the rows, and the masks that these bundles made with other weights than they have now."""
    weights = {origin.bundle: origin.weights_sha256 for origin in origins}
    kept = [row.record for row in rows if row.values and row.record.bundle in weights]
    if older := sum(record.weights_sha256 != weights[record.bundle] for record in kept):
        logger.info(
            "%d masks were made with other weights, and are kept. --refresh true segments those that no reader "
            "has touched afresh.",
            older,
        )
    logger.info("%s. Open %s", counted(rows), folder / "report.html")


def raise_failures(failures: Mapping[str, str], cases: int) -> None:
    """End a run in which a case failed with the first cause."""
    if failures:
        name, cause = next(iter(failures.items()))
        raise InputError(f"{len(failures)} of {cases} cases failed; results.csv gives each cause. {name}: {cause}")


def counted(rows: Sequence[Row]) -> str:
    """Say how many rows have each status."""
    counts = Counter(row.status for row in rows)
    missing = f", {counts[MISSING]} not segmented yet" if counts[MISSING] else ""
    return f"{counts[OK]} ok, {counts[CHECK]} to check, {counts[FAILED]} failed{missing}"


def list_cases(survey: Survey) -> None:
    """Say which cases a run would process, and what it would leave out."""
    logger.info("Found %d cases:", len(survey.cases))
    for case in survey.cases:
        logger.info("  %s: %s", case["case"], getattr(case["image"], "problem", None) or case["image"])
    for line in (*survey.series, *survey.left_out):
        logger.info("%s", line)
