"""The demo: curl and nginx talk through a pair of nodes, and the primary is powered off."""

import os

from . import nginx, scenarios
from .lab import Lab
from .settings import Settings
from .transfers import CURL, MEGABITS, MIB, Transfer, conclude, print_roles, watch

SIZE = 64 * MIB


def run(name: str, settings: Settings) -> int:
    server = "nginx" if nginx.is_installed() else "a web server"
    print(f"Starting a client, two Pawl nodes and {server} in network namespaces.", flush=True)
    with Lab(name) as lab:
        scenarios.up("proxy", lab, settings)
        print_roles(lab)
        transfers = start_transfers(lab)
        watch(lab, transfers, lab.node("primary").name, "primary")
        print_roles(lab)
        return conclude(lab, transfers)


def start_transfers(lab: Lab) -> list[Transfer]:
    client, server = lab.host("client"), lab.host("server")
    # Linux keeps its own queue short. One in the switch would fill, and delay the other's ACKs.
    for sender in (client, server):
        sender.limit_rate("eth0", MEGABITS)
    url = f"http://{lab.plan.facts['service']}"
    served, fetched = nginx.docroot(lab) / "download", lab.directory / "download"
    offered, stored = lab.directory / "upload", nginx.docroot(lab) / "upload"
    for source in (served, offered):
        source.write_bytes(os.urandom(SIZE))

    print(f"curl downloads and uploads {SIZE // MIB} MiB through {url}/", flush=True)
    get = lab.spawn(client, "download", *CURL, "--no-buffer", "-o", fetched, f"{url}/download")
    put = lab.spawn(client, "upload", *CURL, "--upload-file", offered, f"{url}/upload")
    return [
        Transfer("download", served, fetched, get),
        Transfer("upload", offered, stored, put, lambda: nginx.unfinished_uploads(lab, server)),
    ]
