import shutil
from pathlib import Path

import pytest

from pawl_lab import paths
from support.click_package import run_in
from support.lab_command import new_lab, pawl_lab  # noqa: F401


@pytest.fixture(scope="session")
def deb(tmp_path_factory):
    """As ./dev package makes it, but not compressed."""
    if not (shutil.which("dpkg-gencontrol") and shutil.which("help2man")):
        pytest.skip("the .deb needs the packages dpkg-dev and help2man")
    if "--enable-sanitizers" in run_in(paths.build(), "./config.status", "--config"):
        pytest.skip("a build with sanitizers is not packaged")
    directory = tmp_path_factory.mktemp("deb")
    oars = sorted(paths.CHECKOUT.glob("onos-app/app/target/*.oar"))[-1:]
    command = [paths.CHECKOUT / "packaging/deb.sh", paths.build(), directory, *oars]
    return Path(run_in(directory, "env", "DPKG_DEB_COMPRESSOR_TYPE=none", *command).strip())
