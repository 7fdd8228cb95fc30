"""What systemd is told, by the protocol of sd_notify(3). Without NOTIFY_SOCKET, nothing."""

import os
import socket
from contextlib import suppress


class ServiceManager:
    def __init__(self) -> None:
        """Takes its variables out of the environment, so that no node speaks for the agent."""
        path = os.environ.pop("NOTIFY_SOCKET", "")
        self._address = "\0" + path[1:] if path.startswith("@") else path
        for name in ("WATCHDOG_USEC", "WATCHDOG_PID"):
            os.environ.pop(name, None)

    def tell(self, state: str) -> None:
        if self._address:
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link:
                link.sendto(state.encode(), socket.MSG_DONTWAIT, self._address)
