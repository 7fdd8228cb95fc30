"""A chain of a firewall and a balancer, whose nodes are powered off and replaced."""

import socket
import struct

import pytest

from middlebox.site import TIMEOUT, exchange, has_nothing
from pawl_lab import chain, paths
from pawl_lab.settings import Settings
from pawl_lab.waiting import wait_for
from stock import frames
from support.click_package import build_package, host_params

SERVICE = ("10.77.0.100", 80)
PIPELINE = """
require(library {library});
ha :: FTCNode(DEV $RING_DEV, CONTROL $CONTROL, KEYFILE "$KEYFILE", FAILURES $FAILURES);
ring :: FTCRing($RING_DEV) -> ha -> ring;
inside :: FTCSide(ha, inside, $INSIDE_DEV, ADDRESS 10.77.0.1/24, PROXY 10.77.0.100);
outside :: FTCSide(ha, outside, $OUTSIDE_DEV, ADDRESS 10.79.0.1/24);
first :: FTCRegion(ha, 0);
first [0, 1] => firewall :: FTCFirewall({rules}) [0, 1] => first;
second :: FTCRegion(ha, 1);
second [0, 1] => balancer :: FTCBalancer(10.77.0.100:80, 10.79.0.20:8080) [0, 1] => second;
"""


class Chain:
    def __init__(self, lab, stack, pipeline, prefix):
        self.lab, self._stack, self._pipeline = lab, stack, pipeline
        self.set_rules("allow all")
        settings = Settings({"PIPELINE": str(pipeline), "THREADS": "2"}.items())
        if prefix:
            settings.update(CLICK=str(prefix), **build_package(prefix).environment)
        chain.add_endpoints(lab, settings)
        chain.start(lab, chain.add_nodes(lab, settings))

    def set_rules(self, rules):
        """For the nodes that start from now on."""
        library = paths.pipeline("ftc/node.click")
        self._pipeline.write_text(PIPELINE.format(library=library, rules=rules))

    def control(self, position):
        return self.lab.control(self.lab.plan.ring[position])

    def replace(self, position):
        """Its successor reads the pipeline afresh."""
        (spare,) = set(self.lab.nodes()) - set(self.lab.plan.ring)
        dead = self.lab.plan.ring[position]
        self.lab.kill(spare)
        self.lab.start(spare)
        self.lab.kill(dead)
        chain.recover(self.lab)
        self.lab.start(dead)

    def socket(self, host, kind=socket.SOCK_STREAM, port=0):
        made = self._stack.enter_context(self.lab.host(host).open_socket(kind=kind))
        made.settimeout(TIMEOUT)
        made.bind((self.lab.address(host), port))
        if host == "server" and kind == socket.SOCK_STREAM:
            made.listen()
        return made

    def connect(self, door):
        near = self.socket("client")
        near.connect(SERVICE)
        return near, self._stack.enter_context(door.accept()[0])


@pytest.fixture(params=host_params())
def boxes(request, lab, stack, tmp_path):
    return Chain(lab, stack, tmp_path / "chain.click", request.param)


def test_flows_and_backends_outlive_their_nodes_and_their_rules(boxes):
    old_door, new_door = boxes.socket("server", port=8080), boxes.socket("server", port=8081)
    old = boxes.connect(old_door)
    exchange(*old, 100_000)
    boxes.control(1).write("balancer.add", b"10.79.0.20:8081")
    boxes.control(1).write("balancer.drain", b"10.79.0.20:8080")
    # This connection depends on both changes, so they are safe once it is open.
    new = boxes.connect(new_door)

    boxes.replace(1)
    assert boxes.control(1).read("balancer.backends").splitlines() == [
        "10.79.0.20:8080 draining 1",
        "10.79.0.20:8081 active 1",
    ]
    newest = boxes.connect(new_door)

    boxes.set_rules("deny all")
    boxes.replace(0)
    for connection in (old, new, newest):
        exchange(*connection, 100_000)
    assert boxes.control(0).read("firewall.rules") == "0 deny all"
    boxes.socket("client", socket.SOCK_DGRAM).sendto(b"?", SERVICE)
    wait_for("the new rule", lambda: boxes.control(0).read("firewall.rules") == "1 deny all")


def test_a_waiting_fragment_outlives_its_node(boxes):
    answerer = boxes.socket("server", socket.SOCK_DGRAM, 8080)
    data = bytes(range(256)) * 10
    datagram = struct.pack("!HHHH", 5000, SERVICE[1], 8 + len(data), 0) + data
    client = boxes.lab.host("client")

    def send(part, field):
        packet = frames.ip(17, part, src=chain.CLIENT, dst=SERVICE[0], frag=field)
        kind = socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_RAW
        with client.call(lambda: socket.socket(*kind)) as raw:
            raw.sendto(packet, SERVICE)

    def copies():
        lines = (boxes.control(position).read("ha.digests").splitlines() for position in (0, 1))
        return {line for node in lines for line in node if line.startswith("0 ")}

    send(datagram[1104:], 1104 // 8)
    wait_for("it to wait", lambda: boxes.control(0).read("firewall.fragments_held") == "1")
    wait_for("it to be copied", lambda: len(copies()) == 1)
    boxes.replace(0)
    assert has_nothing(answerer)
    send(datagram[:1104], frames.MORE_FRAGMENTS)
    assert answerer.recv(9000) == data
