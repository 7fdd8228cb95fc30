"""Fixtures that run one pipeline in a network namespace, between other namespaces."""

import secrets
import subprocess
from dataclasses import dataclass

import pytest

from pawl_lab import paths
from pawl_lab.control import Control, NotListeningError
from pawl_lab.host import Host
from pawl_lab.waiting import wait_for
from support.click_package import build_package, host_params
from support.labs import need_root


@pytest.fixture(scope="session", params=host_params())
def program(request):
    """The start of a command line that runs pipelines, for each host of the elements."""
    return build_package(request.param).command if request.param else [str(paths.pawl())]


@pytest.fixture
def make_host():
    need_root()
    hosts = []

    def make(name):
        host = Host(name, f"pawl-test-{secrets.token_hex(4)}-{name}")
        hosts.append(host)
        host.create()
        # With IPv6 on, Linux sends frames of its own, which would upset exact counts.
        host.sysctl("net.ipv6.conf.default.disable_ipv6", 1)
        return host

    yield make
    for host in hosts:
        host.destroy()


@pytest.fixture
def middle(make_host):
    """The host that runs the pipeline. Its devices are named after the hosts that they lead to."""
    return make_host("middle")


def attach(middle, host, address):
    middle.ip(f"link add {host.name} type veth peer name eth0 netns {host.netns}")
    middle.ip(f"link set {host.name} up")
    host.ip(f"address add {address} dev eth0", "link set eth0 up")
    wait_for("the link", lambda: host.is_up("eth0") and middle.is_up(host.name))
    return host


@dataclass
class Node:
    process: subprocess.Popen
    control: Control

    def count(self, handler):
        return int(self.control.read(handler))

    def wait_for(self, handler, value):
        wait_for(
            f"{handler} to be {value}",
            lambda: self.count(handler) == value,
            timeout=10,
            detail=lambda: self.count(handler),
        )

    def is_ready(self):
        assert self.process.poll() is None, "the pipeline did not start"
        try:
            return self.control.read("version")
        except NotListeningError:
            return False

    def kill(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture
def start(program, middle, tmp_path):
    """Starts a pipeline on the middle host. Unless the test ends it, it must then stop cleanly."""
    nodes = []

    def start(pipeline, *flags, wrapper=()):
        control = Control(tmp_path / f"control{len(nodes)}")
        text = f'require(package "pawl"); {pipeline}'
        command = middle.command(*wrapper, *program, *flags, "-u", control.path, "-e", text)
        nodes.append(Node(subprocess.Popen(command), control))
        wait_for("the pipeline to start", nodes[-1].is_ready)
        return nodes[-1]

    yield start
    for node in nodes:
        if node.process.returncode is None:
            node.process.terminate()
            assert node.process.wait(10) == 0
