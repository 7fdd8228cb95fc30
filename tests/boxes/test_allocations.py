"""A running node takes no memory from the heap for a packet, or for a batch of them."""

import sys
from pathlib import Path

import pytest
from experiments._chain_site import NAT, Site, Traffic, replicated_pipeline

from pawl_lab import paths
from support.click_package import run_in

BOXES = ["FTCFirewall(allow all)", "FTCMonitor(PER_FLOW true)", "FTCGen(2000)", NAT]
TRAFFIC = Traffic(15_000, replies=1, window=64)


@pytest.mark.parametrize("threads", ["1", "2"])
def test_no_allocation_per_packet(lab, tmp_path, threads):
    if "--enable-sanitizers" in run_in(paths.build(), "./config.status", "--config"):
        pytest.skip("the sanitizers have their own allocator")
    source = Path(__file__).with_name("count_allocations.cc")
    run_in(tmp_path, "c++", "-shared", "-fPIC", source, "-o", "count.so")
    preload = ["env", f"LD_PRELOAD={tmp_path}/count.so", f"ALLOCATIONS={tmp_path}/count"]
    site = Site(lab, [*preload, str(paths.pawl()), "-j", threads])
    site.start_replicated(replicated_pipeline(BOXES))

    def counts():
        return [
            int.from_bytes((tmp_path / f"count.{pid}").read_bytes(), sys.byteorder)
            for pid in site.pids.values()
        ]

    # Tables and pools take some rounds to reach their peak, and ARP allocates now and then. One
    # allocation for each window of packets would pass this limit four times over, in every round.
    rounds = []
    for _ in range(10):
        before = counts()
        limit = site.send(TRAFFIC) / TRAFFIC.window / 4
        rounds.append([after - earlier for after, earlier in zip(counts(), before, strict=True)])
        if max(rounds[-1]) < limit:
            break
    assert min(rounds[0]) > 100, "the counting does not work"
    assert max(rounds[-1]) < limit, rounds
