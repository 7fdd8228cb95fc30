"""A cluster of TCP proxies that share one address, in front of nginx."""

from .. import cluster, nginx, pair
from ..lab import Lab
from ..settings import Settings


def up(lab: Lab, settings: Settings) -> None:
    server = cluster.add_endpoints(lab, settings)
    nginx.start(lab, server, nginx.ipv6_directives(lab))
    settings.setdefault("BACKEND", pair.backend(settings, 80))
    cluster.add_nodes(lab, settings, "hatcp/cluster.click")
