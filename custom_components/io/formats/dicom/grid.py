"""The one grid of a stack whose slices may each have their own origin and matrix (PS3.3 C.7.6.2.1.1)."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from custom_components.io.formats.dicom.headers import DicomImage
from custom_components.io.formats.dicom.stack import DicomStack
from custom_components.io.formats.scan import RAS_FROM_LPS

_SAME_DIRECTION = 0.02
_SAME_ORIGIN_PIXELS = 0.3


@dataclass(frozen=True)
class StackGrid:
    """Where the array's slices lie.

    Attributes:
        origins: (slices, 3), each one's first pixel in LPS millimetres.
        moved: for each slice, whether its images lie on another grid and must be resampled.
    """

    reference: DicomImage
    origins: np.ndarray
    moved: list[bool]

    @classmethod
    def of(cls, stack: DicomStack) -> StackGrid:
        """Follow the line through the origins of most slices, which may lean away from the normal."""
        reference, along = stack.reference, stack.positions_mm
        own = np.array([frames[0].position for frames in stack.slices])
        alike = np.array([same_matrix(frames[0], reference) for frames in stack.slices])
        points, heights = own[alike], along[alike]
        lean = reference.normal
        if len(points) > 1:
            steps = np.diff(points, axis=0) / np.diff(heights)[:, None]
            lean = _medoid(steps[np.linalg.norm(steps, axis=1).argsort()])
        on_line = _medoid(points - np.outer(heights, lean)) + np.outer(along, lean)
        moved = ~alike | (np.linalg.norm(own - on_line, axis=1) > _SAME_ORIGIN_PIXELS * min(reference.pixel_mm))
        return cls(reference, np.where(moved[:, None], on_line, own), moved.tolist())

    @property
    def world_from_voxel(self) -> np.ndarray:
        """The third axis is the mean step between positions; thickness serves a lone slice only."""
        lps_from_voxel = np.eye(4)
        lps_from_voxel[:3, :2] = _axes_mm(self.reference)
        if len(self.origins) > 1:
            lps_from_voxel[:3, 2] = (self.origins[-1] - self.origins[0]) / (len(self.origins) - 1)
        else:
            lps_from_voxel[:3, 2] = self.reference.normal * (self.reference.thickness_mm or 1.0)
        lps_from_voxel[:3, 3] = self.origins[0]
        return RAS_FROM_LPS @ lps_from_voxel

    def place(self, image: np.ndarray, frame: DicomImage, z: int) -> np.ndarray:
        """Bring a (columns, rows) image to slice ``z`` of the grid, with zeros where it does not reach."""
        if not self.moved[z]:
            return image
        pixel_from_lps = np.linalg.pinv(_axes_mm(frame))
        # Rounding keeps a shift by whole pixels exact.
        matrix = (pixel_from_lps @ _axes_mm(self.reference)).round(5)
        offset = (pixel_from_lps @ (self.origins[z] - frame.position)).round(2)
        return ndimage.affine_transform(
            image, matrix, offset, self.reference.shape[::-1], order=1, mode="grid-constant"
        )


def same_matrix(first: DicomImage, second: DicomImage) -> bool:
    """Tell whether two images share a matrix, a pixel size and, to within a degree, an orientation."""
    return (
        first.shape == second.shape
        and all(abs(a - b) <= 2e-3 * b for a, b in zip(first.pixel_mm, second.pixel_mm, strict=True))
        and all(abs(a - b) <= _SAME_DIRECTION for a, b in zip(first.orientation, second.orientation, strict=True))
    )


def _axes_mm(frame: DicomImage) -> np.ndarray:
    return np.reshape(frame.orientation, (2, 3)).T * frame.pixel_mm[::-1]


def _medoid(points: np.ndarray) -> np.ndarray:
    """Give the point nearest to all the others and, in a tie, the first."""
    return points[np.linalg.norm(points[:, None] - points, axis=2).sum(axis=1).round(2).argmin()]
