"""pawlctl retire: gets any node ready to be stopped. The systemd unit runs it before SIGTERM."""

import argparse

from .control import Control, ControlError, NotListeningError, RefusedError
from .ctl_switchover import await_outcome, describe_outcome
from .options import add_timeout
from .waiting import polls


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "A primary hands over, by snapshot if its peer has another version or configuration. It"
        " first waits for a peer that is joining. Any other node has nothing to do."
    )
    add_timeout(parser)


def leads(control: Control) -> bool:
    try:
        return control.can_read("ha.switchover") and control.read("ha.role") == "primary"
    except NotListeningError:
        return False


def begin_switchover(control: Control, patience: float) -> RefusedError | None:
    """Returns the node's last refusal, if it never agrees."""
    refusal = None
    for _ in polls(patience):
        peers = control.status().get("peers", [])
        try:
            control.write("ha.switchover", b"snapshot")
            return None
        except RefusedError as error:
            refusal = error
        if all(peer.get("role") != "joining" for peer in peers):
            break
    return refusal


def run(control: Control, arguments: argparse.Namespace) -> None:
    if not leads(control):
        print("there is nothing to hand over")
    elif not (refusal := begin_switchover(control, arguments.timeout)):
        await_outcome(control, arguments.timeout)
        print(describe_outcome(control))
    elif control.status().get("protected"):
        # A wrapped server, above all, moves only in this way.
        print("a replica will take over when this node stops")
    else:
        raise ControlError(f"stopping this node will lose its connections: {refusal}")
