"""A firewall's rules in any number, some of which pawl-load's flows match."""

from ipaddress import IPv4Address

from _chain_site import SOURCES

# Of each group of rules, the last allows one flow.
GROUP = 4
# How pawl-load numbers its flows.
PORTS_PER_SOURCE, FIRST_PORT = 64, 10_000


def group_of(flow: int) -> list[str]:
    """No rule covers another, and the first three match none of the flows."""
    source = IPv4Address(SOURCES) + flow // PORTS_PER_SOURCE
    network = IPv4Address("11.0.0.0") + (flow << 12)
    low = 1024 + flow % 500 * 100
    return [
        f"deny src net {network}/{20 + flow % 13}",
        f"deny tcp and dst host {network + 1} and dst port {1 + flow % 1000}",
        f"deny udp and dst net {network}/24 and dst port >= {low} and dst port <= {low + 49}",
        f"allow udp and src host {source} and src port {FIRST_PORT + flow % PORTS_PER_SOURCE}",
    ]


def firewall(rules: int) -> str:
    """It keeps no state, so the rules judge every packet. The first flows' rules come last."""
    listed = [rule for flow in reversed(range(rules // GROUP)) for rule in group_of(flow)]
    return "FTCFirewall(STATEFUL false,\n" + ",\n".join(listed) + ")"
