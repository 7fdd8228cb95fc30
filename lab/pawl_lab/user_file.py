"""Reads the files that users write. docs/formats.md lists them, with their limits."""

import os
import re
import select
import stat
import tomllib
from pathlib import Path
from typing import Any

PIPE_WRITER_PATIENCE_MS = 1000
DEEPEST = 32


class BadFileError(ValueError):
    """Gives the cause, to which the caller adds the file's name."""


def read_text(path: Path, limit: int) -> str:
    """With no byte-order mark, and only LF at the ends of lines. `limit` is in bytes."""
    try:
        saved = _read_start(path, limit + 1)
    except OSError as error:
        raise BadFileError(error.strerror) from None
    if len(saved) > limit:
        raise BadFileError(f"it is larger than {limit >> 10} KiB")
    if b"\0" in saved:
        raise BadFileError("it is not UTF-8: it has a NUL byte, as UTF-16 does")
    lines = []
    for number, line in enumerate(saved.splitlines(), 1):
        try:
            # On any line, since files may have been joined.
            lines.append(line.decode("utf-8-sig") + "\n")
        except UnicodeDecodeError:
            raise BadFileError(f"line {number} is not UTF-8: save it with that encoding") from None
    return "".join(lines)


def _read_start(path: Path, size: int) -> bytes:
    # A blocking open would wait for ever on a pipe that has no writer.
    with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
        os.set_blocking(file.fileno(), True)
        if not stat.S_ISFIFO(os.fstat(file.fileno()).st_mode):
            return file.read(size)
        writer = select.poll()
        writer.register(file, select.POLLIN)
        writer.poll(PIPE_WRITER_PATIENCE_MS)
        if not (start := file.read(size)):
            raise BadFileError("it is a pipe, and nothing was written to it")
        return start


def parse_toml(text: str) -> dict[str, Any]:
    try:
        document = tomllib.loads(text)
        if not is_deeper(document, DEEPEST):
            return document
    except tomllib.TOMLDecodeError as error:
        raise BadFileError(f"it is not valid TOML: {error}{_faulty_line(text, error)}") from None
    except RecursionError:
        pass
    raise BadFileError(f"it is nested more than {DEEPEST} deep")


def _faulty_line(text: str, error: Exception) -> str:
    """In quotes, which make a character such as a no-break space visible."""
    found = re.search(r"at line (\d+)", str(error))
    return ": " + repr(text.split("\n")[int(found[1]) - 1]) if found else ""


def is_deeper(value: object, depth: int) -> bool:
    parts = list(value.values()) if isinstance(value, dict) else value
    return isinstance(parts, list) and (depth == 0 or any(is_deeper(p, depth - 1) for p in parts))
