"""The same pipeline files, on each installation of Click or FastClick that CLICK_PREFIX names."""

import json

import pytest

from failover.rig import BACKEND_PORT, CONNECTIONS
from pawl_lab import pair


@pytest.fixture
def make_click_rig(make_rig, click_package):
    def make(**settings):
        rig = make_rig(**click_package.settings, **settings)
        click_package.assert_runs_nodes(rig.lab)
        return rig

    return make


def test_power_off(make_click_rig):
    rig = make_click_rig()
    rig.survive_power_off(rig.busy_traffic())


def test_a_transparent_proxy_takes_any_port(make_click_rig):
    rig = make_click_rig(TRANSPARENT="true", BACKEND="original", PORT="any")
    rig.service = (pair.SERVER, BACKEND_PORT)
    rig.survive_power_off(rig.busy_traffic())


def test_two_shards_and_a_witness(make_click_rig):
    rig = make_click_rig(THREADS=2, WITNESS="true")
    traffic = rig.busy_traffic()
    listing = json.loads(rig.pawlctl(rig.primary, "connections", "--json"))["connections"]
    assert len(listing) == 2 * CONNECTIONS
    assert {connection["shard"] for connection in listing} == {0, 1}

    rig.switch_over()
    rig.settle()
    rig.power_off_primary()
    traffic.wait_progress()
    rig.lab.start(rig.replica)
    rig.survive_power_off(traffic)
    assert rig.counter("grants", pair.WITNESS) >= 3
