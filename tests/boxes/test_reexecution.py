"""A transaction that is wounded runs again on the packet as it arrived."""

from experiments._chain_site import Site

from pawl_lab.waiting import wait_for

PACKETS = 1000
SOURCES = """
    s0, s1 :: InfiniteSource(\\<0000>, LENGTH 60, LIMIT 0, ACTIVE false);
    StaticThreadSched(s0 0, s1 1);
"""


def send_until_wounded(control, bump):
    """Returns how many packets it took. All must reach the counter `right`."""
    sent = 0

    def is_wounded_in_another_round():
        nonlocal sent
        sent += 2 * PACKETS
        for source in ("s0", "s1"):
            control.write(f"{source}.limit", sent // 2)
            control.write(f"{source}.active", "true")
        wait_for("the packets", lambda: int(control.read("right.count")) == sent, 60)
        return sum(int(control.read(f"{name}.attempts")) for name in bump) > sent * len(bump)

    wait_for("a wound", is_wounded_in_another_round, 120)
    return sent


def test_outside_a_region(installed):
    installed.use("bump")
    pipeline = f"""{SOURCES}
        s0, s1 => [0, 1] bump :: Bump(1, 2, 3, 4);
        bump [0], bump [1] -> Classifier(0/0101) -> right :: FTCCounter -> Discard;
    """
    _, control = installed.serve(pipeline, "-j", "2")
    sent = send_until_wounded(control, ["bump"])
    assert int(control.read("right.byte_count")) == sent * 59
    assert int(control.read("bump.sum")) == sent * 4
    assert int(control.read("bump.aborts")) == 0


def test_across_the_elements_of_a_region(installed, lab):
    """Each direction holds one element's lock when it asks for the other's."""
    installed.use("bump")
    pipeline = f"""{installed.preamble} {SOURCES}
        ha :: FTCNode(DEV $RING_DEV, CONTROL $CONTROL, KEYFILE "$KEYFILE");
        PawlFromDevice($RING_DEV) -> ha -> PawlToDevice($RING_DEV);
        check :: Classifier(0/0202) -> right :: FTCCounter -> Discard;
        s0 -> FTCEdge(ha, inside) -> check;
        s1 -> FTCEdge(ha, outside) -> check;
        region :: FTCRegion(ha, 0);
        region [0] -> a :: Bump(1) -> Null -> b :: Bump(2, 3) -> [0] region;
        region [1] -> [1] b [1] -> Null -> [1] a [1] -> [1] region;
    """
    Site(lab, [*installed.command, "-j", "2"]).start_replicated(pipeline)
    head = installed.connect(str(lab.control(lab.plan.ring[0]).path))
    sent = send_until_wounded(head, ["a", "b"])
    assert int(head.read("ha.wounds")) > 0
    assert int(head.read("right.byte_count")) == sent * 58
    for node in lab.plan.ring:
        sums = [int(lab.control(node).read(f"{name}.sum")) for name in "ab"]
        assert sums == [sent, sent * 2]
