"""An instance of the local ONOS on one of the lab's hosts. See docs/onos-runtime.md."""

import json
import re
import shutil
import signal
import zipfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

from . import LabError, UnavailableError
from .host import Host, Word, signal_each
from .lab import Lab
from .onos_build import FRUGAL_JVM, RUNTIME, application, build, jdk
from .onos_rest import PASSWORD, REST_PORT, USER, NoAnswerError, Response, Rest, RestError
from .waiting import wait_for

__all__ = [
    "OPENFLOW_PORT",
    "PASSWORD",
    "REST_PORT",
    "USER",
    "NoAnswerError",
    "Onos",
    "Response",
    "Rest",
    "RestError",
    "UnavailableError",
    "build",
    "device_id",
]

OPENFLOW_PORT = 6653
CLUSTER, CLUSTER_PORT, STORE_PORT = "pawl", 9876, 5679
# What Atomix needs outside Karaf, as directories of the runtime.
STORE_LIBRARIES = """system/io/atomix system/com/typesafe system/io/github/classgraph
    system/com/google/guava system/io/netty system/com/esotericsoftware system/org/objenesis
    system/org/ow2/asm/asm/5.2 system/org/apache/commons
    system/org/ops4j/pax/logging/pax-logging-api lib/boot"""
LOG_LEVEL = "org.ops4j.pax.logging.DefaultServiceLog.level"
START_TIMEOUT = 300
JVM_OPTIONS = (
    f"-Xms256m -Xmx512m {FRUGAL_JVM} -XX:-UsePerfData -Djava.net.preferIPv4Stack=true"
    # Some of ONOS's jars fail a check that later updates of JDK 11 make.
    " -Djdk.util.zip.disableZip64ExtraFieldValidation=true"
    # The store takes 10 s or more to start. By default, a component gives up on it after 5 s.
    f" -Dds.lock.timeout.milliseconds={START_TIMEOUT * 1000 // 2}"
    # With threads, Felix's resolver can begin one phase before the last has ended, and throw.
    " -Dfelix.resolver.parallelism=1"
)


def device_id(datapath: int) -> str:
    return f"of:{datapath:016x}"


class Onos:
    """A handle with no state of its own, so it also works on a lab that was loaded."""

    def __init__(self, lab: Lab, host: Host) -> None:
        self.lab = lab
        self.host = host
        self.home = lab.directory / f"{host.name}-onos"
        self.rest = Rest(host)
        self._karaf = self.home / "karaf"

    def install(
        self,
        key: Path,
        datapaths: Iterable[int] = (),
        address: str = "127.0.0.1",
        cluster: Sequence[str] = (),
    ) -> None:
        """Lays out the files. `cluster` has the address of each instance, this one included."""
        build()
        shutil.copytree(RUNTIME, self.home)
        (self.home / "apps").mkdir()
        config = self.home / "config"
        config.mkdir()
        shutil.copy(key, config / "pawl.key")
        # By itself, ONOS picks this driver only for Open vSwitch 2.
        devices = {device_id(datapath): {"basic": {"driver": "ovs"}} for datapath in datapaths}
        (config / "network-cfg.json").write_text(json.dumps({"devices": devices}))
        # With no storage nodes, ONOS keeps the store in its own process.
        storage = [{"id": f"atomix-{ip}", "ip": ip, "port": STORE_PORT} for ip in cluster]
        node = {"id": address, "ip": address, "port": CLUSTER_PORT}
        layout = {"name": CLUSTER, "node": node, "storage": storage}
        (config / "cluster.json").write_text(json.dumps(layout))
        settings = f"export JAVA_HOME='{jdk()}' JAVA_OPTS='{JVM_OPTIONS}' ONOS_IP={address}\n"
        (self._karaf / "bin/setenv").write_text(settings)
        self._stage(application())

    def start_store(self) -> None:
        """In a cluster, starts this host's member of the store, which outlives `kill`."""
        layout = json.loads((self.home / "config/cluster.json").read_text())
        directories = (self._karaf / name for name in STORE_LIBRARIES.split())
        jars = ":".join(str(jar) for found in directories for jar in sorted(found.rglob("*.jar")))
        java: list[Word] = [jdk() / "bin/java", *JVM_OPTIONS.split(), "-cp", jars]
        java += [f"-D{LOG_LEVEL}=INFO", self._karaf / "atomix/Agent.java"]
        java += [CLUSTER, self.home / "store", STORE_PORT]
        addresses = [member["ip"] for member in (layout["node"], *layout["storage"])]
        self.lab.spawn(self.host, f"{self.host.name}-store", *java, *addresses)

    def start(self, *, wait: bool = True) -> None:
        """Starts ONOS, with whatever its store held when it last ran."""
        if self._processes():
            raise LabError(f"ONOS is already running on {self.host.name}")
        # Karaf's record of its bundles does not reliably survive SIGKILL. The store is in data/db.
        for stale in ("data/cache", "instances"):
            shutil.rmtree(self._karaf / stale, ignore_errors=True)
        self.lab.spawn(self.host, self.home.name, self._karaf / "bin/karaf", "server")
        wait_for("ONOS's process", self._processes, detail=self._last_words)
        if wait:
            self.wait()

    def wait(self) -> None:
        """Waits until both ONOS's REST interface and Pawl's answer."""

        def answers(path: str) -> bool:
            with suppress(NoAnswerError):
                return self.rest.request("GET", path).status == 200
            if not self._processes():
                raise LabError(f"ONOS has exited:\n{self._last_words()}")
            return False

        wait_for(
            "ONOS to start",
            lambda: answers("/onos/pawl/chains") and answers("/onos/v1/devices"),
            START_TIMEOUT,
            self._last_words,
            interval=0.5,
        )

    def kill(self) -> None:
        """Ends ONOS with SIGKILL. The host and its other processes stay."""
        signal_each(self._processes(), signal.SIGKILL)
        wait_for(
            "ONOS to end", lambda: not self._processes() and not self.host.listens_on(REST_PORT)
        )

    def cli(self, command: str) -> str:
        """Runs a command in ONOS's console, and returns what it printed."""
        login = ("-h", "127.0.0.1", "-u", USER, "-p", PASSWORD)
        # With no terminal, the client works only in batch mode.
        output = self.host.run(self._karaf / "bin/client", *login, "-b", stdin=command + "\n")
        return re.sub(r"\x1b\[[0-9;]*m|\r", "", output)

    def log(self) -> Path:
        return self._karaf / "data/log/karaf.log"

    def _stage(self, oar: Path) -> None:
        """Unpacks an application where ONOS looks for those to activate as it starts."""
        with zipfile.ZipFile(oar) as archive:
            name = ElementTree.fromstring(archive.read("app.xml")).attrib["name"]
            directory = self.home / "apps" / name
            archive.extractall(directory)
        shutil.copytree(directory / "m2", self._karaf / "system", dirs_exist_ok=True)
        shutil.copy(oar, directory / f"{name}.oar")
        (directory / "active").touch()

    def _processes(self) -> list[int]:
        def is_ours(pid: int) -> bool:
            with suppress(OSError):
                words = Path(f"/proc/{pid}/cmdline").read_bytes().split(b"\0")
                base = b"-Dkaraf.base=" + bytes(self._karaf.resolve())
                return {base, b"org.apache.karaf.main.Main"} <= set(words)
            return False

        return list(filter(is_ours, self.host.processes()))

    def _last_words(self) -> str:
        logs = filter(Path.exists, (self.lab.log(self.home.name), self.log()))
        return "\n".join(log.read_text(errors="replace")[-3000:] for log in logs)
