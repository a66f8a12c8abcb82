"""Arity, unknown commands, and the commands that concern the connection itself."""

from collections.abc import Iterator
from contextlib import closing

import pytest

from differential.comparison import Comparison
from differential.generator import DATA_COMMANDS
from harness import Node, Valkey

PASSWORD = "sesame"

COMMAND_NAMES = sorted(
    {template.split()[0] for template in DATA_COMMANDS}
    | {"FLUSHDB", "FLUSHALL", "SCAN", "MULTI", "EXEC", "DISCARD", "WATCH", "UNWATCH"}
    | {"HELLO", "AUTH", "RESET", "TIME", "CLIENT", "CONFIG"}
)

SCRIPTS = {
    "ping": "PING; PING ''; PING hello; PING a b; ECHO ''; TIME; INFO; INFO server",
    "hello": "HELLO; GET k; HELLO 3; GET k; HELLO; MGET k; HELLO 2; GET k; HELLO 3 setname n",
    "hello errors": """HELLO 1; HELLO 4; HELLO -1; HELLO x; HELLO 3.0; HELLO 3 BOGUS; HELLO 3 AUTH
        HELLO 3 AUTH default; HELLO 3 SETNAME; HELLO 3 SETNAME 'a b'; GET k; HELLO 2 SETNAME 'a b'
        GET k; HELLO 3 SETNAME n BOGUS; CLIENT GETNAME""",
    "auth with no password set": """AUTH x; AUTH default x; AUTH someone x; AUTH a b c
        HELLO 3 AUTH someone x; GET k; HELLO 3 AUTH default x; GET k""",
    "client names": """CLIENT GETNAME; CLIENT SETNAME n; client getname; other: CLIENT GETNAME
        CLIENT SETNAME 'a b'; CLIENT SETNAME \xe9; CLIENT GETNAME; CLIENT SETNAME ''
        CLIENT GETNAME; HELLO 2 SETNAME h; CLIENT GETNAME""",
    "client details": """CLIENT ID; CLIENT INFO; CLIENT SETINFO LIB-NAME l; CLIENT SETINFO lib-ver 1
        CLIENT SETINFO LIB-NAME 'a b'; CLIENT SETINFO BOGUS x""",
    "subcommand errors": """CLIENT NOSUCH; client nosuch a; CLIENT SETNAME; CLIENT SETNAME a b
        CLIENT GETNAME a; CLIENT ID a; CLIENT SETINFO LIB-NAME; CONFIG NOSUCH; CONFIG GET
        COMMAND NOSUCH; COMMAND COUNT a""",
    "unknown names": "CONFIG GET nosuch; COMMAND INFO nosuch; INFO nosuch",
    "reset": "SELECT 1; CLIENT SETNAME n; HELLO 3; RESET; GET k; SET k v; CLIENT GETNAME",
}

GUARDED_SCRIPTS = {
    "before auth": """PING; GET k; SET k v; SELECT 1; MULTI; EXEC; INFO; CLIENT ID; COMMAND; GET
        NOSUCH; CLIENT NOSUCH; HELLO; HELLO 3; HELLO 4; RESET""",
    "auth": f"""AUTH wrong; AUTH ''; AUTH {PASSWORD}x; AUTH {PASSWORD[:-1]}; AUTH {PASSWORD.upper()}
        AUTH someone {PASSWORD}; AUTH default wrong; AUTH a b c; GET k; AUTH {PASSWORD}; GET k
        other: GET k; other: AUTH default {PASSWORD}; other: GET k""",
    "a failed auth keeps the session": f"AUTH {PASSWORD}; AUTH wrong; GET k",
    "hello": f"""HELLO 3 AUTH default wrong; HELLO 3 SETNAME n; GET k
        HELLO 3 auth default {PASSWORD} SETNAME m; GET k; CLIENT GETNAME""",
    "reset": f"AUTH {PASSWORD}; RESET; GET k",
}


@pytest.mark.parametrize("name", SCRIPTS)
def test_script(both: Comparison, name: str):
    both.script(SCRIPTS[name])


@pytest.mark.parametrize("name", COMMAND_NAMES)
def test_any_number_of_arguments(fresh: Comparison, name: str):
    for count in range(6):
        command = [name, *["x"] * count]
        fresh.pipeline([command, ["RESET"], ["MULTI"], command, ["EXEC"], ["RESET"]])


def test_unknown_commands(fresh: Comparison):
    names = ["NOSUCH", "nosuch", "", "GET ", "a\r\nb", b"\xff", "n" * 200]
    tails = [[], ["a"], ["", "a b", "it's"], ["x\r\ny"], ["x" * 200, "y"], ["ab"] * 60, ["a\x00b"]]
    fresh.pipeline([name, *tail] for name in names for tail in tails)


@pytest.fixture(scope="module")
def guarded_ports(tmp_path_factory: pytest.TempPathFactory) -> Iterator[tuple[int, int]]:
    home = tmp_path_factory.mktemp("guarded")
    (home / "password").write_text(PASSWORD)
    with (
        Node(home / "ebbkv", "--password-file", home / "password") as node,
        Valkey(home / "valkey", "--requirepass", PASSWORD) as valkey,
    ):
        yield node.redis_port, valkey.redis_port


@pytest.mark.parametrize("name", GUARDED_SCRIPTS)
def test_script_with_a_password(guarded_ports: tuple[int, int], name: str):
    with closing(Comparison(*guarded_ports)) as both:
        both.call("AUTH", PASSWORD, on="state")
        both.script(GUARDED_SCRIPTS[name])


@pytest.mark.parametrize("data", [b"", b"*11\r\n", b"*2\r\n$4\r\nAUTH\r\n$16385\r\n"])
def test_a_stranger_may_quit_but_not_send_much(guarded_ports: tuple[int, int], data: bytes):
    assert len(Comparison(*guarded_ports).raw(data)) == 1
