"""The output folder as a whole: its cases, its locks, and whether it can be written."""

import errno
import json
import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from filelock import BaseFileLock, FileLock

from custom_components.common.errors import InputError, OutputError
from custom_components.common.settings import as_path
from custom_components.io.files import write_bytes, writing
from custom_components.io.store.case_folder import CaseFolder
from custom_components.io.store.migration import unlisted_state
from custom_components.io.store.record import Record, Values
from custom_components.io.studies.layouts import RECORD_SUFFIX

SET_ASIDE = "set_aside_"
_STATE = ".folder.json"
_PROBE_BYTES = 2**16


@dataclass
class FolderState:
    """What is known of the folder apart from its cases.

    Attributes:
        written: the files beside the cases that a run wrote. No other is ever replaced or removed.
        notes: what the latest search said of each series, and of the files that it left out.
        absent: by name, the ``Details`` of the cases that the latest manifest listed and the search did not find.
        group_by: the column that a user chose to summarise by.
        ranges: the lab's own reference ranges.
        unlisted: how many cases the latest manifest left out.
    """

    written: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    absent: dict[str, Values] = field(default_factory=dict)
    group_by: str | None = None
    ranges: list[Values] | None = None
    unlisted: int = 0


class OutputFolder:
    """A folder for each case. Everything else in it is derived from those."""

    def __init__(self, path: object) -> None:
        self.path = as_path(path, "output_dir")
        # By process, since a forked one may not use its parent's.
        self._locks: dict[tuple[int, str], BaseFileLock] = {}

    def case(self, name: str) -> CaseFolder:
        """Give a case's folder, which need not exist."""
        return CaseFolder(self.path, name)

    def names(self) -> list[str]:
        """List the folders that may hold a case."""
        entries = os.scandir(self.path) if self.path.is_dir() else ()
        return sorted(entry.name for entry in entries if entry.is_dir() and entry.name[0] != ".")

    def records(self) -> dict[str, Record]:
        """Read every case's record. A renaming that was interrupted, or done by hand, is completed."""
        records = {}
        for name in self.names():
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

    def cohort_lock(self) -> AbstractContextManager[None]:
        """Held while cases are named or the tables derived. Take it before :meth:`mask_lock`, never after."""
        return self._lock(".cohort.lock")

    def mask_lock(self) -> AbstractContextManager[None]:
        """Held, briefly, while a mask, a review or a record is read and then replaced."""
        return self._lock(".masks.lock")

    def state(self) -> FolderState:
        """Read it. To change it, hold the cohort's lock."""
        with suppress(FileNotFoundError):
            return FolderState(**json.loads((self.path / _STATE).read_bytes()))
        return FolderState(**unlisted_state(self.path))

    def save_state(self, state: FolderState) -> None:
        """Write it."""
        write_bytes(self.path / _STATE, json.dumps(asdict(state)).encode())

    def claim(self, state: FolderState, *names: str) -> None:
        """Note that a run writes these files, unless one of them is somebody else's."""
        new = [name for name in names if name not in state.written]
        if taken := [name for name in new if (self.path / name).exists()]:
            raise OutputError(f"{self.path / taken[0]} is in the way, and no run wrote it. Move it, and run again.")
        if new:
            state.written += new
            self.save_state(state)

    @contextmanager
    def replacing_files(self, state: FolderState) -> Iterator[Callable[[str], Path]]:
        """Give the path for each file that is written, and then remove those of earlier runs that were not."""
        fresh = []

        def file(name: str) -> Path:
            self.claim(state, name)
            fresh.append(name)
            return self.path / name

        yield file
        with writing(self.path):
            for name in set(state.written).difference(fresh).intersection(os.listdir(self.path)):
                (self.path / name).unlink()
        state.written = fresh
        self.save_state(state)

    @contextmanager
    def _lock(self, name: str) -> Iterator[None]:
        key = os.getpid(), name
        lock = self._locks.get(key) or self._locks.setdefault(key, FileLock(self.path / name))
        with writing(self.path):
            try:
                lock.acquire(poll_interval=0.002)
            except OSError as error:
                if error.errno in (errno.ENOLCK, errno.EOPNOTSUPP):
                    raise OutputError(f"The file system of {self.path} cannot lock files. Use another one.") from error
                raise
        try:
            yield
        finally:
            lock.release()

    def _adopted(self, case: CaseFolder) -> Record | None:
        names = [name for name in case.listing() if name.endswith(RECORD_SUFFIX) and not name.startswith(".")]
        if len(names) != 1 or names[0] == case.name + RECORD_SUFFIX:
            return None
        try:
            record = Record.parse(Path(case.path, names[0]).read_bytes(), case.name)
        except ValueError, KeyError, TypeError:
            return None
        case.take_over_from(names[0].removesuffix(RECORD_SUFFIX))
        if not case.name.startswith(SET_ASIDE):
            record.details.given_name, record.path = case.name, None
            case.save(record)
        return record
