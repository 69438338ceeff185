"""From the mask on disk to a case's result and files."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from custom_components.anatomy.flags import Flag
from custom_components.anatomy.labels import LabelSet
from custom_components.anatomy.views import View
from custom_components.common.errors import OutputError, describe
from custom_components.io.files import write_bytes, writing
from custom_components.io.formats.nifti import write_nifti
from custom_components.io.formats.scan import Scan
from custom_components.io.store.case_folder import MASK, MODEL, CaseFolder, StoredMask
from custom_components.io.store.folder import OutputFolder
from custom_components.io.store.record import Record, Result
from custom_components.io.store.scans import find_image, stored_scan
from custom_components.measures.case import Case
from custom_components.pipeline.analysis import Analysis


class Recorder:
    """Derives results. A run, a table that meets a changed mask, and the review page all come through here."""

    def __init__(self, folder: OutputFolder, analysis: Analysis) -> None:
        self.folder, self.analysis = folder, analysis

    def case_of(self, stored: CaseFolder, record: Record, scan: Scan, mask: StoredMask, **known: Any) -> Case:
        """Put a mask together with what the record and the reader say of it. ``known`` are further fields."""
        review, details, corrected = stored.review(), record.details, mask.sha256 != record.mask_sha256
        flags = [Flag(text) for text in (*scan.flags, *(() if corrected else record.flags))]
        if mask.rivals:
            text = (
                f"The corrections {mask.file.name} and {mask.rivals[0].name} differ. The former, saved later, is used."
            )
            flags.append(Flag(f"{text} Remove the one that is wrong."))
        chosen = zip((review.ed_frame, review.es_frame), (details.ed_frame, details.es_frame), strict=True)
        ed, es = (listed if own is None else own for own, listed in chosen)
        labels, scar = self.labels_of(record), stored.read_scar(record, scan)
        return Case(
            stored.name,
            scan,
            mask.voxels,
            labels,
            View(record.view),
            bsa_m2=record.scan.get("bsa_m2"),
            confidence=None if corrected else record.confidence,
            unsure=[] if corrected else record.unsure,
            corrected=corrected,
            chosen_phases=(ed, es),
            model_phases=record.model_phases,
            model_curves_ml=record.model_curves_ml,
            flags=flags,
            scar=None if scar is None else scar * (mask.voxels == labels.myo),
            **known,
        )

    def labels_of(self, record: Record) -> LabelSet:
        """Give the classes of a stored mask."""
        return LabelSet(record.class_names) if record.class_names else self.analysis.labels

    def write(self, case: Case, stored: CaseFolder, *, follows_mask: bool) -> list[str]:
        """Run one of the two kinds of writer, and give the files that they made."""
        suffixes: list[str] = []

        def file(suffix: str) -> Path:
            suffixes.append(suffix)
            return stored.file(suffix)

        for writer in self.analysis.writers:
            if writer.follows_mask == follows_mask and (case.has_image or not writer.needs_image):
                with writing(stored.path):
                    writer(case, file)
        return [suffix for suffix in dict.fromkeys(suffixes) if stored.file(suffix).exists()]

    def derive(self, case: Case, stored: CaseFolder, record: Record, mask: StoredMask, revision: str) -> Record:
        """Assess a case and write its files. Gives the record with the new result, which is not yet saved."""
        self.analysis.assess(case, record.result.flags)
        case.values |= {"mask": "corrected" if case.corrected else "model", "_mask_file": mask.file.name}
        files = self.write(case, stored, follows_mask=True)
        if mask.sha256 == record.result.mask_sha256 and not case.has_image and _same_phases(case, record.result):
            files = list(dict.fromkeys([*files, *record.result.files]))
        self._remove(stored, set(record.result.files) - set(files))
        record = replace(record, result=Result(revision, "", mask.sha256, case.values, case.flags, files))
        if case.corrected:
            return record
        if not stored.file(MODEL).exists():
            write_nifti(stored.file(MODEL), mask.voxels, case.scan.header)
        phases = list(case.phases.values()) if case.frames > 1 else None
        return replace(record, model_phases=phases, model_curves_ml=case.values.get("_curves_ml"))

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
            scan = stored_scan(stored, record, image)
            mask = stored.read_mask(record, scan, self.labels_of(record))
            case = self.case_of(stored, record, scan, mask, has_image=image is not None)
            scores = record.result.scores if mask.sha256 == record.result.mask_sha256 else []
            record = self.derive(case, stored, record, mask, revision)
            record.result.scores = scores
        except OutputError:
            raise
        except Exception as error:
            record = replace(
                record, result=replace(record.result, revision=revision, recipe="", failure=describe(error))
            )
        return self.save(stored, record)

    def save(self, stored: CaseFolder, record: Record) -> Record:
        """Save what was derived, unless another process has replaced the mask meanwhile."""
        with self.folder.mask_lock():
            latest = stored.record()
            if latest is None or (latest.mask_sha256, latest.made) != (record.mask_sha256, record.made):
                return latest or record
            record = replace(record, details=latest.details, excluded=latest.excluded, path=latest.path)
            stored.save(record)
        return record

    @staticmethod
    def _remove(stored: CaseFolder, suffixes: set[str]) -> None:
        with writing(stored.path):
            for suffix in suffixes:
                stored.file(suffix).unlink(missing_ok=True)


def _same_phases(case: Case, result: Result) -> bool:
    return all(case.values.get(key) == result.values.get(key) for key in ("ed_frame", "es_frame"))
