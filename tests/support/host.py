"""Runs pipelines on `pawl` or on real Click, and talks to them."""

import contextlib
import os
import socket
import subprocess

from pawl_lab.waiting import wait_for

TIMEOUT = 30


class Control:
    """A control connection that shows the protocol's codes, and takes any bytes."""

    def __init__(self, address):
        self.socket = socket.socket(socket.AF_INET if type(address) is tuple else socket.AF_UNIX)
        self.socket.settimeout(TIMEOUT)
        try:
            self.socket.connect(address)
        except OSError:
            self.socket.close()
            raise
        self.stream = self.socket.makefile("rb")
        self.greeting = self.stream.readline()

    def close(self):
        self.stream.close()
        self.socket.close()

    def reply(self):
        """The code and the text of the next reply, which may have several lines."""
        lines = [self.stream.readline()]
        while lines[-1][3:4] == b"-":
            lines.append(self.stream.readline())
        assert all(line.endswith(b"\r\n") for line in lines), lines
        return int(lines[-1][:3]), b"".join(line[4:] for line in lines).decode()

    def data(self):
        word, size = self.stream.readline().split()
        assert word == b"DATA"
        return self.stream.read(int(size))

    def ask(self, request):
        self.socket.sendall(request.encode() + b"\r\n" if isinstance(request, str) else request)
        return self.reply()[0]

    def read(self, handler):
        assert self.ask(f"READ {handler}") == 200
        return self.data().decode()

    def write(self, handler, value=""):
        assert self.ask(f"WRITE {handler} {value}") == 200


class Host(contextlib.ExitStack):
    """On exit it closes the connections and kills the processes that it started."""

    def __init__(self, program, directory):
        super().__init__()
        self.program = program
        self.directory = directory
        self.environment = dict(os.environ)

    def _options(self):
        pipe = subprocess.PIPE
        text = {"text": True, "errors": "replace"}
        return {
            "cwd": self.directory,
            "env": self.environment,
            "stdout": pipe,
            "stderr": pipe,
            **text,
        }

    def run(self, *arguments, stdin=""):
        command = [self.program, *arguments]
        return subprocess.run(command, input=stdin, timeout=TIMEOUT, **self._options())

    def output(self, *arguments, stdin=""):
        done = self.run(*arguments, stdin=stdin)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def start(self, *arguments):
        command = [self.program, *arguments]
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, **self._options())
        self.enter_context(process)
        self.callback(process.kill)
        return process

    def connect(self, address=None):
        """Waits until there is a listener. The default is the socket that serve() opens."""
        made = []

        def attempt():
            with contextlib.suppress(FileNotFoundError, ConnectionRefusedError):
                made.append(Control(address or str(self.directory / "control")))
            return made

        wait_for("the control socket", attempt, TIMEOUT)
        self.callback(made[0].close)
        return made[0]

    def serve(self, pipeline, *arguments):
        """Starts a pipeline, and returns its process and a control connection."""
        return self.start("-u", "control", "-e", pipeline, *arguments), self.connect()
