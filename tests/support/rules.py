"""Counting and dropping packets with nftables."""

import json


class Rules:
    """One nftables table, whose rules count the packets that they match."""

    def __init__(self, host, table, hooks, *rules):
        self.host, self.table = host, table
        body = "\n".join(rules)
        chains = "".join(
            f"chain {hook} {{\ntype filter hook {hook} priority -500\n{body}\n}}\n"
            for hook in hooks
        )
        host.run("nft", "-f", "-", stdin=f"table {table} {{\n{chains}}}\n")

    def packets(self):
        listing = json.loads(self.host.run("nft", "-j", "list", "table", *self.table.split()))
        rules = [item["rule"] for item in listing["nftables"] if "rule" in item]
        return sum(
            e["counter"]["packets"] for rule in rules for e in rule["expr"] if "counter" in e
        )

    def remove(self):
        self.host.run("nft", "delete", "table", *self.table.split())
