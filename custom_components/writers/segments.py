"""The AHA segments' thickness, thickening, scar and transmurality, as a table."""

from custom_components.anatomy.segments import NAMES
from custom_components.io.csv_files import csv_bytes
from custom_components.io.store.record import Values
from custom_components.measures.scar import TRANSMURALITY_KEY, scar_by_segment
from custom_components.measures.wall import segment_table, thickening_pct
from custom_components.writers.of_values import ValuesWriter


class SegmentTable(ValuesWriter):
    """``segments.csv``: 16 rows for each phase that the case holds."""

    suffix = "segments.csv"

    def content(self, values: Values, phase: str | None, old: bytes) -> bytes | None:
        table = segment_table(values)
        thickening, scar_pct = thickening_pct(table), scar_by_segment(values)
        depth_pct = scar_by_segment(values, TRANSMURALITY_KEY)
        rows = [
            {"phase": name, "segment": segment + 1, "name": NAMES[segment]}
            | {"thickness_mm": None if mm is None else round(mm, 1)}
            | {"thickening_pct": None if pct is None else round(pct)}
            | ({"scar_pct": scar_pct[segment]} if scar_pct else {})
            | ({"transmurality_pct": depth_pct[segment]} if depth_pct else {})
            for name, thickness_mm in table.items()
            if phase in (None, name)
            for segment, (mm, pct) in enumerate(zip(thickness_mm, thickening, strict=True))
        ]
        return csv_bytes(rows, list(rows[0])) if rows else None
