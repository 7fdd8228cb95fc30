"""pawlctl chain, as an operator uses it."""

import json
import re

import pytest
from control_rig import addresses

from support.click_package import build_package, host_params


def epochs(rig, ring):
    return [(status["phase"], status["epoch"]) for status in rig.status(ring)]


def test_start_and_status(rig):
    *ring, spare = rig.add_nodes(4, middleboxes=3)
    started = rig.pawlctl("start", *ring).stdout
    assert re.fullmatch(r"running in epoch 1\.[0-9a-f]{6} after .* fence .* resume .*\n", started)
    rig.assert_intact(ring)

    rows = [line.split() for line in rig.pawlctl("status", *ring, spare).stdout.splitlines()]
    assert rows[2][:5] == [str(ring[1]), "running", "1", started.split()[3], "whole"]
    assert rows[4] == [str(spare), "spare", "-", "-", "-", "-"]
    nodes = json.loads(rig.pawlctl("status", "--json", *ring).stdout)["nodes"]
    assert [sorted(node["records"]) for node in nodes] == [["0", "2"], ["0", "1"], ["1", "2"]]


@pytest.mark.parametrize("prefix", host_params())
def test_each_node_is_replaced_in_turn(rig, prefix):
    if prefix:
        rig.program = build_package(prefix).command
    ring, spares = rig.running_chain(middleboxes=3, failures=1, spares=3)
    for position, spare in enumerate(spares):
        ring[position].power_off()
        ring[position] = spare
        done = json.loads(rig.pawlctl("recover", "--json", *ring).stdout)
        # A head's state comes from its successor, and a replica's from its predecessor.
        assert {(one["node"], one["group"], one["source"]) for one in done["transfers"]} == {
            (str(spare), position, str(ring[(position + 1) % 3])),
            (str(spare), (position - 1) % 3, str(ring[position - 1])),
        }
        assert done["lost"] == []
        rig.assert_intact(ring)
    for node in ring:
        node.process.terminate()
        assert node.process.wait(10) == 0


def test_f_nodes_are_replaced_at_once(rig):
    ring, spares = rig.running_chain(middleboxes=2, failures=2, spares=2)
    ring[0].power_off()
    ring[1].power_off()
    rig.pawlctl("recover", *spares, ring[2])
    rig.assert_intact([*spares, ring[2]])


@pytest.mark.parametrize(("middleboxes", "failures"), [(1, 0), (2, 0), (2, 1)])
def test_a_donor_hands_over_and_can_come_back(rig, middleboxes, failures):
    (old, *rest), (new,) = rig.running_chain(middleboxes, failures, spares=1)
    for donor, heir in [(old, new), (new, old)]:
        assert f"{heir} fetched" in rig.pawlctl("recover", heir, *rest, "--donor", donor).stdout
        assert (donor.read("state"), donor.read("digests")) == ("spare", "")
        rig.assert_intact([heir, *rest])


def test_mistakes_leave_the_chain_running(rig):
    (a, b, c), (spare,) = rig.running_chain(middleboxes=3, failures=1, spares=1)
    (misfit,) = rig.add_nodes(1, middleboxes=3, failures=2)
    (foreign,) = rig.add_nodes(1, middleboxes=3, more="CHAIN other")
    before = epochs(rig, [a, b, c])
    for words, *expected in [
        (["start", a, b, c], f"{a} holds a chain's state", "use `recover`"),
        (["start", spare, b, c], f"{b} holds a chain's state"),
        (["recover", a, b], "has 3 nodes, not 2", "each middlebox needs a node"),
        (["recover", a, b, c, spare], "leave the others as spares"),
        (["recover", b, a, c], "keep each survivor where it was"),
        (["recover", a, b, b], f"{b} is listed twice"),
        (["recover", a, b, c, "--donor", c], f"{c} is listed twice"),
        (["recover", a, b, misfit], str(misfit), "differ in MIDDLEBOXES, FAILURES or MTU"),
        (["recover", a, b, foreign], f'{foreign}: it belongs to the chain "other"', "--name"),
        (["recover", a, b, "10.78.0.3:7501"], "10.78.0.3:7501: Connection refused", "a spare"),
        (["recover", a, b, "10.78.0.3"], "10.78.0.3: give a node as ADDRESS:PORT"),
    ]:
        errors = rig.pawlctl(*words, status=1).stderr
        assert all(text in errors for text in expected), errors
        assert "STOPPED" not in errors
    assert epochs(rig, [a, b, c]) == before
    rig.assert_intact([a, b, c])


def test_too_few_nodes_for_f(rig):
    nodes = rig.add_nodes(2, middleboxes=2, failures=2)
    errors = rig.pawlctl("start", *nodes, status=1).stderr
    assert "add nodes that only replicate, or lower FAILURES" in errors
    assert epochs(rig, nodes) == [("spare", 0)] * 2


def test_a_named_chain_that_has_never_run(rig):
    nodes = rig.add_nodes(2, more='CHAIN "edge 1"')
    assert "use `start`" in rig.pawlctl("--name", "edge 1", "recover", *nodes, status=1).stderr
    rig.pawlctl("--name", "edge 1", "start", *nodes)
    assert [node.read("role") for node in nodes] == ["primary", "replica"]


def test_more_than_f_lost(rig):
    (a, b, c), spares = rig.running_chain(middleboxes=3, failures=1, spares=2)
    b.power_off()
    c.power_off()
    ring = [a, *spares]
    refused = rig.pawlctl("recover", "--json", *ring, status=1)
    assert "the state of middlebox 1\n" in refused.stderr
    assert "--accept-loss" in refused.stderr
    assert json.loads(refused.stdout).items() >= {"code": "lost", "halted": False}.items()

    assert "middlebox 1 is LOST" in rig.pawlctl("recover", "--accept-loss", *ring).stdout
    rig.add_flows(ring, 10)
    assert rig.flow_counts(ring) == [rig.flows, 10, rig.flows]


def test_a_dead_node_is_named(rig):
    ring, _ = rig.running_chain(middleboxes=1, failures=1, spares=0)
    ring[1].power_off()
    errors = rig.pawlctl("recover", "--timeout", 1, *ring, status=1).stderr
    assert f"{ring[1]}: no answer in 1 s" in errors
    rows = rig.pawlctl("status", *ring, status=1).stdout.splitlines()
    assert "running" in rows[1]
    assert rows[2].startswith(str(ring[1])) and "running" not in rows[2]


def test_a_retired_donor_can_start_a_new_chain(rig):
    (old,), (new,) = rig.running_chain(middleboxes=1, failures=0, spares=1)
    rig.chain.recover([new.address], donors=[old.address])
    assert rig.chain.start(addresses([old])).lost == []
    assert rig.flow_counts([old]) == [0]
