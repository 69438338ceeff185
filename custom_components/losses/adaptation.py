"""The losses that teach a localiser from pairs of axial and short-axis stacks, with no labels."""

from dataclasses import dataclass, replace
from typing import Any, Self

import torch
from torch import Tensor, nn

from custom_components.common.settings import as_bool
from custom_components.geometry.rigid import Euler2Affine, plane_angle_deg, rotation_from_euler
from custom_components.geometry.sampling import warp
from custom_components.geometry.volume import Grid, Volume
from custom_components.networks.ax2sax import FrozenTask

_EMPTY = 0.001
_SURE = 0.9
_MM_PER_RADIAN = 100.0


@dataclass(frozen=True)
class PairTarget:
    """A batch of pairs on the localiser's grid. Volumes are (B, 1, X, Y, Z).

    Attributes:
        axial, sax: the paper's I and J.
        axial_in_sax, sax_in_axial: I* and J*, each stack as it should look on the other's grid.
        motion: M*, from the headers, in voxels.
        grid_mm: the size of those voxels.
        fine: each axial stack at its own resolution, placed in millimetres from the grid's centre.
    """

    axial: Tensor
    sax: Tensor
    axial_in_sax: Tensor
    sax_in_axial: Tensor
    motion: Tensor
    grid_mm: float
    fine: list[Volume]

    def __len__(self) -> int:
        return len(self.axial)

    def to(self, *args: Any, **kwargs: Any) -> Self:
        """Move the tensors, as MONAI's engines do with a label."""
        moved: Any = {name: part.to(*args, **kwargs) for name, part in vars(self).items() if isinstance(part, Tensor)}
        return replace(self, **moved)


def in_plane_weight(width: int, height: int) -> Tensor:
    """Give a pyramid that is 0 on the rim and 1 in the middle.

    >>> in_plane_weight(6, 6)[2]
    tensor([0.0000, 0.5000, 1.0000, 1.0000, 0.5000, 0.0000])
    """
    x, y = (torch.arange(n).minimum(torch.arange(n).flip(0)) / ((n - 1) // 2) for n in (width, height))
    return x[:, None].minimum(y)


def masked_error(warped: Tensor, target: Tensor, weight: Tensor | float = 1.0) -> Tensor:
    """Give the weighted squared error where the target is not empty, averaged over all voxels."""
    return ((target > _EMPTY) * weight * (warped - target).square()).mean()


def focus_loss(probabilities: Tensor) -> Tensor:
    """Give 1 - the mean of each voxel's largest foreground probability, counted only where it is above 0.9."""
    foreground = probabilities[:, 1:].amax(1)
    return 1 - (foreground * (foreground > _SURE)).mean()


def plane_error_deg(prediction: Tensor, target: PairTarget) -> Tensor:
    """Give the mean angle between the predicted and the true short-axis planes."""
    return plane_angle_deg(rotation_from_euler(prediction[:, :3])[:, :, 2], target.motion[:, :3, 2]).mean()


class AdaptationLoss(nn.Module):
    """Forward + backward image error, focus loss and pose error, for a localiser's (B, 9) outputs.

    The last call's terms are in ``terms``, for logging.

    Args:
        task: the frozen network of the focus loss.
        cycle: False leaves out the backward image error.
        in_plane: weigh the image errors by ``in_plane_factor`` x :func:`in_plane_weight`. False weighs every
            voxel by the mean of that, so that the errors keep their scale beside the focus loss.
        pose_weight: weight of the distance to the headers' motion, in radians and decimetres. The paper has none.
        focus_shape: how many pixels and slices the task network sees. The slices span the localiser's grid.
        focus_pairs: how many pairs of a batch it sees; None is all.
        spacing_mm: its pixel size.
        euler2affine: turns a pose into a motion and its inverse.
    """

    def __init__(
        self,
        task: FrozenTask,
        cycle: object = True,
        in_plane: object = True,
        in_plane_factor: float = 100.0,
        focus_weight: float = 0.1,
        pose_weight: float = 0.0,
        focus_shape: tuple[int, int, int] = (224, 224, 96),
        focus_pairs: int | None = None,
        spacing_mm: float = 1.5,
        euler2affine: nn.Module | None = None,
    ) -> None:
        super().__init__()
        self.task = task
        self.cycle, self.in_plane = as_bool(cycle, "cycle"), as_bool(in_plane, "in_plane")
        self.in_plane_factor, self.focus_weight, self.pose_weight = in_plane_factor, focus_weight, pose_weight
        self.focus_shape, self.focus_pairs, self.spacing_mm = focus_shape, focus_pairs, spacing_mm
        self.euler2affine = euler2affine or Euler2Affine()
        self.terms: dict[str, Tensor] = {}

    def forward(self, prediction: Tensor, target: PairTarget) -> Tensor:
        with torch.autocast(prediction.device.type, enabled=False):
            motion, inverse = self.euler2affine(prediction[:, :6].float())
            pyramid = self.in_plane_factor * in_plane_weight(*target.axial.shape[2:4])[..., None].to(motion)
            weight = pyramid if self.in_plane else pyramid.mean()
            terms = {"forward": masked_error(warp(target.axial, motion), target.axial_in_sax, weight)}
            if self.cycle:
                terms["backward"] = masked_error(warp(target.sax, inverse), target.sax_in_axial, weight)
            if self.focus_weight:
                terms["focus"] = self._focus(prediction.float(), target)
            if self.pose_weight:
                error = (motion - target.motion)[:, :3]
                turn_rad, shift = error[..., :3].norm(dim=(1, 2)) / 2**0.5, error[..., 3].norm(dim=1)
                terms["pose"] = (turn_rad + shift * target.grid_mm / _MM_PER_RADIAN).mean()
        self.terms = {name: term.detach() for name, term in terms.items()}
        weights = {"focus": self.focus_weight, "pose": self.pose_weight}
        return torch.stack([weights.get(name, 1) * term for name, term in terms.items()]).sum()

    def _focus(self, prediction: Tensor, target: PairTarget) -> Tensor:
        motions_mm, _ = self.euler2affine(torch.cat([prediction[:, :3], prediction[:, 6:] * target.grid_mm], dim=1))
        slice_mm = target.axial.shape[4] * target.grid_mm / self.focus_shape[2]
        spacing_mm = (self.spacing_mm, self.spacing_mm, slice_mm)
        stacks = [
            replace(fine, voxels=fine.voxels.to(motion)).on(Grid.centred(self.focus_shape, spacing_mm, motion))
            for fine, motion in zip(target.fine[: self.focus_pairs], motions_mm, strict=False)
        ]
        return focus_loss(self.task(torch.stack(stacks)))
