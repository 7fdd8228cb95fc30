"""A pair that ONOS deploys, with the means to load it, to break it and to watch it."""

from contextlib import contextmanager

from onos.rig import add_address
from pawl_lab.control import Control
from pawl_lab.orchestrated import PAIR_BACKEND, WEB_PAIR
from pawl_lab.pair import VIP
from pawl_lab.traffic import ENDLESS, Traffic
from pawl_lab.waiting import wait_for
from support.resets import Resets

CONNECTIONS = 20
SERVICE = (VIP, WEB_PAIR["port"])
BACKEND_PORT = 9100
# Long enough that a busy machine raises no false alarm.
TIMEOUT_MS = 500
PAIR = WEB_PAIR | {"backend": f"{PAIR_BACKEND}:{BACKEND_PORT}", "timeout": TIMEOUT_MS}


class PairRig:
    def __init__(self, site, stack):
        self.site, self.lab, self.stack = site, site.lab, stack
        self.client, self.server = self.lab.host("client"), self.lab.host("server")
        add_address(stack, self.server, f"{PAIR_BACKEND}/24")

    # Traffic.

    def start(self, **changes):
        """Deploys the pair, and returns connections through it on which both ends keep writing."""
        self.site.deploy_pair(PAIR | changes)
        return self.load()

    def load(self, backend=None):
        """`backend` is a host, by default the server."""
        self._resets = []
        for host in (self.client, self.server):
            self._resets.append(Resets(host, f"ip saddr {VIP}"))
            self.stack.callback(self._resets[-1].remove)
        # More would overflow the switches' sockets, and TCP would spend the test backing off.
        traffic = Traffic(self.client, backend or self.server, BACKEND_PORT, 2000)
        self.stack.enter_context(traffic)
        traffic.pause = 0.1
        traffic.send(ENDLESS)
        traffic.connect(SERVICE, CONNECTIONS)
        traffic.wait_fresh_bytes()
        return traffic

    def finish(self, traffic):
        """The first connections, and one more, deliver every byte and close without a RST."""
        traffic.connect(SERVICE, 1)
        assert traffic.finish() == CONNECTIONS + 1
        self.site.wait_protected()
        for host in self.hosts():
            wait_for("the last close", lambda host=host: self.counter(host, "connections") == 0)
            assert self.counter(host, "divergences") == 0
        assert [rules.packets() for rules in self._resets] == [0, 0]

    # Watching. A node is given by its host's name.

    def status(self):
        return self.site.get("/pairs/web")["status"]

    def hosts(self):
        """The primary's and the replica's, once ONOS says that there is one of each."""

        def by_role(status):
            return {node["role"]: node["host"] for node in status["nodes"]}

        status = self.site.wait_pair(
            "to have a primary and a replica",
            lambda now: by_role(now).keys() == {"primary", "replica"},
        )
        return by_role(status)["primary"], by_role(status)["replica"]

    def all_spares(self):
        """Once ONOS lists every other host. A test that kills the spares must miss none."""
        others = set(self.lab.nodes()) - set(self.hosts())
        status = self.site.wait_pair("to list its spares", lambda now: {*now["spares"]} == others)
        return status["spares"]

    def node(self, host):
        (found,) = [node for node in self.lab.agent_nodes(host) if node.chain.startswith("web-")]
        return found

    def read(self, host, handler):
        return Control(self.node(host).socket).read(f"ha.{handler}")

    def counter(self, host, name):
        return int(self.read(host, name))

    def wait_serving(self, host):
        wait_for(f"{host} to serve", lambda: self.read(host, "serving") == "true")

    def wait_state(self, state):
        return self.site.wait_pair(f"to be {state}", lambda now: now["state"] == state)

    @contextmanager
    def events(self, last):
        """Gives a list, which afterwards holds the events up to one of the kind `last`."""
        known, events = self.site.get("/events")["events"][-1]["number"], []
        yield events

        def kinds():
            return [event["kind"] for event in self.site.events("web", known)]

        wait_for(f"the event {last}", lambda: last in kinds(), detail=kinds)
        events += self.site.events("web", known)

    # Breaking.

    @contextmanager
    def losing_primary(self, traffic):
        """Gives the two hosts. The block must stop the primary, in the middle of the traffic."""
        primary, replica = self.hosts()
        traffic.wait_fresh_bytes()
        assert self.counter(replica, "connections") == 2 * CONNECTIONS
        before = {name: self.counter(replica, name) for name in ("takeovers", "frames_snooped")}
        yield primary, replica
        self.wait_serving(replica)
        traffic.wait_fresh_bytes()
        assert self.counter(replica, "takeovers") == before["takeovers"] + 1
        # These frames were sent to the primary and never logged, so the fault hit live traffic.
        assert self.counter(replica, "frames_snooped") >= before["frames_snooped"] + CONNECTIONS
