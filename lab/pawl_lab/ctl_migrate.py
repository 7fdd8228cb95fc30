"""pawlctl migrate: moves sessions to another node of a cluster, and waits for the outcome."""

import argparse
from typing import Any

from .control import Control, ControlError
from .options import add_timeout, one_word, positive
from .waiting import polls


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("to", metavar="NODE", type=one_word, help="its SYNC, as ADDRESS:PORT")
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--count", metavar="N", type=positive, help="move N sessions, and not all")
    which.add_argument(
        "--client", metavar="ADDRESS:PORT", type=one_word, help="move only this client's session"
    )
    add_timeout(parser)


def migrate(control: Control, to: str, which: str | int, timeout: float) -> dict[str, Any]:
    """Returns how many sessions have moved, were unmovable, and were refused."""
    control.write("ha.migrate", f"{to} {which}".encode())
    for _ in polls(timeout):
        try:
            outcome = control.read_object("ha.migrate")
        except ControlError as error:
            raise ControlError(f"the migration's outcome is unknown: {error}") from error
        if outcome["state"] == "done":
            return outcome
        if outcome["state"] != "running":
            raise ControlError(
                f"the node lost the lead of a group after {sessions(outcome['moved'])} had moved, "
                "and the group's new leader goes on: see `status`"
            )
    raise ControlError(f"the migration is still running after {timeout:g} s: see `status`")


def sessions(count: int) -> str:
    return f"{count} session{'' if count == 1 else 's'}"


def run(control: Control, arguments: argparse.Namespace) -> None:
    if not control.can_read("ha.migrate"):
        raise ControlError("this node is not in a cluster: a pair hands over with `switchover`")
    which = arguments.client or arguments.count or "all"
    outcome = migrate(control, arguments.to, which, arguments.timeout)
    print(f"moved {sessions(outcome['moved'])} to {arguments.to}")
    if outcome["moved"] == arguments.count:
        return
    if outcome["refused"]:
        raise ControlError(f"{arguments.to} refused {sessions(outcome['refused'])}, now back here")
    if outcome["unmovable"]:
        raise ControlError(f"{sessions(outcome['unmovable'])} could not move now, and stayed here")
    if arguments.client and not outcome["moved"]:
        raise ControlError(f"no session with {arguments.client} has moved: see `connections`")
