"""`ebbkv index` on real tables from hudi-rs, and on a generated partitioned one."""

import ctypes
import json
import os
import re
import subprocess
from datetime import UTC, datetime
from pathlib import Path
from zipfile import ZipFile

import pytest

from harness import run
from harness.program import REPOSITORY, output_of
from process.observing import error_of

SAMPLES = Path(os.environ.get("EBBKV_HUDI_SAMPLES", REPOSITORY.parent / "shared/data/hudi"))
TOOLS = REPOSITORY / "build/tests"
TABLES = [
    "cow_v9_timebasedkeygen_unixtimestamp",
    "cow_v9_txns_simple_meta",
    "cow_v9_txns_simple_overwrite",
    "mor_v8_nonpartitioned",
    "mor_v8_trips_8i3u1d",
    "mor_v9_nonpartitioned_rollback",
    "mor_v9_timebasedkeygen_nonhivestyle",
    "mor_v9_txns_nonpart_meta",
]
INDEX = ".hoodie/metadata/record_index"


def unpack(name: str, directory: Path) -> Path:
    if not SAMPLES.is_dir():
        assert not os.environ.get("CI"), f"{SAMPLES} is missing"
        pytest.skip(f"THE REAL HUDI TABLES ARE NOT TESTED, as {SAMPLES} is missing")
    with ZipFile(SAMPLES / f"{name}.zip") as archive:
        archive.extractall(directory)
    return directory / name.split("_", 1)[1]


def expected(name):
    return (SAMPLES / f"{name}.expected.tsv").read_text().splitlines()


class Index:
    def __init__(self, data):
        self.data = data

    def __call__(self, *words):
        return output_of("index", *words, "--data", self.data)

    def json(self, *words):
        return json.loads(self(*words, "--json"))

    def refusal(self, *words):
        return error_of(run("index", *words, "--data", self.data))

    def dump(self):
        return sorted(self("dump").splitlines())


@pytest.fixture
def index(tmp_path):
    return Index(tmp_path / "replica")


@pytest.mark.parametrize("name", TABLES)
def test_a_real_table_gives_the_mapping_of_its_data_files(index, tmp_path, name):
    assert index.json("load", unpack(name, tmp_path))["records"] == len(expected(name))
    assert index.dump() == expected(name)
    keys = [line.split("\t")[0] for line in expected(name)]
    assert index("get", *keys).splitlines() == expected(name)
    assert "has no key 'nowhere'" in index.refusal("get", "nowhere")


@pytest.mark.parametrize(
    "name", ["cow_v9_txns_simple_meta", "mor_v8_trips_8i3u1d", "mor_v9_txns_nonpart_meta"]
)
def test_its_base_files_do_without_the_logs_before_them(index, tmp_path, name):
    files = unpack(name, tmp_path) / INDEX
    for base in files.glob("record-index-*.hfile"):
        group, _, instant = base.stem.split("_")
        for log in files.glob(f".{group}_*"):
            if log.name.split("_")[1] < instant:
                log.unlink()
    assert index.json("load", files.parents[2])["source_base_bytes"] > 0
    assert index.dump() == expected(name)


def test_a_commit_counts_once_the_data_table_has_it(index, tmp_path):
    name = "cow_v9_txns_simple_overwrite"
    table = unpack(name, tmp_path)
    (commit,) = table.glob(".hoodie/timeline/2*_*.replacecommit")
    commit.rename(tmp_path / "held")
    index("load", table)
    before = index.dump()
    assert len(before) > len(expected(name))
    assert not set(before) >= set(expected(name))
    (tmp_path / "held").rename(commit)
    assert index.dump() == before
    assert index.json("refresh")["shards_loaded"] == 0
    assert index.dump() == expected(name)


def test_tasks_and_codecs(tmp_path):
    name = "mor_v9_txns_nonpart_meta"
    table = unpack(name, tmp_path)
    lines = []
    for task, codec in enumerate(["none", "snappy", "LZ4"]):
        index = Index(tmp_path / codec)
        assert (
            index.json("load", f"{table}/", "--task", f"{task}/3", "--codec", codec)["codec"]
            == codec.lower()
        )
        lines += index.dump()
    assert sorted(lines) == expected(name)
    assert "ask task" in index.refusal("get", lines[0].split("\t")[0])
    assert re.search(
        r"Replica .* bytes a record \(zstd\)\nSource .* bytes a record",
        index("stats", "--codec", "zstd"),
    )
    assert "choose among none, snappy, lz4, zstd" in index.refusal("stats", "--codec", "gzip")


@pytest.mark.parametrize("pattern", ["record-index-0004*.hfile", ".record-index-0000*"])
@pytest.mark.parametrize(
    "damage",
    [lambda data: data[:-9], lambda data: b"", lambda data: data[:8] + b"?" * 60 + data[68:]],
)
def test_a_damaged_file_is_refused_by_name(index, tmp_path, pattern, damage):
    table = unpack("mor_v8_trips_8i3u1d", tmp_path)
    (file,) = (table / INDEX).glob(pattern)
    file.write_bytes(damage(file.read_bytes()))
    assert f"{file} is damaged" in index.refusal("load", table)
    assert f"{file} is damaged" in index.refusal("dump")


def test_slips(index, tmp_path, node):
    table = unpack("mor_v8_nonpartitioned", tmp_path)
    assert "load one with" in index.refusal("get", "k")
    assert "is no Hudi table" in index.refusal("load", tmp_path)
    assert "s3:// is not read directly" in index.refusal("load", "s3://bucket/table")
    assert "holds other files" in Index(table.parent).refusal("load", table)
    assert "no index directory" in Index(node.data).refusal("load", table)
    index("load", f"file://{table}")
    assert "the index is global" in index.refusal("drop", "--partition", "p")
    assert "is no Hudi table" in index.refusal("load", tmp_path / "typo")
    assert index.json("stats")["table"] == str(table)


def test_a_partitioned_index(index, tmp_path):
    today = f"dt={datetime.now(UTC):%Y-%m-%d}"
    subprocess.run(
        [TOOLS / "make_hudi_table", tmp_path / "table", "partitioned", "dt=2020-01-01", today],
        check=True,
    )
    assert index.json("load", tmp_path / "table", "--days", 3)["partitions"] == [today]
    assert "add --partition" in index.refusal("get", "k1")
    assert (
        index("get", "k1", "--partition", "dt=2020-01-01")
        == "k1\tdt=2020-01-01\tfile-of-dt=2020-01-01\n"
    )
    assert index.json("drop", "--partition", today)["partitions"] == ["dt=2020-01-01"]
    assert len(index.dump()) == 200
    assert f"such as '{today}'" in index.refusal("load", tmp_path / "table", "--partition", "typo")


def test_the_c_api_takes_null(tmp_path):
    library = ctypes.CDLL(REPOSITORY / "build/libebbkv_index_c.so")
    library.ebbkv_index_error.restype = ctypes.c_char_p
    opened, directory, instant = ctypes.c_void_p(), bytes(tmp_path / "replica"), ctypes.c_int64(1)
    assert library.ebbkv_index_open(directory, None, ctypes.byref(opened)) != 0
    assert b"has no table" in library.ebbkv_index_error()
    assert library.ebbkv_index_close(None) == 0
    subprocess.run([TOOLS / "make_hudi_table", tmp_path / "table", "partitioned", "p"], check=True)
    options = (ctypes.c_char_p * 3)(b"table", bytes(tmp_path / "table"), None)
    assert library.ebbkv_index_open(directory, options, ctypes.byref(opened)) == 0
    assert library.ebbkv_index_upsert(opened, None, b"k", b"f", instant) != 0
    assert b"has no partition" in library.ebbkv_index_error()
    assert library.ebbkv_index_upsert(opened, b"p", b"k", None, instant) != 0
    assert b"the file id is empty" in library.ebbkv_index_error()
    assert library.ebbkv_index_close(opened) == 0


def printed(path):
    return subprocess.check_output([TOOLS / "read_hudi_samples", path], text=True).splitlines()


def test_real_hfiles_and_logs(tmp_path):
    unpack(TABLES[0], tmp_path)
    files = sorted((SAMPLES / "hfile").iterdir())
    assert len(files) == 9
    for file in files:
        entries = printed(file)
        if "non_unique" in file.name:
            assert (len(entries), len({entry.split()[0] for entry in entries})) == (4200, 200)
            continue
        count = 0 if "no_entry" in file.name else int(re.search(r"(?:GZ|NONE)_(\d+)", file.name)[1])
        assert [entry.split()[1] for entry in entries] == [
            f"hudi-value-{n:09}" for n in range(count)
        ]
        assert all(f"{n:09}" in entry.split()[0] for n, entry in enumerate(entries))
    assert printed(SAMPLES / "log/rollback_block.log") == [
        "20250126040936578 rolls back 20250126040826878"
    ]
    assert len(printed(SAMPLES / "log/delete_block.log")) == 3
