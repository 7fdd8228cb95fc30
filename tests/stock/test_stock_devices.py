"""FromDevice, ToDevice, FromHost and ToHost, on veth and tap devices in namespaces."""

import socket
import subprocess
from contextlib import contextmanager

import pytest

from devices import wire
from pawl_lab.control import Control
from pawl_lab.waiting import wait_for
from stock.frames import ether, udp
from stock.runner import read_pcap


@pytest.fixture
def hosts(make_host):
    """`near`, which runs the pipeline, and `far`. A veth pair joins their eth0 devices."""
    near, far = make_host("near"), make_host("far")
    near.ip(f"link add eth0 type veth peer name eth0 netns {far.netns}", "link set eth0 up")
    far.ip("link set eth0 up")
    wait_for("the link", lambda: near.is_up("eth0") and far.is_up("eth0"))
    return near, far


@contextmanager
def running(runner, host, pipeline):
    control = Control(runner.directory / "control")
    command = host.command(runner.program, "-u", control.path, "-e", pipeline)
    with subprocess.Popen(command, cwd=runner.directory) as process:
        try:
            wait_for("the pipeline", lambda: control.path.exists() or process.poll() is not None)
            wait_for("its control socket", lambda: host.run("ss", "-xlH", "src", control.path))
            control.read("version")
            yield control
        finally:
            process.terminate()
    assert process.returncode == 0


def wait_for_value(control, handler, value):
    wait_for(f"{handler} to be {value}", lambda: control.read(handler) == str(value), timeout=10)


def test_frames_come_back_in_order_and_are_not_read_again(anywhere, hosts):
    near, far = hosts
    frames = [wire.frame(60 + 14 * n, seed=n) for n in range(100)]
    pipeline = "f :: FromDevice(eth0, METHOD LINUX, OUTBOUND true) -> Queue -> ToDevice(eth0)"
    with running(anywhere, near, pipeline) as control, wire.listener(far) as link:
        for frame in frames:
            link.send(frame)
            assert wire.receive(link) == frame
        assert control.read("f.count") == "100"
        assert control.read("f.encap") == "ETHER"


def test_from_device_keywords(pawl, hosts):
    near, far = hosts
    long, other = ether(udp(data=bytes(100))), wire.frame()
    pipeline = """
        inbound :: FromDevice(eth0, true, 64, FORCE_IP true) -> ToDump(ip.pcap);
        inbound[1] -> rest :: Discard;
        both :: FromDevice(eth0, OUTBOUND true) -> Discard;
        one :: FromDevice(eth0, PROTOCOL 0x88b5) -> Discard"""
    with running(pawl, near, pipeline) as control:
        wire.send(near, [other])
        wire.send(far, [long, other])
        for handler, value in {"inbound": 2, "rest": 1, "both": 3, "one": 1}.items():
            wait_for_value(control, f"{handler}.count", value)
        assert control.read("inbound.kernel_drops") == "0"
        assert "promiscuity 1" in near.run("ip", "-d", "link", "show", "eth0")
    (record,) = read_pcap(pawl.directory / "ip.pcap")
    assert (record.data, record.cut) == (long[:64], len(long) - 64)


def test_to_device_sorts_sent_frames_from_refused_ones(pawl, hosts):
    near, _ = hosts
    pipeline = """InfiniteSource(LIMIT 50) -> q :: Queue; InfiniteSource(LIMIT 3, LENGTH 3000) -> q;
        q -> t :: ToDevice(eth0) -> sent :: Discard; t[1] -> refused :: Discard"""
    with running(pawl, near, pipeline) as control:
        wait_for_value(control, "sent.count", 50)
        wait_for_value(control, "refused.count", 3)
        wait_for_value(control, "t.scheduled", "false")


def test_to_device_waits_for_a_busy_link(pawl, hosts):
    near, far = hosts
    two_frames_at_a_time = "qdisc add dev eth0 root tbf rate 20mbit burst 3000 limit 3000"
    near.run("tc", "-batch", "-", stdin=two_frames_at_a_time)
    pipeline = """InfiniteSource(LIMIT 100, LENGTH 1000, BURST 32) -> Queue
        -> ToDevice(eth0) -> sent :: Discard"""
    with running(pawl, near, pipeline) as control:
        wait_for_value(control, "sent.count", 100)
        statistic = "/sys/class/net/eth0/statistics/rx_packets"
        wait_for("every frame", lambda: far.run("cat", statistic).strip() == "100")


def test_tcp_crosses_a_tap_and_a_veth(anywhere, hosts):
    near, far = hosts
    far.ip(f"address add {wire.EAST}/24 dev eth0")
    far.run("ethtool", "-K", "eth0", "tx", "off")
    near.sysctl("net.ipv4.conf.eth0.arp_ignore", 8)
    near.sysctl("net.ipv4.conf.eth0.rp_filter", 1)
    pipeline = """
        h :: FromHost(tap0, 10.9.0.1/24, ETHER 02:00:00:00:00:01) -> Queue(4) -> ToDevice(eth0);
        FromDevice(eth0, METHOD LINUX) -> t :: ToHost(tap0)"""
    with running(anywhere, near, pipeline) as control:
        wire.transfer(near, far, 200_000)
        assert (control.read("h.dev_name"), control.read("t.drops")) == ("tap0", "0")
        assert "02:00:00:00:00:01" in near.run("ip", "link", "show", "tap0")
    assert "tap0" not in near.run("ip", "link")


def test_from_host_routes_pauses_and_survives_losing_its_device(pawl, hosts):
    near, _ = hosts
    pipeline = """
        h :: FromHost(tap0, 10.9.0.1/24, GATEWAY 10.9.0.2) -> c :: Classifier(12/0806, -);
        c[0] -> ARPResponder(10.9.0.2 02:00:00:00:00:02) -> ToHost(tap0);
        c[1] -> IPFilter(allow dst 10.9.9.9 and udp) -> d :: Discard;
        FromHost(tap1, 10.8.0.1/24) -> Discard;
        slow :: FromHost(tap2, 10.7.0.1/24) -> q :: Queue(2) -> sink :: Discard(ACTIVE false)"""
    with (
        running(pawl, near, pipeline) as control,
        near.open_socket(socket.AF_INET, socket.SOCK_DGRAM) as sender,
    ):
        near.ip("link delete tap1")
        sender.sendto(b"through the gateway", ("10.9.9.9", 9))
        wait_for_value(control, "d.count", 1)

        wire.send(near, [wire.frame()] * 10, "tap2")
        wait_for_value(control, "slow.signal", "false")
        control.write("sink.active", b"true")
        wait_for_value(control, "sink.count", 10)
        assert control.read("q.drops") == "0"
