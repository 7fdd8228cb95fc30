"""Keys, middlebox types and host lists, as the Python tools read them."""

import os
from pathlib import Path

import pytest

from files.saving import UNUSABLE, WAYS, make_unusable, save
from pawl_agent.template import Template
from pawl_lab import LabError, testbed_list
from pawl_lab.chain_control_link import read_key

KEY = f"«{'0123456789abcdef' * 2}\n{'f edc ba 98 ' * 4}»\n"
TYPE = """\
//: description = "Counts."
//: parameters.size.type = "integer"
//: parameters.size.default = 0x«1f»
//: parameters.peer = { type = "address", default = "«fd00::ab»" }
elementclass Middlebox { input -> output; input [1] -> [1] output }
"""
HOSTS = """\
[node1]
local = true
interfaces = { data = "ens1f0" }
"""
# For each, a clean text, what starts a comment, the reader, the limit and the right value.
FILES = {
    "key": (KEY, "", read_key, 4 << 10, bytes.fromhex("0123456789abcdef" * 2 + "fedcba98" * 4)),
    "type": (
        TYPE,
        "//",
        lambda path: Template.read(path).fill({}).variables(),
        128 << 10,
        ["size=31", "peer=fd00::ab"],
    ),
    "host list": (
        HOSTS,
        "#",
        testbed_list.read,
        128 << 10,
        {"node1": testbed_list.Entry("node1", {"data": "ens1f0"})},
    ),
}
REFUSAL = (LabError, ValueError)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("file", FILES)
def test_it_reads_alike(tmp_path, file, way):
    text, comment, read, _, value = FILES[file]
    assert read(save(tmp_path / "file", way, text, comment)) == value


@pytest.mark.parametrize("file", FILES)
def test_it_may_be_as_large_as_the_limit(tmp_path, file):
    text, _, read, limit, value = FILES[file]
    path = save(tmp_path / "file", "clean", text)
    path.write_bytes(path.read_bytes().ljust(limit))
    assert read(path) == value


@pytest.mark.parametrize("kind", UNUSABLE)
@pytest.mark.parametrize("file", FILES)
def test_an_unusable_file(tmp_path, file, kind):
    text, _, read, limit, _ = FILES[file]
    path, cause = make_unusable(kind, tmp_path / "file", text, limit)
    with pytest.raises(REFUSAL, match=cause):
        read(path)


def test_a_key_may_come_through_a_pipe():
    reader, writer = os.pipe()
    with open(reader):
        with open(writer, "w") as stream:
            stream.write("ab" * 32)
        assert read_key(Path(f"/dev/fd/{reader}")) == b"\xab" * 32


@pytest.mark.parametrize("file", ["type", "host list"])
def test_another_encoding_is_traced_to_its_line(tmp_path, file):
    _, comment, read, _, _ = FILES[file]
    (tmp_path / "file").write_text(f"\n{comment} café\n", encoding="cp1252")
    with pytest.raises(REFUSAL, match="line 2 is not UTF-8"):
        read(tmp_path / "file")


@pytest.mark.parametrize("depth", [32, 10_000])
@pytest.mark.parametrize(("file", "start"), [("type", "//:"), ("host list", "")])
def test_deep_nesting(tmp_path, file, start, depth):
    (tmp_path / "file").write_text(f"{start} a = {'[' * depth}{']' * depth}\n")
    with pytest.raises(REFUSAL, match="nested more than 32 deep"):
        FILES[file][2](tmp_path / "file")
