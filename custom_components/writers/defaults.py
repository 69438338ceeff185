"""The writers that every bundle runs. Each writes nothing for a case that lacks what it shows."""

from custom_components.writers import bullseye, curves, images, page_data, pictures, scar, segments
from custom_components.writers.base import Writer


def default_writers(dicom_seg: object = False) -> list[Writer]:
    """Give them in the order in which they run."""
    return [
        *(images.AssembledImage(), images.Maps(), images.ShortAxisReslice(), pictures.MapFigure()),
        *(pictures.Overlay(), pictures.BeatingHeart()),
        *(scar.NetworkScar(), scar.ThresholdFigure()),
        *(curves.VolumeCurves(), segments.SegmentTable(), bullseye.Bullseye()),
        *(page_data.PageImages(), page_data.PageContours(), images.DicomSeg(dicom_seg)),
    ]
