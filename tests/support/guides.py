"""Takes commands and pipelines from the manual's Markdown, and runs them as a reader would."""

import os
import re
import shlex
import subprocess
import textwrap
from dataclasses import dataclass
from itertools import takewhile

from pawl_lab import paths

PAGES = [paths.CHECKOUT / "README.md", *sorted(paths.CHECKOUT.glob("docs/**/*.md"))]
CODE = re.compile(
    r"^```(?P<language>\w*)\n(?P<fenced>(?s:.*?))^```$|(?<=\n\n)(?P<indented>(?: {4}.*\n+)+)",
    re.MULTILINE,
)

# What a part of a pipeline may take for granted.
STACK = """ha :: HATCP(DEV eth0, VIP 10.77.0.100/24);
    PawlFromDevice(eth0, CLAIM ha) -> ha -> PawlToDevice(eth0);"""
NODE = """require(library ftc/node.click, library ftc/nat.click);
    ha :: FTCNode(DEV eth2, CONTROL 10.78.0.1:7500, KEYFILE key);
    ring :: FTCRing(eth2) -> ha -> ring;"""
INSIDE = "FTCSide(ha, inside, eth0, ADDRESS 10.77.0.1/24);"
OUTSIDE = "FTCSide(ha, outside, eth1, ADDRESS 10.79.0.1/24);"
OTHER_REGIONS = "others :: FTCRegion(ha) [0, 1] => [0, 1] others;"
CHAIN = NODE + INSIDE + OUTSIDE + OTHER_REGIONS


@dataclass(frozen=True)
class Block:
    language: str  # Empty for an indented block.
    text: str


def is_whole_command(text):
    try:
        words = shlex.split(text, comments=True)
    except ValueError:
        return False
    return not text.endswith("\\\n") and words.count("{") == words.count("}")


class Guide:
    """A page, or one section of it with the sections below that."""

    def __init__(self, text):
        self.text = text

    @classmethod
    def named(cls, name):
        return cls((paths.CHECKOUT / name).read_text())

    def section(self, title):
        heading = re.search(rf"^(#+) {re.escape(title)}\n", self.text, re.MULTILINE)
        assert heading, f"the guide has no section '{title}'"
        rest = self.text[heading.end() :]
        return Guide("\n" + re.split(rf"(?m)^#{{1,{len(heading[1])}}} ", rest)[0])

    def prose(self):
        return CODE.sub("", self.text)

    def blocks(self):
        return [
            Block(found["language"], found["fenced"])
            if found["fenced"]
            else Block("", textwrap.dedent(found["indented"]).rstrip() + "\n")
            for found in CODE.finditer(self.text)
        ]

    def code(self, language):
        return [block.text for block in self.blocks() if block.language == language]

    def commands(self):
        """Those of the indented blocks that are no transcripts."""
        found = []
        for block in self.code(""):
            pending = ""
            for line in takewhile(lambda line: line[0] != "$", block.splitlines(keepends=True)):
                pending += line
                if is_whole_command(pending):
                    found.append(re.sub(r"\s+# .*", "", pending).strip())
                    pending = ""
        return list(filter(None, found))

    def transcripts(self):
        """Each command that follows a `$`, with the output that is shown for it."""
        pattern = re.compile(r"^\$ (.*)\n((?:[^$].*\n)*)", re.MULTILINE)
        return [pair for block in self.code("") for pair in pattern.findall(block)]


class Shell:
    """A reader's shell in `directory`, which stands for a built checkout.

    The guides name fixed places, which tests cannot share. `places` has what stands for each.
    """

    def __init__(self, directory, lab_name="none", places=None, programs=None):
        self.directory = directory
        self.places = places or {}
        # The tests are root already, and a bare system has no sudo.
        self.preamble = 'set -euo pipefail; sudo() { env "$@"; }\n'
        path = f"{programs or paths.build() / 'bin'}:{os.environ['PATH']}"
        self.environment = os.environ | {"PAWL_LAB": lab_name, "PATH": path, "MAKEFLAGS": ""}
        for name, target in (("build", paths.build()), ("conf", paths.CHECKOUT / "conf")):
            if not (directory / name).exists():
                (directory / name).symlink_to(target)

    def localize(self, text):
        for fixed, own in self.places.items():
            text = text.replace(fixed, str(own))
        return text

    def words(self, *commands):
        """A command line that runs them from anywhere."""
        script = self.localize("\n".join(commands))
        settings = [f"{name}={self.environment[name]}" for name in ("PATH", "PAWL_LAB")]
        return ["env", "-C", str(self.directory), *settings, "bash", "-c", self.preamble + script]

    def run(self, *commands, status=0, stdin=""):
        """What they print, or their complaint if they are meant to fail."""
        words, options = self.words(*commands), {"capture_output": True, "text": True}
        done = subprocess.run(words, input=stdin, env=self.environment, timeout=300, **options)
        assert done.returncode == status, f"{words[-1]}\n{done.stdout}{done.stderr}"
        return done.stderr if status else done.stdout
