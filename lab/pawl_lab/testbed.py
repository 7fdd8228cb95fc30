"""A lab whose hosts are real machines, joined by their own interfaces and the user's switches."""

import itertools
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import NoReturn

from . import LabError, UnavailableError, testbed_list
from .control import Control
from .host import Host, Process, Word
from .lab import SWITCH, Lab
from .plan import HostPlan
from .signals import uninterrupted
from .testbed_host import Files, KeptHost, RemoteControl, RemoteHost
from .testbed_machine import Machine
from .waiting import wait_for

NOTING_PID = ("sh", "-c", 'echo $$ >"$0" && exec "$@"')


@contextmanager
def connect(host_list: Path) -> Iterator[dict[str, Machine]]:
    """Checks every machine of the list before any is changed."""
    entries = testbed_list.read(host_list)
    # ssh's sockets go here, and their paths must be short.
    directory = tempfile.TemporaryDirectory(prefix=f"pawl-ssh{os.getpid()}-", dir="/tmp")
    with directory as scratch, ExitStack() as stack:
        machines = {name: Machine(entry, Path(scratch)) for name, entry in entries.items()}
        for machine in machines.values():
            stack.push(partial(_close, machine))
            machine.connect()
        yield machines


def _close(machine: Machine, failure: object, *_: object) -> None:
    """An earlier failure is likely to be the cause, and must not be hidden."""
    try:
        machine.close()
    except LabError as error:
        if not failure:
            raise
        print(error, file=sys.stderr)


class TestbedLab(Lab):
    is_testbed = True

    def __init__(self, name: str, machines: dict[str, Machine]) -> None:
        super().__init__(name)
        self._machines = machines
        self._hosts: dict[str, KeptHost] = {}
        self._pid_files: dict[str, tuple[Host, Path]] = {}
        self._serials = itertools.count()
        self._sending = threading.Lock()

    def down(self) -> None:
        with uninterrupted(), ExitStack() as stack:
            for host in self._hosts.values():
                stack.callback(self._remove_directory, host.machine)
            stack.callback(super().down)
            # One that fails must not keep the others from being put back.
            for host in self._hosts.values():
                stack.callback(host.destroy)

    def require_own_switch(self) -> NoReturn:
        raise UnavailableError("this needs the lab's own switch: run it without --hosts")

    def add_host(self, name: str, plan: HostPlan) -> Host:
        self._require_machine(name, plan)
        return super().add_host(name, plan)

    def host(self, name: str) -> Host:
        if name == SWITCH:
            self.require_own_switch()
        return super().host(name)

    def port(self, name: str, device: str = "eth0") -> str:
        self.require_own_switch()

    def spawn(self, host: Host, log: str, *command: Word) -> subprocess.Popen[bytes]:
        """For another machine, the result is its ssh, whose end does not end the process."""
        if host.is_local:
            self._pid_files.pop(log, None)
            return super().spawn(host, log, *command)
        host.command(command[0])  # It says if the program is missing.
        file = self.directory / f"{next(self._serials)}.pid"
        self._pid_files[log] = host, file
        return super().spawn(host, log, *NOTING_PID, file, *command)

    def process(self, log: str) -> Process:
        if log not in self._pid_files:
            return super().process(log)
        host, file = self._pid_files[log]
        wait_for(f"{log} to start", lambda: any(host.read_files(str(file))))
        return Process(host, int(host.read_files(str(file))[0]))

    def control(self, name: str) -> Control:
        control, host = super().control(name), self._hosts.get(name.removesuffix("-card"))
        if not isinstance(host, RemoteHost):
            return control
        return RemoteControl(control.path, machine=host.machine)

    def unplug(self, host: Host) -> None:
        machine, plan = self._machines[host.name], self.plan.hosts[host.name]
        if machine.is_off:
            return
        if machine.entry.power_off:
            machine.power_off()
        else:
            devices = [f"eth{index}" for index in range(len(plan.addresses))]
            machine.ask("cut_links", devices, plan.is_paused)

    def _make_plain(self, node: Host, device: str) -> None:
        """A wire's frames are plain, until the machine merges them."""
        node.run("ethtool", "--offload", device, "gro", "off", "lro", "off")

    def _reboot(self, node: Host) -> None:
        node.destroy()
        self._wire(node)

    def _add_switch(self) -> None:
        pass

    def _host(self, name: str) -> Host:
        if name not in self._hosts:
            machine, netns = self._machines[name], super()._host(name).netns
            self._hosts[name] = (
                RemoteHost(name, netns, machine, self._send_files, Files(machine, self.directory))
                if machine.entry.ssh
                else KeptHost(name, netns, machine, self._send_files)
            )
        return self._hosts[name]

    def _send_files(self) -> None:
        with self._sending:
            for host in list(self._hosts.values()):
                is_in_lab = host.machine.is_connected and host.machine.directory == self.directory
                if isinstance(host, RemoteHost) and is_in_lab:
                    host.files.send_changes()

    def _plug(self, host: Host, index: int, network: str, address: str) -> None:
        machine, device = self._machines[host.name], f"eth{index}"
        interface = machine.entry.interfaces[network]
        machine.ask("lend", interface, device, self.plan.mtus.get(network, 1500))
        self._bring_up(host, device, network, address)
        wait_for(f"a carrier on {interface} of {machine.entry}", lambda: host.is_up(device))

    def _require_machine(self, name: str, plan: HostPlan) -> None:
        if name not in self._machines:
            needs = " and ".join(plan.addresses)
            raise UnavailableError(f"too few machines: the host list needs [{name}], on {needs}")
        entry = self._machines[name].entry
        taken = {
            self._machines[other].entry.interfaces[network]: f"{network} of {other}"
            for other, its_plan in self.plan.hosts.items()
            if self._machines[other].entry.ssh == entry.ssh
            and self._machines[other].entry.ssh_options == entry.ssh_options
            for network in its_plan.addresses
        }
        for network in plan.addresses:
            if not (interface := entry.interfaces.get(network)):
                raise UnavailableError(f"the host list gives [{name}] no interface for {network}")
            if interface in taken:
                both = f"{taken[interface]} and {network} of {name}"
                raise UnavailableError(f"{interface} cannot serve both {both}")
            taken[interface] = f"{network} of {name}"
        if missing := [network for network in plan.mirrored if network not in entry.mirrored]:
            raise UnavailableError(
                f"the switch must copy the other nodes' frames to {name}:"
                f' once it does, give [{name}] the key mirrored = ["{missing[0]}"]'
            )

    @staticmethod
    def _remove_directory(machine: Machine) -> None:
        if machine.is_connected:
            machine.ask("remove_directory")
            machine.directory = None
