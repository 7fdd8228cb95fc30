"""Nodes fail under real traffic, and ONOS brings the chain back with no operator."""

import os
import signal
from pathlib import Path

from onos.rig import wait_cut_off
from pawl_lab.orchestrated import ch_rec
from pawl_lab.waiting import wait_for


def moves(events):
    return [(move["position"], move["from"]) for event in events for move in event["moves"]]


def test_each_position_is_powered_off_in_turn(rig, site):
    load = rig.start()
    for position in range(3):
        with rig.events() as events, rig.disturbing(load):
            rig.wait_busy(position)
            (dead,) = rig.power_off(position)
            assert site.wait_running(without=(dead,))["state"] == "protected"
        assert (position, dead) in moves(events)
        recovery = next(event for event in events if event["kind"] == "recovered")
        assert recovery["lost"] == []
        times = recovery["milliseconds"]
        assert all(times[phase] > 0 for phase in ("initialization", "state", "rerouting"))
        assert times["detection"] >= 0
        rig.lab.start(dead)
        site.wait_status("to have its spare back", lambda now, dead=dead: dead in now["spares"])
    rig.finish(load)


def test_two_are_powered_off_at_once(rig, site):
    load = rig.start(ch_rec(failures=2))
    with rig.disturbing(load):
        with rig.holding_recoveries():
            dead = rig.power_off(0, 2)
            load.wait_outage()
        site.wait_running(without=dead)
    rig.finish(load)


def test_a_node_moves_to_the_other_switch(rig, site):
    chain = ch_rec()
    # The odd hosts are on the first switch, with the client and the server.
    for middlebox, host in zip(chain["middleboxes"], ("node1", "node3", "node5"), strict=True):
        middlebox["host"] = host
    load = rig.start(chain)
    with rig.disturbing(load):
        site.wait_running(without=rig.power_off(2))
    assert site.ring()[2] in ("node2", "node4")

    def carried():
        return site.switches[1].ofctl("dump-aggregate").split("packet_count=")[1].split()[0]

    before = carried()
    wait_for("the second switch to carry traffic", lambda: carried() != before)
    rig.finish(load)


def test_a_process_is_killed(rig, site):
    load = rig.start()
    with rig.disturbing(load):
        rig.wait_busy(2)
        killed = site.status()["nodes"][2]["id"]
        os.kill(rig.pid(2), signal.SIGKILL)
        site.wait_running(without=(killed,))
    rig.finish(load)


def test_a_paused_node_is_fenced(rig, site):
    load = rig.start()
    host, node, control = site.ring()[2], rig.pid(2), rig.control(2)
    # Its agent hangs too, or ONOS would have the node stopped before it could wake.
    everything = rig.lab.host(host).processes()
    with rig.disturbing(load):
        rig.wait_busy(2)
        rig.pause(everything)
        epoch = site.wait_running(without=(host,))["epoch"]

    with rig.disturbing(load):
        os.kill(node, signal.SIGCONT)
        assert control.status()["epoch"] < epoch
        wait_cut_off(site, host)
    for pid in everything:
        os.kill(pid, signal.SIGCONT)
    wait_for("the old node to be stopped", lambda: not Path(f"/proc/{node}").exists())
    site.wait_status("to have its spare back", lambda now: host in now["spares"])
    rig.finish(load)


def test_the_new_node_dies_during_the_recovery(rig, site):
    load = rig.start()
    spares = rig.all_spares()
    with rig.disturbing(load):
        with rig.holding_recoveries() as wait_fetching:
            (dead,) = rig.power_off(2)
            wait_fetching()
            chosen = next(name for name in spares if rig.lab.agent_nodes(name))
            rig.lab.kill(chosen)
        site.wait_running(without=(dead, chosen))
    rig.finish(load)


def test_a_source_dies_during_the_recovery(rig, site):
    load = rig.start(ch_rec(failures=2))
    with rig.disturbing(load):
        with rig.holding_recoveries() as wait_fetching:
            dead = rig.power_off(2)
            wait_fetching()
            # A head fetches its own middlebox's state from the node after it.
            dead += rig.power_off(0)
        site.wait_running(without=dead)
    rig.finish(load)


def test_with_no_spare_the_chain_waits_for_one(rig, site):
    load = rig.start()
    spares = rig.all_spares()
    for spare in spares:
        rig.lab.kill(spare)
    with rig.disturbing(load):
        (dead,) = rig.power_off(2)
        status = site.wait_status("to lack a spare", lambda now: now["state"] == "no-spare")
        assert (status["failed"], status["lost"], status["spares"]) == ([2], [], [])
        assert "nat (position 2)" in status["reason"]
        load.wait_outage()
        rig.lab.start(spares[0])
        site.wait_running(without=(dead,))
    rig.finish(load)


def test_past_f_failures_the_status_says_what_was_lost(rig, site):
    load = rig.start()
    with load.opening():
        load.wait_new_flows()
        with rig.holding_recoveries():
            # These two have the monitor's only copies.
            dead = rig.power_off(1, 2)
        status = site.wait_status("to be lost", lambda now: now["state"] == "lost")
        assert (status["failed"], status["lost"]) == ([1, 2], [1])
        assert "the state of monitor" in status["reason"]
        load.wait_outage()

        with rig.events() as events:
            site.post("/chains/edge/accept-loss")
            assert site.wait_running(without=dead)["lost"] == []
        assert [1] in [event["lost"] for event in events if event["kind"] == "recovered"]
        load.wait_new_flows()
    load.tcp.send(0)
    rig.wait_copies()
