"""Case records and output folders of earlier formats."""

from pathlib import Path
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
        "doubts": old.get("doubts", []),
        "scan": {"bsa_m2": row.get("bsa_m2"), "heartbeat": not no_beat},
        "model_phases": [row["ed_frame"], row["es_frame"]] if untouched and "ed_frame" in row else None,
        "model_curves_ml": row.get("curves_ml") if untouched else None,
        "details": {"pair": row.get("pair"), "pair_id": row.get("pair")},
        "result": {
            "mask_sha256": old["mask_sha256"] if untouched else "",
            "values": values,
            "doubts": [{"text": row["message"]}] if row.get("message") else [],
            "files": [*row.get("pictures", []), "volumes.csv", *segs],
        },
    }


def from_format_2(old: dict[str, Any], name: str) -> dict[str, Any]:
    """Give the fields of a format 3 record. Its result holds until the case is next run."""
    details, result = old["details"], old["result"]
    details["given_name"] = name if details.pop("renamed", False) else None
    old["flags"], result["flags"], result["revision"] = old.pop("doubts"), result.pop("doubts"), result.pop("basis", "")
    result.pop("recipe", None), result["values"].pop("_mask_file", None)
    old["scan"]["flags"] = old["scan"].pop("doubts", [])
    return old | {"phases_follow_corrections": True}


def unlisted_state(folder: Path) -> dict[str, Any]:
    """Tell a run's files from a user's in a folder that has cases and no list of them, as up to format 2.

    The old notes are not taken over, since they hold paths.
    """
    if not any(folder.glob("*/*_record.json")):
        return {}
    written = [".notes.json", "results.csv", "subjects.csv", "report.html", "labels_itksnap.txt", "labels_slicer.ctbl"]
    if (folder / "metrics.csv").is_file() and _heading(folder / "metrics.csv")[:1] == ["test_set"]:
        sets = [path.name.removesuffix("dice_violin.png") for path in folder.glob("*_dice_violin.png")]
        plots = [f"{name}{plot}.png" for name in sets for plot in ("dice_violin", "bland_altman", "dice_by_slice")]
        written += ["metrics.csv", "summary.json", *plots]
    heading = _heading(folder / "groups.csv") if (folder / "groups.csv").is_file() else []
    return (
        {"written": [*written, "groups.csv"], "group_by": heading[0]} if "n_check" in heading else {"written": written}
    )


def _heading(table: Path) -> list[str]:
    return table.read_text(encoding="utf-8", errors="replace").partition("\n")[0].split(",")
