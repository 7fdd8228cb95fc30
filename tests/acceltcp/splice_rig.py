"""A pair with AccelTCP's offloads, and what its counters and its sync link show."""

import pytest

from failover.rig import FEW, Rig, rig_factory
from pawl_lab import paths
from pawl_lab.traffic import ENDLESS
from pawl_lab.waiting import wait_for

MODES = ("kernel", "element")


class SpliceRig(Rig):
    def __init__(self, lab, stack, settings):
        defaults = {"PIPELINE": paths.pipeline("acceltcp/proxy.click"), "OFFLOAD": "kernel"}
        self.mode = (defaults | settings)["OFFLOAD"]
        super().__init__(lab, stack, defaults | settings)

    def accel(self, name, node=None):
        value = self.lab.control(node or self.primary).read(f"accel.{name}")
        return int(value) if value.isdigit() else value

    def by_fast_path(self, name, node=None):
        """A count of the path that is meant to do the work."""
        assert self.accel("mode", node) == self.mode
        return self.accel(f"kernel_{name}" if self.mode == "kernel" else name, node)

    def cookies_sent(self):
        """By the kernel and by the elements."""
        return self.accel("kernel_cookies_sent") + self.accel("cookies_sent")

    def wait_offloaded(self, count):
        """So many are spliced, and the fast path is forwarding."""
        wait_for(
            f"{count} rules",
            lambda: self.accel("open_splices") == self.accel("rules") == count,
            detail=lambda: self.accel("metrics"),
        )
        before = self.by_fast_path("segments_forwarded")
        wait_for("forwarding", lambda: self.by_fast_path("segments_forwarded") > before + count)

    def spliced_traffic(self, count=FEW, prepare=None):
        """Both ends send as fast as they can, from before the splice."""
        traffic = self.traffic()
        traffic.send(ENDLESS)
        traffic.connect(self.service, count, prepare)
        traffic.wait_progress()
        self.wait_offloaded(count)
        return traffic

    def finish(self, traffic, count=FEW):
        """The shard also sees each splice close."""
        super().finish(traffic, count)
        assert self.accel("splices_closed") == self.accel("splices")
        assert self.accel("kernel_failures") == 0

    def sync_bytes(self):
        """What the primary has sent on the sync link."""
        return int(self.lab.host(self.primary).run("awk", "/eth1/ { print $10 }", "/proc/net/dev"))

    def filters(self, node):
        shown = self.lab.host(node).run("tc", "filter", "show", "dev", "eth0", "ingress")
        return shown.count(" handle ")


@pytest.fixture
def make_splice():
    """Call it once, with settings as for `pawl-lab up splice`."""
    yield from rig_factory(SpliceRig, "splice")
