"""Choosing the series that a bundle gets, and saying what each of the others was taken for."""

from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from custom_components.io.formats.archives import place_on_disk
from custom_components.io.formats.dicom.headers import DicomImage
from custom_components.io.formats.dicom.stack import DicomStack, series_label
from custom_components.io.formats.dicom.traits import FLOW, LOCALISER, MAGNITUDE, TAGGING
from custom_components.io.studies import kinds
from custom_components.io.studies.acquisitions import step_mm
from custom_components.io.studies.assembly import STRAY, LeftOut
from custom_components.io.studies.classification import MANY_SLICES, Series, classify
from custom_components.io.studies.substacks import STACK_SLICES

_WHOLE_HEART_MM = 85
_WHOLE_SHARE = 0.8
# Planning and stress protocols sample the heart with up to this many slices.
_SAMPLED_SLICES = 4
# Early enhancement and the search for thrombus use a longer inversion time than nulls the wall.
_LONG_INVERSION_MS = 440
# Late enhancement follows the early one by more than this.
_LATER_S = 240


@dataclass
class DicomStudy:
    """One examination of one patient.

    Attributes:
        folder: what it is named after.
        copy: tells it from other folders of one zip with the same identifiers.
        damaged: the folders that hold a DICOM file which could not be read.
    """

    folder: Path
    frames: list[DicomImage]
    copy: str = ""
    damaged: frozenset[Path] = frozenset()
    left_out: LeftOut = field(init=False, default_factory=list)
    series: list[Series] = field(init=False)

    def __post_init__(self) -> None:
        self.series = classify(self.frames, self.left_out)

    def choose(self, view: str, selection: kinds.Selection | None = None) -> list[tuple[str, Series]]:
        """Give the series that become cases, each with what its case adds to the study's name."""
        if selection is not None:
            return [("", self._selected(selection, view))]
        present = [kind for kind in kinds.WANTED[view] if any(_serves(series, kind) for series in self.series)]
        if view == kinds.ALL and present:
            return [(kinds.CASE_SUFFIXES[kind], self._best(self.series, (kind,))) for kind in present]
        return [("", self._best(self.series, kinds.WANTED[view]))]

    def _selected(self, selection: kinds.Selection, view: str) -> Series:
        if isinstance(selection, str):
            candidates = [series for series in self.series if series.kind == selection]
        else:
            candidates = classify([f for f in self.frames if f.series[0] in selection], [], trusted=True)
            if all(len(series.stack.slices) < STACK_SLICES for series in candidates):
                # Where each slice is a series, any of their numbers names the stack.
                candidates = [
                    s for s in self.series if any(f.series[0] in selection for f in s.stack.frames)
                ] or candidates
            candidates = [self._as_in_study(series) for series in candidates]
        if candidates:
            return self._best(candidates, kinds.WANTED[view], asked=True)
        asked = selection if isinstance(selection, str) else f"series {', '.join(map(str, sorted(selection)[:20]))}"
        problem = (
            f"The study holds no {asked} to segment. It has {series_label(self.frames)}; a dry_run describes them."
        )
        any_series = self.series[0]
        stack = DicomStack([], problem, identity=self.frames[0].study + self.copy, place=self.place)
        return replace(any_series, stack=stack, kind=kinds.OTHER, numbers=frozenset())

    @property
    def place(self) -> Path:
        """The folder or zip on disk that holds the study."""
        return place_on_disk(self.folder)

    def _as_in_study(self, series: Series) -> Series:
        """The other series may be what showed its plane."""
        frames = set(series.stack.frames)
        return next((known for known in self.series if set(known.stack.frames) == frames), series)

    def _best(self, candidates: list[Series], wanted: tuple[str, ...], *, asked: bool = False) -> Series:
        """Of equally suitable series that cover the heart, the first is the one at rest, and the last the late one."""
        rank = partial(_rank, wanted=wanted)
        top = max(map(rank, candidates))
        equals = [series for series in candidates if rank(series) == top]
        enough_mm = min(_WHOLE_HEART_MM, _WHOLE_SHARE * max(map(_length_mm, equals)))
        covering = [series for series in equals if _length_mm(series) >= enough_mm]
        best = max(reversed(covering), key=_scar_rank) if covering[0].kind == kinds.LATE_ENHANCEMENT else covering[0]
        flags = [*_choice_flags(best, candidates), *self._gap_flags(best)]
        if not asked and _is_unsuitable(best):
            flags.append(
                f"The study holds no {wanted[0]}, so {series_label(best.stack.frames)} was taken: {_words(best)}. "
                "Check that the export is whole."
            )
        return replace(best, stack=replace(best.stack, flags=tuple(flags), identity=best.stack.identity + self.copy))

    def _gap_flags(self, best: Series) -> list[str]:
        flags = []
        stack = best.stack
        if self.damaged and any(frame.folder in self.damaged for frame in stack.frames):
            flags.append("A DICOM file beside the stack could not be read. Check that no slice is missing.")
        unused = [
            frames for frames, why in self.left_out if why == STRAY and frames[0].traits == stack.reference.traits
        ]
        alike = [series for series in self.series if (series.kind, series.with_phase) == (best.kind, best.with_phase)]
        others = [series.stack.slices for series in alike if not series.stack.reference.traits.derived]
        for slices in (*others, *([frames] for frames in unused)):
            if _continues(slices, stack):
                flags.append(
                    f"{series_label(frames[0] for frames in slices).capitalize()} continues the stack but was left "
                    "out, since it may be another acquisition. Check that no part of the heart is missing."
                )
        return list(dict.fromkeys(flags))

    def describe(self, name: str, chosen: list[tuple[str, Series]]) -> list[str]:
        """Give a line for each series. ``chosen`` holds the study's cases by name."""
        used = {frame for _, series in chosen for frame in series.stack.frames}
        lines = [(series, f"used for {case}") for case, series in chosen if series.stack.slices]
        lines += [(series, "not segmented") for series in self.series if not used.intersection(series.stack.frames)]
        texts = [
            (min(s.numbers), f"{name}, {series_label(s.stack.frames)}: {_words(s)}, {s.stack.size}; {use}.")
            for s, use in lines
        ]
        described = {frame.series[0] for series, _ in lines for frame in series.stack.frames}
        rest = {int(frame.series[0]): why for frames, why in self.omitted(chosen) for frame in frames}
        texts += [(n, f"{name}, series {n}: {why}; not segmented.") for n, why in rest.items() if n not in described]
        return [text for _, text in sorted(texts)]

    def omitted(self, chosen: list[tuple[str, Series]]) -> LeftOut:
        """Give the images that no case uses, with the reason."""
        used = {frame for _, series in chosen for frame in series.stack.frames}
        others = [(series.stack.frames, _why_not(series, [best for _, best in chosen])) for series in self.series]
        return [([f for f in dict.fromkeys(frames) if f not in used], why) for frames, why in (*self.left_out, *others)]


def _serves(series: Series, kind: str) -> bool:
    plane = kinds.AXIAL if kind == kinds.AXIAL_CINE else kinds.SHORT_AXIS
    return series.kind == kind and series.plane == plane and len(series.stack.slices) >= STACK_SLICES


def _rank(series: Series, wanted: tuple[str, ...]) -> tuple[bool, ...]:
    stack, traits = series.stack, series.stack.reference.traits
    plane = kinds.AXIAL if wanted[0] == kinds.AXIAL_CINE else kinds.SHORT_AXIS
    late = series.kind == kinds.LATE_ENHANCEMENT
    return (
        *(_serves(series, kind) for kind in wanted),
        series.purpose != LOCALISER,
        len(stack.slices) >= STACK_SLICES,
        series.purpose is None,
        series.kind != kinds.LONG_AXIS_CINE,
        len(stack.slices[0]) > 1,
        series.plane == plane,
        series.kind != kinds.OTHER,
        not traits.derived or (late and traits.phase_sensitive),
        traits.component == MAGNITUDE or late,
        len(stack.slices) > _SAMPLED_SLICES,
        not traits.stressed,
        # Flow, tagging and perfusion that their headers do not name have phase images, are spoiled, or are not gated.
        not series.with_phase or late,
        not traits.spoiled or late,
        len({frame.trigger_ms for frame in stack.slices[0]}) > 1,
    )


def _scar_rank(series: Series) -> tuple[bool, ...]:
    """In a magnitude image, a wall that was inverted too briefly is bright, and looks like scar. In PSIR it is dark."""
    first = series.stack.reference
    nulled = (first.inversion_ms or 0) < _LONG_INVERSION_MS
    return nulled, first.traits.component != MAGNITUDE, first.traits.phase_sensitive, not first.traits.derived


def _length_mm(series: Series) -> float:
    """Give the length that the slices cover. Three slices far apart sample a heart, and do not cover it."""
    heights = series.stack.positions_mm
    return len(heights) * min(step_mm(heights), 12.0) if len(heights) > 1 else 0.0


def _is_unsuitable(series: Series) -> bool:
    first = series.stack.reference
    sure = first.traits.named_long_axis or len(series.stack.slices) < MANY_SLICES
    return series.purpose in (FLOW, TAGGING) or (series.kind == kinds.LONG_AXIS_CINE and sure)


def _choice_flags(best: Series, candidates: list[Series]) -> list[str]:
    rivals = [series for series in candidates if series is not best and _is_rival(series, best)]
    ours, flags = series_label(best.stack.frames), []
    if others := [label for series in rivals if (label := series_label(series.stack.frames)) != ours]:
        example = "early and late" if best.kind == kinds.LATE_ENHANCEMENT else "at rest and under stress"
        flags.append(
            f"The study holds more than one {_words(best)} acquisition, such as {example}: "
            f"{ours} was taken, and not {' or '.join(dict.fromkeys(others))}. Set series to choose."
        )
    if len(others) < len(rivals):
        numbers = [int(frame.instance[0]) for frame in best.stack.frames]
        flags.append(
            f"{ours.capitalize()} holds more than one image of each slice and frame, and its headers do not say how "
            "they differ: they may be two acquisitions, or magnitude and phase without the vendor's private tags. "
            f"The set that starts at instance number {min(numbers)} was taken. If it is the wrong one, export the "
            "study with its private tags, or export the right images alone."
        )
    return flags


def _is_rival(series: Series, best: Series) -> bool:
    """Tell another acquisition of the same thing from another reconstruction of the same data."""
    ours, theirs = best.stack.reference, series.stack.reference
    alike = (series.kind, series.plane, series.purpose) == (best.kind, best.plane, best.purpose)
    if not alike or len(series.stack.slices) < STACK_SLICES:
        return False
    pause_s = theirs.acquired_s - ours.acquired_s if theirs.acquired_s and ours.acquired_s else 0
    return (best.kind == kinds.LATE_ENHANCEMENT and pause_s > _LATER_S and not theirs.traits.derived) or (
        series.with_phase <= best.with_phase
        and theirs.traits.component == ours.traits.component
        and theirs.traits.phase_sensitive == ours.traits.phase_sensitive
        and (theirs.traits.derived == ours.traits.derived or len(best.stack.slices) <= _SAMPLED_SLICES)
    )


def _continues(slices: list[list[DicomImage]], stack: DicomStack) -> bool:
    """Tell whether nearly parallel slices lie mostly past an end of a stack, and near it."""
    normal, heights = stack.reference.normal, stack.positions_mm
    if len(heights) < STACK_SLICES or abs(slices[0][0].normal @ normal) < 0.98:
        return False
    centres = np.array([_centre(frames[0]) for frames in slices]) @ normal
    past = np.maximum(heights[0] - centres, centres - heights[-1]) / step_mm(heights)
    return bool((past > 0.6).mean() >= 1 / 3 and past.min() < 3.5)


def _centre(frame: DicomImage) -> np.ndarray:
    half_mm = np.multiply(frame.shape, frame.pixel_mm)[::-1] / 2
    return frame.position + half_mm @ np.reshape(frame.orientation, (2, 3))


def _words(series: Series) -> str:
    traits = series.stack.reference.traits
    notes = [series.purpose, traits.derived and "derived", traits.component != MAGNITUDE and "real-valued"]
    if series.kind == kinds.LATE_ENHANCEMENT and series.plane != kinds.SHORT_AXIS:
        notes.append("not short-axis")
    detail = ", ".join(note for note in notes if note)
    return f"{series.kind} ({detail})" if detail else series.kind


def _why_not(series: Series, chosen: list[Series]) -> str:
    if series.kind == kinds.LONG_AXIS_CINE:
        return "a long-axis view"
    if series.kind == kinds.OTHER:
        return series.purpose or ("not a cine" if len(series.stack.slices[0]) == 1 else "a cine in another plane")
    return f"another {_words(series)}" if any(best.kind == series.kind for best in chosen) else _words(series)
