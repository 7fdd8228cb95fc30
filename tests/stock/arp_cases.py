"""ARP, and a whole IP router."""

from stock.case import Case
from stock.frames import (
    BROADCAST,
    CLIENT,
    MAC_A,
    MAC_B,
    MAC_C,
    SERVER,
    ether,
    icmp,
    icmp_error,
    is_at,
    patched,
    tcp,
    udp,
    who_has,
)

ME, MY_MAC = "10.0.1.1", "02:00:00:00:01:01"
WEST, WEST_MAC = "10.0.0.1", "02:00:00:00:00:01"
ASK = who_has(WEST, CLIENT, MAC_A)
UNANSWERED = [
    who_has("10.0.9.1", CLIENT, MAC_A),
    ASK[:41],
    patched(ASK, 12, b"\x08\x00"),
    patched(ASK, 14, b"\0\6"),
    patched(ASK, 16, b"\x86\xdd"),
    patched(ASK, 20, b"\0\2"),
]
REPLY = is_at(SERVER, MAC_B, ME, MY_MAC)
QUERY = who_has(SERVER, ME, MY_MAC)
NUMBERED = [udp(ident=n) for n in range(5)]


def querier(keywords=""):
    return (
        f"in -> c :: Classifier(12/0806, -); q :: ARPQuerier({ME}/24, {MY_MAC}{keywords});"
        "c[0] -> [1]q; c[1] -> GetIPAddress(16) -> q -> out0; q[1] -> out1"
    )


def framed(packet, dst=MAC_B):
    return ether(packet, src=MY_MAC, dst=dst)


def from_west(packet):
    return ether(packet, dst=WEST_MAC)


def to_west(packet):
    return ether(packet, src=WEST_MAC, dst=MAC_A)


# Frames to the east interface's Ethernet address count as having arrived there.
ROUTER = f"""
    AddressInfo(west {WEST}/24 {WEST_MAC}, east {ME}/24 {MY_MAC});
    elementclass Interface {{ $me |
        input -> kind :: Classifier(12/0806 20/0001, 12/0806 20/0002, 12/0800, -);
        kind[0] -> ARPResponder($me:ip $me:eth) -> output;
        kind[1] -> [1]arp :: ARPQuerier($me) -> output;
        kind[2] -> Strip(14) -> [1]output;
        kind[3] -> Discard;
        input[1] -> ttl :: DecIPTTL -> arp;
        ttl[1] -> ICMPError($me, timeexceeded) -> [1]output;
    }}
    w :: Interface(west) -> out0;
    e :: Interface(east) -> out1;
    in -> side :: Classifier(0/{MY_MAC.replace(":", "")}, -) -> e;
    side[1] -> w;
    w[1], e[1] -> check :: CheckIPHeader(INTERFACES west:ipnet east:ipnet, CHECKSUM true)
        -> firewall :: IPFilter(1 dst tcp port telnet, allow all)
        -> routes :: StaticIPLookup(
            west:ip 0, east:ip 0, west:ipnet 1, east:ipnet 2, 0/0 10.0.1.254 2);
    firewall[1] -> ICMPError(west, unreachable, filterprohibited) -> routes;
    routes[0] -> out2;
    routes[1] -> [1]w;
    routes[2] -> [1]e
"""
BACK = {"src": SERVER, "dst": CLIENT}

CASES = [
    Case("arp-responder",
         f"in -> r :: ARPResponder(10.0.5.5 10.0.0.0/24 {MAC_B}, {WEST} {MAC_C}) -> out0;"
         "r[1] -> out1",
         [ASK, *UNANSWERED, who_has("10.0.0.77", CLIENT, MAC_A) + bytes(18)],
         [[is_at(WEST, MAC_C, CLIENT, MAC_A), is_at("10.0.0.77", MAC_B, CLIENT, MAC_A)],
          UNANSWERED],
         handlers={"r.lookup 10.0.5.5": "02-00-00-00-00-0B"}, pulls=True),
    Case("arp-responder-edited", f"in -> r :: ARPResponder(1.1.1.1 {WEST} {MAC_B}) -> out0",
         [ASK], [[is_at(WEST, MAC_C, CLIENT, MAC_A)]],
         before=[f"r.add {WEST} {MAC_C}", "r.remove 1.1.1.1"],
         handlers={"r.table": f"{WEST}/32 02-00-00-00-00-0C"}),
    Case("a-bare-name-is-one-address",
         f"AddressInfo(west {WEST}/24 {WEST_MAC}); in -> r :: ARPResponder(west) -> out0",
         [ASK, who_has("10.0.0.77", CLIENT, MAC_A)], [[is_at(WEST, WEST_MAC, CLIENT, MAC_A)]]),
    Case("arp-querier", querier(), [*NUMBERED[:2], REPLY, NUMBERED[2]],
         [[framed(packet) for packet in NUMBERED[:3]], [QUERY]],
         handlers={"q.queries": "1", "q.responses": "1", "q.count": "1", "q.length": "0"}),
    Case("arp-querier-groups", querier(),
         [udp(dst=to) for to in ("255.255.255.255", "10.0.1.255", "239.129.2.3")],
         [[framed(udp(dst="255.255.255.255"), BROADCAST), framed(udp(dst="10.0.1.255"), BROADCAST),
           framed(udp(dst="239.129.2.3"), "01:00:5e:01:02:03")], []]),
    Case("arp-querier-ignores-bad-replies", querier(),
         [udp(), REPLY[:41], is_at(SERVER, BROADCAST, ME, MY_MAC), patched(REPLY, 20, b"\0\1")],
         [[], [QUERY]], handlers={"q.responses": "2", "q.length": "1"}),
    Case("arp-querier-capacity", querier(", CAPACITY 4"), [*NUMBERED, REPLY],
         [[framed(packet) for packet in NUMBERED[3:]], [QUERY]],
         handlers={"q.stats": "3 packets killed\n1 ARP queries sent"}),
    Case("arp-querier-packets-per-entry", querier(", ENTRY_PACKET_CAPACITY 2"), [*NUMBERED, REPLY],
         [[framed(packet) for packet in NUMBERED[:2]], [QUERY]]),
    Case("arp-querier-entries", querier(", ENTRY_CAPACITY 1"),
         [REPLY, is_at("10.0.1.3", MAC_C, ME, MY_MAC), udp(dst="10.0.1.3"), udp()],
         [[framed(udp(dst="10.0.1.3"), MAC_C)], [QUERY]], handlers={"q.count": "1"}),
    Case("arp-querier-edited", querier(), [udp(dst="10.0.1.3"), udp()],
         [[framed(udp(dst="10.0.1.3"), MAC_C)], [QUERY]],
         before=[f"q.insert 10.0.1.3 {MAC_C}", f"q.insert {SERVER} {MAC_B}", f"q.delete {SERVER}"],
         after=["q.clear"],
         handlers={"q.count": "0", "q.length": "0", "q.ipaddr": ME, "q.broadcast": "10.0.1.255"}),
    Case("ip-router", ROUTER,
         [ASK, from_west(tcp()), REPLY, framed(tcp(**BACK), MY_MAC),
          is_at(CLIENT, MAC_A, WEST, WEST_MAC), from_west(udp(dst="8.8.8.8")),
          is_at("10.0.1.254", MAC_C, ME, MY_MAC), from_west(udp(ttl=1)), from_west(tcp(dport=23)),
          from_west(icmp(dst=WEST)), from_west(udp(src="10.0.0.255")), ether(b"?", kind=0x88B5)],
         [[is_at(WEST, WEST_MAC, CLIENT, MAC_A), who_has(CLIENT, WEST, WEST_MAC),
           to_west(tcp(**BACK, ttl=63)), to_west(icmp_error(11, 0, udp(ttl=1), src=ME, ttl=199)),
           to_west(icmp_error(3, 13, tcp(dport=23), src=WEST, ident=2, ttl=199))],
          [QUERY, framed(tcp(ttl=63)), who_has("10.0.1.254", ME, MY_MAC),
           framed(udp(dst="8.8.8.8", ttl=63), MAC_C)],
          [icmp(dst=WEST)]],
         ["check: IP header check failed: bad source address"], {"e/ttl.drops": "1"}),
]  # fmt: skip
