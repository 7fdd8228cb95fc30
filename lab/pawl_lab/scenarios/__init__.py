"""One module for each scenario. Its `up(lab, settings)` fills an empty lab and starts it."""

import importlib
import pkgutil

from ..lab import Lab
from ..settings import Settings


def names() -> list[str]:
    return sorted(module.name.replace("_", "-") for module in pkgutil.iter_modules(__path__))


def up(name: str, lab: Lab, settings: Settings) -> None:
    importlib.import_module(f".{name.replace('-', '_')}", __name__).up(lab, settings)
