"""From a mask to a case's result and files."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from custom_components.anatomy.flags import Flag
from custom_components.anatomy.views import View
from custom_components.common.errors import InputError, OutputError, describe
from custom_components.inferers.prediction import Prediction
from custom_components.io.files import write_bytes, writing
from custom_components.io.formats.nifti import write_nifti
from custom_components.io.formats.scan import Scan
from custom_components.io.store.case_folder import MASK, MODEL, CaseFolder, StoredMask, mask_digest
from custom_components.io.store.folder import OutputFolder
from custom_components.io.store.record import ACCEPTED, Record, Result, Review
from custom_components.io.store.scans import find_image, stored_scan
from custom_components.io.studies.description import CaseInput
from custom_components.measures.case import Case
from custom_components.pipeline.analysis import Analysis
from custom_components.pipeline.network_flags import still_unsure
from custom_components.pipeline.scoring import read_reference, score
from custom_components.pipeline.sides import listed_anterior
from custom_components.pipeline.stored_analyses import StoredAnalyses

_RIVALS = "Two corrections of this mask differ. The one that was saved later is used. Remove the one that is wrong."


class Loaded(NamedTuple):
    """A case that is yet to be measured, its record, and the hashes of its labels and of the files that hold them."""

    case: Case
    record: Record
    mask_sha256: str
    revision: str


def case_of(
    name: str, record: Record, scan: Scan, mask: np.ndarray, scar: np.ndarray | None, review: Review, **known: Any
) -> Case:
    """Put a mask together with what the record and the reader say of it. ``known`` are further fields."""
    details, labels = record.details, record.labels
    chosen = zip((review.ed_frame, review.es_frame), (details.ed_frame, details.es_frame), strict=True)
    ed, es = (listed if own is None else own for own, listed in chosen)
    known.setdefault("has_image", not record.scan.get("mask_only"))
    if prediction := known.get("prediction"):
        known["network_scar"] = prediction.network_scar
    return Case(
        name,
        scan,
        mask,
        labels,
        View(record.view),
        bsa_m2=record.scan.get("bsa_m2"),
        anterior=listed_anterior(details),
        confidence=record.confidence,
        unsure=record.unsure,
        chosen_phases=(ed, es),
        chosen_rv_phases=(details.rv_ed_frame, details.rv_es_frame),
        model_phases=record.model_phases,
        model_curves_ml=record.model_curves_ml,
        phases_follow_corrections=record.phases_follow_corrections,
        flags=[Flag(text) for text in (*scan.flags, *record.flags)],
        scar=None if scar is None else scar * (mask == labels.myo),
        **known,
    )


def result_of(case: Case, analysis: Analysis, record: Record, **known: Any) -> Result:
    """Measure and check a case. ``known`` are further fields."""
    analysis.assess(case, record.result.flags)
    origin = "imported" if record.imported else "model"
    case.values["mask"] = "corrected" if case.corrected or case.scar_corrected else origin
    if case.corrected:
        # The checks have used it, but it is not the confidence of this mask.
        case.values.pop("confidence", None)
    return Result(values=case.values, flags=case.flags, **known)


class Recorder:
    """Keeps an output folder's results in step with its masks, each by the analysis that its case was last run with.

    Args:
        overlays: see :class:`StoredAnalyses`.
    """

    def __init__(self, folder: OutputFolder, overlays: Sequence[object] = ()) -> None:
        self.folder, self.analyses = folder, StoredAnalyses(folder.path, overlays)

    def case_of(
        self,
        stored: CaseFolder,
        record: Record,
        scan: Scan,
        mask: StoredMask,
        read_model: Callable[[], np.ndarray | None] | None = None,
        **known: Any,
    ) -> Case:
        """Put a stored mask together with the files beside it.

        What the network said of its mask holds for a correction too, until the slice in question is corrected or the
        reader accepts the correction.
        """
        scar, review, corrected = stored.read_scar(record, scan), stored.review(), mask.sha256 != record.mask_sha256
        if corrected and (review.verdict, review.mask_sha256) == (ACCEPTED, mask.sha256):
            record = replace(record, confidence=None, unsure=[], flags=[])
        elif corrected and record.unsure:
            model = read_model() if read_model else stored.read_original(MODEL, record.mask_sha256, scan, record.labels)
            unsure = [] if model is None else still_unsure(record.unsure, mask.voxels, model, scan.world_from_voxel)
            record = replace(record, unsure=unsure)
        known |= {
            "corrected": corrected,
            "network_scar": None if scar is None else stored.read_network_scar(scan),
            "scar_corrected": scar is not None and mask_digest(scar) != record.scar_sha256,
        }
        case = case_of(stored.name, record, scan, mask.voxels, scar, review, **known)
        case.flags += [Flag(_RIVALS)] if mask.rivals else []
        return case

    def load(self, stored: CaseFolder, record: Record, scan: Scan, **known: Any) -> Loaded:
        """Read the mask that counts. The revision comes first, so that a change during the reading shows later."""
        revision = stored.revision()
        try:
            mask = stored.read_mask(record, scan, record.labels)
            return Loaded(self.case_of(stored, record, scan, mask, **known), record, mask.sha256, revision)
        except InputError as error:
            raise _MaskError(str(error), revision) from error

    def store(
        self,
        stored: CaseFolder,
        record: Record,
        found: Prediction,
        given: CaseInput,
        scan: Scan,
        may_replace: Callable[[Record], bool],
    ) -> Loaded | None:
        """Replace a case's files with a new mask and its ``record``, if the old record still allows that."""
        with self.folder.mask_lock():
            if not may_replace(old := stored.record() or Record()):
                return None
            if stored.mask_files() or old.mask_sha256:
                stored.clear(old)
            stored.save(record := replace(record, place=old.place, path=old.path))
        if found.scar is not None:
            stored.write_models_scar(found.scar, scan)
        case = case_of(
            stored.name, record, scan, found.labels, found.scar, stored.review(), input=given, prediction=found
        )
        record.made_files = self._write(case, stored, record, follows_mask=False)
        return Loaded(case, record, record.mask_sha256, stored.write_models_mask(found.labels, scan))

    def derive(self, stored: CaseFolder, loaded: Loaded) -> tuple[Case, Record]:
        """Assess a case and write its files. Gives the record with the new result, which is not yet saved."""
        case, record, mask_sha256, revision = loaded
        if case.input and case.input.labelled.get("label"):
            read_reference(case, case.input.labelled)
        old, result = record.result, result_of(case, self.analyses.of(record), record, revision=revision)
        result.mask_sha256, result.files = mask_sha256, self._write(case, stored, record, follows_mask=True)
        result.scores = score(case, record, stored.file("uncertainty.nii.gz"))
        if mask_sha256 == old.mask_sha256 and not case.input:
            result.scores = old.scores
            if not case.has_image and all(
                case.values.get(key) == old.values.get(key) for key in ("ed_frame", "es_frame")
            ):
                result.files = list(dict.fromkeys([*result.files, *old.files]))
        with writing(stored.path):
            for suffix in set(old.files) - set(result.files):
                stored.file(suffix).unlink(missing_ok=True)
        record = replace(record.with_phases(case.found_phases), result=result)
        if case.corrected:
            return case, record
        if not stored.file(MODEL).exists():
            write_nifti(stored.file(MODEL), case.mask, case.scan.header)
        return case, replace(record, model_curves_ml=case.values.get("_curves_ml"))

    def current(self, name: str, record: Record) -> Record:
        """Give a record whose result is that of the files on disk now, deriving it again if a reader changed them."""
        stored = self.folder.case(name)
        revision = stored.revision()
        if not revision or not record.mask_sha256 or revision == record.result.revision:
            return record
        untouched = record.result.mask_sha256 == record.mask_sha256 and not stored.has_readers_work(record)
        if untouched and not record.result.revision:
            # A row of format 1 names no revision, but still holds.
            if not stored.file(MODEL).exists():
                write_bytes(stored.file(MODEL), stored.file(MASK).read_bytes())
            files = [suffix for suffix in record.result.files if stored.file(suffix).exists()]
            return self.save(stored, replace(record, result=replace(record.result, revision=revision, files=files)))
        try:
            image = find_image(stored, record)
            loaded = self.load(stored, record, stored_scan(stored, record, image), has_image=image is not None)
            return self.save(stored, self.derive(stored, loaded)[1])
        except OutputError:
            raise
        except Exception as error:
            return self.save(stored, _failed(record, revision, describe(error)))

    def save(self, stored: CaseFolder, record: Record) -> Record:
        """Save what was derived, unless another process has replaced the mask meanwhile."""
        with self.folder.mask_lock():
            latest = stored.record()
            if latest is None or (latest.mask_sha256, latest.made) != (record.mask_sha256, record.made):
                return latest or record
            record = replace(record, details=latest.details, excluded=latest.excluded, path=latest.path)
            stored.save(record)
        return record

    def save_failure(self, stored: CaseFolder, error: Exception) -> str:
        """Record why a case could not be run, and give that cause."""
        record, cause = stored.record() or Record(), describe(error)
        of_the_mask = (
            _failed(replace(record, failure=None), error.revision, cause) if isinstance(error, _MaskError) else None
        )
        self.save(stored, of_the_mask or replace(record, failure=cause))
        return cause

    def _write(self, case: Case, stored: CaseFolder, record: Record, *, follows_mask: bool) -> list[str]:
        """Run one of the two kinds of writer, and give the files that they made."""
        suffixes: list[str] = []

        def file(suffix: str) -> Path:
            suffixes.append(suffix)
            return stored.file(suffix)

        for writer in self.analyses.of(record).writers:
            if writer.follows_mask == follows_mask and (case.has_image or not writer.needs_image):
                with writing(stored.path):
                    writer(case, file)
        return [suffix for suffix in dict.fromkeys(suffixes) if stored.file(suffix).exists()]


class _MaskError(InputError):
    """The fault lies in the files that ``revision`` hashes, so it lapses when they change."""

    def __init__(self, message: str, revision: str) -> None:
        super().__init__(message)
        self.revision = revision


def _failed(record: Record, revision: str, cause: str) -> Record:
    return replace(record, result=replace(record.result, revision=revision, made_with="", failure=cause))
