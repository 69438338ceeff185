"""Making MONAI's own transforms do what a user means by them, wherever a config puts them."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from monai import transforms as stock
from monai.data import MetaTensor
from monai.transforms import Compose, RandomizableTrait

from custom_components.errors import InputError
from custom_components.io.formats.reading import read_scan
from custom_components.transforms.postprocess import OneBeatd
from custom_components.transforms.random_crops import with_background
from custom_components.transforms.stack import Data, RestoreGridd, VoxelTransform

Step = Callable[[Any], Any]
# They move voxels and leave the affine as it was, so nothing can tell where the mask belongs.
_UNTRACEABLE = (stock.Transposed, stock.GridDistortiond, stock.GridPatchd, stock.GridSplitd, stock.SqueezeDimd)


def steps_of(transform: Any) -> list[Step]:
    """List the steps of a transform, a list or nested ``Compose`` objects. ``OneOf`` and its kin stay whole."""
    if type(transform) is Compose:
        transform = transform.transforms
    return (
        [step for part in transform for step in steps_of(part)] if isinstance(transform, list | tuple) else [transform]
    )


def runnable(transform: Any) -> list[Step]:
    """List the steps of ``preprocessing``, with the true voxel size restored after MONAI's loader."""
    return [_TrueGeometry(step) if isinstance(step, stock.LoadImaged) else step for step in steps_of(transform)]


def is_random(step: Step) -> bool:
    """Tell whether a step draws anything."""
    return isinstance(step, RandomizableTrait)


def without_random(transform: Any) -> Compose:
    """Give the steps that draw nothing, which are the ones that validation and inference run."""
    steps = [step for step in runnable(transform) if not is_random(step)]
    if refused := [step for step in steps if isinstance(step, _UNTRACEABLE)]:
        raise InputError(f"{type(refused[0]).__name__} cannot be undone, so the mask would not lie on the image.")
    return Compose(steps)


def seeded(steps: Sequence[Step], seed: int | None = None) -> Compose:
    """Compose steps that draw from a seed, by default one from torch's generator, which checkpoints save."""
    return Compose(steps).set_random_state(int(torch.randint(2**31, ())) if seed is None else seed)


def on_labels(postprocessing: Any) -> Compose:
    """Adapt post-processing to a ``pred`` that holds labels, with a cine's frames as its channels.

    Steps that turn logits into labels have nothing left to do. MONAI's others would take the frames for classes, and
    so get one frame at a time.
    """
    steps: list[Step] = []
    for step in steps_of(postprocessing):
        if isinstance(step, stock.AsDiscreted) and any(step.to_onehot + step.threshold):
            raise InputError("AsDiscreted cannot threshold or expand pred, which holds labels. Remove it.")
        if isinstance(step, stock.Invertd) and not all(step.nearest_interp):
            raise InputError("Invertd would blend the labels in pred into other classes. Set nearest_interp to true.")
        if isinstance(step, stock.SaveImaged | stock.Invertd | VoxelTransform | RestoreGridd | OneBeatd):
            steps.append(step)
        elif not isinstance(step, stock.Activationsd | stock.AsDiscreted):
            steps.append(_EachFrame(step) if is_stock(step) else step)
    return Compose(steps)


def is_stock(part: object) -> bool:
    """Tell whether a transform is MONAI's, or is written to its interface."""
    return isinstance(part, stock.Transform)


class _TrueGeometry:
    """``LoadImaged`` trusts a cine's false sform, and takes metres for millimetres."""

    def __init__(self, loader: stock.LoadImaged) -> None:
        self.loader = loader

    def __call__(self, data: Data) -> Data:
        if not isinstance(data["image"], Path | str):
            raise InputError("LoadImaged cannot assemble this input. Use custom_components.LoadImageStackd.")
        if "label" in self.loader.keys and data.get("label") and data.get("label_coding", "acdc") != "acdc":
            raise InputError("LoadImaged cannot apply label_coding. Use custom_components.LoadImageStackd.")
        if "label" in self.loader.keys and "frames" in data:
            raise InputError("LoadImaged cannot pick the reviewed frames. Use custom_components.LoadImageStackd.")
        scan = data.get("scan") or read_scan(data["image"])
        loaded = self.loader({key: value for key, value in data.items() if value is not None})
        for key in self.loader.key_iterator(loaded):
            if tuple(loaded[key].meta["spatial_shape"]) != scan.voxels.shape[:3]:
                raise InputError(f"LoadImaged gives {key} another shape than the image has.")
            loaded[key].affine = torch.from_numpy(scan.world_from_voxel)
            loaded[key].meta["original_affine"] = scan.world_from_voxel
        return loaded


class _EachFrame:
    def __init__(self, step: Step) -> None:
        self.step = step

    def __call__(self, data: Data) -> Data:
        pred = data["pred"]
        frames = [self.step({**data, "pred": pred[frame : frame + 1].clone()})["pred"] for frame in range(len(pred))]
        return {**data, "pred": torch.cat(frames)}


class Augment:
    """Collate slices into a batch and augment it.

    Args:
        steps: the first crops and collates. The project's own steps then change the whole batch at once. MONAI's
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
        for step in self.steps:
            batch = _each_slice(step, batch) if is_stock(step) else step(batch)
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
    known = batch.get("known")
    return (image, label) if known is None or known.all() else (image, label, (known,), {})


def prepare_slices_and_labels(batch: Data, device: torch.device, non_blocking: bool = False) -> tuple[Any, ...]:
    """The same for a network that sees the labels while it trains, as further channels."""
    image, label, *rest = prepare_slices(batch, device, non_blocking)
    return torch.cat([image, label], dim=1), label, *rest
