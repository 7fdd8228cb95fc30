"""Clients that each keep one connection busy, and check every byte that it brings."""

import random
import socket
import struct
import subprocess
import threading
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from http.client import parse_headers

from pawl_lab import nginx
from pawl_lab.scenarios import fttcp_nginx
from pawl_lab.waiting import wait_for

PAUSE = 0.005
# While a fault is being prepared, a long exchange slows down, and stops short of its end.
HELD_PAUSE, HELD_AT = 0.04, 0.9
# More than the largest send buffer, so that a server is still writing when a fault comes.
LARGE, SMALL = 6 << 20, 3000


class Client:
    """One connection. A subclass has `exchange`, which a `Load` calls again and again."""

    def __init__(self, prepare=None):
        self.prepare = prepare
        self.rounds, self.error = 0, None
        self.midway, self.released = False, threading.Event()
        self.released.set()

    def open(self, rig):
        self.rig = rig
        self.connection = rig.connect(self.set_options)
        self.stream = rig.closing(self.connection.makefile("rb"))
        return self

    def set_options(self, connection):
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if self.prepare:
            self.prepare(connection)

    def pace(self, done=None):
        """Called once in a short exchange, or at each step of a long one with the share done."""
        if not self.released.is_set() and (done is None or done < 0.5):
            self.midway = True
        is_held = self.midway and done is not None
        if is_held and done > HELD_AT:
            self.released.wait()
        time.sleep(HELD_PAUSE if is_held else PAUSE)

    def read(self, count):
        data = self.stream.read(count)
        assert len(data) == count, "an early FIN"
        return data

    def read_line(self):
        line = self.stream.readline()
        assert line.endswith(b"\n"), "an early FIN"
        return line.rstrip(b"\r\n")

    def expect(self, wanted):
        is_right = self.read(len(wanted)) == wanted
        assert is_right, f"wrong bytes in round {self.rounds}"

    def close(self):
        self.connection.shutdown(socket.SHUT_WR)
        assert self.stream.read() == b""
        self.stream.close()
        self.connection.close()

    def interrupt(self):
        """From another thread, ends whatever the client is waiting for."""
        with suppress(OSError):
            self.connection.shutdown(socket.SHUT_RDWR)

    def verify(self):
        """What is left to check once every client has closed."""


class Load:
    """A context manager: each client runs in a thread of its own until `finish`."""

    def __init__(self, rig, clients):
        self.clients = [client.open(rig) for client in clients]
        self._running = True
        self._threads = [threading.Thread(target=self._run, args=(one,)) for one in clients]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._running = False
        self.release()
        for client, thread in zip(self.clients, self._threads, strict=True):
            client.interrupt()
            thread.join()

    def wait(self, what, condition):
        """Waits for a condition, but fails as soon as any client does."""

        def met():
            is_met = condition()
            for client in self.clients:
                if client.error:
                    raise client.error
            return is_met

        wait_for(what, met, 60, self.summary)

    def wait_midway(self):
        """Until every client is busy. None then ends a long exchange before `release`."""
        for client in self.clients:
            client.released.clear()
        self.wait("every client to be busy", lambda: all(one.midway for one in self.clients))

    def release(self):
        for client in self.clients:
            client.released.set()
            client.midway = False

    def wait_rounds(self, count):
        marks = [(client, client.rounds + count) for client in self.clients]
        self.wait(f"{count} more rounds", lambda: all(one.rounds >= mark for one, mark in marks))

    def wait_fresh_bytes(self):
        """Until every client has ended its exchange, and another that has yet to begin."""
        self.release()
        self.wait_rounds(2)

    def wait_broken(self):
        """Until every client has failed. Returns their errors."""
        self.release()
        wait_for("every client to fail", lambda: all(one.error for one in self.clients), 60)
        return [client.error for client in self.clients]

    def finish(self):
        self._running = False
        self.release()
        self.wait("the closes", lambda: not any(thread.is_alive() for thread in self._threads))
        for client in self.clients:
            client.verify()

    def summary(self):
        return ", ".join(f"{type(one).__name__} in round {one.rounds}" for one in self.clients)

    def _run(self, client):
        try:
            while self._running:
                client.exchange()
                client.rounds += 1
            client.close()
        except Exception as error:
            error.add_note(f"from a client of the kind {type(client).__name__}")
            client.error = error


def content(name, size):
    return random.Random(name).randbytes(size)


def publish(lab, name, size):
    """Puts a file into the document root, unless it is there, and returns its content."""
    file, data = nginx.docroot(lab) / name, content(name, size)
    if not file.exists():
        file.write_bytes(data)
    return data


class Http(Client):
    """Each Date must lie between the request before this one and the present."""

    def open(self, rig):
        self._earliest = self._asked = int(time.time()) - 1
        return super().open(rig)

    def request(self, method, path, length=0):
        head = f"{method} /{path} HTTP/1.1\r\nHost: pawl\r\nContent-Length: {length}\r\n\r\n"
        self._earliest, self._asked = max(self._earliest, self._asked), int(time.time()) - 1
        self.connection.sendall(head.encode())

    def response(self, status):
        """Reads the header, and returns the body's length."""
        assert self.read_line().startswith(b"HTTP/1.1 %d " % status)
        self.headers = parse_headers(self.stream)
        self.date = parsedate_to_datetime(self.headers["Date"]).timestamp()
        assert self._earliest <= self.date <= time.time()
        self._earliest = self.date
        return int(self.headers.get("Content-Length", 0))

    def get(self, path, status=200):
        self.request("GET", path)
        return self.read(self.response(status))


class KeepAlive(Http):
    def open(self, rig):
        self._content = publish(rig.lab, "small", SMALL)
        return super().open(rig)

    def exchange(self):
        self.request("GET", "small")
        assert self.response(200) == SMALL
        self.expect(self._content)
        self.pace()


class Download(Http):
    STEP = 1 << 17

    def open(self, rig):
        self._content = publish(rig.lab, "large", LARGE)
        return super().open(rig)

    def set_options(self, connection):
        # What the client has not read is then still the server's to deliver.
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, self.STEP)
        super().set_options(connection)

    def exchange(self):
        self.request("GET", "large")
        assert self.response(200) == LARGE
        for offset in range(0, LARGE, self.STEP):
            self.expect(self._content[offset : offset + self.STEP])
            self.pace(offset / LARGE)


class Upload(Http):
    """For nginx. Each round puts a new file."""

    SIZE, STEP = 1 << 19, 1 << 14

    def open(self, rig):
        self._port = super().open(rig).connection.getsockname()[1]
        return self

    def exchange(self):
        name = f"{self._port}-{self.rounds}"
        data = content(name, self.SIZE)
        self.request("PUT", name, self.SIZE)
        for offset in range(0, self.SIZE, self.STEP):
            self.connection.sendall(data[offset : offset + self.STEP])
            self.pace(offset / self.SIZE)
        self.read(self.response(201))

    def verify(self):
        for name in (f"{self._port}-{number}" for number in range(self.rounds)):
            stored = fttcp_nginx.uploads(self.rig.lab, self.rig.primary) / name
            is_right = stored.read_bytes() == content(name, self.SIZE)
            assert is_right, f"wrong bytes in {stored}"


def web_clients(prepare=None):
    return [kind(prepare) for kind in (Download, Upload, KeepAlive, KeepAlive, KeepAlive)]


class Redis(Client):
    def call(self, *words):
        words = [word if isinstance(word, bytes) else str(word).encode() for word in words]
        parts = (b"$%d\r\n%b\r\n" % (len(word), word) for word in words)
        self.connection.sendall(b"*%d\r\n%b" % (len(words), b"".join(parts)))
        return self._reply()

    def _reply(self):
        line = self.read_line()
        kind, rest = line[:1], line[1:]
        assert kind in (b"+", b":", b"$", b"*"), line
        if kind == b"$":
            return None if rest == b"-1" else self.read(int(rest) + 2)[:-2]
        if kind == b"*":
            return [self._reply() for _ in range(int(rest))]
        return int(rest) if kind == b":" else rest


class Counter(Redis):
    def __init__(self):
        super().__init__()
        self.replies = []

    def exchange(self):
        self.replies.append(self.call("INCR", "counter"))
        self.pace()


def counters(count):
    return [Counter() for _ in range(count)]


def assert_counted_once(load):
    """The replies that all its clients got, taken together, are exactly 1..N. Returns N."""
    replies = sorted(reply for one in load.clients for reply in getattr(one, "replies", ()))
    assert replies and replies == list(range(1, len(replies) + 1))
    return len(replies)


class Clock(Redis):
    """TIME never runs backwards, and keeps up with the client's own clock."""

    def __init__(self):
        super().__init__()
        self._earliest = time.time_ns() // 1000

    def exchange(self):
        asked = time.time_ns() // 1000
        seconds, microseconds = map(int, self.call("TIME"))
        now = seconds * 10**6 + microseconds
        assert self._earliest <= now <= time.time_ns() // 1000
        self._earliest = max(now, asked)
        self.pace()


class Lottery(Redis):
    """Draws from a set at random. A server that drew otherwise would have other members left."""

    def open(self, rig):
        self._key = f"tickets{super().open(rig).connection.getsockname()[1]}"
        self._left = {b"first%d" % number for number in range(1000)}
        assert self.call("SADD", self._key, *self._left) == len(self._left)
        return self

    def exchange(self):
        drawn = self.call("SPOP", self._key)
        self._left.remove(drawn)
        assert self.call("SISMEMBER", self._key, drawn) == 0
        assert self.call("SRANDMEMBER", self._key) in self._left
        self._left.add(new := b"later%d" % self.rounds)
        assert self.call("SADD", self._key, new) == 1
        self.pace()

    def close(self):
        assert set(self.call("SMEMBERS", self._key)) == self._left
        super().close()


class Asker(Client):
    """For small_server.c."""

    def __init__(self):
        super().__init__()
        self.replies = []

    def ask(self):
        self.connection.sendall(b"?")

    def hear(self):
        self.replies.append(int(self.read_line()))

    def exchange(self):
        self.ask()
        self.hear()
        self.pace()


class Viewer(Client):
    """For small_server.c's media. An exchange lasts until a frame that is newer than itself."""

    FRAME = struct.Struct("512q")

    def __init__(self):
        super().__init__()
        self.frames = self._latest = 0

    def exchange(self):
        begun = time.time_ns() // 1000
        while self._latest <= begun:
            self._check(self.read(self.FRAME.size))
        self.pace()

    def close(self):
        self.connection.shutdown(socket.SHUT_WR)
        while frame := self.stream.read(self.FRAME.size):
            self._check(frame)

    def _check(self, frame):
        number, stamp, *copies = self.FRAME.unpack(frame)
        assert number == self.frames and set(copies) == {stamp}
        assert self._latest <= stamp <= time.time_ns() // 1000
        self.frames, self._latest = number + 1, stamp


class Echo(Client):
    """It keeps some bytes outstanding, so that a fault finds them on their way."""

    STEPS, STEP = 20, 10_000

    def exchange(self):
        name = f"{self.connection.getsockname()[1]}-{self.rounds}"
        pieces = [content(f"{name}-{step}", self.STEP) for step in range(self.STEPS)]
        for step, piece in enumerate(pieces):
            self.connection.sendall(piece)
            if step > 0:
                self.expect(pieces[step - 1])
            self.pace(step / self.STEPS)
        self.expect(pieces[-1])


class Smb(Client):
    """Each exchange is one smbclient, which a pipe paces. It never connects again by itself."""

    SIZE, STEP = 3 << 20, 1 << 16
    # More than its pipe and its buffers hold, so by then it has reached the server.
    UNDER_WAY = 1 << 19

    def open(self, rig):
        self.rig, self.process = rig, None
        return self

    def start(self, share, command):
        options = ("-s", self.rig.lab.directory / "smbclient.conf", "-b", self.STEP, "-t", 60)
        # Or a slow handshake makes it try port 139 too, which is refused with a RST.
        options += ("-p", 445)
        words = ("smbclient", f"//{self.rig.service[0]}/{share}", "-U%", "-E", *options)
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.process = subprocess.Popen(self.rig.client.command(*words, "-c", command), **pipes)
        self.stream = self.process.stdout

    def steps(self):
        for offset in range(0, self.SIZE, self.STEP):
            yield slice(offset, offset + self.STEP)
            if offset >= self.UNDER_WAY:
                self.pace(offset / self.SIZE)

    def end(self):
        rest, errors = self.process.communicate(timeout=60)
        assert self.process.returncode == 0 and b"NT_STATUS" not in errors + rest, errors

    def close(self):
        pass

    def interrupt(self):
        if self.process:
            self.process.kill()


class SmbGet(Smb):
    def open(self, rig):
        self._content = publish(rig.lab, "shared", self.SIZE)
        return super().open(rig)

    def exchange(self):
        self.start("files", "get shared -")
        for step in self.steps():
            self.expect(self._content[step])
        assert self.stream.read() == b""
        self.end()


class SmbPut(Smb):
    def exchange(self):
        data = content(self.rounds, self.SIZE)
        self.start("uploads", f"put - {self.rounds}")
        for step in self.steps():
            self.process.stdin.write(data[step])
        self.end()

    def verify(self):
        for number in range(self.rounds):
            stored = self.rig.home() / f"uploads/{number}"
            is_right = stored.read_bytes() == content(number, self.SIZE)
            assert is_right, f"wrong bytes in {stored}"
