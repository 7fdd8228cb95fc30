"""Sources, pcap files, and queues between tasks and threads."""

import struct

import pytest

from pawl_lab.waiting import wait_for
from stock.frames import ether, udp
from stock.runner import MICROSECONDS, NANOSECONDS, RAW_IP, Record, read_pcap, write_pcap

DEFAULT_DATA = b"Random bullshit in a packet, at least 64 bytes long. Well, now it is."


def written(runner, name="out.pcap"):
    return [record.data for record in read_pcap(runner.directory / name)]


@pytest.mark.parametrize(
    ("arguments", "packets"),
    [
        ("LIMIT 2", [DEFAULT_DATA] * 2),
        (r"\<00ff>, 5, 2", [b"\x00\xff"] * 5),
        ("abc, 1, LENGTH 7", [b"abcabca"]),
        ("abc, 1, LENGTH 2", [b"ab"]),
        ("LIMIT 0", []),
    ],
)
@pytest.mark.parametrize("path", ["", "-> Unqueue(3)"], ids=["pushed", "pulled"])
def test_infinite_source(anywhere, arguments, packets, path):
    pipeline = f"s :: InfiniteSource({arguments}, STOP true) {path} -> ToDump(out.pcap)"
    assert anywhere.script(pipeline, read=["s.count"]).handlers == {"s.count": str(len(packets))}
    assert written(anywhere) == packets


def test_infinite_source_restarts_with_new_settings(anywhere):
    steps = ["pause", "write s.data xy", "write s.length 3", "write s.reset", "pause"]
    anywhere.script("s :: InfiniteSource(a, 2, STOP true) -> ToDump(out.pcap)", steps)
    assert written(anywhere) == [b"a", b"a", b"xyx", b"xyx"]


def test_a_full_queue_holds_its_source_back(anywhere):
    pipeline = """InfiniteSource(LIMIT 500) -> q :: Queue(3)
        -> Counter(COUNT_CALL 500 stop) -> d :: Discard(ACTIVE false)"""
    steps = ["wait 10ms", "write d.active true", "pause"]
    expected = {"q.drops": "0", "d.count": "500"}
    assert anywhere.script(pipeline, steps, list(expected)).handlers == expected


def test_unqueue_stops_at_its_limit(anywhere):
    pipeline = """s :: InfiniteSource -> u :: Unqueue(4, LIMIT 6)
        -> c :: Counter(COUNT_CALL 6 stop) -> Discard"""
    steps = ["pause", "write c.count_call 9 stop", "write u.limit 9", "pause"]
    expected = {"s.count": "9", "u.count": "9", "u.burst": "4"}
    assert anywhere.script(pipeline, steps, list(expected)).handlers == expected


@pytest.mark.parametrize(
    ("source", "sink"),
    [
        ("InfiniteSource(LIMIT 5) -> Queue -> Strip(1)", "Discard"),
        ("InfiniteSource(LIMIT 5) -> Queue", "ToDump(out.pcap)"),
        ("InfiniteSource(LIMIT 5)", "Unqueue -> Discard"),
        ("Idle", "Unqueue -> Discard"),
    ],
)
def test_consumers_sleep_when_there_is_nothing_to_pull(pawl, source, sink):
    _, control = pawl.serve(f"source :: {source} -> sink :: {sink}")
    if source != "Idle":
        wait_for("the packets", lambda: control.read("source.count") == "5")
    wait_for("the sink to sleep", lambda: control.read("sink.scheduled") == "false")


@pytest.mark.parametrize("capacity", [1, 64])
def test_queue_between_threads_loses_nothing_and_keeps_order(pawl, capacity):
    count = 5000
    numbers = [Record(struct.pack("!BI", side, n)) for side in (0, 1) for n in range(count)]
    write_pcap(pawl.directory / "a.pcap", numbers[:count])
    write_pcap(pawl.directory / "b.pcap", numbers[count:])
    pipeline = f"""
        a :: FromDump(a.pcap) -> q :: Queue({capacity}); b :: FromDump(b.pcap) -> q;
        q -> u :: Unqueue(8) -> ToDump(out.pcap) -> all :: Counter(COUNT_CALL {2 * count} stop);
        q[1] -> ToDump(spill.pcap) -> all -> Discard;
        StaticThreadSched(a 0, b 1, u 2)"""
    outcome = pawl.script(pipeline, read=["q.drops"], flags=["-j", "3"])
    passed, spilled = written(pawl), written(pawl, "spill.pcap")
    assert sorted(passed + spilled) == [record.data for record in numbers]
    assert outcome.handlers == {"q.drops": str(len(spilled))}
    for side in (0, 1):
        stream = [packet for packet in passed if packet[0] == side]
        assert stream == sorted(stream)


def test_no_wake_up_is_lost_between_threads(pawl):
    pipeline = """s :: InfiniteSource(LIMIT 20000) -> q :: Queue(1)
        -> Counter(COUNT_CALL 20000 stop) -> d :: Discard; StaticThreadSched(s 0, d 1)"""
    assert pawl.script(pipeline, read=["q.drops"], flags=["-j", "2"]).handlers == {"q.drops": "0"}


def test_counter_rates_are_in_proportion(pawl):
    pipeline = "s :: InfiniteSource(LENGTH 100, LIMIT 50, STOP true) -> c :: Counter -> Discard"
    outcome = pawl.script(pipeline, ["pause", "wait 2ms"], ["c.rate", "c.byte_rate", "c.bit_rate"])
    packets, size, bits = map(float, outcome.handlers.values())
    assert 0 < packets < size < bits


@pytest.mark.parametrize(("magic", "scale"), [(MICROSECONDS, 1000), (NANOSECONDS, 1)])
@pytest.mark.parametrize("order", "<>")
def test_dump_keeps_times_and_lengths(anywhere, magic, scale, order):
    records = [Record(b"abcdef", 5, 999), Record(b"gh", 6, 0, cut=100)]
    write_pcap(anywhere.directory / "in.pcap", records, magic=magic, order=order)
    pipeline = """f :: FromDump(in.pcap, STOP true) -> t :: ToDump(nano.pcap, 4)
        -> ToDump(micro.pcap, NANO false, EXTRA_LENGTH false, UNBUFFERED true)"""
    expected = {"f.count": "2", "f.encap": "ETHER", "t.count": "2", "t.filename": "nano.pcap"}
    assert anywhere.script(pipeline, read=list(expected)).handlers == expected
    assert read_pcap(anywhere.directory / "nano.pcap") == [
        Record(b"abcd", 5, 999 * scale, cut=2),
        records[1],
    ]
    assert read_pcap(anywhere.directory / "micro.pcap") == [
        Record(b"abcdef", 5, 999 * scale // 1000),
        Record(b"gh", 6),
    ]


def test_force_ip(anywhere):
    good = [ether(udp()), ether(b"\0\5\x08\0" + udp(), kind=0x8100)]
    bad = [ether(udp(), kind=0x0806), ether(udp()[:19]), ether(b"\x44" + udp()[1:]), b"short"]
    write_pcap(anywhere.directory / "in.pcap", [Record(frame) for frame in good + bad])
    anywhere.script("""f :: FromDump(in.pcap, FORCE_IP true, STOP true)
        -> IPClassifier(dst udp port 53) -> ToDump(out.pcap); f[1] -> ToDump(bad.pcap)""")
    assert (written(anywhere), written(anywhere, "bad.pcap")) == (good, bad)


def test_raw_ip_files(anywhere):
    write_pcap(anywhere.directory / "in.pcap", [Record(udp())], RAW_IP)
    pipeline = """f :: FromDump(in.pcap, STOP true)
        -> IPPrint(OUTFILE text) -> ToDump(out.pcap, ENCAP IP)"""
    assert anywhere.script(pipeline, read=["f.encap"]).handlers == {"f.encap": "IP"}
    line = "1.000000: 10.0.0.2.1234 > 10.0.1.2.53: udp 8\n"
    assert (anywhere.directory / "text").read_text() == line
    assert struct.unpack_from("=I", (anywhere.directory / "out.pcap").read_bytes(), 20) == (RAW_IP,)


@pytest.mark.parametrize("path", ["", "-> Unqueue"], ids=["pushed", "pulled"])
def test_timing_holds_packets_until_they_are_due(pawl, path):
    times = [(1, 0), (1, 5000), (3600, 0)]
    write_pcap(pawl.directory / "in.pcap", [Record(b"x", *time) for time in times])
    pipeline = f"f :: FromDump(in.pcap, true) {path} -> Counter(COUNT_CALL 2 stop) -> Discard"
    assert pawl.script(pipeline, ["pause", "wait 10ms"], ["f.count"]).handlers == {"f.count": "2"}


def test_a_damaged_file_is_reported_after_its_good_packets(pawl):
    path = pawl.directory / "in.pcap"
    write_pcap(path, [Record(b"whole"), Record(b"broken")])
    path.write_bytes(path.read_bytes()[:-2])
    done = pawl.execute("FromDump(in.pcap, STOP true) -> ToDump(out.pcap)")
    assert written(pawl) == [b"whole"]
    assert "in.pcap: truncated dump file" in done.stderr
    assert done.returncode == 1
