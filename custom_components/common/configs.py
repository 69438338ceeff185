"""Checks that a bundle makes on its own configuration before any work."""

import difflib
import inspect
import json
import re
import sys
from types import ModuleType

from monai.bundle import ConfigWorkflow
from packaging.version import Version

from custom_components.common.errors import InputError

# Keys that MONAI reads or adds itself.
_MONAI_KEYS = {"initialize", "run", "finalize", "save_execute_config", "tracking_uri", "experiment_name", "run_name"}


def require_version(version: str) -> ModuleType:
    """Give this package, if it is the given release or a later one of the same major version.

    Each exported bundle carries a copy, and in one process the first to be imported serves them all.
    """
    package = sys.modules["custom_components"]
    needed, found = Version(version), Version(package.__version__)
    if found < needed or found.major != needed.major:
        raise InputError(
            f"This bundle needs custom_components {version}, but {package.__version__} is loaded from "
            f"{package.__file__}. Upgrade that copy, or run the bundle in a process of its own."
        )
    return package


def refuse_unknown_settings() -> None:
    """Raise if the running workflow has a top-level key that nothing uses, which MONAI would silently ignore."""
    if (workflow := building(ConfigWorkflow)) is None:
        return
    config = workflow.parser.get()
    known = set(_MONAI_KEYS)
    for name in ("inference", "evaluate", "train", "paper"):
        if (path := workflow.config_root_path / f"{name}.json").is_file():
            known |= json.loads(path.read_bytes()).keys()
    known |= set(re.findall(r"@(\w+)", str(config)))
    for key in sorted(config.keys() - known):
        if key.startswith("_") or key in (workflow.init_id, workflow.run_id, workflow.final_id):
            continue
        # A block may be a macro's source, or an entry point, and by now neither shows as a reference.
        is_block = isinstance(config[key], dict | list)
        nearest = difflib.get_close_matches(key, known & config.keys(), n=1, cutoff=0.8 if is_block else 0.7)
        if nearest:
            raise InputError(f"There is no setting {key}. Did you mean {nearest[0]}?")
        if not is_block:
            raise InputError(f"Nothing uses the setting {key}. To keep it as a note, start its name with _.")


def building[T](kind: type[T]) -> T | None:
    """Give the parser or the workflow that is building a component.

    MONAI gives an expression no handle on its own config, and ``@`` or ``%`` of the root is circular.
    """
    frame = inspect.currentframe()
    while frame is not None and not isinstance(frame.f_locals.get("self"), kind):
        frame = frame.f_back
    return frame.f_locals["self"] if frame else None
