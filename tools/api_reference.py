"""Write ``docs/api.md`` from the docstrings of the public names, with Griffe: ``make docs``."""

import re
from pathlib import Path

import griffe
from griffe2md import render_object_docs

ROOT = Path(__file__).parents[1]
SECTIONS = {
    "From Python": ("api",),
    "The heart and the phantom": ("anatomy", "geometry"),
    "Finding data": ("io",),
    "Networks": ("networks",),
    "Losses": ("losses",),
    "Transforms": ("transforms",),
    "Inferers": ("inferers",),
    "Training": ("training",),
    "Measures": ("measures",),
    "Checks": ("checks",),
    "Writers": ("writers",),
    "Running a cohort": ("pipeline", "reports"),
    "Configs and errors": ("common",),
}
# Users get these from ``analyse``, and never name them.
RESULTS = ("api.results.Results", "api.results.SubjectResult")
OPTIONS = {
    **dict.fromkeys(("show_root_full_path", "show_root_members_full_path", "show_object_full_path"), False),
    **dict.fromkeys(("summary", "show_bases", "show_if_no_docstring", "inherited_members"), False),
    "show_signature_annotations": True,
    "heading_level": 3,
    "members_order": "source",
    "filters": ["!^_", "^__call__$"],
}
INTRODUCTION = """\
<!-- Made from the docstrings by `make docs`. Do not edit. -->

# API reference

Import a component with `from custom_components import Name`, or name it in a config as
`"_target_": "custom_components.Name"`, with its arguments as keys.

Arrays are (X, Y, Z, frames), with slices on Z. Tensors have their batch (B) and channels or classes (C, K) first. World
coordinates are RAS millimetres, and a name ends in its unit, as in `spacing_mm`.
"""


def public_objects() -> list[griffe.Object]:
    """Give the classes and functions that ``__init__.pyi`` lists."""
    package = griffe.load(
        "custom_components", search_paths=[ROOT], docstring_parser="google", docstring_options={"warnings": False}
    )
    listed = [one for one in package.members.values() if one.is_alias and one.target_path.startswith(package.name)]
    objects = [one.final_target for one in listed] + [package[path] for path in RESULTS]
    return [one for one in objects if not one.is_attribute]


def reference() -> str:
    """Give the page."""
    objects = public_objects()
    names = {one.name for one in objects}
    section_of = {package: title for title, packages in SECTIONS.items() for package in packages}
    index, body = ["| Section | Names |", "|---|---|"], []
    for title in SECTIONS:
        own = [one for one in objects if section_of[one.path.split(".")[1]] == title]
        index.append(f"| {title} | {', '.join(_link(one.name, names) for one in own)} |")
        body += [f"## {title}", *(_entry(one, names) for one in own)]
    return "\n\n".join([INTRODUCTION.strip(), "\n".join(index), *body]) + "\n"


def _entry(one: griffe.Object, names: set[str]) -> str:
    """Griffe links every type to an anchor, which a plain Markdown page has only for the public names."""
    # Attributes that share a line must be one word to be parsed.
    one.docstring.value = re.sub(r"(?m)^ +\w+(, \w+)+:", lambda found: found[0].replace(", ", ","), one.docstring.value)
    text = render_object_docs(one, OPTIONS)
    text = re.sub(r"\[([^][]+)\]\(#[^)]*\)", r"\1", text)
    text = re.sub(r"\*\*[\w,]+\*\*", lambda found: found[0].replace(",", ", "), text)
    text = re.sub(r" \(<code>.*?</code>\)|</?code>", "", text)
    text = re.sub(r":(?:class|func|meth|mod|attr):`([\w.]+)`", lambda found: _link(found[1], names), text)
    text = re.sub(r"^>>> .*(\n.+)*", r"```pycon\n\g<0>\n```", text, flags=re.MULTILINE)
    if one.is_class and "NamedTuple" in map(str, one.bases):
        fields = [field for field in one.attributes.values() if "property" not in field.labels]
        listed = ", ".join(f"{f.name}: {f.annotation}" + (f" = {f.value}" if f.value else "") for f in fields)
        text = text.replace("\n\n", f"\n\n```python\n{one.name}({listed})\n```\n\n", 1)
    text = re.sub(r"```python\n(\w+)\((.*)\)(.*)\n", _wrapped, text)
    source = f"\n\n[Source](../{one.filepath.relative_to(ROOT).as_posix()})\n\n"
    return re.sub(r"\n\s*\n", "\n\n", text.replace("\n\n", source, 1)).strip()


def _wrapped(signature: re.Match) -> str:
    """Give a long signature a line for each argument."""
    name, arguments, result = signature[1], signature[2], signature[3].removesuffix(" -> None")
    if len(signature[0]) > 100:
        arguments = "".join(f"\n    {one}," for one in re.split(r", (?=\*|\w+:)", arguments)) + "\n"
    return f"```python\n{name}({arguments}){result}\n"


def _link(name: str, names: set[str]) -> str:
    return f"[`{name}`](#{name.lower()})" if name in names else f"`{name}`"


if __name__ == "__main__":
    (ROOT / "docs" / "api.md").write_text(reference(), encoding="utf-8")
