"""Keys, SOCKS users and rules, object tables and hooks, as running nodes read them."""

import re

import pytest

from failover.rig import PATIENT, as_settings
from files.saving import UNUSABLE, WAYS, make_unusable, save, saved
from pawl_lab import LabError, nginx, pair, paths, trods
from pawl_lab.control import RefusedError
from pawl_lab.scenarios import socks
from pawl_lab.waiting import wait_for

KEY = f"«{'0123456789abcdef' * 2}\n{'fe dc ba 98 ' * 4}»\n"
USERS = "ann:pässword\nbob:other\n"
RULES = "deny to «fd00::ab»\nallow user ann port 80\n"
SOCKS = paths.pipeline("hatcp/socks.click")


def socks_settings(directory, way):
    directory /= way.replace(" ", "-")
    directory.mkdir()
    return {
        "PIPELINE": save(directory / "socks.click", way, SOCKS.read_text(), "//"),
        "KEYFILE": save(directory / "key", way, KEY),
        "USERS": save(directory / "users", way, USERS, "#"),
        "RULES": saved(way, RULES),
        "TIMEOUT": PATIENT,
    }


def test_nodes_whose_files_were_saved_differently_replicate(lab, tmp_path):
    """Only with the same key and the same digest of its configuration is a node a replica."""
    socks.up(lab, as_settings(socks_settings(tmp_path, "clean") | {"NODES": 1}))
    for way in WAYS[1:]:
        wait_for("node1 to be alone", lambda: not pair.is_protected(lab, "node1"))
        pair.reconfigure(lab, "node2", as_settings(socks_settings(tmp_path, way)))
        lab.start("node2")
        assert lab.role("node2") == "replica", way
        lab.kill("node2" if way != WAYS[-1] else "node1")

    wait_for("the takeover", lambda: lab.role("node2") == "primary")
    curl = ["curl", "-qfsS", "--noproxy", "", "--socks5", lab.status()["service"], pair.SERVER]
    assert lab.host("client").run(*curl, "--proxy-user", "ann:pässword")
    with pytest.raises(LabError):
        lab.host("client").run(*curl, "--proxy-user", "bob:other")


@pytest.mark.parametrize("kind", UNUSABLE)
def test_an_unusable_key(pawl, kind):
    path, cause = make_unusable(kind, pawl.directory / "key", KEY, 4 << 10)
    # It reads the key before it opens its socket.
    done = pawl.run("-q", "-e", f"HATCPWitness(127.0.0.1:7400, {path}, state)")
    assert re.search(f"cannot use the key file {path}: .*({cause})", done.stderr)


@pytest.mark.parametrize("kind", UNUSABLE)
def test_an_unusable_list_of_users(pawl, kind):
    path, cause = make_unusable(kind, pawl.directory / "users", USERS, 1 << 20)
    done = pawl.run("--check", SOCKS, f"USERS={path}")
    assert re.search(f"cannot use the USERS file {path}: .*({cause})", done.stderr)


def test_a_hook_that_linux_cannot_run_is_refused_at_the_start(lab, tmp_path):
    settings = as_settings({"NODES": 0})
    pair.add_endpoints(lab, settings)
    socks.add_nodes(lab, settings)
    for way in ("CRLF", "BOM"):
        hook = save(tmp_path / "hook", way, "#!/bin/sh\ntrue\n")
        hook.chmod(0o700)
        pair.reconfigure(lab, "node1", as_settings({"HOOK": hook}))
        with pytest.raises(LabError, match="saved with CRLF or a byte-order mark"):
            lab.start("node1")


def test_an_object_table(lab, tmp_path):
    """A response goes by timestamps only if the table has its path, size and time right."""
    client = lab.add_host("client", pair.host_plan(lab, 10, "data"))
    nginx.docroot(lab).mkdir()
    (nginx.docroot(lab) / "object").write_text("x" * 20_000)
    trods.add_nodes(lab, as_settings({"STORE": "ts", "SERVERS": 2, "TIMEOUT": PATIENT}))
    table, servers = trods.table(lab), [lab.control(name) for name in lab.plan.servers]
    clean = re.sub("[0-9a-f]{32}", "«\\g<0>»", table.read_text())

    def goes_by_timestamps():
        before = sum(int(server.read("ha.responses_ts")) for server in servers)
        assert client.run("curl", "-qfsS", "--noproxy", "*", f"{pair.VIP}/object") == "x" * 20_000
        return sum(int(server.read("ha.responses_ts")) for server in servers) > before

    for way, text in [("clean", "pawl-objects 1\n"), *((way, clean) for way in WAYS)]:
        save(table, way, text, "#")
        for server in servers:
            server.write("ha.reload", b"")
        assert goes_by_timestamps() == (text == clean), way

    for kind in UNUSABLE:
        path, cause = make_unusable(kind, tmp_path / kind, clean, 512 << 20)
        table.unlink()
        table.symlink_to(path)
        with pytest.raises(RefusedError, match=cause):
            servers[0].write("ha.reload", b"")
    assert goes_by_timestamps()
