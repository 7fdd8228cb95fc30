from pathlib import Path

import pytest

from support.click_package import build_driver_package


@pytest.fixture(scope="session")
def probe_directory(tmp_path_factory):
    """Holds probe.pawl.so, built as a user would build a package."""
    directory = tmp_path_factory.mktemp("package")
    build_driver_package(Path(__file__).with_name("probe.cc"), directory)
    return directory


@pytest.fixture
def probed(pawl, probe_directory):
    """`pawl`, able to find the package `probe`."""
    pawl.environment["CLICKPATH"] = f"/nonexistent:{probe_directory}"
    return pawl
