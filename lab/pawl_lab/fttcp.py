"""The site that FT-TCP scenarios share: a client, and two nodes that each wrap the same server."""

import shlex
import signal
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from . import LabError, pair
from .control import RefusedError
from .host import Word, descendants, program, signal_each
from .lab import Lab
from .nodes import disk
from .settings import Settings
from .waiting import wait_for

TCP_LISTEN = "0A"

PREPARE = """\
set -e
rm -rf {home}
cp -a {seed} {home}
"""


@dataclass(frozen=True)
class Server:
    port: int
    words: tuple[Word, ...]

    def command(self) -> list[str]:
        return [program(self.words[0]), *map(str, self.words[1:])]


def home(lab: Lab, node: str | None = None) -> Path:
    """All that the server writes: as it sees it on any node, or the named node's from outside."""
    return disk(lab, node) / "server"


def log_directory(lab: Lab, node: str | None = None) -> Path:
    return disk(lab, node) / "log"


def seed(lab: Lab) -> Path:
    """What the server's home holds at each start."""
    path = lab.directory / "seed"
    path.mkdir(exist_ok=True)
    return path


def add_nodes(lab: Lab, settings: Settings, server: Server) -> None:
    """Adds node1 and node2, and starts them in turn. node1's server then listens."""
    powered = settings.number("NODES", 2, 0, 2)
    disk(lab).mkdir()
    script = lab.directory / "prepare.sh"
    script.write_text(PREPARE.format(home=home(lab), seed=seed(lab)))
    defaults = {
        "COMMAND": shlex.join(server.command()),
        "PREPARE": f"{program('sh')} {script}",
        "LOG_DIR": str(log_directory(lab)),
        "PORT": str(server.port),
    }
    pair.add_nodes(lab, Settings(defaults | settings | {"NODES": "0"}), "fttcp/server.click")
    for name in lab.nodes():
        log_directory(lab, name).mkdir()
    if powered > 0:
        lab.start("node1")
        wait_listening(lab, "node1")
    if powered > 1:
        lab.start("node2", wait=keeps_a_log(lab, "node2"))
        if keeps_a_log(lab, "node2"):
            wait_for("node1 to be protected", lambda: pair.is_protected(lab, "node1"))


def keeps_a_log(lab: Lab, node: str) -> bool:
    """Without one, a second node stays `joining`."""
    return lab.plan.hosts[node].settings.get("RECORD") != "none"


def server_processes(lab: Lab, node: str) -> list[int]:
    """Parents come before their children."""
    init = _init_pid(lab, node)
    is_ours = init.isdigit() and int(init) in descendants(lab.host(node).processes())
    return descendants([int(init)]) if is_ours else []


def wait_listening(lab: Lab, node: str) -> None:
    port = int(lab.plan.hosts[node].settings["PORT"])
    wait_for(
        f"the server of {node} to listen on port {port}",
        lambda: port in _listening_ports(lab, node),
        detail=lab.log(node).read_text,
    )


def crash(lab: Lab, node: str) -> None:
    """Sends SIGKILL to every process of the server. The node itself runs on."""
    if not (pids := server_processes(lab, node)):
        raise LabError(f"{node} is not running its server")
    signal_each(pids, signal.SIGKILL)


def _init_pid(lab: Lab, node: str) -> str:
    """That of the first process in the server's namespaces. It is no number while there is none."""
    try:
        return lab.control(node).read("ft.pid")
    except RefusedError:
        raise LabError(f"{node} wraps no server") from None


def _listening_ports(lab: Lab, node: str) -> set[int]:
    """Those of the server's network namespace."""
    init = _init_pid(lab, node)
    tables: list[str] = []
    if init.isdigit():
        with suppress(OSError):  # It may end meanwhile.
            tables = lab.host(node).read_files(f"/proc/{init}/net/tcp*")
    rows = [line.split() for table in tables for line in table.splitlines()]
    return {int(row[1].partition(":")[2], 16) for row in rows if row[3] == TCP_LISTEN}
