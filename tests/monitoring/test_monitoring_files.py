"""What can be checked of the shipped files with no server."""

import re
import subprocess

import pytest
from installation import MANUAL, SHIPPED
from monitors import debian_usr

from harness.program import output_of

RULES = (SHIPPED / "alerts.yml").read_text()
ALERTS = set(re.findall(r"- alert: (\w+)", RULES))


@pytest.mark.parametrize(
    "command",
    [
        "promtool check config --lint-fatal prometheus.yml",
        "promtool test rules alerts_test.yml",
        "amtool check-config alertmanager.yml",
    ],
)
def test_their_own_tools_accept_the_files(command):
    tool, *arguments = command.split()
    subprocess.run([debian_usr() / "bin" / tool, *arguments], cwd=SHIPPED, check=True)


def test_promtool_sees_each_alert_both_silent_and_firing():
    tests = (SHIPPED / "alerts_test.yml").read_text()
    assert set(re.findall(r"alertname: (\w+)}", tests)) == ALERTS
    assert set(re.findall(r"alertname: (\w+)\s+exp_alerts:", tests)) == ALERTS


def test_the_manual_lists_each_alert():
    assert set(re.findall(r"^\| `(EbbKV\w+)`", MANUAL.read_text(), re.MULTILINE)) == ALERTS


@pytest.mark.parametrize("quoted", sorted(set(re.findall(r"`((?:ebbkv |--)[^`]+)`", RULES))))
def test_remedies_name_real_commands_and_flags(quoted):
    # A flag by itself is one of `serve`, and capitals stand for an argument.
    words = [word for word in quoted.removeprefix("ebbkv").split() if not word.isupper()]
    flags = {word for word in words if word.startswith("--")}
    command = [word for word in words if word not in flags] or ["serve"]
    usage = output_of(*command, "--help")
    assert re.search(rf"ebbkv {' '.join(command)} \[OPTIONS\]", usage)
    assert flags <= set(re.findall(r"--[\w-]+", usage))
