"""A guest's root file system: busybox, and copies of this machine's files at their own paths."""

import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from . import LabError
from .host import program, run

PYTHON = Path("/usr/bin/python3")
# These would double the size of Python's library.
UNWANTED = re.compile(r"config-.*|dist-packages|site-packages|test|idlelib|lib2to3|pydoc_data")


def tool(name: str, package: str) -> str:
    try:
        return program(name)
    except LabError as error:
        raise LabError(f"{error}: install the package {package}") from None


def with_libraries(*programs: str | Path) -> list[Path]:
    """The programs' files, and the shared libraries that they load."""
    files = [Path(program(name)).absolute() for name in programs]
    listed = subprocess.run(["ldd", *files], capture_output=True, text=True).stdout
    return files + [Path(found) for found in re.findall(r"(/\S+) \(0x", listed)]


def python_files() -> list[Path]:
    """The system's Python, and its library but for the modules that need further libraries."""
    library = Path(run(PYTHON, "-c", "import os; print(os.__file__)").strip()).parent
    parts = [part for part in library.iterdir() if not UNWANTED.fullmatch(part.name)]
    return with_libraries(PYTHON) + parts


def write(image: Path, init: str, files: Iterable[Path]) -> None:
    """Writes an initramfs that runs the script `init`. A directory brings all that is in it."""
    entries = {entry for path in (*with_libraries(_busybox()), *files) for entry in _entries(path)}
    with image.open("wb") as output, tempfile.TemporaryDirectory() as own:
        _archive(
            Path("/"), sorted(str(entry.relative_to("/")) for entry in entries), output.fileno()
        )
        shutil.copy(_busybox(), Path(own, "busybox"))
        Path(own, "init").write_text(f"#!/busybox sh\n{init}")
        Path(own, "init").chmod(0o755)
        _archive(Path(own), ["busybox", "init"], output.fileno())


def _busybox() -> str:
    return tool("busybox", "busybox-static")


def _entries(path: Path) -> Iterator[Path]:
    yield from path.parents[:-1]
    yield path
    yield from filter(Path.exists, path.rglob("*"))


def _archive(directory: Path, names: list[str], output: int) -> None:
    words = [tool("cpio", "cpio"), "--create", "--format=newc", "--dereference", "--null"]
    listed = "\0".join(names).encode()
    done = subprocess.run(words, cwd=directory, input=listed, stdout=output, stderr=subprocess.PIPE)
    if done.returncode:
        raise LabError(f"cpio: {done.stderr.decode(errors='replace').strip()}")
