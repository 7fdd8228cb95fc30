"""Loads from a lab's client to its server: iperf3, wrk, and streams that are watched for stalls."""

import json
import os
import re
import time
from collections.abc import Sequence

from pawl_lab import LabError, nginx, pair
from pawl_lab.lab import Lab
from pawl_lab.traffic import Traffic

# The server listens here, be it nginx or iperf3, and so does the proxy.
PORT = 80
WRK_CONNECTIONS = 64
# wrk's words for one request on each connection.
CLOSING = ("-H", "Connection: close")


def iperf3(lab: Lab, seconds: int) -> float:
    lab.serve(lab.host("server"), PORT, "iperf3", "iperf3", "--server", "--port", PORT)
    return run_iperf3(lab, seconds, (pair.VIP, PORT))


def run_iperf3(lab: Lab, seconds: int, to: tuple[str, int], wrapper: Sequence[str] = ()) -> float:
    command = f"iperf3 --client {to[0]} --port {to[1]} --time {seconds} --json"
    result = json.loads(lab.host("client").run(*wrapper, *command.split(), timeout=seconds + 30))
    if "error" in result:
        raise LabError(f"iperf3: {result['error']}")
    return float(result["end"]["sum_received"]["bits_per_second"]) / 1e9


def publish_object(lab: Lab) -> None:
    """The one that `run_wrk` asks for."""
    (nginx.docroot(lab) / "1k").write_bytes(os.urandom(1024))


def start_nginx(lab: Lab) -> None:
    nginx.start(lab, lab.host("server"))
    publish_object(lab)


def wrk(lab: Lab, seconds: int, headers: Sequence[str] = ()) -> float:
    start_nginx(lab)
    return run_wrk(lab, seconds, headers)


def run_wrk(
    lab: Lab,
    seconds: int,
    headers: Sequence[str],
    address: str = pair.VIP,
    connections: int = WRK_CONNECTIONS,
    wrapper: Sequence[str] = (),
) -> float:
    """Thousands of requests a second."""
    url = f"http://{address}:{PORT}/1k"
    return count_requests(lab, url, seconds, connections, headers, wrapper)[1] / 1000


def count_requests(
    lab: Lab,
    url: str,
    seconds: int,
    connections: int,
    headers: Sequence[str],
    wrapper: Sequence[str] = (),
) -> tuple[int, float]:
    """How many wrk made, and how many a second. It fails if any of them did."""
    command = f"wrk -t1 -c{connections} -d{seconds} {url}"
    output = lab.host("client").run(*wrapper, *command.split(), *headers, timeout=seconds + 30)
    found = re.search(r"(\d+) requests in.*Requests/sec: *([\d.]+)", output, re.S)
    if not found or not int(found[1]) or "Socket errors" in output or "Non-2xx" in output:
        raise LabError(f"wrk saw errors:\n{output}")
    return int(found[1]), float(found[2])


def watch_streams(traffic: Traffic, seconds: float) -> float:
    """The longest stall in milliseconds, counting any that is still going on at the end."""
    time.sleep(seconds)
    traffic.wait_progress()
    return traffic.take_longest_stall() * 1000
