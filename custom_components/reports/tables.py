"""CSV tables, and the label colour files for viewers."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from custom_components.io.files import write_bytes
from custom_components.labels import COLOURS, NAMES

_FUNCTION = [f"{side}_{name}" for side in ("lv", "rv") for name in ("edv_ml", "esv_ml", "sv_ml", "ef_pct")] + [
    "lv_mass_g"
]
RESULT_COLUMNS = (
    *("case", "status", "message", "lv_ml", "myo_ml", "rv_ml", "ed_frame", "es_frame"),
    *_FUNCTION,
    "bsa_m2",
    *(f"{name}_m2" for name in _FUNCTION if not name.endswith("_pct")),
    *("pair", "phase", "slices", "frames", "confidence", "mask"),
)


def write_csv(path: Path, rows: Iterable[Mapping[str, Any]], columns: Sequence[str]) -> None:
    """Write UTF-8 CSV. Text that a spreadsheet would run as a formula is led by an apostrophe."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(columns)
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)
    write_bytes(path, text.getvalue().encode(errors="replace"))


def write_colour_files(folder: Path) -> None:
    """Write the label names and colours for ITK-SNAP and for 3D Slicer."""
    snap, slicer = ['0 0 0 0 0 0 0 "Clear Label"'], ["0 Background 0 0 0 0"]
    for value, name in NAMES.items():
        colour = " ".join(map(str, COLOURS[value]))
        snap.append(f'{value} {colour} 1 1 1 "{name}"')
        slicer.append(f"{value} {name.replace(' ', '_')} {colour} 255")
    for name, lines in (("labels_itksnap.txt", snap), ("labels_slicer.ctbl", slicer)):
        write_bytes(folder / name, "\n".join([*lines, ""]).encode())


def _cell(value: Any) -> Any:
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return round(value, 4) if isinstance(value, float) else value
