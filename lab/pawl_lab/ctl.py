"""pawlctl: reads and writes the handlers of a running node, and operates chains."""

import argparse
import os
import sys
from pathlib import Path

from . import (
    ctl_chain,
    ctl_connections,
    ctl_keygen,
    ctl_migrate,
    ctl_retire,
    ctl_status,
    ctl_switchover,
)
from .control import Control, ControlError


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(prog="pawlctl", description="Inspect and steer a running node.")
    top.add_argument(
        "-u",
        "--unix-socket",
        metavar="PATH",
        type=Path,
        help="the control socket, as given to pawl -u; every command but chain and keygen needs it",
    )
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")
    read = commands.add_parser("read", help="print a handler's value")
    read.add_argument("handler", metavar="HANDLER")
    write = commands.add_parser("write", help="call a write handler")
    write.add_argument("handler", metavar="HANDLER")
    write.add_argument("value", metavar="VALUE", nargs=argparse.REMAINDER)
    ctl_status.add_arguments(
        commands.add_parser("status", help="show the role, the peers and the counters")
    )
    commands.add_parser("metrics", help="print the metrics, in Prometheus's text format")
    ctl_connections.add_arguments(commands.add_parser("connections", help="list connections"))
    ctl_switchover.add_arguments(commands.add_parser("switchover", help="hand over to a peer"))
    ctl_retire.add_arguments(commands.add_parser("retire", help="get a node ready to be stopped"))
    ctl_migrate.add_arguments(commands.add_parser("migrate", help="move sessions within a cluster"))
    ctl_chain.add_arguments(commands.add_parser("chain", help="start, recover or inspect a chain"))
    ctl_keygen.add_arguments(commands.add_parser("keygen", help="make a key file"))
    return top


def parse_arguments() -> argparse.Namespace:
    top = parser()
    arguments = top.parse_args()
    if arguments.command == "keygen":
        return arguments
    if arguments.command != "chain":
        if arguments.unix_socket is None:
            top.error("the following arguments are required: -u/--unix-socket")
    elif arguments.unix_socket is not None:
        top.error("chain takes the nodes' CONTROL addresses, not -u")
    elif arguments.action != "recover" and (arguments.donor or arguments.accept_loss):
        top.error("--donor and --accept-loss go only with recover")
    return arguments


def run(control: Control, arguments: argparse.Namespace) -> None:
    match arguments.command:
        case "read":
            print(control.read(arguments.handler))
        case "write":
            control.write(arguments.handler, os.fsencode(" ".join(arguments.value)))
        case "status":
            ctl_status.run(control, arguments)
        case "metrics":
            print(control.metrics())
        case "connections":
            ctl_connections.run(control, arguments)
        case "switchover":
            ctl_switchover.run(control, arguments)
        case "retire":
            ctl_retire.run(control, arguments)
        case "migrate":
            ctl_migrate.run(control, arguments)


def main() -> int:
    arguments = parse_arguments()
    if arguments.command == "keygen":
        return ctl_keygen.run(arguments)
    if arguments.command == "chain":
        return ctl_chain.run(arguments)
    try:
        run(Control(arguments.unix_socket), arguments)
        sys.stdout.flush()
    except ControlError as error:
        print(f"pawlctl: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("pawlctl: interrupted; the node goes on with what it was told", file=sys.stderr)
        return 130
    except BrokenPipeError:
        # As after `| head`. Python would otherwise complain while it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 0
