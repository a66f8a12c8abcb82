"""Each link leads somewhere, and each `ebbkv` command and flag that a page shows exists."""

import functools
import re
import shlex

import pytest

from docs.pages import PAGES, anchors_of, blocks_of, prose_of
from harness.program import output_of

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
# The program, where a command can start. Elsewhere the word is a user, a service or a release.
# The lines of a FORMAT file only look like commands.
INVOCATION = re.compile(
    r"(?:^|[|;&] |-- |compose exec \S+ )(?:build/)?ebbkv (?!\w+ format \d)([^|;&\n]*)", re.MULTILINE
)


@functools.cache
def help_of(*command):
    """Its subcommands, its flags, and whether it has positional arguments."""
    text = output_of(*command, "--help")
    return (
        re.findall(r"^  ([a-z][\w-]*)", text.partition("SUBCOMMANDS:")[2], re.MULTILINE),
        re.findall(r"^ {2,10}(?:-\w, +)?(--[\w-]+)", text, re.MULTILINE),
        "POSITIONALS:" in text,
    )


def unknown_words(arguments):
    words, command = shlex.split(arguments, comments=True), []
    while words and words[0] in help_of(*command)[0]:
        command.append(words.pop(0))
    _, flags, has_positionals = help_of(*command)
    if words and words[0][0].isalpha() and not has_positionals:
        return words[:1]
    return [word for word in words if re.match(r"--\w", word) and word.split("=")[0] not in flags]


def broken_links(page):
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)", prose_of(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(link)
    return broken


@each_page
def test_links_resolve(page):
    assert broken_links(page) == []


@each_page
def test_commands_and_flags_are_in_the_help(page):
    scripts = [block.commands.replace("\\\n", "") for block in blocks_of(page)]
    scripts += [span.replace("\n", " ") for span in re.findall(r"`([^`]+)`", prose_of(page))]
    invocations = INVOCATION.findall("\n".join(scripts))
    assert {each: words for each in invocations if (words := unknown_words(each))} == {}


def test_a_wrong_command_or_flag_is_noticed():
    assert unknown_words("node drain 3 --wait  # --soon") == []
    assert unknown_words("nodes list") == ["nodes"]
    assert unknown_words("node empty 3") == ["empty"]
    assert unknown_words("node list --wait") == ["--wait"]


def test_a_wrong_link_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# TiKV's `API`\n[a](#tikvs-api) [b](page.md#api) [c](gone.md)\n")
    assert broken_links(page) == ["page.md#api", "gone.md"]
