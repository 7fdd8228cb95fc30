import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from pawl_lab import paths
from stock.runner import Runner
from support.click_package import build_package, host_params, run_in, skip_if_sanitized
from support.guides import Guide, Shell
from support.lab_command import new_lab, pawl_lab  # noqa: F401

# Each example is built by its guide's commands.
GUIDES = {"quota": Guide.named("docs/middleboxes.md"), "tickets": Guide.named("docs/functions.md")}


@dataclass
class Installation:
    prefix: Path
    program: Path
    packages: Path  # Where the user's own packages are built.

    def shell(self, directory, lab_name="none"):
        return Shell(directory, lab_name, {"/usr/local": self.prefix}, self.prefix / "bin")

    def make(self, name):
        skip_if_sanitized(self.prefix)
        directory = self.packages / name
        if not directory.exists() and name in GUIDES:
            copy, make, *_ = GUIDES[name].section("An example").commands()
            self.shell(self.packages).run(copy, f"{make} PREFIX={self.prefix}")
        elif not directory.exists():
            directory.mkdir()
            shutil.copy(Path(__file__).with_name(f"{name}.cc"), directory)
            run_in(directory, "make", "-f", self.prefix / "share/pawl/package.mk")
        return directory


class Installed(Runner):
    """A host that finds only what was installed, and the packages that it is told to use."""

    def __init__(self, installation, directory):
        super().__init__(installation.program, directory)
        self.installation = installation
        self.environment["CLICKPATH"] = f"{installation.prefix}/lib:"
        self.preamble = 'require(package "pawl");'

    def use(self, package):
        self.environment["CLICKPATH"] += f"{self.installation.make(package)}:"
        self.preamble += f'require(package "{package}");'

    @property
    def command(self):
        """The start of a command line, for a node of the lab."""
        return ["env", f"CLICKPATH={self.environment['CLICKPATH']}", str(self.program)]

    def execute(self, pipeline, *flags):
        return super().execute(self.preamble + pipeline, *flags)

    def serve(self, pipeline, *arguments):
        return super().serve(self.preamble + pipeline, *arguments)


@pytest.fixture(scope="session", params=host_params())
def installation(request, tmp_path_factory):
    """Pawl installed for `pawl`, and then for each Click. It is moved, which it must survive."""
    top, click = tmp_path_factory.mktemp("installed"), request.param
    places = f"DESTDIR={top}", "prefix=/first"
    if click:
        build_package(click).make("install-package", *places)
    else:
        run_in(paths.build(), "make", "install", *places)
    prefix = (top / "first").rename(top / "moved")
    return Installation(prefix, click / "bin/click" if click else prefix / "bin/pawl", top)


@pytest.fixture
def installed(installation, tmp_path):
    with Installed(installation, tmp_path) as host:
        yield host
