"""Ch-Rec on each kind of DPDK port. PAWL_DEVICE runs the other files on one too."""

import pytest

from chain.rig import replace_each_in_turn
from support.dpdk import DEVICES, assert_polls, need_own_dpdk


@pytest.mark.parametrize("device", DEVICES)
def test_each_node_in_turn(make_rig, device):
    rig = make_rig(DEVICE=device)
    assert_polls(rig.lab, device)
    replace_each_in_turn(rig)


def test_on_real_click(make_rig, click_package):
    rig = make_rig(DEVICE="memif", **click_package.settings)
    assert_polls(rig.lab, "memif")
    replace_each_in_turn(rig)


def test_with_the_elements_of_fastclick(make_rig, click_package, edited):
    need_own_dpdk(click_package)
    pipeline = edited("node.click", "PawlToDevice($dev)", "ToDPDKDevice($dev)")
    plumbing = pipeline.with_name("node.click")
    text = plumbing.read_text().replace(", CLAIM gateway", "")
    text = text.replace("PawlFromDevice($dev)", "FromDPDKDevice($dev, PROMISC true)")
    plumbing.write_text(text + "DPDKInfo(32767);\n")
    # FastClick's elements take bare numbers, and FTCNode needs the port's name and MTU.
    pipeline.write_text(pipeline.read_text().replace("(DEV $RING_DEV", "(DEV dpdk:2+mtu=1628"))
    rig = make_rig(
        DEVICE="dpdk",
        PIPELINE=pipeline,
        INSIDE_DEV=0,
        OUTSIDE_DEV=1,
        RING_DEV=2,
        **click_package.settings,
    )
    replace_each_in_turn(rig)
    assert rig.counter(0, "ring/from.hw_count") > 0
