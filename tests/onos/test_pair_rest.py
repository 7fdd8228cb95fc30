"""Pairs over REST: switching over, deleting, bad requests, and sharing the site with a chain."""

import re

import pytest

from onos.pair_rig import BACKEND_PORT, PAIR
from onos.rig import add_address, chain_rules, check_refused, running_nodes
from pawl_lab.orchestrated import ch_rec
from pawl_lab.pair import VIP
from pawl_lab.waiting import wait_for

SWITCHOVER = "/pairs/web/switchover"


def test_switchover_there_and_back(pair, site):
    traffic = pair.start()
    first, second = pair.hosts()
    for old, new, body in ((first, second, None), (second, first, {"to": first})):
        with pair.events("switched"):
            assert site.post(SWITCHOVER, body) == {"primary": new}
            assert pair.read(new, "role") == "primary"
        traffic.wait_fresh_bytes()
        site.wait_protected()
        assert pair.hosts() == (new, old)

    assert site.post(SWITCHOVER, {"to": first}) == {"primary": first}
    for host in (first, second):
        assert (pair.counter(host, "switchovers"), pair.counter(host, "takeovers")) == (2, 0)
    pair.finish(traffic)


def test_a_switchover_needs_a_replica_in_sync(pair, site):
    site.deploy_pair(PAIR)
    primary, replica = pair.hosts()
    spares = pair.all_spares()
    check_refused(site, f"POST {SWITCHOVER}", {"to": spares[0]}, 409, "runs no node")
    check_refused(site, f"POST {SWITCHOVER}", {"host": replica}, 400, "unknown member 'host'")
    for name in (*spares, replica):
        pair.lab.kill(name)
    pair.wait_state("no-spare")
    wait_for("the primary to notice", lambda: pair.read(primary, "protected") == "false")
    check_refused(site, f"POST {SWITCHOVER}", None, 409, f"{replica} is not in sync")
    assert pair.read(primary, "serving") == "true"


def test_one_port_for_the_clients_and_a_backend_behind_a_gateway(pair, site):
    """The client's host is the router and the backend too."""
    backend = "10.80.0.20"
    add_address(pair.stack, pair.client, f"{backend}/32", "lo")
    # It would otherwise answer ARP for the backend, and a pair with no gateway could pass.
    pair.client.sysctl("net.ipv4.conf.eth0.arp_ignore", 1)
    pair.stack.callback(pair.client.sysctl, "net.ipv4.conf.eth0.arp_ignore", 0)
    routed = {"gateway": pair.lab.address("client"), "backend": f"{backend}:{BACKEND_PORT}"}
    site.deploy_pair(PAIR | routed | {"egress": None})
    assert site.get("/pairs/web")["egress"] == PAIR["ingress"]
    pair.finish(pair.load(backend=pair.client))


BAD_PAIRS = {
    "no address": ({"address": None}, 400, "address is missing"),
    "IPv6": ({"address": "fd00::100/64"}, 400, "an IPv4 address"),
    "unknown member": ({"strict": True}, 400, "unknown member 'strict'"),
    "unknown port": ({"egress": "of:0000000000000001/99"}, 400, "egress is the unknown port"),
    "a host's port": ({"ingress": "of:0000000000000001/11"}, 409, "belongs to host 'node1'"),
    "unknown host": ({"hosts": ["nobody"]}, 400, "hosts[0] is the unknown host"),
    "no route": ({"backend": "10.79.0.20:80"}, 400, "needs a gateway"),
    "its own backend": ({"backend": f"{VIP}:81"}, 400, "another machine"),
    "syntax in name": ({"name": 'a"); Idle; //'}, 400, "name must be"),
    "syntax in address": ({"address": f'{VIP}/24", HOOK "x'}, 400, "address"),
    "syntax in gateway": ({"gateway": "$DEV"}, 400, "gateway"),
    "syntax in backend": ({"backend": "10.77.0.20:80); Idle("}, 400, "a backend is"),
    "syntax in port": ({"port": "80, BACKEND 10.77.0.9:80"}, 400, "port must be a whole number"),
}


@pytest.mark.parametrize("case", BAD_PAIRS)
def test_a_bad_pair(site, case):
    changes, status, cause = BAD_PAIRS[case]
    check_refused(site, "POST /pairs", PAIR | changes, status, cause)


def test_an_address_that_another_host_has_is_never_served(pair, site):
    site.post("/pairs", PAIR | {"address": f"{pair.lab.address('client')}/24"})
    status = pair.wait_state("degraded")
    assert "no other host has the address" in status["reason"]
    assert [pair.read(node["host"], "serving") for node in status["nodes"]] == ["false"] * 2


def test_a_pair_and_a_chain_share_the_hosts_and_the_ports(pair, rig, site):
    load = rig.start()
    traffic = pair.start(hosts=site.ring()[:2])
    for request, body, status, cause in [
        ("POST /pairs", PAIR, 409, "pair 'web' already exists"),
        ("POST /pairs", PAIR | {"name": "edge"}, 409, "chain 'edge' already exists"),
        ("POST /pairs", PAIR | {"name": "other"}, 409, "clashes with pair 'web'"),
        ("POST /chains", ch_rec() | {"name": "web"}, 409, "pair 'web' already exists"),
        ("PUT /pairs/web", PAIR, 405, "GET, DELETE"),
        ("DELETE /pairs/edge", None, 404, "no pair 'edge'"),
    ]:
        check_refused(site, request, body, status, cause)

    with rig.disturbing(load):
        with pair.losing_primary(traffic) as (primary, _):
            assert primary in site.ring()
            pair.lab.kill(primary)
        site.wait_running(without=(primary,))
    site.wait_protected(without=(primary,))
    pair.finish(traffic)
    load.finish()


def test_deleting_leaves_no_rule_and_no_process(pair, site):
    site.deploy_pair(PAIR)
    assert chain_rules(site)
    with pair.events("deleted"):
        site.delete("/pairs/web")
    wait_for("it to go", lambda: not running_nodes(site.lab) and not chain_rules(site))
    assert site.get("/pairs") == {"pairs": []}


def test_the_commands_list_and_inspect(pair, site):
    site.deploy_pair(PAIR)
    primary, replica = pair.hosts()
    output = site.onos.cli("pawl-pairs\npawl-pair web\npawl-pair x")
    for line in (
        f"web +protected +{VIP}/24 +80 +{PAIR['backend']} +{primary}/primary,{replica}/replica",
        f"1 +{replica} +replica +10.78.0.[0-9]:[0-9]+",
        "there is no pair 'x'",
    ):
        assert re.search(line, output), output
