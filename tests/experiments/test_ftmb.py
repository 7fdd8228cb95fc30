"""The FTMB baseline's master and logger, in one process with no device between them."""

import time

import pytest

from pawl_lab import paths
from pawl_lab.waiting import wait_for
from stock.frames import MAC_A, MAC_C, ether, udp
from stock.runner import Runner

FRAME = ether(udp(data=b"payload"))
NAT = "FTCIPRewriter(pattern 192.0.2.1 1024-65535 - - 0 1, drop, OUTSIDE 1)"


def pair(box, link="Null", keywords="STALL 0"):
    """`link` is on the way from the master to the logger."""
    return f"""
        require(package "{paths.pawl().with_name("ftmb")}");
        logger :: FTMBLogger({MAC_A}, {MAC_C});
        master :: FTMBMaster({MAC_C}, {MAC_A}, {keywords});
        master [0, 1] => box :: {box} [0, 1] => [0, 1] master;
        logger [2] -> [2] master [2] -> link :: {link} -> [2] logger;
    """


def serve(pawl, nodes, limit):
    _, control = pawl.serve(f"""{nodes}
        source :: InfiniteSource(\\<{FRAME.hex()}>, LIMIT {limit}) -> logger;
        logger -> out :: Counter -> Discard;
        Idle -> [1] logger [1] -> Discard;
    """)
    return control


def number(control, handler):
    return int(control.read(handler))


@pytest.mark.parametrize("port", [0, 1])
def test_it_forwards_with_a_pal_for_each_write(tmp_path, port):
    frames = [ether(udp(sport=1000 + n)) for n in range(100)]
    wiring = f"in -> [{port}] logger [{port}] -> out0; Idle -> [{1 - port}] logger [{1 - port}]"
    counts = ["box.count", "master.write_pals", "logger.logged", "logger.pals", "logger.released"]
    outcome = Runner(paths.pawl(), tmp_path).feed(
        f"{pair('FTCMonitor', 'Counter')} {wiring} -> Discard",
        frames,
        delivery="batched",
        read=[*counts, "link.count", "logger.last_pals"],
    )
    assert outcome.outputs == [frames]
    assert [outcome.handlers[name] for name in counts] == ["100"] * len(counts)
    assert outcome.handlers["link.count"] == "200"  # Each PAL is a frame of its own.
    packet, kind, _, accesses = outcome.handlers["logger.last_pals"].split()
    assert (packet, kind, accesses) == ("100", "write", "100")


def test_it_logs_reads(pawl):
    control = serve(pawl, pair(NAT), 100)
    wait_for("the packets", lambda: number(control, "out.count") == 100)
    # One packet makes the mapping, and the others look it up.
    reads, writes = (number(control, f"master.{kind}_pals") for kind in ("read", "write"))
    assert reads > 90 > writes > 0
    assert number(control, "logger.pals") == reads + writes


def test_a_middlebox_without_state_needs_no_pal(pawl):
    control = serve(pawl, pair("{ input [0, 1] => [0, 1] output }"), 10)
    wait_for("the packets", lambda: number(control, "out.count") == 10)
    assert number(control, "logger.pals") == 0


def test_a_packet_waits_for_its_pal(pawl):
    gate = """{ input -> kind :: Classifier(14/02, -);
                kind [0] -> Queue -> pals :: Unqueue(LIMIT 0) -> output; kind [1] -> output }"""
    control = serve(pawl, pair("FTCMonitor", gate), 10)
    for pals in (0, 4, 10):
        control.write("link/pals.limit", pals)
        wait_for("the logger", lambda n=pals: number(control, "logger.held") == 10 - n)
        assert number(control, "logger.pals") == number(control, "out.count") == pals
    assert number(control, "logger.lost_pals") == 0


def test_it_stalls_for_snapshots(pawl):
    began = time.monotonic()
    control = serve(pawl, pair("FTCMonitor", keywords="STALL 6ms, PERIOD 50ms"), -1)
    wait_for("snapshots", lambda: number(control, "master.stalls") >= 5)
    # The source never rests, so a master that did not wait one out would meet it again at once.
    assert number(control, "master.stalls") <= (time.monotonic() - began) / 0.05 + 2
    passed = number(control, "out.count")
    wait_for("more packets", lambda: number(control, "out.count") > passed)


def test_a_stall_must_leave_time_for_packets(pawl):
    wiring = "Idle -> logger -> Discard; Idle -> [1] logger [1] -> Discard"
    done = pawl.run("-e", pair("FTCMonitor", keywords="STALL 50ms") + wiring)
    assert done.returncode != 0
    assert "STALL must be shorter than PERIOD" in done.stderr
