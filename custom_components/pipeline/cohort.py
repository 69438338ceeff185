"""What is said and written about a whole output folder."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ignite.engine import Events

from custom_components.common.errors import InputError
from custom_components.common.settings import as_typed
from custom_components.io.store.record import Record, Values
from custom_components.io.studies.description import Details
from custom_components.pipeline.recording import Recorder
from custom_components.pipeline.rows import Cohort
from custom_components.reports.colours import write_colour_files
from custom_components.reports.evaluation import TestSet, write_evaluation
from custom_components.reports.methods import write_methods
from custom_components.reports.page import write_page
from custom_components.reports.ranges import read_ranges
from custom_components.reports.row import CHECK, FAILED, MISSING, OK, Row
from custom_components.reports.subjects import subjects_of
from custom_components.reports.table1 import write_table1
from custom_components.reports.tables import find_columns, grouping, write_groups, write_results, write_subjects

logger = logging.getLogger(__name__)
_LINES_LOGGED = 20


def write_cohort(
    recorder: Recorder, group_by: str | None = None, current: Callable[[str, Record], Record] | None = None
) -> list[Row]:
    """Derive the tables and the page from what the output folder holds now.

    Args:
        group_by: the columns of ``subjects.csv`` to summarise by. Without one, that of the last summary, or ``group``.
        current: brings a record up to date, in place of the recorder.
    """
    folder, current = recorder.folder, current or recorder.current
    with folder.cohort_lock(), folder.replacing_files(state := folder.state()) as file:
        state.group_by = group_by or state.group_by
        cohort, evaluation = write_tables(file, recorder, state.group_by, current)
        write_colour_files(file, cohort.labels)
    for name, one in evaluation.items():
        each = ", ".join(f"{key.upper()} {one.summary[key]['dice']:.3f}" for key in one.structures)
        logger.info("%s: mean Dice %.4f (%s)", name, one.summary["mean_dice"], each)
    return cohort.rows


def write_tables(
    file: Callable[[str], Path], recorder: Recorder, group_by: str | None, current: Callable[[str, Record], Record]
) -> tuple[Cohort, dict[str, TestSet]]:
    """Write the tables, the methods and the page, each to ``file(name)``. Call it under the cohort's lock."""
    stored, state = recorder.folder.records(), recorder.folder.state()
    records = {name: current(name, record) for name, record in stored.items() if not record.excluded}
    cohort = Cohort.stored(recorder, records, state.absent)
    rows, columns, subjects = cohort.rows, cohort.columns, subjects_of(cohort.rows)
    by, labels = grouping(subjects, columns, group_by, "group")
    write_results(file("results.csv"), rows, columns)
    write_subjects(file("subjects.csv"), subjects, columns)
    if by:
        write_groups(file("groups.csv"), subjects, columns, by, labels)
    tests = write_table1(file("table1.csv"), subjects, columns, labels, by)
    write_methods(file("methods.md"), subjects, state.unlisted, cohort.ranges, tests)
    evaluation = write_evaluation(file, rows, cohort.labels)
    write_page(file("report.html"), rows, columns, cohort.labels, state.notes, evaluation, ",".join(by) or None)
    return cohort, evaluation


def refuse_unknown_grouping(group_by: str | None, cases: Sequence[Details]) -> None:
    """Raise, before any work, if it names a column that none of these cases has."""
    keys = dict.fromkeys(["status", "kind", "bundle", "review", "mask", "sex"])
    for one in cases:
        keys |= dict.fromkeys([*(["group"] if one.group else []), *one.columns])
    if group_by and not find_columns(list(keys), group_by):
        raise InputError(f"group_by is {group_by!r}; the columns to group by are {', '.join(keys)}.")


class CohortReport:
    """Write the tables and the page when a ``CaseEvaluator`` finishes, then raise if any of its cases failed.

    They hold every case in the folder, whichever run or shard made it.

    Args:
        group_by: see :func:`write_cohort`.
        ranges: the reference ranges, as :func:`read_ranges` gives them. The folder keeps them for its reviews.
    """

    def __init__(self, group_by: object = None, ranges: list[Values] | None = None) -> None:
        named = ",".join(group_by) if isinstance(group_by, list | tuple) else group_by
        self.group_by, self.ranges = None if named is None else as_typed(named, "group_by"), ranges

    def attach(self, engine: Any) -> None:
        """Report on the evaluator's folder."""
        if self.group_by:
            cases = (*engine.survey.cases, *engine.runner.folder.records().values())
            refuse_unknown_grouping(self.group_by, [case.details for case in cases])
        engine.add_event_handler(Events.STARTED, self._start)
        engine.add_event_handler(Events.COMPLETED, self._finish)

    def _start(self, engine: Any) -> None:
        with (folder := engine.runner.folder).cohort_lock():
            own = None if self.ranges == read_ranges() else self.ranges
            if (state := replace(folder.state(), ranges=own, unlisted=len(engine.survey.excluded))) != folder.state():
                folder.save_state(state)
        for line in (lines := engine.survey.left_out)[:_LINES_LOGGED]:
            logger.info("%s", line)
        if len(lines) > _LINES_LOGGED:
            logger.info("A dry_run shows %d more such lines.", len(lines) - _LINES_LOGGED)

    def _finish(self, engine: Any) -> None:
        runner, failures = engine.runner, engine.state.failures
        rows = write_cohort(runner.recorder, self.group_by)
        made, weights = (
            [row.record for row in rows if row.values],
            {k: v.weights_sha256 for k, v in runner.bundles.items()},
        )
        if counts := Counter(record.bundle for record in made):
            logger.info("Masks: %s.", ", ".join(f"{count} by {name}" for name, count in counts.items()))
        if older := sum(weights.get(one.bundle, one.weights_sha256) != one.weights_sha256 for one in made):
            advice = "--refresh true segments those that no reader has touched afresh."
            logger.info("%d masks were made with other weights, and are kept. %s", older, advice)
        if rows and self.ranges != read_ranges():
            for key in sorted({one["column"] for one in self.ranges or ()} - rows[0].columns.keys()):
                logger.warning("The reference ranges of %s are not used, since subjects.csv has no such measure.", key)
        counts, path = Counter(row.status for row in rows), runner.folder.path
        missing = f", {counts[MISSING]} not segmented yet" if counts[MISSING] else ""
        logger.info("The numbers are in %s", path / "subjects.csv")
        logger.info(
            "%d ok, %d to check, %d failed%s. Open %s",
            *map(counts.__getitem__, (OK, CHECK, FAILED)),
            missing,
            path / "report.html",
        )
        if failures:
            name, cause = next(iter(failures.items()))
            count = f"{len(failures)} of {engine.state.cases}"
            raise InputError(f"{count} cases failed; results.csv gives each cause. {name}: {cause}")
