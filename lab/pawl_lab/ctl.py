"""pawlctl: reads and writes the handlers of a running node, and operates chains."""

import argparse
import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from . import ctl_chain
from .control import Control, ControlError


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(prog="pawlctl", description="Inspect and steer a running node.")
    top.add_argument(
        "-u",
        "--unix-socket",
        metavar="PATH",
        type=Path,
        help="the control socket, as given to pawl -u; every command but chain needs it",
    )
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")
    read = commands.add_parser("read", help="print a handler's value")
    read.add_argument("handler", metavar="HANDLER")
    write = commands.add_parser("write", help="call a write handler")
    write.add_argument("handler", metavar="HANDLER")
    write.add_argument("value", metavar="VALUE", nargs=argparse.REMAINDER)
    status = commands.add_parser("status", help="show the role, the peer and the counters")
    status.add_argument("--json", action="store_true", help="print one JSON object")
    ctl_chain.add_arguments(commands.add_parser("chain", help="start, recover or inspect a chain"))
    return top


def parse_arguments() -> argparse.Namespace:
    top = parser()
    arguments = top.parse_args()
    if arguments.command != "chain":
        if arguments.unix_socket is None:
            top.error("the following arguments are required: -u/--unix-socket")
    elif arguments.unix_socket is not None:
        top.error("chain takes the nodes' CONTROL addresses, not -u")
    elif arguments.action != "recover" and (arguments.donor or arguments.accept_loss):
        top.error("--donor and --accept-loss go only with recover")
    return arguments


def status_lines(status: dict[str, Any], indent: str = "") -> Iterator[str]:
    width = max(map(len, status), default=0)
    for name, value in status.items():
        if isinstance(value, dict):
            yield indent + name
            yield from status_lines(value, indent + "  ")
        elif isinstance(value, bool):
            yield f"{indent}{name:{width}}  {'yes' if value else 'NO'}"
        else:
            yield f"{indent}{name:{width}}  {value}"


def main() -> int:
    arguments = parse_arguments()
    if arguments.command == "chain":
        return ctl_chain.run(arguments)
    control = Control(arguments.unix_socket)
    try:
        if arguments.command == "read":
            print(control.read(arguments.handler))
        elif arguments.command == "write":
            control.write(arguments.handler, os.fsencode(" ".join(arguments.value)))
        elif arguments.json:
            print(json.dumps(control.status()))
        else:
            print(*status_lines(control.status()), sep="\n")
    except ControlError as error:
        print(f"pawlctl: {error}", file=sys.stderr)
        return 1
    return 0
