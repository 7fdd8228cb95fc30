"""Chains of nodes that agents started, carrying real TCP."""

import subprocess

import pytest
from agent_rig import INSIDE_VLAN, KEY, OUTSIDE_VLAN, spec

from pawl_lab import paths
from pawl_lab.chain_control import Coordinator
from pawl_lab.traffic import Traffic
from pawl_lab.waiting import wait_for
from support.namespaces import attach

SERVER, NAT, SERVICE = "10.79.0.20", "10.79.0.100", "10.77.0.100"
CH_REC = [
    ("firewall", {"rules": ["allow src net 10.77.0.0/24", "deny all"]}),
    ("monitor", None),
    ("nat", {"address": NAT, "form": "mazu"}),
]
# What a switch does at the two edge ports.
TAGGER = "".join(
    f"""PawlFromDevice(trunk, PROMISC true) -> {port} :: PawlVLAN({vlan}) -> PawlToDevice({port});
        PawlFromDevice({port}, PROMISC true) -> [1] {port} [1] -> PawlToDevice(trunk);"""
    for port, vlan in (("client", INSIDE_VLAN), ("server", OUTSIDE_VLAN))
)


@pytest.fixture
def start(middle):
    """Starts the switch's pipeline, on `pawl` whatever the nodes run on."""
    processes = []
    yield lambda text: processes.append(subprocess.Popen(middle.command(paths.pawl(), "-e", text)))
    for process in processes:
        process.kill()
        process.wait()


class Site:
    """Hosts on a hub, so that every node sees every frame, whoever it is for."""

    def __init__(self, switch, make_host, make_agent, driver):
        self.switch, self.make_host, self.make_agent = switch, make_host, make_agent
        self.driver = driver
        self.agents = []
        self.coordinator = Coordinator(KEY, "c-1", 30, switch.open_socket)
        switch.ip(
            "link add hub up type bridge ageing_time 0 mcast_snooping 0",
            "link add office up type bridge",
            "address add 10.78.0.254/24 dev office",
            "link add trunk mtu 1628 up type veth peer name edges mtu 1628",
            "link set edges master hub up",
        )

    def add_ends(self, client_address):
        self.client = attach(self.switch, self.make_host("client"), f"{client_address}/24")
        self.server = attach(self.switch, self.make_host("server"), f"{SERVER}/24")

    def add_agent(self):
        number = len(self.agents) + 1
        host = self.make_host(f"h{number}")
        for port, bridge, device in (
            (f"d{number}", "hub", "eth0"),
            (f"m{number}", "office", "eth1"),
        ):
            peer = f"peer name {device} mtu 1628 netns {host.netns}"
            self.switch.ip(f"link add {port} mtu 1628 master {bridge} up type veth {peer}")
        host.ip("link set eth0 up", "link set eth1 up", f"address add 10.78.0.{number}/24 dev eth1")
        wait_for("the links", lambda: host.is_up("eth0") and host.is_up("eth1"))
        agent = self.make_agent(host, address=f"10.78.0.{number}", driver=self.driver)
        self.agents.append(agent.launch())
        return agent

    def deploy(self, middleboxes, routed=True):
        """Plans a chain that outlives one failure, as the orchestrator would, and starts it."""
        agents = [self.add_agent() for _ in range(max(len(middleboxes), 2))]
        claims = [agents[0].check(*middlebox) for middlebox in middleboxes]
        self.specs = [
            spec(*(middleboxes[at] if at < len(middleboxes) else [None]), position=at)
            | {"middleboxes": len(middleboxes), "failures": 1, "ether": f"02:70:00:00:00:0{at}"}
            | {"inside": None, "outside": None}
            for at in range(len(agents))
        ]
        for side, at, vlan, net in (
            ("inside", 0, INSIDE_VLAN, 77),
            ("outside", len(middleboxes) - 1, OUTSIDE_VLAN, 79),
        ):
            proxy = [prefix for claim in claims for prefix in claim[f"{side}Claims"]]
            router = {"address": f"10.{net}.0.1/24", "mac": f"02:50:0a:{net}:00:01", "proxy": proxy}
            self.specs[at][side] = {"vlan": vlan} | (router if routed else {})
        self.ring = [
            agent.start("first", one) for agent, one in zip(agents, self.specs, strict=True)
        ]
        self.coordinator.start(self.ring)


@pytest.fixture
def site(middle, make_host, make_agent, program):
    return Site(middle, make_host, make_agent, program)


@pytest.fixture
def routed(site, start):
    site.add_ends("10.77.0.10")
    site.client.ip("route add default via 10.77.0.1")
    start(TAGGER)
    return site


def open_streams(traffic, service):
    traffic.pause = 0.002
    traffic.connect(service, 4)
    traffic.send(1 << 40)
    traffic.wait_progress()


def test_connections_outlive_the_nat_a_change_of_rules_and_the_agents(routed):
    routed.deploy(CH_REC)
    first, second, third = routed.agents
    spare = routed.add_agent()
    with Traffic(routed.client, routed.server, 80) as traffic:
        open_streams(traffic, (SERVER, 80))
        assert {end.connection.getpeername()[0] for end in traffic.servers.ends} == {NAT}
        sessions = third.read("first", "box/nat/rw.mappings")
        assert len(sessions.splitlines()) == 4

        third.host.kill_processes()
        routed.ring[2] = spare.start("second", routed.specs[2] | {"threads": 2})
        routed.coordinator.recover(routed.ring)
        traffic.wait_progress()
        assert spare.read("second", "box/nat/rw.mappings") == sessions

        # On the same host, with the same ETHER and VLAN. Only the flows' state now lets them by.
        donor = routed.ring[0]
        routed.ring[0] = first.start(
            "second", routed.specs[0] | {"settings": {"rules": ["deny all"]}}
        )
        traffic.wait_progress()
        routed.coordinator.recover(routed.ring, [donor])
        traffic.wait_progress()
        assert first.read("second", "box/firewall.rules").split() == ["0", "deny", "all"]
        first.call("stop first")

        assert int(second.read("first", "box/monitor.count")) > 0
        # The hub brought it every frame, and none but its own got to the ring.
        assert second.read("first", "ha.foreign_drops") == "0"
        for agent in (first, second, spare):
            agent.kill()
        traffic.wait_progress()
        assert traffic.finish() == 4


def test_a_bump_recovers_from_a_node_that_only_replicates(site, start):
    site.add_ends("10.79.0.10")
    start(TAGGER)
    site.deploy([("gen", {"stateSize": 32})], routed=False)
    with Traffic(site.client, site.server, 80) as traffic:
        open_streams(traffic, (SERVER, 80))
        assert site.agents[1].read("first", "ha.role") == "replica"
        count = int(site.agents[0].read("first", "box/gen.count"))
        site.agents[0].call("stop first")
        site.ring[0] = site.agents[0].start("second", site.specs[0])
        assert site.coordinator.recover(site.ring).transfers
        assert traffic.finish() == 4
    assert int(site.agents[0].read("second", "box/gen.count")) > count > 0


def test_a_balancer_and_a_forwarded_port_answer_at_their_claims(routed):
    forward = {"port": 8080, "server": "10.77.0.10", "serverPort": 81}
    routed.deploy(
        [
            ("balancer", {"service": f"{SERVICE}:8000", "backends": [f"{SERVER}:80"]}),
            ("nat", {"address": NAT, "forwards": [forward]}),
        ]
    )
    for client, server, port, service in (
        (routed.client, routed.server, 80, (SERVICE, 8000)),
        (routed.server, routed.client, 81, (NAT, 8080)),
    ):
        with Traffic(client, server, port) as traffic:
            open_streams(traffic, service)
            assert traffic.finish() == 4
