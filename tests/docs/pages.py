"""Reads the README and the pages under docs/."""

import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

from harness.program import REPOSITORY

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]
FENCE = re.compile(r"^ *(```+|~~~+)([^\n]*)\n(.*?)^ *\1 *$", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Block:
    """A fenced block. `page` is its file's name without the suffix."""

    page: str
    language: str
    text: str

    @property
    def commands(self) -> str:
        """What is typed into a shell, which is nothing in a block of another language."""
        if self.language == "console":
            return "\n".join(re.findall(r"^\$ (.*)", self.text, re.MULTILINE))
        return self.text if self.language in ("sh", "bash", "shell") else ""


def blocks_of(page: Path) -> list[Block]:
    return [
        Block(page.stem, language.strip(), textwrap.dedent(text))
        for _, language, text in FENCE.findall(page.read_text())
        if language != "mermaid"  # A picture.
    ]


BLOCKS = [block for page in PAGES for block in blocks_of(page)]


def block_at(page: str, start: str) -> Block:
    found = [block for block in BLOCKS if block.page == page and block.text.startswith(start)]
    assert len(found) == 1, f"{len(found)} blocks of {page}.md start with {start!r}"
    return found[0]


def prose_of(page: Path) -> str:
    return FENCE.sub("", page.read_text())


def anchors_of(page: Path) -> set[str]:
    """As GitHub makes them of the headings."""
    anchors = set()
    for heading in re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE):
        anchor = first = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        repeats = 0
        while anchor in anchors:
            repeats += 1
            anchor = f"{first}-{repeats}"
        anchors.add(anchor)
    return anchors
