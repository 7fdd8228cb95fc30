"""Usage: tally.py DIRECTORY STEP=STATUS...

Prints one line for a whole test run, and exits with its verdict. A step that failed counts as one
failed test, unless its reports (DIRECTORY/STEP.xml, DIRECTORY/STEP/*.xml) already hold a failure.
"""

import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree


def outcome(case: ElementTree.Element) -> str:
    tags = {child.tag for child in case}
    if tags & {"failure", "error"}:
        return "failed"
    return "skipped" if "skipped" in tags or case.get("status") == "notrun" else "passed"


def main(reports: Path, steps: list[str]) -> int:
    total: Counter[str] = Counter()
    for step, _, status in (word.partition("=") for word in steps):
        files = [*reports.glob(f"{step}.xml"), *reports.glob(f"{step}/*.xml")]
        cases = (case for file in files for case in ElementTree.parse(file).iter("testcase"))
        counts = Counter(map(outcome, cases))
        if status != "0":
            print(f"The step '{step}' failed.")
            counts["failed"] = max(counts["failed"], 1)
        total += counts
    print(f"{total['passed']} passed, {total['failed']} failed, {total['skipped']} skipped")
    return 1 if total["failed"] else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
