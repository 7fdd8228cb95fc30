"""A fault-tolerant chain between a client and nginx, which ONOS deploys and recovers."""

from .. import generator, nginx
from ..lab import Lab
from ..orchestrated import Site
from ..settings import Settings


def up(lab: Lab, settings: Settings) -> Site:
    deploys = settings.choose("DEPLOY", "true", "false") == "true"
    site = Site(lab, settings)
    site.build()
    generator.add_on_shared_links(lab)
    nginx.start(lab, lab.host("server"))
    lab.publish(service=f"{lab.address('server')}:80")
    if deploys:
        site.deploy(site.wanted)
    return site
