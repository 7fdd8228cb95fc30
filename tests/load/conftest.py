"""One chain, Ch-Rec, and one guest serve all the tests of a file."""

import os

import pytest

from pawl_lab import guest_kernel
from pawl_lab.lab import Lab
from pawl_lab.scenarios import chain_manual
from pawl_lab.settings import Settings
from support.lab_command import new_lab, pawl_lab  # noqa: F401

pytest.register_assert_rewrite("load.tools")

from load.tools import MoonGen, Pktgen, require_moongen  # noqa: E402


@pytest.fixture(scope="module")
def lab():
    if os.geteuid() != 0:
        pytest.skip("network namespaces need root")
    with Lab(f"load{os.getpid()}") as made:
        chain_manual.up(made, Settings())
        yield made


@pytest.fixture(scope="module")
def pktgen(lab):
    try:
        tool = Pktgen(lab)
    except guest_kernel.UnavailableError as error:
        pytest.skip(str(error))
    with tool.guest:
        yield tool


@pytest.fixture
def moongen(request):
    require_moongen()
    return MoonGen(request.getfixturevalue("lab"))


@pytest.fixture(params=["moongen", "pktgen"])
def tool(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def monitor(lab):
    """Returns how many packets the chain's monitor has counted during this test."""

    def count():
        return int(lab.control(lab.plan.ring[1]).read("monitor.count"))

    before = count()
    return lambda: count() - before
