"""The setting DEVICE: a node's links as DPDK's virtual devices, in place of Linux interfaces."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from . import LabError, paths
from .lab import Lab

KINDS = ("kernel", "af_packet", "af_xdp", "memif", "dpdk")
# No card, no hugepage, and nothing shared with another process.
NO_HARDWARE = ("--no-pci", "--no-huge", "--no-shconf")
# The memory is enough for three ports, on pawl or on FastClick.
ISOLATED = (*NO_HARDWARE, "--no-telemetry", "-m", "512")


@dataclass
class Devices:
    flags: list[str] = field(default_factory=list)  # For the driver.
    names: dict[str, str] = field(default_factory=dict)  # For the pipeline's parameters.


def kind_of(setting: str) -> str:
    kind = setting.partition("+")[0]
    if kind not in KINDS or not re.fullmatch(r"\w+(\+[\w-]+=[\w:.]+)*", setting):
        raise LabError(f"DEVICE is {' or '.join(KINDS)}, then any +NAME=VALUE, not {setting!r}")
    if kind == "kernel" and setting != kind:
        raise LabError("DEVICE=kernel takes no options")
    return kind


def attach(lab: Lab, node: str, setting: str, links: Mapping[str, str], threads: int) -> Devices:
    """Readies a node's links, which are given as a pipeline's parameters, such as DEV=eth0."""
    kind = kind_of(setting)
    options = setting.removeprefix(kind)
    plan = lab.plan.hosts[node]
    plan.card, plan.plain_links = [], []
    devices = Devices(["-j", str(threads)] if threads > 1 else [], dict(links))
    if kind == "memif":
        plan.card = [str(paths.pawl()), "-e", _card(lab, node, list(links.values()))]
        for name, link in links.items():
            address, mtu = _facts(lab, node, link)
            devices.names[name] = f"memif:@{link}+mac={address}+mtu={mtu}{options}"
    elif kind == "dpdk":
        devices.flags = _environment(threads)
        for port, (name, link) in enumerate(links.items()):
            devices.flags += ["--vdev", f"net_af_packet{port},iface={link},framecnt=8192"]
            devices.names[name] = f"dpdk:{port}+mtu={_facts(lab, node, link)[1]}{options}"
        devices.flags.append("--")
    elif kind != "kernel":
        devices.names = {name: f"{kind}:{link}{options}" for name, link in links.items()}
    if kind not in ("kernel", "memif"):
        plan.plain_links = list(links.values())
    return devices


def _facts(lab: Lab, node: str, link: str) -> tuple[str, int]:
    (facts,) = json.loads(lab.host(node).run("ip", "-json", "link", "show", link))
    return facts["address"], facts["mtu"]


def _card(lab: Lab, node: str, links: list[str]) -> str:
    """A pipeline that stands for the node's network cards, at the far end of each memif."""
    text = ""
    for link in links:
        memif = f"memif:@{link}+role=server+mtu={_facts(lab, node, link)[1]}"
        text += f"PawlFromDevice({link}, PROMISC true) -> PawlToDevice({memif});"
        text += f"PawlFromDevice({memif}) -> PawlToDevice({link});"
    return text


def _environment(threads: int) -> list[str]:
    """No thread is tied to one processor: the nodes share them all."""
    processors = ",".join(map(str, sorted(os.sched_getaffinity(0))))
    cores = f"(0-{threads - 1})@({processors})"
    return ["--dpdk", *ISOLATED, "--lcores", cores]
