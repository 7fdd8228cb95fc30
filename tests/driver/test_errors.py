"""Wrong pipelines: every host rejects them, and `pawl` says where and why."""

import pytest

# The mistake is on the last line.
WRONG = {
    "a :: Idle;\nb :: Nothing": "unknown element class 'Nothing'",
    "Idle ->\nb": "unknown element or element class 'b'",
    "a :: Idle;\na :: Idle": "'a' is declared twice, first at config:1",
    "Idle :: Null": "'Idle' is a class",
    "12 :: Idle": "it is a number",
    "a :: Idle; a(1)": "configured where it is declared",
    "Idle ->": "expected an element at the end",
    "Idle -> -> Idle": "expected an element, found '->'",
    "Idle; }": "expected a statement, found '}'",
    "Idle -> Queue(1": "never closed",
    "k :: {\nIdle": "expected '}' to close the '{' at config:1",
    "Idle[x] -> Idle": "expected a port number",
    "[1]Idle -> Idle": "nothing leads to the input ports",
    "Idle -> Idle[1]": "lead nowhere",
    "Idle, Idle -> Idle, Idle": "needs '=>'",
    "Idle, Idle => Idle, Idle, Idle": "cannot connect 2 outputs to 3 inputs",
    "Idle[] => []Idle": "only one open-ended port list",
    "define(A 1)": "expected '$NAME VALUE'",
    "define($A 1)\ndefine($A 2)": "$A is defined twice",
    "require(package absent)": "cannot find absent.pawl.so",
    "require(library absent)": "cannot find library 'absent'",
    "k :: { K $k, $p | }(1, K 2)": "positional, keyword, __REST__",
    "k :: { input[1] -> Idle }": "input 0 is not used",
    "k :: { Idle -> input }": "'input' is on the wrong side",
    "elementclass K { $a | }\nk :: K(1, 2)": "k :: K: no definition takes (1, 2)",
    "elementclass K { SIZE $s | }\nk :: K": "config:1: this one takes (SIZE $s)",
    "Idle -> k :: { input -> output }": "1 input(s) and 0 output(s)",
    "elementclass K { || ... }": "no earlier class 'K'",
    "k :: { a :: Idle }; k/a :: Idle": "'k/a' is declared twice",
    "Idle -> n :: Null[1] -> Idle": "n :: Null: has no output 1",
    "Idle -> n :: Null": "n :: Null: push output 0 is not connected",
    "n :: Null -> Idle": "n :: Null: push input 0 is not connected",
    "s :: InfiniteSource -> Queue -> Idle; s -> Idle": "push output 0 is connected more than once",
    "u :: Unqueue -> Idle; Idle, Idle -> u": "pull input 0 is connected more than once",
    "Idle -> Queue -> Null -> Queue -> Idle": "put an Unqueue between them",
    "Idle -> Unqueue -> Unqueue -> Idle": "put a Queue between them",
    "Idle ->\nq :: Queue(SIZE 1, 2) -> Idle": "q :: Queue: SIZE: unknown argument",
    "Idle -> p :: Paint -> Idle": "p :: Paint: COLOR: required argument missing",
    "Idle -> Paint($COLOR) -> Idle": "invalid value '$COLOR' (is the variable defined?)",
    "Idle;\n# a comment": "comments start with //",
    "DriverManager(dance)": "unsupported instruction 'dance'",
}


def doubling(first, step, levels):
    return "\n".join([first, *(step.format(n=n, m=n - 1) for n in range(1, levels + 1))])


TOO_BIG = {
    "braces": ("{" * 100_000, "nested more than 100 deep"),
    "groups": ("(" * 100_000, "nested more than 100 deep"),
    "class chain": (
        doubling("elementclass C0 {}", "elementclass C{n} {{ C{m} }}", 200) + " C200",
        "nested more than 100 deep",
    ),
    "doubling classes": (
        doubling("elementclass C0 {}", "elementclass C{n} {{ C{m}; C{m} }}", 40) + " C40",
        "more than 100000 elements",
    ),
    "self-referring variable": (f"define($A {'$A' * 50}{'.' * 5000}); Idle($A)", "too much text"),
    "port number": ("Idle[2000000000] -> Idle", "port number below 4096"),
    "file": (" " * (17 << 20), "larger than 16 MiB"),
}


@pytest.mark.parametrize("program", WRONG)
def test_every_host_rejects(host, program):
    assert host.run("-q", "-e", program).returncode == 1


@pytest.mark.parametrize("program", WRONG)
def test_message(pawl, program):
    done = pawl.run("--check", "-e", program)
    line = program.count("\n") + 1
    assert done.returncode == 1
    assert done.stderr.startswith(f"config:{line}: ")
    assert WRONG[program] in done.stderr


@pytest.mark.parametrize("case", TOO_BIG)
def test_limits(pawl, tmp_path, case):
    program, message = TOO_BIG[case]
    (tmp_path / "big.click").write_text(program)
    done = pawl.run("--check", "big.click")
    assert done.returncode == 1
    assert message in done.stderr


def test_line_directive(host):
    assert host.run("-e", '#line 40 "other.click"\n\nOops').stderr.startswith("other.click:41: ")


def test_error_in_a_library_names_its_file(pawl, tmp_path):
    (tmp_path / "lib.click").write_text("elementclass K {\n Idle -> Paint(red) -> Idle }")
    done = pawl.run("-e", "require(library lib.click); k :: K")
    assert done.stderr == "./lib.click:2: k/Paint@2 :: Paint: COLOR: invalid value 'red'\n"


def test_every_misconfigured_element_is_reported(pawl):
    done = pawl.run("-e", "Idle -> Paint(a)\n -> Paint(b) -> Idle")
    assert [line[:9] for line in done.stderr.splitlines()] == ["config:1:", "config:2:"]


def test_utf16_is_named(pawl, tmp_path):
    (tmp_path / "wide.click").write_text("Idle", encoding="utf-16")
    assert "save it as UTF-8" in pawl.run("wide.click").stderr
