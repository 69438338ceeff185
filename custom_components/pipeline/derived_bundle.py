"""Writing a fine-tuned bundle from its parent's files."""

import json
import re
import shutil
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from monai.bundle import ConfigParser
from monai.bundle.utils import merge_kv

from custom_components.io.files import write_bytes, writing
from custom_components.io.sharing import read_config
from custom_components.pipeline.bundles import top_key
from custom_components.reports.model_card import Finetuning

Changes = Sequence[tuple[str, Any]]
_COPIED = ("LICENSE", "configs/logging.conf", "configs/finetune.json", "configs/multi_gpu_train.json")
# These belong to one run or one machine, or mean one thing in training and another in inference.
_NOT_OF_THE_MODEL = {
    *("bundle_root", "bundle_name", "dataset_dir", "output_dir", "weights", "manifest", "series", "group_by"),
    *("dry_run", "refresh", "overwrite", "shard", "shards", "workers", "device", "precision"),
    *("network", "progress_handler", "initialize", "run"),
}
_INHERITED = "These weights were fine-tuned from others, and inherit their terms. What follows is said of those.\n\n"


def images_trained_on(bundle: Path) -> list[str]:
    """Give the hashes that a fine-tuned bundle keeps, so that it is never scored on those images."""
    return read_config(bundle, "evaluate")["survey"].get("trained_on", [])


def write_configs(parent: Path, folder: Path, name: str, changes: Changes, trained_on: Collection[str]) -> None:
    """Give a new bundle its parent's configs, with those of the user's ``changes`` that inference must share."""
    inference = read_config(parent, "inference")
    keys = inference.keys() - _NOT_OF_THE_MODEL
    for config, own in (("inference", {"bundle_name": name}), ("train", {"output_dir": f"runs/{name}"})):
        _write(folder, config, _changed(read_config(parent, config), changes, keys) | own | {"bundle_root": name})
    evaluate = read_config(parent, "evaluate")
    evaluate["survey"]["trained_on"] = sorted({*trained_on, *images_trained_on(parent)})
    _write(folder, "evaluate", evaluate)
    _write(folder, "metadata", read_config(parent, "metadata"))
    for file in (file for file in _COPIED if (parent / file).is_file()):
        write_bytes(folder / file, (parent / file).read_bytes())


def finish(parent: Path, folder: Path, weights: Path, made: Finetuning, target: Path) -> None:
    """Add the weights, the metadata, the card and the licence, and move the whole to ``target``."""
    metadata, terms = read_config(parent, "metadata"), parent / "docs" / "data_license.txt"
    _write(folder, "metadata", _metadata(metadata, made))
    write_bytes(folder / "models" / "model.pt", weights.read_bytes())
    write_bytes(folder / "docs" / "README.md", made.card(metadata["copyright"]).encode())
    inherited = terms.read_text(encoding="utf-8").removeprefix(_INHERITED) if terms.is_file() else metadata["copyright"]
    write_bytes(folder / "docs" / terms.name, (_INHERITED + inherited).encode())
    with writing(target):
        if target.exists():
            target.rmdir()
        shutil.move(folder, target)


def _changed(config: dict[str, Any], changes: Changes, keys: set[str]) -> dict[str, Any]:
    """A changed entry may refer to keys of the user's own, which then come along."""
    parser, wanted, done = ConfigParser(config), keys & config.keys(), set[str]()
    while wanted:
        for key, value in (change for change in changes if top_key(change[0]) in wanted):
            if key.startswith("+"):
                merged = {key[1:]: parser[key[1:]]}
                merge_kv(merged, key, value)
                key, value = key[1:], merged[key[1:]]
            parser[key] = value
        done |= wanted
        wanted = set(re.findall(r"[@%](\w+)", json.dumps(parser.get()))) - done - parser.get().keys()
    return parser.get()


def _metadata(parent: dict[str, Any], made: Finetuning) -> dict[str, Any]:
    origin, pred = f"Fine-tuned from {made.ancestry[0]['bundle']}", parent["network_data_format"]["outputs"]["pred"]
    own: dict[str, Any] = {
        "name": made.name,
        "version": "0.1.0",
        "changelog": {"0.1.0": origin},
        "description": f"{origin}; docs/README.md has its figures",
        "data_source": f"Fine-tuning data of {made.patients} patients, after: {parent.get('data_source', 'unknown')}",
        "eval_metrics": {"mean_dice": round(made.held_out.after["mean_dice"], 4)} if made.held_out else {},
        "ancestry": made.ancestry,
    }
    if pred["num_channels"] != len(names := ["background", *made.class_names]):
        pred = pred | {"num_channels": len(names), "channel_def": {str(n): name for n, name in enumerate(names)}}
        own["network_data_format"] = parent["network_data_format"] | {"outputs": {"pred": pred}}
        own["label_classes"] = ", ".join(f"{value} {name}" for value, name in enumerate(names))
        own["pred_classes"] = f"logits of the {len(names)} classes"
    return parent | own


def _write(folder: Path, name: str, config: dict[str, Any]) -> None:
    write_bytes(folder / "configs" / f"{name}.json", f"{json.dumps(config, indent=4)}\n".encode())
