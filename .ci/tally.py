"""Usage: tally.py DIRECTORY STEP=STATUS...

Lists what a test run skipped and what failed, prints one line for the whole, and exits with its
verdict. A step that failed counts as one failed test, unless its reports (DIRECTORY/STEP.xml,
DIRECTORY/STEP/*.xml) already hold a failure. One with the status `skipped` counts as one skipped.
"""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

SLOW = "these steps are slow, and run only in ./dev test --all"


class Result(NamedTuple):
    outcome: str
    suite: str
    name: str = ""
    reason: str = ""


def result_of(case: ElementTree.Element) -> Result:
    names = case.get("classname", ""), case.get("name", "")
    if {child.tag for child in case} & {"failure", "error"}:
        return Result("failed", *names)
    if (skipped := case.find("skipped")) is not None:
        # GoogleTest puts the file and the line before the reason.
        lines = skipped.get("message", "").strip().splitlines() or ["no reason was given"]
        return Result("skipped", *names, lines[-1])
    if case.get("status") == "notrun":
        return Result("skipped", *names, "disabled")
    return Result("passed", *names)


def results_of(reports: Path, step: str, status: str) -> Iterator[Result]:
    files = [*reports.glob(f"{step}.xml"), *reports.glob(f"{step}/*.xml")]
    found = [result_of(case) for file in files for case in ElementTree.parse(file).iter("testcase")]
    yield from found
    if status == "skipped":
        yield Result("skipped", step, reason=SLOW)
    elif status != "0" and not any(result.outcome == "failed" for result in found):
        yield Result("failed", "the step", step)


def print_skipped(results: list[Result]) -> None:
    suites: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for result in results:
        if result.outcome == "skipped":
            suites[result.reason][result.suite] += 1
    for reason, counts in suites.items():
        print(f"Skipped {counts.total()}: {reason}")
        for suite, count in sorted(counts.items()):
            print(f"    {count:4} {suite}")


def main(reports: Path, steps: list[str]) -> int:
    results = [result for word in steps for result in results_of(reports, *word.split("="))]
    print_skipped(results)
    for result in results:
        if result.outcome == "failed":
            print(f"Failed: {result.suite} {result.name}")
    total = Counter(result.outcome for result in results)
    print(f"{total['passed']} passed, {total['failed']} failed, {total['skipped']} skipped")
    return 1 if total["failed"] else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
