"""A bundle as the runner uses it, and loading bundles from their configs."""

import logging
import re
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Protocol

import torch
from monai.bundle import ConfigParser, ConfigWorkflow
from monai.utils import ensure_tuple

from custom_components.common.configs import building
from custom_components.common.errors import InputError, root_cause
from custom_components.common.settings import as_path
from custom_components.common.version import __version__
from custom_components.inferers.prediction import Prediction
from custom_components.io.files import digest
from custom_components.io.formats.scan import Scan
from custom_components.io.sharing import RENAMED_BUNDLES, SHORT_AXIS_BUNDLE, bundle_names, bundle_path, read_config
from custom_components.io.store.case_folder import mask_digest
from custom_components.io.store.record import Record
from custom_components.io.studies.description import CaseInput
from custom_components.io.studies.kinds import ALL
from custom_components.pipeline.analysis import Analysis
from custom_components.pipeline.migration import upgrading_overlay
from custom_components.pipeline.provenance import resolved, settings_behind

AXIAL_BUNDLE, CONTRAST_BUNDLE, SCAR_BUNDLE = "ax2sax_adaptation", "bayeseg", "lge_scar"
# These describe one network or one run, so they go to the first bundle alone.
_OF_THE_FIRST = ("weights", "bundle_root", "network_def", "num_classes", "class_names", "config_file")
_OF_THE_RUN = ("run", "finalize", "evaluator", "handlers", "runner", "survey")
_CONFIGS = {
    None: ("inference",),
    "evaluate": ("inference", "evaluate"),
    "measure": ("inference", "measure"),
    "score": ("inference", "measure", "score"),
    "train": ("train",),
    "finetune": ("train", "finetune"),
}
_FOR_ANY_BUNDLE = ("measure", "score")


class MaskSource(Protocol):
    """A ``Segmenter``, or what stands in its place."""

    network: Any
    device: torch.device

    def __call__(self, item: Mapping[str, Any], scan: Scan) -> Prediction: ...


class Bundle:
    """What makes a mask, and what is done with it. Only a config can build one, since it keeps what that says.

    Args:
        weights: the file that the network's weights come from, if there is a network.
    """

    def __init__(self, name: str, segmenter: MaskSource, analysis: Analysis, weights: object) -> None:
        self.name, self.segmenter, self.analysis = name, segmenter, analysis
        self.weights_sha256 = "" if segmenter.network is None else digest([as_path(weights, "weights")])
        config = building(ConfigParser) or ConfigParser()
        self.settings, self.analysis_config = settings_behind(config, "segmenter"), resolved(config, "analysis")

    def record(self, found: Prediction, case: CaseInput) -> Record:
        """Describe a mask that it has just made."""
        if found.labels.max() >= self.analysis.labels.num_classes:
            raise InputError("The network gives more classes than the setting num_classes.")
        return Record(
            bundle=self.name,
            release=__version__,
            made=datetime.now(UTC).isoformat(timespec="milliseconds"),
            weights_sha256=self.weights_sha256,
            settings=self.settings,
            view=self.analysis.view.name,
            class_names=self.analysis.labels.names,
            mask_sha256=mask_digest(found.labels),
            scar_sha256="" if found.scar is None else mask_digest(found.scar),
            confidence=found.confidence,
            flags=list(found.flags),
            unsure=found.unsure,
            long_axis=found.short_axis.normal.tolist() if found.short_axis else None,
        )

    def is_outdated(self, record: Record, case: CaseInput) -> bool:
        """Tell whether something beside the image that the mask was made from has changed. A network reads nothing."""
        return False

    def made(self, record: Record) -> bool:
        """Tell whether it would make the record's mask again."""
        return self._same_model(record) and not self.conflict(record)

    def conflict(self, record: Record) -> str | None:
        """Say how a mask was made otherwise on purpose. Other weights or another release are an upgrade, not that."""
        if record.bundle != self.name:
            return f"the bundle {record.bundle}"
        before = record.settings if self._same_model(record) else {}
        changed = [key for key, value in before.items() if self.settings.get(key, value) != value]
        return f"other settings ({changed[-1]} was {str(before[changed[-1]])[:80]})" if changed else None

    def _same_model(self, record: Record) -> bool:
        return (record.bundle, record.release, record.weights_sha256) == (self.name, __version__, self.weights_sha256)


class BundleSet:
    """The bundles of one run, each loaded when it is first needed. The first one's config runs it.

    Args:
        settings: each goes to the bundles that have it, or as ``BUNDLE.setting`` to one. Those that describe a
            network go to the first alone. ``config_file`` names overlays.
        only: the name or the folder of the one bundle to use.
        task: that bundle's overlay ``evaluate``, ``measure`` or ``score``, which comes before the user's.
    """

    def __init__(self, settings: Mapping[str, Any], only: object = None, task: str | None = None) -> None:
        only, self._task = only or (task and SHORT_AXIS_BUNDLE), task
        names = [str(only)] if only else [SHORT_AXIS_BUNDLE, *bundle_names()]
        self.names = list(dict.fromkeys(RENAMED_BUNDLES.get(name, name) for name in names))
        self._settings, self._lock = self._shared_out(settings), threading.Lock()
        self._settings[self.names[0]] |= {} if only else {"other_bundles": self}
        self._configs: dict[str, ConfigWorkflow] = {}
        self.first = self._config(self.names[0], {} if only else {"series_view": ALL})

    def run(self) -> None:
        """Run every case."""
        with plain_errors():
            self.first.run()
            self.first.finalize()

    def get(self, name: str) -> Bundle | None:
        """Give a bundle, if it is one of these."""
        with self._lock, plain_errors():
            return self._config(name, {}).parser.get_parsed_content("bundle") if name in self.names else None

    def _config(self, name: str, defaults: dict[str, Any]) -> ConfigWorkflow:
        if name not in self._configs:
            settings = defaults | self._settings[name]
            config = load_config(name, ensure_tuple(settings.pop("config_file", ())), settings, self._task)
            with plain_errors(), _nothing_global():
                config.initialize()
            self._configs[name] = config
        return self._configs[name]

    def _shared_out(self, settings: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
        known = {name: read_config(bundle_path(name, or_folder=True), "inference") for name in self.names}
        shared: dict[str, dict[str, Any]] = {name: {} for name in self.names}
        for key, value in sorted(settings.items(), key=lambda pair: "." in pair[0]):
            bundle, _, own = key.rpartition(".")
            if (bundle := RENAMED_BUNDLES.get(bundle, bundle)) and bundle not in self.names:
                raise InputError(f"The setting {key} names no bundle of this run: {', '.join(self.names)}.")
            keys = [own]
            if own == "config_file" and bundle not in ("", self.names[0]):
                keys = list(ConfigParser.load_config_files([str(file) for file in _existing(ensure_tuple(value))]))
            tops = list(map(top_key, keys))
            if bundle not in ("", self.names[0]) and (unused := set(tops).intersection(_OF_THE_RUN)):
                raise InputError(f"Only {self.names[0]} can take {min(unused)}, since its config runs all the cases.")
            holders = [name for name in self.names if tops[0] in known[name]] if not bundle else [bundle]
            # A key that no bundle has goes to the first, which says what was probably meant.
            for name in holders if holders and (bundle or tops[0] not in _OF_THE_FIRST) else self.names[:1]:
                shared[name][own] = value
        return shared


def top_key(key: str) -> str:
    """Give the top-level key that a setting changes.

    >>> top_key("+preprocessing#transforms")
    'preprocessing'
    """
    return re.split("#|::", key.lstrip("+"))[0]


def load_config(
    bundle: str, overlays: Sequence[object], settings: Mapping[str, Any], task: str | None = None
) -> ConfigWorkflow:
    """Read the configs of an installed bundle, or of the one in a folder. Nothing is built yet.

    Args:
        task: ``evaluate``, ``measure``, ``score``, ``train`` or ``finetune``, in place of plain inference.
    """
    root, kind = bundle_path(bundle, or_folder=True), "train" if "train" in _CONFIGS[task] else "infer"
    own = (
        (bundle_path(SHORT_AXIS_BUNDLE) if name in _FOR_ANY_BUNDLE else root) / "configs" / f"{name}.json"
        for name in _CONFIGS[task]
    )
    first, *rest = _existing([*own, *overlays])
    # The package is imported already, so it needs no search path.
    given = {key: _as_text(value) for key, value in {"bundle_root": root, "search_path": None, **settings}.items()}
    with plain_errors(), _nothing_global(), upgrading_overlay(root) as upgrade:
        config = ConfigWorkflow(
            list(map(str, (first, *upgrade, *rest))), logging_file=False, workflow_type=kind, **given
        )
    if "CasePipeline" in str(config.parser.get().get("pipeline")):
        raise InputError(f"An overlay sets pipeline, which is gone. In place of scar.json, use --bundle {SCAR_BUNDLE}.")
    return config


@contextmanager
def plain_errors() -> Iterator[None]:
    """Raise an ``InputError`` itself, without the errors that MONAI wraps it in."""
    try:
        yield
    except Exception as error:
        if isinstance(cause := root_cause(error), InputError) and cause is not error:
            raise cause from None
        raise


@contextmanager
def _nothing_global() -> Iterator[None]:
    """A config sets the hook for errors, its network draws random weights, and MONAI logs that it will not log."""
    hook, logger = sys.excepthook, logging.getLogger(ConfigWorkflow.__module__)
    disabled, logger.disabled = logger.disabled, True
    try:
        with torch.random.fork_rng(devices=[]):
            yield
    finally:
        sys.excepthook, logger.disabled = hook, disabled


def _as_text(value: Any) -> Any:
    """An overlay may add to a path, as in ``$@output_dir + '/more'``. MONAI must not take it for an expression."""
    return re.sub(r"^(?=[$@%])", "./", str(value)) if isinstance(value, Path) else value


def _existing(overlays: Sequence[object]) -> list[Path]:
    files = [as_path(overlay) for overlay in overlays]
    if absent := [file for file in files if not file.is_file()]:
        raise InputError(f"There is no config file {absent[0]}.")
    return files
