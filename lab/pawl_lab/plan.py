"""What a lab consists of. It is saved as JSON, so that later commands find the lab again."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self


@dataclass
class HostPlan:
    # Network name to address/prefix, or to "" for none. The devices are eth0, eth1, ... in order.
    addresses: dict[str, str]
    gateway: str | None = None
    sysctls: dict[str, int] = field(default_factory=dict)
    # What a node runs when it is powered on. Other hosts have none.
    command: list[str] = field(default_factory=list)
    # What it starts first, as a process of its own, to listen on the port of the setting PORT.
    web_server: list[str] = field(default_factory=list)
    # A pawl that it starts first, to be the far end of the node's memif devices.
    card: list[str] = field(default_factory=list)
    # The devices whose driver takes only what a wire can carry: no offloaded frames.
    plain_links: list[str] = field(default_factory=list)
    # If the command is an agent, which runs the pipelines: its ADDR:PORT.
    agent: str | None = None
    # The settings that the command was made from, where `start` may change them.
    settings: dict[str, str] = field(default_factory=dict)
    # A witness is powered like a node, but is none.
    is_witness: bool = False
    is_paused: bool = False
    # The networks on which each node also gets the frames for the others.
    mirrored: list[str] = field(default_factory=list)
    ipv6_addresses: dict[str, str] = field(default_factory=dict)
    ipv6_gateway: str | None = None

    def without_ipv6(self) -> Self:
        """Keeps the host's own kernel from speaking on links where it has no address."""
        if Path("/proc/sys/net/ipv6").exists():
            self.sysctls["net.ipv6.conf.default.disable_ipv6"] = 1
        return self


@dataclass
class Plan:
    hosts: dict[str, HostPlan] = field(default_factory=dict)
    networks: list[str] = field(default_factory=list)
    # For networks whose MTU is not 1500.
    mtus: dict[str, int] = field(default_factory=dict)
    # For networks that are one port of an Open vSwitch, and no bridge: the host that runs it.
    switch_ports: dict[str, str] = field(default_factory=dict)
    # Whether the scenario gives its hosts IPv6 addresses too.
    ipv6: bool = False
    servers: list[str] = field(default_factory=list)
    # A chain's nodes, by position.
    ring: list[str] = field(default_factory=list)
    # What the scenario calls some values of ha.role.
    role_names: dict[str, str] = field(default_factory=dict)
    # What the scenario adds to the status: service, docroot, rest.
    facts: dict[str, str] = field(default_factory=dict)

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=2)

    @staticmethod
    def from_json(text: str) -> "Plan":
        fields = json.loads(text)
        hosts = {name: HostPlan(**host) for name, host in fields.pop("hosts").items()}
        return Plan(hosts, **fields)
