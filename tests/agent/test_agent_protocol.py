"""The agent's end of the control protocol."""

from contextlib import ExitStack, suppress

from agent_rig import KEY, refusal

from pawl_agent import server
from pawl_lab import chain_framing as framing


def stranger(agent, source="127.0.0.1"):
    """A connection that has read the agent's opening."""
    connection = agent.host.open_socket()
    connection.settimeout(30)
    connection.bind((source, 0))
    connection.connect(("127.0.0.1", 7600))
    return connection, connection.recv(framing.OPENING_SIZE)


def rest_of(connection):
    """What comes before the agent hangs up."""
    data = b""
    with connection, suppress(ConnectionResetError):
        while more := connection.recv(4096):
            data += more
    return data


def greet(opening):
    own = framing.fresh_opening(framing.HMAC_SUITE)
    return own + framing.Session(KEY, opening, own, framing.CLIENT).seal(b"hello pawl-agent")


def test_a_wrong_key_or_name_is_refused_and_logged(agent):
    assert refusal(agent.connect, bytes(32)) == ("key", "it has another key")
    assert refusal(agent.connect, KEY, "chain")[0] == "chain"
    assert agent.count("wrong_keys") == agent.count("wrong_names") == 1
    assert "refused 127.0.0.1: it has another key" in agent.log.read_text()


def test_a_handshake_cannot_be_replayed(agent):
    (first, opening), (second, _) = stranger(agent), stranger(agent)
    hello = greet(opening)
    with first:
        first.sendall(hello)
        assert b"ok {}" in first.recv(100)
    second.sendall(hello)
    assert rest_of(second) == b"\xff" * 4


def test_strangers_may_say_little(agent):
    for words in (
        b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n",
        framing.fresh_opening(2),
        framing.fresh_opening(1) + framing.LENGTH.pack(server.LONGEST_HELLO + 1),
    ):
        connection, _ = stranger(agent)
        connection.sendall(words)
        assert rest_of(connection) == b""
    assert agent.count("malformed") == 3


def test_a_silent_stranger_is_dropped(agent):
    assert rest_of(stranger(agent)[0]) == b""
    assert agent.count("timeouts") == 1


def test_a_damaged_repeated_or_oversized_request_ends_the_connection(agent):
    for spoil, answers in (
        (lambda frame: frame.replace(b"stop a", b"stop b"), 0),
        (lambda frame: frame * 2, 1),
        (lambda _: framing.LENGTH.pack(framing.LONGEST_MESSAGE + 1), 0),
    ):
        link = agent.connect()
        link.socket.sendall(spoil(link.seal(b"stop a")))
        assert rest_of(link.socket).count(b"ok {}") == answers
    assert (agent.count("bad_messages"), agent.count("malformed")) == (2, 1)


def test_a_bad_request_leaves_the_connection_open(agent):
    deep = "[" * 900 + "]" * 900
    with agent.connect() as link:
        for request in (
            *("", "reboot", "status ", "types x", "check", "check []", "check {", "start n"),
            *('check {"type": "gen", "type": "nat"}', 'check {"type": "gen", "setings": {}}'),
            *("check " + "[" * 60000, f'check {{"type": {deep}}}', f"check {'9' * 9000}"),
        ):
            assert refusal(link.call, request)[0] == "request", request
        link.socket.sendall(
            link.seal(b'check {"type": "firewall", "settings": {"rules": ["\xff"]}}')
        )
        assert refusal(link.receive)[0] == "settings"
        for request in ("working", "stop none", "types"):
            link.send(request)
        assert link.receive() == {} and "types" in link.receive()


def test_a_crowd_of_strangers_displaces_only_itself(agent):
    with agent.connect() as session, ExitStack() as crowd:
        patient, opening = stranger(agent)
        crowd.enter_context(patient)
        for _ in range(server.MOST_STRANGERS + 9):
            crowd.enter_context(stranger(agent, "127.0.0.2")[0])
        patient.sendall(greet(opening))
        assert b"ok {}" in patient.recv(100)
        assert session.call("status")["counters"]["evictions"] == 10


def test_one_session_too_many_displaces_the_longest_idle(agent):
    with ExitStack() as stack:
        links = [stack.enter_context(agent.connect()) for _ in range(server.MOST_SESSIONS)]
        links[0].call("status")
        assert agent.count("evictions") == 1
        assert refusal(links[1].call, "status")[0] == "unreachable"
        assert links[0].call("stop none") == {}
