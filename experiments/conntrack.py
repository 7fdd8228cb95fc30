"""Pawl's replicated NAT beside Linux's: nftables, with conntrackd and keepalived."""

import argparse
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from itertools import pairwise

import _bulk as bulk
import _loads as loads
import _runner as runner
from _chain_site import Site, Traffic, replicated_pipeline
from _churn import Churn, Life
from _conntrack_peer import PUBLIC, LinuxNat, takeover_seconds
from _echo import PORT, Echo
from _meters import machine_cpu_ns
from _runner import Case, Experiment, Figures, Measure, Target, Trial
from pawl_lab import LabError, chain
from pawl_lab.waiting import wait_for

# The last is Linux without conntrackd: its ceiling, and the proof that a failover needs state.
SYSTEMS = ("pawl", "conntrackd", "no sync")
# A load that fills every core delays heartbeats, so the trials without a fault have slower ones.
CALM_HEARTBEAT = 0.1
FLOWS = 1024
BUSY_CONNECTIONS, BUSY_RATE = 100, 2000
CHURN_PORT = PORT + 1


class PawlNat:
    """A chain of one NAT at f=1, and a spare. The benchmark is its operator."""

    def __init__(self, site: Site, heartbeat: float) -> None:
        self._lab, self._heartbeat = site.lab, heartbeat
        pipeline = replicated_pipeline([f"SimpleNAT({PUBLIC})"])
        site.start_replicated(pipeline)
        self._spare = site.add_node(pipeline)
        self.active, self.standby = map(site.lab.host, site.lab.plan.ring)

    def check_steady(self) -> None:
        if self._lab.control(self.active.name).read("ha.protected") != "true":
            raise LabError("the chain is not protected")

    def copied_flows(self) -> int:
        return int(self._lab.control(self.standby.name).read("box0/rw.size"))

    def take_over(self, silent_since: float) -> None:
        """It waits for as long as keepalived would."""
        time.sleep(max(silent_since + takeover_seconds(self._heartbeat) - time.monotonic(), 0))
        chain.recover(self._lab, hung=[self.active.name])

    def check_taken_over(self) -> None:
        if self._lab.plan.ring[0] != self._spare:
            raise LabError("the spare did not take over")


Nat = PawlNat | LinuxNat


@contextmanager
def new_nat(run: Trial, heartbeat: float = CALM_HEARTBEAT) -> Iterator[tuple[Site, Nat]]:
    with runner.new_lab() as lab:
        if run.system == "pawl":
            site = Site(lab, words=run.options.settings)
            yield site, PawlNat(site, heartbeat)
        else:
            yield Site(lab), LinuxNat(lab, heartbeat, run.system == "conntrackd")


def timed(site: Site, nat: Nat, load: Callable[[], tuple[float, float]]) -> tuple[float, float]:
    """`load` returns its units of work and its seconds. This gives units a second, and ns a unit.

    The kernel forwards on whoever's time, so only whole machines can be compared.
    """
    machines = [nat.active, nat.standby] if site.lab.is_testbed else [nat.active]
    before = sum(map(machine_cpu_ns, machines))
    units, seconds = load()
    spent = sum(map(machine_cpu_ns, machines)) - before
    nat.check_steady()
    return units / seconds, spent / units


def expect_copies(nat: Nat, least: int) -> None:
    if isinstance(nat, LinuxNat) and not nat.is_synchronised:
        return
    wait_for(f"{least} flows to be copied", lambda: nat.copied_flows() >= least, 10)


def packets(run: Trial) -> Figures:
    def load() -> tuple[float, float]:
        traffic = Traffic(
            1 << 30, 1, FLOWS, run.options.size, milliseconds=run.options.milliseconds
        )
        report = site.offer(traffic)
        return report["delivered"], report["seconds"]

    with new_nat(run) as (site, nat):
        site.send(Traffic(FLOWS, 1, FLOWS))
        expect_copies(nat, FLOWS)
        rate, cost = timed(site, nat, load)
    return {"rate": rate / 1000, "CPU": cost / 1000}


def stream(run: Trial) -> Figures:
    with new_nat(run) as (site, nat):
        lab = site.lab
        lab.serve(lab.host("server"), PORT, "bulk", *bulk.server_command(PORT))
        client, to = lab.host("client"), (chain.SERVER, PORT)
        rate, cost = timed(
            site, nat, lambda: bulk.transfer(client, to, "out", run.options.milliseconds)
        )
        expect_copies(nat, 1)
    return {"rate": rate * 8 / 1e9, "CPU": cost}


def connections(run: Trial) -> Figures:
    seconds = math.ceil(run.options.milliseconds / 1000)

    def load() -> tuple[float, float]:
        thousands = loads.run_wrk(site.lab, seconds, loads.CLOSING, chain.SERVER)
        return thousands * 1000 * seconds, seconds

    with new_nat(run) as (site, nat):
        loads.start_nginx(site.lab)
        rate, cost = timed(site, nat, load)
        # Clients reuse their ports, so there can be fewer flows than there were connections.
        expect_copies(nat, min(int(rate * seconds) // 2, FLOWS))
    return {"rate": rate / 1000, "CPU": cost / 1000}


def judge(lives: list[Life], cut: float) -> Figures:
    """`cut` is just after the links were cut."""
    exposed = [life for life in lives if life.is_open_at(cut)]
    if not exposed:
        raise LabError("no connection was open at the power-off")
    openings = sorted(life.opened for life in lives if life.opened)
    outage = max(later - earlier for earlier, later in pairwise(openings) if earlier <= cut)
    lost = sum(life.completed is None for life in exposed)
    failed = sum(life.completed is None for life in lives)
    counts = {"open": len(exposed), "lost": lost, "others failed": failed - lost}
    return counts | {"outage": outage * 1000}


def failover(run: Trial) -> Figures:
    heartbeat, rest = run.options.heartbeat / 1000, run.options.rest / 1000
    # Without its state, the busy connections could only hang.
    has_state = run.system != "no sync"
    with new_nat(run, heartbeat) as (site, nat):
        ends = site.lab.host("client"), site.lab.host("server")
        busy = Echo(*ends, chain.CLIENT, BUSY_CONNECTIONS, BUSY_RATE, (chain.SERVER, PORT))
        with busy if has_state else nullcontext() as echo:
            with Churn(*ends, (chain.SERVER, CHURN_PORT), run.options.churn, rest) as churn:
                wait_for("a connection to close", lambda: any(one.completed for one in churn.lives))
                if echo:
                    echo.forget()
                nat.check_steady()
                fault = time.monotonic()
                site.lab.unplug(nat.active)
                cut = time.monotonic()
                nat.take_over(fault)
                nat.active.kill_processes()
                wait_for(
                    "a new connection",
                    lambda: any((one.opened or 0) > cut + 3 * heartbeat for one in churn.lives),
                )
            nat.check_taken_over()
            if churn.sources != {PUBLIC}:
                raise LabError(f"the server saw {', '.join(churn.sources)}, and not the NAT")
            figures = judge(churn.lives, cut)
            if figures["outage"] < run.options.heartbeat:
                raise LabError("connections never stopped opening, so the fault missed them")
            if echo:
                figures["stall"] = echo.times().stall
                echo.check()
    return figures


def rate_cases(
    name: str, trial: Callable[[Trial], Figures], rate: str, cost: str
) -> Callable[[argparse.Namespace], list[Case]]:
    measures = [Measure("rate", rate), Measure("CPU", cost, lower_is_better=True)]
    return lambda _: [Case(name, trial, measures, SYSTEMS, baseline="conntrackd")]


def failover_cases(options: argparse.Namespace) -> list[Case]:
    if options.heartbeat % 10 or options.heartbeat > 300:
        raise LabError("--heartbeat is a multiple of 10, as VRRP demands, and at most 300")
    measures = [
        Measure("open", "connections", 0),
        *(Measure(name, "connections", 0, True) for name in ("lost", "others failed")),
        *(Measure(name, "ms", 0, True) for name in ("outage", "stall")),
    ]
    none_lost = Target("lost", at_most=0, systems=["pawl"], in_every_trial=True)
    return [Case("failover", failover, measures, SYSTEMS, targets=[none_lost])]


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(trials=3)
    runner.add_number(parser, "--milliseconds", 1000, "of each load")
    runner.add_number(parser, "--size", 256, "of a UDP frame")
    runner.add_number(parser, "--churn", 500, "new connections a second during the power-off")
    runner.add_number(parser, "--rest", 1000, "milliseconds for which each of them stays open")
    runner.add_number(parser, "--heartbeat", 20, "milliseconds between VRRP's heartbeats")


EXPERIMENT = Experiment(
    "conntrack",
    __doc__,
    {
        "packets": rate_cases("packets", packets, "k packets/s", "µs a packet"),
        "stream": rate_cases("stream", stream, "Gbit/s", "ns a byte"),
        "connections": rate_cases("connections", connections, "k/s", "µs a connection"),
        "failover": failover_cases,
    },
    add_options,
    quick={"milliseconds": 200, "churn": 100, "rest": 300, "heartbeat": 100},
    packages=["conntrackd", "keepalived", "nftables", "wrk"],
)

if __name__ == "__main__":
    runner.launch(EXPERIMENT)
