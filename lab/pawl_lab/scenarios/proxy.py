"""A replicated TCP proxy in front of nginx."""

from .. import nginx, pair, plain_web
from ..lab import Lab
from ..settings import Settings


def up(lab: Lab, settings: Settings, pipeline: str = "hatcp/proxy.click") -> None:
    server = pair.add_endpoints(lab, settings)
    if nginx.is_installed() or lab.plan.ipv6 or lab.is_testbed:
        nginx.start(lab, server, nginx.ipv6_directives(lab))
    else:
        plain_web.start(lab, server)
    transparent, backend = settings.get("TRANSPARENT") == "true", pair.backend(settings, 80)
    settings.setdefault("BACKEND", "original" if transparent else backend)
    pair.add_nodes(lab, settings, pipeline)
    if transparent:
        lab.publish(service=backend)
