#!/usr/bin/env python3
"""Searches for the highest rate without loss (RFC 2544), up to --rate or the link's."""

from dataclasses import replace

from pawl_pktgen import LoadError, options
from pawl_pktgen.bench import Bench, has_no_arrivals, main
from pawl_pktgen.report import Row, say
from pawl_pktgen.search import search
from pawl_pktgen.sender import Load

SIZES = "64,128,256,512,1024,1280,1518"


def measure(bench: Bench, load: Load) -> Row:
    trials = []

    def attempt(rate: int) -> Row:
        trial = bench.run(replace(load, rate=rate))
        bench.require_running()
        sent_pps, lost = round(trial["sent_pps"]), trial["lost"] + trial["replies_lost"]
        say(f"  at {rate} a second: sent {sent_pps} a second, lost {trial['loss_percent']:.4g}%")
        if has_no_arrivals(trial):
            # Overload, or is the path dead? This fails if it is.
            bench.warm_up(load)
        trials.append({"rate": rate, "sent_pps": sent_pps, "lost": lost})
        return trial

    best, bound = search(attempt, load.rate, bench.args.loss, bench.args.precision)
    if not best:
        raise LoadError("every rate lost packets: mend the path, or allow some --loss")
    pps = best["sent_pps"]
    return best | {
        "pps": pps,
        "mbps": pps * load.size * 8e-6,
        "limited_by": bound,
        "trials": trials,
    }


if __name__ == "__main__":
    parser = options.parser(__doc__, sizes=SIZES, duration="60", output="throughput.csv")
    for name, least, most, default, text in (
        ("--loss", 0, 99, "0", "the percentage that a trial may lose"),
        ("--precision", 0.01, 50, "1", "stop within this percentage of the result"),
    ):
        parser.add_argument(name, type=options.number(least, most), default=default, help=text)
    main(options.parse(parser), "size flows pps mbps limited_by", measure)
