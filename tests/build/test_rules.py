"""The real configure.ac and Makefile.in, on a source tree small enough to build many times."""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from pawl_lab import paths
from support.click_package import ClickPackage, prefix_params, run_in

SOURCES = {
    "lib/net/offload.hh": "int answer();",
    "lib/net/answer.cc": '#include "lib/net/offload.hh"\nint answer() { return 0; }',
    "driver/main.cc": "int answer();\nint main() { return answer(); }",
    "lab/pawl_lab/__init__.py": "",
    "lab/pawl_lab/cli.py": "import os\n"
    "def main(): print(os.environ['PAWL_BIN'], os.environ['PAWL_CONF'], __file__, sep='\\n')",
}

ELEMENT_HEADER = """
#include <click/element.hh>
int helper();
class Probe : public Element {
    const char* class_name() const override { return "Probe"; }
    int initialize(ErrorHandler*) override { return helper(); }
};
"""
ELEMENT = '#include <click/config.h>\n#include "elements/new/probe.hh"\nEXPORT_ELEMENT(Probe)'


@dataclass
class Tree:
    source: Path
    build: Path

    def write(self, name, text):
        path = self.source / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text + "\n")

    def configure(self, *options):
        self.build.mkdir(exist_ok=True)
        script = "./" + os.path.relpath(self.source / "configure", self.build)
        run_in(self.build, script, "--quiet", "CXXFLAGS=-O0", *options)

    def make(self, *arguments):
        """Returns the names of the files that were made."""
        output = run_in(self.build, "make", "-j2", *arguments)
        return {Path(name).name for name in re.findall(r"^  [A-Z]+ (\S+)$", output, re.MULTILINE)}


@pytest.fixture
def tree(tmp_path):
    tree = Tree(tmp_path / "source", tmp_path / "elsewhere")
    shutil.copytree(paths.CHECKOUT / "build-aux", tree.source / "build-aux")
    tree.write("build-aux/precompiled.hh", "")
    for name in ("configure.ac", "Makefile.in", ".clang-tidy", "configure"):
        shutil.copy(paths.CHECKOUT / name, tree.source)
    for name, text in SOURCES.items():
        tree.write(name, text)
    return tree


def test_only_what_changed_is_remade(tree):
    tree.configure()
    compiled = {"product.hh.gch", "answer.o", "BUNDLE.o", "libpawl.a", "pawl"}
    launchers = {"pawlctl", "pawl-lab", "pawl-agent", "pawl-objects"}
    assert tree.make() == {*compiled, *launchers}
    assert tree.make() == set()
    tree.write("lib/net/offload.hh", "int answer();  // Changed.")
    assert tree.make() == {"answer.o", "libpawl.a", "pawl"}
    tree.write("driver/extra.cc", "")
    assert tree.make() == {"BUNDLE.o", "pawl"}
    (tree.source / "driver/extra.cc").unlink()
    assert tree.make() == {"BUNDLE.o", "pawl"}
    quoted = """CXXFLAGS=-DTEXT='"a,b"'"""
    assert tree.make(quoted) == compiled
    assert tree.make(quoted) == set()
    tree.write("build-aux/precompiled.hh", "// Changed.")
    assert tree.make(quoted) == compiled


def test_the_library_is_bundled_but_for_its_lowest_layers(tree):
    for name in ("base/first", "tcp/second", "tcp/third"):
        tree.write(f"lib/{name}.cc", "")
    tree.configure()
    tree.make()
    members = run_in(tree.build, "ar", "t", "libpawl.a").split()
    assert sorted(members) == ["BUNDLE.o", "answer.o", "first.o"]


def test_the_wrappers_own_flags_do_not_look_like_a_change(tree):
    tree.write("preload/library/wrapper.cc", "")
    tree.configure()
    assert tree.make("obj/preload/library.so") == {"BUNDLE.o", "library.so"}
    assert tree.make("obj/preload/library.so") == set()


def test_a_change_to_configure_ac_reconfigures(tree):
    tree.configure()
    tree.make()
    text = (tree.source / "configure.ac").read_text()
    tree.write("configure.ac", text.replace("AC_OUTPUT", 'CPPFLAGS="-DNEW"\nAC_OUTPUT'))
    assert "answer.o" in tree.make()
    assert "-DNEW" in (tree.build / "Makefile").read_text()
    assert tree.make() == set()


def test_a_build_in_the_source_tree_cleans_up_after_itself(tree):
    def files():
        return {path for path in tree.source.rglob("*") if path.is_file()}

    before = files()
    tree.build = tree.source
    tree.configure()
    tree.make()
    run_in(tree.source, "build/bin/pawl")
    assert tree.make() == set()
    tree.make("distclean")
    assert files() == before


def test_launchers_find_their_own_tree_unless_told_otherwise(tree, tmp_path):
    def launch(program, *settings):
        unset = ["-u", "PAWL_BIN", "-u", "PAWL_CONF"]
        return list(map(Path, run_in(tmp_path, "env", *unset, *settings, program).splitlines()))

    tree.configure(f"--prefix={tmp_path}/usr")
    tree.make("install")
    built, data = tree.build / "bin", tmp_path / "usr/share/pawl"
    module = "pawl_lab/cli.py"
    assert launch(built / "pawl-lab") == [built, tree.source / "conf", tree.source / "lab" / module]
    installed = tmp_path / "usr/bin"
    assert launch(installed / "pawl-lab") == [installed, data / "conf", data / "python" / module]
    assert launch(built / "pawl-lab", "PAWL_BIN=/a", "PAWL_CONF=/b")[:2] == [Path("/a"), Path("/b")]


def test_next_differs_only_in_the_behaviour_version(tree):
    default = "#ifndef PAWL_BEHAVIOUR_VERSION\n#define PAWL_BEHAVIOUR_VERSION 1\n#endif\n"
    tree.write("lib/hatcp/version.cc", default + "int version = PAWL_BEHAVIOUR_VERSION;")
    main = '#include <cstdio>\nextern int version;\nint main() { printf("%d", version); }'
    tree.write("driver/main.cc", main)
    tree.configure()
    tree.make()
    for version in ("7", "8"):
        assert tree.make("next", f"NEXT_VERSION={version}") == {"version.o", "pawl-next"}
        assert run_in(tree.build, "bin/pawl-next") == version
    assert run_in(tree.build, "bin/pawl") == "1"


def test_benchmarks_link_the_simulator_but_not_its_tests(tree):
    tree.write("tests/sim/world.cc", "int answer();\nint world() { return answer(); }")
    tree.write("tests/sim/world_test.cc", "#error Benchmarks have no use for this.")
    tree.write("experiments/idle.cc", "int world();\nint main() { return world(); }")
    tree.configure()
    tree.make("bench")
    run_in(tree.build, "bin/pawl-bench-idle")


@pytest.mark.skipif(not shutil.which("clang-tidy"), reason="clang-tidy is not installed")
def test_tidy_is_incremental_and_fails_on_a_finding_in_a_header(tree):
    tree.configure()
    assert tree.make("tidy") == {"BUNDLE.ok"}
    assert tree.make("tidy") == set()
    assert tree.make("tidy", "TIDY_SOURCES=lib/net/answer.cc") == {"answer.ok"}
    tree.write("lib/net/offload.hh", "int answer();\ninline int* nothing() { return 0; }")
    for _ in range(2):
        with pytest.raises(pytest.fail.Exception, match="modernize-use-nullptr"):
            tree.make("tidy")


@pytest.mark.skipif(not shutil.which("clang-tidy"), reason="clang-tidy is not installed")
def test_a_bundle_hides_no_finding(tree):
    include = '#include "lib/net/offload.hh"\n'
    tree.write("lib/net/second.cc", include)
    tree.configure()
    tree.make("tidy")
    for text, check in {
        include * 2: "readability-duplicate-include",
        "namespace a { void f(); }\nusing a::f;": "misc-unused-using-decls",
        "int f() { int zero = 0; return 1 / zero; }": "clang-analyzer-core.DivideZero",
    }.items():
        tree.write("lib/net/second.cc", text)
        line = len(text.splitlines())
        with pytest.raises(pytest.fail.Exception, match=rf"lib/net/second\.cc:{line}:.*{check}"):
            tree.make("tidy")


def test_an_error_in_a_bundle_names_its_own_file(tree):
    tree.write("driver/second.cc", "\n#error Here.")
    tree.configure()
    with pytest.raises(pytest.fail.Exception, match=r"driver/second\.cc:2:"):
        tree.make()


def test_a_wrong_click_prefix_is_refused(tree, tmp_path):
    with pytest.raises(pytest.fail.Exception, match="bin/click is missing"):
        tree.configure(f"--with-click={tmp_path}")


@pytest.mark.parametrize("prefix", prefix_params())
def test_the_package_picks_up_new_elements_and_their_helpers(tree, tmp_path, prefix):
    tree.write("elements/old/probe.cc", "")
    tree.configure(f"--with-click={prefix}", f"--prefix={tmp_path}/usr")
    tree.write("elements/new/probe.hh", ELEMENT_HEADER)
    tree.write("elements/new/probe.cc", ELEMENT)
    with pytest.raises(pytest.fail.Exception, match="undefined symbol"):
        tree.make("package")

    tree.write("elements/old/probe.cc", "int answer();\nint helper() { return answer(); }")
    assert tree.make("package") == {"BUNDLE.o", "main.cc", "main.o", "pawl.uo"}
    assert tree.make("package") == set()
    click = ClickPackage(prefix, tree.build).command
    run_in(tmp_path, *click, "-q", "-e", 'require(package "pawl"); Probe')

    # The miniature driver has no element API, so build it without the elements.
    tree.make("install", "host_sources=driver/main.cc")
    assert (tmp_path / "usr/lib/pawl.uo").read_bytes() == (tree.build / "pawl.uo").read_bytes()
