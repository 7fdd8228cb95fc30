"""The local ONOS's own OpenFlow provider and store, against a real Open vSwitch."""

import os

import pytest

from pawl_lab import onos, ovs
from pawl_lab.lab import Lab
from pawl_lab.nodes import make_key
from pawl_lab.plan import HostPlan
from pawl_lab.waiting import wait_for

DEVICE = onos.device_id(1)
FLOWS = f"/onos/v1/flows/{DEVICE}"
IPV4 = {"type": "ETH_TYPE", "ethType": "0x800"}
OUTPUT = {"type": "OUTPUT", "port": "2"}

# ONOS's criteria and instructions, and the same rule as Open vSwitch prints it.
RULES = [
    (
        [{"type": "IN_PORT", "port": 1}, {"type": "VLAN_VID", "vlanId": -1}],
        [
            {"type": "L2MODIFICATION", "subtype": "VLAN_PUSH"},
            {"type": "L2MODIFICATION", "subtype": "VLAN_ID", "vlanId": 7},
            OUTPUT,
        ],
        "in_port=1,vlan_tci=0x0000/0x1fff"
        " actions=push_vlan:0x8100,set_field:4103->vlan_vid,output:2",
    ),
    (
        [
            {"type": "VLAN_VID", "vlanId": 7},
            {"type": "ETH_SRC", "mac": "02:00:00:00:00:01"},
            {"type": "ETH_DST", "mac": "02:00:00:00:00:02"},
        ],
        [{"type": "L2MODIFICATION", "subtype": "VLAN_POP"}, OUTPUT],
        "dl_vlan=7,dl_src=02:00:00:00:00:01,dl_dst=02:00:00:00:00:02 actions=pop_vlan,output:2",
    ),
    (
        [
            IPV4,
            {"type": "IPV4_SRC", "ip": "10.1.0.0/16"},
            {"type": "IPV4_DST", "ip": "10.2.0.1/32"},
            {"type": "IP_PROTO", "protocol": 6},
            {"type": "TCP_SRC", "tcpPort": 50000},
            {"type": "TCP_DST", "tcpPort": 80},
        ],
        [OUTPUT],
        "tcp,nw_src=10.1.0.0/16,nw_dst=10.2.0.1,tp_src=50000,tp_dst=80 actions=output:2",
    ),
    (
        [
            IPV4,
            {"type": "IPV4_SRC", "ip": "0.0.0.0/0"},
            {"type": "IP_PROTO", "protocol": 17},
            {"type": "UDP_SRC", "udpPort": 1},
            {"type": "UDP_DST", "udpPort": 53},
        ],
        [],
        "udp,tp_src=1,tp_dst=53 actions=drop",
    ),
]


@pytest.fixture(scope="module")
def controller(onos_built):
    with Lab(f"test{os.getpid()}-runtime") as lab:
        host = lab.add_host("onos", HostPlan({ovs.MANAGEMENT: "10.78.0.201/24"}))
        switch = ovs.Switch(lab, 1)
        switch.create([f"10.78.0.201:{onos.OPENFLOW_PORT}"])
        lab.add_host("client", HostPlan({switch.add_port(1, "client"): ""}))
        instance = onos.Onos(lab, host)
        instance.install(make_key(lab), [1])
        instance.start()
        wait_for("the switch", lambda: port_is_up(instance))
        yield instance


@pytest.fixture
def switch(controller):
    """The switch, once it has all of RULES."""
    for priority, (criteria, instructions, _) in enumerate(RULES, 1):
        add_rule(controller, priority, criteria, instructions)
    wait_for("the rules", lambda: states(controller) == ["ADDED"] * len(RULES))
    return ovs.Switch(controller.lab, 1)


def add_rule(controller, priority, criteria, instructions):
    rule = {"selector": {"criteria": criteria}, "treatment": {"instructions": instructions}}
    controller.rest.post(FLOWS, rule | {"priority": priority, "isPermanent": True})


def states(controller):
    answer = controller.rest.request("GET", FLOWS)
    return [flow["state"] for flow in answer.json()["flows"]] if answer.status == 200 else []


def port_is_up(controller):
    """None if there is no such port."""
    ports = controller.rest.get("/onos/v1/devices/ports")["ports"]
    return next((port["isEnabled"] for port in ports if port["port"] == "1"), None)


def held(switch):
    return sorted(rule.split("priority=")[1] for rule in switch.rules())


def wait_for_rules(switch):
    wanted = [f"{priority},{text}" for priority, (*_, text) in enumerate(RULES, 1)]
    wait_for("the switch's rules", lambda: held(switch) == wanted, 60, switch.rules)


def test_rules_are_translated_and_removed(controller, switch):
    wait_for_rules(switch)
    for flow in controller.rest.get(FLOWS)["flows"]:
        controller.rest.delete(f"{FLOWS}/{flow['id']}")
    wait_for("the rules to go", lambda: not switch.rules() and not states(controller))


def test_a_restarted_switch_gets_its_rules_back(switch):
    switch.restart()
    wait_for_rules(switch)


def test_changed_and_stray_rules_are_put_right(switch):
    switch.ofctl("mod-flows", "tcp,actions=drop")
    switch.ofctl("add-flow", "priority=9,arp,actions=drop")
    wait_for_rules(switch)


def test_ports_are_reported(controller):
    client, switch = controller.lab.host("client"), ovs.Switch(controller.lab, 1)
    client.ip("link set eth0 down")
    wait_for("the port to go down", lambda: port_is_up(controller) is False)
    client.ip("link set eth0 up")
    wait_for("the port to come up", lambda: port_is_up(controller))
    switch.vsctl("del-port", controller.lab.port("client"))
    wait_for("the port to go", lambda: port_is_up(controller) is None)


def test_the_store_and_the_switchs_rules_survive_a_kill(controller, switch):
    # The network configuration is one of StorageService's consistent maps.
    name = f"/onos/v1/network/configuration/devices/{onos.device_id(2)}/basic"
    controller.rest.post(name, {"name": "kept"})
    controller.kill()
    controller.start()
    assert controller.rest.get(name) == {"name": "kept"}
    # ONOS has forgotten the rules. When one that is asked for again counts as added, ONOS has
    # compared the switch with its store, and must have left the others alone.
    wait_for("the switch", lambda: "MASTER" in controller.cli("devices"))
    add_rule(controller, 1, *RULES[0][:2])
    wait_for("the rule", lambda: states(controller) == ["ADDED"])
    assert len(switch.rules()) == len(RULES)
