"""The faults, drawn from a seed, and how each is caused and repaired."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from .. import links
from ..waiting import wait_for
from .sites import Cut, Site

POWER_OFF, RESTART, PAUSE, CUT, HANDOVER = "power-off", "restart", "pause", "cut", "handover"
# Each kind, and whether it lasts until service has gone on without the node.
DECK = (
    [(POWER_OFF, True)] * 3
    + [(RESTART, True), (PAUSE, True), (PAUSE, False), (HANDOVER, False)]
    + [(CUT, True), (CUT, False)] * 2
)


@dataclass(frozen=True)
class Fault:
    kind: str
    place: int
    is_lasting: bool
    # How long it is in force, at least.
    seconds: float
    cut: Cut

    @property
    def ends_the_process(self) -> bool:
        return self.kind in (POWER_OFF, RESTART)

    def __str__(self) -> str:
        words = self.kind
        if self.kind == CUT:
            words += f" ({self.cut[0]}, {'+'.join(self.cut[1])})"
        if self.kind in (PAUSE, CUT) and not self.is_lasting:
            words += f" for {self.seconds:.2f} s"
        return words


def schedule(site: Site, places: int, seed: int) -> Iterator[Fault]:
    """A power-off in the key place, and then one shuffled deck after another."""
    chance = random.Random(seed)

    def draw(kind: str, is_lasting: bool, place: int) -> Fault:
        # Around one timeout, a node comes back just as the others give it up.
        seconds = site.timeout * chance.uniform(0.1, 1.5)
        return Fault(kind, place, is_lasting, seconds, chance.choice(site.cuts(place)))

    yield draw(POWER_OFF, True, site.key_place)
    while True:
        for kind, is_lasting in chance.sample(DECK, len(DECK)):
            yield draw(kind, is_lasting, chance.randrange(places))


@contextmanager
def in_force(fault: Fault, site: Site, node: str) -> Iterator[None]:
    """After a failed check the fault stays, so that the nodes' last status shows it."""
    lab = site.lab
    if fault.kind == HANDOVER:
        site.hand_over(node)
        yield
    elif fault.kind == PAUSE:
        lab.pause(node)
        yield
        lab.resume(node)
    elif fault.kind == CUT:
        kind, networks = fault.cut
        rules = links.cut(lab, node, kind, *networks)
        yield
        if kind != "carrier":
            wait_for("the cut to drop a frame", rules.packets)
        links.mend(lab, node)
    elif fault.kind == RESTART:
        lab.kill(node)
        lab.start(node, wait=False)
        yield
    else:
        lab.kill(node)
        yield
        lab.start(node, wait=False)
