"""Agents in network namespaces, and the requests that the tests make of them."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

from pawl_lab import paths
from pawl_lab.chain_control_link import ChainError, Link
from pawl_lab.control import Control
from pawl_lab.waiting import wait_for

KEY = bytes(range(32))
INSIDE_VLAN, OUTSIDE_VLAN = 2000, 2001


def spec(type="monitor", settings=None, **changes):
    """A chain of one, as a bump in the wire."""
    return {
        "chain": "c-1",
        "position": 0,
        "middleboxes": 1,
        "failures": 0,
        "mtu": 1500,
        "ether": "02:70:00:00:00:00",
        "threads": 1,
        "generation": 0,
        "type": type,
        "settings": settings,
        "inside": {"vlan": INSIDE_VLAN, "proxy": []},
        "outside": {"vlan": OUTSIDE_VLAN, "proxy": []},
    } | changes


def refusal(function, *arguments):
    """The code and the message with which a call is refused."""
    try:
        answer = function(*arguments)
    except ChainError as error:
        return error.code, str(error).removeprefix(f"{error.node}: ")
    raise AssertionError(f"it was accepted: {answer}")


def is_gone(pid):
    """An orphan may linger as a zombie, where nothing reaps those."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z")
    except (FileNotFoundError, ProcessLookupError):
        return True


class Agent:
    """`driver` is a command as the `program` fixture gives it."""

    def __init__(self, host, directory, address="127.0.0.1", driver=()):
        self.host = host
        self.address = f"{address}:7600"
        self.types = directory / "types"
        self.run = directory / "run"
        self.log = directory / "log"
        self.key = directory / "key, $(with) \"odd\" 'marks'"
        self.types.mkdir(parents=True)
        self.key.write_text(KEY.hex())
        self.driver = list(map(str, driver))
        self.environment = os.environ | {"PYTHONPATH": str(paths.CHECKOUT / "lab")}
        if self.driver[:1] == ["env"]:
            self.environment["CLICKPATH"] = self.driver[1].removeprefix("CLICKPATH=")
            del self.driver[:2]
        self.program = [sys.executable, "-m", "pawl_agent"]
        self.process = None

    def command(self, *flags):
        return self.host.command(
            *(*self.program, "--listen", self.address, "--key", self.key),
            *("--device", "eth0", "--run-dir", self.run, "--types", self.types),
            *(["--driver", shlex.join(self.driver)] if self.driver else []),
            *flags,
        )

    def launch(self, *flags):
        def is_listening():
            assert self.process.poll() is None, self.log.read_text()
            return "listening on" in self.log.read_text()

        with self.log.open("w") as log:
            self.process = subprocess.Popen(self.command(*flags), stderr=log, env=self.environment)
        wait_for("the agent", is_listening)
        return self

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()
            assert "Traceback" not in self.log.read_text(), self.log.read_text()

    def connect(self, key=KEY, name="pawl-agent", address=None):
        return Link(address or self.address, key, name, 30, self.host.open_socket)

    def call(self, request):
        with self.connect() as link:
            return link.call(request)

    def check(self, type, settings=None):
        return self.call("check " + json.dumps({"type": type, "settings": settings}))

    def start(self, node_id, node):
        return self.call(f"start {node_id} {json.dumps(node)}")["control"]

    def nodes(self):
        return {node["id"]: node for node in self.call("status")["nodes"]}

    def count(self, counter):
        return self.call("status")["counters"][counter]

    def control(self, node_id):
        return Control(Path(self.nodes()[node_id]["socket"]))

    def read(self, node_id, handler):
        return self.control(node_id).read(handler)

    def node_directories(self):
        return sorted(os.listdir(self.run / "nodes"))
