"""Losing a backup, gaining one by replay, fencing, and how the nodes report these."""

import signal

from fttcp.clients import Counter, Lottery, Redis, assert_counted_once, counters, web_clients
from fttcp.rig import POWER_OFF
from pawl_lab import fttcp
from pawl_lab.host import is_running
from pawl_lab.scenarios import fttcp_nginx, fttcp_redis
from pawl_lab.waiting import wait_for


def test_without_replication_every_connection_dies(make_rig):
    """The control."""
    rig = make_rig(server=fttcp_redis.server, RECORD="none")
    load = rig.load(*counters(5))
    rig.wait_heartbeats("node2")
    assert rig.roles() == {"node1": "primary", "node2": "joining"}
    load.wait_midway()
    rig.lab.kill("node1")
    assert all(isinstance(error, ConnectionError) for error in load.wait_broken())
    assert rig.resets()["client"] >= len(load.clients)
    fttcp.wait_listening(rig.lab, "node2")
    assert Counter().open(rig).call("INCR", "counter") == 1


def test_the_primary_carries_on_alone_until_a_backup_joins(make_rig, backup):
    rig = make_rig(server=fttcp_redis.server, BACKUP=backup)
    load = rig.load(*counters(5), Lottery())
    load.wait_midway()
    rig.lab.kill(rig.replica)
    rig.wait_unprotected()
    load.wait_fresh_bytes()
    later = rig.load(Lottery())
    rig.rejoin()
    rig.survive(load, POWER_OFF)
    later.wait_fresh_bytes()
    later.finish()
    rig.finish(load)
    assert_counted_once(load)


def test_a_node_that_rejoined_takes_over_again(make_rig, backup, fault):
    """It replays a log that two primaries wrote."""
    rig = make_rig(server=fttcp_nginx.server, BACKUP=backup)
    load = rig.load(*web_clients())
    rig.survive(load, fault)
    rig.rejoin()
    rig.survive(load, POWER_OFF)
    assert rig.primary == "node1"
    rig.finish(load)


def test_a_paused_primary_is_fenced(make_rig):
    rig = make_rig(server=fttcp_redis.server)
    load = rig.load(*counters(5), Lottery())
    load.wait_midway()
    rig.wait_protected()
    rig.lab.pause("node1")
    rig.wait_takeover()
    load.wait_fresh_bytes()
    rig.lab.resume("node1")
    rig.recovers(load)
    assert rig.roles() == {"node1": "replica", "node2": "primary"}
    # Whatever its first server did unheard, the fenced node now has the true history.
    rig.survive(load, POWER_OFF)
    rig.finish(load)
    assert_counted_once(load)


def test_the_server_dies_with_pawl(make_rig):
    rig = make_rig(server=fttcp_nginx.server)
    load = rig.load(*web_clients())
    load.wait_midway()
    rig.wait_protected()
    pids = fttcp.server_processes(rig.lab, "node1")
    # Its links stay up, so a FIN or a RST from its kernel would get through.
    rig.lab.host("node1").signal_processes(signal.SIGKILL)
    wait_for("the server to end", lambda: not any(map(is_running, pids)))
    rig.wait_takeover()
    load.wait_fresh_bytes()
    rig.finish(load)


def test_pawl_stops_when_the_server_exits(make_rig):
    rig = make_rig(server=fttcp_redis.server)
    client = Redis().open(rig)
    client.connection.sendall(b"SHUTDOWN NOSAVE\r\n")
    assert client.stream.read() == b""
    # The node would wait a while for a connection that stayed open.
    client.close()
    rig.wait_logged("node1", "the server has exited")
    rig.wait_role("node1", "off")
    assert "has crashed" not in rig.log("node1")


def test_connections_are_counted_and_a_switchover_is_refused(make_rig):
    rig = make_rig(server=fttcp_redis.server)
    load = rig.load(*counters(3))
    assert rig.counter("connections") == len(load.clients)
    rig.pawlctl("node1", "switchover", status=1)

    rig.survive(load, POWER_OFF)
    rig.finish(load)
    wait_for("the last close", lambda: rig.counter("connections") == 0, 90)
