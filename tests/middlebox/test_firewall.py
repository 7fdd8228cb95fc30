"""FTCFirewall between Linux hosts, which must find each other through it."""

import random

import pytest

from middlebox.site import exchange, has_nothing
from pawl_lab.control import ControlError
from pawl_lab.waiting import wait_for

BIG = random.Random(1).randbytes(5000)


def protect(site, *more):
    return site.run(
        f"FTCFirewall({', '.join([f'allow src net {site.prefix(1)}', 'deny all', *more])})"
    )


def connect(site, source, target, address):
    door, near = site.listen(target, address), site.socket(source)
    near.connect(address)
    return near, door.accept()[0]


def expect_denial(node, send):
    before = node.count("box.denied")
    send()
    wait_for("the firewall to deny it", lambda: node.count("box.denied") > before)


@pytest.mark.parametrize("mode", ["", "STATEFUL false"])
def test_the_inside_gets_its_replies_and_the_outside_opens_nothing(site, mode):
    node = protect(site, mode)
    near, far = connect(site, site.client, site.server, (site.address(3, 2), 80))
    with far:
        exchange(near, far, 2 << 20)
    assert len(site.ping(site.client, site.address(3, 2), 3000).recv(4000)) == 3000
    assert node.count("box.flows") == (0 if mode else 2)

    door, intruder = site.listen(site.client, (site.address(1, 1), 22)), site.socket(site.server)
    intruder.setblocking(False)
    expect_denial(node, lambda: intruder.connect_ex(door.getsockname()))
    intruder.close()
    expect_denial(node, lambda: site.ping(site.server, site.address(1, 1)))
    expect_denial(node, lambda: site.ping(site.west, site.address(3, 2)))
    assert not site.client.run("ss", "-Htn", "state", "syn-recv")
    assert node.count("box.malformed") == node.count("box.aborts") == 0


def test_an_inbound_rule_opens_one_port(site):
    node = protect(site, f"inbound allow dst host {site.address(1, 1)} and tcp dst port ssh")
    near, far = connect(site, site.server, site.client, (site.address(1, 1), 22))
    with far:
        exchange(near, far, 100_000)
        inside, outside = site.endpoint(far.getsockname()), site.endpoint(near.getsockname())
        assert node.control.read("box.table") == f"tcp {inside} < {outside} established"
        near.close()
    wait_for("the flow to close", lambda: node.control.read("box.table").endswith(" closed"))
    assert node.control.read("box.rules").splitlines()[2].startswith("1 inbound allow")


@pytest.mark.parametrize("mode", ["", "STATEFUL false"])
def test_errors_about_a_flow_come_back(site, mode):
    site.narrow(site.east, 3, 2)
    protect(site, mode)
    near, far = connect(site, site.client, site.server, (site.address(3, 2), 80))
    with far:
        exchange(near, far, 100_000)
    assert "mtu 1280" in site.client.run("ip", "route", "get", site.address(3, 2))

    asker = site.udp(site.client)
    asker.connect((site.address(3, 2), 9))
    asker.send(b"anybody?")
    with pytest.raises(ConnectionRefusedError):
        asker.recv(1)


def test_fragments_that_come_backwards_share_the_fate_of_the_first(site):
    asker = site.udp(site.client)
    allowed, denied = (site.udp(site.server, (site.address(3, 2), port)) for port in (53, 54))
    datagrams = [site.fragments_of(asker, BIG, end.getsockname()) for end in (denied, allowed)]
    node = site.run("FTCFirewall(allow udp dst port 53)")
    wire = site.wire(site.west)
    for frames in datagrams:
        for frame in reversed(frames):
            wire.send(frame)
    data, sender = allowed.recvfrom(9000)
    assert data == BIG
    assert has_nothing(denied)
    assert node.count("box.fragments_held") == 6
    allowed.sendto(BIG, sender)
    assert asker.recv(9000) == BIG


def test_a_flow_ends_when_it_is_idle_or_flushed(site):
    node = protect(site, "UDP_TIMEOUT 2")
    asker, answerer = site.udp(site.client), site.udp(site.server, (site.address(3, 2), 53))
    for end in (lambda: node.control.write("box.flush", b""), lambda: None):
        asker.sendto(b"?", answerer.getsockname())
        _, sender = answerer.recvfrom(1)
        end()
        node.wait_for("box.flows", 0)
        expect_denial(node, lambda sender=sender: answerer.sendto(b"!", sender))
        assert has_nothing(asker)
    with pytest.raises(ControlError):
        node.control.write("box.flows", b"0")


def test_a_full_table_refuses_only_new_flows(site):
    node = protect(site, "CAPACITY 1")
    near, far = connect(site, site.client, site.server, (site.address(3, 2), 80))
    with far:
        site.udp(site.client).sendto(b"?", (site.address(3, 2), 53))
        node.wait_for("box.overflows", 1)
        exchange(near, far, 100_000)
