"""What the agent does for each request."""

import hashlib
import json
from collections import Counter
from typing import Any

from pawl_lab.chain_control_link import Answer
from pawl_lab.user_file import DEEPEST, is_deeper

from . import RefusalError
from .catalog import Catalog
from .driver import Driver
from .nodes import Nodes
from .proxy import ProxySpec
from .proxy_control import ProxyControl
from .spec import NODE_ID, NodeSpec
from .values import BadValueError, shown


class Requests:
    def __init__(
        self, catalog: Catalog, driver: Driver, nodes: Nodes, counters: Counter[str], sync: str
    ) -> None:
        """`sync` is this host's address on pairs' sync links."""
        self._catalog = catalog
        self._driver = driver
        self._nodes = nodes
        self._counters = counters
        self._sync = sync
        self._proxies = ProxyControl(nodes)

    async def answer(self, request: str) -> Answer:
        verb, _, rest = request.partition(" ")
        if request == "status":
            nodes, types = self._nodes.describe(), list(self._catalog.types)
            return {"nodes": nodes, "types": types, "sync": self._sync, "counters": self._counters}
        if request == "types":
            return self._catalog.describe()
        if verb == "check":
            return await self._check(read_object(rest))
        node_id, _, text = rest.partition(" ")
        if verb == "start":
            return await self._start(read_id(node_id), read_object(text))
        if verb == "start-proxy":
            return await self._start_proxy(read_id(node_id), read_object(text))
        if verb == "inspect":
            return await self._proxies.inspect(read_id(rest))
        if verb == "peer":
            return await self._proxies.set_peer(read_id(node_id), text)
        if verb == "switchover":
            return await self._proxies.switch_over(read_id(rest))
        if verb == "stop":
            await self._nodes.stop(read_id(rest))
            return {}
        raise RefusalError("request", f"unknown request {shown(request)}")

    async def _check(self, given: dict[str, Any]) -> Answer:
        if unknown := given.keys() - {"type", "settings"}:
            raise RefusalError("request", f"unknown member {shown(min(unknown))}")
        middlebox = self._catalog.find(given.get("type")).fill(given.get("settings"))
        await self._driver.check(middlebox)
        return {f"{side}Claims": middlebox.claims(side) for side in ("inside", "outside")}

    async def _start(self, node_id: str, given: dict[str, Any]) -> Answer:
        spec = NodeSpec.read(given, self._catalog)
        return {"control": await self._nodes.start(node_id, spec, digest_of(given))}

    async def _start_proxy(self, node_id: str, given: dict[str, Any]) -> Answer:
        await self._nodes.start(node_id, ProxySpec.read(given), digest_of(given))
        return {}


def digest_of(request: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(request, sort_keys=True).encode()).hexdigest()


def read_id(text: str) -> str:
    try:
        return NODE_ID.render_at("ID", text).text
    except BadValueError as error:
        raise RefusalError("request", str(error)) from None


def read_object(text: str) -> dict[str, Any]:
    try:
        value = json.loads(text, object_pairs_hook=without_repeats)
    except (ValueError, RecursionError) as error:
        raise RefusalError("request", f"invalid JSON: {error}") from None
    if not isinstance(value, dict) or is_deeper(value, DEEPEST):
        raise RefusalError("request", f"expected a JSON object, at most {DEEPEST} deep")
    return value


def without_repeats(members: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(members)) < len(members):
        raise ValueError("an object has two members of one name")
    return found
