"""Building the local ONOS and Pawl's application, and finding the JDK that they run on."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from . import LabError, UnavailableError, paths
from .host import run

SOURCES = paths.CHECKOUT / "onos-app"
RUNTIME = SOURCES / "runtime/target/onos"
STAMP = SOURCES / "runtime/target/sources.sha256"
# Short runs finish sooner without the optimizing compiler and the collector's threads.
FRUGAL_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
INSTALL_TIMEOUT = 900

NO_JDK = (
    "ONOS needs JDK 11, and does not run on a later one. Set PAWL_JDK to the home of a JDK 11,"
    " such as Temurin 11, or put micromamba on PATH so that one is installed into build/jdk11"
)


def is_jdk_11(home: Path) -> bool:
    try:
        lines = run(home / "bin/javac", "--version").splitlines()
    except LabError:
        return False
    # The JVM's own warnings go to the same stream.
    return any(line.startswith("javac 11") for line in lines)


def jdk() -> Path:
    """The home of a JDK 11, which is installed if there is none and micromamba is present."""
    if chosen := os.environ.get("PAWL_JDK"):
        if not is_jdk_11(Path(chosen)):
            raise LabError(f"PAWL_JDK is {chosen}, which is not the home of a JDK 11")
        return Path(chosen).absolute()
    prefix = paths.build() / "jdk11"
    homes = [prefix / "lib/jvm", *sorted(Path("/usr/lib/jvm").glob("*"))]
    if "JAVA_HOME" in os.environ:
        homes.append(Path(os.environ["JAVA_HOME"]))
    if found := next(filter(is_jdk_11, homes), None):
        return found
    if not shutil.which("micromamba"):
        raise UnavailableError(NO_JDK)
    print(f"Installing JDK 11 into {prefix}", file=sys.stderr)
    options = ("--yes", "--quiet", "--override-channels", "--channel", "conda-forge")
    try:
        run("micromamba", "create", *options, "-p", prefix, "openjdk=11", timeout=INSTALL_TIMEOUT)
    except LabError as error:
        raise UnavailableError(f"{NO_JDK}. That failed: {error}") from error
    return homes[0]


def application() -> Path:
    """The .oar, once it is built."""
    found = sorted(SOURCES.glob("app/target/*.oar"), key=lambda path: path.stat().st_mtime)
    if not found:
        raise LabError(f"there is no .oar in {SOURCES}/app/target")
    return found[-1]


def _sources() -> Iterator[Path]:
    for pattern in ("pom.xml", "*/pom.xml", "app/*.xml", "*/src/main/**/*"):
        yield from filter(Path.is_file, sorted(SOURCES.glob(pattern)))


def _fingerprint() -> str:
    digest = hashlib.sha256()
    for path in _sources():
        digest.update(bytes(path.relative_to(SOURCES)) + b"\0" + path.read_bytes())
    return digest.hexdigest()


def _package(home: Path) -> None:
    if not shutil.which("mvn"):
        raise UnavailableError("building ONOS needs Maven: install the package maven")
    print("Building ONOS and Pawl's application", file=sys.stderr)
    done = subprocess.run(
        ["mvn", "--batch-mode", "--quiet", "-Dmaven.test.skip", "package"],
        cwd=SOURCES,
        # The machine's own Java knows the machine's certificates, so it is preferred.
        env={"MAVEN_OPTS": FRUGAL_JVM}
        | ({} if shutil.which("javac") else {"JAVA_HOME": str(home)})
        | dict(os.environ),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        raise LabError(f"Maven failed in {SOURCES}:\n{done.stdout}{done.stderr}")


def build() -> None:
    """Brings the runtime and the .oar up to date. Maven runs only if a source has changed."""
    if not (SOURCES / "pom.xml").exists():
        raise UnavailableError("ONOS is built from Pawl's sources: run this in a checkout")
    with (SOURCES / "pom.xml").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        home, fingerprint = jdk(), _fingerprint()
        built = STAMP.exists() and any(SOURCES.glob("app/target/*.oar"))
        if not built or STAMP.read_text() != fingerprint:
            STAMP.unlink(missing_ok=True)
            _package(home)
            STAMP.write_text(fingerprint)


if __name__ == "__main__":
    try:
        build()
    except LabError as failure:
        print(failure, file=sys.stderr)
        sys.exit(os.EX_UNAVAILABLE if isinstance(failure, UnavailableError) else 1)
