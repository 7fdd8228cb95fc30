"""Lays out a node's JSON answers for a person."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

# Bad news is in capitals. For all other facts, that is "no".
BAD_IF_TRUE = ("degraded",)


def cell(value: object, name: str = "") -> str:
    if name in BAD_IF_TRUE:
        return "YES" if value else "no"
    if isinstance(value, bool):
        return "yes" if value else "NO"
    if isinstance(value, list):
        return ", ".join(map(cell, value)) or "none"
    return "-" if value is None else str(value)


def table(records: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    names = list(dict.fromkeys(name for record in records for name in record))
    rows = [[name.upper() for name in names]]
    rows += ([cell(record.get(name)) for name in names] for record in records)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(map(str.ljust, row, widths)).rstrip()


def outline(facts: Mapping[str, Any]) -> Iterator[str]:
    """A line for each plain value, and then an indented section for each of the others."""
    sections = {}
    for name, value in facts.items():
        if isinstance(value, dict):
            sections[name] = outline(value)
        elif isinstance(value, list) and value and all(isinstance(one, dict) for one in value):
            sections[name] = table(value)
    plain = [name for name in facts if name not in sections]
    width = max(map(len, plain), default=0)
    for name in plain:
        yield f"{name:{width}}  {cell(facts[name], name)}"
    for name, lines in sections.items():
        yield name
        yield from ("  " + line for line in lines)
