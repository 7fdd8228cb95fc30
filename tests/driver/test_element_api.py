"""The element API, as the package in probe.cc sees it."""

import pytest

PARSED = {
    'TEXT "a b"': "a b",
    "BYTE 0xff": "255",
    "BYTE 010": "8",
    "SIGNED -9_223_372_036_854_775_808": "-9223372036854775808",
    "FLAG yes": "true",
    "TIME 1.5ms": "0.001500",
    "TIME 2 min": "120.000000",
    "TIME 1e-9": "0.000000001",
    "MSEC 0.25": "250",
    "IP 10.0.0.255": "10.0.0.255",
    "IP gate": "10.1.2.3",
    "IP gate:ip": "10.1.2.3",
    "NET 10/8": "255.0.0.0",
    "NET 10.0.0.1/255.255.0.0": "255.255.0.0",
    "NET gate": "255.255.255.0",
    "ETHER 0:1:2:a:b:ff": "00-01-02-0A-0B-FF",
    "ETHER gate": "02-00-00-00-00-01",
}
REJECTED = [
    *("BYTE 256", "BYTE -1", "BYTE 1x", "SIGNED 9223372036854775808", "FLAG maybe", "TEXT a b"),
    *("TIME -1", "TIME 1e99", "TIME 5 weeks", "MSEC 5000000", "IP 1.2.3", "IP 1.2.3.256"),
    *("IP gate:eth", "NET 10.0.0.1", "NET 10/16", "NET 1.2.3.4/33", "ETHER 0:1:2:3:4"),
]
PRELUDE = "require(package probe); AddressInfo(gate 10.1.2.3/24 02:00:00:00:00:01);"
CONFIGURED, INITIALIZE_FAILED, INITIALIZED, RUNNING = 2, 3, 4, 5


def cleanups(stderr):
    words = [line.split() for line in stderr.splitlines() if line.startswith("cleanup")]
    return [(name, int(stage)) for _, name, stage in words]


@pytest.mark.parametrize("argument", PARSED)
def test_argument_is_parsed(probed, argument):
    handler = "p." + argument.split()[0].lower()
    shown = probed.output("-q", "-h", handler, "-e", f"{PRELUDE} p :: Probe({argument})")
    assert shown == PARSED[argument] + "\n"


@pytest.mark.parametrize("argument", REJECTED)
def test_argument_is_rejected(probed, argument):
    done = probed.run("-q", "-e", f"{PRELUDE} p :: Probe({argument})")
    assert done.returncode == 1
    assert done.stderr.startswith(f"config:1: p :: Probe: {argument.split()[0]}: ")


def test_check_never_initializes(probed):
    done = probed.run("--check", "-u", "absent/socket", "-e", PRELUDE + "p :: Probe(FAIL true)")
    assert (done.returncode, done.stderr) == (0, f"cleanup p {CONFIGURED}\n")


def test_failed_start_cleans_up_in_reverse(probed):
    done = probed.run("-e", PRELUDE + "a :: Probe; b :: Probe(FAIL true); c :: Probe")
    assert done.returncode == 1
    assert "config:1: b :: Probe: asked to fail" in done.stderr
    assert cleanups(done.stderr) == [
        ("c", CONFIGURED),
        ("b", INITIALIZE_FAILED),
        ("a", INITIALIZED),
    ]


def test_signal_cleans_up(probed):
    process, _ = probed.serve(PRELUDE + "p :: Probe", "-j", "3")
    process.terminate()
    assert cleanups(process.communicate(timeout=30)[1]) == [("p", RUNNING)]
    assert process.returncode == 0


def test_clones_share_a_buffer_until_written(probed):
    _, control = probed.serve(PRELUDE + "p :: Probe")
    changed, survivor, annotation, releases_before, releases_after = control.read(
        "p.packets abcd"
    ).split()
    assert (changed, survivor, annotation) == ("<a!cd>", "abcd", "9")
    assert (releases_before, releases_after) == ("0", "1")


def test_broken_package_is_explained(pawl, tmp_path):
    (tmp_path / "broken.pawl.so").write_text("not a library")
    pawl.environment["CLICKPATH"] = str(tmp_path)
    done = pawl.run("-e", "require(package broken)")
    assert done.returncode == 1
    assert done.stderr.startswith(f"config:1: package 'broken': {tmp_path}/broken.pawl.so: ")
