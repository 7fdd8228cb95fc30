"""Spliced connections between real Linux peers."""

# ruff: noqa: F811

import itertools

import pytest

from acceltcp.segments import ACK, FIN, RST, disconnect, raw_tcp_socket, segment
from acceltcp.splice_rig import MODES, make_splice  # noqa: F401
from failover.network_tools import (
    DUAL_STACK,
    IPV6,
    VIP6,
    VLAN,
    finish_frames_in_the_switch,
    move_to_access_ports,
)
from failover.rig import (
    BACKEND_PORT,
    FEW,
    FROM_CLIENT,
    FROM_SERVER,
    TO_SERVER,
    negotiated,
    start_at_sequence_number_one,
    unacknowledged,
    wait_all_reset,
)
from pawl_lab import pair
from pawl_lab.traffic import ENDLESS
from pawl_lab.waiting import wait_for
from support.click_package import click_package  # noqa: F401

OPTIONS = ("timestamps", "sack", "window_scaling")


@pytest.mark.parametrize("mode", MODES)
def test_default_peers_are_spliced_and_survive_two_power_offs(make_splice, mode):
    rig = make_splice(OFFLOAD=mode, THREADS=2)
    traffic = rig.spliced_traffic()
    assert rig.states() == {"SPLICED": 2 * FEW}
    assert all(negotiated(end) == set(OPTIONS) for end in traffic.ends())
    # Once one shard has seen the server speak first, the kernel sends no more cookies. The other
    # shard's element does, until it has seen the same.
    assert rig.by_fast_path("cookies_sent") > 0
    assert 0 < rig.accel("cookies_accepted") <= rig.cookies_sent()
    for rejoins in (True, False):
        rig.power_off_primary()
        traffic.wait_fresh_bytes()
        rig.wait_offloaded(FEW)
        if rejoins:
            rig.lab.start(rig.replica)
    rig.finish(traffic)


def test_without_a_replica_the_splices_die(make_splice):
    rig = make_splice(NODES=1)
    traffic = rig.spliced_traffic(4)
    rig.lab.kill("node1")
    rig.lab.start("node2")
    wait_all_reset(traffic)
    assert rig.accel("splices", "node2") == 0


@pytest.mark.parametrize("mode", MODES)
def test_past_4_gib_with_a_half_close_and_nothing_mirrored(make_splice, mode):
    rig = make_splice(OFFLOAD=mode)
    traffic = rig.traffic()
    traffic.send(3000)
    traffic.connect(rig.service, 1, start_at_sequence_number_one)
    traffic.wait_delivered()
    traffic.servers.close()
    traffic.wait("the half-close", lambda: traffic.clients.ends[0].received_fin)
    size, before, entries = (1 << 32) + (1 << 20), rig.sync_bytes(), rig.counter("bytes_received")
    traffic.clients.send(size)
    traffic.wait_delivered(timeout=600)
    assert rig.accel("open_splices") == 1
    assert rig.sync_bytes() - before < size // 100
    assert rig.counter("bytes_received") == entries
    traffic.clients.close()
    rig.wait_closed()
    assert traffic.verify() == 1
    assert size <= rig.accel("spliced_bytes") <= size + 6000


def choose(host, mix):
    *switches, small_mss = mix
    for option, is_on in zip(OPTIONS, switches, strict=True):
        host.sysctl(f"net.ipv4.tcp_{option}", int(is_on))
    host.ip(f"route change 10.77.0.0/24 dev eth0 proto kernel advmss {1000 if small_mss else 1460}")


@pytest.mark.parametrize("mode", MODES)
def test_every_mix_of_options_with_loss(make_splice, mode):
    """All 256 pairs at once, since each keeps the options that it was opened with."""
    rig = make_splice(OFFLOAD=mode)
    traffic = rig.traffic()
    traffic.send(100)
    mixes = list(itertools.product((True, False), repeat=4))
    spliced = 0
    for client in mixes:
        choose(rig.client, client)
        for server in mixes:
            choose(rig.server, server)
            traffic.connect(rig.service, 1)
            traffic.wait_delivered()
            timestamps, sack, _, small_mss = server
            spliced += timestamps >= client[0] and sack >= client[1] and not small_mss
            wait_for("the verdict", lambda wanted=spliced: rig.accel("splices") == wanted)
    assert (spliced, rig.accel("splices_declined")) == (72, 256 - 72)

    finish_frames_in_the_switch(rig)
    loss = rig.drop("meta l4proto tcp numgen random mod 100 < 1")
    traffic.send(300_000)
    traffic.wait_delivered(240)
    assert loss.packets() > 100
    loss.remove()
    assert rig.by_fast_path("segments_forwarded") > 1000
    rig.finish(traffic, 256)


def test_a_power_off_before_and_during_the_handover(make_splice):
    rig = make_splice()
    traffic = rig.traffic()
    traffic.send(ENDLESS)

    def connect_without_backend():
        dropped = rig.drop(f"{FROM_SERVER} tcp flags & syn == syn")
        traffic.connect(rig.service, FEW)
        traffic.wait("the requests", lambda: all(end.sent > 50_000 for end in traffic.clients.ends))
        wait_for("the SYNs", lambda: rig.states()["SYN_SENT"] == FEW)
        return dropped

    # What the proxy has acknowledged cannot be delivered, so the handover cannot end.
    held = rig.drop(f"{TO_SERVER} ip length > 100")
    unanswered = connect_without_backend()
    wait_for("their bytes", lambda: rig.counter("bytes_received") > FEW * 50_000)
    unanswered.remove()
    rig.wait_states(ESTABLISHED=2 * FEW)
    unanswered = connect_without_backend()
    rig.wait_states(ESTABLISHED=3 * FEW, SYN_SENT=FEW)
    wait_for("the held bytes", lambda: held.packets() >= FEW)
    assert rig.accel("splices") == 0
    rig.power_off_primary()
    held.remove()
    unanswered.remove()
    traffic.wait_fresh_bytes()
    rig.wait_offloaded(2 * FEW)
    rig.finish(traffic, 2 * FEW)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("vip", [f"{pair.VIP}/24", IPV6], ids=["ipv4", "ipv6"])
def test_checksums_hold_and_a_narrow_path_is_found(make_splice, mode, vip):
    rig = make_splice(OFFLOAD=mode, VIP=vip, ROUTED="true")
    finish_frames_in_the_switch(rig)
    traffic = rig.spliced_traffic(4)
    client = pair.address("far", 10, vip == IPV6)
    rig.lab.host("router").ip(f"route add {client} dev eth1 mtu lock 1300")
    wait_for("the errors", lambda: rig.accel("errors_translated") > 0)
    traffic.wait_fresh_bytes()
    assert "mtu 1300" in rig.server.run("ip", "route", "get", rig.service[0])
    rig.finish(traffic, 4)
    assert rig.counter("bad_checksums") == 0


def test_a_vlan_and_the_devices_own_mac(make_splice):
    rig = make_splice(VLAN=VLAN, MAC="own")
    move_to_access_ports(rig)
    traffic = rig.spliced_traffic(4)
    assert rig.by_fast_path("cookies_sent") > 0
    rig.power_off_primary()
    traffic.wait_fresh_bytes()
    rig.wait_offloaded(4)
    rig.finish(traffic, 4)


def test_a_client_of_the_other_family_is_relayed(make_splice):
    rig = make_splice(VIP=DUAL_STACK)
    traffic = rig.steady_traffic(2, service=(VIP6, 80))
    assert (rig.accel("splices_declined"), rig.accel("splices")) == (2, 0)
    rig.finish(traffic, 2)


def test_transparent(make_splice):
    rig = make_splice(TRANSPARENT="true", BACKEND="original", PORT="any")
    rig.service = (pair.SERVER, BACKEND_PORT)
    traffic = rig.spliced_traffic(4)
    assert {end.connection.getpeername()[0] for end in traffic.servers.ends} == {"10.77.0.10"}
    rig.survive_power_off(traffic, 4)


def test_a_server_that_changes_its_mac(make_splice):
    rig = make_splice()
    traffic = rig.spliced_traffic(4)
    installed = rig.accel("rules_installed")
    rig.server.sysctl("net.ipv4.conf.eth0.arp_notify", 1)
    rig.server.ip("link set dev eth0 address 02:00:00:00:77:20")
    traffic.wait_fresh_bytes()
    wait_for("new rules", lambda: rig.accel("rules_installed") >= installed + 4)
    rig.finish(traffic, 4)


@pytest.mark.parametrize("mode", MODES)
def test_a_reset_is_passed_on_and_stray_ones_are_only_counted(make_splice, mode):
    rig = make_splice(OFFLOAD=mode)
    traffic = rig.steady_traffic(1)
    rig.wait_offloaded(1)
    (client,), (server,) = traffic.clients.ends, traffic.servers.ends
    port = client.connection.getsockname()[1]
    with rig.client.call(raw_tcp_socket) as raw:
        for sequence in (1 << 30, 3 << 30):
            for flags in (RST, FIN | ACK):
                raw.sendto(segment(port, flags, sequence, sequence), (pair.VIP, 0))
    wait_for("the counts", lambda: rig.accel("stray_resets") == rig.accel("stray_fins") == 2)
    traffic.wait_fresh_bytes()
    assert rig.accel("open_splices") == 1

    disconnect(client.connection)
    wait_for("the reset", lambda: server.error)
    rig.wait_closed()
    assert (rig.accel("splices_reset"), rig.accel("rules")) == (1, 0)


def test_linux_answers_a_probe_whose_numbers_are_stale(make_splice):
    """A successor probes when it cannot judge a RST, as it does after five minutes of silence."""
    rig = make_splice()
    traffic = rig.steady_traffic(1)
    rig.wait_offloaded(1)
    for _ in range(5):
        traffic.wait_fresh_bytes()
    traffic.send(0)
    traffic.wait_delivered()
    wait_for("the last ACKs", lambda: not any(map(unacknowledged, traffic.ends())))
    rig.power_off_primary()
    answers = rig.count(f"{FROM_CLIENT} tcp flags == ack")
    with rig.client.call(raw_tcp_socket) as raw:
        port = traffic.clients.ends[0].connection.getsockname()[1]
        raw.sendto(segment(port, RST, 1 << 30), (pair.VIP, 0))
    wait_for("the probe", lambda: rig.counter("keep_alive_probes") > 0)
    wait_for("its answer", answers.packets)
    assert traffic.finish() == 1


def test_idle_timeout(make_splice):
    rig = make_splice(IDLE_TIMEOUT="2s")
    traffic = rig.steady_traffic(2)
    rig.wait_offloaded(2)
    silence = rig.drop(FROM_CLIENT, FROM_SERVER)
    rig.wait_closed()
    silence.remove()
    wait_for("the resets", lambda: all(end.error for end in traffic.ends()))
    assert rig.accel("splices_expired") == 2
    assert rig.lab.control(rig.primary).read("proxy.idle_timeouts") == "2"


@pytest.mark.parametrize("mode", MODES)
def test_on_real_click(make_splice, click_package, mode):
    rig = make_splice(OFFLOAD=mode, **click_package.settings)
    traffic = rig.spliced_traffic(4)
    rig.power_off_primary()
    rig.wait_offloaded(4)
    rig.finish(traffic, 4)
