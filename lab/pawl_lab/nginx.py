"""nginx as the lab's server: GET and PUT on one directory."""

from pathlib import Path

from .host import Host
from .lab import Lab

CONFIGURATION = """\
daemon off;
user root;
pid {home}/pid;
error_log stderr;
worker_rlimit_nofile 8192;
events {{ worker_connections 4096; }}
http {{
    access_log off;
    sendfile on;
    keepalive_requests 1000000000;
    client_max_body_size 0;
    client_body_temp_path {home}/uploads;
    fastcgi_temp_path {home}/unused;
    proxy_temp_path {home}/unused;
    scgi_temp_path {home}/unused;
    uwsgi_temp_path {home}/unused;
    server {{
        listen 80 backlog=4096;
        {more}
        root {docroot};
        dav_methods PUT;
        dav_access user:rw all:r;
        create_full_put_path on;
    }}
}}
"""


def docroot(lab: Lab) -> Path:
    return lab.directory / "www"


def home(lab: Lab, host: Host) -> Path:
    return lab.directory / f"{host.name}-nginx"


def unfinished_uploads(lab: Lab, host: Host) -> list[Path]:
    return list((home(lab, host) / "uploads").iterdir())


def start(lab: Lab, host: Host, more: str = "") -> None:
    """Serves the lab's docroot on port 80. `more` holds further directives for the server."""
    root, own = docroot(lab), home(lab, host)
    root.mkdir(exist_ok=True)
    own.mkdir()
    (root / "index.html").write_text("Hello from the Pawl lab.\n")
    (own / "nginx.conf").write_text(CONFIGURATION.format(home=own, docroot=root, more=more))
    lab.serve(host, 80, own.name, "nginx", "-e", "stderr", "-c", own / "nginx.conf")
    lab.publish(docroot=str(root))
