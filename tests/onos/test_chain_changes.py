"""Chains are changed, added and deleted over REST while traffic runs."""

from contextlib import suppress
from pathlib import Path

from onos.rig import add_address, chain_rules, running_nodes
from pawl_lab.orchestrated import CH_REC, ch_rec
from pawl_lab.traffic import ENDLESS, Traffic
from pawl_lab.transfers import CURL
from pawl_lab.waiting import wait_for


def test_a_changed_firewall_rule_keeps_every_connection(rig, site):
    closed = ch_rec()
    closed["middleboxes"][0]["settings"]["rules"].insert(0, "deny tcp dst port 80")
    load = rig.start(closed)
    server = rig.lab.address("server")
    with rig.client.open_socket() as knock, suppress(BlockingIOError):
        knock.setblocking(False)
        knock.connect((server, 80))
    wait_for("the rule to deny a packet", lambda: rig.counter(0, "box/firewall.denied"))

    old = site.status()["nodes"][0]["id"]
    with rig.disturbing(load):
        site.put("/chains/edge", ch_rec())
        site.wait_running(without=(old,))
    assert "Hello" in rig.client.run(*CURL, f"http://{server}/")
    rig.finish(load)


def test_a_replacement_with_another_thread_count_keeps_every_connection(rig, site):
    load = rig.start()
    old = site.status()["nodes"][2]["id"]
    with rig.events() as events, rig.disturbing(load):
        site.post("/chains/edge/middleboxes/2/replace", {"threads": 2})
        assert site.wait_running(without=(old,))["nodes"][2]["threads"] == 2
    assert any(move["position"] == 2 for event in events for move in event["moves"])
    words = Path(f"/proc/{rig.pid(2)}/cmdline").read_text().split("\0")
    assert words[words.index("-j") + 1] == "2"
    rig.finish(load)


def bump(name, port):
    """One monitor, in the wire, for TCP to one port of a network that needs no router."""
    return {
        "name": name,
        "failures": 1,
        "ingress": CH_REC["ingress"],
        "egress": CH_REC["egress"],
        "bump": True,
        "selector": {"destination": "10.80.0.0/24", "protocol": 6, "destinationPort": port},
        "middleboxes": [{"type": "monitor"}],
    }


def test_three_chains_share_the_ports_and_the_hosts(rig, site):
    add_address(rig.stack, rig.client, "10.80.0.1/24")
    add_address(rig.stack, rig.server, "10.80.0.2/24")
    load = rig.start()
    site.deploy(bump("used", 9100))
    site.deploy(bump("unused", 9101))
    direct = rig.stack.enter_context(Traffic(rig.client, rig.server, 9100, 2000))
    direct.pause = 0.05
    direct.send(ENDLESS)
    direct.connect(("10.80.0.2", 9100), 5)
    direct.wait_progress()
    # The NAT had no part in these.
    assert {end.connection.getpeername()[0] for end in direct.servers.ends} == {"10.80.0.1"}

    dead = site.ring("used")[0]
    counted = rig.counter(0, "box/monitor.count", "used")
    with rig.disturbing(load):
        rig.lab.kill(dead)
        for name in ("edge", "used", "unused"):
            site.wait_running(name, without=(dead,))
    assert rig.counter(0, "box/monitor.count", "used") >= counted > 0

    site.delete("/chains/unused")
    direct.pause = 0
    assert direct.finish() == 5
    load.finish()
    for name in ("edge", "used"):
        rig.wait_copies(name)


def test_deleting_a_chain_leaves_no_rule_and_no_process(rig, site):
    def processes():
        return {pid for name in rig.lab.nodes() for pid in rig.lab.host(name).processes()}

    def rules():
        return [sorted(switch.rules()) for switch in site.switches]

    before = processes(), rules()
    rig.finish(rig.start())
    assert {rig.pid(position) for position in range(3)} <= processes() - before[0]
    assert chain_rules(site)

    site.delete("/chains/edge")
    wait_for("nothing to be left", lambda: (processes(), rules()) == before, detail=rules)
    assert running_nodes(rig.lab) == []
    assert site.get("/chains") == {"chains": []}
