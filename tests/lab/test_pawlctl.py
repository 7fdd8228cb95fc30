"""pawlctl, against a running pawl."""

import json
import socket
import socketserver
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from pawl_lab import paths
from pawl_lab.waiting import wait_for


def pawlctl(path, *words, status=0):
    command = [paths.build() / "bin/pawlctl", "-u", path, *words]
    done = subprocess.run(command, capture_output=True, text=True, timeout=30)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done.stderr if status else done.stdout


@pytest.fixture
def node(tmp_path):
    path = tmp_path / "control"
    pipeline = "Idle -> paint :: Paint(3) -> Discard"
    with subprocess.Popen([paths.pawl(), "-u", path, "-e", pipeline]) as process:
        try:
            wait_for("the control socket", path.exists)
            yield path
        finally:
            process.terminate()


class ScriptedSession(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"Click::ControlSocket/1.3\r\n")
        verb, handler, *size = self.rfile.readline().decode().split()
        if verb == "WRITEDATA":
            self.server.written.append((handler, self.rfile.read(int(size[0])).decode()))
            self.wfile.write(self.server.write_reply)
            return
        values = self.server.values[handler]
        value = values.pop(0) if len(values) > 1 else values[0]
        data = (value if isinstance(value, str) else json.dumps(value)).encode()
        self.wfile.write(b"200 OK\r\nDATA %d\r\n%b" % (len(data), data))


@pytest.fixture
def scripted(tmp_path):
    """A node whose handlers read as each of their `values` in turn, and then stay at the last."""
    with socketserver.UnixStreamServer(str(tmp_path / "control"), ScriptedSession) as server:
        server.values, server.written, server.write_reply = {}, [], b"200 OK\r\n"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_read_and_write(node):
    assert pawlctl(node, "read", "paint.color") == "3\n"
    assert pawlctl(node, "write", "paint.color", "7") == ""
    assert pawlctl(node, "read", "paint.color") == "7\n"


def test_refusals_are_reported(node):
    assert "absent" in pawlctl(node, "read", "absent.color", status=1)
    assert "absent" in pawlctl(node, "read", "paint.absent", status=1)
    assert "paint.color" in pawlctl(node, "write", "paint.color", "-1x", status=1)
    assert "ha" in pawlctl(node, "status", status=1)


def test_text_never_becomes_a_second_command(node):
    second = "\r\nWRITE paint.color 9"
    assert "not a handler name" in pawlctl(node, "read", f"paint.color{second}", status=1)
    pawlctl(node, "write", "paint.color", f"4{second}", status=1)
    assert pawlctl(node, "read", "paint.color") == "3\n"


def test_no_node(tmp_path):
    assert "no node is listening" in pawlctl(tmp_path / "absent", "read", "ha.role", status=1)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (b"HTTP/1.1 400\r\n", "not a control socket"),
        (b"Click::ControlSocket/1.3\r\n", "cut short"),
        (b"Click::ControlSocket/1.3\r\n200 OK\r\nDATA 9\r\n{}", "cut short"),
        (b"Click::ControlSocket/1.3\r\n200 OK\r\nDATA 2\r\n[]", "not a JSON object"),
        (b"Click::ControlSocket/1.3\r\n520-first\r\n520 second\r\n", "first\nsecond"),
    ],
)
def test_broken_replies(tmp_path, answer, cause):
    with socket.socket(socket.AF_UNIX) as server, ThreadPoolExecutor(1) as thread:
        server.settimeout(30)
        server.bind(str(tmp_path / "control"))
        server.listen()
        message = thread.submit(pawlctl, tmp_path / "control", "status", status=1)
        with server.accept()[0] as connection:
            connection.sendall(answer)
            connection.shutdown(socket.SHUT_WR)
            assert cause in message.result()


def with_peers(*roles):
    peers = [{"address": f"10.78.0.{2 + i}:7400", "role": role} for i, role in enumerate(roles)]
    return {"role": "replica", "peers": peers}


@pytest.mark.parametrize(
    ("flags", "request_"),
    [([], ""), (["--snapshot", "--to", "10.78.0.3:7400"], "snapshot 10.78.0.3:7400")],
)
def test_switchover_waits_and_names_the_primary(scripted, flags, request_):
    scripted.values = {
        "ha.switchover": ["running", "running", "done"],
        "ha.status": [with_peers("replica", "replica"), with_peers("replica", "primary")],
    }
    said = pawlctl(scripted.server_address, "switchover", *flags)
    assert said == "10.78.0.3:7400 is the primary now\n"
    assert scripted.written == [("ha.switchover", request_)]


@pytest.mark.parametrize(
    ("progress", "cause"),
    [
        (["running", "failed: the peer went silent"], "failed: the peer went silent"),
        (["running"], "still running after 2 s"),
        (["running", "idle"], "outcome is unknown"),
        (["done"], "the primary again"),
    ],
)
def test_switchover_that_does_not_succeed(scripted, progress, cause):
    scripted.values = {"ha.switchover": progress, "ha.status": [{"role": "primary"}]}
    assert cause in pawlctl(scripted.server_address, "switchover", "--timeout", "2", status=1)


def test_switchover_refused(scripted):
    path = scripted.server_address
    assert "ADDRESS:PORT" in pawlctl(path, "switchover", "--to", "snapshot 10.0.0.1:1", status=2)
    assert scripted.written == []
    scripted.write_reply = b"520-Write handler error:\r\n520 no peer is in sync\r\n"
    assert "no peer is in sync" in pawlctl(path, "switchover", status=1)
