"""Middleboxes in the lab, as a replicated chain or as plain nodes, and load through them."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any

from pawl_lab import LabError, chain, paths
from pawl_lab.control import ControlError
from pawl_lab.host import run
from pawl_lab.lab import Lab
from pawl_lab.nodes import make_key
from pawl_lab.settings import Settings
from pawl_lab.waiting import wait_for

# pawl-load's two ends. The flows come from a network behind the client.
CLIENT, SERVER, SOURCES = "10.77.0.200", "10.79.0.200", "100.64.0.1"
# Enough addresses for a million flows, each with a port of its own.
NAT_POOL = "10.79.0.64/27"
NAT = f"SimpleNAT({NAT_POOL})"
MONITOR = "FTCMonitor"
FIREWALL = "FTCFirewall(allow src net 100.64.0.0/10, deny all)"

GATEWAYS = {
    "inside": f"ADDRESS {chain.INSIDE}/24, GATEWAY {CLIENT}",
    "outside": f"ADDRESS {chain.OUTSIDE}/24, PROXY {NAT_POOL}",
}
DEVICES = {"inside": "$INSIDE_DEV", "outside": "$OUTSIDE_DEV"}


def preamble() -> str:
    files = [str(paths.pipeline(f"ftc/{name}.click")) for name in ("node", "nat")]
    return "".join(f"require(library {json.dumps(file, ensure_ascii=False)});\n" for file in files)


def replicated_pipeline(boxes: Sequence[str]) -> str:
    lines = [
        "define($FAILURES 1)",
        'ha :: FTCNode(DEV $RING_DEV, CONTROL $CONTROL, KEYFILE "$KEYFILE", FAILURES $FAILURES)',
        "ring :: FTCRing($RING_DEV) -> ha -> ring",
        *(f"{s} :: FTCSide(ha, {s}, {DEVICES[s]}, {GATEWAYS[s]})" for s in GATEWAYS),
    ]
    for position, box in enumerate(boxes):
        region = f"region{position}"
        lines.append(f"{region} :: FTCRegion(ha, {position})")
        lines.append(f"{region} [0, 1] => box{position} :: {box} [0, 1] => {region}")
    return preamble() + ";\n".join(lines)


def plain_pipeline(boxes: Sequence[str], position: int, spread: str = "") -> str:
    box = f"box{position}"
    return preamble() + ";\n".join(
        [f"{box} :: {boxes[position]}", *plain_wiring(box, position, len(boxes), spread)]
    )


def plain_wiring(
    box: str, position: int, length: int, spread: str = "", third: str = ""
) -> list[str]:
    """A chain's gateways. Between nodes, a frame only gets new Ethernet addresses.

    `spread` goes after each device. `third` is the address of the peer of the box's port 2.
    """
    own = plain_mac(position)
    lines: list[str] = []
    peers: list[str] = []
    # Packets from a side enter the middlebox by one port, and those for it leave by the other.
    for port, side, neighbour in ((0, "inside", position - 1), (1, "outside", position + 1)):
        if 0 <= neighbour < length:
            other = plain_mac(neighbour)
            lines.append(f"hops [{len(peers)}] -> [{port}] {box}")
            lines.append(
                f"{box} [{1 - port}] -> Strip(14) -> EtherEncap(0x0800, {own}, {other}) -> ring"
            )
            peers.append(other)
        else:
            device = DEVICES[side]
            lines.append(f"{side} :: FTCGateway({GATEWAYS[side]})")
            lines.append(
                f"PawlFromDevice({device}, CLAIM {side}){spread} -> {side} -> [{port}] {box}"
            )
            lines.append(f"{box} [{1 - port}] -> [1] {side} [1] -> PawlToDevice({device})")
    if third:
        lines.append(f"hops [{len(peers)}] -> [2] {box} [2] -> ring")
        peers.append(third)
    return [*plain_ring(own, peers, spread), *lines] if peers else lines


def plain_ring(own: str, peers: Sequence[str], spread: str) -> list[str]:
    """`hops` has an output for the frames of each peer, and `ring` sends."""
    patterns = ", ".join(f"0/{own}{peer}".replace(":", "") for peer in peers)
    return [
        "ring :: PawlToDevice($RING_DEV)",
        f"PawlFromDevice($RING_DEV, PROMISC true){spread} -> hops :: Classifier({patterns})",
    ]


def plain_mac(number: int) -> str:
    """Not the device's own, so that the node's kernel ignores the frames, as it does a ring's."""
    return f"02:20:00:00:00:{number:02x}"


@dataclass(frozen=True)
class Traffic:
    """What pawl-load is to send."""

    requests: int
    replies: int = 0
    flows: int = 1024
    size: int = 256
    window: int = 256
    patience: int = 20
    milliseconds: int | None = None  # After which no more requests are sent.
    rate: int | None = None  # Requests a second, whatever the window.


class Site:
    """`program` starts each node's command line, and `words` are its NAME=VALUE settings."""

    def __init__(
        self, lab: Lab, program: Sequence[str] = (), words: Sequence[str] = (), threads: int = 1
    ) -> None:
        self.lab = lab
        self._threads = threads
        self.pids: dict[str, int] = {}
        self._program = program or [str(paths.pawl())]
        self._settings = Settings.parse(words)
        chain.add_endpoints(lab, self._settings)

    def start_plain(self, boxes: Sequence[str], spread: str = "") -> None:
        for position in range(len(boxes)):
            self.add_node(plain_pipeline(boxes, position, spread))

    def start_replicated(self, pipeline: str) -> None:
        self._settings["KEYFILE"] = str(make_key(self.lab))
        chain.start(self.lab, chain.add_ring(self.lab, lambda: self.add_node(pipeline)))

    def send(self, traffic: Traffic) -> int:
        """Returns the number of packets delivered, which is all of them, or else it fails."""
        return int(self.offer(traffic)["delivered"])

    def offer(self, traffic: Traffic) -> dict[str, Any]:
        """Returns pawl-load's report. A load with a rate may lose packets."""
        words = asdict(traffic) | {
            "inside": self.lab.host("client").local_netns(),
            "outside": self.lab.host("server").local_netns(),
            "client": CLIENT,
            "server": SERVER,
            "sources": SOURCES,
            "inside_router": chain.INSIDE,
            "outside_router": chain.OUTSIDE,
        }
        arguments = [f"{name}={value}" for name, value in words.items() if value is not None]
        output = run(paths.pawl().with_name("pawl-load"), *arguments, timeout=3600)
        return dict(json.loads(output))

    def expect_protection(self, packets: int) -> None:
        for node in self.lab.plan.ring:
            status = self.lab.control(node).status()
            counters, is_head = status["counters"], status["role"] == "primary"
            worked = counters["transactions"] >= packets if is_head else counters["logs_replicated"]
            if not worked or not status["protected"]:
                raise LabError(f"{node} did not protect the traffic: {status}")

    def add_node(self, pipeline: str) -> str:
        return self.power_on(self.wire_node(pipeline))

    def wire_node(self, pipeline: str) -> str:
        file = self.lab.directory / f"node{len(self.lab.nodes()) + 1}.click"
        file.write_text(pipeline)
        return chain.add_node(self.lab, self._program, file, self._settings, self._threads)

    def power_on(self, name: str) -> str:
        lab = self.lab
        lab.ready_devices(lab.host(name))  # Lab.start would wait for a role, which few have.
        process = lab.spawn(lab.host(name), name, *lab.plan.hosts[name].command)
        self.pids[name] = process.pid

        def answers() -> bool:
            if process.poll() is not None:
                raise LabError(f"{name} did not start:\n{lab.log(name).read_text()}")
            with suppress(ControlError):
                return bool(lab.control(name).read("version"))
            return False

        wait_for(f"{name} to start", answers, 60, interval=0.002)
        return name
