"""What a node does when it cannot know that it holds everything: alone, strict or witnessed."""

import pytest

from failover.rig import FEW, SERVICE, wait_all_reset
from pawl_lab import links, pair


def leave_behind(rig):
    """node2 stops, and will find nothing in its sockets to tell it what it has missed."""
    links.cut(rig.lab, "node2", "silent")
    rig.lab.pause("node2")


def wake_alone(rig):
    rig.lab.kill("node1")
    links.mend(rig.lab, "node2")
    rig.lab.resume("node2")
    rig.wait_successor()


def serves_new_connections(rig, old):
    old.stop_listening()
    assert rig.steady_traffic().finish() == FEW


def assert_nothing_leaves(rig, traffic):
    """The peers keep asking, and get no segment in reply."""
    answers = rig.count(f"ip saddr {pair.VIP} ip protocol tcp")
    questions = rig.count(f"ip daddr {pair.VIP} ip protocol tcp")
    traffic.connect(SERVICE, 1)
    traffic.wait("segments from the peers", lambda: questions.packets() >= FEW)
    assert answers.packets() == 0


def test_stale_replica_resets_what_it_cannot_continue(rig):
    idle = rig.idle_traffic(FEW)
    idle.stop_listening()
    busy = rig.steady_traffic()
    leave_behind(rig)
    busy.wait("the replica to be dropped", lambda: rig.counter("replicas_lost") == 1)
    busy.wait_fresh_bytes()
    wake_alone(rig)
    assert rig.counter("takeovers") == 1
    wait_all_reset(busy)
    assert rig.counter("beyond_log") >= FEW
    assert idle.finish() == FEW
    serves_new_connections(rig, busy)


@pytest.mark.parametrize("restart_witness", [False, True])
def test_witness_refuses_a_stale_replica(make_rig, restart_witness):
    rig = make_rig(WITNESS="true")
    traffic = rig.steady_traffic()
    leave_behind(rig)
    traffic.wait("the replica to be dropped", lambda: rig.counter("replicas_lost") == 1)
    traffic.wait_fresh_bytes()
    if restart_witness:
        # With node1 gone, only the state file can tell the new witness of the last epoch.
        rig.lab.kill("node1")
        rig.restart(pair.WITNESS)
    wake_alone(rig)
    assert rig.counter("takeovers") == 0
    assert "the witness has granted an epoch without this replica" in rig.log("node2")
    wait_all_reset(traffic)
    assert rig.counter("bytes_sent") == 0
    serves_new_connections(rig, traffic)


def test_strict_replica_is_never_stale(make_rig):
    rig = make_rig(STRICT="true")
    traffic = rig.steady_traffic()
    leave_behind(rig)
    rig.wait_logged("node1", "as it is silent: unprotected, and so stopped")
    rig.lab.kill("node1")
    links.mend(rig.lab, "node2")
    rig.lab.resume("node2")
    rig.wait_role("node2", "primary")
    rig.lab.start("node1")
    rig.recovers(traffic)
    assert rig.counter("takeovers", "node2") == 1
    rig.finish(traffic, FEW)


@pytest.mark.parametrize("victim", ["node1", "node2"])
def test_strict_mode_stops_and_resumes(make_rig, victim):
    rig = make_rig(STRICT="true")
    traffic = rig.steady_traffic()
    (survivor,) = set(rig.lab.nodes()) - {victim}
    epoch = rig.counter("epoch")
    rig.lab.kill(victim)
    traffic.wait("a new epoch", lambda: rig.counter("epoch", survivor) > epoch)
    status = rig.status(survivor)
    assert (status["role"], status["serving"], status["protected"]) == ("primary", False, False)
    assert_nothing_leaves(rig, traffic)
    rig.lab.start(victim)
    rig.recovers(traffic)
    rig.finish(traffic, FEW + 1)


def test_takeover_waits_for_the_witness(make_rig):
    """A whole pair needs no witness, even for a switchover."""
    rig = make_rig(WITNESS="true")
    traffic = rig.steady_traffic()
    assert rig.status()["witness"] == "reachable"
    rig.lab.kill(pair.WITNESS)
    traffic.wait("the loss to show", lambda: rig.status()["witness"] == "silent")
    rig.switch_over()
    rig.recovers(traffic)

    rig.lab.kill("node2")
    rig.wait_logged("node1", "the witness is silent")
    rig.wait_heartbeats("node1")
    assert rig.lab.role("node1") == "replica"
    rig.lab.start(pair.WITNESS)
    rig.wait_successor()
    assert rig.counter("takeovers") == 1
    rig.finish(traffic, FEW)
