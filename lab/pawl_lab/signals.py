"""Turns the signals that end a program into an exception, so that clean-up code runs."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

ENDING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def exit_on_signals() -> None:
    """The first ending signal raises SystemExit with the shell's status; later ones are ignored."""

    def leave(number: int, _: FrameType | None) -> None:
        for ending in ENDING:
            signal.signal(ending, signal.SIG_IGN)
        raise SystemExit(128 + number)

    for ending in ENDING:
        signal.signal(ending, leave)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Postpones ending signals. Commands started meanwhile inherit the mask and finish too."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, ENDING)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def restore_defaults() -> None:
    """Python ignores these signals, and a program that replaces it would too."""
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
