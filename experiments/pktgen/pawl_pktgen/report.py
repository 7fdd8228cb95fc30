"""Results, on the terminal and in a CSV or JSON file."""

import csv
import json
from argparse import Namespace
from collections.abc import Mapping
from typing import Any

from . import LoadError

Row = dict[str, Any]


def say(text: str) -> None:
    print(text, flush=True)


class Report:
    """The file is written at once, so that a bad path costs no run, and again after each row."""

    def __init__(self, args: Namespace, columns: str) -> None:
        self._path, self._columns = args.output, columns.split()
        self._document: Row = {"tool": "pktgen", "parameters": vars(args), "results": []}
        self._write()

    def add(self, row: Row, totals: Mapping[str, int]) -> None:
        """`totals` counts all the packets so far, those of warm-ups too."""
        row = {name: _rounded(value) for name, value in row.items()}
        self._document["results"].append(row)
        self._document["totals"] = totals
        self._write()
        for name in filter(row.__contains__, self._columns):
            say(f"  {name:20} {_plain(row[name])}")

    def _write(self) -> None:
        try:
            with open(self._path, "w") as file:
                if self._path.endswith(".json"):
                    print(json.dumps(self._document), file=file)
                    return
                table = csv.writer(file, lineterminator="\n")
                table.writerow(self._columns)
                for row in self._document["results"]:
                    table.writerow(_plain(row.get(name, "")) for name in self._columns)
        except OSError as error:
            raise LoadError(f"cannot write the results: {error}") from error


def _rounded(value: object) -> object:
    # One packet in a billion is still a loss.
    return round(value, 9 if value < 0.01 else 3) if isinstance(value, float) else value


def _plain(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
