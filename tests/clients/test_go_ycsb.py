"""go-ycsb's own workloads through its raw TiKV driver."""

import json
import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from harness.program import REPOSITORY

# A first run also downloads and compiles it.
BUILD_TIMEOUT_SECONDS = 900
RUN_TIMEOUT_SECONDS = 120
RECORDS = 300
OPERATIONS = 1000
FIELDS = 10


@pytest.fixture(scope="session")
def program():
    script = REPOSITORY / "tools/ycsb.sh"
    return Path(subprocess.check_output([script], text=True, timeout=BUILD_TIMEOUT_SECONDS).strip())


@pytest.fixture(params=["V1", "V2"])
def api(request):
    return request.param


@pytest.fixture
def ycsb(api, program, node):
    """`ycsb(command, workload)` returns the operations' counts. The records are already loaded."""

    def run(command, workload, **more):
        properties = {
            "tikv.pd": node.grpc_addr,
            "tikv.type": "raw",
            "tikv.apiversion": api,
            "recordcount": RECORDS,
            "operationcount": OPERATIONS,
            "threadcount": 8,
            # Each field starts with its key and name, and a read of anything else is fatal.
            "dataintegrity": "true",
            "silence": "false",
            "outputstyle": "json",
            "debug.pprof": "127.0.0.1:0",  # By default it listens on every interface.
            **more,
        }
        file = program.with_name("workloads") / f"workload{workload}"
        flags = [f"--prop={name}={value}" for name, value in properties.items()]
        result = subprocess.run(
            [program, command, "tikv", "-P", file, *flags],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            text=True,
            timeout=RUN_TIMEOUT_SECONDS,
        )
        print(result.stdout)
        assert result.returncode == 0
        *_, summary = (line for line in result.stdout.splitlines() if line.startswith("[{"))
        # A failure is counted under a name of its own, such as READ_ERROR, and not in TOTAL.
        counts = Counter({row["Operation"]: int(row["Count"]) for row in json.loads(summary)})
        assert counts.pop("TOTAL", 0) == counts.total(), counts
        return counts

    assert run("load", "a") == {"INSERT": RECORDS}
    return run


@pytest.fixture
def whole_records(api, tools):
    """Counts them, since the driver takes a missing record for a successful read."""

    def count():
        keyspace = ["--keyspace", "DEFAULT"] if api == "V2" else []
        lines = tools.text("scan", "--hex", *keyspace).splitlines()
        for key, value in (map(bytes.fromhex, line.split()) for line in lines):
            name = key.removeprefix(b"usertable:")
            assert all(b"%b:field%d:" % (name, n) in value for n in range(FIELDS)), (key, value)
        return len(lines)

    return count


def requests_served(node):
    """By method. Shows what the driver hides: an update whose read fails is just left out."""
    samples = re.findall(
        r'^ebbkv_grpc_requests_total\{method="(Raw\w+)"\} (\S+)$', node.http("/metrics").text, re.M
    )
    return Counter({method: round(float(count)) for method, count in samples})


@pytest.mark.parametrize(
    ("workload", "kinds"), [("a", {"READ", "UPDATE"}), ("b", {"READ", "UPDATE"}), ("c", {"READ"})]
)
def test_reads_and_updates(ycsb, node, whole_records, workload, kinds):
    counts = ycsb("run", workload)

    assert set(counts) == kinds
    assert counts.total() == OPERATIONS
    assert requests_served(node) == Counter(RawGet=OPERATIONS, RawPut=RECORDS + counts["UPDATE"])
    # An update of a record that was not found would have left it with one field.
    assert whole_records() == RECORDS


def test_scans_and_inserts(ycsb, node, whole_records):
    # Long enough that many scans run past the last record.
    counts = ycsb("run", "e", maxscanlength=100)

    assert set(counts) == {"SCAN", "INSERT"}
    assert counts.total() == OPERATIONS
    assert requests_served(node)["RawScan"] >= counts["SCAN"]
    assert whole_records() == RECORDS + counts["INSERT"]
