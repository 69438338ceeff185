"""From labelled stacks to the 2D slices that training draws from."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from monai.data import Dataset
from monai.transforms import Compose
from nibabel.affines import voxel_sizes
from tqdm import tqdm

from custom_components.anatomy.heart import apex_first
from custom_components.anatomy.labels import LabelSet
from custom_components.common.cores import on_free_cores
from custom_components.common.errors import InputError
from custom_components.common.grouping import group_by
from custom_components.geometry.grids import bounding_box
from custom_components.geometry.sampling import class_shares, resize
from custom_components.transforms.stack import Data, to_voxels
from custom_components.transforms.stock import is_random, runnable, seeded

_FINEST_SHARE = 0.75


class SliceDataset(Dataset):
    """Every slice of every labelled frame, prepared once and held in memory.

    Slices stay on their own grid, so that augmentation interpolates them only once. An item holds ``image`` and
    ``label`` (H, W), ``spacing_mm``, ``centre``, the index of the middle of that frame's heart, and ``known``, which
    marks the classes that were drawn. It is slice ``z`` of ``stack``, that frame's (images, labels), which lie
    ``slice_mm`` apart.

    Args:
        data: the labelled cases. An epoch shows their slices in proportion to their ``weight``. ``cut_stacks``
            says that a cohort's stacks hold only the slices that were drawn.
        transform: loads and prepares one case. From its first random step on, it runs anew for each run of slices.
        spacing_mm: the network's pixel size. Much finer slices are shrunk, to save memory and avoid aliasing.
        run_length: a data loader's batch is made of runs of this many consecutive slices, rounded up to whole runs.
        end_repeats: how many more times an epoch shows the slices of a whole stack at which the LV ends: its top one,
            those above it, and those that hold wall but no cavity.
        cut_end_mm: in a stack that was cut to its LV, the LV and its wall count as not drawn this far from either end.
            With nothing beyond to set against them, such slices teach that any round pool at the base is ventricle,
            and that an apex never closes.
        open_base_mm: by class name, how far above its top a structure of a whole stack counts as not drawn. Experts
            take or leave a thick slice whole, so their ventricles end short of the valves.
    """

    def __init__(
        self,
        data: Sequence[dict[str, Any]],
        transform: Callable[[Any], Data],
        spacing_mm: float,
        run_length: int = 1,
        labels: LabelSet | None = None,
        end_repeats: int = 0,
        cut_end_mm: float = 0.0,
        open_base_mm: Mapping[str, float] | None = None,
    ) -> None:
        self.run_length, self.spacing_mm, self.labels = run_length, spacing_mm, labels or LabelSet()
        if open_base_mm and not (isinstance(open_base_mm, Mapping) and open_base_mm.keys() <= set(self.labels.names)):
            raise InputError(f"The setting open_base_mm must give depths by class: {', '.join(self.labels.names)}.")
        steps = runnable(transform)
        cached = next((place for place, step in enumerate(steps) if is_random(step)), len(steps))
        prepare, self.random_steps = Compose(steps[:cached]), steps[cached:]
        lightest, items = min(case.get("weight", 1) for case in data), []
        with tqdm(total=len(data), desc="Caching slices", unit="case", disable=None) as progress:
            for cohort in group_by(data, lambda case: case.get("cohort")):
                stacks = []
                for case in cohort:
                    with on_free_cores():
                        stacks += self._stacks(prepare(case))
                    progress.update()
                cut = cohort[0].get("cut_stacks", False)
                stacks = [
                    self._without_ends(stack, cut_end_mm) if cut else self._with_open_base(stack, open_base_mm or {})
                    for stack in stacks
                ]
                own = [
                    {**stack, "z": z, "cut": cut}
                    for stack in stacks
                    for z in (*range(len(stack["stack"][0])), *self._ends(stack) * (0 if cut else end_repeats))
                ]
                repeats = cohort[0].get("weight", 1) / lightest
                items += [_at(own[int(step / repeats)]) for step in range(int(len(own) * repeats))]
        if not items:
            raise InputError("The training labels are all empty.")
        super().__init__(items)

    def __getitems__(self, indices: Sequence[int]) -> list[Data]:
        """Give a run through every ``run_length``-th index.

        Past the end of a whole stack a run repeats the end slice, which favours the place where most volume error
        arises. It stays inside a stack that was cut to its labels, whose ends say nothing of where a ventricle ends.
        """
        items = []
        for index in indices[:: self.run_length]:
            item = self._drawn_anew(self.data[index]) if self.random_steps else self.data[index]
            depth, start = len(item["stack"][0]), item["z"] - int(torch.randint(self.run_length, ()))
            if item["cut"]:
                start = max(min(start, depth - self.run_length), 0)
            run = np.clip(range(start, start + self.run_length), 0, depth - 1).tolist()
            items += [_at({**item, "z": z, "run_length": self.run_length}) for z in run]
        return items

    def _from_base(self, stack: Data) -> tuple[np.ndarray, np.ndarray]:
        """Give the slices' indices from base to apex, and their labels."""
        labels = stack["stack"][1].numpy()
        order = np.arange(len(labels))[:: -1 if apex_first(labels.T[..., None], self.labels) else 1]
        return order, labels[order]

    def _ends(self, stack: Data) -> list[int]:
        order, labels = self._from_base(stack)
        cavity, wall = ((labels == value).any(axis=(1, 2)) for value in (self.labels.lv, self.labels.myo))
        return order[(np.arange(len(order)) <= cavity.argmax()) | (wall & ~cavity)].tolist()

    def _with_open_base(self, stack: Data, depths_mm: Mapping[str, float]) -> Data:
        (order, labels), drawn = self._from_base(stack), stack["drawn"].clone()
        for name, depth_mm in depths_mm.items():
            value = self.labels.value(name)
            top = (labels == value).any(axis=(1, 2)).argmax()
            drawn[order[max(top - round(depth_mm / stack["slice_mm"]), 0) : top].tolist(), value] = False
        return {**stack, "drawn": drawn}

    def _without_ends(self, stack: Data, depth_mm: float) -> Data:
        images, labels, drawn = stack["stack"][0], stack["stack"][1].clone(), stack["drawn"].clone()
        slices, count = list(range(len(labels))), round(depth_mm / stack["slice_mm"])
        ends = [z for run in (slices, slices[::-1]) if (labels[run[0]] == self.labels.lv).any() for z in run[:count]]
        for value in {self.labels.lv, self.labels.myo} & set(range(drawn.shape[1])):
            labels[ends] *= labels[ends] != value
            drawn[ends, value] = False
        return {**stack, "stack": (images, labels), "drawn": drawn}

    def _drawn_anew(self, item: Data) -> Data:
        """A draw that leaves nothing of the heart gives the stack as it was."""
        drawn = seeded(self.random_steps)({key: _copied(value) for key, value in item["case"].items()})
        if not isinstance(drawn, dict) or not torch.allclose(drawn["image"].affine, drawn["label"].affine, atol=0.01):
            names = ", ".join(type(step).__name__ for step in self.random_steps)
            raise InputError(f"One of {names} does not give one image and label on one grid. Give it both keys.")
        (stack,) = self._stacks(drawn) or [item]
        return {**item, **stack, "z": item["z"] * len(stack["stack"][0]) // len(item["stack"][0])}

    def _stacks(self, case: Data) -> list[Data]:
        spacing_mm, (slice_mm,) = np.split(voxel_sizes(case["image"].affine.numpy()), [2])
        images, labels = to_voxels(case["image"]), to_voxels(case["label"])
        if images.shape != labels.shape or (labels.dtype.kind == "f" and (labels % 1).any()):
            raise InputError("preprocessing must move image and label together, the label with the mode nearest.")
        known = torch.isin(
            torch.arange(self.labels.num_classes), torch.tensor([0, *self.labels.drawn(case.get("labelled"))])
        )
        stacks: list[Data] = []
        for frame in range(labels.shape[3]):
            box = bounding_box(labels[..., frame])
            if box is None:
                continue
            image, label = (torch.from_numpy(part[..., frame].T.copy()) for part in (images, labels))
            scale = np.ones(2)
            if spacing_mm.min() < _FINEST_SHARE * self.spacing_mm:
                size = np.round(labels.shape[:2] * np.minimum(spacing_mm / self.spacing_mm, 1)).astype(int)
                scale = size / labels.shape[:2]
                image = resize(image[:, None], tuple(size[::-1].tolist()))[:, 0]
                label = resize(class_shares(label, range(int(label.max()) + 1)), image.shape[1:]).max(dim=0).indices
            centre = [(side.start + side.stop) / 2 for side in box] * scale - 0.5
            stacks.append(
                {
                    "stack": (image.half(), label.byte() * torch.isin(label.long(), known.nonzero())),
                    "drawn": known.expand(len(image), -1),
                    "case": _one_frame(case, frame) if self.random_steps else None,
                    "slice_mm": float(slice_mm),
                    "spacing_mm": torch.tensor((spacing_mm / scale).tolist()[::-1]),
                    "centre": torch.tensor(centre.tolist()[::-1]),
                }
            )
        return stacks


def _one_frame(case: Data, frame: int) -> Data:
    image = case["image"][frame : frame + 1].clone()
    label = case["label"][frame : frame + 1].clone()
    label.affine = image.affine
    return {"image": image, "label": label, "labelled": case.get("labelled")}


def _copied(value: Any) -> Any:
    """MONAI's transforms may change a tensor, or its metadata, in place."""
    return value.clone() if isinstance(value, torch.Tensor) else value


def _at(item: Data) -> Data:
    images, labels = item["stack"]
    return {**item, "image": images[item["z"]], "label": labels[item["z"]], "known": item["drawn"][item["z"]]}
