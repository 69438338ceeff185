"""A cohort as the plain data that both pages show."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any
from urllib.parse import quote

from custom_components.anatomy.labels import LabelSet
from custom_components.measures.base import Column
from custom_components.reports.evaluation import TestSet
from custom_components.reports.row import Row
from custom_components.writers.page_data import CONTOURS

PICTURES = (".png", ".gif")
_DICE = Column("dice", "Dice", digits=3)
_LISTED = ("lv_edv_ml", "lv_ef_pct", "rv_edv_ml", "rv_ef_pct", "lv_mass_g", "confidence", "dice")
_LISTED_WITHOUT_A_BEAT = ("lv_ml", "myo_ml", "rv_ml")
_SPARE_DIGITS = 3


def cohort_content(
    rows: Sequence[Row],
    columns: Sequence[Column],
    labels: LabelSet,
    notes: Sequence[str],
    evaluation: Mapping[str, TestSet],
) -> dict[str, Any]:
    """Give all but the cases' images and masks."""
    lone = any(row.values.get("frames") == 1 and not row.partner for row in rows)
    listed = (*_LISTED, *(_LISTED_WITHOUT_A_BEAT if lone else ()))
    return {
        "rows": [row_content(row, columns) for row in sorted(rows, key=lambda row: row.name)],
        "columns": [{**column._asdict(), "listed": column.key in listed} for column in (*columns, _DICE)],
        "structures": [{**one._asdict(), "colour": "#" + bytes(one.colour).hex()} for one in labels],
        "notes": list(notes),
        "evaluation": [{"name": name, **_finite(one._asdict())} for name, one in evaluation.items()],
    }


def row_content(row: Row, columns: Sequence[Column]) -> dict[str, Any]:
    """Give one case. What is empty is left out, which keeps a large cohort's page small."""
    record, dice = row.record, [score["dice"] for score in row.scores if score["reference_ml"]]
    values = {**row.values, "dice": sum(dice) / len(dice) if dice else None}
    cells = {column.key: _cell(values.get(column.key), column) for column in (*columns, _DICE)}
    files = [name for name in (*record.result.files, *record.made_files) if name.endswith((*PICTURES, ".js"))]
    content = {
        "id": address_of(row.name),
        "name": row.name.encode(errors="replace").decode(),
        "status": row.status,
        "cause": row.message if row.failure or row.missing else None,
        "flags": [{"text": one.text, "slice": one.slice, "frame": one.frame} for one in row.flags],
        "notes": row.notes,
        "values": {key: cell for key, cell in cells.items() if cell is not None},
        "listed": row.listed(),
        "pair": row.pair if row.partner else None,
        "partner": row.partner and address_of(row.partner),
        "phase": row.phase,
        "verdict": row.review.verdict,
        "note": row.review.note,
        "corrected": row.values.get("mask") == "corrected",
        "older": row.older,
        "view": record.view,
        "made": record.made[:10],
        "release": record.release,
        "bundle": record.bundle,
        "weights": row.cells().get("weights"),
        "files": files if row.values else None,
        "curves_ml": None if CONTOURS in files else row.values.get("_curves_ml"),
    }
    return {key: value for key, value in content.items() if value}


def address_of(name: str) -> str:
    """Give a name as part of a URL, even if the file system holds it in bytes that are no text."""
    return quote(name, safe="", errors="surrogateescape")


def _cell(value: Any, column: Column) -> float | str | None:
    if isinstance(value, float | int | Real):
        return round(float(value), column.digits + _SPARE_DIGITS) if math.isfinite(value) else None
    return None if value is None else str(value)


def _finite(value: Any) -> Any:
    """JSON has no word for NaN."""
    if isinstance(value, dict):
        return {key: _finite(one) for key, one in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value
