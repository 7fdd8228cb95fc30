import os
import shlex
from pathlib import Path

import pytest

from pawl_lab import paths
from support.click_package import run_in


@pytest.fixture(scope="session")
def probe_directory(tmp_path_factory):
    """Holds probe.pawl.so, built as a user would build a package."""
    directory = tmp_path_factory.mktemp("package")
    compiler = shlex.split(os.environ.get("CXX", "c++"))
    flags = ["-std=c++20", "-shared", "-fPIC", f"-I{paths.CHECKOUT}/driver/include"]
    run_in(directory, *compiler, *flags, Path(__file__).with_name("probe.cc"), "-oprobe.pawl.so")
    return directory


@pytest.fixture
def probed(pawl, probe_directory):
    """`pawl`, able to find the package `probe`."""
    pawl.environment["CLICKPATH"] = f"/nonexistent:{probe_directory}"
    return pawl
