"""Whatever dies during a recovery, the next recovery succeeds and has all the state."""

import itertools
import json
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from control_rig import addresses

from pawl_lab.chain_control import ChainError, Coordinator

MANY_FLOWS = 20_000
MANY_BYTES = MANY_FLOWS * 37  # At least this much, in the monitor's records.


def throttle(node, rate="1mbit"):
    # A socket that had taken all of the state would deliver it even after its process died.
    node.host.sysctl("net.ipv4.tcp_wmem", "4096 16384 65536")
    node.host.run(*f"tc qdisc replace dev eth1 root tbf rate {rate} burst 16kb limit 16mb".split())


def unthrottle(node):
    node.host.run("tc", "qdisc", "delete", "dev", "eth1", "root")


@contextmanager
def fetching(rig, node, *words):
    """Runs pawlctl, and enters when `node` is partway through a transfer."""
    command = rig.pawlctl_command("recover", "--json", *words)
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True) as pawlctl:
        try:
            node.wait_for_count("bytes_fetched", 10_000)
            assert node.read("state") == "fetching"
            assert node.count("bytes_fetched") < MANY_BYTES
            yield pawlctl
        finally:
            pawlctl.kill()


def outcome(pawlctl):
    output, errors = pawlctl.communicate(timeout=90)
    return json.loads(output), errors


@pytest.mark.parametrize("death", ["power off", "crash"])
def test_a_source_dies_and_the_next_takes_over(rig, death):
    (a, b, c), (x, y) = rig.running_chain(1, failures=2, spares=2, flows=MANY_FLOWS)
    a.power_off()
    throttle(b)
    with fetching(rig, x, x, b, c) as pawlctl:
        b.power_off() if death == "power off" else b.process.kill()
        result, errors = outcome(pawlctl)
    assert (result["code"], result["node"], result["halted"]) == ("unreachable", str(b), True)
    assert "list a spare in its place" in errors and "STOPPED" in errors
    assert x.count("fetch_failures") == 1
    assert f"cannot fetch the state of middlebox 0 from {b}" in x.log()

    # Only the copy that x got from c is left.
    c.power_off()
    (z,) = rig.add_nodes(1, failures=2)
    rig.pawlctl("recover", x, y, z)
    rig.assert_intact([x, y, z])


def test_an_unreachable_source_is_passed_over(rig):
    (a, b, c), (x,) = rig.running_chain(1, failures=2, spares=1)
    a.power_off()
    b.host.ip("route add blackhole 10.78.0.4")
    output = rig.pawlctl("recover", x, b, c).stdout
    assert f"{x} could not fetch middlebox 0 from {b}: it has gone silent" in output
    assert f"{x} fetched middlebox 0 from {c}" in output
    rig.assert_intact([x, b, c])


def test_no_source_can_be_reached(rig):
    (a, b), (x,) = rig.running_chain(1, failures=1, spares=1)
    a.power_off()
    x.host.ip("route add prohibit 10.78.0.2")
    errors = rig.pawlctl("recover", x, b, status=1).stderr
    assert f"{x}: it cannot fetch the state of middlebox 0 from {b}: Permission denied" in errors
    assert "reach each other's CONTROL" in errors
    x.host.ip("route delete prohibit 10.78.0.2")
    rig.pawlctl("recover", x, b)
    rig.assert_intact([x, b])


@pytest.mark.parametrize("victim", ["new node", "coordinator"])
def test_death_during_a_transfer(rig, victim):
    (a, b), (x, y) = rig.running_chain(1, failures=1, spares=2, flows=MANY_FLOWS)
    a.power_off()
    throttle(b)
    with fetching(rig, x, x, b) as pawlctl:
        if victim == "new node":
            x.power_off()
            assert outcome(pawlctl)[0]["node"] == str(x)
    unthrottle(b)
    ring = [y if victim == "new node" else x, b]
    rig.pawlctl("recover", *ring)
    rig.assert_intact(ring)


def test_a_later_fence_ends_a_transfer(rig):
    (a, b), (x,) = rig.running_chain(1, failures=1, spares=1, flows=MANY_FLOWS)
    a.power_off()
    throttle(b, "500kbit")
    with fetching(rig, x, x, b) as pawlctl, rig.chain.connect(x.address) as link:
        link.call(f"fence {link.call('status')['epoch'] + 1}")
        result, errors = outcome(pawlctl)
    assert result["code"] == "superseded"
    assert "another coordinator has taken over" in errors
    assert x.count("bytes_fetched") < MANY_BYTES
    assert (x.read("state"), x.count("fetch_failures")) == ("fenced", 0)
    unthrottle(b)
    rig.pawlctl("recover", x, b)
    rig.assert_intact([x, b])


@pytest.mark.parametrize("role", ["source", "fetcher"])
def test_a_node_stops_cleanly_during_a_transfer(rig, role):
    (a, b), (x,) = rig.running_chain(1, failures=1, spares=1, flows=MANY_FLOWS)
    a.power_off()
    throttle(b, "500kbit")
    node = b if role == "source" else x
    with fetching(rig, x, x, b), rig.chain.connect(node.address):
        node.process.send_signal(signal.SIGTERM)
        assert node.process.wait(30) == 0
    assert "running at" not in x.log()


def test_a_slow_transfer_outlasts_an_idle_client(rig):
    (a, b), (x,) = rig.running_chain(1, failures=1, spares=1, flows=MANY_FLOWS)
    a.power_off()
    throttle(b, "500kbit")
    with rig.chain.connect(b.address) as idle, fetching(rig, x, "--timeout", 15, x, b) as pawlctl:
        throttle(b, "150kbit")
        b.wait_for_count("control_timeouts", 1)
        assert idle.socket.recv(1) == b""
        x.wait_for_count("bytes_fetched", x.count("bytes_fetched") + 1)
        throttle(b, "1gbit")
        result, _ = outcome(pawlctl)
    # The coordinator kept its own connection to b open, and needed no second attempt.
    assert [one["source"] for one in result["transfers"]] == [str(b)]
    assert result["epoch"] >> 24 == 2
    rig.assert_intact([x, b])


class Killed(BaseException):
    pass


def dies_after(rig, requests, action):
    """Runs action(coordinator), which dies once it has sent so many. Returns whether it did."""
    sent = itertools.count(1)

    class Mortal(Coordinator):
        def connect(self, node):
            link = super().connect(node)
            send = link.send

            def send_and_perhaps_die(request):
                send(request)
                if next(sent) == requests:
                    raise Killed

            link.send = send_and_perhaps_die
            return link

    try:
        action(Mortal(rig.key, timeout=10, open_socket=rig.operator.open_socket))
    except Killed:
        return True
    return False


def recover(ring, donors=()):
    return lambda chain: chain.recover(addresses(ring), addresses(donors))


@pytest.mark.parametrize("failures", [0, 1])
def test_the_coordinator_dies_at_each_step_of_a_handover(rig, failures):
    ring, (spare,) = rig.running_chain(3, failures, spares=1)
    # Status, fence and configure for four nodes; a check, a retirement and three to resume.
    for step in range(1, 18):
        ring[step % 3], spare = spare, ring[step % 3]
        assert dies_after(rig, step, recover(ring, [spare]))
        recover(ring, [spare])(rig.chain)
        rig.assert_intact(ring)
    assert not dies_after(rig, 18, recover(ring, [spare]))


def test_the_coordinator_dies_at_each_step_of_a_replacement(rig):
    ring, spares = rig.running_chain(3, failures=1, spares=10)
    for step, spare in enumerate(spares, start=4):
        ring[step % 3].power_off()
        ring[step % 3] = spare
        assert dies_after(rig, step, recover(ring))
        recover(ring)(rig.chain)
        rig.assert_intact(ring)
    assert not dies_after(rig, 14, recover(ring))


@pytest.mark.parametrize("step", range(4, 10))
def test_the_coordinator_dies_at_each_step_of_a_start(rig, step):
    ring = rig.add_nodes(2, middleboxes=2)
    assert dies_after(rig, step, lambda chain: chain.start(addresses(ring)))
    if step >= 8:
        ring[9 - step].wait_for_phase("running")
        assert "use `recover`" in rig.pawlctl("start", *ring, status=1).stderr
    rig.pawlctl("recover" if step >= 8 else "start", *ring)
    rig.assert_intact(ring)


def test_a_late_start_keeps_what_an_earlier_one_has_gathered(rig):
    ring = rig.add_nodes(2, middleboxes=2)
    with rig.chain.connect(ring[0].address) as a, rig.chain.connect(ring[1].address) as b:
        reports = " ".join(link.call("status")["report"] for link in (a, b))
        a.call(f"check start {reports}")
        epoch = rig.chain.start(addresses(ring)).epoch + 1
        rig.add_flows(ring, 100)
        reports = " ".join(link.call(f"fence {epoch}")["report"] for link in (a, b))
        for request in (f"configure {epoch} start {reports}", f"resume {epoch}"):
            b.call(request)
            a.call(request)
    rig.assert_intact(ring)


def test_two_coordinators_race(rig):
    ring, (spare,) = rig.running_chain(3, failures=1, spares=1)

    def attempt(action):
        try:
            return action(rig.chain).epoch
        except ChainError as error:
            return error.code

    collisions = 0
    with ThreadPoolExecutor(2) as threads:
        for turn in range(300):
            ring[turn % 3], spare = spare, ring[turn % 3]
            results = list(threads.map(attempt, [recover(ring, [spare])] * 2))
            winner = max(result for result in results if isinstance(result, int))
            assert {status["epoch"] for status in rig.status(ring)} == {winner}
            rig.assert_intact(ring)
            collisions += "superseded" in results
            if collisions == 10:
                break
    assert collisions == 10
