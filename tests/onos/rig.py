"""The site that ONOS runs, with the means to load it, to break it and to watch it."""

import json
import os
import signal
from collections import defaultdict
from contextlib import contextmanager

from chain.rig import Load
from pawl_lab.control import Control
from pawl_lab.flows import Flows
from pawl_lab.lab import SWITCH
from pawl_lab.orchestrated import API, HOST_PORTS, ch_rec
from pawl_lab.rules import Rules
from pawl_lab.waiting import wait_for
from support.back_off import limit_back_off

# A busy machine then raises few false alarms. A power-off is still seen at once, at the port.
PATIENT = "FAILURE_TIMEOUT=1000"
# Seconds. After ONOS restarts, a switch that it has given no rule keeps its old ones for 120.
STRAY_RULES = 150
HOSTS = "10.78.0.1-10.78.0.100"


def add_address(stack, host, address, device="eth0"):
    """Until the test ends, since the site is shared."""
    host.ip(f"address add {address} dev {device}")
    stack.callback(host.ip, f"address delete {address} dev {device}")


def chain_rules(site):
    """The rules on all switches that name a port in, as each of a chain's or a pair's does."""
    return [rule for switch in site.switches for rule in switch.rules() if "in_port" in rule]


def wait_cut_off(site, host):
    port = f"in_port={HOST_PORTS + int(host.removeprefix('node'))},"
    wait_for("its port to be cut off", lambda: port not in "".join(chain_rules(site)))


def running_nodes(lab):
    return [node for name in lab.nodes() for node in lab.agent_nodes(name) or ()]


def asked_for(site):
    def without(elements, *names):
        return [{key: one[key] for key in one if key not in names} for one in elements]

    return (
        without(site.get("/chains")["chains"], "status"),
        without(site.get("/pairs")["pairs"], "status"),
        without(site.get("/hosts")["hosts"], "agentAnswers", "linkUp", "types"),
        site.get("/links"),
        site.get("/edges"),
    )


def check_refused(site, request, body, status, cause):
    method, path = request.split()
    if not isinstance(body, bytes | None):
        body = json.dumps(body).encode()
    before = asked_for(site)
    answer = site.onos.rest.request(method, API + path, body)
    assert answer.status == status, (request, answer.body)
    assert cause in answer.json()["error"]
    assert asked_for(site) == before


def reset(site):
    """Undoes whatever a test did to the chains, the pairs, the hosts' power and ONOS."""
    lab = site.lab
    if not lab.host("onos").processes():
        site.onos.start()
    for kind in ("chains", "pairs"):
        for deployed in site.get(f"/{kind}")[kind]:
            site.delete(f"/{kind}/{deployed['name']}")
    for name in lab.nodes():
        if lab.agent_nodes(name) is None:
            lab.kill(name)
            lab.start(name)
    wait_for("the nodes to stop", lambda: not running_nodes(lab), detail=lambda: running_nodes(lab))
    wait_for(
        "the rules to go", lambda: not chain_rules(site), STRAY_RULES, lambda: chain_rules(site)
    )
    site.wait_hosts()


class Rig:
    def __init__(self, site, stack):
        self.site, self.lab, self.stack = site, site.lab, stack
        self.client, self.server = self.lab.host("client"), self.lab.host("server")
        rule = 'iifname "eth0" meta l4proto { tcp, udp } counter'
        self._arrivals = [
            Rules(host, "inet arrivals", ["prerouting"], rule)
            for host in (self.client, self.server)
        ]
        for rules in self._arrivals:
            stack.callback(rules.remove)
        for host in (self.client, self.server):
            limit_back_off(stack, host)

    # Traffic.

    def start(self, chain=None):
        """Deploys a chain, by default Ch-Rec at f=1, and returns a load that runs through it."""
        self.site.deploy(chain or ch_rec())
        # More would overflow the switches' sockets, and TCP would spend the test backing off.
        return Load(self, self.lab.address("server"), write_size=2000, pause=0.2)

    def flows(self, address):
        return self.stack.enter_context(Flows(self.client, self.server, address))

    def finish(self, load):
        """Every byte arrives, the monitor missed no packet, and the chain is fully protected."""
        load.finish()
        self.site.wait_running()
        delivered = sum(rules.packets() for rules in self._arrivals)
        assert self.counter(1, "box/monitor.count") >= delivered > 0
        self.wait_copies()

    # Watching. A node is given by its position.

    def node(self, position, chain="edge"):
        wanted = self.site.status(chain)["nodes"][position]
        (found,) = [one for one in self.lab.agent_nodes(wanted["host"]) if one.id == wanted["id"]]
        return found

    def control(self, position, chain="edge"):
        return Control(self.node(position, chain).socket)

    def counter(self, position, handler, chain="edge"):
        return int(self.control(position, chain).read(handler))

    def pid(self, position):
        return self.node(position).pid

    def wait_busy(self, position):
        """Proves that a fault there would hit live traffic."""
        before = self.counter(position, "ha.transactions")
        wait_for("a busy node", lambda: self.counter(position, "ha.transactions") != before)

    def wait_copies(self, name="edge"):
        """Each middlebox's state has f + 1 equal copies, on as many hosts."""
        chain = self.site.get(f"/chains/{name}")

        def copies():
            groups = defaultdict(dict)
            for position, host in enumerate(self.site.ring(name)):
                for line in self.control(position, name).read("ha.digests").splitlines():
                    groups[line.split()[0]][host] = line
            return groups

        def agree():
            shapes = [(len(lines), len(set(lines.values()))) for lines in copies().values()]
            return shapes == [(chain["failures"] + 1, 1)] * len(chain["middleboxes"])

        wait_for("the copies to agree", agree, detail=copies)

    @contextmanager
    def events(self, chain="edge"):
        """Gives a list, which afterwards holds the events that came meanwhile."""
        known, events = self.site.events(chain)[-1]["number"], []
        yield events
        wait_for("an event", lambda: self.site.events(chain, known))
        events += self.site.events(chain, known)

    def all_spares(self):
        """Once ONOS lists every other host."""
        others = set(self.lab.nodes()) - set(self.site.ring())
        status = self.site.wait_status("to list its spares", lambda now: {*now["spares"]} == others)
        return status["spares"]

    # Breaking.

    def power_off(self, *positions):
        """Returns the hosts' names."""
        ring = self.site.ring()
        for position in positions:
            self.lab.kill(ring[position])
        return tuple(ring[position] for position in positions)

    def pause(self, pids):
        for pid in pids:
            os.kill(pid, signal.SIGSTOP)

    @contextmanager
    def holding_recoveries(self):
        """No node can fetch state meanwhile. Gives a function that waits until one has tried."""
        rule = f"ip saddr {HOSTS} ip daddr {HOSTS} counter drop"
        rules = Rules(self.lab.host(SWITCH), "bridge hold", ["prerouting"], rule)
        try:
            yield lambda: wait_for("a node to ask for state", rules.packets)
        finally:
            rules.remove()

    @contextmanager
    def disturbing(self, load):
        """Flows are being opened throughout, and afterwards all of them work."""
        with load.opening():
            load.wait_new_flows()
            yield
            load.wait_new_flows()
        load.check()
