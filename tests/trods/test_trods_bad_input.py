"""Segments that belong to no connection, and settings and tables that make no sense."""

import random
import socket
import struct
import subprocess

import pytest

from failover.rig import rig_factory
from pawl_lab import pair, trods
from pawl_lab.control import RefusedError
from pawl_lab.phases import DOWNLOAD, HAS_PAYLOAD
from pawl_lab.waiting import wait_for
from trods.clients import request, sockets
from trods.rig import FROM_SERVICE, LARGE, RECOVERIES, SMALL, VICTIM, PoolRig

CLIENT = "10.77.0.10"
PUSH_AND_ACK = 0x18
STAMPS = struct.pack("!4B", 1, 1, 8, 10)
ENTRY = f"{'0' * 32} 5 1700000000 /a"
BAD_TABLES = {
    "empty": ("", 1),
    "version": ("pawl-objects 2\n", 1),
    "short hash": (f"pawl-objects 1\n\n# A comment.\n{ENTRY[1:]}\n", 4),
    "size": (f"pawl-objects 1\n{ENTRY.replace(' 5 ', ' -5 ')}\n", 2),
    "huge size": (f"pawl-objects 1\n{ENTRY.replace(' 5 ', ' ' + '9' * 30 + ' ')}\n", 2),
    "relative path": (f"pawl-objects 1\n{ENTRY.replace('/a', 'a')}\n", 2),
    "no path": (f"pawl-objects 1\n{ENTRY.removesuffix(' /a')}\n", 2),
    "space in path": (f"pawl-objects 1\n{ENTRY} HTTP/1.1\n", 2),
    "return in path": (f"pawl-objects 1\n{ENTRY}\rX-Injected:1\n", 3),  # A CR ends a line.
    "duplicate": (f"pawl-objects 1\n{ENTRY}\n{ENTRY}\n", 3),
}


def segment(port, sequence, acknowledged, stamp, echo, payload=b""):
    """From the client's own address to the service."""
    header = struct.pack("!HHIIBBH", port, 80, sequence, acknowledged, 8 << 4, PUSH_AND_ACK, 65535)
    rest = bytes(2) + STAMPS + struct.pack("!II", stamp, echo) + payload
    addresses = socket.inet_aton(CLIENT) + socket.inet_aton(pair.VIP)
    summed = addresses + struct.pack("!HH", 6, len(header) + 2 + len(rest)) + header + rest
    checksum = -int.from_bytes(summed + bytes(len(summed) % 2)) % 0xFFFF
    return header + struct.pack("!H", checksum) + rest


def overhear(raw):
    """The numbers with which a client would acknowledge a segment of the body."""
    while True:
        tcp = raw.recv(1 << 16)[20:]
        if len(tcp) > 1000 and tcp[20:24] == STAMPS and not tcp[32:].startswith(b"HTTP"):
            acknowledged, sequence = struct.unpack_from("!II", tcp, 4)
            echo, stamp = struct.unpack_from("!II", tcp, 24)
            return sequence, acknowledged, stamp, echo


def test_forged_segments_fetch_nothing_while_the_pool_is_steady(make_rig, store):
    rig = make_rig(STORE=store, WINDOW="1s")
    rig.client.sysctl("net.ipv4.tcp_max_tw_buckets", 0)
    numbers = random.Random(1)
    with rig.client.call(lambda: socket.socket(type=socket.SOCK_RAW, proto=6)) as raw:
        raw.settimeout(30)

        def send(*fields):
            raw.sendto(segment(*fields), (pair.VIP, 0))

        real = rig.fetch(LARGE, hold=DOWNLOAD)
        overheard = overhear(raw)
        real.hold.remove()
        rig.finish(real)
        wait_for("the close", lambda: not sockets(rig.client, "-a", f"sport = :{real.port}"))

        # The servers have only just joined, which is a change of the pool.
        def is_steady(server):
            send(rig.port_to(server), *overheard)
            return rig.counter("unexplained", server) > 0

        for server in rig.servers:
            wait_for("the pool to be steady", lambda server=server: is_steady(server))
        counters = (*RECOVERIES, "adopted", "resumed_by_range", "resumed_by_discarding")
        unexplained = rig.total("unexplained")
        fetched = rig.count(f"{FROM_SERVICE} {HAS_PAYLOAD}")
        send(real.port, *overheard)
        for port in range(10000, 10020):
            send(port, *overheard)
            send(port + 100, *overheard, request(LARGE))
            send(port + 200, *(numbers.getrandbits(32) for _ in range(3)), overheard[-1])
            send(port + 300, *(numbers.getrandbits(32) for _ in range(4)), request(LARGE))
        rig.wait_total("unexplained", unexplained + 80)
    assert rig.total(*counters) == fetched.packets() == 0
    rig.fetch(SMALL).assert_whole()
    assert fetched.packets() > 0


@pytest.fixture(scope="module")
def site():
    """A lab in which server3 and the balancer are free to be started by hand."""
    for make in rig_factory(PoolRig, "trodsbad"):
        rig = make()
        for node in ("server3", trods.BALANCER):
            rig.lab.host(node).kill_processes()
        yield rig


def refusal(rig, node, **changes):
    kept = [w for w in rig.lab.plan.hosts[node].command if w.partition("=")[0] not in changes]
    words = [f"{name}={value}" for name, value in changes.items() if value is not None]
    command = rig.lab.host(node).command(*kept, *words)
    done = subprocess.run(command, capture_output=True, text=True, timeout=30)
    assert done.returncode == 1, done.stderr
    return done.stderr


@pytest.mark.parametrize(
    ("node", "name", "value"),
    [
        ("balancer", "HASH", "random"),
        ("balancer", "SERVERS", None),
        ("balancer", "SERVERS", "10.77.0.21"),
        ("balancer", "SERVERS", "10.77.0.21:7500 10.77.0.21:7500"),
        ("balancer", "TIMEOUT", "0ms"),
        ("balancer", "VIP", "fd77::100/64"),
        ("server3", "STORE", "disk"),
        ("server3", "MEMCACHED", None),
        ("server3", "MEMCACHED", "10.77.0.30:99999"),
        ("server3", "OBJECTS", None),
        ("server3", "PRIVATE", "secret/"),
        ("server3", "BALANCER", "nowhere"),
        ("server3", "WINDOW", "soon"),
        ("server3", "PORT", "0"),
    ],
)
def test_bad_settings(site, node, name, value):
    assert name in refusal(site, node, **{name: value})


@pytest.mark.parametrize("name", ["OBJECTS", "KEYFILE"])
def test_missing_files(site, tmp_path, name):
    assert str(tmp_path / "absent") in refusal(site, "server3", **{name: tmp_path / "absent"})


@pytest.mark.parametrize(("text", "line"), BAD_TABLES.values(), ids=BAD_TABLES)
def test_bad_tables(site, text, line):
    """At the start, and at a reload, which keeps the table that it has."""
    table, size = trods.table(site.lab), site.counter("objects")
    good = table.read_text()
    table.write_text(text)
    try:
        assert f"{table}:{line}:" in refusal(site, "server3")
        with pytest.raises(RefusedError, match=f"{table}:{line}:"):
            site.lab.control(VICTIM).write("ha.reload", b"")
    finally:
        table.write_text(good)
    assert site.counter("objects") == size > 0
