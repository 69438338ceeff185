"""The steps from which ``bundles/recipes.json`` makes weights."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch

from custom_components.common.settings import as_path
from custom_components.io.files import atomic
from custom_components.io.sharing import bundle_path
from custom_components.pipeline.bundles import load_config, plain_errors
from custom_components.training.checkpoints import TrainingFinishedError


def train_stage(
    bundle: str, overlays: Sequence[str] = (), settings: Mapping[str, Any] | None = None, **own: Any
) -> Path:
    """Run a bundle's ``train.json`` and give the file of its last weights. A stage that has finished is passed over.

    Args:
        overlays: configs of installed bundles, each as ``BUNDLE/NAME``.
        settings, own: keys of those configs. ``settings`` wins.
    """
    files = [bundle_path(owner) / "configs" / f"{name}.json" for owner, name in (one.split("/") for one in overlays)]
    config = load_config(bundle, files, {**own, **(settings or {})}, "train")
    with suppress(TrainingFinishedError), plain_errors():
        config.initialize()
        config.run()
    config.finalize()
    return config.parser.get_parsed_content("run_dir") / "model_final.pt"


def save_mean_weights(files: Sequence[Path], target: object) -> Path:
    """Write the mean of networks that began from the same weights, or a copy of one. Counters are the last file's."""
    saved, path = [torch.load(file, weights_only=True) for file in files], as_path(target)
    mean = {
        name: torch.stack([one[name] for one in saved]).mean(0) if last.is_floating_point() else last
        for name, last in saved[-1].items()
    }
    with atomic(path) as partial, partial.open("wb") as file:
        torch.save(mean, file)
    return path
