"""One reader for every format."""

from pathlib import Path

from isal import isal_zlib
from nibabel.spatialimages import HeaderDataError

from custom_components.errors import InputError
from custom_components.io.dicom.pixels import read_dicom
from custom_components.io.dicom.stacks import DicomStack
from custom_components.io.itk_formats import read_itk
from custom_components.io.nifti import read_nifti
from custom_components.io.scan import Scan

Source = Path | str | DicomStack


def read_scan(source: Source) -> Scan:
    """Read a NIfTI, NRRD or MetaImage file, or an assembled DICOM stack."""
    if isinstance(source, DicomStack):
        return read_dicom(source)
    path = Path(source)
    if not path.name.lower().endswith((".nii", ".nii.gz")):
        return read_itk(path)
    try:
        return read_nifti(path)
    except (OSError, EOFError, HeaderDataError, isal_zlib.error) as error:  # type: ignore[misc]
        raise InputError(f"{path.name} is truncated, corrupt or unreadable: {error}") from error


def source_files(source: Source) -> list[Path]:
    """List the files that hold a source's voxels, with those that a detached header's name points to."""
    if isinstance(source, DicomStack):
        return source.files
    path = Path(source)
    detached = [path.with_suffix(suffix) for suffix in (".raw", ".zraw", ".raw.gz")]
    return [path, *(file for file in detached if path.suffix.lower() in (".mhd", ".nhdr") and file.is_file())]
