"""The optional table that picks cases, renames them, and says what is known of each."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from custom_components.common.errors import InputError
from custom_components.io.files import fingerprint
from custom_components.io.studies import kinds, layouts
from custom_components.io.studies.description import CaseInput, Details, hide_pair_names
from custom_components.io.tables import match_key, read_numbered_table

BODY_RANGES = {"height_cm": (30.0, 260.0), "weight_kg": (0.4, 500.0)}
_FRAMES = ("ed_frame", "es_frame", "rv_ed_frame", "rv_es_frame")
_SYNONYMS = {
    "name": ("name",),
    "kind": ("kind",),
    "height_cm": ("height_cm", "height"),
    "weight_kg": ("weight_kg", "weight"),
    **{key: (key,) for key in _FRAMES},
    "series": ("series", "series_number"),
}
_OTHER_UNITS = re.compile(r"(height|weight)_(in_)?(m|mm|metres|meters|in|inch|inches|ft|feet|g|grams|lbs?|pounds|st)")
UNKNOWN = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-")
_FOLDER_NAME = re.compile(r'[^./\\:*?"<>|\x00-\x1f][^/\\:*?"<>|\x00-\x1f]{0,119}')


class Manifest:
    """A table with the column ``case``.

    Attributes:
        renames: whether it gives any case a new name. The old names may then be patients', and no message quotes one.
    """

    def __init__(self, path: Path) -> None:
        self._file = path.name
        self._rows = read_numbered_table(path, ("case",))
        if not self._rows:
            raise InputError(f"{path.name} lists no case.")
        header = self._rows[0][1]
        if unit := next((column for column in header if _OTHER_UNITS.fullmatch(column)), None):
            raise InputError(f"{path.name} has the column {unit}. Give height_cm and weight_kg.")
        self._columns = {key: next((name for name in names if name in header), "") for key, names in _SYNONYMS.items()}
        self.renames = any(row.get(self._columns["name"]) for _, row in self._rows)

    def apply(
        self, cases: list[CaseInput], with_series: Callable[[CaseInput, kinds.Selection], CaseInput | None]
    ) -> tuple[list[CaseInput], list[CaseInput], dict[str, Details]]:
        """Give the cases that the rows name, the others, and the rows that name none of them.

        The name of a pair or a study picks all its cases.

        Args:
            with_series: gives a case with another series of its study, or None if it is not DICOM.
        """
        by_name: dict[str, list[CaseInput]] = defaultdict(list)
        for case in cases:
            for name in {match_key(name) for name in (case.name, case.details.pair, case.study_name) if name}:
                by_name[name].append(case)
        own_rows = {match_key(row["case"]) for _, row in self._rows}
        chosen: dict[tuple[CaseInput, object], CaseInput] = {}
        absent: dict[str, Details] = {}
        for line, row in self._rows:
            where = f"Line {line} of {self._file}"
            if not row["case"]:
                raise InputError(f"{where} has an empty cell in the column case.")
            wanted = row["case"] if match_key(row["case"]) in by_name else layouts.stem(Path(row["case"]))
            known = {key: row[own] for key, own in self._columns.items() if row.get(own, "").lower() not in UNKNOWN}
            selection = kinds.parse_series(known.get("series"), f"The series in line {line} of {self._file}")
            kind = kinds.parse_kind(known["kind"], where) if "kind" in known else None
            name, told, found = row.get("name", ""), self._told(row, known, where), by_name[match_key(wanted)]
            own: dict[str, Any] = _frames(known, where) | ({"kind": kind} if kind else {})
            if not found:
                absent[name or wanted] = Details(**told | own)
            picked = [case for case in found if case.study and case.details.kind == kind] or found
            for case in picked:
                # A study's frames and series are those of its first case; its other cases may have rows of their own.
                further = case.study and case is not picked[0]
                if further and (selection is not None or match_key(case.name) in own_rows):
                    continue
                new = case if selection is None else with_series(case, selection)
                if new is None:
                    raise InputError(f"{where} gives a series for a case that is not DICOM. Empty that cell.")
                if (case, selection) in chosen:
                    raise InputError(f"{where} names a case twice.")
                new = chosen[case, selection] = replace(
                    new, details=replace(new.details, **told | ({} if further else own))
                )
                if name:
                    new.rename(_new_name(case, wanted, name, where))
        if not chosen:
            raise InputError(f"No case of {self._file} was found. A dry_run without it lists the cases.")
        if len({match_key(case.name) for case in chosen.values()}) < len(chosen):
            raise InputError(f"{self._file} gives two cases the same name.")
        hide_pair_names(listed := list(chosen.values()))
        kept = {case for case, _ in chosen}
        return listed, [case for case in cases if case not in kept], absent

    def _told(self, row: dict[str, str], known: dict[str, str], where: str) -> dict[str, Any]:
        """Give what a row says of the patient, as fields of ``Details``."""
        columns = {column: text for column, text in row.items() if column not in ("case", *self._columns.values())}
        patient = match_key(row.get("patient", ""))
        joined = {} if patient in UNKNOWN else {"patient_id": fingerprint(patient)}
        return {"columns": columns, **_body(known, where), **joined}


def _new_name(case: CaseInput, wanted: str, name: str, where: str) -> str:
    if not _FOLDER_NAME.fullmatch(name):
        raise InputError(f"{where} gives a name that cannot be a folder's name.")
    if match_key(wanted) == match_key(case.name):
        return name
    if case.study_name:
        return name + case.name.removeprefix(case.study_name)
    return f"{name}_{layouts.phase_of(layouts.stem(layouts.file_of(case.image) or Path()))}"


def _frames(cells: dict[str, str], where: str) -> dict[str, Any]:
    frames = {}
    for key in cells.keys() & set(_FRAMES):
        match = re.fullmatch(r"\+?(\d{1,3})(?:[.,]0*)?", cells[key])
        if not match:
            raise InputError(f"{where} gives the {key} {cells[key]!r}. Give a whole number; frames count from 0.")
        frames[key] = int(match[1])
    for ed, es in (_FRAMES[:2], _FRAMES[2:]):
        if ed in frames and frames[ed] == frames.get(es):
            raise InputError(f"{where} gives one frame as both {ed} and {es}.")
    return frames


def _body(cells: dict[str, str], where: str) -> dict[str, float]:
    """A comma is a decimal mark: no height or weight has thousands."""
    body = {}
    for key in cells.keys() & BODY_RANGES:
        low, high = BODY_RANGES[key]
        match = re.fullmatch(rf"\+?(\d+(?:[.,]\d*)?(?:e[+-]?\d+)?)\s*(?:{key[-2:]})?", cells[key].lower())
        if not match or not low <= (value := float(match[1].replace(",", "."))) <= high:
            raise InputError(f"{where} gives the {key} {cells[key]!r}. Give a number from {low:g} to {high:g}.")
        body[key] = value
    return body
