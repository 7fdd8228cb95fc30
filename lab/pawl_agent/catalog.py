"""The middlebox types in the agent's directories, as they are now."""

import json
import os
import re
import stat
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from . import RefusalError, log
from .declarations import Table
from .template import Template
from .values import shown

TYPE_NAME = r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}"
SUFFIX = ".click"
# Together these keep the answers to `types` and `status` within one message.
MOST_TYPES = 128
DESCRIPTIONS_BUDGET = 48 << 10
BROKEN_BUDGET = 12 << 10

Version = tuple[int, ...]


class Catalog:
    """Of two files with one name, that in the earlier directory counts, even if it is broken."""

    def __init__(self, directories: Sequence[Path]) -> None:
        self.directories = directories
        self.types: dict[str, Template] = {}
        self._broken: dict[str, str] = {}
        self._files: dict[Path, tuple[Version, Template | str]] = {}

    def find(self, name: object) -> Template:
        self.refresh()
        if isinstance(name, str) and name in self.types:
            return self.types[name]
        if isinstance(name, str) and name in self._broken:
            raise RefusalError("type", f"the type {name} is broken: {self._broken[name]}")
        known = ", ".join(self.types)
        raise RefusalError("type", f"unknown middlebox type {shown(name)} (known: {known})")

    def describe(self) -> Table:
        self.refresh()
        broken = dict(list(self._broken.items())[:MOST_TYPES])
        while len(json.dumps(broken)) > BROKEN_BUDGET:
            broken.popitem()
        return {
            "types": {name: one.described for name, one in self.types.items()},
            "broken": broken,
        }

    def refresh(self) -> None:
        """Reads the files that have changed."""
        versions = {path: version_of(path) for path in self._paths()}
        if versions == {path: version for path, (version, _) in self._files.items()}:
            return
        known = self._files
        self._files = {
            path: known[path] if path in known and known[path][0] == now else (now, load(path, now))
            for path, now in versions.items()
        }
        self._sort()

    def _paths(self) -> list[Path]:
        paths: dict[str, Path] = {}
        for directory in self.directories:
            with suppress(OSError):
                for name in os.listdir(directory):
                    if name.endswith(SUFFIX) and not name.startswith("."):
                        paths.setdefault(name, directory / name)
        return list(paths.values())

    def _sort(self) -> None:
        sizes = {
            path: len(json.dumps({path.stem: loaded.described}))
            for path, (_, loaded) in self._files.items()
            if isinstance(loaded, Template)
        }
        types: dict[str, Template] = {}
        broken: dict[str, str] = {}
        room = DESCRIPTIONS_BUDGET
        # Smallest first, so that one huge declaration displaces no other.
        for path in sorted(self._files, key=lambda path: (sizes.get(path, 0), path)):
            loaded = self._files[path][1]
            if isinstance(loaded, str):
                broken[path.stem] = f"{path}: {loaded}"
            elif sizes[path] > room or len(types) == MOST_TYPES:
                broken[path.stem] = f"{path}: there is no room for it in the list of types"
            else:
                types[path.stem] = loaded
                room -= sizes[path]
        for name, problem in broken.items():
            if self._broken.get(name) != problem:
                log.warning("broken type: %s", problem)
        self.types, self._broken = dict(sorted(types.items())), broken


def version_of(path: Path) -> Version:
    try:
        status = path.stat()
    except OSError:
        return (0,)
    return status.st_mode, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def load(path: Path, version: Version) -> Template | str:
    """The type, or what is wrong with it."""
    if not re.fullmatch(TYPE_NAME, path.stem):
        return "a type's name has up to 64 letters, digits, hyphens and underscores"
    if not stat.S_ISREG(version[0]):
        return "it is not a regular file"
    try:
        return Template.read(path)
    except ValueError as error:
        return str(error)[:300]
