"""The shipped middlebox types, and those that an operator adds."""

import os
import shutil

import pytest
from agent_rig import refusal, spec

from pawl_agent.template import Template
from pawl_lab import paths
from pawl_lab.waiting import wait_for
from support.click_package import install_with_example, run_in

SHIPPED = ["balancer", "firewall", "gen", "monitor", "nat"]
HEAD = '//: description = "Counts."\n'
BODY = """elementclass Middlebox {
    input [0, 1] => [0, 1] gen :: FTCGen($size) [0, 1] => [0, 1] output;
}
"""


def declaring(table):
    return f"{HEAD}//: parameters.size = {{ {table} }}\n{BODY}"


SIZED = declaring('type = "integer", min = 8, default = 16')


def test_types_describes_the_parameters(agent):
    answer = agent.call("types")
    assert list(answer["types"]) == agent.call("status")["types"] == SHIPPED
    assert answer["broken"] == {}
    for described in answer["types"].values():
        for parameter in described["parameters"].values():
            assert parameter["description"] and ("required" in parameter) != (
                "default" in parameter
            )
    rules = answer["types"]["firewall"]["parameters"]["rules"]
    assert (rules["type"], rules["items"], rules["required"]) == ("list", {"type": "text"}, True)


def test_check_gives_the_claims(agent):
    def claims(*middlebox):
        answer = agent.check(*middlebox)
        return answer["insideClaims"], answer["outsideClaims"]

    assert claims("monitor") == ([], [])
    assert claims("nat", {"address": "10.79.0.100"}) == ([], ["10.79.0.100/32"])
    assert claims("nat", {"address": "10.79.0.96/28"}) == ([], ["10.79.0.96/28"])
    settings = {"service": "10.77.0.100:80", "backends": ["10.79.0.20:80", "10.79.0.21:80"]}
    assert claims("balancer", settings) == (["10.77.0.100/32"], [])
    assert claims("balancer", {"service": "[fd00::1]:80", "backends": ["[fd00::2]:80"]}) == ([], [])


def test_a_refusal_names_its_cause(agent):
    twice = [{"port": 80, "server": "10.0.0.5"}] * 2
    for kind, settings, code, cause in [
        ("ids", None, "type", 'unknown middlebox type "ids" (known: balancer, '),
        ("../types/nat", None, "type", "unknown middlebox type"),
        (["nat"], None, "type", "unknown middlebox type"),
        ("nat", None, "settings", "address: it is required"),
        ("nat", [], "settings", "expected an object, not []"),
        ("nat", {"adress": "10.0.0.1"}, "settings", 'unknown member "adress" (known: address, '),
        ("nat", {"address": "10.0.0.0/16"}, "settings", "address: expected a /24 at the widest"),
        ("nat", {"address": "10.0.0.1", "forwards": [{}]}, "settings", "forwards[0].port: it is"),
        ("nat", {"address": "10.0.0.1", "forwards": twice}, "settings", "80 is forwarded twice"),
        ("firewall", {"rules": ["allow all"], "replies": False}, "settings", "needs STATEFUL"),
        ("gen", {"stateSize": 7}, "settings", "stateSize: expected an integer from 8 to 65536"),
    ]:
        answer = refusal(agent.check, kind, settings)
        assert answer[0] == code and cause in answer[1]


def test_files_are_read_again_when_they_change(agent):
    path = agent.types / "mine.click"
    path.write_text(SIZED)
    wait_for("the heartbeat to show it", lambda: "mine" in agent.call("status")["types"])
    agent.start("old", spec("mine"))
    path.write_text(SIZED.replace("16", "32"))
    agent.start("new", spec("mine"))
    assert [agent.read(node, "box/gen.config") for node in ("old", "new")] == ["16", "32"]
    path.unlink()
    assert refusal(agent.check, "mine")[0] == "type"
    assert list(agent.nodes()) == ["old", "new"]


def test_an_operators_file_replaces_the_shipped_one_even_if_it_is_broken(agent):
    (agent.types / "gen.click").write_text(SIZED)
    assert list(agent.call("types")["types"]["gen"]["parameters"]) == ["size"]
    (agent.types / "gen.click").write_text(BODY)
    assert "the type gen is broken" in refusal(agent.check, "gen")[1]


BROKEN = {
    "toml": (f"\n{HEAD}//: size 3\n{BODY}", "line 3"),
    "bare": (BODY, "it needs a line such as"),
    "classless": (f"{HEAD}// {BODY}", "it defines no elementclass Middlebox"),
    "stray": (f"{HEAD}//: parameter.size = 1\n{BODY}", 'unknown key "parameter"'),
    "name": (f'{HEAD}//: parameters."a=b".type = "text"\n{BODY}', '"a=b" is not a name'),
    "kind": (declaring('type = "float"'), "parameters.size.type: expected one of integer"),
    "key": (declaring('type = "text", claim = "inside"'), 'text has no key "claim"'),
    "bound": (declaring('type = "integer", min = "1"'), "size.min: expected int"),
    "range": (declaring('type = "integer", min = 2, max = 1'), "min is above max"),
    "default": (declaring('type = "boolean", default = 1979-05-27'), "size.default: expected true"),
    "side": (declaring('type = "address", claim = "left"'), "expected inside or outside"),
    "items": (declaring('type = "list"'), "size.items.type: expected one of"),
    "choices": (declaring('type = "choice", choices = []'), "expected a list of words"),
    "quoted": (declaring('type = "text"').replace("$size", '"a ${size}"'), "its own quotes"),
    "long": (SIZED + "\n" * (128 << 10), "larger than 128 KiB"),
    "wordy": (SIZED.replace("Counts.", "x" * 48_000), "no room for it"),
    "a b": (SIZED, "a type's name has"),
}


def test_broken_files_are_reported_and_hide_no_other(agent):
    for name, (source, _) in BROKEN.items():
        (agent.types / f"{name}.click").write_text(source)
    (agent.types / "binary.click").write_bytes(b"\xff\xfe\0")
    (agent.types / "dangling.click").symlink_to("nowhere")
    os.mkfifo(agent.types / "fifo.click")
    answer = agent.call("types")
    assert list(answer["types"]) == SHIPPED
    assert answer["broken"].keys() == {*BROKEN, "binary", "dangling", "fifo"}
    for name, (_, cause) in BROKEN.items():
        assert cause in answer["broken"][name]
        assert answer["broken"][name] in agent.log.read_text()


def test_the_manuals_example_runs(agent):
    manual = (paths.CHECKOUT / "docs/agent.md").read_text()
    example = manual.partition("This is `web.click`:")[2].partition("\nThe file")[0]
    (agent.types / "web.click").write_text(example)
    agent.check("web")
    agent.start("n", spec("web", {"port": 8443}))
    assert agent.read("n", "box/filter.rules").startswith("0 allow tcp dst port 8443\n")


def test_the_driver_names_the_line_of_a_mistake(agent):
    (agent.types / "typo.click").write_text(SIZED.replace("FTCGen", "FTCGem"))
    assert refusal(agent.check, "typo")[1].startswith("typo.click:4: ")
    (agent.types / "plain.click").write_text(
        HEAD + "elementclass Middlebox { input -> Counter -> output; input [1] -> [1] output }"
    )
    assert "has state that is not replicated" in refusal(agent.check, "plain")[1]


@pytest.mark.parametrize("ending", ["\r\n", "\r", " \t\n"])
def test_files_from_other_editors(tmp_path, ending):
    original, copy = paths.pipeline("agent/types/firewall.click"), tmp_path / "firewall.click"
    copy.write_bytes(("\ufeff" + original.read_text().replace("\n", ending).strip()).encode())
    assert Template.read(copy).described == Template.read(original).described


def test_the_installed_agent_runs_a_package_from_beside_its_template(make_agent, tmp_path):
    example = install_with_example(tmp_path, "quota")
    agent = make_agent()
    agent.program = [tmp_path / "bin/pawl-agent"]
    del agent.environment["PYTHONPATH"]
    shutil.copy(example / "quota.click", agent.types)
    assert "quota" in refusal(agent.launch().check, "quota", {"bytes": 1000})[1]

    run_in(example, "make", f"PREFIX={tmp_path}")
    shutil.copy(example / "quota.pawl.so", agent.types)
    agent.check("quota", {"bytes": 1000})
    agent.check("nat", {"address": "10.0.0.1"})
    agent.start("n", spec("quota", {"bytes": 1000, "period": "1h"}))
    assert agent.read("n", "box/quota.config") == "BYTES 1000, PERIOD 3600"
