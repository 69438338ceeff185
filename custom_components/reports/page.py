"""The cohort's HTML page. It holds its own code and numbers, and loads a case's files only to show the case."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from custom_components.anatomy.labels import LabelSet
from custom_components.io.files import write_bytes
from custom_components.measures.base import Column
from custom_components.reports.evaluation import TestSet
from custom_components.reports.page_content import cohort_content
from custom_components.reports.row import Row

_ASSETS = Path(__file__).with_name("assets")
_OFFLINE = _ASSETS / "offline.js"
# A page on disk cannot import modules, so these are joined into one script, and the last one given starts it.
SHARED_ASSETS = tuple(path for path in sorted(_ASSETS.iterdir()) if path != _OFFLINE)


def write_page(
    path: Path,
    rows: Sequence[Row],
    columns: Sequence[Column],
    labels: LabelSet,
    notes: Sequence[str],
    evaluation: Mapping[str, TestSet],
    group_by: str | None = None,
) -> None:
    """Write the page, with failed and flagged cases first."""
    content = cohort_content(rows, columns, labels, notes, evaluation, group_by)
    write_bytes(path, render_page("Cardiac MR: automatic measurements", content, (*SHARED_ASSETS, _OFFLINE)).encode())


def render_page(title: str, content: Mapping[str, Any], assets: tuple[Path, ...], nonce: str = "") -> str:
    """Give a page that holds its content, scripts and styles. ``nonce`` marks the script that a server allows."""
    script, style = _joined(assets, ".js"), _joined(assets, ".css")
    return _template().render(title=title, content=content, script=script, style=style, nonce=nonce)


@cache
def _joined(assets: tuple[Path, ...], suffix: str) -> str:
    text = "\n".join(path.read_text(encoding="utf-8") for path in assets if path.suffix == suffix)
    return re.sub(r"^import [^;]+;\n", "", text, flags=re.MULTILINE)


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(autoescape=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.from_string(Path(__file__).with_name("page.html").read_text(encoding="utf-8"))
