"""The site that ONOS runs: a client, a server and hosts with agents, all on Open vSwitch."""

import copy
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import LabError, agents, onos, paths
from .chain import CLIENT, INSIDE, NAT, OUTSIDE, RING_MARGIN, ROLE_NAMES, SERVER
from .host import program
from .lab import Lab
from .nodes import driver_command, make_key
from .ovs import MANAGEMENT, Switch
from .pair import VIP
from .plan import HostPlan
from .settings import Settings
from .waiting import wait_for

Json = dict[str, Any]

CONTROLLER = "10.78.0.201"
API = "/onos/pawl"
REST = f"http://{CONTROLLER}:{onos.REST_PORT}{API}"
SETTINGS = "/onos/v1/configuration/org.pawl.onos.ChainManager"
CLIENT_PORT, SERVER_PORT, TRUNK_PORT = 1, 2, 9
# The host nodeN is at this port plus N.
HOST_PORTS = 10
LINK_MTU = 1500 + RING_MARGIN
# Seconds. Asking more often would take from ONOS the time that it needs.
PATIENCE, POLL = 90, 0.1

CH_REC: Json = {
    "name": "edge",
    "failures": 1,
    "ingress": "of:0000000000000001/1",
    "egress": "of:0000000000000001/2",
    "middleboxes": [
        {"type": "firewall", "settings": {"rules": ["allow src net 10.77.0.0/24", "deny all"]}},
        {"type": "monitor"},
        {"type": "nat", "settings": {"address": NAT}},
    ],
}


# A pair's backend is on its clients' network, so the server gets this address too.
PAIR_BACKEND = "10.77.0.20"
WEB_PAIR: Json = {
    "name": "web",
    "ingress": "of:0000000000000001/1",
    "egress": "of:0000000000000001/2",
    "address": f"{VIP}/24",
    "port": 80,
    "backend": f"{PAIR_BACKEND}:80",
}


def ch_rec(failures: int = 1, threads: int = 1) -> Json:
    chain: Json = copy.deepcopy(CH_REC) | {"failures": failures}
    if threads > 1:
        for middlebox in chain["middleboxes"]:
            middlebox["threads"] = threads
    return chain


def lacks(status: Json, hosts_or_ids: tuple[str, ...]) -> bool:
    return not any({node["host"], node["id"]} & set(hosts_or_ids) for node in status["nodes"])


class Site:
    """Takes the lab's settings. `build` then fills an empty lab."""

    def __init__(self, lab: Lab, settings: Settings, *, for_pair: bool = False) -> None:
        self.lab = lab
        if for_pair:
            self.wanted = WEB_PAIR | {"threads": settings.number("THREADS", 1, 1, 16)}
            if "PAIR_TIMEOUT" in settings:
                self.wanted["timeout"] = settings.number("PAIR_TIMEOUT", 0, 20, 60_000)
            nodes, failures = 2, 1
        else:
            failures = settings.number("FAILURES", 1, 0, 4)
            self.wanted = ch_rec(failures, settings.number("THREADS", 1, 1, 256))
            nodes = max(len(CH_REC["middleboxes"]), failures + 1)
        self._host_count = nodes + settings.number("SPARES", max(failures, 2), 0, 100)
        self.switches = [Switch(lab, n + 1) for n in range(settings.number("SWITCHES", 1, 1, 2))]
        self._timeout = None
        if "FAILURE_TIMEOUT" in settings:
            self._timeout = settings.number("FAILURE_TIMEOUT", 0, 20, 60_000)
        # The agent adds to CLICKPATH, so that is set for it and not for the driver.
        *environment, driver = driver_command(settings)
        agent = program(paths.pawl().with_name("pawl-agent"))
        self._agent = [*environment, agent, "--driver", shlex.quote(driver)]
        for directory in filter(None, settings.pop("TYPES", "").split(":")):
            if not Path(directory).is_dir():
                raise LabError(f"TYPES: {directory} is not a directory")
            self._agent += ["--types", str(Path(directory).absolute())]
        if settings:
            raise LabError(f"the scenario has no setting {', '.join(settings)}")

    @property
    def onos(self) -> onos.Onos:
        return onos.Onos(self.lab, self.lab.host("onos"))

    def build(self) -> None:
        """Starts everything, and tells ONOS of the hosts, the trunk and the edges."""
        self.lab.plan.role_names = dict(ROLE_NAMES)
        key = make_key(self.lab)
        self.lab.add_host("onos", HostPlan({MANAGEMENT: f"{CONTROLLER}/24"}))
        self.onos.install(key=key, datapaths=[switch.number for switch in self.switches])
        self.onos.start(wait=False)
        for switch in self.switches:
            switch.create([f"{CONTROLLER}:{onos.OPENFLOW_PORT}"])
        for switch in self.switches[1:]:
            switch.add_trunk(self.switches[0], TRUNK_PORT, LINK_MTU)
        self._add_endpoints()
        hosts = [self._add_host(number + 1, key) for number in range(self._host_count)]
        self.onos.wait()
        self._declare(hosts)
        self.lab.publish(rest=REST)

    # The REST interface. Paths are those under /onos/pawl.

    def get(self, path: str) -> Any:
        return self.onos.rest.get(API + path)

    def post(self, path: str, body: Json | None = None) -> Any:
        return self.onos.rest.post(API + path, body or {})

    def put(self, path: str, body: Json) -> Any:
        return self.onos.rest.put(API + path, body)

    def delete(self, path: str) -> Any:
        return self.onos.rest.delete(API + path)

    def status(self, chain: str = "edge") -> Json:
        return dict(self.get(f"/chains/{chain}")["status"])

    def ring(self, chain: str = "edge") -> list[str]:
        """The hosts of a chain, by position."""
        return [node["host"] for node in self.status(chain)["nodes"]]

    def events(self, chain: str = "edge", after: int = 0) -> list[Json]:
        return list(self.get(f"/events?chain={chain}&after={after}")["events"])

    def deploy(self, chain: Json) -> Json:
        self.post("/chains", chain)
        return self.wait_running(chain["name"])

    def wait_status(self, what: str, is_met: Callable[[Json], object], chain: str = "edge") -> Json:
        """Returns the first status that meets the condition."""
        return self._watch(f"the chain {chain} {what}", f"/chains/{chain}", is_met)

    def deploy_pair(self, pair: Json) -> Json:
        self.post("/pairs", pair)
        return self.wait_protected(pair["name"])

    def wait_pair(self, what: str, is_met: Callable[[Json], object], pair: str = "web") -> Json:
        """Returns the first status that meets the condition."""
        return self._watch(f"the pair {pair} {what}", f"/pairs/{pair}", is_met)

    def wait_protected(self, pair: str = "web", without: tuple[str, ...] = ()) -> Json:
        """`without` has hosts, or nodes' ids."""

        def is_protected(status: Json) -> bool:
            return status["state"] == "protected" and lacks(status, without)

        return self.wait_pair("to be protected", is_protected, pair)

    def wait_running(self, chain: str = "edge", without: tuple[str, ...] = ()) -> Json:
        """Waits until a chain is as it was asked for. `without` has hosts, or nodes' ids."""

        def is_running(status: Json) -> bool:
            return (
                status["state"] in ("protected", "unprotected")
                and status["upToDate"]
                and lacks(status, without)
            )

        return self.wait_status("to run", is_running, chain)

    def wait_hosts(self) -> None:
        """Waits until ONOS can use every host."""

        def unready() -> list[Json]:
            hosts = self.get("/hosts")["hosts"]
            return [host for host in hosts if not (host["agentAnswers"] and host["linkUp"])]

        wait_for("ONOS to reach the hosts", lambda: not unready(), PATIENCE, unready, POLL)

    def _watch(self, what: str, path: str, is_met: Callable[[Json], object]) -> Json:
        seen: Json = {}

        def look() -> object:
            seen.clear()
            seen.update(self.get(path)["status"])
            return is_met(seen)

        wait_for(what, look, PATIENCE, lambda: seen, interval=POLL)
        return seen

    def _add_endpoints(self) -> None:
        first = self.switches[0]
        # The server is not on the management network, and nothing there forwards.
        links = {first.add_port(CLIENT_PORT, "client"): f"{CLIENT}/24"}
        links[MANAGEMENT] = "10.78.0.200/24"
        self.lab.add_host("client", HostPlan(links, gateway=INSIDE))
        links = {first.add_port(SERVER_PORT, "server"): f"{SERVER}/24"}
        self.lab.add_server("server", HostPlan(links, gateway=OUTSIDE))

    def _add_host(self, number: int, key: Path) -> Json:
        name, address = f"node{number}", f"10.78.0.{number}"
        switch = self.switches[(number - 1) % len(self.switches)]
        port = switch.add_port(HOST_PORTS + number, name, LINK_MTU)
        plan = HostPlan({port: "", MANAGEMENT: f"{address}/24"}).without_ipv6()
        plan.agent = f"{address}:{agents.PORT}"
        plan.command = [*self._agent, "--listen", plan.agent, "--key", str(key)]
        plan.command += ["--device", "eth0", "--run-dir", str(self.lab.directory / name)]
        self.lab.add_host(name, plan)
        self.lab.start(name)
        return {"name": name, "agent": plan.agent, "port": port}

    def _declare(self, hosts: list[Json]) -> None:
        if self._timeout:
            self.onos.rest.post(SETTINGS, {"failureTimeout": str(self._timeout)})
        for switch in self.switches:
            self._wait_device(switch)
        first = self.switches[0]
        for switch in self.switches[1:]:
            self.post("/links", {"one": first.port(TRUNK_PORT), "other": switch.port(TRUNK_PORT)})
        self.post("/edges", {"port": first.port(CLIENT_PORT), "address": f"{INSIDE}/24"})
        self.post("/edges", {"port": first.port(SERVER_PORT), "address": f"{OUTSIDE}/24"})
        for host in hosts:
            self.post("/hosts", host)
        self.wait_hosts()

    def _wait_device(self, switch: Switch) -> None:
        def has_its_ports() -> bool:
            answer = self.onos.rest.request("GET", f"/onos/v1/devices/{switch.device}/ports")
            ports = answer.json()["ports"] if answer.status == 200 else []
            known = {switch.port(port["port"]) for port in ports}
            return known >= {p for p, at in self.lab.plan.switch_ports.items() if at == switch.name}

        wait_for(f"ONOS to know the ports of {switch.name}", has_its_ports, PATIENCE, interval=POLL)
