"""A handle on one process, which a later process with the same number cannot be mistaken for."""

import asyncio
import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Self

GRACE = 1.0


def identity_of(pid: int) -> str:
    """The boot, and the tick of it at which the process began."""
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    after_name = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
    return f"{boot} {int(after_name[19])}"


class Process:
    """`ended` gets a few words on how it ended, once it is gone and reaped."""

    def __init__(self, pidfd: int, child: subprocess.Popen[bytes] | None = None) -> None:
        self._pidfd = pidfd
        self._child = child
        loop = asyncio.get_running_loop()
        self.ended: asyncio.Future[str] = loop.create_future()
        loop.add_reader(pidfd, self._reap)

    @classmethod
    def adopt(cls, pid: int, identity: str) -> Self | None:
        """None if that process is gone."""
        try:
            pidfd = os.pidfd_open(pid)
        except OSError:
            return None
        # In this order, the descriptor is certainly of the process that was looked at.
        with suppress(OSError):
            if identity_of(pid) == identity:
                return cls(pidfd)
        os.close(pidfd)
        return None

    async def end(self) -> None:
        self._send(signal.SIGTERM)
        await asyncio.wait([self.ended], timeout=GRACE)
        self._send(signal.SIGKILL)
        await asyncio.wait([self.ended])

    def _send(self, number: int) -> None:
        if not self.ended.done():
            with suppress(ProcessLookupError):
                signal.pidfd_send_signal(self._pidfd, number)

    def _reap(self) -> None:
        asyncio.get_running_loop().remove_reader(self._pidfd)
        os.close(self._pidfd)
        if self._child is None:
            self.ended.set_result("status unknown")
        elif (status := self._child.wait()) < 0:
            self.ended.set_result(f"signal {-status}")
        else:
            self.ended.set_result(f"exit status {status}")
