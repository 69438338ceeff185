"""What is said and written about a whole output folder."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from ignite.engine import Events

from custom_components.common.errors import InputError
from custom_components.common.settings import as_typed
from custom_components.io.store.record import Record
from custom_components.pipeline.recording import Recorder
from custom_components.pipeline.rows import Cohort
from custom_components.reports.colours import write_colour_files
from custom_components.reports.evaluation import write_evaluation
from custom_components.reports.page import write_page
from custom_components.reports.row import CHECK, FAILED, MISSING, OK, Row
from custom_components.reports.subjects import subjects_of
from custom_components.reports.tables import subject_table, write_groups, write_results, write_subjects

logger = logging.getLogger(__name__)
_LINES_LOGGED = 20


def write_cohort(
    recorder: Recorder, group_by: str | None = None, current: Callable[[str, Record], Record] | None = None
) -> list[Row]:
    """Derive the tables and the page from what the output folder holds now.

    Args:
        group_by: the column of ``subjects.csv`` to summarise by. Without one, that of the last summary, or ``group``.
        current: brings a record up to date, in place of the recorder.
    """
    folder, current = recorder.folder, current or recorder.current
    with folder.cohort_lock(), folder.replacing_files(state := folder.state()) as file:
        records = {name: current(name, record) for name, record in folder.records().items() if not record.excluded}
        cohort, state.group_by = Cohort.stored(recorder, records, state.absent), group_by or state.group_by
        rows, columns, subjects = cohort.rows, cohort.columns, subjects_of(cohort.rows)
        write_results(file("results.csv"), rows, columns)
        write_subjects(file("subjects.csv"), subjects, columns)
        if group_by := _grouping(subject_table(subjects, columns)[1], state.group_by, "group"):
            write_groups(file("groups.csv"), subjects, columns, group_by)
        write_colour_files(file, cohort.labels)
        evaluation = write_evaluation(file, rows, cohort.labels)
        write_page(file("report.html"), rows, columns, cohort.labels, state.notes, evaluation)
    for name, one in evaluation.items():
        each = ", ".join(f"{key.upper()} {one.summary[key]['dice']:.3f}" for key in one.structures)
        logger.info("%s: mean Dice %.4f (%s)", name, one.summary["mean_dice"], each)
    return rows


def _grouping(keys: Sequence[str], *wishes: str | None) -> str | None:
    """A manifest's column may be known by its own name, or as the tables prefix it."""
    names = (name for wish in wishes if wish for name in (f"manifest_{wish}", wish, wish.removeprefix("manifest_")))
    spelled = {key.casefold(): key for key in keys}
    return next((spelled[name.casefold()] for name in names if name.casefold() in spelled), None)


class CohortReport:
    """Write the tables and the page when a ``CaseEvaluator`` finishes, then raise if any of its cases failed.

    They hold every case in the folder, whichever run or shard made it.

    Args:
        group_by: see :func:`write_cohort`.
    """

    def __init__(self, group_by: object = None) -> None:
        self.group_by = None if group_by is None else as_typed(group_by, "group_by")

    def attach(self, engine: Any) -> None:
        """Report on the evaluator's folder."""
        if self.group_by:
            keys = dict.fromkeys(["status", "kind", "bundle", "review", "mask"])
            for one in (case.details for case in (*engine.survey.cases, *engine.runner.folder.records().values())):
                keys |= dict.fromkeys([*(["group"] if one.group else []), *one.columns])
            if not _grouping(list(keys), self.group_by):
                raise InputError(f"group_by is {self.group_by!r}; the columns to group by are {', '.join(keys)}.")
        engine.add_event_handler(Events.STARTED, self._start)
        engine.add_event_handler(Events.COMPLETED, self._finish)

    def _start(self, engine: Any) -> None:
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
