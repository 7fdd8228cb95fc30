"""SimpleNAT and MazuNAT, given Ethernet frames as a bump in the wire is."""

from itertools import permutations

import pytest

from nat.packets import ALICE, BOB, PUBLIC, SERVER, echo, fragments, ipv6, tcp, udp, unreachable
from stock import frames
from stock.frames import MAC_A, MAC_B

A, B, S, P = (ALICE, 5000), (BOB, 6000), (SERVER, 53), (PUBLIC, 5000)


def out(packet, **header):
    return frames.ether(packet, src=MAC_A, dst=MAC_B, **header)


def back(packet, **header):
    return frames.ether(packet, src=MAC_B, dst=MAC_A, **header)


def run(runner, packets, nat=f"SimpleNAT({PUBLIC})", **options):
    pipeline = f"in -> side :: Classifier(11/0a, -); side [0, 1] => nat :: {nat} => out0, out1"
    return runner.feed(pipeline, packets, **options)


@pytest.mark.parametrize("delivery", ["single", "batched"])
def test_each_protocol_crosses(anywhere, delivery):
    inside = [udp(A, S), tcp(A, S), echo(8, ALICE, SERVER, 1), unreachable(udp(S, A), ALICE)]
    left = [udp(P, S), tcp(P, S), echo(8, PUBLIC, SERVER, 1), unreachable(udp(S, P), PUBLIC)]
    outside = [udp(S, P), tcp(S, P), echo(0, SERVER, PUBLIC, 1), unreachable(tcp(P, S), SERVER)]
    entered = [udp(S, A), tcp(S, A), echo(0, SERVER, ALICE, 1), unreachable(tcp(A, S), SERVER)]
    packets = [*map(out, inside), *map(back, outside)]
    outcome = run(anywhere, packets, delivery=delivery, read=["nat/rw.mappings"])
    assert outcome.outputs == [[*map(out, left)], [*map(back, entered)]]
    assert outcome.handlers["nat/rw.mappings"].splitlines() == [
        f"{protocol} {ALICE}:5000 {SERVER}:53 => {PUBLIC}:5000 {SERVER}:53"
        for protocol in ("tcp", "udp")
    ]


def test_it_works_without_a_link_header(anywhere):
    pipeline = f"""in -> Strip(14) -> CheckIPHeader -> nat :: SimpleNAT({PUBLIC}) => out0, out1;
        Idle -> [1] nat"""
    outcome = anywhere.feed(pipeline, [out(udp(A, S)), out(udp(B, P))])
    assert outcome.outputs == [[udp(P, S)], [udp((PUBLIC, 6000), A)]]


def test_only_arp_crosses_untranslated(anywhere):
    arp = frames.who_has(BOB, ALICE, MAC_A)[14:]
    passed = [out(arp, kind=0x0806), out(b"\0\5\x08\x06" + arp, kind=0x8100)]
    refused = [
        out(ipv6(), kind=0x86DD),
        out(frames.ip(47, bytes(20))),
        out(b"\0\1\1\x40" + udp(A, S), kind=0x8847),
        out(udp(A, S)[:-1]),
        out(b""),
        out(arp[:10], kind=0x0806),
        back(ipv6(), kind=0x86DD),
    ]
    others = [out(tcp(A, S, frames.ACK)), back(udp(S, A)), out(frames.icmp(13, data=bytes(12)))]
    read = ["nat/others/sorter.drops", "nat/rw.drops_unmapped", "nat/rw.drops_invalid"]
    read += ["nat/others/errors.drops"]
    outcome = run(anywhere, [*passed, *refused, *others, back(arp, kind=0x0806)], read=read)
    assert outcome.outputs == [passed, [back(arp, kind=0x0806)]]
    assert list(outcome.handlers.values()) == [str(len(refused)), "1", "1", "1"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (udp(A, S, bytes(range(60))), udp(P, S, bytes(range(60)))),
        (echo(8, ALICE, SERVER, 1, bytes(60)), echo(8, PUBLIC, SERVER, 1, bytes(60))),
    ],
    ids=["udp", "echo"],
)
def test_fragments_cross_in_any_order(anywhere, before, after):
    orders = list(permutations(fragments(before, 24)))
    assert len(orders) == 6
    sent = run(anywhere, [out(piece) for order in orders for piece in order]).outputs[0]
    assert sorted(sent) == sorted(6 * [*map(out, fragments(after, 24))])


def test_fragments_with_no_session_or_no_first_stay_behind(anywhere):
    unwanted = map(back, reversed(fragments(udp(S, P, bytes(60)), 24)))
    headless = map(out, fragments(udp(A, S, bytes(60)), 24)[1:])
    assert run(anywhere, [*unwanted, *headless]).outputs == [[], []]


def test_a_hairpinned_frame_is_addressed_to_its_sender(anywhere):
    nat = f"SimpleNAT({PUBLIC}, FORWARD udp 7000-7009 {BOB} 5995)"
    first, second, third = fragments(udp(A, (PUBLIC, 7005), bytes(60)), 24)
    outcome = run(anywhere, [out(second), out(first), out(third)], nat)
    assert outcome.outputs == [[], [*map(back, fragments(udp(P, B, bytes(60)), 24))]]


def test_limits_drop_and_count(anywhere):
    nat = f"SimpleNAT({PUBLIC}, PORTS 5000-5000, MAPPING_CAPACITY 2)"
    packets = [udp(A, S), udp(B, S), udp(A, (SERVER, 54)), udp(A, (SERVER, 55))]
    read = ["nat/rw.drops_no_port", "nat/rw.drops_table_full", "nat/rw.aborts"]
    outcome = run(anywhere, [*map(out, packets)], nat, read=read)
    assert outcome.outputs[0] == [out(udp(P, S)), out(udp(P, (SERVER, 54)))]
    assert list(outcome.handlers.values()) == ["1", "1", "0"]


def test_mazu_spreads_hosts_over_a_pool_with_random_ports(anywhere):
    packets = [out(udp((f"10.0.0.{host}", 5000), S)) for host in range(1, 61)]
    sent = run(anywhere, packets, "MazuNAT(192.0.2.0/29)").outputs[0]
    assert {frame[29] for frame in sent} == {1, 2, 3, 4, 5, 6}
    assert len({frame[26:30] + frame[34:36] for frame in sent}) == 60
    assert len({frame[34:36] for frame in sent}) > 50
