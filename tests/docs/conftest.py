import pytest

from failover.rig import PATIENT, Rig, rig_factory
from pawl_lab.waiting import wait_for
from support.guides import Shell


class Machines(Rig):
    """The proxy's lab with its nodes off, for a guide's commands to start."""

    def __init__(self, lab, stack, settings):
        super().__init__(lab, stack, {"NODES": 0} | settings)

    def shell(self, node):
        """The machines share their files, as if the reader had copied them."""
        own = self.lab.directory
        places = {"/etc/pawl": own / "etc", "/var/lib/pawl": own / "state"}
        for socket in ("/run/pawl.sock", "/run/pawl-witness.sock"):
            places[socket] = self.lab.control(node).path
        return Shell(own, self.lab.name, places)

    def start(self, node, command, patience=f"TIMEOUT={PATIENT}"):
        self.lab.set_command(node, self.shell(node).words(f"exec {command} {patience}"), {})
        self.lab.start(node, wait=False)

    def start_pair(self, first, second):
        self.start("node1", first)
        wait_for("the first to serve", lambda: self.read("serving", "node1") == "true")
        self.start("node2", second)
        self.wait_protected()


@pytest.fixture
def make_machines():
    """Call it once, with settings as for `pawl-lab up proxy`."""
    yield from rig_factory(Machines, "docs")
