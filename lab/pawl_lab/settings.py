"""The NAME=VALUE words given to a scenario."""

import re
from collections.abc import Iterable

from . import LabError


class Settings(dict[str, str]):
    """The lab takes out the settings that are its own. The rest go to the pipeline."""

    @staticmethod
    def parse(words: Iterable[str]) -> "Settings":
        settings = Settings()
        for word in words:
            name, equals, value = word.partition("=")
            if not equals or not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
                raise LabError(f"expected NAME=VALUE, not {word!r}")
            settings[name] = value
        return settings

    def choose(self, name: str, *choices: str) -> str:
        """Takes out a setting that has few values. The first is the default."""
        value = self.pop(name, choices[0])
        if value not in choices:
            raise LabError(f"{name} is {' or '.join(choices)}, not {value!r}")
        return value

    def number(self, name: str, default: int, least: int, most: int) -> int:
        """Takes out a setting that is a whole number."""
        value = self.pop(name, str(default))
        if not re.fullmatch(r"[0-9]{1,9}", value) or not least <= int(value) <= most:
            raise LabError(f"{name} is a number from {least} to {most}, not {value!r}")
        return int(value)

    def take(self, names: Iterable[str]) -> dict[str, str]:
        """Takes out those of these settings that were given."""
        return {name: self.pop(name) for name in names if name in self}

    def flag(self, name: str) -> bool:
        return self.choose(name, "false", "true") == "true"
