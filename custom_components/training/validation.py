"""Scoring whole stacks during training."""

from typing import Any

from ignite.metrics import Metric
from ignite.metrics.metric import reinit__is_reduced, sync_all_reduce

from custom_components.geometry.grids import dice
from custom_components.transforms.stack import to_voxels


class StackDice(Metric):
    """Mean 3D Dice over foreground classes and labelled frames, on the native grid.

    MONAI's ``MeanDice`` would take a cine's frames for classes.
    """

    required_output_keys = None

    def __init__(self, num_classes: int = 4) -> None:
        self.num_classes = num_classes
        super().__init__(output_transform=lambda output: [output])

    @reinit__is_reduced
    def reset(self) -> None:
        self.total, self.count = 0.0, 0

    @reinit__is_reduced
    def update(self, output: Any) -> None:
        for case in output[0]:
            for predicted, reference in zip(to_voxels(case["pred"]).T, to_voxels(case["label"]).T, strict=True):
                for value in range(1, self.num_classes):
                    if (reference == value).any():
                        self.total += dice(predicted == value, reference == value) or 0
                        self.count += 1

    @sync_all_reduce("total", "count")
    def compute(self) -> float:
        return self.total / max(self.count, 1)
