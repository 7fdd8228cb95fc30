"""Turns JSON values into Click's configuration text. Nothing from a request gets there otherwise.

Text is quoted. Every other value is parsed and written afresh, so none of its spelling survives.
"""

import ipaddress
import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from typing import ClassVar

Address = ipaddress.IPv4Address | ipaddress.IPv6Address
Network = ipaddress.IPv4Network | ipaddress.IPv6Network

SECONDS_IN: dict[str, Decimal | int] = {
    "ms": Decimal("0.001"),
    "s": 1,
    "min": 60,
    "h": 3600,
    "d": 86400,
}
# The orchestrator makes a rule for each address that a chain claims.
WIDEST_CLAIM = 24


class BadValueError(ValueError):
    """`path` leads to the value, as in `.forwards[2].port`."""

    def __init__(self, problem: str, path: str = "") -> None:
        super().__init__(f"{path.removeprefix('.')}: {problem}" if path else problem)
        self.problem = problem
        self.path = path


def shown(value: object) -> str:
    """A value for a message: short, and on one line."""
    text = json.dumps(value, default=str)
    return text if len(text) <= 60 else text[:57] + "..."


def quote(text: bytes) -> str:
    """A Click string. Only unquoting undoes its escapes, so expanding it again changes nothing."""
    special = rb"[^A-Za-z0-9 ._:/-]|/(?=/)"
    return '"' + re.sub(special, lambda found: b"\\%03o" % found[0][0], text).decode() + '"'


@dataclass(frozen=True)
class Rendered:
    text: str
    claims: tuple[tuple[str, str], ...] = ()  # Each is a side and a prefix.


class Kind:
    def render(self, value: object) -> Rendered:
        raise NotImplementedError

    def render_at(self, path: str, value: object) -> Rendered:
        try:
            return self.render(value)
        except BadValueError as error:
            raise BadValueError(error.problem, path + error.path) from None


def unexpected(value: object, expected: str) -> BadValueError:
    return BadValueError(f"expected {expected}, not {shown(value)}")


@dataclass(frozen=True)
class Integer(Kind):
    min: int = 0
    max: int = 2**31 - 1

    def render(self, value: object) -> Rendered:
        if type(value) is not int or not self.min <= value <= self.max:
            raise unexpected(value, f"an integer from {self.min} to {self.max}")
        return Rendered(str(value))


@dataclass(frozen=True)
class Boolean(Kind):
    def render(self, value: object) -> Rendered:
        if not isinstance(value, bool):
            raise unexpected(value, "true or false")
        return Rendered("true" if value else "false")


@dataclass(frozen=True)
class Duration(Kind):
    min: float = 0
    max: float = 365 * 86400

    def render(self, value: object) -> Rendered:
        text = f"{value}s" if type(value) in (int, float) else value
        form = r"([0-9]{1,12}(?:\.[0-9]{1,6})?) ?(ms|s|min|h|d)"
        if not isinstance(text, str) or not (found := re.fullmatch(form, text)):
            raise unexpected(value, 'seconds, or a time such as "500ms", "90s", "5min" or "2h"')
        seconds = Decimal(found[1]) * SECONDS_IN[found[2]]
        if not self.min <= float(seconds) <= self.max:
            raise unexpected(value, f"a time from {self.min} to {self.max} seconds")
        return Rendered(f"{seconds:f}")


@dataclass(frozen=True)
class Choice(Kind):
    choices: dict[str, str]  # The template's own text for each.

    def render(self, value: object) -> Rendered:
        if not isinstance(value, str) or value not in self.choices:
            raise unexpected(value, "one of " + ", ".join(self.choices))
        return Rendered(self.choices[value])


@dataclass(frozen=True)
class Text(Kind):
    max: int = 1024

    def render(self, value: object) -> Rendered:
        if not isinstance(value, str) or len(value) > self.max:
            raise unexpected(value, f"text of at most {self.max} characters")
        # An element may hand its text to C, or write it in a line of a log or a handler.
        if re.search("[\x00-\x1f\x7f-\x9f\ud800-\udfff]", value):
            raise unexpected(value, "Unicode text without control characters")
        return Rendered(quote(value.encode()))


@dataclass(frozen=True)
class Word(Kind):
    """For the names and addresses in a request that Click reads without quotes."""

    pattern: str
    expected: str

    def render(self, value: object) -> Rendered:
        if not isinstance(value, str) or not re.fullmatch(self.pattern, value):
            raise unexpected(value, self.expected)
        return Rendered(value)


@dataclass(frozen=True)
class Addressed(Kind):
    """The base of the kinds that hold an IP address."""

    version: int | None = None
    claim: str | None = None
    expected: ClassVar[str]

    def parse(self, text: str) -> tuple[str, Network]:
        """The text for Click, and the addresses that it names. Raises ValueError."""
        raise NotImplementedError

    def render(self, value: object) -> Rendered:
        # Python takes any text at all after an IPv6 address and a percent sign.
        if isinstance(value, str) and re.fullmatch(r"[0-9A-Fa-f.:/\[\]]{1,64}", value):
            parsed = None
            with suppress(ValueError):
                parsed = self.parse(value)
            if parsed and self.version not in (None, parsed[1].version):
                raise unexpected(value, f"IPv{self.version}")
            if parsed:
                return Rendered(parsed[0], self._claims(value, parsed[1]))
        raise unexpected(value, self.expected)

    def _claims(self, value: str, network: Network) -> tuple[tuple[str, str], ...]:
        if self.claim is None or network.version == 6:  # IPv6 has no ARP.
            return ()
        if network.prefixlen < WIDEST_CLAIM:
            raise unexpected(value, f"a /{WIDEST_CLAIM} at the widest")
        if (
            network.is_multicast
            or network.is_loopback
            or network.is_reserved
            or not int(network[0])
        ):
            raise unexpected(value, "an address that a host can have")
        return ((self.claim, str(network)),)


class OneAddress(Addressed):
    expected = "an address, such as 10.0.0.1"

    def parse(self, text: str) -> tuple[str, Network]:
        address = ipaddress.ip_address(text)
        return str(address), ipaddress.ip_network(address)


class Prefix(Addressed):
    expected = "an address, or a network with no host bits, such as 10.0.0.0/24"

    def parse(self, text: str) -> tuple[str, Network]:
        network = ipaddress.ip_network(text)
        return str(network), network


class Interface(Addressed):
    expected = "an address and a prefix length, such as 10.0.0.1/24"

    def parse(self, text: str) -> tuple[str, Network]:
        if "/" not in text:
            raise ValueError(text)
        interface = ipaddress.ip_interface(text)
        return str(interface), ipaddress.ip_network(interface.ip)


class Endpoint(Addressed):
    expected = "an address and a port, such as 10.0.0.1:80 or [2001:db8::1]:80"

    def parse(self, text: str) -> tuple[str, Network]:
        address, port = split_endpoint(text)
        return join_endpoint(address, port), ipaddress.ip_network(address)


def split_endpoint(text: str) -> tuple[Address, int]:
    found = re.fullmatch(r"(?:([0-9.]+)|\[([0-9A-Fa-f.]*:[0-9A-Fa-f.:]*)\]):([0-9]{1,5})", text)
    if not found or not 0 < int(found[3]) < 65536:
        raise ValueError(f"expected {Endpoint.expected}")
    return ipaddress.ip_address(found[1] or found[2]), int(found[3])


def before_port(address: Address) -> str:
    return str(address) if address.version == 4 else f"[{address}]"


def join_endpoint(address: Address, port: int) -> str:
    return f"{before_port(address)}:{port}"


@dataclass(frozen=True)
class ListOf(Kind):
    items: Kind
    min: int = 0
    max: int = 1024
    separator: str = ","
    keyword: str = ""  # Comes before each item.

    def render(self, value: object) -> Rendered:
        if not isinstance(value, list) or not self.min <= len(value) <= self.max:
            raise unexpected(value, f"a list of {self.min} to {self.max} items")
        parts = [self.items.render_at(f"[{index}]", item) for index, item in enumerate(value)]
        text = self.separator.join(f"{self.keyword} {part.text}".strip() for part in parts)
        return Rendered(text, tuple(claim for part in parts for claim in part.claims))


@dataclass(frozen=True)
class Parameter:
    kind: Kind
    required: bool = True
    default: object = None  # With None, an optional parameter has no text.


@dataclass(frozen=True)
class Record(Kind):
    fields: dict[str, Parameter] = field(default_factory=dict)

    def render(self, value: object) -> Rendered:
        parts = self.render_each(value).values()
        text = " ".join(part.text for part in parts if part.text)
        return Rendered(text, tuple(claim for part in parts for claim in part.claims))

    def texts(self, value: object) -> dict[str, str]:
        return {name: part.text for name, part in self.render_each(value).items()}

    def render_each(self, value: object) -> dict[str, Rendered]:
        """A member that is null counts as absent."""
        if not isinstance(value, dict):
            raise unexpected(value, "an object")
        for name in value:
            if name not in self.fields:
                known = ", ".join(self.fields) or "none"
                raise BadValueError(f"unknown member {shown(name)} (known: {known})")
        parts = {}
        for name, parameter in self.fields.items():
            given = parameter.default if value.get(name) is None else value[name]
            if given is None and parameter.required:
                raise BadValueError("it is required", f".{name}")
            parts[name] = (
                Rendered("") if given is None else parameter.kind.render_at(f".{name}", given)
            )
        return parts
