"""pawl-objects: builds the table of objects that a TRODS server can name in a timestamp."""

import argparse
import hashlib
import os
import stat
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import quote

from . import LabError

HEADER = "pawl-objects 1"
DIGEST_BYTES = 16


def table(docroot: Path, excluded: Sequence[str] = (), output: Path | None = None) -> str:
    """Leaves out the paths that start with an `excluded` prefix, and the table's own file."""
    if not docroot.is_dir():
        raise LabError(f"{docroot}: not a directory")
    for prefix in excluded:
        if not prefix.startswith("/"):
            raise LabError(f"a prefix to exclude starts with /, and {prefix!r} does not")
    root, own = docroot.resolve(), output and output.resolve()
    files = {
        quote(os.fsencode(path)): file
        for path, file in _walk(root, "/", (root,), tuple(excluded))
        if file != own
    }
    return "".join([f"{HEADER}\n", *(f"{_describe(files[p])} {p}\n" for p in sorted(files))])


def write(output: Path, text: str) -> None:
    """A reader sees the old table or the new one, whole."""
    if output.exists() and not output.is_file():
        raise LabError(f"{output}: not a regular file")
    try:
        with tempfile.TemporaryDirectory(dir=output.parent, prefix=".pawl-objects") as drafts:
            draft = Path(drafts, "table")
            with draft.open("w") as file:
                file.write(text)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(output)
    except OSError as error:
        raise LabError(f"{output}: {error.strerror}") from error


def _walk(
    directory: Path, base: str, ancestors: tuple[Path, ...], excluded: tuple[str, ...]
) -> Iterator[tuple[str, Path]]:
    """Each URL path, not yet encoded, and its real file. `ancestors` starts with the root."""
    for entry in directory.iterdir():
        path, real = base + entry.name, Path(os.path.realpath(entry))
        if path.startswith(excluded) or not real.is_relative_to(ancestors[0]):
            continue
        # A link must not publish what its target's prefix excludes.
        target = f"/{real.relative_to(ancestors[0])}"
        if real.is_file() and not target.startswith(excluded):
            yield path, real
        elif real.is_dir() and real not in ancestors and not f"{path}/".startswith(excluded):
            yield from _walk(real, f"{path}/", (*ancestors, real), excluded)


def _describe(file: Path) -> str:
    with file.open("rb") as stream:
        before = os.fstat(stream.fileno())
        digest = hashlib.file_digest(stream, lambda: hashlib.blake2b(digest_size=DIGEST_BYTES))
        after = os.fstat(stream.fileno())
    if (before.st_size, before.st_mtime_ns) != (after.st_size, after.st_mtime_ns):
        raise LabError(f"{file}: it changed while it was being read")
    if after.st_mtime_ns < 0:
        raise LabError(f"{file}: its modification time is before 1970")
    return f"{digest.hexdigest()} {after.st_size} {after[stat.ST_MTIME]}"


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="pawl-objects",
        description="Build the table of objects for TRODS from a web server's document root.",
        epilog="It lists regular files, and follows no symbolic link that leads outside DOCROOT.",
    )
    top.add_argument("docroot", metavar="DOCROOT", type=Path)
    top.add_argument(
        "--exclude",
        metavar="PREFIX",
        action="append",
        default=[],
        help="leave out the paths that start with this, such as /secret/",
    )
    top.add_argument("--output", metavar="FILE", type=Path, help="default: standard output")
    return top


def main() -> int:
    arguments = parser().parse_args()
    try:
        text = table(arguments.docroot, arguments.exclude, arguments.output)
        if arguments.output:
            write(arguments.output, text)
        else:
            print(text, end="", flush=True)
    except LabError as error:
        print(f"pawl-objects: {error}", file=sys.stderr)
        return 1
    except OSError as error:
        print(f"pawl-objects: {error.filename or 'output'}: {error.strerror}", file=sys.stderr)
        return 1
    return 0
