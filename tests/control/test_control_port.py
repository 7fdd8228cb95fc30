"""What a node's control port does with clients that are wrong, broken or slow."""

import contextlib
import secrets
import struct

import pytest
from control_rig import PORT

from pawl_lab.chain_control import ChainError
from pawl_lab.chain_control_link import Link
from pawl_lab.waiting import wait_for

STRANGERS = 128
SESSIONS = 64


@pytest.fixture
def node(rig):
    (node,), _ = rig.running_chain(middleboxes=1, failures=0, spares=0)
    epoch = node.read("epoch")
    yield node
    assert (node.read("state"), node.read("epoch")) == ("running", epoch)
    assert rig.status([node])[0]["phase"] == "running"
    rig.assert_intact([node])


def dial(host):
    connection = host.open_socket()
    connection.settimeout(30)
    connection.connect(("10.78.0.1", PORT))
    return connection


def rest_of(connection):
    """All that the node sends until it closes the connection."""
    data = b""
    with contextlib.suppress(ConnectionResetError):
        while more := connection.recv(4096):
            data += more
    return data


def test_wrong_key(rig, node):
    rig.key_file.write_text(secrets.token_hex(32))
    errors = rig.pawlctl("recover", node, status=1).stderr
    assert f"{node}: it has another key" in errors
    assert "KEYFILE" in errors
    assert node.count("control_wrong_keys") == 1
    rig.key_file.write_text("hunter2")
    assert "64 hex digits" in rig.pawlctl("status", node, status=1).stderr


def test_a_replayed_connection(rig, node):
    recording = []

    class Recorded(Link):
        def _write(self, data):
            recording.append(data)
            super()._write(data)

    with Recorded(node.address, rig.key, open_socket=rig.operator.open_socket) as link:
        link.call("status")
    with dial(rig.operator) as connection:
        connection.sendall(b"".join(recording))
        assert b"phase" not in rest_of(connection)
    assert node.count("control_wrong_keys") == 1


def test_a_replayed_message(rig, node):
    with rig.chain.connect(node.address) as link:
        frame = link.seal(b"status")
        link.socket.sendall(frame)
        assert link.receive()["phase"] == "running"
        link.socket.sendall(frame)
        assert rest_of(link.socket) == b""
    assert node.count("control_bad_messages") == 1


def test_a_damaged_message(rig, node):
    with rig.chain.connect(node.address) as link:
        link.socket.sendall(link.seal(b"fence 900000000").replace(b"fence 9", b"fence 8"))
        assert rest_of(link.socket) == b""
    assert node.count("control_bad_messages") == 1


def test_oversized_and_foreign_messages(rig, node):
    with rig.chain.connect(node.address) as link:
        link.socket.sendall(struct.pack("!I", 65537))
        assert rest_of(link.socket) == b""
    for data in [
        b"PAWL-FTC\1\1" + bytes(22) + struct.pack("!I", 257),
        b"PAWL-FTC\2\1" + bytes(26),
        b"GET / HTTP/1.1\r\nHost: 10.78.0.1:7500\r\n\r\n",
    ]:
        with dial(rig.operator) as connection:
            assert connection.recv(32).startswith(b"PAWL-FTC\1")
            connection.sendall(data)
            assert rest_of(connection) == b""
    assert node.count("control_malformed") == 4


def test_a_refusal_leaves_the_connection_open(rig, node):
    with rig.chain.connect(node.address) as link:
        for request, code in [
            ("dance", "request"),
            ("x" * 65536, "request"),
            ("fence 1", "superseded"),
            (f"fetch {node.read('epoch')} 0", "request"),
        ]:
            with pytest.raises(ChainError) as refusal:
                link.call(request)
            assert refusal.value.code == code
        assert link.call("status")["counters"]["control_refusals"] == 4


def test_a_request_may_come_a_byte_at_a_time(rig, node):
    class Trickling(Link):
        def _write(self, data):
            for byte in data:
                super()._write(bytes([byte]))

    with Trickling(node.address, rig.key, open_socket=rig.operator.open_socket) as link:
        assert link.call("status")["phase"] == "running"


def test_silent_and_slow_strangers_cannot_keep_the_operator_out(rig, node):
    class Overtaken(Link):
        """Between this client's connect and its hello, a crowd arrives from another address."""

        def _shake_hands(self, key, name):
            for index in range(2 * STRANGERS):
                stranger = crowd.enter_context(dial(node.host))
                assert stranger.recv(32)
                stranger.sendall(b"PAWL-FTC"[: index % 8])
            super()._shake_hands(key, name)

    with contextlib.ExitStack() as crowd:
        with Overtaken(node.address, rig.key, "chain", 30, rig.operator.open_socket) as link:
            assert link.call("status")["counters"]["control_evictions"] == STRANGERS + 1
        rig.pawlctl("status", node)
        node.wait_for_count("control_timeouts", STRANGERS - 1)


def test_idle_sessions_give_way(rig, node):
    with contextlib.ExitStack() as stack:
        heartbeat = stack.enter_context(rig.chain.connect(node.address))
        idle = []
        for _ in range(SESSIONS + 9):
            idle.append(stack.enter_context(rig.chain.connect(node.address)))
            idle[-1].call("status")
            heartbeat.call("status")
        assert node.count("control_evictions") == 10
        assert rest_of(idle[0].socket) == b""
        assert idle[-1].call("status")["phase"] == "running"


def test_a_client_that_never_reads_holds_up_nobody(rig, node):
    def is_stuck():
        """The node has requests that it has not read, and answers that it cannot send."""
        sockets = node.host.run("ss", "-Htno", "state", "established")
        return any("persist" in line and line.split()[0] != "0" for line in sockets.splitlines())

    node.host.sysctl("net.ipv4.tcp_wmem", "4096 16384 16384")
    with rig.chain.connect(node.address) as link:
        link.socket.sendall(b"".join(link.seal(b"status") for _ in range(1000)))
        wait_for("the node's answers to back up", is_stuck)
        rig.assert_intact([node])


def test_a_port_in_use(rig, node):
    second = rig.lab.spawn(node.host, "second", *rig.program, "-e", node.pipeline)
    assert second.wait(30) != 0
    message = f"cannot listen on CONTROL {node}: Address already in use"
    assert message in rig.lab.log("second").read_text()
