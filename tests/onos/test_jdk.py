"""Choosing the JDK that ONOS runs on."""

import pytest

from pawl_lab import LabError
from pawl_lab.onos_build import jdk


@pytest.fixture
def choose_jdk(tmp_path, monkeypatch):
    def choose(*version_lines):
        javac = tmp_path / "bin/javac"
        javac.parent.mkdir()
        javac.write_text("\n".join(["#!/bin/sh", *(f"echo '{line}'" for line in version_lines)]))
        javac.chmod(0o755)
        monkeypatch.setenv("PAWL_JDK", str(tmp_path))
        return tmp_path

    return choose


def test_a_warning_from_the_jvm_does_not_hide_its_version(choose_jdk):
    home = choose_jdk("[0.001s][warning][perf,memops] Cannot use file", "javac 11.0.30")
    assert jdk() == home


def test_a_later_jdk_is_refused(choose_jdk):
    choose_jdk("javac 17.0.11")
    with pytest.raises(LabError, match="not the home of a JDK 11"):
        jdk()
