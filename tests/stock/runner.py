"""Runs a pipeline over a pcap file, and gathers what comes out."""

import re
import struct
from dataclasses import dataclass, field

from support.host import Host

MICROSECONDS, NANOSECONDS = 0xA1B2C3D4, 0xA1B23C4D
ETHERNET, RAW_IP = 1, 101

# What Click and FastClick say about their own buffers and modes.
CLICK_NOTICE = re.compile(r"^expensive Packet::|batch|^Warning ?!", re.IGNORECASE)


@dataclass
class Record:
    data: bytes
    seconds: int = 1
    fraction: int = 0
    cut: int = 0  # Bytes that were on the wire, but are not in the file.


def write_pcap(path, records, link_type=ETHERNET, magic=MICROSECONDS, order="<"):
    parts = [struct.pack(order + "IHHIIII", magic, 2, 4, 0, 0, 65535, link_type)]
    for record in records:
        size = len(record.data)
        header = record.seconds, record.fraction, size, size + record.cut
        parts += [struct.pack(order + "IIII", *header), record.data]
    path.write_bytes(b"".join(parts))


def read_pcap(path):
    content, at, records = path.read_bytes(), 24, []
    while at < len(content):
        seconds, fraction, size, length = struct.unpack_from("=IIII", content, at)
        records.append(Record(content[at + 16 : at + 16 + size], seconds, fraction, length - size))
        at += 16 + size
    return records


@dataclass
class Outcome:
    outputs: list  # The packets that reached out0, out1 and so on.
    printed: list = field(default_factory=list)
    handlers: dict = field(default_factory=dict)


class Runner(Host):
    @property
    def is_fastclick(self):
        return (self.program.parent.parent / "include/click/batchelement.hh").exists()

    def execute(self, pipeline, *flags):
        (self.directory / "test.click").write_text(pipeline)
        return self.run(*flags, "test.click")

    def script(self, pipeline, steps=("pause",), read=(), flags=()):
        """Takes the DriverManager steps, and then reads the handlers."""
        reads = [f'print {handler}, print "~~"' for handler in read]
        done = self.execute(f"{pipeline};\nDriverManager({', '.join([*steps, *reads])})", *flags)
        assert done.returncode == 0, done.stderr
        printed = done.stderr.splitlines()
        if self.program.name == "click":
            printed = [line for line in printed if not CLICK_NOTICE.search(line)]
        values = [value.strip("\n") for value in done.stdout.split("~~\n")[:-1]]
        return Outcome([], printed, dict(zip(read, values, strict=True)))

    def feed(self, pipeline, packets, *, delivery="single", before=(), after=(), read=()):
        """The pipeline takes packets from `in`, and hands them to `out0`, `out1` and so on.

        They are pushed singly, pushed in batches, or pulled through in batches by `out0`. The nth
        has the timestamp n. `before` and `after` are handlers to write.
        """
        write_pcap(self.directory / "in.pcap", [Record(p, n) for n, p in enumerate(packets, 1)])
        sinks = [f"out{n}" for n in range(len(set(re.findall(r"\bout\d+\b", pipeline))))]
        lines = [self._source(delivery, len(packets))]
        for sink in sinks:
            dump = f"ToDump({sink}.pcap, SNAPLEN 0)"
            if (delivery, sink) == ("pulled", "out0"):
                lines.append(f"out0 :: Null -> drain :: Unqueue(64, ACTIVE false) -> {dump}")
            else:
                lines.append(f"{sink} :: {dump}")
        steps = [f"write {call}" for call in [*before, "source.active true"]]
        steps += ["pause", *(f"write {call}" for call in after)]
        outcome = self.script(";\n".join([*lines, pipeline]), steps, read)
        for sink in sinks:
            outcome.outputs.append([r.data for r in read_pcap(self.directory / f"{sink}.pcap")])
        return outcome

    def _source(self, delivery, count):
        source = "source :: FromDump(in.pcap, ACTIVE false"
        if delivery == "single":
            return f"{source}, STOP true{', BURST 1' * self.is_fastclick}) -> in :: Null"
        stored = f"{source}, END_CALL drain.active true) -> Queue({count})"
        drain = "-> drain :: Unqueue(64, ACTIVE false)" if delivery == "batched" else ""
        return f"{stored} -> Counter(COUNT_CALL {count} stop) {drain} -> in :: Null"
