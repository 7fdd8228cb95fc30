"""What programs mean. Every case runs on real Click too, against the same expectation."""

import re

import pytest

ENDS = "a, b, c, x, y, z :: Idle;"

# A program, and its connections as FROM.PORT>TO.PORT.
GRAPHS = {
    "chain": ("a :: Idle -> n :: Null -> Discard", "a.0>n.0 n.0>Discard@3.0"),
    "no semicolons": ("a :: Idle b :: Idle a -> b b -> a", "a.0>b.0 b.0>a.0"),
    "taken anonymous name": (
        "Idle -> Idle@1 :: Null -> Idle",
        "Idle@2.0>Idle@1.0 Idle@1.0>Idle@3.0",
    ),
    "ports": (ENDS + "a[1] -> [0]x; a[0] -> [1]x", "a.1>x.0 a.0>x.1"),
    "many to one": (ENDS + "a, b -> x", "a.0>x.0 b.0>x.0"),
    "port list to one": (ENDS + "a[0, 1] -> x", "a.0>x.0 a.1>x.0"),
    "many to many": (ENDS + "a, b => [1, 0]x", "a.0>x.1 b.0>x.0"),
    "implied outputs": (ENDS + "a => x, y, z", "a.0>x.0 a.1>y.0 a.2>z.0"),
    "implied inputs": (ENDS + "a, b => x", "a.0>x.0 b.0>x.1"),
    "range": (ENDS + "a[0-2] => x, y, z", "a.0>x.0 a.1>y.0 a.2>z.0"),
    "open list": (ENDS + "b, a[] => x, y, z", "b.0>x.0 a.0>y.0 a.1>z.0"),
    "open tail": (ENDS + "a -> x; a[1,] => y, z", "a.0>x.0 a.1>y.0 a.2>z.0"),
    "repeated connection": (ENDS + "a -> x; a -> x", "a.0>x.0"),
    "group": (
        "a :: Idle => (input -> Null -> output; [1] -> [1]) => x :: Idle",
        "a.0>Null@5.0 Null@5.0>x.0 a.1>x.1",
    ),
    "group without outputs": (ENDS + "a => ([0] -> x; [1] -> y)", "a.0>x.0 a.1>y.0"),
    "group shares names": (ENDS + "a -> (input -> n :: Null); n -> x", "a.0>n.0 n.0>x.0"),
    "anonymous compound": (
        "a :: Idle -> { input -> Null -> output } -> x :: Idle",
        "a.0>@2/Null@1.0 @2/Null@1.0>x.0",
    ),
    "empty compound": (ENDS + "a -> k :: { input -> output } -> x", "a.0>x.0"),
    "crossed compound": (
        ENDS + "a, b => { [0] -> [1]; [1] -> [0] } => x, y",
        "a.0>y.0 b.0>x.0",
    ),
    "nested classes": (
        "elementclass I { input -> n :: Null -> output } elementclass O { input -> I -> output }"
        "a :: Idle -> o :: O -> x :: Idle",
        "a.0>o/I@1/n.0 o/I@1/n.0>x.0",
    ),
    "synonym": ("elementclass Sink Discard; Idle -> Sink", "Idle@1.0>Sink@2.0"),
    "class wraps its namesake": (
        "elementclass Null { input -> Null -> output } a :: Idle -> n :: Null -> a",
        "a.0>n/Null@1.0 n/Null@1.0>a.0",
    ),
    "overload by ports": (
        "elementclass K { input -> one :: Idle || input -> two :: Idle -> output }"
        "a :: Idle -> p :: K -> q :: K",
        "a.0>p/two.0 p/two.0>q/one.0",
    ),
    "extends a built-in class": (
        "elementclass Null { $x | input -> output || ... } a :: Idle -> Null(1) -> n :: Null -> a",
        "a.0>n.0 n.0>a.0",
    ),
    "comments": ("a/**/:: Idle // -> b\n /* ) \n */ -> x :: Idle // end", "a.0>x.0"),
    "pull through agnostics": (
        "a :: Idle -> q :: Queue -> n :: Null -> u :: Unqueue -> a",
        "a.0>q.0 q.0>n.0 n.0>u.0 u.0>a.0",
    ),
}


def connections(host, *arguments):
    found = set()
    for block in host.output("-q", "-h", "*.ports", *arguments).strip().split("\n\n"):
        name = block.partition(".ports:")[0]
        for port, line in enumerate(re.split(r"\d+ outputs?", block)[1].strip().splitlines()):
            for peer_port, peer in re.findall(r"\[(\d+)\] ([^,]+)", line):
                found.add(f"{name}.{port}>{peer}.{peer_port}")
    return found


@pytest.mark.parametrize("case", GRAPHS)
def test_connections(host, case):
    program, expected = GRAPHS[case]
    assert connections(host, "-e", program) == set(expected.split())


@pytest.mark.parametrize("case", GRAPHS)
def test_flatconfig_means_the_same(pawl, case):
    program, expected = GRAPHS[case]
    flat = pawl.output("-q", "-h", "flatconfig", "-e", program)
    assert connections(pawl, "-e", flat) == set(expected.split())


def say(text):
    return f"DriverManager(print {text})"


KEYWORDS = "elementclass K { $p, SIZE $s, __REST__ $r | " + say('"$p|$s|$r"') + "}"
OVERLOADS = "elementclass K {" + say('"none"') + "|| $a |" + say('"one $a"') + "}"

TEXTS = {
    "define": ("define($A 1, $B two words);" + say('"$A $B"'), "1 two words"),
    "define after use": (say('"$A"') + "; define($A late)", "late"),
    "braces": ("define($A x);" + say('"${A}y $(A)z"'), "xy xz"),
    "default": ("define($A x);" + say('"${A-no} ${B-yes} ${C-$A}"'), "x yes x"),
    "word of a value": ("define($A p q r);" + say('"${A[1]}.${A[5]}."'), "q.."),
    "computed name": ("define($N 2, $V2 found);" + say('"${V$N}"'), "found"),
    "variable in a value": ("define($A <$B>, $B b);" + say('"$A"'), "<b>"),
    "single quotes": ("define($A x);" + say("'$A \\n'"), "$A \\n"),
    "escaped dollar": ("define($A x);" + say('"\\$A"'), "$A"),
    "quotes in a value": ('define($A "q\\n");' + say('"$A"'), '"q\\n"'),
    "escapes": (say(r'"\101\x42\t\"\<43 /* c */ 44>"'), 'AB\t"CD'),
    "punctuation in quotes": (say('"a, (b // c"'), "a, (b // c"),
    "comment in arguments": (say('/* ), */ "a"/* x */"b" // ),\n'), "a b"),
    "keywords and the rest": (KEYWORDS + "K(1, OTHER 2, SIZE 3, 4)", "1|3|OTHER 2, 4"),
    "no rest": (KEYWORDS + "K(1, SIZE 2, SIZE 3)", "1|3|"),
    "first overload": (OVERLOADS + "K", "none"),
    "second overload": (OVERLOADS + "K(x)", "one x"),
    "extension": (OVERLOADS + "elementclass K { $a, $b | || ... } K(1, 2); K(y)", "one y"),
    "parameter hides a global": ("define($a g); k :: { $a | " + say('"$a"') + "}(p)", "p"),
    "local define": ("k :: { $a | define($b <$a>);" + say('"$b"') + "}(p)", "<p>"),
    "scope is lexical": (
        "define($a g); elementclass I {" + say('"$a"') + "} k :: { $a | I }(p)",
        "g",
    ),
    "inner class sees parameters": ("k :: { $a | elementclass I {" + say('"$a"') + "} I }(p)", "p"),
}


@pytest.mark.parametrize("case", TEXTS)
def test_configuration_strings(host, case):
    program, expected = TEXTS[case]
    assert host.output("-e", program) == expected + "\n"


def test_command_line_overrides_define(host):
    program = "define($A file, $B kept);" + say('"$A $B $C"')
    assert host.output("A=line", "-e", program, "C=x=y") == "line kept x=y\n"


def test_element_order(host):
    program = "k :: { a :: Idle; j :: { b :: Idle }; c :: Idle }; d :: Idle"
    assert host.output("-q", "-h", "list", "-e", program).split() == [
        "4",
        "d",
        "k/a",
        "k/c",
        "k/j/b",
    ]


def test_library_is_read_once_from_beside_the_file(host, tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/lib.click").write_text("sink :: Discard")
    (tmp_path / "sub/main.click").write_text(
        'require(library lib.click, library "lib.click"); a :: Idle -> sink'
    )
    assert connections(host, "sub/main.click") == {"a.0>sink.0"}


def test_library_in_clickpath(host, tmp_path):
    (tmp_path / "share/conf").mkdir(parents=True)
    (tmp_path / "share/conf/lib.click").write_text("define($A found)")
    host.environment["CLICKPATH"] = f"{tmp_path}/share:"
    assert host.output("-e", "require(library lib.click);" + say('"$A"')) == "found\n"


def test_own_package_is_built_in(pawl):
    assert pawl.output("-e", 'require(package "pawl");' + say("packages")) == "pawl\n"


@pytest.mark.parametrize("start", ["", "\ufeff"], ids=["plain", "bom"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"], ids=["lf", "crlf", "cr"])
def test_line_endings(pawl, tmp_path, start, newline):
    lines = ["// comment", "define($A a)", 'DriverManager(print "$A', "b\\", 'c") // end']
    (tmp_path / "p.click").write_bytes((start + newline.join(lines)).encode())
    assert pawl.output("p.click") == "a\nbc\n"
    (tmp_path / "p.click").write_bytes((start + newline.join([*lines, "Oops"])).encode())
    assert pawl.run("p.click").stderr.startswith("p.click:6: ")
