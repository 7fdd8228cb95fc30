"""The same pipeline file, on each installation of Click or FastClick that CLICK_PREFIX names."""

from fttcp.clients import web_clients
from pawl_lab.scenarios.fttcp_nginx import server


def test_nginx_survives(make_rig, click_package, fault):
    rig = make_rig(server=server, **click_package.settings)
    click_package.assert_runs_nodes(rig.lab)
    load = rig.load(*web_clients())
    rig.survive(load, fault)
    rig.finish(load)
