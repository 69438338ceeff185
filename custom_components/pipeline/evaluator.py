"""An evaluator that takes a cohort case by case, in which one bad case does not stop the rest."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from ignite.engine import EventEnum
from ignite.metrics import Metric
from monai.data import Dataset, MetaTensor
from monai.engines import Evaluator, IterationEvents

from custom_components.common.cores import side_by_side
from custom_components.geometry.grids import as_stack
from custom_components.io.store.matching import Input
from custom_components.io.studies.cases import Survey
from custom_components.io.studies.layouts import stem
from custom_components.measures.case import Case
from custom_components.pipeline.runner import CasePipeline
from custom_components.transforms.stock import without_random


class CaseEvents(EventEnum):
    """``CASE_DONE`` follows every case, also one that failed or was finished before."""

    CASE_DONE = "case_done"


class CaseEvaluator(Evaluator):
    """Run a :class:`CasePipeline` on each case. An iteration is a case that came through it.

    Its output is, as after MONAI's decollation, a list of dictionaries: one for each frame, or in an evaluation for
    each labelled frame. Each has the ``case``, ``image`` (1, X, Y, Z), and one-hot ``pred`` and ``label``, with the
    slices last. ``state.failures`` maps the cases that failed to their causes.

    Args:
        dataset: its ``data`` are this process's cases, and its transform loads and prepares one.
        survey: the whole cohort, of which other processes may take the rest.
        workers: cases that run side by side, which bounds the memory.
    """

    progress_event = CaseEvents.CASE_DONE

    def __init__(
        self,
        dataset: Dataset,
        pipeline: CasePipeline,
        survey: Survey | None = None,
        val_handlers: Sequence[Any] = (),
        key_val_metric: dict[str, Metric] | None = None,
        additional_metrics: dict[str, Metric] | None = None,
        workers: int = 2,
    ) -> None:
        super().__init__(
            pipeline.segmenter.device,
            iter(()),
            key_val_metric=key_val_metric,
            additional_metrics=additional_metrics,
            val_handlers=val_handlers,
            event_names=[CaseEvents],
            decollate=False,
        )
        self.dataset, self.pipeline, self.survey, self.workers = dataset, pipeline, survey, workers
        self.network = pipeline.segmenter.network
        # Only other people's handlers and metrics look at the tensors, so only they make a finished case run again.
        ours = all(type(handler).__module__.startswith("custom_components.") for handler in val_handlers)
        self._shows_tensors = bool(key_val_metric) or not ours

    def run(self, global_epoch: int = 1) -> None:  # type: ignore[override]
        """Process every case."""
        inputs = self._admit()
        self.state.cases, self.state.failures, self.state.epoch_length = len(inputs), {}, None
        with side_by_side(min(self.workers, len(inputs))) as mapper:
            self.data_loader = self._cases(inputs, mapper)
            super().run(global_epoch)

    def _admit(self) -> list[Input]:
        own, survey = list(self.dataset.data), self.survey or Survey([], [])
        mine = {id(item) for item in own}
        if not mine <= {id(item) for item in survey.cases}:
            return self.pipeline.admit([{"case": stem(Path(str(item["image"]))), **item} for item in own])
        inputs = self.pipeline.admit(survey.cases, survey.excluded)
        return [one for one, item in zip(inputs, survey.cases, strict=True) if id(item) in mine]

    def _cases(self, inputs: Sequence[Input], mapper: Callable[..., Iterator[Any]]) -> Iterator[Case]:
        preprocessing = without_random(self.dataset.transform)

        def run(one: Input) -> Case | str | None:
            if self._shows_tensors:
                return self.pipeline(one, preprocessing)
            outcome = None if self.pipeline.is_finished(one) else self.pipeline(one, preprocessing)
            return _without_voxels(outcome) if isinstance(outcome, Case) else outcome

        for one, outcome in zip(inputs, mapper(run, inputs), strict=True):
            self.fire_event(CaseEvents.CASE_DONE)
            if isinstance(outcome, str):
                self.state.failures[one.name] = outcome
            elif outcome is not None:
                yield outcome

    def _iteration(self, engine: Any, batchdata: Case) -> list[dict[str, Any]]:  # type: ignore[override]
        engine.state.batch = engine.state.output = _frames(batchdata) if self._shows_tensors else [{"case": batchdata}]
        engine.fire_event(IterationEvents.FORWARD_COMPLETED)
        engine.fire_event(IterationEvents.MODEL_COMPLETED)
        return engine.state.output


def _without_voxels(case: Case) -> Case:
    """A result may wait for its turn behind a slow case, and must not hold a cine meanwhile."""
    nothing = np.broadcast_to(np.uint8(0), case.mask.shape)
    return Case(case.name, replace(case.scan, voxels=nothing), nothing, values=case.values, flags=case.flags)


def _frames(case: Case) -> list[dict[str, Any]]:
    labels = {"pred": case.mask} | ({} if case.reference is None else {"label": case.reference})
    frames = [one for one in range(case.frames) if case.reference is None or case.reference[..., one].any()]
    values = np.arange(case.labels.num_classes)

    def tensor(voxels: np.ndarray, frame: int) -> MetaTensor:
        stack, world_from_stack = as_stack(voxels, case.scan.world_from_voxel)
        name = case.name if case.frames == 1 else f"{case.name}_frame{frame:02}"
        planes = torch.from_numpy(np.ascontiguousarray(np.moveaxis(stack, -1, 0)))
        return MetaTensor(planes, affine=torch.from_numpy(world_from_stack), meta={"filename_or_obj": name})

    return [
        {
            "case": case,
            "image": tensor(case.scan.voxels[..., [frame]].astype(np.float32), frame),
            **{key: tensor((part[..., [frame]] == values).view(np.uint8), frame) for key, part in labels.items()},
        }
        for frame in frames or [0]
    ]
