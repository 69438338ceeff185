"""Images on disk beside the mask."""

import numpy as np
import torch

from custom_components.common.settings import as_bool
from custom_components.geometry.volume import Volume
from custom_components.io.formats.dicom.segmentation import write_segmentation
from custom_components.io.formats.dicom.stack import DicomStack
from custom_components.io.formats.nifti import write_frames, write_nifti
from custom_components.io.formats.reading import is_plain
from custom_components.io.formats.scan import make_header
from custom_components.io.store.case_folder import IMAGE
from custom_components.measures.case import Case
from custom_components.writers.base import File, Writer

_SPACE_BITS, _TIME_BITS = 0x07, 0x38


class AssembledImage(Writer):
    """``image.nii.gz``: an input that viewers do not open, on the mask's grid, so that a viewer can show both."""

    follows_mask = False

    def __call__(self, case: Case, file: File) -> None:
        if case.source is not None and not is_plain(case.source):
            write_nifti(file(IMAGE), case.scan.voxels, case.scan.header)


class Maps(Writer):
    """``uncertainty.nii.gz``, and any other map that the inferer gives."""

    follows_mask = False

    def __call__(self, case: Case, file: File) -> None:
        for name, image in case.prediction.maps.items() if case.prediction else ():
            write_frames(file(f"{name}.nii.gz"), map(image.frame, range(case.frames)), np.float32, case.scan.header)


class ShortAxisReslice(Writer):
    """``sax.nii.gz``: an axial image on the short-axis plane that was found in it."""

    follows_mask = False

    def __call__(self, case: Case, file: File) -> None:
        scan, grid = case.scan, case.prediction.short_axis if case.prediction else None
        if grid is None:
            return

        def resliced(frame: int) -> np.ndarray:
            finite = torch.from_numpy(scan.voxels[..., frame].astype(np.float32)).nan_to_num_(posinf=0, neginf=0)
            return Volume.of(finite[None], torch.from_numpy(scan.world_from_voxel)).on(grid)[0].numpy()

        shape = (*grid.shape, case.frames)
        header = make_header(grid.world_from_voxel.double().numpy(), shape, scan.header["pixdim"][4])
        header["xyzt_units"] = header["xyzt_units"] & _SPACE_BITS | scan.header["xyzt_units"] & _TIME_BITS
        write_frames(file("sax.nii.gz"), map(resliced, range(case.frames)), np.float32, header)


class DicomSeg(Writer):
    """``seg_frameNN.dcm`` for each frame of a DICOM input, if ``wanted``. Existing ones always follow the mask."""

    def __init__(self, wanted: object = True) -> None:
        self.wanted = as_bool(wanted, "dicom_seg")

    def __call__(self, case: Case, file: File) -> None:
        if isinstance(case.source, DicomStack):
            for frame in range(case.frames):
                path = file(f"seg_frame{frame:02}.dcm")
                if self.wanted or path.exists():
                    mask, scar = case.mask[..., frame], None if case.scar is None else case.scar[..., frame]
                    write_segmentation(path, mask, case.source, frame, case.labels, corrected=case.corrected, scar=scar)
