"""The commands of docs/chains-over-rest.md, on the site that the other tests share."""

import json

from chain.rig import Load
from pawl_lab.orchestrated import CH_REC
from support.guides import Guide, Shell

GUIDE = Guide.named("docs/chains-over-rest.md")
CURL_TIMED_OUT = 28


def test_the_walk_through(rig, site, tmp_path):
    shell = Shell(tmp_path, rig.lab.name)
    # The fixtures stand in for the first command and the last, which test_chain_scenario.py runs.
    _, define_rest = GUIDE.section("Start the site").commands()
    shell.preamble += f"{define_rest}\n"

    def ask(command):
        answer = json.loads(shell.run(command) or "{}")
        assert "error" not in answer
        return answer

    assert len(ask("rest GET hosts")["hosts"]) == 5
    assert "firewall" in json.dumps(ask("rest GET types"))

    deploy, show, fetch = GUIDE.section("Deploy").commands()
    assert json.loads(deploy.split("'")[1]) == CH_REC
    ask(deploy)
    site.wait_running()
    chain = ask(show)["status"]
    assert chain["state"] == "protected" and "Hello" in shell.run(fetch)
    load = Load(rig, rig.lab.address("server"), write_size=2000, pause=0.2)

    kill, events, start = GUIDE.section("Power a machine off").commands()
    nat = shell.places["node3"] = chain["nodes"][2]["host"]
    rig.wait_busy(2)
    with rig.events():
        shell.run(kill)
        firewall = site.wait_running(without=(nat,))["nodes"][0]["id"]
    assert "recovered" in [event["kind"] for event in ask(events)["events"]]
    load.check()
    shell.run(start)
    site.wait_hosts()

    change, move = GUIDE.section("Change it").commands()
    ask(change)
    old_nat = site.wait_running(without=(firewall,))["nodes"][2]["id"]
    shell.run(f"{fetch} --max-time 1", status=CURL_TIMED_OUT)
    assert rig.counter(0, "box/firewall.denied") > 0
    ask(move)
    moved = site.wait_running(without=(old_nat,))["nodes"][2]
    assert (moved["host"], moved["threads"]) == (nat, 2)
    load.finish()

    delete, _ = GUIDE.section("Remove it").commands()
    ask(delete)
    assert site.get("/chains")["chains"] == []
