"""An evaluator that takes a cohort case by case, in which one bad case does not stop the rest."""

from collections.abc import Generator, Sequence
from contextlib import closing
from typing import Any

import numpy as np
import torch
from ignite.engine import EventEnum
from ignite.metrics import Metric
from monai.data import Dataset, MetaTensor
from monai.engines import Evaluator, IterationEvents

from custom_components.common.settings import as_bool
from custom_components.geometry.grids import as_stack
from custom_components.io.store.matching import Entry
from custom_components.io.studies.cases import Survey
from custom_components.io.studies.description import CaseInput
from custom_components.measures.case import Case
from custom_components.pipeline.runner import Runner


class CaseEvents(EventEnum):
    """``CASE_DONE`` follows every case, also one that failed or was finished before."""

    CASE_DONE = "case_done"


class CaseEvaluator(Evaluator):
    """Hand cases to a :class:`Runner`. An iteration is a case that came through it.

    Its output is, as after MONAI's decollation, a list of dictionaries: one for each frame, or in an evaluation for
    each labelled frame. Each has the ``case``, ``image`` (1, X, Y, Z), and one-hot ``pred`` and ``label``, with the
    slices last. ``state.failures`` maps the cases that failed to their causes.

    Args:
        dataset: its ``data`` are this process's cases.
        survey: the whole cohort, of which other processes may take the rest.
        dry_run: only list the cases.
    """

    progress_event = CaseEvents.CASE_DONE

    def __init__(
        self,
        dataset: Dataset,
        runner: Runner,
        survey: Survey | None = None,
        val_handlers: Sequence[Any] = (),
        key_val_metric: dict[str, Metric] | None = None,
        additional_metrics: dict[str, Metric] | None = None,
        dry_run: object = False,
    ) -> None:
        self.runner, self.dry_run = runner, as_bool(dry_run, "dry_run")
        self.cases = [CaseInput.of(entry) for entry in dataset.data]
        self.survey = survey if survey and set(self.cases) <= set(survey.cases) else Survey(self.cases)
        super().__init__(
            runner.bundle.segmenter.device,
            iter(()),
            key_val_metric=key_val_metric,
            additional_metrics=additional_metrics,
            val_handlers=val_handlers,
            event_names=[CaseEvents],
            decollate=False,
        )
        self.network = runner.bundle.segmenter.network
        # Only other people's handlers and metrics look at the tensors, so only they make a finished case run again.
        ours = all(type(handler).__module__.startswith("custom_components.") for handler in val_handlers)
        self._shows_tensors = bool(key_val_metric) or not ours

    def run(self, global_epoch: int = 1) -> None:  # type: ignore[override]
        """Process every case."""
        if self.dry_run:
            return self.runner.dry_run(self.survey)
        own = set(self.cases)
        entries = [one for one in self.runner.admit(self.survey) if one.case in own]
        self.state.cases, self.state.failures, self.state.epoch_length = len(entries), {}, None
        with closing(self._outcomes(entries)) as self.data_loader:
            super().run(global_epoch)

    def _outcomes(self, entries: Sequence[Entry]) -> Generator[Case]:
        for one, outcome in zip(entries, self.runner.run(entries, with_images=self._shows_tensors), strict=True):
            self.fire_event(CaseEvents.CASE_DONE)
            if isinstance(outcome, str):
                self.state.failures[one.name] = outcome
            elif outcome is not None:
                yield outcome

    def _iteration(self, engine: Any, batchdata: Case) -> list[dict[str, Any]]:  # type: ignore[override]
        engine.state.batch = engine.state.output = _frames(batchdata)
        engine.fire_event(IterationEvents.FORWARD_COMPLETED)
        engine.fire_event(IterationEvents.MODEL_COMPLETED)
        return engine.state.output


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
