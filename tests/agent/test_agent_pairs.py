"""The requests that start a pair's nodes, ask them how they are, and tell them what to do."""

import json
import os
import signal

import pytest
from agent_rig import refusal, spec

from pawl_lab.waiting import wait_for

SYNC = ["10.78.0.1:12000", "10.78.0.2:12000"]


def proxy(position=0, **changes):
    return {
        "pair": "web-1",
        "position": position,
        "vlan": 2000,
        "address": "10.77.0.100/24",
        "port": 80,
        "backend": "10.77.0.20:80",
        "timeout": 400,
        "sync": "127.0.0.1:12000",
        "peer": "127.0.0.1:12016",
    } | changes


def start(agent, node_id, node):
    return agent.call(f"start-proxy {node_id} {json.dumps(node)}")


def wait_inspected(agent, **expected):
    def seen():
        return agent.call("inspect n")

    wait_for(f"{expected}", lambda: expected.items() <= seen().items(), detail=seen)


def test_a_node_is_told_of_its_peer_and_hands_over(make_agent, make_host, program):
    """The key file's name is full of Click's syntax, and must reach the element as it is."""
    hosts = [make_host("one"), make_host("two")]
    for device in ("eth0", "eth1"):
        hosts[0].ip(f"link add {device} type veth peer name {device} netns {hosts[1].netns}")
    for host, sync in zip(hosts, SYNC, strict=True):
        host.ip(f"address add {sync.split(':')[0]}/24 dev eth1")
        host.ip("link set eth0 up", "link set eth1 up")
    one, two = (make_agent(host, driver=program).launch() for host in hosts)

    start(one, "n", proxy(0, sync=SYNC[0], peer="10.78.0.9:12000"))
    wait_inspected(one, role="primary", protected=False, hearsPeer=False, tookOver=False)
    code, why = refusal(one.call, "switchover n")
    assert (code, "in sync" in why) == ("refused", True)

    one.call(f"peer n {SYNC[1]}")
    start(two, "n", proxy(1, sync=SYNC[1], peer=SYNC[0]))
    wait_inspected(one, protected=True, hearsPeer=True, peers=[SYNC[1]])
    code, why = refusal(two.call, "switchover n")
    assert (code, "not the primary" in why) == ("refused", True)
    assert one.call("switchover n") == {}
    assert two.call("inspect n").items() >= {("role", "primary"), ("tookOver", True)}
    wait_inspected(one, role="replica", protected=True)


@pytest.mark.parametrize(
    ("member", "value"),
    [
        ("pair", 'a"); Idle; //'),
        ("position", 2),
        ("address", '10.77.0.100/24", HOOK "/bin/true'),
        ("address", "fd00::100/64"),
        ("gateway", "$DEV"),
        ("port", "80, BACKEND 10.77.0.9:80"),
        ("backend", "10.77.0.20:80); Idle("),
        ("sync", "127.0.0.1:12000\n"),
        ("peer", "127.0.0.1:12016 127.0.0.1:12032"),
        ("peer", '[fe80::1%", HOOK "x]:12016'),
        ("timeout", "80ms"),
        ("hook", "/bin/true"),
    ],
)
def test_a_bad_member_is_named_and_starts_nothing(agent, member, value):
    code, why = refusal(start, agent, "n", proxy() | {member: value})
    assert (code, member in why) == ("spec", True), why
    assert agent.node_directories() == []


def test_what_only_the_node_can_judge_is_refused_in_its_words(agent):
    code, why = refusal(start, agent, "n", proxy(sync="10.78.0.9:12000"))
    assert (code, "10.78.0.9:12000" in why) == ("driver", True), why
    start(agent, "n", proxy())
    assert refusal(agent.call, "peer n 127.0.0.1:12000")[0] == "refused"
    assert refusal(agent.call, "peer n 127.0.0.1:1 127.0.0.1:2")[0] == "request"
    assert agent.call("inspect n")["peers"] == [proxy()["peer"]]


def test_repeating_a_start_starts_nothing(agent):
    start(agent, "n", proxy())
    start(agent, "n", proxy())
    assert refusal(start, agent, "n", proxy(port=81))[0] == "exists"
    assert agent.count("starts") == 1


def test_what_an_agent_left_before_it_recorded_a_node_is_cleared_away(agent):
    start(agent, "n", proxy())
    agent.host.kill_processes()
    agent.kill()
    (agent.run / "nodes/n/node.json").unlink()
    assert agent.launch().node_directories() == []
    start(agent, "n", proxy())


def test_a_node_that_is_gone_hung_or_a_chain_s(agent):
    assert refusal(agent.call, "inspect n")[0] == "gone"
    agent.start("box", spec())
    assert refusal(agent.call, "inspect box") == ("request", "box is a chain's node")
    start(agent, "n", proxy())
    os.kill(agent.nodes()["n"]["pid"], signal.SIGSTOP)
    assert refusal(agent.call, "inspect n")[0] == "silent"
