"""Each script, on real MoonGen and on the real pktgen module, through Ch-Rec and its NAT."""

import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from load.tools import check_monitor
from pawl_lab import chain, generator, guest_kernel
from pawl_lab.lab import SWITCH
from pawl_lab.rules import Rules
from pawl_lab.waiting import wait_for


@contextmanager
def at_switch(lab, *rules):
    added = Rules(lab.host(SWITCH), "bridge load", ["prerouting"], *rules)
    try:
        yield added
    finally:
        added.remove()


def sent_by(lab, tool, device="eth0"):
    return f'iifname "{lab.port(tool.name, device)}" ip protocol udp'


def nat(lab, handler):
    return lab.control(lab.plan.ring[2]).read(handler)


def test_latency(lab, tool, monitor):
    sessions = int(nat(lab, "nat/rw.nmappings"))
    port = 6000 + 1000 * (tool.name == "guest")
    options = f"--sizes 64,1518 --flows 50 --rate 400 --duration 0.5 --wait 20 --port {port}"
    translated = f"{sent_by(lab, tool, 'eth1')} ip daddr {chain.NAT} ip length 1500 counter"
    with at_switch(lab, translated) as long_replies:
        results = tool.run("latency", options)
        assert long_replies.packets() == 50 + results["results"][1]["sent"]
    assert [row["size"] for row in results["results"]] == [64, 1518]
    for row in results["results"]:
        assert 0 < row["sent"] == row["samples"] == row["rtt_samples"] <= 200
        assert row["timestamps"] == "software"
        assert 0 < row["min_us"] <= row["median_us"] <= row["p99_us"] <= row["max_us"] < 20e6
        assert row["min_us"] < row["rtt_min_us"] and row["mean_us"] < row["rtt_mean_us"]
    assert len(set(results["totals"].values()) - {0}) == 1
    assert monitor() == 2 * results["totals"]["sent"]
    assert int(nat(lab, "nat/rw.nmappings")) == sessions + 50


def test_throughput_stays_below_a_policer(lab, tool, monitor):
    options = "--sizes 128 --flows 20 --rate 1600 --duration 0.4 --wait 0.3 --precision 50"
    with at_switch(lab, f"{sent_by(lab, tool)} limit rate over 200/second burst 100 packets drop"):
        results = tool.run("throughput", options)
    (row,) = results["results"]
    assert row["trials"][0]["rate"] == 1600 and row["trials"][0]["lost"] > 0
    assert row["sent"] == row["received"] == row["replies_received"] > 0
    assert row["pps"] == row["sent_pps"] < 800
    assert row["mbps"] == pytest.approx(row["pps"] * 128 * 8e-6, abs=0.001)
    check_monitor(monitor(), results["totals"])


def test_a_given_mac_some_replies_and_csv(lab, tool, monitor):
    mac = lab.control(lab.plan.ring[0]).read("inside/gateway.mac").replace("-", ":")
    options = f"--gateway 10.77.0.99 --gateway-mac {mac} --replies 25 --wait 20"
    options += " --sizes 64 --flows 10 --rate 400 --duration 0.5"
    (row,) = tool.run("throughput", options, "results.csv")
    sent, replies = int(row["sent"]), int(row["replies_received"])
    assert row["limited_by"] in ("rate", "generator") and row["lost"] == "0"
    assert 0 < replies < sent and (sent < 200 or replies == 50)
    assert monitor() == 2 * 10 + sent + replies


def test_outage(lab, tool, monitor):
    def wait_more(what, count, more):
        goal = count() + more
        wait_for(what, lambda: count() >= goal, 120)

    victim = lab.plan.ring[2]
    with at_switch(lab, f"{sent_by(lab, tool)} counter") as offered:
        finish = tool.start("outage", "--flows 50 --rate 1k --duration 120 --wait 0.5")
        wait_more("traffic beyond the warm-up", monitor, 600)
        lab.kill(victim)
        killed = time.monotonic()
        # These are sent into a chain that has no NAT.
        wait_more("traffic during the outage", offered.packets, 300)
        dead_for = time.monotonic() - killed
        chain.recover(lab)
        wait_more("traffic after the recovery", monitor, 600)
        results = tool.results(finish(interrupt=True))
        assert offered.packets() == results["totals"]["sent"]
    lab.start(victim)
    (row,) = results["results"]
    assert row["recovered"] is True
    assert 300 <= row["lost"] < row["sent"]
    assert min(row["outage_ms"], row["reply_outage_ms"]) >= 900 * dead_for
    assert 0 < row["outage_at_s"] < row["seconds"] - row["outage_ms"] / 1000
    assert row.get("remapped", 0) == 0
    check_monitor(monitor(), results["totals"])


def test_receiving_nothing_is_a_failure(lab, tool, monitor):
    # The firewall lets in only 10.77.0.0/24.
    mac = lab.control(lab.plan.ring[0]).read("inside/gateway.mac").replace("-", ":")
    options = f"--source 10.66.0.30 --gateway-mac {mac} --flows 10 --rate 1k --wait 0.1"
    outcome = tool.attempt("throughput", options)
    assert outcome.status == 1 and "received nothing" in outcome.output
    assert monitor() == 0


def test_pktgen_over_a_bare_veth_pair(pktgen):
    """Here the outside gets pktgen's own buffers, which nothing may write to."""
    pktgen.guest.run("ip", "link", "add", "near", "up", "type", "veth", "peer", "name", "far")
    pktgen.guest.run("ip", "link", "set", "far", "up")
    options = "--gateway 10.79.0.30 --flows 10 --rate 400 --duration 0.1"
    (row,) = pktgen.results(pktgen.start("latency", options, ports=("near", "far"))())["results"]
    assert row["sent"] == row["samples"] == row["rtt_samples"] > 0


def test_pktgen_leaves_alone_what_is_not_its_own(pktgen):
    guest, thread = pktgen.guest, "/proc/net/pktgen/kpktgend_0"
    assert guest.run("nft", "list", "ruleset") == ""
    assert "inet " not in guest.run("ip", "address", "show", "eth0")
    assert "eth" not in guest.run("cat", thread)

    guest.run("sh", "-c", f"echo add_device eth1 > {thread}")
    outcome = pktgen.attempt("latency", "")
    assert outcome.status == 1 and "already set up for eth1" in outcome.output
    assert "pkts-sofar: 0 " in guest.run("cat", "/proc/net/pktgen/eth1")
    guest.run("sh", "-c", f"echo rem_device_all > {thread}")


def test_pktgen_names_what_is_absent(pktgen):
    guest = pktgen.guest
    guest.run("rmmod", "pktgen")
    no_module = pktgen.attempt("latency", "")
    guest.run("insmod", *guest_kernel.kernel().modules(["pktgen"]))
    guest.run("mv", "/usr/sbin/nft", "/tmp")
    no_program = pktgen.attempt("latency", "")
    guest.run("mv", "/tmp/nft", "/usr/sbin")
    assert no_module.status == 1 and "modprobe pktgen" in no_module.output
    assert no_program.status == 1 and "install the package nftables" in no_program.output


def test_moongen_with_two_queues(lab, moongen, monitor, tmp_path):
    moongen.config = tmp_path / "dpdk-conf.lua"
    moongen.config.write_text(generator.dpdk_config(lab).read_text().replace("pairs=1", "pairs=2"))
    results = moongen.run("latency", "--queues 2 --flows 51 --rate 600 --duration 0.5 --wait 20")
    (row,) = results["results"]
    assert row["sent"] == row["samples"] == row["rtt_samples"] > 150
    assert monitor() == 2 * (51 + row["sent"])


def test_moongen_reads_a_cards_timestamps(moongen, monitor):
    moongen.scripts = Path(__file__).parent
    results = moongen.run("stamping_card", "--flows 10 --rate 400 --duration 0.5")
    (row,) = results["results"]
    assert row["timestamps"] == "hardware"
    assert row["min_us"] == row["max_us"] == 7
    assert 0 < row["samples"] < row["probes_sent"]
    check_monitor(monitor(), results["totals"])


def test_moongen_sees_an_outage_that_does_not_end(lab, moongen, monitor):
    finish = moongen.start("outage", "--flows 10 --rate 1k --duration 120 --wait 0.1")
    wait_for("traffic beyond the warm-up", lambda: monitor() > 200)
    with at_switch(lab, f"{sent_by(lab, moongen)} counter drop") as dropped:
        wait_for("the outage", lambda: dropped.packets() > 300)
        outcome = finish(interrupt=True)
    assert outcome.status == 1 and "had not come back" in outcome.output
    assert '"recovered": false' in moongen.read("results.json")


@pytest.mark.parametrize(
    ("ports", "options", "complaint"),
    [
        ((0, 5), "", "there is no port 5"),
        ((0, 0), "", "must be two ports"),
        ((1, 0), "", "does not answer ARP"),
        ((0, 1), "--queues 2", "lower --queues"),
        ((0, 1), "--timestamps hardware", "give --timestamps software"),
        ((0, 1), "--sizes 64,9000", "from 64 to 1518"),
        ((0, 1), "--rate fast", "--rate is a whole number"),
        ((0, 1), "--source 10.77.0.300", "is an IPv4 address"),
        ((0, 1), "--gateway-mac 02:00", "is a MAC address"),
        ((0, 1), "--output /nonexistent/a.csv", "cannot write the results"),
    ],
)
def test_moongen_bad_input(moongen, ports, options, complaint):
    outcome = moongen.start("latency", options, ports=ports)()
    assert outcome.status == 1 and complaint in outcome.output
