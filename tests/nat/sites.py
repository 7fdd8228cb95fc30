"""Linux hosts in a row, and what they do through the NAT among them."""

import secrets
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from pawl_lab.control import Control, NotListeningError
from pawl_lab.host import Host
from pawl_lab.waiting import wait_for
from support.labs import need_root

TIMEOUT = 30


class Site(ExitStack):
    def __init__(self, directory):
        super().__init__()
        need_root()
        self.control = Control(directory / "control")

    def host(self, name):
        host = Host(name, f"pawl-nat-{secrets.token_hex(4)}-{name}")
        self.callback(host.destroy)
        host.create()
        host.sysctl("net.ipv6.conf.default.disable_ipv6", 1)
        return host

    @staticmethod
    def link(one, other):
        """Each end is named after the host that it leads to."""
        one.ip(f"link add {other.name} type veth peer name {one.name} netns {other.netns}")
        one.ip(f"link set {other.name} up")
        other.ip(f"link set {one.name} up")
        wait_for("the link", lambda: one.is_up(other.name) and other.is_up(one.name))

    def start(self, host, program, *arguments):
        command = host.command(*program, "-u", self.control.path, *arguments)
        process = self.enter_context(subprocess.Popen(command))
        self.callback(process.kill)

        def is_ready():
            assert process.poll() is None, "the pipeline did not start"
            try:
                return self.control.read("version")
            except NotListeningError:
                return False

        wait_for("the pipeline to start", is_ready)

    def socket(self, host, kind, address=("", 0)):
        made = self.enter_context(host.open_socket(kind=kind))
        made.settimeout(TIMEOUT)
        made.bind(address)
        return made

    def udp(self, host, address=("", 0)):
        return self.socket(host, socket.SOCK_DGRAM, address)

    def connect(self, client, target, server, port):
        """Returns both ends of a TCP connection to `target`, which must lead to `port`."""
        listener = self.socket(server, socket.SOCK_STREAM, ("", port))
        listener.listen()
        near = self.socket(client, socket.SOCK_STREAM)
        near.connect(target)
        far = self.enter_context(listener.accept()[0])
        far.settimeout(TIMEOUT)
        return near, far


def transfer(sender, receiver, size=300_000):
    """Sends a stream to its end, and checks what arrives."""
    data = secrets.token_bytes(size)
    with ThreadPoolExecutor(1) as thread, receiver.makefile("rb") as stream:
        received = thread.submit(stream.read)
        sender.sendall(data)
        sender.shutdown(socket.SHUT_WR)
        assert received.result() == data


def exchange(client, target, server, size=100):
    """Sends a datagram there and back, and returns where the server saw it come from."""
    data = secrets.token_bytes(size)
    client.sendto(data, target)
    received, source = server.recvfrom(65536)
    server.sendto(received, source)
    assert client.recvfrom(65536) == (data, target)
    return source


def ping(host, address, *options):
    host.run("ping", "-c", 1, "-W", TIMEOUT, *options, address)
