"""Includes point down the table of layers in docs/architecture.md."""

import re

from harness.program import REPOSITORY

# Top first. Layers on one row do not include each other, except as listed in PEERS.
ROWS = [
    ["cli"],
    ["feed", "sync"],
    ["import", "backup", "binlog"],
    ["bulk", "rows", "mysql"],
    ["redis", "tikv", "admin", "client"],
    ["coordinator", "changes", "recovery", "doctor"],
    ["txn"],
    ["cluster", "placement", "query", "rpc"],
    ["kv", "raft", "tls", "index"],
    ["mvcc", "hudi"],
    ["storage"],
    ["base"],
    ["ebbkv"],
]
PEERS = {("admin", "redis/counters.h"), ("admin", "tikv/counters.h")}
DEPTH = {layer: depth for depth, row in enumerate(ROWS) for layer in row}
# Each of these libraries stays inside the layers that adapt it.
ADAPTERS = {
    "rocksdb/": {"storage", "index"},
    "asio": {"redis"},
    "httplib": {"admin"},
    "prometheus/": {"admin"},
    "grpcpp/": {"rpc"},
    "openssl/": {"tls", "rows"},
    "simdjson": {"query", "import", "rows", "feed"},
    "librdkafka/": {"feed"},
    "mysql": {"mysql"},
}


def violations(layer, text):
    for header in re.findall(r'^#include "(\w+/[^"]+)"', text, re.MULTILINE):
        target = header.split("/")[0]
        inward = target in ("absl", layer) or (layer, header) in PEERS
        if not inward and DEPTH[target] <= DEPTH[layer]:
            yield header
    for header in re.findall(r"^#include <([^>]+)>", text, re.MULTILINE):
        if any(
            header.startswith(name) and layer not in owners for name, owners in ADAPTERS.items()
        ):
            yield header


def test_includes_point_down():
    files = [
        *REPOSITORY.glob("src/*/*.h"),
        *REPOSITORY.glob("src/*/*.cc"),
        *REPOSITORY.glob("include/ebbkv/*.h"),
    ]
    assert {file.parent.name for file in files} == set(DEPTH)
    found = [
        f"{file.relative_to(REPOSITORY)} includes {header}"
        for file in files
        for header in violations(file.parent.name, file.read_text())
    ]
    assert found == []


def test_the_check_notices_each_kind_of_violation():
    text = '#include "kv/node.h"\n#include "admin/http.h"\n#include <rocksdb/db.h>\n'
    assert list(violations("redis", text)) == ["admin/http.h", "rocksdb/db.h"]
    assert list(violations("storage", text)) == ["kv/node.h", "admin/http.h"]
