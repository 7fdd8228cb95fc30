"""The same pipeline files, on each installation of Click or FastClick that CLICK_PREFIX names."""

from pawl_lab.phases import DOWNLOAD
from trods.rig import LARGE


def test_downloads_survive(make_rig, click_package):
    rig = make_rig(**click_package.settings)
    click_package.assert_runs_nodes(rig.lab)
    rig.survive(*rig.fetch_each_way(LARGE, hold=DOWNLOAD))
