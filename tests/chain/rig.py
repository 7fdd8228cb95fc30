"""A chain between real Linux hosts, with the means to load it, to break it and to watch it."""

import os
import signal
import socket
import threading
from collections import defaultdict
from contextlib import contextmanager, suppress

from pawl_lab import chain
from pawl_lab.flows import ECHO, Flows
from pawl_lab.lab import SWITCH
from pawl_lab.rules import Rules
from pawl_lab.settings import Settings
from pawl_lab.traffic import ENDLESS, Traffic
from pawl_lab.waiting import wait_for
from support.dpdk import usual_device

TCP_PORT = 9000
RING_TYPE = 0x88B6
RING_FRAMES = f"ether type {RING_TYPE}"
SO_RCVBUFFORCE = 33
ETH_P_ALL = 3


class Capture:
    """The frames that enter the switch, from now on."""

    def __init__(self, switch):
        protocol = socket.htons(ETH_P_ALL)
        self.socket = switch.call(
            lambda: socket.socket(socket.AF_PACKET, socket.SOCK_RAW, protocol)
        )
        self.socket.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 64 << 20)
        self.socket.setblocking(False)
        self._switch = switch
        self._frames = defaultdict(list)

    def sent_by(self, port):
        # Only a thread on the switch can name its ports.
        self._switch.call(self._drain)
        return self._frames[port]

    def _drain(self):
        with suppress(BlockingIOError):
            while True:
                frame, (port, _, kind, *_) = self.socket.recvfrom(1 << 17)
                if kind != socket.PACKET_OUTGOING:
                    self._frames[port].append(frame)


class Load:
    """Busy TCP connections, and the UDP flows and further connections that `opening` adds."""

    def __init__(self, rig, address, write_size=16384, pause=0.05):
        self._service = (address, TCP_PORT)
        self.udp = rig.flows(address)
        traffic = Traffic(rig.client, rig.server, TCP_PORT, write_size, self.udp.family)
        self.tcp = rig.stack.enter_context(traffic)
        self.tcp.pause = pause
        self.tcp.send(ENDLESS)
        self.tcp.connect(self._service, 10)
        self.tcp.wait_progress()

    @contextmanager
    def opening(self):
        done = threading.Event()

        def keep_opening():
            # A slow machine gets fewer a second, so that the number stays bounded.
            count = 0
            while not done.wait(0.004 * (1 + count / 20)):
                count += 1
                self.udp.open()
                if count % 4 == 0:
                    self.tcp.connect(self._service, 1)

        thread = threading.Thread(target=keep_opening)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    def wait_new_flows(self):
        answered = self.udp.answered()
        self.tcp.wait("new flows", lambda: self.udp.answered() >= answered + 10)

    def wait_outage(self):
        """Proves that a fault has hit live traffic: ten flows in a row get no answer."""

        def unanswered():
            return len(self.udp.sockets) - 1 - max(dict(self.udp.arrivals[ECHO]))

        self.tcp.wait("the outage", lambda: unanswered() >= 10)

    def check(self):
        self.udp.check_mappings()
        self.tcp.wait_progress()

    def finish(self):
        self.udp.check_mappings()
        self.tcp.pause = 0
        assert self.tcp.finish() == len(self.tcp.clients.ends) >= 10


class Rig:
    def __init__(self, lab, stack, settings):
        self.lab, self.stack, self._tables = lab, stack, 0
        settings = Settings((name, str(value)) for name, value in settings.items())
        self._device = settings.setdefault("DEVICE", usual_device())
        self.server = chain.add_endpoints(lab, settings)
        self.client, self.switch = lab.host("client"), lab.host(SWITCH)
        self.address = lab.address("server")
        rule = 'iifname "eth0" meta l4proto { tcp, udp } counter'
        self._arrivals = [
            Rules(host, "inet arrivals", ["prerouting"], rule)
            for host in (self.client, self.server)
        ]
        chain.start(lab, chain.add_nodes(lab, settings))

    # Watching. A node is a position or a name.

    @property
    def ring(self):
        return self.lab.plan.ring

    def name(self, node):
        return self.ring[node] if isinstance(node, int) else node

    def read(self, node, handler):
        return self.lab.control(self.name(node)).read(handler)

    def counter(self, node, handler):
        return int(self.read(node, handler))

    def total(self, handler):
        return sum(self.counter(node, handler) for node in self.ring)

    def wait_counter(self, node, handler, least=1):
        wait_for(f"{handler} to reach {least}", lambda: self.counter(node, handler) >= least)

    def wait_large_frames(self, node, side):
        """Only a Linux interface brings them to an edge."""
        if self._device == "kernel":
            self.wait_counter(node, f"{side}/from.gso_count")

    def capture(self):
        capture = Capture(self.switch)
        self.stack.enter_context(capture.socket)
        return capture

    def check_monitor(self, position):
        delivered = sum(rules.packets() for rules in self._arrivals)
        assert self.counter(position, "monitor.count") >= delivered > 0

    def wait_settled(self):
        chain.wait_settled(self.lab)

    # Traffic.

    def flows(self, address=None, **options):
        flows = Flows(self.client, self.server, address or self.address, **options)
        return self.stack.enter_context(flows)

    def load(self, address=None):
        return Load(self, address or self.address)

    def link_socket(self, host, device="eth0"):
        raw = self.stack.enter_context(host.open_socket(socket.AF_PACKET, socket.SOCK_RAW))
        host.call(lambda: raw.bind((device, ETH_P_ALL)))
        raw.settimeout(30)
        return raw

    # Breaking.

    def switch_rules(self, *rules):
        self._tables += 1
        return Rules(self.switch, f"bridge t{self._tables}", ["prerouting"], *rules)

    def signal(self, node, number):
        os.kill(self.lab.process(self.name(node)).pid, number)

    def replace(self, load, *positions):
        """Powers nodes off while flows are being opened, and puts spares in their places."""
        dead = [self.ring[position] for position in positions]
        with load.opening():
            load.wait_new_flows()
            for name in dead:
                self.lab.kill(name)
            load.wait_outage()
            chain.recover(self.lab)
            load.wait_new_flows()
        assert not set(dead) & set(self.ring)
        load.check()
        for name in dead:
            self.lab.start(name)

    def replace_paused(self, load, position):
        """The same for a node that hangs with its links up. Returns its name."""
        paused = self.ring[position]
        with load.opening():
            load.wait_new_flows()
            self.signal(paused, signal.SIGSTOP)
            load.wait_outage()
            chain.recover(self.lab, hung=[paused])
            load.wait_new_flows()
        load.check()
        return paused

    def finish(self, load, monitor=1):
        load.finish()
        self.check_monitor(monitor)
        self.wait_settled()


def replace_each_in_turn(rig):
    load = rig.load()
    rig.wait_large_frames(0, "inside")
    rig.wait_large_frames(2, "outside")
    for position in range(3):
        rig.replace(load, position)
        rig.check_monitor(1)
    assert {host for (host, _), *_ in load.udp.mappings.values()} == {chain.NAT}
    rig.finish(load)
