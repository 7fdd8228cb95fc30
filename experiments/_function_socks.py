"""Replicated SOCKS5 against the faster of Dante and microsocks, which may use every core."""

import argparse
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import _loads as loads
import _proxy_site as proxy
from _functions import Cases, race
from _runner import Case
from pawl_lab import LabError, pair
from pawl_lab.lab import Lab
from pawl_lab.scenarios import socks
from pawl_lab.settings import Settings

TARGET = 0.8
IPERF_PORT = 5201

DANTE = """\
logoutput: stderr
internal: {vip} port = {port}
external: {vip}
clientmethod: none
socksmethod: none
user.privileged: root
user.unprivileged: nobody
client pass {{
    from: 0.0.0.0/0 to: 0.0.0.0/0
}}
socks pass {{
    from: 0.0.0.0/0 to: 0.0.0.0/0
}}
"""

Load = Callable[[Lab, int], float]


def bulk(lab: Lab, seconds: int) -> float:
    lab.serve(lab.host("server"), IPERF_PORT, "iperf3", "iperf3", "--server")
    return loads.run_iperf3(lab, seconds, (pair.SERVER, IPERF_PORT), socks.through_proxy(lab))


def requests(lab: Lab, seconds: int, processes: int = 1, headers: tuple[str, ...] = ()) -> float:
    loads.start_nginx(lab)
    wrapper, share = socks.through_proxy(lab), loads.WRK_CONNECTIONS // processes
    run = partial(loads.run_wrk, lab, seconds, headers, pair.SERVER, share, wrapper)
    with ThreadPoolExecutor(processes) as pool:
        return sum(rate.result() for rate in [pool.submit(run) for _ in range(processes)])


def build_site(lab: Lab, nodes: int, words: list[str]) -> None:
    settings = Settings.parse([*words, f"NODES={nodes}"])
    pair.add_endpoints(lab, settings)
    socks.add_nodes(lab, settings)


def try_pawl(load: Load, lab: Lab, options: argparse.Namespace) -> float:
    build_site(lab, 2, options.settings)
    with proxy.protected_throughout(lab):
        result = load(lab, options.seconds)
    if lab.control("node1").read("socks.connected") == "0":
        raise LabError("the load went round the proxy")
    return result


def try_rival(name: str, load: Load, lab: Lab, options: argparse.Namespace) -> float:
    build_site(lab, 0, [])
    node, file = lab.host("node1"), lab.directory / "danted.conf"
    node.ip(f"address add {pair.VIP}/24 dev eth0")
    if name == "dante":
        file.write_text(DANTE.format(vip=pair.VIP, port=socks.PORT))
        command = ["danted", "-f", str(file), "-p", str(lab.directory / "danted.pid")]
    else:
        # It logs each connection, and Debian 12's has no option against that.
        command = ["sh", "-c", f"exec microsocks -i {pair.VIP} -p {socks.PORT} 2>/dev/null"]
    lab.serve(node, socks.PORT, name, *command)
    return load(lab, options.seconds)


def compare(name: str, unit: str, load: Load, _: argparse.Namespace) -> list[Case]:
    rivals = {rival: partial(try_rival, rival, load) for rival in ("dante", "microsocks")}
    return [race(name, unit, TARGET, {"pawl": partial(try_pawl, load), **rivals})]


# proxychains blocks in each handshake, and fails now and then when threads share it.
short = partial(requests, processes=16, headers=loads.CLOSING)

CASES: Cases = {
    name: partial(compare, name, unit, load)
    for name, unit, load in (
        ("socks-bulk", "Gbit/s", bulk),
        ("socks-keep-alive", "k requests/s", requests),
        ("socks-short", "k requests/s", short),
    )
}
