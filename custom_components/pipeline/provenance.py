"""What a config says, as plain data that a record can hold and a later run can compare."""

import inspect
import json
import re
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from pydoc import locate
from typing import Any

from monai.bundle import ConfigParser

from custom_components.io.files import digest

# These say where things are, or how labels are named. They decide no mask.
_NO_SETTINGS = {"device", "components", "bundle_root", "labels"}
_RELEASED = {"custom_components", "monai", "torch", *sys.stdlib_module_names}


def settings_behind(config: ConfigParser, key: str) -> dict[str, Any]:
    """Give an entry and every entry that it refers to, each with the hash of any plug-in that it names."""
    found, waiting = {}, [key]
    while waiting:
        if (key := waiting.pop()) not in found and key not in _NO_SETTINGS and key in config:
            text = json.dumps(config[key], default=lambda part: type(part).__name__)
            found[key] = json.loads(text)
            waiting += re.findall(r"@(\w+(?:(?:::|#)\w+)*)", text)
            for target in re.findall(r'"_target_": "(\w+\.[\w.]+)"', text):
                found |= {target: sha256} if (sha256 := source_sha256(locate(target))) else {}
    return found


def resolved(config: ConfigParser, key: str) -> Any:
    """Give an entry with no reference or expression in it. An expression that gives no plain data stays a name."""
    entry = config[key]
    if isinstance(entry, str) and entry.startswith("@"):
        return resolved(config, entry[1:])
    if isinstance(entry, str) and entry.startswith("$"):
        value = config.get_parsed_content(key)
        return json.loads(json.dumps(value, default=lambda part: {"_target_": type(part).__name__}))
    if isinstance(entry, list | tuple):
        return [resolved(config, f"{key}::{index}") for index in range(len(entry))]
    if isinstance(entry, dict):
        if "_target_" in entry and config.get_parsed_content(key) is None:
            return None
        return {name: resolved(config, f"{key}::{name}") for name in entry if name == "_target_" or name[0] != "_"}
    return entry


@cache
def source_sha256(component: Any) -> str:
    """Hash the files that define a plug-in and its bases. The release stands for our own code and the libraries'."""
    files = set()
    for part in getattr(component, "__mro__", [component]):
        if getattr(part, "__module__", "").partition(".")[0] not in _RELEASED:
            with suppress(TypeError, OSError):
                files.add(Path(inspect.getfile(part)).resolve(strict=True))
    return digest(files)[:16] if files else ""
