"""One case's way from its input to its files."""

import logging
import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
from monai.transforms import Compose

from custom_components.anatomy.scar import split_scar, with_scar_classes
from custom_components.common.cores import sharing_cores
from custom_components.common.errors import InputError, OutputError, describe, root_cause
from custom_components.common.settings import as_bool, as_path
from custom_components.common.version import __version__
from custom_components.geometry.rigid import plane_angle_deg
from custom_components.inferers.prediction import Prediction
from custom_components.inferers.segmenter import Segmenter
from custom_components.io.files import digest, fingerprint
from custom_components.io.formats.nifti import read_nifti
from custom_components.io.formats.reading import read_scan
from custom_components.io.formats.scan import Scan
from custom_components.io.store.case_folder import MASK, CaseFolder, StoredMask, mask_digest
from custom_components.io.store.matching import Input, match
from custom_components.io.store.origin import Origin, settings_of
from custom_components.io.store.record import Record, Result
from custom_components.io.store.registration import register
from custom_components.io.store.scans import facts_of
from custom_components.measures.case import Case, body_surface_area_m2
from custom_components.measures.scores import score_case, score_scar
from custom_components.pipeline.recording import Recorder
from custom_components.transforms.load import read_label
from custom_components.transforms.paired_plane import paired_long_axis

logger = logging.getLogger(__name__)
Item = dict[str, Any]
_LARGE_VOXELS = 2**26
_WAY_OUT = "Set refresh to true to segment the uncorrected cases afresh, or choose another output_dir."


class CasePipeline:
    """Segment a case unless its mask is there, then derive everything else from the mask on disk.

    Args:
        bundle, weights: the bundle's name and its weights' file, for the record.
        refresh: segment again where other weights, settings or input made a mask that no reader has touched.
        overwrite: segment every case again. A reader's work moves to the case's folder ``kept``.
    """

    def __init__(
        self,
        segmenter: Segmenter,
        recorder: Recorder,
        bundle: str,
        weights: object,
        refresh: object = False,
        overwrite: object = False,
    ) -> None:
        self.segmenter, self.recorder, self.folder = segmenter, recorder, recorder.folder
        self.refresh, self.overwrite = as_bool(refresh, "refresh"), as_bool(overwrite, "overwrite")
        self._one_large_case = threading.Lock()
        parts = {name: getattr(segmenter, name) for name in ("network", "preprocessing", "inferer", "postprocessing")}
        self.origin = Origin(bundle, __version__, digest([as_path(weights, "weights")]), settings_of(parts))

    def admit(self, items: Sequence[Item], excluded: Sequence[Item] = ()) -> list[Input]:
        """Find each case's place in the output folder. Masks that were made otherwise on purpose end the run first."""
        self.folder.check_writable()
        inputs, others = [Input(item) for item in items], [Input(item) for item in excluded]
        with self.folder.cohort_lock():
            stored = self.folder.records()
            match([*inputs, *others], stored, self.folder.path)
            for one in () if self.refresh or self.overwrite else inputs:
                conflict = one.record and one.record.mask_sha256 and self.origin.conflict(one.record)
                if one.record and conflict and self._is_the_models(self.folder.case(one.name), one.record):
                    raise InputError(
                        f"{self.folder.path} holds masks, such as {one.name}'s, made with {conflict}. {_WAY_OUT}"
                    )
            register(self.folder, inputs, others, stored)
        return inputs

    def is_finished(self, one: Input) -> bool:
        """Tell, without reading the input, that running the case would change nothing."""
        record, stored = one.record, self.folder.case(one.name)
        if (
            record is None
            or record.failure
            or record.result.failure
            or record.result.recipe != self._recipe(one, record)
        ):
            return False
        return (
            record.input_sha256 == one.sha256
            and record.result.revision == stored.revision()
            and all(stored.file(suffix).exists() for suffix in record.result.files)
            and not self._must_segment(one, stored, record)
        )

    def __call__(self, one: Input, preprocessing: Compose | None = None) -> Case | str:
        """Run a case. If it fails, that is recorded, and the cause is given in place of the case."""
        stored = self.folder.case(one.name)
        try:
            with sharing_cores():
                return self._run(one, stored, preprocessing)
        except Exception as error:
            if isinstance(root_cause(error), OutputError):
                raise
            logger.debug("%s failed", one.name, exc_info=True)
            record, cause = stored.record() or Record(), describe(error)
            if isinstance(error, _MaskError):
                result = replace(record.result, revision=error.revision, recipe="", failure=cause)
                self.recorder.save(stored, replace(record, failure=None, result=result))
            else:
                self.recorder.save(stored, replace(record, failure=cause))
            return cause

    def _run(self, one: Input, stored: CaseFolder, preprocessing: Compose | None) -> Case:
        """No case is read while a large one is, or is worked on, so that two large ones never share the memory."""
        with self._one_large_case:
            scan = read_scan(one.item["image"])
            if scan.voxels.size > _LARGE_VOXELS:
                return self._run_on(scan, one, stored, preprocessing)
        return self._run_on(scan, one, stored, preprocessing)

    def _run_on(self, scan: Scan, one: Input, stored: CaseFolder, preprocessing: Compose | None) -> Case:
        item, record = one.item, stored.record() or Record()
        fresh = None
        if self._must_segment(one, stored, record):
            fresh = self._store(one, stored, scan, self.segmenter(item, scan, preprocessing))
        if fresh:
            case, record, mask, revision = fresh
        else:
            self._refuse_a_strangers_mask(one, record := stored.record() or record)
            record, revision = replace(record, scan=self._facts(scan, record), failure=None), stored.revision()
            try:
                mask = stored.read_mask(record, scan, self.recorder.labels_of(record))
                case = self.recorder.case_of(stored, record, scan, mask, source=item["image"])
            except InputError as error:
                raise _MaskError(str(error), revision) from error
        earlier = record.result
        if item.get("label"):
            self._read_reference(item, case)
        record = self.recorder.derive(case, stored, record, mask, revision)
        record.result.recipe = self._recipe(one, record)
        if case.reference is not None:
            self._score(item, case, case.reference, stored, record)
        elif earlier.mask_sha256 == mask.sha256:
            record.result.scores = earlier.scores
        self.recorder.save(stored, record)
        return case

    def _must_segment(self, one: Input, stored: CaseFolder, record: Record) -> bool:
        if self.overwrite or not stored.mask_files():
            return True
        outdated = self.refresh and not (self.origin.made(record) and record.input_sha256 == one.sha256)
        return outdated and self._is_the_models(stored, record)

    @staticmethod
    def _is_the_models(stored: CaseFolder, record: Record) -> bool:
        return bool(stored.mask_files()) and not stored.has_readers_work(record)

    @staticmethod
    def _refuse_a_strangers_mask(one: Input, record: Record) -> None:
        way_out = "Choose another output_dir, or set overwrite to true, which keeps a copy of any reader's work."
        if not record.mask_sha256:
            raise InputError(f"The output folder holds a mask of this name, and no record of what made it. {way_out}")
        if record.input_sha256 != one.sha256:
            raise InputError(f"The output folder's mask was made from another input that lay here. {way_out}")

    def _store(
        self, one: Input, stored: CaseFolder, scan: Scan, found: Prediction
    ) -> tuple[Case, Record, StoredMask, str] | None:
        """Replace the case's files, unless a reader has begun on the old mask since the case was started."""
        mask, analysis = (
            StoredMask(found.labels, mask_digest(found.labels), stored.file(MASK), []),
            self.recorder.analysis,
        )
        if found.labels.max() >= analysis.labels.num_classes:
            raise InputError("The network gives more classes than the setting num_classes.")
        with self.folder.mask_lock():
            old = stored.record() or Record()
            if not self._must_segment(one, stored, old):
                return None
            if stored.mask_files() or old.mask_sha256:
                stored.clear(old)
            record = Record(
                **{key: getattr(old, key) for key in ("place", "path", "details")},
                **vars(self.origin),
                input_sha256=one.sha256,
                stamp=one.stamp,
                scan=self._facts(scan, old),
                made=datetime.now(UTC).isoformat(timespec="milliseconds"),
                view=analysis.view.name,
                class_names=analysis.labels.names,
                mask_sha256=mask.sha256,
                scar_sha256="" if found.scar is None else mask_digest(found.scar),
                confidence=found.confidence,
                flags=list(found.flags),
                unsure=found.unsure,
                long_axis=found.short_axis.normal.tolist() if found.short_axis else None,
                result=Result(),
            )
            stored.save(record)
        if found.scar is not None:
            stored.write_models_scar(found.scar, scan)
        case = self.recorder.case_of(stored, record, scan, mask, source=one.item["image"], prediction=found)
        record.made_files = self.recorder.write(case, stored, follows_mask=False)
        return case, record, mask, stored.write_models_mask(found.labels, scan)

    @staticmethod
    def _facts(scan: Scan, record: Record) -> dict[str, Any]:
        details = record.details
        bsa_m2 = body_surface_area_m2(details.height_cm or scan.height_cm, details.weight_kg or scan.weight_kg)
        return {**facts_of(scan), "bsa_m2": bsa_m2}

    def _recipe(self, one: Input, record: Record) -> str:
        item = one.item
        label = (
            [digest([Path(item["label"])]), item.get("label_coding"), item.get("labelled")] if item.get("label") else []
        )
        return fingerprint(__version__, self.recorder.analysis.recipe, vars(record.details), label)

    @staticmethod
    def _read_reference(item: Mapping[str, Any], case: Case) -> None:
        wide = with_scar_classes(case.labels) if case.scar is not None else None
        if wide and wide.value("infarct") in wide.drawn(item.get("labelled")):
            case.reference, case.reference_scar = split_scar(read_label(item, case.scan, wide), case.labels)
        else:
            case.reference = read_label(item, case.scan, case.labels)

    @staticmethod
    def _score(item: Mapping[str, Any], case: Case, reference: np.ndarray, stored: CaseFolder, record: Record) -> None:
        path = stored.file("uncertainty.nii.gz")
        uncertainty = read_nifti(path).voxels if path.exists() else None
        record.result.scores = score_case(case, reference, item.get("labelled"), uncertainty)
        if case.scar is not None and case.reference_scar is not None:
            case.values["_scar_score"] = score_scar(case, case.scar > 0, reference, case.reference_scar > 0)
        if item.get("sax") and record.long_axis:
            true_axis = paired_long_axis(item["sax"])
            case.values["_plane_error_deg"] = plane_angle_deg(true_axis.new_tensor(record.long_axis), true_axis).item()


class _MaskError(InputError):
    """The fault lies in the files that ``revision`` hashes, so it lapses when they change."""

    def __init__(self, message: str, revision: str) -> None:
        super().__init__(message)
        self.revision = revision
