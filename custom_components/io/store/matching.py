"""Recognising an input among the cases that an output folder holds."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from custom_components.common.errors import InputError
from custom_components.io.files import fingerprint
from custom_components.io.formats.reading import is_plain, source_digest, source_files, source_location, source_part
from custom_components.io.store.record import Record
from custom_components.io.studies.description import CaseInput


@dataclass(eq=False)
class Entry:
    """An input, and the name and the record that it has in the output folder."""

    case: CaseInput
    name: str = ""
    record: Record | None = None

    @cached_property
    def location(self) -> Path:
        """The file or folder that holds it."""
        return source_location(self.case.image)

    @cached_property
    def place(self) -> str:
        """A hash of where it lies."""
        return fingerprint(self.location, source_part(self.case.image), self.case.details.test_set)

    @cached_property
    def stamp(self) -> str:
        """A hash that changes whenever one of its files is written, replaced or moved."""
        try:
            states = [file.stat() for file in source_files(self.case.image)]
        except OSError:
            return ""
        facts = [(state.st_size, state.st_mtime_ns, state.st_ctime_ns, state.st_ino) for state in states]
        return fingerprint(self.place, self.case.labelled.get("contrast"), facts)

    @cached_property
    def sha256(self) -> str:
        """Its content's hash, which is empty if it cannot be read."""
        if self.record and self.record.input_sha256 and self.stamp and self.record.stamp == self.stamp:
            return self.record.input_sha256
        try:
            return source_digest(self.case.image) + (self.case.labelled.get("contrast") or "")
        except InputError:
            return ""


def match(entries: Sequence[Entry], stored: dict[str, Record], root: Path) -> None:
    """Give each input the stored case that was made from its content, wherever it lay. Copies stay separate cases."""
    free, places = dict(stored), {one.place for one in entries}

    def has_left(record: Record) -> bool:
        if record.place in places or record.path is None or not (path := root / record.path).exists():
            return True
        return is_plain(path) and Entry(CaseInput("", path)).sha256 != record.input_sha256[:64]

    def pair_up(of_input: Callable[[Entry], Hashable], of_record: Callable[[str, Record], Hashable]) -> None:
        waiting: dict[Hashable, list[str]] = {}
        for name, record in free.items():
            if key := of_record(name, record):
                waiting.setdefault(key, []).append(name)
        for one in entries if waiting else ():
            if one.record is None and (names := waiting.get(of_input(one))):
                one.name = names.pop(0)
                one.record = free.pop(one.name)

    pair_up(lambda one: one.stamp, lambda _, record: record.stamp)
    pair_up(lambda one: (one.sha256, one.place), lambda _, r: r.input_sha256 and (r.input_sha256, r.place))
    pair_up(lambda one: (one.sha256, one.case.name), lambda name, r: r.input_sha256 and (r.input_sha256, name))
    sought = {one.sha256 for one in entries if one.record is None} if free else set()
    pair_up(lambda one: one.sha256, lambda _, r: r.input_sha256 in sought and has_left(r) and r.input_sha256)
    # An input that cannot be read just now has not been replaced, and nor has one that never got a mask.
    unread = {one.place for one in entries if one.record is None and not one.sha256} if free else set()
    pair_up(lambda one: one.place, lambda _, r: (r.place in unread or not r.mask_sha256) and r.place)
