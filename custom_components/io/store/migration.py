"""Case records of earlier formats."""

from typing import Any

_KEPT = ("input_sha256", "bundle", "weights_sha256", "settings", "mask_sha256", "confidence", "long_axis")
_NOT_VALUES = ("case", "status", "message", "pair", "pictures", "curves_ml")


def from_format_1(old: dict[str, Any]) -> dict[str, Any]:
    """Give the fields of a format 2 record. The row stays as the result, and holds if the mask is still the model's."""
    row = old.get("row", {})
    frames, untouched = row.get("frames", 1), row.get("mask") == "model"
    values = {key: value for key, value in row.items() if key not in _NOT_VALUES}
    if "curves_ml" in row:
        values["_curves_ml"] = row["curves_ml"]
    if frames == 1 and row.get("lv_ml") is not None:
        values["_volumes_ml"] = {key: row[f"{key}_ml"] for key in ("lv", "myo", "rv")}
    no_beat = frames > 1 and row.get("lv_ml") is not None and "ed_frame" not in row
    segs = [f"seg_frame{frame:02}.dcm" for frame in range(frames)]
    return {
        **{key: old[key] for key in _KEPT if key in old},
        "release": "0.2.0",
        "view": "axial" if old["bundle"] == "ax2sax_adaptation" else "short-axis",
        "flags": old.get("flags", []),
        "scan": {"bsa_m2": row.get("bsa_m2"), "heartbeat": not no_beat},
        "model_phases": [row["ed_frame"], row["es_frame"]] if untouched and "ed_frame" in row else None,
        "model_curves_ml": row.get("curves_ml") if untouched else None,
        "details": {"pair": row.get("pair"), "pair_id": row.get("pair")},
        "result": {
            "mask_sha256": old["mask_sha256"] if untouched else "",
            "values": values,
            "flags": [{"text": row["message"]}] if row.get("message") else [],
            "files": [*row.get("pictures", []), "volumes.csv", *segs],
        },
    }
