"""The TRODS site: a client, a balancer, web servers that share one docroot, and memcached."""

import signal
from pathlib import Path

from . import LabError, lighttpd, nginx, objects, pair, paths
from .host import is_running, signal_each, stat_of
from .lab import Lab
from .nodes import make_key
from .settings import Settings
from .waiting import wait_for

BALANCER = "balancer"
MEMCACHED = "memcached"
POOL_PORT = 7500
MEMCACHED_PORT = 11211
MOST_SERVERS = 8
WEB_SERVERS = {"nginx": nginx.configure, "lighttpd": lighttpd.configure}
# Any other setting goes to the servers alone.
FOR_BALANCER = ("HASH", "TIMEOUT", "HEARTBEAT")
FOR_ALL = ("VIP", "PORT", "KEYFILE", "METRICS", "PROGRAM", "CLICK", "CLICKPATH", "DEVICE")


def add_nodes(lab: Lab, settings: Settings) -> None:
    """Adds all but the client, and starts it. Every server is then in the pool."""
    count = settings.number("SERVERS", 3, 1, MOST_SERVERS)
    store = settings.choose("STORE", "hybrid", "ts", "kv", "none")
    configure = WEB_SERVERS[settings.choose("WEB", *WEB_SERVERS)]
    directives = settings.pop("DIRECTIVES", "")
    if settings.get("DEVICE", "").startswith("af_xdp"):
        raise LabError("AF_XDP would take the frames for LISTEN too: use DEVICE=memif")
    port = settings.number("PORT", 80, 1, 65535)
    shared = {"DEV": "eth0", "VIP": f"{pair.VIP}/24", "PORT": str(port)}
    shared |= {"KEYFILE": str(make_key(lab))} | settings.take(FOR_ALL)

    lab.add_host(BALANCER, pair.host_plan(lab, 1, "data"))
    for number in range(1, count + 1):
        host = pair.add_server(lab, f"server{number}", 20 + number)
        lab.plan.hosts[host.name].web_server = configure(lab, host, directives, port)
    own = {"LISTEN": listen(lab, BALANCER), "PIPELINE": _pipeline("balancer")}
    own["SERVERS"] = " ".join(listen(lab, name) for name in lab.plan.servers)
    pair.set_up(lab, BALANCER, shared | own | settings.take(FOR_BALANCER))

    shared |= {"BALANCER": listen(lab, BALANCER), "STORE": store, "PIPELINE": _pipeline("server")}
    if store in ("hybrid", "kv"):
        lab.add_host(MEMCACHED, pair.host_plan(lab, 30, "data"))
        start_memcached(lab)
        shared["MEMCACHED"] = pair.endpoint(lab.address(MEMCACHED), MEMCACHED_PORT)
    if store in ("hybrid", "ts"):
        _write_table(lab)
        shared["OBJECTS"] = str(table(lab))
    for name in lab.plan.servers:
        pair.set_up(lab, name, shared | {"LISTEN": listen(lab, name)} | settings)

    lab.publish(service=pair.service(shared), docroot=str(nginx.docroot(lab)))
    for name in lab.nodes():
        lab.start(name)
    wait_pool(lab, lab.plan.servers)
    if store != "none" and count > 1:
        wait_protected(lab, lab.plan.servers)


def listen(lab: Lab, node: str) -> str:
    return pair.endpoint(lab.address(node), POOL_PORT)


def pool(lab: Lab) -> list[str]:
    """The servers that the balancer takes for live."""
    live = lab.control(BALANCER).read("ha.pool").split()
    return [name for name in lab.plan.servers if listen(lab, name) in live]


def wait_pool(lab: Lab, servers: list[str]) -> None:
    wait_for(f"the pool to be {servers}", lambda: pool(lab) == servers, detail=lambda: pool(lab))


def wait_protected(lab: Lab, servers: list[str]) -> None:
    wait_for("protection", lambda: all(pair.is_protected(lab, name) for name in servers))


def owner(lab: Lab, address: str, port: int) -> str:
    """The server to which the balancer now sends that client."""
    chosen = lab.control(BALANCER).read("ha.owner", pair.endpoint(address, port))
    for name in lab.plan.servers:
        if listen(lab, name) == chosen:
            return name
    raise LabError(f"the balancer has no server for {address}:{port}")


def table(lab: Lab) -> Path:
    return lab.directory / "objects"


def index_docroot(lab: Lab) -> None:
    """Builds the table again, if the lab has one, and has the running servers read it."""
    if table(lab).exists():
        _write_table(lab)
        for name in lab.plan.servers:
            if lab.role(name) != "off":
                lab.control(name).write("ha.reload", b"")


def start_memcached(lab: Lab) -> None:
    options = f"-u nobody -t 1 -U 0 -l {lab.address(MEMCACHED)} -p {MEMCACHED_PORT}"
    lab.serve(lab.host(MEMCACHED), MEMCACHED_PORT, MEMCACHED, "memcached", *options.split())


def web_processes(lab: Lab, node: str) -> list[int]:
    """Parents come before their children."""
    name, parents = Path(lab.plan.hosts[node].web_server[0]).name, {}
    for pid in lab.host(node).processes():
        if (stat := stat_of(pid)) and stat.name == name:
            parents[pid] = stat.parent
    return sorted(parents, key=lambda pid: parents[pid] in parents)


def crash(lab: Lab, node: str) -> None:
    """Sends SIGKILL to every process of the web server. The node itself runs on."""
    if not (pids := web_processes(lab, node)):
        raise LabError(f"{node} is not running its web server")
    signal_each(pids, signal.SIGKILL)
    wait_for(f"the web server of {node} to end", lambda: not any(map(is_running, pids)))


def has_crashed(lab: Lab, node: str) -> bool:
    """Whether the node runs, and its web server does not."""
    has_one = bool(lab.plan.hosts[node].web_server)
    return has_one and lab.role(node) != "off" and not web_processes(lab, node)


def restart_web_server(lab: Lab, node: str) -> None:
    lab.start_web_server(node)
    wait_for(f"{node} to join the pool", lambda: lab.role(node) == "server")


def _write_table(lab: Lab) -> None:
    objects.write(table(lab), objects.table(nginx.docroot(lab)))


def _pipeline(name: str) -> str:
    return str(paths.pipeline(f"trods/{name}.click"))
