"""The ControlSocket protocol, and clients that misbehave."""

import contextlib
import socket
from pathlib import Path

import pytest

from pawl_lab.waiting import wait_for

PIPELINE = "s :: InfiniteSource(DATA x, ACTIVE false) -> c :: Counter -> Discard"

CODES = {
    "CHECKREAD c.count": 200,
    "checkwrite c.reset": 200,
    "HELP": 200,
    "READ": 500,
    "CHECKREAD c.count extra": 500,
    "DANCE": 501,
    "READ absent.count": 510,
    "READ c.absent": 511,
    "READ absent": 511,
    "CHECKWRITE c.count": 511,
    "WRITE s.active perhaps": 520,
    "WRITE c.count 1": 530,
    "READ c.reset": 530,
    "READ c.name parameter": 590,
}


def test_codes(host):
    _, control = host.serve(PIPELINE)
    assert control.greeting == b"Click::ControlSocket/1.3\r\n"
    assert {request: control.ask(request) for request in CODES} == CODES


def test_every_form_of_read_and_write(host):
    _, control = host.serve(PIPELINE)
    exchanges = [
        (b"WRITE s.data a b\n", b"READ 1.data\n", b"a b"),
        (b"WRITEDATA s.data 2\r\nc\n", b"READDATA s.data 0\r\n", b"c\n"),
        (b"WRITEUNTIL s.data .\r\nd\r\n.\r\n", b"READUNTIL s.data\r\n\r\n", b"d\r\n"),
    ]
    for write, read, value in exchanges:
        assert (control.ask(write), control.ask(read), control.data()) == (200, 200, value)
    assert control.ask("QUIT") == 200
    assert control.stream.read() == b""


def test_stop(host):
    process, control = host.serve(PIPELINE)
    control.write("stop")
    assert process.wait(30) == 0


def test_read_only(host):
    host.start("-e", PIPELINE + "; ControlSocket(UNIX, control, READONLY true)")
    control = host.connect()
    assert control.read("c.count") == "0"
    assert (control.ask("WRITE c.reset"), control.ask("CHECKWRITE c.reset")) == (530, 530)


def test_requests_arrive_in_pieces_or_together(pawl):
    _, control = pawl.serve(PIPELINE)
    other = pawl.connect()
    for byte in b"WRITEDATA s.limit 2\r\n42":
        assert other.read("s.limit") == "-1"
        control.socket.sendall(bytes([byte]))
    assert control.reply()[0] == 200
    control.socket.sendall(b"READ s.limit\n" * 99 + b"READ s.limit")
    control.socket.shutdown(socket.SHUT_WR)
    assert control.stream.read().count(b"DATA 2\r\n42") == 100


def test_bad_sizes(pawl):
    _, control = pawl.serve(PIPELINE)
    assert control.ask("READDATA c.count many") == 500
    control.socket.sendall(b"WRITEDATA s.limit 5\n12")
    control.socket.shutdown(socket.SHUT_WR)
    assert control.reply() == (500, "Not enough data\r\n")
    assert pawl.connect().read("s.limit") == "-1"


def test_values_are_binary_safe(probed):
    _, control = probed.serve("require(probe); p :: Probe")
    value = bytes(range(256)) * 4096
    assert control.ask(b"WRITEDATA p.text %d\r\n" % len(value) + value) == 200
    assert control.ask("READ p.text") == 200
    assert control.data() == value
    # The complaint quotes the value, which must not read as a second reply.
    assert control.ask(b"WRITEDATA p.byte 9\r\nx\r\n200 OK") == 520
    assert control.read("p.byte") == "0"


@pytest.mark.parametrize(
    "flood",
    [
        b"x" * (2 << 20),
        b"WRITEDATA s.data 99999999\n",
        b"WRITEUNTIL s.data .\n" + b"x\n" * (1 << 20),
    ],
    ids=["line", "data", "until"],
)
def test_oversized_request_ends_that_session_only(pawl, flood):
    _, control = pawl.serve(PIPELINE)
    with contextlib.suppress(ConnectionError):
        control.socket.sendall(flood)
    assert control.reply()[0] == 521
    assert pawl.connect().read("click_driver@@ControlSocket.refused") == "1"


def test_client_that_never_reads_holds_up_nothing(pawl):
    _, deaf = pawl.serve(PIPELINE)
    deaf.socket.settimeout(0.2)
    with pytest.raises(TimeoutError):  # The driver stops reading, and does not buffer.
        deaf.socket.sendall(b"READ flatconfig\n" * (1 << 20))
    control = pawl.connect()
    control.write("s.limit", 1000)
    control.write("s.active", "true")
    wait_for("the packets", lambda: control.read("c.count") == "1000")
    deaf.close()
    assert control.read("c.count") == "1000"


def test_number_of_clients_is_bounded(pawl):
    _, first = pawl.serve(PIPELINE)
    greetings = [pawl.connect().greeting[:5] for _ in range(64)]
    assert greetings == [b"Click"] * 63 + [b"590 T"]
    assert first.read("click_driver@@ControlSocket.refused") == "1"


def test_live_socket_is_kept_and_stale_one_replaced(pawl):
    process, _ = pawl.serve("first :: Idle")
    second = pawl.run("-u", "control", "-e", "Idle")
    assert (second.returncode, "Address already in use" in second.stderr) == (1, True)
    assert pawl.connect().read("first.name") == "first"
    process.kill()
    process.wait()
    assert pawl.serve("third :: Idle")[1].read("third.name") == "third"


def test_other_files_are_never_replaced(pawl, tmp_path):
    (tmp_path / "control").write_text("precious")
    assert pawl.run("-u", "control", "-e", "Idle").returncode == 1
    assert (tmp_path / "control").read_text() == "precious"


def test_tcp_listens_on_loopback(pawl, own_port):
    pawl.start("-p", str(own_port), "-e", PIPELINE)
    assert pawl.connect(("127.0.0.1", own_port)).read("c.count") == "0"
    rows = [row.split() for row in Path("/proc/net/tcp").read_text().splitlines()]
    suffix = f":{own_port:04X}"
    listeners = [row[1] for row in rows if row[1].endswith(suffix) and row[3] == "0A"]
    assert listeners == [f"{socket.htonl(0x7F000001):08X}{suffix}"]


def test_busy_port(pawl):
    with socket.create_server(("127.0.0.1", 0)) as holder:
        port = holder.getsockname()[1]
        assert pawl.run("-q", "-p", str(port), "-e", "").returncode == 1
        assert int(pawl.output("-q", "-p", f"{port}+", "-e", "", "-h", "1.port")) > port
