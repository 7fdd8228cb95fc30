"""A replicated layer-7 balancer in front of two nginx servers."""

from .. import nginx, pair
from ..lab import Lab
from ..settings import Settings

SERVERS = {"server": 20, "server2": 21}
TLS_PORT = 443


def backends(port: int, ipv6: bool = False) -> str:
    addresses = (pair.address("data", number, ipv6) for number in SERVERS.values())
    return ",".join(pair.endpoint(address, port) for address in addresses)


def start_servers(lab: Lab, vips: list[str], more: str = "") -> None:
    """Adds the second server. Both serve one docroot, and name themselves in X-Served-By."""
    pair.add_server(lab, "server2", SERVERS["server2"])
    more += nginx.tls_directives(lab, "DNS:*.pawl.lab", *(f"IP:{vip}" for vip in vips))
    if lab.plan.ipv6:
        more += f"{nginx.ipv6_directives(lab)} listen [::]:{TLS_PORT} ssl;"
    for name in SERVERS:
        nginx.start(lab, lab.host(name), f"{more} add_header X-Served-By {name} always;")
    lab.publish(certificate=str(nginx.certificate(lab)))


def up(lab: Lab, settings: Settings) -> None:
    vips = [vip.partition("/")[0] for vip in settings.get("VIP", "").split()] or [pair.VIP]
    pair.add_endpoints(lab, settings)
    start_servers(lab, vips)
    port = TLS_PORT if settings.get("PORT") == str(TLS_PORT) else 80
    settings.setdefault("BACKENDS", backends(port, ":" in vips[0]))
    pair.add_nodes(lab, settings, "hatcp/balancer.click")
