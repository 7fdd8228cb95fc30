"""The rewriters give the stated packets on every host, and Click's own give the same."""

import re
from dataclasses import dataclass

import pytest

from nat.packets import ALICE, BOB, PUBLIC, SERVER, echo, tcp, udp, unreachable
from stock import frames

A, B, S = (ALICE, 5000), (BOB, 5000), (SERVER, 53)
IP = "in -> Strip(14) -> CheckIPHeader"
SIDES = f"{IP} -> side :: IPClassifier(src net 10.0.0.0/8, -)"


def public(port):
    return PUBLIC, port


def two_sided(element, preamble=""):
    return f"{preamble} {SIDES}; side [0, 1] => rw :: {element} => out0, out1"


@dataclass
class Case:
    pipeline: str  # With Click's class names.
    steps: list  # (packet, output, result), or (packet,) for one that is dropped.
    size: int


CASES = {
    "sequential ports": Case(
        two_sided(f"IPRewriter(pattern {PUBLIC} 2000-2001# - - 0 1, drop)"),
        [
            (udp(A, S), 0, udp(public(2000), S)),
            (udp(B, S), 0, udp(public(2001), S)),
            (udp((BOB, 1), S),),
            (udp(A, S), 0, udp(public(2000), S)),
            (udp(S, public(2001)), 1, udp(S, B)),
            (udp((SERVER, 54), public(2001)),),
            (tcp(A, S, frames.ACK), 0, tcp(public(2000), S, frames.ACK)),
            (tcp(S, public(2000), frames.RST), 1, tcp(S, A, frames.RST)),
        ],
        size=3,
    ),
    "own port first, once for each peer": Case(
        two_sided(f"IPRewriter(pattern {PUBLIC} 5000-5001 - - 0 1, discard, UDP_TIMEOUT 1min)"),
        [
            (udp(A, S), 0, udp(public(5000), S)),
            (udp(B, S), 0, udp(public(5001), S)),
            (udp(B, (SERVER, 54)), 0, udp(public(5000), (SERVER, 54))),
        ],
        size=3,
    ),
    "named pattern and addresses": Case(
        two_sided(
            "IPRewriter(pattern to_web 1 0, pattern - - web 80 1 0, TCP_TIMEOUT 1h,"
            " TCP_DONE_TIMEOUT 30, TCP_GUARANTEE 10, REAP_INTERVAL 60, MAPPING_CAPACITY 100)",
            f"AddressInfo(us {PUBLIC}, web {BOB}); IPRewriterPatterns(to_web us 7 web 80);",
        ),
        [
            (tcp(A, public(1)), 1, tcp(public(7), (BOB, 80))),
            (tcp((BOB, 80), public(7)), 0, tcp(public(1), A)),
            (tcp(S, public(8080)), 1, tcp(S, (BOB, 80))),
            (tcp((BOB, 80), S), 0, tcp(public(8080), S)),
        ],
        size=2,
    ),
    "keep and pass": Case(
        two_sided("IPRewriter(keep 0 0, pass 1)"),
        [
            (udp(S, A), 1, udp(S, A)),
            (udp(A, S), 0, udp(A, S)),
            (udp(S, A), 0, udp(S, A)),
            (echo(8, SERVER, ALICE, 1), 1, echo(8, SERVER, ALICE, 1)),
            (echo(8, ALICE, SERVER, 1),),
        ],
        size=1,
    ),
    "capacity": Case(
        two_sided("IPRewriter(keep 0 1, drop, MAPPING_CAPACITY 1)"),
        [(udp(A, S), 0, udp(A, S)), (udp(B, S),), (udp(S, A), 1, udp(S, A))],
        size=1,
    ),
    "destination annotation": Case(
        f"{IP} -> rw :: IPRewriter(pattern - - {BOB} - 0 0)"
        f" -> route :: StaticIPLookup({BOB}/32 1, 0.0.0.0/0 0) => out0, out1",
        [(udp(A, S), 1, udp(A, (BOB, 53)))],
        size=1,
    ),
    "ping": Case(
        two_sided(f"ICMPPingRewriter(pattern {PUBLIC} 100-200# - - 0 1, drop, TIMEOUT 60)"),
        [
            (echo(8, ALICE, SERVER, 9), 0, echo(8, PUBLIC, SERVER, 100)),
            (echo(8, BOB, SERVER, 9), 0, echo(8, PUBLIC, SERVER, 101)),
            (echo(0, SERVER, PUBLIC, 101), 1, echo(0, SERVER, BOB, 9)),
            (echo(0, SERVER, PUBLIC, 102),),
            (echo(0, ALICE, SERVER, 9),),
        ],
        size=2,
    ),
    "errors": Case(
        f"""{IP} -> kind :: IPClassifier(tcp or udp, icmp type echo, -);
        kind [0] -> rw :: IPRewriter(pattern {PUBLIC} 2000-2999# - - 0 1) => out0, out1;
        kind [1] -> ping :: ICMPPingRewriter(pattern {PUBLIC} 100-200# - - 0 1) => out0, out1;
        kind [2] -> errors :: ICMPRewriter(rw:0 ping:0) => out0, out1""",
        [
            (udp(A, S), 0, udp(public(2000), S)),
            (tcp(A, S), 0, tcp(public(2001), S)),
            (unreachable(udp(public(2000), S), SERVER), 1, unreachable(udp(A, S), SERVER)),
            (unreachable(tcp(public(2001), S), SERVER), 1, unreachable(tcp(A, S), SERVER)),
            (unreachable(udp(S, A), ALICE), 0, unreachable(udp(S, public(2000)), ALICE)),
            (unreachable(udp(public(2002), S), SERVER),),
            (echo(8, ALICE, SERVER, 9), 0, echo(8, PUBLIC, SERVER, 100)),
            (
                unreachable(echo(8, PUBLIC, SERVER, 100), SERVER),
                1,
                unreachable(echo(8, ALICE, SERVER, 9), SERVER),
            ),
        ],
        size=2,
    ),
}


def replicated(pipeline):
    return re.sub(r"\b(?=(IP|ICMP|ICMPPing)Rewriter)", "FTC", pipeline)


def check(runner, pipeline, case):
    packets = [frames.ether(step[0]) for step in case.steps]
    outcome = runner.feed(pipeline, packets, read=["rw.table_size"])
    expected = [[step[2] for step in case.steps if step[1:2] == (port,)] for port in (0, 1)]
    assert outcome.outputs == expected
    assert outcome.handlers["rw.table_size"] == str(case.size)


@pytest.mark.parametrize("name", CASES)
def test_replicated(anywhere, name):
    check(anywhere, replicated(CASES[name].pipeline), CASES[name])


@pytest.mark.parametrize("name", CASES)
def test_clicks_own(click, name):
    check(click, CASES[name].pipeline, CASES[name])


def test_random_ports_are_distinct_and_not_the_flows_own(anywhere):
    pipeline = two_sided(f"FTCIPRewriter(pattern {PUBLIC} 1024-65535? - - 0 1, drop)")
    packets = [frames.ether(udp((ALICE, port), S)) for port in range(5000, 5100)]
    ports = [int.from_bytes(p[20:22]) for p in anywhere.feed(pipeline, packets).outputs[0]]
    assert len(set(ports)) == 100
    assert max(ports) - min(ports) > 10000


def test_tables_can_be_listed_and_cleared(anywhere):
    pipeline = two_sided(f"FTCIPRewriter(pattern {PUBLIC} 2000 - - 0 1, drop)")
    packets = [frames.ether(udp(A, S)), frames.ether(udp(B, S))]
    read = ["rw.udp_table", "rw.tcp_table", "rw.mapping_failures", "rw.capacity"]
    assert list(anywhere.feed(pipeline, packets, read=read).handlers.values()) == [
        f"({ALICE}, 5000, {SERVER}, 53) => ({PUBLIC}, 2000, {SERVER}, 53) [*0 1]\n"
        f"({SERVER}, 53, {PUBLIC}, 2000) => ({SERVER}, 53, {ALICE}, 5000) [0 *1]",
        "",
        "1",
        "1048576",
    ]
    cleared = anywhere.feed(pipeline, packets, after=["rw.clear"], read=["rw.size"])
    assert cleared.handlers == {"rw.size": "0"}


@pytest.mark.parametrize(
    ("element", "message"),
    [
        ("FTCIPRewriter(drop)", "expected 2 input specifications"),
        ("FTCIPRewriter(keep 0 2, drop)", "input 0: '2' is not one of the element's 2 outputs"),
        ("FTCIPRewriter(drop, some_mapper)", "mapper elements are not supported"),
        ("FTCIPRewriter(pattern nowhere 0 1, drop)", "no FTCIPRewriterPatterns has 'nowhere'"),
        ("FTCIPRewriter(pattern us 1 - - 0 1, drop)", "'us' is not an IPv4 address"),
        ("FTCIPRewriter(pattern - 9-8 - - 0 1, drop)", "runs backwards"),
        ("FTCIPRewriter(pattern - 0-8 - - 0 1, drop)", "source ports start at 1"),
        ("FTCIPRewriter(pattern - 1-65536 - - 0 1, drop)", "'65536' is not a port"),
        ("FTCIPRewriter(pattern 1.0.0.1-1.0.0.9 - 0 1, drop)", "addresses needs OUTSIDE"),
        ("FTCIPRewriter(drop, drop, REPLY_ANNO 4)", "keyword REPLY_ANNO is not supported"),
        ("FTCIPRewriter(drop, drop, MAPPING_CAPACITY other)", "cannot be shared"),
        ("FTCIPRewriter(drop, drop, UDP_TIMEOUT 0)", "from a second to a year"),
        ("FTCIPRewriter(drop, drop, OTHERS 1)", "needs 3 outputs"),
        ("FTCIPRewriter(drop, drop, FORWARD tcp 1 10.0.0.1)", "need OUTSIDE"),
        ("FTCIPRewriter(keep 0 1, pass 1, OUTSIDE 1)", "'drop' for the one that it names"),
        ("FTCIPRewriter(keep 0 1, drop, OUTSIDE 1)", "pattern ADDRESSES PORTS"),
        ("FTCICMPRewriter(nobody)", "'nobody' is not an FTCIPRewriter"),
        ("SimpleNAT(224.0.0.1)", "unicast public address"),
        ("SimpleNAT(192.0.2.1/24)", "leave out the mask"),
        ("SimpleNAT(192.0.2.1, FILTERING none)", "FILTERING is"),
        ("SimpleNAT(192.0.2.1, FORWARD sctp 1 10.0.0.1)", "expected 'tcp|udp"),
        ("SimpleNAT(192.0.2.1, FORWARD tcp 192.0.2.2:1 10.0.0.1)", "not at a public address"),
        ("SimpleNAT(192.0.2.1, FORWARD tcp 1 192.0.2.1)", "cannot be a server inside"),
        ("SimpleNAT(192.0.2.1, FORWARD tcp 1-9 10.0.0.1 65530)", "pass 65535"),
        ("SimpleNAT(192.0.2.1, FORWARD tcp 1-9 10.0.0.1, FORWARD tcp 9 10.0.0.2)", "twice"),
    ],
)
def test_a_bad_setting_is_a_clear_error(anywhere, element, message):
    done = anywhere.execute(f"Idle, Idle => [0, 1] {element} [0, 1] => Discard, Discard", "-q")
    assert done.returncode == 1
    assert message in done.stderr
