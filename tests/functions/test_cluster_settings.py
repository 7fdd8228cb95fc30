"""What HATCP accepts with CLUSTER."""

import pytest

from pawl_lab import paths

TWO = "10.78.0.1:7400 10.78.0.2:7400"


def members(count):
    return " ".join(f"10.78.0.{number}:7400" for number in range(1, count + 1))


@pytest.mark.parametrize(
    "words",
    [
        [],
        ["SHARDS=auto"],
        [f"CLUSTER={members(1)}"],
        [f"CLUSTER={members(8)}", "REPLICAS=3"],
        [f"CLUSTER={TWO}", "STRICT=true"],
        ["CLUSTER=10.78.0.1:7400 10.78.0.1:7403"],
        ["CLUSTER=[fd78::1]:7400 [fd78::2]:7400", "SYNC=[fd78::2]:7400"],
    ],
)
def test_accepted(pawl, words):
    done = pawl.run("--check", paths.pipeline("hatcp/cluster.click"), *words)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["CLUSTER="], "CLUSTER takes 1 to 8"),
        ([f"CLUSTER={members(9)}"], "CLUSTER takes 1 to 8"),
        (["CLUSTER=node1"], "expected an address and port"),
        (["SYNC=10.78.0.9:7400"], "SYNC must be one of"),
        ([f"CLUSTER={TWO} 10.78.0.2:7403"], "twice: each uses 4 ports"),
        ([f"CLUSTER={TWO} [fd78::3]:7400"], "all be IPv4, or all IPv6"),
        ([f"CLUSTER={TWO} 10.77.0.100:7400"], "a host's own address"),
        ([f"CLUSTER={TWO} 10.78.0.3:65533"], "must be from 1 to 65532"),
        (["PEER=10.78.0.2:7400"], "PEER does not go with CLUSTER"),
        (["SHARDS=2"], "SHARDS above 1 does not go"),
        (["MAC=own"], "MAC own does not go"),
        (["SNOOP=true"], "SNOOP does not go"),
        (["HOOK=/bin/true"], "HOOK does not go"),
        (["REPLICAS=0"], "REPLICAS must be from 1 to 3"),
        (["REPLICAS=3"], "needs at least 4 nodes"),
        (["STRICT=true"], "needs a WITNESS"),
        ([f"CLUSTER={members(1)}", "STRICT=true"], "at least two nodes"),
        (["WITNESS=10.78.0.2:7402"], "is a port of CLUSTER"),
    ],
)
def test_refused(pawl, words, complaint):
    done = pawl.run("--check", paths.pipeline("hatcp/cluster.click"), *words)
    assert (done.returncode, complaint in done.stderr) == (1, True), done.stderr


@pytest.mark.parametrize(
    ("keywords", "complaint"),
    [
        ("LACP false", "need CLUSTER"),
        (f"CLUSTER {TWO}, SYNC 10.78.0.1:7400", "KEYFILE is required"),
        (f"CLUSTER {TWO}, SYNC 10.78.0.1:7400, PRIORITY 7", "PRIORITY does not go"),
    ],
)
def test_refused_in_other_pipelines(pawl, keywords, complaint):
    done = pawl.run("--check", "-e", f"Idle -> HATCP(eth0, 10.77.0.100/24, {keywords}) -> Discard")
    assert (done.returncode, complaint in done.stderr) == (1, True), done.stderr
