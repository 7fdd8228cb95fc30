"""A middlebox type: a Click library, with its parameters declared in its comments."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pawl_lab.user_file import parse_toml, read_text

from . import RefusalError
from .declarations import Table, read_record
from .values import BadValueError, Kind, ListOf, Record, Rendered, Text, shown

LONGEST_FILE = 128 << 10
# Linux passes on no longer argument, and each setting is one.
LONGEST_SETTING = 120 << 10
MARK = "//:"
CLASS = "Middlebox"
COMMENT_OR_STRING = re.compile(r"""//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\])*"|'[^']*'""", re.DOTALL)


@dataclass(frozen=True)
class Template:
    path: Path
    source: str
    parameters: Record
    described: Table

    @classmethod
    def read(cls, path: Path) -> Self:
        """Raises ValueError."""
        source = read_text(path, LONGEST_FILE)
        header = parse_toml(declarations_in(source))
        description = header.pop("description", None)
        if not isinstance(description, str):
            raise ValueError(f'it needs a line such as: {MARK} description = "What it does."')
        parameters, described = read_record(header.pop("parameters", {}), "parameters")
        if header:
            raise ValueError(f"unknown key {shown(next(iter(header)))}")
        check_source(source, parameters)
        return cls(path, source, parameters, {"description": description, "parameters": described})

    def fill(self, settings: object) -> "Middlebox":
        try:
            parts = self.parameters.render_each({} if settings is None else settings)
            for name, part in parts.items():
                if len(part.text) > LONGEST_SETTING:
                    raise BadValueError("it is too long", name)
        except BadValueError as error:
            raise RefusalError("settings", str(error)) from None
        return Middlebox(self, parts)


@dataclass(frozen=True)
class Middlebox:
    """A type, with a value for each parameter."""

    template: Template
    settings: dict[str, Rendered]

    def variables(self) -> list[str]:
        """For the driver's command line. It expands them within configuration strings only."""
        return [f"{name}={part.text}" for name, part in self.settings.items()]

    def claims(self, side: str) -> list[str]:
        claims = (claim for part in self.settings.values() for claim in part.claims)
        return list(dict.fromkeys(prefix for its_side, prefix in claims if its_side == side))


def declarations_in(source: str) -> str:
    """The other lines stay as empty ones, so that an error has the file's own line number."""
    lines = (line.strip() for line in source.split("\n"))
    return "\n".join(line[len(MARK) :].lstrip() if line.startswith(MARK) else "" for line in lines)


def check_source(source: str, parameters: Record) -> None:
    if not re.search(rf"\belementclass\s+{CLASS}\b", COMMENT_OR_STRING.sub(" ", source)):
        raise ValueError(f"it defines no elementclass {CLASS}")
    strings = [text for text in COMMENT_OR_STRING.findall(source) if not text.startswith("/")]
    for name in re.findall(r"\$[{(]?\s*(\w+)", " ".join(strings)):
        if name in parameters.fields and has_text(parameters.fields[name].kind):
            raise ValueError(f"${name} brings its own quotes, so it cannot stand within quotes")


def has_text(kind: Kind) -> bool:
    if isinstance(kind, Record):
        return any(has_text(parameter.kind) for parameter in kind.fields.values())
    return has_text(kind.items) if isinstance(kind, ListOf) else isinstance(kind, Text)
