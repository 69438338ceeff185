"""Bundle folders that users copied from release 0.3.0, whose ``inference.json`` joins parts that are gone."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from custom_components.io.sharing import SHORT_AXIS_BUNDLE, bundle_path, is_from_0_3, read_config

_GONE = ("output_folder", "recorder", "pipeline", "only_list")
_JOINS = (
    *("survey", "segmenter", "analysis", "bundle", "other_bundles", "runner"),
    *("reference_ranges", "ranges", "report_handler"),
)


@contextmanager
def upgrading_overlay(bundle: Path) -> Iterator[list[Path]]:
    """Give the overlay, if one is needed, that joins the bundle's own settings, network and lists as today's do."""
    if not is_from_0_3(bundle):
        yield []
        return
    old, new = read_config(bundle, "inference"), read_config(bundle_path(SHORT_AXIS_BUNDLE), "inference")
    name = re.search(r"'(\w+)'", str(old["pipeline"]))
    evaluator = {key: value for key, value in old["evaluator"].items() if key not in ("pipeline", "workers")}
    overlay = {
        **dict.fromkeys(_GONE),
        **{key: new[key] for key in _JOINS},
        "bundle_name": name[1] if name else bundle.name,
        "evaluator": new["evaluator"] | evaluator,
        "run": [new["run"][0] if "@only_list" in str(step) else step for step in old["run"]],
    }
    with TemporaryDirectory() as folder:
        (file := Path(folder, "upgrade.json")).write_text(json.dumps(overlay), encoding="utf-8")
        yield [file]
