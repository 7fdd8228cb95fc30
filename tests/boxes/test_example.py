"""The example in examples/quota, built outside the tree against an installed Pawl."""

import textwrap

import pytest
from experiments._chain_site import Site, Traffic, replicated_pipeline

from pawl_lab import LabError, chain, paths
from stock.frames import ether, udp
from stock.runner import Record, write_pcap
from support.guides import CHAIN, Guide

EXAMPLE = Guide.named("docs/middleboxes.md").section("An example")


def frame(source, size):
    return ether(udp(data=bytes(size - 28), src=source))


def test_it_is_under_fifty_lines():
    sources = [
        p for p in (paths.CHECKOUT / "examples/quota").iterdir() if p.suffix in (".cc", ".hh")
    ]
    assert 0 < sum(len(path.read_text().splitlines()) for path in sources) < 50


def test_the_guide_shows_its_real_code():
    (shown,) = EXAMPLE.code("cpp")
    source = (paths.CHECKOUT / "examples/quota/quota.cc").read_text()
    assert textwrap.indent(shown, "    ") in source


@pytest.mark.parametrize("installation", [None], ids=["pawl"], indirect=True)
def test_the_guides_commands(installation, installed):
    _, _, count_what_passes = EXAMPLE.commands()
    shell = installation.shell(installation.make("quota"))
    frames = [frame(source, 600) for source in ("10.0.0.1", "10.0.0.1", "10.0.0.2")]
    write_pcap(shell.directory / "some.pcap", map(Record, frames))
    assert shell.run(count_what_passes) == "2\n"

    (region,) = EXAMPLE.code("click")
    installed.use("quota")
    installed.environment["CLICKPATH"] += f"{installation.prefix}/share/pawl/conf"
    assert installed.output("--check", "-e", installed.preamble + CHAIN + region) == ""


def test_each_source_has_its_own_quota(installed):
    installed.use("quota")
    sizes = [("10.0.0.1", 600), ("10.0.0.1", 600), ("10.0.0.2", 600), ("10.0.0.1", 400)]
    frames = [frame(*one) for one in [*sizes, ("10.0.0.1", 28)]]
    outcome = installed.feed("in -> SourceQuota(1000, 1h) -> FTCMonitor -> out0", frames)
    assert outcome.outputs == [[frames[0], frames[2], frames[3]]]


def test_a_quota_outlives_its_node(installed, lab):
    installed.use("quota")
    # 242 bytes of IP in each frame, and room for 1000 of them.
    pipeline = installed.preamble + replicated_pipeline(["SourceQuota(242000, 1h)", "FTCMonitor"])
    site = Site(lab, installed.command)
    site.start_replicated(pipeline)
    site.add_node(pipeline)
    assert site.send(Traffic(600, flows=1)) == 600
    lab.kill(lab.plan.ring[0])
    chain.recover(lab)
    with pytest.raises(LabError, match=r"packets were lost, and [1-3]\d\d delivered"):
        site.send(Traffic(600, flows=1, patience=5))
    assert lab.control(lab.plan.ring[0]).read("box0.aborts") == "0"
    assert int(lab.control(lab.plan.ring[1]).read("box1.count")) >= 1000
