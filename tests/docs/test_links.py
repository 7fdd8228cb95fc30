"""Every relative link of the manual resolves, and its index leaves no page out."""

import re
from collections import Counter
from functools import cache

from pawl_lab import paths
from support.guides import PAGES, Guide

DOCS = paths.CHECKOUT / "docs"


def prose(page):
    return Guide(page.read_text()).prose()


@cache
def anchors(page):
    """As GitHub makes them from the headings."""
    titles = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    slugs = Counter(re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles)
    return {f"{slug}-{n}" if n else slug for slug, count in slugs.items() for n in range(count)}


def links(page):
    """The file and the anchor of each."""
    for target in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        if "://" not in target:
            file, _, anchor = target.partition("#")
            yield (page.parent / file).resolve() if file else page, anchor


def test_every_link_resolves():
    found = [(page, file, anchor) for page in PAGES for file, anchor in links(page)]
    broken = [
        f"{page.name}: {file.name}#{anchor}"
        for page, file, anchor in found
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert len(found) > 500 and broken == []


def test_the_index_has_every_page():
    """It leads to the designs and the elements by way of their own first pages."""
    indexes = [DOCS / "README.md", DOCS / "design.md", DOCS / "hatcp-design.md"]
    listed = {file for index in indexes for file, _ in links(index)}
    assert {page.name for page in DOCS.glob("*.md") if page not in {*listed, *indexes}} == set()


def test_the_pages_that_sources_name_exist():
    sources = (
        "conf/**/*.click",
        "driver/**/*.hh",
        "elements/**/*.hh",
        "lib/**/*.hh",
        "lab/**/*.py",
    )
    named = {
        name
        for pattern in sources
        for source in paths.CHECKOUT.glob(pattern)
        for name in re.findall(r"docs/([\w/-]+\.md)", source.read_text())
    }
    assert len(named) > 10 and {name for name in named if not (DOCS / name).exists()} == set()
