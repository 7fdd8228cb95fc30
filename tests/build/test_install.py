"""The real build: it settles, and it installs into a tree that works wherever it lies."""

import pytest

from pawl_lab import paths
from support.click_package import run_in


def make(*arguments):
    return run_in(paths.build(), "make", *arguments)


def files_under(directory):
    return {str(path.relative_to(directory)) for path in directory.rglob("*") if path.is_file()}


@pytest.fixture
def stage(tmp_path):
    directory = tmp_path / "staging area"
    make("install", f"DESTDIR={directory}", "prefix=/usr")
    return directory


def test_a_second_make_does_nothing():
    make()
    assert "Nothing to be done" in run_in(paths.build(), "env", "LC_ALL=C", "make")


def test_the_installed_programs_run_after_a_move(stage, tmp_path):
    programs = (stage / "usr").rename(tmp_path / "moved") / "bin"
    pipeline = "InfiniteSource(LIMIT 3, STOP true) -> c :: Counter -> Discard"
    assert run_in(tmp_path, programs / "pawl", "-e", pipeline, "-h", "c.count").strip() == "3"
    assert "usage: pawlctl" in run_in(tmp_path, programs / "pawlctl", "--help")
    assert "usage: pawl-lab" in run_in(tmp_path, programs / "pawl-lab", "--help")
    assert "usage: pawl-agent" in run_in(tmp_path, programs / "pawl-agent", "--help")


def test_the_pipelines_and_the_python_package_are_installed(stage):
    data = stage / "usr/share/pawl"
    assert files_under(data / "conf") == files_under(paths.CHECKOUT / "conf")
    modules = {name for name in files_under(paths.CHECKOUT / "lab") if name.endswith(".py")}
    assert files_under(data / "python") >= modules


def test_a_program_builds_on_the_installed_headers_and_library(stage, tmp_path):
    if "--enable-sanitizers" in run_in(paths.build(), "./config.status", "--config"):
        pytest.skip("the library needs the sanitizers' run time")
    (tmp_path / "user.cc").write_text("""
        #include "elements/common/batch_element.hh"
        #include "lib/net/checksum.hh"
        int main() { return pawl::Checksum().add(0xffff).finish(); }
    """)
    flags = [f"-I{stage}/usr/include/pawl", f"-L{stage}/usr/lib", "-lpawl"]
    run_in(tmp_path, "g++", "-std=c++20", "user.cc", *flags)
    run_in(tmp_path, "./a.out")


def test_uninstall_leaves_only_the_users_files(stage):
    run_in(stage, "env", "-u", "PYTHONDONTWRITEBYTECODE", "usr/bin/pawlctl", "--help")
    (stage / "usr/share/pawl/mine.click").touch()
    make("uninstall", f"DESTDIR={stage}", "prefix=/usr")
    assert files_under(stage) == {"usr/share/pawl/mine.click"}
    assert not (stage / "usr/include/pawl").exists()
