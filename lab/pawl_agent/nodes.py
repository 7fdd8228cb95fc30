"""The nodes on this host: starting, stopping and adopting them."""

import asyncio
import socket
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any

from . import RefusalError, log
from .driver import Driver
from .pipeline import READY, Program, chain_program
from .process import Process, identity_of
from .proxy import ProxySpec
from .run_directory import NodeFiles, NodeRecord, RunDirectory
from .spec import NodeSpec
from .values import Address, join_endpoint

START_TIMEOUT = 10


@dataclass
class Node:
    record: NodeRecord
    files: NodeFiles
    process: Process
    is_stopping: bool = False


class Nodes:
    def __init__(
        self,
        directory: RunDirectory,
        driver: Driver,
        address: Address,
        limit: int,
        counters: Counter[str],
    ) -> None:
        self._directory = directory
        self._driver = driver
        self._address = address
        self._limit = limit
        self._counters = counters
        self._live: dict[str, Node] = {}
        self._starting: dict[str, asyncio.Event] = {}

    def adopt(self) -> None:
        """Takes over the nodes of an earlier agent, and clears away those that have ended."""
        for node_id in self._directory.ids():
            files = self._directory.files_of(node_id)
            record = files.load()
            if record and (process := Process.adopt(record.pid, record.identity)):
                log.info("adopted %s, process %d", node_id, record.pid)
                self._keep(node_id, Node(record, files, process))
            else:
                log.warning("%s ended while no agent ran: %s", node_id, files.last_words())
                files.remove()
        self._point_at_newest()

    def describe(self) -> list[dict[str, Any]]:
        return [
            {
                "id": node_id,
                "chain": node.record.chain,
                "position": node.record.position,
                "control": node.record.control,
                "socket": str(node.files.socket),
                "pid": node.record.pid,
            }
            for node_id, node in self._live.items()
        ]

    def turn_logs(self) -> None:
        for node in list(self._live.values()):
            node.files.turn_log()

    async def start(self, node_id: str, spec: NodeSpec | ProxySpec, digest: str) -> str:
        """Returns the node's control address. Repeating a request starts nothing."""
        await self._settled(node_id)
        if node := self._live.get(node_id):
            if node.record.digest != digest or node.is_stopping:
                raise RefusalError("exists", f"another node has the ID {node_id}")
            return node.record.control
        if len(self._live) + len(self._starting) >= self._limit:
            raise RefusalError("full", f"this host has its limit of {self._limit} nodes")
        began = time.monotonic()
        files = self._directory.files_of(node_id)
        self._starting[node_id] = asyncio.Event()
        try:
            node = await self._launch(spec, files, digest)
        except (OSError, RefusalError):
            files.remove()
            raise
        finally:
            self._starting.pop(node_id).set()
        self._keep(node_id, node)
        self._counters["starts"] += 1
        took = (time.monotonic() - began) * 1000
        log.info("started %s, process %d, in %.1f ms", node_id, node.record.pid, took)
        return node.record.control

    async def stop(self, node_id: str) -> None:
        await self._settled(node_id)
        if node := self._live.get(node_id):
            node.is_stopping = True
            await node.process.end()

    async def find(self, node_id: str) -> Node:
        await self._settled(node_id)
        if node_id not in self._live:
            raise RefusalError("gone", f"no node has the ID {node_id}")
        return self._live[node_id]

    async def _settled(self, node_id: str) -> None:
        while node_id in self._starting:
            await self._starting[node_id].wait()

    @contextmanager
    def _prepared(self, spec: NodeSpec | ProxySpec) -> Iterator[tuple[Program, str]]:
        """What to run, and its control address."""
        if isinstance(spec, ProxySpec):
            yield spec.program(self._driver.site), ""
        else:
            with reserved_port(self._address) as port:
                control = join_endpoint(self._address, port)
                yield chain_program(spec, self._driver.site, control), control

    async def _launch(self, spec: NodeSpec | ProxySpec, files: NodeFiles, digest: str) -> Node:
        records = []

        def record(pid: int) -> None:
            identity = identity_of(pid)
            records.append(NodeRecord(spec.chain, spec.position, control, digest, pid, identity))
            files.save(records[0])

        with self._prepared(spec) as (program, control):
            child, pidfd = await asyncio.to_thread(self._driver.spawn, program, files, record)
            process = Process(pidfd, child)
            assert child.stdout
            try:
                if await asyncio.wait_for(says_ready(child.stdout), START_TIMEOUT):
                    return Node(records[0], files, process)
                await process.end()
                problem = files.last_words() or f"the driver ended: {process.ended.result()}"
            except TimeoutError:
                await process.end()
                problem = f"the node was not ready in {START_TIMEOUT} s. {files.last_words()}"
        raise RefusalError("driver", problem)

    def _keep(self, node_id: str, node: Node) -> None:
        def forget(ended: asyncio.Future[str]) -> None:
            if node.is_stopping:
                log.info("stopped %s", node_id)
            else:
                self._counters["deaths"] += 1
                log.warning("%s ended (%s): %s", node_id, ended.result(), node.files.last_words())
            node.files.remove()
            del self._live[node_id]
            self._point_at_newest()

        self._live[node_id] = node
        node.process.ended.add_done_callback(forget)
        self._point_at_newest()

    def _point_at_newest(self) -> None:
        self._directory.point_at(next((node.files for node in reversed(self._live.values())), None))


@contextmanager
def reserved_port(address: Address) -> Iterator[int]:
    """A port that Linux gives to nobody else meanwhile, but on which a node can listen."""
    with socket.socket(socket.AF_INET if address.version == 4 else socket.AF_INET6) as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind((str(address), 0))
        yield holder.getsockname()[1]


async def says_ready(output: IO[bytes]) -> bool:
    """Reads a driver's output until its pipeline runs or it ends, and closes it."""
    reader = asyncio.StreamReader()
    transport, _ = await asyncio.get_running_loop().connect_read_pipe(
        lambda: asyncio.StreamReaderProtocol(reader), output
    )
    try:
        await reader.readuntil(f"{READY}\n".encode())
    except (asyncio.IncompleteReadError, asyncio.LimitOverrunError):
        return False
    finally:
        transport.close()
    return True
