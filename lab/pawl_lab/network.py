"""A lab's hosts, wired to bridges, which live in a namespace of their own, the switch."""

import os
import re
import shutil
import subprocess
from contextlib import suppress
from ipaddress import IPv4Interface
from pathlib import Path
from typing import Self

from . import LabError
from .host import Host, Process, Word, descendants, is_running
from .plan import HostPlan, Plan
from .signals import uninterrupted
from .waiting import wait_for

SWITCH = "switch"


def require_roots(directory: Path) -> None:
    """Anyone can make a directory in /var/tmp, and root runs what is in this one."""
    if directory.is_symlink() or directory.stat().st_uid != 0:
        raise LabError(f"{directory} is not a directory of root's")


class Network:
    """All of a `Lab` that knows nothing of nodes: its directory, plan, hosts and links."""

    is_testbed = False

    def __init__(self, name: str) -> None:
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,47}", name):
            raise LabError(f"a lab's name is up to 48 letters, digits, - and _, not {name!r}")
        if os.geteuid() != 0:
            raise LabError("network namespaces need root: run this with sudo")
        self.name = name
        self.directory = Path(f"/var/tmp/pawl-lab-{name}")
        self.key_file = self.directory / "key"
        self.plan = Plan()
        self._children: list[subprocess.Popen[bytes]] = []
        self._processes: dict[str, Process] = {}
        self._created = False

    def __enter__(self) -> Self:
        self.create()
        return self

    def __exit__(self, *_: object) -> None:
        self.down()

    # The lab as a whole.

    def create(self) -> None:
        try:
            with uninterrupted():
                self._make_directory()
            self._add_switch()
        except BaseException:
            if self._created:
                self.down()
            raise

    def exists(self) -> bool:
        return os.path.lexists(self.directory)

    def load(self) -> Self:
        if not self.exists():
            raise LabError(f"the lab '{self.name}' is not up")
        require_roots(self.directory)
        with suppress(FileNotFoundError):
            self.plan = Plan.from_json((self.directory / "plan.json").read_text())
        return self

    def down(self) -> None:
        with uninterrupted():
            dying = descendants(child.pid for child in self._children if child.poll() is None)
            for child in self._children:
                child.kill()
                child.wait()
            for name in reversed(self.plan.hosts):
                self.host(name).destroy()
            wait_for("the lab's processes to end", lambda: not any(map(is_running, dying)))
            shutil.rmtree(self.directory)

    def require_own_switch(self) -> None:
        """Fails on a testbed, whose switches are the user's."""

    def publish(self, **facts: str) -> None:
        self.plan.facts.update(facts)
        self._save()

    # Hosts, and their processes.

    def add_host(self, name: str, plan: HostPlan) -> Host:
        """Wires up a host. If it is a node, `start` then runs its command."""
        host = self._record(name, plan)
        self._wire(host)
        return host

    def add_server(self, name: str, plan: HostPlan) -> Host:
        self.plan.servers.append(name)
        return self.add_host(name, plan)

    def host(self, name: str) -> Host:
        """The host with this name, or with this namespace."""
        for known in self.plan.hosts:
            host = self._host(known)
            if name in (host.name, host.netns):
                return host
        raise LabError(f"no host '{name}': the lab has {', '.join(self.plan.hosts)}")

    def address(self, name: str) -> str:
        """A host's first address."""
        return str(IPv4Interface(next(filter(None, self.plan.hosts[name].addresses.values()))).ip)

    def port(self, name: str, device: str = "eth0") -> str:
        """The switch's end of a host's link."""
        return f"{name}.{device}"

    def log(self, name: str) -> Path:
        return self.directory / f"{name}.log"

    def spawn(self, host: Host, log: str, *command: Word) -> subprocess.Popen[bytes]:
        """Starts a process that lasts until its host is powered off, at the latest."""
        with self.log(log).open("ab") as output:
            child = subprocess.Popen(
                host.command(*command),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        # Polling also reaps those that have ended, of which a soak leaves hundreds.
        self._children = [*(old for old in self._children if old.poll() is None), child]
        self._processes[log] = Process(host, child.pid)
        return child

    def process(self, log: str) -> Process:
        """The one that was last started with this log. A node's log has the node's name."""
        if log not in self._processes:
            raise LabError(f"no process was started as '{log}'")
        return self._processes[log]

    def serve(self, host: Host, port: int, log: str, *command: Word) -> None:
        """Starts a server and waits until it listens."""
        child = self.spawn(host, log, *command)
        wait_for(f"{log} to listen", lambda: self._running(child, log) and host.listens_on(port))

    def _running(self, child: subprocess.Popen[bytes], log: str) -> bool:
        if child.poll() is not None:
            output = self.log(log).read_text(errors="replace").strip()
            raise LabError(f"{log} exited with status {child.returncode}:\n{output}")
        return True

    def _make_directory(self) -> None:
        try:
            self.directory.mkdir(0o755)
        except FileExistsError:
            raise LabError(
                f"the lab '{self.name}' is already up: run pawl-lab down, or set PAWL_LAB"
            ) from None
        self._created = True

    def _save(self) -> None:
        draft = self.directory / "plan.new"
        draft.write_text(self.plan.to_json())
        draft.replace(self.directory / "plan.json")

    def _host(self, name: str) -> Host:
        return Host(name, f"{self.name}-{name}")

    def _record(self, name: str, plan: HostPlan) -> Host:
        """Saves a host before it is made, so that `down` removes all of ours and nothing else."""
        host = self._host(name)
        if host.exists():
            raise LabError(f"the network namespace {host.netns} already exists")
        self.plan.hosts[name] = plan
        self._save()
        return host

    # Wiring.

    def _add_switch(self) -> None:
        switch = self._record(SWITCH, HostPlan({}))
        switch.create()
        # A switch neither filters nor speaks. A kernel without the feature lacks its setting.
        settings = {f"net.bridge.bridge-nf-call-{kind}tables": 0 for kind in ("ip", "ip6", "arp")}
        for name, value in (settings | {"net.ipv6.conf.default.disable_ipv6": 1}).items():
            with suppress(FileNotFoundError):
                switch.sysctl(name, value)

    def _bridge(self, network: str) -> None:
        if network not in self.plan.networks:
            self.host(SWITCH).ip(f"link add name {network} up type bridge mcast_snooping 0")
            self.plan.networks.append(network)
            self._save()

    def _group(self, host: Host) -> int:
        return list(self.plan.hosts).index(host.name)

    def _wire(self, host: Host) -> None:
        plan = self.plan.hosts[host.name]
        host.create()
        for name, value in plan.sysctls.items():
            host.sysctl(name, value)
        for index, (network, address) in enumerate(plan.addresses.items()):
            self._plug(host, index, network, address)
        if plan.gateway:
            host.ip(f"route add default via {plan.gateway}")
        if plan.ipv6_gateway:
            host.ip(f"route add ::/0 via {plan.ipv6_gateway}")

    def _plug(self, host: Host, index: int, network: str, address: str) -> None:
        is_bridged = network not in self.plan.switch_ports
        if is_bridged:
            self._bridge(network)
        device, mtu = f"eth{index}", self.plan.mtus.get(network, 1500)
        switch = self.host(self.plan.switch_ports.get(network, SWITCH))
        port = self.port(host.name, device)
        # Like a real card's, the MAC address is the same after a reboot.
        serial = IPv4Interface(address or self._group(host) << 8 | index)
        mac = f"02:00:{serial.packed.hex(':')}"
        # It is up from the start: Open vSwitch writes back the flags that it first reads.
        lines = [
            f"link add name {port} up group {self._group(host)} mtu {mtu} type veth"
            f" peer name {device} address {mac} mtu {mtu} netns {host.netns}"
        ]
        if is_bridged:
            lines.append(f"link set dev {port} master {network}")
            if network in self.plan.hosts[host.name].mirrored:
                # A bridge floods the frames for an address that it has not learnt.
                lines.append(f"link set dev {port} type bridge_slave learning off")
        switch.ip(*lines)
        if not is_bridged:
            # Open vSwitch's userspace datapath neither segments nor completes checksums.
            host.run("ethtool", "--offload", device, "tx", "off")
        self._bring_up(host, device, network, address)
        self.wait_for_link(host, device, switch)

    def _bring_up(self, host: Host, device: str, network: str, address: str) -> None:
        addressing = [f"address add {address} dev {device}"] if address else []
        if ipv6 := self.plan.hosts[host.name].ipv6_addresses.get(network):
            # The link-local address, too, is then usable at once.
            host.sysctl(f"net.ipv6.conf.{device}.accept_dad", 0)
            addressing.append(f"address add {ipv6} dev {device} nodad")
        host.ip(*addressing, f"link set dev {device} up")

    def _make_plain(self, node: Host, device: str) -> None:
        network = list(self.plan.hosts[node.name].addresses)[int(device.removeprefix("eth"))]
        switch = self.host(self.plan.switch_ports.get(network, SWITCH))
        port = self.port(node.name, device)
        for offload in ("tx", "txvlan", "tx-vlan-stag-hw-insert"):
            switch.run("ethtool", "--offload", port, offload, "off")

    def wait_for_link(self, host: Host, device: str, switch: Host) -> None:
        port = self.port(host.name, device)
        # The kernel may take a second to notice the carrier, and drops frames until then.
        wait_for(f"the link {port}", lambda: switch.is_up(port) and host.is_up(device))

    def unplug(self, host: Host) -> None:
        """Cuts all of a host's links in one system call."""
        switch, group = self.host(SWITCH), self._group(host)
        if self.plan.switch_ports:
            # Open vSwitch then sees a port lose its carrier, as it would from a real machine.
            host.ip("link set group default down", "link set lo up")
        elif switch.run("ip", "link", "show", "group", group):
            switch.ip(f"link delete group {group}")
