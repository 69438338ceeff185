"""A folder of any series through the bundles that suit them, into one output folder."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from monai.transforms import Compose
from tqdm import tqdm

from custom_components.common.errors import InputError
from custom_components.common.settings import as_typed
from custom_components.inferers.prediction import Prediction
from custom_components.inferers.segmenter import Segmenter
from custom_components.io.formats.scan import Scan
from custom_components.io.store.folder import OutputFolder
from custom_components.io.store.matching import Input, match
from custom_components.io.store.registration import register
from custom_components.io.studies.cases import Item, Survey
from custom_components.pipeline.bundles import BundleSet, plain_errors
from custom_components.pipeline.cohort import check_grouping, log_notes, log_outcome, raise_failures, write_cohort
from custom_components.pipeline.evaluator import CaseEvents
from custom_components.pipeline.routing import bundle_by_anatomy, bundle_by_headers
from custom_components.reports.row import Row

logger = logging.getLogger(__name__)
_PASSED_ON = "Another bundle suits this case better, and has not run yet. Run the command again."


def segment(source: Path, output: Path, bundle: object = None, settings: Mapping[str, Any] | None = None) -> None:
    """Search ``source`` once, run each case in its bundle's own evaluator, and write one set of tables.

    Args:
        bundle, settings: see :class:`BundleSet`.

    Raises:
        InputError: after all is written, if a case failed.
    """
    if twice := {"dataset_dir", "output_dir"} & set(settings or {}):
        raise InputError(f"Give {min(twice)} as an argument, and not as a setting.")
    if not source.exists():
        raise InputError(f"There is no file or folder {source}.")
    bundles = BundleSet({**(settings or {}), "dataset_dir": source, "output_dir": output}, bundle)
    survey, recorder, group_by = (bundles.part(bundles.first, key) for key in ("survey", "recorder", "group_by"))
    group_by = None if group_by is None else as_typed(group_by, "group_by")
    notes, folder = [*survey.series, *survey.left_out], recorder.folder
    stored = folder.records().values() if folder.path.is_dir() and group_by else ()
    check_grouping([*survey.cases, *(vars(record.details) for record in stored)], group_by)
    only_list = bundles.part(bundles.first, "only_list")
    inputs = _matched(folder, survey, enter=not only_list)
    chosen = {id(one.item["image"]): _bundle_of(bundles, one) for one in inputs}
    if only_list:
        _list(inputs, chosen, notes)
        return
    folder.save_notes(notes)
    log_notes(survey.left_out)
    own = survey.shard(*(bundles.part(bundles.first, key) for key in ("shard", "shards")))
    try:
        failures = _run(bundles, survey, own, chosen)
    finally:
        rows = write_cohort(recorder, group_by)
    bundles.finalize()
    _sum_up(bundles, rows, folder)
    raise_failures(failures, len(own))


def _matched(folder: OutputFolder, survey: Survey, *, enter: bool) -> list[Input]:
    """Entering all cases now gives each a row, and its name, whichever bundle's turn comes first."""
    inputs, excluded = ([Input(item) for item in items] for items in (survey.cases, survey.excluded))
    if not enter:
        match(inputs, folder.records() if folder.path.is_dir() else {}, folder.path)
        return inputs
    folder.check_writable()
    with folder.cohort_lock():
        stored = folder.records()
        match([*inputs, *excluded], stored, folder.path)
        register(folder, inputs, excluded, stored)
    return inputs


def _bundle_of(bundles: BundleSet, one: Input) -> str | None:
    if bundles.only:
        return bundles.first
    if one.record and one.record.mask_sha256 and one.record.bundle in bundles.roots:
        return one.record.bundle
    return bundle_by_headers(one.item)


def _run(bundles: BundleSet, survey: Survey, own: Sequence[Item], chosen: dict[int, str | None]) -> dict[str, str]:
    """Give the causes of the failures. The first bundle takes the undecided cases, and may pass them on."""
    failures: dict[str, str] = {}
    with tqdm(total=len(own), unit="case", mininterval=1, leave=False) as bar:
        for name in dict.fromkeys([bundles.first, *bundles.roots]):
            cases = [item for item in survey.cases if (chosen[id(item["image"])] or bundles.first) == name]
            mine = {id(item) for item in own} & {id(item) for item in cases}
            if not mine:
                continue
            evaluator = bundles.part(name, "evaluator")
            evaluator.survey = replace(survey, cases=cases, excluded=[])
            evaluator.dataset.data = [item for item in cases if id(item) in mine]
            if name == bundles.first and not bundles.only:
                evaluator.pipeline.segmenter = _Vetted(evaluator.pipeline.segmenter, bundles, chosen, bar)
            evaluator.add_event_handler(CaseEvents.CASE_DONE, lambda: bar.update())
            bar.set_description(name)
            with plain_errors():
                evaluator.run()
            failures |= {case: why for case, why in evaluator.state.failures.items() if why != _PASSED_ON}
    return failures


class _Vetted:
    """The first bundle's segmenter. An undecided case that suits another bundle ends here before a file is written."""

    def __init__(self, segmenter: Segmenter, bundles: BundleSet, chosen: dict[int, str | None], bar: tqdm) -> None:
        self.segmenter, self.bundles, self.chosen, self.bar = segmenter, bundles, chosen, bar

    def __call__(self, item: Mapping[str, Any], scan: Scan, preprocessing: Compose | None = None) -> Prediction:
        segment = partial(self.segmenter, item, preprocessing=preprocessing)
        if self.chosen[id(item["image"])] is not None:
            return segment(scan)
        bundle, found = bundle_by_anatomy(self.bundles, item, scan, segment)
        self.chosen[id(item["image"])] = bundle
        if bundle != self.bundles.first:
            self.bar.total += 1
            raise InputError(_PASSED_ON)
        return found or segment(scan)


def _list(inputs: Sequence[Input], chosen: Mapping[int, str | None], notes: Sequence[str]) -> None:
    logger.info("Found %d cases:", len(inputs))
    for one in inputs:
        image = one.item["image"]
        fate = getattr(image, "problem", None) or chosen[id(image)] or "the anatomy will decide the bundle"
        logger.info("  %s: %s", one.name or one.item["case"], fate)
    for line in notes:
        logger.info("%s", line)


def _sum_up(bundles: BundleSet, rows: Sequence[Row], folder: OutputFolder) -> None:
    counts = Counter(row.record.bundle for row in rows if row.values)
    if counts:
        logger.info("Masks: %s.", ", ".join(f"{count} by {name}" for name, count in counts.items()))
    origins = [bundles.part(name, "pipeline").origin for name in counts if name in bundles.roots]
    logger.info("The numbers are in %s", folder.path / "subjects.csv")
    log_outcome(rows, origins, folder.path)
