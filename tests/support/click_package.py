"""Pawl's package, built on demand for each Click installation that CLICK_PREFIX names."""

import fcntl
import functools
import hashlib
import os
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from pawl_lab import paths

SANITIZERS = "--enable-sanitizers"


@dataclass(frozen=True)
class ClickPackage:
    prefix: Path
    directory: Path  # Holds pawl.uo.

    @property
    def environment(self):
        # The final colon keeps the installation's own directories on the path.
        return {"CLICKPATH": f"{self.directory}:"}

    @property
    def settings(self):
        """Those that make a lab's nodes run this Click."""
        return {"CLICK": self.prefix, "CLICKPATH": self.directory}

    def assert_runs_nodes(self, lab):
        # By inode, since in a chroot the link's text starts outside the root.
        click = self.prefix / "bin/click"
        for node in lab.nodes():
            programs = (Path(f"/proc/{pid}/exe") for pid in lab.host(node).processes())
            assert any(one.exists() and one.samefile(click) for one in programs), node

    def make(self, *words):
        """The library is the same on every host, so the main build's objects serve if they can."""
        options = _main_options()
        if options is not None and not any(o.startswith(SANITIZERS) for o in options):
            run_in(paths.build(), "make", "libpawl.a")
            words = (*words, "lib_objects=$(lib_units:%.cc=../obj/%.o)")
        run_in(self.directory, "make", *words)

    @property
    def command(self):
        """Stands in for `pawl` at the start of a command line. It sets the environment itself."""
        settings = map("=".join, self.environment.items())
        return ["env", *settings, str(self.prefix / "bin/click")]


def prefix_params():
    """A test parameter for each installation, or a skipped one if there is none."""
    prefixes = [Path(p).absolute() for p in os.environ.get("CLICK_PREFIX", "").split(":") if p]
    skip = pytest.mark.skip(reason="CLICK_PREFIX names no Click installation")
    params = [pytest.param(prefix, id=prefix.name) for prefix in prefixes]
    return params or [pytest.param("", id="click", marks=skip)]


def host_params():
    """None for the bundled driver, and then `prefix_params`."""
    return [pytest.param(None, id="pawl"), *prefix_params()]


def run_in(directory, *command):
    """Runs a step of a build, and returns what it printed. If it fails, so does the test."""
    # A make that started the tests must not hand its own flags down.
    environment = {k: v for k, v in os.environ.items() if k not in ("MAKEFLAGS", "MAKELEVEL")}
    words = list(map(str, command))
    done = subprocess.run(words, cwd=directory, env=environment, capture_output=True, text=True)
    if done.returncode:
        pytest.fail(f"{shlex.join(words)}:\n{done.stdout}{done.stderr}", pytrace=False)
    return done.stdout


def skip_if_sanitized(prefix):
    if "-fsanitize" in (prefix / "share/pawl/package.mk").read_text():
        pytest.skip("packages are built for an installation without sanitizers")


def install_with_example(prefix, name):
    """Installs Pawl there, and returns the example's directory."""
    run_in(paths.build(), "make", "install", f"prefix={prefix}")
    skip_if_sanitized(prefix)
    return prefix / "share/pawl/examples" / name


def build_driver_package(source, directory):
    """Builds NAME.cc into NAME.pawl.so, as a user would by hand."""
    compiler = shlex.split(os.environ.get("CXX", "c++"))
    flags = ["-std=c++20", "-shared", "-fPIC", f"-I{paths.CHECKOUT}/driver/include"]
    run_in(directory, *compiler, *flags, source, f"-o{source.stem}.pawl.so")


def _main_options():
    """What the main build was configured with, or None if it was configured elsewhere."""
    if not (paths.build() / "config.status").exists():
        return None
    return shlex.split(run_in(paths.build(), "./config.status", "--config"))


def _compiler_options():
    """The main build's, less what a Click package cannot use."""
    return [o for o in _main_options() or () if not o.startswith((SANITIZERS, "--with-click"))]


@functools.cache
def build_package(prefix):
    digest = hashlib.sha256(bytes(prefix)).hexdigest()[:8]
    directory = paths.build() / f"package-{prefix.name}-{digest}"
    directory.mkdir(parents=True, exist_ok=True)
    package = ClickPackage(prefix, directory)
    with (directory / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (directory / "Makefile").exists():
            configure = os.path.relpath(paths.CHECKOUT / "configure", directory.resolve())
            run_in(directory, configure, *_compiler_options(), f"--with-click={prefix}")
        package.make(f"-j{os.environ.get('JOBS', os.cpu_count())}", "package")
    return package


@pytest.fixture(scope="session", params=prefix_params())
def click_package(request):
    return build_package(request.param)
