"""The layer-7 balancer between real clients and nginx."""

import http.client
import json
import os
import re
import select
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest

from failover.conftest import make_rig  # noqa: F401
from failover.network_tools import DUAL_STACK, VIP6
from failover.rig import BACKEND_PORT, PATIENT
from functions.web_load import CURL, DOWNLOAD, PART, WRK_CONNECTIONS, Load
from metrics.page import Page
from pawl_lab import LabError, nginx, pair, paths
from pawl_lab.scenarios import balancer
from pawl_lab.waiting import wait_for
from support.click_package import click_package  # noqa: F401
from support.lab_command import new_lab, pawl_lab  # noqa: F401

PIPELINE = paths.pipeline("hatcp/balancer.click")
FIRST, SECOND = balancer.backends(80).split(",")
TIMEOUT = 30
NGINX = """listen 8000 proxy_protocol; listen 8443 ssl proxy_protocol;
location = /who { return 200 "$proxy_protocol_addr|$http_x_forwarded_for"; }
location = /health { try_files /up-$server_addr =503; }
location = /zipped { gzip on; gzip_types *; try_files /file =404; }
"""


@pytest.fixture
def make_site(make_rig, tmp_path):  # noqa: F811
    """`more` is further elements for the pipeline."""

    def make(more="", **settings):
        pipeline = tmp_path / "balancer.click"
        pipeline.write_text(PIPELINE.read_text() + more)
        rig = make_rig(
            start_servers=lambda lab: balancer.start_servers(lab, [pair.VIP], NGINX),
            **{"PIPELINE": pipeline, "BACKENDS": balancer.backends(80)} | settings,
        )
        rig.curl = (*CURL, "--cacert", nginx.certificate(rig.lab))
        return rig

    return make


def read(rig, handler, node=None):
    return rig.lab.control(node or rig.primary).read(f"balancer.{handler}")


def write(rig, handler, value, node=None):
    rig.lab.control(node or rig.primary).write(f"balancer.{handler}", value.encode())


def wait_states(rig, expected, node=None):
    def states():
        return dict(line.split()[:2] for line in read(rig, "backends", node).splitlines())

    wait_for(f"the backends {expected}", lambda: states() == expected, detail=states)


def connect(rig, address=pair.VIP):
    """A connection that is never opened a second time."""
    connection = http.client.HTTPConnection(address, 80, timeout=TIMEOUT)
    connection.auto_open = False
    rig.client.call(connection.connect)
    return closing(connection)


def fetch(connection, path="/", **headers):
    connection.request("GET", path, headers=headers)
    response = connection.getresponse()
    body = response.read()
    assert response.status == 200
    return response.headers["X-Served-By"], body


def servers_of(connection, path="/", **headers):
    return {fetch(connection, path, **headers)[0] for _ in range(4)}


def survive_a_power_off_and_a_rejoin(make_site, **settings):
    tls = f'tls :: L7Balancer(ha, PORT 443, BACKENDS "{balancer.backends(443)}");\n'
    rig = make_site(tls, **settings)
    content = os.urandom(DOWNLOAD)
    (nginx.docroot(rig.lab) / "file").write_bytes(content)
    (nginx.docroot(rig.lab) / "small").write_bytes(os.urandom(5000))

    def advance():
        for load in loads:
            load.advance()

    def open_clients():
        control = rig.lab.control(rig.primary)
        names = ("balancer.sessions", "tls.sessions", "balancer.clients", "tls.clients")
        return [int(control.read(name)) for name in names]

    with ExitStack() as stack:
        loads = [Load(rig, stack, scheme, content) for scheme in ("http", "https")]
        advance()
        wait_for("all the clients", lambda: open_clients()[2:] == [WRK_CONNECTIONS + 2] * 2)
        before = open_clients()
        rig.power_off_primary()
        advance()
        rig.lab.start(rig.replica)
        advance()
        # The node that joined now has to serve connections that it never saw open.
        rig.power_off_primary()
        advance()
        assert open_clients() == before, "a client had to connect again"
        assert rig.resets() == {"client": 0, "server": 0}
        for load in loads:
            load.stop_wrk()
        for load in loads:
            load.finish()
    assert all(int(line.split()[3]) > 0 for line in read(rig, "backends").splitlines())
    assert rig.counter("sessions_failed") == 0


def test_curl_and_wrk_survive_a_power_off_and_a_rejoin(make_site):
    survive_a_power_off_and_a_rejoin(make_site, THREADS=2)


def test_on_a_dpdk_port(make_site):
    survive_a_power_off_and_a_rejoin(make_site, DEVICE="af_xdp")


def test_on_real_click(make_site, click_package):  # noqa: F811
    survive_a_power_off_and_a_rejoin(make_site, **click_package.settings)


def test_changes_and_health_outlive_the_primary(make_site):
    checks = {"CHECK": "http", "CHECK_PATH": "/health", "CHECK_INTERVAL": "0.5s", "RISE": 1}
    rig = make_site(BACKENDS=FIRST, ROUTES=f"*.pawl.lab/index.html={SECOND}", **checks)
    flags = [nginx.docroot(rig.lab) / f"up-{each.partition(':')[0]}" for each in (FIRST, SECOND)]
    for flag in flags:
        flag.touch()
    wait_states(rig, {FIRST: "active", SECOND: "active"})
    with connect(rig) as connection:
        assert servers_of(connection, "/index.html") == {"server"}
        assert servers_of(connection, "/index.html", Host="a.pawl.lab") == {"server2"}
        write(rig, "add", f"*={SECOND}")
        wait_for("the change", lambda: f"*={FIRST},{SECOND}" in read(rig, "routes", rig.replica))
        assert servers_of(connection) == {"server", "server2"}
        write(rig, "drain", FIRST)
        wait_states(rig, {FIRST: "draining", SECOND: "active"}, rig.replica)
        with pytest.raises(LabError, match="not the primary"):
            write(rig, "add", FIRST, rig.replica)

        rig.power_off_primary()
        assert servers_of(connection) == {"server2"}
        write(rig, "add", FIRST)
        flags[1].unlink()
        rig.lab.start(rig.replica)
        wait_states(rig, {FIRST: "active", SECOND: "down"}, rig.replica)

        rig.power_off_primary()
        assert servers_of(connection) == {"server"}
        page = Page(rig.pawlctl(rig.primary, "metrics"))
        assert page.get("l7_requests_total", "balancer") == 20
        assert page.get("l7_backend_up", "balancer", backend=SECOND) == 0
        flags[1].touch()
        write(rig, "remove", FIRST)
        wait_states(rig, {SECOND: "active"})
        assert servers_of(connection) == {"server2"}

    for handler, value, cause in [
        ("drain", FIRST, "is not a backend"),
        ("add", f"/nowhere={FIRST}", r"no route \*/nowhere"),
        ("add", f"{pair.VIP}:80", "this node itself"),
        ("add", "", "expected backends"),
        ("remove", "%s%n", "expected an address"),
    ]:
        with pytest.raises(LabError, match=cause):
            write(rig, handler, value)


def test_what_nginx_hears_and_says(make_site):
    first, second = balancer.backends(8443).split(",")
    tls = f'L7Balancer(ha, 443, "{first}", ROUTES "b.pawl.lab={second}", PROXY_PROTOCOL v2);\n'
    # Nothing listens on the first backend's port.
    backends = f"{pair.SERVER}:1,{balancer.backends(8000)}"
    rig = make_site(tls, VIP=DUAL_STACK, BACKENDS=backends, PROXY_PROTOCOL="v1", CHECK="none")
    for vip in (pair.VIP, VIP6):
        with connect(rig, vip) as connection:
            own = connection.sock.getsockname()[0]
            for _ in range(3):
                _, body = fetch(connection, "/who", **{"X-Forwarded-For": "claimed"})
                assert body.decode() == f"{own}|claimed, {own}"
    assert int(read(rig, "retries")) > 0

    for name, server in (("a.pawl.lab", "server"), ("b.pawl.lab", "server2")):
        by_name = ("--resolve", f"{name}:443:{pair.VIP}", f"https://{name}/who")
        said = rig.client.run(*rig.curl, "-w", "%header{x-served-by}", *by_name)
        assert said == f"10.77.0.10|{server}"

    text = os.urandom(500_000).hex()
    (nginx.docroot(rig.lab) / "file").write_text(text)
    framing = ("--compressed", "-w", " %header{transfer-encoding}")
    said = rig.client.run(*rig.curl, *framing, f"http://{pair.VIP}/zipped")
    assert said.startswith(text), "the chunked response differs"
    assert said[len(text) :] == " chunked"

    start = b"GET / HTTP/1.1\r\nHost: x\r\n"
    # nginx answers this at once, and then reads the body.
    upload = b"POST /who HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n" % PART + bytes(PART)
    for stream, statuses in [
        (upload + start + b"\r\n", [b"200"] * 2),
        ((start + b"\r\n") * 3, [b"200"] * 3),
        (start + b"\r\n" + start + b"A: b\nEvil: c\r\n\r\n", [b"200", b"400"]),
        (start + b"Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n", [b"400"]),
        (start + b"Cookie: " + b"x" * (8 << 20), [b"431"]),
    ]:
        with connect(rig) as connection, connection.sock.makefile("rb") as replies:
            connection.sock.sendall(stream)
            connection.sock.shutdown(socket.SHUT_WR)
            assert re.findall(rb"HTTP/1.1 (\d+)", replies.read()) == statuses
    assert rig.counter("divergences", rig.replica) == 0


def send(rig, stack, text):
    client = stack.enter_context(connect(rig)).sock
    client.sendall(text)
    return client


def receive(end, size):
    received = bytearray()
    while len(received) < size and (part := end.recv(size - len(received))):
        received += part
    return bytes(received)


def test_an_upgraded_connection_survives_a_power_off_and_a_rejoin(make_site):
    rig = make_site(BACKENDS=f"{pair.SERVER}:{BACKEND_PORT}", CHECK="none")
    start = b"GET /chat HTTP/1.1\r\nHost: x\r\n"
    upgrade = b"Upgrade: websocket\r\nConnection: upgrade\r\n\r\n"
    with ExitStack() as stack:
        senders = stack.enter_context(ThreadPoolExecutor(2))
        listener = rig.server.call(lambda: socket.create_server((pair.SERVER, BACKEND_PORT)))
        stack.enter_context(listener).settimeout(TIMEOUT)
        client = send(rig, stack, start + upgrade + b"early")
        server = stack.enter_context(listener.accept()[0])
        server.settimeout(TIMEOUT)
        request = start + b"X-Forwarded-For: 10.77.0.10\r\n" + upgrade
        assert receive(server, len(request)) == request
        answer = b"HTTP/1.1 101 Switching Protocols\r\n" + upgrade + b"hello"
        server.sendall(answer)
        assert (receive(client, len(answer)), receive(server, 5)) == (answer, b"early")

        def power_off_in_mid_stream(*directions):
            streams = [(source, sink, os.urandom(4 * PART)) for source, sink in directions]
            sending = [senders.submit(source.sendall, data) for source, _, data in streams]
            firsts = [receive(sink, PART) for _, sink, _ in streams]
            rig.power_off_primary()
            for first, (_, sink, data) in zip(firsts, streams, strict=True):
                assert (first + receive(sink, 3 * PART)).startswith(data), "the stream differs"
            for each in sending:
                each.result()

        power_off_in_mid_stream((client, server), (server, client))
        client.shutdown(socket.SHUT_WR)
        assert server.recv(1) == b""
        # This node learns of the half-closed tunnel from a snapshot.
        rig.lab.start(rig.replica)
        power_off_in_mid_stream((server, client))
        server.shutdown(socket.SHUT_WR)
        assert client.recv(1) == b""
    wait_for("the tunnel's end", lambda: read(rig, "clients") == "0")
    assert read(rig, "upgrades") == "1"
    assert rig.resets() == {"client": 0, "server": 0}


def test_slow_clients_time_out_across_a_power_off(make_site):
    rig = make_site(HEAD_TIMEOUT="10s", STALL_TIMEOUT="10s")
    with (nginx.docroot(rig.lab) / "file").open("wb") as file:
        file.truncate(DOWNLOAD)
    rig.wait_protected()
    with ExitStack() as stack:
        silent, dripping, stalled, deaf = (
            send(rig, stack, text)
            for text in (
                b"",
                b"GET / HTTP/1.1\r\nHost: x\r\nCookie: ",
                b"PUT /part HTTP/1.1\r\nHost: x\r\nContent-Length: 9\r\n\r\nhalf",
                b"GET /file HTTP/1.1\r\nHost: x\r\n\r\n",
            )
        )
        wait_for("the requests", lambda: read(rig, "requests", rig.replica) == "2")
        rig.power_off_primary()
        assert read(rig, "client_timeouts") == "0", "one fired before the takeover"

        def is_answered():
            dripping.sendall(b"x")
            return select.select([dripping], [], [], 0.1)[0]

        wait_for("an answer, however the head drips", is_answered)
        for client in (silent, dripping, stalled):
            assert receive(client, 1000).startswith(b"HTTP/1.1 408 ")
        wait_for("the fourth timeout", lambda: read(rig, "client_timeouts") == "4")
        with pytest.raises(ConnectionResetError):
            receive(deaf, DOWNLOAD)
    wait_for("the clients to go", lambda: read(rig, "clients") == "0")
    assert not (nginx.docroot(rig.lab) / "part").exists()
    with connect(rig) as connection:
        fetch(connection)


@pytest.mark.parametrize(("scheme", "port"), [("http", 80), ("https", 443)])
def test_the_lab_scenario(pawl_lab, scheme, port):  # noqa: F811
    up = pawl_lab("up", "balancer", "--json", f"PORT={port}", f"TIMEOUT={PATIENT}")
    status = json.loads(up.stdout)
    assert len(status["servers"]) == 2
    curl = (*CURL, "--cacert", status["certificate"], "-w", "%header{x-served-by}")
    command = ("exec", "client", *curl, f"{scheme}://{status['service']}/")
    assert pawl_lab(*command).stdout == "Hello from the Pawl lab.\nserver"
    pawl_lab("kill", "primary")
    assert pawl_lab(*command).stdout == "Hello from the Pawl lab.\nserver2"


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("BACKENDS=10.77.0.20", "expected an address and port"),
        ("BACKENDS=10.77.0.20:80,192.0.2.1:80", "there is no GATEWAY"),
        ("ROUTES=a:80=10.77.0.20:80", "with no port"),
        ("ROUTES=*=10.77.0.21:80", "the route * is given twice"),
        ("METHOD=random", "expected one of round-robin, least-connections"),
        ("CHECK_PATH=/a b", "no blank or control character"),
        ("CHECK_PATH=health", "must start with /"),
        ("CHECK_INTERVAL=0", "must be from 10ms"),
        ("MAX_HEAD=1", "MAX_HEAD"),
        ("HEAD_TIMEOUT=9000h", "up to 365 days"),
    ],
)
def test_check_refuses(pawl, setting, cause):
    done = pawl.run("--check", PIPELINE, setting)
    assert done.returncode == 1
    assert cause in done.stderr
