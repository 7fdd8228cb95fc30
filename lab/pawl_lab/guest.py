"""A qemu guest on a lab's bridges, for what needs a kernel or a device that this machine lacks."""

import shlex
import socket
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from . import LabError, guest_image
from .guest_kernel import Kernel, kernel
from .host import Word
from .lab import SWITCH, Lab
from .waiting import wait_for

# Seconds. The CPU is emulated, so that no machine needs KVM.
PATIENCE = 120
END = b"\x1e"

# The first serial port is the console. The second has a shell, which `Guest` talks to.
INIT = """set -e
/busybox mkdir -p /applets /dev /proc /sys /tmp
/busybox --install -s /applets
export PATH=/usr/sbin:/usr/bin:/sbin:/bin:/applets PYTHONDONTWRITEBYTECODE=1
mount -t devtmpfs dev /dev
mount -t proc proc /proc
mount -t sysfs sys /sys
for module in {modules}; do insmod "$module"; done
for link in /sys/class/net/*; do ip link set "${{link##*/}}" up; done
"""
SHELL = """exec 3<>/dev/ttyS1
stty raw -echo <&3
printf '\\036%s\\036' 0 >&3
exec sh /dev/ttyS1 >&3 2>&3
"""


@dataclass(frozen=True)
class Outcome:
    status: int
    # Both standard output and standard error.
    output: str


class Guest:
    """As a context manager, boots it and powers it off. Its kernel's messages go to its log.

    Its eth0, eth1, ... are virtio devices, up and with no address, on the bridges `networks`. It
    has busybox, the kernel's `modules`, and this machine's `files`: see `guest_image`. Its init
    ends with the script `then`, which may boot a disk, so long as something there runs `SHELL`.
    """

    def __init__(
        self,
        lab: Lab,
        networks: Sequence[str],
        *,
        modules: Iterable[str] = (),
        files: Iterable[Path] = (),
        name: str = "guest",
        cores: int = 1,
        megabytes: int = 512,
        boots: Kernel | None = None,
        kernel_words: Sequence[str] = (),
        qemu_words: Sequence[str] = (),
        then: str = SHELL,
    ) -> None:
        self.lab, self.name, self._networks = lab, name, networks
        self._shell_path = lab.directory / f"{name}.shell"
        qemu = guest_image.tool("qemu-system-x86_64", "qemu-system-x86")
        boots = boots or kernel()
        loaded = boots.modules(["virtio_pci", "virtio_net", *modules])
        image = lab.directory / f"{name}.cpio"
        init = INIT.format(modules=shlex.join(map(str, loaded))) + then
        guest_image.write(image, init, [*loaded, *files])
        # Without IPv6 the guest says nothing by itself.
        options = ["console=ttyS0", "quiet", "panic=-1", "ipv6.disable=1", "cryptomgr.notests"]
        self._command: list[Word] = [
            *(qemu, "-accel", "tcg", "-cpu", "max", "-smp", cores, "-m", megabytes),
            *("-nodefaults", "-no-user-config", "-no-reboot", "-display", "none"),
            *("-kernel", boots.image, "-initrd", image),
            *("-append", " ".join([*options, "mitigations=off", *kernel_words])),
            *("-serial", "file:/dev/stdout", "-serial", f"unix:{self._shell_path},server=on"),
            *qemu_words,
        ]

    def __enter__(self) -> Self:
        switch, words = self.lab.host(SWITCH), list(self._command)
        for index, network in enumerate(self._networks):
            tap = self.lab.port(self.name, f"eth{index}")
            switch.ip(f"tuntap add dev {tap} mode tap", f"link set dev {tap} master {network} up")
            mac = f"02:01:{zlib.crc32(tap.encode()).to_bytes(4).hex(':')}"
            words += ["-netdev", f"tap,id=n{index},ifname={tap},script=no,downscript=no"]
            words += ["-device", f"virtio-net-pci,netdev=n{index},mac={mac},romfile="]
        self._qemu = self.lab.spawn(switch, self.name, *words)
        self._shell = socket.socket(socket.AF_UNIX)
        try:
            wait_for(f"{self.name} to start", self._connect, detail=self._log)
            self._read(PATIENCE)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._shell.close()
        self._qemu.kill()
        self._qemu.wait()
        for index in range(len(self._networks)):
            self.lab.host(SWITCH).ip(f"link delete {self.lab.port(self.name, f'eth{index}')}")

    def attempt(self, *command: Word, timeout: float = PATIENCE) -> Outcome:
        """Runs a command to its end."""
        return self._ask(_line(command), timeout)

    def run(self, *command: Word, timeout: float = PATIENCE) -> str:
        """The same, and returns its output. Failure is an error."""
        outcome = self.attempt(*command, timeout=timeout)
        if outcome.status:
            raise LabError(
                f"{shlex.join(map(str, command))}: status {outcome.status}: {outcome.output}"
            )
        return outcome.output

    def spawn(self, log: str, *command: Word) -> int:
        """Starts a command, with its output in the guest's file `log`. Returns its process id."""
        line = f"{_line(command)} >{shlex.quote(log)} 2>&1 & echo $!"
        return int(self._ask(line, PATIENCE).output)

    def wait(self, pid: int, timeout: float = PATIENCE) -> int:
        """Returns the exit status of a process from `spawn`."""
        return self._ask(f"wait {pid:d}", timeout).status

    def _connect(self) -> bool:
        if self._qemu.poll() is not None:
            raise LabError(f"qemu exited with status {self._qemu.returncode}:\n{self._log()}")
        return self._shell.connect_ex(str(self._shell_path)) == 0

    def _ask(self, line: str, timeout: float) -> Outcome:
        self._shell.sendall(f"{line}; printf '\\036%s\\036' $?\n".encode())
        return self._read(timeout)

    def _read(self, timeout: float) -> Outcome:
        """Reads a command's output, and its status, which stands between two marks."""
        self._shell.settimeout(timeout)
        received = bytearray()
        try:
            while not (received.endswith(END) and received.count(END) >= 2):
                if not (more := self._shell.recv(65536)):
                    raise LabError(f"{self.name} has stopped:\n{self._log()}")
                received += more
        except TimeoutError:
            raise LabError(f"{self.name} was silent for {timeout:g} s:\n{self._log()}") from None
        output, status, _ = received.rsplit(END, 2)
        return Outcome(int(status), output.decode(errors="replace"))

    def _log(self) -> str:
        return self.lab.log(self.name).read_text(errors="replace")


def _line(command: Sequence[Word]) -> str:
    """By itself, busybox's shell would prefer its own applet to a program of the same name."""
    name, *arguments = (shlex.quote(str(word)) for word in command)
    return f'"$(which {name} || echo {name})" {" ".join(arguments)} </dev/null'
