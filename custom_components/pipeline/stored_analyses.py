"""The measures, checks and writers that each stored case was last run with."""

import json
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from pydoc import ErrorDuringImport, locate
from typing import Any

from custom_components.anatomy.labels import LabelSet
from custom_components.anatomy.scar import with_scar_classes
from custom_components.anatomy.views import View
from custom_components.checks.base import Check
from custom_components.checks.defaults import default_checks
from custom_components.common.errors import InputError
from custom_components.io.sharing import bundle_names
from custom_components.io.store.record import Record
from custom_components.measures.base import Measure
from custom_components.measures.defaults import default_measures
from custom_components.pipeline.analysis import Analysis
from custom_components.pipeline.bundles import SCAR_BUNDLE, SHORT_AXIS_BUNDLE, Bundle, load_config
from custom_components.writers.base import Writer
from custom_components.writers.defaults import default_writers

_PARTS = (Analysis, LabelSet, View, Measure, Check, Writer)


class StoredAnalyses:
    """Builds them again from the records.

    A folder may come from anybody, so no expression in it is evaluated, no code in it is imported, and nothing is
    built but the parts of an analysis.

    Args:
        overlays: configs whose own parts are added, where a record cannot say what its case was run with.
    """

    def __init__(self, folder: Path, overlays: Sequence[object] = ()) -> None:
        self.folder, self.overlays = folder, overlays
        self._known: dict[str, Analysis] = {}

    def add(self, bundle: Bundle) -> None:
        """Use a running bundle's own analysis for the cases that name its config."""
        self._known[json.dumps(bundle.analysis_config)] = bundle.analysis

    def of(self, record: Record) -> Analysis:
        """Give a case's analysis. Its ``missing`` names the parts that could not be built."""
        key = json.dumps(record.analysis or [record.bundle, record.class_names])
        if key not in self._known:
            missing: list[str] = []
            analysis = self._built_or_missed(record.analysis or None, missing) or self._installed(record)
            analysis.missing = [] if self.overlays else missing
            if self.overlays:
                analysis.add_plug_ins_of(self._installed(record))
            self._known[key] = analysis
        return self._known[key]

    def _built(self, config: Any, missing: list[str]) -> Any:
        if isinstance(config, list):
            return [self._built_or_missed(part, missing) for part in config]
        if not isinstance(config, dict):
            return config
        arguments = {name: self._built(value, missing) for name, value in config.items() if name != "_target_"}
        return self._component(config["_target_"])(**arguments) if "_target_" in config else arguments

    def _built_or_missed(self, config: Any, missing: list[str]) -> Any:
        try:
            return self._built(config, missing)
        except InputError, TypeError, ValueError, ErrorDuringImport:
            missing.append(str(config.get("_target_")).rpartition(".")[2])
            return None

    def _component(self, target: str) -> Any:
        package = target.partition(".")[0]
        spec = None if package in sys.stdlib_module_names else find_spec(package)
        places = (
            [Path(place).resolve() for place in (spec.submodule_search_locations or [spec.origin or ""])]
            if spec
            else []
        )
        foreign = package not in sys.modules and any(place.is_relative_to(self.folder.resolve()) for place in places)
        found = locate(target) if places and not foreign else None
        is_part = isinstance(found, type) and issubclass(found, _PARTS)
        if not (is_part or found in (default_measures, default_checks, default_writers)):
            raise InputError(f"{target} is no part of an analysis.")
        return found

    def _installed(self, record: Record) -> Analysis:
        """All that the folder decides is the choice of a bundle, and class names that are plain words."""
        labels = LabelSet(record.class_names) if record.class_names else None
        labels = with_scar_classes(labels) if labels and record.bundle == SCAR_BUNDLE else labels
        settings = {"class_names": labels.names, "num_classes": labels.num_classes} if labels else {}
        name = record.bundle if record.bundle in bundle_names() else SHORT_AXIS_BUNDLE
        config = load_config(name, self.overlays, settings)
        return config.parser.get_parsed_content("analysis")
