"""The site that HA/TCP scenarios share: a client, a server, and a pair of nodes between them."""

import secrets
from pathlib import Path

from . import LabError, paths
from .host import Host, program
from .lab import Lab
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
    driver = _driver(settings)
    file = Path(settings.pop("PIPELINE", paths.pipeline(pipeline))).absolute()
    shared = {"DEV": "eth0", "VIP": f"{VIP}/24", "PORT": "80", "KEYFILE": str(_make_key(lab))}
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


def _make_key(lab: Lab) -> Path:
    key = lab.directory / "key"
    key.touch(0o600)
    key.write_text(secrets.token_hex(32) + "\n")
    return key


def _driver(settings: Settings) -> list[str]:
    """The start of a node's command line: pawl, or the user's Click with Pawl's package."""
    click, package = settings.pop("CLICK", None), settings.pop("CLICKPATH", None)
    if click is None:
        if package is not None:
            raise LabError("CLICKPATH needs CLICK, the prefix of a Click installation")
        return [program(paths.pawl())]
    # The final colon keeps the installation's own directories on the path.
    search = [] if package is None else ["env", f"CLICKPATH={Path(package).absolute()}:"]
    return [*search, program(Path(click).absolute() / "bin/click")]
