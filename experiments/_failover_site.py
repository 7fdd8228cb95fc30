"""A replicated proxy with timed connections through it, and the events that may stall them."""

import argparse
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

import _runner as runner
from _echo import PORT, Echo
from _runner import Figures
from pawl_lab import LabError, ctl_switchover, pair, paths
from pawl_lab.lab import SWITCH, Lab
from pawl_lab.settings import Settings
from pawl_lab.waiting import wait_for

CLIENT = pair.address("data", 10)
# Each has two descriptors, and a process may be limited to about 20,000.
IDLE_PER_PROCESS = 8000
# The idle connections come from further addresses of the client's, one for each process.
IDLE_HOSTS = range(30, 100)
MOST_IDLE = IDLE_PER_PROCESS * len(IDLE_HOSTS)
# Of the 64,512 ports that the proxy has for each address, so that a free one is easy to find.
SESSIONS_PER_SOURCE = 50_000
# Long enough for a stall of several retransmission timeouts to show.
WATCH_SECONDS = 1.5
SWITCHOVER_WATCH_SECONDS = 0.25


def lengthen_sync_link(lab: Lab, microseconds: int) -> None:
    """Puts a delay each way between two nodes, in place of the bridge."""
    switch = lab.host(SWITCH)
    left, right = (lab.port(node, "eth1") for node in lab.nodes())
    switch.ip(*(f"link set dev {port} nomaster" for port in (left, right)))
    words = (f"left={left}", f"right={right}", f"microseconds={microseconds}")
    lab.spawn(switch, "delay", paths.pawl().with_name("pawl-delay"), *words)


class Site:
    def __init__(self, lab: Lab, stack: ExitStack, words: list[str], idle: int) -> None:
        self.lab, self._stack = lab, stack
        settings = Settings.parse([*words, f"BACKEND={pair.SERVER}:{PORT}"])
        if more := idle // SESSIONS_PER_SOURCE:
            sources = (pair.address("data", 101 + index) for index in range(more + 1))
            settings.setdefault("SOURCES", " ".join(sources))
        self.server = pair.add_endpoints(lab, settings)
        self.client = lab.host("client")
        pair.add_nodes(lab, settings, "hatcp/proxy.click")
        self._echoes: list[Echo] = []
        for host, opened in zip(IDLE_HOSTS, range(0, idle, IDLE_PER_PROCESS), strict=False):
            source = pair.address("data", host)
            self.client.ip(f"address add {source}/24 dev eth0")
            self.connect(min(IDLE_PER_PROCESS, idle - opened), 0, source)

    def connect(self, count: int, rate: int, source: str = CLIENT) -> Echo:
        echo = self._stack.enter_context(Echo(self.client, self.server, source, count, rate))
        self._echoes.append(echo)
        return echo

    def check(self) -> None:
        for echo in self._echoes:
            echo.check()

    def counter(self, node: str, name: str) -> int:
        return int(self.lab.control(node).read(f"ha.{name}"))

    def settled_primary(self) -> str:
        """A false alarm while the connections were opened may have swapped the roles."""
        nodes = [node for node in self.lab.nodes() if self.lab.role(node) != "off"]
        if len(nodes) > 1:
            wait_for("protection", lambda: all(pair.is_protected(self.lab, one) for one in nodes))
        return self.lab.node("primary").name

    # Events. Each has happened by the time that its block runs, and is confirmed afterwards:
    # questions to the nodes in between would take their time, and add to the stall.

    @contextmanager
    def switchover(self, primary: str) -> Iterator[None]:
        self.lab.control(primary).write("ha.switchover", b"")
        yield
        ctl_switchover.await_outcome(self.lab.control(primary), 10)

    @contextmanager
    def crash(self, primary: str) -> Iterator[None]:
        (replica,) = set(self.lab.nodes()) - {primary}
        takeovers = self.counter(replica, "takeovers")
        self.lab.unplug(self.lab.host(primary))
        yield
        self.lab.kill(primary)
        if self.counter(replica, "takeovers") != takeovers + 1:
            raise LabError(f"{replica} did not take over exactly once")

    @contextmanager
    def join(self, primary: str) -> Iterator[None]:
        (joiner,) = set(self.lab.nodes()) - {primary}
        self.lab.spawn(self.lab.host(joiner), joiner, *self.lab.plan.hosts[joiner].command)
        wait_for("the join", lambda: self.lab.role(joiner) == "replica", 60)
        yield
        if self.settled_primary() != primary:
            raise LabError("the node that joined became the primary")


@contextmanager
def new_site(words: list[str], idle: int = 0) -> Iterator[Site]:
    with runner.new_lab() as lab, ExitStack() as stack:
        yield Site(lab, stack, words, idle)


def stall_at(
    event: Callable[[Site, str], AbstractContextManager[None]],
    settings: list[str],
    options: argparse.Namespace,
    total: int = 0,
    seconds: float = WATCH_SECONDS,
) -> Figures:
    """Idle connections make up the total. The busy ones are the newest, and so are swept last."""
    with new_site([*settings, *options.settings], max(total - options.connections, 0)) as site:
        echo = site.connect(options.connections, options.rate)
        primary = site.settled_primary()
        echo.watch(seconds)  # The opening is not what is measured.
        calm = echo.watch(seconds)
        with event(site, primary):
            times = echo.watch(seconds)
        site.check()
    return {"stall": times.stall, "silence": times.silence, "no_fault": calm.stall}
