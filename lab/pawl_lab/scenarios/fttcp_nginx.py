"""nginx, configured as Debian does it, on two nodes that wrap it with FT-TCP."""

import shutil
from pathlib import Path

from .. import fttcp, nginx, pair
from ..lab import Lab
from ..settings import Settings

USER = "www-data"
WORKERS = 4

CONFIGURATION = """\
user {user};
worker_processes {workers};
pid {home}/nginx.pid;
error_log {home}/error.log;
error_log stderr;
events {{ worker_connections 768; }}
http {{
    sendfile on;
    tcp_nopush on;
    types_hash_max_size 2048;
    include /etc/nginx/mime.types;
    default_type application/octet-stream;
    access_log {home}/access.log;
    gzip on;

    keepalive_requests 1000000000;
    client_max_body_size 0;
    client_body_temp_path {home}/unfinished;
    fastcgi_temp_path {home}/unused;
    proxy_temp_path {home}/unused;
    scgi_temp_path {home}/unused;
    uwsgi_temp_path {home}/unused;
    server {{
        listen 80;
        {more}
        root {docroot};
        # The nodes share the document root, so each keeps the uploads on its own disk.
        location / {{
            dav_methods PUT;
            dav_access user:rw all:r;
            create_full_put_path on;
            if ($request_method = PUT) {{ root {uploads}; }}
            if (-f {uploads}$uri) {{ root {uploads}; }}
        }}
    }}
}}
"""


def uploads(lab: Lab, node: str | None = None) -> Path:
    return fttcp.home(lab, node) / "uploads"


def server(lab: Lab, more: str = "") -> fttcp.Server:
    """`more` holds further directives for nginx's server block."""
    docroot, file = nginx.make_docroot(lab), lab.directory / "nginx.conf"
    (fttcp.seed(lab) / "uploads").mkdir()
    shutil.chown(fttcp.seed(lab) / "uploads", USER)
    if lab.plan.ipv6:
        more += "\nlisten [::]:80;"
    places = {"home": fttcp.home(lab), "docroot": docroot, "uploads": uploads(lab)}
    file.write_text(CONFIGURATION.format(user=USER, workers=WORKERS, more=more, **places))
    lab.publish(docroot=str(docroot))
    return fttcp.Server(80, ("nginx", "-e", "stderr", "-c", file))


def up(lab: Lab, settings: Settings) -> None:
    pair.add_client(lab, settings)
    fttcp.add_nodes(lab, settings, server(lab))
