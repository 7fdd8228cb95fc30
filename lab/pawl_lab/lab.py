"""A lab: a network of hosts, some of which are nodes that have a role and can be powered off."""

import os
import signal
from typing import Any

from . import LabError, agents
from .control import Control, ControlError, NotListeningError
from .host import Host
from .network import SWITCH, Network
from .waiting import wait_for

__all__ = ["SWITCH", "Lab", "default_name"]


def default_name() -> str:
    return os.environ.get("PAWL_LAB") or "pawl"


class Lab(Network):
    """As a context manager, makes an empty lab and takes it down at the end."""

    def status(self) -> dict[str, Any]:
        servers = [
            {"netns": self.host(name).netns, "addr": self.address(name)}
            for name in self.plan.servers
        ]
        nodes = [
            {
                "name": name,
                "netns": self.host(name).netns,
                "role": self.role(name),
                "control": str(self.control(name).path),
            }
            for name in self.nodes()
        ]
        client = self.host("client").netns
        return {"client": client, **self.plan.facts, "servers": servers, "nodes": nodes}

    # Nodes and their roles.

    def nodes(self) -> list[str]:
        """In a chain, those of the ring come first, in its order."""
        hosts = self.plan.hosts.items()
        names = [name for name, plan in hosts if plan.command and not plan.is_witness]
        running = {name: nodes[0] for name in names if (nodes := self.agent_nodes(name))}
        ring = self.plan.ring or sorted(running, key=running.__getitem__)
        return ring + [name for name in names if name not in ring]

    def agent_nodes(self, name: str) -> list[agents.Node] | None:
        """What a host's agent runs, or None if no agent answers there."""
        agent = self.plan.hosts[name].agent
        return agents.survey(self.host(name), agent, self.key_file) if agent else None

    def node(self, name: str) -> Host:
        """The node with this name or namespace, or the only one in this role."""
        nodes = [self.host(node) for node, plan in self.plan.hosts.items() if plan.command]
        found = [node for node in nodes if name in (node.name, node.netns)]
        found = found or [node for node in nodes if self.role(node.name) == name]
        if len(found) != 1:
            known = ", ".join(f"{node.name} ({self.role(node.name)})" for node in nodes)
            raise LabError(f"'{name}' does not name one node: the lab has {known}")
        return found[0]

    def control(self, name: str) -> Control:
        """An agent's host has a socket there only while it runs a node."""
        has_agent = name in self.plan.hosts and self.plan.hosts[name].agent
        return Control(self.directory / (f"{name}/control" if has_agent else f"{name}.sock"))

    def role(self, name: str) -> str:
        plan = self.plan.hosts[name]
        if plan.is_paused:
            return "paused"
        if plan.is_witness:
            role = self._role_of(self.control(name), "version")
            return role if role in ("off", "unresponsive") else "witness"
        if not plan.agent:
            return self._role_of(self.control(name))
        nodes = self.agent_nodes(name)
        if nodes is None:
            return "unresponsive" if self.host(name).listens_on(agents.PORT) else "off"
        roles = {self._role_of(Control(node.socket)) for node in nodes}
        ranked = ("middlebox", "primary", "replica", "unresponsive")
        return next(filter(roles.__contains__, ranked), "spare")

    def _role_of(self, control: Control, handler: str = "ha.role") -> str:
        try:
            role = control.read(handler)
        except NotListeningError:
            return "off"
        except ControlError:
            return "unresponsive"
        return self.plan.role_names.get(role, role)

    def set_ring(self, names: list[str]) -> None:
        self.plan.ring = names
        self._save()

    def set_command(self, name: str, command: list[str], settings: dict[str, str]) -> None:
        self.plan.hosts[name].command = command
        self.plan.hosts[name].settings = settings
        self._save()

    # Power.

    def pause(self, name: str) -> None:
        """Stops a node's processes. Its kernel and its links stay up."""
        self._set_paused(self.node(name), True)

    def resume(self, name: str) -> None:
        self._set_paused(self.node(name), False)

    def _set_paused(self, node: Host, is_paused: bool) -> None:
        if not node.signal_processes(signal.SIGSTOP if is_paused else signal.SIGCONT):
            raise LabError(f"{node.name} is off")
        self.plan.hosts[node.name].is_paused = is_paused
        self._save()

    def kill(self, name: str) -> None:
        """Powers a node off: nothing that it says while dying reaches anyone."""
        node = self.node(name)
        self.unplug(node)
        node.kill_processes()
        self.control(node.name).remove_socket()
        if self.plan.hosts[node.name].is_paused:
            self.plan.hosts[node.name].is_paused = False
            self._save()

    def start(self, name: str, *, wait: bool = True) -> None:
        """Powers a node on, and waits until it has taken a role."""
        node = self.node(name)
        if self.role(node.name) != "off":
            raise LabError(f"{node.name} is already on")
        if self.log(node.name).exists():
            self._reboot(node)
        if self.plan.hosts[node.name].web_server:
            self.start_web_server(node.name)
        self.ready_devices(node)
        child = self.spawn(node, node.name, *self.plan.hosts[node.name].command)
        unready = ("off", "unresponsive", "joining") if wait else ("off", "unresponsive")
        wait_for(
            f"{node.name} to start",
            lambda: self._running(child, node.name) and self.role(node.name) not in unready,
            detail=self.log(node.name).read_text,
        )

    def ready_devices(self, node: Host) -> None:
        plan = self.plan.hosts[node.name]
        for device in plan.plain_links:
            self._make_plain(node, device)
        if plan.card:
            name = f"{node.name}-card"
            control = self.control(name)
            control.remove_socket()
            card = self.spawn(node, name, *plan.card, "-u", control.path)
            wait_for(
                f"{name} to start",
                lambda: self._running(card, name) and self._role_of(control, "version") != "off",
            )

    def start_web_server(self, name: str) -> None:
        plan = self.plan.hosts[name]
        self.serve(self.host(name), int(plan.settings["PORT"]), f"{name}-web", *plan.web_server)

    def _reboot(self, node: Host) -> None:
        self.kill(node.name)
        if self.plan.switch_ports:
            # Open vSwitch would go on reading the old link, and never open a new one.
            node.ip("link set group default up")
        else:
            # This also clears what it left in its kernel.
            node.destroy()
            self._wire(node)
