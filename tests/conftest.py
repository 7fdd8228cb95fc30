from ipaddress import ip_address

import pytest

from pawl_agent.nodes import reserved_port
from pawl_lab import paths
from support.click_package import host_params
from support.host import Host
from support.labs import empty_lab

# Helpers that the tests of several directories use.
pytest.register_assert_rewrite(
    "acceltcp.splice_rig",
    "failover.rig",
    "failover.web_clients",
    "fttcp.clients",
    "fttcp.rig",
    "metrics.page",
    "support.dpdk",
    "trods.clients",
    "trods.rig",
    "trods.store",
)


@pytest.fixture
def pawl(tmp_path):
    """The bundled driver, working in the test's own directory."""
    with Host(paths.pawl(), tmp_path) as driver:
        yield driver


@pytest.fixture(params=host_params())
def host(request, tmp_path):
    """The bundled driver, and then each installation in CLICK_PREFIX."""
    with Host(request.param / "bin/click" if request.param else paths.pawl(), tmp_path) as driver:
        yield driver


@pytest.fixture
def own_port():
    """A port of 127.0.0.1 to listen on, which no test beside this one can take."""
    with reserved_port(ip_address("127.0.0.1")) as port:
        yield port


@pytest.fixture
def lab():
    with empty_lab("test") as made:
        yield made


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a costly fixture go to the same worker. The longest group starts first."""
    items.sort(key=lambda item: "shared_site" not in item.fixturenames)
    for item in items:
        group = "onos" if "shared_site" in item.fixturenames else item.path.stem
        item.add_marker(pytest.mark.xdist_group(group))
