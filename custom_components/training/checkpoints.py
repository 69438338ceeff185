"""Saving and resuming a training run."""

import logging
import math
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from ignite.engine import Engine, Events
from torch import nn

from custom_components.common.errors import InputError
from custom_components.common.settings import as_path
from custom_components.io.files import atomic
from custom_components.networks.migration import drop_untrained_exchanges, fit_exchanges

CHECKPOINT_FORMAT = 1
# On a GPU an epoch can take less time than saving it does.
_SAVE_INTERVAL_S = 10
logger = logging.getLogger(__name__)


class TrainingFinishedError(InputError):
    """There is nothing left to resume."""


def run_folder(output_dir: object) -> Path:
    """Give a training run's folder, unless it holds weights that no run there made, such as the shipped ones."""
    folder = as_path(output_dir, "output_dir")
    if (folder / "model.pt").exists() and not (folder / "checkpoint.pt").exists():
        raise InputError(f"{folder} holds a model.pt that training would replace. Choose another output_dir.")
    return folder


def fit_to_checkpoint(network: nn.Module, folder: Path) -> None:
    """Let a run that began without neighbouring slices go on without them. Call it before the optimiser is made."""
    if (path := folder / "checkpoint.pt").exists():
        drop_untrained_exchanges(network, torch.load(path, map_location="cpu", weights_only=True)["network"])


class TrainingCheckpoints:
    """Resume from ``checkpoint.pt`` if the folder has one, and keep it and the weights up to date.

    ``model.pt`` holds the weights that validated best and ``model_final.pt`` the latest, both as bare CPU state
    dicts. The last epoch is always validated. Attach this last, so that it sees each epoch's validation and
    scheduler step. MONAI's saver and loader would forget the best score and the random state on resuming.

    Args:
        output_dir: the run's folder.
        network: the network being trained.
        validator: the engine whose key metric picks the best weights.
        state: everything else with a ``state_dict``, such as the optimiser and the scheduler.
        recipe: settings that a resumed run must share with the checkpoint.
    """

    def __init__(
        self,
        output_dir: object,
        network: nn.Module,
        validator: Any,
        state: Mapping[str, Any],
        recipe: Mapping[str, Any],
    ) -> None:
        self.folder = run_folder(output_dir)
        self.network = network
        self.validator = validator
        self.state = {"network": self.network, **state}
        self.recipe, self._saved_s = dict(recipe), -math.inf

    def attach(self, engine: Engine) -> None:
        """Resume the trainer, and save after an epoch that was validated, or if the last save is not recent."""
        if (self.folder / "checkpoint.pt").exists():
            self._resume(engine)
        engine.add_event_handler(Events.EPOCH_COMPLETED, self._save)

    def _resume(self, engine: Any) -> None:
        saved = torch.load(self.folder / "checkpoint.pt", map_location="cpu", weights_only=True)
        if changed := [key for key, value in self.recipe.items() if saved["recipe"].get(key, value) != value]:
            raise InputError(f"{self.folder} holds a run with other {', '.join(changed)}. Choose another output_dir.")
        if saved["epoch"] >= engine.state.max_epochs or saved["stopped"]:
            raise TrainingFinishedError(
                f"The training in {self.folder} has finished. Raise epochs, or choose another output_dir."
            )
        saved["network"] = fit_exchanges(self.network, saved["network"])
        try:
            for name, part in self.state.items():
                part.load_state_dict(saved[name])
        except (RuntimeError, ValueError) as error:
            raise InputError(
                f"The checkpoint in {self.folder} is of another network. Resume it with the network_def that it had."
            ) from error
        engine.state.epoch, engine.state.iteration = saved["epoch"], saved["iteration"]
        self.validator.state.best_metric, self.validator.state.best_metric_epoch = saved["best"]
        engine.add_event_handler(Events.STARTED, _restore_random, saved["random"], saved.get("cuda_random"))
        logger.info("Resuming after epoch %d.", saved["epoch"])

    def _save(self, engine: Any) -> None:
        if engine.state.epoch == engine.state.max_epochs != self.validator.state.epoch:
            self.validator.run(engine.state.epoch)
        due = engine.state.epoch == self.validator.state.epoch or time.monotonic() > self._saved_s + _SAVE_INTERVAL_S
        if engine.state.rank or not (due or engine.should_terminate):
            return
        self._saved_s = time.monotonic()
        best = float(self.validator.state.best_metric), self.validator.state.best_metric_epoch
        checkpoint = {
            "format": CHECKPOINT_FORMAT,
            "recipe": self.recipe,
            "epoch": engine.state.epoch,
            "iteration": engine.state.iteration,
            "stopped": engine.should_terminate,
            "best": best,
            "random": torch.get_rng_state(),
            "cuda_random": torch.cuda.get_rng_state(engine.state.device) if _on_cuda(engine) else None,
            **{name: part.state_dict() for name, part in self.state.items()},
        }
        weights = {name: tensor.cpu().contiguous() for name, tensor in self.network.state_dict().items()}
        files = {"model_final.pt": weights, "checkpoint.pt": checkpoint}
        if best[1] == engine.state.epoch:
            # With a checkpoint there, the best weights go first, so that a kill in between cannot lose them.
            resumable = (self.folder / "checkpoint.pt").exists()
            files = {"model.pt": weights, **files} if resumable else {**files, "model.pt": weights}
        for name, content in files.items():
            with atomic(self.folder / name) as partial, partial.open("wb") as file:
                torch.save(content, file)


def _on_cuda(engine: Any) -> bool:
    return engine.state.device.type == "cuda"


def _restore_random(engine: Any, state: torch.Tensor, cuda_state: torch.Tensor | None) -> None:
    """The state is the first process's. The others must not draw the same augmentations."""
    torch.set_rng_state(state)
    if cuda_state is not None and _on_cuda(engine):
        torch.cuda.set_rng_state(cuda_state, engine.state.device)
    if engine.state.rank:
        torch.manual_seed(int(torch.randint(2**31, ())) + engine.state.rank)
