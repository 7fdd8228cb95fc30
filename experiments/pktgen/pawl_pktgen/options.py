"""The command line that the scripts share. It is that of the MoonGen scripts."""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from decimal import Decimal
from ipaddress import IPv4Address

MULTIPLIERS = {"": 1, "k": 1000, "M": 1_000_000}


def number(least: float, most: float) -> Callable[[str], float]:
    def convert(text: str) -> float:
        if match := re.fullmatch(r"([0-9]+\.?[0-9]*|\.[0-9]+)([kM]?)", text):
            value = float(Decimal(match[1]) * MULTIPLIERS[match[2]])
            if least <= value <= most:
                return value
        raise ArgumentTypeError(f"expected a number from {least} to {most}, not {text!r}")

    return convert


def whole(least: int, most: int) -> Callable[[str], int]:
    def convert(text: str) -> int:
        if not (value := number(least, most)(text)).is_integer():
            raise ArgumentTypeError(f"expected a whole number, not {text!r}")
        return int(value)

    return convert


def wholes(least: int, most: int) -> Callable[[str], list[int]]:
    return lambda text: [whole(least, most)(word) for word in text.split(",")]


def matching(pattern: str, expected: str) -> Callable[[str], str]:
    def convert(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ArgumentTypeError(f"expected {expected}, not {text!r}")
        return text

    return convert


def address(text: str) -> str:
    return str(IPv4Address(text))


def parser(description: str, **defaults: str) -> ArgumentParser:
    """`defaults` has the script's own sizes, rate, duration and output."""
    made = ArgumentParser(description=description)
    # A name is written into commands for pktgen and nftables.
    interface = matching(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,14}", "an interface's name")
    mac = matching(r"[0-9a-fA-F]{2}(:[0-9a-fA-F]{2}){5}", "a MAC address such as 02:00:00:00:00:01")
    results = matching(r"(?s).*\.(csv|json)", "a .csv or a .json file")
    made.add_argument("inside", type=interface, help="the interface that sends")
    made.add_argument("outside", type=interface, help="the interface that replies")

    def option(name: str, convert: Callable[[str], object], default: str | None, text: str) -> None:
        default = defaults.get(name, default)
        text += f" (default: {default})" if default else ""
        made.add_argument(f"--{name}", type=convert, default=default, help=text)

    option("sizes", wholes(64, 1518), "64", "frame sizes, with the FCS")
    option("flows", wholes(1, 16_000_000), "1000", "numbers of UDP flows")
    option("rate", whole(1, 1_000_000_000), None, "requests a second, such as 20k or 1.5M")
    option("duration", number(0.01, 86400), None, "seconds in a trial")
    option("wait", number(0.01, 30), "2", "seconds to wait for late packets")
    option("replies", whole(0, 100), "100", "the percentage of requests to answer")
    option("queues", whole(1, 64), "1", "transmit queues, with a core for each")
    option("source", address, "10.77.0.30", "the inside interface's address")
    option("destination", address, "10.79.0.30", "the outside interface's address")
    option("gateway", address, "10.77.0.1", "the next hop from the inside")
    option("port", whole(1024, 65000), "5001", "the first UDP destination port")
    option("source-mac", mac, None, "the inside interface's, if not its own")
    option("destination-mac", mac, None, "the outside interface's, if not its own")
    option("gateway-mac", mac, None, "the next hop's, if it is not to be found by ARP")
    option("output", results, None, "a .csv or .json file")
    return made


def parse(made: ArgumentParser) -> Namespace:
    args = made.parse_args()
    if args.inside == args.outside:
        made.error("inside and outside must be two interfaces")
    return args
