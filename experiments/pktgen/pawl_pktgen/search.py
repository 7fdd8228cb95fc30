"""The search of RFC 2544, section 26.1: the highest rate at which no packet is lost."""

from collections.abc import Callable

from .report import Row

# A first trial that sends less than this share of its rate has found the generator's limit.
KEPT_UP = 0.98
MAX_TRIALS = 32


def search(
    attempt: Callable[[int], Row], rate: int, loss: float, precision: float
) -> tuple[Row | None, str]:
    """Returns the fastest trial that passed, and what kept the search from going higher.

    It starts at `rate`. The tolerated `loss` and the `precision` are in percent.
    """
    low, high, bound = 0, rate, "rate"
    best: Row | None = None
    for _ in range(MAX_TRIALS):
        trial = attempt(rate)
        if trial["loss_percent"] > loss:
            high, bound = min(rate, trial["sent_pps"]), "loss"
        else:
            if not best or trial["sent_pps"] > best["sent_pps"]:
                best = trial
            if bound == "rate" and trial["sent_pps"] < rate * KEPT_UP:
                return best, "generator"
            low = rate
        if high - low <= max(1, high * precision / 100):
            break
        rate = max(int((low + high) / 2), 1)
    return best, bound
