"""One line for each finished trial, with its number and the time that is left."""

import statistics
import time
from collections import Counter


class Progress:
    """Trials with the same label are expected to take the same time."""

    def __init__(self, labels: list[str]) -> None:
        self._left = Counter(labels)
        self._finished = 0
        self._seconds: dict[str, float] = {}
        self._last = time.monotonic()

    def drop(self, label: str) -> None:
        self._left[label] -= 1

    def done(self, label: str, outcome: str) -> None:
        now = time.monotonic()
        self._seconds[label], self._last = now - self._last, now
        self._left[label] -= 1
        self._finished += 1
        usual = statistics.mean(self._seconds.values())
        left = sum(count * self._seconds.get(one, usual) for one, count in self._left.items())
        minutes, seconds = divmod(round(left), 60)
        position = f"{self._finished} of {self._finished + self._left.total()}"
        print(f"[{position}, {minutes}:{seconds:02} left] {label}: {outcome}", flush=True)
