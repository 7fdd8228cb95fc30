#!/usr/bin/env python3
"""Sends at a steady rate until --duration or Ctrl-C, and times the outage of a failure."""

import sys
from itertools import pairwise

from pawl_pktgen import LoadError, options
from pawl_pktgen.bench import Bench, main
from pawl_pktgen.report import Row, say
from pawl_pktgen.sampler import Sampler
from pawl_pktgen.sender import Load

COLUMNS = "size flows rate outage_ms outage_at_s reply_outage_ms loss_ms recovered"
QUIET_SECONDS, QUIET_SAMPLES = 0.05, 3


def longest_silence(
    sampler: Sampler, start: int, seconds: float, share: float
) -> tuple[float, float, bool]:
    """Its length and its start, in seconds, and whether packets were arriving at the end.

    `share` of the requests were meant to show at this sampler.
    """
    times = [0, *((arrived - start) / 1e9 for arrived in sampler.arrived)]
    length, began = max((later - last, last) for last, later in pairwise([*times, seconds]))
    quiet = max(QUIET_SECONDS, QUIET_SAMPLES / (sampler.rate * share))
    return length, began, seconds - times[-1] < quiet


def measure(bench: Bench, load: Load) -> Row:
    with bench.sampling(load) as (requests, replies):
        say(f"Sending for {bench.args.duration:g} s: cause the failure now")
        row = bench.run(load)
    bench.require_arrivals(row)
    if not requests.sent:
        raise LoadError("no packet was sampled: raise --duration")
    start = requests.start
    length, began, recovered = longest_silence(requests, start, row["seconds"], 1)
    row |= {"outage_ms": length * 1000, "outage_at_s": began, "recovered": recovered}
    if share := bench.args.replies / 100:
        length, _, recovered = longest_silence(replies, start, row["seconds"], share)
        row |= {"reply_outage_ms": length * 1000, "recovered": recovered and row["recovered"]}
    return row | {"loss_ms": row["lost"] / row["sent_pps"] * 1000}


if __name__ == "__main__":
    parser = options.parser(__doc__, rate="10k", duration="30", output="outage.csv")
    args = options.parse(parser)
    if len(args.sizes) > 1 or len(args.flows) > 1:
        parser.error("one failure is measured with one size and one number of flows")
    (result,) = main(args, COLUMNS, measure)
    if not result["recovered"]:
        sys.exit("error: the traffic had not come back by the end: raise --duration")
