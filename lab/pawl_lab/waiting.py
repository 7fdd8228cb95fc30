"""Waiting for a condition, with a deadline."""

import time
from collections.abc import Callable, Iterator

from . import LabError

POLL_SECONDS = 0.01


def wait_for(
    what: str,
    condition: Callable[[], object],
    timeout: float = 30,
    detail: Callable[[], object] | None = None,
    interval: float = 0.05,
) -> None:
    """Returns once `condition()` is true. On a timeout, `detail()` describes what was seen."""
    deadline = time.monotonic() + timeout
    pause = 0.002
    while not condition():
        if time.monotonic() > deadline:
            seen = f": {detail()}" if detail else ""
            raise LabError(f"waited {timeout:g} s for {what}{seen}")
        time.sleep(pause)
        pause = min(pause * 2, interval)


def polls(patience: float) -> Iterator[None]:
    """Turns of a loop: one at once, and more for `patience` seconds. Its end is no error."""
    deadline = time.monotonic() + patience
    yield
    while time.monotonic() < deadline:
        time.sleep(POLL_SECONDS)
        yield
