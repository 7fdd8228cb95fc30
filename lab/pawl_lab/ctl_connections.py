"""pawlctl connections: lists a node's TCP connections, or its middleboxes' flows."""

import argparse
import json
import sys
from typing import Any

from .control import Control, ControlError
from .ctl_text import table
from .options import add_json, positive

Records = list[dict[str, Any]]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--limit", metavar="N", type=positive, default=1000, help="list at most N (default 1000)")
    add_json(parser)


def connections(control: Control, limit: int) -> tuple[Records, bool]:
    """Returns them, and whether there are more. The node runs on between two pages."""
    found: Records = []
    cursor: str | None = ""
    while cursor is not None and len(found) <= limit:
        page = control.read_object("ha.connection_list", cursor)
        found += page["connections"]
        cursor = page["next"]
    return found[:limit], len(found) > limit


def flows(control: Control, limit: int) -> tuple[Records, bool]:
    """The same for middleboxes, whose own listings are bounded."""
    elements = list(control.elements_with("flow_list"))
    if not elements:
        raise ControlError(f"{control.path}: no element of the pipeline lists connections or flows")
    found: Records = []
    is_cut = False
    for element in elements:
        if len(found) > limit:
            break
        count = int(control.read(f"{element}.flows"))
        lines = control.read(f"{element}.flow_list").splitlines()
        found += ({"element": element, "flow": line} for line in lines)
        # Counting on both sides tells a cut from flows that have just come or gone.
        is_cut |= len(lines) < min(count, int(control.read(f"{element}.flows")))
    return found[:limit], is_cut or len(found) > limit


def run(control: Control, arguments: argparse.Namespace) -> None:
    has_tcp = control.can_read("ha.connection_list")
    kind, lister = ("connections", connections) if has_tcp else ("flows", flows)
    records, truncated = lister(control, arguments.limit)
    if arguments.json:
        print(json.dumps({kind: records, "truncated": truncated}))
        return
    print("\n".join(table(records)) if records else f"no {kind}")
    if truncated:
        hint = ": raise --limit" if len(records) == arguments.limit else ""
        print(f"pawlctl: there are more than these {len(records):,}{hint}", file=sys.stderr)
