"""The site that HA/TCP scenarios share: a client, a server, and replicated nodes between them."""

from collections.abc import Mapping
from pathlib import Path

from . import LabError, devices, paths
from .host import Host
from .lab import Lab
from .nodes import driver_command, make_key, with_own_disk, with_own_etc
from .plan import HostPlan
from .settings import Settings
from .waiting import wait_for

VIP = "10.77.0.100"
SERVER = "10.77.0.20"
ROUTER = "10.77.0.254"
FAR_NETWORK = "10.76.0.0/24"
WITNESS = "witness"
SYNC_PORT = 7400
WITNESS_PORT = 7700
MOST_NODES = 4
PRIORITIES = (200, 100, 90, 80)
NETWORK_NUMBERS = {"far": 76, "data": 77, "sync": 78}


def address(network: str, host: int, ipv6: bool = False) -> str:
    number = NETWORK_NUMBERS[network]
    return f"fd{number}::{host}" if ipv6 else f"10.{number}.0.{host}"


def endpoint(host: str, port: int | str) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def service(settings: Mapping[str, str]) -> str:
    """Where clients connect: the first virtual address, and the port."""
    return endpoint(settings["VIP"].partition("/")[0], settings["PORT"])


def backend(settings: Settings, port: int) -> str:
    """The server, in the family of the first virtual address."""
    first_vip = settings.get("VIP", VIP).partition("/")[0]
    return endpoint(address("data", 20, ":" in first_vip), port)


def host_plan(lab: Lab, host: int, *networks: str, forwarding: bool = False) -> HostPlan:
    """A host that has the same number on each of its networks."""
    plan = HostPlan({network: f"{address(network, host)}/24" for network in networks})
    if lab.plan.ipv6:
        plan.ipv6_addresses = {name: f"{address(name, host, True)}/64" for name in networks}
    if forwarding:
        plan.sysctls["net.ipv4.ip_forward"] = 1
        if lab.plan.ipv6:
            plan.sysctls["net.ipv6.conf.all.forwarding"] = 1
    return plan


def add_endpoints(lab: Lab, settings: Settings) -> Host:
    """Adds the client and the server, and returns the server."""
    add_client(lab, settings)
    server = lab.add_server("server", host_plan(lab, 20, "data"))
    if settings.get("TRANSPARENT") == "true":
        for vip in settings.get("VIP", VIP).split():
            _route_through(lab, vip.partition("/")[0])
    return server


def add_client(lab: Lab, settings: Settings) -> None:
    vips = settings.get("VIP", VIP).split()
    needs_ipv6 = any(":" in vip for vip in vips) or settings.get("SYNC_FAMILY") == "6"
    lab.plan.ipv6 = settings.flag("IPV6") or needs_ipv6
    if settings.flag("ROUTED"):
        lab.add_host("router", host_plan(lab, 254, "data", "far", forwarding=True))
        client = host_plan(lab, 10, "far")
        client.gateway = address("far", 254)
        client.ipv6_gateway = address("far", 254, True) if lab.plan.ipv6 else None
        settings.setdefault("GATEWAY", " ".join(address("data", 254, ":" in vip) for vip in vips))
    else:
        client = host_plan(lab, 10, "data")
    lab.add_host("client", client)


def _route_through(lab: Lab, vip: str) -> None:
    """Makes the client, or its router, and the server reach each other by way of `vip`."""
    ipv6, routed = ":" in vip, "router" in lab.plan.hosts
    client = address("far" if routed else "data", 10, ipv6)
    lab.host("router" if routed else "client").ip(
        f"route add {address('data', 20, ipv6)} via {vip}"
    )
    lab.host("server").ip(f"route add {client} via {vip}")


def add_server(lab: Lab, name: str, number: int) -> Host:
    """Adds a further server, whose addresses end in `number`."""
    return lab.add_server(name, host_plan(lab, number, "data"))


def add_nodes(lab: Lab, settings: Settings, pipeline: str) -> None:
    """Adds node1, node2 and so on, and starts them in turn, so that node1 is the primary."""
    count, powered = _count_nodes(settings)
    own_link = settings.choose("SYNC_LINK", "own", "shared") == "own"
    networks = ("data", "sync") if own_link else ("data",)
    ipv6 = settings.choose("SYNC_FAMILY", "4", "6") == "6"
    forwarding = settings.flag("FORWARDING")
    always_snoops = settings.get("SNOOP") in ("true", "permanent")
    settings.setdefault("MIRROR", "true" if always_snoops else "false")
    mirrored = settings.flag("MIRROR")
    shared = {"DEV": "eth0", "VIP": f"{VIP}/24", "PORT": "80", "KEYFILE": str(make_key(lab))}
    if settings.flag("WITNESS"):
        shared["WITNESS"] = add_witness(lab, networks[-1], ipv6, shared["KEYFILE"], settings)
    shared["PIPELINE"] = str(paths.pipeline(pipeline))

    numbers = range(1, count + 1)
    syncs = [endpoint(address(networks[-1], number, ipv6), SYNC_PORT) for number in numbers]
    for index, number in enumerate(numbers):
        peers = " ".join(sync for sync in syncs if sync != syncs[index])
        own = {"SYNC": syncs[index], "PEER": peers, "PRIORITY": str(PRIORITIES[index])}
        plan = host_plan(lab, number, *networks, forwarding=forwarding)
        plan.mirrored = ["data"] if mirrored else []
        lab.add_host(f"node{number}", plan)
        set_up(lab, f"node{number}", shared | own | settings)

    lab.publish(service=service(shared | settings))
    for name in lab.nodes()[:powered]:
        lab.start(name)
    if powered > 1:
        wait_for("node1 to be protected", lambda: is_protected(lab, "node1"))


def reconfigure(lab: Lab, name: str, changes: Settings) -> None:
    """Changes what a node runs from its next start on."""
    if not (settings := lab.plan.hosts[name].settings):
        raise LabError(f"the settings of {name} cannot be changed")
    set_up(lab, name, settings | changes)


def is_protected(lab: Lab, node: str) -> bool:
    return lab.control(node).read("ha.protected") == "true"


def settled_nodes(lab: Lab) -> list[str]:
    """The primary and then its replicas, if no other node runs and all are protected."""
    roles = {node: role for node in lab.nodes() if (role := lab.role(node)) != "off"}
    if sorted(roles.values()) != ["primary"] + ["replica"] * (len(roles) - 1):
        return []
    nodes = sorted(roles, key=roles.__getitem__)
    return nodes if all(is_protected(lab, node) for node in nodes) else []


def _count_nodes(settings: Settings) -> tuple[int, int]:
    """How many nodes there are, and how many of them are powered on."""
    if "REPLICAS" not in settings:
        powered = settings.number("NODES", 2, 0, MOST_NODES)
        return max(powered, 2), powered
    count = settings.number("REPLICAS", 1, 1, MOST_NODES - 1) + 1
    return count, settings.number("NODES", count, 0, count)


def add_witness(lab: Lab, network: str, ipv6: bool, key: str, settings: Settings) -> str:
    listen = endpoint(address(network, 250, ipv6), WITNESS_PORT)
    plan = host_plan(lab, 250, network)
    plan.is_witness = True
    lab.add_host(WITNESS, plan)
    shared = {
        name: settings[name] for name in ("CLICK", "CLICKPATH", "METRICS") if name in settings
    }
    own = {"LISTEN": listen, "KEYFILE": key, "STATE": str(lab.directory / "witness.state")}
    set_up(lab, WITNESS, shared | own | {"PIPELINE": str(paths.pipeline("hatcp/witness.click"))})
    lab.start(WITNESS)
    return listen


def set_up(lab: Lab, name: str, chosen: dict[str, str]) -> None:
    # A later command, which may run in another directory, reads these again.
    files = ("PIPELINE", "PROGRAM", "CLICK", "CLICKPATH", "ETC", "USERS")
    chosen = chosen | {key: str(Path(chosen[key]).absolute()) for key in files if chosen.get(key)}
    rest = Settings(chosen)
    command = with_own_disk(lab, name) + with_own_etc(rest.pop("ETC", "")) + driver_command(rest)
    links = {"DEV": rest["DEV"]} if "DEV" in rest else {}
    threads = rest.number("THREADS", 1, 1, 64)
    attached = devices.attach(lab, name, rest.pop("DEVICE", "kernel"), links, threads)
    rest |= attached.names
    command += [*attached.flags, "-u", str(lab.control(name).path), rest.pop("PIPELINE")]
    lab.set_command(name, [*command, *map("=".join, rest.items())], chosen)
