"""HATCP's and TCPProxy's keywords and handlers, beyond what the stock pipeline uses."""

import re
import subprocess
from pathlib import Path

import pytest

from failover.rig import BACKEND_PORT, SERVICE
from pawl_lab import LabError, pair, paths
from pawl_lab.waiting import wait_for

ROOT = Path(__file__).parents[2]
PROXY = ROOT / "conf/hatcp/proxy.click"


@pytest.fixture
def with_keywords(tmp_path):
    def write(keywords):
        file = tmp_path / "proxy.click"
        file.write_text(
            PROXY.read_text().replace("TIMEOUT $TIMEOUT", f"TIMEOUT $TIMEOUT, {keywords}")
        )
        return file

    return write


def test_sealed_newreno_without_offload_from_a_pool(make_rig, with_keywords):
    sources = {"10.77.0.101", "10.77.0.102"}
    keywords = f"SEAL true, CONGESTION newreno, GSO false, SOURCES {' '.join(sources)}"
    rig = make_rig(PIPELINE=with_keywords(keywords))
    traffic = rig.busy_traffic(10)
    assert {end.connection.getpeername()[0] for end in traffic.servers.ends} == sources
    assert rig.lab.control(rig.primary).read("to.gso_count") == "0"
    rig.survive_power_off(traffic, 10)


def test_linux_accepts_cookies_across_a_power_off(make_rig, with_keywords):
    rig = make_rig(PIPELINE=with_keywords("BACKLOG 0"))
    traffic = rig.busy_traffic(10)
    assert rig.counter("cookies_accepted") == 10
    rig.survive_power_off(traffic, 10)


def test_a_narrow_sync_link(make_rig):
    rig = make_rig()
    for node in rig.lab.nodes():
        rig.lab.host(node).ip("link set eth1 mtu 600")
    rig.survive_power_off(rig.busy_traffic(10), 10)


def test_a_new_backend_outlives_the_primary(make_rig):
    rig = make_rig(BACKEND=f"{pair.SERVER}:9")
    primary, replica = map(rig.lab.control, (rig.primary, rig.replica))
    backend = f"{pair.SERVER}:{BACKEND_PORT}"
    for node, value, cause in [
        (replica, backend, "not the primary"),
        (primary, "nowhere", "address and port"),
        (primary, f"{SERVICE[0]}:80", "itself"),
    ]:
        with pytest.raises(LabError, match=cause):
            node.write("proxy.backend", value.encode())
    primary.write("proxy.backend", backend.encode())
    wait_for("the replica to follow", lambda: replica.read("proxy.backend") == backend)
    rig.power_off_primary()
    rig.finish(rig.idle_traffic(5), 5)


def test_the_manual_names_every_counter(rig):
    manual = set(re.findall(r"`(\w+)`", (ROOT / "docs/hatcp.md").read_text()))
    counters = rig.lab.control(rig.primary).status()["counters"]
    assert len(counters) > 30
    assert set(counters) <= manual


def check(file):
    return subprocess.run(
        [paths.pawl(), "--check", file], capture_output=True, text=True, timeout=30
    )


def test_check_needs_no_device_or_key():
    done = check(PROXY)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ("TIMEOUT 30ms", "three times HEARTBEAT"),
        ("CONGESTION bbr", "cubic or newreno"),
        ("GATEWAY 192.0.2.1", "GATEWAY must be another host"),
        ("SOURCES 192.0.2.1", "outside VIP's network"),
        ("RCVBUF 10", "RCVBUF"),
        ("MTU 100", "MTU"),
        ("PEER 10.78.0.1:7400", "the same as SYNC"),
        ("VIP 10.77.0.100", "prefix length"),
        ("VIP 2001:db8::1/64", "IPv4"),
    ],
)
def test_check_names_a_bad_keyword(with_keywords, keywords, cause):
    done = check(with_keywords(keywords))
    assert done.returncode == 1
    assert re.search(rf"proxy\.click:\d+: ha :: HATCP: .*{cause}", done.stderr)
