"""The .deb and the source archive, unpacked outside the checkout."""

import os
import re
import shutil
import subprocess
import tarfile
import zipfile
from gzip import decompress
from pathlib import Path

import pytest

from pawl_lab import ctl, paths
from pawl_lab.host import program
from support.click_package import run_in

PROGRAMS = ("pawl", "pawlctl", "pawl-lab", "pawl-agent", "pawl-objects")


@pytest.fixture(scope="module")
def tree(deb, tmp_path_factory):
    directory = tmp_path_factory.mktemp("unpacked")
    run_in(directory, "dpkg-deb", "--raw-extract", deb, ".")
    return directory


def test_contents(deb, tree):
    run_in(tree, "md5sum", "--check", "--quiet", "DEBIAN/md5sums")
    for line in run_in(tree, "dpkg-deb", "--contents", deb).splitlines():
        assert re.match(r"(drwxr-xr-x|-rwxr-xr-x|-rw-r--r--|lrwxrwxrwx) root/root", line)
    assert sorted(path.name for path in tree.glob("usr/bin/*")) == sorted(PROGRAMS)
    assert not run_in(tree, "diff", "--recursive", paths.CHECKOUT / "conf", "usr/share/pawl/conf")
    assert not run_in(
        tree, "diff", "--recursive", paths.CHECKOUT / "docs", "usr/share/doc/pawl/docs"
    )
    (programs,) = tree.glob("usr/lib/*/pawl/acceltcp.bpf.o")
    assert "BPF" in run_in(tree, "readelf", "--file-header", programs)
    # Nothing is enabled, and no key is shared by all who install it.
    assert list(tree.glob("etc/**/*")) == [tree / "etc/pawl"]


def test_the_onos_application(tree):
    if not any(paths.CHECKOUT.glob("onos-app/app/target/*.oar")):
        pytest.skip("the ONOS application has not been built")
    assert "app.xml" in zipfile.ZipFile(tree / "usr/share/pawl/onos/pawl-chains.oar").namelist()


def test_dependencies(deb):
    field = run_in(deb.parent, "dpkg-deb", "--field", deb, "Depends")
    names = {part.split()[0] for part in field.split(",")}
    assert names >= {"libc6", "libsodium23", "libbpf1", "python3", "iproute2", "curl"}
    assert "nginx" not in field + run_in(deb.parent, "dpkg-deb", "--field", deb, "Recommends")


def test_manual_pages(tree):
    files = {name: tree / f"usr/share/man/man1/{name}.1.gz" for name in PROGRAMS}
    pages = {name: decompress(file.read_bytes()).decode() for name, file in files.items()}
    for name, page in pages.items():
        assert re.search(rf"^\.SH NAME\n{name} \\- \w+ ", page.replace("l\\-", "l-"), re.M)
    for command in re.findall(r"^    (\w+)", ctl.parser().format_help(), re.M):
        assert f"PAWLCTL {command.upper()}" in pages["pawlctl"]
    assert r"\-\-snapshot" in pages["pawlctl"]
    assert r"\-\-arguments" in pages["pawl"]


def test_a_program_builds_with_pkg_config(tree, tmp_path):
    (tmp_path / "user.cc").write_text("""
        #include "lib/channel/cipher.hh"
        int main(int, char** words) { return pawl::channel::parse_key(words[1]) ? 0 : 1; }
    """)
    (directory,) = tree.glob("usr/lib/*/pkgconfig")
    query = ("env", f"PKG_CONFIG_PATH={directory}", "pkg-config", "--cflags", "--libs", "pawl")
    run_in(tmp_path, "g++", "-std=c++20", "user.cc", *run_in(tmp_path, *query).split())
    run_in(tmp_path, "./a.out", run_in(tmp_path, tree / "usr/bin/pawlctl", "keygen"))


def test_the_demo_runs_on_the_declared_programs_alone(tree, pawl_lab, tmp_path):
    """nginx is hidden, as on a machine that has only what the .deb depends on."""
    nginx = Path(program("nginx")).resolve()
    hide = ("unshare", "--mount", "sh", "-c", 'mount --bind /dev/null "$0" && exec "$@"', nginx)
    clean = ("env", "--ignore-environment", "PATH=/usr/bin:/bin", f"PAWL_LAB={pawl_lab.name}")
    output = run_in(tmp_path, *hide, *clean, tree / "usr/bin/pawl-lab", "demo", "TIMEOUT=400ms")
    assert "nodes and a web server" in output
    assert "Both connections survived" in output
    assert pawl_lab.traces() == []


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_systemd_accepts_the_units(tree, tmp_path):
    for unit in tree.glob("lib/systemd/system/*"):
        (tmp_path / unit.name).write_text(unit.read_text().replace("/usr/", f"{tree}/usr/"))
    units = ["pawl-agent.service", "pawl@plain.service"]
    for drop_in in tree.glob("usr/share/pawl/drop-ins/*"):
        units.append(f"pawl@{drop_in.stem}.service")
        (tmp_path / f"{units[-1]}.d").mkdir()
        shutil.copy(drop_in, tmp_path / f"{units[-1]}.d")
    assert len(units) > 2
    command = ["systemd-analyze", "verify", "--man=no", *units]
    environment = os.environ | {"SYSTEMD_UNIT_PATH": f"{tmp_path}:"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    # A misspelt setting is only a warning.
    assert (done.returncode, re.findall(".*pawl.*", done.stderr)) == (0, [])


def test_the_source_archive_is_complete(tmp_path):
    # As root, git distrusts a checkout that is another user's.
    trust = ("GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=safe.directory", "GIT_CONFIG_VALUE_0=*")
    script = paths.CHECKOUT / "packaging/source-archive.sh"
    with tarfile.open(run_in(tmp_path, "env", *trust, script, ".").strip()) as archive:
        archive.extractall(tmp_path)
    (source,) = tmp_path.glob("pawl-*/")
    assert not any(source.glob("build/*")) and not (source / ".git").exists()
    for name in ("dev", "LICENSE", "onos-app/pom.xml", ".ci/requirements.txt"):
        assert (source / name).stat().st_mode == (paths.CHECKOUT / name).stat().st_mode & ~0o22

    # Make has a rule for all that an installation needs, and no source lacks a header.
    run_in(source, "./configure", "--quiet")
    plan = run_in(source, "make", "--dry-run", "install")
    assert "autoconf" not in plan
    compiled = set(re.findall(r"(?:lib|elements|driver|preload|bpf)/\S+\.cc?\b", plan))
    assert {"lib/net/checksum.cc", "driver/main.cc", "bpf/acceltcp.bpf.c"} <= compiled
    for part in ("lib", "elements", "driver", "preload", "bpf"):
        for file in (source / part).rglob("*.[ch]*"):
            assert file.read_bytes() == (paths.CHECKOUT / file.relative_to(source)).read_bytes()
            for header in re.findall(r'^#include "(.*)"', file.read_text(), re.M):
                assert (source / header).exists(), file
