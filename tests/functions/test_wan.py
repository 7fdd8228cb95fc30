"""The WAN accelerator between real clients and nginx, with both ends replicated."""

import json
import os
import socket
import struct
from contextlib import ExitStack

import pytest

from failover.rig import BACKEND_PORT, PATIENT, SERVICE, as_settings
from functions.web_load import CURL, DOWNLOAD, Load
from metrics.page import Page
from pawl_lab import LabError, nginx, pair, paths, wan
from pawl_lab.traffic import ENDLESS, Traffic
from pawl_lab.waiting import wait_for
from support.click_package import click_package  # noqa: F401
from support.lab_command import new_lab, pawl_lab  # noqa: F401

ENDS = ("near", "far")
BACKEND = f"{wan.SERVER}:{BACKEND_PORT}"


class Sites:
    def __init__(self, lab):
        self.lab, self.server, self.client = lab, wan.add_endpoints(lab), lab.host("client")
        self.curl = (*CURL, "--cacert", nginx.certificate(lab))

    def start(self, **settings):
        wan.add_nodes(self.lab, as_settings({"TIMEOUT": PATIENT} | settings))

    def counter(self, end, name):
        return wan.counter(self.lab, end, name)

    def power_off(self, end):
        """Returns the node, which was the primary."""
        wan.wait_protected(self.lab, end)
        victim = wan.primary(self.lab, end)
        (heir,) = set(wan.NODES[end]) - {victim}
        assert self.lab.control(heir).read("ha.divergences") == "0"
        assert self.counter(end, "open_streams") > 0
        self.lab.kill(victim)
        assert wan.primary(self.lab, end) == heir
        return victim


@pytest.fixture
def sites(lab):
    return Sites(lab)


@pytest.mark.parametrize(("scheme", "port"), [("http", 80), ("https", 443)])
def test_curl_and_wrk_across_power_offs_and_rejoins_at_both_ends(sites, scheme, port):
    lab, content = sites.lab, os.urandom(DOWNLOAD)
    nginx.start(lab, sites.server, nginx.tls_directives(lab, f"IP:{pair.VIP}"))
    (nginx.docroot(lab) / "file").write_bytes(content)
    (nginx.docroot(lab) / "small").write_text(os.urandom(10_000).hex())
    sites.start(PORT=port, BACKEND=f"{wan.SERVER}:{port}", CACHE=16 << 20)
    with ExitStack() as stack:
        load = Load(sites, stack, scheme, content)
        load.advance()
        # The second time, the node that takes over has its caches from a join under load.
        for end in ENDS * 2:
            victim = sites.power_off(end)
            load.advance()
            lab.start(victim)
        assert sites.counter("far", "open_streams") >= 10
        load.stop_wrk()
        load.finish()
    for end in ENDS:
        counted = [sites.counter(end, n) for n in ("tunnels", "tunnels_broken", "damaged_frames")]
        assert counted == [1, 0, 0]
    assert (sites.counter("far", "bytes_deduplicated") > 0) == (scheme == "http")


def test_the_byte_ratios_also_from_caches_that_a_join_brought(sites):
    lab = sites.lab
    nginx.start(lab, sites.server)
    sites.start()
    file = wan.publish_noise(lab)
    assert 1 < wan.fetch_ratio(lab, file) < 1.01
    assert wan.fetch_ratio(lab, file) < 0.05
    for end in ENDS:
        first, second = wan.NODES[end]
        lab.kill(second)
        lab.start(second)
        wan.wait_protected(lab, end)
        lab.kill(first)
        assert wan.primary(lab, end) == second
    assert wan.fetch_ratio(lab, file) < 0.05

    page = Page(lab.control("far2").read("wan.metrics") + "\n")
    assert page.get("wan_deduplicated_bytes_total", "wan") > 1.9 * file.stat().st_size
    assert page.get("wan_open_tunnels", "wan") == 1


def survive_power_offs(sites, **settings):
    sites.start(BACKEND=BACKEND, **settings)
    with Traffic(sites.client, sites.server, BACKEND_PORT, chunk=4000) as traffic:
        traffic.pause = 0.01
        traffic.send(ENDLESS)
        traffic.connect(SERVICE, 20)
        for end in ENDS:
            traffic.wait_fresh_bytes()
            sites.power_off(end)
        traffic.wait_fresh_bytes()
        assert traffic.finish() == 20
    for end in ENDS:
        wait_for("the last stream to end", lambda e=end: sites.counter(e, "open_streams") == 0)
        assert sites.counter(end, "streams_reset") == 0


def test_two_shards_have_a_tunnel_each(sites):
    survive_power_offs(sites, THREADS=2)
    assert sites.counter("far", "open_tunnels") == 2


def test_on_a_dpdk_port(sites):
    survive_power_offs(sites, DEVICE="af_xdp")
    for node in ("near2", "far2"):
        assert 'device="af_xdp:eth0"' in sites.lab.control(node).metrics()


def test_on_real_click(sites, click_package):  # noqa: F811
    survive_power_offs(sites, **click_package.settings)


def test_half_close_and_resets_reach_linux_peers(sites):
    sites.start(BACKEND=BACKEND)
    with sites.server.call(lambda: socket.create_server(("", BACKEND_PORT))) as listener:
        listener.settimeout(30)
        for flip in (1, -1):
            client = sites.client.call(lambda: socket.create_connection(SERVICE, 30))
            server, _ = listener.accept()
            server.settimeout(30)
            with client, server:
                first, second = (client, server)[::flip]
                first.shutdown(socket.SHUT_WR)
                assert second.recv(1) == b""
                second.sendall(b"!")
                assert first.recv(1) == b"!"
                second.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                second.close()
                with pytest.raises(ConnectionResetError):
                    first.recv(1)


def test_a_tunnel_key_of_its_own(sites, tmp_path):
    lab, digits = sites.lab, os.urandom(32).hex()
    key, from_windows, wide = (tmp_path / name for name in ("key", "from windows", "wide"))
    key.write_text(digits)
    from_windows.write_text(f"{digits}\r\n", encoding="utf-8-sig")
    wide.write_text(digits, encoding="utf-16")
    nginx.start(lab, sites.server)
    sites.start()

    def restart(end, file):
        for node in wan.NODES[end]:
            lab.kill(node)
            pair.reconfigure(lab, node, as_settings({"TUNNEL_KEYFILE": file}))
        lab.start(wan.NODES[end][0])

    with pytest.raises(LabError, match=r"cannot use the key file .*missing"):
        restart("far", tmp_path / "missing")
    with pytest.raises(LabError, match=r"wide: .* the file is UTF-16"):
        restart("far", wide)
    restart("far", key)
    with pytest.raises(LabError):
        sites.client.run(*CURL, f"http://{pair.VIP}/")
    assert "another key" in lab.control("far1").read("wan.last_error")
    assert sites.counter("far", "streams") == 0
    restart("near", from_windows)
    assert "Hello" in sites.client.run(*CURL, f"http://{pair.VIP}/")


@pytest.mark.parametrize(
    ("end", "setting", "complaint"),
    [
        ("near", "CACHE=1000", "CACHE must be from 1048576 to 1073741824"),
        ("near", "CACHE=18446744073709551615", "CACHE must be from"),
        ("far", "WINDOW=100", "WINDOW must be from 65536 to 8388608"),
        ("near", "LEVEL=19", "LEVEL must be from 0 to 9"),
        ("far", "MAX_STREAMS=0", "MAX_STREAMS must be from 1 to 16384"),
        ("near", "TUNNELS=0", "TUNNELS must be from 1 to 256"),
        ("far", "MAX_TUNNELS=1000", "MAX_TUNNELS must be from 1 to 256"),
        ("far", "TUNNEL_TIMEOUT=1s", "the tunnel's TIMEOUT must be from 5s to 1h"),
        ("near", "BACKEND=10.76.0.100:7500", "there is no GATEWAY"),
        ("far", "BACKEND=10.77.0.101:80", "is this node itself"),
    ],
)
def test_a_bad_setting_is_named(pawl, end, setting, complaint):
    pipeline = paths.pipeline(f"hatcp/wan-{end}.click")
    pawl.output("--check", pipeline)
    done = pawl.run("--check", pipeline, setting)
    assert done.returncode == 1
    assert complaint in done.stderr


def test_the_scenario(pawl_lab):  # noqa: F811
    status = json.loads(pawl_lab("up", "wanopt", "--json", f"TIMEOUT={PATIENT}").stdout)
    assert [node["role"] for node in status["nodes"]] == ["primary", "replica"] * 2
    assert "Hello" in pawl_lab("exec", "client", *CURL, f"http://{status['service']}/").stdout
