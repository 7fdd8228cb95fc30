"""Linux's NAT on two nodes: nftables, with conntrackd for its state and keepalived for its address.

It is the active-backup setup of the conntrack-tools manual.
"""

import re
import shlex
from pathlib import Path

from _chain_site import CLIENT, SOURCES
from pawl_lab import LabError, chain
from pawl_lab.host import Host, program
from pawl_lab.lab import Lab
from pawl_lab.plan import HostPlan
from pawl_lab.waiting import wait_for

PUBLIC = "10.79.0.65"
PRIORITIES = {1: 200, 2: 100}

# The input chain matters: a segment that comes before its state would otherwise draw a reset.
RULES = f"""\
table ip gateway {{
    chain forward {{
        type filter hook forward priority filter; policy drop
        ct state established,related accept
        iifname eth0 ct state new tcp flags & (fin|syn|rst|ack) == syn accept
        iifname eth0 ct state new meta l4proto {{ udp, icmp }} accept
    }}
    chain input {{
        type filter hook input priority filter
        ip daddr {PUBLIC} drop
    }}
    chain postrouting {{
        type nat hook postrouting priority srcnat
        iifname eth0 oifname eth1 snat to {PUBLIC}
    }}
}}
"""

CONNTRACKD = """\
Sync {{
    Mode FTFW {{
    }}
    UDP {{
        IPv4_address 10.78.0.{own}
        IPv4_Destination_Address 10.78.0.{other}
        Port 3780
        Interface eth2
        SndSocketBuffer 1249280
        RcvSocketBuffer 1249280
        Checksum on
    }}
}}
General {{
    Systemd no
    HashSize 131072
    HashLimit 524288
    LogFile off
    Syslog off
    LockFile {stem}.lock
    UNIX {{
        Path {stem}.ctl
    }}
    NetlinkBufferSize 2097152
    NetlinkBufferSizeMaxGrowth 8388608
    Filter From Kernelspace {{
        Protocol Accept {{
            TCP
            UDP
        }}
        Address Ignore {{
            IPv4_address 127.0.0.1
            IPv4_address 10.78.0.{own}
            IPv4_address 10.78.0.{other}
        }}
    }}
}}
"""

KEEPALIVED = """\
global_defs {{
    vrrp_version 3
    vrrp_priority -20
    script_user root
}}
vrrp_instance gateway {{
    interface eth0
    state BACKUP
    nopreempt
    virtual_router_id 61
    priority {priority}
    advert_int {seconds:g}
    virtual_ipaddress {{
        {inside}/24 dev eth0
        {outside}/24 dev eth1
        {public}/24 dev eth1
    }}
    {hooks}
}}
"""

# On becoming the master: commit the copy to the kernel, flush the caches, reload, and send all.
# On becoming the backup: let the kernel's old entries expire, and ask for all.
HOOKS = {"master": ("-c", "-f", "-R", "-B"), "backup": ("-t", "-n")}


def takeover_seconds(heartbeat: float) -> float:
    """The silence after which the backup takes over: RFC 5798's Master_Down_Interval."""
    return heartbeat * (3 + (256 - PRIORITIES[2]) / 256)


class LinuxNat:
    def __init__(self, lab: Lab, heartbeat: float, is_synchronised: bool) -> None:
        """The lab has a client and a server already. `heartbeat` is in seconds."""
        self._lab, self.is_synchronised = lab, is_synchronised
        self.active, self.standby = (self._add_node(number) for number in PRIORITIES)
        self._start_keepalived(self.active, PRIORITIES[1], heartbeat)
        wait_for("the master", lambda: self._has_address(self.active))
        self._start_keepalived(self.standby, PRIORITIES[2], heartbeat)
        log = lab.log(f"{self.standby.name}-keepalived")
        wait_for("the backup", lambda: "Entering BACKUP STATE" in log.read_text())

    def check_steady(self) -> None:
        if "MASTER STATE" in self._lab.log(f"{self.standby.name}-keepalived").read_text():
            raise LabError("keepalived's backup took over unprovoked: try a longer --heartbeat")

    def copied_flows(self) -> int:
        """In the backup's cache."""
        report = self.standby.run(*self._conntrackd(self.standby), "-s")
        found = re.search(r"cache external:\s+current active connections:\s+(\d+)", report)
        if not found:
            raise LabError(f"conntrackd gave no count of its cache:\n{report}")
        return int(found[1])

    def take_over(self, silent_since: float) -> None:
        """keepalived does it by itself."""

    def check_taken_over(self) -> None:
        if not self._has_address(self.standby):
            raise LabError("keepalived's backup did not take over")

    def _add_node(self, number: int) -> Host:
        networks = {"inside": f"10.77.0.{number + 1}/24", "outside": f"10.79.0.{number + 1}/24"}
        plan = HostPlan(networks | {"ring": f"10.78.0.{number}/24"}).without_ipv6()
        plan.sysctls["net.ipv4.ip_forward"] = 1
        node = self._lab.add_host(f"node{number}", plan)
        node.ip(f"route add {SOURCES.rpartition('.')[0]}.0/10 via {CLIENT}")
        node.run("nft", "--file", "-", stdin=RULES)
        if self.is_synchronised:
            stem = self._file(node, "conntrackd")
            text = CONNTRACKD.format(own=number, other=3 - number, stem=stem)
            self._file(node, "conntrackd.conf").write_text(text)
            self._lab.spawn(node, stem.name, *self._conntrackd(node))
            wait_for("conntrackd", lambda: f"{stem}.ctl" in node.run("ss", "-Hlx"))
        return node

    def _start_keepalived(self, node: Host, priority: int, heartbeat: float) -> None:
        hooks = []
        for state, flags in HOOKS.items() if self.is_synchronised else ():
            script = self._file(node, f"{state}.sh")
            script.write_text(
                "".join(f"{shlex.join([*self._conntrackd(node), f])}\n" for f in flags)
            )
            hooks.append(f'notify_{state} "/bin/sh {script}"')
        file = self._file(node, "keepalived.conf")
        addresses = {"inside": chain.INSIDE, "outside": chain.OUTSIDE, "public": PUBLIC}
        file.write_text(
            KEEPALIVED.format(
                priority=priority, seconds=heartbeat, hooks="\n    ".join(hooks), **addresses
            )
        )
        words = ["--dont-fork", "--vrrp", "--log-console", "--no-syslog", f"--use-file={file}"]
        words += [
            f"--{kind}={self._file(node, f'keepalived.{kind}')}" for kind in ("pid", "vrrp_pid")
        ]
        self._lab.spawn(node, f"{node.name}-keepalived", "keepalived", *words)

    def _file(self, node: Host, name: str) -> Path:
        return self._lab.directory / f"{node.name}-{name}"

    def _conntrackd(self, node: Host) -> list[str]:
        return [program("conntrackd"), "-C", str(self._file(node, "conntrackd.conf"))]

    @staticmethod
    def _has_address(node: Host) -> bool:
        return bool(node.run("ip", "-oneline", "address", "show", "to", PUBLIC))
