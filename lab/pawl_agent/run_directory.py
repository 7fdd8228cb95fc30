"""The files by which a later agent finds the nodes of this one."""

import fcntl
import json
import os
import shutil
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from pawl_lab import LabError

SOCKET = "control"
KEY_LINK = "key"
LOG_TURNS_AT = 1 << 20
# The kernel's limit on a node's files, which holds while no agent is there to turn its log.
LONGEST_FILE = 8 << 20
LAST_WORDS = 2000


@dataclass(frozen=True)
class NodeRecord:
    chain: str
    position: int
    control: str  # Empty for a proxy's node, which is reached through the agent.
    digest: str  # Of the request, to know it if it is repeated.
    pid: int
    identity: str

    @property
    def is_proxy(self) -> bool:
        return not self.control


class NodeFiles:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.socket = directory / SOCKET
        self.log = directory / "log"
        self.pipeline = directory / "pipeline.click"
        self._record = directory / "node.json"

    def save(self, record: NodeRecord) -> None:
        self._record.write_text(json.dumps(asdict(record)))

    def load(self) -> NodeRecord | None:
        try:
            record = NodeRecord(**json.loads(self._record.read_text()))
        except (OSError, ValueError, TypeError):
            return None
        return record if isinstance(record.pid, int) and 0 < record.pid < 2**31 else None

    def last_words(self) -> str:
        with suppress(OSError), self.log.open("rb") as log:
            log.seek(max(log.seek(0, os.SEEK_END) - LAST_WORDS, 0))
            return one_line(log.read())
        return ""

    def turn_log(self) -> None:
        """The node appends, so it carries on at the start of the emptied file."""
        with suppress(OSError):
            if self.log.stat().st_size >= LOG_TURNS_AT:
                shutil.copyfile(self.log, self.log.with_suffix(".1"))
                os.truncate(self.log, 0)

    def remove(self) -> None:
        shutil.rmtree(self.directory, ignore_errors=True)


def one_line(output: bytes) -> str:
    return " ".join(output.decode(errors="replace").split())


class RunDirectory:
    """It belongs to one agent at a time."""

    def __init__(self, path: Path) -> None:
        self._nodes = path / "nodes"
        self._shortcut = path / SOCKET
        self._nodes.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._lock = os.open(self._nodes, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        # Whoever can write a record there can have any process ended.
        status = os.fstat(self._lock)
        if status.st_uid != os.geteuid() or status.st_mode & 0o022:
            raise LabError(f"{self._nodes} must belong to this user, and be writable by no other")
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise LabError(f"another agent is using {path}") from None

    def files_of(self, node_id: str) -> NodeFiles:
        return NodeFiles(self._nodes / node_id)

    def point_at(self, node: NodeFiles | None) -> None:
        """Keeps a link to one node's control socket, at a path that needs no ID."""
        draft = self._nodes / ".control"
        with suppress(OSError):
            if self._shortcut.exists() and not self._shortcut.is_symlink():
                return
            if node is None:
                self._shortcut.unlink()
            else:
                draft.unlink(missing_ok=True)
                draft.symlink_to(node.socket)
                draft.replace(self._shortcut)

    def ids(self) -> list[str]:
        """Oldest first. A directory that is not a node's is left out."""
        known = {SOCKET, KEY_LINK, "log", "log.1", "pipeline.click", "node.json"}
        directories = (path for path in self._nodes.iterdir() if path.is_dir())
        return [
            path.name
            for path in sorted(directories, key=os.path.getmtime)
            if (path / "node.json").exists() or known.issuperset(os.listdir(path))
        ]
