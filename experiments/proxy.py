"""Pawl's proxy against one-thread HAProxy, in interleaved trials on the same topology."""

import argparse
import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import _report as report
import _runner as runner
from _runner import Case, Experiment, Measure, Sweep, Target, Trial
from pawl_lab import LabError, nginx, pair
from pawl_lab.lab import Lab
from pawl_lab.settings import Settings

# The server listens here, be it nginx or iperf3, and so does the proxy.
PORT = 80
WRK_CONNECTIONS = 64
PACKAGES = ("haproxy", "iperf3", "wrk")

HAPROXY = """\
global
    nbthread 1
    maxconn 2000
defaults
    mode tcp
    timeout connect 5s
    timeout client 60s
    timeout server 60s
    {options}
listen proxy
    bind {vip}:{port}
    server backend {server}:{port}
"""


def iperf3(lab: Lab, seconds: int) -> float:
    lab.serve(lab.host("server"), PORT, "iperf3", "iperf3", "--server", "--port", PORT)
    return run_iperf3(lab, seconds, (pair.VIP, PORT))


def run_iperf3(lab: Lab, seconds: int, to: tuple[str, int], wrapper: Sequence[str] = ()) -> float:
    command = f"iperf3 --client {to[0]} --port {to[1]} --time {seconds} --json"
    result = json.loads(lab.host("client").run(*wrapper, *command.split(), timeout=seconds + 30))
    if "error" in result:
        raise LabError(f"iperf3: {result['error']}")
    return float(result["end"]["sum_received"]["bits_per_second"]) / 1e9


def wrk(lab: Lab, seconds: int, headers: tuple[str, ...] = ()) -> float:
    nginx.start(lab, lab.host("server"))
    (nginx.docroot(lab) / "1k").write_bytes(os.urandom(1024))
    return run_wrk(lab, seconds, headers)


def run_wrk(
    lab: Lab,
    seconds: int,
    headers: tuple[str, ...],
    address: str = pair.VIP,
    connections: int = WRK_CONNECTIONS,
    wrapper: Sequence[str] = (),
) -> float:
    command = f"wrk -t1 -c{connections} -d{seconds} http://{address}:{PORT}/1k"
    output = lab.host("client").run(*wrapper, *command.split(), *headers, timeout=seconds + 30)
    rate = re.search(r"Requests/sec: *([\d.]+)", output)
    if not rate or not float(rate[1]) or "Socket errors" in output or "Non-2xx" in output:
        raise LabError(f"wrk saw errors:\n{output}")
    return float(rate[1]) / 1000


@dataclass(frozen=True)
class Race:
    load: Callable[[Lab, int], float]
    unit: str
    target: float
    replicated: bool = True
    splicing: bool = False


RACES = {
    "bulk-unreplicated": Race(iperf3, "Gbit/s", 1.0, replicated=False, splicing=True),
    "bulk": Race(iperf3, "Gbit/s", 1.0),
    "keep-alive": Race(wrk, "k requests/s", 0.8),
    "short": Race(partial(wrk, headers=("-H", "Connection: close")), "k requests/s", 0.8),
}


def build_site(lab: Lab, nodes: int, words: list[str]) -> None:
    settings = Settings.parse([*words, f"NODES={nodes}", f"BACKEND={pair.SERVER}:{PORT}"])
    pair.add_endpoints(lab, settings)
    pair.add_nodes(lab, settings, "hatcp/proxy.click")


def protection(lab: Lab) -> list[str]:
    """Protection cannot lapse and return without one of these changing."""
    handlers = ("role", "protected", "epoch", "replicas_lost", "takeovers", "divergences")
    return [
        f"{node} {handler} {lab.control(node).read(f'ha.{handler}')}"
        for node in lab.nodes()
        for handler in handlers
    ]


@contextmanager
def protected_throughout(lab: Lab) -> Iterator[None]:
    before = protection(lab)
    yield
    if changes := [fact for fact in protection(lab) if fact not in before]:
        logs = "".join(lab.log(node).read_text() for node in lab.nodes())
        raise LabError(f"the trial was not protected throughout: {', '.join(changes)}\n{logs}")


def try_pawl(lab: Lab, race: Race, options: argparse.Namespace) -> float:
    build_site(lab, 2 if race.replicated else 1, options.settings)
    if not race.replicated:
        return race.load(lab, options.seconds)
    with protected_throughout(lab):
        return race.load(lab, options.seconds)


def start_haproxy(lab: Lab, configuration: str) -> None:
    node, file = lab.host("node1"), lab.directory / "haproxy.cfg"
    node.ip(f"address add {pair.VIP}/24 dev eth0")
    file.write_text(configuration)
    lab.serve(node, PORT, "haproxy", "haproxy", "-db", "-f", file)


def build_haproxy_site(lab: Lab, splicing: bool) -> None:
    build_site(lab, 0, [])
    splice = "option splice-request\n    option splice-response" if splicing else ""
    start_haproxy(lab, HAPROXY.format(options=splice, vip=pair.VIP, server=pair.SERVER, port=PORT))


def try_haproxy(lab: Lab, race: Race, options: argparse.Namespace) -> float:
    build_haproxy_site(lab, race.splicing)
    return race.load(lab, options.seconds)


def trial(race: Race, run: Trial) -> dict[str, float]:
    attempt = try_pawl if run.system == "pawl" else try_haproxy
    with runner.new_lab() as lab:
        return {"rate": attempt(lab, race, run.options)}


def cases(name: str, _: argparse.Namespace) -> list[Case]:
    race, systems = RACES[name], ("haproxy", "pawl")

    def entries(sweep: Sweep, _: str) -> dict[str, Any]:
        rates = {system: report.summarise(sweep.values("rate", system)) for system in systems}
        return {
            name: {"unit": race.unit, "ratio": sweep.ratio("rate"), "target": race.target} | rates
        }

    return [
        Case(
            name,
            partial(trial, race),
            [Measure("rate", race.unit)],
            systems,
            baseline="haproxy",
            targets=[Target("rate", at_least=race.target, of="baseline")],
            entries=entries,
        )
    ]


def add_seconds(parser: argparse.ArgumentParser) -> None:
    runner.add_number(parser, "--seconds", 5, "the length of a trial")


EXPERIMENT = Experiment(
    "proxy",
    __doc__,
    {name: partial(cases, name) for name in RACES},
    add_seconds,
    quick={"seconds": 1},
    packages=PACKAGES,
)

if __name__ == "__main__":
    runner.launch(EXPERIMENT)
