"""The name of each case in an output folder. It follows the input's file, unless a manifest gave one."""

from collections.abc import Callable, Iterator, Sequence
from itertools import count

from custom_components.common.errors import InputError
from custom_components.io.store.matching import Entry
from custom_components.io.store.record import Record
from custom_components.io.tables import match_key

# A case of such a name would stand in the way of the tables.
_ROOT_FILES = (".csv", ".html", ".json", ".png", ".txt", ".ctbl", ".md")


def remember_names(entries: Sequence[Entry], stored: dict[str, Record]) -> None:
    """Give each case that a manifest once renamed that name again.

    When known files change places, the name stays with the place, as the manifest would have it. When a file moves on
    and a new one takes its place, the name goes with the former.
    """
    matched, own_names = {one.name for one in entries}, {match_key(one.case.name) for one in entries}
    for one in entries:
        if one.record and _was_renamed_unrecorded(one, one.record) and match_key(one.name) not in own_names:
            one.record.details.given_name = one.name
    at_place = {record.place: (name, record.details.given_name) for name, record in stored.items()}
    claims: list[tuple[int, str, Entry]] = []
    for one in entries:
        holder, name = at_place.get(one.place, ("", None))
        claims += [(0 if one.record or holder not in matched else 2, name, one)] if name else []
        claims += [(1, own, one)] if one.record and (own := one.record.details.given_name) else []
    taken = {match_key(one.case.name) for one in entries if one.case.details.given_name}
    for _, name, one in sorted(claims, key=lambda claim: claim[0]):
        if not one.case.details.given_name:
            one.case.rename(next(option for option in _options(name) if match_key(option) not in taken))
            taken.add(match_key(one.case.name))


def choose_names(
    entries: Sequence[Entry], others: Sequence[str], is_fixed: Callable[[Entry], bool]
) -> dict[Entry, str]:
    """Give the names that the cases should have beside ``others``, whose inputs are not part of this run."""
    names = {one: one.name for one in entries if one.record and is_fixed(one)}
    taken = {match_key(name) for name in (*others, *names.values())}
    wanted = {match_key(one.case.name) for one in entries}
    for one in sorted(entries, key=lambda one: not one.case.details.given_name):
        name, given = one.case.name, one.case.details.given_name
        if given and (names[one] != name if one in names else match_key(name) in taken):
            raise InputError(f"No case can be renamed {name}: another has that name, or its folder holds input.")
        free = (
            option
            for option in _options(name, one.location.parent.name)
            if match_key(option) not in taken
            and (option == name or match_key(option) not in wanted)
            and not option.endswith(_ROOT_FILES)
        )
        taken.add(match_key(names.setdefault(one, next(free))))
    return names


def _options(name: str, folder: str = "") -> Iterator[str]:
    yield from (name, f"{folder}_{name}") if folder and not folder.startswith(".") else (name,)
    yield from (f"{name}_{number}" for number in count(2))


def _was_renamed_unrecorded(one: Entry, record: Record) -> bool:
    """Format 1 does not say that a manifest gave the name, and nor does a record of format 2 that was made from it."""
    stayed = record.place in ("", one.place) or record.release == "0.2.0"
    unrelated = match_key(one.case.name) not in match_key(one.name)
    return bool(record.kind is None and record.mask_sha256 and stayed and unrelated)
