"""What a chain's nodes report, under real traffic and through a power-off."""

import json
import re

from chain.rig import Rig
from metrics.page import PORT, pawlctl, scrape
from pawl_lab import chain
from pawl_lab.waiting import wait_for


def page_of(rig, node):
    return scrape(rig.lab.host(rig.name(node)))


def test_a_power_off_is_loud(site):
    rig = Rig(*site, {"METRICS": PORT, "THREADS": 2})
    (spare,) = set(rig.lab.nodes()) - set(rig.ring)
    load = rig.load()
    before = page_of(rig, 0)
    assert before.protection() == ("primary", 1, 0)
    assert before.get("gateway_serving", "inside/gateway") == 1
    assert before.get("middlebox_flows", "firewall") == 10
    assert before.get("middlebox_flows", "monitor") is None
    idle = page_of(rig, spare)
    assert idle.protection() == ("joining", 0, 0)
    assert (idle.get("ftc_state", state="spare"), idle.get("ftc_position")) == (1, None)

    with load.opening():
        load.wait_new_flows()
        rig.lab.kill(rig.ring[1])
        load.wait_outage()
    wait_for("the alarm", lambda: page_of(rig, 0).protection() == ("primary", 0, 1))
    chain.recover(rig.lab)
    load.check()
    after, heir = page_of(rig, 0), page_of(rig, spare)
    assert after.protection() == heir.protection() == ("primary", 1, 0)
    assert before.get("epoch") < after.get("epoch") == rig.counter(0, "ha.epoch")
    assert heir.get("ftc_position") == 1
    assert heir.get("ftc_fetched_bytes_total") == rig.counter(spare, "ha.bytes_fetched") > 0
    rig.finish(load)


def test_values_match_the_handlers(site):
    rig = Rig(*site, {"METRICS": PORT})
    rig.load()
    control = rig.lab.control(rig.ring[2])
    metrics = {
        "nat/rw.size": ("middlebox_flows", "nat/rw", {}),
        "monitor.count": ("middlebox_seen_packets_total", "monitor", {}),
        "monitor.byte_count": ("middlebox_seen_bytes_total", "monitor", {}),
        "outside/edge.count": ("ftc_edge_released_packets_total", "outside/edge", {}),
        "outside/from.count": ("device_received_frames_total", "outside/from", {"device": "eth1"}),
        "ring/to.byte_count": ("device_sent_bytes_total", "ring/to", {"device": "eth2"}),
    }

    def read_handlers():
        return {name: int(control.read(name)) for name in metrics}

    earlier, page, later = read_handlers(), page_of(rig, 2), read_handlers()
    seen = {key: page.get(name, owner, **more) for key, (name, owner, more) in metrics.items()}
    for name, value in seen.items():
        assert earlier[name] <= value <= later[name], name
    assert all(seen.values())
    assert all(page.counters("ftc", ("transactions", "logs_replicated")).values())


def test_pawlctl_on_a_node(site):
    rig = Rig(*site, {})
    rig.load()
    assert not rig.lab.host(rig.ring[0]).listens_on(PORT)
    # The first node runs the firewall, and keeps the NAT's copy.
    control = rig.lab.control(rig.ring[0])
    assert control.status()["position"] == 0
    assert 'pawl_protected{element="ha"} 1\n' in pawlctl(control, "metrics").stdout

    listing = json.loads(pawlctl(control, "connections", "--json").stdout)
    assert not listing["truncated"]
    flows = {"firewall": [], "nat/rw": []}
    for one in listing["flows"]:
        flows[one["element"]].append(one["flow"])
    assert sorted(flows["nat/rw"]) == sorted(control.read("nat/rw.mappings").splitlines())
    assert len(flows["nat/rw"]) == len(flows["firewall"]) == 10
    some = pawlctl(control, "connections", "--limit", "3")
    assert re.fullmatch(rf"ELEMENT +FLOW\n(firewall +tcp {chain.CLIENT}:.*\n){{3}}", some.stdout)
    assert "more than these 3" in some.stderr
