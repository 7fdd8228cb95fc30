"""Three ONOS instances share one store, and the leader is killed in the middle of a recovery."""

import os
from contextlib import ExitStack

import pytest

from onos.rig import PATIENT, Rig
from pawl_lab.lab import Lab
from pawl_lab.nodes import make_key
from pawl_lab.onos import OPENFLOW_PORT, Onos
from pawl_lab.orchestrated import Site
from pawl_lab.ovs import MANAGEMENT
from pawl_lab.plan import HostPlan
from pawl_lab.settings import Settings
from pawl_lab.traffic import ENDLESS
from pawl_lab.waiting import wait_for

pytestmark = pytest.mark.skipif(
    not os.environ.get("PAWL_ONOS_CLUSTER"),
    reason="three ONOSes are heavy: set PAWL_ONOS_CLUSTER=1",
)

ADDRESSES = ["10.78.0.201", "10.78.0.202", "10.78.0.203"]


class Cluster(Site):
    @property
    def onos(self):
        """The first of the instances that are running."""
        return next(iter(self.instances.values()))

    def build(self):
        key, (switch,) = make_key(self.lab), self.switches
        self.instances = {}
        for number, address in enumerate(ADDRESSES, 1):
            host = self.lab.add_host(f"onos{number}", HostPlan({MANAGEMENT: f"{address}/24"}))
            self.instances[address] = instance = Onos(self.lab, host)
            instance.install(key, [switch.number], address, ADDRESSES)
            instance.start_store()
            instance.start(wait=False)
        for instance in self.instances.values():
            instance.wait()
        switch.create([f"{address}:{OPENFLOW_PORT}" for address in ADDRESSES])
        self._add_endpoints()
        self._declare([self._add_host(number + 1, key) for number in range(self._host_count)])

    def leader(self):
        """The address of the instance that ONOS has elected to run the chains."""
        (line,) = [line for line in self.onos.cli("leaders").splitlines() if "pawl" in line]
        return line.split("|")[1].strip()


@pytest.fixture
def cluster(onos_built):
    with Lab(f"cluster{os.getpid()}") as lab:
        site = Cluster(lab, Settings.parse([PATIENT]))
        site.build()
        yield site


def test_another_instance_finishes_the_leaders_recovery(cluster):
    with ExitStack() as stack:
        rig = Rig(cluster, stack)
        load = rig.start()
        for instance in cluster.instances.values():
            assert instance.rest.get("/onos/pawl/chains/edge")["status"]["state"] == "protected"
        first = cluster.leader()
        # The switch loses its master too, which is the harder case.
        device = cluster.switches[0].device
        cluster.onos.cli(f"device-role {device} {first} master")
        master = f"/onos/v1/mastership/{device}/master"
        wait_for(
            "the leader to be master", lambda: cluster.onos.rest.get(master)["nodeId"] == first
        )

        # A sender would back off for as long again as the election takes.
        load.tcp.send(0)
        load.tcp.wait_delivered()
        with rig.holding_recoveries() as wait_fetching:
            dead = rig.power_off(2)
            wait_fetching()
            assert cluster.status()["state"] == "recovering"
            survivor = rig.control(0)
            cluster.instances.pop(first).kill()
        assert survivor.read("ha.state") != "running"

        # REST may fail while the store elects leaders of its own.
        wait_for("the recovery", lambda: survivor.read("ha.state") == "running", 120)
        cluster.wait_running(without=dead)
        assert cluster.leader() in cluster.instances
        load.tcp.send(ENDLESS)
        load.check()
        rig.finish(load)
