"""Lending one of this machine's interfaces to a host, and putting it back as it was."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from . import LabError
from .host import Host, run


def require_free(name: str) -> None:
    """Leaving its namespace would cost an interface all of this. It may also carry our ssh."""
    links = {link["ifname"]: link for link in _ip("-details", "address", "show")}
    if name not in links:
        raise LabError(f"there is no interface {name}, but only {', '.join(links)}")
    link = links[name]
    addresses = [one["local"] for one in link["addr_info"] if not _is_automatic(one)]
    routes = _routes("-4", name) + _routes("-6", name)
    uppers = [
        other
        for other, one in links.items()
        if one.get("link") == name and link.get("link") != other  # A veth's peer is none.
    ]
    qdiscs = json.loads(run("tc", "-json", "qdisc", "show", "dev", name))
    uses = {
        f"has the address {', '.join(addresses)}": addresses,
        "has a route": [route for route in routes if route.get("protocol") != "kernel"],
        f"belongs to {link.get('master')}": link.get("master"),
        f"carries {', '.join(uppers)}": uppers,
        "has an XDP program": link.get("xdp"),
        "has a qdisc from tc": [qdisc for qdisc in qdiscs if qdisc["handle"] != "0:"],
    }
    if found := [words for words, is_so in uses.items() if is_so]:
        raise LabError(f"{name} is in use: it {found[0]}. Free it, or name another interface")


class Loan:
    """An interface that serves as `device` of `host`."""

    def __init__(self, name: str, host: Host, device: str) -> None:
        require_free(name)
        self._name, self._host, self._device = name, host, device
        (self._link,) = _ip("link", "show", "dev", name)
        self._offloads = _offloads(name)
        self._sysctls = _sysctls(name)

    def begin(self, mtu: int) -> None:
        _ip("link", "set", "dev", self._name, "down")
        _ip("link", "set", "dev", self._name, "netns", self._host.netns, "name", self._device)
        self._host.ip(f"link set dev {self._device} mtu {mtu}")

    def end(self) -> None:
        name, link = self._name, self._link
        if self._host.has_device(self._device):
            self._host.ip(f"link set dev {self._device} netns {os.getpid()} name {name}")
        (now,) = _ip("link", "show", "dev", name)
        if "xdp" in now:
            for mode in ("xdpgeneric", "xdp"):
                _ip("link", "set", "dev", name, mode, "off")
        for key in ("mtu", "address", "txqlen", "group"):
            if now.get(key) != link.get(key):
                _ip("link", "set", "dev", name, key, str(link[key]))
        self._restore_offloads()
        for path, value in self._sysctls.items():
            if path.read_text() != value:
                path.write_text(value)
        flags = link["flags"]
        promiscuous = "on" if "PROMISC" in flags else "off"
        _ip("link", "set", "dev", name, "promisc", promiscuous, "up" if "UP" in flags else "down")

    def _restore_offloads(self) -> None:
        changed = self._offloads.items() - _offloads(self._name).items()
        if changed:
            run("ethtool", "--offload", self._name, *(word for one in changed for word in one))


def _ip(*words: str) -> Any:
    return json.loads(run("ip", "-json", *words) or "[]")


def _routes(family: str, name: str) -> list[dict[str, Any]]:
    return list(_ip(family, "route", "show", "table", "all", "dev", name))


def _is_automatic(address: dict[str, Any]) -> bool:
    return bool(address["family"] == "inet6" and address["scope"] == "link")


def _offloads(name: str) -> dict[str, str]:
    """Those that can be changed. Without ethtool, nothing changes them."""
    try:
        listing = run("ethtool", "--show-offload", name)
    except LabError:
        return {}
    # A line that has indented ones below it only sums them up.
    leaves = re.sub(r"^\S.*\n(?=\t)", "", listing, flags=re.M)
    return dict(re.findall(r"^\t?([\w-]+): (on|off)$", leaves, re.M))


def _sysctls(name: str) -> dict[Path, str]:
    """An interface that comes back gets its namespace's defaults."""
    found = {}
    for path in sorted(Path("/proc/sys/net").glob(f"ipv[46]/*/{name}/*")):
        with suppress(OSError):  # A secret that was never set cannot be read.
            found[path] = path.read_text()
    return found
