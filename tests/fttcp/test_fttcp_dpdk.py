"""A wrapped server behind a DPDK port."""

from fttcp.clients import web_clients
from pawl_lab.scenarios.fttcp_nginx import server
from support.dpdk import assert_polls


def test_nginx_survives(make_rig, fault):
    rig = make_rig(server=server, DEVICE="af_xdp")
    assert_polls(rig.lab, "af_xdp")
    load = rig.load(*web_clients())
    rig.survive(load, fault)
    rig.finish(load)
