"""Running a config's measures, checks and writers."""

from collections.abc import Iterable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

from custom_components.anatomy.flags import Flag
from custom_components.anatomy.labels import LabelSet
from custom_components.anatomy.views import View
from custom_components.checks.base import Check
from custom_components.common.errors import InputError
from custom_components.io.store.record import Values
from custom_components.measures.base import Column, Measure, blank
from custom_components.measures.case import Case
from custom_components.pipeline.provenance import source_sha256
from custom_components.writers.base import Writer

_MISSING = (
    "{} was part of this case's run, and cannot be loaded here. Run the case again, or work in its code's folder."
)
_BSA = Column("bsa_m2", "Body surface", "m²", 2)
_OF_THE_CASE = (
    Column("slices", "Slices", digits=0, quantity=False),
    Column("frames", "Frames", digits=0, quantity=False),
    Column("confidence", "Confidence", digits=3),
)


class Analysis:
    """All that is done with a mask. It is the same for a new mask and a corrected one.

    Args:
        measures, checks, writers: each list may hold lists, such as the defaults. One of our own parts takes the
            place of an earlier one with the same class and columns.
        view: that of the masks that this run makes. A stored case keeps its own.
        switch_off: the class names of measures, checks and writers to leave out.

    Attributes:
        sources: hashes of the plug-ins' code.
        missing: the parts that a stored case was run with, and that cannot be built again.
    """

    def __init__(
        self,
        measures: Sequence[Any] = (),
        checks: Sequence[Any] = (),
        writers: Sequence[Any] = (),
        labels: LabelSet | None = None,
        view: View | None = None,
        switch_off: Sequence[str] | str = (),
    ) -> None:
        parts = [_listed(kind, given) for kind, given in ((Measure, measures), (Check, checks), (Writer, writers))]
        off = set(switch_off.replace(",", " ").split() if isinstance(switch_off, str) else switch_off)
        names = sorted(type(part).__name__ for same in parts for part in same)
        if unknown := off - set(names):
            raise InputError(f"switch_off names {min(unknown)}, which is not one of {', '.join(names)}.")
        kept = [[part for part in same if type(part).__name__ not in off] for same in parts]
        (self.measures, self.checks, self.writers), self.every_check = kept, parts[1]
        self.labels, self.view = labels or LabelSet(), view or View()
        self.sources = [source_sha256(part.__class__) for same in parts for part in same]
        self.missing: list[str] = []

    def add_plug_ins_of(self, other: Analysis) -> None:
        """Take over the user's own classes that this lacks."""
        for own, more in ((self.measures, other.measures), (self.checks, other.checks), (self.writers, other.writers)):
            own += [part for part in more if source_sha256(part.__class__) and type(part) not in map(type, own)]

    @cached_property
    def columns(self) -> list[Column]:
        """Every column of numbers, in the tables' order."""
        declared = [column for measure in self.measures for column in measure.columns]
        return [*declared, _BSA, *(column.per_m2 for column in declared if column.indexed), *_OF_THE_CASE]

    def assess(self, case: Case, earlier: Iterable[Flag] = ()) -> None:
        """Fill in a case's ``values`` and add to its ``flags``.

        Args:
            earlier: the flags of its last assessment, which stand in for the checks that lack the image.
        """
        checks = [check for check in self.checks if case.view.name in check.views]
        case.flags += [Flag(_MISSING.format(name)) for name in self.missing]
        if not case.has_image:
            blind = {type(check).__name__ for check in checks if check.needs_image}
            case.flags += [flag for flag in earlier if flag.check in blind]
            checks = [check for check in checks if not check.needs_image]
        case.values |= {"bsa_m2": case.bsa_m2, "slices": case.heart.mask.shape[2], "frames": case.frames}
        if case.confidence is not None:
            case.values["confidence"] = sum(case.confidence[frame] for frame in case.phases.values()) / len(case.phases)
        for check in (check for check in checks if check.first):
            if not any(flag.withholds == "all" for flag in case.flags):
                case.flags[:0] = _flags(check, check.of_case(case))
        withheld = {flag.withholds for flag in case.flags}
        if "all" in withheld:
            return
        self._measure(case, beats=case.frames > 1 and "beat" not in withheld)
        for check in (check for check in checks if not check.first):
            case.flags += _flags(check, check.of_case(case))
            case.values |= check.facts(case) if case.frames == 1 else {}

    def of_pair(self, ed: Values, es: Values, view: str) -> tuple[Values, list[Flag]]:
        """Give the values and the flags that two lone stacks have together."""
        values = self._of_beat(ed, es, [measure for measure in self.measures if view in measure.views])
        values |= self._indexed(values, ed.get("bsa_m2") or es.get("bsa_m2"))
        checks = [check for check in self.checks if view in check.views]
        return values, [flag for check in checks for flag in _flags(check, check.of_pair(ed | values, es | values))]

    def _measure(self, case: Case, *, beats: bool) -> None:
        measures = [
            one for one in self.measures if case.view.name in one.views and (case.has_image or not one.needs_image)
        ]

        if unfit := [one for one in self.measures if case.view.name not in one.views and one.columns]:
            keys = ", ".join(column.key for one in unfit for column in one.columns if not column.optional)
            case.values |= blank("view", f"The {case.view.name} view does not give {keys}.")

        def of_frame(frame: int) -> Values:
            values: Values = {"_volumes_ml": {key: float(ml[frame]) for key, ml in case.heart.volumes_ml.items()}}
            for measure in measures:
                values |= measure.of_frame(case, frame)
            return values

        case.values |= of_frame(case.ed_frame)
        if case.frames > 1:
            case.values["_curves_ml"] = {key: case.heart.volumes_ml[key].round(1).tolist() for key in case.labels.names}
        if beats:
            case.values |= self._of_beat(dict(case.values), of_frame(case.phases["ES"]), measures)
            for measure in measures:
                case.values |= measure.of_cine(case)
        case.values |= self._indexed(case.values, case.bsa_m2)

    @staticmethod
    def _of_beat(ed: Values, es: Values, measures: Sequence[Measure]) -> Values:
        """A measure may lack what it needs of a stack that was measured before it was added."""
        values: Values = {}
        for measure in measures:
            with suppress(KeyError) if ed.get("frames") == 1 else nullcontext():
                values |= measure.of_beat(ed, es)
        return values

    def _indexed(self, values: Values, bsa_m2: float | None) -> Values:
        indexed = [column for column in self.columns if column.indexed and values.get(column.key) is not None]
        return {column.per_m2.key: values[column.key] / bsa_m2 for column in indexed} if bsa_m2 else {}


def _listed(kind: type, given: Sequence[Any]) -> list[Any]:
    parts = [part for item in given for part in (item if isinstance(item, list) else [item]) if part is not None]
    if strangers := [type(part).__name__ for part in parts if not isinstance(part, kind)]:
        raise InputError(f"{strangers[0]} is no custom_components.{kind.__name__}, so its list cannot hold it.")
    keys = [(type(part), *getattr(part, "columns", ()), source_sha256(part.__class__) and id(part)) for part in parts]
    return list(dict(zip(keys, parts, strict=True)).values())


def _flags(check: Check, flags: Iterable[Flag]) -> list[Flag]:
    return [replace(flag, check=type(check).__name__) for flag in flags]
