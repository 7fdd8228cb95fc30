"""Elements that check, route and describe IP packets."""

from stock.case import Case
from stock.frames import (
    ACK,
    CLIENT,
    FIN,
    MORE_FRAGMENTS,
    PSH,
    SERVER,
    SYN,
    address,
    icmp,
    icmp_error,
    ip,
    patched,
    tcp,
    udp,
)

# FastClick leaves the checksum alone unless it is asked.
CHECKED = "in -> CheckIPHeader(CHECKSUM true)"
ROUTER = "10.0.0.1"
GOOD = udp(data=b"hello")
WITH_OPTIONS = tcp(options=b"\1\1\1\0")
MALFORMED = [
    GOOD[:19],
    patched(GOOD, 0, b"\x65"),
    patched(GOOD, 0, b"\x44"),
    GOOD[:-1],
    patched(GOOD, 2, b"\0\x13"),
    patched(GOOD, 0, b"\x4f"),
    patched(GOOD, 10, b"\xde\xad"),
    udp(src="10.0.0.255"),
    udp(src="0.0.0.0"),
]
FROM_NOBODY = udp(src="0.0.0.0", dst=ROUTER)
LARGE = udp(data=bytes(range(250)) * 4)
HOPS = [address(f"10.9.9.{n}") for n in (1, 2, 3)]
SOURCE_ROUTED = udp(options=b"\1\x83\x0f\x0c" + b"".join(HOPS))
CHECKSUM_EDGES = [0x65B0 + n for n in range(32)] + [0x64B0 + n for n in range(32)]
ENDPOINTS = f"{CLIENT}.1234 > {SERVER}"
HOSTS = f"{CLIENT} > {SERVER}"

SUMMARIES = [
    (tcp(flags=SYN), f"{ENDPOINTS}.80: S 1000:1001(1,40,40) win 512"),
    (tcp(flags=FIN | PSH | ACK, data=b"abc"),
     f"{ENDPOINTS}.80: FP 1000:1004(4,43,43) ack 2000 win 512"),
    (WITH_OPTIONS, f"{ENDPOINTS}.80: . 1000:1000(0,44,44) ack 2000 win 512"),
    (ip(6, tcp()[20:23]), f"{HOSTS}: truncated-tcp"),
    (ip(6, tcp()[20:33]), f"{ENDPOINTS}.80: truncated-tcp"),
    (ip(6, tcp()[20:35]), f"{ENDPOINTS}.80: . 1000:995(-5,35,35) ack 2000truncated-tcp"),
    (tcp(frag=3), f"{HOSTS}: tcp (frag 7:20@24)"),
    (udp(frag=MORE_FRAGMENTS), f"{ENDPOINTS}.53: udp 8 (frag 7:8@0+)"),
    (ip(17, GOOD[20:26]), f"{ENDPOINTS}.53: truncated-udp"),
    (ip(47, b""), f"{HOSTS}: ip-proto-47"),
    (icmp(), f"{HOSTS}: icmp echo (1, 2)"),
    (ip(1, b"\0\0\0"), f"{HOSTS}: icmp echo-reply truncated-icmp"),
    (ip(1, b"\3"), f"{HOSTS}: truncated-icmp"),
    (icmp(3, 3, data=GOOD), f"{HOSTS}: icmp {SERVER} unreachable port udp/53"),
    (icmp(3, 3, data=ip(99, b"")),
     f"{HOSTS}: icmp {SERVER} unreachable port protocol 99truncated-icmp"),
    (icmp(3, 2, data=tcp()), f"{HOSTS}: icmp {SERVER} unreachable protocol tcp"),
    (icmp(3, 4, b"\0\0\5\0", GOOD), f"{HOSTS}: icmp {SERVER} unreachable needfrag (mtu 1280)"),
    (icmp(3, 77), f"{HOSTS}: icmp unreachable code 77 truncated-icmp"),
    (icmp(11, 0), f"{HOSTS}: icmp timeexceeded transit"),
    (icmp(13, 0), f"{HOSTS}: icmp timestamp"),
    (icmp(42, 1), f"{HOSTS}: icmp type 42 code 1"),
]  # fmt: skip

CASES = [
    Case("check-ip-header",
         f"in -> c :: CheckIPHeader(INTERFACES {ROUTER}/24, DETAILS true, CHECKSUM true) -> out0;"
         "c[1] -> out1",
         [GOOD + b"padding", *MALFORMED, WITH_OPTIONS, FROM_NOBODY],
         [[GOOD, WITH_OPTIONS, FROM_NOBODY], MALFORMED],
         ["c: IP header check failed: tiny packet"],
         {"c.drops": "9",
          "c.drop_details": "1\ttiny packet\n1\tbad IP version\n1\tbad IP header length\n"
                            "3\tbad IP length\n1\tbad IP checksum\n2\tbad source address"},
         pulls=True, not_on_fastclick="its drop_details has another format"),
    Case("check-ip-header-sums-by-default", "in -> c :: CheckIPHeader(2, VERBOSE true) -> out0",
         [b"..", b".." + GOOD, b".." + MALFORMED[6], b"."], [[b".." + GOOD]],
         [f"c: IP header check failed: {why}"
          for why in ("tiny packet", "bad IP checksum", "tiny packet")],
         not_on_fastclick="its OFFSET needs the keyword, and CHECKSUM is off"),
    Case("check-ip-header-lists",
         f"in -> c :: CheckIPHeader(CHECKSUM false, BADSRC 1.1.1.1 {CLIENT}, GOODDST {ROUTER})"
         "-> out0",
         [GOOD, patched(udp(dst=ROUTER), 10, b"no")], [[patched(udp(dst=ROUTER), 10, b"no")]],
         ["c: IP header check failed: bad source address"]),
    Case("dec-ip-ttl", f"{CHECKED} -> d :: DecIPTTL -> out0; d[1] -> out1",
         [udp(ttl=n) for n in (255, 2, 1, 0)],
         [[udp(ttl=254), udp(ttl=1)], [udp(ttl=1), udp(ttl=0)]],
         handlers={"d.drops": "2"}, pulls=True),
    Case("dec-ip-ttl-checksum-wraps", f"{CHECKED} -> DecIPTTL -> out0",
         [udp(ident=n) for n in CHECKSUM_EDGES], [[udp(ident=n, ttl=63) for n in CHECKSUM_EDGES]]),
    Case("dec-ip-ttl-exemptions",
         f"{CHECKED} -> DecIPTTL(MULTICAST false) -> DecIPTTL(ACTIVE false) -> out0",
         [udp(dst="224.0.0.5", ttl=1), udp(ttl=2)], [[udp(dst="224.0.0.5", ttl=1), udp(ttl=1)]]),
    Case("no-header-annotation",
         f"in -> t :: Tee -> IPPrint -> GetIPAddress(IP src) -> d :: DecIPTTL -> out0;"
         f"t[1] -> ICMPError({ROUTER}, 3) -> out0; t[2] -> IPFilter(allow udp) -> out0",
         [GOOD], [[]], handlers={"d.drops": "1"}, not_on_click="Click crashes"),
    Case("static-ip-lookup",
         f"{CHECKED} -> r :: StaticIPLookup(10.0.0.0/8 0, 0.0.0.0/0 192.168.100.200 1,"
         "10.0.1.7/24 - 1, 10.0.1.9 10.5.5.5 0) -> out0;"
         "r[1] -> s :: StaticIPLookup(192.168.100.200 0, 0/0 1) -> out1; s[1] -> out2",
         [udp(dst=to) for to in ("10.2.0.1", "8.8.8.8", SERVER, "10.0.1.9")],
         [[udp(dst="10.2.0.1"), udp(dst="10.0.1.9")], [udp(dst="8.8.8.8")], [udp()]],
         handlers={"r.lookup 10.0.1.9": "0 10.5.5.5", "r.lookup 10.0.1.8": "1",
                   "r.table": "10.0.0.0/8\t\t-\t\t0\n0.0.0.0/0\t\t192.168.100.200\t1\n"
                              "10.0.1.0/24\t\t-\t\t1\n10.0.1.9/32\t\t10.5.5.5\t0"}),
    Case("no-route", f"{CHECKED} -> r :: StaticIPLookup(11.0.0.0/8 0) -> out0", [GOOD] * 7, [[]],
         [f"r :: StaticIPLookup: no route for {SERVER}"] * 5, {"r.lookup 1.1.1.1": "-1"},
         not_on_click="the message names the element"),
    Case("get-ip-address",
         f"{CHECKED} -> GetIPAddress(IP src) -> a :: StaticIPLookup({CLIENT} 0, 0/0 1)"
         f"-> GetIPAddress(28) -> b :: StaticIPLookup(104.101.108.108 0, 0/0 1) -> out0;"
         "a[1] -> out1; b[1] -> out1",
         [GOOD, udp(src=ROUTER), udp(data=b"other")],
         [[GOOD], [udp(src=ROUTER), udp(data=b"other")]]),
    Case("address-info",
         f"AddressInfo(lan 10.0.0.1/24, far {SERVER}, alias far);"
         f"{CHECKED} -> c :: IPClassifier(src lan, src net lan and dst alias, dst 10.0.0.255)"
         "-> out0; c[1] -> out1; c[2] -> { AddressInfo(far 1.2.3.4); input"
         "-> IPFilter(allow src far) -> output } -> out2",
         [udp(src=ROUTER), GOOD, udp(src="1.2.3.4", dst="10.0.0.255"), udp(dst="10.0.0.255")],
         [[udp(src=ROUTER)], [GOOD], [udp(src="1.2.3.4", dst="10.0.0.255")]]),
    Case("ip-filter",
         f"{CHECKED} -> f :: IPFilter(deny dst port 23, allow tcp, 1 icmp, drop frag, 1 udp)"
         "-> out0; f[1] -> out1",
         [tcp(dport=23), tcp(), icmp(), udp(frag=1), GOOD, ip(47, b"")], [[tcp()], [icmp(), GOOD]]),
    Case("ip-classifier-rewritten", f"{CHECKED} -> c :: IPClassifier(tcp, -) -> out0; c[1] -> out1",
         [tcp(), GOOD], [[GOOD], [tcp()]], before=["c.pattern0 udp"],
         handlers={"c.pattern0": "udp", "c.pattern1": "-"}),
    Case("icmp-error", f"{CHECKED} -> ICMPError({ROUTER}, timeexceeded) -> out0",
         [GOOD, LARGE, icmp()],
         [[icmp_error(11, 0, about, src=ROUTER, ident=n)
           for n, about in enumerate([GOOD, LARGE[:548], icmp()], 1)]], pulls=True),
    Case("icmp-error-stays-silent",
         f"{CHECKED} -> ICMPError({ROUTER}, unreachable, host, 10.0.0.255 10.0.1.255) -> out0",
         [icmp(3), icmp(11), udp(frag=1)]
         + [udp(dst=to) for to in ("255.255.255.255", "224.0.0.1", "10.0.1.255")]
         + [udp(src=by) for by in ("0.1.2.3", "127.0.0.1", "224.0.0.1", "240.0.0.1", "10.0.0.255")],
         [[]]),
    Case("icmp-needfrag",
         f"{CHECKED} -> e :: ICMPError({ROUTER}, 3, needfrag, MTU 100, PMTU 1400) -> out0",
         [LARGE], [[icmp_error(3, 4, LARGE[:72], src="1.1.1.1", rest=b"\0\0\x05\x78")]],
         before=["e.src 1.1.1.1"], handlers={"e.mtu": "100", "e.pmtu": "1400"}),
    Case("icmp-redirect", f"{CHECKED} -> ICMPError({ROUTER}, redirect, host) -> out0",
         [SOURCE_ROUTED, GOOD], [[icmp_error(5, 1, GOOD, src=ROUTER, rest=address(SERVER))]]),
    Case("icmp-reverses-a-source-route", f"{CHECKED} -> ICMPError({ROUTER}, 11) -> out0",
         [SOURCE_ROUTED],
         [[icmp_error(11, 0, SOURCE_ROUTED, src=ROUTER,
                      options=b"\x83\x0b\x04" + HOPS[1] + HOPS[0] + b"\0")]]),
    Case("icmp-parameter-problem-in-the-route",
         f"{CHECKED} -> Paint(23, ICMP_PARAMPROB) -> ICMPError({ROUTER}, parameterproblem) -> out0",
         [SOURCE_ROUTED], [[icmp_error(12, 0, SOURCE_ROUTED, src=ROUTER, rest=b"\x17\0\0\0")]]),
    Case("ip-print", f"{CHECKED} -> IPPrint(TIMESTAMP false) -> Discard",
         [packet for packet, _ in SUMMARIES], [], [line for _, line in SUMMARIES]),
    Case("ip-print-fields",
         f"{CHECKED} -> Paint(3)"
         "-> IPPrint(a, ID true, TTL true, TOS true, LENGTH true, PAINT true)"
         "-> IPPrint(AGGREGATE true, PAINT true, SWAP false) -> out0",
         [icmp(tos=16)], [[icmp(tos=16)]],
         [f"a: 1.000000: paint 3: id 7 ttl 64 tos 16 length 28 {HOSTS}: icmp echo (1, 2)",
          f"1.000000: #0.3: {HOSTS}: icmp echo (256, 512)"], pulls=True),
    Case("ip-print-contents",
         f"{CHECKED} -> IPPrint(CONTENTS hex, MAXLENGTH 26) -> IPPrint(PAYLOAD ascii) -> Discard",
         [udp(data=b"0123456789" * 5 + b"\n")], [],
         [f"1.000000: {ENDPOINTS}.53: udp 59",
          "  4500004f 00070000 40116594 0a000002 0a000102 04d20035", "  003b",
          f"1.000000: {ENDPOINTS}.53: udp 59",
          "  01234567 89012345 67890123 45678901 23456789 01234567", "  89."]),
]  # fmt: skip
