"""The output folder as a whole: its cases, its locks, and whether it can be written."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from custom_components.common.errors import InputError
from custom_components.common.settings import as_path
from custom_components.io.files import write_bytes, writing
from custom_components.io.store.case_folder import CaseFolder
from custom_components.io.store.record import Record
from custom_components.io.studies.layouts import RECORD_SUFFIX

_NOTES = ".notes.json"
_PROBE_BYTES = 2**16


class OutputFolder:
    """A folder for each case. Everything else in it is derived from those."""

    def __init__(self, path: object) -> None:
        self.path = as_path(path, "output_dir")
        self._locks = {name: FileLock(self.path / name) for name in (".cohort.lock", ".masks.lock")}

    def case(self, name: str) -> CaseFolder:
        """Give a case's folder, which need not exist."""
        return CaseFolder(self.path, name)

    def records(self) -> dict[str, Record]:
        """Read every case's record. A renaming that was interrupted, or done by hand, is completed."""
        records = {}
        for name in sorted(entry.name for entry in os.scandir(self.path) if entry.is_dir() and entry.name[0] != "."):
            case = self.case(name)
            if record := case.record() or self._adopted(case):
                records[name] = record
        return records

    def check_writable(self) -> None:
        """Fail now, not after the cases, if the disk is full or read-only or a spreadsheet holds a table."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"The output_dir {self.path} is a file.")
        probe = self.path / f".probe-{os.getpid()}"
        write_bytes(probe, bytes(_PROBE_BYTES))
        probe.unlink()
        for table in self.path.glob("*.csv"):
            with writing(table), table.open("ab"):
                pass

    @contextmanager
    def cohort_lock(self) -> Iterator[None]:
        """Held while cases are named or the tables derived. Take it before :meth:`mask_lock`, never after."""
        with self._lock(".cohort.lock"):
            yield

    @contextmanager
    def mask_lock(self) -> Iterator[None]:
        """Held, briefly, while a mask, a review or a record is read and then replaced."""
        with self._lock(".masks.lock"):
            yield

    def notes(self) -> list[str]:
        """Give what the latest search said of the files that it left out, and of each series."""
        return json.loads((self.path / _NOTES).read_bytes()) if (self.path / _NOTES).exists() else []

    def save_notes(self, lines: list[str]) -> None:
        """Replace the notes."""
        write_bytes(self.path / _NOTES, json.dumps(lines).encode())

    @contextmanager
    def _lock(self, name: str) -> Iterator[None]:
        lock = self._locks[name]
        with writing(self.path):
            lock.acquire(poll_interval=0.002)
        try:
            yield
        finally:
            lock.release()

    def _adopted(self, case: CaseFolder) -> Record | None:
        names = [name for name in case.listing() if name.endswith(RECORD_SUFFIX) and not name.startswith(".")]
        if len(names) != 1 or names[0] == case.name + RECORD_SUFFIX:
            return None
        try:
            Record.parse(Path(case.path, names[0]).read_bytes())
        except (ValueError, KeyError, TypeError):
            return None
        case.take_over_from(names[0].removesuffix(RECORD_SUFFIX))
        return case.record()
