"""The cohort's HTML page. It loads nothing but the pictures in the cases' folders, and those only when shown."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2
import numpy as np

from custom_components.analysis.findings import CHECK, FAILED, OK
from custom_components.analysis.function import Row
from custom_components.io.files import write_bytes
from custom_components.labels import COLOURS, STRUCTURES

_COLUMNS = {
    "lv_ml": "LV ml",
    "myo_ml": "MYO ml",
    "rv_ml": "RV ml",
    "lv_ef_pct": "LV EF %",
    "rv_ef_pct": "RV EF %",
    "lv_mass_g": "LV mass g",
    "confidence": "Confidence",
    "dice": "Dice",
}
_PLOT = (40, 360, 130, 10)  # left, right, bottom and top of the curves, in the SVG's units


def write_page(path: Path, rows: Sequence[Row], left_out: Sequence[str], evaluation: Mapping[str, Any]) -> None:
    """Write the page, with failed and doubtful cases first.

    Args:
        rows: results; ``curves_ml`` and ``pictures`` are shown where a row has them.
        evaluation: for each test set, its ``summary`` and ``plots``.
    """
    order = (FAILED, CHECK, OK)
    page = _template().render(
        rows=sorted(rows, key=lambda row: (order.index(row["status"]), row.get("confidence", 1), row["case"])),
        counts=Counter(row["status"] for row in rows),
        columns={key: title for key, title in _COLUMNS.items() if any(row.get(key) is not None for row in rows)},
        colours={name: "#" + bytes(COLOURS[value]).hex() for name, value in STRUCTURES.items()},
        left_out=left_out,
        evaluation=evaluation,
    )
    write_bytes(path, page.encode(errors="replace"))


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"link": lambda name: quote(name, safe="", errors="surrogateescape"), "plot": _plot}
    return environment.from_string(Path(__file__).with_name("page.html").read_text(encoding="utf-8"))


def _plot(curves_ml: Mapping[str, Sequence[float]]) -> dict[str, Any]:
    left, right, bottom, top = _PLOT
    top_ml = 50 * (max(map(max, curves_ml.values())) // 50 + 1)
    xs = np.linspace(left, right, len(curves_ml["lv"]))
    lines = {
        name: " ".join(f"{x:.0f},{bottom + (top - bottom) * ml / top_ml:.0f}" for x, ml in zip(xs, curve, strict=True))
        for name, curve in curves_ml.items()
    }
    return {"top_ml": int(top_ml), "xs": xs.round().tolist(), "lines": lines}
