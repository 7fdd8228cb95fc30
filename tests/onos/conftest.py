"""One ONOS serves all the tests that take `site` or `rig`, since it needs 20 s to start."""

import os
from contextlib import ExitStack

import pytest

from pawl_lab import onos
from pawl_lab.lab import Lab
from pawl_lab.scenarios import chain
from pawl_lab.settings import Settings
from support.lab_command import new_lab, pawl_lab  # noqa: F401

pytest.register_assert_rewrite("chain.rig", "onos.pair_rig", "onos.rig")

from onos.pair_rig import PairRig  # noqa: E402
from onos.rig import PATIENT, Rig, reset  # noqa: E402


@pytest.fixture(scope="session")
def onos_built():
    if os.geteuid() != 0:
        pytest.skip("network namespaces need root")
    try:
        onos.build()
    except onos.UnavailableError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def extra_types(tmp_path_factory):
    """A directory in which the shared site's agents look for types."""
    return tmp_path_factory.mktemp("types")


@pytest.fixture(scope="session")
def shared_site(onos_built, extra_types):
    words = [PATIENT, "SWITCHES=2", "DEPLOY=false", f"TYPES={extra_types}"]
    with Lab(f"onos{os.getpid()}") as lab:
        yield chain.up(lab, Settings.parse(words))


@pytest.fixture
def site(shared_site):
    """As after `pawl-lab up chain SWITCHES=2 DEPLOY=false`: five hosts, and no chain."""
    logs = [*sorted(shared_site.lab.directory.glob("node*.log")), shared_site.onos.log()]
    marks = {log: log.stat().st_size for log in logs}
    yield shared_site
    # pytest shows this when the test has failed.
    for log, mark in marks.items():
        print(f"--- {log.name}\n{log.read_bytes()[mark:][-20_000:].decode(errors='replace')}")
    reset(shared_site)


@pytest.fixture
def rig(site):
    with ExitStack() as stack:
        yield Rig(site, stack)


@pytest.fixture
def pair(site):
    with ExitStack() as stack:
        yield PairRig(site, stack)
