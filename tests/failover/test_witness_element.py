"""HATCPWitness keeps its grants on disk, and refuses a state file that it cannot trust."""

import os
import subprocess

import pytest

from failover.network_tools import STREAMS
from pawl_lab import links, pair, paths
from pawl_lab.waiting import wait_for
from support.labs import need_root

LISTEN = f"127.0.0.1:{pair.WITNESS_PORT}"


@pytest.fixture
def witness(tmp_path):
    """Starts a witness in a network of its own, and stops it. It prints its number of records."""
    need_root()
    key = tmp_path / "key"
    key.write_text("5a" * 32)

    def run(state, **changes):
        settings = {"LISTEN": LISTEN, "KEYFILE": key, "STATE": state} | changes
        isolate = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]
        command = [paths.pawl(), "-q", "-h", "ha.records", paths.pipeline("hatcp/witness.click")]
        words = [f"{name}={value}" for name, value in settings.items()]
        return subprocess.run(
            [*isolate, *command, *words], capture_output=True, text=True, timeout=30
        )

    return run


def refusal(done):
    assert done.returncode == 1, done.stdout + done.stderr
    assert "witness.click:" in done.stderr
    return done.stderr


def test_a_restart_keeps_its_grants(make_rig):
    """The replica that was left out before the restart must not be let in after it."""
    rig = make_rig(WITNESS="true", TIMEOUT="1s")
    traffic = rig.steady_traffic(STREAMS)
    rig.lab.pause("node2")
    # Or the primary's heartbeats would wait in its sockets, and tell it.
    links.cut(rig.lab, "node2", "silent")
    traffic.wait("the replica to be dropped", lambda: rig.counter("replicas_lost") == 1)
    traffic.wait_fresh_bytes()
    assert rig.status(pair.WITNESS) == {
        "role": "witness",
        "degraded": False,
        "records": 1,
        "counters": {"grants": 2, "refusals": 0, "rejected": 0, "save_failures": 0},
    }

    rig.lab.kill("node1")
    rig.lab.kill(pair.WITNESS)
    rig.lab.start(pair.WITNESS)
    assert (rig.counter("records", pair.WITNESS), rig.counter("grants", pair.WITNESS)) == (1, 0)
    links.mend(rig.lab, "node2")
    rig.lab.resume("node2")
    rig.wait_logged("node2", "the witness has granted an epoch without this replica")
    assert rig.counter("takeovers", "node2") == 0


def test_it_grants_nothing_that_it_cannot_save(make_rig):
    rig = make_rig(WITNESS="true")
    traffic = rig.steady_traffic(STREAMS)
    obstacle = rig.lab.directory / "witness.state.new"
    obstacle.mkdir()
    rig.lab.kill("node1")
    wait_for("repeated pleas", lambda: rig.counter("save_failures", pair.WITNESS) > 10)
    assert rig.lab.role("node2") == "replica"
    assert rig.log(pair.WITNESS).count("no epoch can be granted") == 1

    obstacle.rmdir()
    rig.primary = "node2"
    traffic.wait_fresh_bytes()
    rig.wait_logged(pair.WITNESS, "the state can be saved again")
    assert rig.read("degraded", pair.WITNESS) == "false"
    assert 'pawl_witness_grants_total{element="ha"} 2\n' in rig.pawlctl(pair.WITNESS, "metrics")
    rig.finish(traffic, STREAMS)


def test_a_damaged_or_foreign_file_is_left_alone(make_rig, witness, tmp_path):
    rig = make_rig(WITNESS="true", NODES=1)
    in_use = rig.lab.directory / "witness.state"
    assert "another process is using it" in refusal(witness(in_use))
    good = in_use.read_bytes()
    state = tmp_path / "state"
    state.write_bytes(good)
    assert witness(state).stdout == "1\n"
    assert state.read_bytes() == good

    def flipped(at):
        return good[:at] + bytes([good[at] ^ 1]) + good[at + 1 :]

    for contents, cause in [
        (b"", "not a witness's state"),
        (b"5a" * 32 + b"\n", "not a witness's state"),
        (bytes(2 << 20), "too large"),
        (flipped(11), "format version"),
        (good[:10], "ends early"),
        (good + b"\n", "damaged"),
        *((good[:size], "damaged") for size in (12, 14, len(good) // 2, len(good) - 1)),
        *((flipped(at), "damaged") for at in range(12, len(good), 7)),
    ]:
        state.write_bytes(contents)
        said = refusal(witness(state))
        assert f"cannot use the state file {state}: " in said
        assert cause in said
        assert state.read_bytes() == contents


def test_settings_that_cannot_work(witness, tmp_path):
    state = tmp_path / "state"
    (tmp_path / "dangling").symlink_to(tmp_path / "unmounted")
    (tmp_path / "blocked.new").mkdir()
    os.mkfifo(tmp_path / "pipe")
    for path, changes, cause in [
        (state, {"LISTEN": "127.0.0.1"}, "address and port"),
        (state, {"LISTEN": "10.78.0.250:7700"}, "not an address of this host"),
        (state, {"KEYFILE": tmp_path / "none"}, "cannot use the key file"),
        ("", {}, "STATE"),
        (tmp_path, {}, "not a regular file"),
        (tmp_path / "pipe", {}, "not a regular file"),
        (tmp_path / "none/state", {}, "its directory does not exist"),
        (tmp_path / "dangling", {}, "a link to nothing"),
        (tmp_path / "blocked", {}, "Is a directory"),
    ]:
        assert cause in refusal(witness(path, **changes))
    assert not state.exists()


def test_the_first_start_makes_the_file_and_a_link_stays_a_link(witness, tmp_path):
    state, link = tmp_path / "a state, with 'quotes'", tmp_path / "link"
    assert witness(state).stdout == "0\n"
    link.symlink_to(state)
    assert witness(link).stdout == "0\n"
    assert link.is_symlink()
