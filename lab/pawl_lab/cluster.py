"""A cluster's site: a client, a server, and nodes that share an address.

With LACP, the data network is an Open vSwitch whose ports to the nodes are one bond. Without, it is
the bridge of a pair's site. The sync network is always a bridge.
"""

from . import LabError, pair, paths
from .host import Host
from .lab import Lab
from .nodes import make_key
from .ovs import Switch
from .plan import HostPlan
from .settings import Settings
from .waiting import wait_for

MOST_NODES = 8
BOND = "bond0"
CLIENT_PORT, SERVER_PORT = 10, 20
ONLY_ON_A_BRIDGE = ("ROUTED", "IPV6", "TRANSPARENT")


def switch(lab: Lab) -> Switch:
    return Switch(lab, 1)


def sync_address(node: str) -> str:
    return pair.endpoint(pair.address("sync", int(node.removeprefix("node"))), pair.SYNC_PORT)


def add_endpoints(lab: Lab, settings: Settings) -> Host:
    """Adds the data network, the client and the server, and returns the server."""
    settings["LACP"] = settings.choose("LACP", "true", "false")
    if settings["LACP"] == "false":
        return pair.add_endpoints(lab, settings)
    if any(settings.get(name) == "true" for name in ONLY_ON_A_BRIDGE) or ":" in settings.get(
        "VIP", ""
    ):
        raise LabError(f"in the lab, {', '.join(ONLY_ON_A_BRIDGE)} and an IPv6 VIP need LACP=false")
    switch(lab).create([])
    switch(lab).ofctl("add-flow", "actions=NORMAL")

    def plan(name: str, number: int) -> HostPlan:
        network = switch(lab).add_port(number, name)
        return HostPlan({network: f"{pair.address('data', number)}/24"}).without_ipv6()

    lab.add_host("client", plan("client", CLIENT_PORT))
    return lab.add_server("server", plan("server", SERVER_PORT))


def add_nodes(lab: Lab, settings: Settings, pipeline: str) -> None:
    """Adds node1, node2 and so on, starts them together, and waits until they have settled."""
    count = settings.number("NODES", 3, 1, MOST_NODES)
    names = {f"node{number}": number for number in range(1, count + 1)}
    shared = {"DEV": "eth0", "VIP": f"{pair.VIP}/24", "PORT": "80", "KEYFILE": str(make_key(lab))}
    shared["CLUSTER"] = " ".join(map(sync_address, names))
    shared["PIPELINE"] = str(paths.pipeline(pipeline))
    if settings.flag("WITNESS"):
        shared["WITNESS"] = pair.add_witness(lab, "sync", False, shared["KEYFILE"], settings)

    is_bonded = settings["LACP"] == "true"
    for name, number in names.items():
        plan = pair.host_plan(lab, number, "data", "sync")
        if is_bonded:
            # An address of the host's own would be of no use: the bond sends its frames anywhere.
            data = switch(lab).reserve_port(number)
            plan = HostPlan({data: "", "sync": plan.addresses["sync"]}).without_ipv6()
        lab.add_host(name, plan)
        pair.set_up(lab, name, shared | {"SYNC": sync_address(name)} | settings)
    if is_bonded:
        switch(lab).add_bond(BOND, [lab.port(name) for name in names])

    lab.publish(service=pair.service(shared | settings))
    for name in names:
        lab.start(name, wait=False)
    wait_settled(lab)


def running_nodes(lab: Lab) -> list[str]:
    return [node for node in lab.nodes() if lab.control(node).has_socket()]


def wait_settled(lab: Lab) -> None:
    """Until each running node leads its own group, and all groups are served and protected."""

    def has_settled(node: str) -> bool:
        status = lab.control(node).status()
        groups = status["groups"]
        heard = [member["address"] for member in status["members"] if member["state"] != "silent"]
        return (
            heard == list(map(sync_address, nodes))
            and status["data_link"] == "up"
            and groups[lab.nodes().index(node)]["leader"] == sync_address(node)
            and all(group["serving"] for group in groups)
            and (len(nodes) == 1 or status["protected"])
        )

    nodes = running_nodes(lab)
    wait_for(
        "the cluster to settle",
        lambda: all(has_settled(node) for node in nodes),
        detail=lambda: "".join(f"\n{node}:\n{lab.log(node).read_text()}" for node in nodes),
    )


def counts(lab: Lab, name: str) -> dict[str, int]:
    """A counter of each running node."""
    return {node: int(lab.control(node).read(f"ha.{name}")) for node in running_nodes(lab)}


def retransmission_timeouts(lab: Lab) -> dict[str, int]:
    """Those of the nodes, the client and the server."""
    found = counts(lab, "timeouts")
    for name in ("client", "server"):
        names, values, *_ = map(
            str.split, lab.host(name).run("cat", "/proc/net/netstat").splitlines()
        )
        found[name] = int(values[names.index("TCPTimeouts")])
    return found
