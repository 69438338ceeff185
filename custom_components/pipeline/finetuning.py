"""From labelled data to a bundle of one's own, over the parent's ``finetune.json`` and ``evaluate.json``."""

import json
import logging
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
from monai.bundle import ConfigParser, ConfigWorkflow
from monai.utils import ensure_tuple

from custom_components.common.errors import InputError
from custom_components.common.settings import as_bool, as_path
from custom_components.io.datasets.cohorts import as_test_set, image_hash, own_list
from custom_components.io.datasets.labelled import TRAINING, VALIDATION, Item
from custom_components.io.files import atomic, digest, fingerprint, write_bytes
from custom_components.io.formats.reading import source_digest
from custom_components.io.sharing import RENAMED_BUNDLES, bundle_names, bundle_path, read_config, refuse_0_3
from custom_components.io.studies.cases import Survey
from custom_components.networks.weights import load_weights
from custom_components.pipeline import derived_bundle
from custom_components.pipeline.bundles import BundleSet, load_config, plain_errors
from custom_components.reports.model_card import Finetuning, Summary, Trial
from custom_components.training.checked_cases import check_labels, count_patients, hold_out, of_view
from custom_components.training.checkpoints import TrainingFinishedError

logger = logging.getLogger(__name__)
# Times the root of the number of patients: each further one shows less that is new.
_STEPS = 125
_SUITED = {"learning_rate": 0.001, "val_interval": "@epochs"}
_OF_A_CASE = ("case", "split", "label_coding", "labelled", "frames", "weight", "cut_stacks")
# A stopped run may go on with other values of these. The data and the weights are compared by their content.
_MAY_CHANGE = (
    *("dataset_dir", "data_list", "split_file", "initial_weights", "output_dir"),
    *("epochs", "device", "precision", "workers", "num_workers"),
)
_RECIPE = {"epochs": "epochs", "learning_rate": "learning rate", "batch_size": "batch size", "seed": "seed"}


class Finetuner:
    """Check the data, score the starting weights, train, score again, and write the bundle ``target``.

    The checkpoint and the scored masks go to ``output_dir``, beside the bundle, since a bundle is for sharing.

    Args:
        settings: keys of the parent's configs, with ``dataset_dir``. ``config_file`` names overlays.
        check_on: other labelled data, whose validation split shows what the new weights lose.
    """

    def __init__(self, bundle: str, target: Path, settings: Mapping[str, Any], check_on: Path | None = None) -> None:
        self.parent, self.target = bundle_path(bundle, or_folder=True), target.resolve()
        self.settings = {"initial_weights" if key == "weights" else key: value for key, value in settings.items()}
        self.overlays, self.check_on = ensure_tuple(self.settings.pop("config_file", ())), check_on
        self.dry_run = as_bool(self.settings.pop("dry_run", False), "dry_run")
        folder = self.settings.get("output_dir", f"{self.target}_run")
        self.folder = self.settings["output_dir"] = as_path(folder, "output_dir").resolve()
        self.draft, self.start = self.folder / "bundle", self.folder / "model_start.pt"
        self._refuse_the_impossible()

    def run(self) -> Finetuning | None:
        """Do all that, going on from where an earlier call was stopped. A ``dry_run`` ends after the check."""
        metadata, parent = (read_config(self.parent, name) for name in ("metadata", "inference"))
        with plain_errors():
            part = self._config({}).parser.get_parsed_content
            cases = check_labels(of_view(part("cases"), parent["series_view"]), part("labels"))
            cases = hold_out(cases, part("folds"), part("fold"), derived_bundle.images_trained_on(self.parent))
            training, held_out = ([one for one in cases if one["split"] == split] for split in (TRAINING, VALIDATION))
            logger.info("Patients: %d train, %d held out.", count_patients(training), count_patients(held_out))
            if self.dry_run:
                return None
            initial = as_path(part("initial_weights"), "initial_weights")
            load_weights(network := part("network_def"), initial, leading_outputs=True)
            self._begin(cases, initial, network)
            derived_bundle.write_configs(
                self.parent, self.draft, self.target.name, self._changes(), list(map(image_hash, training))
            )
            before = self._scores("before", self.start, held_out)
            recipe = self._train(training, held_out)
            after = self._scores("after", weights := self.folder / "model_final.pt", held_out)
        origin = {"bundle": parent["bundle_name"], "version": metadata["version"], "weights_sha256": digest([initial])}
        trials = {key: Trial(before[key], after[key]) for key in before}
        made = Finetuning(
            name=self.target.name,
            ancestry=[origin, *metadata.get("ancestry", ())],
            own_start=origin["weights_sha256"] != digest((self.parent / "models").glob("model.pt")),
            class_names=part("labels").names,
            patients=count_patients(training),
            stacks=sum(case["stacks"] for case in training),
            held_out_patients=count_patients(held_out),
            recipe=recipe,
            reviewed=any("frames" in case for case in held_out),
            held_out=trials.get("held_out"),
            other=trials.get("other"),
        )
        derived_bundle.finish(self.parent, self.draft, weights, made, self.target)
        return made

    def _refuse_the_impossible(self) -> None:
        refuse_0_3(self.parent)
        if "crops" not in read_config(self.parent, "train"):
            raise InputError(f"{self.parent.name} does not learn from labelled slices. See its model card.")
        name = self.target.name
        if name in (*bundle_names(), *RENAMED_BUNDLES) or not re.fullmatch(r"\w[\w.\-]*", name):
            raise InputError("The folder names the new bundle. Use letters, digits, _ and -, and no installed name.")
        if self.target.exists() and (self.target.is_file() or any(self.target.iterdir())):
            raise InputError(f"{self.target} exists. Remove it, or choose another folder.")
        if self.folder.is_relative_to(self.target):
            raise InputError("output_dir will hold patients' masks, so it cannot lie inside the new bundle.")

    def _config(self, more: Mapping[str, Any]) -> ConfigWorkflow:
        config = load_config(str(self.parent), self.overlays, {**self.settings, **more}, "finetune")
        config.initialize()
        return config

    def _changes(self) -> derived_bundle.Changes:
        overlays = (ConfigParser.load_config_file(as_path(file)) for file in self.overlays)
        return [change for changes in (*overlays, self.settings) for change in changes.items()]

    def _begin(self, cases: list[Item], initial: Path, network: torch.nn.Module) -> None:
        """Claim the run's folder, and keep the weights as training takes them: a new class has outputs by now."""
        facts = [
            [image_hash(case), source_digest(case["label"]), *(str(case.get(key)) for key in _OF_A_CASE)]
            for case in cases
        ]
        changes = {key: value for key, value in self._changes() if key not in _MAY_CHANGE}
        own, note = fingerprint(facts, changes, digest([initial]), self.target.name).encode(), self.folder / ".finetune"
        if note.read_bytes() != own if note.exists() else any(self.folder.glob("*")):
            raise InputError(
                f"{self.folder} holds other files, or a run with other data or settings. Choose another output_dir."
            )
        write_bytes(note, own)
        with atomic(self.start) as partial, partial.open("wb") as file:
            torch.save(network.state_dict(), file)

    def _train(self, training: list[Item], held_out: list[Item]) -> dict[str, Any]:
        """The last weights are taken, since choosing among epochs would flatter the held-out patients' scores."""
        steps = round(_STEPS * math.sqrt(count_patients(training)))
        suited = {"epochs": f"$-(-{steps} // len(@train#dataloader))", **_SUITED}
        given = {key for key, _ in self._changes()}
        # MONAI reads no expression inside a tuple, and a case may have any name.
        data = {"cases": (*training, *held_out), "validate#dataset#data": tuple(held_out or training[:1])}
        quiet = {"metric_print_handler#_disabled_": True}
        config = self._config({key: value for key, value in suited.items() if key not in given} | data | quiet)
        logger.info("Training. If it is stopped, the same command resumes it.")
        with suppress(TrainingFinishedError), plain_errors():
            config.run()
        config.finalize()
        saved = torch.load(self.folder / "checkpoint.pt", map_location="cpu", weights_only=True)
        recipe = {title: config.parser.get_parsed_content(key) for key, title in _RECIPE.items()}
        return {"steps": saved["iteration"], **recipe, "epochs": saved["epoch"]}

    def _scores(self, when: str, weights: Path, held_out: list[Item]) -> dict[str, Summary]:
        """Evaluate as the new bundle will segment."""
        runs: dict[str, dict[str, Any]] = {}
        if held_out:
            runs["held_out"] = {"output_dir": self.folder / when, "survey": Survey(as_test_set(held_out, "source"))}
        if self.check_on:
            folder = self.folder / f"{when}_other_{fingerprint(self.check_on.resolve())[:6]}"
            runs["other"] = {"output_dir": folder, "dataset_dir": self.check_on, **own_list(self.check_on)}
        shared = {key: value for key, value in self.settings.items() if key in ("device", "precision", "workers")}
        for key, own in runs.items():
            logger.info("Scoring the %s patients %s training.", key.replace("_", "-"), when)
            BundleSet({"weights": weights, "test_sets": {"source": {}}, **shared, **own}, self.draft, "evaluate").run()
        return {
            key: json.loads((own["output_dir"] / "summary.json").read_bytes())["source"] for key, own in runs.items()
        }
