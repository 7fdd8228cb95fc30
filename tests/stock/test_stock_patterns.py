"""The pattern languages: stated answers, and random patterns compared with Click's answers."""

import random
import signal

import pytest

from stock.frames import ACK, MAC_A, MAC_C, MORE_FRAGMENTS, SYN, ether, icmp, ip, tcp, udp

PACKETS = {
    "syn": tcp(1234, 80, SYN),
    "synack": tcp(80, 1234, SYN | ACK, src="10.0.1.2", dst="10.0.0.2", window=0),
    "ssh": tcp(22, 22, options=b"\1\1\1\0", tos=0xB9),
    "dns": udp(53, 53, src="192.168.0.1", ttl=1, tos=3),
    "head": udp(9, 80, frag=MORE_FRAGMENTS),
    "tail": udp(9, 80, frag=1),
    "ping": icmp(),
    "stub": ip(6, b""),
}
EVERY = " ".join(PACKETS)

ANSWERS = {
    "-": EVERY,
    "true": EVERY,
    "tcp": "syn synack ssh stub",
    "ip proto 17 or 1": "dns head tail ping",
    "ip proto != tcp": "dns head tail ping",
    "tcpudp and not tcp": "dns head tail",
    "www": "syn synack head",
    "dst port http": "syn head",
    "src tcp port 22 or 80": "synack ssh",
    "src and dst port 53 or 80": "dns",
    "port != 80": "ssh dns",
    "not port 80": "ssh dns tail ping stub",
    "port < 1024": "ssh dns head",
    "dst port >= 1234": "synack",
    "src port & 0xff00 == 0": "synack ssh dns head",
    "syn ack": "synack",
    "tcp opt syn && !ack": "syn",
    "tcp win < 1": "synack",
    "icmp type echo": "ping",
    "icmp type != 8": "",
    "src 10.0.1.2 or 192.168.0.0/16": "synack dns",
    "dst net 10.0.0.0 mask 255.255.255.0": "synack",
    "src host & 255.0.0.0 != 10.0.0.0": "dns",
    "ip frag": "head tail",
    "udp and unfrag": "dns",
    "ip ect": "ssh dns",
    "ip ce": "dns",
    "ip tos & 0xf0 > 16": "ssh",
    "ip dscp 46": "ssh",
    "ip hl > 5": "ssh",
    "ip ttl <= 1 or ip len 20": "dns stub",
    "ip[8:2] 0x0111": "dns",
    "transp[2:2] 80": "syn head",
    "tcp[13] & 2 != 0": "syn synack",
    "tcp ? syn : udp ? frag : true": "syn synack head tail ping",
    "udp or tcp and syn": "syn synack dns head tail",
    "(udp or tcp) and not (ack or frag)": "syn dns stub",
    f"src ether host {MAC_A} and icmp": "ping",
    f"ether host {MAC_C}": "",
}


def matches(runner, element, patterns, packets, prepare=""):
    """For each pattern, the packets that it matches."""
    lines = [f"in {prepare} -> t :: Tee"]
    lines += [f"t[{n}] -> {element}({text}) -> out{n}" for n, text in enumerate(patterns)]
    return dict(zip(patterns, runner.feed(";\n".join(lines), packets).outputs, strict=True))


def ip_matches(runner, element, patterns, packets):
    frames = list(map(ether, packets))
    return matches(runner, element, patterns, frames, "-> CheckIPHeader(OFFSET 14)")


def test_stated_answers(anywhere):
    found = ip_matches(anywhere, "IPClassifier", list(ANSWERS), PACKETS.values())
    names = {ether(packet): name for name, packet in PACKETS.items()}
    assert {text: " ".join(map(names.get, found[text])) for text in found} == ANSWERS


ADDRESSES = ["10.0.0.1", "10.0.0.2", "10.0.1.1", "192.168.7.9"]
PORTS = [0, 22, 53, 80, 1023, 1024, 65535]
BYTES = [0, 1, 2, 3, 8, 63, 64, 128, 255]


def random_packet(rng):
    pick = rng.choice
    header = {
        "src": pick(ADDRESSES),
        "dst": pick(ADDRESSES),
        "ttl": pick(BYTES),
        "tos": pick(BYTES),
        "ident": pick(PORTS),
        "frag": pick([0, 0, 0, 0x4000, MORE_FRAGMENTS, 5]),
        "options": pick([b"", b"", b"\1\1\1\0"]),
    }
    return pick(
        [
            tcp(pick(PORTS), pick(PORTS), rng.randrange(64), window=pick(PORTS), **header),
            udp(pick(PORTS), pick(PORTS), **header),
            icmp(pick(BYTES), **header),
            ip(47, rng.randbytes(20), **header),
        ]
    )


def random_test(rng):
    pick = rng.choice
    side = pick(["", "src", "dst", "src or dst", "src and dst"])
    relation = pick(["", "==", "!=", "<", ">", "<=", ">="])
    equality = pick(["", "==", "!="])
    # Each has the lowest bit: Click computes `& 0xf0 > 1` wrongly.
    mask = pick(["", "", "& 0xf1", "& 0x0f"])
    return pick(
        [
            pick(
                ["tcp", "udp", "icmp", "tcpudp", "ip frag", "unfrag", "ect", "ce", "true", "false"]
            ),
            pick(
                ["syn", "ack", "fin", "tcp opt rst", "port www", "udp dns", "tcp ssh", "icmp echo"]
            ),
            f"ip proto {relation} {pick([1, 6, 17, 47])}",
            f"{side} host {equality} {pick(ADDRESSES)}",
            f"{side} net {equality} {pick(ADDRESSES)}/{pick([8, 24, 30])}",
            f"{side} {pick(ADDRESSES)} or {pick(ADDRESSES)}",
            f"{side} {pick(['', 'tcp', 'udp'])} port {relation} {pick(PORTS)}",
            f"{side} port {pick(PORTS)} {pick(['or', 'and', 'or not'])} {pick(PORTS)}",
            f"{pick(['ip id', 'tcp win', 'transp[0:2]', 'udp[2:2]'])} {relation} {pick(PORTS)}",
            f"{pick(['ttl', 'ip tos', 'icmp type', 'ip[9]'])} {mask} {relation} {pick(BYTES)}",
            f"ip {pick(['hl', 'vers', 'dscp'])} {relation} {rng.randrange(7)}",
        ]
    )


def random_ip_pattern(rng, depth=3):
    if depth == 0 or rng.random() < 0.25:
        return random_test(rng)
    a, b, c = (random_ip_pattern(rng, depth - 1) for _ in range(3))
    forms = [f"{a} and {b}", f"{a} || {b}", f"({a}) ({b})", f"!({a})", f"not {a}"]
    return rng.choice([*forms, f"({a} ? {b} : {c})"])


def random_byte_pattern(rng):
    clauses = []
    for _ in range(rng.randint(1, 3)):
        size = rng.choice([1, 1, 2, 5])
        value = "".join(rng.choice(["00", "01", "0?", "?1"]) for _ in range(size))
        mask = "%" + "".join(rng.choice(["ff", "0f", "f1"]) for _ in range(size))
        clauses.append(f"{rng.choice(['', '!'])}{rng.randrange(9)}/{value}{rng.choice(['', mask])}")
    return " ".join(clauses)


def survivable(click, element, patterns):
    """Leaves out the few patterns that fail an assertion in Click's optimizer."""
    pipeline = "\n".join(f"Idle -> {element}({text}) -> Discard;" for text in patterns)
    if click.execute(pipeline, "-q").returncode != -signal.SIGABRT:
        return patterns
    half = len(patterns) // 2
    parts = [patterns[:half], patterns[half:]] if half else []
    return [text for part in parts for text in survivable(click, element, part)]


def assert_same(ours, theirs, packets):
    assert [text for text in ours if ours[text] != theirs[text]] == []
    telling = [text for text in ours if 0 < len(ours[text]) < len(packets)]
    assert len(telling) > 75


@pytest.mark.parametrize("seed", range(3))
def test_random_ip_filters_agree_with_click(pawl, click, seed):
    rng = random.Random(seed)
    packets = [random_packet(rng) for _ in range(200)]
    rules = [f"allow {random_ip_pattern(rng)}" for _ in range(100)]
    rules += [f"deny {random_test(rng)}, {rule}, 0 {random_test(rng)}" for rule in rules[:50]]
    rules = survivable(click, "IPFilter", rules)
    assert_same(*(ip_matches(r, "IPFilter", rules, packets) for r in (pawl, click)), packets)


@pytest.mark.parametrize("seed", range(3))
def test_random_classifiers_agree_with_click(pawl, click, seed):
    rng = random.Random(seed)
    packets = [bytes(rng.choices([0, 1, 0x11], k=rng.randint(1, 16))) for _ in range(200)]
    patterns = [random_byte_pattern(rng) for _ in range(150)]
    patterns = survivable(click, "Classifier", patterns)
    assert_same(*(matches(r, "Classifier", patterns, packets) for r in (pawl, click)), packets)


def test_word_salad_that_pawl_accepts_means_the_same_to_click(pawl, click):
    words = "src dst ip tcp udp icmp port host net proto ttl frag ect opt type not and or ? : & =="
    words += " != < 0 6 80 www echo syn 10.0.0.1 10.0.0.0/8 mask true ether [1] transp"
    rng = random.Random(1)
    salads = [" ".join(rng.choices(words.split(), k=rng.randint(1, 5))) for _ in range(5000)]
    rules = [f"allow {text}" for text in dict.fromkeys(salads)]
    pipeline = "\n".join(f"Idle -> IPFilter({rule}) -> Discard;" for rule in rules)
    complaints = pawl.execute(pipeline, "-q").stderr.splitlines()
    refused = {int(line.split(":")[1]) for line in complaints}
    accepted = [rule for line, rule in enumerate(rules, 1) if line not in refused]
    accepted = survivable(click, "IPFilter", accepted)
    packets = [random_packet(rng) for _ in range(200)]
    assert_same(*(ip_matches(r, "IPFilter", accepted, packets) for r in (pawl, click)), packets)
