"""Nodes die under real TCP and UDP, with full-size packets and Linux's default offloads."""

import signal

import pytest

from chain.rig import RING_FRAMES, replace_each_in_turn
from pawl_lab import LabError, chain
from pawl_lab.flows import POKE
from pawl_lab.waiting import wait_for


def test_each_node_in_turn(make_rig):
    replace_each_in_turn(make_rig())


def test_each_node_in_turn_on_real_click(make_rig, click_package):
    rig = make_rig(SPARE_THREADS=2, **click_package.settings)
    click_package.assert_runs_nodes(rig.lab)
    replace_each_in_turn(rig)


def test_two_nodes_at_once(make_rig):
    rig = make_rig(FAILURES=2)
    load = rig.load()
    rig.replace(load, 1, 2)
    rig.replace(load, 2, 0)
    rig.finish(load)


def test_more_failures_than_tolerated_are_refused(make_rig):
    rig = make_rig(SPARES=2)
    for position in (1, 2):
        rig.lab.kill(rig.ring[position])
    with pytest.raises(LabError, match="middlebox 1"):
        chain.recover(rig.lab)


def test_without_replication_the_mappings_are_lost(make_rig):
    """This shows that the other tests would notice."""
    rig = make_rig(FAILURES=0)
    flows = rig.flows()
    flows.open(10)
    flows.echo()
    rig.lab.kill(rig.ring[2])
    ring = [f"10.78.0.{number}:{chain.CONTROL_PORT}" for number in (1, 2, 4)]
    assert chain.coordinator(rig.lab).recover(ring, accept_loss=True).lost == [2]

    flows.open()
    flows.echo([10])
    for flow in range(11):
        flows.poke(flow)
    wait_for("the new flow's datagram, which went last", lambda: flows.arrivals[POKE][10])
    assert list(flows.arrivals[POKE]) == [10]


def test_a_chain_of_one_has_a_node_that_only_replicates(make_rig):
    rig = make_rig(N=1)
    assert [rig.lab.role(node) for node in rig.lab.nodes()] == ["middlebox", "replica", "spare"]
    load = rig.load()
    rig.replace(load, 1)
    rig.replace(load, 0)
    rig.finish(load, monitor=0)


@pytest.mark.parametrize(("threads", "spare_threads"), [(1, 3), (4, 2)])
def test_a_spare_with_another_number_of_threads(make_rig, threads, spare_threads):
    rig = make_rig(THREADS=threads, SPARE_THREADS=spare_threads)
    load = rig.load()
    # Each dead node comes back as the next spare, so the NAT's number changes both ways.
    for position, expected in ((2, spare_threads), (2, threads), (1, spare_threads)):
        rig.replace(load, position)
        counts = [int(word) for word in rig.read(position, "ring/spread.counts").split()]
        assert max(len(counts), 1) == expected
        assert all(counts)
    rig.finish(load)


@pytest.mark.parametrize("position", [0, 2])
def test_a_paused_node_that_wakes_after_its_replacement_becomes_a_spare(make_rig, position):
    rig = make_rig()
    load = rig.load()
    zombie = rig.replace_paused(load, position)
    with load.opening():
        rig.signal(zombie, signal.SIGCONT)
        wait_for("the old node to give up", lambda: rig.lab.role(zombie) == "spare")
        load.wait_new_flows()
    assert rig.total("ha.stale_drops") > 0
    load.check()

    rig.replace(load, 1)
    assert rig.ring[1] == zombie
    rig.finish(load)


def test_loss_on_the_ring(make_rig):
    rig = make_rig()
    load = rig.load()
    loss = rig.switch_rules(f"{RING_FRAMES} numgen random mod 100 < 2 counter drop")
    wait_for("logs to be sent again", lambda: rig.total("ha.logs_resent") >= 20)
    rig.replace(load, 2)
    assert loss.packets() > 0
    rig.finish(load)


@pytest.mark.parametrize(
    ("settings", "size"),
    [({"N": 8, "FAILURES": 4}, 8), ({"N": 1, "FAILURES": 0}, 1), ({"N": 2, "MTU": 9000}, 2)],
)
def test_shapes_of_ch_n(make_rig, settings, size):
    rig = make_rig(SPARES=0, **settings)
    assert len(rig.ring) == size
    rig.finish(rig.load(), monitor=size - 1)


def test_ch_gen_with_logs_larger_than_a_frame(make_rig):
    rig = make_rig(PIPELINE="ch-gen", STATE_SIZE=2000)
    load = rig.load()
    before = rig.counter(1, "gen2.count")
    rig.replace(load, 1)
    assert rig.counter(1, "gen2.count") > before > 0
    load.finish()
    rig.wait_settled()
