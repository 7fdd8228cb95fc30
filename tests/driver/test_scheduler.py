"""Timers, threads and sleep."""

import random
import re
import time
from pathlib import Path

import pytest

from pawl_lab.waiting import wait_for


def test_timers_fire_in_order_on_their_home_thread(probed):
    delays = random.Random(1).sample(range(20_000), 200)
    arguments = ", ".join(f"{delay}us" for delay in delays)
    program = f"require(probe); k :: {{ Alarms({arguments}) }}; StaticThreadSched(k 1)"
    kept = sorted(delay for i, delay in enumerate(delays) if i % 3 != 2)
    assert probed.run("-j2", "-e", program).stderr.splitlines() == [f"{d} due 1" for d in kept]


def test_handlers_never_run_beside_a_task(probed):
    program = """require(probe); a, b :: Spinner;
        other :: ControlSocket(UNIX, other); StaticThreadSched(a 1, b 2, other 2)"""
    _, control = probed.serve(program, "--threads=3")
    other = probed.connect(str(probed.directory / "other"))
    wait_for(
        "both tasks", lambda: (control.read("a.thread"), control.read("b.thread")) == ("1", "2")
    )
    runs = int(control.read("a.runs"))
    other.socket.sendall(b"READ a.inside\n" * 100)  # Two threads now want the others stopped.
    assert {control.read("b.inside") for _ in range(100)} == {"false"}
    assert {(other.reply()[0], other.data()) for _ in range(100)} == {(200, b"false")}
    assert int(control.read("a.runs")) > runs


def test_task_moves_between_threads(probed):
    _, control = probed.serve("require(probe); s :: Spinner", "-j2")
    for thread in "101":
        control.write("s.home_thread", thread)
        wait_for("the move", lambda thread=thread: control.read("s.thread") == thread)
    assert control.ask("WRITE s.home_thread 2") == 520


def test_missing_thread_is_a_warning(probed):
    done = probed.run("-e", "require(probe); a :: Alarms(0); StaticThreadSched(a 3)")
    assert "thread 3 needs -j 4" in done.stderr
    assert (done.returncode, done.stderr.splitlines()[-1]) == (0, "0 due 0")


def test_missing_element_is_an_error(pawl):
    done = pawl.run("--check", "-e", "StaticThreadSched(absent 0)")
    assert (done.returncode, "no element named 'absent'" in done.stderr) == (1, True)


def test_no_wakeup_is_lost_between_threads(pawl):
    program = """s :: InfiniteSource(LIMIT 20000) -> Queue(4) -> u :: Unqueue -> c :: Counter
        -> Discard; StaticThreadSched(s 1, u 2)"""
    _, control = pawl.serve(program, "-j3")
    wait_for("every packet", lambda: control.read("c.count") == "20000")


def activity(pid):
    """For each thread: whether it sleeps, and how often it has left the CPU."""
    texts = [status.read_text() for status in sorted(Path(f"/proc/{pid}/task").glob("*/status"))]
    return [("(sleeping)" in text, re.findall(r"ctxt_switches:\s+(\d+)", text)) for text in texts]


@pytest.mark.parametrize("threads", [1, 3])
def test_idle_pipeline_never_wakes(pawl, threads):
    program = """InfiniteSource(LIMIT 10) -> Queue -> Null -> Unqueue -> Queue -> c :: Counter
        -> Discard; DriverManager(wait 1h)"""
    process, control = pawl.serve(program, f"-j{threads}")
    wait_for("the packets", lambda: control.read("c.count") == "10")

    def still():
        before = activity(process.pid)
        time.sleep(0.3)  # Only time can show that nothing happens.
        return all(asleep for asleep, _ in before) and activity(process.pid) == before

    wait_for("every thread to sleep undisturbed", still, 10)
