"""The .deb on Debian's real systemd. The guide's commands are taken from its text."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from unittest.mock import patch

import machines
import pytest

from pawl_lab import agents, guest, nginx, pair, paths
from pawl_lab.chain_control_link import Link, read_key
from pawl_lab.lab import Lab
from pawl_lab.transfers import CURL, MIB
from pawl_lab.waiting import wait_for

pytestmark = pytest.mark.skipif(
    os.environ.get("PAWL_GUESTS") != "1",
    reason="it runs debootstrap and two emulated guests, for many minutes: set PAWL_GUESTS=1",
)

NET_ADMIN, NET_RAW, SYS_MODULE, SYS_ADMIN, PERFMON, BPF = 12, 13, 16, 21, 38, 39
# An emulated machine stalls for far longer than a real one.
SLOW_HEARTBEATS = "HEARTBEAT=500ms\nTIMEOUT=5s\n"
SIZE = 32 * MIB
# Under emulation, Python takes too long to start for polling with pawlctl.
READ_HANDLER = r"""socket(S, 1, 1, 0); connect(S, pack("S Z*", 1, $ARGV[0])) or die "$!";
syswrite(S, "READ $ARGV[1]\n"); <S>; <S>; <S> =~ /DATA (\d+)/; read(S, $_, $1); print"""
URL = f"http://{pair.VIP}/big"


class Guide:
    def __init__(self):
        text = (paths.CHECKOUT / "docs/two-machines.md").read_text()
        self.blocks = {}
        for section in text.split("\n## "):
            if blocks := re.findall(r"^```\w+\n(.*?)^```$", section, re.M | re.S):
                self.blocks[section.partition("\n")[0]] = blocks

    def take(self, heading):
        return self.blocks[heading]


class Site:
    def __init__(self, lab, deb, guide):
        self.lab, self.client = lab, lab.add_host("client", pair.host_plan(lab, 10, "data"))
        for number in (20, 21):
            nginx.start(lab, pair.add_server(lab, f"web{number}", number), "send_timeout 1h;")
        self.operator = lab.add_host("operator", pair.host_plan(lab, 250, "sync"))
        content = os.urandom(SIZE)
        (nginx.docroot(lab) / "big").write_bytes(content)
        self.digest = hashlib.sha256(content).hexdigest()

        keepalived, haproxy = guide.take("What you have")
        root, self.machines = machines.balancer_root(deb), []
        for number, priority in ((1, "200"), (2, "100")):
            files = {"/root": deb, "/etc/haproxy/haproxy.cfg": haproxy}
            files["/etc/keepalived/keepalived.conf"] = keepalived.replace("200", priority)
            self.machines.append(machines.Machine(lab, number, root, files))

    def on_both(self, action):
        with ThreadPoolExecutor() as threads:
            return list(threads.map(action, self.machines))

    def await_service(self, address=pair.VIP, word=b"Hello"):
        command = self.client.command(*CURL, "--max-time", 20, f"http://{address}/")
        eventually("an answer", lambda: word in subprocess.run(command, stdout=-1).stdout)

    @contextmanager
    def download(self, survives=True):
        """One connection, which is kept slow for as long as the block runs, and then checked."""
        hurry, received = threading.Event(), bytearray()

        def read():
            while part := curl.stdout.read(1 << 15):
                received.extend(part)
                hurry.wait(1)

        with subprocess.Popen(self.client.command(*CURL, URL), stdout=subprocess.PIPE) as curl:
            reader = threading.Thread(target=read)
            reader.start()
            try:
                eventually("the download to begin", lambda: received)
                yield
                assert len(received) < SIZE * 2 // 3, "the buffers may have held all the rest"
                hurry.set()
                assert (curl.wait(machines.PATIENCE) == 0) == survives
            finally:
                curl.kill()
                hurry.set()
                reader.join()
        assert (hashlib.sha256(received).hexdigest() == self.digest) == survives


def eventually(what, condition):
    wait_for(what, condition, timeout=300, interval=2)


def read(machine, handler, name="web"):
    outcome = machine.attempt("perl", "-e", READ_HANDLER, f"/run/pawl/{name}/control", handler)
    return outcome.output.strip().rpartition("\n")[2]


def await_pair(primary, replica, name="web"):
    eventually("a replica", lambda: read(replica, "ha.role", name) == "replica")
    eventually("protection", lambda: read(primary, "ha.protected", name) == "true")
    assert read(primary, "ha.role", name) == "primary"


def start_node(machine, name, drop_in, *lines):
    """Returns its pid."""
    text, directory = "\n".join(lines), f"/etc/systemd/system/pawl@{name}.service.d"
    machine.sh(f"""
        printf %s '{text}' >/etc/pawl/{name}.conf
        mkdir -p {directory}
        ln -s /usr/share/pawl/drop-ins/{drop_in}.conf {directory}/
        systemctl daemon-reload
        systemctl start pawl@{name}""")
    return machine.unit(f"pawl@{name}", "MainPID")


def test_the_demo_needs_only_what_the_deb_depends_on(deb, tmp_path):
    root = tmp_path / "root"
    machines.copy_bare_root(root, deb)
    units = set(root.glob("etc/systemd/system/*/*"))
    machines.apt_get(root, "install", "--no-install-recommends", f"/root/{deb.name}")
    assert set(root.glob("etc/systemd/system/*/*")) == units
    output = machines.in_root(root, "pawl-lab", "demo", "TIMEOUT=400ms")
    print(output)
    assert "Both connections survived" in output
    shutil.rmtree(root)


@pytest.fixture(scope="module")
def guide():
    return Guide()


@pytest.fixture(scope="module")
def deployed(deb, guide):
    """The two machines, once they have moved from keepalived and HAProxy to Pawl."""
    with Lab(f"guide{os.getpid()}") as lab, patch.object(guest, "PATIENCE", machines.PATIENCE):
        site = Site(lab, deb, guide)
        try:
            site.on_both(machines.Machine.power_on)
            lose_a_download(site)
            deploy(site, guide)
            yield site
        finally:
            site.on_both(machines.Machine.power_off)


@pytest.fixture
def site(deployed):
    """The tests take it in turn, as a reader of the guide would."""
    yield deployed
    for machine in deployed.machines:
        if machine.is_on:
            machine.sh("journalctl --unit 'pawl*' --cursor-file /run/cursor --no-pager")


def lose_a_download(site):
    """The control: keepalived moves the address at a power-off, but the connection dies."""
    lb1, lb2 = site.machines

    def await_master():
        def holders():
            return [pair.VIP in machine.run("ip", "address") for machine in (lb1, lb2)]

        eventually("lb1 to be the master", lambda: holders() == [True, False])
        site.await_service()

    await_master()
    with site.download(survives=False):
        lb1.power_off()
        site.await_service()
    lb1.power_on()
    await_master()


def deploy(site, guide):
    lb1, lb2 = site.machines
    install, make_key = guide.take("Install")
    site.on_both(lambda machine: machine.sh(install))
    assert not lb1.sh("systemctl list-units --plain --no-legend 'pawl*'")
    lb1.sh(make_key)
    assert lb2.sh("stat -c %a:%U /etc/pawl/key") == "600:root"

    shared, first, second, check = guide.take("Configure")
    slow = f"printf '{SLOW_HEARTBEATS}STALL_TIMEOUT=0\\n' >>/etc/pawl/web.conf\n"
    assert not lb1.sh(shared + first + slow + check)
    assert not lb2.sh(shared + second + slow + check)

    stop, start_first, start_second = guide.take("Cut over")
    lb2.sh(stop)
    lb1.sh(start_first + "test -S /run/pawl/web/control")
    lb2.sh(start_second + "test -S /run/pawl/web/control")

    show, wait = guide.take("Check the status")
    site.on_both(lambda machine: machine.sh(wait))
    for machine, role in ((lb1, "primary"), (lb2, "replica")):
        status = machine.sh(show)
        assert re.search(rf"^role +{role}$", status, re.M)
        assert re.search(r"^protected +yes$", status, re.M)
    pid = lb1.unit("pawl@web", "MainPID")
    assert lb1.sh(f"ps -o user= {pid}") == "pawl"
    assert lb1.capabilities(pid) == {NET_ADMIN, NET_RAW}
    site.on_both(lambda machine: machine.sh("sync"))


def test_pulling_the_plug(site, guide):
    lb1, lb2 = site.machines
    (download,) = guide.take("Pull the plug")
    copy = site.lab.directory / "big"
    command = ("env", "-C", site.lab.directory, "no_proxy=*", "sh", "-c", download)
    curl = site.lab.spawn(site.client, "curl", *command)
    eventually("the download", lambda: copy.exists() and copy.stat().st_size > 2 * MIB)
    assert read(lb1, "ha.role") == "primary"
    lb1.power_off()
    print(f"lb1 is off, after {copy.stat().st_size} of {SIZE} bytes")
    assert copy.stat().st_size < SIZE // 2
    assert curl.wait(machines.PATIENCE) == 0
    assert site.digest in site.lab.log("curl").read_text()
    assert (read(lb2, "ha.takeovers"), read(lb2, "ha.protected")) == ("1", "false")
    lb1.power_on()
    await_pair(lb2, lb1)


def test_switching_over_and_upgrading(site, guide):
    lb1, lb2 = site.machines
    (switch_over,) = guide.take("Switch over")
    change, upgrade = guide.take("Change a setting, or upgrade")
    with site.download():
        assert lb2.sh(switch_over) == "10.78.0.1:7400 is the primary now"
        lb2.sh(change)
        lb1.sh(change)
        await_pair(lb2, lb1)
    assert "by snapshot" in lb1.sh("journalctl --unit pawl@web --boot --no-pager")
    with site.download():
        lb1.sh(upgrade)
        lb2.sh(upgrade)
        await_pair(lb1, lb2)
    # Stopping the primary was no death.
    assert (read(lb1, "ha.switchovers"), read(lb1, "ha.takeovers")) == ("1", "0")


def test_the_watchdog(site):
    lb1, lb2 = site.machines
    assert [machine.unit("pawl@web", "NRestarts") for machine in site.machines] == ["0", "0"]
    with site.download():
        lb1.sh(f"kill -STOP {lb1.unit('pawl@web', 'MainPID')}")
        eventually("a restart", lambda: lb1.unit("pawl@web", "NRestarts") == "1")
        await_pair(lb2, lb1)
    assert "Watchdog timeout" in lb1.sh("journalctl --unit pawl@web --lines 20 --no-pager")


def test_the_agent(site):
    lb1, key = site.machines[0], site.lab.directory / "key"
    key.write_text(lb1.run("cat", "/etc/pawl/key"))
    lb1.sh(f"""
        printf 'LISTEN=10.78.0.1:7600\\nDEVICE=eth0\\nOPTIONS=--max-nodes 8' >/etc/pawl/agent.env
        systemctl enable --now pawl-agent
        ss -Hltn | grep 10.78.0.1:{agents.PORT}""")
    node = {"pair": "p", "position": 0, "address": "10.80.0.100/24", "port": 80, "vlan": 7}
    node |= {"backend": "10.80.0.20:80", "sync": "10.78.0.1:7500", "peer": "10.78.0.2:7500"}

    def call(request):
        address = f"10.78.0.1:{agents.PORT}"
        with Link(address, read_key(key), "pawl-agent", 60, site.operator.open_socket) as link:
            return link.call(request)

    call(f"start-proxy one {json.dumps(node)}")
    (before,) = call("status")["nodes"]
    for pid in (lb1.unit("pawl-agent", "MainPID"), before["pid"]):
        assert lb1.capabilities(pid) == {NET_ADMIN, NET_RAW}
    lb1.sh("systemctl restart pawl-agent")
    assert call("status")["nodes"] == [before]
    lb1.sh(f"kill -STOP {lb1.unit('pawl-agent', 'MainPID')}")
    eventually("the agent's restart", lambda: lb1.unit("pawl-agent", "NRestarts") == "1")
    eventually("the agent", lambda: lb1.unit("pawl-agent", "ActiveState") == "active")
    assert call("status")["nodes"] == [before]
    lb1.sh("systemctl kill pawl-agent; systemctl disable --now pawl-agent")
    eventually("the node's end", lambda: lb1.attempt("test", "-d", f"/proc/{before['pid']}").status)


def test_a_witness_has_no_capability(site):
    lb1 = site.machines[0]
    pid = start_node(lb1, "witness", "witness", "hatcp/witness.click", "LISTEN=10.78.0.1:7700")
    assert lb1.capabilities(pid) == set()
    lb1.sh("ls /var/lib/pawl/witness.state*")


def settings(own, other):
    """Of a second group."""
    links = (f"SYNC=10.78.0.{own}:7500", f"PEER=10.78.0.{other}:7500")
    return (*links, "VIP=10.77.0.101/24", SLOW_HEARTBEATS)


def test_offloading_and_a_hook(site):
    lb1 = site.machines[0]
    hook = "#!/bin/sh\\nip route replace blackhole 10.81.0.0/24 && echo $1 >$HOME/role\\n"
    lb1.sh(f"printf '{hook}' >/etc/pawl/hook; chmod 755 /etc/pawl/hook")
    lines = ("acceltcp/proxy.click", "HOOK=/etc/pawl/hook", "MAC=own", *settings(1, 2))
    pid = start_node(lb1, "splice", "offload", *lines)
    assert lb1.capabilities(pid) == {NET_ADMIN, NET_RAW, PERFMON, BPF}
    site.await_service("10.77.0.101")
    assert read(lb1, "accel.mode", "splice") == "kernel"
    eventually("the hook", lambda: "primary" in lb1.attempt("cat", "/var/lib/pawl/role").output)
    lb1.sh("systemctl stop pawl@splice")


def test_a_wrapped_server(site):
    lb1, lb2 = site.machines
    for machine, numbers in ((lb1, (1, 2)), (lb2, (2, 1))):
        # The guests have no IPv6.
        machine.sh("sed -i /::/d /etc/nginx/sites-available/default")
        pid = start_node(machine, "nginx", "fttcp", "fttcp/server.click", *settings(*numbers))
        assert machine.capabilities(pid) & {SYS_ADMIN, SYS_MODULE} == {SYS_ADMIN}
        site.await_service("10.77.0.101", b"nginx")
    await_pair(lb1, lb2, "nginx")
    lb1.sh("systemctl stop pawl@nginx; journalctl --unit pawl@nginx --no-pager")
    site.await_service("10.77.0.101", b"nginx")
    assert read(lb2, "ha.takeovers", "nginx") == "1"
    lb2.sh("systemctl stop pawl@nginx")


def test_af_xdp(site):
    lb1 = site.machines[0]
    lines = ("hatcp/proxy.click", "DEV=af_xdp:eth1", "--dpdk", "--no-pci", "--no-huge", "--")
    pid = start_node(lb1, "xdp", "dpdk", *lines, *settings(1, 2))
    assert SYS_MODULE not in lb1.capabilities(pid)
    lb1.sh("ip link show eth1 | grep xdp; systemctl stop pawl@xdp")


def test_backing_out(site, guide):
    lb1, lb2 = site.machines
    stop, restore = guide.take("Back out")
    lb1.sh(stop)
    lb2.sh(stop)
    site.on_both(lambda machine: machine.sh(restore))
    site.await_service()
    assert lb1.attempt("pgrep", "--exact", "pawl").status == 1, "the witness was to be stopped"
    assert not lb1.sh("find /usr /etc/systemd -name '*pawl*' ! -path '*.service.d'")
    assert lb1.sh("ls /etc/pawl/key")
