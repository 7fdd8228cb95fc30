"""Elements that treat a packet as plain bytes."""

from stock.case import Case
from stock.frames import MAC_A, MAC_B, MAC_C, ether

A, B, C = b"abcdefgh", b"0123456789", b"xy"
ALPHABET = b"abcdefghijklmnopqrstuvwxyz\x00\x7f\xff%s"

CASES = [
    Case("null", "in -> Null -> out0", [A, B], [[A, B]], pulls=True),
    Case("idle", "in -> t :: Tee -> out0; t[1] -> Idle -> out0", [A], [[A]]),
    Case("discard", "in -> d :: Discard", [A, B, C], [], handlers={"d.count": "3"}),
    Case("discard-reset", "in -> d :: Discard", [A], [],
         after=["d.reset_counts"], handlers={"d.count": "0"}),
    Case("strip", "in -> Strip(3) -> out0", [A, B], [[A[3:], B[3:]]], pulls=True),
    Case("strip-too-much", "in -> Strip(3) -> out0", [C], [[b""]],
         not_on_click="Click prints a warning"),
    Case("unstrip", "in -> Strip(4) -> Unstrip(3) -> out0", [A], [[A[1:]]], pulls=True),
    Case("tee-copies-on-write",
         f"in -> Strip(14) -> t :: Tee(2) -> EtherEncap(0x88b5, {MAC_C}, {MAC_A}) -> out0;"
         "t[1] -> Unstrip(14) -> out1",
         [ether(A), ether(B)],
         [[ether(p, kind=0x88B5, src=MAC_C, dst=MAC_A) for p in (A, B)], [ether(A), ether(B)]]),
    Case("ether-encap-handlers", f"in -> e :: EtherEncap(0x0800, {MAC_A}, {MAC_B}) -> out0",
         [A], [[ether(A, kind=0x0806, dst=MAC_C)]],
         before=[f"e.dst {MAC_C}", "e.ethertype 0x0806"],
         handlers={"e.src": "02-00-00-00-00-0A", "e.ethertype": "2054"}, pulls=True),
    Case("counter", "in -> c :: Counter -> out0", [A, B, C], [[A, B, C]],
         handlers={"c.count": "3", "c.byte_count": "20"}, pulls=True),
    Case("counter-reset", "in -> c :: Counter -> Discard", [A], [],
         after=["c.reset"], handlers={"c.count": "0", "c.byte_count": "0"}),
    Case("counter-calls",
         "in -> c :: Counter(COUNT_CALL 2 p.color 1, BYTE_COUNT_CALL 19 p.color 2)"
         "-> p :: Paint(0) -> s :: PaintSwitch -> out0; s[1] -> out1; s[2] -> out2",
         [A, B, C, A], [[A], [B], [C, A]], handlers={"c.count_call": "2", "p.color": "2"}),
    Case("paint-switch",
         "in -> c :: Classifier(0/61, 0/30, 0/78, -); s :: PaintSwitch -> out0; s[1] -> out1;"
         "c[0] -> Paint(1) -> s; c[1] -> Paint(255) -> s; c[2] -> Paint(2) -> s; c[3] -> s",
         [A, B, C, b"?"], [[B, b"?"], [A, B]]),
    Case("paint-elsewhere",
         "in -> Paint(1, 30) -> Paint(0, PAINT) -> s :: PaintSwitch(30) -> out0; s[1] -> out1",
         [A], [[], [A]]),
    Case("classifier",
         "in -> c :: Classifier(0/6162 7/68, 1/3?32, !0/00%80, -); c[0] -> out0; c[1] -> out1;"
         "c[2] -> out2; c[3] -> out3",
         [A, A[:7], B, b"\x81", b"a9" + B[2:], b"a"],
         [[A], [B, b"a9" + B[2:]], [b"\x81"], [A[:7], b"a"]]),
    Case("classifier-drops-the-rest", "in -> Classifier(9/39) -> out0", [A, B, C], [[B]]),
    Case("classifier-keeps-order", "in -> c :: Classifier(0/61, -) -> out0; c[1] -> out0",
         [A, B, A, A, C], [[A, B, A, A, C]]),
    Case("queue-overflow", "in -> q :: Queue(2) -> Idle; q[1] -> out0",
         [A, B, C, A], [[C, A]], ["q :: Queue: overflow"],
         {"q.length": "2", "q.highwater_length": "2", "q.drops": "2", "q.capacity": "2"}),
    Case("queue-shrinks-and-resets", "in -> q :: Queue -> Idle; q[1] -> out0",
         [A, B, C], [[A, B]], after=["q.capacity 2", "q.reset"],
         handlers={"q.length": "0", "q.highwater_length": "3", "q.drops": "0"}),
    Case("print", "in -> Print -> Print(all, -1) -> out0", [ALPHABET, C], [[ALPHABET, C]], [
        "  31 | 61626364 65666768 696a6b6c 6d6e6f70 71727374 75767778",
        "all:   31 | 61626364 65666768 696a6b6c 6d6e6f70 71727374 75767778 797a007f ff2573",
        "   2 | 7879",
        "all:    2 | 7879",
    ], pulls=True),
    Case("print-ascii", 'in -> Print("100%s", 40, CONTENTS ASCII, TIMESTAMP true) -> Discard',
         [ALPHABET], [], ["100%s: 1.000000:   31 |  abcdefgh ijklmnop qrstuvwx yz...%s"]),
    Case("print-annotations",
         "in -> GetIPAddress(1) -> Paint(171) -> Print(CONTENTS NONE, PRINTANNO true) -> Discard",
         [A], [], ["   8 | 62636465" + "00" * 12 + "ab" + "00" * 31],
         not_on_fastclick="it lays annotations out differently"),
    Case("print-inactive", "in -> Print(a, ACTIVE false) -> p :: Print(b) -> out0", [A], [[A]],
         before=["p.active false"], handlers={"p.active": "false"}, pulls=True),
]  # fmt: skip
