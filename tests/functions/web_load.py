"""A load of wrk and curl on the virtual address, which advances only when it is told to."""

import re
import signal

from failover.web_clients import on_client
from pawl_lab import nginx, pair
from pawl_lab.waiting import wait_for

CURL = ("curl", "-qfsS", "--noproxy", "*", "--max-time", "100")
PART = 2 << 20
# Larger than all the buffers on the way, so that its end has yet to leave nginx.
DOWNLOAD = 48 << 20
WRK_CONNECTIONS = 8

# wrk itself looks at no body.
CHECK_BODIES = """\
local wanted, log
function init(args)
    wanted = io.open(args[1], "rb"):read("*a")
    log = io.open(args[2], "w")
    log:setvbuf("no")
end
function response(status, headers, body)
    log:write(status == 200 and body == wanted and "." or "X")
end
"""


class Load:
    """wrk, a download and a chunked upload with 100-continue, all under way at once."""

    def __init__(self, rig, stack, scheme, content):
        self.content, self.received, self.sent = content, b"", 0
        root, url = nginx.docroot(rig.lab), f"{scheme}://{pair.VIP}"
        self.stored, self.marks = root / f"{scheme}.upload", rig.lab.directory / f"{scheme}.marks"
        self.marks.touch()
        script = rig.lab.directory / f"{scheme}.lua"
        script.write_text(CHECK_BODIES)
        wrk = f"wrk -t1 -c{WRK_CONNECTIONS} -d100 --timeout 60 -s {script} {url}/small"
        self.wrk, self.download, self.upload = (
            stack.enter_context(on_client(rig, *command))
            for command in (
                (*wrk.split(), "--", root / "small", self.marks),
                (*rig.curl, f"{url}/file"),
                (*rig.curl, "-T", "-", "-H", "Expect: 100-continue", f"{url}/{self.stored.name}"),
            )
        )

    def advance(self):
        """The curls block on their pipes, so neither can end before it is told to."""
        self.received += self.download.stdout.read(PART)
        self.sent += self.upload.stdin.write(self.content[self.sent : self.sent + PART])
        self.upload.stdin.flush()
        goal = self.marks.stat().st_size + 5 * WRK_CONNECTIONS
        wait_for("wrk's next responses", lambda: self.marks.stat().st_size > goal)

    def stop_wrk(self):
        self.wrk.send_signal(signal.SIGINT)
        summary = self.wrk.stdout.read().decode()
        assert "Requests/sec" in summary
        assert not re.search("Socket errors|Non-2xx", summary), summary
        assert set(self.marks.read_text()) == {"."}

    def finish(self):
        self.received += self.download.stdout.read()
        self.upload.stdin.close()
        assert (self.download.wait(), self.upload.wait()) == (0, 0)
        assert len(self.received) == len(self.content)
        assert self.received.startswith(self.content), "the download differs"
        assert self.stored.stat().st_size == self.sent
        assert self.content.startswith(self.stored.read_bytes()), "the upload differs"
