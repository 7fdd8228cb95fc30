"""The deployments that can be soaked, behind one interface for the faults to act on."""

from abc import ABC, abstractmethod
from contextlib import suppress

from .. import LabError, chain, pair
from ..control import ControlError
from ..ctl_switchover import await_outcome
from ..lab import Lab
from ..settings import Settings
from ..traffic import Address
from ..waiting import wait_for

PORT = 9000
CUT_KINDS = ("carrier", "silent", "in", "out")
# A kind of cut, and the links that it affects.
Cut = tuple[str, tuple[str, ...]]


class Site(ABC):
    """A *place* is an index into `members()`: a role in a group, or a position in a ring."""

    # A node's handler that counts the peers' traffic.
    traffic_counter: str
    # Seconds of silence after which the nodes react.
    timeout: float
    has_udp: bool

    lab: Lab
    service: Address
    # The node that is never powered off, so that a leak has the whole run to show.
    elder: str
    # The place that the first fault powers off: the one that matters most.
    key_place: int

    @abstractmethod
    def members(self) -> list[str]:
        """The nodes by place, or none unless all nodes run and the state is protected."""

    @abstractmethod
    def name_of(self, place: int) -> str: ...

    @abstractmethod
    def cuts(self, place: int) -> list[Cut]:
        """Those that the deployment tolerates there."""

    @abstractmethod
    def hand_over(self, node: str) -> None:
        """Moves a healthy node out of its place, as an operator would."""

    @abstractmethod
    def replace(self, node: str) -> None:
        """Does what it takes for service to go on without a failed node."""

    @abstractmethod
    def check_copies(self) -> None:
        """Fails if a node has found that its state differs from another's."""

    @abstractmethod
    def wait_drained(self) -> None:
        """After the last connection has closed, nothing of the traffic may be left waiting."""

    def survivors(self) -> list[str]:
        """The processes that last the whole run."""
        return [
            self.elder,
            *(name for name, host in self.lab.plan.hosts.items() if host.is_witness),
        ]

    def read(self, node: str, counter: str) -> int:
        return int(self.lab.control(node).read(counter))


class ProxySite(Site):
    traffic_counter = "ha.bytes_received"
    timeout = 0.4
    has_udp = False
    key_place = 0

    def __init__(self, lab: Lab, settings: Settings) -> None:
        self.lab, self.service = lab, (pair.VIP, PORT)
        # A false alarm just before a power-off makes two failures, which a pair does not tolerate.
        settings.setdefault("TIMEOUT", f"{self.timeout}s")
        self._has_witness = settings.setdefault("WITNESS", "true") == "true"
        settings.update(PORT=str(PORT), BACKEND=pair.backend(settings, PORT))
        pair.add_endpoints(lab, settings)
        pair.add_nodes(lab, settings, "hatcp/proxy.click")
        self.elder = lab.nodes()[-1]

    def members(self) -> list[str]:
        nodes = pair.settled_nodes(self.lab)
        return nodes if len(nodes) == len(self.lab.nodes()) else []

    def name_of(self, place: int) -> str:
        return "replica" if place else "primary"

    def cuts(self, place: int) -> list[Cut]:
        links = tuple(self.lab.plan.hosts[self.elder].addresses)
        choices = dict.fromkeys([*((link,) for link in links), links])
        cuts = [(kind, some) for kind in CUT_KINDS for some in choices]
        # Without a witness, both sides of a partition would serve.
        return cuts + [("partition", links)] * 2 * self._has_witness

    def hand_over(self, node: str) -> None:
        # A false alarm may make the primary refuse or give up, but not time after time.
        for _ in range(2):
            with suppress(ControlError):
                return self._switch_over(node)
            wait_for("protection after a failed switchover", self.members)
        return self._switch_over(node)

    def _switch_over(self, node: str) -> None:
        """From the node if it is the primary, and otherwise to it."""
        primary = self.lab.node("primary").name
        successor = "" if primary == node else self.lab.plan.hosts[node].settings["SYNC"]
        self.lab.control(primary).write("ha.switchover", successor.encode())
        await_outcome(self.lab.control(primary), 60)

    def replace(self, node: str) -> None:
        """The group does that by itself."""

    def check_copies(self) -> None:
        for node in self.lab.nodes():
            if self.read(node, "ha.divergences"):
                raise LabError(f"the state of {node} has diverged from the primary's")

    def wait_drained(self) -> None:
        def left() -> dict[str, int]:
            gauges = ("ha.connections", "ha.sessions")
            nodes = self.lab.nodes()
            return {f"{node} {name}": self.read(node, name) for node in nodes for name in gauges}

        wait_for("the nodes to forget the connections", lambda: not any(left().values()), 60, left)


class ChainSite(Site):
    traffic_counter = "ha.transactions"
    # The edges' lease.
    timeout = 1.0
    has_udp = True

    def __init__(self, lab: Lab, settings: Settings) -> None:
        self.lab = lab
        self.service = (lab.address(chain.add_endpoints(lab, settings).name), PORT)
        chain.start(lab, chain.add_nodes(lab, settings))
        self.elder = lab.plan.ring[0]
        self.key_place = lab.control(self.elder).status()["middleboxes"] - 1

    def members(self) -> list[str]:
        ring = self.lab.plan.ring
        spares = (node for node in self.lab.nodes() if node not in ring)
        are_ready = all(self.lab.role(node) == "spare" for node in spares)
        are_ready = are_ready and all(pair.is_protected(self.lab, node) for node in ring)
        # The nodes past the last middlebox see no packets, so no fault there could hit any.
        return ring[: self.key_place + 1] if are_ready else []

    def name_of(self, place: int) -> str:
        return f"position {place}"

    def cuts(self, place: int) -> list[Cut]:
        edges = ["inside"] * (place == 0) + ["outside"] * (place == self.key_place)
        choices = [("ring",), *((edge,) for edge in edges), ("inside", "outside", "ring")]
        return [(kind, some) for kind in CUT_KINDS for some in choices]

    def hand_over(self, node: str) -> None:
        chain.recover(self.lab, leaving=[node])

    def replace(self, node: str) -> None:
        chain.recover(self.lab, hung=[node])

    def check_copies(self) -> None:
        """A chain's copies can be compared only at rest."""

    def wait_drained(self) -> None:
        chain.wait_settled(self.lab)


SITES: dict[str, type[ProxySite | ChainSite]] = {"proxy": ProxySite, "chain": ChainSite}
