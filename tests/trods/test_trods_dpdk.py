"""The balancer and the servers behind DPDK ports."""

from pawl_lab.phases import DOWNLOAD
from support.dpdk import assert_polls
from trods.rig import LARGE


def test_downloads_survive(make_rig):
    rig = make_rig(DEVICE="memif")
    assert_polls(rig.lab, "memif")
    rig.survive(*rig.fetch_each_way(LARGE, hold=DOWNLOAD))
