"""The primary dies while the switch holds every connection in mid-handshake or mid-close."""

import pytest

from failover.rig import CONNECTIONS, FROM_CLIENT, FROM_SERVER, SERVICE, TO_CLIENT, TO_SERVER


def power_off_in(rig, traffic, hold, *states):
    expected = dict.fromkeys(states, CONNECTIONS)
    rig.wait_states(**expected)
    traffic.wait("the held segments", lambda: hold.packets() >= CONNECTIONS)
    rig.power_off_primary()
    assert rig.states() == expected
    hold.remove()
    rig.finish(traffic)


@pytest.mark.parametrize(
    ("lost", "states"),
    [
        pytest.param(TO_CLIENT, ["SYN_RECEIVED"], id="syn-ack-to-client"),
        pytest.param(f"{FROM_CLIENT} tcp flags & syn == 0", ["SYN_RECEIVED"], id="ack-from-client"),
        pytest.param(TO_SERVER, ["ESTABLISHED", "SYN_SENT"], id="syn-to-server"),
        pytest.param(FROM_SERVER, ["ESTABLISHED", "SYN_SENT"], id="syn-ack-from-server"),
    ],
)
def test_mid_handshake(rig, lost, states):
    hold = rig.drop(lost)
    traffic = rig.traffic()
    traffic.send(3000)
    traffic.connect(SERVICE, CONNECTIONS)
    power_off_in(rig, traffic, hold, *states)


@pytest.mark.parametrize("lost", [TO_SERVER, FROM_SERVER], ids=["fin", "ack"])
def test_first_fin_unacknowledged(rig, lost):
    traffic = rig.idle_traffic()
    hold = rig.drop(lost)
    traffic.clients.close()
    power_off_in(rig, traffic, hold, "CLOSE_WAIT", "FIN_WAIT_1")


def test_second_fin_unacknowledged(rig):
    traffic = rig.idle_traffic()
    traffic.clients.close()
    rig.wait_states(CLOSE_WAIT=CONNECTIONS, FIN_WAIT_2=CONNECTIONS)
    hold = rig.drop(FROM_CLIENT)
    traffic.servers.close()
    power_off_in(rig, traffic, hold, "LAST_ACK", "TIME_WAIT")


def test_simultaneous_close(rig):
    traffic = rig.idle_traffic()
    hold = rig.drop(TO_SERVER, f"{TO_CLIENT} tcp flags & fin == fin")
    traffic.clients.close()
    rig.wait_states(CLOSE_WAIT=CONNECTIONS, FIN_WAIT_1=CONNECTIONS)
    traffic.servers.close()
    power_off_in(rig, traffic, hold, "LAST_ACK", "CLOSING")
