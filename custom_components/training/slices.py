"""From labelled stacks to the 2D slices that training draws from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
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
from custom_components.training.slice_bank import SliceBank, Slices, Stack
from custom_components.transforms.stack import Data, to_voxels
from custom_components.transforms.stock import is_random, runnable, seeded

_FINEST_SHARE = 0.75


class SliceDataset(Dataset):
    """Every slice of every labelled frame, prepared once and held on the device.

    Slices stay on their own grid, so that augmentation interpolates them only once. An item is the number of a stack
    and of a slice in it. A data loader gets a whole batch of them as :class:`Slices`.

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
        device: where the slices are kept, cropped and augmented.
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
        device: torch.device | str = "cpu",
    ) -> None:
        self.run_length, self.spacing_mm, self.labels = run_length, spacing_mm, labels or LabelSet()
        if open_base_mm and not (isinstance(open_base_mm, Mapping) and open_base_mm.keys() <= set(self.labels.names)):
            raise InputError(f"The setting open_base_mm must give depths by class: {', '.join(self.labels.names)}.")
        steps = runnable(transform)
        cached = next((place for place, step in enumerate(steps) if is_random(step)), len(steps))
        prepare, self.random_steps = Compose(steps[:cached]), steps[cached:]
        lightest = min(case.get("weight", 1) for case in data)
        items: list[tuple[int, int]] = []
        stacks: list[Stack] = []
        cut: list[bool] = []
        self._frames: list[Data] = []
        with tqdm(total=len(data), desc="Caching slices", unit="case", disable=None) as progress:
            for cohort in group_by(data, lambda case: case.get("cohort")):
                is_cut, own = cohort[0].get("cut_stacks", False), []
                for case in cohort:
                    with on_free_cores():
                        found = self._stacks(prepared := prepare(case))
                    for frame, whole in found.items():
                        stack = self._without_ends(whole, cut_end_mm) if is_cut else self._opened(whole, open_base_mm)
                        again = self._ends(stack) * (0 if is_cut else end_repeats)
                        own += [(len(stacks), z) for z in (*range(len(stack.image)), *again)]
                        stacks.append(stack)
                        cut.append(is_cut)
                        self._frames += [_one_frame(prepared, frame)] if self.random_steps else []
                    progress.update()
                repeats = cohort[0].get("weight", 1) / lightest
                items += [own[int(step / repeats)] for step in range(int(len(own) * repeats))]
        if not items:
            raise InputError("The training labels are all empty.")
        super().__init__(items)
        self._cut, self._depths = torch.tensor(cut), torch.tensor([len(stack.image) for stack in stacks])
        self._device = device
        self._source = stacks if self.random_steps else SliceBank(stacks, device)

    def __getitems__(self, indices: Sequence[int]) -> Slices:
        """Give a run through every ``run_length``-th index.

        Past the end of a whole stack a run repeats the end slice, which favours the place where most volume error
        arises. It stays inside a stack that was cut to its labels, whose ends say nothing of where a ventricle ends.
        """
        length, bank = self.run_length, self._source
        stacks, z = torch.tensor([self.data[index] for index in indices[::length]]).T
        cut, depths = self._cut[stacks], self._depths[stacks]
        if not isinstance(bank, SliceBank):
            anew = [self._drawn_anew(self._frames[number], bank[number]) for number in stacks.tolist()]
            new_depths = torch.tensor([len(stack.image) for stack in anew])
            z, depths = z * new_depths // depths, new_depths
            bank, stacks = SliceBank(anew, self._device), torch.arange(len(anew))
        start = z - torch.randint(length, z.shape)
        start = torch.where(cut, start.minimum(depths - length).clamp(min=0), start)
        runs = (start[:, None] + torch.arange(length)).clamp(min=0).minimum(depths[:, None] - 1)
        return Slices(bank, stacks.repeat_interleave(length), runs.flatten(), length)

    def _from_base(self, stack: Stack) -> tuple[np.ndarray, np.ndarray]:
        """Give the slices' indices from base to apex, and their labels."""
        labels = stack.label.numpy()
        order = np.arange(len(labels))[:: -1 if apex_first(labels.T[..., None], self.labels) else 1]
        return order, labels[order]

    def _ends(self, stack: Stack) -> list[int]:
        order, labels = self._from_base(stack)
        cavity, wall = ((labels == value).any(axis=(1, 2)) for value in (self.labels.lv, self.labels.myo))
        return order[(np.arange(len(order)) <= cavity.argmax()) | (wall & ~cavity)].tolist()

    def _opened(self, stack: Stack, depths_mm: Mapping[str, float] | None) -> Stack:
        drawn = stack.drawn.clone()
        for name, depth_mm in (depths_mm or {}).items():
            (order, labels), value = self._from_base(stack), self.labels.value(name)
            top = (labels == value).any(axis=(1, 2)).argmax()
            drawn[order[max(top - round(depth_mm / stack.spacing_mm[0]), 0) : top].tolist(), value] = False
        return replace(stack, drawn=drawn)

    def _without_ends(self, stack: Stack, depth_mm: float) -> Stack:
        labels, drawn = stack.label.clone(), stack.drawn.clone()
        slices, count = list(range(len(labels))), round(depth_mm / stack.spacing_mm[0])
        ends = [z for run in (slices, slices[::-1]) if (labels[run[0]] == self.labels.lv).any() for z in run[:count]]
        for value in {self.labels.lv, self.labels.myo} & set(range(drawn.shape[1])):
            labels[ends] *= labels[ends] != value
            drawn[ends, value] = False
        return replace(stack, label=labels, drawn=drawn)

    def _drawn_anew(self, frame: Data, stack: Stack) -> Stack:
        """A draw that leaves nothing of the heart gives the stack as it was."""
        drawn = seeded(self.random_steps)({key: _copied(value) for key, value in frame.items()})
        if not isinstance(drawn, dict) or not torch.allclose(drawn["image"].affine, drawn["label"].affine, atol=0.01):
            names = ", ".join(type(step).__name__ for step in self.random_steps)
            raise InputError(f"One of {names} does not give one image and label on one grid. Give it both keys.")
        return self._stacks(drawn).get(0, stack)

    def _stacks(self, case: Data) -> dict[int, Stack]:
        """Give each frame that has a label, by its number."""
        spacing_mm, (slice_mm,) = np.split(voxel_sizes(case["image"].affine.numpy()), [2])
        images, labels = to_voxels(case["image"]), to_voxels(case["label"])
        if images.shape != labels.shape or (labels.dtype.kind == "f" and (labels % 1).any()):
            raise InputError("preprocessing must move image and label together, the label with the mode nearest.")
        known = torch.isin(
            torch.arange(self.labels.num_classes), torch.tensor([0, *self.labels.drawn(case.get("labelled"))])
        )
        stacks = {}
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
            stacks[frame] = Stack(
                image.half(),
                label.byte() * torch.isin(label.long(), known.nonzero()),
                known.expand(len(image), -1),
                (float(slice_mm), *(spacing_mm / scale).tolist()[::-1]),
                tuple(centre.tolist()[::-1]),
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
