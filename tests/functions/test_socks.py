"""SOCKS5 between real clients and servers. The simulator covers the protocol byte by byte."""
# ruff: noqa: F811

import json
import subprocess
from ipaddress import ip_address

import pytest

from failover.web_clients import DOWNLOAD_SIZE, curl_and_wrk_survive, on_client
from functions.socks_rig import (
    NO_COMMAND,
    NO_HOST,
    NO_NETWORK,
    NOT_ALLOWED,
    PASSWORD,
    REFUSED,
    SUCCEEDED,
    USER,
    make_socks,  # noqa: F401
    read_reply,
)
from metrics.page import Page
from pawl_lab import nginx, pair, paths
from pawl_lab.scenarios import socks
from pawl_lab.settings import Settings
from pawl_lab.waiting import wait_for
from support.click_package import click_package  # noqa: F401
from support.dpdk import assert_polls

GET = b"GET / HTTP/1.0\r\n\r\n"
PAGE = "Hello from the Pawl lab.\n"
CURL_WAS_RESET = 56


def fetched_page(stream, source=pair.VIP):
    assert read_reply(stream) == (SUCCEEDED, source)
    return stream.read().decode().endswith(PAGE)


def survive_under_curl_and_wrk(rig):
    curl_and_wrk_survive(
        rig,
        curl=lambda scheme, path: rig.curl(f"{scheme}://{socks.SERVER_NAME}/{path}"),
        wrapper=socks.through_proxy(rig.lab, USER, PASSWORD),
    )


def test_curl_and_wrk_across_power_offs_and_a_rejoin(make_socks):
    survive_under_curl_and_wrk(make_socks())


def test_the_same_on_real_click(make_socks, click_package):
    rig = make_socks(**click_package.settings)
    click_package.assert_runs_nodes(rig.lab)
    survive_under_curl_and_wrk(rig)


def test_without_a_replica_the_download_dies(make_socks):
    """The control: the same power-off, but the other node starts only afterwards."""
    rig = make_socks(NODES=1)
    with (nginx.docroot(rig.lab) / "file").open("wb") as file:
        file.truncate(DOWNLOAD_SIZE)
    # It has nothing to send, so only a keep-alive probe is sure to tell it of the failure.
    fetch = (*rig.curl(f"http://{socks.SERVER_NAME}/file"), "--keepalive-time", 1)
    with on_client(rig, *fetch) as curl:
        assert curl.stdout.read(1 << 20) == bytes(1 << 20)
        assert (rig.counter("sessions"), rig.read("protected")) == (1, "false")
        rig.lab.kill("node1")
        rig.lab.start("node2")
        curl.stdout.read()
        assert curl.wait() == CURL_WAS_RESET
    assert fetched_page(rig.ask(pair.SERVER, ahead=GET))


def survive_power_off_during_lookup(rig):
    rig.dns.names["slow.lab"] = rig.dns.names["quick.lab"] = [pair.SERVER]
    rig.dns.held.add(("10.77.0.1", "slow.lab"))
    waiting = rig.ask("slow.lab", ahead=GET)
    with on_client(rig, *rig.curl("http://slow.lab/")) as curl:
        wait_for("the query", lambda: rig.dns.askers("slow.lab"))
        assert fetched_page(rig.ask("quick.lab", ahead=GET))
        wait_for("curl", lambda: rig.socks("sessions", rig.replica) == "3")
        assert rig.socks("open_lookups", rig.replica) != "0"
        assert rig.dns.askers("slow.lab") == {"10.77.0.1"}

        rig.power_off_primary()
        assert fetched_page(waiting)
        assert curl.communicate(timeout=30)[0].decode() == PAGE
    assert rig.dns.askers("slow.lab") == {"10.77.0.1", "10.77.0.2"}


def test_power_off_during_a_lookup(make_socks):
    rig = make_socks(LOOKUP_TIMEOUT="30s", CACHE_TIME="300s")
    survive_power_off_during_lookup(rig)

    # The first node still gets no answer, but the snapshot gives it the cache.
    rig.rejoin()
    rig.power_off_primary()
    assert fetched_page(rig.ask("slow.lab", ahead=GET))


def test_on_a_dpdk_port(make_socks):
    rig = make_socks(LOOKUP_TIMEOUT="30s", DEVICE="memif")
    assert_polls(rig.lab, "memif")
    survive_power_off_during_lookup(rig)


def test_real_click_with_two_shards(make_socks, click_package):
    rules = "deny port 25, allow all"
    rig = make_socks(THREADS=2, LOOKUP_TIMEOUT="30s", RULES=rules, **click_package.settings)
    survive_power_off_during_lookup(rig)
    assert rig.code_for(pair.SERVER, 25) == NOT_ALLOWED


def test_replies_and_secrets(make_socks):
    rules = f"deny name *.closed.lab; deny to {pair.SERVER} port 443, allow user {USER}"
    rig = make_socks(VIP=f"{pair.VIP}/24 fd77::100/64", RULES=rules, THREADS=2)
    assert fetched_page(rig.ask("fd77::20", ahead=GET), source="fd77::100")
    assert fetched_page(rig.ask(pair.SERVER, ahead=GET))
    rig.dns.names["alias.lab"] = [pair.SERVER]
    assert rig.code_for("alias.lab", 443) == NOT_ALLOWED
    assert rig.code_for("a.closed.lab") == NOT_ALLOWED
    assert not rig.dns.askers("a.closed.lab")
    assert rig.code_for("10.76.0.10") == NO_NETWORK
    assert rig.code_for("unknown.lab") == NO_HOST
    assert rig.code_for(socks.SERVER_NAME, 81) == REFUSED
    assert rig.code_for(pair.SERVER, command=3) == NO_COMMAND
    wrong = rig.client.command(*rig.curl(f"http://{pair.SERVER}/", password="wr0ng-horse"))
    assert b"User was rejected" in subprocess.run(wrong, capture_output=True, timeout=30).stderr

    page = Page(rig.socks("pipeline_metrics") + "\n")
    expected = {"connected": 2, "denied": 2, "connect_failures": 2, "unresolved": 1}
    for name, count in (expected | {"unsupported": 1, "login_failures": 1}).items():
        assert page.get(f"socks_{name}_total", "socks") == int(rig.socks(name)) == count
    shown = [page.text, json.dumps(rig.status()), rig.socks("config"), *map(rig.log, rig.roles())]
    assert "horse" not in "".join(shown)


def test_clients_are_kept_off_the_group(make_socks):
    rig = make_socks(WITNESS="true", RULES="allow all; allow to 10.77.0.2 port 8001")
    replica = rig.lab.host(rig.replica)
    with replica.open_socket() as closed, replica.open_socket() as opened:
        for listener, port in ((closed, 8000), (opened, 8001)):
            listener.bind(("", port))
            listener.listen()
        replica.ip("address add 10.77.0.52/24 dev eth0")
        rig.wait_guarded("10.77.0.52")
        rig.server.ip("address add 169.254.7.7/32 dev eth0")
        rig.dns.names["node.lab"] = ["10.77.0.2", "10.77.0.52"]
        own = ["10.77.0.1", "10.77.0.2", "10.77.0.52", "10.78.0.1", "10.78.0.2", "10.78.0.250"]
        assert rig.socks("guarded").split() == sorted([*own, pair.VIP], key=ip_address)
        others = ["::ffff:10.77.0.2", "127.0.0.1", "::1", "169.254.7.7", "localhost", "node.lab"]
        for host in (*own, pair.VIP, *others):
            assert rig.code_for(host, 8000) == NOT_ALLOWED, host
        # So it was the guard that stood in the way.
        assert rig.code_for("10.77.0.2", 8001) == SUCCEEDED

    rig.power_off_primary()
    assert {rig.code_for(host, 8000) for host in own} == {NOT_ALLOWED}


def test_the_scenario_needs_no_login(lab):
    socks.up(lab, Settings(NODES="1"))
    proxy = ["--noproxy", "", "--socks5-hostname", lab.status()["service"]]
    assert lab.host("client").run("curl", "-qfsS", *proxy, socks.SERVER_NAME) == PAGE


@pytest.mark.parametrize(
    ("setting", "complaint"),
    [
        ("USERS=missing", "cannot use the USERS file missing: No such file or directory"),
        ("USERS=.", "cannot use the USERS file .: Is a directory"),
        ("USERS=users", "line 2 must be NAME:PASSWORD"),
        ("RULES=deny to 10.0.0.0/33", "in the rule `deny to 10.0.0.0/33`: `to` takes an address"),
        ("RULES=", "there is no rule"),
        ("RULES=allow user bob", "the user bob is not in USERS"),
        ("HANDSHAKE_TIMEOUT=0", "HANDSHAKE_TIMEOUT must be more than 0"),
        ("LOOKUP_THREADS=0", "LOOKUP_THREADS must be from 1 to 256"),
    ],
)
def test_bad_settings(pawl, setting, complaint):
    (pawl.directory / "users").write_text(f"{USER}:{PASSWORD}\n{PASSWORD}\n")
    done = pawl.run("--check", paths.pipeline("hatcp/socks.click"), setting)
    assert done.returncode != 0
    assert complaint in done.stderr
    assert PASSWORD not in done.stderr
