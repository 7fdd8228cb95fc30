"""nginx as the lab's server: GET and PUT on one directory."""

from pathlib import Path

from . import LabError
from .host import Host, program, run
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
        listen {port} backlog=4096;
        {more}
        root {docroot};
        dav_methods PUT;
        dav_access user:rw all:r;
        create_full_put_path on;
    }}
}}
"""


def is_installed() -> bool:
    try:
        return bool(program("nginx"))
    except LabError:
        return False


def docroot(lab: Lab) -> Path:
    return lab.directory / "www"


def home(lab: Lab, host: Host) -> Path:
    return lab.directory / f"{host.name}-nginx"


def unfinished_uploads(lab: Lab, host: Host) -> list[Path]:
    return list(home(lab, host).glob("uploads/*"))


def certificate(lab: Lab) -> Path:
    return lab.directory / "tls.crt"


def tls_directives(lab: Lab, *names: str) -> str:
    """For `start`: port 443, with a new certificate for names such as `IP:10.0.0.1` or `DNS:a`."""
    key = lab.directory / "tls.key"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=pawl"
    request += f" -addext subjectAltName={','.join(names)}"
    run("openssl", *request.split(), "-keyout", key, "-out", certificate(lab))
    return f"listen 443 ssl; ssl_certificate {certificate(lab)}; ssl_certificate_key {key};"


def ipv6_directives(lab: Lab) -> str:
    """For `start`: port 80 over IPv6 too, if the lab has that."""
    return "listen [::]:80 backlog=4096;" if lab.plan.ipv6 else ""


def make_docroot(lab: Lab) -> Path:
    root = docroot(lab)
    root.mkdir(exist_ok=True)
    (root / "index.html").write_text("Hello from the Pawl lab.\n")
    return root


def configure(lab: Lab, host: Host, more: str = "", port: int = 80) -> list[str]:
    """Returns the command that serves the lab's docroot. `more` holds further directives."""
    own = home(lab, host)
    own.mkdir()
    file = own / "nginx.conf"
    file.write_text(CONFIGURATION.format(home=own, docroot=make_docroot(lab), port=port, more=more))
    return [program("nginx"), "-e", "stderr", "-c", str(file)]


def start(lab: Lab, host: Host, more: str = "") -> None:
    """Serves the lab's docroot on port 80. `more` holds further directives for the server."""
    lab.serve(host, 80, home(lab, host).name, *configure(lab, host, more))
    lab.publish(docroot=str(docroot(lab)))
