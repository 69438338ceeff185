"""A case that a reader has open: its scan, mask and scar in memory, in step with its files."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import cast

import numpy as np

from custom_components.anatomy.scar import SCAR_LABELS
from custom_components.common.errors import InputError, OutputError, describe
from custom_components.io.formats.nifti import write_nifti
from custom_components.io.store.case_folder import (
    IMAGE,
    MASK,
    MODEL,
    MODEL_SCAR,
    REVIEW,
    SCAR_MASK,
    StoredMask,
    mask_digest,
)
from custom_components.io.store.record import Record, Result, Review, Values
from custom_components.io.store.scans import find_image, stored_scan
from custom_components.measures.case import Case
from custom_components.pipeline.recording import Recorder, result_of
from custom_components.review import saving
from custom_components.review.history import Difference, Patch
from custom_components.review.locator import Locator

_SCARS = (MODEL_SCAR, SCAR_MASK)


class ConflictError(InputError):
    """A change was made to a state that the files no longer hold."""

    def __init__(self) -> None:
        super().__init__(
            "This case was changed elsewhere, so your last action was not saved. It is shown as it is now."
        )


class OpenCase:
    """Every change is on disk when :meth:`save` returns.

    Attributes:
        scar: as its file has it, which may reach beyond the wall. None if none was sought.
        record: with the result of the mask in memory, which the one on disk follows a moment later.
    """

    mask: StoredMask
    scar: np.ndarray | None
    review: Review
    revision: str
    case: Case

    def __init__(self, recorder: Recorder, name: str, record: Record, locator: Locator) -> None:
        self.recorder, self.stored, self.record = recorder, recorder.folder.case(name), record
        self.name, self.labels = name, record.labels
        own = find_image(self.stored, record)
        image = None if record.scan.get("mask_only") else own or locator.find(name, record)
        self.has_image, self._image_is_elsewhere = image is not None, image is not own
        self.scan = stored_scan(self.stored, record, cast(Path | None, image))
        self._load(record)

    @cached_property
    def model(self) -> np.ndarray | None:
        """The model's mask, if it is still there."""
        if self.mask.sha256 == self.record.mask_sha256:
            return self.mask.voxels
        return self.stored.read_original(MODEL, self.record.mask_sha256, self.scan, self.labels)

    @property
    def model_scar(self) -> np.ndarray | None:
        """The model's scar, if there was any and no viewer has overwritten it."""
        if self.scar is None or not self.case.scar_corrected:
            return self.scar
        files = (self.stored.read_original(name, self.record.scar_sha256, self.scan, SCAR_LABELS) for name in _SCARS)
        return next((scar for scar in files if scar is not None), None)

    @property
    def restorable(self) -> bool:
        """Whether the reader has changed something that the model's files can give back."""
        chosen = (self.review.ed_frame, self.review.es_frame) != (None, None)
        return (self.case.corrected or self.case.scar_corrected or chosen) and self.stored.file(MODEL).exists()

    def follow(self, record: Record) -> None:
        """Take up what a viewer or another server has changed."""
        if self.stored.revision() != self.revision:
            self._load(record)
        elif record.result.revision == self.revision:
            self.record = record

    def save(self, patch: Patch, note: str | None = None) -> Patch:
        """Write a change, or nothing if that fails, and give the way back. Hold the folder's mask lock."""
        before, review = self.review, patch.review or self.review
        mask, scar = self.mask.voxels, self.scar
        if patch.review is None and (patch.mask or patch.scar):
            review = review.pinned_to(self.record.result)
        review = replace(review, note=before.note if note is None else note)
        self._prepare(patch)
        try:
            self._write(
                patch.mask.applied_to(mask) if patch.mask else mask,
                patch.scar.applied_to(scar) if patch.scar and scar is not None else scar,
                review,
            )
        except OutputError:
            with suppress(OutputError):
                self._write(mask, scar, before)
            raise
        finally:
            self.revision = self.stored.revision()
        back = Difference.between(self.mask.voxels, mask), Difference.between(self.scar, scar)
        return Patch(*back, None if review == before else before)

    def assess(self, earlier_revision: str) -> None:
        """Measure what was saved."""
        old, case = self.case, self._case()
        known: Values = {"revision": self.revision, "mask_sha256": self.mask.sha256, "files": self.record.result.files}
        try:
            result = result_of(case, self.recorder.analyses.of(self.record), self.record, **known)
        except Exception as error:  # the change is saved, and the reader must still be able to undo it
            result = Result(**known, failure=describe(error))
        same_labels = case.mask is old.mask and np.array_equal(case.scar, old.scar)
        if same_labels and case.chosen_phases == old.chosen_phases:
            result = self._keep_result(earlier_revision, result)
        self.case, self.record = case, replace(self.record, result=result)

    def _keep_result(self, earlier_revision: str, fresh: Result) -> Result:
        """A verdict or a note changes no number. Deriving again would remove what only a run writes, as a DICOM SEG."""
        changes = {"revision": self.revision, **({"flags": fresh.flags} if self.case.corrected else {})}
        # The verdict is saved by now, and a record that lags is only derived again.
        with suppress(OutputError), self.recorder.folder.mask_lock():
            if (saved := self.stored.record()) and saved.result.revision == earlier_revision:
                self.stored.save(replace(saved, result=replace(saved.result, **changes)))  # type: ignore[arg-type]
        return replace(self.record.result, **changes)  # type: ignore[arg-type]

    def _prepare(self, patch: Patch) -> None:
        """Secure what a change would otherwise lose."""
        stored = self.stored
        if self._image_is_elsewhere:
            # The pictures and any training need the image too, and its path may name the patient.
            write_nifti(stored.file(IMAGE), self.scan.voxels, self.scan.header)
            self._image_is_elsewhere = False
        if patch.mask and self.record.phases_follow_corrections:
            # An earlier release's row has the RV at the LV's frames, where an edit must leave it.
            phases = (self.case.found_phases or ())[: 4 if "rv_ed_frame" in self.record.result.values else 2]
            self.record = self.record.with_phases(phases)
            stored.save((stored.record() or self.record).with_phases(phases))
        if patch.keeps_a_copy:
            saving.keep_copies(stored, [stored.file(MASK), stored.file(REVIEW), *stored.scar_files()])
        elif patch.mask and self._mask_came_corrected and not saving.is_the_models_file(stored):
            saving.keep_copies(stored, [stored.file(MASK)])
        if patch.scar and not self._scar_is_ours:
            saving.secure_scar(stored, self.record.scar_sha256)
        self._mask_came_corrected &= not patch.mask
        self._scar_is_ours |= bool(patch.scar)

    def _write(self, mask: np.ndarray, scar: np.ndarray | None, review: Review) -> None:
        if review != self.review:
            saving.save_review(self.stored, review)
            self.review = review
        if scar is not None and scar is not self.scar:
            saving.save_scar(self.stored, scar, self.scan)
            self.scar = scar
        if mask is not self.mask.voxels:
            saving.save_mask(self.stored, mask, self.scan)
            self.mask = StoredMask(mask, mask_digest(mask), self.stored.file(MASK), [])

    def _load(self, record: Record) -> None:
        # The revision comes first, so that a change during the reading shows as a conflict.
        revision = self.stored.revision()
        self.mask, self.review = self.stored.read_mask(record, self.scan, self.labels), self.stored.review()
        self.record, self.revision, self.scar = record, revision, self.stored.read_scar(record, self.scan)
        self._mask_came_corrected, self._scar_is_ours = self.mask.sha256 != record.mask_sha256, False
        self.case = self._case()

    def _case(self) -> Case:
        return self.recorder.case_of(
            self.stored, self.record, self.scan, self.mask, lambda: self.model, has_image=self.has_image
        )
