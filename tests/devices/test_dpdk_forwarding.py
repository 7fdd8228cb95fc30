"""Traffic between two Linux hosts, through DPDK's virtual devices."""

import json
import os
import socket

import pytest

from devices import wire
from pawl_lab.devices import ISOLATED
from pawl_lab.waiting import wait_for

SIZE = 4 << 20
SO_NO_CHECK = 11


def bridge(west, east):
    return f"""
        from_west :: PawlFromDevice({west}, PROMISC true) -> to_east :: PawlToDevice({east});
        from_east :: PawlFromDevice({east}, PROMISC true) -> to_west :: PawlToDevice({west});
    """


def send_plain_frames(host):
    host.run("ethtool", "-K", "eth0", "tx", "off")


def check_checksums(host):
    host.run("ethtool", "-K", "eth0", "rx", "off")


def add_ipv6(host, address, device="eth0"):
    host.sysctl(f"net.ipv6.conf.{device}.disable_ipv6", 0)
    host.ip(f"address add {address}/64 dev {device} nodad")


@pytest.mark.parametrize("kind", ["af_packet", "af_xdp"])
def test_software_cuts_and_joins_segments(start, west, east, kind):
    send_plain_frames(east)
    check_checksums(east)
    add_ipv6(west, "fd09::1")
    add_ipv6(east, "fd09::2")
    node = start(bridge("west", f"{kind}:east+coalesce=true"))
    assert node.control.read("to_east.offloads") == "none"
    for address in (wire.EAST, "fd09::2"):
        before = {name: node.count(f"{name}.gso_count") for name in ("from_east", "to_east")}
        wire.transfer(west, east, SIZE, address)
        assert all(node.count(f"{name}.gso_count") > count for name, count in before.items())
    for host in (west, east):
        assert json.loads(host.run("nstat", "-azj"))["kernel"]["TcpInCsumErrors"] == 0


def test_udp_without_a_checksum_stays_without(start, middle, west):
    """The tap driver flags it as virtio does an unfinished one."""
    check_checksums(west)
    start(bridge("west", "dpdk:net_tap0+iface=tap0"))
    middle.sysctl("net.ipv4.conf.all.arp_ignore", 1)
    middle.ip(f"address add {wire.EAST}/24 dev tap0")
    with (
        middle.open_socket(kind=socket.SOCK_DGRAM) as source,
        west.open_socket(kind=socket.SOCK_DGRAM) as sink,
    ):
        sink.bind(("10.9.0.1", 0))
        sink.settimeout(wire.TIMEOUT)
        source.setsockopt(socket.SOL_SOCKET, SO_NO_CHECK, 1)
        middle.run("ethtool", "-K", "west", "tx", "off")
        source.sendto(b"bare", sink.getsockname())
        assert sink.recv(100) == b"bare"


def test_af_xdp_takes_full_frames_at_its_largest_mtu(start, middle, west):
    middle.ip("link set west mtu 3200")
    west.ip("link set eth0 mtu 3200")
    node = start("from :: PawlFromDevice(af_xdp:west) -> Discard")
    wire.send(west, [wire.frame(3214)])
    node.wait_for("from.byte_count", 3214)


def test_every_buffer_of_an_af_xdp_pool_is_usable(start, west, east):
    for host in (west, east):
        send_plain_frames(host)
    node = start(bridge("af_xdp:west", "af_xdp:east"))
    wire.transfer(west, east, 64 << 20)
    assert node.count("from_west.count") > 40_000
    assert node.count("to_east.copies") == node.count("from_west.copies") == 0


def test_segmented_udp_is_cut(start, west, east):
    send_plain_frames(east)
    check_checksums(east)
    node = start(bridge("west", "af_packet:east"))
    wire.send_datagrams(west, east, 500)
    node.wait_for("to_east.gso_count", 1)


@pytest.mark.parametrize(
    ("option", "mtu", "is_cut_by_device"),
    [("", 1400, True), ("", 1500, False), ("+offloads=false", 1400, False)],
)
def test_a_device_with_offloads(start, middle, west, option, mtu, is_cut_by_device):
    """The tap driver has them all, and hands its frames to the middle host's own kernel."""
    middle.sysctl("net.ipv4.conf.all.arp_ignore", 1)
    west.ip(f"link set eth0 mtu {mtu}")
    node = start(bridge("west", f"dpdk:net_tap0+iface=tap0{option}"))
    middle.ip(f"address add {wire.EAST}/24 dev tap0")
    assert node.control.read("to_east.offloads") == ("none" if option else "checksum segmentation")
    wire.transfer(west, middle, SIZE)
    assert node.count("to_east.gso_count") > 0
    assert (node.count("to_east.tso_count") > 0) == is_cut_by_device
    assert node.count("to_east.drops") == 0
    (link,) = json.loads(middle.run("ip", "-json", "-statistics", "link", "show", "tap0"))
    assert link["stats64"]["rx"]["packets"] > SIZE / 1500


@pytest.mark.parametrize("mtu", [1500, 9000])
def test_memif_joins_two_pipelines(start, middle, west, east, tmp_path, mtu):
    for host in (west, east):
        middle.ip(f"link set {host.name} mtu {mtu}")
        host.ip(f"link set eth0 mtu {mtu}")
    check_checksums(east)
    memif = f"memif:{tmp_path}/memif+mtu={mtu}"
    # It leaves its socket's file behind.
    start(bridge("west", f"{memif}+role=server")).kill()
    server = start(bridge("west", f"{memif}+role=server"))
    client = start(bridge(memif, "east"))
    wire.transfer(west, east, SIZE)
    assert client.count("from_west.byte_count") > SIZE
    assert client.count("from_west.copies") == 0
    server.kill()
    client.kill()


def test_tagged_frames_keep_their_tags_and_long_ones_are_counted(start, middle, west, east):
    middle.ip("link set west mtu 9000")
    west.ip("link set eth0 mtu 9000")
    node = start(bridge("af_packet:west", "af_packet:east"))
    with wire.listener(east) as raw:
        for tag in ("", "8100a007"):
            sent = wire.frame(1400, bytes.fromhex(tag))
            wire.send(west, [wire.frame(8000), sent])
            assert wire.receive(raw) == sent
    node.wait_for("to_east.drops", 2)
    assert node.control.read("to_east.last_error") == "Message too long"


def test_held_packets_do_not_stop_the_port(start):
    node = start("from :: PawlFromDevice(dpdk:net_null0) -> held :: Queue(50000) -> Idle")
    node.wait_for("held.length", 50_000)
    assert node.count("from.copies") > 0


class TestClicksElements:
    """On `pawl` alone: the others have their own."""

    @pytest.fixture
    def program(self, pawl):
        return [str(pawl.program)]

    def test_each_queue_runs_on_a_core_of_its_own(self, start, west, east):
        processors = sorted(os.sched_getaffinity(0))
        cores = [processors[0], processors[-1]]
        for host in (west, east):
            send_plain_frames(host)
        node = start(
            """
            DPDKInfo(20000);
            first :: FromDPDKDevice(0) -> out :: ToDPDKDevice(1);
            second :: FromDPDKDevice(0, BURST 256) -> out;
            FromDPDKDevice(1, QUEUE 0, PROMISC true) -> ToDPDKDevice(0, QUEUE 1, BLOCKING true);
            StaticThreadSched(first 0, second 1);
            """,
            *("--dpdk", *ISOLATED, "--lcores", f"0@{cores[0]},1@{cores[1]}"),
            *("--vdev", "net_af_packet0,iface=west,qpairs=2,framecnt=4096"),
            *("--vdev", "net_af_packet1,iface=east,framecnt=4096", "--"),
        )
        for _ in range(32):
            wire.transfer(west, east, 20_000)
        assert node.count("first.nb_rx_queues") == 2
        assert node.count("first.count") > 0
        assert node.count("second.count") > 0
        assert node.count("out.dropped") == 0
        assert node.count("out.hw_count") >= node.count("out.count") - 256 > 0
        assert os.sched_getaffinity(node.process.pid) == {cores[0]}

    def test_reading_can_be_paused(self, start):
        node = start("from :: FromDPDKDevice(net_null0, ACTIVE false) -> Discard")
        assert node.count("from.count") == 0
        node.control.write("from.active", b"true")
        wait_for("frames", lambda: node.count("from.count") > 0)
        node.control.write("from.active", b"false")
        node.control.write("from.reset_count", b"")
        assert node.count("from.count") == 0

    def test_a_port_may_be_absent(self, start):
        node = start("""
            FromDPDKDevice(7, ALLOW_NONEXISTENT true) -> Discard;
            InfiniteSource(LIMIT 3) -> to :: ToDPDKDevice(7, ALLOW_NONEXISTENT true);
        """)
        node.wait_for("to.dropped", 3)
