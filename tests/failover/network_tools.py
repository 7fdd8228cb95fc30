"""Looking at a rig's network from its Linux hosts, and making that network stricter."""

import json
import subprocess

from pawl_lab import pair, paths
from pawl_lab.plan import HostPlan
from pawl_lab.waiting import wait_for

# Enough to keep several windows in flight at a failure.
STREAMS = 10
VIP6 = "fd77::100"
IPV6 = f"{VIP6}/64"
DUAL_STACK = f"{pair.VIP}/24 {IPV6}"
NODE_PORTS = '{ "node1.eth0", "node2.eth0" }'


VLAN = 7
# Not every kernel has 802.1Q devices, so a pipeline joins the trunk to the access ports.
TAGGER = f"""
    PawlFromDevice(eth0, PROMISC true) -> vlan :: PawlVLAN({VLAN}) -> PawlToDevice(eth1);
    PawlFromDevice(eth1, PROMISC true) -> [1] vlan [1] -> PawlToDevice(eth0);
"""


def ip_json(host, *words):
    return json.loads(host.run("ip", "-json", *words))


def own_mac(rig, name):
    return ip_json(rig.lab.host(name), "link", "show", "eth0")[0]["address"]


def link_local(host):
    (device,) = ip_json(host, "-6", "address", "show", "eth0")
    return next(each["local"] for each in device["addr_info"] if each["scope"] == "link")


def neighbour(host, address):
    """The host's entry for the address, which is empty if it has none."""
    return next(iter(ip_json(host, "neighbour", "show", address)), {})


def ping(host, address, *options):
    output = host.run("ping", "-c3", "-i0.01", "-w20", "-s1200", "-pa55a", *options, address)
    assert " 3 received" in output
    assert "DUP" not in output
    assert "wrong data" not in output


def start_nodes(rig):
    """For a rig with NODES=0, whose network had to be changed first."""
    for node in rig.lab.nodes():
        rig.lab.start(node)
    rig.wait_protected()


def finish_frames_in_the_switch(rig):
    """A veth passes offloaded frames on as they are, so no receiver would check a checksum."""
    for name in ("client", "server", *rig.lab.nodes()):
        rig.switch.run("ethtool", "--offload", rig.lab.port(name), "tx", "off")


def filter_unknown_macs(rig):
    """As in a cloud, a node may send only from its own MAC. Returns the rules."""
    return rig.drop(
        *(
            f'iifname "{rig.lab.port(node)}" ether saddr != {own_mac(rig, node)}'
            for node in rig.lab.nodes()
        )
    )


def survive_two_power_offs(rig, traffic, count=STREAMS):
    """The second is survived by a node that learnt the connections by joining."""
    rig.power_off_primary()
    traffic.wait_progress()
    rig.lab.start(rig.replica)
    rig.survive_power_off(traffic, count)


def check_proxy(**settings):
    """What `pawl --check` makes of the stock pipeline with these parameters."""
    words = [f"{name}={value}" for name, value in settings.items()]
    command = [paths.pawl(), "--check", paths.pipeline("hatcp/proxy.click"), *words]
    return subprocess.run(command, capture_output=True, text=True, timeout=30)


def refusal(rig, *wrapper):
    """What node1 says as it refuses to start."""
    command = rig.lab.host("node1").command(*wrapper, *rig.lab.plan.hosts["node1"].command)
    done = subprocess.run(command, capture_output=True, text=True, timeout=30)
    assert done.returncode == 1
    return done.stderr


def move_to_access_ports(rig):
    tagger = rig.lab.add_host("tagger", HostPlan({"data": "", "access": ""}).without_ipv6())
    rig.switch.ip(*(f"link set {name}.eth0 master access" for name in ("client", "server")))
    rig.lab.spawn(tagger, "tagger", paths.pawl(), "-e", TAGGER)
    wait_for("the tagger", lambda: ip_json(tagger, "-d", "link", "show", "eth1")[0]["promiscuity"])
