"""MoonGen and pktgen behind one interface, since their scripts take the same parameters."""

import csv
import json
import os
import signal
import subprocess
from functools import partial

import pytest
from experiments.pktgen.pawl_pktgen import arp

from pawl_lab import generator, guest_image
from pawl_lab.guest import Guest, Outcome
from pawl_lab.host import Host
from pawl_lab.paths import CHECKOUT

PKTGEN = CHECKOUT / "experiments/pktgen"
NFT_MODULES = ("nft_dup_netdev", "nft_fwd_netdev", "nft_numgen", "nft_objref")


def require_moongen():
    if not os.environ.get("MOONGEN"):
        pytest.skip("MOONGEN does not name a MoonGen binary")


class Tool:
    """`start` returns a function that waits for the script, and may interrupt it first."""

    def attempt(self, script, options, output="results.json"):
        return self.start(script, options, output)()

    def run(self, script, options, output="results.json"):
        return self.results(self.attempt(script, options, output), output)

    def results(self, outcome, output="results.json"):
        assert outcome.status == 0, outcome.output
        print(outcome.output)
        text = self.read(output)
        if output.endswith(".csv"):
            return list(csv.DictReader(text.splitlines()))
        return json.loads(text)


class MoonGen(Tool):
    name, scripts = generator.HOST, CHECKOUT / "moongen"

    def __init__(self, lab):
        self.lab, self.config = lab, generator.dpdk_config(lab)

    def start(self, script, options, output="results.json", ports=(0, 1)):
        words = [self.scripts / f"{script}.lua", f"--dpdk-config={self.config}", *ports]
        words += ["--output", self.lab.directory / output, *options.split()]
        self.lab.log("moongen").unlink(missing_ok=True)
        process = self.lab.spawn(self.lab.host(self.name), "moongen", os.environ["MOONGEN"], *words)

        def finish(interrupt=False):
            if interrupt:
                process.send_signal(signal.SIGINT)
            try:
                status = process.wait(120)
            except subprocess.TimeoutExpired:
                process.kill()
                raise
            printed = self.read("moongen.log")
            assert "[FATAL]" not in printed, printed
            return Outcome(status, printed)

        return finish

    def read(self, name):
        return (self.lab.directory / name).read_text()


class Pktgen(Tool):
    name = "guest"

    def __init__(self, lab):
        self.guest = Guest(
            lab,
            ["inside", "outside"],
            modules=["pktgen", "veth", *NFT_MODULES],
            files=[PKTGEN, *guest_image.python_files(), *guest_image.with_libraries("ip", "nft")],
        )

    def start(self, script, options, output="results.json", ports=("eth0", "eth1")):
        words = [PKTGEN / f"{script}.py", *ports, "--output", f"/tmp/{output}", *options.split()]
        pid = self.guest.spawn("/tmp/pktgen.log", guest_image.PYTHON, *words)

        def finish(interrupt=False):
            if interrupt:
                self.guest.run("kill", "-INT", pid)
            return Outcome(self.guest.wait(pid), self.read("pktgen.log"))

        return finish

    def read(self, name):
        return self.guest.run("cat", f"/tmp/{name}")


def check_monitor(counted, totals):
    """The monitor saw all that arrived, and no more than was sent. Without loss that is exact."""
    arrived = totals["received"] + totals["replies_received"]
    sent = totals["sent"] + totals["replies_sent"] + totals.get("probes_sent", 0)
    assert 0 < arrived <= counted <= sent


def check_gateways_answer(described):
    """From each port of the status's `generator`, ARP finds the chain."""
    host = Host(generator.HOST, described["netns"])
    for port in described["ports"]:
        mac = host.run("cat", f"/sys/class/net/{port['device']}/address").strip()
        assert host.call(partial(arp.resolve, port["device"], mac, port["addr"], port["gateway"]))
