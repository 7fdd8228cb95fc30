"""The messages and the counters that docs/troubleshooting.md quotes are the real ones."""

import re

import element_reference

from pawl_lab import paths
from support.guides import Guide

ROWS = re.findall(r"(?m)^\| (.*?) \|(.*)", Guide.named("docs/troubleshooting.md").prose())


def test_its_messages_are_in_the_code():
    patterns = ("lib/**/*.cc", "elements/**/*.cc", "lab/pawl_lab/*.py")
    code = "".join(file.read_text() for each in patterns for file in paths.CHECKOUT.glob(each))
    code = re.sub(r'"\s+"', "", code)
    messages = [quote for sign, _ in ROWS for quote in re.findall(r"`(.*?)`", sign) if " " in quote]
    phrases = [phrase.strip() for message in messages for phrase in message.split("...")]
    assert len(messages) > 25 and [phrase for phrase in phrases if phrase not in code] == []


def test_its_counters_are_handlers():
    handlers = {
        name
        for manual in element_reference.manuals().values()
        for part in manual.all("h")
        for name in re.findall(r"\w+", part.argument)
    }
    counters = {name for row in ROWS for name in re.findall(r"`([a-z]+_[a-z_]+)`", "".join(row))}
    assert len(counters) > 15 and counters - handlers == {"pawl_degraded"}
