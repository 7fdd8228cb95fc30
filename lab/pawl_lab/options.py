"""Command-line options that several commands have."""

import argparse


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def seconds(text: str) -> float:
    if not 0.5 <= float(text) <= 3600:
        raise argparse.ArgumentTypeError("must be from 0.5 to 3600")
    return float(text)


def one_word(text: str) -> str:
    if ":" not in text or not text.isprintable() or " " in text:
        raise argparse.ArgumentTypeError("expected a peer's ADDRESS:PORT, as in `status`")
    return text


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def add_timeout(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--timeout",
        metavar="SECONDS",
        type=seconds,
        default=60.0,
        help="how long to wait for the outcome (default 60)",
    )
