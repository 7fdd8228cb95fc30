"""Cookies and offloaded closes, with real Linux peers."""

# ruff: noqa: F811

import socket
import struct
import threading

import pytest

from acceltcp.segments import ACK, SYN, raw_tcp_socket, segment, timestamps
from acceltcp.splice_rig import MODES, make_splice  # noqa: F401
from failover.rig import BACKEND_PORT, FEW, FROM_CLIENT, negotiated
from pawl_lab import pair
from pawl_lab.rules import Rules
from pawl_lab.waiting import wait_for

FLOOD = 30_000
FLOOD_PORTS = range(1024, 20_000)  # Below the ports that real clients get.
MSS = struct.pack("!BBH", 2, 4, 1460)


def resident_kib(rig):
    (pid,) = rig.lab.host(rig.primary).processes()
    with open(f"/proc/{pid}/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("RssAnon"))


def flood(rig, options, count=FLOOD):
    with rig.client.call(raw_tcp_socket) as raw:
        for number in range(count):
            port = FLOOD_PORTS[number % len(FLOOD_PORTS)]
            raw.sendto(segment(port, SYN, number, 0, options), (pair.VIP, 0))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("options", [MSS + timestamps(1), MSS], ids=["timestamps", "none"])
def test_a_flood_costs_neither_memory_nor_sync_traffic(make_splice, mode, options):
    rig = make_splice(OFFLOAD=mode)
    # The client's kernel would reset each of them.
    ports = f"{FLOOD_PORTS[0]}-{FLOOD_PORTS[-1]}"
    rig.drop(f"ip daddr 10.77.0.10 tcp dport {ports}")

    flood(rig, options)
    memory, synced, sent = resident_kib(rig), rig.sync_bytes(), rig.cookies_sent()
    thread = threading.Thread(target=flood, args=(rig, options, 3 * FLOOD))
    thread.start()
    wait_for("the flood", lambda: rig.cookies_sent() > sent)
    traffic = rig.traffic()
    traffic.clients.send(1000)
    traffic.connect(rig.service, FEW)
    traffic.wait_delivered()
    thread.join()

    answered = rig.cookies_sent() - sent
    assert answered > FLOOD
    # Mirroring a SYN would take over 60 bytes.
    assert rig.sync_bytes() - synced < 10 * answered
    assert resident_kib(rig) - memory < 4096
    assert rig.states()["SYN_RECEIVED"] <= (0 if len(options) > len(MSS) else 1024)
    assert all("sack" in negotiated(end) for end in traffic.ends())
    assert traffic.finish() == FEW


def test_a_cookie_is_good_on_the_next_primary(make_splice):
    rig = make_splice(THREADS=2)
    lost = rig.drop(f"{FROM_CLIENT} tcp flags & syn != syn")
    traffic = rig.traffic()
    traffic.send(1000)
    traffic.connect(rig.service, FEW)
    wait_for("the ACKs", lambda: lost.packets() >= 2 * FEW)
    assert (rig.by_fast_path("cookies_sent") >= FEW, rig.counter("connections")) == (True, 0)
    rig.power_off_primary()
    lost.remove()
    traffic.wait_delivered()
    assert rig.accel("cookies_accepted") == FEW
    rig.finish(traffic)


def test_forged_cookies_create_nothing(make_splice):
    rig = make_splice()
    with rig.client.call(raw_tcp_socket) as raw:
        for number in range(100):
            options = timestamps(1, number * 0x1234567 % (1 << 32)) if number % 2 else b""
            raw.sendto(segment(2000 + number, ACK, 1, number << 24, options), (pair.VIP, 0))
    # One in 5,000 of those without timestamps passes for a segment that is merely early.
    wait_for("the count", lambda: rig.accel("cookies_rejected") >= 98)
    assert rig.counter("accepted") == rig.counter("connections") == rig.accel("light_flows") == 0


def test_the_host_takes_a_client_without_timestamps(make_splice):
    rig = make_splice()
    rig.client.sysctl("net.ipv4.tcp_timestamps", 0)
    traffic = rig.spliced_traffic(2)
    assert all(negotiated(end) == {"sack", "window_scaling"} for end in traffic.ends())
    assert rig.by_fast_path("cookies_sent") == 0
    rig.finish(traffic, 2)


def test_a_server_that_speaks_first_outlasts_a_lost_ack(make_splice):
    rig = make_splice()
    with rig.server.call(lambda: socket.create_server(("", BACKEND_PORT))) as listener:
        listener.settimeout(30)

        def greet(lost=None):
            with rig.client.call(lambda: socket.create_connection(rig.service, 30)) as client:
                if lost:
                    wait_for("the lost ACK", lambda: lost.packets() > 0)
                    lost.remove()
                with listener.accept()[0] as server:
                    server.sendall(b"220 ready\r\n")
                    assert client.recv(100) == b"220 ready\r\n"

        greet()
        rig.wait_closed()
        greet(rig.drop(f"{FROM_CLIENT} tcp flags & syn != syn"))
    assert rig.accel("cookies_accepted") == 1


def test_an_offloaded_close_is_repaired_by_the_next_primary(make_splice):
    rig = make_splice(SPLICE="false")
    traffic = rig.idle_traffic(FEW)
    traffic.clients.close()
    traffic.wait("the FINs", lambda: all(end.received_fin for end in traffic.servers.ends))
    deaf = Rules(rig.client, "inet deaf", ("prerouting",), "meta l4proto tcp counter drop")
    traffic.servers.send(5000)
    traffic.servers.close()
    rig.wait_states(LAST_ACK=FEW, TIME_WAIT=FEW)
    wait_for("the handover", lambda: rig.accel("light_flows") == 2 * FEW)
    rig.power_off_primary()
    deaf.remove()
    traffic.wait("the FINs", lambda: all(end.received_fin for end in traffic.clients.ends))
    assert traffic.verify() == FEW
    assert rig.accel("teardown_retransmits") >= FEW
    rig.wait_closed()
