"""The pages' own examples work. examples.py says how each is run, or why it is not."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from docs.examples import FEED_EVENTS, NOT_RUN, RUN
from docs.pages import BLOCKS, block_at
from harness import program
from harness.valkey import valkey_bin
from harness.waiting import PATIENCE_SECONDS
from hudi.test_index import unpack

TERMINAL = Path(__file__).with_name("terminal.sh")
# With a network and processes of its own, which all end when the shell does.
ISOLATED = ["unshare", "-Urn", "--pid", "--fork", "--kill-child"]


def run_script(script, home):
    """Gives its exit status, or None if it hangs, and all that it and its servers have printed."""
    env = {"PATH": f"{os.environ['PATH']}:/usr/sbin", "EBBKV": program(), "TMPDIR": home}
    if "valkey-cli" in script:
        env["PATH"] += f":{valkey_bin()}"
    if "$HUDI_TABLE" in script:
        env["HUDI_TABLE"] = unpack("mor_v8_trips_8i3u1d", home)
    command = [*ISOLATED, "bash", "-c", f'source "$0"\n{script}\nstop_all', TERMINAL]
    with (home / "terminal.log").open("w") as log:
        streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        try:
            status = subprocess.call(
                command, cwd=home, env=env, timeout=PATIENCE_SECONDS, **streams
            )
        except subprocess.TimeoutExpired:
            status = None
    logs = sorted(home.glob("*.log"))
    return status, "".join(f"--- {log.name}\n{log.read_text(errors='replace')}" for log in logs)


def test_each_block_is_run_or_has_a_reason_not_to_be():
    names = [*((example.page, example.start) for example in RUN), FEED_EVENTS, *NOT_RUN]
    listed = [block_at(*name) for name in names]
    assert [block for block in BLOCKS if listed.count(block) != 1] == [], "see examples.py"


@pytest.mark.privileged
@pytest.mark.parametrize("example", RUN, ids=lambda example: f"{example.page}: {example.start}")
def test_the_example_works(example, tmp_path):
    block = block_at(example.page, example.start)
    text = block.text if example.saved_as else block.commands
    assert text, "the block has no commands"
    for old, new in example.instead.items():
        assert old in text, f"the block no longer has {old!r}"
        text = text.replace(old, new)
    if example.saved_as:
        (tmp_path / example.saved_as).write_text(text)
        text = ""
    status, output = run_script(f"{example.before}\n{text}\n{example.after}", tmp_path)
    assert status == 0, output


@pytest.mark.privileged
@pytest.mark.parametrize(
    "line", ["ebbkv get k", "ebbkv serve --sync never", "ebbkv serve; curl 127.0.0.1:20180/api/v0"]
)
def test_a_line_that_fails_fails_its_example(line, tmp_path):
    status, output = run_script(f"{line}\ntrue", tmp_path)
    assert status, output
    assert f"$ {line.partition(';')[0]}" in output


def test_the_sample_events_have_the_fields_of_real_ones(node, tools, start_feed):
    samples = [json.loads(line) for line in block_at(*FEED_EVENTS).text.splitlines()]
    feed = start_feed(node)
    tools.text("put", "k", "v", "--ttl", "1h")
    feed.changes(1)
    feed.until(lambda: feed.events()[-1]["type"] == "watermark", "a watermark follows")

    def shapes(events):
        return {
            event["type"]: {name: type(value) for name, value in event.items()} for event in events
        }

    assert shapes(samples) == shapes(feed.events())
