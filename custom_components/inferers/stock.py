"""Running one of MONAI's own inferers on a stack or a cine."""

from typing import Any

import numpy as np
import torch
from monai.inferers import Inferer, SliceInferer
from nibabel.affines import voxel_sizes

from custom_components.common.errors import InputError
from custom_components.geometry.sampling import resize
from custom_components.inferers.confidence import expected_dice, overlap_of_logits
from custom_components.inferers.prediction import CaseInferer, Frames, Prediction, check_field_of_view
from custom_components.io.formats.scan import check_pixel_size
from custom_components.networks.ax2sax import Ax2Sax
from custom_components.networks.stacks import as_slices, as_stacks


class FrameByFrame(CaseInferer):
    """Give an inferer each frame as a volume (1, 1, X, Y, Z) at the network's pixel size, and take the argmax."""

    def __init__(self, inferer: Inferer, spacing_mm: float) -> None:
        if isinstance(inferer, SliceInferer) and inferer.spatial_dim != 2:
            raise InputError("SliceInferer needs spatial_dim 2, since the slices lie on the last axis.")
        self.inferer, self.spacing_mm = inferer, spacing_mm

    def prepare(self, network: Any, device: torch.device) -> Any:
        if isinstance(network, Ax2Sax):
            raise InputError(f"{type(self.inferer).__name__} cannot reslice an axial stack. Use ResliceInferer.")
        return network.eval()

    def predict(self, image: Frames, world_from_voxel: np.ndarray, network: Any) -> Prediction:
        extent_mm = voxel_sizes(world_from_voxel)[:2] * image.shape[1:3]
        check_field_of_view(extent_mm)
        check_pixel_size(voxel_sizes(world_from_voxel)[:2])
        size = tuple(np.round(extent_mm / self.spacing_mm).astype(int).tolist())
        labels, confidence = np.zeros((*image.shape[1:], len(image)), np.uint8, order="F"), []
        for frame in range(len(image)):
            stack = image[frame]
            volume = as_stacks(resize(as_slices(stack[None, None].float()), size), stack.shape[2])
            logits = as_slices(self.inferer(volume, network))
            labels[..., frame] = resize(logits, stack.shape[:2]).max(1).indices.permute(1, 2, 0).cpu().numpy()
            confidence.append(expected_dice(overlap_of_logits(logits).sum(2)))
        return Prediction(labels, world_from_voxel, confidence)
