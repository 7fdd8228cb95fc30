"""Middleboxes in the lab, as a replicated chain or as plain nodes, and load through them."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass

from pawl_lab import LabError, chain, paths
from pawl_lab.control import ControlError
from pawl_lab.host import run
from pawl_lab.lab import Lab
from pawl_lab.nodes import make_key
from pawl_lab.plan import HostPlan
from pawl_lab.settings import Settings
from pawl_lab.waiting import wait_for

# pawl-load's two ends. The flows come from a network behind the client.
CLIENT, SERVER, SOURCES = "10.77.0.200", "10.79.0.200", "100.64.0.1"
# Enough addresses for a million flows, each with a port of its own.
NAT_POOL = "10.79.0.64/27"
NAT = f"SimpleNAT({NAT_POOL})"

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


def plain_pipeline(boxes: Sequence[str], position: int) -> str:
    """The same middlebox and gateways. Between nodes, a frame only gets new Ethernet addresses."""
    box = f"box{position}"
    lines = [f"{box} :: {boxes[position]}"]
    hops: list[str] = []
    # Packets from a side enter the middlebox by one port, and those for it leave by the other.
    for port, side, neighbour in ((0, "inside", position - 1), (1, "outside", position + 1)):
        if 0 <= neighbour < len(boxes):
            own, other = plain_mac(position), plain_mac(neighbour)
            lines.append(f"hops [{len(hops)}] -> [{port}] {box}")
            lines.append(
                f"{box} [{1 - port}] -> Strip(14) -> EtherEncap(0x0800, {own}, {other}) -> ring"
            )
            hops.append(f"0/{own}{other}".replace(":", ""))
        else:
            device = DEVICES[side]
            lines.append(f"{side} :: FTCGateway({GATEWAYS[side]})")
            lines.append(f"PawlFromDevice({device}, CLAIM {side}) -> {side} -> [{port}] {box}")
            lines.append(f"{box} [{1 - port}] -> [1] {side} [1] -> PawlToDevice({device})")
    if hops:
        lines.insert(0, f"PawlFromDevice($RING_DEV) -> hops :: Classifier({', '.join(hops)})")
        lines.insert(0, "ring :: PawlToDevice($RING_DEV)")
    return preamble() + ";\n".join(lines)


def plain_mac(position: int) -> str:
    """Not the device's own, so that the node's kernel ignores the frames, as it does a ring's."""
    return f"02:20:00:00:00:{position:02x}"


@dataclass(frozen=True)
class Traffic:
    requests: int
    replies: int = 0
    flows: int = 1024
    size: int = 256
    window: int = 256
    patience: int = 20


class Site:
    """`program` starts each node's command line, and `words` are its NAME=VALUE settings."""

    def __init__(self, lab: Lab, program: Sequence[str] = (), words: Sequence[str] = ()) -> None:
        self.lab = lab
        self.pids: dict[str, int] = {}
        self._program = program or [str(paths.pawl())]
        self._settings = Settings.parse(words)
        chain.add_endpoints(lab, self._settings)

    def start_plain(self, boxes: Sequence[str]) -> None:
        for position in range(len(boxes)):
            self.add_node(plain_pipeline(boxes, position))

    def start_replicated(self, pipeline: str) -> None:
        self._settings["KEYFILE"] = str(make_key(self.lab))
        self.lab.plan.role_names = {"primary": "middlebox", "joining": "spare"}
        self.lab.add_host(chain.OPERATOR, HostPlan({"ring": "10.78.0.254/24"}))
        shape = self.lab.control(self.add_node(pipeline)).status()
        while len(self.pids) < max(shape["middleboxes"], shape["failures"] + 1):
            self.add_node(pipeline)
        chain.start(self.lab, list(self.pids))

    def send(self, traffic: Traffic) -> int:
        """Returns the number of packets delivered, which is all of them, or else it fails."""
        words = asdict(traffic) | {
            "inside": self.lab.host("client").netns,
            "outside": self.lab.host("server").netns,
            "client": CLIENT,
            "server": SERVER,
            "sources": SOURCES,
            "inside_router": chain.INSIDE,
            "outside_router": chain.OUTSIDE,
        }
        arguments = [f"{name}={value}" for name, value in words.items()]
        output = run(paths.pawl().with_name("pawl-load"), *arguments, timeout=3600)
        return int(json.loads(output)["delivered"])

    def add_node(self, pipeline: str) -> str:
        lab = self.lab
        file = lab.directory / f"node{len(self.pids) + 1}.click"
        file.write_text(pipeline)
        name = chain.add_node(lab, self._program, file, self._settings)
        process = lab.spawn(lab.host(name), name, *lab.plan.hosts[name].command)
        self.pids[name] = process.pid

        def answers() -> bool:
            if process.poll() is not None:
                raise LabError(f"{name} did not start:\n{lab.log(name).read_text()}")
            with suppress(ControlError):
                return bool(lab.control(name).read("version"))
            return False

        wait_for(f"{name} to start", answers, 60)
        return name
