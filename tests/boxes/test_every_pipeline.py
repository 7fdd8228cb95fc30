"""Every pipeline that is installed loads, on `pawl` and on each installation of Click."""

import json
import re
import subprocess

import pytest

from pawl_agent.pipeline import Site, chain_program
from pawl_agent.spec import NodeSpec
from pawl_agent.template import Template
from pawl_lab import paths
from support.namespaces import make_host  # noqa: F401

# What each needs besides a key. For all the rest, the test's host fits the defaults.
PIPELINES = {
    "conf/acceltcp/l7-proxy.click": [],
    "conf/acceltcp/proxy.click": [],
    "conf/ftc/ch-gen.click": [],
    "conf/ftc/ch-n.click": [],
    "conf/ftc/ch-rec.click": [],
    "conf/ftc/router.click": [],
    "conf/fttcp/server.click": ["COMMAND=sleep 60", "LOG_DIR=."],
    "conf/hatcp/balancer.click": [],
    "conf/hatcp/cluster.click": [],
    "conf/hatcp/proxy.click": [],
    "conf/hatcp/socks.click": [],
    "conf/hatcp/wan-far.click": [],
    "conf/hatcp/wan-near.click": [],
    "conf/hatcp/witness.click": ["STATE=witness.state"],
    "conf/trods/balancer.click": ["SERVERS=10.77.0.22:7500 10.77.0.23:7500"],
    "conf/trods/server.click": ["STORE=kv", "MEMCACHED=10.77.0.30:11211"],
}
# The agent's middlebox types, with their required settings.
TYPES = {
    "conf/agent/types/balancer.click": {"service": "10.77.0.100:80", "backends": ["10.79.0.20:80"]},
    "conf/agent/types/firewall.click": {"rules": ["allow all"]},
    "conf/agent/types/gen.click": {},
    "conf/agent/types/monitor.click": {},
    "conf/agent/types/nat.click": {"address": "10.79.0.100"},
    "examples/quota/quota.click": {"bytes": 1000},
}
# These only define compound elements. Each loads with the pipeline that is named.
LIBRARIES = {
    "conf/ftc/nat.click": "conf/ftc/ch-rec.click",
    "conf/ftc/node.click": "conf/ftc/ch-rec.click",
}


def test_no_file_is_left_out():
    found = {
        str(path.relative_to(paths.CHECKOUT))
        for tree in ("conf", "examples")
        for path in (paths.CHECKOUT / tree).rglob("*.click")
    }
    assert found == {*PIPELINES, *TYPES, *LIBRARIES}, "give each file its parameters above"
    for library, user in LIBRARIES.items():
        name = library.rpartition("/")[2]
        assert f"require(library {name});" in (paths.CHECKOUT / user).read_text()


@pytest.fixture
def shipped(installed):
    return installed.installation.prefix / "share/pawl"


@pytest.fixture
def load(installed, make_host, tmp_path):  # noqa: F811
    """Initializes every element, on links that lead nowhere, and checks what the node reports."""
    host = make_host("node")
    for number, mtu in enumerate((1500, 1500, 1628)):
        host.ip(
            f"link add eth{number} up mtu {mtu} type veth peer name far{number} mtu {mtu}",
            f"link set far{number} up",
        )
    host.ip(
        *(f"address add 10.77.0.{number}/24 dev eth0" for number in (1, 21)),
        *(f"address add 10.78.0.{number}/24 dev eth2" for number in (1, 250)),
    )
    (tmp_path / "key").write_text(bytes(range(32)).hex())
    (tmp_path / "key").chmod(0o600)

    def load(*arguments):
        command = host.command(*installed.command, "-q", "-h", "ha.status", *arguments)
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
        assert done.returncode == 0, done.stderr
        assert not re.search("warning|error", done.stderr, re.IGNORECASE), done.stderr
        assert {"role", "degraded", "counters"} <= json.loads(done.stdout).keys()

    return load


@pytest.mark.parametrize("file", PIPELINES)
def test_a_pipeline_loads(load, shipped, file):
    load(shipped / file, "KEYFILE=key", *PIPELINES[file])


@pytest.mark.parametrize("file", TYPES)
def test_a_type_loads_as_the_agent_renders_it(load, installed, shipped, tmp_path, file):
    if file.startswith("examples/"):
        installed.use(file.split("/")[1])
    installed.environment["CLICKPATH"] += f"{shipped}/conf:"
    middlebox = Template.read(shipped / file).fill(TYPES[file])
    site = Site("eth2", tmp_path / "key")
    program = chain_program(NodeSpec.alone(middlebox), site, "10.78.0.1:7500")
    load("-e", program.text, *program.variables)
