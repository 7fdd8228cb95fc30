"""A pair or a lone node that proxies, sinks and sources, and what its counters say about a load."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from _loads import PORT
from _meters import cpu_stopwatch
from _proxy_site import protected_throughout
from pawl_lab import LabError, pair, paths
from pawl_lab.lab import SWITCH, Lab
from pawl_lab.settings import Settings

BULK = (pair.VIP, 81)
COUNTERS = (
    *(f"{device}.{name}" for device in ("from", "to") for name in ("count", "byte_count")),
    *(f"ha.{name}" for name in ("entries", "bytes_received", "bytes_sent")),
)


@dataclass(frozen=True)
class Usage:
    """What the nodes did during a load."""

    counts: dict[str, int]  # The primary's COUNTERS.
    cpu_ns: dict[str, int]  # By role.

    def frame_bytes(self, device: str) -> float:
        """The mean, of the frames through `from` or `to`."""
        return self.counts[f"{device}.byte_count"] / self.counts[f"{device}.count"]

    def frames_an_entry(self) -> float:
        return self.counts["from.count"] / self.counts["ha.entries"]

    def cpu_figures(self, units: float) -> dict[str, float]:
        return {role: spent / units for role, spent in self.cpu_ns.items()} | {
            "in all": sum(self.cpu_ns.values()) / units
        }


class Site:
    def __init__(self, lab: Lab, is_replicated: bool, words: Sequence[str], sync_mtu: int) -> None:
        self.lab = lab
        lab.plan.mtus["sync"] = sync_mtu
        self.roles = {"primary": "node1"} | ({"replica": "node2"} if is_replicated else {})
        settings = Settings.parse([*words, f"NODES={len(self.roles)}"])
        proxy = settings.get("PIPELINE") or paths.pipeline("hatcp/proxy.click")
        pipeline = lab.directory / "bulk.click"
        pipeline.write_text(f"{Path(proxy).read_text()}\nTCPBulk(ha, PORT {BULK[1]});\n")
        settings.update(PIPELINE=str(pipeline), BACKEND=f"{pair.SERVER}:{PORT}")
        pair.add_endpoints(lab, settings)
        pair.add_nodes(lab, settings, "hatcp/proxy.click")

    def segment_on_the_wire(self, gro: bool) -> None:
        """Frames of one MTU reach the primary, whose kernel merges them only with `gro`."""
        if not self.lab.is_testbed:
            port = self.lab.port("node1")
            self.lab.host(SWITCH).run("ethtool", "--offload", port, "tso", "off")
        self.lab.host("node1").run("ethtool", "--offload", "eth0", "gro", "on" if gro else "off")

    def measure(self, load: Callable[[], float]) -> tuple[float, Usage]:
        """Returns what the load does, and what it took."""
        is_replicated = "replica" in self.roles
        with protected_throughout(self.lab) if is_replicated else nullcontext():
            counts, stopwatch = self._counts(), cpu_stopwatch(self.lab, self.roles.values())
            result = load()
            spent = dict(zip(self.roles, stopwatch().values(), strict=True))
            usage = Usage({name: now - counts[name] for name, now in self._counts().items()}, spent)
        if not usage.counts["from.count"]:
            raise LabError("the load did not reach the primary")
        return result, usage

    def _counts(self) -> dict[str, int]:
        return {name: int(self.lab.control("node1").read(name)) for name in COUNTERS}
