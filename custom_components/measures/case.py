"""One case on its way from a scan to numbers and flags."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, wraps
from typing import Any

import numpy as np

from custom_components.anatomy.flags import Flag
from custom_components.anatomy.heart import Heart
from custom_components.anatomy.labels import LabelSet
from custom_components.anatomy.phases import corrected_phases, find_phases
from custom_components.anatomy.rhythm import first_beat
from custom_components.anatomy.rv_phases import find_rv_phases
from custom_components.anatomy.views import View
from custom_components.common.errors import InputError
from custom_components.inferers.prediction import Prediction
from custom_components.io.formats.reading import Source
from custom_components.io.formats.scan import Scan
from custom_components.io.store.record import Values
from custom_components.io.studies.description import CaseInput

# Curves are stored to a tenth of a millilitre.
_SAME_ML = 0.06


@dataclass
class Case:
    """What every measure, check and writer is given.

    Attributes:
        mask: uint8 (X, Y, Z, frames), on the scan's grid.
        input: its description, if this run found it.
        has_image: False if the input is no longer to be found, and the scan holds only its geometry.
        bsa_m2: the body surface area, where height and weight are known.
        anterior: the direction of the anterior wall in RAS, where the manifest gives it.
        prediction: what the network gave, if the mask has just been made.
        confidence: the network's for each frame, or None for a mask that it did not make.
        unsure: the slices over which the network hesitated; see :func:`unsure_slices`.
        corrected, scar_corrected: a reader has changed the mask, or the scar.
        chosen_phases, chosen_rv_phases: the ED and the ES frame, where a reader or the manifest named them.
        model_phases, model_curves_ml, phases_follow_corrections: see :class:`Record`.
        scar: coded by ``SCAR_LABELS`` and 0 outside the mask's wall, if any was sought.
        network_scar: the network's own, if a threshold made ``scar``.
        reference, reference_scar: the true labels, in an evaluation.
        values, flags: what the measures and the checks have found so far.
    """

    name: str
    scan: Scan
    mask: np.ndarray
    labels: LabelSet = field(default_factory=LabelSet)
    view: View = field(default_factory=View)
    input: CaseInput | None = None
    has_image: bool = True
    bsa_m2: float | None = None
    prediction: Prediction | None = None
    confidence: list[float] | None = None
    unsure: list[Values] = field(default_factory=list)
    corrected: bool = False
    scar_corrected: bool = False
    chosen_phases: tuple[int | None, int | None] = (None, None)
    chosen_rv_phases: tuple[int | None, int | None] = (None, None)
    model_phases: list[int] | None = None
    model_curves_ml: dict[str, list[float]] | None = None
    phases_follow_corrections: bool = False
    scar: np.ndarray | None = None
    network_scar: np.ndarray | None = None
    reference: np.ndarray | None = None
    reference_scar: np.ndarray | None = None
    anterior: np.ndarray | None = None
    values: Values = field(default_factory=dict)
    flags: list[Flag] = field(default_factory=list)
    _known: dict[tuple[Callable, tuple], Any] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def heart(self) -> Heart:
        """The image and the mask around the heart, from base to apex."""
        scan = self.scan
        return Heart.of(scan.voxels, self.mask, scan.world_from_voxel, scan.slice_positions_mm, self.labels)

    @property
    def source(self) -> Source | None:
        """The file or the DICOM stack that it was read from, if this run found that."""
        return self.input.image if self.input else None

    @property
    def frames(self) -> int:
        """How many there are."""
        return self.mask.shape[3]

    @cached_property
    def corrected_frames(self) -> list[int]:
        """The frames of a cine whose volumes a reader has changed, as far as that is known."""
        before = (self.model_curves_ml or {}) if self.corrected else {}
        changes = [
            np.abs(self.heart.volumes_ml[key] - ml) for key, ml in before.items() if key in self.heart.volumes_ml
        ]
        return np.flatnonzero(np.max(changes, axis=0) > _SAME_ML).tolist() if changes else []

    @cached_property
    def found_phases(self) -> tuple[int, ...] | None:
        """A cine's ED and ES and then the RV's, whatever was chosen. A correction leaves them where they were."""
        if self.frames == 1:
            return None
        if not (self.corrected and self.model_phases):
            found = find_phases(beat := first_beat(self.heart))
            return *found, *find_rv_phases(beat.areas_mm2["rv"], found)
        if self.phases_follow_corrections:
            return corrected_phases(self.heart, (self.model_phases[0], self.model_phases[1]), self.corrected_frames)
        return tuple(self.model_phases)

    @cached_property
    def phases(self) -> dict[str, int]:
        """The frames that are measured, under ``ED`` and ``ES``; or the only frame, under no name."""
        if (found := self.found_phases) is None:
            return {"": 0}
        return self._chosen(found[:2], self.chosen_phases)

    @cached_property
    def rv_phases(self) -> dict[str, int]:
        """The RV's frames. They are the LV's where those were chosen, and in a correction of release 0.3.0."""
        found = (self.found_phases or ())[2:] or tuple(self.phases.values())
        chosen = zip(self.chosen_rv_phases, self.chosen_phases, strict=True)
        return (
            self._chosen(found, [both if own is None else own for own, both in chosen])
            if self.frames > 1
            else self.phases
        )

    def _chosen(self, found: Sequence[int], chosen: Sequence[int | None]) -> dict[str, int]:
        ed, es = (own if named is None else named for own, named in zip(found, chosen, strict=True))
        if max(ed, es) >= self.frames:
            raise InputError(
                f"Frame {max(ed, es)} was named as ED or ES, but the frames run from 0 to {self.frames - 1}."
            )
        return {"ED": ed, "ES": es}

    @property
    def ed_frame(self) -> int:
        """End-diastole, or the only frame."""
        return next(iter(self.phases.values()))


def once[T, *Ts](find: Callable[[Case, *Ts], T]) -> Callable[[Case, *Ts], T]:
    """Keep what ``find`` gives with the case, for all the measures, checks and writers that ask."""

    @wraps(find)
    def known(case: Case, *which: *Ts) -> T:
        if (find, which) not in case._known:
            case._known[find, which] = find(case, *which)
        return case._known[find, which]

    return known
