"""Whatever a request holds arrives as that very value, or is refused."""

import json
import random

import pytest
from agent_rig import refusal, spec

from pawl_agent import values

AWKWARD = [
    *("", " ", " padded ", "plain", '"', "'", '""', '"quoted"', "a, b", ",", ";", "a'b\"c"),
    *("(", ")", "{", "}", "[0]", "); x :: Discard; y :: Idle(", '"); x :: Idle; //', "} -> {"),
    *("$", "$$", "$other", "${other}", "${other[0]}", "${none-x}", "$(other)", "$(version)", "$x"),
    *("\\", "\\\\", '\\"', "end\\", "\\n", "\\0", "\\044other", "\\x24other", "\\$other"),
    *("\\<41 42>", "\\<", "<41>", "//", "///", "a // b", "/*", "*/", "a /* b */ c", "#line 1"),
    *("STATEFUL false", "ACTIVE true", "LIMIT 1", "__REST__", "-e", "--help", "x=y", "%s%n"),
    *("`id`", "$(id)", "é", "\u202e", "\u2028", "\ufeff", "日本語", "🦆", "\u00a0", "$7", '"1'),
]
CONTROL = ["\0", "a\0b", "\n", "a\nb", "\r", "\t", "\x1b[0m", "\x7f", "\x85", "\ud800"]

# Each text goes through two compounds, by keyword and as the rest, to stand as the first argument.
ECHO = """
//: description = "Shows its settings."
//: parameters.other = { type = "text", default = "a leak" }
elementclass Inner { __REST__ $x | source :: InfiniteSource($x, ACTIVE false) -> Discard }
elementclass Outer { TEXT $x | inner :: Inner($x) }
elementclass Middlebox { input [0, 1] => [0, 1] output }
"""
ECHO_ONE = '//: parameters.t{0} = {{ type = "text" }}\necho{0} :: Outer(TEXT $t{0});\n'


def test_text_arrives_as_it_was_sent(make_agent, program):
    chance = random.Random(1)
    texts = AWKWARD + ["".join(chance.choices(AWKWARD, k=4)) for _ in range(300)]
    agent = make_agent(driver=program)
    source = ECHO + "".join(map(ECHO_ONE.format, range(len(texts))))
    (agent.types / "echo.click").write_text(source)
    settings = {f"t{index}": text for index, text in enumerate(texts)}
    agent.launch().check("echo", settings)
    agent.start("n", spec("echo", settings))
    control = agent.control("n")
    for index, text in enumerate(texts):
        assert control.call("READ", f"echo{index}/inner/source.data") == text.encode()


def test_a_rule_is_one_rule_or_is_refused(make_agent, program):
    agent = make_agent(driver=program).launch()
    rules = ["allow (src net 10.0.0.0/8 || tcp) && !udp", "inbound allow ip[9] == 6", "deny all"]
    agent.start("good", spec("firewall", {"rules": rules}))
    assert agent.read("good", "box/firewall.rules").splitlines() == [f"0 {rule}" for rule in rules]
    for rule in (
        *("STATEFUL false", "NON_IP true", "allow all, deny all", "allow all, STATEFUL false"),
        *('allow all", "deny all', "allow all) -> Discard; x :: Idle(", "$stateful", ""),
        *("allow \\<616c6c>", "allow $rules", "allow all\\"),
    ):
        settings = {"rules": ["deny udp", rule]}
        code, message = refusal(agent.check, "firewall", settings)
        assert code == "settings" and f"rule 2 ({rule})" in message
        code, message = refusal(agent.start, "bad", spec("firewall", settings))
        assert code == "driver" and "rule 2 (" in message
    assert agent.node_directories() == ["good"]


def test_control_characters_are_refused(agent):
    for text in CONTROL:
        code, message = refusal(agent.check, "firewall", {"rules": [f"allow all{text}"]})
        assert code == "settings" and message.startswith("rules[0]: expected Unicode text")


def spoiled(value):
    """Copies of a JSON value, in each of which one string or name has something added."""
    if isinstance(value, dict):
        for name, member in value.items():
            yield from ({**value, name: other} for other in spoiled(member))
        yield {**value, "x, MTU": 1300}
    elif isinstance(value, list) and value:
        yield from ([other, *value[1:]] for other in spoiled(value[0]))
    elif value is not None:
        for extra in (", MTU 1300", " ", "\n", "\0", '"', ")", "$x", "%x", "//", "/../x", "\u0661"):
            yield from (f"{value}{extra}", f"{extra}{value}")


def test_no_string_in_a_spec_can_carry_more(agent):
    edge = {"vlan": 1, "address": "10.0.0.1/24", "mac": "02:00:00:00:00:02", "gateway": "10.0.0.2"}
    forward = {"protocol": "udp", "port": 53, "server": "10.0.0.5"}
    nat = {"address": "10.1.0.9", "form": "mazu", "forwards": [forward], "udpTimeout": "1min"}
    balancer = {"service": "[2001:db8::1]:80", "backends": ["[2001:db8::2]:80"], "direct": True}
    with agent.connect() as link:
        for kind, settings in (("nat", nat), ("balancer", balancer)):
            good = spec(kind, settings, inside=edge | {"proxy": ["10.0.0.8/30"]})
            agent.start(kind, good)
            for bad in spoiled(good):
                code, _ = refusal(link.call, f"start bad {json.dumps(bad)}")
                assert code in ("spec", "type", "settings"), bad
    assert agent.node_directories() == ["balancer", "nat"]


def test_an_id_is_never_a_path_or_an_option(agent):
    for bad in ("", ".", "..", "../x", "/x", "a/b", "-e", "a\n", "a\0", "é", "$x", "a" * 101):
        assert refusal(agent.start, bad, spec())[0] == "request"
        assert refusal(agent.call, f"stop {bad}")[0] == "request"
    assert agent.node_directories() == []


@pytest.mark.parametrize(
    ("kind", "good", "bad"),
    [
        (values.Integer(1, 9), {1: "1", 9: "9"}, [0, 10, True, 1.0, "1", [1]]),
        (values.Boolean(), {True: "true", False: "false"}, [0, 1, "true"]),
        (
            values.Duration(0.5, 7200),
            {90: "90", 0.5: "0.5", "1500ms": "1.500", "5 min": "300", "2h": "7200"},
            [0.4, -1, "1d", "90", "1e3s", True, float("nan"), float("inf"), 10**400],
        ),
        (values.Choice({"a": "A 1"}), {"a": "A 1"}, ["A 1", "b", ["a"]]),
        (
            values.OneAddress(),
            {"10.0.0.1": "10.0.0.1", "2001:DB8:0::1": "2001:db8::1"},
            ["010.0.0.1", "10.1", "fe80::1%x,y", "10.0.0.1/32", "localhost", 167772161],
        ),
        (
            values.Prefix(version=4),
            {"10.0.0.1": "10.0.0.1/32", "10.0.0.0/8": "10.0.0.0/8"},
            ["10.0.0.1/8", "10.0.0.0/33", "::/0"],
        ),
        (
            values.Prefix(claim="inside"),
            {"10.0.0.0/24": "10.0.0.0/24"},
            ["10.0.0.0/23", "0.0.0.0", "224.0.0.1", "127.0.0.1", "255.255.255.255"],
        ),
        (
            values.Endpoint(),
            {"10.0.0.1:080": "10.0.0.1:80", "[::1]:65535": "[::1]:65535"},
            ["10.0.0.1", "10.0.0.1:0", "10.0.0.1:65536", "::1:80", "[10.0.0.1]:80"],
        ),
        (values.Text(3), {"a/b": '"a/b"', "é,": r'"\303\251\054"'}, ["abcd", 1]),
        (values.ListOf(values.Integer(), 1, 2), {}, [[], [1, 2, 3], [None], 1, "1"]),
    ],
)
def test_each_kind_of_value(kind, good, bad):
    assert {value: kind.render(value).text for value in good} == good
    for value in bad:
        with pytest.raises(values.BadValueError):
            kind.render(value)
