"""The pair on other networks, and with other kinds of peer."""

import socket

import pytest

from failover.network_tools import ping
from failover.rig import CONNECTIONS, FROM_CLIENT, SERVICE, negotiated
from pawl_lab import pair

TCP_FASTOPEN_CONNECT = 30
CLIENT_SYN = f"{FROM_CLIENT} tcp flags & syn == syn"
# A kernel that wants to forward a packet to the VIP first asks who has it.
ASKS_FOR_VIP = f"arp saddr ip {{ 10.77.0.1, 10.77.0.2 }} arp daddr ip {pair.VIP}"


def test_sync_on_the_data_device(make_rig):
    rig = make_rig(SYNC_LINK="shared")
    sync = rig.count(f'iifname "node1.eth0" udp dport {pair.SYNC_PORT}')
    traffic = rig.busy_traffic()
    assert sync.packets() > 0
    rig.survive_power_off(traffic)


def test_forwarding_kernels_stay_out_of_it(make_rig):
    rig = make_rig(FORWARDING="true")
    for node in rig.lab.nodes():
        assert rig.lab.host(node).run("cat", "/proc/sys/net/ipv4/ip_forward") == "1\n"
    from_nodes = 'iifname { "node1.eth0", "node2.eth0" }'
    icmp = rig.count(f"{from_nodes} ip protocol icmp")
    forwarded = rig.count(f"{from_nodes} ip daddr {pair.VIP}", f"{from_nodes} {ASKS_FOR_VIP}")
    rig.survive_power_off(rig.busy_traffic())
    assert (icmp.packets(), forwarded.packets()) == (0, 0)


def test_client_behind_a_gateway_with_a_smaller_mtu(make_rig):
    rig = make_rig(ROUTED="true")
    # The client's own link keeps its MTU, so the MSS that it offers is too large for the path.
    rig.lab.host("router").ip(f"route replace {pair.FAR_NETWORK} dev eth1 mtu lock 1200")
    too_big = rig.count("icmp type destination-unreachable icmp code frag-needed")
    traffic = rig.busy_traffic()
    assert too_big.packets() > 0
    assert rig.counter("path_mtu_reductions") > 0
    rig.survive_power_off(traffic)


def test_ping(rig):
    ping(rig.client, pair.VIP, "-s1400")
    rig.power_off_primary()
    ping(rig.client, pair.VIP, "-s1400")


def test_client_that_asks_for_ecn(rig):
    rig.client.sysctl("net.ipv4.tcp_ecn", 1)
    asked = rig.count(f"{CLIENT_SYN} tcp flags & (ecn | cwr) == ecn | cwr")
    traffic = rig.busy_traffic()
    assert asked.packets() >= CONNECTIONS
    assert not any("ecn" in negotiated(end) for end in traffic.clients.ends)
    rig.survive_power_off(traffic)


@pytest.mark.parametrize("mode", [1, 5], ids=["cookie-request", "data-in-syn"])
def test_client_that_asks_for_fast_open(rig, mode):
    rig.client.sysctl("net.ipv4.tcp_fastopen", mode)
    # A plain SYN from Linux is 60 bytes long.
    asked = rig.count(f"{CLIENT_SYN} ip length > 60")
    traffic = rig.busy_traffic(
        prepare=lambda client: client.setsockopt(socket.IPPROTO_TCP, TCP_FASTOPEN_CONNECT, 1)
    )
    assert asked.packets() >= CONNECTIONS
    rig.survive_power_off(traffic)


def test_server_speaks_first(rig):
    traffic = rig.traffic()
    traffic.servers.send(100)
    traffic.connect(SERVICE, CONNECTIONS)
    traffic.wait_delivered()
    assert traffic.clients.received() == [100] * CONNECTIONS
    assert traffic.servers.received() == [0] * CONNECTIONS
    rig.power_off_primary()
    rig.finish(traffic)


def test_backend_that_refuses(rig):
    with rig.client.open_socket() as client, pytest.raises(ConnectionError):
        client.settimeout(30)
        client.connect(SERVICE)
        client.recv(1)
    rig.wait_closed()
    # Once the backend is up, the pair serves it as if nothing had happened.
    traffic = rig.idle_traffic()
    rig.power_off_primary()
    assert traffic.finish() == CONNECTIONS
