"""The optional table that picks cases, renames them, and says what is known of each."""

import re
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

from custom_components.common.errors import InputError
from custom_components.io.studies import kinds, layouts
from custom_components.io.tables import match_key, read_numbered_table

Item = dict[str, Any]
BODY_RANGES = {"height_cm": (30.0, 260.0), "weight_kg": (0.4, 500.0)}
_SYNONYMS = {
    "name": ("name", "study_name", "study"),
    "height_cm": ("height_cm", "height"),
    "weight_kg": ("weight_kg", "weight"),
    "ed_frame": ("ed_frame",),
    "es_frame": ("es_frame",),
    "series": ("series", "series_number"),
}
_OTHER_UNITS = re.compile(r"(height|weight)_(in_)?(m|mm|metres|meters|in|inch|inches|ft|feet|g|grams|lbs?|pounds|st)")
_UNKNOWN = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-")
_FOLDER_NAME = re.compile(r'[^./\\:*?"<>|\x00-\x1f][^/\\:*?"<>|\x00-\x1f]{0,119}')


class Manifest:
    """A table with the column ``case``.

    Attributes:
        renames: whether it gives any case a new name. The old names may then be patients', and no message quotes one.
        listed: the old names of the cases that :meth:`apply` picked.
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
        self.listed: set[str] = set()

    def apply(self, cases: list[Item], with_series: Callable[[Item, kinds.Selection], Item | None]) -> list[Item]:
        """Keep the cases that the rows name. The name of a pair or a study picks all its cases.

        Args:
            with_series: gives a case with another series of its study, or None if it is not DICOM.
        """
        by_name: dict[str, list[Item]] = defaultdict(list)
        for case in cases:
            for name in {match_key(case[key]) for key in ("case", "pair", "study") if key in case}:
                by_name[name].append(case)
        own_rows = {match_key(row["case"]) for _, row in self._rows}
        chosen: dict[tuple[str, object], tuple[Item, Item]] = {}
        for line, row in self._rows:
            where = f"Line {line} of {self._file}"
            named = "a case" if self.renames else f"the case {row['case']!r}"
            if not row["case"]:
                raise InputError(f"{where} has an empty cell in the column case.")
            wanted = row["case"] if match_key(row["case"]) in by_name else layouts.stem(Path(row["case"]))
            if match_key(wanted) not in by_name:
                raise InputError(f"{where} names {named}, which was not found. A dry_run without it lists the cases.")
            cells = {key: row.get(column, "") for key, column in self._columns.items()}
            known = {key: text for key, text in cells.items() if text.lower() not in _UNKNOWN}
            selection = kinds.parse_series(known.get("series"), f"The series in line {line} of {self._file}")
            picked = by_name[match_key(wanted)]
            for case in picked:
                # A study's frames and series are those of its first case; its other cases may have rows of their own.
                further = "study" in case and case is not picked[0]
                if further and (selection is not None or match_key(case["case"]) in own_rows):
                    continue
                item = case if selection is None else with_series(case, selection)
                if item is None:
                    raise InputError(f"{where} gives a series for a case that is not DICOM. Empty that cell.")
                if (case["case"], selection) in chosen:
                    raise InputError(f"{where} names {named} twice.")
                item = {**item, **_body(known, where), **({} if further else _frames(known, where))}
                item |= {"series": known["series"]} if selection is not None else {}
                item |= {"columns": self._carried(row), **_renamed(case, wanted, cells["name"], where)}
                chosen[case["case"], selection] = case, item
        names = [match_key(item["case"]) for _, item in chosen.values()]
        if len(set(names)) < len(names):
            raise InputError(f"{self._file} gives two cases the same name.")
        self.listed = {old for old, _ in chosen}
        return _rename_groups(list(chosen.values()))

    def _carried(self, row: dict[str, str]) -> dict[str, str]:
        return {column: text for column, text in row.items() if column not in ("case", *self._columns.values())}


def _renamed(case: Item, wanted: str, name: str, where: str) -> Item:
    if not name:
        return {}
    if not _FOLDER_NAME.fullmatch(name):
        raise InputError(f"{where} gives a name that cannot be a folder's name.")
    if match_key(wanted) == match_key(case["case"]):
        return {"case": name, "renamed": True}
    if "study" in case:
        return {"case": name + case["case"].removeprefix(case["study"]), "study": name, "renamed": True}
    phase = layouts.phase_of(layouts.stem(layouts.file_of(case["image"]) or Path()))
    return {"case": f"{name}_{phase}", "pair": name, "renamed": True}


def _rename_groups(chosen: list[tuple[Item, Item]]) -> list[Item]:
    """A pair or a study whose cases were renamed one by one must not keep the old name, which may be a patient's."""
    new_names: dict[tuple[str, str], str] = {}
    for old, new in chosen:
        if new.get("renamed") and "pair" in old:
            name = new["pair"] if new["pair"] != old["pair"] else layouts.patient_of(new["case"])
            new_names.setdefault(("pair", old["pair"]), name)
        if new.get("renamed") and "study" in old:
            new_names.setdefault(("study", old["study"]), new["study"] if new["study"] != old["study"] else new["case"])
    return [
        {**new, **{key: new_names.get((key, old[key]), old[key]) for key in ("pair", "study") if key in old}}
        for old, new in chosen
    ]


def _frames(cells: dict[str, str], where: str) -> dict[str, int]:
    frames = {}
    for key in cells.keys() & {"ed_frame", "es_frame"}:
        match = re.fullmatch(r"\+?(\d{1,3})(?:[.,]0*)?", cells[key])
        if not match:
            raise InputError(f"{where} gives the {key} {cells[key]!r}. Give a whole number; frames count from 0.")
        frames[key] = int(match[1])
    if len(set(frames.values())) < len(frames):
        raise InputError(f"{where} gives one frame as both ed_frame and es_frame.")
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
