"""One case's folder: its masks, its record, and a reader's work, which nothing here ever deletes."""

import hashlib
import json
import os
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np

from custom_components.anatomy.labels import LabelSet
from custom_components.anatomy.scar import SCAR_LABELS
from custom_components.common.errors import InputError
from custom_components.io.files import digest, fingerprint, write_bytes, writing
from custom_components.io.formats.masks import read_mask
from custom_components.io.formats.nifti import read_nifti, write_nifti
from custom_components.io.formats.reading import data_files
from custom_components.io.formats.scan import Scan
from custom_components.io.store.record import Record, Review
from custom_components.io.studies.layouts import RECORD_SUFFIX, is_image, is_output, stem

MASK, MODEL, IMAGE, REVIEW, KEPT = "seg.nii.gz", "model.nii.gz", "image.nii.gz", "review.json", "kept"
SCAR_MASK, MODEL_SCAR = "scar.nii.gz", "model_scar.nii.gz"
NETWORK_SCAR = "scar_network.nii.gz"


class StoredMask(NamedTuple):
    """The labels that count, and their file. ``rivals`` are other corrections that differ from them."""

    voxels: np.ndarray
    sha256: str
    file: Path
    rivals: list[Path]


def mask_digest(mask: np.ndarray) -> str:
    """Hash (X, Y, Z, frames) uint8 labels."""
    return hashlib.sha256(np.asfortranarray(mask).T.data).hexdigest()


class CaseFolder:
    """``CASE_seg.nii.gz`` is the mask, and ``CASE_model.nii.gz`` a copy of it as the model made it.

    A correction is a change to the former, or any image beside it that is named ``CASE_seg...`` or ``....seg.nrrd``.
    Scar is corrected in ``CASE_scar.nii.gz``, or in an image of that name in another format.
    A record is written before its mask, so a mask without one is somebody else's.
    """

    def __init__(self, root: Path, name: str) -> None:
        self.name, self.path = name, root / name

    def file(self, suffix: str) -> Path:
        """Give the path of one of the case's outputs."""
        return self.path / f"{self.name}_{suffix}"

    def listing(self) -> list[str]:
        """Give the names in the folder, which need not exist."""
        return sorted(os.listdir(self.path)) if self.path.is_dir() else []

    def record(self) -> Record | None:
        """Read the record, if there is a sound one."""
        try:
            return Record.parse((self.path / f"{self.name}{RECORD_SUFFIX}").read_bytes(), self.name)
        except FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError:
            return None

    def save(self, record: Record) -> None:
        """Write the record."""
        write_bytes(self.path / f"{self.name}{RECORD_SUFFIX}", record.encode())

    def remove_record(self) -> None:
        """Remove it, and the folder if nothing else is there."""
        with writing(self.path):
            (self.path / f"{self.name}{RECORD_SUFFIX}").unlink()
            if not self.listing():
                self.path.rmdir()

    def review(self) -> Review:
        """Read the reader's choices."""
        try:
            return Review(**json.loads(self.file(REVIEW).read_bytes()))
        except FileNotFoundError:
            return Review()
        except (ValueError, TypeError) as error:
            raise InputError(f"{self.file(REVIEW).name} is damaged. Repair it, or move it away.") from error

    def mask_files(self) -> list[Path]:
        """List the mask and any corrections beside it."""
        own = f"{self.name}_seg".casefold()
        names = [name for name in self.listing() if not name.startswith(".")]
        named = (name for name in names if name.casefold().startswith(own) or name.casefold().endswith(".seg.nrrd"))
        return [self.path / name for name in named if is_image(Path(name)) and not self._is_scar(name)]

    def scar_files(self) -> list[Path]:
        """List the scar and any corrections beside it."""
        return [self.path / name for name in self.listing() if self._is_scar(name)]

    def revision(self) -> str:
        """Hash all that a reader can change. It is empty if there is no mask."""
        masks = self.mask_files()
        return _revision({file.name: file for file in (*masks, *self._beside_the_mask())}) if masks else ""

    def read_mask(self, record: Record, scan: Scan, labels: LabelSet) -> StoredMask:
        """Give the correction that was saved last or, if there is none, the model's mask."""
        masks: dict[str, tuple[np.ndarray, Path]] = {}
        for file in sorted(self.mask_files(), key=lambda file: file.stat().st_mtime_ns, reverse=True):
            voxels = read_mask(file, scan, labels)
            masks.setdefault(mask_digest(voxels), (voxels, file))
        chosen, *rivals = [key for key in masks if key != record.mask_sha256] or [record.mask_sha256]
        return StoredMask(masks[chosen][0], chosen, masks[chosen][1], [masks[key][1] for key in rivals])

    def holds_only_the_models_mask(self, record: Record) -> bool:
        """Tell, without the input, that nobody has touched the mask. Saving it turned counts as touching."""
        if self.mask_files() != [self.file(MASK)]:
            return False
        return holds(self.file(MASK), record.mask_sha256)

    def read_scar(self, record: Record, scan: Scan) -> np.ndarray | None:
        """Give the correction of the scar that was saved last, or else the model's, if it sought any."""
        files = sorted(self.scar_files() if record.scar_sha256 else [], key=lambda file: -file.stat().st_mtime_ns)
        scars = (read_mask(file, scan, SCAR_LABELS) for file in files)
        return min(scars, key=lambda scar: mask_digest(scar) == record.scar_sha256, default=None)

    def read_network_scar(self, scan: Scan) -> np.ndarray | None:
        """Give the network's own scar, which is there if a threshold made the case's."""
        return read_mask(file, scan, SCAR_LABELS) if (file := self.file(NETWORK_SCAR)).exists() else None

    def read_original(self, suffix: str, sha256: str, scan: Scan, labels: LabelSet) -> np.ndarray | None:
        """Give the labels of a copy of the model's work, if it is there and unchanged."""
        with suppress(InputError):
            voxels = read_mask(self.file(suffix), scan, labels)
            return voxels if mask_digest(voxels) == sha256 else None
        return None

    def has_readers_work(self, record: Record) -> bool:
        """Tell whether there is a correction, a chosen frame or a verdict."""
        corrected = bool(self.mask_files()) and not self.holds_only_the_models_mask(record)
        return self.file(REVIEW).exists() or corrected or self.has_readers_scar(record)

    def is_the_models(self, record: Record) -> bool:
        """Tell whether there is a mask, and no reader has worked on it."""
        return bool(self.mask_files()) and not self.has_readers_work(record)

    def keep(self, files: list[Path]) -> None:
        """Move files into a new numbered folder under ``kept``, where they no longer count."""
        target = next(path for number in count(1) if not (path := self.path / KEPT / str(number)).exists())
        for file in filter(Path.exists, files):
            with writing(target):
                target.mkdir(parents=True, exist_ok=True)
                file.rename(target / file.name.removeprefix(f"{self.name}_"))

    def clear(self, record: Record) -> None:
        """Set a reader's work aside and remove the outputs, the mask first, so that none outlives what it describes."""
        if self.mask_files() and self.has_readers_work(record):
            self.keep([*self.mask_files(), *self._beside_the_mask()])
        elif self.has_readers_scar(record):
            self.keep(self.scar_files())
        # Until a mask was made, nothing is known to be an output, and the input may be among the files.
        known = [name for name in self.listing() if record.mask_sha256 and is_output(name, self.name)]
        outputs = [self.file(suffix) for suffix in (MASK, MODEL, MODEL_SCAR, *record.made_files, *record.result.files)]
        with writing(self.path):
            for file in [*outputs, *(self.path / name for name in known)]:
                if not file.name.endswith((RECORD_SUFFIX, REVIEW)):
                    file.unlink(missing_ok=True)

    def write_models_scar(self, scar: np.ndarray, scan: Scan) -> None:
        """Write the scar. A file that has its name already is somebody else's, and is kept."""
        self.keep(self.scar_files())
        write_nifti(self.file(SCAR_MASK), scar, scan.header)

    def write_models_mask(self, mask: np.ndarray, scan: Scan) -> str:
        """Write the copy and then the mask, whose presence means "done". Gives the revision of the mask as written."""
        write_nifti(self.file(MODEL), mask, scan.header)
        beside = {file.name: file for file in self._beside_the_mask()}
        revision = _revision({self.file(MASK).name: self.file(MODEL), **beside})
        write_bytes(self.file(MASK), self.file(MODEL).read_bytes())
        return revision

    def take_over_from(self, old_name: str) -> None:
        """Rename the files that came with the folder, the record last, so that an interrupted renaming shows."""
        with writing(self.path):
            self._rename_corrections(old_name)
        names = [name for name in self.listing() if name.startswith(f"{old_name}_")]
        # A new name may extend the old one, and then the files that are done still start with the latter.
        names = [name for name in names if not (self.name.startswith(f"{old_name}_") and self._is_own(name, old_name))]
        with writing(self.path):
            for name in sorted(names, key=lambda name: name == old_name + RECORD_SUFFIX):
                (self.path / name).rename(self.file(name.removeprefix(f"{old_name}_")))

    def _rename_corrections(self, old_name: str) -> None:
        """A reader may have named a correction after the patient, and the case may be renamed to hide that."""
        for folder, start in (
            (self.path, f"{old_name}_seg"),
            *((kept, "seg") for kept in self.path.glob(f"{KEPT}/*/")),
        ):
            for file in sorted(filter(is_image, folder.iterdir())):
                ending = ".seg.nrrd" if file.name.lower().endswith(".seg.nrrd") else file.name[len(stem(file)) :]
                named = ending == ".seg.nrrd" or file.name.casefold().startswith(start.casefold())
                named &= not (self._is_own(file.name, old_name) or file.name.endswith("scar.seg.nrrd"))
                if named and file.name != start + ending and not data_files(file):
                    names = (folder / f"{start}{f'_{number}' * bool(number)}{ending}" for number in count())
                    file.rename(next(name for name in names if not name.exists()))

    def _beside_the_mask(self) -> list[Path]:
        return [self.file(REVIEW), *self.scar_files()]

    def _is_scar(self, name: str) -> bool:
        own, given = f"{self.name}_scar".casefold(), name.casefold()
        return given.startswith(own) and is_image(Path(name)) and stem(Path(given)).removesuffix(".seg") == own

    def has_readers_scar(self, record: Record) -> bool:
        """Tell whether any scar on disk is not the model's."""
        return any(file != self.file(SCAR_MASK) or not holds(file, record.scar_sha256) for file in self.scar_files())

    def _is_own(self, name: str, old_name: str) -> bool:
        return name.startswith(f"{self.name}_") and not is_output(name, old_name)


def holds(file: Path, sha256: str) -> bool:
    """Tell whether a NIfTI file has these labels, stored as the model stores them."""
    try:
        return mask_digest(read_nifti(file).voxels) == sha256
    except Exception:  # whatever is wrong with the file, the model did not leave it so
        return False


def _revision(files: dict[str, Path]) -> str:
    return fingerprint([(name, digest([file])) for name, file in files.items() if file.exists()])
