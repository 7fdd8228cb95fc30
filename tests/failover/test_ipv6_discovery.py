"""How Linux hosts and switches find an IPv6 virtual address: ND, duplicate detection and MLD."""

import json

import pytest

from failover.network_tools import (
    IPV6,
    NODE_PORTS,
    STREAMS,
    VIP6,
    ip_json,
    link_local,
    neighbour,
    ping,
    start_nodes,
)
from pawl_lab.waiting import wait_for

GROUP = "ff02::1:ff00:100"  # Where hosts ask for VIP6.


def test_ping_and_reachability_before_and_after_a_power_off(make_rig):
    rig = make_rig(VIP=IPV6)
    rig.client.sysctl("net.ipv6.neigh.eth0.retrans_time_ms", 100)

    def ask_in_every_way():
        for source in ("fd77::10", f"{link_local(rig.client)}%eth0"):
            rig.client.ip("neighbour flush dev eth0")
            ping(rig.client, VIP6, "-I", source)
        # Linux checks an old entry by a solicitation to that MAC alone.
        mac = neighbour(rig.client, VIP6)["lladdr"]
        rig.client.ip(f"neighbour replace {VIP6} dev eth0 lladdr {mac} nud probe")
        wait_for("a confirmation", lambda: neighbour(rig.client, VIP6)["state"] == ["REACHABLE"])
        assert "router" not in neighbour(rig.client, VIP6)
        return mac

    before = ask_in_every_way()
    rig.power_off_primary()
    assert ask_in_every_way() == before


def test_the_address_is_defended_against_a_linux_host(make_rig):
    rig = make_rig(VIP=IPV6)
    traffic = rig.busy_traffic(STREAMS)
    rival = rig.lab.host(rig.replica)
    rival.sysctl("net.ipv6.conf.eth0.accept_dad", 1)
    rival.ip(f"address add {IPV6} dev eth0")
    wait_for(
        "Linux to give up", lambda: VIP6 in str(ip_json(rival, "address", "show", "dadfailed"))
    )
    rig.survive_power_off(traffic, STREAMS)


def test_an_address_in_use_is_not_claimed(make_rig):
    rig = make_rig(VIP=IPV6, NODES=0)
    rig.server.ip(f"address add {IPV6} dev eth0 nodad")
    claims = rig.count(f"iifname {NODE_PORTS} ip6 saddr {VIP6}")
    rig.lab.start("node1", wait=False)
    rig.wait_logged("node1", "another host answers")
    assert (rig.read("role"), claims.packets()) == ("joining", 0)
    rig.server.ip(f"address delete {IPV6} dev eth0")
    wait_for("the claim", claims.packets)
    ping(rig.client, VIP6)


def test_a_backend_that_changes_its_mac(make_rig):
    rig = make_rig(VIP=IPV6)
    traffic = rig.busy_traffic(STREAMS)
    rig.server.sysctl("net.ipv6.conf.eth0.ndisc_notify", 1)
    to_new_mac = rig.count("ether daddr 02:00:00:00:00:99 meta l4proto tcp")
    rig.server.ip("link set eth0 address 02:00:00:00:00:99")
    traffic.wait("frames for the new MAC", to_new_mac.packets)
    rig.survive_power_off(traffic, STREAMS)


@pytest.mark.parametrize("version", [1, 2])
def test_a_switch_that_snoops_on_mld(make_rig, version):
    rig = make_rig(VIP=IPV6, NODES=0)
    # A querier needs a link-local address. Its intervals are in hundredths of a second.
    rig.switch.sysctl("net.ipv6.conf.data.accept_dad", 0)
    rig.switch.sysctl("net.ipv6.conf.data.disable_ipv6", 0)
    rig.switch.ip(
        "link set data type bridge mcast_query_response_interval 10 mcast_query_interval 100"
        f" mcast_startup_query_interval 100 mcast_mld_version {version}",
        "link set data type bridge mcast_snooping 1 mcast_querier 1",
        *(f"link set {node}.eth0 type bridge_slave mcast_flood off" for node in rig.lab.nodes()),
    )
    kind = {1: "mld-listener-report", 2: "mld2-listener-report"}[version]
    start_nodes(rig)

    def members():
        (table,) = json.loads(rig.switch.run("bridge", "-json", "mdb", "show"))
        return {entry["port"] for entry in table["mdb"] if entry["grp"] == GROUP}

    reports = rig.count(f'iifname "node2.eth0" icmpv6 type {kind}')
    wait_for("a report in the querier's version", reports.packets)
    wait_for("both nodes to be members", lambda: members() == {"node1.eth0", "node2.eth0"})
    traffic = rig.busy_traffic(STREAMS)
    rig.power_off_primary()
    rig.client.ip("neighbour flush dev eth0")
    traffic.wait_progress()
    rig.finish(traffic, STREAMS)
