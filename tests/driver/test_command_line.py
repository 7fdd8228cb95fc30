"""Flags, default handlers, DriverManager and signals."""

import signal

import pytest

COUNT = "s :: InfiniteSource(LIMIT 5, STOP true) -> c :: Counter -> Discard;"


@pytest.mark.parametrize("source", [["p.click"], ["-f", "p.click"], ["--file=p.click"], ["-"], []])
def test_sources(host, tmp_path, source):
    (tmp_path / "p.click").write_text(COUNT)
    assert host.output(*source, "-h", "c.count", stdin=COUNT) == "5\n"


def test_several_handlers_are_labelled(host):
    shown = host.output("--expression", COUNT, "-h", "c.count", "--handler", "c.class")
    assert shown == "c.count:\n5\n\nc.class:\nCounter\n\n"


@pytest.mark.parametrize("pattern", ["Counter.count", "?.count"])
def test_handler_by_class_or_pattern(host, pattern):
    program = "InfiniteSource(LIMIT 5, STOP true) -> c :: Counter -> Discard"
    assert host.output("-e", program, "-h", pattern) == "c.count:\n5\n\n"


@pytest.mark.parametrize("handler", ["absent.count", "c.absent", "c.reset", "absent"])
def test_unreadable_handler_fails(pawl, handler):
    done = pawl.run("-e", COUNT, "-h", handler)
    assert done.returncode == 1
    assert done.stderr.startswith("pawl: no ")


@pytest.mark.parametrize(("handler", "status"), [("c.count", 5), ("s.active", 0), ("c.name", 255)])
def test_exit_handler(host, handler, status):
    assert host.run("-e", COUNT, "-x", handler).returncode == status


def test_quit_does_not_run(host):
    assert host.output("--quit", "-e", COUNT, "-h", "c.count") == "0\n"


def test_default_element_handlers(host):
    program = "a :: Idle -> q :: Queue( 7 ) -> n :: Null -> Unqueue -> a"
    read = {
        h: host.output("-q", "-e", program, "-h", h) for h in ("q.name", "n.ports", "n.handlers")
    }
    assert read["q.name"] == "q\n"
    assert read["n.ports"] == "1 input\npull~\t-\tq [0]\n1 output\npull~\t-\t[0] Unqueue@4\n"
    assert {"class\tr.", "name\tr.", "ports\tr."} <= set(read["n.handlers"].splitlines())


def test_help_and_version(pawl):
    assert "--check" in pawl.output("--help")
    assert pawl.output("--version") == "pawl " + pawl.output("-q", "-e", "", "-h", "version")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--simtime"], "unknown option --simtime"),
        (["-e"], "-e needs a value"),
        (["-j", "0"], "-j takes a number"),
        (["a.click", "b.click"], "second pipeline"),
        (["absent.click"], "cannot read absent.click: No such file"),
        (["."], "Is a directory"),
        (["-e", "Idle", "-p", "70000"], "PORT: expected a number"),
        (["-e", "Idle", "-u", "absent/socket"], "cannot listen on absent/socket"),
        (["--check", "-h", "list"], "use -q"),
    ],
)
def test_bad_command_line(pawl, arguments, message):
    done = pawl.run(*arguments)
    assert done.returncode == 1
    assert message in done.stderr


def test_manager_takes_stop_requests(host):
    script = """DriverManager(pause, print c.count, write s.reset, wait_stop, wait 1ms,
        printn "total ", print "$(c.count)", print >out c.count, print >>out "end",
        stop, print "no")"""
    assert host.output("-e", COUNT + script) == "5\ntotal 10\n"
    assert (host.directory / "out").read_text() == "10\nend\n"


def test_manager_counts_requests(host):
    second = "InfiniteSource(LIMIT 900, STOP true) -> c;"
    assert host.output("-e", COUNT + second + "DriverManager(pause 2, print c.count)") == "905\n"


def test_stop_request_ends_a_wait(host):
    assert host.output("-e", COUNT + "DriverManager(wait 1h, print c.count)") == "5\n"


def test_manager_reads_to_standard_error(host):
    done = host.run("-e", COUNT + "DriverManager(wait, read c.count)")
    assert done.stderr.split()[-2:] == ["c.count:", "5"]


def test_failed_instruction_fails_the_run(pawl):
    done = pawl.run("-e", 'DriverManager(print "$(add 1 2)", print "next")')
    assert (done.returncode, done.stdout) == (1, "next\n")
    assert done.stderr == "config:1: DriverManager@1 :: DriverManager: no read handler 'add'\n"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_signal_finishes_the_script_and_prints_handlers(host, number):
    program = 'a :: Idle; DriverManager(pause 3, wait 1h, print "done")'
    process, control = host.serve(program, "-h", "a.name")
    assert control.read("a.class") == "Idle"
    process.send_signal(number)
    assert process.communicate(timeout=30)[0] == "done\na\n"
    assert process.returncode == 0
    assert not (host.directory / "control").exists()
