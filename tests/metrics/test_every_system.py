"""Every system gives one account of itself, in its status, handlers, metrics and log."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module

import pytest

from failover.rig import PATIENT, as_settings
from metrics.page import PORT, pawlctl, scrape
from pawl_lab import pair, phases
from pawl_lab.transfers import CURL
from pawl_lab.waiting import wait_for
from support.click_package import build_package, host_params

CORE = ("role", "protected", "degraded", "epoch")


def fetch(lab):
    return *CURL, f"http://{lab.plan.facts['service']}/"


def fetch_by_socks(lab):
    return *CURL, "--noproxy", "", "--socks5", lab.plan.facts["service"], f"http://{pair.SERVER}/"


def fetch_from_server2(lab):
    ports = phases.ports_to(lab, "server2", lab.address("client"), iter(range(20000, 30000)))
    return *fetch(lab), "--local-port", str(next(ports))


def ask_redis(_lab):
    return "redis-cli", "-h", pair.VIP, "incr", "visits"


def power_off(node):
    return lambda lab: lab.kill(node)


def break_the_witnesses_disk(lab):
    (lab.directory / "witness.state.new").mkdir()
    lab.kill("node1")  # Its replica asks for an epoch.


@dataclass
class System:
    scenario: str
    # An element, and one of its numbers that a client's request raises.
    element: str
    number: str
    settings: dict = field(default_factory=lambda: {"TIMEOUT": PATIENT})
    request: Callable = fetch
    fault: Callable = field(default_factory=lambda: power_off("node1"))
    node: str = "node2"  # The one that is watched. It outlives the fault.
    roles: tuple = ("replica", "primary")  # Before the fault, and after it.
    core: tuple = CORE
    prefix: str = "hatcp"  # Of its counters' metrics.
    alarm: str = "unprotected"  # In its log.


TWO_SERVERS = {"TIMEOUT": PATIENT, "SERVERS": 2, "STORE": "ts"}
SYSTEMS = {
    "proxy": System("proxy", "proxy", "proxy_sessions_total"),
    "balancer": System("balancer", "balancer", "l7_requests_total"),
    "socks": System("socks", "socks", "socks_connected_total", request=fetch_by_socks),
    "wan": System("wanopt", "wan", "wan_sent_bytes_total", fault=power_off("near1"), node="near2"),
    "acceltcp": System("splice", "accel", "acceltcp_splices_total"),
    "fttcp": System("fttcp_redis", "ft", "fttcp_log_bytes", request=ask_redis),
    "cluster": System(
        "cluster",
        "from",
        'device_received_frames_total{device="eth0"}',
        {"TIMEOUT": PATIENT, "NODES": 2, "LACP": "false"},
        roles=("primary", "primary"),
    ),
    "witness": System(
        "proxy",
        "metrics",
        "metrics_scrapes_total",
        {"TIMEOUT": PATIENT, "WITNESS": "true"},
        fault=break_the_witnesses_disk,
        node=pair.WITNESS,
        roles=("witness", "witness"),
        core=("role", "degraded"),
        prefix="witness",
        alarm="no epoch can be granted",
    ),
    "chain": System(
        "chain_manual",
        "monitor",
        "middlebox_seen_packets_total",
        {},
        roles=("primary", "primary"),
        prefix="ftc",
        alarm="BROKEN",
    ),
    "trods-server": System(
        "trods",
        "to",
        'device_sent_frames_total{device="eth0"}',
        TWO_SERVERS,
        request=fetch_from_server2,
        fault=power_off("server1"),
        node="server2",
        roles=("server", "server"),
        core=("role", "protected", "degraded"),
        prefix="trods",
    ),
    "trods-balancer": System(
        "trods",
        "to",
        'device_sent_frames_total{device="eth0"}',
        TWO_SERVERS,
        fault=power_off("server1"),
        node="balancer",
        roles=("balancer", "balancer"),
        core=("role", "degraded"),
        prefix="trods_balancer",
    ),
}


def agreed_status(lab, system):
    """The node's status, once its handlers and its metrics have been seen to say the same."""
    control = lab.control(system.node)
    earlier, page = control.status(), scrape(lab.host(system.node))
    status = json.loads(pawlctl(control, "status", "--json").stdout)

    assert tuple(name for name in status if name in CORE) == system.core
    assert page.get("role", role=status["role"]) == 1
    assert control.read("ha.role") == status["role"]
    for name in CORE[1:]:
        assert page.get(name) == status.get(name), name
        if name in status:
            assert json.loads(control.read(f"ha.{name}")) == status[name], name

    for name, value in page.counters(system.prefix, status["counters"]).items():
        assert earlier["counters"][name] <= value <= status["counters"][name], name
    # Nor has the page any counter that the status lacks.
    own = [name for name, labels in page.samples if ("element", "ha") in labels]
    assert len(status["counters"]) == sum(name.endswith("_total") for name in own)
    assert sum(map(len, status["elements"].values())) == len(page.samples) - len(own)
    return status


@pytest.mark.parametrize("click", host_params())
@pytest.mark.parametrize("system", SYSTEMS.values(), ids=SYSTEMS)
def test_all_agree_and_degraded_is_loud(site, system, click):
    lab, _ = site
    host = build_package(click).settings if click else {}
    scenario = import_module(f"pawl_lab.scenarios.{system.scenario}")
    scenario.up(lab, as_settings(system.settings | host | {"METRICS": PORT}))
    control = lab.control(system.node)

    def wait_until(role, degraded):
        def seen():
            status = control.status()
            return status["role"], status["degraded"], status.get("protected", not degraded)

        expected = role, degraded, not degraded
        wait_for(f"the status {expected}", lambda: seen() == expected, detail=seen)

    wait_until(system.roles[0], degraded=False)
    lab.host("client").run(*system.request(lab))
    before = agreed_status(lab, system)
    assert not before["degraded"]
    assert before["elements"][system.element][system.number] > 0

    logged = len(lab.log(system.node).read_text())
    system.fault(lab)
    wait_until(system.roles[1], degraded=True)
    wait_for("the alarm", lambda: system.alarm in lab.log(system.node).read_text()[logged:])
    assert agreed_status(lab, system)["degraded"]
    text = pawlctl(control, "status").stdout
    for line in (f"role +{system.roles[1]}", "degraded +YES", "counters", f"  {system.element}"):
        assert re.search(f"^{line}$", text, re.MULTILINE), line
