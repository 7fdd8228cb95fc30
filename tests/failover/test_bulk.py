"""TCPBulk, the function that only sinks or sources."""

import socket

import pytest

from pawl_lab import pair, paths


def test_streams_survive_a_join_and_a_power_off(make_rig, tmp_path):
    pipeline = tmp_path / "bulk.click"
    pipeline.write_text(paths.pipeline("hatcp/proxy.click").read_text() + "TCPBulk(ha, PORT 81);")
    rig = make_rig(PIPELINE=pipeline, NODES=1)

    def connect(first_byte):
        connection = rig.client.open_socket()
        connection.settimeout(30)
        connection.connect((pair.VIP, 81))
        connection.sendall(first_byte)
        return connection

    with connect(b"?") as stranger, pytest.raises(ConnectionResetError):
        stranger.recv(1)
    with connect(b"i") as sink, connect(b"o") as source, source.makefile("rb") as stream:
        assert stream.read(1) == b"x"
        rig.lab.start("node2")
        rig.wait_protected()
        rig.power_off_primary()
        # More than any buffer could have held.
        size = 32 << 20
        sink.sendall(bytes(size))
        assert stream.read(size).count(b"x") == size
        for connection in (sink, source):
            connection.shutdown(socket.SHUT_WR)
        assert sink.recv(1) == b""
        assert not stream.read().strip(b"x")
    assert rig.counter("bytes_received", "node2") == size + 3
