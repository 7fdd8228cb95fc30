"""The two routers of docs/converting.md."""

import difflib
import re
from contextlib import ExitStack

import pytest

from chain.rig import Rig
from nat.sites import Site, exchange, ping, transfer
from pawl_lab import paths
from support.click_package import build_package, host_params, prefix_params

PLAIN = paths.CHECKOUT / "docs/router-plain.click"
CONVERTED = paths.CHECKOUT / "conf/ftc/router.click"
PUBLIC, SERVER = "10.79.0.100", "10.79.0.20"


def changes():
    """Pairs of the lines taken out, and those put in their place."""
    old, new = (path.read_text().splitlines() for path in (PLAIN, CONVERTED))
    edits = difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return [(old[a:b], new[c:d]) for kind, a, b, c, d in edits if kind != "equal"]


def test_under_15_lines_change():
    assert 0 < sum(max(len(old), len(new)) for old, new in changes()) < 15


def test_the_guide_shows_every_change():
    guide = (paths.CHECKOUT / "docs/converting.md").read_text()
    shown = "".join(re.findall(r"```diff\n(.*?)```", guide, re.DOTALL)).splitlines()
    made = [f"-{line}" for old, _ in changes() for line in old]
    made += [f"+{line}" for _, new in changes() for line in new]
    assert sorted(line for line in shown if line[0] in "+-") == sorted(made)


def test_the_converted_router_has_no_unreplicated_state(pawl):
    (pawl.directory / "key").write_text("5a" * 32)
    done = pawl.run("--check", CONVERTED, "KEYFILE=key")
    assert (done.returncode, done.stderr) == (0, "")


def use_the_router(site, client, server):
    ping(client, SERVER)
    near, far = site.connect(client, (SERVER, 80), server, 80)
    assert far.getpeername()[0] == PUBLIC
    transfer(near, far)
    transfer(*site.connect(server, (PUBLIC, 8080), client, 80))
    assert exchange(site.udp(client), (SERVER, 53), site.udp(server, ("", 53)))[0] == PUBLIC
    unheard = site.udp(client)
    unheard.connect((SERVER, 54))
    unheard.send(b"anyone?")
    with pytest.raises(ConnectionRefusedError):
        unheard.recv(100)


@pytest.mark.parametrize("prefix", prefix_params())
def test_the_plain_router_on_real_click(prefix, tmp_path):
    with Site(tmp_path) as site:
        client, nat, server = map(site.host, ["client", "nat", "server"])
        for host, address, net in ((client, "10.77.0.10", 77), (server, SERVER, 79)):
            site.link(host, nat)
            host.ip(f"address add {address}/24 dev nat")
            host.run("ethtool", "-K", "nat", "tx", "off")
            nat.ip(f"link set {host.name} address 02:00:00:00:{net}:01")
        client.ip("route add default via 10.77.0.1")
        site.start(nat, [prefix / "bin/click"], PLAIN, "INSIDE_DEV=client", "OUTSIDE_DEV=server")
        use_the_router(site, client, server)


@pytest.mark.parametrize("prefix", host_params())
def test_the_converted_router_across_a_power_off(prefix, lab, tmp_path):
    settings = {"PIPELINE": CONVERTED}
    if prefix:
        settings |= build_package(prefix).settings
    with Site(tmp_path) as site, ExitStack() as stack:
        rig = Rig(lab, stack, settings)
        load = rig.load()
        for position in (0, 1):
            before = set(rig.read(0, "nat/rw.mappings").splitlines())
            rig.replace(load, position)
            assert len(before) >= 10
            assert before < set(rig.read(0, "nat/rw.mappings").splitlines())
        load.finish()
        assert {host for (host, _), *_ in load.udp.mappings.values()} == {PUBLIC}
        use_the_router(site, rig.client, rig.server)
