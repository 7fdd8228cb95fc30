"""The example of docs/functions.md, built outside the tree against an installed Pawl."""

import re
import socket
from contextlib import ExitStack

import pytest

from failover.rig import PATIENT, Rig
from pawl_lab import pair, paths
from support.guides import Guide

SOURCE = (paths.CHECKOUT / "examples/tickets/tickets.cc").read_text()
GUIDE = Guide.named("docs/functions.md")
(ADDED_LINES,) = GUIDE.code("click")


@pytest.fixture(autouse=True)
def quick_and_strict_compiler(monkeypatch):
    monkeypatch.setenv("CXXFLAGS", "-O0 -Wall -Wextra -Werror")


def test_the_guide_shows_all_of_it_in_under_sixty_lines():
    assert GUIDE.code("cpp") == [SOURCE]
    assert len(SOURCE.splitlines()) < 60


def test_the_guide_names_every_call():
    for header in ("function.hh", "sockets.hh"):
        text = (paths.CHECKOUT / "lib/hatcp" / header).read_text()
        public = re.sub(
            r"  private:.*?^};|^struct .*?^};", "", text, flags=re.DOTALL | re.MULTILINE
        )
        calls = set(re.findall(r"^    \w[^(\n]* ([a-z_]+)\(", public, re.MULTILINE))
        assert len(calls) > 5
        missing = {call for call in calls if not re.search(rf"[`:]{call}\(", GUIDE.text)}
        assert not missing, "describe these in docs/functions.md"


def test_tickets_go_on_across_two_power_offs(installed, lab, tmp_path, monkeypatch):
    installed.use("tickets")
    monkeypatch.setenv("CLICKPATH", installed.environment["CLICKPATH"])
    pipeline = tmp_path / "tickets.click"
    pipeline.write_text(paths.pipeline("hatcp/proxy.click").read_text() + ADDED_LINES)

    with ExitStack() as stack:
        rig = Rig(lab, stack, {"PIPELINE": pipeline, "PROGRAM": installed.program})

        def customer():
            connection = rig.client.call(lambda: socket.create_connection((pair.VIP, 7000), 30))
            return stack.enter_context(stack.enter_context(connection).makefile("rwb"))

        def ask(stream, request=b"next\n"):
            stream.write(request)
            stream.flush()
            return stream.readline()

        first, second = customer(), customer()
        assert ask(first, b"one\ntwo\nand half of thr") + first.readline() == b"1 1\n2 2\n"
        assert ask(second) == b"3 1\n"
        rig.power_off_primary()
        assert ask(first, b"ee\n") == b"4 3\n"
        # This node has only what save() wrote.
        lab.start(rig.replica)
        rig.power_off_primary()
        assert [ask(one) for one in (second, first, customer())] == [b"5 2\n", b"6 4\n", b"7 1\n"]
        assert rig.resets() == {"client": 0, "server": 0}
        stack.close()
        rig.wait_closed()


@pytest.mark.parametrize("installation", [None], ids=["pawl"], indirect=True)
def test_the_guides_commands(installation, pawl_lab):
    _, _, copy_pipeline, up, talk = GUIDE.section("An example").commands()
    shell = installation.shell(installation.make("tickets"), pawl_lab.name)
    shell.run(copy_pipeline)
    with (shell.directory / "tickets.click").open("a") as pipeline:
        pipeline.write(ADDED_LINES)
    shell.run(f"{up} TIMEOUT={PATIENT}")
    # socat would give the answers only half a second.
    talk = talk.replace("socat", "socat -t 30")
    assert shell.run(talk, stdin="one\ntwo\n") == "1 1\n2 2\n"
    shell.run("pawl-lab kill primary")
    assert shell.run(talk, stdin="three\n") == "3 1\n"
