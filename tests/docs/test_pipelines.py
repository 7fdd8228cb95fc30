"""`pawl --check` accepts every pipeline that the manual shows, and every command that runs one."""

import re
import shlex

import pytest

from pawl_lab import paths
from support.guides import CHAIN, INSIDE, NODE, OTHER_REGIONS, PAGES, STACK, Guide, Shell

CONF = paths.CHECKOUT / "conf"
# A block is a whole pipeline, or fits into one of these.
SURROUNDINGS = ("", STACK, CHAIN, NODE, NODE + INSIDE + OTHER_REGIONS)
# The tests in tests/boxes build these, and run the blocks that have them.
EXAMPLES = re.compile(r"SourceQuota|Tickets")


def each(select):
    return [
        pytest.param(text.replace("/etc/pawl/users", "users"), id=f"{page.stem}-{number}")
        for page in PAGES
        for number, text in enumerate(select(Guide(page.read_text())))
        if not EXAMPLES.search(text)
    ]


def runs_a_pipeline(guide):
    return [line for line in guide.commands() if re.match(r"(?s)(sudo )?pawl [^[]*\.click", line)]


@pytest.fixture
def pawl(pawl):
    pawl.environment["CLICKPATH"] = f"{CONF}:{CONF}/ftc"
    (pawl.directory / "users").write_text("ann:secret\n")
    return pawl


@pytest.mark.parametrize("block", each(lambda guide: guide.code("click")))
def test_a_block_of_click(pawl, block):
    complaints = []
    for surroundings in SURROUNDINGS:
        done = pawl.run("--check", "-e", f"{surroundings}\n{block}")
        if (done.returncode, done.stderr) == (0, ""):
            return
        complaints.append(done.stderr)
    pytest.fail("\n".join([block, *complaints]))


def test_no_block_of_click_goes_unmarked():
    looks_like_click = re.compile(r"^(\w+ :: |require\(|[A-Z]\w+\(.*\)(;| ->))", re.MULTILINE)
    blocks = [block for page in PAGES for block in Guide(page.read_text()).code("")]
    unmarked = [block for block in blocks if looks_like_click.match(block) and ";" in block]
    assert unmarked == [], "put these between ```click and ```"


@pytest.mark.parametrize("command", each(runs_a_pipeline))
def test_a_command_that_runs_a_pipeline(pawl, command):
    def shipped(word):
        name = word.rpartition("conf/")[2]
        places = (CONF / name, CONF / "hatcp" / name, CONF / "ftc" / name)
        return next(filter(lambda path: path.exists(), places), word)

    words = shlex.split(command.removeprefix("sudo ").replace("\\\n", " "))[1:]
    words = [shipped(word) if word.endswith(".click") else word for word in words if word != "..."]
    done = pawl.run("--check", *words)
    assert (done.returncode, done.stderr) == (0, "")


def test_the_drivers_transcripts(tmp_path):
    transcripts = Guide.named("docs/driver.md").transcripts()
    assert transcripts
    for command, shown in transcripts:
        assert Shell(tmp_path).run(f"{command} 2>&1 || true") == shown
