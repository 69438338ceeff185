"""From slices to an augmented batch, and from that to the network."""

from collections.abc import Sequence
from typing import Any

import torch
from monai import transforms as stock
from monai.data import MetaTensor
from monai.transforms import Compose

from custom_components.common.errors import InputError
from custom_components.training.random_crops import with_background
from custom_components.training.slice_bank import Slices
from custom_components.transforms.stack import Data
from custom_components.transforms.stock import Step, is_stock, seeded, steps_of


class Augment:
    """Collate slices into a batch and augment it.

    Args:
        steps: the first crops and collates. The project's own steps then change the whole batch at once, and
            the tensors that they make are on its device. MONAI's
            dictionary transforms get one slice at a time, as ``image`` (1, H, W) and ``label`` (classes, H, W), and
            draw alike for the slices of a run.
    """

    def __init__(self, steps: Sequence[Step]) -> None:
        self.steps = steps
        for step in steps_of(steps):
            if is_stock(step) and not isinstance(step, stock.MapTransform | Compose):
                raise InputError(f"{type(step).__name__} takes no keys. Use {type(step).__name__}d, and give it keys.")
            if isinstance(step, stock.LazyTrait) and tuple(getattr(step, "keys", ())) in (("image",), ("label",)):
                raise InputError(f"{type(step).__name__} moves voxels, so its keys must be image and label.")

    def __call__(self, batch: Any) -> Data:
        device = batch.device if isinstance(batch, Slices) else batch["image"].device
        for step in self.steps:
            if is_stock(step):
                batch = _each_slice(step, batch)
            else:
                with device:
                    batch = step(batch)
        return batch


def _each_slice(step: Step, batch: Data) -> Data:
    run_length = batch["run_length"]
    seeds = torch.randint(2**31, (len(batch["image"]) // run_length,)).repeat_interleave(run_length).tolist()
    slices = [
        seeded([step], seed)({"image": MetaTensor(image), "label": MetaTensor(label)})
        for image, label, seed in zip(batch["image"], batch["label"], seeds, strict=True)
    ]
    if not all(isinstance(one, dict) and one["label"].shape[1:] == slices[0]["image"].shape[1:] for one in slices):
        raise InputError(f"{type(step).__name__} must give one image and label of one size for each slice.")
    image, label = (torch.stack([one[key].as_tensor() for one in slices]) for key in ("image", "label"))
    return {**batch, "image": image, "label": with_background(label[:, 1:].clamp(0, 1))}


def prepare_slices(batch: Data, device: torch.device, non_blocking: bool = False) -> tuple[Any, ...]:
    """The trainer's ``prepare_batch``. Where a label is partial, it tells the inferer which classes are known."""
    image, label = (batch[key].to(device, non_blocking=non_blocking) for key in ("image", "label"))
    return (image, label, (batch["known"],), {}) if batch.get("partial") else (image, label)


def prepare_slices_and_labels(batch: Data, device: torch.device, non_blocking: bool = False) -> tuple[Any, ...]:
    """The same for a network that sees the labels while it trains, as further channels."""
    image, label, *rest = prepare_slices(batch, device, non_blocking)
    return torch.cat([image, label], dim=1), label, *rest
