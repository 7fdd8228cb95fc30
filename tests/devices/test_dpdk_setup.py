"""Opening DPDK ports: what is refused, with which remedy, and what is left alone."""

import subprocess
from pathlib import Path

import pytest

from pawl_lab import paths
from pawl_lab.devices import ISOLATED


@pytest.fixture
def refusal(middle):
    def refuse(*words):
        command = middle.command(paths.pawl(), "-q", *words)
        done = subprocess.run(command, capture_output=True, text=True, timeout=30)
        assert (done.returncode, done.stdout) == (1, "") or "Usage" in done.stdout, done
        return done.stderr

    return refuse


@pytest.mark.parametrize(
    ("device", "phrases"),
    [
        ("dpdk:3", ["has no port 3", "PCI address", "--vdev"]),
        ("dpdk:net_nothing", ["cannot open dpdk:net_nothing", "such as net_tap0"]),
        ("af_xdp:absent0", ["no network device is named 'absent0'", "ip link"]),
        ("af_xdp:west+queues=3", ["west has 1 receive queues", "ethtool -L west"]),
        ("dpdk:net_tap0+queues=100", ["at most 16 receive queues", "lower `queues`"]),
        ("dpdk:net_null0+buffers=1024", ["needs at least", "raise `buffers`"]),
        ("memif:@nobody", ["no server listens at memif:@nobody", "+role=server"]),
        ("memif:/absent/socket+role=server", ["the socket's directory"]),
        ("memif:@x+role=master", ["role must be server or client"]),
    ],
)
def test_a_port_that_cannot_be_opened(refusal, west, device, phrases):
    message = refusal("-e", f"dev :: PawlFromDevice({device}) -> Discard")
    assert "config:1: dev :: PawlFromDevice" in message
    assert all(phrase in message for phrase in phrases), message


@pytest.mark.parametrize(
    ("pipeline", "phrase"),
    [
        ("PawlFromDevice(memif:@x+queues=0) -> Discard", "queues must be from 1 to"),
        ("PawlFromDevice(af_xdp:eth0+mtu=9000) -> Discard", "ip link set eth0 mtu 9000"),
        ('Idle -> PawlToDevice("af_xdp:eth0,iface=eth1")', "cannot hold a comma"),
        ("Idle -> PawlToDevice(af_xdp:eth0+iface=eth1)", "has no option 'iface'"),
        ("PawlFromDevice(dpdk:0+queues=2) -> PawlToDevice(dpdk:0+queues=3)", "two sets of options"),
        ("PawlFromDevice(dpdk:0) -> Discard; FromDPDKDevice(0, 0) -> Discard", "reads queue 0"),
    ],
)
def test_checking_finds_bad_names(pawl, pipeline, phrase):
    done = pawl.run("--check", "-e", pipeline)
    assert done.returncode == 1
    assert phrase in done.stderr


def test_checking_opens_nothing(pawl):
    pipeline = "PawlFromDevice(dpdk:ffff:00:00.0+queues=4) -> ToDPDKDevice(5)"
    done = pawl.run("--check", "--dpdk", "-l", "999", "--", "-e", pipeline)
    assert (done.returncode, done.stderr) == (0, "")


def test_missing_hugepages(refusal):
    if "HugePages_Total:       0" not in Path("/proc/meminfo").read_text():
        pytest.skip("this machine has hugepages")
    message = refusal("--dpdk", "--no-pci", "--in-memory", "--", "-e", "Idle")
    assert "sysctl vm.nr_hugepages" in message
    assert "--no-huge" in message


@pytest.mark.parametrize(
    ("words", "phrase"),
    [
        (["--dpdk", *ISOLATED], "end the arguments of --dpdk with --"),
        (["--dpdk", *ISOLATED, "--colour", "--"], "check any arguments of --dpdk"),
        (["--dpdk", *ISOLATED, "a.click", "--"], "check any arguments of --dpdk"),
    ],
)
def test_bad_arguments_for_dpdk(refusal, words, phrase):
    assert phrase in refusal("-e", "Idle", *words)


def test_af_xdp_refuses_to_miss_a_queue(refusal, middle):
    middle.ip("link add wide numrxqueues 2 type veth peer name other")
    assert "ethtool -L wide rx 1" in refusal("-e", "PawlFromDevice(af_xdp:wide) -> Discard")


def test_too_little_memory(refusal):
    message = refusal(
        "--dpdk",
        *ISOLATED[:-1],
        "32",
        "--",
        "-e",
        "FromDPDKDevice(net_null0+buffers=99999) -> Idle",
    )
    assert "no memory" in message
    assert "-m MEGABYTES" in message


def test_an_interface_keeps_its_address(refusal, west):
    pipeline = "FromDPDKDevice(af_packet:west, MAC 02:00:00:00:00:09) -> Discard"
    assert "set them with `ip link`" in refusal("-e", pipeline)


def test_af_xdp_refuses_a_jumbo_mtu(refusal, middle, west):
    middle.ip("link set west mtu 3201")
    assert "ip link set west mtu 3200" in refusal("-e", "PawlFromDevice(af_xdp:west) -> Discard")


def test_two_names_for_one_port(refusal):
    words = ["--dpdk", *ISOLATED, "--vdev", "net_null0", "--"]
    assert "are one port" in refusal(*words, "-e", "FromDPDKDevice(0) -> ToDPDKDevice(net_null0)")


@pytest.mark.parametrize("kind", ["af_packet", "af_xdp"])
@pytest.mark.parametrize("promiscuous", ["off", "on"])
def test_only_the_named_interface_changes_and_only_for_a_while(
    start, middle, west, east, kind, promiscuous
):
    def state(device):
        return middle.run("ip", "-details", "link", "show", device)

    middle.ip(f"link set west promisc {promiscuous}")
    before = {device: state(device) for device in ("west", "east")}
    node = start(f"PawlFromDevice({kind}:west, PROMISC true) -> Discard")
    assert f"promiscuity {1 + (promiscuous == 'on')}" in state("west")
    assert state("east") == before["east"]
    node.process.terminate()
    assert node.process.wait(10) == 0
    assert {device: state(device) for device in before} == before
