"""The proxy on each kind of DPDK port. PAWL_DEVICE runs the other files on one too."""

import pytest

from failover.network_tools import survive_two_power_offs
from failover.rig import CONNECTIONS
from pawl_lab import paths
from support.dpdk import DEVICES, assert_polls, need_own_dpdk


def frames(rig, handler):
    return int(rig.lab.control(rig.primary).read(handler))


@pytest.mark.parametrize("device", DEVICES)
def test_two_power_offs(make_rig, device):
    rig = make_rig(DEVICE=device)
    assert_polls(rig.lab, device)
    survive_two_power_offs(rig, rig.busy_traffic(), CONNECTIONS)
    assert frames(rig, "from.gso_count") > 0
    assert frames(rig, "to.gso_count") > 0


def test_two_queues_feed_two_shards_over_ipv6_without_coalescing(make_rig):
    rig = make_rig(DEVICE="af_packet+queues=2+coalesce=false", THREADS=2, VIP="fd77::100/64")
    rig.survive_power_off(rig.busy_traffic())
    assert frames(rig, "from.gso_count") == 0


def test_on_real_click(make_rig, click_package):
    rig = make_rig(DEVICE="af_xdp", **click_package.settings)
    assert_polls(rig.lab, "af_xdp")
    survive_two_power_offs(rig, rig.busy_traffic(), CONNECTIONS)


def test_on_the_ports_of_fastclick(make_rig, click_package):
    need_own_dpdk(click_package)
    rig = make_rig(DEVICE="dpdk", **click_package.settings)
    assert_polls(rig.lab, "dpdk")
    survive_two_power_offs(rig, rig.busy_traffic(), CONNECTIONS)


@pytest.fixture
def with_clicks_elements(tmp_path):
    text = paths.pipeline("hatcp/proxy.click").read_text()
    for old, new in (
        ("PawlFromDevice($DEV, BURST $BURST, CLAIM ha)", "FromDPDKDevice(0, PROMISC true)"),
        ("PawlToDevice($DEV);", "ToDPDKDevice(0); DPDKInfo(16383);"),
    ):
        assert old in text
        text = text.replace(old, new)
    (tmp_path / "proxy.click").write_text(text)
    return {"DEVICE": "dpdk", "GSO": "false", "PIPELINE": tmp_path / "proxy.click"}


def test_with_clicks_elements(make_rig, with_clicks_elements):
    rig = make_rig(**with_clicks_elements)
    rig.survive_power_off(rig.busy_traffic())
    assert frames(rig, "from.hw_count") > 0


def test_with_the_elements_of_fastclick(make_rig, with_clicks_elements, click_package):
    need_own_dpdk(click_package)
    # Each shard's thread sends, and the port has one queue for both.
    pipeline = with_clicks_elements["PIPELINE"]
    text = pipeline.read_text().replace("FromDPDKDevice(0", "FromDPDKDevice(0, MAXTHREADS 1")
    pipeline.write_text(text.replace("ToDPDKDevice(0", "ToDPDKDevice(0, MAXQUEUES 1"))
    rig = make_rig(**with_clicks_elements, **click_package.settings, THREADS=2)
    survive_two_power_offs(rig, rig.busy_traffic(), CONNECTIONS)
    assert frames(rig, "from.hw_count") > 0
