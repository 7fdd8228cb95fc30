"""GET and PUT on the lab's docroot, for the demo on a machine that has no nginx.

The .deb does not depend on nginx, because Debian would start it on the host's port 80.
"""

import os
import socketserver
import sys
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler
from pathlib import Path

from . import nginx
from .host import Host
from .lab import Lab

PORT = 80


def start(lab: Lab, host: Host) -> None:
    docroot, packages = nginx.make_docroot(lab), Path(__file__).parents[1]
    command = ("env", f"PYTHONPATH={packages}", sys.executable, "-m", __name__, docroot)
    lab.serve(host, PORT, f"{host.name}-web", *command)
    lab.publish(docroot=str(docroot))


class Handler(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_PUT(self) -> None:
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal():
            self.send_error(HTTPStatus.LENGTH_REQUIRED)
            return
        left = int(length)
        with open(self.translate_path(self.path), "wb", buffering=0) as file:
            while left and (part := self.rfile.read(min(left, 1 << 16))):
                left -= file.write(part)
        self.send_response(HTTPStatus.BAD_REQUEST if left else HTTPStatus.CREATED)
        self.send_header("Content-Length", "0")
        self.end_headers()


if __name__ == "__main__":
    os.chdir(sys.argv[1])
    # HTTPServer would look its own name up, and the lab has no resolver.
    socketserver.ThreadingTCPServer(("", PORT), Handler).serve_forever()
