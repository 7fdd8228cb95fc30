"""Bounds the retransmission timers of Linux peers."""

from pathlib import Path

# Tries that come sooner would run out sooner, so there are as many as Linux allows.
SHORT_BACK_OFF = {
    "tcp_rto_max_ms": 4000,
    "tcp_retries2": 255,
    "tcp_syn_retries": 127,
    "tcp_synack_retries": 255,
}


def limit_back_off(stack, host):
    """Keeps TCP trying every few seconds, if Linux is 6.15 or later.

    A busy machine can take 15 s over a recovery, or keep a node's ring full for as long. TCP's next
    tries would then come at 25, 51 and 102 s, so two more losses on any one connection would
    outlast the wait for its progress.
    """
    settings = Path("/proc/sys/net/ipv4")
    if (settings / "tcp_rto_max_ms").exists():
        for name, value in SHORT_BACK_OFF.items():
            before = host.call((settings / name).read_text)
            host.sysctl(f"net.ipv4.{name}", value)
            stack.callback(host.sysctl, f"net.ipv4.{name}", before)
