"""Servers and settings that cannot be protected are refused, with the cause."""

import shlex

import pytest

from failover.network_tools import refusal
from fttcp import servers
from fttcp.clients import Asker
from pawl_lab import fttcp, pair
from pawl_lab.nodes import disk
from pawl_lab.settings import Settings


def command(rig, binary=None, mode="mutex"):
    own, _, *rest = rig.wrapped.command()
    return shlex.join([str(binary or own), mode, *rest])


def test_refusals_at_start(make_rig):
    rig = make_rig(server=servers.small("mutex"), NODES=0)
    directory, good = rig.lab.directory, dict(rig.lab.plan.hosts["node1"].settings)
    static = servers.compile_small_server(directory / "one", "-static")
    privileged = servers.compile_small_server(directory / "other")
    privileged.chmod(0o4750)
    script = directory / "script"
    script.write_bytes(b"#!/bin/sh\r\ntrue\r\n")
    script.chmod(0o750)
    for name, value, cause in [
        ("COMMAND", command(rig, static), "statically linked"),
        ("COMMAND", command(rig, privileged), "setuid"),
        ("COMMAND", command(rig, directory / "absent"), "absent"),
        ("COMMAND", command(rig, script), "saved with CRLF"),
        ("BACKUP", "warm", "BACKUP"),
        ("ACKS", "never", "ACKS"),
        ("RECORD", "all", "RECORD"),
        ("SNOOP", "often", "SNOOP"),
        ("LOG_LIMIT", "much", "LOG_LIMIT"),
    ]:
        pair.reconfigure(rig.lab, "node1", Settings(good | {name: value}))
        assert cause in refusal(rig), name
        pair.set_up(rig.lab, "node1", good)


@pytest.mark.parametrize("cause", ["binary", "command"])
def test_a_backup_that_runs_something_else(make_rig, cause, backup):
    rig = make_rig(server=servers.small("mutex"), BACKUP=backup, NODES=0)
    for node, level in (("node1", "-O0"), ("node2", "-O1" if cause == "binary" else "-O0")):
        servers.compile_small_server(disk(rig.lab, node) / "program", level)
        mode = "flock" if (node, cause) == ("node2", "command") else "mutex"
        own = command(rig, disk(rig.lab) / "program", mode)
        pair.reconfigure(rig.lab, node, Settings(COMMAND=own))
    rig.lab.start("node1")
    fttcp.wait_listening(rig.lab, "node1")
    load = rig.load(Asker())
    rig.lab.start("node2", wait=False)
    rig.wait_problem("node2", cause)
    rig.wait_unprotected()
    load.wait_fresh_bytes()
    rig.finish(load)
    rig.lab.kill("node1")
    rig.assert_stays_out("node2")
