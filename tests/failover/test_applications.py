"""Real applications, on two ports of one pair."""

import os
from pathlib import Path

from failover.web_clients import on_client
from pawl_lab import nginx, pair, paths
from pawl_lab.host import run
from pawl_lab.waiting import wait_for

NOBODY = 65534
PSQL = f"psql -XqAt -v ON_ERROR_STOP=1 -h {pair.VIP} -U pawl postgres".split()
DOWNLOAD_SIZE = 96 << 20


def start_postgresql(rig):
    programs = max(Path("/usr/lib/postgresql").glob("*/bin/initdb")).parent
    data = rig.lab.directory / "postgresql"
    data.mkdir()
    os.chown(data, NOBODY, NOBODY)
    as_nobody = ["env", "-C", data, "LC_ALL=C", "setpriv", "--clear-groups"]
    as_nobody += [f"--reuid={NOBODY}", f"--regid={NOBODY}"]
    run(*as_nobody, programs / "initdb", "--no-sync", "--auth=trust", "-U", "pawl", data)
    (data / "pg_hba.conf").write_text("host all all samenet trust\n")
    # In an IPC namespace of its own, its shared memory goes when it is killed.
    server = ["unshare", "--ipc", *as_nobody, programs / "postgres", "-D", data, "-h", pair.SERVER]
    server += ["-k", "", "-c", "dynamic_shared_memory_type=sysv", "-c", "fsync=off"]
    rig.lab.serve(rig.server, 5432, "postgresql", *server)
    log = rig.lab.log("postgresql")
    wait_for("PostgreSQL", lambda: "ready to accept" in log.read_text(), detail=log.read_text)


def start_https(rig):
    nginx.start(rig.lab, rig.server, nginx.tls_directives(rig.lab, f"IP:{pair.VIP}"))
    return nginx.certificate(rig.lab)


def ask(psql, statements):
    psql.stdin.write(f"{statements}\n".encode())
    psql.stdin.flush()
    return int(psql.stdout.readline())


def test_postgresql_transaction_and_https_download(make_rig, tmp_path):
    pipeline = tmp_path / "two-ports.click"
    second_port = f"TCPProxy(ha, PORT 5432, BACKEND {pair.SERVER}:5432);\n"
    pipeline.write_text(paths.pipeline("hatcp/proxy.click").read_text() + second_port)
    rig = make_rig(PIPELINE=pipeline, PORT=443, BACKEND=f"{pair.SERVER}:443")
    start_postgresql(rig)
    certificate = start_https(rig)
    content = os.urandom(DOWNLOAD_SIZE)
    (nginx.docroot(rig.lab) / "file").write_bytes(content)
    fetch = ["curl", "-qfsS", "--noproxy", "*", "--cacert", certificate, f"https://{pair.VIP}/file"]

    with on_client(rig, *PSQL) as psql, on_client(rig, *fetch) as curl:
        transaction = ask(psql, "BEGIN; CREATE TABLE t AS SELECT 1 AS n; SELECT txid_current();")
        # curl blocks on the pipe, so the download cannot end before the power-off.
        received = curl.stdout.read(8 << 20)
        assert rig.counter("sessions") == 2
        rig.power_off_primary()
        assert rig.counter("bytes_received") < DOWNLOAD_SIZE
        assert ask(psql, "INSERT INTO t VALUES (2); SELECT txid_current();") == transaction
        assert ask(psql, "COMMIT; SELECT count(*) FROM t;") == 2
        received += curl.stdout.read(DOWNLOAD_SIZE - len(received) - (32 << 20))
        # Later, curl closes with TLS records unread or on their way, which rightly draws a RST.
        assert rig.resets() == {"client": 0, "server": 0}
        received += curl.stdout.read()
        assert curl.wait() == 0
    assert len(received) == DOWNLOAD_SIZE
    assert received.startswith(content), "the download differs"
    assert rig.client.run(*PSQL, "-c", "SELECT sum(n) FROM t") == "3\n"
