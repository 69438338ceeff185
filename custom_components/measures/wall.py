"""The wall's thickness and thickening, as a whole and in the AHA's segments."""

import numpy as np

from custom_components.anatomy import segments
from custom_components.anatomy.views import SHORT_AXIS
from custom_components.anatomy.wall import Wall
from custom_components.io.store.record import Values
from custom_components.measures.base import Column, Measure, blank
from custom_components.measures.case import Case, once

SEGMENTS_KEY, PHASES_KEY = "_segments", "_segments_by_phase"
_BEAT_KEY = "_segments_of_beat"
FEWEST_RINGS = 3
TOO_FEW_RINGS = f"The wall is not measured: it surrounds the cavity in fewer than {FEWEST_RINGS} slices."
_NO_SEPTUM = "The segments are blank: no RV touches the wall to show where the septum is."
_NO_SIDE = (
    "Most segments are blank: neither the header's orientation nor the RV's shape tells anterior from inferior. "
    "The manifest's column anterior can."
)
# Where the cavity is narrower than this share of its widest, a slice runs along the apex and not across the wall.
_APEX_SHARE = 0.4


@once
def wall_of(case: Case, frame: int) -> Wall | None:
    """Trace a frame's wall. None if too little of it is a ring."""
    wall = Wall.of(case.heart, frame)
    return wall if wall and len(wall.slices) >= FEWEST_RINGS else None


class WallThickness(Measure):
    """The wall's mean and greatest thickness at ED, and each segment's at ED and at ES."""

    views = (SHORT_AXIS,)
    needs_image = False
    columns = (
        Column("lv_wall_mean_mm", "Mean wall thickness", "mm"),
        Column("lv_wall_max_mm", "Thickest wall", "mm"),
        Column("lv_wall_max_segment", "Segment of the thickest wall", digits=0, quantity=False),
    )

    def of_frame(self, case: Case, frame: int) -> Values:
        wall = wall_of(case, frame)
        if wall is None:
            return {SEGMENTS_KEY: None, **blank("wall", TOO_FEW_RINGS)}
        radii_mm, weights = wall.inner_mm.mean(axis=1), wall.shares.sum(axis=0)
        across_mm = wall.local_thickness_mm * (radii_mm >= _APEX_SHARE * radii_mm.max())[:, None]
        ring, ray = np.unravel_index(across_mm.argmax(), across_mm.shape)
        values: Values = {
            "lv_wall_mean_mm": float(np.average(wall.thickness_mm.mean(axis=1), weights=weights)),
            "lv_wall_max_mm": float(across_mm[ring, ray]),
        }
        septum_rad = segments.find_septum(wall)
        if septum_rad is None:
            return values | {SEGMENTS_KEY: None} | blank("wall", _NO_SEPTUM)
        by_header = segments.anterior_by_header(wall, septum_rad)
        found = {
            "unsided_mm": segments.segment_means(wall, wall.thickness_mm, septum_rad).round(3).tolist(),
            "thickest": segments.segment_of(wall, int(ring), int(ray), septum_rad),
            "side": by_header or segments.anterior_by_anatomy(wall, septum_rad),
            "by_header": bool(by_header),
            "plane": wall.world_from_plane.round(3).tolist(),
            "septum_rad": round(septum_rad, 3),
        }
        found["unsided_mm"] = [None if np.isnan(mm) else mm for mm in found["unsided_mm"]]
        return values | {SEGMENTS_KEY: found} | _sided(found)

    def of_beat(self, ed: Values, es: Values) -> Values:
        first, second = _agreed(ed[SEGMENTS_KEY], es[SEGMENTS_KEY])
        values = {column.key: ed.get(column.key) for column in self.columns}
        values |= {PHASES_KEY: _by_phase(first, second), _BEAT_KEY: [first, second]}
        if first is None:
            return values | blank("wall", _NO_SEPTUM if values["lv_wall_max_mm"] else TOO_FEW_RINGS)
        at_es = "The segments are blank at ES, where the wall has too few rings or meets no RV."
        return values | _sided(first) | (blank("wall at ES", at_es) if second is None else {})


def thickness_by_segment(found: Values | None) -> list[float | None]:
    """Give the 16 thicknesses."""
    return sided(found["unsided_mm"], found["side"]) if found else [None] * segments.SEGMENTS


def sided(unsided: list[float | None], side: int) -> list[float | None]:
    """Put 16 values in the AHA's order. Without a side, only the apical septum and lateral wall are known."""
    sources = (_source(segment, side) for segment in range(segments.SEGMENTS))
    return [None if source is None else unsided[source] for source in sources]


def segment_table(values: Values) -> dict[str, list[float | None]]:
    """Give each segment's thickness by phase, which is "" for a lone stack. Empty if the wall was not measured."""
    if PHASES_KEY in values:
        return values[PHASES_KEY]
    return {"": thickness_by_segment(values[SEGMENTS_KEY])} if SEGMENTS_KEY in values else {}


def thickening_pct(table: dict[str, list[float | None]]) -> list[float | None]:
    """Give each segment's thickening from ED to ES.

    >>> thickening_pct({"ED": [8.0, 8.0], "ES": [12.0, None]})
    [50.0, None]
    """
    if "ES" not in table:
        return [None] * segments.SEGMENTS
    return [100 * (es / ed - 1) if ed and es else None for ed, es in zip(table["ED"], table["ES"], strict=True)]


def directions_of(values: Values) -> np.ndarray | None:
    """Give the (2, 3) directions in RAS towards the septum and the anterior wall, the latter zero if it is unknown."""
    found = values.get(_BEAT_KEY, [values.get(SEGMENTS_KEY)])[0]
    return _axes(found) * [[1], [found["side"]]] if found and "septum_rad" in found else None


def with_anterior(values: Values, anterior: np.ndarray, source: str, least_cosine: float = 0.3) -> Values:
    """Give the values that change if the anterior wall lies towards a direction in RAS; none if that tells no side.

    Args:
        values: those of a case that has :func:`directions_of`.
        source: for ``sides_from``.
    """

    def turned(found: Values | None) -> Values | None:
        cosine = _axes(found)[1] @ anterior if found else 0
        told = {"side": int(np.sign(cosine)), "source": source} if abs(cosine) >= least_cosine else {}
        return found and found | told

    own = turned(values.get(SEGMENTS_KEY))
    if own is None or own.get("source") != source:
        return {}
    changed = {SEGMENTS_KEY: own, **_sided(own)}
    if _BEAT_KEY in values:
        beat = [turned(found) for found in values[_BEAT_KEY]]
        changed |= {PHASES_KEY: _by_phase(*beat), _BEAT_KEY: beat}
    return changed


def _axes(found: Values) -> np.ndarray:
    """Give the directions in RAS towards the septum, and a quarter turn on from it."""
    cosine, sine = np.cos(found["septum_rad"]), np.sin(found["septum_rad"])
    return np.array([[cosine, sine], [-sine, cosine]]) @ np.transpose(found["plane"])


def _by_phase(ed: Values | None, es: Values | None) -> dict[str, list[float | None]]:
    return {"ED": thickness_by_segment(ed), "ES": thickness_by_segment(es)}


def _source(segment: int, side: int) -> int | None:
    mirrored = segments.MIRRORED[segment]
    return segment if side > 0 or mirrored == segment else mirrored if side < 0 else None


def _sided(found: Values) -> Values:
    thickest, side = _source(found["thickest"], found["side"]), found["side"]
    return {
        "lv_wall_max_segment": None if thickest is None else thickest + 1,
        "sides_from": "unknown" if not side else found.get("source", "header" if found["by_header"] else "anatomy"),
        **blank("wall", None if side else _NO_SIDE),
    }


def _agreed(ed: Values | None, es: Values | None) -> tuple[Values | None, Values | None]:
    """Phases on one grid have one side. Either may show it; if they contradict each other, it is unknown."""
    if ed is None or es is None:
        return ed, es
    if ed["plane"] != es["plane"]:
        return ed, es
    shared = {"side": int(np.sign(ed["side"] + es["side"])), "by_header": ed["by_header"] or es["by_header"]}
    return ed | shared, es | shared
