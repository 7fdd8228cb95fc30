"""FTCBalancer between Linux hosts, whose stacks check every address and checksum."""

import random
import select

import pytest

from middlebox.site import TIMEOUT, exchange
from pawl_lab.control import ControlError

BIG = random.Random(1).randbytes(5000)


class Service:
    def __init__(self, site, stack):
        self.site, self._stack = site, stack
        self.address = (site.address(4, 1), 80)
        site.add_address(site.server, 3, 3)
        self.backends = [(site.address(3, 2), 8080), (site.address(3, 3), 8081)]
        self.names = [site.endpoint(backend) for backend in self.backends]
        self.doors = [site.listen(site.server, backend) for backend in self.backends]

    def run(self, backends):
        names = " ".join(self.names[:backends])
        self.node = self.site.run(f"FTCBalancer({self.site.endpoint(self.address)}, {names})")

    def command(self, verb, backend):
        self.node.control.write(f"box.{verb}", self.names[backend].encode())

    def connect(self):
        """The backend's number, and both ends of a new connection."""
        near = self.site.socket(self.site.client)
        near.connect(self.address)
        (door,), _, _ = select.select(self.doors, [], [], TIMEOUT)
        far, peer = door.accept()
        assert peer == near.getsockname()
        return self.doors.index(door), near, self._stack.enter_context(far)


@pytest.fixture
def service(site, stack):
    return Service(site, stack)


def test_connections_stay_put_while_backends_come_and_go(service):
    service.run(backends=1)
    opened = [service.connect() for _ in range(10)]
    service.command("add", 1)
    opened += [service.connect() for _ in range(40)]
    assert {backend for backend, _, _ in opened[10:]} == {0, 1}
    service.command("drain", 0)
    opened += [service.connect() for _ in range(10)]
    assert {backend for backend, _, _ in opened[50:]} == {1}

    on_first = sum(backend == 0 for backend, _, _ in opened)
    assert service.node.control.read("box.backends").splitlines() == [
        f"{service.names[0]} draining {on_first}",
        f"{service.names[1]} active {60 - on_first}",
    ]
    service.command("remove", 0)
    for _, near, far in opened:
        exchange(near, far, 50_000)
    assert service.node.count("box.opened") == 60


def test_eviction_resets_a_backends_clients(service):
    service.run(backends=1)
    _, near, _ = service.connect()
    service.command("add", 1)
    service.command("evict", 0)
    near.send(b"still there?")
    with pytest.raises(ConnectionResetError):
        near.recv(1)


def test_path_mtu_discovery_works_both_ways(site, service):
    site.narrow(site.west, 1, 1)
    site.narrow(site.east, 3, 2)
    service.run(backends=1)
    _, near, far = service.connect()
    exchange(near, far, 200_000)
    assert "mtu 1280" in site.client.run("ip", "route", "get", service.address[0])
    assert "mtu 1280" in site.server.run("ip", "route", "get", site.address(1, 1))


def test_a_closed_udp_port_is_reported(site, service):
    service.run(backends=2)
    asker = site.udp(site.client)
    asker.connect(service.address)
    asker.send(b"anybody?")
    with pytest.raises(ConnectionRefusedError):
        asker.recv(1)


def test_fragments_are_translated_in_any_order(site, service):
    asker, answerer = site.udp(site.client), site.udp(site.server, service.backends[0])
    frames = site.fragments_of(asker, BIG, service.address)
    service.run(backends=1)
    wire = site.wire(site.west)
    for index in (3, 1, 0, 2):
        wire.send(frames[index])
    data, sender = answerer.recvfrom(9000)
    assert data == BIG
    assert service.node.count("box.fragments_held") == 2
    answerer.sendto(BIG, sender)
    data, sender = asker.recvfrom(9000)
    assert (data, sender[:2]) == (BIG, service.address)


def test_a_bad_command_changes_nothing(service):
    service.run(backends=1)
    first, second = service.names
    for verb, value, complaint in [
        ("add", "", "expected addresses and ports"),
        ("add", f"{second} nonsense", "expected addresses and ports"),
        ("add", "10.0.0.1:80,[fd00::1]:80", "must have the service's version of IP"),
        ("drain", f"{first} {second}", "is not a backend"),
    ]:
        with pytest.raises(ControlError, match=complaint):
            service.node.control.write(f"box.{verb}", value.encode())
    assert service.node.control.read("box.backends") == f"{first} active 0"
