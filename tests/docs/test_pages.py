"""The manual agrees with the code, and its links lead somewhere."""

import re

import pytest

import custom_components
from custom_components import Check
from tests.docs.manual import text_of
from tests.support.running import ROOT
from tools.api_reference import reference

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("bundles/*/docs/*.md")])


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_every_link_leads_somewhere(page):
    links = set(re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)))
    assert sorted(link for link in links if not leads_somewhere(page, link)) == []


def test_the_readme_lists_every_page():
    assert [page.name for page in ROOT.glob("docs/*.md") if f"docs/{page.name}" not in text_of("../README.md")] == []


def test_the_api_reference_is_that_of_todays_docstrings():
    is_current = text_of("api.md") == reference()
    assert is_current, "Run: make docs"


def test_every_check_is_explained():
    components = [getattr(custom_components, name) for name in custom_components.__all__]
    checks = [
        one.__name__ for one in components if isinstance(one, type) and issubclass(one, Check) and one is not Check
    ]
    assert checks and [name for name in checks if f"`{name}`" not in text_of("flags.md") + text_of("scar.md")] == []


def test_the_code_map_names_files_that_exist():
    names = re.findall(r"`([\w/]+(?:\.pyi?|/))`", text_of("code.md"))
    assert [
        name for name in names if not any((top / name).exists() for top in (ROOT, ROOT / "custom_components"))
    ] == []
