"""The site of a chain: a client inside, a server outside, and nodes that are on both and on a ring.

Every node is wired alike, so that any spare can take any position.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from . import LabError, devices, paths
from .chain_control import Coordinator, Recovery, read_key
from .host import Host
from .lab import Lab
from .nodes import driver_command, make_key
from .plan import HostPlan
from .settings import Settings
from .waiting import wait_for

CLIENT = "10.77.0.10"
SERVER = "10.79.0.20"
INSIDE = "10.77.0.1"
OUTSIDE = "10.79.0.1"
NAT = "10.79.0.100"
# A bump in the wire joins two halves of one network.
BUMP_SERVER = "10.77.0.20"
BUMP_CLIENT6 = "fd77::10"
BUMP_SERVER6 = "fd77::20"

OPERATOR = "operator"
CONTROL_PORT = 7500
RING_MARGIN = 128
# Seconds to wait for a node's answer. All the nodes share one machine.
PATIENCE = 20
PIPELINES = ("ch-rec", "ch-n", "ch-gen")
ROLE_NAMES = {"primary": "middlebox", "joining": "spare"}


def add_endpoints(lab: Lab, settings: Settings) -> Host:
    """Adds the client and the server, and returns the server. Call it before adding nodes."""
    mtu = settings.number("MTU", 1500, 68, 9000)
    bump = settings.flag("BUMP")
    ring_mtu = settings.number("RING_MTU", mtu + RING_MARGIN, 68, 65535)
    lab.plan.mtus |= {"inside": mtu, "outside": mtu, "ring": ring_mtu}
    settings.update(MTU=str(mtu), BUMP=str(bump).lower())
    if not bump:
        lab.add_host("client", HostPlan({"inside": f"{CLIENT}/24"}, gateway=INSIDE))
        return lab.add_server("server", HostPlan({"outside": f"{SERVER}/24"}, gateway=OUTSIDE))

    client = lab.add_host("client", HostPlan({"inside": f"{CLIENT}/24"}))
    server = lab.add_server("server", HostPlan({"outside": f"{BUMP_SERVER}/24"}))
    if Path("/proc/sys/net/ipv6").exists():
        for host, address in ((client, BUMP_CLIENT6), (server, BUMP_SERVER6)):
            host.sysctl("net.ipv6.conf.eth0.disable_ipv6", 0)
            host.ip(f"address add {address}/64 dev eth0 nodad")
    return server


def add_node(
    lab: Lab,
    program: Sequence[str],
    pipeline: Path,
    parameters: Mapping[str, str],
    threads: int = 1,
) -> str:
    """Wires up the next node, which `lab.start` powers on, and returns its name."""
    number = len(lab.nodes()) + 1
    name, address = f"node{number}", f"10.78.0.{number}"
    rest = dict(parameters)
    device = rest.pop("DEVICE", "kernel")
    links = {"INSIDE_DEV": "eth0", "OUTSIDE_DEV": "eth1", "RING_DEV": "eth2"}
    plan = HostPlan({"inside": "", "outside": "", "ring": f"{address}/24"}).without_ipv6()
    if devices.kind_of(device) == "af_xdp":
        # It takes all of a link's frames, so the ring's cannot share one with CONTROL.
        plan.addresses["ring-xdp"], links["RING_DEV"] = "", "eth3"
        lab.plan.mtus["ring-xdp"] = lab.plan.mtus["ring"]
    lab.add_host(name, plan)
    attached = devices.attach(lab, name, device, links, threads)
    own = attached.names | {"CONTROL": f"{address}:{CONTROL_PORT}"}
    command = [*program, *attached.flags, "-u", str(lab.control(name).path), str(pipeline)]
    lab.set_command(name, [*command, *map("=".join, (own | rest).items())], {})
    return name


def add_nodes(lab: Lab, settings: Settings) -> list[str]:
    """Adds a ring's nodes and the spares, and powers them on. Returns those meant for the ring."""
    pipeline = _pipeline(settings)
    failures = settings.number("FAILURES", 1, 0, 99)
    spares = settings.number("SPARES", max(failures, 1), 0, 100)
    threads = settings.number("THREADS", 1, 1, 256)
    spare_threads = settings.number("SPARE_THREADS", threads, 1, 256)
    driver = driver_command(settings)
    parameters = {"FAILURES": str(failures), "KEYFILE": str(make_key(lab))} | settings

    def power_on(thread_count: int) -> str:
        name = add_node(lab, driver, pipeline, parameters, thread_count)
        lab.start(name)
        return name

    ring = add_ring(lab, lambda: power_on(threads))
    for _ in range(spares):
        power_on(spare_threads)
    return ring


def add_ring(lab: Lab, power_on: Callable[[], str]) -> list[str]:
    """Adds the operator, and calls `power_on` for as many nodes as the first says that it needs."""
    lab.plan.role_names = dict(ROLE_NAMES)
    lab.add_host(OPERATOR, HostPlan({"ring": "10.78.0.254/24"}))
    ring = [power_on()]
    shape = lab.control(ring[0]).status()
    while len(ring) < max(shape["middleboxes"], shape["failures"] + 1):
        ring.append(power_on())
    return ring


def start(lab: Lab, ring: list[str]) -> None:
    """Makes a chain of empty nodes, and waits until it carries traffic."""
    coordinator(lab).start(_addresses(lab, ring))
    _wait_whole(lab, ring)


def recover(lab: Lab, leaving: Sequence[str] = (), hung: Sequence[str] = ()) -> Recovery:
    """Gives spares the positions of the dead nodes, and of those that are `leaving`.

    Those that are alive hand over their state. Naming the `hung` ones saves waiting for an answer.
    """
    if "rest" in lab.plan.facts:
        raise LabError("ONOS recovers this chain: recover is for the scenario chain-manual")
    if not lab.plan.ring:
        raise LabError(f"the lab '{lab.name}' has no chain")
    if strangers := [name for name in leaving if name not in lab.plan.ring]:
        raise LabError(f"{strangers[0]} is not in the ring")
    roles = {name: "unresponsive" if name in hung else lab.role(name) for name in lab.nodes()}
    spares = [name for name in roles if roles[name] == "spare" and name not in lab.plan.ring]
    dead = [name for name in lab.plan.ring if roles[name] in ("off", "paused", "unresponsive")]
    donors = [name for name in lab.plan.ring if name in leaving and name not in dead]
    if len(spares) < len(dead + donors):
        raise LabError(
            f"too few spares to replace {', '.join(dead + donors)}: pawl-lab start powers one on"
        )
    ring = [spares.pop(0) if name in dead + donors else name for name in lab.plan.ring]
    recovery = coordinator(lab).recover(_addresses(lab, ring), _addresses(lab, donors))
    _wait_whole(lab, ring)
    return recovery


def wait_settled(lab: Lab) -> None:
    """Once traffic stops, nothing stays held, and each middlebox has f + 1 equal copies."""
    nodes = [lab.control(name) for name in lab.plan.ring]
    shape = nodes[0].status()

    def held() -> dict[str, int]:
        queues = ("inside/edge.length", "outside/edge.length", "ha.logs")
        return {queue: sum(int(node.read(queue)) for node in nodes) for queue in queues}

    def copies() -> dict[str, list[str]]:
        groups = defaultdict(list)
        for node in nodes:
            for line in node.read("ha.digests").splitlines():
                groups[line.split()[0]].append(line)
        return groups

    def agree() -> bool:
        shapes = [(len(lines), len(set(lines))) for lines in copies().values()]
        return bool(shapes == [(shape["failures"] + 1, 1)] * shape["middleboxes"])

    wait_for("the packets and logs to drain", lambda: not any(held().values()), detail=held)
    wait_for("the copies to agree", agree, detail=copies)


def coordinator(lab: Lab) -> Coordinator:
    key = read_key(lab.key_file)
    return Coordinator(key, timeout=PATIENCE, open_socket=lab.host(OPERATOR).open_socket)


def _pipeline(settings: Settings) -> Path:
    name = settings.pop("PIPELINE", "ch-n" if "N" in settings else "ch-rec")
    if name in ("ch-rec", "ch-gen") and "N" in settings:
        raise LabError(f"{name} has a fixed length: N is for PIPELINE=ch-n")
    if name == "ch-rec" and settings.get("BUMP") == "true":
        raise LabError("ch-rec has a NAT, and is routed: BUMP is for PIPELINE=ch-n or ch-gen")
    return paths.pipeline(f"ftc/{name}.click") if name in PIPELINES else Path(name).absolute()


def _addresses(lab: Lab, names: list[str]) -> list[str]:
    return [f"{lab.address(name)}:{CONTROL_PORT}" for name in names]


def _wait_whole(lab: Lab, ring: list[str]) -> None:
    lab.set_ring(ring)
    operator, nodes = coordinator(lab), _addresses(lab, ring)
    wait_for("the ring", lambda: all(status.get("whole") for status in operator.status(nodes)))
