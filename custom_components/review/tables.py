"""Bringing the tables, pictures and report up to date while the reader works."""

import logging
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from custom_components.common.errors import describe
from custom_components.io.store.record import Record
from custom_components.pipeline.cohort import write_cohort
from custom_components.review.catalogue import Catalogue

logger = logging.getLogger(__name__)
_QUIET_S = 1.5
_WATCH_S = 1.0
# Looking at a large cohort's files takes a while, and must leave the processor to the reader.
_IDLE_RATIO = 30


class TableKeeper:
    """Writes the cohort once the reader pauses, since a large one takes seconds and would hold up the next change.

    Attributes:
        first: hold it for work that the reader is waiting for.
        problem: why the latest attempt failed, such as a spreadsheet that holds a table open.
    """

    def __init__(self, catalogue: Catalogue) -> None:
        self.first, self.problem = threading.Lock(), ""
        self.catalogue, self.recorder = catalogue, catalogue.recorder
        self._timer: threading.Timer | None = None
        self._outdated, self._scheduling, self._writing = False, threading.Lock(), threading.Lock()

    def are_older_than(self, folders: Iterable[Path]) -> bool:
        """Tell whether a file was replaced in any of these after the page, which is written last."""
        page = self.recorder.folder.path / "report.html"
        return not page.exists() or page.stat().st_mtime_ns < max(folder.stat().st_mtime_ns for folder in folders)

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Have the tables follow the corrections that a viewer saves. On leaving, they are up to date."""
        stop = threading.Event()
        watcher = threading.Thread(target=self._watch, args=[self._readers_files(), stop], daemon=True)
        watcher.start()
        try:
            yield
        finally:
            stop.set()
            watcher.join()
            self.flush()

    def _watch(self, seen: set[tuple[Path, int, int]], stop: threading.Event) -> None:
        pause_s, is_last = _WATCH_S, False
        while not is_last:
            is_last, start_s = stop.wait(pause_s), time.monotonic()
            if (now := self._readers_files()) != seen:
                seen = now
                self.changed()
            pause_s = max(_WATCH_S, _IDLE_RATIO * (time.monotonic() - start_s))

    def _readers_files(self) -> set[tuple[Path, int, int]]:
        folder, found = self.recorder.folder, set()
        for stored in map(folder.case, folder.names()):
            # A viewer may be replacing a file just now.
            with suppress(OSError):
                states = [(file, file.stat()) for file in (*stored.mask_files(), *stored.scar_files())]
                found |= {(file, state.st_mtime_ns, state.st_size) for file, state in states}
        return found

    def changed(self) -> None:
        """Note that the tables are behind."""
        with self._scheduling:
            self._outdated = True
            if self._timer:
                self._timer.cancel()
            self._timer = threading.Timer(_QUIET_S, self.flush)
            self._timer.daemon = True
            self._timer.start()

    def flush(self) -> None:
        """Write them now, if they are behind."""
        with self._writing:
            with self._scheduling:
                outdated, self._outdated = self._outdated, False
            if not outdated:
                return
            try:
                write_cohort(self.recorder, current=self._current)
                self.problem = ""
            except Exception as error:
                self._outdated, self.problem = True, f"Your changes are saved, but the tables lag. {describe(error)}"
                logger.warning("%s", self.problem)

    def _current(self, name: str, record: Record) -> Record:
        """Wait while ``first`` is held, and spare hashing the masks that the catalogue knows."""
        with self.first:
            pass
        return self.catalogue.record(name) or record
