"""A replicated TCP proxy in front of nginx."""

from .. import nginx, pair
from ..lab import Lab
from ..settings import Settings


def up(lab: Lab, settings: Settings) -> None:
    nginx.start(lab, pair.add_endpoints(lab, settings))
    settings.setdefault("BACKEND", f"{pair.SERVER}:80")
    pair.add_nodes(lab, settings, "hatcp/proxy.click")
