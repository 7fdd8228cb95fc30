"""The example in examples/quota, built outside the tree, is deployed and recovered over REST."""

import shutil
import socket
from contextlib import suppress

import pytest

from onos.rig import add_address
from pawl_lab.orchestrated import ch_rec
from pawl_lab.waiting import wait_for
from support.click_package import install_with_example, run_in

# An address that no other test has used, so that only this one's packets count.
SOURCE = "10.77.0.11"
HEADERS = 28
LARGE = bytes(1400 - HEADERS)


@pytest.fixture
def quota_type(extra_types, tmp_path):
    example = install_with_example(tmp_path, "quota")
    run_in(example, "make", f"PREFIX={tmp_path}")
    files = [shutil.copy(example / name, extra_types) for name in ("quota.pawl.so", "quota.click")]
    yield
    for file in files:
        (extra_types / file).unlink()


def test_a_quota_outlives_its_host(quota_type, rig, site):
    wait_for("the type", lambda: all("quota" in h["types"] for h in site.get("/hosts")["hosts"]))
    # There is room for 100 large packets, and then only for small ones.
    quota = {"type": "quota", "settings": {"bytes": 100 * 1400 + 1399, "period": "1h"}}
    site.deploy(ch_rec() | {"middleboxes": [quota, {"type": "monitor"}]})

    add_address(rig.stack, rig.client, f"{SOURCE}/24")
    sender, receiver = (
        rig.stack.enter_context(host.open_socket(kind=socket.SOCK_DGRAM))
        for host in (rig.client, rig.server)
    )
    receiver.bind((rig.lab.address("server"), 9200))
    receiver.settimeout(1)
    sender.bind((SOURCE, 0))
    sender.connect(receiver.getsockname())

    def offer(mark):
        """Sends ten large packets, and returns how many arrived before a small one did."""
        arrived = []

        def has_passed():
            sender.send(mark)
            with suppress(TimeoutError):
                while (data := receiver.recv(2000)) != mark:
                    arrived.append(data)
                return True

        for _ in range(10):
            sender.send(LARGE)
        wait_for("a small packet", has_passed)
        return arrived.count(LARGE)

    before = sum(offer(bytes([number])) for number in range(6))
    site.wait_running(without=rig.power_off(0))
    after = sum(offer(bytes([number])) for number in range(6, 16))
    # A new account would have let all of the second hundred through.
    assert before > 0 and after > 0
    assert before + after <= 100
    rig.wait_copies()
