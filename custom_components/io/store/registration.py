"""Entering a search's cases in the output folder, so that even one that is never reached has a row."""

import os
import uuid
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from custom_components.io.files import writing
from custom_components.io.store.folder import SET_ASIDE, OutputFolder
from custom_components.io.store.matching import Entry
from custom_components.io.store.naming import choose_names
from custom_components.io.store.record import Record
from custom_components.io.studies.description import hide_pair_names
from custom_components.io.tables import match_key


def register(
    folder: OutputFolder, entries: Sequence[Entry], excluded: Sequence[Entry], stored: dict[str, Record], one_file: bool
) -> None:
    """Name the matched ``entries``, and give their records what this search says. Call it under the cohort's lock.

    Args:
        excluded: these leave the tables and keep their files.
        one_file: the search saw no file beside its own, so a case that has not moved keeps its name and its pair.
    """
    _name_pairs(entries, one_file)
    root = folder.path.resolve()
    inside = [one.location.relative_to(root) for one in (*entries, *excluded) if one.location.is_relative_to(root)]
    holding_input = {part for path in inside for part in path.parts[:1]}

    def is_fixed(one: Entry) -> bool:
        stays = one_file and one.record and one.record.place == one.place and not one.case.details.given_name
        return bool(stays) or one.name in holding_input

    with folder.mask_lock():
        others = _retire(folder, stored, entries, excluded, holding_input)
        shelved = [one for one in excluded if one.record]
        for one in shelved:
            one.case.name = one.name
        names = choose_names([*entries, *shelved], others, is_fixed)
        for one in entries:
            one.case.name = names[one]
        _rename(folder, names)
        for one in entries:
            _update(folder, one, _updated(one, root))
        for one in shelved:
            _update(folder, one, replace(one.record or Record(), excluded=True))


def _name_pairs(entries: Sequence[Entry], one_file: bool) -> None:
    for one in entries if one_file else ():
        if one.record and one.record.place == one.place:
            one.case.details.pair, one.case.details.pair_id = one.record.details.pair, one.record.details.pair_id
    hide_pair_names([one.case for one in entries])


def _retire(
    folder: OutputFolder,
    stored: dict[str, Record],
    entries: Sequence[Entry],
    excluded: Sequence[Entry],
    holding_input: set[str],
) -> list[str]:
    """Take out the cases whose place another image has taken, and those that never got a mask and now will not.

    A reader's work is set aside, and counts again if its image comes back. Gives the other batches' cases.
    """
    places, others = {one.place for one in (*entries, *excluded)}, []
    matched, unwanted = {one.name for one in entries}, {one.name: one for one in excluded}
    for name, record in ((name, record) for name, record in stored.items() if name not in matched):
        case = folder.case(name)
        gone = name in unwanted or bool(record.path and not os.path.lexists(folder.path / record.path))
        replaced = record.place in places and name not in unwanted
        if not (replaced or (gone and len(case.listing()) == 1)):
            others += [] if name in unwanted else [name]
            continue
        if name in holding_input or not case.has_readers_work(record):
            case.clear(record)
            record = Record()
        if name in holding_input or len(case.listing()) == 1:
            case.remove_record()
        else:
            case.save(replace(record, place="", stamp="", path=None, excluded=True))
            _move(folder, name, SET_ASIDE + uuid.uuid4().hex[:8])
        if name in unwanted:
            unwanted[name].record = None
    return others


def _rename(folder: OutputFolder, names: dict[Entry, str]) -> None:
    """Cases that exchange their names step aside first."""
    moving = [one for one, name in names.items() if one.record and one.name != name]
    wanted = {match_key(name) for name in names.values()}
    for one in (one for one in moving if match_key(one.name) in wanted):
        one.name = _move(folder, one.name, SET_ASIDE + uuid.uuid4().hex[:8])
    for one, name in names.items():
        one.name = _move(folder, one.name, name) if one.record and one.name != name else name


def _move(folder: OutputFolder, old: str, new: str) -> str:
    with writing(folder.path / new):
        (folder.path / old).rename(folder.path / new)
    folder.case(new).take_over_from(old)
    return new


def _updated(one: Entry, root: Path) -> Record:
    details, location = one.case.details, one.location
    path = Path(os.path.relpath(location, root) if root.drive == location.drive else location).as_posix()
    record, path_or_none = one.record or Record(), None if details.given_name else path
    stamp = one.stamp if not record.input_sha256 or one.sha256 else ""
    return replace(record, place=one.place, stamp=stamp, path=path_or_none, details=details, excluded=False)


def _update(folder: OutputFolder, one: Entry, record: Record) -> None:
    """Another process may have finished the case since its record was read, so only this side's fields are written."""
    if record != one.record:
        case = folder.case(one.name)
        own = {key: getattr(record, key) for key in ("place", "stamp", "path", "details", "excluded")}
        one.record = replace(case.record() or record, **own)
        case.save(one.record)
