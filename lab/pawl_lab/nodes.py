"""What the nodes of every scenario need: a program to run, and a key."""

from pathlib import Path

from . import LabError, paths
from .ctl_keygen import write_key
from .host import program
from .lab import Lab
from .settings import Settings


def make_key(lab: Lab) -> Path:
    write_key(lab.key_file, replace=True)
    return lab.key_file


def driver_command(settings: Settings) -> list[str]:
    """The start of a node's command line: pawl, or the user's Click with Pawl's package."""
    click, package = settings.pop("CLICK", None), settings.pop("CLICKPATH", None)
    pawl = settings.pop("PROGRAM", None)
    if click is None:
        if package is not None:
            raise LabError("CLICKPATH needs CLICK, the prefix of a Click installation")
        return [program(Path(pawl).absolute() if pawl else paths.pawl())]
    if pawl is not None:
        raise LabError("PROGRAM and CLICK exclude each other")
    # The final colon keeps the installation's own directories on the path.
    search = [] if package is None else ["env", f"CLICKPATH={Path(package).absolute()}:"]
    return [*search, program(Path(click).absolute() / "bin/click")]


def with_own_etc(directory: str) -> list[str]:
    """Goes before a command, which alone then sees the directory's files in place of /etc's."""
    if not directory:
        return []
    if not Path(directory).is_dir():
        raise LabError(f"ETC must be a directory, not {directory!r}")
    script = 'for f in "$0"/*; do mount --bind "$f" "/etc/${f##*/}" || exit; done; exec "$@"'
    return ["unshare", "--mount", "sh", "-c", script, directory]


def disk(lab: Lab, name: str | None = None) -> Path:
    """Where every node sees its own disk, or where the others find that of the named node."""
    return lab.directory / (f"{name}-disk" if name else "disk")


def with_own_disk(lab: Lab, name: str) -> list[str]:
    """Goes before a command, which alone then sees this node's disk, if the lab has disks."""
    if not disk(lab).is_dir():
        return []
    disk(lab, name).mkdir(exist_ok=True)
    script = 'mount --bind "$0" "$1" && shift && exec "$@"'
    return ["unshare", "--mount", "sh", "-c", script, str(disk(lab, name)), str(disk(lab))]
