"""client -- inner -- NAT -- outer -- server, where all but the NAT are Linux."""

import subprocess

import pytest

from nat.sites import Site, exchange, ping, transfer
from pawl_lab import paths
from support.click_package import build_package, host_params

CLIENT, NEIGHBOUR, PUBLIC, SERVER = "10.1.0.2", "10.1.0.3", "10.3.0.100", "10.4.0.2"
PIPELINE = f"""
    require(package "pawl"); require(library {paths.CHECKOUT}/conf/ftc/nat.click);
    lan :: FTCGateway(ADDRESS 10.2.0.1/24, ROUTE 10.1.0.0/24 10.2.0.2);
    wan :: FTCGateway(ADDRESS 10.3.0.1/24, GATEWAY 10.3.0.2, PROXY {PUBLIC});
    nat :: MazuNAT({PUBLIC}, FORWARD tcp 8080 {NEIGHBOUR} 80);
    PawlFromDevice(inner, CLAIM lan) -> lan -> [0] nat [0] -> [1] wan [1] -> PawlToDevice(outer);
    PawlFromDevice(outer, CLAIM wan) -> wan -> [1] nat [1] -> [1] lan [1] -> PawlToDevice(inner);
"""


def join(site, end, router, nat, end_net, nat_net):
    site.link(end, router)
    site.link(router, nat)
    end.ip(f"address add {end_net}.2/24 dev {router.name}", f"route add default via {end_net}.1")
    router.ip(f"address add {end_net}.1/24 dev {end.name}", f"address add {nat_net}.2/24 dev nat")
    router.sysctl("net.ipv4.ip_forward", 1)
    # In a chain, FTCEdge would finish offloaded frames.
    router.run("ethtool", "-K", "nat", "tx", "off")


@pytest.fixture(params=host_params())
def site(request, tmp_path):
    program = build_package(request.param).command if request.param else [paths.pawl()]
    with Site(tmp_path) as site:
        hosts = map(site.host, ["client", "inner", "nat", "outer", "server"])
        site.client, site.inner, nat, site.outer, site.server = hosts
        join(site, site.client, site.inner, nat, "10.1.0", "10.2.0")
        join(site, site.server, site.outer, nat, "10.4.0", "10.3.0")
        site.client.ip(f"address add {NEIGHBOUR}/24 dev inner")
        site.inner.ip("route add default via 10.2.0.1")
        site.start(nat, program, "-e", PIPELINE)
        yield site


def test_tcp_udp_and_ping(site):
    near, far = site.connect(site.client, (SERVER, 80), site.server, 80)
    address, port = far.getpeername()
    assert address == PUBLIC
    assert f"=> {PUBLIC}:{port} {SERVER}:80" in site.control.read("nat/rw.mappings")
    transfer(near, far)
    transfer(far, near)

    client = site.udp(site.client)
    seen = {exchange(client, (SERVER, n), site.udp(site.server, ("", n))) for n in (53, 54)}
    assert [address for address, _ in seen] == [PUBLIC]
    ping(site.client, SERVER)


def test_fragments(site):
    exchange(site.udp(site.client), (SERVER, 53), site.udp(site.server, ("", 53)), size=20000)
    ping(site.client, SERVER, "-s", 5000)


def test_path_mtu_discovery_in_both_directions(site):
    site.outer.ip(f"route add {SERVER} dev server mtu lock 1200")
    site.inner.ip(f"route add {CLIENT} dev client mtu lock 1100")
    near, far = site.connect(site.client, (SERVER, 80), site.server, 80)
    transfer(near, far)
    transfer(far, near)
    assert "mtu 1200" in site.client.run("ip", "route", "get", SERVER)
    assert "mtu 1100" in site.server.run("ip", "route", "get", PUBLIC)


def test_errors_reach_the_sender(site):
    client = site.udp(site.client)
    client.connect((SERVER, 53))
    client.send(b"anyone?")
    with pytest.raises(ConnectionRefusedError):
        client.recv(100)
    third_hop = site.client.command("ping", "-n", "-c", 1, "-W", 30, "-t", 3, SERVER)
    report = subprocess.run(third_hop, capture_output=True, text=True).stdout
    assert "From 10.3.0.2 icmp_seq=1 Time to live exceeded" in report


@pytest.mark.parametrize(("origin", "seen_as"), [("server", SERVER), ("client", PUBLIC)])
def test_a_forward_from_outside_and_by_hairpin(site, origin, seen_as):
    near, far = site.connect(getattr(site, origin), (PUBLIC, 8080), site.client, 80)
    assert (far.getsockname(), far.getpeername()[0]) == ((NEIGHBOUR, 80), seen_as)
    transfer(near, far)
    transfer(far, near)


def test_two_inside_hosts_meet_at_their_public_ports(site):
    one, other = (site.udp(site.client, (address, 5000)) for address in (CLIENT, NEIGHBOUR))
    server = site.udp(site.server, ("", 53))
    public_one, public_other = (exchange(each, (SERVER, 53), server) for each in (one, other))
    assert exchange(one, public_other, other, size=4000) == public_one
