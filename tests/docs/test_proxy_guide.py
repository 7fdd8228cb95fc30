"""The README's pipeline, and the commands of docs/hatcp.md and docs/troubleshooting.md."""

import re

import pytest

from support.guides import Guide

PROXY = Guide.named("docs/hatcp.md")
*MAKE_KEY, START, STATUS = PROXY.section("Running a pair").commands()


def swapped(text):
    """For the second machine."""
    return re.sub(r"10\.78\.0\.([12]):", lambda host: f"10.78.0.{3 - int(host[1])}:", text)


@pytest.fixture
def machines(make_machines):
    made = make_machines()
    made.shell("node1").run(*MAKE_KEY)
    return made


def test_the_readmes_pipeline_survives_a_power_off(machines):
    (pipeline,) = Guide.named("README.md").code("click")
    pipeline = machines.shell("node1").localize(pipeline)
    pipeline = pipeline.replace("HATCP(", "HATCP(TIMEOUT $TIMEOUT, ")
    (machines.lab.directory / "1.click").write_text(pipeline)
    (machines.lab.directory / "2.click").write_text(swapped(pipeline))
    machines.start_pair("pawl -u /run/pawl.sock 1.click", "pawl -u /run/pawl.sock 2.click")
    machines.survive_power_off(machines.steady_traffic(4, port=80), 4)


def test_a_pair_starts_switches_over_and_survives_a_power_off(machines):
    assert (machines.lab.directory / "etc/key").stat().st_mode & 0o077 == 0
    machines.start_pair(START, swapped(START))
    first = machines.shell("node1")
    assert re.search(r"(?m)^role +primary\n(.*\n)*protected +yes$", first.run(STATUS))
    traffic = machines.steady_traffic(4, port=80)

    ((switch_over, answer),) = PROXY.section("Switching over").transcripts()
    assert first.run(switch_over) == answer
    machines.settle()
    assert machines.primary == "node2"

    _, write_peers = PROXY.section("More replicas").commands()
    first.run(write_peers)
    peers = [peer["address"] for peer in machines.status("node1")["peers"]]
    assert peers == ["10.78.0.2:7400", "10.78.0.4:7400"]
    machines.survive_power_off(traffic, 4)


def test_a_witness_grants_the_takeover(make_machines):
    machines, section = make_machines(WITNESS="true"), PROXY.section("The witness")
    make_directory, start_witness = section.commands()
    machines.lab.kill("witness")
    machines.shell("witness").run(*MAKE_KEY, make_directory)
    machines.start("witness", start_witness, patience="")
    (setting,) = re.findall(r"`(WITNESS=\S+)`", section.text)
    machines.start_pair(f"{START} {setting}", f"{swapped(START)} {setting}")
    grants = machines.counter("grants", "witness")
    machines.survive_power_off(machines.steady_traffic(4, port=80), 4)
    assert machines.counter("grants", "witness") > grants


def test_the_first_look_of_troubleshooting(machines):
    section = Guide.named("docs/troubleshooting.md").section("First, look")
    status, protected, connections, drops, check, config = section.commands()
    # Security recommends this parameter, which a pipeline that lacked it would ignore.
    machines.start_pair(f"{START} SEAL=true", f"{swapped(START)} SEAL=true")
    traffic, shell = machines.steady_traffic(2, port=80), machines.shell("node1")
    assert re.search(r"10\.78\.0\.2:7400 +replica", shell.run(status))
    assert shell.run(protected) == "true\n"
    assert shell.run(connections).count("ESTABLISHED") == 4
    assert re.search(r"(?m)^pawl_hatcp_sync_rejected_total\S* 0$", shell.run(drops))
    assert shell.run(check) == ""
    assert re.search(r'(?s)VIP "10\.77\.0\.100/24".*SEAL true', shell.run(config))
    machines.finish(traffic, 2)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ("KEYFILE=key", "it is damaged, or the peer has another key"),
        ("PORT=81", "cannot replicate with the peer, which has another"),
    ],
)
def test_a_mistake_logs_what_troubleshooting_says(machines, mistake, message):
    assert f"`{message}`" in Guide.named("docs/troubleshooting.md").text
    machines.start("node1", START)
    machines.wait_role("node1", "primary")
    machines.start("node2", f"{swapped(START)} {mistake}")
    for node in ("node1", "node2"):
        machines.wait_logged(node, message)
    assert (machines.read("protected"), machines.read("role", "node2")) == ("false", "joining")
