"""A wrong configuration names its file, line, element and cause, and fails."""

import pytest

MAC = "02:00:00:00:00:01"

# Click refuses these too.
WRONG = {
    "Strip": "LENGTH",
    "Strip(-1)": "LENGTH",
    "Paint(256)": "COLOR",
    "Paint(1, 48)": "ANNO",
    "Paint(1, DST_IP)": "ANNO",
    "Tee(3)": "N is 3, but 1 outputs",
    f"EtherEncap(0x0800, {MAC}, nonsense)": "DST",
    "Print(CONTENTS loud)": "NONE, HEX or ASCII",
    "IPPrint(CONTENTS hex, PAYLOAD hex)": "either CONTENTS or PAYLOAD",
    "IPPrint(OUTFILE missing/file)": "No such file",
    "Counter(COUNT_CALL many stop)": "COUNT HANDLER",
    "Counter(COUNT_CALL 1 nobody.reset)": "nobody",
    "Counter(COUNT_CALL 1 x.count)": "no write handler",
    "CheckIPHeader(BADSRC 1.2.3.4 five)": "BADSRC",
    "GetIPAddress": "either OFFSET or IP",
    "GetIPAddress(IP middle)": "src or dst",
    "StaticIPLookup(10.0.0.0/8)": "ADDRESS/PREFIX [GATEWAY] OUTPUT",
    "StaticIPLookup(10.0.0.0/8 1)": "no output 1",
    "ICMPError(1.1.1.1, echo)": "not a type of ICMP error",
    "ICMPError(1.1.1.1, timeexceeded, port)": "not a code",
    "ARPResponder(1.1.1.1)": "one Ethernet address",
    f"ARPResponder(1.1.1.1 {MAC} {MAC})": "one Ethernet address",
    "ToDump(missing/file)": "No such file",
    "ToDump(out, ENCAP PIGEON)": "link type",
    "Classifier(12/0800, -)": "2 patterns for 1 outputs",
    "Classifier(12/080)": "two hex digits",
    "Classifier(12/0800%ff)": "differ in length",
    "Classifier(twelve/08)": "OFFSET/VALUE",
    "IPFilter(permit tcp)": "not 'permit'",
    "IPFilter(deny udp, 1 tcp)": "pattern 1: there is no output 1",
    "IPClassifier(tcp and)": "expected a test at the end",
    "IPClassifier(tcp ? udp)": "expected ':'",
    "IPClassifier(tcp udp)": "only one protocol",
    "IPClassifier(frobnicate)": "not 'frobnicate'",
    "IPClassifier(80)": "a number needs",
    "IPClassifier(echo)": "ambiguous",
    "IPClassifier(port 65536)": "above 65535",
    "IPClassifier(icmp port 1)": "no ports",
    "IPClassifier(udp syn)": "means nothing",
    "IPClassifier(ttl)": "value missing",
    "IPClassifier(ttl & 0 == 0)": "mask other than zero",
    "IPClassifier(host > 1.1.1.1)": "== and !=",
    "IPClassifier(host 10.0.0.0/8)": "wrong kind",
    "IPClassifier(net 10.0.0.1)": "wrong kind",
    "IPClassifier(ip[3:2] 1)": "one aligned word",
    "IPClassifier(src nobody)": "not 'nobody'",
    "IPClassifier(src host nobody)": "not 'nobody'",
}

# Click accepts these. `pawl` lacks them, or will not guess.
LACKING = {
    "Print(HEADROOM true)": "HEADROOM",
    "IPPrint(CHANNEL other)": "CHANNEL",
    "ToDump(out, USE_ENCAP_FROM x)": "USE_ENCAP_FROM",
    "ToDump(out.gz)": ".gz",
    "ToDump(/dev/full)": "No space left",
    "ICMPError(1.1.1.1, 3, MTU 20)": "MTU",
    "IPClassifier(src ttl 3)": "only to addresses and ports",
    f"IPClassifier({'(' * 5000}tcp{')' * 5000})": "nested too deeply",
    "Classifier(99999999999/00)": "above 65535",
}

WHOLE_PIPELINES = {
    "x :: AddressInfo(lonely)": "no address",
    "x :: AddressInfo(six fe80::1)": "not an IPv4 or Ethernet address",
    "x :: InfiniteSource(BURST 0) -> Discard": "BURST",
    'x :: InfiniteSource("", LENGTH 5) -> Discard': "empty DATA",
    "x :: InfiniteSource(STOP true, END_CALL stop) -> Discard": "either STOP or END_CALL",
    "x :: FromDump(missing.pcap) -> Discard": "missing.pcap: No such file",
    "x :: FromDump(test.click) -> Discard": "unknown file format",
    "x :: FromDump(in.pcap, SAMPLE 0.5) -> Discard": "SAMPLE",
    "FromDump(in.pcap) -> x :: Queue(-1) -> Discard": "CAPACITY",
    "FromDump(in.pcap) -> Unqueue -> x :: Discard(ACTIVE false)": "pull input",
    f"Idle -> x :: ARPQuerier(1.1.1.1, {MAC}, TABLE t) -> Discard; Idle -> [1]x": "TABLE",
    "x :: FromDevice(no-such-device) -> Discard": "no-such-device",
    "x :: FromDevice(no-such-device, SNIFFER false) -> Discard": "SNIFFER",
    "x :: FromDevice(no-such-device, BPF_FILTER tcp) -> Discard": "BPF_FILTER",
    "x :: FromDevice(no-such-device, METHOD PCAP) -> Discard": "only LINUX",
    "Idle -> x :: ToDevice(no-such-device)": "no-such-device",
    "x :: FromHost(a-name-that-is-too-long) -> Discard": "1 to 15 characters",
    "Idle -> x :: ToHost(tap9)": "no FromHost creates",
}


def between_plugs(element):
    return f"Idle -> x :: {element} -> Discard"


@pytest.mark.parametrize(
    ("pipeline", "cause"),
    [
        *((between_plugs(element), cause) for element, cause in (WRONG | LACKING).items()),
        *WHOLE_PIPELINES.items(),
    ],
    ids=lambda text: text[:50],
)
def test_refused(pawl, pipeline, cause):
    done = pawl.execute(f"\n{pipeline}", "-q")
    assert done.returncode == 1
    assert "test.click:2:" in done.stderr
    assert "x :: " in done.stderr
    assert cause in done.stderr


def test_click_refuses_the_same(click):
    accepted = [e for e in WRONG if click.execute(between_plugs(e), "-q").returncode == 0]
    assert accepted == []


def test_check_opens_no_device_or_file(pawl):
    pipeline = """FromDevice(no-such-device) -> Queue -> ToDevice(no-such-device);
        FromDump(missing.pcap) -> ToDump(out.pcap)"""
    assert pawl.execute(pipeline, "--check").returncode == 0
    assert not (pawl.directory / "out.pcap").exists()
