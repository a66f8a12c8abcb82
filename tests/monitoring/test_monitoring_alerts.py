"""Real faults, from the node through Prometheus to Alertmanager."""

import shutil

import pytest
from installation import monitor

from harness import Playground

pytestmark = pytest.mark.privileged


def test_killed_nodes_alert_and_the_cluster_alerts_once(tmp_path):
    with (
        Playground(tmp_path, "--nodes", 3) as playground,
        monitor(tmp_path, [node.http for node in playground.nodes.values()]) as monitoring,
    ):
        monitoring.prometheus.wait_scraped(3)
        monitoring.wait_quiet()

        playground[3].kill()
        first_down = ("EbbKVNodeDown", playground[3].http)
        alert = monitoring.wait_delivered(first_down, ("EbbKVTooFewReplicas", None))[
            "EbbKVNodeDown"
        ]
        assert alert["labels"]["cluster"] == "playground"
        assert alert["annotations"]["summary"] == f"{playground[3].http} cannot be scraped"
        assert "`ebbkv node remove ID`" in alert["annotations"]["remedy"]
        assert alert["receivers"] == [{"name": "operators"}]

        playground[2].kill()
        second_down = ("EbbKVNodeDown", playground[2].http)
        monitoring.wait_delivered(first_down, second_down, ("EbbKVNoLeader", None))


def test_a_node_alone_with_a_password_and_tls_alerts_only_while_it_is_down(
    tmp_path, start_node, certificates
):
    password = tmp_path / "password"
    password.write_text("open sesame\n")
    shutil.copy(certificates.ca, tmp_path / "ca.pem")
    node = start_node("--password-file", password, *certificates.serve_flags)
    node.keep_ports()

    with monitor(
        tmp_path, [node.http_addr], ["authorization", "scheme", "tls_config"]
    ) as monitoring:
        monitoring.prometheus.wait_scraped(1)
        monitoring.wait_quiet()

        node.kill()
        monitoring.wait_delivered(("EbbKVNodeDown", node.http_addr))

        node.start()
        monitoring.wait_quiet()


def test_a_password_without_tls_scrapes_and_a_wrong_one_alerts(tmp_path, start_node):
    (tmp_path / "password").write_text("open sesame\n")
    (tmp_path / "another").write_text("open barley\n")
    right = start_node("--password-file", tmp_path / "password").http_addr
    wrong = start_node("--password-file", tmp_path / "another").http_addr

    with monitor(tmp_path, [right, wrong], ["authorization"]) as monitoring:
        monitoring.prometheus.wait_scraped(1)
        monitoring.wait_delivered(("EbbKVNodeDown", wrong))
        assert "401" in monitoring.prometheus.scrape_errors()[wrong]
