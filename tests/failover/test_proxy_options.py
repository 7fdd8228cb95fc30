"""The PROXY protocol against nginx, the proxy's timeouts, and what its keywords refuse."""

import http.client
import socket
from contextlib import ExitStack, closing

import pytest

from failover.network_tools import DUAL_STACK, VIP6, check_proxy
from failover.rig import BACKEND_PORT, SERVICE
from metrics.page import Page
from pawl_lab import LabError, nginx, pair, paths

TIMEOUT = 30
NGINX = """listen 8000 proxy_protocol;
location = /who { return 200
"$proxy_protocol_addr $proxy_protocol_port $proxy_protocol_server_addr $proxy_protocol_server_port";
}"""


def nginx_names_both_ends(connection):
    connection.request("GET", "/who")
    ends = (*connection.sock.getsockname()[:2], *connection.sock.getpeername()[:2])
    assert connection.getresponse().read().decode().split() == list(map(str, ends))


def test_nginx_reads_both_versions_for_both_families(make_rig, tmp_path):
    backend = f"{pair.SERVER}:8000"
    pipeline = tmp_path / "two-versions.click"
    second = f"TCPProxy(ha, PORT 81, BACKEND {backend}, PROXY_PROTOCOL v2);\n"
    pipeline.write_text(paths.pipeline("hatcp/proxy.click").read_text() + second)
    rig = make_rig(PIPELINE=pipeline, VIP=DUAL_STACK, BACKEND=backend, PROXY_PROTOCOL="v1")
    nginx.start(rig.lab, rig.server, NGINX)
    connections = []

    def open_more_and_ask_on_all(stack):
        for vip in (pair.VIP, VIP6):
            for port in (80, 81):
                connection = http.client.HTTPConnection(vip, port, timeout=TIMEOUT)
                connection.auto_open = False
                rig.client.call(connection.connect)
                connections.append(stack.enter_context(closing(connection)))
        for connection in connections:
            nginx_names_both_ends(connection)

    with ExitStack() as stack:
        open_more_and_ask_on_all(stack)
        rig.power_off_primary()
        open_more_and_ask_on_all(stack)
        rig.lab.start(rig.replica)
        rig.power_off_primary()
        open_more_and_ask_on_all(stack)
        assert rig.counter("sessions") == 12
        assert rig.resets() == {"client": 0, "server": 0}


def test_timeouts_outlive_the_primary(make_rig):
    rig = make_rig(CONNECT_TIMEOUT="10s", IDLE_TIMEOUT="11s")
    traffic = rig.steady_traffic(2)
    traffic.stop_listening()

    def connect():
        return rig.client.call(lambda: socket.create_connection(SERVICE, TIMEOUT))

    with rig.server.call(lambda: socket.create_server(("", BACKEND_PORT))) as listener:
        listener.settimeout(TIMEOUT)
        with connect() as idle, listener.accept()[0] as its_server:
            its_server.settimeout(TIMEOUT)
            lost_syns = rig.drop(f"tcp dport {BACKEND_PORT} tcp flags == syn")
            with connect() as unanswered:
                rig.power_off_primary()
                control = rig.lab.control(rig.primary)
                for name in ("connect_timeouts", "idle_timeouts"):
                    assert control.read(f"proxy.{name}") == "0", "it fired before the takeover"
                for connection in (unanswered, idle, its_server):
                    with pytest.raises(ConnectionResetError):
                        connection.recv(1)
    assert lost_syns.packets() > 0
    traffic.wait_fresh_bytes()
    assert traffic.finish() == 2

    counts = {"sessions": 4, "connect_failures": 1, "connect_timeouts": 1, "idle_timeouts": 1}
    assert {name: int(control.read(f"proxy.{name}")) for name in counts} == counts
    page = Page(rig.pawlctl(rig.primary, "metrics"))
    assert {name: page.get(f"proxy_{name}_total", "proxy") for name in counts} == counts
    with pytest.raises(LabError, match="needs TRANSPARENT"):
        control.write("proxy.backend", b"original")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"PROXY_PROTOCOL": "v3"}, "PROXY_PROTOCOL: must be none, v1 or v2"),
        ({"IDLE_TIMEOUT": "soon"}, "IDLE_TIMEOUT"),
        ({"CONNECT_TIMEOUT": "-1s"}, "CONNECT_TIMEOUT"),
        ({"IDLE_TIMEOUT": "9000h"}, "must be from 0 to 365 days"),
        ({"PORT": "any"}, "PORT any needs TRANSPARENT true"),
        ({"PORT": "0", "TRANSPARENT": "true"}, "PORT must be from 1 to 65535"),
        ({"BACKEND": "original"}, "BACKEND original needs TRANSPARENT true"),
        ({"TRANSPARENT": "true", "MAC": "own"}, "TRANSPARENT needs MAC virtual"),
    ],
)
def test_check_refuses(settings, cause):
    done = check_proxy(**settings)
    assert done.returncode == 1
    assert cause in done.stderr
