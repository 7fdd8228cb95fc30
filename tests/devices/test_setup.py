"""Opening devices: keywords, privileges and the errors that a user sees."""

import json
import subprocess

import pytest

from devices import wire
from pawl_lab import paths

PIPELINES = ["dev :: PawlFromDevice({}) -> Discard", "Idle -> dev :: PawlToDevice({})"]
each_element = pytest.mark.parametrize("pipeline", PIPELINES, ids=["from", "to"])


def without(capability):
    return ["setpriv", f"--bounding-set=-{capability}", f"--inh-caps=-{capability}"]


def refusal(host, program, pipeline):
    command = host.command(*program, "-q", "-e", f'require(package "pawl");\n{pipeline}')
    done = subprocess.run(command, capture_output=True, text=True, timeout=20)
    assert done.returncode == 1
    assert ":2:" in done.stderr
    assert "dev :: Pawl" in done.stderr
    return done.stderr


@each_element
@pytest.mark.parametrize("name", ["absent0", "fifteen-letters-and-more", "%s%n"])
def test_a_missing_device_is_named(program, middle, pipeline, name):
    middle.ip("link add fifteen-letters type veth peer name other")
    message = refusal(middle, program, pipeline.format(name))
    assert f"no network device is named '{name}'" in message
    assert "ip link" in message


@each_element
def test_a_device_must_carry_ethernet(program, middle, pipeline):
    middle.ip("tuntap add tun0 mode tun")
    assert "does not carry Ethernet" in refusal(middle, program, pipeline.format("tun0"))


@each_element
def test_a_missing_privilege_is_named(program, middle, pipeline):
    assert "CAP_NET_RAW" in refusal(middle, [*without("net_raw"), *program], pipeline.format("lo"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "DEVNAME"),
        ("lo, BURST 0", "BURST must be from 1 to 64"),
        ("lo, BURST 65", "BURST must be from 1 to 64"),
        ("lo, CLAIM nobody", "CLAIM"),
        ("lo, CLAIM dev", "has no Ethernet address"),
    ],
)
def test_bad_arguments_are_refused(program, middle, arguments, cause):
    assert cause in refusal(middle, program, PIPELINES[0].format(arguments))


@each_element
def test_check_needs_neither_device_nor_privilege(middle, pipeline):
    middle.run(*without("net_raw"), paths.pawl(), "--check", "-e", pipeline.format("absent0"))


def test_cap_net_admin_is_not_needed(start, west, east):
    pipeline = "PawlFromDevice(west, PROMISC true) -> out :: PawlToDevice(east)"
    node = start(pipeline, wrapper=without("net_admin"))
    wire.send(west, [wire.frame()])
    node.wait_for("out.count", 1)


def test_promiscuous_mode_ends_with_the_process(start, middle, west):
    def promiscuity():
        return json.loads(middle.run("ip", "-json", "-details", "link", "show", "west"))[0][
            "promiscuity"
        ]

    start("PawlFromDevice(west) -> Discard")
    assert promiscuity() == 0
    node = start("PawlFromDevice(west, PROMISC true) -> Discard")
    assert promiscuity() == 1
    node.kill()
    assert promiscuity() == 0
