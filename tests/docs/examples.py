"""What becomes of each fenced block. A block is named by its page and the text that it starts with.

The shell commands here may use the functions of terminal.sh.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Example:
    """A block that is run, in an empty directory, between the commands `before` and `after`.

    `instead` replaces pieces of its text, such as hosts and absolute paths. With `saved_as` the
    block is the content of that file, for `after` to use.
    """

    page: str
    start: str
    before: str = ""
    after: str = ""
    instead: Mapping[str, str] = field(default_factory=dict)
    saved_as: str = ""


A_NODE = "ebbkv serve; ebbkv put login:ann token --ttl 1h\n"
A_SECOND_NODE = "serve_apart 127.0.0.2\n"
SECOND_HAS_THE_KEY = "ebbkv get login:ann --addr 127.0.0.2:2379\n"
A_PASSWORD = "echo not-a-secret >password\n"
SHOP = """
CREATE DATABASE shop; USE shop;
CREATE TABLE log (line TEXT);
CREATE TABLE sessions (id INT PRIMARY KEY, created_at DATETIME);
INSERT INTO sessions VALUES (1, '2999-01-01 00:00:00');
"""

RUN = [
    Example(
        "README",
        "./dev run",
        instead={
            "./dev run": "ebbkv serve",
            "./dev cli": "valkey-cli -e",
            "./dev test": ":",
            "build/ebbkv": "ebbkv",
            "ebbkv demo": "ebbkv demo --keys 1000 --seconds 1",
        },
    ),
    Example(
        "ansible",
        "ebbkv status",
        before=A_PASSWORD
        + """ebbkv cert node 10.0.0.1 --dir secrets; ebbkv cert client --dir secrets
        serve_apart 10.0.0.1 --password-file password --tls-dir secrets/10.0.0.1""",
        instead={"db1.example.com": "10.0.0.1"},
    ),
    Example(
        "backup",
        "ebbkv backup",
        before=A_NODE + A_SECOND_NODE,
        instead={"/backups": "./backups", "new-cluster": "127.0.0.2"},
        after=SECOND_HAS_THE_KEY,
    ),
    Example(
        "backup",
        "ebbkv feed",
        before=A_NODE + A_SECOND_NODE,
        instead={
            "/backups": "./backups",
            "new-cluster": "127.0.0.2",
            "ebbkv restore": "ebbkv put later yes; ebbkv restore",
            "'2031-03-04 09:30:00'": '"$(reached_by backups/changes)"',
        },
        after=SECOND_HAS_THE_KEY + "ebbkv get later --addr 127.0.0.2:2379",
    ),
    Example("cluster", "ebbkv playground", after="ebbkv node list"),
    Example(
        "cluster",
        "TLS=",
        before=A_PASSWORD + "ebbkv cert node 10.0.0.{1,2,3} --dir . --name tls",
        instead={
            "$TLS": "$TLS --data $(mktemp -d) --redis-addr 127.0.0.1:0 --http-addr 127.0.0.1:0"
        },
        after="ebbkv status --addr 10.0.0.3:2379 --tls-dir tls --wait-healthy 50s",
    ),
    Example(
        "configuration",
        "data =",
        saved_as="ebbkv.toml",
        instead={"/var/lib/ebbkv": "data", "/etc/ebbkv/": ""},
        after=A_PASSWORD + "ebbkv serve --config ebbkv.toml; ebbkv status --password-file password",
    ),
    Example("dashboard", "ebbkv playground", after="curl 127.0.0.1:20180/"),
    Example("dashboard", "curl", before=A_NODE),
    Example(
        "feed-sinks",
        "ebbkv feed",
        before=A_NODE + A_SECOND_NODE,
        instead={
            "main:": "127.0.0.1:",
            "spare:": "127.0.0.2:",
            "ebbkv feed promote": f"eventually {SECOND_HAS_THE_KEY}ebbkv feed promote",
        },
        after="last_fails",
    ),
    Example(
        "feed", "ebbkv feed", before=A_NODE, instead={"kafka://broker:9092/changes": "./changes"}
    ),
    Example("hudi", "ebbkv index", instead={"/mnt/lake/trips": '"$HUDI_TABLE"'}),
    Example(
        "import",
        "ebbkv import",
        before=A_NODE
        + f"""printf 'key,value\\nlogin:bob,token\\n' >logins.csv
        mkdir dump; echo "{SHOP}" >dump/shop.sql; grep -v 'TABLE log' dump/shop.sql >keyed.sql""",
        instead={"mariadb-dump --master-data=2 shop": "cat keyed.sql"},
        after="ebbkv get shop:sessions:1; grep login:bob logins.jsonl",
    ),
    Example("production", "head -c"),
    Example(
        "production",
        "ebbkv status",
        before="start_cluster",
        instead={
            "NODE": "127.0.0.3:2379",
            "systemctl restart ebbkv": "stop_last; serve_apart 127.0.0.3",
        },
    ),
    Example(
        "production",
        "ebbkv backup",
        before=A_PASSWORD
        + """ebbkv cert node 10.0.0.1; ebbkv cert client
        serve_apart 10.0.0.1 --password-file password --tls-dir ebbkv-certs/10.0.0.1""",
        instead={"/backups": "./backups", "NODE": "10.0.0.1:2379", "2031-03-04": "*"},
    ),
    Example(
        "production",
        "$ ebbkv recover",
        before="start_cluster; ebbkv put login:ann token; stop_all",
        instead={
            "/mnt/node3": "data-127.0.0.1",
            "/mnt/node5": "data-127.0.0.2",
            "/var/lib/": "",
        },
        after="ebbkv serve --data ebbkv-new; ebbkv get login:ann",
    ),
    Example("query", "ebbkv query", before=A_NODE + "ebbkv keyspace create shop"),
    Example(
        "sync",
        "name =",
        saved_as="shops.toml",
        instead={
            "eu.example.com": "127.0.0.2",
            "us.example.com": "127.0.0.3",
            "/etc/ssl/ca.pem": "ebbkv-certs/ca.crt",
        },
        # It has no source here, so it gets as far as dialling one.
        after=A_NODE
        + """ebbkv cert ca; echo not-a-secret >sync.password
        US_PASSWORD=none ebbkv sync --config shops.toml --check &>check.log || true
        grep "us: MySQL at 127.0.0.3" check.log""",
    ),
    Example("tools", "ebbkv put", before=A_NODE),
    Example("tools", "ebbkv keyspace", before=A_NODE),
    Example("transactions", "ebbkv keyspace", before=A_NODE),
    Example("transactions", "ebbkv safe-point", before=A_NODE),
]

# Its fields are compared with those of a real feed.
FEED_EVENTS = ("feed", '{"type"')

# test_references.py still checks the `ebbkv` commands in these against the help.
NOT_RUN = {
    ("ansible", "./dev package"): "needs hosts; tests/deploy runs the playbooks",
    ("benchmarks", "./dev build"): "a benchmark",
    ("containers", "docker build"): "needs Docker",
    ("containers", "cd deploy/compose"): "needs Docker",
    ("containers", "helm install"): "needs Kubernetes; tests/deploy installs the chart",
    ("faults", "13."): "output",
    ("feed", "error:"): "output",
    ("hudi", "#include"): "a fragment of C++",
    ("hudi", "try ("): "a fragment of Java",
    ("installing", "editor"): "needs root and systemd; tests/deploy runs the service",
    ("library", "#include"): "a fragment of C++; tests/tooling builds examples/embed",
    ("library", "find_package"): "a fragment of CMake; tests/tooling builds examples/embed",
    ("library", "./dev build"): "compiles; tests/tooling does the same",
    ("monitoring", "ebbkv playground"): "needs Prometheus; tests/monitoring runs these files",
    ("query", "let query"): "a fragment of Rust",
    ("replication", "EBBKV_SEEDS"): "unit tests, with hundreds of seeds",
    ("sync", "CREATE USER"): "needs MySQL",
    ("sync", "export MYSQL_PWD"): "needs MySQL; tests/sync has one",
    ("sync", "mariadb-dump"): "needs MariaDB; tests/sync has one",
    ("tikv", "client, err"): "a fragment of Go",
    ("transactions", "client, err"): "a fragment of Go",
}
