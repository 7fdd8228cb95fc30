"""Writes docs/elements/ from the manual comments in the elements' headers.

The comments are in Click's documentation format, of which this reads =c, =s, =d, =over, =item,
=back, =h, =e and =a, and the inline marks C<>, I<> and B<>.
"""

import re
import sys
import textwrap
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
REFERENCE = ROOT / "docs/elements"
NOTICE = "<!-- Written by `./dev reference` from {}. Edit there. -->"

# The index's sections, by the directory of the headers.
FAMILIES = {
    "elements/hatcp": "The replicated stack and its functions",
    "elements/acceltcp": "Offloads",
    "elements/fttcp": "Unmodified servers",
    "elements/trods": "Resumed downloads",
    "elements/ftc": "Chains and middleboxes",
    "elements/common": "Devices and metrics",
    "driver": "Click's elements in the driver",
}
INTRODUCTION = """\
Every element has the handlers [that the driver gives it](../driver.md#handlers). One that reports
metrics also has `metrics`, for its own, and `pipeline_metrics`, for those of the whole pipeline. A
middlebox has `aborts`: the packets that it dropped because their transaction could not commit. A
stock element with a task has `scheduled` and `home_thread`.
[Stock elements](../stock-elements.md) says how the last group differs from Click's own."""

DIRECTIVES = {"c", "s", "d", "over", "item", "back", "h", "e", "a"}
ACCESS = re.compile(r"(.+?) (read-only(?: with parameter)?|write-only|read/write)")


class ManualError(Exception):
    """A comment that cannot be made into a page."""


@dataclass(frozen=True)
class Part:
    """`=directive argument`, and the text up to the next directive."""

    directive: str
    argument: str
    body: str


@dataclass(frozen=True)
class Manual:
    header: Path  # From the top of the tree.
    parts: tuple[Part, ...]

    def all(self, directive: str) -> list[Part]:
        return [part for part in self.parts if part.directive == directive]

    @property
    def name(self) -> str:
        return re.split(r"\W", self.parts[0].body)[0]

    @property
    def summary(self) -> str:
        text = " ".join(self.all("s")[0].body.split())
        return f"{text[0].upper()}{text[1:]}."


def parse(header: Path, comment: str) -> Manual:
    pieces = re.split(r"^=(\w+) ?(.*)\n", comment, flags=re.MULTILINE)[1:]
    parts = tuple(
        Part(directive, argument.strip(), body.strip("\n"))
        for directive, argument, body in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True)
    )
    manual = Manual(header, parts)
    for part in parts:
        if part.directive not in DIRECTIVES:
            raise ManualError(f"{header}: ={part.directive} is no known directive")
        if part.directive == "h" and not ACCESS.fullmatch(part.argument):
            raise ManualError(f"{header}: write '=h NAME read-only', not '=h {part.argument}'")
    if not manual.name or not any(part.body for part in manual.all("s")):
        raise ManualError(f"{header}: a manual needs a synopsis after =c, and a summary after =s")
    if not any(header.is_relative_to(directory) for directory in FAMILIES):
        raise ManualError(f"{header}: add its directory to FAMILIES in {Path(__file__).name}")
    return manual


def manuals() -> dict[str, Manual]:
    found = [
        parse(header.relative_to(ROOT), comment)
        for directory in ("elements", "driver")
        for header in (ROOT / directory).rglob("*.hh")
        for comment in re.findall(r"^/\*\n(=c\n.*?)^\*/", header.read_text(), re.M | re.S)
    ]
    return {manual.name: manual for manual in sorted(found, key=lambda each: each.name.lower())}


def inline(text: str) -> str:
    """One line of Markdown, in which the comment's own punctuation stays text."""

    def convert(found: re.Match[str]) -> str:
        if found["mark"]:
            quote = {"C": "`", "I": "*", "B": "**"}[found["mark"]]
            return f"{quote}{found['marked']}{quote}"
        if found["page"]:
            return f"[{found['page']}](../{found['page']})"
        return f"\\{found[0]}"

    tokens = r"\b(?P<mark>[CIB])<(?P<marked>.+?)>|docs/(?P<page>[\w-]+\.md)|[*<\[`$]"
    return re.sub(tokens, convert, " ".join(text.split()))


def fenced(text: str, language: str) -> str:
    return f"```{language}\n{textwrap.dedent(text)}\n```"


def prose(text: str, language: str = "text") -> Iterator[str]:
    """Paragraphs, of which the indented ones are code."""
    for paragraph in filter(None, re.split(r"\n{2,}", text)):
        if paragraph.startswith(" "):
            yield fenced(paragraph, language)
        elif line := inline(paragraph.removesuffix("Keyword arguments are:")):
            yield line


def table(titles: list[str], rows: list[list[str]]) -> str:
    def line(cells: list[str]) -> str:
        return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"

    return "\n".join([line(titles), "|" + "---|" * len(titles), *map(line, rows)])


def quoted(names: str) -> str:
    return ", ".join(f"`{name}`" for name in names.split(", "))


def description(manual: Manual) -> list[str]:
    blocks: list[str] = []
    parts = [part for part in manual.parts if part.directive in ("d", "item", "back")]
    for is_item, run in groupby(parts, lambda part: part.directive == "item"):
        if not is_item:
            blocks += [block for part in run for block in prose(part.body)]
            continue
        if "## Arguments" not in blocks:
            # A sentence that leads into the table belongs under its heading.
            leads_in = bool(blocks) and blocks[-1].endswith(":")
            blocks.insert(len(blocks) - leads_in, "## Arguments")
        rows = [[quoted(part.argument), inline(part.body)] for part in run]
        blocks.append(table(["Argument", "Meaning"], rows))
    return blocks


def handler_row(part: Part) -> list[str]:
    _, names, access, _ = ACCESS.split(part.argument)
    return [quoted(names), access, inline(part.body)]


def page(manual: Manual, known: Collection[str]) -> list[str]:
    synopsis = re.sub(r"I<(.+?)>", r"\1", manual.parts[0].body)
    blocks = [NOTICE.format(manual.header), f"# {manual.name}", inline(manual.summary)]
    blocks += [fenced(synopsis, "text"), *description(manual)]
    if handlers := manual.all("h"):
        rows = [handler_row(part) for part in handlers]
        blocks += ["## Handlers", table(["Handler", "Access", "Meaning"], rows)]
    for example in manual.all("e"):
        blocks += ["## Example", *prose(example.body, "click")]
    related = [name for part in manual.all("a") for name in part.argument.split(", ")]
    links = [f"[{name}]({name}.md)" if name in known else inline(name) for name in related]
    links += [f"[the header](../../{manual.header})", "[all elements](README.md)"]
    return [*blocks, f"See also: {', '.join(links)}."]


def index(elements: Collection[Manual]) -> list[str]:
    blocks = [NOTICE.format("the elements' headers"), "# Element reference", INTRODUCTION]
    for directory, title in FAMILIES.items():
        rows = [
            [f"[{manual.name}]({manual.name}.md)", inline(manual.summary)]
            for manual in elements
            if manual.header.is_relative_to(directory)
        ]
        blocks += [f"## {title}", table(["Element", "Summary"], rows)]
    return blocks


def pages() -> dict[str, str]:
    """What docs/elements/ should hold, by file name."""
    elements = manuals()
    blocks = {name: page(manual, elements) for name, manual in elements.items()}
    blocks["README"] = index(elements.values())
    return {f"{name}.md": "\n\n".join(each) + "\n" for name, each in blocks.items()}


def main() -> None:
    try:
        wanted = pages()
    except ManualError as error:
        sys.exit(str(error))
    REFERENCE.mkdir(exist_ok=True)
    for file in REFERENCE.glob("*.md"):
        if file.name not in wanted:
            file.unlink()
    for name, text in wanted.items():
        (REFERENCE / name).write_text(text)
    print(f"Wrote {len(wanted)} pages into {REFERENCE.relative_to(ROOT)}/.")


if __name__ == "__main__":
    main()
