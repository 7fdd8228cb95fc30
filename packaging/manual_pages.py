"""Writes the programs' manual pages, from their own help, with help2man.

Usage: manual_pages.py PAWL DIRECTORY PROGRAM=MODULE...
"""

import argparse
import importlib
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

# argparse's headings, the arguments that it only names, and each command's --help.
NOISE = re.compile(r"^(options:|positional arguments:|  [^ -]\S*|  -h, --help .*)\n", re.M)


def help_of(parser: argparse.ArgumentParser) -> str:
    """Its help, and a section for each command. help2man takes *WORDS* as a heading."""

    def texts() -> Iterator[str]:
        yield parser.format_help().replace("usage:", "Usage:", 1)
        for action in parser._actions:
            if isinstance(action, argparse._SubParsersAction):
                for command in action.choices.values():
                    yield f"*{command.prog}*\n"
                    yield command.format_help().removeprefix("usage: ")

    return NOISE.sub("", "\n".join(texts()))


def write_page(page: Path, text: str, version: str, others: list[str]) -> None:
    summary = re.split(r"\.\s", text.split("\n\n")[1] + "\n")[0]
    with tempfile.TemporaryDirectory(dir=page.parent) as directory:
        # help2man wants a program to ask.
        program, more = Path(directory, page.stem), Path(directory, "more")
        program.write_text('#!/bin/sh\nexec cat "$0.help"\n')
        program.chmod(0o755)
        program.with_suffix(".help").write_text(text)
        more.write_text("[SEE ALSO]\n" + ",\n".join(f"\\fB{name}\\fR(1)" for name in others) + "\n")
        options = ["--no-info", f"--version-string={version}", f"--source=Pawl {version}"]
        options += [f"--name={summary[0].lower()}{summary[1:]}", f"--include={more}"]
        subprocess.run(["help2man", *options, f"--output={page}", program], check=True)


def main(pawl: str, directory: str, *launchers: str) -> None:
    os.environ["COLUMNS"] = "1000"  # Lines are for man to break.
    texts = {"pawl": subprocess.check_output([pawl, "--help"], text=True)}
    version = subprocess.check_output([pawl, "--version"], text=True).split()[-1]
    for name, module in (launcher.split("=") for launcher in launchers):
        texts[name] = help_of(importlib.import_module(module).parser())
    for name, text in texts.items():
        write_page(Path(directory, f"{name}.1"), text, version, sorted(texts.keys() - {name}))


if __name__ == "__main__":
    main(*sys.argv[1:])
