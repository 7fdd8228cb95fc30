"""Starts and recovers a chain. The nodes work out the plan, so this only passes reports round."""

import secrets
import socket
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

from .chain_control_link import DEFAULT_NAME, Answer, ChainError, Link, OpenSocket, read_key

__all__ = ["ChainError", "Coordinator", "HaltedError", "Recovery", "epoch_text", "read_key"]

RANDOM_BITS = 24
ATTEMPTS = 3
# After these, another attempt either succeeds or finds out which node is gone.
PASSING_FAULTS = ("unreachable", "transfer", "phase")


def next_epoch(highest: int) -> int:
    """A counter above random bits, which keep apart coordinators that saw the same epoch."""
    return ((highest >> RANDOM_BITS) + 1) << RANDOM_BITS | secrets.randbits(RANDOM_BITS)


def epoch_text(epoch: int) -> str:
    return f"{epoch >> RANDOM_BITS}.{epoch % (1 << RANDOM_BITS):06x}"


@dataclass(frozen=True)
class Recovery:
    """What a start or a recovery did. The times are those of its last attempt."""

    epoch: int
    lost: list[int]
    transfers: list[Answer]
    check_ms: float
    fence_ms: float
    transfer_ms: float
    resume_ms: float
    total_ms: float


class HaltedError(ChainError):
    """A recovery failed after it had begun to fence, so the chain may be stopped."""


@dataclass(frozen=True)
class Coordinator:
    """`open_socket(family)` makes each TCP socket, which the lab does inside a namespace."""

    key: bytes = field(repr=False)
    name: str = DEFAULT_NAME
    timeout: float = 3.0
    open_socket: OpenSocket = socket.socket

    def connect(self, node: str) -> Link:
        return Link(node, self.key, self.name, self.timeout, self.open_socket)

    def status(self, nodes: Sequence[str]) -> list[Answer]:
        """Each node's status, or its `error` and that error's `code`."""

        def ask(node: str) -> Answer:
            try:
                with self.connect(node) as link:
                    status = link.call("status")
            except ChainError as error:
                return {"node": node, "error": str(error), "code": error.code}
            del status["report"]
            return {"node": node, **status}

        with ThreadPoolExecutor(len(nodes) or 1) as threads:
            return list(threads.map(ask, nodes))

    def start(self, nodes: Sequence[str]) -> Recovery:
        """Makes a chain of empty nodes, given in ring order."""
        return self._lead("start", nodes, ())

    def recover(
        self, nodes: Sequence[str], donors: Sequence[str] = (), accept_loss: bool = False
    ) -> Recovery:
        """Moves a chain to a new ring, in which each survivor keeps its position."""
        return self._lead("accept-loss" if accept_loss else "recover", nodes, donors)

    def _lead(self, mode: str, ring: Sequence[str], donors: Sequence[str]) -> Recovery:
        if not ring:
            raise ChainError("a chain needs at least one node", "roster")
        attempt = 0
        while True:
            attempt += 1
            try:
                return self._attempt(mode, ring, donors, is_first=attempt == 1)
            except HaltedError as error:
                if attempt == ATTEMPTS or error.code not in PASSING_FAULTS:
                    raise
            except ChainError as error:
                if attempt == 1:
                    raise
                raise HaltedError(str(error), error.code, error.node) from error

    def _attempt(
        self, mode: str, ring: Sequence[str], donors: Sequence[str], is_first: bool
    ) -> Recovery:
        began = time.perf_counter()
        with self._connect_all([*ring, *donors]) as links:
            statuses = call_all(links, "status")
            # An earlier attempt at a start may have resumed some nodes, which is no reason to stop.
            if is_first or mode != "start":
                links[0].call(f"check {mode} {roster(statuses, len(ring))}")
            epoch = next_epoch(max(status["epoch"] for status in statuses))
            try:
                return change_epoch(links, len(ring), mode, epoch, began)
            except ChainError as error:
                raise HaltedError(str(error), error.code, error.node) from error

    @contextmanager
    def _connect_all(self, nodes: Sequence[str]) -> Iterator[list[Link]]:
        with ExitStack() as stack:
            with ThreadPoolExecutor(len(nodes)) as threads:
                tries = [threads.submit(self.connect, node) for node in nodes]
            links, errors = [], []
            for one in tries:
                try:
                    links.append(stack.enter_context(one.result()))
                except ChainError as error:
                    errors.append(error)
            raise_all(errors)
            yield links


def change_epoch(links: list[Link], ring: int, mode: str, epoch: int, began: float) -> Recovery:
    """The first `ring` links are the ring's nodes, and the rest are donors."""
    checked = time.perf_counter()
    reports = call_all(links, f"fence {epoch}")
    fenced = time.perf_counter()
    answers = call_all(links, f"configure {epoch} {mode} {roster(reports, ring)}")
    configured = time.perf_counter()
    call_all(links[ring:], f"retire {epoch}")
    for link in reversed(links[:ring]):
        link.call(f"resume {epoch}")
    resumed = time.perf_counter()
    return Recovery(
        epoch=epoch,
        lost=answers[0]["lost"],
        transfers=[
            {"node": link.node, **transfer}
            for link, answer in zip(links, answers, strict=True)
            for transfer in answer["transfers"]
        ],
        check_ms=milliseconds(checked - began),
        fence_ms=milliseconds(fenced - checked),
        transfer_ms=milliseconds(configured - fenced),
        resume_ms=milliseconds(resumed - configured),
        total_ms=milliseconds(resumed - began),
    )


def milliseconds(seconds: float) -> float:
    return round(seconds * 1000, 3)


def roster(answers: list[Answer], ring: int) -> str:
    reports = [answer["report"] for answer in answers]
    return " ".join([*reports[:ring], "donors", *reports[ring:]])


def call_all(links: list[Link], request: str) -> list[Answer]:
    """Every node gets the request before any answer is awaited, so they work in parallel."""

    def keep_all_open() -> None:
        for link in links:
            link.keep_open()

    asked, answers, errors = [], [], []
    for link in links:
        try:
            link.send(request)
            asked.append(link)
        except ChainError as error:
            errors.append(error)
    for link in asked:
        try:
            answers.append(link.receive(keep_all_open))
        except ChainError as error:
            errors.append(error)
    raise_all(errors)
    return answers


def raise_all(errors: list[ChainError]) -> None:
    """Raises one error that lists them all. A later epoch explains any other failure."""
    if errors:
        chief = next((error for error in errors if error.code == "superseded"), errors[0])
        raise ChainError("\n".join(dict.fromkeys(map(str, errors))), chief.code, chief.node)
