"""A host list: the TOML file that says which machine each of a lab's hosts is."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from . import LabError
from .user_file import BadFileError, parse_toml, read_text

LONGEST_FILE = 128 << 10
WORDS = ("ssh", "pawl", "power_off", "power_on")
LISTS = ("ssh_options", "mirrored")
# These may also stand before the first table, for all machines.
SHARED = ("pawl", "ssh_options")
HOST_NAME = r"[a-z][a-z0-9-]*"
# Linux allows more, but these are also single words to `ip -batch`.
INTERFACE_NAME = r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,14}"


@dataclass(frozen=True)
class Entry:
    name: str
    # For each network.
    interfaces: dict[str, str]
    # Without a destination, it is this machine.
    ssh: str = ""
    ssh_options: list[str] = field(default_factory=list)
    # A built checkout.
    pawl: str = ""
    # The networks on which the switch copies the other nodes' frames to it.
    mirrored: list[str] = field(default_factory=list)
    # Commands for this machine's shell.
    power_off: str = ""
    power_on: str = ""

    def __str__(self) -> str:
        return f"{self.name} ({self.ssh or 'this machine'})"


def read(path: Path) -> dict[str, Entry]:
    try:
        document = parse_toml(read_text(path, LONGEST_FILE))
        tables = {name: value for name, value in document.items() if isinstance(value, dict)}
        shared = {name: value for name, value in document.items() if name not in tables}
        _check_keys("before the first table", shared, SHARED)
        if not tables:
            raise LabError("it names no machine: each has a table, such as [node1]")
        return {name: _entry(name, shared | table) for name, table in tables.items()}
    except BadFileError as error:
        raise LabError(f"cannot read the host list {path.absolute()}: {error}") from None
    except LabError as error:
        raise LabError(f"{path}: {error}") from None


def _check_keys(where: str, table: dict[str, Any], known: tuple[str, ...]) -> None:
    for key, value in table.items():
        if key not in known:
            raise LabError(f"{where}, {key!r} is unknown: the keys are {', '.join(known)}")
        if key in WORDS and not _is_text(value):
            raise LabError(f"{where}, {key} must be some text in quotes")
        if key in LISTS and not (isinstance(value, list) and all(map(_is_text, value))):
            raise LabError(f'{where}, {key} must be a list of words, such as ["a", "b"]')


def _is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip()) and "\0" not in value


def _entry(name: str, table: dict[str, Any]) -> Entry:
    where = f"in [{name}]"
    if not re.fullmatch(HOST_NAME, name):
        raise LabError(f"[{name}] is not a host's name, such as client, server or node1")
    _check_keys(where, table, (*WORDS, *LISTS, "interfaces", "local"))
    # A forgotten destination must not make these the names of this machine's interfaces.
    if (table.pop("local", False) is True) == ("ssh" in table):
        raise LabError(f'{where}, give either ssh = "DESTINATION" or local = true')
    if not (isinstance(table.get("interfaces"), dict) and table["interfaces"]):
        raise LabError(f'{where}, name the interfaces, as in: interfaces = {{ data = "ens1f0" }}')
    entry = Entry(name, **table)
    for network, interface in entry.interfaces.items():
        is_name = isinstance(interface, str) and re.fullmatch(INTERFACE_NAME, interface)
        if not is_name or interface == "lo":
            raise LabError(f"{where}, {interface!r} cannot be the interface for {network}")
    if strays := [network for network in entry.mirrored if network not in entry.interfaces]:
        raise LabError(f"{where}, {strays[0]} is mirrored, but has no interface")
    if entry.ssh and not re.fullmatch(r"[^\s-]\S*", entry.ssh):
        raise LabError(f"{where}, ssh is one destination: its options go in ssh_options")
    if entry.ssh and not entry.pawl.startswith("/"):
        raise LabError(f"{where}, pawl must be the absolute path of that machine's checkout")
    if entry.power_off and not entry.ssh:
        raise LabError(f"{where}, power_off needs ssh: this machine runs the trials")
    if entry.power_on and not entry.power_off:
        raise LabError(f"{where}, power_on needs power_off")
    return entry
