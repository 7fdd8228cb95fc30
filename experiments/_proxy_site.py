"""A pair's site with Pawl's proxy or with HAProxy, and the proof that a pair stayed protected."""

from collections.abc import Iterator
from contextlib import contextmanager

from _loads import PORT
from pawl_lab import LabError, pair
from pawl_lab.lab import Lab
from pawl_lab.settings import Settings

# For a race against HAProxy.
PACKAGES = ("haproxy", "iperf3", "wrk")

HAPROXY = """\
global
    nbthread 1
    maxconn 2000
defaults
    mode tcp
    timeout connect 5s
    timeout client 60s
    timeout server 60s
    {options}
listen proxy
    bind {vip}:{port}
    server backend {server}:{port}
"""


def build_site(lab: Lab, nodes: int, words: list[str]) -> None:
    settings = Settings.parse([*words, f"NODES={nodes}", f"BACKEND={pair.SERVER}:{PORT}"])
    pair.add_endpoints(lab, settings)
    pair.add_nodes(lab, settings, "hatcp/proxy.click")


def protection(lab: Lab) -> list[str]:
    """Protection cannot lapse and return without one of these changing."""
    handlers = ("role", "protected", "epoch", "replicas_lost", "takeovers", "divergences")
    return [
        f"{node} {handler} {lab.control(node).read(f'ha.{handler}')}"
        for node in lab.nodes()
        for handler in handlers
    ]


@contextmanager
def protected_throughout(lab: Lab) -> Iterator[None]:
    before = protection(lab)
    yield
    if changes := [fact for fact in protection(lab) if fact not in before]:
        logs = "".join(lab.log(node).read_text() for node in lab.nodes())
        raise LabError(f"the trial was not protected throughout: {', '.join(changes)}\n{logs}")


def start_haproxy(lab: Lab, configuration: str) -> None:
    node, file = lab.host("node1"), lab.directory / "haproxy.cfg"
    node.ip(f"address add {pair.VIP}/24 dev eth0")
    file.write_text(configuration)
    lab.serve(node, PORT, "haproxy", "haproxy", "-db", "-f", file)


def build_haproxy_site(lab: Lab, splicing: bool) -> None:
    build_site(lab, 0, [])
    splice = "option splice-request\n    option splice-response" if splicing else ""
    start_haproxy(lab, HAPROXY.format(options=splice, vip=pair.VIP, server=pair.SERVER, port=PORT))
