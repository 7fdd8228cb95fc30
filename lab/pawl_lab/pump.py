"""The thread that moves a test's traffic."""

import threading
from abc import ABC, abstractmethod
from typing import Self


class Pump(ABC):
    """While it is open as a context manager, a thread calls `_step` over and over."""

    def __init__(self) -> None:
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join()
        self._close_sockets()

    @abstractmethod
    def _step(self) -> None:
        """Serves the sockets that are ready. It waits only a moment for one."""

    @abstractmethod
    def _close_sockets(self) -> None: ...

    def _run(self) -> None:
        while not self._stopping.is_set():
            self._step()
