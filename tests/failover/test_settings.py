"""HATCP's and TCPProxy's keywords and handlers, beyond what the stock pipeline uses."""

import re
import socket

import pytest

from failover.network_tools import check_proxy, refusal
from failover.rig import BACKEND_PORT, SERVICE, sync_address
from pawl_lab import LabError, pair, paths
from pawl_lab.settings import Settings
from pawl_lab.waiting import wait_for

PROXY = paths.pipeline("hatcp/proxy.click")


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


def test_a_new_backend_and_the_counts_cover_every_shard(make_rig):
    rig = make_rig(BACKEND=f"{pair.SERVER}:9", SHARDS=3, THREADS=2)
    primary = rig.lab.control(rig.primary)
    primary.write("proxy.backend", f"{pair.SERVER}:{BACKEND_PORT}".encode())
    traffic = rig.idle_traffic(60)
    assert primary.read("proxy.sessions") == rig.read("sessions") == rig.read("accepted") == "60"

    pages, cursor = [], ""
    while cursor is not None:
        page = primary.read_object("ha.connection_list", cursor)
        pages.append(page["connections"])
        cursor = page["next"]
    assert [{each["shard"] for each in page} for page in pages] == [{0}, {1}, {2}]
    assert sum(map(len, pages)) == 120
    for cursor in ("next", "-1", "1 2", str(3 << 32), "9" * 30):
        with pytest.raises(LabError, match="cursor"):
            primary.read("ha.connection_list", cursor)
    rig.finish(traffic, 60)


def test_a_peer_at_a_new_address_protects_the_open_connections(make_rig):
    rig = make_rig(NODES=0)
    pair.reconfigure(rig.lab, "node1", Settings(PEER=sync_address("node9")))
    rig.lab.start("node1")
    traffic = rig.steady_traffic(10)
    rig.lab.start("node2", wait=False)
    rig.wait_logged("node1", "the sync link does not reach it")

    node = rig.lab.control("node1")
    for value, cause in [
        ("", "1 to 3 addresses"),
        ("node2", "address and port"),
        (sync_address("node1"), "the same as SYNC"),
        ("[fd78::2]:7400", "both be IPv4"),
    ]:
        with pytest.raises(LabError, match=cause):
            node.write("ha.peers", value.encode())
    assert rig.read("peers") == sync_address("node9")

    peers = [sync_address("node9"), sync_address("node2")]
    node.write("ha.peers", ", ".join(peers).encode())
    assert rig.read("peers") == " ".join(peers)
    rig.wait_protected()
    status = rig.status()
    assert [(peer["role"], peer["in_sync"]) for peer in status["peers"]] == [
        (None, False),
        ("replica", True),
    ]
    assert status["peer"]["state"].startswith("replica")
    rig.survive_power_off(traffic, 10)


def test_a_node_without_peers_has_shards_but_takes_no_peer(make_rig, tmp_path):
    alone = tmp_path / "alone.click"
    alone.write_text(PROXY.read_text().replace('SYNC $SYNC, PEER "$PEER", ', ""))
    rig = make_rig(PIPELINE=alone, THREADS=2, NODES=1)
    traffic = rig.busy_traffic(10)
    status = rig.status()
    assert (status["shards"], status["peers"]) == (2, [])
    assert (status["peer"]["state"], status["unprotected_connections"]) == ("not configured", 20)
    with pytest.raises(LabError, match="started without SYNC"):
        rig.lab.control("node1").write("ha.peers", sync_address("node2").encode())
    rig.finish(traffic, 10)


def test_a_shards_port_that_is_taken(make_rig):
    rig = make_rig(SHARDS=2, NODES=0)
    second = (pair.address("sync", 1), pair.SYNC_PORT + 1)
    with rig.lab.host("node1").open_socket(socket.AF_INET, socket.SOCK_DGRAM) as other:
        other.bind(second)
        assert f"cannot listen on {pair.endpoint(*second)}: Address already in use" in refusal(rig)


def test_check_needs_no_device_or_key(pawl):
    done = pawl.run("--check", PROXY)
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
        ("VIP ff02::1/64", "unicast IPv4 or IPv6"),
    ],
)
def test_check_names_a_bad_keyword(pawl, with_keywords, keywords, cause):
    done = pawl.run("--check", with_keywords(keywords))
    assert done.returncode == 1
    assert re.search(rf"proxy\.click:\d+: ha :: HATCP: .*{cause}", done.stderr)


TWO_PEERS = "10.78.0.2:7400 10.78.0.3:7400"


@pytest.mark.parametrize(
    "settings",
    [
        {"PEER": "10.78.0.2:7400,10.78.0.3:7400, 10.78.0.4:7400", "SHARDS": 64},
        {"PEER": TWO_PEERS, "STRICT": "true", "WITNESS": "10.78.0.250:7700"},
        {"STRICT": "true", "SNOOP": "true", "UNICAST": "true", "METRICS": 9464},
        {"PEER": "10.78.0.1:7402", "WITNESS": "10.78.0.1:7404", "SHARDS": 2},
    ],
)
def test_check_accepts_a_group(settings):
    done = check_proxy(**settings)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"PEER": ""}, "SYNC and PEER go together"),
        ({"PEER": f"{TWO_PEERS} 10.78.0.4"}, "address and port"),
        ({"PEER": f"{TWO_PEERS} 10.78.0.4:7400 10.78.0.5:7400"}, "1 to 3 addresses"),
        ({"PEER": f"{TWO_PEERS} 10.78.0.2:7400"}, "10.78.0.2:7400 twice"),
        ({"PEER": f"{TWO_PEERS} 10.78.0.1:7400"}, "the same as SYNC"),
        ({"PEER": f"{TWO_PEERS} [fd78::4]:7400"}, "both be IPv4"),
        ({"PEER": TWO_PEERS, "STRICT": "true"}, "needs a WITNESS"),
        ({"WITNESS": "10.78.0.250"}, "address and port"),
        ({"WITNESS": "10.78.0.250:7700 10.78.0.251:7700"}, "one address"),
        ({"WITNESS": "[fd78::250]:7700"}, "SYNC and WITNESS must both be IPv4"),
        ({"WITNESS": f"{pair.VIP}:7700"}, "a host's own address"),
        ({"WITNESS": "0.0.0.0:7700"}, "a host's own address"),
        ({"WITNESS": "10.78.0.2:7400"}, "a port of PEER"),
        ({"WITNESS": "10.78.0.1:7401", "SHARDS": 2}, "a port of SYNC"),
        ({"SHARDS": 0}, "SHARDS must be from 1 to 64"),
        ({"SHARDS": 65}, "SHARDS must be from 1 to 64"),
        ({"SHARDS": -1}, "SHARDS must be from 1 to 64"),
        ({"SHARDS": "many"}, "or auto"),
        ({"SHARDS": 2, "SYNC": "10.78.0.1:65535"}, "port of SYNC must be at most 65534"),
        ({"SHARDS": 2, "PEER": "10.78.0.2:65535"}, "port of PEER must be at most 65534"),
        ({"SHARDS": 2, "PEER": "10.78.0.1:7401"}, "2 ports apart"),
        ({"STRICT": "very"}, "STRICT"),
        ({"SNOOP": "2"}, "SNOOP"),
        ({"UNICAST": "eth0"}, "UNICAST"),
    ],
)
def test_check_refuses_a_group(settings, cause):
    done = check_proxy(**settings)
    assert done.returncode == 1
    assert re.search(rf"proxy\.click:\d+: ha :: HATCP: .*{cause}", done.stderr)


@pytest.mark.parametrize("keyword", ["STRICT true", "WITNESS 10.78.0.250:7700"])
def test_check_refuses_a_groups_keyword_on_a_lone_node(pawl, tmp_path, keyword):
    file = tmp_path / "alone.click"
    file.write_text(f"Idle -> HATCP(eth0, {pair.VIP}/24, {keyword}) -> Discard")
    done = pawl.run("--check", file)
    assert done.returncode == 1
    assert f"{keyword.split()[0]} needs SYNC and PEER" in done.stderr
