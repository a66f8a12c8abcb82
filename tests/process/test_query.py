"""`ebbkv query` against a model of seeded records."""

import json
import random
from dataclasses import dataclass
from typing import Any

import pytest

from harness import OK, Node, Tools
from process.loading import load
from process.observing import error_of

HOUR = 3600


@dataclass(frozen=True)
class Record:
    key: str
    value: str
    fields: dict[str, Any]
    ttl: int | None

    def number(self, name: str) -> float | None:
        field = self.fields.get(name)
        return field if type(field) in (int, float) else None


def make_record(rng: random.Random, number: int) -> Record:
    fields = {
        "age": rng.choice([rng.randrange(90)] * 4 + ["18", None, True]),
        # Eighths add up exactly in any order.
        "score": rng.randrange(-800, 800) / 8,
        "user": {"name": rng.choice(["alice", "bob", "zoë"])},
    }
    fields = {name: field for name, field in fields.items() if rng.random() < 0.8}
    value = json.dumps(fields)
    if rng.random() < 0.1:
        value, fields = value[:-1], {}
    ttl = rng.choice([None, HOUR // 2, 3 * HOUR, 48 * HOUR, 2400 * HOUR])
    return Record(f"{rng.choice(['cart', 'user'])}:{number:04}", value, fields, ttl)


RNG = random.Random(1)
RECORDS = sorted((make_record(RNG, number) for number in range(1500)), key=lambda r: r.key)
SELECTIONS = {
    "": lambda r: True,
    "--prefix cart:": lambda r: r.key.startswith("cart:"),
    "--from cart:1000 --to user:0100": lambda r: "cart:1000" <= r.key < "user:0100",
    "--match u*[05]": lambda r: r.key[0] == "u" and r.key[-1] in "05",
    "--min-ttl 1h": lambda r: r.ttl is None or r.ttl > HOUR,
    "--min-ttl 1h --max-ttl 3d": lambda r: r.ttl in (3 * HOUR, 48 * HOUR),
    "--where age>=18 --where user.name=zoë": lambda r: (
        (r.number("age") or 0) >= 18 and r.fields.get("user") == {"name": "zoë"}
    ),
    '--where age="18"': lambda r: r.fields.get("age") == "18",
    "--where nosuch": lambda r: False,
}


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    """Tools for a node that holds RECORDS. Queries change nothing, so the tests share it."""
    with Node(tmp_path_factory.mktemp("query")) as node:
        puts = (["SET", r.key, r.value, *(["EX", r.ttl] if r.ttl else [])] for r in RECORDS)
        load(node.connect(), puts)
        yield Tools(node)


@pytest.fixture(params=SELECTIONS)
def selection(request) -> tuple[list[str], list[Record]]:
    return request.param.split(), list(filter(SELECTIONS[request.param], RECORDS))


def tally(records: list[Record]) -> dict[str, int]:
    return {"keys": len(records), "bytes": sum(len(r.key) + len(r.value) for r in records)}


def test_count_and_bytes(loaded, selection):
    flags, records = selection
    assert loaded.text("query", "count", *flags) == f"{len(records)}\n"
    assert loaded.json("query", "bytes", *flags) == {
        "count": len(records),
        "key_bytes": sum(len(r.key) for r in records),
        "value_bytes": sum(len(r.value) for r in records),
    }


def test_expiry(loaded, selection):
    flags, records = selection
    buckets = {
        HOUR * 1000: [HOUR // 2],
        72 * HOUR * 1000: [3 * HOUR, 48 * HOUR],
        None: [2400 * HOUR],
    }
    assert loaded.json("query", "expiry", "--buckets", "1h,3d", *flags) == {
        "count": len(records),
        "buckets": [
            {"up_to_ms": bound, **tally([r for r in records if r.ttl in ttls])}
            for bound, ttls in buckets.items()
        ],
        "permanent": tally([r for r in records if r.ttl is None]),
    }


def test_filter(loaded, selection):
    flags, records = selection
    rows = loaded.rows("query", "filter", *flags)
    assert [(row["key"], row["value"]) for row in rows] == [(r.key, r.value) for r in records]
    # The TTLs are whole half-hours, far longer than these tests run.
    halves = [row["ttl_ms"] and -(-row["ttl_ms"] // 1_800_000) for row in rows]
    assert halves == [r.ttl and r.ttl // 1800 for r in records]


@pytest.mark.parametrize(("function", "field"), [(sum, "score"), (min, "score"), (max, "age")])
def test_sum_min_and_max(loaded, selection, function, field):
    flags, records = selection
    numbers = [r.number(field) for r in records if r.number(field) is not None]
    assert loaded.json("query", function.__name__, field, *flags) == {
        "value": function(numbers) if numbers or function is sum else None,
        "count": len(numbers),
        "skipped": len(records) - len(numbers),
    }


def test_reports_for_people(loaded):
    total = sum(r.number("age") or 0 for r in RECORDS)
    assert loaded.text("query", "sum", "/age") == f"{total}\n"
    first = loaded.text("query", "filter", "--limit", 3, "--keys-only")
    assert [line.split("\t")[0] for line in first.splitlines()] == [r.key for r in RECORDS[:3]]
    assert str(sum(r.ttl is None for r in RECORDS)) in loaded.text("query", "expiry")
    default_bounds = [b["up_to_ms"] for b in loaded.json("query", "expiry")["buckets"]]
    assert default_bounds == [*(m * 60_000 for m in (1, 10, 60, 360, 1440, 10_080, 43_200)), None]


def test_results_are_merged_over_calls_and_regions(tools, client):
    # More keys than one call may read, with the extremes in the second region.
    numbers = range(16 * 16_384 + 1000)
    for part in (numbers[start::8] for start in range(8)):
        assert client.call("MSET", *(word for n in part for word in (f"{n:06}", f"[{n}]"))) == OK
    assert client.call("MSET", b"\xff" * 12, "[-0.5]", b"\xff" * 13, "[1000000]") == OK
    assert tools.json("query", "sum", "0") == {
        "value": sum(numbers) - 0.5 + 1_000_000,
        "count": len(numbers) + 2,
        "skipped": 0,
    }
    assert [tools.text("query", f, "0") for f in ("min", "max")] == ["-0.5\n", "1000000\n"]
    rows = tools.rows("query", "filter", "--where", f"0>={numbers[-1]}", "--limit", 2)
    assert [row["value"] for row in rows] == [f"[{numbers[-1]}]", "[1000000]"]


def test_a_sum_is_exact_while_it_fits_and_does_not_wrap_when_it_does_not(tools, client):
    load(client, [["SET", "a", f"[{2**62}]"], ["SET", "b", "[1]"]])
    assert tools.text("query", "sum", "0") == f"{2**62 + 1}\n"
    for key in ("c", b"\xff" * 12):
        load(client, [["SET", key, f"[{2**62}]"]])
        assert tools.json("query", "sum", "0")["value"] == pytest.approx(2**63)
        assert client.call("DEL", key) == 1


@pytest.mark.parametrize(
    ("arguments", "culprit"),
    [
        ("median", "median"),
        ("sum", "field"),
        ("count --where >1", ">1"),
        ("count --min-ttl soon", "min-ttl"),
        ("expiry --buckets 1h,1m", "ascend"),
        ("filter --limit x", "limit"),
    ],
)
def test_bad_input_is_named(loaded, arguments, culprit):
    assert culprit in error_of(loaded.run("query", *arguments.split())).lower()


def test_unsigned_integers_stay_exact(start_node):
    tools = Tools(start_node())
    for key, number in [("a", 2**64 - 1), ("b", -2)]:
        tools.text("put", key, json.dumps({"n": number}))
    assert tools.text("query", "max", "n") == f"{2**64 - 1}\n"
    assert tools.text("query", "sum", "n") == f"{2**64 - 3}\n"
    assert "2 of 2 keys have no number in typo" in tools.run("query", "sum", "typo").stderr


@pytest.mark.parametrize("bound", ["", "a"])
def test_an_empty_range_has_empty_buckets(start_node, bound):
    tools = Tools(start_node())
    tools.text("put", "a", "v", "--ttl", "1h")
    answer = tools.json("query", "expiry", "--from", bound, "--to", bound, "--buckets", "2h")
    assert [bucket["keys"] for bucket in answer["buckets"]] == [0, 0]
