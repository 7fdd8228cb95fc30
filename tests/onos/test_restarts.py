"""ONOS and the switches are killed and restarted under a chain."""

from pawl_lab.traffic import ENDLESS
from pawl_lab.waiting import wait_for


def test_traffic_flows_while_onos_is_down(rig, site):
    load = rig.start()
    site.onos.kill()
    wait_for("the switches to notice", lambda: not any(s.is_connected() for s in site.switches))
    with rig.disturbing(load):
        assert [rig.lab.role(name) for name in rig.lab.nodes()[:3]] == ["middlebox"] * 3
    site.onos.start()
    site.wait_running()
    # The stored status said so all along. Only a recovery shows that ONOS is in charge again.
    with rig.disturbing(load):
        site.wait_running(without=rig.power_off(1))
    rig.finish(load)


def test_onos_restarted_in_the_middle_of_a_recovery_finishes_it(rig, site):
    load = rig.start()
    load.udp.open(20)
    load.udp.echo()
    # A sender would back off for as long again as ONOS takes to start.
    load.tcp.send(0)
    load.tcp.wait_delivered()
    with rig.holding_recoveries() as wait_fetching:
        dead = rig.power_off(2)
        wait_fetching()
        assert site.status()["state"] == "recovering"
        survivor = rig.control(0)
        site.onos.kill()
    assert survivor.read("ha.state") != "running"

    site.onos.start()
    site.wait_running(without=dead)
    load.tcp.send(ENDLESS)
    load.check()
    rig.finish(load)


def test_a_restarted_switch_gets_its_rules_back(rig, site):
    load = rig.start()
    for switch in site.switches:
        assert any("in_port" in rule for rule in switch.rules())
        with rig.disturbing(load):
            switch.stop()
            load.wait_outage()
            switch.start()
        site.wait_running()
        assert any("in_port" in rule for rule in switch.rules())
    rig.finish(load)
