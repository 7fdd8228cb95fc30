"""What the units rely on: reports to systemd, a file of arguments, keygen and retire."""

import json
import os
import re
import socket
import stat
import subprocess

import pytest

from pawl_lab import paths
from pawl_lab.chain_control_link import read_key
from pawl_lab.control import Control
from pawl_lab.waiting import wait_for

IDLE = "Idle -> Discard"


def pawlctl(*words, status=0):
    command = [paths.build() / "bin/pawlctl", *words]
    done = subprocess.run(command, capture_output=True, text=True, timeout=90)
    assert done.returncode == status and "Traceback" not in done.stderr, done.stderr
    return done.stderr if status else done.stdout


@pytest.fixture
def systemd(pawl, request):
    """The socket that the programs report to."""
    path = getattr(request, "param", "") + str(pawl.directory / "notify")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(path.replace("@", "\0"))
        manager.settimeout(30)
        pawl.environment |= {"NOTIFY_SOCKET": path, "WATCHDOG_USEC": "80000"}
        yield manager


def await_report(systemd, state):
    while state not in systemd.recv(99).split():
        pass


@pytest.mark.parametrize("systemd", ["", "@"], ids=["path", "abstract"], indirect=True)
def test_a_node_reports_its_life(pawl, systemd):
    node = pawl.start("-j", "3", "-u", "control", "-e", IDLE)
    assert systemd.recv(99) == b"READY=1"
    assert Control(pawl.directory / "control").read("version")
    assert [systemd.recv(99) for _ in range(3)] == [b"WATCHDOG=1"] * 3
    node.terminate()
    await_report(systemd, b"STOPPING=1")
    assert node.wait(30) == 0


def test_a_node_that_cannot_start_is_never_ready(pawl, systemd):
    assert pawl.run("-e", "FromDump(absent) -> Discard").returncode == 1
    systemd.setblocking(False)
    with pytest.raises(BlockingIOError):
        systemd.recv(99)


def test_another_processs_watchdog_is_not_fed(pawl, systemd):
    pawl.environment["WATCHDOG_PID"] = "1"
    pawl.output("-e", "DriverManager(wait 200ms)")
    assert [systemd.recv(99) for _ in range(2)] == [b"READY=1", b"STOPPING=1"]


def test_one_stuck_thread_starves_the_watchdog(pawl, systemd):
    """The second thread writes to a pipe that nobody reads."""
    os.mkfifo(pawl.directory / "pipe")
    with open(os.open(pawl.directory / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        pipeline = "s :: InfiniteSource(LENGTH 1000, LIMIT 2000, ACTIVE false) -> ToDump(pipe);"
        _, control = pawl.serve(pipeline + "StaticThreadSched(s 1)", "-j", "2")
        await_report(systemd, b"WATCHDOG=1")
        control.write("s.active", "true")
        systemd.settimeout(0.5)
        with pytest.raises(TimeoutError):
            for _ in range(100):
                systemd.recv(99)
        os.set_blocking(pipe.fileno(), True)
        pipe.read(2000 * 1000)
        systemd.settimeout(30)
        assert systemd.recv(99) == b"WATCHDOG=1"


def test_the_agent_reports_its_life(pawl, systemd, own_port, tmp_path_factory):
    directory = tmp_path_factory.mktemp("a")
    pawlctl("keygen", directory / "key")
    pawl.program = paths.build() / "bin/pawl-agent"
    options = ("--key", directory / "key", "--device", "lo", "--run-dir", directory / "run")
    agent = pawl.start("--listen", f"127.0.0.1:{own_port}", *options)
    await_report(systemd, b"READY=1")
    socket.create_connection(("127.0.0.1", own_port)).close()
    await_report(systemd, b"WATCHDOG=1")
    agent.terminate()
    await_report(systemd, b"STOPPING=1")
    assert agent.wait(30) == 0


@pytest.mark.parametrize("ending", ["\n", "\r\n"], ids=["lf", "crlf"])
def test_a_file_of_arguments(pawl, ending):
    (pawl.directory / "my file.click").write_text('DriverManager(print "$A/$B/$C")')
    lines = ["\ufeff# Größe", "", "  my file.click\t", "--threads=2", "A=1 # 2", "B=file", "C=file"]
    (pawl.directory / "node.conf").write_bytes(ending.join(lines).encode())
    assert pawl.output("B=early", "--arguments", "node.conf", "C=late") == "1 # 2/file/late\n"
    assert pawl.output("--arguments=node.conf", "--check") == ""


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a.click\nDEV = eth0", "node.conf: 'DEV = eth0' would be a second pipeline (each line"),
        ("--threads 2", "node.conf: unknown option --threads 2"),
        ("--arguments=node.conf", "cannot be used within"),
        ("A=\0", "node.conf: line 1 has a NUL byte"),
    ],
)
def test_a_bad_file_of_arguments(pawl, text, cause):
    (pawl.directory / "node.conf").write_text(text)
    done = pawl.run("--arguments", "node.conf")
    assert done.returncode == 1
    assert cause in done.stderr


def test_a_misspelt_setting_draws_a_warning(pawl):
    pipeline = paths.pipeline("hatcp/proxy.click")
    (pawl.directory / "node.conf").write_text(f"{pipeline}\nPORT=81\nGATEWY=10.77.0.254\n")
    done = pawl.run("--check", "OTHER=1", "--arguments", "node.conf")
    assert done.returncode == 0
    assert done.stderr == "node.conf: warning: the pipeline does not use GATEWY\n"


def test_keygen_makes_a_private_file_and_keeps_an_old_one(tmp_path):
    key = tmp_path / "key"
    assert pawlctl("keygen", key) == ""
    first = read_key(key)
    assert stat.S_IMODE(key.stat().st_mode) == 0o600
    assert "--force" in pawlctl("keygen", key, status=1)
    assert read_key(key) == first
    key.chmod(0o644)
    pawlctl("keygen", "--force", key)
    assert read_key(key) != first
    assert stat.S_IMODE(key.stat().st_mode) == 0o600
    assert list(tmp_path.iterdir()) == [key]
    assert re.fullmatch(r"[0-9a-f]{64}\n", pawlctl("keygen"))


def test_keygen_says_why_it_cannot(tmp_path):
    (tmp_path / "link").symlink_to("target")
    assert "not a regular file" in pawlctl("keygen", "--force", tmp_path / "link", status=1)
    assert "not a regular file" in pawlctl("keygen", tmp_path, status=1)
    assert "no directory" in pawlctl("keygen", tmp_path / "absent/key", status=1)
    assert [path.name for path in tmp_path.iterdir()] == ["link"]


def test_retire(pawl_lab):
    site = json.loads(pawl_lab("up", "proxy", "--json", "TIMEOUT=1s").stdout)
    first, second = (node["control"] for node in site["nodes"])
    assert "nothing to hand over" in pawlctl("-u", second, "retire")
    pawl_lab("kill", "node2")
    assert "nothing to hand over" in pawlctl("-u", second, "retire")
    wait_for("the loss", lambda: pawlctl("-u", first, "read", "ha.protected") == "false\n")
    assert "will lose its connections" in pawlctl("-u", first, "retire", status=1)
    pawl_lab("start", "node2", "IDLE_TIMEOUT=1000s")
    assert pawlctl("-u", second, "read", "ha.role") == "joining\n"
    assert pawlctl("-u", first, "retire") == "10.78.0.2:7400 is the primary now\n"
