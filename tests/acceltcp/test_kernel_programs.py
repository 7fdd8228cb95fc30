"""The eBPF programs' life: leases, restarts, and doing without them."""

# ruff: noqa: F811

import signal

import pytest

from acceltcp.splice_rig import MODES, make_splice  # noqa: F401
from failover.rig import FEW, as_settings
from metrics.page import Page
from pawl_lab import pair, paths
from pawl_lab.waiting import wait_for


def end_process(rig, node, how):
    rig.lab.host(node).signal_processes(how)
    wait_for(f"{node} to stop", lambda: not rig.lab.host(node).processes())


@pytest.mark.parametrize("how", [signal.SIGSTOP, signal.SIGKILL], ids=["paused", "killed"])
def test_those_of_a_stopped_process_leave_its_successor_alone(make_splice, how):
    """Its link stays up, and the switch goes on giving it every frame."""
    rig = make_splice(MIRROR="true")
    traffic = rig.steady_traffic()
    rig.wait_offloaded(FEW)
    old = rig.primary
    rig.lab.host(old).signal_processes(how)
    rig.primary = rig.replica
    rig.wait_role(rig.primary, "primary")
    port = rig.lab.port(old)
    sent = rig.count(f'iifname "{port}" meta l4proto tcp')
    received = int(rig.lab.host(old).run("awk", "/eth0/ { print $3 }", "/proc/net/dev"))
    traffic.connect(rig.service, 1)
    for _ in range(5):
        traffic.wait_fresh_bytes()
    assert (
        int(rig.lab.host(old).run("awk", "/eth0/ { print $3 }", "/proc/net/dev")) > received + FEW
    )
    assert (rig.filters(old), sent.packets()) == (1, 0)
    if how == signal.SIGSTOP:
        rig.lab.host(old).signal_processes(signal.SIGCONT)
        rig.settle()
        traffic.wait_fresh_bytes()
        assert (rig.replica, sent.packets(), rig.accel("rules", old)) == (old, 0, 0)
    rig.finish(traffic, FEW + 1)


@pytest.mark.parametrize(("mode", "left"), [("kernel", 1), ("element", 0)])
def test_a_restart_leaves_none_stale(make_splice, mode, left):
    rig = make_splice()
    show = ("tc", "filter", "show", "dev", "eth0", "ingress")
    host = rig.lab.host("node2")
    stale = host.run(*show)
    end_process(rig, "node2", signal.SIGKILL)
    assert rig.filters("node2") == 1
    pair.reconfigure(rig.lab, "node2", as_settings({"OFFLOAD": mode}))
    rig.lab.start("node2")
    rig.wait_protected()
    assert rig.filters("node2") == left
    assert host.run(*show) != stale
    end_process(rig, "node2", signal.SIGTERM)
    assert rig.filters("node2") == 0


@pytest.mark.parametrize("mode", MODES)
def test_switchovers(make_splice, mode):
    rig = make_splice(OFFLOAD=mode)
    traffic = rig.steady_traffic()
    for _ in range(4):
        rig.wait_offloaded(FEW)
        old = rig.switch_over()
        rig.recovers(traffic)
        wait_for("its rules to go", lambda node=old: rig.accel("rules", node) == 0)
    rig.finish(traffic)


def expect_the_elements(rig, traffic, cause):
    rig.wait_logged(rig.primary, "not offloading to the kernel, but in the elements")
    assert cause in rig.log(rig.primary)
    rig.mode = "element"
    traffic.wait_fresh_bytes()
    rig.wait_offloaded(FEW)
    assert (
        Page(rig.pawlctl(rig.primary, "metrics")).get("acceltcp_fallen_back", element="accel") == 1
    )
    rig.finish(traffic)


def with_capabilities(directory, names):
    program = directory / "restricted"
    kept = f"--bounding-set=-all,+dac_override,+net_raw,{names}"
    program.write_text(f'#!/bin/sh\nexec setpriv {kept} "{paths.pawl()}" "$@"\n')
    program.chmod(0o755)
    return program


def test_the_capabilities_in_the_manual_are_enough(make_splice, tmp_path):
    rig = make_splice(PROGRAM=with_capabilities(tmp_path, "+net_admin,+bpf,+perfmon"))
    rig.finish(rig.spliced_traffic(2), 2)


def test_without_the_privilege_it_says_so_and_uses_the_elements(make_splice, tmp_path):
    rig = make_splice(PROGRAM=with_capabilities(tmp_path, "+net_admin"))
    expect_the_elements(rig, rig.steady_traffic(), "CAP_BPF")


def test_on_a_dpdk_port_it_says_so_and_uses_the_elements(make_splice):
    rig = make_splice(DEVICE="af_xdp")
    expect_the_elements(rig, rig.steady_traffic(), "DPDK port")


def test_it_notices_that_its_filter_has_been_removed(make_splice):
    rig = make_splice()
    traffic = rig.steady_traffic()
    rig.wait_offloaded(FEW)
    rig.lab.host(rig.primary).run("tc", "qdisc", "del", "dev", "eth0", "clsact")
    expect_the_elements(rig, traffic, "has been removed")
