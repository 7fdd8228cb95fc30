"""What a proxy's nodes and their witness report, under real traffic and through a power-off."""

import json
import re

from failover.rig import FEW, Rig, sync_address
from metrics.page import PORT, scrape
from pawl_lab import pair
from pawl_lab.waiting import wait_for


def page_of(rig, node):
    return scrape(rig.lab.host(node))


def tcp_listeners(rig, node):
    return [line.split()[3] for line in rig.lab.host(node).run("ss", "-Hltn").splitlines()]


def test_a_power_off_is_loud(site):
    rig = Rig(*site, {"METRICS": PORT, "WITNESS": "true", "THREADS": 2, "SHARDS": 2})
    traffic = rig.steady_traffic()
    assert tcp_listeners(rig, "node1") == [f"127.0.0.1:{PORT}"]
    before, replica = page_of(rig, "node1"), page_of(rig, "node2")
    assert before.protection() == ("primary", 1, 0)
    assert replica.protection() == ("replica", 1, 0)
    gauges = {"serving": 1, "data_link_up": 1, "witness_reachable": 1, "shards": 2, "sessions": FEW}
    assert {name: before.get(f"hatcp_{name}") for name in gauges} == gauges
    assert all(before.counters("hatcp", ("entries", "accepted", "bytes_sent")).values())
    assert before.get("hatcp_peer_in_sync", peer=sync_address("node2")) == 1
    assert (replica.get("hatcp_serving"), replica.get("hatcp_connections")) == (0, 2 * FEW)

    rig.power_off_primary()
    traffic.wait_fresh_bytes()
    after = page_of(rig, "node2")
    assert after.protection() == ("primary", 0, 1)
    assert after.get("hatcp_peer_up", peer=sync_address("node1")) == 0
    assert after.get("hatcp_takeovers_total") == 1
    assert before.get("epoch") < after.get("epoch") == rig.counter("epoch")

    witness = page_of(rig, pair.WITNESS)
    assert witness.get("witness_grants_total") == rig.counter("grants", pair.WITNESS) == 2
    rig.finish(traffic, FEW)


def test_status(site):
    rig = Rig(*site, {"TIMEOUT": "2s"})
    traffic = rig.steady_traffic()
    assert tcp_listeners(rig, "node1") == []
    text = rig.pawlctl("node1", "status")
    for line in (
        "role +primary",
        "protected +yes",
        "degraded +no",
        r"epoch +\d+",
        "protected_connections +40",
    ):
        assert re.search(f"^{line}$", text, re.MULTILINE)
    assert re.search(rf"peers\n +ADDRESS .* LAG_BYTES\n +{sync_address('node2')} .* replica", text)

    def peer():
        # Not by pawlctl, whose start can outlast the timeout on a busy machine.
        (only,) = rig.status("node1")["peers"]
        return only

    rig.lab.pause("node2")
    wait_for("lag", lambda: peer()["lag_entries"] > 0 and peer()["lag_bytes"] > 0, detail=peer)
    wait_for("the replica to be dropped", lambda: not peer()["in_sync"], detail=peer)
    status = rig.status()
    assert (status["protected_connections"], status["unprotected_connections"]) == (0, 2 * FEW)
    rig.finish(traffic, FEW)


def test_connection_listing(site):
    rig = Rig(*site, {"THREADS": 2, "SHARDS": 2})
    count = 600  # Over 500 connections on a shard, which is one page.
    traffic = rig.idle_traffic(count)
    expected = sorted(
        (pair.endpoint(*end.connection.getpeername()), pair.endpoint(*end.connection.getsockname()))
        for end in traffic.ends()
    )
    for node in rig.lab.nodes():
        listing = json.loads(rig.pawlctl(node, "connections", "--json", "--limit", "2000"))
        assert not listing["truncated"]
        assert sorted((one["local"], one["remote"]) for one in listing["connections"]) == expected
        assert {one["state"] for one in listing["connections"]} == {"ESTABLISHED"}
    heading, *rows = rig.pawlctl("node1", "connections", "--limit", "3").splitlines()
    assert heading.split()[:3] == ["LOCAL", "REMOTE", "STATE"]
    assert len(rows) == 3
