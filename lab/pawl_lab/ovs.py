"""Open vSwitch with its userspace datapath. Each switch is a host, with a database of its own."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .host import Host, Word, program, run
from .lab import Lab
from .onos import device_id
from .plan import HostPlan
from .waiting import wait_for

# The Linux bridge that carries OpenFlow, REST and the control protocol.
MANAGEMENT = "management"
BRIDGE = "br0"
# The least that Open vSwitch accepts.
BACKOFF_MS = 1000


@dataclass(frozen=True)
class Switch:
    lab: Lab
    # From 1. It is also the datapath id.
    number: int

    @property
    def name(self) -> str:
        return f"ovs{self.number}"

    @property
    def device(self) -> str:
        """Its name in ONOS."""
        return device_id(self.number)

    @property
    def host(self) -> Host:
        return self.lab.host(self.name)

    @property
    def home(self) -> Path:
        return self.lab.directory / self.name

    def create(self, controllers: Sequence[str]) -> None:
        """Starts a switch with no ports and no rules. Each controller is ADDR:PORT."""
        self.lab.require_own_switch()
        plan = HostPlan({MANAGEMENT: f"10.78.0.{240 + self.number}/24"}).without_ipv6()
        self.lab.add_host(self.name, plan)
        self.home.mkdir()
        self._run("ovsdb-tool", "create", self.home / "conf.db")
        self._start_database()
        words = f"""--no-wait init
            -- set Open_vSwitch . other_config:n-handler-threads=1
                other_config:n-revalidator-threads=1
            -- add-br {BRIDGE}
            -- set bridge {BRIDGE} datapath_type=netdev protocols=OpenFlow13 fail_mode=secure
                other_config:datapath-id={self.number:016x} other_config:disable-in-band=true"""
        for index, address in enumerate(controllers):
            words += f""" -- --id=@c{index} create controller target="tcp:{address}"
                max_backoff={BACKOFF_MS} -- add bridge {BRIDGE} controller @c{index}"""
        self.vsctl(*words.split())
        self._start_daemon()

    def port(self, number: int) -> str:
        return f"{self.device}/{number}"

    def add_port(self, number: int, host: str, mtu: int = 1500) -> str:
        """Makes a port for the eth0 of a host to come. Returns the network for that host's plan."""
        self._adopt(number, self.lab.port(host))
        return self.reserve_port(number, mtu)

    def reserve_port(self, number: int, mtu: int = 1500) -> str:
        """Likewise, for a link that `add_bond` will take."""
        network = self.port(number)
        self.lab.plan.switch_ports[network] = self.name
        self.lab.plan.mtus[network] = mtu
        return network

    def add_bond(self, name: str, devices: Sequence[str]) -> None:
        """Spreads flows over those of the devices that negotiate LACP, at the fast rate."""
        options = ["lacp=active", "bond_mode=balance-tcp", "other_config:lacp-time=fast"]
        # Until it rebalances, a member that came up late gets no flows.
        options.append("other_config:bond-rebalance-interval=1000")
        port = ["add-bond", BRIDGE, name] if len(devices) > 1 else ["add-port", BRIDGE]
        self.vsctl(*port, *devices, *options)

    def add_trunk(self, other: "Switch", number: int, mtu: int = 1500) -> None:
        """Joins two switches by the port that has this number on each."""
        self.host.ip(
            f"link add name {other.name} mtu {mtu} type veth"
            f" peer name {self.name} mtu {mtu} netns {other.host.netns}"
        )
        for near, far in ((self, other), (other, self)):
            near.host.ip(f"link set dev {far.name} up")
            near._adopt(number, far.name)

    def stop(self) -> None:
        """Kills the switch, which forgets its rules. Its links stay up."""
        self.host.kill_processes()

    def start(self) -> None:
        self._start_database()
        self._start_daemon()

    def restart(self) -> None:
        self.stop()
        self.start()

    def is_connected(self) -> bool:
        """As the database has it, which may be five seconds behind."""
        return "true" in self.vsctl("--bare", "--columns=is_connected", "list", "controller")

    def rules(self) -> list[str]:
        return self.ofctl("dump-flows", "--no-stats").splitlines()

    def vsctl(self, *words: Word) -> str:
        return self._run("ovs-vsctl", "--timeout=30", *words)

    def ofctl(self, command: str, *words: Word) -> str:
        return self._run("ovs-ofctl", "-O", "OpenFlow13", command, BRIDGE, *words)

    def appctl(self, *words: Word) -> str:
        return self._run("ovs-appctl", "--timeout=30", *words)

    def _adopt(self, number: int, device: str) -> None:
        # Open vSwitch opens the device when it appears.
        request = f"ofport_request={number}"
        self.vsctl(
            "--no-wait", "add-port", BRIDGE, device, "--", "set", "interface", device, request
        )

    def _start_database(self) -> None:
        socket = self.home / "db.sock"
        socket.unlink(missing_ok=True)
        self._spawn("ovsdb-server", self.home / "conf.db", f"--remote=punix:{socket}")
        wait_for(f"the database of {self.name}", socket.exists, detail=self._log)

    def _start_daemon(self) -> None:
        socket = self.home / f"{BRIDGE}.mgmt"
        socket.unlink(missing_ok=True)
        self._spawn("ovs-vswitchd", "--disable-system", "--pidfile")
        wait_for(f"{self.name} to start", socket.exists, detail=self._log)

    def _log(self) -> str:
        return self.lab.log(self.name).read_text()

    def _spawn(self, *command: Word) -> None:
        self.lab.spawn(self.host, self.name, *self._at_home(*command), "-vsyslog:off")

    def _run(self, *command: Word) -> str:
        return run(*self._at_home(*command))

    def _at_home(self, name: Word, *words: Word) -> list[Word]:
        """Keeps a program away from the machine's own Open vSwitch."""
        places = [f"OVS_{kind}DIR={self.home}" for kind in ("RUN", "DB", "LOG", "SYSCONF")]
        return ["env", *places, program(name), *words]
