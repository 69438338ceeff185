"""Loading a case into MONAI's tensors."""

from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from monai.data import MetaTensor
from monai.transforms import Transform

from custom_components.anatomy.labels import MAX_CLASSES, LabelSet
from custom_components.anatomy.scar import SCAR_LABELS
from custom_components.common.errors import InputError
from custom_components.io.formats.masks import Coding, read_mask, read_reference
from custom_components.io.formats.reading import read_scan
from custom_components.io.formats.scan import Scan
from custom_components.transforms.stack import Data


class LoadImageStackd(Transform):
    """Load ``image``, and ``label`` if the case has one, as ``LoadImaged`` would: (X, Y, Z, frames).

    Unlike it, this assembles DICOM cines, recovers the true voxel size and recodes labels. The :class:`Scan` stays
    under ``scan``; if one is there already, the file is not read again.

    Args:
        label_coding: how label files code the classes, unless the case says; see :func:`read_reference`.
    """

    def __init__(self, label_coding: Coding = "acdc", labels: LabelSet | None = None) -> None:
        self.label_coding, self.labels = label_coding, labels or LabelSet(num_classes=MAX_CLASSES)

    def __call__(self, data: Mapping[Hashable, Any]) -> Data:
        scan = data.get("scan") or read_scan(data["image"])
        result = {**data, "scan": scan, "image": as_tensor(scan.voxels, scan)}
        if data.get("label"):
            try:
                label = read_label({"label_coding": self.label_coding, **data}, scan, self.labels)
            except InputError as error:  # this ends a training, so it is read in the terminal and in no table
                raise InputError(f"{data['label']}: {error}") from None
            result["label"] = as_tensor(label, scan)
        return result


def read_label(item: Mapping[Any, Any], scan: Scan, labels: LabelSet) -> np.ndarray:
    """Read a labelled case's reference. Whatever its ``labelled`` and its ``frames`` do not name is left out.

    A mask from an output folder brings its ``mask_coding``, which no setting overrides. Unless another
    coding is set, the names of 3D Slicer's segments give their classes.
    """
    coding = item.get("mask_coding") or item.get("label_coding") or "acdc"
    if str(item["label"]).lower().endswith(".seg.nrrd") and (coding == "acdc" or "mask_coding" in item):
        reference = read_mask(Path(item["label"]), scan, labels)
    else:
        reference = read_reference(item["label"], scan, coding, labels)
    if "scar" in item and "mask_coding" in item:
        classes = np.array([labels.myo, *map(labels.nearest, SCAR_LABELS.names)], np.uint8)
        reference = np.where(reference == labels.myo, classes[read_mask(item["scar"], scan, SCAR_LABELS)], reference)
    if "frames" in item:
        reference = reference * np.isin(range(reference.shape[3]), item["frames"])
    return reference * np.isin(reference, labels.drawn(item["labelled"])) if item.get("labelled") else reference


def as_tensor(voxels: np.ndarray, scan: Scan) -> MetaTensor:
    """Give (X, Y, Z, frames) voxels on a scan's grid the metadata that MONAI's loader would."""
    meta = {
        "affine": torch.from_numpy(scan.world_from_voxel),
        "original_affine": scan.world_from_voxel,
        "spatial_shape": np.array(voxels.shape[:3]),
        "original_channel_dim": -1,
    }
    native = np.require(voxels, voxels.dtype.newbyteorder("="), "W")
    return MetaTensor(torch.from_numpy(native), meta=meta)
