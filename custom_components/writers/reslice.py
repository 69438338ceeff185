"""An axial case's mask on the short-axis stack that was cut from its image."""

import numpy as np
import torch

from custom_components.geometry.volume import Grid, Volume
from custom_components.inferers.confidence import likeliest_class
from custom_components.io.formats.scan import Scan
from custom_components.measures.case import Case


def resliced(case: Case, scan: Scan) -> Case:
    """Give a case that is only to look at: the reslice ``scan``, with the mask interpolated on it."""
    heart, values = case.heart, torch.arange(1, case.labels.num_classes, dtype=torch.uint8)[:, None, None, None]
    grid = Grid(scan.voxels.shape[:3], torch.from_numpy(scan.world_from_voxel).float())
    mask = np.zeros(scan.voxels.shape, np.uint8, order="F")
    world_from_heart = torch.from_numpy(heart.world_from_voxel)
    # Only the part around the heart can hold a label.
    corners = (torch.cartesian_prod(*[torch.tensor([0, side - 1]) for side in heart.mask.shape[:3]])).float()
    start, stop = grid.span(Grid(heart.mask.shape[:3], world_from_heart.float()).to_world(corners), 0)
    box = tuple(map(slice, start.tolist(), stop.tolist(), strict=True))
    for frame in range(case.frames):
        classes = (torch.from_numpy(heart.mask[..., frame].copy()) == values).float()
        shares = Volume.of(classes, world_from_heart).on(grid.part(start, stop))
        mask[box][..., frame] = likeliest_class(shares).numpy()
    return Case(case.name, scan, mask, case.labels, chosen_phases=(case.phases.get("ED"), case.phases.get("ES")))
