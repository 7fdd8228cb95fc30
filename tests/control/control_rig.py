"""Real nodes in namespaces, with a ring and a control network between them."""

import secrets
import socket
import struct
import subprocess
from collections import Counter

from pawl_lab import paths
from pawl_lab.chain_control import Coordinator
from pawl_lab.plan import HostPlan
from pawl_lab.waiting import wait_for

PORT = 7500
BURST = 500

# Every middlebox records the flows that the test sends into `feed`.
PIPELINE = """
require(package "pawl");
ha :: FTCNode(DEV eth0, CONTROL {control}, KEYFILE "{key}", MTU 1280, {settings});
PawlFromDevice(eth0) -> ha -> PawlToDevice(eth0);
PawlFromDevice(feed) -> Classifier(12/0800)
    -> FTCEdge(ha, inside) -> Discard;
Idle -> outside :: FTCEdge(ha, outside) -> Discard;
region :: FTCRegion(ha);
region -> monitor :: FTCMonitor(PER_FLOW true, TIMEOUT 3600s) -> region;
region [1] -> [1] region;
"""


class Node:
    """One machine. As text it is its CONTROL address."""

    def __init__(self, rig, number, settings):
        self.lab = rig.lab
        self.name = f"node{number}"
        self.address = f"10.78.0.{number}:{PORT}"
        self.control = self.lab.control(self.name)
        addresses = {"ring": f"10.77.0.{number}/24", "ctl": f"10.78.0.{number}/24"}
        self.pipeline = PIPELINE.format(control=self.address, key=rig.key_file, settings=settings)
        command = [*rig.program, "-u", str(self.control.path), "-e", self.pipeline]
        self.host = self.lab.add_host(self.name, HostPlan(addresses, command=command))
        self.host.ip(
            "link add feed type veth peer name source", "link set feed up", "link set source up"
        )
        self.process = self.lab.spawn(self.host, self.name, *command)

    def __str__(self):
        return self.address

    def wait_until_up(self):
        def is_up():
            assert self.process.poll() is None, self.log()
            return self.lab.role(self.name) == "joining"

        wait_for(f"{self.name} to start", is_up)

    def log(self):
        return self.lab.log(self.name).read_text()

    def read(self, handler):
        return self.control.read(f"ha.{handler}")

    def count(self, counter):
        return int(self.read(counter))

    def wait_for_count(self, counter, least):
        wait_for(f"{counter} to reach {least}", lambda: self.count(counter) >= least)

    def wait_for_phase(self, phase):
        wait_for(f"{self.name} to be {phase}", lambda: self.read("state") == phase)

    def power_off(self):
        self.lab.kill(self.name)


class Rig:
    def __init__(self, lab, program):
        self.lab = lab
        self.program = program
        self.key = secrets.token_bytes(32)
        self.key_file = lab.directory / "key"
        self.key_file.write_text(self.key.hex())
        self.operator = lab.add_host("operator", HostPlan({"ctl": "10.78.0.100/24"}))
        self.chain = Coordinator(self.key, timeout=10, open_socket=self.operator.open_socket)
        self.nodes = []
        self.flows = 0

    def add_nodes(self, count, middleboxes=1, failures=1, more=""):
        settings = f"MIDDLEBOXES {middleboxes}, FAILURES {failures}, {more}"
        added = [Node(self, len(self.nodes) + i + 1, settings) for i in range(count)]
        self.nodes += added
        for node in added:
            node.wait_until_up()
        return added

    def running_chain(self, middleboxes, failures, spares, flows=300):
        """Returns the ring, which holds some flows, and the spares."""
        size = max(middleboxes, failures + 1)
        nodes = self.add_nodes(size + spares, middleboxes, failures)
        self.chain.start(addresses(nodes[:size]))
        self.add_flows(nodes[:size], flows)
        return nodes[:size], nodes[size:]

    def pawlctl_command(self, *words):
        pawlctl = paths.build() / "bin/pawlctl"
        return self.operator.command(pawlctl, "chain", "--key", self.key_file, *words)

    def pawlctl(self, *words, status=0):
        command = self.pawlctl_command(*words)
        done = subprocess.run(command, capture_output=True, text=True, timeout=120)
        assert done.returncode == status, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done

    def status(self, nodes):
        return self.chain.status(addresses(nodes))

    def wait_until_whole(self, ring):
        wait_for(
            "the ring to be whole",
            lambda: all(status.get("whole") for status in self.status(ring)),
            detail=lambda: self.status(ring),
        )

    def add_flows(self, ring, count):
        """Sends a packet of each of `count` new flows, and waits until all have left the chain."""
        self.wait_until_whole(ring)
        exit_node = ring[self.status(ring[:1])[0]["middleboxes"] - 1]

        def released():
            return int(exit_node.control.read("outside.count"))

        offset = released() - self.flows
        with ring[0].host.open_socket(socket.AF_PACKET, socket.SOCK_RAW) as source:
            source.bind(("source", 0))
            for left in range(count, 0, -BURST):
                for _ in range(min(left, BURST)):
                    source.send(frame_of_flow(self.flows))
                    self.flows += 1
                wait_for("the packets to leave", lambda: released() == offset + self.flows)

    def flow_counts(self, ring):
        """What each middlebox's head knows."""
        heads = ring[: self.status(ring[:1])[0]["middleboxes"]]
        return [int(node.control.read("monitor.flows")) for node in heads]

    def assert_intact(self, ring):
        """Every copy has every flow, the copies agree, and the chain carries new flows."""
        self.add_flows(ring, 10)
        statuses = self.status(ring)
        middleboxes, failures = statuses[0]["middleboxes"], statuses[0]["failures"]
        assert [status["position"] for status in statuses] == list(range(len(ring)))
        assert self.flow_counts(ring) == [self.flows] * middleboxes

        def copies():
            return Counter(line for node in ring for line in node.read("digests").splitlines())

        wait_for(
            "the copies to agree",
            lambda: list(copies().values()) == [failures + 1] * middleboxes,
            detail=copies,
        )


def addresses(nodes):
    return [node.address for node in nodes]


def frame_of_flow(number):
    """An empty UDP datagram, from an address of its own."""
    ethernet = bytes.fromhex("020000000002 020000000001 0800")
    ip = struct.pack("!BBHIBBHII", 0x45, 0, 28, 0, 64, 17, 0, 0x0A000000 + number, 0xC0000201)
    return ethernet + ip + struct.pack("!HHHH", 1000, 2000, 8, 0)
