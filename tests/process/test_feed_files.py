"""A feed's files, and restoring to a point in time with them."""

import subprocess
from datetime import UTC, datetime, timedelta, timezone

import pytest

from harness import Tools
from harness.feed import brief, firsts, read_files
from harness.program import REPOSITORY
from process.bulk import FAR_MS, exported
from process.loading import load
from process.observing import error_of


@pytest.fixture
def changes(tmp_path):
    return tmp_path / "changes"


def rotating(directory):
    return f"{directory}?rotate-size=4KiB"


def test_files_rotate_and_a_new_run_mends_a_torn_end(node, client, start_feed, changes):
    feed = start_feed(node, "--to", rotating(changes))
    load(client, (["SET", f"k{number}", number] for number in range(200)))
    feed.catch_up()
    feed.kill()
    files = sorted(changes.glob("*.jsonl"))
    assert [file.name for file in files[:2]] == ["test-00000001.jsonl", "test-00000002.jsonl"]
    with files[-1].open("a") as last:
        last.write('{"type":"put","ke')
    client.call("SET", "late", "v")
    feed.start().catch_up()
    assert files[-1].read_text().endswith("\n")
    expected = [f"put k{number}={number}" for number in range(200)]
    assert brief(firsts(read_files(changes))) == [*expected, "put late=v"]


def test_protobuf_files_follow_the_published_schema(node, client, start_feed, changes):
    feed = start_feed(node, "--to", changes, "--format", "protobuf")
    client.call("SET", "k", b"\xff", "PXAT", FAR_MS)
    feed.catch_up()
    toolchain = subprocess.check_output([REPOSITORY / "dev", "env", "build"], text=True).strip()
    decode = [f"{toolchain}/bin/protoc", "--decode=ebbkv.v1.Event", "ebbkv_event.proto"]
    stream, texts = (changes / "test-00000001.pb").read_bytes(), []
    while not texts or "type: PUT" not in texts[-1]:
        message, stream = stream[1 : 1 + stream[0]], stream[1 + stream[0] :]
        texts.append(
            subprocess.check_output(decode, input=message, cwd=REPOSITORY / "proto").decode()
        )
    assert 'feed: "test"' in texts[0]
    assert f'key: "k"\nvalue: "\\377"\ndeadline_ms: {FAR_MS}\n' in texts[-1]


@pytest.mark.parametrize("form", ["json", "protobuf"])
def test_each_moment_can_be_restored(spread, start_node, start_feed, changes, tmp_path, form):
    tools, client = spread.tools, spread[2].connect()
    feed = start_feed(spread[1], "--to", rotating(changes), "--format", form, "--expirations")
    load(client, (["SET", f"{letter}{n}", n] for letter in "amz" for n in range(50)))
    tools.text("backup", tmp_path / "backup")
    (tmp_path / "in.csv").write_text("key,value\nm1,imported\nm99,imported\n")
    steps = [
        lambda: client.pipeline([["MSET", "a1", b"\0\xff", "z1", ""], ["PEXPIREAT", "m2", FAR_MS]]),
        lambda: tools.text("import", tmp_path / "in.csv"),
        lambda: (feed.kill(), client.call("DEL", "a2", "z2"), feed.start()),
        lambda: client.pipeline([["FLUSHDB"], ["SET", "after", "the flush"]]),
    ]
    moments = []
    for step in steps:
        step()
        moments.append((feed.catch_up(), exported(tools)))
    tools.text("keyspace", "create", "named")
    tools.text("put", "k", "v", "--keyspace", "named")
    feed.catch_up()

    def restored(*flags):
        target = Tools(start_node())
        target.text("restore", tmp_path / "backup", "--changes", changes, *flags)
        return target

    for until, expected in moments:
        assert exported(restored("--until", until)) == expected
    assert exported(restored(), "--keyspace", "named") == {b"k": (b"v", None)}


@pytest.fixture
def history(node, client, tools, start_feed, changes, tmp_path):
    """A backup, then many files, and the time of their end."""
    feed = start_feed(node, "--to", rotating(changes))
    load(client, (["SET", f"early{number}", number] for number in range(100)))
    feed.catch_up()
    tools.text("backup", tmp_path / "backup")
    feed.catch_up()
    load(client, (["SET", f"late{number}", number] for number in range(200)))
    end = feed.catch_up()
    feed.stop()
    return end


def test_a_time_may_be_spelled_in_the_usual_ways(history, tools, changes, tmp_path):
    moment = datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=history)
    east = moment.astimezone(timezone(timedelta(hours=2)))
    for flags in [
        [moment.isoformat()],
        [east.isoformat()],
        [f" {east:%Y-%m-%d %H:%M:%S.%f} ", "--time-zone", "+02:00"],
        [history],
    ]:
        command = ("restore", tmp_path / "backup", "--dry-run", "--changes", changes, "--until")
        shown = moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
        assert f"whole through {shown}" in tools.text(*command, *flags)


def test_a_restore_that_could_not_be_exact_changes_nothing(history, start_node, changes, tmp_path):
    target = Tools(start_node())
    files = sorted(changes.glob("*.jsonl"))

    def refusal(*flags, backup="backup"):
        return error_of(target.run("restore", tmp_path / backup, "--changes", *flags))

    assert "complete only before" in refusal(changes, "--until", history + 60_000)
    assert "use an earlier backup" in refusal(changes, "--until", history - 60_000)
    assert "is no time" in refusal(changes, "--until", "yesterday")
    assert "add the earlier files" in refusal(*files[-2:])
    assert "add the files between" in refusal(*files[:-3], *files[-2:])
    assert "has no file of a feed" in refusal(tmp_path / "backup")
    target.text("backup", tmp_path / "foreign")
    assert "another cluster" in refusal(changes, backup="foreign")
    whole = files[-3].read_bytes()
    files[-3].write_bytes(whole.replace(b'"value"', b"\0\0\0", 1))
    assert f"{files[-3]} is damaged" in refusal(changes)
    files[-3].write_bytes(whole[:-9])
    assert "copy it again" in refusal(changes)
    assert exported(target) == {}

    # What ended before the backup is not needed.
    files[-3].write_bytes(whole)
    files[0].unlink()
    report = target.json("restore", tmp_path / "backup", "--changes", changes)
    assert (report["keys"], report["changes"], len(exported(target))) == (100, 200, 300)
