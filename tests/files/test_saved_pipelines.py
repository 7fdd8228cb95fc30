"""Pipelines, their libraries, parameters and rules, however they were saved."""

import re

import pytest

from files.saving import UNUSABLE, WAYS, make_unusable, save, saved

LIBRARY = """\
elementclass Sorter { $mark |
    input -> is :: Classifier(0/$mark 2/«0e»%«ff», -) -> output;
    is [1] -> Discard;
}
"""
PIPELINE = """\
require(library lib.click);
define($MARK «abcd»,
       $LIMIT «0x1f»);
InfiniteSource(\\<«ab cd
    0e»>, LIMIT $LIMIT, STOP true) -> Sorter($MARK) -> count :: Counter -> Discard;
DriverManager(wait, print count.count, print count.byte_count)
"""
FIREWALL = """\
Idle -> box :: FTCFirewall($RULES) -> Discard;
Idle -> [1] box [1] -> Discard;
"""
RULES = "deny src net\n10.0.0.0/8,\nallow tcp dst port 80\n"
BALANCER = """\
Idle -> box :: FTCBalancer([fd00::1]:80, "$BACKENDS") -> Discard;
Idle -> [1] box [1] -> Discard;
"""
BACKENDS = "[«fd00::a»]:80 [«fd00::b»]:80\n[«fd00::c»]:80\n"
LISTED = "".join(f"[fd00::{last}]:80 active 0\n" for last in "abc")


@pytest.mark.parametrize("way", WAYS)
def test_a_pipeline_and_its_library(host, way):
    save(host.directory / "lib.click", way, LIBRARY, "//")
    pipeline = save(host.directory / "main.click", way, PIPELINE, "//")
    done = host.run(pipeline)
    if host.program.name == "click" and pipeline.read_text().startswith("\ufeff"):
        assert "syntax error near '\\357'" in done.stderr
    else:
        assert (done.stdout, done.stderr) == ("31\n93\n", "")


@pytest.mark.parametrize("way", WAYS)
def test_a_parameter_from_a_file(pawl, way):
    value = saved(way, "/etc/pawl/key\n").rstrip("\n")  # As $(cat FILE) gives it.
    expected = "\n/etc/pawl/key\n \t" if way in ("blank lines", "all at once") else "/etc/pawl/key"
    printed = pawl.output("-e", 'DriverManager(print "<$FILE>")', f"FILE={value}")
    assert printed.replace("\n>", ">") == f"<{expected}>\n"


@pytest.mark.parametrize("way", WAYS)
def test_a_file_of_arguments(pawl, way):
    text = "--quit\n--handler=box.backends\nBACKENDS=[«fd00::a»]:80 [fd00::b]:80 [fd00::c]:80\n"
    arguments = save(pawl.directory / "arguments", way, text, "#")
    assert pawl.output("--arguments", arguments, "-e", BALANCER) == LISTED


@pytest.mark.parametrize("way", WAYS)
def test_a_firewalls_rules(pawl, way):
    rules = saved(way, RULES, "//")
    listed = pawl.output("-q", "-h", "box.rules", "-e", FIREWALL, f"RULES={rules}")
    assert listed == "0 deny src net 10.0.0.0/8\n0 allow tcp dst port 80\n"


@pytest.mark.parametrize("way", WAYS)
def test_backends_in_a_parameter(pawl, way):
    backends = saved(way, BACKENDS, "//")
    assert pawl.output("-q", "-h", "box.backends", "-e", BALANCER, f"BACKENDS={backends}") == LISTED


@pytest.mark.parametrize("way", WAYS)
def test_backends_for_a_handler(pawl, way):
    _, control = pawl.serve(BALANCER, "BACKENDS=")
    value = saved(way, BACKENDS, "//").encode()
    control.socket.sendall(b"WRITEDATA box.add %d\r\n%s" % (len(value), value))
    code, message = control.reply()
    if value.startswith("\ufeff".encode()):
        assert code == 520 and "a byte-order mark" in message
    else:
        assert (code, control.read("box.backends")) == (200, LISTED)


@pytest.mark.parametrize(
    ("pipeline", "name"),
    [
        ("Idle ->\u00a0Discard", "a no-break space"),
        ("Idle \u2013> Discard", "an en dash"),
        ("define($A\u00a01)", "a no-break space"),
        ("require(package \u201cpawl\u201d)", "a curly quote"),
        ("Idle -> Queue(CAPACITY\u00a010) -> Idle", "a no-break space"),
        (FIREWALL.replace("$RULES", "allow\u200b all"), "a zero-width space"),
        # As the agent writes a rule that came by REST.
        (FIREWALL.replace("$RULES", r'"allow\302\240all"'), "a no-break space"),
    ],
)
def test_a_pasted_character_is_named(pawl, pipeline, name):
    done = pawl.run("--check", "-e", pipeline)
    assert done.returncode == 1
    assert name in done.stderr and "\ufffd" not in done.stderr


def test_a_comment_gets_no_blame(pawl):
    done = pawl.run("--check", "-e", "Idle -> Queue(many /* \u2014 */) -> Idle")
    assert done.returncode == 1 and "dash" not in done.stderr


def test_a_file_name_from_a_script_with_crlf(pawl):
    (pawl.directory / "main.click").write_text("Idle")
    assert "its name ends in a CR" in pawl.run("main.click\r").stderr


def test_joined_files_through_a_pipe(pawl):
    parts = ["define($A 7);\n", 'DriverManager(print "$A")\n']
    joined = "".join(saved("BOM", part) for part in parts)
    assert pawl.output("/dev/stdin", stdin=joined) == "7\n"


@pytest.mark.parametrize("kind", UNUSABLE)
@pytest.mark.parametrize(
    "form", ["--file={}", "--arguments={}", "--expression=require(library {})"]
)
def test_an_unusable_pipeline(pawl, form, kind):
    path, cause = make_unusable(kind, pawl.directory / "bad.click", "Idle\n", 16 << 20)
    done = pawl.run(form.format(path))
    assert done.returncode == 1
    assert str(path) in done.stderr and re.search(cause, done.stderr)


def nested_libraries(directory, depth):
    for level in range(1, depth):
        (directory / f"{level}.click").write_text(f"require(library {level - 1}.click)")
    (directory / "0.click").write_text("")
    return f"require(library {depth - 1}.click)"


@pytest.mark.parametrize(
    ("nest", "limit"),
    [
        (lambda _, depth: "{" * depth + "Idle" + "}" * depth, 100),
        (lambda _, depth: "(" * depth + "Idle" + ")" * depth, 100),
        (nested_libraries, 100),
        (lambda _, depth: f"Idle -> IPFilter(allow {'(' * depth}tcp{')' * depth}) -> Idle", 200),
    ],
    ids=["compounds", "groups", "libraries", "pattern"],
)
def test_nesting_ends_at_the_stated_limit(pawl, nest, limit):
    pawl.output("--check", "-e", nest(pawl.directory, limit))
    assert f" {limit}" in pawl.run("--check", "-e", nest(pawl.directory, limit + 1)).stderr


def test_variables_that_multiply_are_refused(pawl):
    levels = "".join(f"define($V{n} {f'$V{n + 1}' * 100});" for n in range(9))
    done = pawl.run("--check", "-e", levels + "define($V9 x); Idle($V0)")
    assert "too much text: the limit is 64 MiB" in done.stderr
