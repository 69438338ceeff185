"""Entering a search's cases in the output folder, so that even one that is never reached has a row."""

import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, count
from pathlib import Path

from custom_components.common.errors import InputError
from custom_components.common.grouping import group_by
from custom_components.io.files import fingerprint, writing
from custom_components.io.store.folder import OutputFolder
from custom_components.io.store.matching import Input
from custom_components.io.store.record import Details, Record
from custom_components.io.tables import match_key

_FROM_SEARCH = ("pair", "pair_id", "height_cm", "weight_kg", "group", "kind", "test_set", "test_set_order", "beat")
_FROM_MANIFEST = ("ed_frame", "es_frame", "columns")
_ROOT_FILES = (".csv", ".html", ".json", ".png", ".txt", ".ctbl")


def register(
    folder: OutputFolder, inputs: Sequence[Input], excluded: Sequence[Input], stored: dict[str, Record]
) -> None:
    """Name the matched ``inputs``, and bring their records up to date. Call it under the cohort's lock.

    A case keeps its name whatever joins the cohort. It takes another only from a manifest, or when its input has
    been renamed. ``excluded`` cases leave the tables and keep their files.
    """
    _identify_pairs([*inputs, *excluded])
    _drop_unmade(folder, stored, inputs, excluded)
    names = _Names(folder, stored, [*inputs, *excluded])
    for one in sorted(inputs, key=lambda one: not one.item.get("renamed")):
        names.give(one)
    updates = [(one, _updated(one, folder.path)) for one in inputs]
    updates += [(one, replace(one.record, excluded=True)) for one in excluded if one.record]
    with folder.mask_lock():
        for one, record in updates:
            _update(folder, one, record)


def _identify_pairs(inputs: Sequence[Input]) -> None:
    for pair in group_by((one for one in inputs if one.item.get("pair")), lambda one: one.item["pair"]):
        pair_id = fingerprint(sorted(one.place for one in pair))
        for one in pair:
            one.item = {**one.item, "pair_id": pair_id}


def _drop_unmade(
    folder: OutputFolder, stored: dict[str, Record], inputs: Sequence[Input], excluded: Sequence[Input]
) -> None:
    """Forget the cases that never got a mask, once they are excluded or their input is gone."""
    wanted, unwanted = {one.name for one in inputs}, {one.name: one for one in excluded}
    for name, record in list(stored.items()):
        if name in wanted or len((case := folder.case(name)).listing()) > 1:
            continue
        if name in unwanted or (record.path and not os.path.lexists(folder.path / record.path)):
            with writing(case.path):
                (case.path / case.listing()[0]).unlink()
                case.path.rmdir()
            del stored[name]
            if name in unwanted:
                unwanted[name].record = None


class _Names:
    def __init__(self, folder: OutputFolder, stored: dict[str, Record], inputs: Sequence[Input]) -> None:
        self.folder, self.locations = folder, [one.location for one in inputs]
        self.taken = {match_key(name) for name in stored}
        self.holders = {match_key(one.name): one for one in inputs if one.record}
        self.wanted = {match_key(one.item["case"]) for one in inputs}

    def give(self, one: Input) -> None:
        wanted, record = one.item["case"], one.record
        key = match_key(wanted)
        if one.item.get("renamed"):
            holder = self.holders.get(key)
            if key in self.taken and holder is None:
                raise InputError(f"The manifest gives the name {wanted}, which another case in output_dir has.")
            if holder and holder is not one:
                self._move(holder, self._free(wanted))
            self._move(one, wanted)
        elif record is None:
            in_use = key in self.taken or (self.folder.path / wanted).is_file() or wanted.endswith(_ROOT_FILES)
            self._move(one, self._free(wanted, one.location.parent.name) if in_use else wanted)
        elif record.place not in ("", one.place) and not record.details.renamed and key not in self.taken:
            self._move(one, wanted)

    def _free(self, name: str, parent: str = "") -> str:
        led = [f"{parent}_{name}"] if parent and not parent.startswith(".") and not name.endswith(_ROOT_FILES) else []
        options = chain(led, (f"{name}_{number}" for number in count(2)))
        return next(option for option in options if match_key(option) not in self.taken | self.wanted)

    def _move(self, one: Input, name: str) -> None:
        if one.record and one.name != name:
            old, new = self.folder.case(one.name), self.folder.case(name)
            if any(location.is_relative_to(old.path.resolve()) for location in self.locations):
                raise InputError(f"{one.name} cannot be renamed, since its folder holds input. Keep output_dir apart.")
            with writing(new.path):
                old.path.rename(new.path)
            new.take_over_from(one.name)
            self.taken.discard(match_key(one.name))
            del self.holders[match_key(one.name)]
        one.name, self.holders[match_key(name)] = name, one
        self.taken.add(match_key(name))


def _updated(one: Input, root: Path) -> Record:
    """What a search does not say, such as a pair's name when one file is run alone, stays as it was."""
    record, item = one.record or Record(), one.item
    given = {key: item[key] for key in _FROM_SEARCH if item.get(key) is not None}
    if "columns" in item:
        given |= {key: item.get(key) for key in _FROM_MANIFEST}
    elif record.details.renamed or record.details.columns:
        given = {key: value for key, value in given.items() if key == "pair_id" or not getattr(record.details, key)}
    details: Details = replace(record.details, **given, renamed=record.details.renamed or bool(item.get("renamed")))
    unchanged = not record.input_sha256 or record.input_sha256 == one.sha256
    return replace(
        record,
        place=one.place,
        stamp=one.stamp if unchanged else record.stamp,
        path=None if details.renamed else _path_from(root, one.location),
        details=details,
        excluded=False,
    )


def _path_from(root: Path, location: Path) -> str:
    root = root.resolve()
    return Path(os.path.relpath(location, root) if root.drive == location.drive else location).as_posix()


def _update(folder: OutputFolder, one: Input, record: Record) -> None:
    """Another process may have finished the case since its record was read, so only this side's fields are written."""
    if record != one.record:
        case = folder.case(one.name)
        own = {key: getattr(record, key) for key in ("place", "stamp", "path", "details", "excluded")}
        one.record = replace(case.record() or record, **own)
        case.save(one.record)
