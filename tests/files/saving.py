"""The ways in which people save a file, and the files that no reader can use."""

import os
import re
from pathlib import Path

REMARK = "Größe für 東京 \u2014 \u201cdraft\u201d"

# Each takes the clean text, and what starts a comment in it, if anything does.
CHANGES = {
    "upper-case hex": lambda text, _: re.sub("«.*?»", lambda found: found[0].upper(), text),
    "tabs": lambda text, _: "\n".join(map(with_tabs, text.split("\n"))),
    "comments": lambda text, mark: f"{mark} {REMARK}\n{text}{mark} {REMARK}\n" if mark else text,
    "blank lines": lambda text, _: f"\n{text} \t\n\n",
    "no final newline": lambda text, _: text.rstrip("\n"),
    "CRLF": lambda text, _: text.replace("\n", "\r\n"),
    "CR": lambda text, _: text.replace("\r\n", "\n").replace("\n", "\r"),
    "BOM": lambda text, _: "\ufeff" + text,
}
WAYS = ["clean", *CHANGES, "all at once"]


def with_tabs(line):
    """A line with quotes keeps its spaces, which may be data."""
    return line if '"' in line else line.replace(" ", "\t")


def saved(way, text, comment=""):
    """In `text`, «these marks» are around hex digits."""
    for name, change in CHANGES.items():
        if way == name or (way == "all at once" and name != "CR"):
            text = change(text, comment)
    return re.sub("[«»]", "", text)


def save(path, way, text, comment=""):
    path.write_bytes(saved(way, text, comment).encode())
    return path


def make_unusable(kind, path, text, limit):
    """Returns the path of such a file, and a pattern for the cause that its reader must give."""
    size = f"{limit >> 20} MiB" if limit >> 20 else f"{limit >> 10} KiB"
    match kind:
        case "utf-16" | "utf-16-be":
            path.write_bytes(saved("clean", text).encode(kind))
            return path, "UTF-16"
        case "too large":
            os.truncate(save(path, "clean", text), limit + 1)
            return path, f"larger than {size}"
        case "endless":
            return Path("/dev/zero"), f"larger than {size}|not a regular file"
        case "pipe":
            os.mkfifo(path)
            return path, "is a pipe|not a regular file"
        case "directory":
            path.mkdir()
            return path, "Is a directory|not a regular file"
        case "absent":
            return path, "No such file|cannot find"


UNUSABLE = ["utf-16", "utf-16-be", "too large", "endless", "pipe", "directory", "absent"]
