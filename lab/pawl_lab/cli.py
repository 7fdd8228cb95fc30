"""pawl-lab: sets up, inspects, breaks and removes a lab."""

import argparse
import json
import os
import sys

from . import LabError, chain, demo, demo_chain, fttcp, generator, links, pair, scenarios, trods
from .lab import Lab, default_name
from .options import add_json
from .settings import Settings
from .signals import exit_on_signals, restore_defaults
from .soak import command as soak_command

DEMOS = {"proxy": demo.run, "chain": demo_chain.run}


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="pawl-lab",
        description="Run Pawl on test hosts in network namespaces.",
        epilog="The variable PAWL_LAB names the lab (default: pawl). Several can be up at once.",
    )
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")
    up = commands.add_parser("up", help="start a scenario and leave it running")
    up.add_argument("scenario", choices=scenarios.names())
    status = commands.add_parser("status", help="show the hosts, and each node's role")
    for command in (up, status):
        add_json(command)
    execute = commands.add_parser("exec", help="run a command on a host")
    execute.add_argument("host", metavar="HOST", help="a host's name or namespace")
    execute.add_argument("program", metavar="CMD", nargs=argparse.PARSER)
    kill = commands.add_parser("kill", help="power a node off")
    crash = commands.add_parser("crash", help="kill a node's wrapped server or web server alone")
    start = commands.add_parser("start", help="power a node on again")
    pause = commands.add_parser("pause", help="stop a node's processes")
    resume = commands.add_parser("resume", help="let them go on")
    cut = commands.add_parser("cut", help="cut a node's links")
    mend = commands.add_parser("mend", help="undo all cuts of a node's links")
    for command in (kill, crash, start, pause, resume, cut, mend):
        command.add_argument("node", metavar="NODE", help="a node's name, namespace or role")
    cut.add_argument("kind", choices=links.CUTS)
    cut.add_argument("links", metavar="LINK", nargs="*", default=[], help="default: all")
    recover = commands.add_parser("recover", help="replace a chain's dead nodes by spares")
    recover.add_argument("nodes", metavar="NODE", nargs="*", help="replace these, dead or not")
    commands.add_parser("down", help="remove the lab and end its processes")
    show = commands.add_parser("demo", help="power off a node during real transfers")
    show.add_argument("scenario", nargs="?", metavar="|".join(DEMOS), default="proxy")
    soak = commands.add_parser("soak", help="run mixed traffic through random faults, and judge it")
    soak_command.add_arguments(soak)
    for command in (up, start, show, soak):
        command.add_argument("settings", metavar="NAME=VALUE", nargs="*", default=[])
    return top


def parse_arguments() -> argparse.Namespace:
    top = parser()
    # argparse leaves over the settings that follow an option, as in `up proxy --json A=1`.
    arguments, rest = top.parse_known_args()
    takes_late_settings = arguments.command in ("up", "soak")
    if rest and (not takes_late_settings or any(word.startswith("-") for word in rest)):
        top.error(f"unrecognized arguments: {' '.join(rest)}")
    arguments.settings = [*getattr(arguments, "settings", []), *rest]
    if arguments.command == "demo" and "=" in arguments.scenario:
        arguments.settings.insert(0, arguments.scenario)
        arguments.scenario = "proxy"
    if arguments.command == "demo" and arguments.scenario not in DEMOS:
        top.error(f"the demos are {' and '.join(DEMOS)}, not {arguments.scenario!r}")
    return arguments


def print_status(lab: Lab, as_json: bool) -> None:
    status = lab.status() | generator.status(lab)
    if as_json:
        print(json.dumps(status))
        return
    rows = [*lab.plan.facts.items(), ("logs", str(lab.directory))]
    roles = {node["name"]: f"{node['role']:9} {node['control']}" for node in status["nodes"]}
    for name, plan in lab.plan.hosts.items():
        if any(plan.addresses.values()):
            rows.append((name, f"{lab.address(name):12} {roles.get(name, '')}".rstrip()))
    if generator.HOST in status:
        ports = (f"{port.device} {port.side} ({port.addr})" for port in generator.ports(lab))
        rows.append((generator.HOST, ", ".join(ports)))
    for name, value in rows:
        print(f"{name:8} {value}")


def up(lab: Lab, scenario: str, settings: Settings) -> None:
    lab.create()
    try:
        scenarios.up(scenario, lab, settings)
    except BaseException:
        lab.down()
        raise


def start(lab: Lab, node: str, changes: Settings) -> None:
    name = lab.node(node).name
    if not changes and trods.has_crashed(lab, name):
        trods.restart_web_server(lab, name)
        return
    if changes and lab.role(name) == "off":
        pair.reconfigure(lab, name, changes)
    # A node that differs from the primary stays `joining` until a switchover by snapshot.
    lab.start(name, wait=not changes and fttcp.keeps_a_log(lab, name))


def crash(lab: Lab, node: str) -> None:
    name = lab.node(node).name
    (trods.crash if lab.plan.hosts[name].web_server else fttcp.crash)(lab, name)


def dispatch(arguments: argparse.Namespace) -> int:
    lab, settings = Lab(default_name()), Settings.parse(arguments.settings)
    match arguments.command:
        case "up":
            up(lab, arguments.scenario, settings)
            print_status(lab, arguments.json)
        case "status":
            print_status(lab.load(), arguments.json)
        case "exec":
            command = lab.load().host(arguments.host).command(*arguments.program)
            restore_defaults()
            os.execv(command[0], command)
        case "kill":
            lab.load().kill(arguments.node)
        case "crash":
            crash(lab.load(), arguments.node)
        case "start":
            start(lab.load(), arguments.node, settings)
        case "pause":
            lab.load().pause(arguments.node)
        case "resume":
            lab.load().resume(arguments.node)
        case "cut":
            links.cut(lab.load(), lab.node(arguments.node).name, arguments.kind, *arguments.links)
        case "mend":
            links.mend(lab.load(), lab.node(arguments.node).name)
        case "recover":
            chain.recover(lab.load(), [lab.node(name).name for name in arguments.nodes])
            print_status(lab, as_json=False)
        case "down" if lab.exists():
            lab.load().down()
        case "demo":
            return DEMOS[arguments.scenario](f"{lab.name}-demo{os.getpid()}", settings)
        case "soak":
            return soak_command.main(lab.name, arguments, settings)
    return 0


def main() -> int:
    arguments = parse_arguments()
    exit_on_signals()
    try:
        return dispatch(arguments)
    except (LabError, OSError) as error:
        print(f"pawl-lab: {error}", file=sys.stderr)
        return 1
