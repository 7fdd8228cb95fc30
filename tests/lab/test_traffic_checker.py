"""The checker that the failover tests rely on notices each way in which a stream can be wrong."""

import os
import socket
import struct
from contextlib import ExitStack

import pytest

from pawl_lab.lab import Lab
from pawl_lab.plan import HostPlan
from pawl_lab.traffic import Traffic, TrafficError

SIZE = 5000


@pytest.fixture
def relayed():
    """Two connections through a relay: the traffic, and the relay's sockets."""
    if os.geteuid() != 0:
        pytest.skip("network namespaces need root")
    with Lab(f"checker{os.getpid()}") as lab, ExitStack() as stack:
        host = lab.add_host("client", HostPlan({}))
        relay = stack.enter_context(host.call(lambda: socket.create_server(("127.0.0.1", 80))))
        traffic = stack.enter_context(Traffic(host, host, 9000))
        traffic.send(SIZE)
        traffic.connect(("127.0.0.1", 80), 2)
        fronts = [stack.enter_context(relay.accept()[0]) for _ in range(2)]
        backs = [stack.enter_context(host.open_socket()) for _ in range(2)]
        for back in backs:
            back.connect(("127.0.0.1", 9000))
        yield traffic, fronts, backs


def test_both_ends_use_cubic_whatever_the_machine_prefers(relayed):
    traffic, _, _ = relayed
    traffic.wait("the accepts", lambda: len(traffic.ends()) == 4)
    for end in traffic.ends():
        name = end.connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_CONGESTION, 16)
        assert name.rstrip(b"\0") == b"cubic"


def relay(sources, sinks, change=bytes):
    for source, sink in zip(sources, sinks, strict=True):
        sink.sendall(change(source.recv(SIZE, socket.MSG_WAITALL)))
        sink.shutdown(socket.SHUT_WR)


def verdict(traffic):
    traffic.wait("the FINs", lambda: all(end.received_fin for end in traffic.ends()))
    return traffic.verify()


def test_faithful_relay(relayed):
    traffic, fronts, backs = relayed
    relay(fronts, backs)
    relay(backs, fronts)
    assert verdict(traffic) == 2


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        pytest.param(lambda data: data[:-1] + bytes([data[-1] ^ 1]), "wrong bytes", id="changed"),
        pytest.param(lambda data: data[:100] + data[101:], "wrong bytes", id="missing"),
        pytest.param(lambda data: data[:100] + data[50:], "wrong bytes", id="repeated"),
        pytest.param(lambda data: data[:-1], "missing", id="cut-short"),
    ],
)
def test_wrong_stream(relayed, change, cause):
    traffic, fronts, backs = relayed
    relay(fronts, backs)
    relay(backs, fronts, change)
    with pytest.raises(TrafficError, match=cause):
        verdict(traffic)


def test_crossed_sessions(relayed):
    traffic, fronts, backs = relayed
    relay(fronts, backs)
    relay(backs, fronts[::-1])
    with pytest.raises(TrafficError, match="no server of its own"):
        verdict(traffic)


def test_reset(relayed):
    traffic, fronts, _ = relayed
    fronts[0].setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    fronts[0].close()
    with pytest.raises(TrafficError, match=r"reset|Broken pipe"):
        verdict(traffic)
