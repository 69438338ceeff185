"""Several bundles' inference configs under one set of settings."""

import logging
import re
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from monai.bundle import ConfigParser, ConfigWorkflow
from monai.utils import ensure_tuple

from custom_components.common.errors import InputError, root_cause
from custom_components.common.settings import as_path
from custom_components.io.sharing import bundle_names, bundle_path
from custom_components.io.studies.kinds import ALL

SHORT_AXIS_BUNDLE, AXIAL_BUNDLE, CONTRAST_BUNDLE = "sax_segmentation", "ax2sax_adaptation", "bayeseg"
# No bundle of its own, but the contrast bundle under its overlay for scar.
SCAR_BUNDLE = "bayeseg_scar"
# These describe one network, so no other bundle could use them.
_OF_ONE_BUNDLE = ("weights", "bundle_root", "network_def", "num_classes", "class_names", "config_file")


class BundleSet:
    """Starts each bundle's workflow when it is first needed.

    Args:
        settings: each goes to the bundles that have it, or as ``BUNDLE.setting`` to one. Those that describe a
            network go to ``first`` alone. ``config_file`` names overlays.
        only: the name or the folder of the one bundle to use.
    """

    def __init__(self, settings: Mapping[str, Any], only: object = None) -> None:
        self.roots = {name: bundle_path(name) for name in bundle_names()}
        self.roots |= {SCAR_BUNDLE: self.roots[CONTRAST_BUNDLE]} if CONTRAST_BUNDLE in self.roots else {}
        self.first, self.only = SHORT_AXIS_BUNDLE, only is not None
        if self.only:
            own = str(only) not in self.roots and _config(as_path(only)).is_file()
            root = as_path(only).resolve() if own else self.roots.get(str(only)) or bundle_path(str(only))
            self.first = root.name if own else str(only)
            self.roots = {self.first: root}
        self._settings = self._shared_out(settings)
        self._workflows: dict[str, ConfigWorkflow] = {}
        self._lock = threading.RLock()

    def part(self, bundle: str, key: str) -> Any:
        """Give a setting or a component of a bundle's config."""
        with self._lock, plain_errors():
            if bundle not in self._workflows:
                self._workflows[bundle] = self._start(bundle)
            return self._workflows[bundle].parser.get_parsed_content(key)

    def finalize(self) -> None:
        """Run the ``finalize`` step of each config that was started."""
        for workflow in self._workflows.values():
            workflow.finalize()

    def _shared_out(self, settings: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
        known = {name: ConfigParser.load_config_file(_config(root)) for name, root in self.roots.items()}
        shared: dict[str, dict[str, Any]] = {name: {} for name in self.roots}
        for key, value in sorted(settings.items(), key=lambda pair: "." in pair[0]):
            bundle, _, own = key.rpartition(".")
            if bundle and bundle not in self.roots:
                raise InputError(f"The setting {key} names no bundle of this run: {', '.join(self.roots)}.")
            top = re.split("#|::", own)[0]
            holders = [name for name in self.roots if top in known[name] and top not in _OF_ONE_BUNDLE]
            # A key that no bundle has goes to the first, which says what was probably meant.
            for name in [bundle] if bundle else holders or [self.first]:
                shared[name][own] = value
        return shared

    def _start(self, bundle: str) -> ConfigWorkflow:
        root, settings = self.roots[bundle], dict(self._settings[bundle])
        overlays = [as_path(file) for file in ensure_tuple(settings.pop("config_file", ()))]
        overlays[:0] = [root / "configs" / "scar.json"] if bundle == SCAR_BUNDLE else []
        if absent := [file for file in overlays if not file.is_file()]:
            raise InputError(f"There is no config file {absent[0]}.")
        # The caller shows one bar and writes one report, and the package is imported already.
        own: dict[str, Any] = {"progress_handler#_disabled_": True, "report_handler#_disabled_": True}
        own |= {"bundle_root": root, "search_path": None}
        own |= {} if self.only else {"series_view": ALL}
        # The caller gives each evaluator its cases, so that only the first bundle's ``survey`` searches.
        own |= {"evaluator#survey": None, "dataset#data": [], "report_handler#notes": []}
        with _nothing_global():
            files = [str(file) for file in (_config(root), *overlays)]
            workflow = ConfigWorkflow(files, logging_file=False, workflow_type="infer", **own | settings)
            workflow.initialize()
        return workflow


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


def _config(root: Path) -> Path:
    return root / "configs" / "inference.json"
