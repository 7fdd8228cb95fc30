"""What FTCFirewall and FTCBalancer accept, and how they say what they do not."""

import subprocess

import pytest

from stock import frames


def run(program, pipeline, *flags):
    command = [*program, *flags, "-e", f'require(package "pawl"); {pipeline}']
    return subprocess.run(command, capture_output=True, text=True, timeout=30)


@pytest.mark.parametrize(
    ("element", "ports", "complaint"),
    [
        ("FTCFirewall", 2, "expected at least one rule"),
        ("FTCFirewall(allow tcp, deny src net ::/200)", 2, "rule 2 (deny src net ::/200)"),
        ("FTCFirewall(allow all, STATFUL true)", 2, "rule 2 (STATFUL true)"),
        ('FTCFirewall("STATEFUL false")', 2, "rule 1 (STATEFUL false)"),
        ("FTCFirewall(allow all, STATEFUL true)", 1, "connect port 1"),
        ("FTCFirewall(inbound allow all)", 1, "port 1, which is not connected"),
        ("FTCFirewall(allow all, REPLIES false)", 2, "needs STATEFUL false"),
        ("FTCFirewall(allow all, CAPACITY 0)", 2, "CAPACITY must be at least 1"),
        ("FTCFirewall(allow all, UDP_TIMEOUT 0)", 2, "from a second to a year"),
        ("FTCBalancer(10.0.0.1, 10.0.0.2:80)", 2, "an address and port"),
        ("FTCBalancer(10.0.0.1:80, 10.0.0.2)", 2, "an address and port"),
        ("FTCBalancer(10.0.0.1:80, 10.0.0.1:80)", 2, "is the service itself"),
        ("FTCBalancer(10.0.0.1:80, 224.0.0.1:80)", 2, "needs a unicast address"),
        ("FTCBalancer(10.0.0.1:80, PROTOCOL sctp)", 2, "PROTOCOL must be"),
    ],
)
def test_a_mistake_is_named(program, element, ports, complaint):
    replies = "Idle -> [1] box [1] -> Discard;" if ports == 2 else ""
    done = run(program, f"Idle -> box :: {element} -> Discard; {replies}", "-q")
    assert done.returncode == 1
    assert complaint in done.stderr


def test_one_port_filters_bare_packets_by_the_pipelines_names(program):
    def source(packet):
        return f"InfiniteSource(\\<{packet.hex()}>, LIMIT 1, STOP true) -> check;"

    packets = [frames.udp(), frames.udp(dport=54), frames.udp(src="10.0.5.1")]
    pipeline = f"""
        AddressInfo(office 10.0.0.0/24);
        check :: CheckIPHeader -> box :: FTCFirewall(allow src net office and dst port dns)
            -> Discard;
        {" ".join(map(source, packets))}
        DriverManager(pause 3, print box.passed, print box.denied, print box.flows);
    """
    done = run(program, pipeline)
    assert done.stdout.split() == ["1", "2", "0"], done.stderr
