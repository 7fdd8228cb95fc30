"""What a chain's pipeline is refused for, on every host, before any device is opened."""

import pytest

from support.click_package import build_package, host_params

EDGES = """
Idle -> FTCEdge(ha, inside) -> Discard;
Idle -> FTCEdge(ha, outside) -> Discard;
"""


def pipeline(body="r -> r", node="", region="ha, 0", edges=EDGES):
    return f"""require(package "pawl");
        ha :: FTCNode(no-such-device, 127.0.0.1:7500, no-such-key, {node});
        Idle -> ha -> Discard;
        {edges}
        r :: FTCRegion({region});
        r [1] -> [1] r;
        {body};"""


@pytest.fixture(params=host_params())
def complaints(request, pawl):
    """Click has no --check. There, a pipeline that passes gets as far as the missing device."""

    def check(text):
        if request.param is None:
            done = pawl.run("--check", "-e", text)
            return done.returncode == 0, done.stderr
        pawl.program = request.param / "bin/click"
        pawl.environment |= build_package(request.param).environment
        errors = pawl.run("-q", "-e", text).stderr
        return "While initializing" in errors and "no-such-device" in errors, errors

    return check


REFUSED = {
    "counter": (
        pipeline("r -> Null -> seen :: Counter -> r"),
        "seen :: Counter has state that is not replicated: use FTCCounter",
    ),
    "inside-a-compound": (
        pipeline(
            "r -> box :: { input -> t :: Tee -> output; t [1] -> n :: Counter -> Discard } -> r"
        ),
        "box/n :: Counter has state that is not replicated",
    ),
    "queue": (
        pipeline("r -> q :: Queue -> Unqueue -> r"),
        "q :: Queue keeps packets beyond their transaction",
    ),
    "excused-queue": (
        pipeline("r -> q :: Queue -> Unqueue -> r", region="ha, 0, UNREPLICATED q"),
        "q :: Queue keeps packets beyond their transaction",
    ),
    "leak": (
        pipeline("r -> t :: Tee -> r; t [1] -> out :: PawlToDevice(lo)"),
        "out :: PawlToDevice lets packets out before their state is replicated",
    ),
    "shared-element": (
        pipeline("s :: FTCRegion(ha, 1); r, s -> c :: FTCCounter -> r; Idle -> s [1] -> [1] s"),
        "c :: FTCCounter is in another region too",
    ),
    "same-position": (
        pipeline("r -> r; s :: FTCRegion(ha, 0); s [0, 1] => s"),
        "another region for this position",
    ),
    "position": (pipeline(region="ha, 8"), "POSITION must be from 0 to 7"),
    "short-chain": (
        pipeline(node="MIDDLEBOXES 2", region="ha, 2"),
        "MIDDLEBOXES must be at least 3",
    ),
    "no-edge": (pipeline(edges=""), "position 0 needs an FTCEdge(ha, "),
    "two-edges": (pipeline(edges=EDGES * 2), "NODE has another inside edge"),
    "failures": (pipeline(node="FAILURES 5"), "at most 4 failures: lower FAILURES"),
    "mtu": (pipeline(node="MTU 576"), "MTU must be from 1280 to 9000"),
    "unknown-excuse": (pipeline(region="ha, 0, UNREPLICATED nobody"), "nobody"),
}


@pytest.mark.parametrize(("text", "message"), REFUSED.values(), ids=REFUSED)
def test_is_refused(complaints, text, message):
    passed, errors = complaints(text)
    assert not passed
    assert message in errors


def test_names_every_offender(complaints):
    _, errors = complaints(pipeline("r -> a :: Counter -> FTCCounter -> b :: Counter -> r"))
    assert "a :: Counter" in errors
    assert "b :: Counter" in errors


@pytest.mark.parametrize(
    "text",
    [
        pipeline("r -> CheckIPHeader(OFFSET 14) -> FTCCounter -> IPFilter(allow tcp) -> r"),
        pipeline("r -> seen :: Counter -> r", region="ha, 0, UNREPLICATED seen"),
        pipeline("r -> r; Idle -> Counter -> Discard"),
        pipeline(node="MIDDLEBOXES 3", region="ha, 1", edges=""),
    ],
    ids=["stateless", "excused", "outside-the-region", "middle-needs-no-edges"],
)
def test_is_accepted(complaints, text):
    passed, errors = complaints(text)
    assert passed, errors
    assert "replicated" not in errors


def test_replies_cannot_bypass_a_middlebox_by_accident(complaints):
    passed, errors = complaints(pipeline().replace("r [1] -> [1] r;", ""))
    assert not passed
    assert "FTCRegion" in errors


def test_an_unknown_element_is_named_in_a_warning(complaints):
    passed, errors = complaints(pipeline("r -> odd :: ARPResponder(10.0.0.1 2:0:0:0:0:1) -> r"))
    assert passed
    assert "odd :: ARPResponder is not replicated" in errors
