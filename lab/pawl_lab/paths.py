"""Where the programs and pipelines are: as the launcher says, or else in this checkout."""

import os
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]


def build() -> Path:
    return Path(os.environ.get("PAWL_BUILD", CHECKOUT / "build")).absolute()


def pawl() -> Path:
    return Path(os.environ.get("PAWL_BIN", build() / "bin")).absolute() / "pawl"


def pipeline(name: str) -> Path:
    return Path(os.environ.get("PAWL_CONF", CHECKOUT / "conf")).absolute() / name
