"""The man page and the completions, which the program derives from its own flags."""

import re

import pytest

from harness.program import output_of


def offers(line):
    return output_of("complete", "--", *line.split(" ")).split()


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("do", ["doctor"]),
        ("node ", ["list", "drain", "hand-over", "remove"]),
        ("serve --reclaim-a", ["--reclaim-after"]),
        ("serve --sync ", ["always", "everysec"]),
        ("serve --data ", []),
        ("feed --name list --expi", ["--expirations"]),
        ("node drain 3 --w", ["--wait"]),
        ("compl", []),
    ],
)
def test_completion(line, expected):
    assert offers(line) == expected


def test_the_man_page_has_each_command_and_flag_of_the_help():
    page = output_of("man").replace("\\-", "-").replace("\\&", "")
    sections = {part.split('"')[1]: part for part in page.split(".SS ")[1:]}
    for command in offers(""):
        flags = set(re.findall(r"^ {2,10}(--[\w-]+)", output_of(command, "--help"), re.MULTILINE))
        section = sections[f"ebbkv {command}"]
        assert {flag for flag in flags if flag not in section} == set()
    assert "--max-unread-replies" in sections["ebbkv serve"]
    assert "--wait" in sections["ebbkv node drain"]
