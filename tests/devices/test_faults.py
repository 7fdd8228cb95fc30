"""What the devices do when links fail, queues fill and frames do not fit."""

import signal
import time
from pathlib import Path

from devices import wire
from pawl_lab.waiting import wait_for

LONGEST_FRAME = 14 + 8 + 65535


def process_status(node):
    return Path(f"/proc/{node.process.pid}/stat").read_text().rpartition(")")[2].split()


def assert_sleeps(node):
    def ticks():
        return sum(map(int, process_status(node)[11:13]))

    before = ticks()
    time.sleep(0.3)  # The span to measure. A process that spun would use about 30 ticks of it.
    assert ticks() - before <= 2


def test_a_link_may_go_down_and_come_back(forwarder, middle, west, east):
    middle.ip("link set east down")
    forwarder.wait_for("from_east.link_downs", 1)
    wire.send(west, [wire.frame()] * 10)
    forwarder.wait_for("to_east.drops", 10)
    assert forwarder.control.read("to_east.last_error") == "Network is down"
    assert_sleeps(forwarder)

    middle.ip("link set east up")
    wait_for("the link", lambda: east.is_up("eth0") and middle.is_up("east"))
    wire.transfer(west, east, 1 << 20)
    assert_sleeps(forwarder)


def test_a_link_may_be_down_at_the_start(start, middle, west):
    middle.ip("link set west down")
    node = start("in :: PawlFromDevice(west) -> Discard")
    node.wait_for("in.link_downs", 1)
    middle.ip("link set west up")
    wait_for("the link", lambda: west.is_up("eth0"))
    wire.send(west, [wire.frame()])
    node.wait_for("in.count", 1)


def test_a_device_may_be_deleted(forwarder, middle, west):
    middle.ip("link delete east")
    wire.send(west, [wire.frame()] * 10)
    forwarder.wait_for("to_east.drops", 10)
    assert_sleeps(forwarder)


def test_a_full_device_drops_and_recovers(forwarder, middle, west, east):
    middle.run("tc", "qdisc", "add", "dev", "east", "root", "pfifo", "limit", "0")
    wire.send(west, [wire.frame()] * 100)
    forwarder.wait_for("to_east.drops", 100)
    middle.run("tc", "qdisc", "delete", "dev", "east", "root")
    wire.transfer(west, east, 1 << 20)


def test_a_stalled_device_never_blocks_the_pipeline(start, middle, east):
    middle.ip("link set east mtu 65000")
    shaper = "tbf rate 8kbit burst 128kb limit 1gb"
    middle.run("tc", "qdisc", "add", "dev", "east", "root", *shaper.split())
    node = start("InfiniteSource(LENGTH 60000, LIMIT 600) -> out :: PawlToDevice(east)")
    wait_for("every frame", lambda: node.count("out.count") + node.count("out.drops") == 600)
    assert node.count("out.drops") > 0
    assert node.control.read("out.last_error") == "Resource temporarily unavailable"


def test_a_refused_frame_costs_only_itself(forwarder, middle, west, east):
    middle.ip("link set east mtu 1000")
    frames = [wire.frame(length) for length in (100, 1400, 200, 1400, 1400, 300)]
    with wire.listener(east) as raw:
        pause(forwarder)  # So that they make one batch.
        wire.send(west, frames)
        forwarder.process.send_signal(signal.SIGCONT)
        assert [len(wire.receive(raw)) for _ in range(3)] == [100, 200, 300]
    forwarder.wait_for("to_east.drops", 3)
    assert forwarder.control.read("to_east.last_error") == "Message too long"


def test_frames_beyond_64_kib_are_dropped(start, middle):
    middle.ip("link set lo mtu 100000")
    node = start("in :: PawlFromDevice(lo) -> Discard")
    wire.send(middle, map(wire.frame, [LONGEST_FRAME + 1, 90000, LONGEST_FRAME]), "lo")
    node.wait_for("in.byte_count", LONGEST_FRAME)
    node.wait_for("in.drops", 2)


def test_frames_that_the_kernel_drops_are_counted(start, middle):
    node = start("in :: PawlFromDevice(lo) -> Discard")
    pause(node)
    wire.send(middle, [wire.frame(60000)] * 500, "lo")
    node.process.send_signal(signal.SIGCONT)
    dropped = node.count("in.kernel_drops")
    assert 0 < dropped < 400
    node.wait_for("in.count", 500 - dropped)
    assert node.count("in.kernel_drops") == dropped


def pause(node):
    node.process.send_signal(signal.SIGSTOP)
    wait_for("the process to stop", lambda: process_status(node)[0] == "T")
