"""What pktgen lacks: nftables rules at the two interfaces count, send replies and answer ARP.

The rules take the test's packets before the host's stack sees them, so it needs no address.
"""

import json
import os
import shutil
import subprocess
from argparse import Namespace
from ipaddress import IPv4Address
from typing import Self

from . import MAGIC, LoadError
from .sender import stream_count


class Responder:
    """As a context manager, adds a table of its own, and removes it at the end."""

    def __init__(self, args: Namespace) -> None:
        self._args = args
        self._table = f"netdev pawl_pktgen_{os.getpid()}"
        self._replies: int | None = None
        found = shutil.which("nft") or shutil.which("nft", path="/usr/sbin:/sbin")
        if not found:
            raise LoadError("cannot find the program nft: install the package nftables")
        self._program = found

    def __enter__(self) -> Self:
        args = self._args
        self._nft(f"""table {self._table} {{
            counter received {{}}; counter replies_sent {{}}; counter replies_received {{}}
            chain answer {{}}
            chain inside {{
                {_ingress(args.inside, args.source, args.source_mac)} \
                    counter name replies_received drop
            }}
            chain outside {{
                {_ingress(args.outside, args.destination, args.destination_mac)} \
                    counter name received goto answer
            }}
            chain reverse {{
                {_reversal(args)}
            }}
        }}""")
        return self

    def __exit__(self, *_: object) -> None:
        self._nft(f"delete table {self._table}")

    def reply_to(self, percent: int) -> None:
        """Sets the share of the requests that get a reply."""
        if percent == self._replies:
            return
        self._replies = percent
        # Over a veth pair the request is still pktgen's own buffer, and writing to that crashes
        # the kernel. So a copy goes out, and becomes the reply on its way.
        share = f"numgen inc mod 100 < {percent}" if percent < 100 else ""
        rules = [f'{share} dup to "{self._args.outside}"', "drop"]
        commands = [f"add rule {self._table} answer {rule}" for rule in rules]
        self._nft("\n".join([f"flush chain {self._table} answer", *commands]))

    def counts(self) -> dict[str, int]:
        listed = json.loads(self._nft(f"list counters table {self._table}", "--json"))["nftables"]
        counters = [entry["counter"] for entry in listed if "counter" in entry]
        return {counter["name"]: counter["packets"] for counter in counters}

    def _nft(self, commands: str, *options: str) -> str:
        done = subprocess.run(
            [self._program, *options, "--", commands],
            capture_output=True,
            text=True,
            # Ctrl-C is for the script, which then still needs its counts.
            start_new_session=True,
        )
        if done.returncode:
            raise LoadError(
                "nft failed: this needs Linux 5.16, with nf_tables and its netdev family,"
                " nft_dup_netdev, nft_fwd_netdev, nft_numgen and nft_objref\n"
                f"{done.stderr.strip()}"
            )
        return done.stdout


def _ingress(interface: str, address: str, mac: str) -> str:
    """A chain's text, up to the match for the test's packets."""
    return f"""type filter hook ingress device "{interface}" priority 0
        arp operation request arp daddr ip {address} arp saddr ip != {address} \
            ether daddr set ether saddr ether saddr set {mac} arp operation set reply \
            arp daddr ether set arp saddr ether arp daddr ip set arp saddr ip \
            arp saddr ether set {mac} arp saddr ip set {address} fwd to "{interface}"
        ether daddr {mac} ip daddr {address} ip protocol udp @th,64,32 {MAGIC}"""


def _reversal(args: Namespace) -> str:
    """A chain's text. A rule cannot swap two fields, so one of each pair is set from a constant."""
    rules = [
        f"ip daddr {args.destination} udp dport {port} @th,64,32 {MAGIC} counter name replies_sent"
        f" ether daddr set ether saddr ether saddr set {args.destination_mac}"
        f" @nh,128,32 set @nh,96,32 @nh,96,32 set {int(IPv4Address(args.destination))}"
        f" @th,16,16 set @th,0,16 @th,0,16 set {port} @th,48,16 set 0 accept"
        for port in range(args.port, args.port + stream_count(max(args.flows), args.queues))
    ]
    return "\n".join([f'type filter hook egress device "{args.outside}" priority 0', *rules])
