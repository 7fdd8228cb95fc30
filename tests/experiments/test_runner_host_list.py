"""Host lists as users write and save them."""

import re

import pytest

from pawl_lab import LabError, paths, testbed_list

MANUAL = (paths.CHECKOUT / "docs/experiments.md").read_text()
EXAMPLE = re.search(r"```toml\n(.*?)```", MANUAL, re.S)[1]


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "hosts").write_bytes(text.encode(encoding))
        return testbed_list.read(tmp_path / "hosts")

    return read


def test_the_manuals_example(read):
    entries = read(EXAMPLE)
    assert (entries["client"].ssh, entries["node2"].ssh) == ("", "root@dut2")
    assert (entries["node2"].pawl, entries["node2"].interfaces["ring"]) == ("/opt/pawl", "ens3")


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + EXAMPLE,
        EXAMPLE.replace("\n", "\r\n"),
        EXAMPLE.replace(" = ", "\t=\t").replace("\n", " \n\t"),
        EXAMPLE.replace("\n", " # A remark\n").strip(),
    ],
    ids=["BOM", "CRLF", "tabs", "comments"],
)
def test_other_ways_to_save_it(read, text):
    assert read(text) == read(EXAMPLE)


def test_another_encoding(read):
    with pytest.raises(LabError, match="not UTF-8"):
        read(EXAMPLE, "utf-16")


@pytest.mark.parametrize(
    ("right", "wrong", "hint"),
    [
        (EXAMPLE, "", "names no machine"),
        ('"root@dut1"', "root@dut1", "not valid TOML.*line 17"),
        ("pawl = ", "pawl =\xa0", r"line 1.*\\xa0"),
        ("[node2]", "[node1]", "not valid TOML.*twice"),
        ("[node2]", "[Node 2]", "not valid TOML"),
        ("[node2]", '["../x"]', "not a host's name"),
        ("power_off", "poweroff", r"in \[node1\], 'poweroff' is unknown"),
        ('"root@dut1"', '"-v"', "options go in ssh_options"),
        ('"root@dut1"', '""', "ssh must be some text"),
        ('"/opt/pawl"', '"~/pawl"', "absolute path"),
        ('["-i", "/home/me/.ssh/testbed"]', '"-i key"', "a list of words"),
        ('"enp2s0f1"', '"ens1 up"', "cannot be the interface for ring"),
        ('interfaces = { ring = "enp2s0f1" }', "", r"in \[operator\], name the interfaces"),
        ('ssh = "root@dut1"', "local = true", "power_off needs ssh"),
        ('ssh = "root@dut2"', "", "either ssh .* or local"),
    ],
    ids=lambda text: text[:12],
)
def test_a_mistake_is_named(read, right, wrong, hint):
    with pytest.raises(LabError, match=hint):
        read(EXAMPLE.replace(right, wrong))
