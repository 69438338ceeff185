"""Recognising an input among the cases that an output folder holds."""

import os
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from custom_components.common.errors import InputError
from custom_components.io.files import fingerprint
from custom_components.io.formats.reading import source_digest, source_files, source_location, source_part
from custom_components.io.store.record import Record


@dataclass(eq=False)
class Input:
    """A case that the search found, and the name and the record that it has in the output folder."""

    item: dict[str, Any]
    name: str = ""
    record: Record | None = None

    @cached_property
    def location(self) -> Path:
        """The file or folder that holds it."""
        return source_location(self.item["image"])

    @cached_property
    def place(self) -> str:
        """A hash of where it lies."""
        return fingerprint(self.location, source_part(self.item["image"]), self.item.get("test_set"))

    @cached_property
    def stamp(self) -> str:
        """A hash that changes whenever one of its files is written, replaced or moved."""
        try:
            states = [file.stat() for file in source_files(self.item["image"])]
        except OSError:
            return ""
        facts = [(state.st_size, state.st_mtime_ns, state.st_ctime_ns, state.st_ino) for state in states]
        return fingerprint(self.place, self.item.get("contrast"), facts)

    @cached_property
    def sha256(self) -> str:
        """Its content's hash, which is empty if it cannot be read."""
        if self.record and self.record.input_sha256 and self.stamp and self.record.stamp == self.stamp:
            return self.record.input_sha256
        try:
            return source_digest(self.item["image"]) + (self.item.get("contrast") or "")
        except InputError:
            return ""


def match(inputs: Sequence[Input], stored: dict[str, Record], root: Path) -> None:
    """Give each input the stored case that was made from it, if there is one.

    Content decides before place, so a case follows its input through any renaming. Copies stay separate cases.
    """
    free, places = dict(stored), {one.place for one in inputs}

    def is_gone(record: Record) -> bool:
        return record.place in places or record.path is None or not os.path.exists(root / record.path)

    def pair_up(of_input: Callable[[Input], Hashable], of_record: Callable[[str, Record], Hashable]) -> None:
        waiting: dict[Hashable, list[str]] = {}
        for name, record in free.items():
            if key := of_record(name, record):
                waiting.setdefault(key, []).append(name)
        for one in inputs if waiting else ():
            if one.record is None and (names := waiting.get(of_input(one))):
                one.name = names.pop(0)
                one.record = free.pop(one.name)

    pair_up(lambda one: one.stamp, lambda _, record: record.stamp)
    pair_up(lambda one: (one.sha256, one.place), lambda _, r: r.input_sha256 and (r.input_sha256, r.place))
    pair_up(lambda one: (one.sha256, one.item["case"]), lambda name, r: r.input_sha256 and (r.input_sha256, name))
    pair_up(lambda one: one.sha256, lambda _, record: is_gone(record) and record.input_sha256)
    pair_up(lambda one: one.place, lambda _, record: record.place)
