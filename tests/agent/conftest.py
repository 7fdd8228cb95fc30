# ruff: noqa: F401, F811 (pytest finds fixtures by name)
import pytest
from agent_rig import Agent

from support.namespaces import make_host, middle, program


@pytest.fixture
def make_agent(make_host, tmp_path_factory):
    """An agent that has yet to be launched. By default its host has a link that leads nowhere."""
    agents = []

    def make(host=None, **options):
        if host is None:
            host = make_host(f"a{len(agents)}")
            host.ip("link add eth0 mtu 1628 type veth peer name far mtu 1628")
            host.ip("link set eth0 up", "link set far up")
        agents.append(Agent(host, tmp_path_factory.mktemp("a"), **options))
        return agents[-1]

    yield make
    for agent in agents:
        agent.kill()


@pytest.fixture
def agent(make_agent):
    return make_agent().launch()
