"""A case that a reader has open: its scan and mask in memory, and the way back from each change."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np

from custom_components.common.errors import InputError, describe
from custom_components.io.files import write_bytes
from custom_components.io.formats.masks import read_mask
from custom_components.io.formats.nifti import write_nifti
from custom_components.io.store.case_folder import IMAGE, MASK, MODEL, REVIEW, StoredMask, mask_digest
from custom_components.io.store.record import Record, Result, Review, Values
from custom_components.io.store.scans import find_image, stored_scan
from custom_components.pipeline.recording import Recorder, result_of
from custom_components.review.locator import Locator
from custom_components.review.saving import is_the_models_file, keep_copies, save_mask

_STEPS_KEPT = 100


class ConflictError(InputError):
    """A change was made to a state that the files no longer hold."""

    def __init__(self) -> None:
        super().__init__(
            "This case was changed elsewhere, so your last action was not saved. It is shown as it is now."
        )


class _Step(NamedTuple):
    """What a change replaced: the voxels at ``indices`` of the flattened mask, and the chosen frames."""

    text: str
    indices: np.ndarray
    values: np.ndarray
    frames: tuple[int | None, int | None]


class OpenCase:
    """Hold ``lock`` to use it. Every change names the ``revision`` that the reader saw, and is on disk when it returns.

    Attributes:
        record: with the result of the mask in memory, which the one on disk follows a moment later.
    """

    mask: StoredMask
    review: Review
    revision: str
    _found_corrected: bool

    def __init__(self, recorder: Recorder, name: str, record: Record, locator: Locator) -> None:
        self.recorder, self.stored, self.record = recorder, recorder.folder.case(name), record
        self.lock, self.labels = threading.RLock(), record.labels
        own = find_image(self.stored, record)
        image = own or locator.find(name, record)
        self.has_image, self._image_is_elsewhere = image is not None, image is not own
        self.scan = stored_scan(self.stored, record, cast(Path | None, image))
        self.steps: deque[_Step] = deque(maxlen=_STEPS_KEPT)
        self._load(record)

    def follow(self, record: Record) -> None:
        """Take up what a viewer or another server has changed."""
        if self.stored.revision() != self.revision:
            self._load(record)
        elif record.result.revision == self.revision:
            self.record = record

    def change_mask(self, revision: str, voxels: np.ndarray, text: str) -> None:
        """Save other labels."""
        self._change(revision, voxels, self._chosen(), text)

    def choose(self, revision: str, ed: int | None, es: int | None, text: str) -> None:
        """Name the frames to measure. None leaves one to the volumes."""
        self._change(revision, self.mask.voxels, (ed, es), text)

    def restore_model(self, revision: str) -> None:
        """Go back to the model's mask and frames, and keep a copy of the reader's."""
        path = self.stored.file(MODEL)
        voxels = read_mask(path, self.scan, self.labels) if path.exists() else None
        if voxels is None or mask_digest(voxels) != self.record.mask_sha256:
            raise InputError("The model's mask is no longer there. Segment the case again with --overwrite true.")
        self._change(revision, voxels, (None, None), "Back to the model's mask", keep=True)

    def undo(self, revision: str) -> None:
        """Take back the latest change."""
        if not self.steps:
            raise InputError("There is nothing to undo.")
        step, voxels = self.steps[-1], self.mask.voxels.copy(order="F")
        voxels.ravel(order="F")[step.indices] = step.values
        self._save(revision, voxels, step.frames, keep=False)
        self.steps.pop()

    def judge(self, revision: str, verdict: str | None, note: str) -> None:
        """Save a verdict and a note, which hold for the present labels."""
        with self._changing(revision):
            self._save_review(replace(self.review, verdict=verdict, note=note, mask_sha256=self.mask.sha256))
            # A verdict changes no number. Deriving again would remove what only a run can write, such as a DICOM SEG.
            if (saved := self.stored.record()) and saved.result.revision == revision:
                self.stored.save(replace(saved, result=replace(saved.result, revision=self.stored.revision())))

    def _change(
        self, revision: str, voxels: np.ndarray, frames: tuple[int | None, int | None], text: str, keep: bool = False
    ) -> None:
        before = self.mask.voxels.ravel(order="F")
        indices = np.flatnonzero(before != voxels.ravel(order="F")).astype(np.uint32)
        step = _Step(text, indices, before[indices], self._chosen())
        if not indices.size and frames == step.frames:
            raise InputError("That changes nothing.")
        self._save(revision, voxels, frames, keep=keep)
        self.steps.append(step)

    def _save(self, revision: str, voxels: np.ndarray, frames: tuple[int | None, int | None], *, keep: bool) -> None:
        stored, replaces_mask = self.stored, voxels is not self.mask.voxels
        sha256 = mask_digest(voxels) if replaces_mask else self.mask.sha256
        with self._changing(revision):
            if keep:
                keep_copies(stored, [stored.file(MASK), stored.file(REVIEW)])
            elif replaces_mask and self._found_corrected and not is_the_models_file(stored):
                keep_copies(stored, [stored.file(MASK)])
            if replaces_mask:
                save_mask(stored, voxels, self.scan)
                self.mask, self._found_corrected = StoredMask(voxels, sha256, stored.file(MASK), []), False
            if frames != self._chosen():
                self._save_review(replace(self.review, ed_frame=frames[0], es_frame=frames[1]))
        self._assess()

    @contextmanager
    def _changing(self, revision: str) -> Iterator[None]:
        with self.recorder.folder.mask_lock():
            if not revision == self.revision == self.stored.revision():
                raise ConflictError
            if self._image_is_elsewhere:
                # The pictures and any training need the image too, and its path may name the patient.
                write_nifti(self.stored.file(IMAGE), self.scan.voxels, self.scan.header)
                self._image_is_elsewhere = False
            yield
            self.revision = self.stored.revision()

    def _load(self, record: Record) -> None:
        # The revision comes first, so that a change during the reading shows as a conflict.
        revision = self.stored.revision()
        self.mask, self.review = self.stored.read_mask(record, self.scan, self.labels), self.stored.review()
        self.record, self.revision, self._found_corrected = record, revision, self.mask.sha256 != record.mask_sha256
        self.case = self.recorder.case_of(self.stored, record, self.scan, self.mask, has_image=self.has_image)
        self.steps.clear()

    def _assess(self) -> None:
        case = self.recorder.case_of(self.stored, self.record, self.scan, self.mask, has_image=self.has_image)
        known: Values = {"revision": self.revision, "mask_sha256": self.mask.sha256, "files": self.record.result.files}
        try:
            result = result_of(case, self.recorder.analyses.of(self.record), self.record, **known)
        except Exception as error:  # the change is saved, and the reader must still be able to undo it
            result = Result(**known, failure=describe(error))
        self.case, self.record = case, replace(self.record, result=result)

    def _chosen(self) -> tuple[int | None, int | None]:
        return self.review.ed_frame, self.review.es_frame

    def _save_review(self, review: Review) -> None:
        write_bytes(self.stored.file(REVIEW), review.encode())
        self.review = review
