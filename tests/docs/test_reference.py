"""docs/elements/ is what the headers say, and the headers name all that the code has."""

import re
from collections import defaultdict
from pathlib import Path

import element_reference
import pytest

from pawl_lab import paths
from support.click_package import build_driver_package

ROOT = paths.CHECKOUT
MANUALS = element_reference.manuals()
SOURCES = {
    path.relative_to(ROOT): re.sub(r"(?m)^ *//.*", "", path.read_text())
    for pattern in ("elements/**/*.[ch][ch]", "driver/**/*.[ch][ch]")
    for path in ROOT.glob(pattern)
}
EXPORTS = {
    name: path
    for path, text in SOURCES.items()
    for name in re.findall(r"^EXPORT_ELEMENT\((\w+)\)", text, re.MULTILINE)
}
# The reference's index describes these, or links to them.
EVERYONES = {"name", "class", "config", "ports", "handlers"}
EVERYONES |= set(re.findall(r"`(\w+)`", element_reference.INTRODUCTION))
# The parameters that have no default in conf/.
REQUIRED = ("SERVERS=10.77.0.21:7500", "MEMCACHED=10.77.0.30:11211", "OBJECTS=objects")
KEYWORD = re.compile(r'\bread\w*\(\s*"([A-Z][A-Z0-9_]*)"')


def words_of(element):
    """The words of its manual, and of any that it takes keywords or handlers from."""
    text = " ".join(f"{part.argument} {part.body}" for part in MANUALS[element].parts)
    lenders = re.findall(r"(?:keywords|handlers)\s+are\s+those\s+of\s+(?:the\s+)?(\w+)", text)
    return set(re.findall(r"\w+", text)).union(*map(words_of, lenders))


def is_helper(header, includer):
    """An element's class is none, unless the includer derives from it."""
    classes = re.findall(r"^class (\w+).*: public \w*Element\b", SOURCES[header], re.MULTILINE)
    if classes:
        return any(f"public {name}" in SOURCES[includer] for name in classes)
    return all(manual.header != header for manual in MANUALS.values())


def files_of(path, seen):
    """A source file, and the helpers that it includes."""
    seen.add(path)
    for header in map(Path, re.findall(r'^#include "(.+)"', SOURCES[path], re.MULTILINE)):
        if header in SOURCES and is_helper(header, path):
            parts = {part for part in SOURCES if part.match(f"{header.with_suffix('')}_*.cc")}
            parts = {part for part in parts if part.with_suffix(".hh") not in SOURCES}
            for helper in {header, header.with_suffix(".cc"), *parts} & SOURCES.keys() - seen:
                files_of(helper, seen)
    return seen


def keywords_of(header):
    """Those that are read for the elements of a header, wherever their members are defined."""
    elements = [name for name, manual in MANUALS.items() if manual.header == header]
    member = re.compile(rf"^\S.* ({'|'.join(elements)})::\w+\(", re.MULTILINE)
    starts = {header, *(EXPORTS[name] for name in elements)}
    starts |= {path for path, text in SOURCES.items() if member.search(text)}
    files = set().union(*(files_of(start, set()) for start in starts))
    return {keyword for file in files for keyword in KEYWORD.findall(SOURCES[file])}


def test_the_pages_are_current():
    written = {page.name: page.read_text() for page in element_reference.REFERENCE.iterdir()}
    wanted = element_reference.pages()
    stale = sorted(name for name in written | wanted if written.get(name) != wanted.get(name))
    assert not stale, "run ./dev reference"


def test_every_element_has_a_page(pawl):
    classes = set(pawl.output("-q", "-e", "", "-h", "classes").split())
    assert classes == set(EXPORTS) == set(MANUALS)


def test_the_headers_name_every_keyword():
    known = defaultdict(set)
    for name, manual in MANUALS.items():
        known[manual.header] |= words_of(name)
    keywords = {header: keywords_of(header) for header in known}
    missing = {str(header): keywords[header] - known[header] for header in known}
    assert {header: names for header, names in missing.items() if names} == {}
    # No keyword is read in a file that the search does not reach.
    everywhere = {keyword for text in SOURCES.values() for keyword in KEYWORD.findall(text)}
    assert len(everywhere) > 150 and everywhere == set().union(*keywords.values())


def test_the_headers_name_every_handler_and_no_other(pawl, tmp_path):
    build_driver_package(Path(__file__).with_name("list_handlers.cc"), tmp_path)
    pawl.environment["CLICKPATH"] = str(tmp_path)
    pipelines = [*ROOT.glob("conf/*/*.click"), Path(__file__).with_name("other_elements.click")]
    handlers = defaultdict(set)
    for pipeline in pipelines:
        text = f'require(library "{pipeline}", package "list_handlers"); ListHandlers'
        for line in pawl.output("--check", "-e", text, *REQUIRED).splitlines():
            element, handler = line.split()
            handlers[element].add(re.sub(r"^pattern\d+$", "pattern0", handler))
    assert set(handlers) == set(MANUALS), "add the new element to other_elements.click"
    missing = {name: handlers[name] - words_of(name) - EVERYONES for name in handlers}
    assert {name: names for name, names in missing.items() if names} == {}
    for name, manual in MANUALS.items():
        for part in manual.all("h"):
            assert (
                set(element_reference.ACCESS.split(part.argument)[1].split(", ")) <= handlers[name]
            ), name


@pytest.mark.parametrize(
    ("comment", "complaint"),
    [
        ("=c\nThing\n=s x\ndoes\n=n\nA note.\n", "=n is no known directive"),
        ("=c\nThing\n=s x\ndoes\n=h count\n", "write '=h NAME read-only'"),
        ("=c\nThing\n=d\nIt has no summary.\n", "a summary after =s"),
    ],
)
def test_a_bad_comment_is_refused_with_its_file(comment, complaint):
    with pytest.raises(element_reference.ManualError, match=f"^driver/thing.hh: .*{complaint}"):
        element_reference.parse(Path("driver/thing.hh"), comment)


def test_a_comments_punctuation_stays_text():
    cell = element_reference.inline("C<a|b> or <b>*.x*</b>, in\ndocs/nat.md")
    row = element_reference.table(["T"], [[cell]]).splitlines()[-1]
    assert row == r"| `a\|b` or \<b>\*.x\*\</b>, in [nat.md](../nat.md) |"
