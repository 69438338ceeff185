"""One reader for every format, and what tells one source from another."""

import math
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import nibabel as nib

from custom_components.common.errors import InputError
from custom_components.io.files import digest
from custom_components.io.formats.archives import Opener, on_disk
from custom_components.io.formats.dicom.pixels import read_dicom
from custom_components.io.formats.dicom.stack import DicomStack
from custom_components.io.formats.metaimage import read_metaimage
from custom_components.io.formats.nibabel_formats import read_parrec, read_with_nibabel
from custom_components.io.formats.nifti import read_nifti
from custom_components.io.formats.nrrd_format import read_nrrd
from custom_components.io.formats.quiet import quietly
from custom_components.io.formats.scan import Scan
from custom_components.io.formats.split import SplitImage, read_split

Source = Path | str | DicomStack | SplitImage

_PLAIN: dict[tuple[str, ...], Callable[[Path], Scan]] = {
    (".nii", ".nii.gz"): read_nifti,
    (".nrrd", ".nhdr"): read_nrrd,
    (".mha", ".mhd"): read_metaimage,
}
_DETACHED = (".raw", ".zraw", ".raw.gz")
_DATA_SUFFIXES = {
    ".mhd": _DETACHED,
    ".nhdr": _DETACHED,
    ".par": (".rec", ".REC"),
    ".hdr": (".img", ".IMG"),
    ".head": (".BRIK", ".BRIK.gz"),
}


def read_scan(source: Source) -> Scan:
    """Read an image file, a set of them, or a DICOM stack. No message names a file, whose name may be a patient's."""
    if isinstance(source, DicomStack):
        return read_dicom(source)
    if isinstance(source, SplitImage):
        return read_split(source, read_scan)
    path = Path(source)
    name = path.name.lower()
    other = read_parrec if name.endswith(".par") else read_with_nibabel
    with explaining_damage():
        return next((reader for suffixes, reader in _PLAIN.items() if name.endswith(suffixes)), other)(path)


@contextmanager
def explaining_damage() -> Iterator[None]:
    """Replace what a library says of a file that it cannot read, since that quotes paths and header lines."""
    try:
        with quietly():
            yield
    except InputError, MemoryError:
        raise
    except FileNotFoundError:
        raise InputError("The file, or the data file that belongs to its header, is missing.") from None
    except ImportError as error:
        raise InputError(f"This format needs the package {error.name}. Install it with pip.") from None
    except Exception as error:
        cause = getattr(error, "strerror", None) or type(error).__name__
        raise InputError(f"The file is truncated, corrupt or unreadable ({cause}).") from None


def is_plain(source: Source) -> bool:
    """Tell whether a source is one NIfTI, NRRD or MetaImage file, which any viewer opens."""
    return isinstance(source, Path | str) and any(str(source).lower().endswith(suffixes) for suffixes in _PLAIN)


def data_files(path: Path) -> list[Path]:
    """List the files beside a detached header that hold its voxels."""
    found = [path.with_suffix(suffix) for suffix in _DATA_SUFFIXES.get(path.suffix.lower(), ())]
    # Where the file system ignores case, two spellings are one file.
    return list({file.name.lower(): file for file in found if file.is_file()}.values())


def source_files(source: Source) -> list[Path]:
    """List the files on disk that hold a source."""
    if isinstance(source, DicomStack):
        return list(dict.fromkeys(map(on_disk, source.files)))
    headers = source.files if isinstance(source, SplitImage) else [Path(source)]
    return [file for header in headers for file in (header, *data_files(header))]


def source_digest(source: Source) -> str:
    """Hash a source's content, whatever its files are called and wherever they lie, in a zip or not."""
    with explaining_damage(), Opener() as opener:
        return digest(source.files if isinstance(source, DicomStack) else source_files(source), opener.open)


def source_location(source: Source) -> Path:
    """Give the file or folder in which a search finds the source again."""
    if isinstance(source, SplitImage):
        return source.files[0].absolute().parent
    if isinstance(source, DicomStack):
        places = {file.parent if isinstance(file, Path) else file.archive for file in source.files}
        return Path(os.path.commonpath([place.absolute() for place in places or [source.place or Path()]]))
    return Path(source).absolute()


def source_part(source: Source) -> str:
    """Tell a source from the others at its location, in a way that adding files to it does not change."""
    return source.identity if isinstance(source, DicomStack) else source.name if isinstance(source, SplitImage) else ""


def count_frames(source: Source) -> int:
    """Count a source's frames, where possible without reading its voxels. One that cannot be read has none."""
    if isinstance(source, DicomStack):
        return max(map(len, source.slices), default=0)
    with suppress(InputError), explaining_damage():
        if str(source).lower().endswith((".nii", ".nii.gz")):
            return math.prod(nib.load(str(source)).shape[3:])  # type: ignore[attr-defined]
        return read_scan(source).voxels.shape[3]
    return 0
