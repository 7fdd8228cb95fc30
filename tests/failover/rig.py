"""A pair of nodes between real Linux hosts, with the means to break it and to watch it."""

import json
import socket
import struct
import subprocess
from collections import Counter
from contextlib import ExitStack

from pawl_lab import pair, paths
from pawl_lab.lab import SWITCH
from pawl_lab.rules import Rules
from pawl_lab.settings import Settings
from pawl_lab.traffic import ENDLESS, Traffic
from pawl_lab.waiting import wait_for
from support.back_off import limit_back_off
from support.dpdk import usual_device
from support.labs import empty_lab
from support.resets import Resets

CONNECTIONS = 100
SERVICE = (pair.VIP, 80)
BACKEND_PORT = 9000
# Long enough that a busy machine raises no false alarm.
TIMEOUT = 0.4
PATIENT = f"{TIMEOUT}s"
# For tests of many faults, where each must be followed by fresh bytes on every connection.
FEW = 20
HEARTBEAT = 0x88B5
TCP_REPAIR, TCP_REPAIR_QUEUE, TCP_QUEUE_SEQ, TCP_SEND_QUEUE = 19, 20, 21, 2
TO_CLIENT, FROM_CLIENT = "ip daddr 10.77.0.10", "ip saddr 10.77.0.10"
TO_SERVER, FROM_SERVER = f"ip daddr {pair.SERVER}", f"ip saddr {pair.SERVER}"


def as_settings(values):
    return Settings((name, str(value)) for name, value in values.items() if value is not None)


class Rig:
    def __init__(self, lab, stack, settings):
        settings = self._add_site(lab, stack, settings, pair.add_endpoints)
        pair.add_nodes(lab, settings, "hatcp/proxy.click")
        self.primary, self.replica, *_ = lab.nodes()

    def _add_site(self, lab, stack, settings, add_endpoints):
        """All but the nodes. Returns their settings.

        The setting `start_servers` is called with the lab before any node runs, so that no health
        check meets a closed port, however slowly the nodes start.
        """
        self.lab, self._stack, self._tables = lab, stack, 0
        start_servers = settings.pop("start_servers", None)
        settings = as_settings({"TIMEOUT": PATIENT, "DEVICE": usual_device()} | settings)
        settings.setdefault("BACKEND", pair.backend(settings, BACKEND_PORT))
        backend = settings["BACKEND"].replace("original", pair.backend(settings, BACKEND_PORT))
        self._backend_family = socket.AF_INET6 if "[" in backend else socket.AF_INET
        self.service = (settings.get("VIP", pair.VIP).partition("/")[0], 80)
        self.server = add_endpoints(lab, settings)
        self.client = lab.host("client")
        self.switch = lab.host(SWITCH)
        self._resets = [Resets(host) for host in (self.client, self.server)]
        if start_servers:
            start_servers(lab)
        return settings

    # Watching.

    def read(self, handler, node=None):
        return self.lab.control(node or self.primary).read(f"ha.{handler}")

    def counter(self, name, node=None):
        return int(self.read(name, node))

    def states(self, node=None):
        lines = map(str.split, self.read("states", node).splitlines())
        return +Counter({state: int(count) for state, count in lines})

    def wait_states(self, **expected):
        wait_for(f"the states {expected}", lambda: self.states() == expected, detail=self.states)

    def wait_protected(self):
        wait_for(
            "protection",
            lambda: self.read("protected") == "true" and self.lab.role(self.replica) == "replica",
        )

    def status(self, node=None):
        return self.lab.control(node or self.primary).status()

    def roles(self):
        return {node: self.lab.role(node) for node in self.lab.nodes()}

    def log(self, node):
        return self.lab.log(node).read_text(errors="replace")

    def wait_logged(self, node, phrase):
        wait_for(
            f"{node} to log {phrase!r}",
            lambda: phrase in self.log(node),
            detail=lambda: self.log(node),
        )

    def wait_role(self, node, role):
        wait_for(f"{node} to be {role}", lambda: self.lab.role(node) == role, detail=self.roles)

    def settle(self):
        """Waits for exactly one primary, with every other running node as its replica."""

        def settled():
            if nodes := pair.settled_nodes(self.lab):
                self.primary, self.replica, *_ = nodes
            return nodes

        wait_for("one primary, and its replicas", settled, detail=self.roles)

    def wait_successor(self):
        """Once the primary has gone, waits for the one node that serves in its place."""

        def serving():
            primaries = [node for node, role in self.roles().items() if role == "primary"]
            return [node for node in primaries if self.read("serving", node) == "true"]

        wait_for("a new primary", serving, detail=self.roles)
        (self.primary,) = serving()

    def wait_heartbeats(self, node, count=50):
        """Gives a node the time to do what it must not. By default that is over two timeouts."""
        sent = self.count(f'iifname "{self.lab.port(node)}" ether type {HEARTBEAT}')
        wait_for(f"heartbeats from {node}", lambda: sent.packets() >= count)
        sent.remove()

    def address_points_at(self):
        """The node to which the switch takes what the client sends to the service."""
        (neighbour,) = json.loads(self.client.run("ip", "-j", "neighbour", "show", self.service[0]))
        entries = json.loads(self.switch.run("bridge", "-j", "fdb", "show", "br", "data"))
        ports = (entry["ifname"] for entry in entries if entry["mac"] == neighbour.get("lladdr"))
        return next(ports, "").partition(".")[0]

    def recovers(self, traffic):
        """After a fault: one protected primary, which has the address and serves everyone."""

        def has_address():
            self.settle()
            return self.address_points_at() == self.primary

        wait_for("the address to point at the primary", has_address, detail=self.address_points_at)
        traffic.wait_fresh_bytes()

    def pawlctl(self, node, *words, status=0):
        """Its output, or its complaint if it is meant to fail."""
        command = [paths.build() / "bin/pawlctl", "-u", self.lab.control(node).path, *words]
        done = subprocess.run(command, capture_output=True, text=True, timeout=90)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stderr if status else done.stdout

    def resets(self):
        """How many RSTs the client and the server have sent or received, as `Resets` counts."""
        return {rules.host.name: rules.packets() for rules in self._resets}

    def count(self, *matches):
        """Counts the frames that cross the switch and match."""
        return self._switch_rules(f"{match} counter" for match in matches)

    # Breaking.

    def drop(self, *matches):
        """The switch drops the frames that match, until the rules are removed."""
        return self._switch_rules(f"{match} counter drop" for match in matches)

    def power_off_primary(self):
        self.wait_protected()
        assert self.counter("divergences", self.replica) == 0
        takeovers = self.counter("takeovers", self.replica)
        self.lab.kill(self.primary)
        self.primary, self.replica = self.replica, self.primary
        wait_for("the takeover", lambda: self.read("role") == "primary")
        assert self.counter("takeovers") == takeovers + 1

    def restart(self, node, **changes):
        """Powers a node off, and on with other settings. It may then be unable to join."""
        self.lab.kill(node)
        pair.reconfigure(self.lab, node, as_settings(changes))
        self.lab.start(node, wait=False)

    def switch_over(self, *options):
        """Returns the old primary."""
        old, said = self.primary, self.pawlctl(self.primary, "switchover", *options)
        self.wait_successor()
        assert self.primary != old
        assert said == f"{sync_address(self.primary)} is the primary now\n"
        return old

    def slow_down_timers(self):
        """The peers then send again only what was lost, however busy this machine is."""
        for host in (self.client, self.server):
            host.sysctl("net.ipv4.tcp_early_retrans", 0)
            host.ip("route change 10.77.0.0/24 dev eth0 proto kernel rto_min 10s")

    # Traffic.

    def traffic(self, port=BACKEND_PORT, chunk=1 << 16):
        traffic = Traffic(self.client, self.server, port, chunk, self._backend_family)
        return self._stack.enter_context(traffic)

    def idle_traffic(self, count=CONNECTIONS, prepare=None):
        """Connections that have carried some bytes each way, and are now quiet."""
        traffic = self.traffic()
        traffic.send(3000)
        traffic.connect(self.service, count, prepare)
        traffic.wait_delivered()
        self.wait_states(ESTABLISHED=2 * count)
        return traffic

    def busy_traffic(self, count=CONNECTIONS, prepare=None):
        """Connections on which both ends send as fast as they can."""
        for host in (self.client, self.server):
            limit_back_off(self._stack, host)
        traffic = self.idle_traffic(count, prepare)
        traffic.send(ENDLESS)
        traffic.wait_progress()
        return traffic

    def steady_traffic(self, count=FEW, port=BACKEND_PORT, service=None):
        """Connections on which both ends keep writing, but too little for queues to stand."""
        traffic = self.traffic(port, chunk=4000)
        traffic.pause = 0.005
        traffic.send(ENDLESS)
        traffic.connect(service or self.service, count)
        traffic.wait_fresh_bytes()
        return traffic

    def survive_power_off(self, traffic, count=CONNECTIONS):
        """Every stream of busy traffic moves just before a power-off and after it."""
        traffic.wait_progress()
        self.power_off_primary()
        traffic.wait_progress()
        self.finish(traffic, count)

    def finish(self, traffic, count=CONNECTIONS):
        """All the connections still work, deliver every byte, and close without a RST."""
        assert traffic.finish() == count
        self.wait_closed()
        assert self.resets() == {"client": 0, "server": 0}

    def wait_closed(self):
        wait_for("the last close", lambda: self.counter("connections") == 0, 60, self.states)
        assert self.counter("sessions") == 0

    def _switch_rules(self, rules):
        self._tables += 1
        return Rules(self.switch, f"bridge t{self._tables}", ("prerouting",), *rules)


def rig_factory(kind, name):
    """The body of a fixture whose value makes one such rig, from settings as for `pawl-lab up`."""
    with empty_lab(name) as lab, ExitStack() as stack:
        yield lambda **settings: kind(lab, stack, settings)


def sync_address(node):
    return f"{pair.address('sync', int(node.removeprefix('node')))}:{pair.SYNC_PORT}"


def tcp_info(end, offset, layout):
    """One field of the kernel's struct tcp_info."""
    info = end.connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 256)
    return struct.unpack_from(layout, info, offset)[0]


def negotiated(end):
    options = tcp_info(end, 5, "B")
    names = ("timestamps", "sack", "window_scaling", "ecn")
    return {name for bit, name in enumerate(names) if options & 1 << bit}


def send_window(end):
    return tcp_info(end, 228, "I")


def unacknowledged(end):
    return tcp_info(end, 24, "I")


def retransmissions(traffic):
    """How many segments the clients and the servers have sent again."""
    return sum(tcp_info(end, 100, "I") for end in traffic.ends())


def wait_all_reset(traffic):
    """Every connection breaks at both ends, and none has delivered a wrong byte."""
    ends = traffic.ends()
    wait_for("every end to fail", lambda: all(end.error for end in ends), 120, traffic.summary)
    assert not [end.error for end in ends if "wrong bytes" in end.error]


def start_at_sequence_number_one(connection):
    settings = (TCP_REPAIR, 1), (TCP_REPAIR_QUEUE, TCP_SEND_QUEUE), (TCP_QUEUE_SEQ, 1)
    for option, value in (*settings, (TCP_REPAIR, 0)):
        connection.setsockopt(socket.IPPROTO_TCP, option, value)
