"""What is measured is compiled as the program is."""

import json
import re

from harness.program import REPOSITORY


def test_the_benchmarks_are_optimised():
    levels = {
        entry["output"]: re.findall(r" (-O\w)", entry["command"])[-1]
        for entry in json.loads((REPOSITORY / "build/compile_commands.json").read_text())
        if "_bench.dir/" in entry["output"]
    }
    assert set(levels.values()) == {"-O2"}, levels
