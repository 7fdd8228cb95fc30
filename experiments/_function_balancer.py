"""The replicated balancer against one-thread HAProxy in HTTP mode, doing the same work."""

import argparse
from functools import partial

import _loads as loads
import _proxy_site as proxy
from _functions import Cases, race
from _runner import Case
from pawl_lab import pair
from pawl_lab.lab import Lab
from pawl_lab.scenarios import balancer
from pawl_lab.settings import Settings

TARGET = 0.8

HAPROXY = """\
global
    nbthread 1
    maxconn 2000
defaults
    mode http
    timeout connect 3s
    timeout client 60s
    timeout server 60s
listen balancer
    bind {vip}:80
    balance roundrobin
    option forwardfor
    server one {backends[0]} check
    server two {backends[1]} check
"""


def build_site(lab: Lab, words: list[str]) -> None:
    balancer.up(lab, Settings.parse(words))
    loads.publish_object(lab)


def try_pawl(headers: tuple[str, ...], lab: Lab, options: argparse.Namespace) -> float:
    build_site(lab, options.settings)
    with proxy.protected_throughout(lab):
        return loads.run_wrk(lab, options.seconds, headers)


def try_haproxy(headers: tuple[str, ...], lab: Lab, options: argparse.Namespace) -> float:
    build_site(lab, ["NODES=0"])
    backends = balancer.backends(80).split(",")
    proxy.start_haproxy(lab, HAPROXY.format(vip=pair.VIP, backends=backends))
    return loads.run_wrk(lab, options.seconds, headers)


def compare(name: str, headers: tuple[str, ...], _: argparse.Namespace) -> list[Case]:
    pawl, haproxy = partial(try_pawl, headers), partial(try_haproxy, headers)
    return [race(name, "k requests/s", TARGET, {"haproxy": haproxy, "pawl": pawl})]


CASES: Cases = {
    "balancer": partial(compare, "balancer", ()),
    "balancer-short": partial(compare, "balancer-short", loads.CLOSING),
}
