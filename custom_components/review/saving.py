"""Writing a reader's changes so that a kill at any moment leaves the old state or the new one, and loses no file."""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from custom_components.io.files import write_bytes, writing
from custom_components.io.formats.nifti import write_nifti
from custom_components.io.formats.scan import Scan
from custom_components.io.store.case_folder import MASK, MODEL, MODEL_SCAR, REVIEW, SCAR_MASK, CaseFolder, holds
from custom_components.io.store.record import Review


def is_the_models_file(stored: CaseFolder) -> bool:
    """Tell whether the mask's own file is as the model wrote it, whatever lies beside it."""
    own, model = stored.file(MASK), stored.file(MODEL)
    return own.exists() and model.exists() and own.read_bytes() == model.read_bytes()


def keep_copies(stored: CaseFolder, files: Sequence[Path]) -> None:
    """Put copies under ``kept``. Moving the mask there would leave the case without one until the next was written."""
    if present := [file for file in files if file.exists()]:
        with writing(stored.path), tempfile.TemporaryDirectory(prefix=".partial-", dir=stored.path) as staging:
            stored.keep([Path(shutil.copy2(file, staging)) for file in present])


def save_mask(stored: CaseFolder, mask: np.ndarray, scan: Scan) -> None:
    """Replace the mask, and then set aside the viewers' files, which would compete with it."""
    write_nifti(stored.file(MASK), mask, scan.header)
    if others := [file for file in stored.mask_files() if file != stored.file(MASK)]:
        stored.keep(others)


def secure_scar(stored: CaseFolder, models_sha256: str) -> None:
    """Copy the scar's file before it is replaced: as the model's if it is that, and else under ``kept``."""
    if holds(stored.file(SCAR_MASK), models_sha256):
        write_bytes(stored.file(MODEL_SCAR), stored.file(SCAR_MASK).read_bytes())
    else:
        keep_copies(stored, [stored.file(SCAR_MASK)])


def save_scar(stored: CaseFolder, scar: np.ndarray, scan: Scan) -> None:
    """Replace the scar, as :func:`save_mask` does the mask."""
    write_nifti(stored.file(SCAR_MASK), scar, scan.header)
    stored.keep([file for file in stored.scar_files() if file != stored.file(SCAR_MASK)])


def save_review(stored: CaseFolder, review: Review) -> None:
    """Write the reader's choices. Without any there is no file, and the case counts as untouched again."""
    if review != Review():
        write_bytes(stored.file(REVIEW), review.encode())
    else:
        with writing(stored.path):
            stored.file(REVIEW).unlink(missing_ok=True)
