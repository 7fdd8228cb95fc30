"""What the tests of DPDK devices share. None of them lets DPDK see a card."""

import os
import re

import pytest

DEVICES = ("af_packet", "af_xdp", "memif", "dpdk")


def usual_device():
    """The lab's DEVICE for the failover tests that name none."""
    return os.environ.get("PAWL_DEVICE", "kernel")


def need_own_dpdk(package):
    header = package.prefix / "include/click/config-userlevel.h"
    if not re.search(r"^#\s*define HAVE_DPDK 1", header.read_text(), re.M):
        pytest.skip(f"{package.prefix.name} was built without DPDK")


def assert_polls(lab, device):
    """Every node's pipeline runs on that kind of port."""
    for node in lab.nodes():
        labels = re.findall(r'device="([^"]*)"', lab.control(node).metrics())
        assert {label.partition(":")[0] for label in labels} == {device}
