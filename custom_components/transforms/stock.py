"""Making MONAI's own transforms do what a user means by them, wherever a config puts them."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from monai import transforms as stock
from monai.transforms import Compose, RandomizableTrait

from custom_components.common.errors import InputError
from custom_components.io.formats.reading import read_scan
from custom_components.transforms.postprocess import OneBeatd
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
        recoded = data.get("label_coding", "acdc") != "acdc" or data.get("mask_coding") == "emidec"
        if "label" in self.loader.keys and data.get("label") and recoded:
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
