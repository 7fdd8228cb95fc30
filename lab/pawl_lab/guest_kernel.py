"""Debian's own kernel, for guests. It is unpacked into the build directory, and not installed."""

import fcntl
import platform
import re
import shutil
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from . import LabError, UnavailableError, paths
from .host import run

# The flavour for virtual machines, which is the smallest and the quickest to boot.
PACKAGE = "linux-image-cloud-amd64"
DOWNLOAD_TIMEOUT = 600


@dataclass(frozen=True)
class Kernel:
    root: Path

    @property
    def image(self) -> Path:
        return next(self.root.glob("boot/vmlinuz-*"))

    def modules(self, names: Iterable[str]) -> list[Path]:
        """The files of these modules and of all that they need, in an order that loads."""
        files = {_name(path): path for path in self.root.rglob("*.ko")}
        built_in = next(self.root.rglob("modules.builtin")).read_text().split()
        ordered: list[Path] = []

        def add(name: str) -> None:
            if name not in files:
                if name not in (_name(Path(line)) for line in built_in):
                    raise LabError(f"the kernel in {self.root} has no module {name}")
            elif files[name] not in ordered:
                needs = re.search(rb"\0depends=([\w,-]*)\0", files[name].read_bytes())
                for need in filter(None, needs[1].decode().split(",") if needs else ()):
                    add(need.replace("-", "_"))
                ordered.append(files[name])

        for name in names:
            add(name.replace("-", "_"))
        return ordered


def _name(module: Path) -> str:
    return module.stem.replace("-", "_")


def kernel(package: str = PACKAGE) -> Kernel:
    """The kernel that this metapackage stands for, which apt downloads on first use."""
    root = paths.build() / "kernels" / package
    root.parent.mkdir(parents=True, exist_ok=True)
    with (root.parent / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not root.exists():
            _unpack(package, root)
    return Kernel(root)


def _unpack(package: str, root: Path) -> None:
    if platform.machine() != "x86_64" or not shutil.which("apt-get"):
        raise UnavailableError(f"a guest's kernel comes from {package}, on Debian for x86-64")
    try:
        found = re.search(r"Depends: (linux-image-\S+)", run("apt-cache", "depends", package))
    except LabError:
        found = None
    if not found:
        raise UnavailableError(f"apt does not know {package}: on Debian, run apt-get update")
    with tempfile.TemporaryDirectory(dir=root.parent) as name:
        try:
            run("env", "-C", name, "apt-get", "download", found[1], timeout=DOWNLOAD_TIMEOUT)
        except LabError as error:
            raise LabError(f"{error}\nRun apt-get update, and try again.") from error
        unpacked = Path(name, "unpacked")
        run("dpkg-deb", "--extract", next(Path(name).glob("*.deb")), unpacked, timeout=300)
        unpacked.rename(root)
