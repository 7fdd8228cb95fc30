"""The site that HA/TCP scenarios share: a client, a server, and a pair of nodes between them."""

from pathlib import Path

from . import paths
from .host import Host
from .lab import Lab
from .nodes import driver_command, make_key
from .plan import HostPlan
from .settings import Settings
from .waiting import wait_for

VIP = "10.77.0.100"
SERVER = "10.77.0.20"
ROUTER = "10.77.0.254"
FAR_NETWORK = "10.76.0.0/24"
SYNC_PORT = 7400
FORWARDING = {"net.ipv4.ip_forward": 1}


def add_endpoints(lab: Lab, settings: Settings) -> Host:
    """Adds the client and the server, and returns the server."""
    if settings.flag("ROUTED"):
        sides = {"data": f"{ROUTER}/24", "far": "10.76.0.254/24"}
        lab.add_host("router", HostPlan(sides, sysctls=FORWARDING))
        lab.add_host("client", HostPlan({"far": "10.76.0.10/24"}, gateway="10.76.0.254"))
        settings.setdefault("GATEWAY", ROUTER)
    else:
        lab.add_host("client", HostPlan({"data": "10.77.0.10/24"}))
    return lab.add_server("server", HostPlan({"data": f"{SERVER}/24"}))


def add_nodes(lab: Lab, settings: Settings, pipeline: str) -> None:
    """Adds node1 and node2, and starts them in turn, so that node1 is the primary."""
    powered = int(settings.choose("NODES", "2", "1", "0"))
    own_link = settings.choose("SYNC_LINK", "own", "shared") == "own"
    forwarding = settings.flag("FORWARDING")
    driver = driver_command(settings)
    file = Path(settings.pop("PIPELINE", paths.pipeline(pipeline))).absolute()
    shared = {"DEV": "eth0", "VIP": f"{VIP}/24", "PORT": "80", "KEYFILE": str(make_key(lab))}
    sync = "10.78.0" if own_link else "10.77.0"

    for number, priority in ((1, 200), (2, 100)):
        name = f"node{number}"
        own = {
            "SYNC": f"{sync}.{number}:{SYNC_PORT}",
            "PEER": f"{sync}.{3 - number}:{SYNC_PORT}",
            "PRIORITY": str(priority),
        }
        plan = HostPlan({"data": f"10.77.0.{number}/24"}, sysctls=FORWARDING if forwarding else {})
        if own_link:
            plan.addresses["sync"] = f"{sync}.{number}/24"
        plan.command = [*driver, "-u", str(lab.control(name).path), str(file)]
        plan.command += map("=".join, (shared | own | settings).items())
        lab.add_host(name, plan)

    chosen = shared | settings
    lab.publish(service=f"{chosen['VIP'].partition('/')[0]}:{chosen['PORT']}")
    for name in lab.nodes()[:powered]:
        lab.start(name)
    if powered == 2:
        wait_for("node1 to be protected", lambda: is_protected(lab, "node1"))


def is_protected(lab: Lab, node: str) -> bool:
    return lab.control(node).read("ha.protected") == "true"
