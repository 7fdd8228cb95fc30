"""Established connections outlive the primary, whatever they are doing."""

import pytest

from failover.rig import (
    CONNECTIONS,
    FROM_CLIENT,
    TO_SERVER,
    negotiated,
    send_window,
    start_at_sequence_number_one,
    wait_all_reset,
)
from pawl_lab.traffic import ENDLESS
from pawl_lab.waiting import wait_for

LOSS = "numgen random mod 100 < 2"
SYNC_PORTS = '{ "node1.eth1", "node2.eth1" }'


def test_busy_both_ways_with_default_settings(make_rig):
    rig = make_rig(TIMEOUT=None)
    traffic = rig.busy_traffic()
    for end in traffic.ends():
        assert negotiated(end) == {"timestamps", "sack", "window_scaling"}
    rig.survive_power_off(traffic)


def test_without_a_replica_the_connections_die(make_rig):
    """The control: the same power-off, but the other node starts only afterwards."""
    rig = make_rig(NODES=1, TIMEOUT=None)
    traffic = rig.busy_traffic()
    assert rig.read("protected") == "false"
    assert "unprotected" in rig.lab.log("node1").read_text()
    rig.lab.kill("node1")
    rig.lab.start("node2")
    wait_all_reset(traffic)
    assert min(rig.resets().values()) >= CONNECTIONS


def test_idle(rig):
    traffic = rig.idle_traffic()
    rig.power_off_primary()
    assert rig.states() == {"ESTABLISHED": 2 * CONNECTIONS}
    rig.finish(traffic)


@pytest.mark.parametrize("closed", ["clients", "servers"])
def test_half_closed(rig, closed):
    traffic = rig.idle_traffic()
    listeners = getattr(traffic, closed)
    talkers = traffic.servers if listeners is traffic.clients else traffic.clients
    listeners.close()
    rig.wait_states(CLOSE_WAIT=CONNECTIONS, FIN_WAIT_2=CONNECTIONS)
    talkers.send(ENDLESS)
    traffic.wait_progress(listeners)
    rig.power_off_primary()
    assert rig.states() == {"CLOSE_WAIT": CONNECTIONS, "FIN_WAIT_2": CONNECTIONS}
    traffic.wait_progress(listeners)
    rig.finish(traffic)


def test_zero_window(rig):
    """Nobody reads, so all four windows of each session close."""
    for host in (rig.client, rig.server):
        host.sysctl("net.ipv4.tcp_wmem", "4096 16384 262144")
    traffic = rig.idle_traffic()
    traffic.clients.reading = traffic.servers.reading = False
    traffic.send(ENDLESS)

    def open_windows():
        return [window for window in map(send_window, traffic.ends()) if window]

    wait_for("the proxy's windows to close", lambda: not open_windows(), 60, open_windows)
    wait_for("window probes", lambda: rig.counter("zero_window_probes") >= 2 * CONNECTIONS)
    rig.power_off_primary()
    probes = rig.counter("zero_window_probes")
    wait_for("probes from the new primary", lambda: rig.counter("zero_window_probes") > probes)
    rig.finish(traffic)


@pytest.mark.parametrize("option", ["timestamps", "sack"])
def test_option_switched_off(rig, option):
    for host in (rig.client, rig.server):
        host.sysctl(f"net.ipv4.tcp_{option}", 0)
    traffic = rig.busy_traffic()
    assert not any(option in negotiated(end) for end in traffic.ends())
    rig.survive_power_off(traffic)


def test_loss_on_the_data_link(rig):
    loss = rig.drop(f"iifname != {SYNC_PORTS} {LOSS}")
    traffic = rig.busy_traffic()
    traffic.wait("losses", lambda: loss.packets() >= 200 and rig.counter("retransmits") > 0)
    rig.power_off_primary()
    lost = loss.packets()
    traffic.wait("more losses", lambda: loss.packets() >= lost + 200)
    traffic.wait_progress()
    rig.finish(traffic)


def test_loss_on_the_sync_link(rig):
    loss = rig.drop(f"iifname {SYNC_PORTS} {LOSS}")
    traffic = rig.busy_traffic()
    traffic.wait("losses", lambda: loss.packets() >= 100 and rig.counter("sync_retransmits") > 0)
    assert rig.counter("replicas_lost") == 0
    rig.survive_power_off(traffic)


def test_stream_past_4_gib(rig):
    """At the power-off the proxy holds undelivered bytes from both sides of the 4 GiB mark.

    The client's sequence numbers wrap there too.
    """
    wrap, margin = 1 << 32, 4096
    syn = rig.count(f"{FROM_CLIENT} tcp flags & syn == syn tcp sequence 1")
    traffic = rig.idle_traffic(1, start_at_sequence_number_one)
    assert syn.packets() > 0
    syn.remove()
    (client,), (server,) = traffic.clients.ends, traffic.servers.ends
    traffic.clients.send(wrap - margin - client.sent)
    traffic.wait_delivered(timeout=600)

    hold = rig.drop(TO_SERVER)
    traffic.clients.send(64 << 20)
    traffic.wait("bytes past the mark", lambda: rig.counter("bytes_received") > wrap + server.sent)
    rig.power_off_primary()
    assert server.received == wrap - margin
    hold.remove()
    traffic.wait_delivered()
    rig.finish(traffic, 1)
    assert server.received > wrap + (63 << 20)
