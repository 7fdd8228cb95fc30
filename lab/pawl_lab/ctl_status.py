"""`pawlctl status`: what the element `ha` says of the node, and the other elements' numbers."""

import argparse
import json
import re

from .control import Control
from .ctl_text import outline
from .options import add_json

SAMPLE = re.compile(r'^pawl_(\w+)\{element="([^"]*)",?(.*)\} (\d+)$', re.MULTILINE)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_json(parser)


def other_elements(control: Control) -> dict[str, dict[str, int]]:
    """They come from the metrics, so an element that has those needs no code for the status."""
    elements: dict[str, dict[str, int]] = {}
    page = control.read("ha.pipeline_metrics") if control.can_read("ha.pipeline_metrics") else ""
    for name, element, labels, value in SAMPLE.findall(page):
        if element != "ha":
            key = f"{name}{{{labels}}}" if labels else name
            elements.setdefault(element, {})[key] = int(value)
    return dict(sorted(elements.items()))


def run(control: Control, arguments: argparse.Namespace) -> None:
    status = control.status() | {"elements": other_elements(control)}
    print(json.dumps(status) if arguments.json else "\n".join(outline(status)))
