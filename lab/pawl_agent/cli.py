"""pawl-agent: starts and stops chains' and pairs' nodes on this host, for the orchestrator."""

import argparse
import asyncio
import ipaddress
import logging
import os
import shlex
import signal
import socket
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path

from pawl_lab import LabError, paths
from pawl_lab.chain_control_link import read_key
from pawl_lab.host import program

from . import log
from .catalog import Catalog
from .driver import Driver
from .nodes import Nodes
from .pipeline import Site
from .requests import Requests
from .run_directory import RunDirectory
from .server import Server
from .service_manager import ServiceManager
from .values import Address, before_port, join_endpoint, split_endpoint

# With these, the answer to `status` fits in one message.
MOST_NODES = 100
LONGEST_RUN_DIRECTORY = 100
CHORES_INTERVAL = 1
COUNTERS = (
    *("starts", "deaths", "refusals", "sessions", "wrong_keys", "wrong_names"),
    *("malformed", "bad_messages", "timeouts", "evictions"),
)


def listening_address(text: str) -> tuple[Address, int]:
    try:
        address, port = split_endpoint(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    if address.is_unspecified:
        raise argparse.ArgumentTypeError("name one address: other hosts reach the nodes there")
    return address, port


def sync_address(text: str) -> Address:
    try:
        address = ipaddress.ip_address(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    if address.is_unspecified or "%" in text:
        raise argparse.ArgumentTypeError("name one address, with no zone: other hosts send to it")
    return address


def absolute(text: str) -> Path:
    return Path(text).absolute()


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="pawl-agent",
        description="Start and stop chains' and pairs' nodes on this host, for the orchestrator.",
    )
    add = top.add_argument
    add("--listen", required=True, type=listening_address, metavar="ADDR:PORT",
        help="a management address of this host; the nodes listen on it too")  # fmt: skip
    add("--key", required=True, type=absolute, metavar="FILE", help="the orchestrator's key")
    add("--device", required=True, metavar="NAME", help="the link to the switch")
    add("--run-dir", required=True, type=absolute, metavar="DIR", help="for the nodes' files")
    add("--sync", type=sync_address, metavar="ADDR",
        help="this host's address for pairs' sync links (default: that of --listen)")  # fmt: skip
    add("--types", action="append", default=[], type=absolute, metavar="DIR",
        help="further middlebox types and their packages; may be repeated")  # fmt: skip
    add("--driver", type=shlex.split, metavar="COMMAND", help="runs the nodes (default: pawl)")
    add("--max-nodes", type=int, default=32, metavar="N", help="the most nodes (default: 32)")
    return top


def parse_arguments() -> argparse.Namespace:
    top = parser()
    options = top.parse_args()
    if not 1 <= options.max_nodes <= MOST_NODES:
        top.error(f"--max-nodes must be from 1 to {MOST_NODES}")
    if len(bytes(options.run_dir)) > LONGEST_RUN_DIRECTORY:
        top.error(f"--run-dir must have at most {LONGEST_RUN_DIRECTORY} bytes")
    for directory in options.types:
        if not directory.is_dir() or ":" in str(directory):
            top.error(f"--types: {directory} must be a directory, with no colon in its path")
    return options


def make_driver(options: argparse.Namespace, catalog: Catalog) -> Driver:
    try:
        socket.if_nametoindex(options.device)
    except OSError:
        raise LabError(f"there is no interface {options.device}") from None
    name, *arguments = options.driver or [str(paths.pawl())]
    command = [os.path.abspath(program(name)), *arguments]
    return Driver(command, Site(options.device, options.key), catalog.directories)


async def run(options: argparse.Namespace) -> None:
    service_manager = ServiceManager()
    address, port = options.listen
    key = read_key(options.key)
    counters = Counter(dict.fromkeys(COUNTERS, 0))
    catalog = Catalog([*options.types, paths.pipeline("agent/types")])
    driver = make_driver(options, catalog)
    nodes = Nodes(RunDirectory(options.run_dir), driver, address, options.max_nodes, counters)
    nodes.adopt()
    catalog.refresh()

    stopped = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stopped.set)
    requests = Requests(catalog, driver, nodes, counters, before_port(options.sync or address))
    server = Server(key, requests.answer, counters)
    listener = await asyncio.start_server(server.serve, str(address), port)
    log.info("listening on %s", join_endpoint(address, port))
    while not stopped.is_set():
        # Repeated, since a message is dropped rather than waited for.
        service_manager.tell("READY=1\nWATCHDOG=1")
        catalog.refresh()
        await asyncio.to_thread(nodes.turn_logs)
        with suppress(TimeoutError):
            await asyncio.wait_for(stopped.wait(), CHORES_INTERVAL)
    service_manager.tell("STOPPING=1")
    listener.close()
    log.info("leaving, with %d nodes still running", len(nodes.describe()))


def main() -> int:
    options = parse_arguments()
    logging.basicConfig(format="%(asctime)s pawl-agent: %(message)s", level=logging.INFO)
    try:
        asyncio.run(run(options))
    except (LabError, OSError) as error:
        print(f"pawl-agent: {error}", file=sys.stderr)
        return 1
    return 0
