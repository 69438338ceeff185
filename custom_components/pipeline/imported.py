"""Masks that were made elsewhere, in the place of a bundle's network."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from custom_components.anatomy.labels import LabelSet
from custom_components.anatomy.scar import SCAR_LABELS, split_scar, with_scar_classes
from custom_components.inferers.prediction import Prediction
from custom_components.io.files import fingerprint
from custom_components.io.formats.masks import CODINGS, read_mask
from custom_components.io.formats.reading import source_digest
from custom_components.io.formats.scan import Scan
from custom_components.io.store.record import Record
from custom_components.io.studies.description import CaseInput
from custom_components.pipeline.analysis import Analysis
from custom_components.pipeline.bundles import Bundle
from custom_components.transforms.load import read_label


class ImportedMasks(Bundle):
    """A bundle with no network and no weights, which reads each case's ``mask``; see :func:`find_masks`."""

    def __init__(self, name: object, analysis: Analysis) -> None:
        super().__init__(str(name), _MaskReader(analysis.labels), analysis, None)

    def record(self, found: Prediction, case: CaseInput) -> Record:
        return replace(super().record(found, case), confidence=None, settings=_origin(case))

    def is_outdated(self, record: Record, case: CaseInput) -> bool:
        return record.settings != _origin(case)

    def conflict(self, record: Record) -> str | None:
        return None if record.bundle == self.name else super().conflict(record)


class _MaskReader:
    network, device = None, torch.device("cpu")

    def __init__(self, labels: LabelSet) -> None:
        self.labels = labels

    def __call__(self, item: Mapping[str, Any], scan: Scan) -> Prediction:
        given = item["mask"]
        scar = read_mask(given["scar"], scan, SCAR_LABELS) if "scar" in given else None
        if self._codes_scar(given):
            mask, scar = split_scar(read_label(given, scan, with_scar_classes(self.labels)), self.labels)
        else:
            mask = read_label(given, scan, self.labels)
        return Prediction(mask, scan.world_from_voxel, [], scar=scar)

    def _codes_scar(self, given: Mapping[str, Any]) -> bool:
        coding = given.get("mask_coding") or given["label_coding"]
        targets = CODINGS.get(coding.lower(), {}) if isinstance(coding, str) else coding
        return "infarct" in targets.values() and "infarct" not in self.labels.names


def _origin(case: CaseInput) -> dict[str, str]:
    """A hash of the mask's files and of how they are read."""
    given = case.labelled["mask"]
    parts = {key: source_digest(part) if isinstance(part, Path) else part for key, part in given.items()}
    return {"mask": fingerprint({key: str(part) for key, part in parts.items() if not isinstance(part, Scan)})}
