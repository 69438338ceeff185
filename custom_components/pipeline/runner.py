"""The one way from a case's description to its result."""

import gc
import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch

from custom_components.common.cores import keep_freed_memory, on_all_cores, shared_lock
from custom_components.common.errors import InputError, OutputError, describe, root_cause
from custom_components.common.settings import as_bool
from custom_components.common.version import __version__
from custom_components.inferers.prediction import Prediction
from custom_components.io.files import digest, fingerprint
from custom_components.io.formats.reading import read_scan
from custom_components.io.formats.scan import Scan
from custom_components.io.store.case_folder import CaseFolder
from custom_components.io.store.folder import OutputFolder
from custom_components.io.store.matching import Entry, match
from custom_components.io.store.naming import remember_names
from custom_components.io.store.record import Record, Review, Values
from custom_components.io.store.registration import register
from custom_components.io.store.scans import facts_of
from custom_components.io.studies.cases import Survey
from custom_components.io.studies.description import CaseInput
from custom_components.measures.case import Case
from custom_components.pipeline.bundles import Bundle, BundleSet
from custom_components.pipeline.recording import Recorder, case_of, result_of
from custom_components.pipeline.routing import BUNDLE_BY_KIND, segment_by_anatomy

logger = logging.getLogger(__name__)
_LARGE_VOXELS = 2**26
_TABLES = ("results.csv", "subjects.csv", "report.html")


class Runner:
    """Segment each case unless its mask is there, then derive everything else from the mask.

    Args:
        bundle: segments every case, unless there are ``other_bundles`` to choose from.
        refresh: segment again where other weights or settings made a mask that no reader has touched.
        overwrite: segment every case again. A reader's work moves to the case's folder ``kept``.
        workers: the most cases that run side by side, which bounds the memory. None allows one for each core.
    """

    def __init__(
        self,
        bundle: Bundle,
        output_dir: object,
        other_bundles: BundleSet | None = None,
        refresh: object = False,
        overwrite: object = False,
        workers: int | None = None,
    ) -> None:
        self.others, self.workers, self.folder = other_bundles, workers, OutputFolder(output_dir)
        self.refresh, self.overwrite = as_bool(refresh, "refresh"), as_bool(overwrite, "overwrite")
        self.bundle, self.bundles, self.recorder = bundle, {bundle.name: bundle}, Recorder(self.folder)
        self.recorder.analyses.add(bundle)
        self._one_large_case = shared_lock()

    def admit(self, survey: Survey) -> list[Entry]:
        """Give each case its name and its record. Masks that were made otherwise on purpose end the run first."""
        self.folder.check_writable()
        with self.folder.cohort_lock():
            entries, excluded, stored = self._matched(survey)
            for one in () if self.refresh or self.overwrite else entries:
                self._refuse_a_conflict(one)
            self.folder.claim(state := self.folder.state(), *_TABLES)
            register(self.folder, entries, excluded, stored, survey.one_file)
            absent = {name: vars(details) for name, details in survey.absent.items()}
            self.folder.save_state(replace(state, notes=[*survey.series, *survey.notes], absent=absent))
        return entries

    def dry_run(self, survey: Survey) -> None:
        """Say which cases a run would take, with which bundle, and what it would leave out."""
        logger.info("Found %d cases:", len(survey.cases))
        for one in self._matched(survey)[0]:
            fate = getattr(one.case.image, "problem", None) or self._planned(one.case, one.record)
            logger.info("  %s: %s (%s)", one.case.name, fate or "the anatomy will decide the bundle", one.case.image)
        for line in (*survey.series, *survey.left_out):
            logger.info("%s", line)

    def run(self, entries: Sequence[Entry], *, with_images: bool = False) -> Iterator[Case | str | None]:
        """Give the cause of each admitted case's failure, or None.

        Args:
            with_images: run the finished cases too, and give each case that did not fail, with its image and mask.
        """

        def run(one: Entry) -> Case | str | None:
            stored = self.folder.case(one.name)
            try:
                if not with_images and self._is_finished(one, stored):
                    return None
                case = self._with_scan(one.case, lambda scan: self._run(one, stored, scan))
                return case if with_images else None
            except Exception as error:
                if isinstance(root_cause(error), OutputError):
                    raise
                logger.debug("%s failed", one.name, exc_info=True)
                return self.recorder.save_failure(stored, error)

        may_fork = not with_images and not torch.cuda.is_initialized() and self.bundle.segmenter.device.type == "cpu"
        for outcome, bundles in self._each(lambda one: (run(one), list(self.bundles)), entries, may_fork=may_fork):
            for name in bundles:  # the tables need those that a worker's process loaded too
                self._bundle(name)
            yield outcome

    def in_memory(self, inputs: Sequence[CaseInput]) -> Iterator[tuple[Record, Case | None]]:
        """Give each case with the record that it would have in a fresh folder, and write nothing."""

        def run(one: CaseInput, scan: Scan) -> tuple[Record, Case]:
            record, found = self._segment(one, scan, None)
            case = case_of(one.name, record, scan, found.labels, found.scar, Review(), input=one, prediction=found)
            return replace(record, result=result_of(case, self.bundles[record.bundle].analysis, record)), case

        def attempt(one: CaseInput) -> tuple[Record, Case | None]:
            try:
                return self._with_scan(one, lambda scan: run(one, scan))
            except Exception as error:
                return Record(details=one.details, failure=describe(error)), None

        return self._each(attempt, inputs)

    def _each(self, function: Callable[[Any], Any], cases: Sequence[Any], *, may_fork: bool = False) -> Iterator[Any]:
        """A full collection would spend as long on MONAI's and torch's objects as several volumes take."""
        gc.freeze()
        keep_freed_memory()
        try:
            yield from on_all_cores(function, cases, self.workers, may_fork=may_fork)
        finally:
            gc.unfreeze()

    def _with_scan(self, case: CaseInput, function: Callable[[Scan], Any]) -> Any:
        """No case is read while a large one is, or is worked on, so that two large ones never share the memory."""
        with self._one_large_case:
            scan = case.scan or read_scan(case.image)
            if case.labelled.get("mask_only"):
                scan = replace(scan, voxels=np.broadcast_to(np.uint8(0), scan.voxels.shape))
            if scan.voxels.size > _LARGE_VOXELS:
                return function(scan)
        return function(scan)

    def _matched(self, survey: Survey) -> tuple[list[Entry], list[Entry], dict[str, Record]]:
        entries, excluded = [Entry(case) for case in survey.cases], [Entry(case) for case in survey.excluded]
        for one in entries:
            # An imported mask is one case, whether or not its image is given.
            if mask := one.case.labelled.get("mask"):
                one.place = fingerprint(mask["label"], one.case.details.test_set)
        match([*entries, *excluded], stored := self.folder.records(), self.folder.path)
        remember_names(entries, stored)
        return entries, excluded, stored

    def _bundle(self, name: str | None) -> Bundle | None:
        if name and name not in self.bundles and self.others and (bundle := self.others.get(name)):
            self.recorder.analyses.add(bundle)
            self.bundles[name] = bundle
        return self.bundles.get(name or "")

    def _planned(self, case: CaseInput, record: Record | None) -> str | None:
        """Name a case's bundle, unless only the anatomy can. A mask keeps its own while the case keeps its kind."""
        if self.others is None:
            return self.bundle.name
        by_kind = BUNDLE_BY_KIND.get(case.details.kind)
        if not (record and record.mask_sha256 and record.kind in (None, case.details.kind or "")) or self.overwrite:
            return by_kind
        return by_kind if by_kind and self.refresh else record.bundle

    def _refuse_a_conflict(self, one: Entry) -> None:
        record, stored = one.record, self.folder.case(one.name)
        if record and record.mask_sha256 and (self.others is None or self._planned(one.case, record) == record.bundle):
            bundle = self._bundle(self._planned(one.case, record))
            if (conflict := bundle and bundle.conflict(record)) and stored.is_the_models(record):
                raise InputError(
                    f"{self.folder.path} holds masks, such as {one.name}'s, made with {conflict}. Set refresh to true "
                    "to segment the uncorrected cases afresh, or choose another output_dir."
                )

    def _must_segment(self, one: Entry, stored: CaseFolder, record: Record) -> bool:
        if self.overwrite or not stored.mask_files():
            return True
        bundle = self._bundle(planned := self._planned(one.case, record))
        outdated = planned != record.bundle or (self.refresh and bundle and not bundle.made(record))
        outdated = outdated or (bundle and bundle.is_outdated(record, one.case))
        return bool(outdated) and stored.is_the_models(record)

    def _is_finished(self, one: Entry, stored: CaseFolder) -> bool:
        record = one.record
        if record is None or record.failure or record.result.failure or not record.mask_sha256:
            return False
        return (
            record.result.made_with == self._made_with(one.case, self._with_analysis(record))
            and record.input_sha256 == one.sha256
            and record.result.revision == stored.revision()
            and all(stored.file(suffix).exists() for suffix in record.result.files)
            and not self._must_segment(one, stored, record)
        )

    def _run(self, one: Entry, stored: CaseFolder, scan: Scan) -> Case:
        record, fresh = stored.record() or Record(), None
        if self._must_segment(one, stored, record):
            made, found = self._segment(one.case, scan, record)
            made = replace(made, input_sha256=one.sha256, stamp=one.stamp)
            # A reader may have begun on the old mask meanwhile.
            fresh = self.recorder.store(
                stored, made, found, one.case, scan, lambda old: self._must_segment(one, stored, old)
            )
        if fresh is None:
            record = stored.record() or record
            if record.input_sha256 != one.sha256 or not record.mask_sha256:
                raise InputError(
                    "The output folder holds a mask of this name, and no record of what made it. Choose another "
                    "output_dir, or set overwrite to true, which keeps a copy of any reader's work."
                )
            kind = record.kind if self._planned(one.case, record) != record.bundle else one.case.details.kind or ""
            record = replace(self._with_analysis(record), kind=kind, scan=_facts(one.case, scan, record), failure=None)
        case, record = self.recorder.derive(stored, fresh or self.recorder.load(stored, record, scan, input=one.case))
        record.result.made_with = self._made_with(one.case, record)
        self.recorder.save(stored, record)
        return case

    def _segment(self, case: CaseInput, scan: Scan, old: Record | None) -> tuple[Record, Prediction]:
        bundle = self._bundle(self._planned(case, old)) or self._bundle(self._planned(case, None))
        if bundle:
            found = bundle.segmenter(case.entry, scan)
        else:
            bundle, found = segment_by_anatomy(case, scan, lambda name: cast(Bundle, self._bundle(name)))
        record = replace(bundle.record(found, case), details=case.details, kind=case.details.kind or "")
        return self._with_analysis(replace(record, scan=_facts(case, scan, record))), found

    def _with_analysis(self, record: Record) -> Record:
        """A case whose bundle is not part of this run keeps the analysis that it had."""
        bundle = self._bundle(record.bundle)
        return replace(record, analysis=bundle.analysis_config) if bundle else record

    def _made_with(self, case: CaseInput, record: Record) -> str:
        details = {key: value for key, value in vars(record.details).items() if not key.endswith("_id")}
        labelled = case.labelled
        label = labelled.get("label") and [
            digest([Path(labelled["label"])]),
            *map(labelled.get, ("label_coding", "labelled")),
        ]
        return fingerprint(__version__, record.analysis, self.recorder.analyses.of(record).sources, details, label)


def _facts(case: CaseInput, scan: Scan, record: Record) -> Values:
    return facts_of(scan, record.details) | ({"mask_only": True} if case.labelled.get("mask_only") else {})
