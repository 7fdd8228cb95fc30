"""What the orchestrator asks a node to be, checked and ready for a pipeline."""

from dataclasses import dataclass
from typing import Any, Self

from . import RefusalError
from .catalog import Catalog
from .template import Middlebox
from .values import (
    BadValueError,
    Integer,
    Interface,
    ListOf,
    OneAddress,
    Parameter,
    Prefix,
    Record,
    Word,
)

# An ID names a directory too.
NODE_ID = Word(r"[A-Za-z0-9][A-Za-z0-9_-]{0,99}", "up to 100 letters, digits, - and _")
CHAIN = Word(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", "up to 64 letters, digits, - and _")
MAC = Word(
    r"[0-9A-Fa-f][02468ACEace](:[0-9A-Fa-f]{2}){5}",
    "a unicast Ethernet address, such as 02:00:00:00:00:01",
)
VLAN = Parameter(Integer(1, 4094))
MTU = Parameter(Integer(1280, 9000), required=False, default=1500)
EDGE = Record(
    {
        "vlan": VLAN,
        "address": Parameter(Interface(version=4), required=False),
        "mac": Parameter(MAC, required=False),
        "gateway": Parameter(OneAddress(version=4), required=False),
        "proxy": Parameter(ListOf(Prefix(version=4), separator=" "), required=False),
    }
)
NODE = Record(
    {
        "chain": Parameter(CHAIN),
        "position": Parameter(Integer(0, 7)),
        "middleboxes": Parameter(Integer(1, 8)),
        "failures": Parameter(Integer(0, 4)),
        "mtu": MTU,
        "ether": Parameter(MAC),
        "threads": Parameter(Integer(1, 256), required=False, default=1),
        "generation": Parameter(Integer(), required=False),
        "inside": Parameter(EDGE, required=False),
        "outside": Parameter(EDGE, required=False),
    }
)


@dataclass(frozen=True)
class Edge:
    vlan: int
    keywords: dict[str, str]  # FTCGateway's. A bump in the wire has none.

    @classmethod
    def read(cls, side: str, given: object) -> Self:
        texts = {name: text for name, text in EDGE.texts(given).items() if text}
        vlan = int(texts.pop("vlan"))
        if texts and "address" not in texts:
            raise BadValueError(f"{next(iter(texts))} needs an address", side)
        return cls(vlan, {name.upper(): text for name, text in texts.items()})


@dataclass(frozen=True)
class NodeSpec:
    chain: str
    position: int
    middleboxes: int
    failures: int
    mtu: int
    ether: str
    threads: int
    edges: dict[str, Edge]  # By side.
    middlebox: Middlebox | None

    @classmethod
    def read(cls, given: dict[str, Any], catalog: Catalog) -> Self:
        rest = dict(given)
        name, settings = rest.pop("type", None), rest.pop("settings", None)
        try:
            texts = NODE.texts(rest)
            if name is None and settings:
                raise BadValueError("settings need a type")
            spec = cls(
                chain=texts["chain"],
                position=int(texts["position"]),
                middleboxes=int(texts["middleboxes"]),
                failures=int(texts["failures"]),
                mtu=int(texts["mtu"]),
                ether=texts["ether"],
                threads=int(texts["threads"]),
                edges={s: Edge.read(s, rest[s]) for s in ("inside", "outside") if texts[s]},
                middlebox=None if name is None else catalog.find(name).fill(settings),
            )
            spec._check_position()
        except BadValueError as error:
            raise RefusalError("spec", str(error)) from None
        return spec

    @classmethod
    def alone(cls, middlebox: Middlebox) -> Self:
        """A chain of one, in which to try a middlebox's settings."""
        edges = {"inside": Edge(1, {}), "outside": Edge(2, {})}
        return cls("check", 0, 1, 0, 1500, "02:00:00:00:00:01", 1, edges, middlebox)

    def _check_position(self) -> None:
        nodes = max(self.middleboxes, self.failures + 1)
        if self.position >= nodes:
            raise BadValueError(f"this ring has positions 0 to {nodes - 1}", "position")
        for member, is_given, is_needed in (
            ("type", self.middlebox is not None, self.position < self.middleboxes),
            ("inside", "inside" in self.edges, self.position == 0),
            ("outside", "outside" in self.edges, self.position == self.middleboxes - 1),
        ):
            if is_given != is_needed:
                verdict = "needs one" if is_needed else "can have none"
                raise BadValueError(f"position {self.position} {verdict}", member)
        if len({edge.vlan for edge in self.edges.values()}) < len(self.edges):
            raise BadValueError("the two edges need different VLANs")
