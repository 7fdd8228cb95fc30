"""pawlctl switchover: hands the primary's role to a peer, and waits for the outcome."""

import argparse

from .control import Control, ControlError
from .options import add_timeout, one_word
from .waiting import polls

# The old primary learns of its peers' new roles from their next heartbeats.
HEARTBEAT_PATIENCE = 3.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--to", metavar="ADDRESS:PORT", type=one_word, help="the peer, by its SYNC address")
    add(
        "--snapshot",
        action="store_true",
        help="send the whole state, for a peer with another version or configuration",
    )
    add("--end", action="store_true", help="in a cluster: end the standby, and lead groups again")
    add_timeout(parser)


def await_outcome(control: Control, timeout: float) -> None:
    for _ in polls(timeout):
        try:
            progress = control.read("ha.switchover")
        except ControlError as error:
            raise ControlError(f"the switchover's outcome is unknown: {error}") from error
        if progress == "done":
            return
        if progress.startswith("failed"):
            raise ControlError(f"the switchover {progress}")
        if progress != "running":
            raise ControlError(f"the switchover's outcome is unknown: the node says {progress!r}")
    raise ControlError(f"the switchover is still running after {timeout:g} s: see `status`")


def describe_outcome(control: Control) -> str:
    for _ in polls(HEARTBEAT_PATIENCE):
        status = control.status()
        if "members" in status:
            return "this node is on standby, and leads no group until `switchover --end`"
        if status.get("role") == "primary":
            raise ControlError("this node handed over, but is the primary again: see its log")
        for peer in status.get("peers", []):
            if peer.get("role") == "primary":
                return f"{peer['address']} is the primary now"
    raise ControlError("this node handed over, but hears no primary: see `status` on its peers")


def run(control: Control, arguments: argparse.Namespace) -> None:
    if arguments.end:
        if not control.can_read("ha.members"):
            raise ControlError("--end is for a node of a cluster")
        control.write("ha.switchover", b"end")
        print("this node leads groups again, once it is in sync with them")
        return
    words = ["snapshot"] if arguments.snapshot else []
    words += [arguments.to] if arguments.to else []
    control.write("ha.switchover", " ".join(words).encode())
    await_outcome(control, arguments.timeout)
    print(describe_outcome(control))
