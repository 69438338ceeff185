"""The training slices on the device, and cropping a whole batch of them at once."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional


@dataclass(frozen=True)
class Stack:
    """One labelled frame, on its own grid.

    Attributes:
        image, label: (Z, H, W).
        drawn: (Z, classes), true for the background and for the classes that were drawn in that slice.
        spacing_mm: along Z, H and W.
        centre: the index of the middle of the heart, along H and W.
    """

    image: Tensor
    label: Tensor
    drawn: Tensor
    spacing_mm: tuple[float, ...]
    centre: tuple[float, ...]


class SliceBank:
    """Stacks of any sizes, end to end in one tensor, so that one lookup reads a pixel from each of many.

    A pixel is its grey level and its class as two 16-bit floats. Each slice has a blank border, one pixel wide before
    it and two after, into which points outside it are clamped.
    """

    def __init__(self, stacks: Sequence[Stack], device: torch.device | str = "cpu") -> None:
        shape = torch.tensor([stack.image.shape for stack in stacks])
        sizes = shape[:, 0] * (shape[:, 1:] + 3).prod(1)
        pixels = torch.empty(int(sizes.sum()), 2, dtype=torch.half, device=device)
        for stack, own in zip(stacks, pixels.split(sizes.tolist()), strict=True):
            planes = torch.stack([stack.image.half(), stack.label.half()], dim=-1)
            own.copy_(functional.pad(planes, [0, 0, 1, 2, 1, 2]).view(-1, 2))
        self.pixels = pixels.view(torch.int32).flatten()
        self.shape, self.start = shape.to(device), (sizes.cumsum(0) - sizes).to(device)
        self.first_slice = (shape[:, 0].cumsum(0) - shape[:, 0]).to(device)
        self.drawn = torch.cat([stack.drawn for stack in stacks]).to(device)
        self.spacing_mm = torch.tensor([stack.spacing_mm for stack in stacks], device=device)
        self.centre = torch.tensor([stack.centre for stack in stacks], device=device)
        self.all_drawn = torch.tensor([bool(stack.drawn.all()) for stack in stacks])


class Slices:
    """A batch before it is cropped: slice ``z`` of each of some stacks, in runs of consecutive slices.

    Attributes:
        z, depth: (B, 1, 1), each slice's index and the number of slices in its stack.
        slice_mm: (B, 1, 1), the distance between them.
        shape, spacing_mm, centre: (B, 1, 1, 2), within the plane.
        partial: some of these stacks hold a class that was not drawn.
    """

    def __init__(self, bank: SliceBank, stacks: Tensor, z: Tensor, run_length: int = 1) -> None:
        self.bank, self.run_length, self.device = bank, run_length, bank.pixels.device
        self.partial = not bank.all_drawn[stacks].all()
        own, self.z = torch.stack([stacks, z]).to(self.device, non_blocking=True)[..., None, None]
        shape, spacing_mm = bank.shape[own], bank.spacing_mm[own]
        self.depth, self.shape = shape[..., 0], shape[..., 1:]
        self.slice_mm, self.spacing_mm = spacing_mm[..., 0], spacing_mm[..., 1:]
        self.centre, self._start, self._first_slice = bank.centre[own], bank.start[own], bank.first_slice[own]

    def __len__(self) -> int:
        return len(self.z)

    def drawn(self, z: Tensor) -> Tensor:
        """Mark the classes drawn in slices ``z`` (B, H, W), or in the nearest end slice, as (B, classes, H, W)."""
        return self.bank.drawn[self._first_slice + self._within(z)].movedim(-1, 1)

    def sample(self, points: Tensor, z: Tensor, num_classes: int) -> tuple[Tensor, Tensor]:
        """Interpolate bilinearly at (B, H, W, 2) indices in slices ``z``, (B, 1, 1) or (B, H, W). Outside is blank.

        Returns:
            The image (B, 1, H, W), and each class's share of a pixel (B, classes, H, W).
        """
        height, width = self.shape.unbind(-1)
        rows = torch.where(z == self._within(z), (points[..., 0] + 1).clamp_(min=0).minimum(height + 1), 0)
        columns = (points[..., 1] + 1).clamp_(min=0).minimum(width + 1)
        stride = width + 3
        corner = (rows.long() + self._within(z) * (height + 3)).mul_(stride).add_(columns.long()).add_(self._start)
        down, right = rows.frac_()[:, None], columns.frac_()[:, None]
        image, label = torch.zeros_like(down), down.new_zeros(len(self), num_classes, *down.shape[2:])
        for row, row_share in ((corner, 1 - down), (corner + stride, down)):
            for step, share in enumerate((row_share * (1 - right), row_share * right)):
                pixels = self.bank.pixels[step:].index_select(0, row.flatten())
                grey, classes = pixels.view(torch.half).float().view(*share.shape, 2).unbind(-1)
                image.addcmul_(share, grey)
                label.scatter_add_(1, classes.long(), share)
        return image, label

    def _within(self, z: Tensor) -> Tensor:
        return z.clamp(min=0).minimum(self.depth - 1)
