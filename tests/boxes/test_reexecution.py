"""A transaction that is wounded runs again on the packet as it arrived."""

from pawl_lab.waiting import wait_for

PACKETS = 1000


def test_outside_a_region(installed):
    installed.use("bump")
    pipeline = "bump :: Bump(1, 2, 3, 4); right :: FTCCounter -> Discard;"
    for port in (0, 1):
        pipeline += f"""
            s{port} :: InfiniteSource(\\<0000>, LENGTH 60, LIMIT {PACKETS}, ACTIVE false)
                -> [{port}] bump [{port}] -> Classifier(0/0101) -> right;
            StaticThreadSched(s{port} {port});"""
    _, control = installed.serve(pipeline, "-j", "2")
    rounds = 0

    def wounded_in_another_round():
        nonlocal rounds
        rounds += 1
        for source in ("s0", "s1"):
            control.write(f"{source}.limit", PACKETS * rounds)
            control.write(f"{source}.active", "true")
        packets = 2 * PACKETS * rounds
        wait_for("the packets", lambda: int(control.read("right.count")) == packets, 60)
        assert int(control.read("right.byte_count")) == packets * 59
        assert int(control.read("bump.sum")) == packets * 4
        return int(control.read("bump.attempts")) > packets

    wait_for("a wound", wounded_in_another_round, 120)
    assert int(control.read("bump.aborts")) == 0
