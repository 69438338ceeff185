"""The table of what a training run learns from."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ignite.engine import Events

from custom_components.io.csv_files import write_csv

_COLUMNS = ("case", "patient", "split", "frames", "labelled")


class FramesUsed:
    """Write ``frames.csv``, with a row for each case. Of a reviewed case it names the frames that were taken."""

    def __init__(self, cases: Sequence[Mapping[str, Any]], folder: Path) -> None:
        self.cases, self.folder = cases, folder

    def attach(self, engine: Any) -> None:
        """Wait for the start, so that a run that is refused leaves an earlier one's table as it is."""
        if not engine.state.rank:
            engine.add_event_handler(Events.STARTED, self._write)

    def _write(self) -> None:
        rows = (
            {
                **{key: case.get(key) for key in ("case", "patient", "split")},
                "frames": " ".join(map(str, case["frames"])) if "frames" in case else "all with a label",
                "labelled": case.get("labelled") or "all",
            }
            for case in self.cases
        )
        write_csv(self.folder / "frames.csv", rows, _COLUMNS)
