"""Fixtures for the tests of `ebbkv sync`. They share one MariaDB and one MySQL."""

from contextlib import ExitStack, closing
from itertools import count

import pytest

from harness.sync import Sync
from sync.sources import Sql, new_server, wipe


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory):
    """`shared_server(flavor, number)` is started when it is first asked for."""
    started = {}
    with ExitStack() as servers:

        def get(flavor, number=1):
            if (flavor, number) not in started:
                server = new_server(flavor, tmp_path_factory.mktemp(flavor), server_id=number)
                started[flavor, number] = servers.enter_context(server)
            return started[flavor, number]

        yield get


@pytest.fixture
def empty_server(shared_server):
    """The same, without databases. It has a client as `.run_sql`."""
    with ExitStack() as clients:

        def get(flavor, number=1):
            server = shared_server(flavor, number)
            server.run_sql = clients.enter_context(closing(Sql(server.port)))
            wipe(server.run_sql)
            return server

        yield get


@pytest.fixture(params=["mariadb", "mysql"])
def source(request, empty_server):
    return empty_server(request.param)


@pytest.fixture
def sql(source):
    """In the empty database `d`."""
    source.run_sql("CREATE DATABASE d; USE d")
    return source.run_sql


@pytest.fixture
def start_sync(tmp_path, node):
    """`start_sync(*flags)` returns a process that has just been started, by default on `node`."""
    homes = (tmp_path / f"sync-{number}" for number in count())
    with ExitStack() as syncs:

        def start(*flags, on=node, **options):
            # Each kill costs a lease, but a slow disk must not let one lapse.
            sync = Sync(next(homes), on.grpc_addr, *flags, "--takeover-after", "3s", **options)
            return syncs.enter_context(sync)

        yield start


@pytest.fixture
def follow(source, start_sync):
    """`follow(*flags)` returns a sync that has copied `source`."""
    return lambda *flags: start_sync("--from", source.url, *flags).following()
