"""./dev's verdict."""

import subprocess
import sys

import pytest

from pawl_lab.paths import CHECKOUT

PASS, FAIL, SKIP = (
    "<testcase/>",
    "<testcase><failure/></testcase>",
    "<testcase><skipped/></testcase>",
)


def tally(reports, *steps):
    command = [sys.executable, CHECKOUT / ".ci/tally.py", reports, *steps]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("cases", "steps", "line"),
    [
        (PASS * 2 + SKIP, "unit=0 mypy=0", "2 passed, 0 failed, 1 skipped"),
        (PASS + FAIL * 2, "unit=1 mypy=0", "1 passed, 2 failed, 0 skipped"),
        (PASS, "unit=0 mypy=1", "1 passed, 1 failed, 0 skipped"),
        # A leak is reported only after the last test has passed.
        (PASS, "unit=23", "1 passed, 1 failed, 0 skipped"),
    ],
)
def test_closing_line(tmp_path, cases, steps, line):
    (tmp_path / "unit.xml").write_text(f"<testsuites><testsuite>{cases}</testsuite></testsuites>")
    done = tally(tmp_path, *steps.split())
    assert done.stdout.splitlines()[-1] == line
    assert (done.returncode == 0) == (" 0 failed" in line)


def test_a_step_may_have_many_reports(tmp_path):
    (tmp_path / "junit").mkdir()
    for name, cases in (("one", PASS * 2), ("other", PASS + FAIL)):
        (tmp_path / f"junit/{name}.xml").write_text(f"<testsuite>{cases}</testsuite>")
    done = tally(tmp_path, "junit=1")
    assert done.stdout.splitlines()[-1] == "3 passed, 1 failed, 0 skipped"


def test_what_was_skipped_is_listed_with_its_reason(tmp_path):
    case = '<testcase classname="tests.nat"><skipped message="no Click"/></testcase>'
    (tmp_path / "pytest.xml").write_text(f"<testsuite>{case * 2}{PASS}</testsuite>")
    done = tally(tmp_path, "pytest=0", "asan=skipped")
    assert done.returncode == 0
    assert [" ".join(line.split()) for line in done.stdout.splitlines()] == [
        "Skipped 2: no Click",
        "2 tests.nat",
        "Skipped 1: these steps are slow, and run only in ./dev test --all",
        "1 asan",
        "1 passed, 0 failed, 3 skipped",
    ]


@pytest.mark.parametrize(("words", "hint"), [(["dance"], "Usage"), (["bench", "../dev"], "proxy")])
def test_unknown_words(words, hint):
    done = subprocess.run([CHECKOUT / "dev", *words], capture_output=True, text=True)
    assert done.returncode != 0
    assert hint in done.stderr
