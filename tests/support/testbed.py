"""A testbed of namespaces. Each machine has its own processes, files, checkout and sshd."""

import json
import os
import secrets
import shlex
import subprocess
import sys
import threading
from contextlib import ExitStack

import pytest

from pawl_lab import paths
from pawl_lab.host import Host, program, run
from pawl_lab.waiting import wait_for
from support.labs import need_root

CONTROLLER = "controller"
NODES = ("node1", "node2", "node3")
# Each interface, and the bridge that its cable goes to. The lab has other uses for some names.
CONTROLLER_CABLES = {"admin": "admin", "c0": "left", "s0": "left", "s1": "right", "op": "ring"}
NODE_CABLES = {
    "admin": "admin",
    "eth1": "left",
    "eth0": "right",
    "ens3": "ring",
    "unlisted": "ring",
}
LOCAL_HOSTS = {
    "client": 'data = "c0", inside = "c0"',
    "server": 'data = "s0", outside = "s1"',
    "operator": 'ring = "op"',
}
NODE_INTERFACES = 'data = "eth1", sync = "ens3", inside = "eth1", outside = "eth0", ring = "ens3"'

# The machine's checkout is somewhere else, and the controller's is out of its sight.
BOOT = """
set -e
mount --bind "$1/lab" "$0/lab"; mount --bind "$1/conf" "$0/conf"; mount --bind "$2" "$0/build"
for hidden in "$2" "$1" /var/tmp /run; do mount -t tmpfs none "$hidden"; done
mkdir /run/sshd; cd /; shift 2
"$@" & wait
"""


class Machines:
    def __init__(self, directory, stack):
        self.directory, self._stack = directory, stack
        self._prefix = f"pawl-test-{secrets.token_hex(4)}"
        self._inits = {}
        self.checkout = directory / "Pawl's $copy"
        for part in ("lab", "conf", "build"):
            (self.checkout / part).mkdir(parents=True)
        for key in ("host_key", "user_key"):
            run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", directory / key)
        (directory / "known_hosts").write_text(f"* {(directory / 'host_key.pub').read_text()}")
        for name in (CONTROLLER, *NODES, "switch"):
            stack.callback(self._halt, name)
        self.host("switch").create()
        for bridge in ("admin", "left", "right", "ring"):
            self.host("switch").ip(f"link add name {bridge} up type bridge mcast_snooping 0")
        self._wire(CONTROLLER, CONTROLLER_CABLES)
        for name in NODES:
            self._boot(name)
        self._serve_power()

    def host(self, name):
        return Host(name, f"{self._prefix}-{name}")

    def address(self, name):
        return f"10.99.0.{1 + (CONTROLLER, *NODES).index(name)}"

    def entry(self, name, interfaces=NODE_INTERFACES, more=""):
        ssh = f'ssh = "root@{self.address(name)}"'
        return f"[{name}]\n{ssh}\ninterfaces = {{ {interfaces} }}\n{more}\n"

    def host_list(self, *entries, local=tuple(LOCAL_HOSTS)):
        options = ["-F", "/dev/null", "-i", str(self.directory / "user_key")]
        options += ["-oIdentitiesOnly=yes", "-oIdentityAgent=none"]
        options += [f"-oUserKnownHostsFile={self.directory}/known_hosts"]
        text = f"pawl = {json.dumps(str(self.checkout))}\nssh_options = {json.dumps(options)}\n"
        text += "".join(
            f"[{name}]\nlocal = true\ninterfaces = {{ {LOCAL_HOSTS[name]} }}\n" for name in local
        )
        file = self.directory / "hosts.toml"
        file.write_text(text + "".join(entries or map(self.entry, NODES)))
        return file

    def power_keys(self, name):
        ask, told = (shlex.quote(str(self.directory / fifo)) for fifo in ("ask", "told"))
        return "".join(
            f"power_{state} = {json.dumps(f'echo {state} {name} >{ask} && cat {told}')}\n"
            for state in ("off", "on")
        )

    def python(self, *words):
        """The command line that runs Python on the controller."""
        path = f"PYTHONPATH={paths.CHECKOUT / 'lab'}:{paths.CHECKOUT / 'experiments'}"
        return self.host(CONTROLLER).command("env", path, sys.executable, *words)

    def inside(self, name, *command):
        """Runs a command among a machine's own processes and files."""
        return run("nsenter", "--all", "--root", "--wd", "--target", self._init_pid(name), *command)

    def state(self):
        """All that an experiment must leave as it found it."""
        found = {}
        for name in (CONTROLLER, *NODES):
            host = self.host(name)
            for link in json.loads(host.run("ip", "-json", "address")):
                device = link["ifname"]
                found[name, device] = (
                    *(link["mtu"], link["address"], "UP" in link["flags"]),
                    [one["local"] for one in link["addr_info"] if one["scope"] != "link"],
                    host.run("ethtool", "--show-offload", device),
                    host.run("cat", f"/proc/sys/net/ipv4/conf/{device}/arp_ignore"),
                )
            if name in NODES:
                found[name] = self.inside(name, "sh", "-c", "ip netns list; ls /var/tmp")
        return found

    def programs(self, name):
        return set(self.inside(name, "ps", "-e", "-o", "comm=").split())

    def _init_pid(self, name):
        pid = self._inits[name].pid
        with open(f"/proc/{pid}/task/{pid}/children") as children:
            return int(children.read())

    def _wire(self, name, cables):
        host, switch, group = self.host(name), self.host("switch"), self.address(name)[-1]
        host.create()
        for number, (device, bridge) in enumerate(cables.items()):
            mtu = 9000 if bridge == "ring" else 1500
            switch.ip(
                f"link add name {name}.{number} up group {group} master {bridge} mtu {mtu}"
                f" type veth peer name {device} netns {host.netns}"
                f" address 02:99:00:00:0{group}:0{number}"
            )
            if (
                bridge != "admin"
            ):  # A real wire carries small, finished frames, and a card merges them.
                host.run("ethtool", "--offload", device, "gro", "on")
                switch.run("ethtool", "--offload", f"{name}.{number}", "tx", "off")
        host.ip(f"address add {self.address(name)}/24 dev admin", "link set admin up")

    def _boot(self, name):
        self._wire(name, NODE_CABLES)
        settings = {
            "ListenAddress": self.address(name),
            "HostKey": self.directory / "host_key",
            "AuthorizedKeysFile": self.directory / "user_key.pub",
            "AuthenticationMethods": "publickey",
            "StrictModes": "no",
            "PidFile": "none",
            "LogLevel": "error",
        }
        sshd = [program("sshd"), "-D", "-e", "-f", "/dev/null"]
        sshd += [f"-o{key}={value}" for key, value in settings.items()]
        apart = ("unshare", "--pid", "--mount-proc", "--kill-child")
        boot = ("sh", "-c", BOOT, self.checkout, paths.CHECKOUT, paths.build())
        self._inits[name] = subprocess.Popen(self.host(name).command(*apart, *boot, *sshd))
        wait_for(f"the sshd of {name}", lambda: self.host(name).listens_on(22))

    def _halt(self, name):
        if name in self._inits and self.host("switch").exists():
            self.host("switch").ip(f"link delete group {self.address(name)[-1]}")
        self.host(name).destroy()
        if init := self._inits.pop(name, None):
            init.wait()

    def _serve_power(self):
        ask, told = self.directory / "ask", self.directory / "told"
        os.mkfifo(ask)
        os.mkfifo(told)
        self.power_events = []

        def serve():
            while words := ask.read_text().split():
                (self._boot if words[0] == "on" else self._halt)(words[1])
                self.power_events.append(" ".join(words))
                told.write_text("")

        thread = threading.Thread(target=serve, daemon=True)
        thread.start()
        self._stack.callback(lambda: thread.is_alive() and ask.write_text(""))


@pytest.fixture(scope="module")
def machines(tmp_path_factory):
    need_root()
    with ExitStack() as stack:
        yield Machines(tmp_path_factory.mktemp("testbed"), stack)
