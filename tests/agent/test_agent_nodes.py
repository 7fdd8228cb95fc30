"""Starting, stopping and adopting nodes."""

import json
import os
import resource
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from agent_rig import is_gone, refusal, spec

from pawl_agent.run_directory import LOG_TURNS_AT, LONGEST_FILE
from pawl_lab import paths
from pawl_lab.control import Control
from pawl_lab.waiting import wait_for


def test_a_node_answers_once_it_is_started_and_leaves_nothing(make_agent, program):
    agent = make_agent(driver=program).launch()
    control = agent.start("n", spec(threads=2))
    with agent.connect(name="c-1", address=control) as link:
        assert link.call("status")["phase"] == "spare"
    node = agent.nodes()["n"]
    assert (node["chain"], node["position"], node["control"]) == ("c-1", 0, control)
    assert agent.read("n", "spread.counts") == "0 0"

    assert agent.call("stop n") == agent.call("stop n") == {}
    assert not Path(f"/proc/{node['pid']}").exists()
    assert agent.nodes() == {} and agent.node_directories() == []
    assert os.listdir(agent.run) == ["nodes"]
    assert agent.count("deaths") == 0


def test_the_run_directory_leads_to_the_newest_node(agent):
    shortcut = Control(agent.run / "control")
    agent.start("old", spec("monitor"))
    agent.start("new", spec("gen"))
    assert shortcut.read("box/gen.count") == "0"
    agent.call("stop new")
    assert shortcut.read("box/monitor.count") == "0"


def test_a_repeated_start_makes_one_node(agent):
    with ThreadPoolExecutor(4) as threads:
        assert len(set(threads.map(agent.start, ["n"] * 4, [spec()] * 4))) == 1
    assert refusal(agent.start, "n", spec("gen"))[0] == "exists"
    assert len(agent.host.processes()) == 2


def test_the_limit_holds_for_starts_at_once(make_agent):
    agent = make_agent().launch("--max-nodes", "2")
    with ThreadPoolExecutor(6) as threads:
        starts = [threads.submit(agent.start, f"n{number}", spec()) for number in range(6)]
    assert [one.exception().code for one in starts if one.exception()] == ["full"] * 4
    agent.call(f"stop {min(agent.nodes())}")
    agent.start("another", spec())


def test_a_spec_must_fit_its_position(agent):
    for changes, cause in [
        ({"position": 1}, "position: this ring has positions 0 to 0"),
        ({"type": None}, "type: position 0 needs one"),
        ({"type": None, "settings": {"a": 1}}, "settings need a type"),
        ({"position": 1, "failures": 1}, "type: position 1 can have none"),
        ({"inside": None}, "inside: position 0 needs one"),
        ({"middleboxes": 2}, "outside: position 0 can have none"),
        ({"inside": {"vlan": 2001}}, "the two edges need different VLANs"),
        ({"inside": {"vlan": 1, "gateway": "10.0.0.1"}}, "inside: gateway needs an address"),
        ({"inside": {"vlan": 0}}, "inside.vlan: expected an integer from 1 to 4094, not 0"),
        ({"chain": None}, "chain: it is required"),
    ]:
        assert refusal(agent.start, "n", spec(**changes)) == ("spec", cause)


def test_a_failed_start_gives_the_drivers_message(make_agent, program):
    agent = make_agent(driver=program).launch()
    code, message = refusal(agent.start, "n", spec(mtu=9000))
    assert code == "driver" and "ip link set eth0 mtu 9128" in message
    assert agent.host.processes() == [agent.process.pid] and agent.node_directories() == []
    agent.start("n", spec())


def test_a_node_that_dies_is_reaped_and_logged(agent):
    agent.start("n", spec())
    pid = agent.nodes()["n"]["pid"]
    os.kill(pid, signal.SIGKILL)
    wait_for("the agent to notice", lambda: not agent.nodes())
    assert not Path(f"/proc/{pid}").exists() and agent.node_directories() == []
    assert "n ended (signal 9)" in agent.log.read_text() and agent.count("deaths") == 1


def test_a_paused_node_can_be_stopped(agent):
    agent.start("n", spec())
    pid = agent.nodes()["n"]["pid"]
    os.kill(pid, signal.SIGSTOP)
    agent.call("stop n")
    assert is_gone(pid)


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_the_next_agent_adopts_the_living(agent, how):
    for name in ("kept", "stopped", "dead", "dying"):
        agent.start(name, spec())
    before = agent.nodes()
    agent.process.send_signal(how)
    assert agent.process.wait(30) == (0 if how == signal.SIGTERM else -how)
    os.kill(before["dead"]["pid"], signal.SIGKILL)
    wait_for("the node to die", lambda: is_gone(before["dead"]["pid"]))

    agent.launch().call("stop stopped")
    assert is_gone(before["stopped"]["pid"])
    os.kill(before["dying"]["pid"], signal.SIGKILL)
    wait_for("the agent to notice", lambda: agent.nodes() == {"kept": before["kept"]})
    assert agent.node_directories() == ["kept"]
    assert agent.start("kept", spec()) == before["kept"]["control"]
    assert Control(agent.run / "control").read("ha.state") == "spare"


def test_a_process_that_only_has_a_nodes_number_is_left_alone(agent):
    agent.start("n", spec())
    agent.kill()
    path = agent.run / "nodes/n/node.json"
    record = json.loads(path.read_text())
    os.kill(record["pid"], signal.SIGKILL)
    (agent.run / "nodes/torn").mkdir()
    (agent.run / "nodes/torn/node.json").write_text('{"chain"')
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as stranger:
        path.write_text(json.dumps(record | {"pid": stranger.pid, "identity": "another boot 1"}))
        assert agent.launch().nodes() == {} and agent.node_directories() == []
        agent.call("stop n")
    assert stranger.returncode == 0


@pytest.fixture
def slow_start(make_agent, tmp_path):
    """An agent whose driver is held back, the link that asked for it, and a way to let it go."""
    gate = tmp_path / "gate"
    os.mkfifo(gate)
    agent = make_agent(driver=["sh", "-c", 'read x <"$0"; exec "$@"', gate, paths.pawl()]).launch()
    with agent.connect() as link:
        link.send(f"start n {json.dumps(spec())}")
        wait_for("the spawn", (agent.run / "nodes/n/pipeline.click").exists)
        yield agent, link, lambda: gate.write_text("\n")


def test_a_slow_start_shows_life_and_holds_up_no_heartbeat(slow_start):
    agent, link, release = slow_start
    seen = []

    def meanwhile():
        if not seen:
            seen.append(agent.nodes())
            release()

    assert link.receive(meanwhile)["control"] == agent.nodes()["n"]["control"]
    assert seen == [{}]


def test_a_start_outlives_its_client_and_a_stop_waits_for_it(slow_start):
    agent, link, release = slow_start
    link.close()
    with agent.connect() as other:
        other.send("stop n")
        waiting = [release]
        other.receive(lambda: waiting and waiting.pop()())
    assert agent.count("starts") == 1 and agent.host.processes() == [agent.process.pid]


def test_a_node_that_was_starting_when_the_agent_died_is_adopted(slow_start):
    agent, _, release = slow_start
    agent.kill()
    release()
    wait_for("the node", (agent.run / "nodes/n/control").exists)
    assert agent.launch().read("n", "ha.state") == "spare"
    agent.call("stop n")
    assert agent.host.processes() == [agent.process.pid]


def test_a_driver_that_gets_no_pipeline_ends(make_agent, program):
    """As when the agent dies between spawning a node and recording it."""
    agent = make_agent(driver=program)
    agent.driver = ["sh", "-c", 'exec "$@" </dev/null', "sh", *agent.driver]
    code, message = refusal(agent.launch().start, "n", spec())
    assert code == "driver" and "not ready" not in message


def test_a_log_is_bounded_with_an_agent_and_without(agent):
    noise = "InfiniteSource(LENGTH 1000, LIMIT 5000, ACTIVE false) -> Print(MAXLENGTH 1000)"
    (agent.types / "noisy.click").write_text(f"""//: description = "Prints."
        noise :: {noise} -> printed :: Counter -> Discard;
        elementclass Middlebox {{ input [0, 1] => [0, 1] output }}""")
    agent.start("n", spec("noisy"))
    control, log = agent.control("n"), agent.run / "nodes/n/log"
    assert resource.prlimit(agent.nodes()["n"]["pid"], resource.RLIMIT_FSIZE)[0] == LONGEST_FILE
    agent.kill()
    control.write("noise.active", b"true")
    wait_for("the noise to end", lambda: control.read("printed.count") == "5000")
    assert log.stat().st_size == LONGEST_FILE
    agent.launch()
    wait_for("the log to turn", lambda: log.stat().st_size < LOG_TURNS_AT)
    assert log.with_suffix(".1").stat().st_size == LONGEST_FILE


def test_bad_command_lines(agent, tmp_path):
    (tmp_path / "short").write_text("00")
    (agent.run / "open/nodes").mkdir(parents=True)
    (agent.run / "open/nodes").chmod(0o777)
    for flags, cause in [
        ((), "another agent is using"),
        (("--run-dir", agent.run / "other"), "address already in use"),
        (("--run-dir", agent.run / "open"), "writable by no other"),
        (("--listen", "0.0.0.0:1"), "name one address"),
        (("--key", tmp_path / "short"), "64 hex digits"),
        (("--device", "eth9"), "there is no interface eth9"),
        (("--types", tmp_path / "none"), "must be a directory"),
        (("--driver", tmp_path / "none"), "cannot find the program"),
        (("--max-nodes", "0"), "must be from 1 to 100"),
    ]:
        command = agent.command(*flags)
        done = subprocess.run(command, env=agent.environment, capture_output=True, timeout=30)
        assert done.returncode in (1, 2) and cause in done.stderr.decode()
        assert b"Traceback" not in done.stderr
