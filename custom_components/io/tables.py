"""Tables as spreadsheets save them."""

import csv
import io
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from custom_components.common.errors import InputError

MAX_TABLE_BYTES = 50 * 2**20


def read_text(path: Path) -> str:
    """Read a UTF-8 table or list."""
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise InputError(f"{path.name} is larger than the limit of {MAX_TABLE_BYTES // 2**20} MB.")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path.name} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error


def read_table(path: Path, required: Sequence[str]) -> list[dict[str, str]]:
    """Read the rows below the first line that names all the required columns.

    Commas, semicolons or tabs separate the cells. Names are compared in snake case, so ``Height (cm)`` is
    ``height_cm``. Blank rows and repeats of the header are passed over.
    """
    return [row for _, row in read_numbered_table(path, required)]


def read_numbered_table(path: Path, required: Sequence[str]) -> list[tuple[int, dict[str, str]]]:
    """Read a table as :func:`read_table` does, with the number of each row's line."""
    text = read_text(path)
    for delimiter in ",;\t":
        rows = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        with suppress(csv.Error):
            for header in rows:
                if set(required) <= set(names := [snake_case(cell) for cell in header]):
                    return _records(path, names, _rows_after(rows.line_num, path, text, delimiter))
    raise InputError(f"{path.name} needs a header line with the columns: {', '.join(required)}.")


def match_key(name: str) -> str:
    """Reduce a name to what a table and a file system agree on: they differ in case and in how they store accents."""
    return unicodedata.normalize("NFKC", name).casefold()


def snake_case(name: str) -> str:
    """Reduce a column name to lower-case words joined by underscores."""
    return "_".join(re.findall(r"[^\W_]+", name.casefold()))


def _rows_after(start: int, path: Path, text: str, delimiter: str) -> list[tuple[int, list[str]]]:
    """A quote that is never closed would swallow the later rows, and carry their names into the results."""
    reader = csv.reader(io.StringIO(text).readlines()[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
    rows: list[tuple[int, list[str]]] = [(start, [])]
    try:
        rows.extend((start + reader.line_num, [cell.strip() for cell in row]) for row in reader)
    except csv.Error as error:
        line = rows[-1][0] + 1
        raise InputError(f"Line {line} of {path.name} has a stray quote, or a cell that is too long.") from error
    return rows


def _records(path: Path, names: list[str], rows: list[tuple[int, list[str]]]) -> list[tuple[int, dict[str, str]]]:
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise InputError(f"{path.name} has two columns named {repeated[0]}.")
    # A column without a name is kept if it holds anything.
    filled = {index for _, cells in rows for index, cell in enumerate(cells) if cell}
    keys = {index: name or f"column_{index + 1}" for index, name in enumerate(names) if name or index in filled}
    records = []
    for line, cells in rows:
        if any(cells[len(names) :]):
            raise InputError(f"Line {line} of {path.name} has more cells than the header. Quote cells with commas.")
        if any(cells) and [snake_case(cell) for cell in cells] != names:
            records.append((line, {key: cells[index] if index < len(cells) else "" for index, key in keys.items()}))
    return records
