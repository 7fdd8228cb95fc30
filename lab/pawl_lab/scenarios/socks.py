"""A replicated SOCKS5 server, and nginx under the name server.lab."""

from pathlib import Path

from .. import nginx, pair
from ..lab import Lab
from ..settings import Settings

PORT = 1080
SERVER_NAME = "server.lab"


def write_resolver_files(lab: Lab) -> Path:
    """The nodes' own: a name is in this hosts file, or is asked of the lab's server."""
    etc = lab.directory / "etc"
    etc.mkdir()
    hosts = f"127.0.0.1 localhost\n{pair.SERVER} {SERVER_NAME}\n"
    if lab.plan.ipv6:
        hosts += f"{pair.address('data', 20, ipv6=True)} {SERVER_NAME}\n"
    (etc / "hosts").write_text(hosts)
    (etc / "resolv.conf").write_text(f"nameserver {pair.SERVER}\nsearch .\n")
    (etc / "nsswitch.conf").write_text("hosts: files dns\n")
    return etc


def add_nodes(lab: Lab, settings: Settings) -> None:
    settings.setdefault("PORT", str(PORT))
    settings.setdefault("ETC", str(write_resolver_files(lab)))
    pair.add_nodes(lab, settings, "hatcp/socks.click")


def through_proxy(lab: Lab, user: str = "", password: str = "") -> list[str]:
    """Goes before a command that knows no SOCKS, such as wrk. It needs proxychains4."""
    file = lab.directory / "proxychains.conf"
    proxy = f"socks5 {pair.VIP} {PORT} {user} {password}"
    file.write_text(f"strict_chain\nquiet_mode\n[ProxyList]\n{proxy}\n")
    return ["proxychains4", "-q", "-f", str(file)]


def up(lab: Lab, settings: Settings) -> None:
    server = pair.add_endpoints(lab, settings)
    nginx.start(lab, server, nginx.ipv6_directives(lab))
    add_nodes(lab, settings)
