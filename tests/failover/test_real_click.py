"""The same pipeline file, on each installation of Click or FastClick that CLICK_PREFIX names."""

from pathlib import Path


def test_power_off(make_rig, click_package):
    rig = make_rig(CLICK=click_package.prefix, CLICKPATH=click_package.directory)
    for node in rig.lab.nodes():
        (pid,) = rig.lab.host(node).processes()
        assert Path(f"/proc/{pid}/exe").samefile(click_package.prefix / "bin/click")
    rig.survive_power_off(rig.busy_traffic())
