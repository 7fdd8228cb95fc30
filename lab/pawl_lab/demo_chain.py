"""The chain's demo: curl deploys a chain, and its NAT is powered off during two downloads."""

import json
import os
import shlex

from . import LabError, nginx, onos
from .lab import Lab
from .orchestrated import REST, Json, Site
from .scenarios import chain as scenario
from .settings import Settings
from .transfers import CURL, MEGABITS, MIB, Transfer, conclude, watch

SIZE = 32 * MIB
NAT_POSITION = 2


def run(name: str, settings: Settings) -> int:
    if settings.get("FAILURES") == "0" or settings.get("SPARES") == "0":
        raise LabError("the demo powers a node off: FAILURES and SPARES are at least 1")
    onos.build()
    print("Starting ONOS, Open vSwitch, hosts with agents, a client and nginx.", flush=True)
    with Lab(name) as lab:
        site = scenario.up(lab, Settings(settings, DEPLOY="false"))
        deploy(site)
        transfers = start_downloads(lab)
        victim, known = site.ring()[NAT_POSITION], site.events()[-1]["number"]
        watch(lab, transfers, victim, "NAT")
        print_chain(site.wait_running(without=(victim,)))
        for event in site.events(after=known):
            print_event(event)
        return conclude(lab, transfers)


def deploy_command(chain: Json) -> str:
    """For a shell, laid out to be read."""
    head = json.dumps({name: chain[name] for name in chain if name != "middleboxes"})[1:-1]
    boxes = ",\n    ".join(map(json.dumps, chain["middleboxes"]))
    body = f'{{\n  {head},\n  "middleboxes": [\n    {boxes}]}}'
    return (
        f"curl -sS -u {onos.USER}:{onos.PASSWORD} -H 'Content-Type: application/json' \\\n"
        f"  {REST}/chains -d {shlex.quote(body)}"
    )


def deploy(site: Site) -> None:
    command = deploy_command(site.wanted)
    print(f"Deploying a chain from the client:\n\n{command}\n", flush=True)
    # The user's proxy is out of the lab's reach.
    answer = site.lab.host("client").run("env", "no_proxy=*", "sh", "-c", command)
    if not site.get("/chains")["chains"]:
        raise LabError(f"ONOS did not take the chain: {answer}")
    print_chain(site.wait_running())


def print_chain(status: Json) -> None:
    nodes = [f"{node.get('type', 'replica')} on {node['host']}" for node in status["nodes"]]
    spares = ", ".join(status["spares"]) or "none"
    print(f"The chain is {status['state']}: {', '.join(nodes)}. Spares: {spares}.", flush=True)


def print_event(event: Json) -> None:
    print(f"ONOS reports it {event['kind']}: {event['message']}.")
    if times := event.get("milliseconds"):
        phases = ("detection", "initialization", "state", "rerouting")
        print("  " + ", ".join(f"{phase} {times[phase]:.0f} ms" for phase in phases))


def start_downloads(lab: Lab) -> list[Transfer]:
    lab.host("server").limit_rate("eth0", MEGABITS)
    url = f"http://{lab.plan.facts['service']}"
    print(f"curl downloads two files of {SIZE // MIB} MiB from {url}/", flush=True)
    names = ("first", "second")
    for name in names:
        (nginx.docroot(lab) / name).write_bytes(os.urandom(SIZE))

    def start(name: str) -> Transfer:
        copy, title = lab.directory / name, f"{name} file"
        words = (*CURL, "--no-buffer", "-o", copy, f"{url}/{name}")
        curl = lab.spawn(lab.host("client"), title, *words)
        return Transfer(title, nginx.docroot(lab) / name, copy, curl)

    return [start(name) for name in names]
