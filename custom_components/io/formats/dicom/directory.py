"""DICOMDIR, the index of a disc or an export."""

from pathlib import Path

import pydicom

from custom_components.common.errors import InputError
from custom_components.io.formats.quiet import quietly


def is_dicomdir(path: Path) -> bool:
    """Tell the index by the name that PS3.10 gives it."""
    return path.name.upper() == "DICOMDIR" and path.is_file()


def indexed_files(dicomdir: Path, files: list[Path]) -> list[Path]:
    """Keep those of its folder's files that an index lists, or all if it lists none. Its own paths are never opened."""
    with quietly():
        try:
            records = pydicom.dcmread(dicomdir, force=True).get("DirectoryRecordSequence", [])
            ids = [record.ReferencedFileID for record in records if record.get("ReferencedFileID")]
        except Exception:  # pydicom raises many kinds, with header values in their messages
            raise InputError("The DICOMDIR is damaged. Give its folder as dataset_dir.") from None
    # Discs are mounted in lower case on some systems.
    listed = {(parts if isinstance(parts, str) else "/".join(parts)).upper() for parts in ids}
    return [file for file in files if not listed or file.relative_to(dicomdir.parent).as_posix().upper() in listed]
