"""Every case must give its stated results on `pawl`, and the same on Click and FastClick."""

import random

import pytest

from stock import arp_cases, basic_cases, ip_cases
from stock.frames import MAC_B, SERVER, ether, mac, patched, udp
from stock.runner import RAW_IP, Record, read_pcap, write_pcap

CASES = basic_cases.CASES + ip_cases.CASES + arp_cases.CASES


def check(case, outcome):
    assert outcome.outputs == case.outputs
    assert outcome.printed == case.printed
    assert outcome.handlers == case.handlers


@pytest.mark.parametrize(
    ("case", "delivery"),
    [
        pytest.param(case, delivery, id=f"{case.name}-{delivery}")
        for case in CASES
        for delivery in ["single", "batched"] + ["pulled"] * case.pulls
    ],
)
def test_on_pawl(pawl, case, delivery):
    check(case, case.run(pawl, delivery))


@pytest.mark.parametrize("case", [c for c in CASES if not c.not_on_click], ids=lambda c: c.name)
def test_on_click(click, case):
    if click.is_fastclick and case.not_on_fastclick:
        pytest.skip(f"FastClick differs from Click: {case.not_on_fastclick}")
    check(case, case.run(click))


def damaged(rng, packet):
    for _ in range(rng.randrange(3)):
        packet = patched(packet, rng.randrange(len(packet)), rng.randbytes(1))
    return packet[: rng.choice([len(packet), rng.randint(1, len(packet))])]


def test_damaged_packets_are_survived_and_accounted_for(pawl):
    rng = random.Random(0)
    originals = [ether(packet) for case in ip_cases.CASES for packet in case.packets]
    originals += [packet for case in arp_cases.CASES for packet in case.packets]
    packets = [damaged(rng, rng.choice(originals)) for _ in range(5000)]
    pipeline = """
        in -> t :: Tee -> ARPResponder(0/0 2:0:0:0:0:1) -> Discard;
        t[1] -> [1]q :: ARPQuerier(10.0.0.1/24, 2:0:0:0:0:1, CAPACITY 9, ENTRY_CAPACITY 5) -> Idle;
        t[2] -> c :: CheckIPHeader(14, CHECKSUM false) -> IPPrint(PAYLOAD hex) -> u :: Tee
            -> ICMPError(10.0.0.1, 12) -> CheckIPHeader -> IPPrint -> DecIPTTL -> q;
        u[1] -> f :: IPClassifier(tcp[8000] 1 or win 0 or type 3 or port 53, -) -> good :: Discard;
        f[1] -> Strip(60) -> GetIPAddress(2) -> Unstrip(200) -> good"""
    outcome = pawl.feed(pipeline, packets, delivery="batched", read=["c.drops", "good.count"])
    dropped, good = map(int, outcome.handlers.values())
    assert dropped + good == len(packets)
    assert min(dropped, good) > 1000


@pytest.mark.parametrize(
    ("keywords", "query", "forwarded"),
    [
        ("TIMEOUT 20ms", arp_cases.QUERY, 0),
        ("POLL_TIMEOUT 20ms", patched(arp_cases.QUERY, 0, mac(MAC_B)), 1),
        ("POLL_TIMEOUT 20ms, BROADCAST_POLL true", arp_cases.QUERY, 1),
    ],
    ids=["forgotten", "polled", "polled-by-broadcast"],
)
def test_old_neighbours_are_asked_again(anywhere, keywords, query, forwarded):
    write_pcap(anywhere.directory / "in.pcap", [Record(udp())], RAW_IP)
    pipeline = f"""f :: FromDump(in.pcap, ACTIVE false, STOP true)
        -> q :: ARPQuerier({arp_cases.ME}, {arp_cases.MY_MAC}, {keywords}) -> sent :: Discard;
        Idle -> [1]q[1] -> ToDump(out.pcap)"""
    steps = [f"write q.insert {SERVER} {MAC_B}", "wait 40ms", "write f.active true", "pause"]
    assert anywhere.script(pipeline, steps, ["sent.count"]).handlers == {
        "sent.count": str(forwarded)
    }
    assert [r.data for r in read_pcap(anywhere.directory / "out.pcap")] == [query]
