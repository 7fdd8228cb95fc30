#!/usr/bin/env python3
"""Measures one-way and round-trip times at a steady rate, with the kernel's timestamps."""

import math

from pawl_pktgen import LoadError, options
from pawl_pktgen.bench import Bench, main
from pawl_pktgen.report import Row
from pawl_pktgen.sampler import Sampler
from pawl_pktgen.sender import Load

FIGURES = " samples min_us mean_us median_us p99_us p999_us max_us"
PERCENTILES = {"median": 50, "p99": 99, "p999": 99.9, "max": 100}


def describe(sampler: Sampler, prefix: str) -> Row:
    pairs = zip(sampler.sent, sampler.arrived, strict=True)
    times = sorted((arrived - sent) / 1000 for sent, arrived in pairs)
    row: Row = {f"{prefix}samples": len(times)}
    if times:
        row |= {f"{prefix}min_us": times[0], f"{prefix}mean_us": sum(times) / len(times)}
        for name, percent in PERCENTILES.items():
            row[f"{prefix}{name}_us"] = times[math.ceil(len(times) * percent / 100) - 1]
    return row


def measure(bench: Bench, load: Load) -> Row:
    with bench.sampling(load) as (requests, replies):
        row = bench.run(load)
    bench.require_arrivals(row)
    if not requests.arrived:
        raise LoadError("no packet was sampled: raise --duration")
    return row | {"timestamps": "software"} | describe(requests, "") | describe(replies, "rtt_")


if __name__ == "__main__":
    parser = options.parser(__doc__, rate="10k", duration="10", output="latency.csv")
    columns = "size flows rate timestamps" + FIGURES + FIGURES.replace(" ", " rtt_")
    main(options.parse(parser), columns, measure)
