"""curl and wrk on a rig's client, which fetch from nginx over HTTP and HTTPS."""

import os
import re
import signal
import subprocess
from contextlib import ExitStack, contextmanager

from pawl_lab import nginx, pair
from pawl_lab.waiting import wait_for

DOWNLOAD_SIZE = 64 << 20
WRK_CONNECTIONS = 8

CHECK_BODIES = """
local wanted = io.open("{file}", "rb"):read("*a")
function response(status, headers, body)
    if status ~= 200 or body ~= wanted then print("wrong body") os.exit(1) end
end
"""


@contextmanager
def on_client(rig, *command):
    line = rig.client.command("timeout", "120", *command)
    with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.terminate()


def start_wrk(rig, stack, scheme, wrapper):
    file, script = nginx.docroot(rig.lab) / scheme, rig.lab.directory / f"{scheme}.lua"
    file.write_bytes(os.urandom(3000))
    script.write_text(CHECK_BODIES.format(file=file))
    wrk = f"wrk -t1 -c{WRK_CONNECTIONS} -d120 --timeout 60 {scheme}://{pair.SERVER}/{scheme}"
    return stack.enter_context(on_client(rig, *wrapper, *wrk.split(), "-s", script))


def wait_for_wrk(rig):
    """Until each of its connections has received more, and returns them."""

    def received():
        lines = rig.client.run("ss", "-HOtnip", "state", "established").splitlines()
        found = (re.search(r"bytes_received:(\d+)", line) for line in lines if '"wrk"' in line)
        return {match.string.split()[2]: int(match[1]) for match in found if match}

    wait_for("wrk to connect", lambda: len(received()) == 2 * WRK_CONNECTIONS, detail=received)
    before = received()
    wait_for("wrk", lambda: all(now > before[end] + 10_000 for end, now in received().items()))
    return set(before)


def curl_and_wrk_survive(rig, curl, wrapper=()):
    """No error and no wrong byte, across a power-off, a rejoin and another power-off.

    `curl(scheme, path)` gives a command. wrk asks the server's own address, behind `wrapper`.
    """
    content = os.urandom(DOWNLOAD_SIZE)
    (nginx.docroot(rig.lab) / "file").write_bytes(content)
    with ExitStack() as stack:
        schemes = ("http", "https")
        wrks = [start_wrk(rig, stack, scheme, wrapper) for scheme in schemes]
        fetches = [curl(scheme, "file") for scheme in schemes]
        downloads = {stack.enter_context(on_client(rig, *fetch)): b"" for fetch in fetches}
        connections = wait_for_wrk(rig)

        # The second power-off leaves only what the node that rejoined has been given.
        for rejoins in (True, False):
            for process in downloads:
                # It blocks on the pipe, so its download cannot end before the power-off.
                downloads[process] += process.stdout.read(4 << 20)
            assert rig.counter("sessions") == len(connections) + len(downloads)
            rig.power_off_primary()
            assert wait_for_wrk(rig) == connections
            if rejoins:
                rig.lab.start(rig.replica)

        for wrk in wrks:
            wrk.send_signal(signal.SIGINT)
            report = wrk.communicate(timeout=30)[0].decode()
            assert wrk.returncode == 0 and "requests in" in report, report
            assert "Socket errors" not in report and "Non-2xx" not in report, report
        for process, start in downloads.items():
            is_right = start + process.stdout.read() == content
            assert process.wait() == 0 and is_right
