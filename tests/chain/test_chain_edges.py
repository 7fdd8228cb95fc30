"""What the hosts on either side see of a routed chain."""

import socket
import struct
from ipaddress import IPv4Address

import pytest

from chain.rig import RING_TYPE, TCP_PORT
from pawl_lab import chain, paths
from pawl_lab.flows import PORT, Flows
from pawl_lab.settings import Settings
from pawl_lab.traffic import Traffic
from pawl_lab.waiting import wait_for

IP_MTU_DISCOVER, UDP_SEGMENT = 10, 103
ARP, IPV4 = b"\x08\x06", b"\x08\x00"


def folded_sum(data):
    return int.from_bytes(data + bytes(len(data) % 2)) % 0xFFFF


def udp_socket(rig, host, port=0):
    made = rig.stack.enter_context(host.open_socket(kind=socket.SOCK_DGRAM))
    made.bind(("", port))
    made.settimeout(30)
    return made


def icmp_socket(rig, host):
    raw = host.call(lambda: socket.socket(type=socket.SOCK_RAW, proto=socket.IPPROTO_ICMP))
    raw.settimeout(30)
    return rig.stack.enter_context(raw)


def next_error(listener):
    """Its sender, its type and code, and the quoted packet's addresses."""
    packet, (sender, _) = listener.recvfrom(2000)
    quoted = [str(IPv4Address(packet[at : at + 4])) for at in (40, 44)]
    return sender, tuple(packet[20:22]), *quoted


def test_nothing_internal_leaves(make_rig):
    rig = make_rig()
    capture = rig.capture()
    load = rig.load()
    rig.replace(load, 1)
    rig.finish(load)

    for device, position, side in (("eth0", 0, "inside"), ("eth1", 2, "outside")):
        ports = [f"{node}.{device}" for node in rig.lab.nodes()]
        assert [port for port in ports if capture.sent_by(port)] == [
            f"{rig.ring[position]}.{device}"
        ]
        frames = capture.sent_by(f"{rig.ring[position]}.{device}")
        mac = rig.read(position, f"{side}/gateway.mac")
        assert {frame[6:12].hex(":") for frame in frames} == {mac}
        assert {frame[12:14] for frame in frames} == {ARP, IPV4}
        assert {len(frame) for frame in frames if frame[12:14] == ARP} == {42}
        packets = [frame[14:] for frame in frames if frame[12:14] == IPV4]
        assert max(map(len, packets)) == 1500
        source = chain.SERVER if side == "inside" else chain.NAT
        for packet in packets:
            assert int.from_bytes(packet[2:4]) == len(packet)
            assert str(IPv4Address(packet[12:16])) == source
            pseudo_header = packet[12:20] + struct.pack("!HH", packet[9], len(packet) - 20)
            assert folded_sum(packet[:20]) == folded_sum(pseudo_header + packet[20:]) == 0


def test_the_chain_is_one_hop(make_rig):
    rig = make_rig(SPARES=0)
    ping = ("ping", "-c", "1", "-w", "30")
    assert "ttl=64" in rig.client.run(*ping, chain.INSIDE)
    assert "ttl=64" in rig.server.run(*ping, chain.OUTSIDE)
    assert "ttl=63" in rig.client.run(*ping, "-t", "2", chain.SERVER)

    client, server = udp_socket(rig, rig.client), udp_socket(rig, rig.server, PORT)
    client.sendto(b"open", (chain.SERVER, PORT))
    _, mapping = server.recvfrom(10)
    # Each side hears only of the addresses that it used.
    for host, sender, target, expected in (
        (rig.client, client, (chain.SERVER, PORT), (chain.INSIDE, chain.CLIENT, chain.SERVER)),
        (rig.server, server, mapping, (chain.OUTSIDE, chain.SERVER, chain.NAT)),
    ):
        listener = icmp_socket(rig, host)
        sender.setsockopt(socket.SOL_IP, socket.IP_TTL, 1)
        sender.sendto(b"expires", target)
        assert next_error(listener) == (expected[0], (11, 0), *expected[1:])


def test_packets_beyond_the_mtu(make_rig, edited):
    rig = make_rig(PIPELINE=edited("ch-rec.click", "MTU $MTU", "MTU 1300"), SPARES=0)
    client, server = udp_socket(rig, rig.client), udp_socket(rig, rig.server, PORT)
    client.setsockopt(socket.SOL_IP, IP_MTU_DISCOVER, 0)
    message = bytes(range(200)) * 20
    client.sendto(message, (chain.SERVER, PORT))
    assert server.recv(5000) == message
    assert rig.counter(0, "inside/gateway.fragmented") == 2

    listener = icmp_socket(rig, rig.server)
    with Traffic(rig.client, rig.server, TCP_PORT) as traffic:
        traffic.send(200_000)
        traffic.connect((chain.SERVER, TCP_PORT), 1)
        traffic.wait_delivered()
        assert traffic.finish() == 1
    assert next_error(listener) == (chain.OUTSIDE, (3, 4), chain.SERVER, chain.NAT)
    assert "mtu 1300" in rig.client.run("ip", "route", "get", chain.SERVER)


@pytest.mark.parametrize("threads", [1, 3])
def test_offloaded_udp_is_cut_up_and_stays_in_order(make_rig, threads):
    rig = make_rig(THREADS=threads, SPARES=0)
    server = udp_socket(rig, rig.server, PORT)
    pieces = [bytes([number]) * 1001 for number in range(30)] + [b"last"]
    for _ in range(20):
        client = udp_socket(rig, rig.client)
        client.setsockopt(socket.SOL_UDP, UDP_SEGMENT, 1001)
        client.sendto(b"".join(pieces), (chain.SERVER, PORT))
        assert [server.recv(2000) for _ in pieces] == pieces
    assert rig.counter(0, "inside/from.gso_count") == 20


def test_a_switch_that_was_misled_is_put_right(make_rig):
    rig = make_rig()
    flows = rig.flows()
    flows.open(5)
    flows.echo()
    mac = rig.read(0, "inside/gateway.mac")
    spare_port = rig.lab.port(rig.lab.nodes()[-1])
    rig.switch.run("bridge", "fdb", "replace", mac, "dev", spare_port, "master", "dynamic")
    # The chain has nothing else to send inside until the client's packets reach it again.
    flows.echo()
    assert f"{mac} dev {rig.ring[0]}.eth0" in rig.switch.run("bridge", "fdb", "show")


def test_gateways_route_without_a_node(lab, tmp_path):
    """With bare IP packets between them, and a route to an address beyond the server."""
    (tmp_path / "router.click").write_text(f"""
        a :: FTCGateway(ADDRESS {chain.INSIDE}/24);
        b :: FTCGateway(ADDRESS {chain.OUTSIDE}/24, ROUTE 10.80.0.0/16 {chain.SERVER});
        PawlFromDevice(eth0, CLAIM a) -> a -> Strip(14) -> [1] b [1] -> PawlToDevice(eth1);
        PawlFromDevice(eth1, CLAIM b) -> b -> Strip(14) -> [1] a [1] -> PawlToDevice(eth0);""")
    server, client = chain.add_endpoints(lab, Settings()), lab.host("client")
    server.ip("address add 10.80.0.1/32 dev lo")
    node = chain.add_node(lab, [str(paths.pawl())], tmp_path / "router.click", {})
    lab.spawn(lab.host(node), node, *lab.plan.hosts[node].command)

    with Traffic(client, server, TCP_PORT) as traffic:
        traffic.send(1_000_000)
        traffic.connect(("10.80.0.1", TCP_PORT), 5)
        traffic.wait_delivered()
        assert traffic.finish() == 5
    with Flows(client, server, "10.80.0.1") as flows:
        flows.open(5)
        flows.check_mappings()
    with client.open_socket(kind=socket.SOCK_DGRAM) as sender:
        sender.sendto(b"lost", ("10.81.0.1", PORT))
    wait_for("the drop", lambda: lab.control(node).read("b.unroutable") == "1")


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("", "ADDRESS must be"),
        ("ADDRESS fd00::1/64", "ADDRESS must be an IPv4"),
        ("ADDRESS 10.0.0.1/24, GATEWAY 10.0.1.1", "10.0.1.1 must be another host in 10.0.0.1/24"),
        ("ADDRESS 10.0.0.1/24, ROUTE 10.1.0.0/16", "a network and a next hop"),
        ("ADDRESS 10.0.0.1/24, PROXY 10.0.0.2 nowhere", "PROXY"),
        ("ADDRESS 10.0.0.1/24, MAC 01:00:5e:00:00:01", "MAC must be a unicast"),
        ("ADDRESS 10.0.0.1/24, MTU 67", "at least 68"),
    ],
)
def test_bad_gateway_settings(pawl, arguments, complaint):
    done = pawl.run("--check", "-e", f"g :: FTCGateway({arguments}); g [0, 1] => g")
    assert done.returncode == 1
    assert complaint in done.stderr


def test_a_thread_that_falls_behind_loses_packets_and_counts_them(pawl):
    # Frames that belong to no flow go to thread 0, here in bursts larger than its queue.
    _, control = pawl.serve(
        """source :: InfiniteSource(LIMIT 3200, BURST 32) -> spread :: FTCSpread(4)
               -> passed :: Counter -> Discard;
           StaticThreadSched(source 1);""",
        "-j2",
    )

    def counts():
        return [int(control.read(name)) for name in ("passed.count", "spread.drops")]

    wait_for("every packet to be accounted for", lambda: sum(counts()) == 3200, detail=counts)
    assert min(counts()) > 0
    assert control.read("spread.counts").split() == [str(counts()[0]), "0"]


def test_a_ring_frame_goes_to_the_thread_of_its_packet(make_rig, pawl):
    rig = make_rig(SPARES=0)
    capture, flows = rig.capture(), rig.flows()
    flows.open(16)
    flows.check_mappings()
    forward = struct.pack("!HBB", RING_TYPE, 1, 0)
    frames = [one for one in capture.sent_by(f"{rig.ring[0]}.eth2") if one[12:16] == forward][:16]
    assert len(frames) == 16
    _, control = pawl.serve(
        "".join(
            f"InfiniteSource(\\<{frame[start:].hex()}>, LIMIT 1)"
            f" -> {name}{index} :: FTCSpread -> Discard;"
            for index, frame in enumerate(frames)
            for name, start in [("ring", 0), ("edge", 24)]
        ),
        "-j2",
    )

    def threads(name):
        return [control.read(f"{name}{index}.counts") for index in range(len(frames))]

    wait_for("every frame", lambda: "0 0" not in threads("ring") + threads("edge"))
    assert threads("ring") == threads("edge")
