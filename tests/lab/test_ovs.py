"""The lab's Open vSwitch, with no controller."""

import os

import pytest

from pawl_lab.lab import Lab
from pawl_lab.ovs import Switch
from pawl_lab.plan import HostPlan
from pawl_lab.traffic import ENDLESS, Traffic


@pytest.mark.skipif(os.geteuid() != 0, reason="network namespaces need root")
def test_two_switches_carry_tcp_and_a_restart_loses_the_rules():
    with Lab(f"ovs{os.getpid()}") as lab:
        switches, hosts = [Switch(lab, 1), Switch(lab, 2)], []
        for switch, name in zip(switches, ("client", "server"), strict=True):
            switch.create(["127.0.0.1:6653"])
            plan = HostPlan({switch.add_port(1, name): f"10.77.0.{switch.number}/24"})
            hosts.append(lab.add_host(name, plan))
        switches[0].add_trunk(switches[1], 9)

        def join(switch):
            assert switch.rules() == []
            assert f"dpid:{switch.number:016x}" in switch.ofctl("show")
            switch.ofctl("add-flow", "in_port=1,actions=output:9")
            switch.ofctl("add-flow", "in_port=9,actions=output:1")

        for switch in switches:
            join(switch)
        with Traffic(*hosts, 9000) as traffic:
            traffic.pause = 0.01
            traffic.send(ENDLESS)
            traffic.connect(("10.77.0.2", 9000), 3)
            traffic.wait_progress()
            switches[1].restart()
            join(switches[1])
            assert traffic.finish() == 3
