"""What the orchestrator asks one node of a replicated proxy to be."""

import os
from dataclasses import dataclass
from typing import Any, Self

from pawl_lab import paths

from . import RefusalError
from .pipeline import MANAGEMENT, Program, Site
from .run_directory import KEY_LINK
from .spec import CHAIN, MTU, VLAN
from .values import (
    BadValueError,
    Endpoint,
    Integer,
    Interface,
    OneAddress,
    Parameter,
    Record,
    quote,
)

HEARTBEATS_PER_TIMEOUT = 4
PRIORITIES = (200, 100)
PROXY = Record(
    {
        "pair": Parameter(CHAIN),
        "position": Parameter(Integer(0, len(PRIORITIES) - 1)),
        "vlan": VLAN,
        "address": Parameter(Interface(version=4)),
        "gateway": Parameter(OneAddress(version=4), required=False, default="0.0.0.0"),
        "port": Parameter(Integer(1, 65535)),
        "backend": Parameter(Endpoint(version=4)),
        "mtu": MTU,
        "threads": Parameter(Integer(1, 16), required=False, default=1),
        "timeout": Parameter(Integer(20, 60_000), required=False, default=80),
        "sync": Parameter(Endpoint()),
        "peer": Parameter(Endpoint()),
    }
)
# The members that are parameters of the pipeline as they stand.
PASSED_ON = ("vlan", "gateway", "port", "backend", "mtu", "sync", "peer")


@dataclass(frozen=True)
class ProxySpec:
    chain: str  # The pair's id, which stands where a chain's would.
    position: int
    threads: int
    parameters: dict[str, str]

    @classmethod
    def read(cls, given: dict[str, Any]) -> Self:
        try:
            texts = PROXY.texts(given)
        except BadValueError as error:
            raise RefusalError("spec", str(error)) from None
        position, timeout = int(texts["position"]), int(texts["timeout"])
        parameters = {name.upper(): texts[name] for name in PASSED_ON} | {
            "VIP": texts["address"],
            "PRIORITY": str(PRIORITIES[position]),
            "SHARDS": texts["threads"],
            "HEARTBEAT": f"{timeout // HEARTBEATS_PER_TIMEOUT}ms",
            "TIMEOUT": f"{timeout}ms",
            "SNOOP": "true",
        }
        return cls(texts["pair"], position, int(texts["threads"]), parameters)

    def program(self, site: Site) -> Program:
        """The pipeline that operators run by hand, so that a pair is the same either way."""
        # Click would expand a $ in the key file's own name, and has no escape for it there.
        own = {"DEV": quote(os.fsencode(site.device)), "KEYFILE": KEY_LINK}
        text = "\n".join([paths.pipeline("hatcp/proxy.click").read_text(), *MANAGEMENT, ""])
        variables = list(map("=".join, (self.parameters | own).items()))
        return Program(text, self.threads, variables, links={KEY_LINK: site.key_file})
