"""The example in examples/quota, built outside the tree against an installed Pawl."""

from pawl_lab import paths
from stock.frames import ether, udp


def frame(source, size):
    return ether(udp(data=bytes(size - 28), src=source))


def test_it_is_under_fifty_lines():
    sources = [p for p in (paths.CHECKOUT / "examples/quota").iterdir() if p.name != "Makefile"]
    assert 0 < sum(len(path.read_text().splitlines()) for path in sources) < 50


def test_each_source_has_its_own_quota(installed):
    installed.use("quota")
    sizes = [("10.0.0.1", 600), ("10.0.0.1", 600), ("10.0.0.2", 600), ("10.0.0.1", 400)]
    frames = [frame(*one) for one in [*sizes, ("10.0.0.1", 28)]]
    outcome = installed.feed("in -> SourceQuota(1000, 1h) -> FTCMonitor -> out0", frames)
    assert outcome.outputs == [[frames[0], frames[2], frames[3]]]
