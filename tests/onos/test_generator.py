"""The generator's ports of the scenario `chain`, on the client's link and the server's."""

from load.tools import MoonGen, check_gateways_answer, check_monitor, require_moongen
from pawl_lab import generator
from pawl_lab.orchestrated import ch_rec
from pawl_lab.waiting import wait_for


def test_the_ports_reach_the_chain(site):
    site.deploy(ch_rec())
    check_gateways_answer(generator.status(site.lab)["generator"])


def test_moongen_times_an_unattended_recovery(rig):
    require_moongen()

    def monitor():
        return rig.counter(1, "box/monitor.count")

    rig.site.deploy(ch_rec())
    moongen, victim = MoonGen(rig.lab), rig.site.ring()[2]
    finish = moongen.start("outage", "--flows 50 --rate 1k --duration 120 --wait 0.5")
    wait_for("traffic beyond the warm-up", lambda: monitor() > 600)
    rig.lab.kill(victim)
    rig.site.wait_running(without=(victim,))
    goal = monitor() + 600
    wait_for("traffic after the recovery", lambda: monitor() > goal)
    results = moongen.results(finish(interrupt=True))
    (row,) = results["results"]
    assert row["recovered"] and row["lost"] > 0 and row["remapped"] == 0
    check_monitor(monitor(), results["totals"])
