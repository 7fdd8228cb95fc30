"""pawlctl keygen: makes a key file."""

import argparse
import os
import secrets
import sys
import tempfile
from pathlib import Path

KEY_BYTES = 32


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", nargs="?", default="-", help="default: standard output")
    add("--force", action="store_true", help="replace a key that is already there")


def new_key() -> str:
    return secrets.token_hex(KEY_BYTES) + "\n"


def write_key(path: Path, *, replace: bool = False) -> None:
    """The file appears whole or not at all, and only its owner can ever read it."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".pawl-key") as drafts:
        draft = Path(drafts, "key")
        with draft.open("x") as file:
            os.fchmod(file.fileno(), 0o600)
            file.write(new_key())
            file.flush()
            os.fsync(file.fileno())
        if replace:
            draft.replace(path)
        else:
            path.hardlink_to(draft)


def run(arguments: argparse.Namespace) -> int:
    if arguments.file == "-":
        print(new_key(), end="")
        return 0
    path = Path(arguments.file)
    try:
        if path.is_symlink() or (path.exists() and not path.is_file()):
            reason = "it is not a regular file"
        else:
            write_key(path, replace=arguments.force)
            return 0
    except FileExistsError:
        reason = "it exists, and --force would replace it"
    except FileNotFoundError:
        reason = f"there is no directory {path.parent}"
    except OSError as error:
        reason = error.strerror or str(error)
    print(f"pawlctl: cannot make the key file {path}: {reason}", file=sys.stderr)
    return 1
