"""FTMB in the lab: for each middlebox, a logger on the chain's path and a master beside it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from _chain_site import Site, plain_mac, plain_ring, plain_wiring, preamble
from pawl_lab import LabError, paths

STALL_MS, PERIOD_MS = 6, 50


@dataclass(frozen=True)
class Pair:
    logger: str
    master: str


def start(site: Site, boxes: Sequence[str], spread: str, snapshots: bool) -> list[Pair]:
    built = paths.pawl().with_name("ftmb.pawl.so")
    if not built.is_file():
        raise LabError(f"the FTMB baseline is not built: run make ftmb in {paths.build()}")
    package = json.dumps(str(built.with_name("ftmb")), ensure_ascii=False)
    head = f"require(package {package});\n{preamble()}"
    pairs = []
    for position, box in enumerate(boxes):
        logger, master = plain_mac(position), plain_mac(len(boxes) + position)
        logging = [
            f"logger :: FTMBLogger({logger}, {master})",
            *plain_wiring("logger", position, len(boxes), spread, third=master),
        ]
        stall = f"STALL {STALL_MS * snapshots}ms, PERIOD {PERIOD_MS}ms"
        running = [
            *plain_ring(master, [logger], spread),
            f"master :: FTMBMaster({master}, {logger}, {stall})",
            "hops -> [2] master [2] -> ring",
            f"master [0, 1] => box{position} :: {box} [0, 1] => [0, 1] master",
        ]
        pairs.append(Pair(*(site.add_node(head + ";\n".join(one)) for one in (logging, running))))
    return pairs


def count(site: Site, node: str, *handlers: str) -> int:
    return sum(int(site.lab.control(node).read(handler)) for handler in handlers)


def expect_logging(site: Site, pairs: Sequence[Pair], packets: int) -> None:
    """For middleboxes that use their state for every packet, after traffic that lost none."""
    for pair in pairs:
        done = [count(site, pair.logger, f"logger.{one}") for one in ("logged", "pals", "released")]
        if min(done) < packets or count(site, pair.logger, "logger.lost_pals"):
            raise LabError(f"{pair.logger} did not get a PAL for each of {packets} packets: {done}")
