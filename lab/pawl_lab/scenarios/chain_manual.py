"""A fault-tolerant chain between a client and nginx, which its operator recovers by hand."""

from .. import chain, generator, nginx
from ..lab import Lab
from ..settings import Settings


def up(lab: Lab, settings: Settings) -> None:
    server = chain.add_endpoints(lab, settings)
    nginx.start(lab, server)
    lab.publish(service=f"{lab.address(server.name)}:80")
    chain.start(lab, chain.add_nodes(lab, settings))
    generator.add(lab)
