"""The tarball and the .deb on Debian 12, with no checkout and no conda environment."""

import shutil

import pytest
from lab import copy_of, environment, mounted, sh
from servers import Server

from harness import wait_until
from harness.program import REPOSITORY

# Keys expire, outlast a crash, and are served by three nodes over TLS.
MAIN_JOB = r"""
cd "$(mktemp -d)"
trap 'kill -9 $(jobs -p)' EXIT
ebbkv cert node localhost >&2
export EBBKV_TLS_DIR=ebbkv-certs/localhost
serve() {
  ebbkv serve --data "$1" --grpc-addr "$1" --redis-addr 0 --http-addr 0 --tls-dir $EBBKV_TLS_DIR \
    --join 127.0.0.1:2379 --addr-file "$1.ready" >&2 &
  timeout 60 sh -c "until [ -e $1.ready ]; do sleep 0.1; done; rm $1.ready"
}
serve 2379
ebbkv put brief 1 --ttl 200ms >&2
ebbkv put lasting 2 --ttl 1h >&2
kill -9 $! && ! wait $!
for port in 2379 2380 2381; do serve $port; done
ebbkv status --addr 2381 --wait-healthy 1m >&2
sleep 0.2
ebbkv scan --addr 2381
"""


@pytest.fixture
def plain(lab):
    with (
        copy_of(environment("plain"), lab.home / "plain") as root,
        mounted(root / "proc", "--types=proc", "proc"),
    ):
        yield root


def run_in(root, script, user="root", path=""):
    variables = ("env", "-i", f"PATH={path}/usr/sbin:/usr/bin")
    return sh("chroot", f"--userspec={user}", root, *variables, "bash", "-ec", script)


def test_the_tarball_works_wherever_it_is_put(plain, tarball):
    sh("tar", "-xf", tarball, "-C", plain / "opt")
    next((plain / "opt").iterdir()).rename(plain / "opt/moved here")
    assert run_in(plain, MAIN_JOB, "nobody", "/opt/moved here/bin:") == "lasting\t2\n"

    libraries = run_in(plain, "cd /opt/*; ldd bin/ebbkv lib/ebbkv/plugins/*")
    assert "not found" not in libraries
    assert "caching_sha2_password" in libraries
    assert "rocksdb" in (plain / "opt/moved here/share/doc/ebbkv/third-party/LIST").read_text()


def test_the_deb_needs_nothing_else(plain, deb):
    shutil.copy(deb, plain / "ebbkv.deb")
    assert "systemctl enable --now ebbkv" in run_in(plain, "dpkg --install /ebbkv.deb")
    assert run_in(plain, MAIN_JOB, "ebbkv") == "lasting\t2\n"
    assert run_in(plain, "dpkg --verify ebbkv") == ""


def test_the_service_through_its_life(lab, deb):
    host = Server(lab, "db", environment("server"))
    shutil.copy(deb, host.root / "ebbkv.deb")
    host.boot().wait_booted()
    host.sh(
        "dpkg --install /ebbkv.deb && apt-get install -y --no-install-recommends fish man-db zsh"
    )
    assert host.attempt("systemctl is-active ebbkv").stdout == "inactive\n"

    host.sh("""echo 'memory = "64MiB"' >>/etc/ebbkv/ebbkv.toml""")
    assert "--memory is 64" in host.sh(
        "runuser -u ebbkv -- ebbkv doctor --config /etc/ebbkv/ebbkv.toml"
    )
    host.sh("systemctl enable --now ebbkv && ebbkv put k v --ttl 1h")
    pid = "$(systemctl show --value -p MainPID ebbkv)"
    assert host.sh(f"stat -c %U /proc/{pid}") == "ebbkv\n"

    host.sh(f"kill -9 {pid}")
    wait_until(lambda: host.attempt("ebbkv get k").stdout == "v\n", "systemd has restarted it")

    before = host.sh(f"echo {pid}")
    assert "keeps its version" in host.sh("dpkg --install /ebbkv.deb")
    assert host.sh(f"echo {pid}") == before
    assert "64MiB" in host.sh("cat /etc/ebbkv/ebbkv.toml")

    manual = host.attempt("man --warnings ebbkv")
    assert ("--reclaim-after" in manual.stdout, manual.stderr) == (True, "")
    check_completions(host)

    host.sh("dpkg --purge ebbkv")
    assert host.attempt("systemctl is-active ebbkv").stdout == "inactive\n"
    assert host.sh("cat /var/lib/ebbkv/FORMAT") == "ebbkv data format 1\n"


def check_completions(host):
    bash = """. /usr/share/bash-completion/completions/ebbkv
        COMP_WORDS=(ebbkv node dr) COMP_CWORD=2; _ebbkv ebbkv; echo "${COMPREPLY[@]}" """
    assert host.sh(bash) == "drain\n"
    assert host.sh("""fish -c "complete -C 'ebbkv serve --sync '" """) == "always\neverysec\n"
    # Outside a terminal, compadd has to be stood in for.
    zsh = """autoload -U compinit; compinit -D; compadd() { print ${(P)2}; }
        words=(ebbkv cert no) CURRENT=3; $_comps[ebbkv]"""
    assert host.sh(f"zsh -fc '{zsh}'") == "node\n"


def test_each_setting_that_the_file_suggests_is_one(tmp_path, tarball):
    sh("tar", "-xf", tarball, "-C", tmp_path, "--strip-components=1")
    lines = (tmp_path / "share/ebbkv/ebbkv.toml").read_text().splitlines()
    names = [line[1:].split(" = ")[0] for line in lines if line[:1] == "#" and line[1:2].isalpha()]
    flags = sh(tmp_path / "bin/ebbkv", "complete", "--", "serve", "-").split()
    assert len(names) > 5
    assert [name for name in names if f"--{name}" not in flags] == []


def test_install_from_a_clone(tmp_path):
    sh("git", "clone", "--depth=1", REPOSITORY.as_uri(), tmp_path / "clone")
    commit = sh("git", "-C", tmp_path / "clone", "rev-parse", "HEAD").strip()
    sh("clone/dev", "install", "a prefix", cwd=tmp_path)
    shutil.rmtree(tmp_path / "clone")
    assert f"\ncommit {commit}\n" in sh(tmp_path / "a prefix/bin/ebbkv", "--version")
    assert str(environment("build")) not in sh("ldd", tmp_path / "a prefix/bin/ebbkv")
