"""Bare forwarding: `pawl` against FastClick over DPDK, and against stock Click over veth."""

import argparse
import os
import time
from collections.abc import Sequence
from pathlib import Path

import _runner as runner
from _loads import PORT, run_iperf3
from _runner import Case, Experiment, Figures, Measure, Target, Trial
from pawl_lab import LabError, UnavailableError, paths
from pawl_lab.control import Control, NotListeningError
from pawl_lab.devices import ISOLATED
from pawl_lab.lab import Lab
from pawl_lab.plan import HostPlan
from pawl_lab.waiting import wait_for

SERVER = "10.77.0.20"
FRAME_BYTES = 64
NULL = f"net_null0,size={FRAME_BYTES}"
MEMIF_ENDS = ("net_memif0,socket=wire,role=server", "net_memif1,socket=wire,role=client")
CIRCLING_FRAMES = 512


def program_of(system: str, options: argparse.Namespace) -> Path:
    if system not in ("click", "fastclick"):
        return paths.pawl()
    if (prefix := getattr(options, system)) is None:
        raise UnavailableError(f"name its installation with --{system} PREFIX")
    return Path(prefix).absolute() / "bin/click"


def add_forwarder(lab: Lab, *networks: str) -> None:
    lab.add_host("node1", HostPlan(dict.fromkeys(networks, "")).without_ipv6())


def start(lab: Lab, name: str, command: Sequence[str | Path], pipeline: str) -> Control:
    control = lab.control(name)
    process = lab.spawn(lab.host("node1"), name, *command, "-u", control.path, "-e", pipeline)

    def answers() -> bool:
        if process.poll() is not None:
            raise LabError(f"{name} exited with status {process.returncode}")
        try:
            return bool(control.read("version"))
        except NotListeningError:
            return False

    wait_for(f"{name} to start", answers)
    return control


# Small frames


def reflectors(system: str, ports: int) -> str:
    """Each port's frames go back out of it. Those of `seed` start them circling."""
    if system == "pawl, own elements":
        loop = "PawlFromDevice(dpdk:{0}+nap=0) -> to{0} :: PawlToDevice(dpdk:{0});"
    else:
        loop = "FromDPDKDevice({0}) -> to{0} :: ToDPDKDevice({0});"
    seed = f"InfiniteSource(LENGTH {FRAME_BYTES}, LIMIT {CIRCLING_FRAMES}, ACTIVE false)"
    return f"DPDKInfo(16383); {''.join(map(loop.format, range(ports)))} seed :: {seed} -> to0"


def frame_rate(control: Control, ports: int, seconds: int) -> float:
    def reading() -> tuple[int, float]:
        counts = [int(control.read(f"to{port}.count")) for port in range(ports)]
        return sum(counts), time.monotonic()

    def is_forwarding() -> bool:
        # A memif drops what comes before its ends have met.
        if (count := reading()[0]) < CIRCLING_FRAMES:
            control.write("seed.reset", b"")
            control.write("seed.active", b"true")
        return count > 100_000

    wait_for("frames to be forwarded", is_forwarding)
    first, began = reading()
    time.sleep(seconds)
    last, ended = reading()
    return (last - first) / (ended - began) / 1e6


def frames_trial(run: Trial) -> Figures:
    """No generator could keep up on a shared machine, so the forwarder is alone on one core.

    The null device makes and takes frames for free. With memif, the process is both ends.
    """
    devices = MEMIF_ENDS if run.point == "memif" else (NULL,)
    command = [str(program_of(run.system, run.options)), "--dpdk", *ISOLATED]
    command += ["--lcores", f"0@{min(os.sched_getaffinity(0))}"]
    command += [*(f"--vdev={device}" for device in devices), "--"]
    with runner.new_lab() as lab:
        if lab.is_testbed:
            raise UnavailableError("its devices are within one process")
        add_forwarder(lab)
        control = start(lab, "node1", command, reflectors(run.system, len(devices)))
        return {"rate": frame_rate(control, len(devices), run.options.seconds)}


def frames(_: argparse.Namespace) -> list[Case]:
    systems = ("pawl", "pawl, own elements", "fastclick")
    target = Target("rate", at_least=1.0, of="baseline", systems=["pawl"])
    rate = Measure("rate", "Mpps")
    devices = ("null", "memif")
    return [Case("frames", frames_trial, [rate], systems, "device", devices, "fastclick", [target])]


# TCP


def bridge(system: str) -> str:
    if system == "click":
        way = "FromDevice({}, PROMISC true, BURST 32) -> Queue(4096) -> ToDevice({}, BURST 32);"
    elif system == "pawl, af_xdp":
        way = "PawlFromDevice(af_xdp:{}+nap=0, PROMISC true) -> PawlToDevice(af_xdp:{}+nap=0);"
    else:
        way = "PawlFromDevice({}, PROMISC true) -> PawlToDevice({});"
    return way.format("eth0", "eth1") + way.format("eth1", "eth0")


def tcp_trial(run: Trial) -> Figures:
    program = program_of(run.system, run.options)
    with runner.new_lab() as lab:
        is_direct = run.system == "no forwarder"
        client = lab.add_host("client", HostPlan({"inside": "10.77.0.10/24"}))
        server = lab.add_host(
            "server", HostPlan({"inside" if is_direct else "outside": f"{SERVER}/24"})
        )
        if not is_direct:
            add_forwarder(lab, "inside", "outside")
            if run.system != "pawl":
                # No TCP connection gets through these devices otherwise.
                for host in (client, server):
                    host.run("ethtool", "--offload", "eth0", "tx", "off")
            start(lab, "node1", [program], bridge(run.system))
        lab.serve(server, PORT, "iperf3", "iperf3", "--server", "--port", PORT)
        return {"rate": run_iperf3(lab, run.options.seconds, (SERVER, PORT))}


def tcp(_: argparse.Namespace) -> list[Case]:
    systems = ("pawl", "pawl, af_xdp", "click", "no forwarder")
    target = Target("rate", at_least=5.0, of="baseline", systems=["pawl"])
    rate = Measure("rate", "Gbit/s")
    return [Case("tcp", tcp_trial, [rate], systems, baseline="click", targets=[target])]


def add_options(parser: argparse.ArgumentParser) -> None:
    runner.add_seconds(parser)
    parser.add_argument("--click", metavar="PREFIX", help="an installation of Click")
    parser.add_argument("--fastclick", metavar="PREFIX", help="one of FastClick, with DPDK")


EXPERIMENT = Experiment(
    "devices",
    __doc__,
    {"frames": frames, "tcp": tcp},
    add_options,
    quick={"seconds": 1},
    packages=("ethtool", "iperf3"),
)

if __name__ == "__main__":
    runner.launch(EXPERIMENT)
