"""FTCMonitor, FTCCounter and FTCGen, outside any region."""

import pytest

from pawl_lab.waiting import wait_for
from stock.frames import CLIENT, SERVER, ether, tcp, udp, who_has
from stock.runner import Record, write_pcap

FRAMES = [
    ether(udp(1, 53, b"a" * 100)),
    ether(tcp(2, 80)),
    who_has(SERVER, CLIENT, "02:00:00:00:00:0a"),
    ether(udp(1, 53, b"b" * 100)),
    ether(udp(3, 53))[:30],
]
BYTES = sum(map(len, FRAMES))


def eventually(control, handler, accept):
    wait_for(handler, lambda: accept(control.read(handler).strip()), 30)


@pytest.mark.parametrize("delivery", ["single", "batched"])
def test_packets_pass_unchanged_and_are_counted(installed, delivery):
    pipeline = "in -> m :: FTCMonitor -> c :: FTCCounter -> g :: FTCGen(STATE_SIZE 5000) -> out0"
    expected = {"m.count": 5, "m.byte_count": BYTES, "m.flows": 0}
    expected |= {"c.count": 5, "c.byte_count": BYTES, "g.count": 5}
    outcome = installed.feed(pipeline, FRAMES, delivery=delivery, read=list(expected))
    assert outcome.outputs == [FRAMES]
    assert outcome.handlers == {name: str(value) for name, value in expected.items()}


def test_flows_are_listed_and_a_full_table_drops_nothing(installed):
    frames = [*FRAMES, ether(udp(4, 53))]
    pipeline = "in -> m :: FTCMonitor(PER_FLOW true, CAPACITY 2) -> out0"
    outcome = installed.feed(pipeline, frames, read=["m.flows", "m.untracked", "m.top_flows"])
    assert outcome.outputs == [frames]
    listing = f"17 {CLIENT}:1 {SERVER}:53 2 284\n6 {CLIENT}:2 {SERVER}:80 1 54"
    assert list(outcome.handlers.values()) == ["2", "1", listing]


def test_idle_flows_expire(installed):
    write_pcap(installed.directory / "in.pcap", [Record(frame) for frame in FRAMES])
    monitor = "m :: FTCMonitor(PER_FLOW true, TIMEOUT 10ms)"
    _, control = installed.serve(f"FromDump(in.pcap) -> {monitor} -> Discard")
    eventually(control, "m.count", "5".__eq__)
    eventually(control, "m.flows", "0".__eq__)
    assert control.read("m.untracked").strip() == "0"


@pytest.mark.parametrize(("sharing", "variables"), [(1, 4), (2, 2), (4, 1)])
def test_threads_share_variables_and_lose_no_count(installed, sharing, variables):
    pipeline = f"m :: FTCMonitor(SHARING {sharing}) -> g :: FTCGen(SHARING {sharing}) -> Discard;"
    for thread in range(4):
        pipeline += f"s{thread} :: InfiniteSource(LENGTH 60, LIMIT 5000, BURST 8) -> m;"
        pipeline += f"StaticThreadSched(s{thread} {thread});"
    _, control = installed.serve(pipeline, "-j", "4")
    eventually(control, "g.count", "20000".__eq__)
    values = [int(control.read(f"m.{name}")) for name in ("count", "byte_count", "variables")]
    assert values == [20000, 20000 * 60, variables]


@pytest.mark.parametrize("handler", ["reset", "reset_counts"])
def test_reset_clears_one_counter(installed, handler):
    pipeline = "in -> a :: FTCCounter -> b :: FTCCounter -> out0"
    read = ["a.count", "a.byte_count", "b.count"]
    outcome = installed.feed(pipeline, FRAMES, after=[f"a.{handler}"], read=read)
    assert list(outcome.handlers.values()) == ["0", "0", "5"]


def test_the_counter_calls_handlers_at_its_thresholds(installed):
    _, control = installed.serve("""
        first :: InfiniteSource(LENGTH 60, LIMIT 3) -> c :: FTCCounter(
            COUNT_CALL 3 second.active true, BYTE_COUNT_CALL 181 other.reset) -> Discard;
        second :: InfiniteSource(LENGTH 60, LIMIT 4, ACTIVE false) -> other :: FTCCounter -> c;
    """)
    eventually(control, "c.count", "7".__eq__)
    eventually(control, "other.count", "0".__eq__)
    assert control.ask("WRITE c.count_call 7 nobody.reset") == 520
    assert control.read("c.count_call").strip() == "3"
    control.write("c.count_call", "7 reset")
    eventually(control, "c.count", "0".__eq__)


def test_the_rate_rises_and_falls_with_the_traffic(installed):
    _, control = installed.serve("s :: InfiniteSource(LENGTH 60) -> c :: FTCCounter -> Discard")
    for handler in ("c.rate", "c.byte_rate", "c.bit_rate"):
        eventually(control, handler, lambda value: float(value) > 100)
    control.write("s.active", "false")
    eventually(control, "c.rate", lambda value: float(value) < 100)


@pytest.mark.parametrize(
    ("element", "message"),
    [
        ("FTCMonitor(SHARING 0)", "1 or more"),
        ("FTCMonitor(CAPACITY 0)", "CAPACITY must be"),
        ("FTCMonitor(TIMEOUT 0)", "TIMEOUT must be positive"),
        ("FTCGen(7)", "from 8 to 65536"),
        ("FTCGen(65537)", "from 8 to 65536"),
        ("FTCCounter(COUNT_CALL soon stop)", "COUNT HANDLER"),
        ("FTCCounter(COUNT_CALL 1 count)", "no write handler"),
    ],
)
def test_bad_settings_are_refused(installed, element, message):
    done = installed.execute(f"Idle -> {element} -> Discard", "-q")
    assert done.returncode == 1
    assert message in done.stderr
