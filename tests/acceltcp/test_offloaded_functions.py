"""The layer-7 proxy, Redis, SOCKS5 and the balancer with offloads, and their settings."""

# ruff: noqa: F811

import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from acceltcp.splice_rig import make_splice  # noqa: F401
from failover.rig import PATIENT
from failover.web_clients import on_client
from metrics.page import Page
from pawl_lab import nginx, pair, paths, redis
from pawl_lab.transfers import CURL
from pawl_lab.waiting import wait_for
from support.lab_command import new_lab, pawl_lab  # noqa: F401

L7_PROXY = paths.pipeline("acceltcp/l7-proxy.click")
REDIS = 6379


def proxy_count(rig, name):
    return int(rig.lab.control(rig.primary).read(f"proxy.{name}"))


def ask_redis(rig, *words):
    return rig.client.run("redis-cli", "-h", pair.VIP, "-p", "80", *words).strip()


def test_short_connections_to_redis_across_a_power_off(make_splice):
    rig = make_splice(PIPELINE=L7_PROXY, BACKENDS=f"{pair.SERVER}:{REDIS},10.77.0.21:{REDIS}")
    servers = (rig.server, pair.add_server(rig.lab, "server2", 21))
    for server in servers:
        redis.start(rig.lab, server, REDIS)
    for number in range(30):
        assert ask_redis(rig, "set", f"key{number}", f"value{number}") == "OK"
    sizes = [int(server.run("redis-cli", "dbsize")) for server in servers]
    assert sum(sizes) == 30 and min(sizes) > 0

    requests = 10_000
    with ThreadPoolExecutor() as pool:
        running = pool.submit(redis.benchmark, rig.lab, rig.service, requests, "incr")
        wait_for("the benchmark", lambda: proxy_count(rig, "closed") > 500)
        rig.power_off_primary()
        assert proxy_count(rig, "sessions") < requests
        running.result()
    assert ask_redis(rig, "get", "counter:__rand_int__") == str(requests)
    assert all(ask_redis(rig, "get", f"key{number}") == f"value{number}" for number in range(30))
    assert proxy_count(rig, "spliced") > requests * 0.9
    assert rig.accel("lazy_connections") > requests * 0.9


def test_a_header_goes_ahead_of_the_splice_and_the_callback_counts(make_splice):
    rig = make_splice(PIPELINE=L7_PROXY, BACKENDS=f"{pair.SERVER}:81", PROXY_PROTOCOL="v2")
    nginx.start(rig.lab, rig.server, "listen 81 proxy_protocol; add_header X $proxy_protocol_addr;")
    content = os.urandom(3_000_000)
    (nginx.docroot(rig.lab) / "file").write_bytes(content)
    with on_client(rig, *CURL, "-i", f"http://{pair.VIP}/file") as curl:
        answer = curl.stdout.read()
    assert b"X: 10.77.0.10\r\n" in answer and answer.endswith(content)
    rig.wait_closed()
    counts = [proxy_count(rig, name) for name in ("spliced", "closed", "bytes_from_backends")]
    assert counts == [1, 1, len(answer)]

    page = Page(rig.pawlctl(rig.primary, "metrics"))
    assert page.get("acceltcp_splices_total", element="accel") == 1
    assert page.get("l7_proxy_spliced_total", element="proxy") == 1


def test_clients_that_name_no_key_are_reset(make_splice):
    rig = make_splice(PIPELINE=L7_PROXY, BACKENDS=f"{pair.SERVER}:80", REQUEST_TIMEOUT="300ms")
    for request in (b"x" * 9000, b"GET /never ends", b""):
        # On a busy machine the timeout may come before the request has been sent.
        with rig.client.open_socket() as client, pytest.raises(ConnectionResetError):
            client.settimeout(30)
            client.connect(rig.service)
            client.sendall(request)
            client.recv(1)
    assert (proxy_count(rig, "bad_requests"), rig.counter("connects")) == (3, 0)


@pytest.mark.parametrize(
    ("pipeline", "settings", "way"),
    [
        ("socks", {"PORT": 1080}, ("--noproxy", "", "--socks5", f"{pair.VIP}:1080")),
        (
            "balancer",
            {"PORT": 443, "BACKENDS": f"{pair.SERVER}:443"},
            ("--connect-to", f"::{pair.VIP}:"),
        ),
    ],
    ids=["socks", "balancer"],
)
def test_https_is_spliced_and_survives(make_splice, pipeline, settings, way):
    rig = make_splice(PIPELINE=paths.pipeline(f"hatcp/{pipeline}.click"), NODES=0, **settings)
    nginx.start(rig.lab, rig.server, nginx.tls_directives(rig.lab, f"IP:{pair.SERVER}"))
    for node in rig.lab.nodes():
        rig.lab.start(node)
    content = os.urandom(64 << 20)
    (nginx.docroot(rig.lab) / "file").write_bytes(content)
    trust = ("--cacert", nginx.certificate(rig.lab))
    with on_client(rig, *CURL, *trust, *way, f"https://{pair.SERVER}/file") as curl:
        start = curl.stdout.read(16 << 20)
        assert rig.accel("open_splices") == 1 and rig.by_fast_path("segments_forwarded") > 100
        rig.power_off_primary()
        is_right = start + curl.stdout.read() == content
        assert curl.wait() == 0 and is_right


def test_the_lab_scenario(pawl_lab):
    up = json.loads(pawl_lab("up", "splice", "--json", f"TIMEOUT={PATIENT}").stdout)
    assert [node["role"] for node in up["nodes"]] == ["primary", "replica"]
    pawl_lab("kill", "primary")
    page = pawl_lab("exec", "client", *CURL, "-m", "30", f"http://{up['service']}/")
    assert page.stdout == "Hello from the Pawl lab.\n"


def check(pawl, text):
    stack = "ha :: HATCP(DEV eth0, VIP 10.77.0.100/24, KEYFILE key, SYNC 10.78.0.1:7400{}); "
    cluster = ", CLUSTER 10.78.0.1:7400" if "cluster" in text else ", PEER 10.78.0.2:7400"
    pipeline = stack.format(cluster) + "TCPProxy(ha, 80, 10.77.0.20:80); Idle -> ha -> Discard; "
    return pawl.run("--check", "-e", pipeline + text)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("a :: AccelTCP(ha); AccelListener(a, 80, HANDSHAKE false)", ""),
        ("cluster :: AccelTCP(ha, off)", ""),
        ("a :: AccelTCP(nothing); AccelListener(a, 80)", "STACK"),
        ("AccelTCP(ha, OFFLOAD nic)", "kernel, element or off"),
        ("AccelTCP(ha, HANDSHAKE false, LAZY true)", "LAZY needs HANDSHAKE"),
        ("AccelTCP(ha, MAX_RULES 0)", "MAX_RULES must be"),
        ("AccelTCP(ha); AccelTCP(ha)", "another AccelTCP"),
        ("a :: AccelTCP(ha); AccelListener(a, 81)", "no element listens on port 81"),
        ("cluster :: AccelTCP(ha)", "must be off with CLUSTER"),
        ('AccelL7Proxy(ha, 81, "")', "at least one"),
        ("AccelL7Proxy(ha, 81, 192.0.2.1:80)", "GATEWAY"),
        ("AccelL7Proxy(ha, 81, 10.77.0.20:80, REQUEST_TIMEOUT 0)", "above 0"),
    ],
)
def test_check(pawl, text, complaint):
    done = check(pawl, text)
    assert complaint in done.stderr and (done.returncode == 0) == (not complaint), done.stderr
