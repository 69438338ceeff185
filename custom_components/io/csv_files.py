"""Tables for spreadsheets and scripts."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from custom_components.io.files import write_bytes


def write_csv(path: Path, rows: Iterable[Mapping[str, Any]], columns: Sequence[str]) -> None:
    """Write a table; see :func:`csv_bytes`."""
    write_bytes(path, csv_bytes(rows, columns))


def csv_bytes(rows: Iterable[Mapping[str, Any]], columns: Sequence[str]) -> bytes:
    """Give UTF-8 CSV. Text that a spreadsheet would run as a formula is prefixed with an apostrophe."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)
    return text.getvalue().encode(errors="replace")


def _cell(value: Any) -> Any:
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) and not _is_number(value):
        return f"'{value}"
    return round(value, 4) if isinstance(value, float) else value


def _is_number(text: str) -> bool:
    return text.strip()[1:].replace(".", "", 1).isdecimal() and text.strip()[0] in "+-"
