"""PCI cards and hugepages, in a qemu guest that bridges a client and a server."""

import json
from pathlib import Path

import pytest

from devices import wire
from pawl_lab import guest_kernel, paths
from pawl_lab.guest import Guest
from pawl_lab.guest_image import with_libraries
from pawl_lab.host import run
from pawl_lab.plan import HostPlan
from pawl_lab.waiting import wait_for
from support.labs import empty_lab, need_root

DRIVERS = ("bus_pci", "bus_vdev", "mempool_ring", "net_virtio")
SIZE = 2 << 20


class Site:
    """The guest's three cards are all handed to DPDK. Pipelines name the first two."""

    def __init__(self, lab, guest, drivers):
        self.lab, self.guest = lab, guest
        directory = run("pkg-config", "--variable=libdir", "libdpdk").strip()
        (plugins,) = Path(directory, "dpdk").glob("pmds-*")
        guest.run("chmod", "755", "/")  # Or DPDK would not load its drivers.
        guest.run("mkdir", "-p", plugins, "/var/run", "/dev/hugepages")
        for driver in drivers:
            guest.run("ln", "-s", driver, plugins / f"{driver.name.partition('.')[0]}.so")
        self.cards = [
            Path(guest.run("readlink", "-f", f"/sys/class/net/eth{index}/device/..").strip()).name
            for index in range(3)
        ]
        for card in self.cards:
            device = f"/sys/bus/pci/devices/{card}"
            self.write(f"{device}/driver/unbind", card)
            self.write(f"{device}/driver_override", "uio_pci_generic")
            self.write("/sys/bus/pci/drivers_probe", card)

    def write(self, path, text):
        self.guest.run("sh", "-c", 'echo "$1" >"$0"', path, text)

    def reserve_hugepages(self, count):
        self.write("/proc/sys/vm/nr_hugepages", count)

    def refusal(self, *words):
        outcome = self.guest.attempt(paths.pawl(), "-q", *words)
        assert outcome.status == 1
        return outcome.output


@pytest.fixture(scope="module")
def site():
    need_root()
    try:
        guest_kernel.kernel()
    except guest_kernel.UnavailableError as error:
        pytest.skip(str(error))
    directory = Path(run("pkg-config", "--variable=libdir", "libdpdk").strip())
    drivers = [min(directory.glob(f"librte_{name}.so.*")) for name in DRIVERS]
    files = with_libraries(paths.pawl()) + drivers
    with empty_lab("cards") as lab:
        lab.add_host("client", HostPlan({"west": "10.9.0.1/24"}).without_ipv6())
        lab.add_host("server", HostPlan({"east": f"{wire.EAST}/24"}).without_ipv6())
        networks = ["west", "east", "east"]
        with Guest(lab, networks, modules=["uio_pci_generic"], files=files) as guest:
            yield Site(lab, guest, drivers)


def test_missing_hugepages(site):
    site.reserve_hugepages(0)
    message = site.refusal("-e", f"PawlFromDevice(dpdk:{site.cards[0]}) -> Discard")
    assert "sysctl vm.nr_hugepages" in message


def test_bad_cards(site):
    site.reserve_hugepages(96)
    site.guest.run("mount", "-t", "hugetlbfs", "none", "/dev/hugepages")
    assert "dpdk-devbind.py" in site.refusal("-e", "FromDPDKDevice(0000:00:1f.7) -> Discard")
    assert "at most 1 receive queues" in site.refusal(
        "-e", f"PawlFromDevice(dpdk:{site.cards[0]}+queues=2) -> Discard"
    )
    assert "Its ports are: none" in site.refusal("--dpdk", "--", "-e", "FromDPDKDevice(0) -> Idle")


def test_the_named_cards_carry_offloaded_tcp_and_the_other_is_left_alone(site):
    site.reserve_hugepages(96)
    west, east = (f"dpdk:{card}+coalesce=true" for card in site.cards[:2])
    pipeline = f"""
        from :: PawlFromDevice({west}, PROMISC true) -> to :: PawlToDevice({east});
        PawlFromDevice({east}, PROMISC true) -> PawlToDevice({west});
        InfiniteSource(LIMIT 1) -> Print(running) -> Discard;
    """
    handlers = ("from.gso_count", "from.copies", "to.offloads", "to.tso_count", "to.drops")
    guest = site.guest
    pid = guest.spawn("/tmp/log", paths.pawl(), "-e", pipeline, *(f"-h{one}" for one in handlers))

    def log():
        return guest.run("cat", "/tmp/log")

    wait_for("the pipeline", lambda: "running" in log(), 120, log)
    client, server = site.lab.host("client"), site.lab.host("server")
    wire.transfer(client, server, SIZE)
    opened = guest.run("ls", "-l", f"/proc/{pid}/fd")
    guest.run("kill", pid)
    assert guest.wait(pid) == 0

    assert [f"/dev/uio{index}" in opened for index in range(3)] == [True, True, False]
    lines = log().splitlines()
    values = {one: lines[lines.index(f"{one}:") + 1] for one in handlers}
    assert values["to.offloads"] == "checksum segmentation"
    assert int(values["to.tso_count"]) == int(values["from.gso_count"]) > 0
    assert values["from.copies"] == values["to.drops"] == "0"
    for host in (client, server):
        assert json.loads(host.run("nstat", "-azj"))["kernel"]["TcpInCsumErrors"] == 0
