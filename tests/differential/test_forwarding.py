"""The suite's conversations, through a node of a cluster that has to forward every command."""

from contextlib import closing

from differential import test_keyspace, test_random, test_transactions
from differential.comparison import Comparison
from differential.generator import Generator
from harness import Valkey

CONVERSATIONS = [
    test_random.test_single_commands,
    test_random.test_pipelines,
    test_random.test_watched_transactions_with_a_rival,
    test_random.test_transaction_commands_in_any_order,
]


def test_through_a_node_that_does_not_lead(new_cluster, tmp_path):
    cluster = new_cluster("--leader-zone", "near")
    cluster.add("--label", "zone=near")
    for _ in range(2):
        cluster.add("--label", "zone=far")
    cluster.wait_healthy()
    cluster.lead("k", 1)

    with Valkey(tmp_path / "valkey") as valkey:

        def converse(conversation, *arguments: object) -> None:
            with closing(Comparison(cluster[2].redis_port, valkey.redis_port)) as both:
                both.call("FLUSHALL")
                conversation(both, *arguments)

        for conversation in CONVERSATIONS:
            converse(conversation, Generator(test_random.SEEDS[0]))
        for suite in (test_keyspace, test_transactions):
            for name in suite.SCRIPTS:
                converse(suite.test_script, name)
        for interference in test_transactions.INTERFERENCE:
            converse(test_transactions.test_what_spoils_a_watch, interference)
        converse(test_transactions.test_a_watched_key_that_expires_spoils_the_transaction)

    assert [region["leader"] for region in cluster.regions()] == [1]
