"""An import outlasts the loss of its process or of a node, and changes to the regions."""

import gzip

import pytest

from harness import OK, Tools, wait_until
from process.bulk import (
    SMALL,
    Stepped,
    big_key,
    big_value,
    check_big_rows,
    exported,
    jobs,
    write_big_csv,
)
from process.observing import error_of

COUNT = 80_000


@pytest.fixture(scope="module")
def big(tmp_path_factory):
    return write_big_csv(tmp_path_factory.mktemp("input") / "big.csv", COUNT)


def run_until_loading(importer, client):
    importer.run_until(lambda: client.call("EXISTS", big_key(0)) == 1, "a table is loaded")
    assert client.call("EXISTS", big_key(COUNT - 1)) == 0


def test_killed_while_it_reads_it_has_changed_nothing(node, tools, big):
    with Stepped(node, "import", big, *SMALL) as importer:
        importer.run_until(lambda: jobs(tools), "the job has begun")
    assert exported(tools) == {}
    assert tools.json("import", big)["resumed_keys"] == 0
    check_big_rows(tools, COUNT)


@pytest.mark.parametrize("victim", ["importer", "importer of gzip", "node too"])
def test_the_same_command_resumes(node, tools, big, tmp_path, victim):
    path = big
    if "gzip" in victim:
        path = tmp_path / "big.csv.gz"
        path.write_bytes(gzip.compress(big.read_bytes(), compresslevel=1))
    command = ("import", path, *SMALL, "--ttl", "1h")
    with Stepped(node, *command) as importer:
        run_until_loading(importer, node.connect())
        # A finished range is not loaded again, so this has to last.
        assert node.connect().call("SET", big_key(0), "written since") == OK
        (job,) = jobs(tools)
    if victim == "node too":
        node.kill()
        node.start()

    for _ in range(2):
        assert "differs from the input in 1 key" in error_of(tools.run(*command))
    assert tools.json(*command, "--no-verify")["resumed_keys"] == COUNT
    assert tools.text("get", big_key(0)).strip() == "written since"
    tools.text("put", big_key(0), big_value(0))
    deadlines = {ends for _, ends in check_big_rows(tools, COUNT).values()}
    assert deadlines == {job["began_ms"] + 3_600_000, None}
    assert tools.json(*command)["resumed_keys"] == 0


def test_a_resumed_run_skips_what_is_loaded_or_expired(node, tools, client, big, tmp_path):
    brief = tmp_path / "brief.csv"
    brief.write_text("key,value,ttl\nz,imported,2\n")
    with Stepped(node, "import", big, brief, *SMALL) as importer:
        run_until_loading(importer, client)
    client.pipeline([["SET", "z", "kept"], ["SET", "timer", "", "EX", 2]])
    wait_until(lambda: client.call("EXISTS", "timer") == 0, "the row has expired")
    report = tools.json("import", big, brief)
    assert (report["keys"], report["expired"], client.call("GET", "z")) == (COUNT, 1, b"kept")
    assert 0 < report["resumed_keys"] < COUNT


def test_it_resumes_no_run_with_other_input_or_another_target(node, tools, client, big, tmp_path):
    path = tmp_path / "copy.csv"
    path.write_bytes(big.read_bytes())
    with Stepped(node, "import", path, *SMALL) as importer:
        run_until_loading(importer, client)
    for flags in [("--ttl", "1h"), ("--keyspace", "redis-1")]:
        assert "--restart" in error_of(tools.run("import", path, *flags))
    with path.open("a") as file:
        file.write("one,more,\n")
    assert "--restart" in error_of(tools.run("import", path))
    assert client.call("EXISTS", big_key(COUNT - 1), "one") == 0
    report = tools.json("import", path, "--restart")
    assert (report["keys"], report["resumed_keys"]) == (COUNT + 1, 0)


def test_a_second_run_takes_the_job_over(node, tools, client, big):
    with Stepped(node, "import", big, *SMALL) as first:
        run_until_loading(first, client)
        assert tools.json("import", big)["resumed_keys"] > 0
        assert "taken over" in error_of(first.outcome())
    check_big_rows(tools, COUNT)


def test_verification_notices_a_key_that_differs(node, tools, client, tmp_path):
    path = write_big_csv(tmp_path / "keys.csv", 20_000)
    keys = [big_key(number) for number in range(0, 20_000, 500)]
    with Stepped(node, "import", path, *SMALL) as importer:

        def spoil():
            return any(client.pipeline([["EXPIRE", key, 500] for key in keys]))

        importer.run_until(spoil, "a key has another deadline")
        assert "differs from the input" in error_of(importer.outcome())


def test_keys_may_expire_while_it_runs(node, tools, client, tmp_path):
    path = tmp_path / "keys.csv"
    write_big_csv(path, COUNT, lambda number: f"{0.5 + number % 30 / 10}" if number % 2 else "")
    path.write_text(path.read_text().replace("expires_at", "ttl", 1))
    with Stepped(node, "import", path, *SMALL) as importer:
        run_until_loading(importer, client)
        wait_until(lambda: client.call("EXISTS", big_key(15)) == 0, "half of those have expired")
        assert importer.finish()["keys"] == COUNT
    wait_until(lambda: client.call("DBSIZE") == COUNT // 2, "the others have expired")


def test_an_abandoned_import_leaves_nothing_in_the_way(new_cluster, big, tmp_path):
    cluster = new_cluster("--region-size", "4MiB", "--merge-after", "5s").grow(3)
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    with Stepped(cluster[1], "import", big, *SMALL, "--temp-dir", scratch) as importer:
        run_until_loading(importer, cluster[2].connect())
        made = len(cluster.regions())
    assert made > 20
    assert list(scratch.iterdir()) == []
    wait_until(lambda: jobs(cluster.tools)[0]["state"] == "abandoned", "it says so", interval=0.5)
    wait_until(lambda: len(cluster.regions()) < made - 5, "empty regions merge", interval=0.5)
    assert [list(node.data.glob("staging/*")) for node in cluster.running()] == [[]] * 3


@pytest.mark.parametrize("victim", ["placement's leader", "another"])
def test_it_outlasts_a_node_and_a_split(new_cluster, big, victim):
    cluster = new_cluster("--region-size", "16MiB").grow(3)
    regions = cluster.tools.json("region", "list")
    leader = next(region["leader"] for region in regions if region["placement"])
    lost = leader if victim == "placement's leader" else leader % 3 + 1
    other = cluster[lost % 3 + 1]
    with Stepped(cluster[lost], "import", big, *SMALL) as importer:
        run_until_loading(importer, other.connect())
        split = ("region", "split", "--key", big_key(COUNT - 777))
        wait_until(lambda: Tools(other).run(*split).returncode == 0, "the region is split")
        cluster[lost].kill()
        assert importer.finish()["keys"] == COUNT
    assert len(cluster.regions()) >= 7
    cluster[lost].start()
    cluster.wait_healthy()
    wait_until(lambda: cluster[lost].audit()["live_keys"] >= COUNT, "it has caught up", interval=1)
    other.kill()
    check_big_rows(cluster.tools_at(lost), COUNT)
