"""pawlctl chain: starts, recovers and inspects a chain."""

import argparse
import json
import sys
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from .chain_control import ChainError, Coordinator, HaltedError, Recovery, epoch_text, read_key
from .chain_control_link import DEFAULT_NAME, Answer
from .options import add_json, seconds

REMEDIES = {
    "key": "give --key a copy of the nodes' KEYFILE",
    "chain": "give --name the nodes' CHAIN, and list only nodes of that chain",
    "unreachable": "check the address; if the node is dead, list a spare in its place "
    "(or leave it out, if it is a donor)",
    "started": "use `recover`, which keeps it; to discard it, restart the nodes first",
    "empty": "list the chain's surviving nodes, or use `start` for a new chain",
    "lost": "list a node that has it, in its old position or with --donor; "
    "or add --accept-loss to go on without that state",
    "transfer": "check that the nodes can reach each other's CONTROL addresses",
    "superseded": "another coordinator has taken over: see `status` before you try again",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--key", metavar="FILE", type=Path, required=True, help="the nodes' KEYFILE")
    add("--name", metavar="CHAIN", default=DEFAULT_NAME, help="the nodes' CHAIN, if they set it")
    add("action", choices=["start", "recover", "status"])
    add("nodes", metavar="NODE", nargs="+", help="CONTROL addresses, in ring order")
    add(
        "--donor",
        metavar="NODE",
        action="append",
        default=[],
        help="with recover: a live node that hands over its state and becomes a spare",
    )
    add(
        "--accept-loss",
        action="store_true",
        help="with recover: start afresh any middlebox whose state is lost",
    )
    add(
        "--timeout",
        metavar="SECONDS",
        type=seconds,
        default=3.0,
        help="how long a node may be silent (default 3)",
    )
    add_json(parser)


def status_row(status: Answer) -> list[str]:
    if "error" in status:
        return [status["node"], status["error"].removeprefix(status["node"] + ": ")]
    ring = "whole" if status["whole"] else "BROKEN"
    if status["whole"] and status["failures"] == 0:
        ring = "UNPROTECTED"
    return [
        status["node"],
        status["phase"],
        "-" if status["position"] is None else str(status["position"]),
        epoch_text(status["epoch"]) if status["epoch"] else "-",
        ring if status["phase"] == "running" else "-",
        " ".join(f"{group}:{count}" for group, count in status["records"].items()) or "-",
    ]


def status_table(statuses: list[Answer]) -> Iterator[str]:
    rows = [["NODE", "PHASE", "POSITION", "EPOCH", "RING", "RECORDS"], *map(status_row, statuses)]
    widths = [max(len(row[i]) for row in rows if i < len(row) - 1) for i in range(5)]
    for row in rows:
        yield "  ".join([*map(str.ljust, row[:-1], widths), row[-1]])


def recovery_lines(done: Recovery) -> Iterator[str]:
    for transfer in done.transfers:
        node, group = transfer["node"], transfer["group"]
        for failure in transfer["failures"]:
            yield f"{node} could not fetch middlebox {group} from {failure}"
        yield (
            f"{node} fetched middlebox {group} from {transfer['source']}: "
            f"{transfer['bytes']:,} bytes in {transfer['microseconds'] / 1000:.1f} ms"
        )
    for group in done.lost:
        yield f"the state of middlebox {group} is LOST"
    yield (
        f"running in epoch {epoch_text(done.epoch)} after {done.total_ms:.1f} ms: "
        f"check {done.check_ms:.1f}, fence {done.fence_ms:.1f}, "
        f"state transfer {done.transfer_ms:.1f}, resume {done.resume_ms:.1f}"
    )


def show_status(statuses: list[Answer], as_json: bool) -> int:
    print(json.dumps({"nodes": statuses}) if as_json else "\n".join(status_table(statuses)))
    codes = dict.fromkeys(status["code"] for status in statuses if "error" in status)
    for code in codes:
        if code in ("key", "chain"):
            print(f"pawlctl: {REMEDIES[code]}", file=sys.stderr)
    return 1 if codes else 0


def explain(error: ChainError, as_json: bool) -> None:
    halted = isinstance(error, HaltedError)
    lines = str(error).splitlines()
    if error.code in REMEDIES:
        lines.append(REMEDIES[error.code])
    if halted and error.code != "superseded":
        lines.append("nodes have been fenced: the chain is STOPPED until a recovery succeeds")
    for line in lines:
        print(f"pawlctl: {line}", file=sys.stderr)
    if as_json:
        facts = {"error": str(error), "code": error.code, "node": error.node, "halted": halted}
        print(json.dumps(facts))


def run(arguments: argparse.Namespace) -> int:
    try:
        chain = Coordinator(read_key(arguments.key), arguments.name, arguments.timeout)
        if arguments.action == "status":
            return show_status(chain.status(arguments.nodes), arguments.json)
        if arguments.action == "start":
            done = chain.start(arguments.nodes)
        else:
            done = chain.recover(arguments.nodes, arguments.donor, arguments.accept_loss)
    except ChainError as error:
        explain(error, arguments.json)
        return 1
    except KeyboardInterrupt:
        print(
            "pawlctl: interrupted; if `status` shows stopped nodes, run it again", file=sys.stderr
        )
        return 130
    print(json.dumps(asdict(done)) if arguments.json else "\n".join(recovery_lines(done)))
    return 0
